! A YAML input that also holds the host's own settings. Programs use the module onepass instead.
module onepass_inputs
  use onepass_c
  implicit none
  private
  public :: onepass_input, c_load_input

  ! A key is a path such as "time.dt", or "grid.cells.0" for the first item of a list. `get` leaves
  ! its value as it was if it fails.
  type :: onepass_input
    type(c_ptr) :: handle = c_null_ptr  ! The onepass_input of onepass.h.
  contains
    procedure :: count, close
    procedure, private :: open_with_handle, open_with_type
    generic :: open => open_with_handle, open_with_type
    procedure, private :: get_number, get_integer, get_flag, get_text
    generic :: get => get_number, get_integer, get_flag, get_text
  end type

  procedure(look_up), bind(c, name="onepass_input_count") :: c_count
  procedure(look_up), bind(c, name="onepass_input_flag") :: c_flag
  procedure(look_up), bind(c, name="onepass_input_number") :: c_number
  procedure(look_up), bind(c, name="onepass_input_text") :: c_text

  interface
    integer(c_int) function c_open_input(comm, path, settings, count, input) &
        bind(c, name="onepass_detail_open_input")
      import
      integer(c_int), value :: comm, count
      character(kind=c_char), intent(in) :: path(*)
      type(c_ptr), intent(in) :: settings(*)
      type(c_ptr), intent(inout) :: input
    end function
    integer(c_int) function c_load_input(service, input, keys) bind(c, name="onepass_load_input")
      import
      type(c_ptr), value :: service, input
      character(kind=c_char), intent(in) :: keys(*)
    end function
    integer(c_int) function c_integer(input, key, least, number) &
        bind(c, name="onepass_input_integer")
      import
      type(c_ptr), value :: input
      character(kind=c_char), intent(in) :: key(*)
      integer(c_int64_t), value :: least
      integer(c_int64_t), intent(inout) :: number
    end function
    subroutine c_close_input(input) bind(c, name="onepass_close_input")
      import
      type(c_ptr), value :: input
    end subroutine
  end interface

contains

  ! Collective. Each of `settings` is "key.path=value".
  integer function open_with_type(self, comm, path, settings) result(status)
    class(onepass_input), intent(inout) :: self
    type(MPI_Comm), intent(in) :: comm
    character(*), intent(in) :: path
    character(*), intent(in), optional :: settings(:)
    status = self%open(comm%MPI_VAL, path, settings)
  end function

  integer function open_with_handle(self, comm, path, settings) result(status)
    class(onepass_input), intent(inout) :: self
    integer, intent(in) :: comm
    character(*), intent(in) :: path
    character(*), intent(in), optional :: settings(:)
    character(:, kind=c_char), allocatable, target :: joined
    type(c_ptr), allocatable :: addresses(:)
    integer :: i, start

    call self%close()
    allocate (addresses(0))
    if (present(settings)) then
      allocate (character(size(settings)*(len(settings) + 1), kind=c_char) :: joined)
      do i = 1, size(settings)
        start = (i - 1)*(len(settings) + 1) + 1
        joined(start:start + len(settings)) = to_c(settings(i))
        addresses = [addresses, c_loc(joined(start:start))]
      end do
    end if
    status = c_open_input(comm, to_c(path), addresses, size(addresses), self%handle)
  end function

  ! A list's length, 0 for a missing key, and otherwise 1.
  integer function count(self, key, items)
    class(onepass_input), intent(in) :: self
    character(*), intent(in) :: key
    integer, intent(out) :: items
    items = 0
    count = c_count(self%handle, to_c(key), items)
  end function

  integer function get_number(self, key, value)
    class(onepass_input), intent(in) :: self
    character(*), intent(in) :: key
    real(c_double), intent(inout) :: value
    get_number = c_number(self%handle, to_c(key), value)
  end function

  integer function get_integer(self, key, value, least)
    class(onepass_input), intent(in) :: self
    character(*), intent(in) :: key
    integer, intent(inout) :: value
    integer, intent(in), optional :: least
    integer(c_int64_t) :: wide
    wide = 0
    get_integer = c_integer(self%handle, to_c(key), integer_or(-huge(value), least), wide)
    if (wide > huge(value)) get_integer = c_refuse(to_c(trim(key)//": it is too large"))
    if (get_integer == 0) value = int(wide)
  end function

  integer function get_flag(self, key, value)
    class(onepass_input), intent(in) :: self
    character(*), intent(in) :: key
    logical, intent(inout) :: value
    integer(c_int) :: flag
    flag = 0
    get_flag = c_flag(self%handle, to_c(key), flag)
    if (get_flag == 0) value = flag /= 0
  end function

  integer function get_text(self, key, value)
    class(onepass_input), intent(in) :: self
    character(*), intent(in) :: key
    character(:), allocatable, intent(inout) :: value
    type(c_ptr) :: address
    get_text = c_text(self%handle, to_c(key), address)
    if (get_text == 0) value = from_c(address)
  end function

  subroutine close(self)
    class(onepass_input), intent(inout) :: self
    call c_close_input(self%handle)
    self%handle = c_null_ptr
  end subroutine
end module
