"""The class Service, and the values that its methods return."""

import functools
import json
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from . import _arguments as read
from . import _lifetime
from ._arguments import Expression, Path, SnapshotFields
from ._arrays import ON_HOST
from ._errors import InputError
from ._fields import Block, Fields, Placed, blocks_of
from ._grid import Grid
from ._native import Details
from ._particles import Sets
from ._ranks import Ranks
from ._xarray import XarrayGrid, has_xarray
from ._xarray_cells import check_cells

Self = TypeVar("Self", bound="Service")
Sink = Callable[[int, float, dict[str, Any]], object]
Counts = Sequence[int] | int
Bounds = Sequence[Expression | None] | Expression | None
NOT_KEYWORDS = ("self", "fields")


@dataclass(frozen=True)
class Watch:
    """Names a value made by Service.watch()."""

    number: int


@dataclass(frozen=True)
class Buffer:
    """Memory that the service itself takes on one rank."""

    name: str
    bytes: int
    temporary: bool  # It shares its memory with the buffers of other steps.


@dataclass(frozen=True)
class Plan:
    """What a sample costs when every output is due."""

    diagnostics: list[str]
    outputs: list[str]
    passes: int
    fields: list[str]
    ghosts: list[int]
    bytes_read: int
    record_bytes: int
    unrecorded: list[str]
    has_time_functions: bool
    memory_per_rank: int
    memory_over_ranks: int
    steps: list[str]
    buffers: list[Buffer]


@dataclass(frozen=True)
class Dependencies:
    """What an expression uses, directly or through the definitions of the names in it."""

    names: set[str]
    undefined: set[str]
    functions: set[str]
    uses_clock: bool
    uses_time_functions: bool


def _details(units: str, description: str, enabled: bool = True) -> Details:
    return Details(read.text("units", units), read.text("description", description), enabled)


