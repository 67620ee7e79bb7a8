! The Fortran interface of onepass. Each procedure of a service does what its namesake in onepass.h
! does, and returns onepass_ok or a status whose message is onepass_error(). Indices count from 1
! unless the service is given another origin.
module onepass
  use onepass_arrays
  use onepass_c
  use onepass_grids
  use onepass_inputs
  use onepass_layouts
  use onepass_sinks
  implicit none
  private
  public :: onepass_service, onepass_view, onepass_box, onepass_array, onepass_component
  public :: onepass_error, onepass_stretching
  public :: onepass_version, onepass_input, onepass_sink, onepass_column, onepass_bookmark

  integer, parameter, public :: onepass_ok = 0, onepass_failed = 1, onepass_bad_input = 2
  ! A value for `sample_every`: the output's time functions see only its rows.
  integer, parameter, public :: onepass_rows = -2147483647

  type :: onepass_service
    type(c_ptr), private :: handle = c_null_ptr
    integer, private :: axes = 3
  contains
    procedure :: load, add_constant, add_parameter, add_derived_field, add_diagnostic
    procedure :: add_output, set_stop, restore_state, ghosts, set_blocks, set_parameter, start, due
    procedure :: sample, should_stop, save_state, flush, close, set_geometry
    procedure :: load_input, add_builtin, enable_builtin, add_sink, set_series_input, watch
    procedure :: tabulate, replay, add_field, set_field, store, add_function
    procedure :: add_particles, set_particles, add_points
    procedure :: add_snapshots, write_snapshot, save_state_file, restore_state_file
    procedure :: include => include_definitions
    procedure, private :: create_with_handle, create_with_type
    generic :: create => create_with_handle, create_with_type
    procedure, private :: set_double_fill, set_float_fill, set_integer_fill
    generic :: set_fill_value => set_double_fill, set_float_fill, set_integer_fill
    procedure, private :: latest_value, latest_values, latest_watch, plan_number, plan_names
    generic :: latest => latest_value, latest_values, latest_watch
    generic :: plan => plan_number, plan_names
  end type

