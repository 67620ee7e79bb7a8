! Every kind of array, and every procedure, of the Fortran module.
program fortran_test
  use, intrinsic :: iso_fortran_env, only: int32, real32, real64
  use mpi_f08
  use onepass
  implicit none

  real(real64), target :: q(2, 0:5, 0:4, -1:0), flipped(4, 3, 2)
  real(real32), target :: line(-1:6)
  integer(int32), target :: mask(4, 3, 2)
  real(real64), allocatable :: values(:)
  character(:), allocatable :: state
  type(onepass_service) :: service
  type(onepass_view) :: halves(2)
  real(real64) :: value
  integer :: i, widths(3)
  logical :: flag

  call MPI_Init()
  q = -1e9_real64
  q(2, 1:4, 1:3, :) = reshape([(i, i=1, 24)], [4, 3, 2])
  flipped = q(2, 4:1:-1, 1:3, :)
  mask = merge(1, 0, q(2, 1:4, 1:3, :) > 20)

  call ok(service%create(MPI_COMM_SELF%mpi_val, [4, 3, 2]))
  call ok(service%add_field("a", onepass_array(q(2, :, :, :), ghosts=[1, 1, 0])))
  call ok(service%add_field("b", onepass_array(flipped(4:1:-1, :, :))))
  call ok(service%add_field("mask", onepass_array(mask)))
  call ok(service%add_constant("two", "2"))
  call ok(service%add_parameter("level", 0.0_real64))
  call ok(service%add_derived_field("c", "two*a + level"))
  call ok(service%add_diagnostic("total", "sum(c, where=mask)", units="kg"))
  call ok(service%add_diagnostic("same", "all(a == b)"))
  call ok(service%add_diagnostic("peak", "argmax(a)"))
  call ok(service%add_function("pair(e)", "[e, 2*e]"))
  call ok(service%include("channel"))
  call ok(service%add_diagnostic("swings", "max(pair(2*_fluctuation(iz)))"))
  call ok(service%set_stop("total > 180"))
  call ok(service%start())
  call ok(service%sample(0, 0.0_real64, 0.0_real64, .false.))
  call expect("total", [180])
  call expect("same", [1])
  call expect("swings", [1, 2])
  call ok(service%latest("peak", values))
  if (any(nint(values(:4)) /= [24, 3, 2, 1])) error stop "peak"
  call ok(service%set_parameter("level", 1.0_real64))
  call ok(service%set_field("b", onepass_array(flipped)))
  call ok(service%sample(1, 1.0_real64, 1.0_real64, .false.))
  call expect("same", [0])
  call ok(service%store("a - min(a) + t", onepass_array(flipped), 1, 0.5_real64, 0.0_real64))
  if (any(abs(flipped - (q(2, 1:4, 1:3, :) - 0.5_real64)) > 0)) error stop "store"
  call ok(service%should_stop(flag))
  if (.not. flag) error stop "should_stop"
  if (service%latest("totl", value) /= onepass_bad_input) error stop "a wrong name"
  if (index(onepass_error(), "did you mean 'total'") == 0) error stop "its message"
  if (service%set_field("a", onepass_array(q)) /= onepass_bad_input) error stop "four dimensions"
  call ok(service%close())

  line = [(real(i*i, real32), i=-1, 6)]
  halves = [onepass_array(line(-1:3), [0], [1]), onepass_array(line(2:6), [3], [1])]
  call open_line()
  call ok(service%ghosts(widths))
  if (any(widths /= [1, 0, 0])) error stop "ghosts"
  call ok(service%sample(0, 0.0_real64, 0.0_real64, .false.))
  call expect("slopes", [0, 2, 4, 6, 8, 10])
  call ok(service%flush())
  call ok(service%save_state(state))
  call ok(service%close())
  call open_line()
  call ok(service%restore_state(state))
  call ok(service%start())
  call ok(service%due(1, 1.0_real64, 1.0_real64, .false., flag))
  if (flag) error stop "due"
  call ok(service%close())
  open (newunit=i, file="fortran_test.h5", status="old")
  close (i, status="delete")

  call ok(service%create(MPI_COMM_SELF%mpi_val, [1]))
  call ok(service%add_diagnostic("slope", "rate(t^2)"))
  call ok(service%add_output("fortran_test.h5", every=6, sample_every=4))
  do i = 0, 6
    call ok(service%sample(i, real(i, real64), 1.0_real64, .false.))
  end do
  call expect("slope", [10])
  call ok(service%close())
  open (newunit=i, file="fortran_test.h5", status="old")
  close (i, status="delete")
  call ok(service%create(MPI_COMM_SELF, [1]))
  call ok(service%add_diagnostic("now", "t"))
  call ok(service%add_output("fortran_test.h5", times=[4.5_real64, 2.0_real64], when="t > 3"))
  do i = 0, 6
    call ok(service%sample(i, real(i, real64), 1.0_real64, i == 6))
  end do
  call expect("now", [5])
  call ok(service%close())
  open (newunit=i, file="fortran_test.h5", status="old")
  close (i, status="delete")
  call samples_at_rows()
  call fill_values()
  call MPI_Finalize()

contains

  subroutine samples_at_rows()
    integer :: step, unit
    call ok(service%create(MPI_COMM_SELF, [1]))
    call ok(service%add_diagnostic("average", "time_mean(t^2)"))
    call ok(service%add_output("fortran_test.h5", every=2, sample_every=onepass_rows))
    do step = 0, 2
      call ok(service%sample(step, real(step, real64), 1.0_real64, step == 2))
    end do
    call expect("average", [2])
    call ok(service%close())
    open (newunit=unit, file="fortran_test.h5", status="old")
    close (unit, status="delete")
  end subroutine

  subroutine fill_values()
    real(real64), target :: a(3)
    real(real32), target :: b(3)
    integer(int32), target :: c(3)
    a = [1d0, -9.9d0, 3d0]
    b = [-9.9, 2.0, 4.0]
    c = [3, 5, -9]
    call ok(service%create(MPI_COMM_SELF, [3]))
    call ok(service%add_field("a", onepass_array(a)))
    call ok(service%add_field("b", onepass_array(b)))
    call ok(service%add_field("c", onepass_array(c)))
    call ok(service%set_fill_value("a", -9.9d0))
    call ok(service%set_fill_value("b", -9.9))
    call ok(service%set_fill_value("c", -9))
    call ok(service%add_diagnostic("means", "mean(a) + 10*mean(b) + 100*mean(c)"))
    call ok(service%sample(0, 0d0, 0d0, .true.))
    call expect("means", [432])
    call ok(service%close())
  end subroutine

  subroutine open_line()
    call ok(service%create(MPI_COMM_SELF%mpi_val, [6], lower=[1.0_real64], upper=[7.0_real64], &
                           origin=[0], options="order=2"))
    call ok(service%add_field("f", halves))
    call ok(service%set_blocks(halves%box))
    call ok(service%add_diagnostic("slopes", "sum(ddx(f), by=x)"))
    call ok(service%add_output("fortran_test.h5", interval=5.0_real64, diagnostics="slopes"))
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    if (status /= onepass_ok) error stop onepass_error()
  end subroutine

  subroutine expect(name, expected)
    character(*), intent(in) :: name
    integer, intent(in) :: expected(:)
    call ok(service%latest(name, values))
    if (size(values) /= size(expected)) error stop name
    if (any(abs(values - expected) > 0)) error stop name
  end subroutine
end program
