! The body of each onepass_array. It takes the addresses of the first element and of its neighbour
! along each axis, which give the strides.
integer, intent(in), optional :: first(:), ghosts(:)
logical, intent(in), optional :: device
type(onepass_view) :: view
type(c_ptr) :: corners(0:3)
integer :: l(3), n(3)

view%type = no_array
if (.not. associated(array)) return
corners = c_null_ptr
if (rank(array) <= 3 .and. size(array, kind=c_int64_t) > 0) then
  view%type = lost_component
  if (is_lost_component(array, storage_size(array)/8)) return
  l(:rank(array)) = lbound(array)
  n(:rank(array)) = min(lbound(array) + 1, ubound(array))
  select rank (array)
  rank (1)
    corners(:1) = [c_loc(array(l(1))), c_loc(array(n(1)))]
  rank (2)
    corners(:2) = [c_loc(array(l(1), l(2))), c_loc(array(n(1), l(2))), c_loc(array(l(1), n(2)))]
  rank (3)
    corners = [c_loc(array(l(1), l(2), l(3))), c_loc(array(n(1), l(2), l(3))), &
               c_loc(array(l(1), n(2), l(3))), c_loc(array(l(1), l(2), n(3)))]
  end select
end if
view = view_from(transfer(corners, [0_c_intptr_t]), shape(array), code, storage_size(array)/8, &
                 first, ghosts, device)
