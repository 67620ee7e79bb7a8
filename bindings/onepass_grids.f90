! Turns the arguments of set_geometry into an onepass_geometry. Programs use the module onepass
! instead.
module onepass_grids
  use onepass_c
  implicit none
  private
  public :: geometry_copy, copy_axis, copy_texts, copy_periodic, copy_refinement

  type :: positions
    real(c_double), allocatable :: values(:)
  end type

  ! `c` points into the other members, so a variable of this type needs the target attribute.
  type :: geometry_copy
    type(onepass_geometry) :: c
    character(:), allocatable :: fault
    integer(c_int) :: periodic(3) = 1
    type(positions) :: faces(3), centres(3)
    character(:, kind=c_char), allocatable :: coordinates, volume
    integer(c_int64_t), allocatable :: ratios(:, :)
  end type

contains

  subroutine copy_axis(copy, axis, faces, centres)
    type(geometry_copy), intent(inout), target :: copy
    integer, intent(in) :: axis
    real(c_double), intent(in), optional :: faces(:), centres(:)

    ! The spare entry gives an empty list an address, so that it is refused and not ignored.
    if (present(faces)) then
      copy%faces(axis)%values = [faces, 0.0_c_double]
      copy%c%faces(axis) = c_loc(copy%faces(axis)%values)
      copy%c%face_counts(axis) = size(faces)
    end if
    if (present(centres)) then
      copy%centres(axis)%values = [centres, 0.0_c_double]
      copy%c%centres(axis) = c_loc(copy%centres(axis)%values)
      copy%c%centre_counts(axis) = size(centres)
    end if
  end subroutine

  subroutine copy_texts(copy, coordinates, volume)
    type(geometry_copy), intent(inout), target :: copy
    character(*), intent(in), optional :: coordinates, volume
    copy%coordinates = to_c(coordinates)
    copy%volume = to_c(volume)
    if (present(coordinates)) copy%c%coordinates = c_loc(copy%coordinates)
    copy%c%volume = c_loc(copy%volume)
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
