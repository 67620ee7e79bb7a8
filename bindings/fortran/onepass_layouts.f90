! Turns what onepass.h shows to a sink into Fortran values. Programs use the module onepass instead.
module onepass_layouts
  use onepass_c
  implicit none
  private
  public :: onepass_column, c_layout, copy_columns, copy_values

  type :: named_text
    character(:), allocatable :: name, text
  end type

  ! A quantity in each row, or a scale that labels one. The first dimension varies fastest, so
  ! reshape(values, shape) gives the array. A single value has no dimensions.
  type :: onepass_column
    character(:), allocatable :: name
    real(c_double), allocatable :: values(:)
    logical :: is_integer = .false.
    integer, allocatable :: shape(:)
    type(named_text), allocatable :: dimensions(:)  ! Each has the name of its scale.
    type(named_text), allocatable :: attributes(:)
  contains
    procedure :: attribute
  end type

  type, bind(c) :: c_attribute
    type(c_ptr) :: name, text
  end type

  type, bind(c) :: c_column
    type(c_ptr) :: name, values
    integer(c_int64_t) :: size
    integer(c_int) :: whole, rank
    integer(c_int64_t) :: shape(4)
    type(c_ptr) :: dimensions(4), attributes
    integer(c_int) :: attribute_count
  end type

  type, bind(c) :: c_layout
    type(c_ptr) :: columns
    integer(c_int) :: column_count
    type(c_ptr) :: scales
    integer(c_int) :: scale_count
    type(c_ptr) :: backend
    integer(c_int) :: ranks, resumed
    integer(c_int64_t) :: resume_after
  end type

contains

  ! The text of "units", "long_name" or "expression", say; empty if there is none.
  function attribute(self, name) result(text)
    class(onepass_column), intent(in) :: self
    character(*), intent(in) :: name
    character(:), allocatable :: text
    integer :: i
    text = ""
    do i = 1, size(self%attributes)
      if (self%attributes(i)%name == name) text = self%attributes(i)%text
    end do
  end function

  subroutine copy_columns(address, count, columns)
    type(c_ptr), intent(in) :: address
    integer(c_int), intent(in) :: count
    type(onepass_column), allocatable, intent(out) :: columns(:)
    type(c_column), pointer :: from(:)

    allocate (columns(count))
    if (count == 0) return
    call c_f_pointer(address, from, [count])
    call describe(from, columns)
    call copy_values(address, columns)
  end subroutine

  impure elemental subroutine describe(from, column)
    type(c_column), intent(in) :: from
    type(onepass_column), intent(inout) :: column
    type(c_attribute), pointer :: attributes(:)
    integer :: i

    column%name = from_c(from%name)
    column%is_integer = from%whole /= 0
    column%shape = int(from%shape(from%rank:1:-1))
    allocate (column%values(from%size), source=0.0_c_double)
    allocate (column%dimensions(from%rank), column%attributes(from%attribute_count))
    do i = 1, from%rank
      column%dimensions(i)%name = from_c(from%dimensions(from%rank + 1 - i))
    end do
    if (from%attribute_count == 0) return
    call c_f_pointer(from%attributes, attributes, [from%attribute_count])
    do i = 1, from%attribute_count
      column%attributes(i)%name = from_c(attributes(i)%name)
      column%attributes(i)%text = from_c(attributes(i)%text)
    end do
  end subroutine

  subroutine copy_values(address, columns)
    type(c_ptr), intent(in) :: address
    type(onepass_column), intent(inout) :: columns(:)
    type(c_column), pointer :: from(:)
    real(c_double), pointer :: values(:)
    integer :: i

    if (size(columns) == 0) return
    call c_f_pointer(address, from, [size(columns)])
    do i = 1, size(columns)
      if (.not. c_associated(from(i)%values)) cycle
      call c_f_pointer(from(i)%values, values, [from(i)%size])
      columns(i)%values = values
    end do
  end subroutine
end module
