! An output of the host's own, and the C functions that call it. Programs use the module onepass
! instead.
module onepass_sinks
  use onepass_c
  use onepass_layouts
  implicit none
  private
  public :: onepass_sink, onepass_bookmark, callbacks_of

  type :: onepass_bookmark
    character(:), allocatable :: name, identity
    integer :: step = 0
    real(c_double) :: time = 0
  end type

  type, bind(c) :: c_bookmark
    type(c_ptr) :: name, identity
    integer(c_int64_t) :: step
    real(c_double) :: time
  end type

  ! The context of the C callbacks. It points to the sink, which as a polymorphic object has no C
  ! address.
  type :: anchor
    class(onepass_sink), pointer :: sink => null()
    character(:, kind=c_char), allocatable :: reply
    type(c_ptr) :: described = c_null_ptr
  end type

  ! Extend it with `append`, and with any other procedure that is needed. Each does what its
  ! namesake in onepass/sink.hpp does. They run on rank 0, within calls to the service, which they
  ! may not call themselves. One that sets `fault` gives every rank an error with that message.
  type, abstract :: onepass_sink
    ! Set before `claim`. The columns' values are those of the row that is being appended.
    type(onepass_column), allocatable :: columns(:), scales(:)
    character(:), allocatable :: backend
    integer :: ranks = 0
    logical :: resumed = .false.  ! If so, keep the rows up to resume_after, and drop the others.
    integer :: resume_after = 0
    ! For the sink to set. Saved state keeps the identity that it has after `open`.
    character(:), allocatable :: fault, identity
    type(anchor), private :: link
  contains
    procedure(take_row), deferred :: append
    procedure :: claim => nothing, open => nothing, poll => nothing, close => nothing
    procedure :: flush => flush_nothing, find_bookmark => find_nothing
  end type

  abstract interface
    subroutine take_row(self, step, time)
      import
      class(onepass_sink), intent(inout) :: self
      integer, intent(in) :: step
      real(c_double), intent(in) :: time
    end subroutine
  end interface

