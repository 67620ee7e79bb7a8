"""Keeps track of a service's particles: their columns, and when to borrow those again."""

import operator
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from . import _arguments as read
from ._arrays import KNOWN_LIBRARIES, ON_HOST, View, borrow, choose_stream, library_of, place_of
from ._errors import InputError
from ._native import Handle
from ._ranks import Ranks

Tile = Mapping[str, Any]


@dataclass(frozen=True)
class Particles:
    """One rank's particles of a set: a dictionary of columns, or a list of such tiles.

    A structured array of NumPy serves as a dictionary. Rows for which `where` does not hold are
    holes, and count for nothing. Fields are interpolated linearly or, with `order=4`, by cubics.
    """

    columns: Tile | Sequence[Tile] | Any
    where: str | None = None
    order: int | None = None


class Kind(NamedTuple):
    """What a set must keep from sample to sample, as far as one rank has seen it."""

    has_rows: bool
    columns: tuple[tuple[str, int], ...]  # The name and the type's number.
    on_gpu: bool
    where: str | None
    order: int | None


def tile_of(label: str, given: Any) -> Tile:
    if type(given) is dict or isinstance(given, Mapping):
        return given
    if isinstance(given, np.ndarray) and given.dtype.names:
        return {name: given[name] for name in given.dtype.names}
    raise read.refuse(label, "a dictionary of columns, or a list of those", given)


@dataclass
class Columns:
    """One set's arrays, tile by tile, and a view of each once it has been borrowed."""

    label: str
    names: tuple[str, ...]
    arrays: list[Any]
    where: str | None = None
    order: int | None = None
    views: list[View] = field(default_factory=list)
    has_copies: bool = False  # Some views are of converted copies, and so are always stale.

    @staticmethod
    def of(name: str, given: Any, names: tuple[str, ...] | None = None) -> "Columns":
        """The columns are put in the order of `names`, or else in that of the alphabet."""
        label = f"particles {name!r}"
        own = given if isinstance(given, Particles) else Particles(given)
        listed = own.columns if isinstance(own.columns, read.LISTS) else [own.columns]
        tiles = [tile for item in listed if (tile := tile_of(label, item))]
        if names is None:
            names = tuple(sorted(read.mapping(label, tiles[0]))) if tiles else ()
        wanted = set(names)
        for tile in tiles:
            if tile.keys() != wanted:
                raise InputError(f"{label}: it has the columns {list(names)}, not {list(tile)}")
        where = None if own.where is None else read.text(f"{label}: where", own.where)
        order = None if own.order is None else read.whole(f"{label}: order", own.order, 2, 4)
        return Columns(label, names, [tile[n] for tile in tiles for n in names], where, order)

    def borrow(self, stream: int, in_order: bool, before: "Columns | None" = None) -> None:
        """Takes over the views of `before` that still serve."""
        old = zip(before.arrays, before.views, strict=False) if before else ()
        kept = {
            id(array): view
            for array, view in old
            if library_of(array.__class__) in KNOWN_LIBRARIES
            and not (view.is_stale and view.is_stale())
        }
        self.views = [
            kept.get(id(array)) or self._view(position, stream, in_order)
            for position, array in enumerate(self.arrays)
        ]
        self.has_copies = any(view.is_stale for view in self.views)

    def check(self, kind: Kind) -> None:
        lengths = [view.signature[0][0] for view in self.views]
        for i, length in enumerate(lengths):
            column = i % len(self.names)
            if length != lengths[i - column]:
                raise InputError(
                    f"{self.label}: the columns must have equal lengths, but {self.names[0]!r} has "
                    f"{lengths[i - column]} values and {self.names[column]!r} has {length}"
                )
            if length and self.views[i].array.type_number() != kind.columns[column][1]:
                raise InputError(
                    f"{self.label}: column {self.names[column]!r} differs in type from the one "
                    "that the set was made with"
                )

    def kind(self) -> Kind:
        """An empty tile may have any types, so one with rows decides if there is one."""
        width = len(self.names)
        full = next((i for i, view in enumerate(self.views) if view.signature[0][0]), None)
        tile = self.views[(full or 0) :][:width]
        types = [view.array.type_number() for view in tile]
        on_gpu = any(view.signature[2] != ON_HOST for view in tile)
        columns = tuple(zip(self.names, types, strict=False))
        return Kind(full is not None, columns, on_gpu, self.where, self.order)

    def _view(self, position: int, stream: int, in_order: bool) -> View:
        array, name = self.arrays[position], self.names[position % len(self.names)]
        try:
            values = np.array(array) if isinstance(array, read.LISTS) else array
            view = borrow(values, stream, in_order, name, column=True)
        except (InputError, ValueError) as error:
            raise InputError(f"{self.label}: {error}") from error
        if view.masked:
            raise InputError(f"{self.label}: {name!r} is masked; mark holes with where= instead")
        if len(shape := view.signature[0]) != 1:
            raise InputError(f"{self.label}: {name!r} has the shape {shape}, not one dimension")
        return view


def borrow_sets(given: Any, stream: Any) -> dict[str, Columns]:
    """Borrows sets only to see what they are like."""
    sets = {name: Columns.of(name, own) for name, own in read.mapping("particles", given).items()}
    for own in sets.values():
        queue, in_order, _ = choose_stream(stream, own.arrays)
        own.borrow(queue, in_order)
    return sets


