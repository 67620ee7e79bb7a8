! Puts the arguments of set_geometry in the form that C takes. Programs use the module onepass
! instead.
module onepass_grids
  use onepass_c
  implicit none
  private
  public :: onepass_stretching, point_at, copy_ratios

  abstract interface
    real(c_double) function function_of_s(s)
      import
      real(c_double), intent(in) :: s
    end function
  end interface

  ! A coordinate as a function of s, which runs from 0 to 1 along an axis. It is made from an
  ! expression, as in onepass_stretching("s^2"), or from a function, as in onepass_stretching(f).
  ! The function is also called after a regrid, until the service is closed.
  type :: onepass_stretching
    character(:, kind=c_char), allocatable, private :: expression
    type(c_funptr), private :: function = c_null_funptr
  end type

  interface onepass_stretching
    module procedure from_expression, from_function
  end interface

contains

  type(onepass_stretching) function from_expression(expression) result(made)
    character(*), intent(in) :: expression
    made%expression = to_c(expression)
  end function

  type(onepass_stretching) function from_function(of_s) result(made)
    procedure(function_of_s) :: of_s
    made%function = c_funloc(of_s)
  end function

  ! What the C interface calls. Its context is the address of the host's function.
  real(c_double) function call_function(s, context) bind(c, name="")
    real(c_double), value :: s
    type(c_ptr), value :: context
    procedure(function_of_s), pointer :: of_s
    call c_f_procpointer(transfer(context, c_null_funptr), of_s)
    call_function = of_s(s)
  end function

  ! Points the last three arguments at whichever of the first two is present. `values` must be
  ! contiguous.
  subroutine point_at(values, at, c_values, c_count, c_at)
    real(c_double), intent(in), optional, target :: values(:)
    type(onepass_stretching), intent(in), optional, target :: at
    type(c_ptr), intent(inout) :: c_values
    integer(c_int), intent(inout) :: c_count
    type(c_stretching), intent(inout) :: c_at

    if (present(values)) then
      c_count = size(values)
      ! Any address will do for an empty list, which must be refused and not ignored.
      c_values = transfer(1_c_intptr_t, c_values)
      if (c_count > 0) c_values = c_loc(values)
    end if
    if (.not. present(at)) return
    if (allocated(at%expression)) c_at%expression = c_loc(at%expression)
    if (c_associated(at%function)) then
      c_at%function = c_funloc(call_function)
      c_at%context = transfer(at%function, c_null_ptr)
    end if
  end subroutine

  ! Leaves `ratios` unallocated if `refinement` has the wrong shape.
  subroutine copy_ratios(refinement, axes, ratios)
    integer, intent(in) :: refinement(..), axes
    integer(c_int64_t), allocatable, intent(out) :: ratios(:, :)

    select rank (refinement)
    rank (0)
      allocate (ratios(3, 1), source=1_c_int64_t)
      ratios(:axes, 1) = refinement
    rank (2)
      if (size(refinement, 1) < axes .or. size(refinement, 1) > 3) return
      allocate (ratios(3, size(refinement, 2)), source=1_c_int64_t)
      ratios(:size(refinement, 1), :) = refinement
    end select
  end subroutine
end module
