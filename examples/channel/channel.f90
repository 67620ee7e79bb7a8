! Statistics of one snapshot of a channel flow, kept as a staggered code keeps it: each velocity on
! its cell's upper face, one ghost cell all round, and z stretched towards the walls. The flow is
! Poiseuille's, plus the discrete curl of two stream functions. The ranks share out z.
!
!   mpirun -n 2 channel diagnostics.yaml
program channel
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use mpi_f08
  use onepass
  implicit none

  integer, parameter :: nx = 32, ny = 16, nz = 48
  real(real64), parameter :: pi = acos(-1d0), dx = 2*pi/nx, dy = pi/ny, amplitude = 0.1d0
  real(real64), allocatable, target, dimension(:, :, :) :: u, v, w
  real(real64) :: zf(0:nz)
  type(onepass_service) :: service
  character(4096) :: input = "diagnostics.yaml"
  integer :: me, ranks, lo, hi, n

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  if (command_argument_count() > 0) call get_command_argument(1, input)
  lo = nz*me/ranks + 1
  hi = nz*(me + 1)/ranks
  zf = [(tanh(2*(2d0*n/nz - 1))/tanh(2d0), n=0, nz)]
  call make_snapshot()

  call check(service%create(MPI_COMM_WORLD, [nx, ny, nz], upper=[2*pi, pi], options="order=2"))
  call check(service%set_geometry(periodic=[.true., .true., .false.], z_faces=zf))
  call check(service%add_field("u", onepass_array(u, [1, 1, lo], [1, 1, 1]), upper_faces="x"))
  call check(service%add_field("v", onepass_array(v, [1, 1, lo], [1, 1, 1]), upper_faces="y"))
  call check(service%add_field("w", onepass_array(w, [1, 1, lo], [1, 1, 1]), upper_faces="z"))
  call check(service%load(input))
  call check(service%sample(0, 0d0, 0d0, .true.))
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

  subroutine make_snapshot()
    real(real64) :: dz
    integer :: i, j, k

    allocate (u(0:nx + 1, 0:ny + 1, lo - 1:hi + 1), source=0d0)
    allocate (v, w, source=u)
    do k = max(lo - 1, 1), min(hi + 1, nz)
      dz = zf(k) - zf(k - 1)
      do j = 0, ny + 1
        do i = 0, nx + 1
          u(i, j, k) = 1 - ((zf(k - 1) + zf(k))/2)**2 + (wave(i, k) - wave(i, k - 1))/dz
          v(i, j, k) = (roll(j, k) - roll(j, k - 1))/dz
          w(i, j, k) = -(wave(i, k) - wave(i - 1, k))/dx - (roll(j, k) - roll(j - 1, k))/dy
        end do
      end do
    end do
    if (lo == 1) call no_slip(0, 1)  ! The lower wall's own face is w(:, :, 0), which is 0.
    if (hi == nz) call no_slip(nz + 1, nz)
  end subroutine

  subroutine no_slip(ghost, inner)
    integer, intent(in) :: ghost, inner
    u(:, :, ghost) = -u(:, :, inner)
    v(:, :, ghost) = -v(:, :, inner)
  end subroutine

  ! The stream functions lie on edges. The wave is tilted, which gives it a Reynolds stress.
  real(real64) function wave(i, k)
    integer, intent(in) :: i, k
    wave = amplitude*(1 - zf(k)**2)**2*sin(i*dx + zf(k))
  end function

  real(real64) function roll(j, k)
    integer, intent(in) :: j, k
    roll = amplitude*(1 - zf(k)**2)**2*sin(2*j*dy)
  end function
end program
