! Turns the arguments of set_geometry into an onepass_geometry. Programs use the module onepass
! instead.
module onepass_grids
  use onepass_c
  implicit none
  private
  public :: onepass_stretching, geometry_copy, copy_axis, copy_texts, copy_periodic, copy_refinement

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

  ! The faces or the centres of one axis.
  type :: positions
    real(c_double), allocatable :: values(:)
    type(onepass_stretching) :: at
  end type

  ! `c` points into the other members, so a variable of this type needs the target attribute.
  type :: geometry_copy
    type(onepass_geometry) :: c
    character(:), allocatable :: fault
    integer(c_int) :: periodic(3) = 1
    type(positions) :: faces(3), centres(3)
    character(:, kind=c_char), allocatable :: coordinates, volume, finer_faces
    integer(c_int64_t), allocatable :: ratios(:, :)
  end type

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

  subroutine copy_axis(copy, axis, faces, centres, face_at, centre_at)
    type(geometry_copy), intent(inout), target :: copy
    integer, intent(in) :: axis
    real(c_double), intent(in), optional :: faces(:), centres(:)
    type(onepass_stretching), intent(in), optional :: face_at, centre_at
    call copy_positions(faces, face_at, copy%faces(axis), copy%c%faces(axis), &
                        copy%c%face_counts(axis), copy%c%face_at(axis))
    call copy_positions(centres, centre_at, copy%centres(axis), copy%c%centres(axis), &
                        copy%c%centre_counts(axis), copy%c%centre_at(axis))
  end subroutine

  ! Keeps a copy of whichever is present, and points the last three arguments at that copy.
  subroutine copy_positions(values, at, kept, c_values, c_count, c_at)
    real(c_double), intent(in), optional :: values(:)
    type(onepass_stretching), intent(in), optional :: at
    type(positions), intent(inout), target :: kept
    type(c_ptr), intent(inout) :: c_values
    integer(c_int), intent(inout) :: c_count
    type(c_stretching), intent(inout) :: c_at

    if (present(values)) then
      ! The spare entry gives an empty list an address, so that it is refused and not ignored.
      kept%values = [values, 0.0_c_double]
      c_values = c_loc(kept%values)
      c_count = size(values)
    end if
    if (.not. present(at)) return
    kept%at = at
    if (allocated(kept%at%expression)) c_at%expression = c_loc(kept%at%expression)
    if (c_associated(at%function)) then
      c_at%function = c_funloc(call_function)
      c_at%context = transfer(at%function, c_null_ptr)
    end if
  end subroutine

  subroutine copy_texts(copy, coordinates, volume, finer_faces)
    type(geometry_copy), intent(inout), target :: copy
    character(*), intent(in), optional :: coordinates, volume, finer_faces
    copy%coordinates = to_c(coordinates)
    copy%volume = to_c(volume)
    copy%finer_faces = to_c(finer_faces)
    if (present(coordinates)) copy%c%coordinates = c_loc(copy%coordinates)
    copy%c%volume = c_loc(copy%volume)
    if (present(finer_faces)) copy%c%finer_faces = c_loc(copy%finer_faces)
  end subroutine

  subroutine copy_periodic(copy, periodic, axes)
    type(geometry_copy), intent(inout), target :: copy
    logical, intent(in) :: periodic(:)
    integer, intent(in) :: axes
    if (size(periodic) < axes .or. size(periodic) > 3) then
      copy%fault = "periodic must have one entry for each axis"
      return
    end if
    copy%periodic(:size(periodic)) = merge(1, 0, periodic)
    copy%c%periodic = c_loc(copy%periodic)
  end subroutine

  subroutine copy_refinement(copy, refinement, axes)
    type(geometry_copy), intent(inout), target :: copy
    integer, intent(in) :: refinement(..), axes

    select rank (refinement)
    rank (0)
      allocate (copy%ratios(3, 1), source=1_c_int64_t)
      copy%ratios(:axes, 1) = refinement
    rank (2)
      if (size(refinement, 1) >= axes .and. size(refinement, 1) <= 3) then
        allocate (copy%ratios(3, size(refinement, 2)), source=1_c_int64_t)
        copy%ratios(:size(refinement, 1), :) = refinement
      end if
    end select
    if (.not. allocated(copy%ratios)) then
      copy%fault = "refinement is one ratio, or an array (axis, level) with a row for each axis"
    else if (size(copy%ratios) > 0) then
      copy%c%refinement = c_loc(copy%ratios)
      copy%c%refinement_count = size(copy%ratios, 2)
    end if
  end subroutine
end module
