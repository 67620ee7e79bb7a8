! A periodic 2-D heat solver, split along y, with diagnostics through the Fortran module.
!
!   mpirun -n 2 heat_fortran diagnostics.yaml
program heat
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use mpi_f08
  use onepass
  implicit none

  integer, parameter :: n = 48, steps = 200
  real(real64), parameter :: length = 2*acos(-1d0), dx = length/n, r = 0.2d0, dt = r*dx*dx
  real(real64), allocatable, target :: t(:, :)
  type(onepass_service) :: service
  character(4096) :: input = "diagnostics.yaml"
  integer :: me, ranks, lo, hi, i, j, step
  logical :: stops

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (command_argument_count() > 0) call get_command_argument(1, input)
  lo = n*me/ranks + 1
  hi = n*(me + 1)/ranks
  allocate (t(0:n + 1, lo - 1:hi + 1))
  do j = lo, hi
    t(1:n, j) = [(sin((i - 0.5d0)*dx)*sin((j - 0.5d0)*dx), i=1, n)]
  end do

  call check(service%create(MPI_COMM_WORLD, [n, n], upper=[length, length], options="order=2"))
  call check(service%add_field("T", onepass_array(t, first=[1, lo], ghosts=[1, 1])))
  call check(service%load(input))

  do step = 0, steps
    call fill_ghosts(modulo(me - 1, ranks), modulo(me + 1, ranks))
    call check(service%sample(step, step*dt, merge(0d0, dt, step == 0), step == steps))
    call check(service%should_stop(stops))
    if (stops) exit
    t(1:n, lo:hi) = t(1:n, lo:hi) + r*(t(0:n - 1, lo:hi) + t(2:n + 1, lo:hi) &
                                       + t(1:n, lo - 1:hi - 1) + t(1:n, lo + 1:hi + 1) &
                                       - 4*t(1:n, lo:hi))
  end do
  call check(service%close())
  call MPI_Finalize()

contains

  ! An error of onepass comes on every rank, so each can simply stop.
  subroutine check(status)
    integer, intent(in) :: status
    if (status == onepass_ok) return
    if (me == 0) write (error_unit, "(a)") onepass_error()
    call MPI_Finalize()
    stop 1, quiet=.true.
  end subroutine

  subroutine fill_ghosts(below, above)
    integer, intent(in) :: below, above
    t(0, lo:hi) = t(n, lo:hi)
    t(n + 1, lo:hi) = t(1, lo:hi)
    call MPI_Sendrecv(t(:, lo), n + 2, MPI_REAL8, below, 0, t(:, hi + 1), n + 2, MPI_REAL8, &
                      above, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(t(:, hi), n + 2, MPI_REAL8, above, 1, t(:, lo - 1), n + 2, MPI_REAL8, &
                      below, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine
end program
