! Turns Fortran arrays into views. Programs use the module onepass instead.
module onepass_arrays
  use, intrinsic :: iso_c_binding
  use onepass_c, only: onepass_view
  implicit none
  private
  public :: onepass_array

  ! onepass_array(array, first, ghosts, device) views an array or a section, of rank 1 to 3, that
  ! has the target attribute. It includes `ghosts` cells on both sides of each axis (0), and `first`
  ! is the global index of the first cell inside them (1).
  interface onepass_array
    module procedure of_doubles, of_floats, of_integers
  end interface

contains

  function of_doubles(array, first, ghosts, device) result(view)
    real(c_double), intent(in), target :: array(..)
    integer, parameter :: code = 0
    include "corners.inc"
  end function

  function of_floats(array, first, ghosts, device) result(view)
    real(c_float), intent(in), target :: array(..)
    integer, parameter :: code = 1
    include "corners.inc"
  end function

  function of_integers(array, first, ghosts, device) result(view)
    integer(c_int32_t), intent(in), target :: array(..)
    integer, parameter :: code = 2
    include "corners.inc"
  end function

  function view_from(corners, extents, code, bytes, first, ghosts, device) result(view)
    type(c_ptr), intent(in) :: corners(0:3)
    integer, intent(in) :: extents(:), code, bytes
    integer, intent(in), optional :: first(:), ghosts(:)
    logical, intent(in), optional :: device
    type(onepass_view) :: view
    integer(c_intptr_t) :: addresses(0:3)
    integer :: axes

    axes = size(extents)
    view%type = -1  ! The service refuses it.
    if (axes < 1 .or. axes > 3) return
    if (present(first)) then
      if (size(first) /= axes) return
      view%box%first(:axes) = first
    end if
    if (present(ghosts)) then
      if (size(ghosts) /= axes) return
      view%ghosts(:axes) = ghosts
    end if
    if (present(device)) view%memory = merge(1, 0, device)
    addresses = transfer(corners, addresses)
    view%strides(:axes) = (addresses(1:axes) - addresses(0))/bytes
    if (any(mod(addresses(1:axes) - addresses(0), int(bytes, c_intptr_t)) /= 0)) return
    view%type = code
    view%box%cells(:axes) = extents - 2*view%ghosts(:axes)
    view%data = transfer(addresses(0) + bytes*sum(view%ghosts*view%strides), view%data)
  end function
end module