contains

  function onepass_error() result(message)
    character(:), allocatable :: message
    message = from_c(c_last_error())
  end function

  function onepass_version() result(version)
    character(:), allocatable :: version
    version = from_c(c_version())
  end function

  ! `comm` is a communicator of mpi_f08, or an integer handle. The arrays have one to three values,
  ! for x, y and z. A length without bounds runs from 0 to 1, and an angle spans its whole range.
  integer function create_with_type(self, comm, cells, lower, upper, origin, options) result(status)
    class(onepass_service), intent(out) :: self
    type(MPI_Comm), intent(in) :: comm
    integer, intent(in) :: cells(:)
    real(c_double), intent(in), optional :: lower(:), upper(:)
    integer, intent(in), optional :: origin(:)
    character(*), intent(in), optional :: options
    status = self%create(comm%MPI_VAL, cells, lower, upper, origin, options)
  end function

  integer function create_with_handle(self, comm, cells, lower, upper, origin, options) &
      result(status)
    class(onepass_service), intent(out) :: self
    integer, intent(in) :: comm, cells(:)
    real(c_double), intent(in), optional :: lower(:), upper(:)
    integer, intent(in), optional :: origin(:)
    character(*), intent(in), optional :: options
    type(onepass_box) :: domain
    real(c_double), allocatable :: low(:), high(:)

    self%axes = size(cells)
    domain%cells = reshape(cells, [3], pad=[1])
    if (present(origin)) domain%first = reshape(origin, [3], pad=[1])
    allocate (low(0), high(0))
    if (present(lower)) low = lower
    if (present(upper)) high = upper
    status = c_create(comm, domain, size(cells), low, size(low), high, size(high), to_c(options), &
                      self%handle)
  end function

  integer function load(self, path)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: path
    load = c_load(self%handle, to_c(path))
  end function

  integer function include_definitions(self, name)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    include_definitions = c_include(self%handle, to_c(name))
  end function

  integer function load_input(self, input, host_keys)
    class(onepass_service), intent(in) :: self
    type(onepass_input), intent(in) :: input
    character(*), intent(in), optional :: host_keys
    load_input = c_load_input(self%handle, input%handle, to_c(host_keys))
  end function

  ! `periodic` has an entry for each axis. `refinement` is one ratio for every axis and level, or an
  ! array (axis, level). On a refined axis, faces or centres may hold those of all levels in turn,
  ! as in z_faces=[level_0, level_1]. A `face_at` or `centre_at` serves every level in their place.
  integer function set_geometry(self, periodic, x_faces, y_faces, z_faces, x_centres, y_centres, &
                                z_centres, coordinates, volume, refinement, make_ghosts, &
                                x_face_at, y_face_at, z_face_at, x_centre_at, y_centre_at, &
                                z_centre_at, finer_faces, mask) result(status)
    class(onepass_service), intent(in) :: self
    logical, intent(in), optional :: periodic(:), make_ghosts
    real(c_double), intent(in), optional, contiguous, target :: x_faces(:), y_faces(:), z_faces(:)
    real(c_double), intent(in), optional, contiguous, target :: x_centres(:), y_centres(:), &
                                                                z_centres(:)
    character(*), intent(in), optional :: coordinates, volume, finer_faces, mask
    integer, intent(in), optional :: refinement(..)
    type(onepass_stretching), intent(in), optional, target :: x_face_at, y_face_at, z_face_at
    type(onepass_stretching), intent(in), optional, target :: x_centre_at, y_centre_at, z_centre_at
    ! `c` points into the arguments, and into the variables after it.
    type(onepass_geometry) :: c
    character(:, kind=c_char), allocatable, target :: c_coordinates, c_volume, c_finer_faces, c_mask
    integer(c_int), target :: flags(3)
    integer(c_int64_t), allocatable, target :: ratios(:, :)

    call point_at(x_faces, x_face_at, c%faces(1), c%face_counts(1), c%face_at(1))
    call point_at(y_faces, y_face_at, c%faces(2), c%face_counts(2), c%face_at(2))
    call point_at(z_faces, z_face_at, c%faces(3), c%face_counts(3), c%face_at(3))
    call point_at(x_centres, x_centre_at, c%centres(1), c%centre_counts(1), c%centre_at(1))
    call point_at(y_centres, y_centre_at, c%centres(2), c%centre_counts(2), c%centre_at(2))
    call point_at(z_centres, z_centre_at, c%centres(3), c%centre_counts(3), c%centre_at(3))
    c_coordinates = to_c(coordinates)
    c_volume = to_c(volume)
    c_finer_faces = to_c(finer_faces)
    c_mask = to_c(mask)
    if (present(mask)) c%mask = c_loc(c_mask)
    if (present(coordinates)) c%coordinates = c_loc(c_coordinates)
    if (present(volume)) c%volume = c_loc(c_volume)
    if (present(finer_faces)) c%finer_faces = c_loc(c_finer_faces)
    if (present(make_ghosts)) c%make_ghosts = merge(1, 0, make_ghosts)
    if (present(periodic)) then
      if (size(periodic) < self%axes .or. size(periodic) > 3) then
        status = c_refuse(to_c("periodic must have one entry for each axis"))
        return
      end if
      flags = reshape(merge(1, 0, periodic), [3], pad=[1])
      c%periodic = c_loc(flags)
    end if
    if (present(refinement)) then
      call copy_ratios(refinement, self%axes, ratios)
      if (.not. allocated(ratios)) then
        status = c_refuse(to_c("refinement is one ratio, or an array (axis, level) with a row for &
                               &each axis"))
        return
      end if
      c%refinement_count = size(ratios, 2)
      if (size(ratios) > 0) c%refinement = c_loc(ratios)
    end if
    status = c_set_geometry(self%handle, c)
  end function

  ! Here and in set_field and store, `views` is one view, or an array with a view of each block.
  ! `lower_faces` names the axes, as in "xz", along which value i lies on cell i's lower face, and
  ! `upper_faces` likewise.
  integer function add_field(self, name, views, lower_faces, upper_faces)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    type(onepass_view), intent(in), contiguous, target :: views(..)
    character(*), intent(in), optional :: lower_faces, upper_faces
    add_field = c_add_field(self%handle, to_c(name), c_loc(views), count_of(views), &
                            to_c(lower_faces), to_c(upper_faces))
  end function

  integer function set_field(self, name, views)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    type(onepass_view), intent(in), contiguous, target :: views(..)
    set_field = c_set_field(self%handle, to_c(name), c_loc(views), count_of(views))
  end function

  ! Here and in set_particles, `views` has a view of each column, or is an array (column, tile).
  integer function add_particles(self, name, columns, views, where, order)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name, columns
    type(onepass_view), intent(in), contiguous, target :: views(..)
    character(*), intent(in), optional :: where
    integer, intent(in), optional :: order
    add_particles = c_add_particles(self%handle, to_c(name), to_c(columns), c_loc(views), &
                                    count_of(views), to_c(where), int(integer_or(2, order), c_int))
  end function

  integer function set_particles(self, name, views)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    type(onepass_view), intent(in), contiguous, target :: views(..)
    set_particles = c_set_particles(self%handle, to_c(name), c_loc(views), count_of(views))
  end function

  integer function add_points(self, name, yaml)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name, yaml
    add_points = c_add_points(self%handle, to_c(name), to_c(yaml))
  end function

  integer function set_double_fill(self, field, value)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: field
    real(c_double), intent(in) :: value
    set_double_fill = c_set_fill_value(self%handle, to_c(field), value)
  end function

  integer function set_float_fill(self, field, value)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: field
    real(c_float), intent(in) :: value
    set_float_fill = self%set_fill_value(field, real(value, c_double))
  end function

  integer function set_integer_fill(self, field, value)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: field
    integer(c_int32_t), intent(in) :: value
    set_integer_fill = self%set_fill_value(field, real(value, c_double))
  end function

  integer function add_constant(self, name, expression)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name, expression
    add_constant = c_add_constant(self%handle, to_c(name), to_c(expression))
  end function

  integer function add_parameter(self, name, value)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    add_parameter = c_add_parameter(self%handle, to_c(name), value)
  end function

  integer function set_parameter(self, name, value)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    real(c_double), intent(in) :: value
    set_parameter = c_set_parameter(self%handle, to_c(name), value)
  end function

  integer function add_derived_field(self, name, expression)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name, expression
    add_derived_field = c_add_derived_field(self%handle, to_c(name), to_c(expression))
  end function

  integer function add_function(self, heading, body)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: heading, body
    add_function = c_add_function(self%handle, to_c(heading), to_c(body))
  end function

  integer function add_diagnostic(self, name, expression, units, description)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name, expression
    character(*), intent(in), optional :: units, description
    add_diagnostic = c_add_diagnostic(self%handle, to_c(name), to_c(expression), to_c(units), &
                                      to_c(description))
  end function

  integer function add_builtin(self, name, expression, units, description)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name, expression
    character(*), intent(in), optional :: units, description
    add_builtin = c_add_builtin(self%handle, to_c(name), to_c(expression), to_c(units), &
                                to_c(description))
  end function

  integer function enable_builtin(self, name, units, description)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    character(*), intent(in), optional :: units, description
    enable_builtin = c_enable_builtin(self%handle, to_c(name), to_c(units), to_c(description))
  end function

  ! Without `every`, `interval` or `times`, every step gets a row. With `when`, only those rows are
  ! written at which that condition holds. Time functions, such as time_mean, see every step unless
  ! `sample_every` or `sample_interval` is given. See also onepass_rows.
  integer function add_output(self, path, every, interval, diagnostics, sample_every, &
                              sample_interval, times, when)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: path
    integer, intent(in), optional :: every, sample_every
    real(c_double), intent(in), optional :: interval, sample_interval, times(:)
    character(*), intent(in), optional :: diagnostics, when
    add_output = c_add_output(self%handle, to_c(path), &
                              integer_or(merge(0, 1, present(interval) .or. present(times)), &
                                         every), &
                              real_or_zero(interval), to_c(diagnostics), &
                              integer_or(0, sample_every), real_or_zero(sample_interval), &
                              times, size_or_zero(times), to_c(when))
  end function

  ! As add_output. `fields` has names with spaces or commas between them.
  integer function add_snapshots(self, path, every, interval, fields, float32, sample_every, &
                                 sample_interval, times, when)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: path
    integer, intent(in), optional :: every, sample_every
    real(c_double), intent(in), optional :: interval, sample_interval, times(:)
    character(*), intent(in), optional :: fields, when
    logical, intent(in), optional :: float32
    add_snapshots = c_add_snapshots(self%handle, to_c(path), &
                                    integer_or(merge(0, 1, present(interval) .or. present(times)), &
                                               every), &
                                    real_or_zero(interval), to_c(fields), real_type(float32), &
                                    integer_or(0, sample_every), real_or_zero(sample_interval), &
                                    times, size_or_zero(times), to_c(when))
  end function

  ! As add_output. `sink` needs the target attribute, and must stay until the service is closed.
  integer function add_sink(self, name, sink, every, interval, diagnostics, sample_every, &
                            sample_interval, times, when)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    class(onepass_sink), pointer, intent(in) :: sink
    integer, intent(in), optional :: every, sample_every
    real(c_double), intent(in), optional :: interval, sample_interval, times(:)
    character(*), intent(in), optional :: diagnostics, when
    if (associated(sink)) then
      add_sink = c_add_sink(self%handle, to_c(name), callbacks_of(sink), &
                            integer_or(merge(0, 1, present(interval) .or. present(times)), every), &
                            real_or_zero(interval), to_c(diagnostics), &
                            integer_or(0, sample_every), real_or_zero(sample_interval), &
                            times, size_or_zero(times), to_c(when))
    else
      add_sink = c_refuse(to_c("the sink is null"))
    end if
  end function

  integer function set_series_input(self, text)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: text
    set_series_input = c_set_series_input(self%handle, to_c(text))
  end function

  ! Adds a number that is computed at every sample. Pass `id` to `latest` in place of a name.
  integer function watch(self, expression, id)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: expression
    integer, intent(out) :: id
    id = -1
    watch = c_watch(self%handle, to_c(expression), id)
  end function

  integer function set_stop(self, condition)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: condition
    set_stop = c_set_stop(self%handle, to_c(condition))
  end function

  integer function restore_state(self, state)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: state
    restore_state = c_restore_state(self%handle, to_c(state))
  end function

  integer function restore_state_file(self, path)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: path
    restore_state_file = c_restore_state_file(self%handle, to_c(path))
  end function

  integer function ghosts(self, widths)
    class(onepass_service), intent(in) :: self
    integer, intent(out) :: widths(3)
    integer(c_int64_t) :: wide(3)
    wide = 0
    ghosts = c_ghosts(self%handle, wide)
    widths = int(wide)
  end function

  integer function plan_number(self, key, number)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: key
    integer(c_int64_t), intent(out) :: number
    number = 0
    plan_number = c_plan_number(self%handle, to_c(key), number)
  end function

  integer function plan_names(self, key, names)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: key
    character(:), allocatable, intent(out) :: names(:)
    type(c_ptr) :: address
    type(c_ptr), pointer :: texts(:)
    integer(c_int) :: count, i

    plan_names = c_plan_names(self%handle, to_c(key), address, count)
    if (plan_names /= onepass_ok) return
    call c_f_pointer(address, texts, [count])
    allocate (character(maxval([0, (int(c_length(texts(i))), i=1, count)])) :: names(count))
    do i = 1, count
      names(i) = from_c(texts(i))
    end do
  end function

  ! Fills an array of rank 1 to 3, whose first element is the cell `first`, by default cell 1.
  integer function tabulate(self, expression, values, first, step, time, dt)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: expression
    real(c_double), intent(inout), contiguous, target :: values(..)
    integer, intent(in), optional :: first(:), step
    real(c_double), intent(in), optional :: time, dt
    type(onepass_view) :: view

    view = onepass_array(values, first)
    if (view%type < 0) then
      tabulate = c_refuse(to_c("values must have one to three axes, and first an entry for each"))
    else
      tabulate = c_tabulate(self%handle, to_c(expression), view%box, view%data, &
                            product(view%box%cells), integer_or(0, step), real_or_zero(time), &
                            real_or_zero(dt))
    end if
  end function

  ! `levels` has each box's level of refinement. The grid is level 0.
  integer function set_blocks(self, boxes, levels)
    class(onepass_service), intent(in) :: self
    type(onepass_box), intent(in) :: boxes(:)
    integer, intent(in), optional :: levels(:)
    if (.not. present(levels)) then
      set_blocks = c_set_refined_blocks(self%handle, boxes, spread(0, 1, size(boxes)), size(boxes))
    else if (size(levels) == size(boxes)) then
      set_blocks = c_set_refined_blocks(self%handle, boxes, int(levels, c_int), size(boxes))
    else
      set_blocks = c_refuse(to_c("levels must have one entry for each box"))
    end if
  end function

  integer function start(self)
    class(onepass_service), intent(in) :: self
    start = c_start(self%handle)
  end function

  integer function due(self, step, time, dt, last, is_due)
    class(onepass_service), intent(in) :: self
    integer, intent(in) :: step
    real(c_double), intent(in) :: time, dt
    logical, intent(in) :: last
    logical, intent(out) :: is_due
    integer(c_int), target :: flag
    flag = 0
    due = c_due(self%handle, int(step, c_int64_t), time, dt, merge(1, 0, last), c_loc(flag))
    is_due = flag /= 0
  end function

  integer function sample(self, step, time, dt, last, stream)
    class(onepass_service), intent(in) :: self
    integer, intent(in) :: step
    real(c_double), intent(in) :: time, dt
    logical, intent(in) :: last
    type(c_ptr), intent(in), optional :: stream
    sample = c_sample(self%handle, int(step, c_int64_t), time, dt, merge(1, 0, last), &
                      stream_or_default(stream))
  end function

  integer function replay(self, step, time, dt, stream)
    class(onepass_service), intent(in) :: self
    integer, intent(in) :: step
    real(c_double), intent(in) :: time, dt
    type(c_ptr), intent(in), optional :: stream
    replay = c_replay(self%handle, int(step, c_int64_t), time, dt, stream_or_default(stream))
  end function

  integer function store(self, expression, views, step, time, dt, stream)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: expression
    type(onepass_view), intent(in), contiguous, target :: views(..)
    integer, intent(in) :: step
    real(c_double), intent(in) :: time, dt
    type(c_ptr), intent(in), optional :: stream
    store = c_store(self%handle, to_c(expression), c_loc(views), count_of(views), &
                    int(step, c_int64_t), time, dt, stream_or_default(stream))
  end function

  integer function write_snapshot(self, path, step, time, dt, fields, float32, stream)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: path
    integer, intent(in) :: step
    real(c_double), intent(in) :: time, dt
    character(*), intent(in), optional :: fields
    logical, intent(in), optional :: float32
    type(c_ptr), intent(in), optional :: stream
    write_snapshot = c_write_snapshot(self%handle, to_c(path), to_c(fields), real_type(float32), &
                                      int(step, c_int64_t), time, dt, stream_or_default(stream))
  end function

  integer function should_stop(self, stops)
    class(onepass_service), intent(in) :: self
    logical, intent(out) :: stops
    integer(c_int) :: flag
    flag = 0
    should_stop = c_should_stop(self%handle, flag)
    stops = flag /= 0
  end function

  integer function latest_value(self, name, value)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    real(c_double), intent(out) :: value
    value = 0
    latest_value = c_latest(self%handle, to_c(name), value)
  end function

  integer function latest_values(self, name, values)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: name
    real(c_double), allocatable, intent(out) :: values(:)
    real(c_double), pointer :: borrowed(:)
    type(c_ptr) :: address
    integer(c_int64_t) :: count

    latest_values = c_latest_values(self%handle, to_c(name), address, count)
    if (latest_values /= onepass_ok) return
    call c_f_pointer(address, borrowed, [count])
    values = borrowed
  end function

  integer function latest_watch(self, id, value)
    class(onepass_service), intent(in) :: self
    integer, intent(in) :: id
    real(c_double), intent(out) :: value
    value = 0
    latest_watch = c_latest_watch(self%handle, int(id, c_int), value)
  end function

  integer function save_state(self, state)
    class(onepass_service), intent(in) :: self
    character(:), allocatable, intent(out) :: state
    type(c_ptr) :: address
    save_state = c_save_state(self%handle, address)
    if (save_state == onepass_ok) state = from_c(address)
  end function

  integer function save_state_file(self, path)
    class(onepass_service), intent(in) :: self
    character(*), intent(in) :: path
    save_state_file = c_save_state_file(self%handle, to_c(path))
  end function

  integer function flush(self)
    class(onepass_service), intent(in) :: self
    flush = c_flush(self%handle)
  end function

  integer function close(self)
    class(onepass_service), intent(inout) :: self
    close = c_close(self%handle)
    self%handle = c_null_ptr
  end function
end module
