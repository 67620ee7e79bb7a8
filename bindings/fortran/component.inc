! The body of each onepass_component.
class(*), intent(in), target :: array(..)
integer, intent(in), optional :: first(:), ghosts(:)
logical, intent(in), optional :: device
type(onepass_view) :: view
integer(c_intptr_t) :: corners(0:3)

view%type = bad_component
corners = component_corners(array, storage_size(array)/8, c_loc(component))
if (corners(0) == 0) return
view = view_from(corners, shape(array), code, storage_size(component)/8, first, ghosts, device)
