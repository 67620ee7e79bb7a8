! The body of each onepass_array: where the first element and its neighbour along each axis lie.
integer, intent(in), optional :: first(:), ghosts(:)
logical, intent(in), optional :: device
type(onepass_view) :: view
type(c_ptr) :: corners(0:3)
integer :: n(3)

corners = c_null_ptr
n = 1
if (rank(array) >= 1 .and. rank(array) <= 3) n(:rank(array)) = min(shape(array), 2)
if (all(n > 0)) then
  select rank (array)
  rank (1)
    corners(:1) = [c_loc(array(1)), c_loc(array(n(1)))]
  rank (2)
    corners(:2) = [c_loc(array(1, 1)), c_loc(array(n(1), 1)), c_loc(array(1, n(2)))]
  rank (3)
    corners = [c_loc(array(1, 1, 1)), c_loc(array(n(1), 1, 1)), c_loc(array(1, n(2), 1)), &
               c_loc(array(1, 1, n(3)))]
  end select
end if
view = view_from(corners, shape(array), code, storage_size(array)/8, first, ghosts, device)
