"""The service, as Python offers it."""

import functools
import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _arguments as read
from . import _lifetime
from ._arguments import Expression, Path
from ._arrays import ON_HOST
from ._errors import InputError
from ._fields import LOWER_FACE, UPPER_FACE, Block, Fields, Placed, blocks_of
from ._grid import Options, Shape, make_host
from ._labels import Labels, has_labels
from ._ranks import Ranks
from ._results import Results, Sink, callbacks_for

Self = TypeVar("Self", bound="Service")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Counts = Sequence[int] | int
Bounds = Sequence[Expression | None] | Expression | None


@dataclass(frozen=True)
class Watch:
    """Names a value made by Service.watch()."""

    number: int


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
    memory_per_rank: int
    memory_over_ranks: int


def _atomic(
    method: Callable[Concatenate[Self, Arguments], Result],
) -> Callable[Concatenate[Self, Arguments], Result]:
    """Lets no other thread use the service until the method returns."""

    @functools.wraps(method)
    def locked(self: Self, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with self._lock:
            return method(self, *arguments, **keywords)

    return locked


class Service:
    """Computes any number of diagnostics of borrowed arrays in one pass.

    `fields` maps names to arrays, or is a Dataset or DataArray of xarray, or is a list of this
    rank's Blocks. The grid's keywords are those of an input file, with values in x, y, z order.
    Definitions come before the first sample. With `comm`, every rank makes the same calls. The
    manual's Python page has the rest.
    """

    def __init__(
        self,
        fields: Mapping[str, Any] | Sequence[Block] | Any,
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
        derived: Mapping[str, Expression] | None = None,
        diagnostics: Mapping[str, Expression] | None = None,
    ) -> None:
        self._lock = threading.RLock()
        self._ranks = ranks = Ranks(comm)
        self._labels: Labels | None = None
        texts = read.expressions("constants", constants)
        shape = Shape(
            lower, upper, periodic, faces, centres, finer_faces, coordinates, volume, refinement
        )
        is_part = ranks.several or partial or first is not None
        is_whole = not (is_part or isinstance(fields, list | tuple))
        layout = {"axes": axes, "lower_faces": lower_faces, "upper_faces": upper_faces}

        def own_blocks() -> list[Block]:
            nonlocal fields, shape
            if cells is None and not is_whole:
                raise InputError(
                    "cells= must give the whole grid, of which these arrays are a part"
                )
            if has_labels(fields):
                sizes = {"cells": cells, "ghosts": ghosts, "constants": texts}
                self._labels = Labels(fields, shape._asdict() | layout | sizes)
                fields = self._labels.readable(fields)
                layout.update(self._labels.layout())
                if is_whole:
                    shape = shape._replace(**self._labels.faces_and_centres())
            if isinstance(fields, Mapping):
                has_block = bool(fields) or is_whole
                return [Block(fields, first, cells=cells if is_whole else None)] * has_block
            if first is not None:
                raise InputError("first= is for a dictionary of arrays; each Block has its own")
            return blocks_of(fields)

        blocks = ranks.together(own_blocks)
        places = {LOWER_FACE: layout["lower_faces"], UPPER_FACE: layout["upper_faces"]}
        self._fields = own = Fields(ranks, blocks, layout["axes"], ghosts, places)
        if make_ghosts is None:
            make_ghosts = not (any(own.ghosts) or partial or refinement is not None)
        options = Options(order, partial, make_ghosts, backend, sums)
        self._cells = (
            own.boxes[0][1] if is_whole else read.per_axis("cells", cells, own.axes, read.whole, 1)
        )
        self._functions: list[object] = []  # The host only borrows them.
        self._host = make_host(ranks, self._cells, own.axes, texts, shape, options, self._functions)
        self._results: dict[tuple[str, ...], Results] = {}
        self._failure: InputError | None = None
        self._sinks = itertools.count(1)
        own.attach(self._host)
        for name, text in texts.items():
            self.add_constant(name, text)
        for name, value in read.mapping("parameters", parameters).items():
            self.add_parameter(name, value)
        for name, value in read.mapping("derived", derived).items():
            self.add_derived_field(name, value)
        for name, value in read.mapping("diagnostics", diagnostics).items():
            self.add_diagnostic(name, value)
        if not is_whole:
            ranks.together(self._check_coordinates)
        self._number = _lifetime.register(self)

    def __del__(self) -> None:
        if hasattr(self, "_number"):
            _lifetime.finalize(self, self._number)

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._end(error)

    @_atomic
    def load(self, path: Path, *, ignore: Sequence[str] = (), settings: Sequence[str] = ()) -> None:
        """Adds the constants, fields, diagnostics, output and stop of a YAML file.

        `ignore` names its other keys. Each of `settings` is "key.path=value", such as "output=[]".
        """
        names, changes = read.texts("ignore", ignore), read.texts("settings", settings)
        self._host.load(read.path("path", path), names, changes)

    @_atomic
    def add_constant(self, name: str, value: Expression) -> None:
        self._host.add_constant(read.text("name", name), read.expression(name, value))

    @_atomic
    def add_parameter(self, name: str, value: float) -> None:
        """A number that set_parameter() may change between samples."""
        self._host.add_parameter(read.text("name", name), read.real(name, value))

    @_atomic
    def add_derived_field(self, name: str, value: Expression) -> None:
        """A field that is computed where it is used, and never stored."""
        self._host.add_derived_field(read.text("name", name), read.expression(name, value))

    @_atomic
    def add_diagnostic(
        self,
        name: str,
        value: Expression,
        *,
        units: str = "",
        description: str = "",
        enabled: bool = True,
    ) -> None:
        """One that is not enabled is not recorded, but other expressions may use it."""
        self._host.add_diagnostic(
            read.text("name", name),
            read.expression(name, value),
            read.text("units", units),
            read.text("description", description),
            read.flag("enabled", enabled),
        )

    @_atomic
    def add_builtin(
        self, name: str, value: Expression, *, units: str = "", description: str = ""
    ) -> None:
        """A diagnostic that is off until enable_builtin(), or an input's `name: true`."""
        details = read.text("units", units), read.text("description", description)
        self._host.add_builtin(read.text("name", name), read.expression(name, value), *details)

    @_atomic
    def enable_builtin(self, name: str) -> None:
        self._host.enable_builtin(read.text("name", name))

    @_atomic
    def add_output(
        self,
        to: Path | Sink,
        *,
        every: int | None = None,
        interval: float | None = None,
        sample: Mapping[str, float] | str | None = None,
        diagnostics: Sequence[str] | None = None,
    ) -> None:
        """Rows go to an HDF5 series, or to a function of (step, time, values) on rank 0.

        The keywords are those of an input's `output`. Time functions see every step, unless
        `sample` is {"every": steps}, {"interval": time} or "rows".
        """
        rows, samples = read.period("output", every, interval), read.samples(sample)
        names = [] if diagnostics is None else read.texts("diagnostics", diagnostics)
        if diagnostics is not None and not names:
            raise InputError("diagnostics: the list is empty; leave it out to take all")
        if callable(to):
            name = f"function {next(self._sinks)}".encode()
            self._functions.append(functions := callbacks_for(to))
            self._host.add_output(name, functions, "", rows, samples, names)
        else:
            self._host.add_output(read.path("output", to), None, "", rows, samples, names)

    @_atomic
    def set_stop(self, condition: str) -> None:
        """Tested whenever a row is due: see should_stop()."""
        self._host.set_stop(read.text("stop", condition))

    @_atomic
    def watch(self, value: Expression) -> Watch:
        """A number for latest() that is computed at every sample, and never written."""
        return Watch(self._host.watch(read.expression("watch", value)))

    @_atomic
    def restore_state(self, state: bytes) -> None:
        """Continues from what save_state() gave. Sample that step again first."""
        if not isinstance(state, bytes):
            raise read.refuse("state", "the bytes that save_state() gave", state)
        self._host.restore_state(state)

    @_atomic
    def plan(self) -> Plan:
        """Checks every definition."""
        return Plan(*self._host.plan())

    @_atomic
    def tabulate(
        self,
        value: Expression,
        *,
        first: Counts | None = None,
        cells: Counts | None = None,
        step: int = 0,
        time: float = 0,
    ) -> NDArray[np.float64]:
        """An expression of position, constants and the clock, by default over the whole grid."""
        axes = self._fields.axes
        start = read.per_axis("first", first, axes, read.whole, 0)
        counts = (
            self._cells if cells is None else read.per_axis("cells", cells, axes, read.whole, 1)
        )
        for low, count, limit in zip(start, counts, self._cells, strict=True):
            if not 0 <= low <= low + count <= limit:
                raise InputError(f"first={start} and cells={counts} reach outside the grid")
        values = np.empty(counts[::-1])
        now = read.moment(step, time, 0)
        self._host.tabulate(read.expression("value", value), start, counts, now, values)
        order = ["zyx".index(axis) for axis in dict.fromkeys(axes + "zyx")]
        return values.transpose(order).reshape(self._fields.shape_of(counts))

    @_atomic
    def set_blocks(self, blocks: Sequence[Block]) -> None:
        """Replaces this rank's blocks, as after a regrid. Nothing is compiled."""
        self._fields = self._fields.with_blocks(self._ranks.together(lambda: blocks_of(blocks)))
        self._labels = None
        self._fields.place()

    @_atomic
    def set_parameter(self, name: str, value: float) -> None:
        self._host.set_parameter(read.text("name", name), read.real(name, value))

    @_atomic
    def start(self) -> None:
        """Checks, compiles and opens the outputs. The first sample does so otherwise."""
        if not self._fields.is_placed:
            self._fields.place()
        self._host.start()

    @_atomic
    def due(self, step: int, time: float, *, last: bool = False) -> bool:
        """Whether that sample would read the fields."""
        return self._host.due(read.moment(step, time, None, last))

    def sample(
        self,
        step: int,
        time: float,
        dt: float | None = None,
        *,
        last: bool = False,
        replayed: bool = False,
        fields: Mapping[str, Any] | None = None,
        stream: Any = None,
    ) -> None:
        """Call it at every step. On a GPU it queues a kernel and returns.

        `fields` has the arrays that were replaced, with a list for each name if there are several
        blocks. `dt` is by default the time since the last call. Pass `last` at the run's last step,
        so that every output gets a whole row. With `replayed` every output gets a row too, and the
        step and time need not rise.
        """
        now = read.moment(step, time, dt, last, replayed)
        queue, waits = 0, False
        with self._lock:  # As _atomic does, without the cost of its call.
            try:
                if self._labels and fields is not None:
                    fields = self._labels.readable(fields)
                if self._failure is None:
                    queue, _, waits = self._fields.refresh(fields, stream, now)
            except InputError as error:
                if not self._ranks.several:
                    raise
                self._fail_with_the_others(error)
            self._host.sample(now, queue, self._fields.loans, waits)

    @_atomic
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
        last_step, last_time, dt = self._host.last_clock()
        now = read.moment(
            last_step if step is None else step, last_time if time is None else time, dt
        )
        text, own, labels = read.expression("value", value), self._fields, self._labels

        def borrow() -> tuple[Placed, int, bool]:
            outs = out if isinstance(out, list | tuple) else [out]
            outs = [labels.writable(array) for array in outs] if labels else outs
            new = labels.readable(fields) if labels and fields is not None else fields
            queue, in_order, waits = own.refresh(new, stream, None, outs)
            return own.destinations(outs, queue, in_order), queue, waits

        placed, queue, waits = self._ranks.together(borrow)
        devices = [array.signature()[2] for array, _ in placed]
        device = max([ON_HOST if own.device is None else own.device, *devices])
        self._host.store(text, placed, now, device, queue, (own.loans, placed), waits)

    @_atomic
    def should_stop(self) -> bool:
        return self._host.should_stop()

    def latest(self, name: str | Watch) -> Any:
        """Waits for queued samples. The newest value is a float, an int or a NumPy array."""
        if isinstance(name, Watch):
            with self._lock:
                return self._host.latest_watch(name.number)
        return self._latest((read.text("name", name),), extras=False)[name]

    def datasets(self, *names: str) -> dict[str, Any]:
        """As latest(), with all else that a series holds of these: edges, positions and so on."""
        return self._latest(tuple(read.texts("names", names)), extras=True)

    @_atomic
    def flush(self) -> None:
        """Waits for queued samples, and hands their rows to readers."""
        self._host.flush()

    @_atomic
    def save_state(self) -> bytes:
        """Puts every row on disk, and gives the schedules and time means for a checkpoint."""
        return self._host.save_state()

    def close(self) -> None:
        """Writes the last rows, and raises any error that has not been yet."""
        self._end(None)

    @_atomic
    def _end(self, error: BaseException | None) -> None:
        """After an error, the other ranks may never come."""
        leaves_well = error is None or (isinstance(error, SystemExit) and not error.code)
        self._host.close(self._ranks.several and not leaves_well)
        self._fields.release()

    def _check_coordinates(self) -> None:
        """Compares those of xarray's arrays with their part of the grid."""

        def centres_along(axis: str) -> NDArray[np.float64]:
            first, cells = self._fields.boxes[0]
            line = [n if letter == axis else 1 for letter, n in zip("xyz", cells, strict=True)]
            return self.tabulate(axis, first=first, cells=line).ravel()

        if self._labels:
            self._labels.check_part(centres_along)

    def _fail_with_the_others(self, error: InputError) -> None:
        """Without arrays, the next sample that is due fails, and all ranks learn of it together."""
        self.start()
        self._host.set_fields(dict.fromkeys(self._fields.places, ()))
        self._host.raise_next(error)
        self._failure = error

    def _latest(self, names: tuple[str, ...], *, extras: bool) -> dict[str, Any]:
        with self._lock:
            row = self._host.latest(names)
            results = self._results.get(names)
            if results is None:
                results = self._results[names] = Results(map(self._host.layout_of, names))
        return results.read_all(row) if extras else results.read(row, names)
