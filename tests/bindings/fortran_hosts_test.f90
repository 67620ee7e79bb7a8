! What a Fortran host adds of its own: sinks, watches, built-ins and settings.
module recorders
  use, intrinsic :: iso_fortran_env, only: real64
  use onepass
  implicit none

  type, extends(onepass_sink) :: recorder
    integer :: rows = 0
    logical :: closed = .false.
  contains
    procedure :: append, close
  end type

contains

  subroutine append(self, step, time)
    class(recorder), intent(inout) :: self
    integer, intent(in) :: step
    real(real64), intent(in) :: time
    self%rows = self%rows + 1
    if (step > 4 .or. time > 4) self%fault = "too late"
  end subroutine

  subroutine close(self)
    class(recorder), intent(inout) :: self
    self%closed = .true.
  end subroutine
end module

program fortran_hosts_test
  use, intrinsic :: iso_fortran_env, only: int64
  use mpi_f08
  use recorders
  implicit none

  type(onepass_service) :: service
  type(onepass_input) :: input
  type(recorder), target :: log
  character(:), allocatable, save :: name, names(:)
  real(real64) :: value, table(3, 2)
  integer(int64) :: passes
  integer :: unit, step, id, cells
  logical :: fast

  call MPI_Init()
  open (newunit=unit, file="fortran_hosts_test.yaml")
  write (unit, "(a)") "own: {cells: [1 + 2, 2], fast: true, name: a b, dt: 1/4}"
  write (unit, "(a)") "diagnostics: {map: true}"
  flush (unit)
  call ok(input%open(MPI_COMM_SELF, "fortran_hosts_test.yaml", ["output=[]"]))
  close (unit, status="delete")
  call ok(input%count("own.cells", cells))
  if (cells /= 2) error stop "count"
  call ok(input%get("own.cells.0", cells))
  call ok(input%get("own.fast", fast))
  call ok(input%get("own.name", name))
  call ok(input%get("own.dt", value))
  if (cells /= 3 .or. .not. fast .or. name /= "a b" .or. nint(4*value) /= 1) error stop "get"

  call ok(service%create(MPI_COMM_SELF%mpi_val, [cells, 2]))
  call ok(service%add_builtin("map", "sum(ix + 10*iy*t, by=(y, x))", units="m"))
  call ok(service%load_input(input, "own"))
  call input%close()
  call ok(service%add_sink("log", log, every=2))
  call ok(service%watch("max(ix) + t", id))
  call ok(service%plan("passes", passes))
  call ok(service%plan("outputs", names))
  if (passes /= 1 .or. size(names) /= 1 .or. names(1) /= "log") error stop "plan"
  do step = 0, 3
    call ok(service%sample(step, real(step, real64), 1.0_real64, .false.))
    call ok(service%latest(id, value))
    if (nint(value) /= 2 + step) error stop "watch"
  end do
  call ok(service%tabulate("ix + 10*iy*t", table, time=2.0_real64))
  associate (map => log%columns(1))
    if (log%rows /= 2 .or. map%name /= "map" .or. map%attribute("units") /= "m") error stop "sink"
    if (any(map%shape /= [3, 2]) .or. map%dimensions(1)%name /= "x") error stop "its layout"
    if (any(nint(map%values) /= [0, 1, 2, 20, 21, 22])) error stop "its values"
    if (any(abs(reshape(map%values, [3, 2]) - table) > 0)) error stop "tabulate"
  end associate
  call ok(service%replay(1, 9.0_real64, 0.0_real64))
  if (service%flush() /= onepass_failed) error stop "a sink's fault"
  if (index(onepass_error(), "log: too late") == 0) error stop "its message"
  call ok(service%close())

  call ok(service%create(MPI_COMM_SELF%mpi_val, [1]))
  call ok(service%add_diagnostic("now", "t"))
  call ok(service%add_sink("log", log))
  call ok(service%start())
  call ok(service%close())
  if (.not. log%closed) error stop "close"

  do id = 0, 2, 2
    call ok(service%create(MPI_COMM_SELF%mpi_val, [3]))
    call ok(service%add_derived_field("m", "time_mean(ix + t)"))
    call ok(service%add_diagnostic("top", "max(m)"))
    call ok(service%add_snapshots("fortran_flow.h5", times=[3.5_real64], fields="m", float32=.true.))
    if (id > 0) call ok(service%restore_state_file("fortran_state.h5"))
    do step = id, id + 2
      call ok(service%sample(step, real(step, real64), 1.0_real64, .false.))
    end do
    if (id == 0) call ok(service%write_snapshot("fortran_flow.h5", 2, 2.0_real64, 1.0_real64))
    call ok(service%save_state_file("fortran_state.h5"))
    call ok(service%latest("top", value))
    call ok(service%close())
  end do
  if (abs(value - 4) > 1e-14) error stop "a restored mean"
  call remove("fortran_flow_000002.h5")
  call remove("fortran_flow_000004.h5")
  call remove("fortran_flow.xdmf")
  call remove("fortran_state.h5")
  call MPI_Finalize()

contains

  ! It stops the program if the file is not there.
  subroutine remove(path)
    character(*), intent(in) :: path
    open (newunit=unit, file=path, status="old")
    close (unit, status="delete")
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    if (status /= onepass_ok) error stop onepass_error()
  end subroutine
end program
