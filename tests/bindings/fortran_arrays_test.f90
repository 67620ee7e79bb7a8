! Each way of naming an array gives a view of the host's own memory, or is refused.
program fortran_arrays_test
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
  use mpi_f08
  use onepass
  implicit none

  type :: cell
    real(real64) :: rho = -1, e = -1
    real(real32) :: small(3) = -1
    integer(int32) :: flag = -1
  end type

  type :: state
    real(real64), allocatable :: u(:, :)
    type(cell), allocatable :: cells(:, :)
  end type

  real(real64), parameter :: numbers(3, 2) = reshape([1, 2, 3, 4, 5, 6], [3, 2])
  type(onepass_service) :: service
  integer :: step = 0

  call MPI_Init()
  call ok(service%create(MPI_COMM_SELF, [3, 2]))
  call ok(service%add_field("a", [onepass_view ::]))
  call ok(service%add_diagnostic("right", "all(a == 1 + ix + 3*iy)"))
  call plain_arrays()
  call components()
  call ok(service%close())
  call particles()
  call MPI_Finalize()

contains

  ! Each view is made before the values are written, so a view of a copy would not see them.
  subroutine plain_arrays()
    real(real64), allocatable, target :: shifted(:, :)
    real(real64), pointer :: part(:, :)
    type(state), target :: host
    type(onepass_view) :: view

    call refused(onepass_array(shifted), "not allocated")
    allocate (shifted(-1:3, 5:8), source=-1d0)
    view = onepass_array(shifted, ghosts=[1, 1])
    shifted(0:2, 6:7) = numbers
    call reads_numbers(view)

    part => shifted(3:-1:-2, ::2)
    view = onepass_array(part)
    part = numbers
    call reads_numbers(view)

    host%u = 0*numbers
    view = of_dummy(host%u)
    host%u = numbers
    call reads_numbers(view)
  end subroutine

  type(onepass_view) function of_dummy(array)
    real(real64), intent(in), target :: array(:, :)
    of_dummy = onepass_array(array)
  end function

  subroutine components()
    type(cell), target :: q(3, 2), tiny(1, 1)
    type(state), target :: host
    complex(real64), target :: z(3, 2)
    real(real64), pointer :: energy(:, :)
    type(onepass_view) :: views(5)

    allocate (host%cells(0:4, 0:3))
    energy => q%e
    call refused(onepass_array(q%e), "onepass_component(q, q(1, 1, 1)%e)")
    call refused(onepass_array(q%small(2)), "onepass_component")
    call refused(onepass_array(tiny%flag), "onepass_component")
    call refused(onepass_array(host%cells%e, ghosts=[1, 1]), "onepass_component")
    call refused(onepass_array(z%im), "onepass_component")
    call refused(onepass_array(energy), "onepass_component")
    call refused(onepass_component(q, q(2, 1)%e), "first element")
    call refused(onepass_component(q(::2, :), q(1, 1)%e), "contiguous")

    views = [onepass_component(q, q(1, 1)%e), onepass_component(z, z(1, 1)%im), &
             onepass_component(host%cells, host%cells(0, 0)%e, ghosts=[1, 1]), &
             onepass_component(q, q(1, 1)%small(2)), onepass_component(q, q(1, 1)%flag)]
    q%e = numbers
    z = cmplx(-1, numbers, real64)
    host%cells(1:3, 1:2)%e = numbers
    call reads_numbers(views(1))
    call reads_numbers(views(2))
    call reads_numbers(views(3))
    call ok(service%store("a", views(4), step, 0d0, 0d0))
    call ok(service%store("a", views(5), step, 0d0, 0d0))
    if (any(nint(q%small(2)) /= nint(numbers) .or. q%flag /= nint(numbers))) error stop "store"
    if (any(q%rho > 0 .or. q%small(1) > 0 .or. q%small(3) > 0)) error stop "store overwrote"
  end subroutine

  subroutine particles()
    type :: ion
      real(real64) :: w
      integer(int64) :: id
    end type
    type(ion), target :: ions(4)
    real(real32), target :: position(2, 4)
    logical, target :: alive(4)
    type(onepass_view) :: views(4, 0:4)
    real(real64) :: found
    integer :: n

    ions = [ion(1, 11), ion(2, 12), ion(4, 13), ion(8, 14)]
    position = reshape([1, 2, 3, 4, 5, 6, 7, 8], [2, 4])
    alive = [.true., .false., .true., .true.]
    do n = 0, 4
      views(:, n) = [onepass_component(ions(:n), ions(1)%w), &
                     onepass_component(ions(:n), ions(1)%id), &
                     onepass_array(position(2, :n)), onepass_array(alive(:n))]
    end do
    call ok(service%create(MPI_COMM_SELF, [1]))
    call ok(service%add_particles("ions", "w id y alive", views(:, 0), where="alive"))
    call ok(service%add_points("mast", "{at: [[0.5]]}"))
    call ok(service%add_diagnostic("total", "sum(w*y + id, of=ions) + sum(x, of=mast)"))
    call ok(service%sample(0, 0d0, 0d0, .false.))
    call ok(service%latest("total", found))
    if (abs(found - 0.5) > 0) error stop "no particles"
    call ok(service%set_particles("ions", views(:, 3:4)))
    call ok(service%sample(1, 1d0, 1d0, .false.))
    call ok(service%latest("total", found))
    if (abs(found - (2*(2 + 11 + 24 + 13) + 64 + 14 + 0.5)) > 0) error stop "two tiles"
    call ok(service%close())
  end subroutine

  subroutine reads_numbers(view)
    type(onepass_view), intent(in) :: view
    real(real64) :: right
    step = step + 1
    call ok(service%set_field("a", view))
    call ok(service%sample(step, 0d0, 0d0, .false.))
    call ok(service%latest("right", right))
    if (right < 1) error stop step
  end subroutine

  subroutine refused(view, cause)
    type(onepass_view), intent(in) :: view
    character(*), intent(in) :: cause
    if (service%set_field("a", view) /= onepass_bad_input) error stop "not refused: "//cause
    if (index(onepass_error(), cause) == 0) error stop cause//" is not in: "//onepass_error()
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    if (status /= onepass_ok) error stop onepass_error()
  end subroutine
end program