def key_of(given: Any) -> Hashable:
    """Equal only for particles that the same service can take. It borrows nothing."""

    def of_set(own: Columns) -> Hashable:
        arrays = [a if hasattr(a, "dtype") else np.asarray(a) for a in own.arrays]
        types = {
            (i % len(own.names), a.__class__, a.dtype, str(getattr(a, "device", "")))
            for i, a in enumerate(arrays)
        }
        return own.names, own.where, own.order, frozenset(types)

    sets = read.mapping("particles", given)
    return tuple((name, of_set(Columns.of(name, own))) for name, own in sets.items())


class Sets:
    """The sets of particles of a service. Only declare() is collective."""

    def __init__(self, ranks: Ranks, handle: Handle) -> None:
        self.ranks, self.handle = ranks, handle
        self.kinds: dict[str, Kind] = {}
        self.given: dict[str, Columns] = {}
        self.sent: dict[str, Columns] = {}  # Those whose views the C++ service has.
        self.examples: list[Any] = []  # One array of each class.
        self.stream: int | None = None  # None unless all views are in order with one stream.

    def declare(self, given: Any, stream: Any) -> int | None:
        """Adds the sets that are new. Returns the device of this rank's arrays, if it has any."""
        sets = self.ranks.together(lambda: borrow_sets(given, stream))
        seen = self.ranks.gather({name: own.kind() for name, own in sets.items()})
        new = sorted({name for kinds in seen for name in kinds} - self.kinds.keys())
        if not any(kinds.keys() >= set(new) for kinds in seen):
            raise InputError(
                f"the ranks name different sets of particles, {new}; if none is misspelt, give an "
                "empty list for each set of which a rank has no particles"
            )
        for name in new:
            kinds = [kinds[name] for kinds in seen if name in kinds]
            kind = max(kinds, key=lambda kind: (kind.has_rows, len(kind.columns)))
            if not kind.columns:
                raise InputError(f"particles {name!r}: no rank has its columns; give empty arrays")
            if len({(kind.where, kind.order or 2) for kind in kinds if kind.columns}) > 1:
                raise InputError(f"particles {name!r}: the ranks differ in where= or order=")
            where = next((kind.where for kind in kinds if kind.where is not None), "")
            order = next((kind.order for kind in kinds if kind.order is not None), 2)
            self.handle.add_particles(name, kind.columns, kind.on_gpu, where, order)
            self.kinds[name] = kind._replace(where=where, order=order)
        views = (view for own in sets.values() for view in own.views)
        return max((view.signature[2] for view in views), default=None)

    def take(self, given: Any) -> None:
        """Notes the arrays of the sets that are named. The others keep theirs."""
        new = {}
        for name, value in read.mapping("particles", given).items():
            if (kind := self.kinds.get(name)) is None:
                if self.ranks.several:  # The C++ service refuses it, and tells every rank.
                    self.handle.set_particles(name, [])
                raise InputError(
                    f"there is no set of particles {name!r}; a set must be given to Service(), or "
                    "to the first sample if that comes before start()"
                )
            own = new[name] = Columns.of(name, value, tuple(column for column, _ in kind.columns))
            if own.where not in (None, kind.where) or own.order not in (None, kind.order):
                raise InputError(f"{own.label}: where= and order= must stay as they were at first")
        if new:
            self.given = self.given | new
            arrays = (array for own in self.given.values() for array in own.arrays)
            self.examples = list({array.__class__: array for array in arrays}.values())

    def send(self, stream: int, in_order: bool, device: int | None) -> None:
        """Gives the C++ service the views that it lacks. See choose_stream() for `in_order`."""
        is_current = in_order and stream == self.stream
        self.stream = None
        is_steady = all(library_of(a.__class__) in ("numpy", "cupy") for a in self.examples)
        for name in self.kinds:
            own = self.given.setdefault(name, Columns(name, (), []))
            before = self.sent.get(name) if is_current else None
            if before and is_steady and self._still_serves(before, own):
                self.given[name] = before
                continue
            own.borrow(stream, in_order, before)
            for gpu in {view.signature[2] for view in own.views} - {ON_HOST, device}:
                if device not in (None, ON_HOST):
                    raise InputError(
                        f"{own.label} are {place_of(gpu)}, not {place_of(device or 0)}"
                    )
            if not self.ranks.several:  # Otherwise the C++ service tells every rank.
                own.check(self.kinds[name])
            self.handle.set_particles(name, [view.array for view in own.views])
            self.sent[name] = own
        self.stream = stream if in_order else None

    def borrowed(self) -> list[list[View]]:
        """What must live until a sample's work is done."""
        return [own.views for own in self.sent.values()]

    def spoil(self) -> None:
        """Makes the next sample that is due fail on all ranks."""
        for name, kind in self.kinds.items():
            self.handle.set_particles(name, [None] * len(kind.columns))

    def release(self) -> None:
        """Drops the arrays. Sets that the next sample does not name are then empty."""
        self.given, self.sent, self.examples = {}, {}, []

    @staticmethod
    def _still_serves(before: Columns, own: Columns) -> bool:
        if before.has_copies:
            return False
        same = len(before.arrays) == len(own.arrays)
        return before is own or (same and all(map(operator.is_, before.arrays, own.arrays)))