contains

  subroutine nothing(self)
    class(onepass_sink), intent(inout) :: self
    associate (unused => self)
    end associate
  end subroutine

  subroutine flush_nothing(self, durable)
    class(onepass_sink), intent(inout) :: self
    logical, intent(in) :: durable
    associate (unused => self, also_unused => durable)
    end associate
  end subroutine

  ! The position of the sink's own bookmark, or 0 to let its name decide.
  integer function find_nothing(self, saved)
    class(onepass_sink), intent(inout) :: self
    type(onepass_bookmark), intent(in) :: saved(:)
    associate (unused => self, also_unused => saved)
    end associate
    find_nothing = 0
  end function

  type(c_sink) function callbacks_of(sink)
    class(onepass_sink), pointer, intent(in) :: sink
    sink%link%sink => sink
    callbacks_of = c_sink(c_loc(sink%link), c_funloc(on_append), c_funloc(on_claim), &
                          c_funloc(on_open), c_funloc(on_poll), c_funloc(on_flush), &
                          c_funloc(on_close), c_funloc(on_find_bookmark), c_funloc(on_identity))
  end function

  function sink_at(context) result(sink)
    type(c_ptr), intent(in) :: context
    class(onepass_sink), pointer :: sink
    type(anchor), pointer :: link
    call c_f_pointer(context, link)
    sink => link%sink
  end function

  ! The sink's fault as a C string, or null if it has set none. The fault is then cleared.
  type(c_ptr) function fault_of(sink)
    class(onepass_sink), pointer, intent(in) :: sink
    fault_of = c_null_ptr
    if (.not. allocated(sink%fault)) return
    sink%link%reply = to_c(sink%fault)
    deallocate (sink%fault)
    fault_of = c_loc(sink%link%reply)
  end function

  type(c_ptr) function on_claim(context, layout) bind(c, name="onepass_detail_claim")
    type(c_ptr), value :: context
    type(c_layout), intent(in) :: layout
    class(onepass_sink), pointer :: sink
    sink => sink_at(context)
    call describe_to(sink, layout)
    call sink%claim()
    on_claim = fault_of(sink)
  end function

  type(c_ptr) function on_open(context, layout) bind(c, name="onepass_detail_open")
    type(c_ptr), value :: context
    type(c_layout), intent(in) :: layout
    class(onepass_sink), pointer :: sink
    sink => sink_at(context)
    call describe_to(sink, layout)
    call sink%open()
    on_open = fault_of(sink)
  end function

  subroutine describe_to(sink, layout)
    class(onepass_sink), intent(inout) :: sink
    type(c_layout), intent(in) :: layout
    call copy_columns(layout%columns, layout%column_count, sink%columns)
    call copy_columns(layout%scales, layout%scale_count, sink%scales)
    sink%link%described = layout%columns
    sink%backend = from_c(layout%backend)
    sink%ranks = layout%ranks
    sink%resumed = layout%resumed /= 0
    sink%resume_after = int(layout%resume_after)
  end subroutine

  type(c_ptr) function on_append(context, layout, step, time) bind(c, name="onepass_detail_append")
    type(c_ptr), value :: context
    type(c_layout), intent(in) :: layout
    integer(c_int64_t), value :: step
    real(c_double), value :: time
    class(onepass_sink), pointer :: sink
    sink => sink_at(context)
    ! One sink may serve several outputs, so its columns are those of the last that called it.
    if (.not. (allocated(sink%columns) .and. c_associated(sink%link%described, layout%columns))) &
      call describe_to(sink, layout)
    call copy_values(layout%columns, sink%columns)
    call sink%append(int(step), time)
    on_append = fault_of(sink)
  end function

  type(c_ptr) function on_poll(context) bind(c, name="onepass_detail_poll")
    type(c_ptr), value :: context
    class(onepass_sink), pointer :: sink
    sink => sink_at(context)
    call sink%poll()
    on_poll = fault_of(sink)
  end function

  type(c_ptr) function on_flush(context, durable) bind(c, name="onepass_detail_flush")
    type(c_ptr), value :: context
    integer(c_int), value :: durable
    class(onepass_sink), pointer :: sink
    sink => sink_at(context)
    call sink%flush(durable /= 0)
    on_flush = fault_of(sink)
  end function

  type(c_ptr) function on_close(context) bind(c, name="onepass_detail_close")
    type(c_ptr), value :: context
    class(onepass_sink), pointer :: sink
    sink => sink_at(context)
    call sink%close()
    on_close = fault_of(sink)
  end function

  type(c_ptr) function on_find_bookmark(context, saved, count, found) &
      bind(c, name="onepass_detail_find_bookmark")
    type(c_ptr), value :: context
    integer(c_int), value :: count
    type(c_bookmark), intent(in) :: saved(count)
    integer(c_int), intent(inout) :: found
    class(onepass_sink), pointer :: sink
    type(onepass_bookmark) :: bookmarks(count)
    integer :: i

    do i = 1, count
      bookmarks(i)%name = from_c(saved(i)%name)
      bookmarks(i)%identity = from_c(saved(i)%identity)
      bookmarks(i)%step = int(saved(i)%step)
      bookmarks(i)%time = saved(i)%time
    end do
    sink => sink_at(context)
    found = sink%find_bookmark(bookmarks) - 1
    on_find_bookmark = fault_of(sink)
  end function

  type(c_ptr) function on_identity(context, identity) bind(c, name="onepass_detail_identity")
    type(c_ptr), value :: context
    type(c_ptr), intent(inout) :: identity
    class(onepass_sink), pointer :: sink
    sink => sink_at(context)
    on_identity = c_null_ptr
    if (.not. allocated(sink%identity)) return
    sink%link%reply = to_c(sink%identity)
    identity = c_loc(sink%link%reply)
  end function
end module
