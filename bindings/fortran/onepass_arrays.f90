! Turns Fortran arrays into views. Programs use the module onepass instead.
module onepass_arrays
  use, intrinsic :: iso_fortran_env, only: compiler_version
  use onepass_c
  implicit none
  private
  public :: onepass_array, onepass_component

  ! onepass_array(array, first, ghosts, device) views an array or a section, of rank 1 to 3, that
  ! has the target attribute. It includes `ghosts` cells on both sides of each axis, by default
  ! none. `first` is the global index of the first cell inside them, by default 1.
  !
  ! A view outlives the call that makes it, so it must never be of a temporary copy. The dummy
  ! argument is therefore a pointer, for which an expression or an array that is not a target does
  ! not compile. It is asynchronous, since only then does gfortran reject a vector subscript.
  interface onepass_array
    module procedure of_doubles, of_floats, of_integers
    ! These are for the columns of particles only.
    module procedure of_bytes, of_shorts, of_longs, of_logicals, of_bools
  end interface

  ! A view that could not be made has one of these as its type. The C interface, in c_interface.cpp,
  ! refuses it with the cause.
  integer, parameter :: bad_shape = -101, no_array = -102, lost_component = -103, &
                        bad_component = -104

  abstract interface
    logical function test_of_descriptor(array, bytes)
      type(*), target, asynchronous :: array(..)
      integer, intent(in) :: bytes
    end function
  end interface

contains

  function of_doubles(array, first, ghosts, device) result(view)
    real(c_double), intent(in), pointer, asynchronous :: array(..)
    integer, parameter :: code = 0
    include "corners.inc"
  end function

  function of_floats(array, first, ghosts, device) result(view)
    real(c_float), intent(in), pointer, asynchronous :: array(..)
    integer, parameter :: code = 1
    include "corners.inc"
  end function

  function of_integers(array, first, ghosts, device) result(view)
    integer(c_int32_t), intent(in), pointer, asynchronous :: array(..)
    integer, parameter :: code = 2
    include "corners.inc"
  end function

  function of_bytes(array, first, ghosts, device) result(view)
    integer(c_int8_t), intent(in), pointer, asynchronous :: array(..)
    integer, parameter :: code = 3
    include "corners.inc"
  end function

  function of_shorts(array, first, ghosts, device) result(view)
    integer(c_int16_t), intent(in), pointer, asynchronous :: array(..)
    integer, parameter :: code = 4
    include "corners.inc"
  end function

  function of_longs(array, first, ghosts, device) result(view)
    integer(c_int64_t), intent(in), pointer, asynchronous :: array(..)
    integer, parameter :: code = 5
    include "corners.inc"
  end function

  function of_logicals(array, first, ghosts, device) result(view)
    logical(4), intent(in), pointer, asynchronous :: array(..)
    integer, parameter :: code = 2
    include "corners.inc"
  end function

  function of_bools(array, first, ghosts, device) result(view)
    logical(c_bool), intent(in), pointer, asynchronous :: array(..)
    integer, parameter :: code = 6
    include "corners.inc"
  end function

  ! onepass_component(q, q(1, 1, 1)%e, first, ghosts, device) views one component of a contiguous
  ! array of structures, or one part of a complex array. The second argument is that component of
  ! the array's first element, and the others are those of onepass_array.
  function onepass_component(array, component, first, ghosts, device) result(view)
    class(*), intent(in), target :: array(..), component
    integer, intent(in), optional :: first(:), ghosts(:)
    logical, intent(in), optional :: device
    type(onepass_view) :: view
    integer(c_intptr_t) :: corners(0:3), stride
    integer :: code, axis

    view%type = bad_component
    select type (component)
    type is (real(c_double))
      code = 0
    type is (real(c_float))
      code = 1
    type is (integer(c_int32_t))
      code = 2
    type is (integer(c_int8_t))
      code = 3
    type is (integer(c_int16_t))
      code = 4
    type is (integer(c_int64_t))
      code = 5
    type is (logical(4))
      code = 2
    type is (logical(c_bool))
      code = 6
    class default
      return
    end select
    corners = address_of(component)
    stride = storage_size(array)/8
    if (address_of(array) == 0) return
    if (corners(0) < address_of(array) .or. corners(0) >= address_of(array) + stride) return
    do axis = 1, min(rank(array), 3)
      corners(axis) = corners(0) + stride
      stride = stride*size(array, axis)
    end do
    view = view_from(corners, shape(array), code, storage_size(component)/8, first, ghosts, device)
  end function

  ! The address of a value or of a contiguous array, and otherwise 0.
  integer(c_intptr_t) function address_of(item)
    type(*), intent(in), target :: item(..)
    address_of = 0
    if (is_contiguous(item)) address_of = transfer(c_loc(item), address_of)
  end function

  ! For q%e or z%im, gfortran gives a pointer the address of q or z itself, so where the component
  ! lies is lost. No other kind of argument helps: an ordinary one gets a copy, and a call with
  ! bind(c) corrupts an allocatable q. No intrinsic tells such an array from a section, so this
  ! hands gfortran's own descriptor of the array to a function that takes it as a list of words.
  logical function is_lost_component(array, bytes)
    type(*), target, asynchronous :: array(..)
    integer, intent(in) :: bytes
    procedure(test_of_descriptor), pointer :: test
    type(c_funptr) :: address

    is_lost_component = .false.
    if (index(compiler_version(), "GCC") /= 1) return
    address = c_funloc(spans_more)
    call c_f_procpointer(address, test)
    is_lost_component = test(array, bytes)
  end function

  ! Since GCC 8, a descriptor's fifth word is its "span": the size of the structure that holds each
  ! element, or else that of the element.
  logical function spans_more(descriptor, bytes)
    integer(c_intptr_t), intent(in) :: descriptor(5)
    integer, intent(in) :: bytes
    spans_more = descriptor(5) > bytes
  end function

  ! `addresses` are those of the first element, and of its neighbour along each axis.
  function view_from(addresses, extents, code, bytes, first, ghosts, device) result(view)
    integer(c_intptr_t), intent(in) :: addresses(0:3)
    integer, intent(in) :: extents(:), code, bytes
    integer, intent(in), optional :: first(:), ghosts(:)
    logical, intent(in), optional :: device
    type(onepass_view) :: view
    integer :: axes

    axes = size(extents)
    view%type = bad_shape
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
    view%strides(:axes) = (addresses(1:axes) - addresses(0))/bytes
    if (any(mod(addresses(1:axes) - addresses(0), int(bytes, c_intptr_t)) /= 0)) return
    view%type = code
    view%box%cells(:axes) = extents - 2*view%ghosts(:axes)
    view%data = transfer(addresses(0) + bytes*sum(view%ghosts*view%strides), view%data)
  end function
end module
