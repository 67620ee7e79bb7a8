! Geometry, staggered arrays and levels through the Fortran module.
module stretchings
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none
contains
  real(real64) function square(s)
    real(real64), intent(in) :: s
    square = s**2
  end function
end module

program fortran_grids_test
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use onepass
  use stretchings
  implicit none

  real(real64), parameter :: faces(0:4) = [0, 1, 3, 7, 15]
  type(onepass_service) :: service

  call MPI_Init()
  call staggered_arrays()
  call every_axis()
  call mask_of_a_surface_field()
  call ghosts_from_the_service()
  call levels()
  call finer_faces()
  call whole_angles()
  call faults()
  call MPI_Finalize()

contains

  ! The square of x on the faces, in each way that hosts keep it.
  subroutine staggered_arrays()
    real(real64), target :: p(4), ghosted(0:5), from_zero(0:4), from_one(5)
    p = 0
    ghosted = [faces**2, -1d9]
    from_zero = faces**2
    from_one = faces**2
    call ok(service%create(MPI_COMM_SELF%mpi_val, [4]))
    call ok(service%set_geometry(periodic=[.false.], x_faces=faces))
    call ok(service%add_field("a", onepass_array(ghosted, ghosts=[1]), upper_faces="x"))
    call ok(service%add_field("b", onepass_array(from_zero, first=[0]), upper_faces="x"))
    call ok(service%add_field("c", onepass_array(from_one), lower_faces="x"))
    call ok(service%add_field("p", onepass_array(p)))
    call ok(service%add_diagnostic("of_a", "max(ddx(a), by=x)"))
    call ok(service%add_diagnostic("of_b", "max(ddx(b), by=x)"))
    call ok(service%add_diagnostic("of_c", "max(ddx(c), by=x)"))
    call ok(service%sample(0, 0d0, 0d0, .false.))
    call expect("of_a", [1d0, 4d0, 10d0, 22d0])
    call expect("of_b", [1d0, 4d0, 10d0, 22d0])
    call expect("of_c", [1d0, 4d0, 10d0, 22d0])
    call ok(service%store("centre(b)", onepass_array(p), 0, 0d0, 0d0))
    if (any(abs(p - [0.5d0, 5d0, 29d0, 137d0]) > 0)) error stop "store"
    call ok(service%close())
  end subroutine

  subroutine every_axis()
    character(20) :: coordinates = "cylindrical"
    call ok(service%create(MPI_COMM_SELF%mpi_val, [2, 1, 1]))
    call ok(service%set_geometry([.false., .false., .false.], faces(::2), [0d0, 2d0], [1d0, 6d0], &
                                 [2d0, 10d0], [0.5d0], [5d0], coordinates, volume="3*dV"))
    call ok(service%add_diagnostic("at", "max(x + 100*y + 1000*z, by=x)"))
    call ok(service%add_diagnostic("rings", "integral(1, by=x)"))
    call ok(service%sample(0, 0d0, 0d0, .false.))
    call expect("at", [5052d0, 5060d0])
    call expect("rings", 15*[9d0, 216d0])
    call ok(service%close())
  end subroutine

  subroutine mask_of_a_surface_field()
    real(real64), target :: a(3, 2), wet(3)
    a = reshape([1, 2, 3, 11, 12, 13], [3, 2])
    wet = [1, 0, 1]
    call ok(service%create(MPI_COMM_SELF%mpi_val, [3, 2]))
    call ok(service%set_geometry(mask="wet > 0"))
    call ok(service%add_field("wet", onepass_array(wet)))
    call ok(service%add_field("a", onepass_array(a)))
    call ok(service%add_diagnostic("rows", "sum(a, by=y)"))
    call ok(service%sample(0, 0d0, 0d0, .false.))
    call expect("rows", [4d0, 24d0])
    call ok(service%close())
  end subroutine

  subroutine ghosts_from_the_service()
    real(real64), target :: a(3, 3)
    a = reshape([1, 2, 3, 11, 12, 13, 21, 22, 23], [3, 3])
    call ok(service%create(MPI_COMM_SELF%mpi_val, [3, 3], options="order=2"))
    call ok(service%set_geometry(periodic=[.true., .false.], make_ghosts=.true.))
    call ok(service%add_field("a", onepass_array(a)))
    call ok(service%add_diagnostic("wrapped", "min(shift(a, x=1), by=x)"))
    call ok(service%add_diagnostic("one_sided", "min(ddy(a), by=y)"))
    call ok(service%sample(0, 0d0, 0d0, .false.))
    call expect("wrapped", [2d0, 3d0, 1d0])
    call expect("one_sided", [30d0, 30d0, 30d0])
    call ok(service%close())
  end subroutine

  subroutine levels()
    real(real64), target :: coarse(2, 2), fine(4, 2)
    type(onepass_view) :: views(2)
    integer :: run
    coarse = 1
    fine = 10
    do run = 1, 2
      call ok(service%create(MPI_COMM_SELF%mpi_val, [2, 2], upper=[2d0, 2d0]))
      if (run == 1) then
        call ok(service%set_geometry(refinement=2))
        views = [onepass_array(coarse), onepass_array(fine(:2, :), first=[3, 1])]
      else
        call ok(service%set_geometry(refinement=reshape([4, 2], [2, 1])))
        views = [onepass_array(coarse), onepass_array(fine, first=[5, 1])]
      end if
      call ok(service%set_blocks(views%box, levels=[0, 1]))
      call ok(service%add_field("a", views))
      call ok(service%add_diagnostic("mass", "integral(a, by=x)"))
      call ok(service%sample(0, 0d0, 0d0, .false.))
      call expect("mass", [2d0, 11d0])
      call ok(service%close())
    end do
  end subroutine

  ! The width and the centre of the first of the two fine cells that refine the second coarse one.
  subroutine finer_faces()
    real(real64), parameter :: coarse(3) = [0, 1, 4]/4d0, fine(5) = [0, 1, 4, 9, 16]/16d0
    real(real64), parameter :: widths(4) = [5, 5, 5, 6]/16d0, centres(4) = [26, 25, 26, 28]/64d0
    integer :: way
    do way = 1, 4
      call ok(service%create(MPI_COMM_SELF, [2]))
      select case (way)
      case (1)
        call ok(service%set_geometry([.false.], refinement=2, x_face_at=onepass_stretching("s^2")))
      case (2)
        call ok(service%set_geometry([.false.], refinement=2, &
                                     x_face_at=onepass_stretching(square), &
                                     x_centre_at=onepass_stretching(square)))
      case (3)
        call ok(service%set_geometry([.false.], refinement=2, x_faces=[coarse, fine]))
      case (4)
        call refused(service%set_geometry([.false.], coarse, refinement=2), "finer levels' faces")
        call ok(service%set_geometry([.false.], coarse, refinement=2, finer_faces="equal"))
      end select
      call ok(service%set_blocks([onepass_box(cells=[2, 1, 1]), &
                                  onepass_box([3, 1, 1], [2, 1, 1])], levels=[0, 1]))
      call ok(service%add_diagnostic("width", "min(dx, where=level == 1)"))
      call ok(service%add_diagnostic("centre", "min(x, where=level == 1)"))
      call ok(service%sample(0, 0d0, 0d0, .true.))
      call expect("width", widths(way:way))
      call expect("centre", centres(way:way))
      call ok(service%close())
    end do
  end subroutine

  subroutine whole_angles()
    call ok(service%create(MPI_COMM_SELF, [8], upper=[3d0]))
    call ok(service%set_geometry([.false.], coordinates="spherical"))
    call ok(service%add_diagnostic("volume", "integral(1)"))
    call ok(service%sample(0, 0d0, 0d0, .true.))
    call expect("volume", [36*acos(-1d0)])
    call ok(service%close())
  end subroutine

  subroutine faults()
    logical, parameter :: walls(2) = .false.
    real(real64), target :: u(0:4, 1), p(4, 1)
    u = 0
    p = 0
    call ok(service%create(MPI_COMM_SELF%mpi_val, [4, 1]))
    call refused(service%set_geometry(periodic=walls(:1)), "one entry for each axis")
    call refused(service%set_geometry(periodic=[walls, walls]), "one entry for each axis")
    call refused(service%set_geometry(walls, faces(1:)), "faces")
    call refused(service%set_geometry(walls, faces(1:0)), "x faces has a count of 0")
    call refused(service%set_geometry(walls, faces(4:0:-1)), "rise")
    call refused(service%set_geometry(walls, faces - 1, coordinates="cylindrical"), "radius")
    call refused(service%set_geometry(walls, coordinates="polar"), "'polar'")
    call refused(service%set_geometry(refinement=[2, 2]), "(axis, level)")
    call refused(service%set_geometry(refinement=reshape([2, 2], [1, 2])), "a row for each axis")
    call refused(service%set_blocks([onepass_box()], levels=[0, 1]), "one entry for each box")
    call refused(service%add_field("u", onepass_array(u), upper_faces="i"), "not 'i'")
    ! Its first face is 0, and not the default of 1.
    call ok(service%add_field("u", onepass_array(u), upper_faces="x"))
    call ok(service%add_field("p", onepass_array(p)))
    call ok(service%add_diagnostic("bulk", "mean(u)"))
    call refused(service%start(), "field 'u', block (1:5, 1:1): expected block (1:4, 1:1)")
    call ok(service%close())

    call refused(service%create(MPI_COMM_SELF, [1, 1, 1, 1]), "one to three values")
    call refused(service%create(MPI_COMM_SELF, [1], upper=faces), "at most three values")
    call ok(service%create(MPI_COMM_SELF, [3]))
    call ok(service%add_field("u", onepass_array(u(:, 1), ghosts=[1])))
    call ok(service%add_diagnostic("slope", "max(ddx(u))"))
    call refused(service%start(), "block (1:3): the derivatives need 2 ghost cells")
    call refused(service%start(), "set_geometry(make_ghosts=.true.)")
    call ok(service%close())
  end subroutine

  subroutine ok(status)
    integer, intent(in) :: status
    if (status /= onepass_ok) error stop onepass_error()
  end subroutine

  subroutine refused(status, cause)
    integer, intent(in) :: status
    character(*), intent(in) :: cause
    if (status /= onepass_bad_input) error stop "not refused: "//cause
    if (index(onepass_error(), cause) == 0) error stop cause//" is not in: "//onepass_error()
  end subroutine

  subroutine expect(name, expected)
    character(*), intent(in) :: name
    real(real64), intent(in) :: expected(:)
    real(real64), allocatable :: values(:)
    call ok(service%latest(name, values))
    if (size(values) /= size(expected)) error stop name
    if (.not. all(abs(values - expected) <= 1d-13*abs(expected))) error stop name
  end subroutine
end program
