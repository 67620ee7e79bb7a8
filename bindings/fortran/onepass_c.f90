! The declarations of onepass.h. Programs use the module onepass instead.
module onepass_c
  use, intrinsic :: iso_c_binding
  implicit none

  type, bind(c) :: onepass_box
    integer(c_int64_t) :: first(3) = 1, cells(3) = 1
  end type

  type, bind(c) :: onepass_view
    type(c_ptr) :: data = c_null_ptr
    integer(c_int) :: type = 0, memory = 0
    type(onepass_box) :: box
    integer(c_int64_t) :: strides(3) = 0, ghosts(3) = 0
  end type

  ! By the Fortran standard, two types with bind(c) that have the same name and components are one
  ! type. So this is the communicator of every mpi_f08, and the module need not be built with one.
  type, bind(c) :: MPI_Comm
    integer(c_int) :: MPI_VAL
  end type

  type, bind(c) :: c_stretching
    type(c_ptr) :: expression = c_null_ptr
    type(c_funptr) :: function = c_null_funptr
    type(c_ptr) :: context = c_null_ptr
  end type

  type, bind(c) :: onepass_geometry
    type(c_ptr) :: periodic = c_null_ptr, faces(3) = c_null_ptr
    integer(c_int) :: face_counts(3) = 0
    type(c_ptr) :: centres(3) = c_null_ptr
    integer(c_int) :: centre_counts(3) = 0
    type(c_ptr) :: coordinates = c_null_ptr, volume = c_null_ptr, refinement = c_null_ptr
    integer(c_int) :: refinement_count = 0, make_ghosts = 0
    type(c_stretching) :: face_at(3), centre_at(3)
    type(c_ptr) :: finer_faces = c_null_ptr, mask = c_null_ptr
  end type

  type, bind(c) :: c_sink
    type(c_ptr) :: context
    type(c_funptr) :: append, claim, open, poll, flush, close, find_bookmark, identity
  end type

  abstract interface
    integer(c_int) function alone(service) bind(c)
      import
      type(c_ptr), value :: service
    end function
    integer(c_int) function with_text(service, text) bind(c)
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: text(*)
    end function
    integer(c_int) function with_texts(service, name, text) bind(c)
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: name(*), text(*)
    end function
    integer(c_int) function with_number(service, name, number) bind(c)
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: name(*)
      real(c_double), value :: number
    end function
    integer(c_int) function with_details(service, name, expression, units, description) bind(c)
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: name(*), expression(*), units(*), description(*)
    end function
    integer(c_int) function with_clock(service, step, time, dt, last, address) bind(c)
      import
      type(c_ptr), value :: service, address
      integer(c_int64_t), value :: step
      real(c_double), value :: time, dt
      integer(c_int), value :: last
    end function
    ! In these three, type(*) stands for a pointer to whichever type onepass.h gives.
    integer(c_int) function with_pointer(service, item) bind(c)
      import
      type(c_ptr), value :: service
      type(*) :: item
    end function
    integer(c_int) function look_up(handle, key, result) bind(c)
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: key(*)
      type(*) :: result
    end function
    integer(c_int) function look_up_list(service, key, items, count) bind(c)
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: key(*)
      type(*) :: items, count
    end function
  end interface

  procedure(alone), bind(c, name="onepass_start") :: c_start
  procedure(alone), bind(c, name="onepass_flush") :: c_flush
  procedure(alone), bind(c, name="onepass_close") :: c_close
  procedure(with_text), bind(c, name="onepass_load") :: c_load
  procedure(with_text), bind(c, name="onepass_include") :: c_include
  procedure(with_text), bind(c, name="onepass_set_stop") :: c_set_stop
  procedure(with_text), bind(c, name="onepass_restore_state") :: c_restore_state
  procedure(with_text), bind(c, name="onepass_restore_state_file") :: c_restore_state_file
  procedure(with_text), bind(c, name="onepass_save_state_file") :: c_save_state_file
  procedure(with_texts), bind(c, name="onepass_add_constant") :: c_add_constant
  procedure(with_texts), bind(c, name="onepass_add_derived_field") :: c_add_derived_field
  procedure(with_texts), bind(c, name="onepass_add_function") :: c_add_function
  procedure(with_texts), bind(c, name="onepass_add_points") :: c_add_points
  procedure(with_number), bind(c, name="onepass_add_parameter") :: c_add_parameter
  procedure(with_number), bind(c, name="onepass_set_parameter") :: c_set_parameter
  procedure(with_number), bind(c, name="onepass_set_fill_value") :: c_set_fill_value
  procedure(with_text), bind(c, name="onepass_set_series_input") :: c_set_series_input
  procedure(with_details), bind(c, name="onepass_add_diagnostic") :: c_add_diagnostic
  procedure(with_details), bind(c, name="onepass_add_builtin") :: c_add_builtin
  procedure(with_clock), bind(c, name="onepass_due") :: c_due
  procedure(with_clock), bind(c, name="onepass_sample") :: c_sample
  procedure(with_pointer), bind(c, name="onepass_set_geometry") :: c_set_geometry
  procedure(with_pointer), bind(c, name="onepass_should_stop") :: c_should_stop
  procedure(with_pointer), bind(c, name="onepass_save_state") :: c_save_state
  procedure(look_up), bind(c, name="onepass_watch") :: c_watch
  procedure(look_up), bind(c, name="onepass_plan_number") :: c_plan_number
  procedure(look_up), bind(c, name="onepass_latest") :: c_latest
  procedure(look_up_list), bind(c, name="onepass_plan_names") :: c_plan_names
  procedure(look_up_list), bind(c, name="onepass_latest_values") :: c_latest_values

  interface
    integer(c_size_t) function c_length(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    type(c_ptr) function c_last_error() bind(c, name="onepass_last_error")
      import
    end function
    type(c_ptr) function c_version() bind(c, name="onepass_version")
      import
    end function
    integer(c_int) function c_create(comm, domain, axes, lower, lower_count, upper, upper_count, &
                                     options, service) bind(c, name="onepass_detail_create")
      import
      integer(c_int), value :: comm, axes, lower_count, upper_count
      type(onepass_box), intent(in) :: domain
      real(c_double), intent(in) :: lower(*), upper(*)
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(inout) :: service
    end function
    integer(c_int) function c_refuse(message) bind(c, name="onepass_detail_refuse")
      import
      character(kind=c_char), intent(in) :: message(*)
    end function
    integer(c_int) function c_add_field(service, name, views, count, lower_faces, upper_faces) &
        bind(c, name="onepass_add_staggered_field")
      import
      type(c_ptr), value :: service, views
      character(kind=c_char), intent(in) :: name(*), lower_faces(*), upper_faces(*)
      integer(c_int), value :: count
    end function
    integer(c_int) function c_set_field(service, name, views, count) &
        bind(c, name="onepass_set_field")
      import
      type(c_ptr), value :: service, views
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: count
    end function
    integer(c_int) function c_add_particles(service, name, columns, views, count, where, order) &
        bind(c, name="onepass_add_particles")
      import
      type(c_ptr), value :: service, views
      character(kind=c_char), intent(in) :: name(*), columns(*), where(*)
      integer(c_int), value :: count, order
    end function
    integer(c_int) function c_set_particles(service, name, views, count) &
        bind(c, name="onepass_set_particles")
      import
      type(c_ptr), value :: service, views
      character(kind=c_char), intent(in) :: name(*)
      integer(c_int), value :: count
    end function
    integer(c_int) function c_enable_builtin(service, name, units, description) &
        bind(c, name="onepass_enable_builtin")
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: name(*), units(*), description(*)
    end function
    integer(c_int) function c_add_output(service, path, every, interval, diagnostics, &
                                         sample_every, sample_interval, times, count, when) &
        bind(c, name="onepass_add_selective_output")
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: path(*), diagnostics(*), when(*)
      real(c_double), intent(in), optional :: times(*)
      integer(c_int), value :: count
      integer(c_int64_t), value :: every, sample_every
      real(c_double), value :: interval, sample_interval
    end function
    integer(c_int) function c_add_snapshots(service, path, every, interval, fields, type, &
                                            sample_every, sample_interval, times, count, when) &
        bind(c, name="onepass_add_snapshots")
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: path(*), fields(*), when(*)
      real(c_double), intent(in), optional :: times(*)
      integer(c_int), value :: type, count
      integer(c_int64_t), value :: every, sample_every
      real(c_double), value :: interval, sample_interval
    end function
    integer(c_int) function c_write_snapshot(service, path, fields, type, step, time, dt, stream) &
        bind(c, name="onepass_write_snapshot")
      import
      type(c_ptr), value :: service, stream
      character(kind=c_char), intent(in) :: path(*), fields(*)
      integer(c_int), value :: type
      integer(c_int64_t), value :: step
      real(c_double), value :: time, dt
    end function
    integer(c_int) function c_add_sink(service, name, sink, every, interval, diagnostics, &
                                       sample_every, sample_interval, times, count, when) &
        bind(c, name="onepass_add_selective_sink")
      import
      type(c_ptr), value :: service
      character(kind=c_char), intent(in) :: name(*), diagnostics(*), when(*)
      real(c_double), intent(in), optional :: times(*)
      integer(c_int), value :: count
      type(c_sink), intent(in) :: sink
      integer(c_int64_t), value :: every, sample_every
      real(c_double), value :: interval, sample_interval
    end function
    integer(c_int) function c_tabulate(service, expression, box, values, count, step, time, dt) &
        bind(c, name="onepass_tabulate")
      import
      type(c_ptr), value :: service, values
      character(kind=c_char), intent(in) :: expression(*)
      type(onepass_box), intent(in) :: box
      integer(c_int64_t), value :: count, step
      real(c_double), value :: time, dt
    end function
    integer(c_int) function c_ghosts(service, ghosts) bind(c, name="onepass_ghosts")
      import
      type(c_ptr), value :: service
      integer(c_int64_t), intent(inout) :: ghosts(3)
    end function
    integer(c_int) function c_set_refined_blocks(service, boxes, levels, count) &
        bind(c, name="onepass_set_refined_blocks")
      import
      type(c_ptr), value :: service
      type(onepass_box), intent(in) :: boxes(*)
      integer(c_int), intent(in) :: levels(*)
      integer(c_int), value :: count
    end function
    integer(c_int) function c_replay(service, step, time, dt, stream) bind(c, name="onepass_replay")
      import
      type(c_ptr), value :: service, stream
      integer(c_int64_t), value :: step
      real(c_double), value :: time, dt
    end function
    integer(c_int) function c_store(service, expression, views, count, step, time, dt, stream) &
        bind(c, name="onepass_store")
      import
      type(c_ptr), value :: service, views, stream
      character(kind=c_char), intent(in) :: expression(*)
      integer(c_int), value :: count
      integer(c_int64_t), value :: step
      real(c_double), value :: time, dt
    end function
    integer(c_int) function c_latest_watch(service, watch, number) &
        bind(c, name="onepass_latest_watch")
      import
      type(c_ptr), value :: service
      integer(c_int), value :: watch
      real(c_double), intent(inout) :: number
    end function
  end interface

contains

  function to_c(text)
    character(*), intent(in), optional :: text
    character(:, kind=c_char), allocatable :: to_c
    to_c = c_null_char
    if (present(text)) to_c = trim(text)//c_null_char
  end function

  integer(c_int64_t) function integer_or(default, value)
    integer, intent(in) :: default
    integer, intent(in), optional :: value
    integer_or = default
    if (present(value)) integer_or = value
  end function

  ! ONEPASS_FLOAT32 or ONEPASS_FLOAT64.
  integer(c_int) function real_type(float32)
    logical, intent(in), optional :: float32
    real_type = 0
    if (present(float32)) real_type = merge(1, 0, float32)
  end function

  integer(c_int) function size_or_zero(values)
    real(c_double), intent(in), optional :: values(:)
    size_or_zero = 0
    if (present(values)) size_or_zero = size(values)
  end function

  real(c_double) function real_or_zero(value)
    real(c_double), intent(in), optional :: value
    real_or_zero = 0
    if (present(value)) real_or_zero = value
  end function

  ! gfortran gives an empty array constructor the size -1 when its rank is assumed.
  integer function count_of(views)
    type(onepass_view), intent(in) :: views(..)
    count_of = max(size(views), 0)
  end function

  ! A cudaStream_t, which is the default stream if it is absent.
  type(c_ptr) function stream_or_default(stream)
    type(c_ptr), intent(in), optional :: stream
    stream_or_default = c_null_ptr
    if (present(stream)) stream_or_default = stream
  end function

  function from_c(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(address, letters, [c_length(address)])
    allocate (character(size(letters)) :: text)
    if (len(text) > 0) text = transfer(letters, text)
  end function
end module