def _atomic(service: type[Self]) -> type[Self]:
    """Lets no other thread use a service until a public method returns."""

    def locked(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(self: Self, /, *arguments: Any, **keywords: Any) -> Any:
            with self._lock:
                return method(self, *arguments, **keywords)

        return call

    for name, method in list(vars(service).items()):
        if not name.startswith("_") and name != "sample":
            setattr(service, name, locked(method))
    return service


@_atomic
class Service:
    """Computes any number of diagnostics of borrowed arrays in one pass.

    `fields` maps names to arrays, or is a Dataset or DataArray of xarray, or is a list of this
    rank's Blocks. The grid's keywords are those of an input file, with values in x, y, z order.
    Without fields, no grid is needed. `particles` maps the names of sets to their columns, and may
    wait until the first sample. Definitions come before that sample. With `comm`, every rank makes
    the same calls. The manual's Python page has the rest.
    """

    def __init__(
        self,
        fields: Mapping[str, Any] | Sequence[Block] | Any = None,
        *,
        cells: Counts | None = None,
        lower: Bounds = None,
        upper: Bounds = None,
        order: int = 4,
        periodic: Sequence[bool] | bool | None = None,
        faces: Mapping[str, Any] | None = None,
        centres: Mapping[str, Any] | None = None,
        finer_faces: str | None = None,
        coordinates: str = "cartesian",
        volume: Expression | None = None,
        mask: Expression | None = None,
        refinement: Sequence[Counts] | int | None = None,
        partial: bool = False,
        axes: str | None = None,
        ghosts: Counts = 0,
        make_ghosts: bool | None = None,
        lower_faces: Mapping[str, str] | None = None,
        upper_faces: Mapping[str, str] | None = None,
        comm: Any = None,
        first: Counts | None = None,
        backend: str = "auto",
        sums: str = "reproducible",
        constants: Mapping[str, Expression] | None = None,
        parameters: Mapping[str, float] | None = None,
        include: Sequence[Path] | Path = (),
        functions: Mapping[str, Expression] | None = None,
        derived: Mapping[str, Expression] | None = None,
        diagnostics: Mapping[str, Expression] | None = None,
        points: Mapping[str, Mapping[str, Any]] | None = None,
        particles: Mapping[str, Any] | None = None,
    ) -> None:
        keywords = {name: value for name, value in locals().items() if name not in NOT_KEYWORDS}
        self._lock = threading.RLock()
        self._ranks = ranks = Ranks(comm)
        self._xarray: XarrayGrid | None = None
        fields = {} if fields is None else fields
        has_no_fields = all(ranks.gather(isinstance(fields, dict) and not fields))
        self._needs_particles = has_no_fields and cells is None
        if self._needs_particles:
            cells = 1
        is_whole = not (
            ranks.several or partial or first is not None or isinstance(fields, read.LISTS)
        )

        def own_blocks() -> list[Block]:
            if cells is None and not is_whole:
                raise InputError(
                    "cells= must give the whole grid, of which these arrays are a part"
                )
            if has_no_fields and ranks.several and not partial:
                return [Block({}, cells=cells)] * (ranks.comm.rank == 0)
            arrays = fields
            if has_xarray(fields):
                self._xarray = XarrayGrid(fields, keywords)
                arrays = self._xarray.readable(fields)
                keywords.update(self._xarray.layout())
            if isinstance(arrays, Mapping):
                has_block = bool(arrays) or is_whole
                return [Block(arrays, first, cells=cells if is_whole else None)] * has_block
            if first is not None:
                raise InputError("first= is for a dictionary of arrays; each Block has its own")
            return blocks_of(arrays)

        def read_grid() -> Grid:
            if make_ghosts is None:
                keywords["make_ghosts"] = not (any(own.ghosts) or partial or refinement is not None)
            counts = own.boxes[0][1] if is_whole else cells
            grid = Grid(keywords, read.per_axis("cells", counts, own.axes, read.whole, 1), own.axes)
            if self._xarray and is_whole:
                self._xarray.fill_in(grid)
            return grid

        self._fields = own = Fields(ranks, ranks.together(own_blocks), keywords)
        self._grid = ranks.together(read_grid)
        self._handle = self._grid.make_handle(ranks)
        self._functions: list[Sink] = []  # The handle only borrows them.
        self._failure: InputError | None = None
        self._sets = Sets(ranks, self._handle)
        self._has_started = False
        own.attach(self._handle)
        self._declare(particles, None)
        ranks.together(lambda: self._sets.take(particles))
        for name, value in read.mapping("points", points).items():
            self.add_points(name, value)
        for name, text in read.expressions("constants", constants).items():
            self.add_constant(name, text)
        for name, value in read.mapping("parameters", parameters).items():
            self.add_parameter(name, value)
        for name, value in read.mapping("derived", derived).items():
            self.add_derived_field(name, value)
        for name, value in read.functions(functions).items():
            self.add_function(name, value)
        wanted = read.mapping("diagnostics", diagnostics)
        switches = {name: value for name, value in wanted.items() if isinstance(value, bool)}
        for name, value in wanted.items():
            if name not in switches:
                self.add_diagnostic(name, value)
        self._included = ""  # The text that a series keeps.
        if read.as_list(include):
            self.include(*read.as_list(include))
        for name, value in switches.items():
            self._handle.enable_builtin(read.text("name", name), value)
        ranks.together(self._check_coordinates)
        self._number = _lifetime.register(self)

    def __del__(self) -> None:
        if hasattr(self, "_number"):
            _lifetime.finalize(self, self._number)

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._end(error)

    def load(self, path: Path, *, ignore: Sequence[str] = (), settings: Sequence[str] = ()) -> None:
        """Adds the definitions, output, snapshots and stop of a YAML file.

        `ignore` names its other keys. Each of `settings` is "key.path=value", such as "output=[]".
        """
        names, changes = read.texts("ignore", ignore), read.texts("settings", settings)
        self._handle.load(read.path("path", path), names, changes)

    def include(self, *names: Path) -> None:
        """Adds the definitions of shipped sets, such as "hydro", or of YAML files.

        Those that the service already has win.
        """
        self._included += self._handle.include([read.path("include", name) for name in names])

    def add_function(self, heading: str, body: Expression) -> None:
        """A function for other expressions, as in add_function("swing(a)", "a - mean(a)")."""
        self._handle.add_function(read.text("heading", heading), read.expression(heading, body))

    def add_constant(self, name: str, value: Expression) -> None:
        self._handle.add_constant(read.text("name", name), read.expression(name, value))

    def add_parameter(self, name: str, value: float) -> None:
        """A number that set_parameter() may change between samples."""
        self._handle.add_parameter(read.text("name", name), read.real(name, value))

    def add_derived_field(self, name: str, value: Expression) -> None:
        """A field that is computed where it is used, and never stored."""
        self._handle.add_derived_field(read.text("name", name), read.expression(name, value))

    def add_points(self, name: str, points: Mapping[str, Any]) -> None:
        """A set of points as an input has it, such as {"at": [[0.1, 0.2, 0.3]]}."""
        try:
            text = json.dumps(dict(read.mapping(name, points)), default=lambda item: item.tolist())
        except AttributeError:
            raise read.refuse(name, "numbers, expressions and lists of those", points) from None
        self._handle.add_points(read.text("name", name), text)

    def add_diagnostic(
        self,
        name: str,
        value: Expression,
        *,
        units: str = "",
        description: str = "",
        enabled: bool = True,
    ) -> None:
        """A diagnostic that is not enabled is not recorded, but other expressions may use it."""
        details = _details(units, description, read.flag("enabled", enabled))
        self._handle.add_diagnostic(read.text("name", name), read.expression(name, value), details)

    def add_builtin(
        self, name: str, value: Expression, *, units: str = "", description: str = ""
    ) -> None:
        """A diagnostic that is off until enable_builtin(), or an input's `name: true`."""
        details = _details(units, description)
        self._handle.add_builtin(read.text("name", name), read.expression(name, value), details)

    def enable_builtin(self, name: str) -> None:
        self._handle.enable_builtin(read.text("name", name), True)

    def add_output(
        self,
        to: Path | Sink,
        *,
        every: int | None = None,
        interval: float | None = None,
        times: Sequence[float] | float | None = None,
        when: str | None = None,
        sample: Mapping[str, float] | str | None = None,
        diagnostics: Sequence[str] | None = None,
    ) -> None:
        """Rows go to an HDF5 series, or to a function of (step, time, values) on rank 0.

        The keywords are those of an input's `output`. `times` takes the first step at or after
        each, and `when` keeps only the rows at which it holds. Time functions see every step,
        unless `sample` is {"every": steps}, {"interval": time} or "rows".
        """
        timing = read.timing("output", every, interval, times, when, sample)
        names = [] if diagnostics is None else read.texts("diagnostics", diagnostics)
        if diagnostics is not None and not names:
            raise InputError("diagnostics: the list is empty; leave it out to take all")
        if callable(to):
            self._functions.append(to)
            name = f"function {len(self._functions)}".encode()
            self._handle.add_output(name, to, timing, names, self._included)
        else:
            self._handle.add_output(read.path("output", to), None, timing, names, self._included)

    def add_snapshots(
        self,
        file: Path,
        *,
        fields: SnapshotFields | None = None,
        every: int | None = None,
        interval: float | None = None,
        times: Sequence[float] | float | None = None,
        when: str | None = None,
        sample: Mapping[str, float] | str | None = None,
        type: str = "float64",
    ) -> None:
        """Has sample() write whole fields, as an input's `snapshots` does.

        "flow.h5" stands for flow_000100.h5 at step 100, and for the list flow.xdmf. `fields` has
        names, or names with expressions, as in ["u", {"uv": "time_mean(u*v)"}].
        """
        timing = read.timing("snapshots", every, interval, times, when, sample)
        self._handle.add_snapshots(
            read.path("file", file), timing, read.snapshot_fields(fields), read.snapshot_type(type)
        )

    def set_stop(self, condition: str) -> None:
        """Tested whenever a row is due: see should_stop()."""
        self._handle.set_stop(read.text("stop", condition))

    def watch(self, value: Expression) -> Watch:
        """A number for latest() that is computed at every sample, and never written."""
        return Watch(self._handle.watch(read.expression("watch", value)))

    def restore_state(self, state: bytes | Path) -> None:
        """Continues from the bytes or the file of save_state(). Sample that step again first."""
        if isinstance(state, bytes):
            self._handle.restore_state(state)
        elif isinstance(state, str | os.PathLike):
            self._handle.restore_state_file(read.path("state", state))
        else:
            raise read.refuse("state", "the bytes that save_state() gave, or its file", state)

    def plan(self) -> Plan:
        """Checks every definition, and describes the steps and memory of a sample."""
        *members, buffers = self._handle.plan()
        members.append([Buffer(*buffer) for buffer in buffers])
        return Plan(*members)

    def dependencies(self, value: Expression) -> Dependencies:
        """The names and functions that an expression uses. It may use undefined names."""
        return Dependencies(*self._handle.dependencies(read.expression("value", value)))

    def tabulate(
        self,
        value: Expression,
        *,
        first: Counts | None = None,
        cells: Counts | None = None,
        step: int = 0,
        time: float = 0,
    ) -> NDArray[np.float64]:
        """Evaluates an expression of position, constants and the clock, by default in all cells."""
        axes = self._fields.axes
        start = read.per_axis("first", first, axes, read.whole, 0)
        counts = (
            self._grid.cells
            if cells is None
            else read.per_axis("cells", cells, axes, read.whole, 1)
        )
        for low, count, limit in zip(start, counts, self._grid.cells, strict=True):
            if not 0 <= low <= low + count <= limit:
                raise InputError(f"first={start} and cells={counts} reach outside the grid")
        values = np.empty(counts[::-1])
        now = read.clock(step, time, 0)
        self._handle.tabulate(read.expression("value", value), start, counts, now, values)
        order = ["zyx".index(axis) for axis in dict.fromkeys(axes + "zyx")]
        return values.transpose(order).reshape(self._fields.shape_of(counts))

    def set_blocks(self, blocks: Sequence[Block]) -> None:
        """Replaces this rank's blocks, as after a regrid. Nothing is compiled."""
        self._fields = self._fields.with_blocks(self._ranks.together(lambda: blocks_of(blocks)))
        self._xarray = None
        self._fields.place()

    def set_parameter(self, name: str, value: float) -> None:
        self._handle.set_parameter(read.text("name", name), read.real(name, value))

    def start(self) -> None:
        """Checks, compiles and opens the outputs. The first sample does so otherwise."""
        if not self._fields.is_placed:
            self._fields.place()
        self._check_grid()
        self._handle.start()
        self._has_started = True

    def due(self, step: int, time: float, *, last: bool = False) -> bool:
        """Whether that sample would read the fields."""
        return self._handle.due(read.clock(step, time, None, last))

    def sample(
        self,
        step: int,
        time: float,
        dt: float | None = None,
        *,
        last: bool = False,
        replayed: bool = False,
        fields: Mapping[str, Any] | None = None,
        particles: Mapping[str, Any] | None = None,
        stream: Any = None,
    ) -> None:
        """Call it at every step. On a GPU it queues a kernel and returns.

        `fields` has the arrays that were replaced, with a list for each name if there are several
        blocks. `particles` has the sets whose arrays were replaced, with any count. `dt` is by
        default the time since the last call. Pass `last` at the run's last step, so that every
        output gets a whole row. With `replayed` every output gets a row too, and the step and time
        need not rise.
        """
        now = read.clock(step, time, dt, last, replayed)
        queue, waits = 0, False
        with self._lock:  # As _atomic does, without the cost of its call.
            sets = self._sets
            if not self._has_started:
                self._declare(particles, stream)
                self._check_grid()
            try:
                if particles is not None:
                    sets.take(particles)
                if self._xarray and fields is not None:
                    fields = self._xarray.readable(fields)
                if self._failure is None:
                    own = self._fields
                    queue, in_order, waits = own.refresh(fields, stream, now, sets.examples)
                    if sets.kinds and self._handle.due(now):
                        sets.send(queue, in_order, own.device)
            except InputError as error:
                if not self._ranks.several:
                    raise
                self._fail_with_the_others(error)
            arrays = (self._fields.views, sets.borrowed()) if sets.kinds else self._fields.views
            self._handle.sample(now, queue, arrays, waits)
            self._has_started = True

    def store(
        self,
        value: Expression,
        out: Any,
        *,
        fields: Mapping[str, Any] | None = None,
        step: int | None = None,
        time: float | None = None,
        stream: Any = None,
    ) -> None:
        """Writes an expression's value in each cell to `out`: an array, or one for each block.

        The step and time are by default those of the last sample.
        """
        now = self._clock(step, time)
        text, own, labelled = read.expression("value", value), self._fields, self._xarray

        def borrow() -> tuple[Placed, int, bool]:
            outs = out if isinstance(out, list | tuple) else [out]
            outs = [labelled.writable(array) for array in outs] if labelled else outs
            new = labelled.readable(fields) if labelled and fields is not None else fields
            queue, in_order, waits = own.refresh(new, stream, None, outs)
            return own.destinations(outs, queue, in_order), queue, waits

        placed, queue, waits = self._ranks.together(borrow)
        devices = [array.signature()[2] for array, _ in placed]
        device = max([ON_HOST if own.device is None else own.device, *devices])
        self._handle.store(text, placed, now, device, queue, (own.views, placed), waits)

    def write_snapshot(
        self,
        file: Path,
        *,
        fields: SnapshotFields | None = None,
        type: str = "float64",
        arrays: Mapping[str, Any] | None = None,
        step: int | None = None,
        time: float | None = None,
        stream: Any = None,
    ) -> None:
        """Writes one snapshot as add_snapshots() would, and returns once it is on disk.

        `arrays` has the arrays that were replaced. The step and time are by default those of the
        last sample.
        """
        now, labelled = self._clock(step, time), self._xarray
        named, kind = read.snapshot_fields(fields), read.snapshot_type(type)

        def borrow() -> int:
            new = labelled.readable(arrays) if labelled and arrays is not None else arrays
            return self._fields.refresh(new, stream, None)[0]

        queue = self._ranks.together(borrow)
        self._handle.write_snapshot(read.path("file", file), now, named, kind, queue)

    def should_stop(self) -> bool:
        """Whether the stop condition has held."""
        return self._handle.should_stop()

    def latest(self, name: str | Watch) -> Any:
        """Waits for queued samples. The newest value is a float, an int or a NumPy array."""
        if isinstance(name, Watch):
            return self._handle.latest_watch(name.number)
        return self._handle.latest([read.text("name", name)], False)[name]

    def datasets(self, *names: str) -> dict[str, Any]:
        """As latest(), with all else that a series holds of these: edges, positions and so on."""
        return self._handle.latest(read.texts("names", names), True)

    def flush(self) -> None:
        """Waits for queued samples and snapshots, and hands them to readers."""
        self._handle.flush()

    @overload
    def save_state(self) -> bytes: ...
    @overload
    def save_state(self, path: Path) -> None: ...
    def save_state(self, path: Path | None = None) -> bytes | None:
        """Puts every row and snapshot on disk, and saves the schedules and averages.

        It writes them to the file `path`, or else returns them. Averaged fields need the file.
        """
        if path is None:
            return self._handle.save_state()
        self._handle.save_state_file(read.path("path", path))
        return None

    def close(self) -> None:
        """Writes the last rows, and raises any error that has not been raised yet."""
        self._end(None)

    def _clock(self, step: int | None, time: float | None) -> read.Clock:
        """What is not given comes from the last sample."""
        last_step, last_time, dt = self._handle.last_clock()
        return read.clock(
            last_step if step is None else step, last_time if time is None else time, dt
        )

    def _end(self, error: BaseException | None) -> None:
        """Closes the service. After an error, it does not wait for ranks that may never close."""
        leaves_well = error is None or (isinstance(error, SystemExit) and not error.code)
        with self._lock:
            self._handle.close(self._ranks.several and not leaves_well)
            self._release()

    def _release(self) -> None:
        """Drops the arrays. The next sample must replace all of them."""
        self._fields.release()
        self._sets.release()

    def _declare(self, particles: Any, stream: Any) -> None:
        """Collective. Particles on a GPU say which one the service uses, if no field does."""
        if particles is None and not self._ranks.several:
            return
        device = self._sets.declare(particles, stream)
        if self._fields.device is None and device not in (None, ON_HOST):
            self._fields.device = device
            self._fields.place()

    def _check_grid(self) -> None:
        if self._needs_particles and not self._sets.kinds:
            raise InputError("there are neither fields nor particles, so cells= is needed")

    def _check_coordinates(self) -> None:
        """Compares the coordinates of xarray's arrays with their part of the library's grid."""
        if self._xarray is None or 0 in self._fields.boxes[0][1]:
            return
        first, cells = self._fields.boxes[0]
        for axis in self._xarray.unchecked:
            i = "xyz".index(axis)
            line = [cells[i] if j == i else 1 for j in range(3)]
            centres = self.tabulate(axis, first=first, cells=line).ravel()
            faces = self._handle.faces(i)[first[i] : first[i] + cells[i] + 1]
            check_cells(axis, self._xarray.unchecked[axis], np.array(faces), centres)

    def _fail_with_the_others(self, error: InputError) -> None:
        """Removes this rank's arrays, so that the next sample that is due fails on all ranks."""
        self.start()
        self._handle.set_fields(dict.fromkeys(self._fields.places, ()))
        self._sets.spoil()
        self._handle.raise_next(error)
        self._failure = error
