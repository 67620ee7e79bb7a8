"""The service, as Python offers it."""

import atexit
import contextlib
import itertools
import os
import sys
import weakref
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _arguments as read
from ._arguments import Expression, Path
from ._fields import LOWER_FACE, UPPER_FACE, Block, Fields, blocks_of
from ._grid import Options, Shape, make_host
from ._native import InputError, Layout
from ._ranks import Ranks
from ._results import Results

Self = TypeVar("Self", bound="Service")
Counts = Sequence[int] | int
Bounds = Sequence[Expression | None] | Expression | None
Sink = Callable[[int, float, dict[str, Any]], object]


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


class Service:
    """Computes any number of diagnostics of borrowed arrays in one pass.

    `fields` maps names to arrays, or is a list of this rank's Blocks. The grid's keywords are those
    of an input file, with values in x, y, z order. Definitions come before the first sample. With
    `comm`, every rank makes the same calls. The manual's Python page has the rest.
    """

    def __init__(
        self,
        fields: Mapping[str, Any] | Sequence[Block],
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
        axes: str = "zyx",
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
        self._ranks = ranks = Ranks(comm)
        is_whole = isinstance(fields, Mapping) and not (
            ranks.several or partial or first is not None
        )

        def own_blocks() -> list[Block]:
            if cells is None and not is_whole:
                raise InputError(
                    "cells= must give the whole grid, of which these arrays are a part"
                )
            if isinstance(fields, Mapping):
                has_block = bool(fields) or is_whole
                return [Block(fields, first, cells=cells if is_whole else None)] * has_block
            if first is not None:
                raise InputError("first= is for a dictionary of arrays; each Block has its own")
            return blocks_of(fields)

        places = {LOWER_FACE: lower_faces, UPPER_FACE: upper_faces}
        self._fields = own = Fields(ranks, ranks.together(own_blocks), axes, ghosts, places)
        if make_ghosts is None:
            make_ghosts = not (any(own.ghosts) or partial or refinement is not None)
        texts = {n: read.expression(n, v) for n, v in read.mapping("constants", constants).items()}
        shape = Shape(
            lower, upper, periodic, faces, centres, finer_faces, coordinates, volume, refinement
        )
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
        _open[os.getpid(), id(self)] = self

    def __del__(self) -> None:
        if hasattr(self, "_host"):
            self.close()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self._end(error)

    def load(self, path: Path, *, ignore: Sequence[str] = (), settings: Sequence[str] = ()) -> None:
        """Adds the constants, fields, diagnostics, output and stop of a YAML file.

        `ignore` names its other keys. Each of `settings` is "key.path=value", such as "output=[]".
        """
        names, changes = read.texts("ignore", ignore), read.texts("settings", settings)
        self._host.load(read.path("path", path), names, changes)

    def add_constant(self, name: str, value: Expression) -> None:
        self._host.add_constant(read.text("name", name), read.expression(name, value))

    def add_parameter(self, name: str, value: float) -> None:
        """A number that set_parameter() may change between samples."""
        self._host.add_parameter(read.text("name", name), read.real(name, value))

    def add_derived_field(self, name: str, value: Expression) -> None:
        """A field that is computed where it is used, and never stored."""
        self._host.add_derived_field(read.text("name", name), read.expression(name, value))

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

    def add_builtin(
        self, name: str, value: Expression, *, units: str = "", description: str = ""
    ) -> None:
        """A diagnostic that is off until enable_builtin(), or an input's `name: true`."""
        details = read.text("units", units), read.text("description", description)
        self._host.add_builtin(read.text("name", name), read.expression(name, value), *details)

    def enable_builtin(self, name: str) -> None:
        self._host.enable_builtin(read.text("name", name))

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

        The keywords are those of an input's `output`.
        """
        rows, samples = read.period("output", every, interval), read.samples(sample)
        names = [] if diagnostics is None else read.texts("diagnostics", diagnostics)
        if diagnostics is not None and not names:
            raise InputError("diagnostics: the list is empty; leave it out to take all")
        if callable(to):
            name = f"function {next(self._sinks)}".encode()
            self._functions.append(functions := _callbacks(to))
            self._host.add_output(name, functions, "", rows, samples, names)
        else:
            self._host.add_output(read.path("output", to), None, "", rows, samples, names)

    def set_stop(self, condition: str) -> None:
        """Tested whenever a row is due: see should_stop()."""
        self._host.set_stop(read.text("stop", condition))

    def watch(self, value: Expression) -> Watch:
        """A number for latest() that is computed at every sample, and never written."""
        return Watch(self._host.watch(read.expression("watch", value)))

    def restore_state(self, state: bytes) -> None:
        """Continues from what save_state() gave. Sample that step again first."""
        if not isinstance(state, bytes):
            raise read.refuse("state", "the bytes that save_state() gave", state)
        self._host.restore_state(state)

    def plan(self) -> Plan:
        """Checks every definition."""
        return Plan(*self._host.plan())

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
        now = _moment(step, time, 0)
        self._host.tabulate(read.expression("value", value), start, counts, now, values)
        order = ["zyx".index(axis) for axis in dict.fromkeys(axes + "zyx")]
        return values.transpose(order).reshape(self._fields.shape_of(counts))

    def set_blocks(self, blocks: Sequence[Block]) -> None:
        """Replaces this rank's blocks, as after a regrid. Nothing is compiled."""
        self._fields.set_blocks(self._ranks.together(lambda: blocks_of(blocks)))

    def set_parameter(self, name: str, value: float) -> None:
        self._host.set_parameter(read.text("name", name), read.real(name, value))

    def start(self) -> None:
        """Checks, compiles and opens the outputs. The first sample does so otherwise."""
        self._host.start()

    def due(self, step: int, time: float, *, last: bool = False) -> bool:
        """Whether that sample would read the fields."""
        return self._host.due(_moment(step, time, None, last))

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
        blocks. `dt` is by default the time since the last call. With `last` every output gets a
        row; with `replayed` too, and then the step and time need not rise.
        """
        now = _moment(step, time, dt, last, replayed)
        queue, in_order = 0, True
        try:
            if self._failure is None:
                queue, in_order = self._fields.refresh(fields, stream)
        except InputError as error:
            if not self._ranks.several:
                raise
            self._fail_with_the_others(error)
        self._host.sample(now, queue, self._fields.borrowed, not in_order)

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
        outs = out if isinstance(out, list | tuple) else [out]
        last_step, last_time, dt = self._host.last_clock()
        now = _moment(last_step if step is None else step, last_time if time is None else time, dt)
        queue, in_order = self._ranks.together(lambda: self._fields.refresh(fields, stream, outs))
        placed = self._ranks.together(lambda: self._fields.destinations(outs, queue, in_order))
        arrays = self._fields.borrowed, placed
        self._host.store(
            read.expression("value", value),
            placed,
            now,
            self._fields.device if self._fields.device is not None else -1,
            queue,
            arrays,
            not in_order,
        )

    def should_stop(self) -> bool:
        return self._host.should_stop()

    def latest(self, name: str | Watch) -> Any:
        """Waits for queued samples. The newest value is a float, an int or a NumPy array."""
        if isinstance(name, Watch):
            return self._host.latest_watch(name.number)
        return self._latest((read.text("name", name),), extras=False)[name]

    def datasets(self, *names: str) -> dict[str, Any]:
        """As latest(), with all else that a series holds of these: edges, positions and so on."""
        return self._latest(tuple(read.texts("names", names)), extras=True)

    def flush(self) -> None:
        """Waits for queued samples, and hands their rows to readers."""
        self._host.flush()

    def save_state(self) -> bytes:
        """Puts every row on disk, and gives the schedules and time means for a checkpoint."""
        return self._host.save_state()

    def close(self) -> None:
        """Writes the last rows, and raises any error that has not been yet."""
        self._end(None)

    def _end(self, error: BaseException | None) -> None:
        """After an error, the other ranks may never come."""
        leaves_well = error is None or (isinstance(error, SystemExit) and not error.code)
        self._host.close(self._ranks.several and not leaves_well)
        self._fields.release()

    def _fail_with_the_others(self, error: InputError) -> None:
        """Without arrays, the next sample that is due fails, and all ranks learn of it together."""
        self._host.start()
        self._host.set_fields(dict.fromkeys(self._fields.places, ()))
        self._host.raise_next(error)
        self._failure = error

    def _latest(self, names: tuple[str, ...], *, extras: bool) -> dict[str, Any]:
        row = self._host.latest(names)
        results = self._results.get(names)
        if results is None:
            results = self._results[names] = Results(map(self._host.layout_of, names))
        return results.read_all(row) if extras else results.read(row, names)


def _moment(
    step: Any, time: Any, dt: Any, last: bool = False, replayed: bool = False
) -> tuple[int, float, float | None, bool, bool]:
    dt = None if dt is None else read.real("dt", dt)
    return read.whole("step", step), read.real("time", time), dt, bool(last), bool(replayed)


def _callbacks(
    sink: Sink,
) -> tuple[Callable[[Layout], None], Callable[[int, float, bytearray], None]]:
    results = Results([])

    def open_with(layout: Layout) -> None:
        nonlocal results
        results = Results([layout])

    def append(step: int, time: float, row: bytearray) -> None:
        sink(step, time, results.read(row, results.columns))

    return open_with, append


_open: weakref.WeakValueDictionary[tuple[int, int], Service] = weakref.WeakValueDictionary()


@atexit.register
def _close_all() -> None:
    """MPI would close them later, when their arrays and functions are gone."""
    with contextlib.ExitStack() as stack:
        for (process, _), service in list(_open.items()):
            if process == os.getpid():
                stack.callback(service._end, getattr(sys, "last_value", None))
