"""Keeps track of a service's arrays: where they lie in the grid, and when to borrow them again."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from . import _arguments as read
from ._arrays import (
    FILL_VALUE,
    HAVE_ONE_STREAM,
    KNOWN_LIBRARIES,
    ON_HOST,
    Key,
    Signature,
    View,
    borrow,
    borrow_to_write,
    choose_stream,
    describe,
    label_of,
    library_of,
    one_of_each_class,
    place_of,
)
from ._errors import InputError
from ._native import Array, Handle, Placement
from ._ranks import Ranks

CENTRE, LOWER_FACE, UPPER_FACE = range(3)
FACE_KEYWORDS = {LOWER_FACE: "lower_faces", UPPER_FACE: "upper_faces"}
Name = TypeVar("Name", Key, str)
Placed = list[tuple[Array, Placement]]
count = partial(read.whole, least=0)


@dataclass(frozen=True)
class Block:
    """One block's array of each field.

    `first` is its first cell on its level, in x, y, z order. `cells` is needed only if all the
    arrays lie on the faces of some axis.
    """

    fields: Mapping[str, Any]
    first: Sequence[int] | int | None = None
    level: int = 0
    cells: Sequence[int] | int | None = None


def blocks_of(given: Any) -> list[Block]:
    if isinstance(given, Mapping) and not given:
        return []
    if not isinstance(given, list | tuple) or not all(isinstance(item, Block) for item in given):
        raise read.refuse("fields", "a dictionary of arrays, or a list of onepass.Block", given)
    return list(given)


def arrays_in(blocks: Sequence[Block]) -> dict[Key, Any]:
    return {
        (name, position): array
        for position, block in enumerate(blocks)
        for name, array in read.mapping("fields", block.fields).items()
    }


def borrow_all(arrays: Mapping[Name, Any], stream: int, in_order: bool) -> dict[Name, View]:
    return {
        key: array if type(array) is View else borrow(array, stream, in_order, key)
        for key, array in arrays.items()
    }


def axes_of(given: Any, dimensions: int) -> str:
    """An array with fewer dimensions than there are letters lacks z, and then y."""
    axes = "zyx" if given is None else read.text("axes", given)
    if not axes or set(axes) - set("xyz") or len(set(axes)) < len(axes):
        raise read.refuse("axes", "the axis of each index in turn, such as 'xyz'", given)
    return "".join(axis for axis in axes if axis in sorted(axes)[:dimensions])


class Fields:
    """The stored fields of a service, with this rank's array of each field in each block.

    Only the constructor and with_blocks() are collective. A KeyboardInterrupt may end a method at
    any line, so the arrays and their views change in one assignment, and `unsent` and `is_placed`
    record whether the C++ service has been told of the change.
    """

    def __init__(self, ranks: Ranks, blocks: list[Block], keywords: Mapping[str, Any]) -> None:
        self.ranks = ranks
        self.device: int | None = None
        self.arrays: dict[Key, Any] = {}
        self.examples: dict[Key, Any] = {}  # One array of each class, or empty until needed.
        self.views: dict[Key, View] = {}
        self.unsent: set[str] = set()  # The fields whose views the C++ service lacks.
        self.signatures: dict[Key, Signature] = {}
        self.stream: int | None = None  # None unless all views are in order with one stream.
        self.is_placed = self.may_go_stale = False
        ranks.together(lambda: self._borrow_blocks(blocks))
        own = {name: len(view.signature[0]) for (name, _), view in self.views.items()}
        parts = ranks.gather((own, {name for (name, _), view in self.views.items() if view.masked}))
        found = {name: n for part, _ in parts[::-1] for name, n in part.items()}
        self.masked = {name for _, names in parts for name in names}
        self.axes = axes_of(keywords["axes"], max(found.values(), default=0) or 3)
        self.dimensions = [self.axes.find(axis) for axis in "xyz"]
        self.ghosts = read.per_axis("ghosts", keywords["ghosts"], self.axes, count, 0)
        self.places = {name: [CENTRE] * 3 for name in found}
        for place, key in FACE_KEYWORDS.items():
            self._declare(key, keywords[key], place)
        self.repeated = self._find_repeated(blocks, keywords["cells"])
        ranks.together(lambda: self._find_boxes(blocks))
        # An array that is one longer than its block along an axis lies on that axis's faces.
        longer = {
            (key[0], axis)
            for key, view in self.views.items()
            for axis, extent in enumerate(self._extents(label_of(key), view))
            if extent > self.boxes[key[1]][1][axis]
        }
        for name, axis in set().union(*ranks.gather(longer)):
            self.places[name][axis] = self.places[name][axis] or LOWER_FACE

    def attach(self, handle: Handle) -> None:
        self.handle = handle
        for name, places in self.places.items():
            handle.add_field(name, places)
            if name in self.masked:
                handle.set_fill_value(name, FILL_VALUE)
        self.place()

    def with_blocks(self, blocks: list[Block]) -> "Fields":
        """Collective. Gives the same fields on other blocks. place() then puts them to use."""
        fields = copy.copy(self)
        fields.is_placed = False

        def work() -> None:
            fields._borrow_blocks(blocks)
            fields._find_boxes(blocks)
            for key, view in fields.views.items():
                fields._check(key, view)

        self.ranks.together(work)
        return fields

    def place(self) -> None:
        """Gives the C++ service the blocks and their arrays."""
        self.placements: dict[str, list[Placement]] = {name: [] for name in self.places}
        for name, places in self.places.items():
            for position, (first, cells) in enumerate(self.boxes):
                extents = self._extents(name, self.views[name, position])
                start = [
                    first[i] - (extents[i] - cells[i] if places[i] == UPPER_FACE else 0)
                    for i in range(3)
                ]
                dimensions = self._dimensions(name, self.views[name, position])
                self.placements[name].append(Placement(start, self.ghosts, dimensions))
        self.handle.set_device(ON_HOST if self.device is None else self.device)
        self.handle.set_blocks(self.boxes, self.levels)
        self.handle.set_fields({name: self._placed(name) for name in self.places})
        self.is_placed = True

    def refresh(
        self, replaced: Any, stream: Any, now: read.Clock | None, outs: Sequence[Any] = ()
    ) -> tuple[int, bool, bool]:
        """Takes the `replaced` arrays, and returns choose_stream() of all arrays and `outs`.

        Arrays whose views are stale are borrowed again, unless no sample is due `now`.
        """
        if not self.is_placed:
            self.place()
        wanted = new = {} if replaced is None else self._keyed(replaced)
        arrays = self.arrays | new if new else self.arrays
        if new:
            self.examples = {}
        elif not self.examples:
            self.examples = one_of_each_class(arrays)
        examples = self.examples or arrays
        if self.device == ON_HOST and not stream and not outs:
            order = 0, True, False
        else:
            order = choose_stream(stream, examples.values(), outs)
        stream, in_order, _ = order
        is_current = in_order and stream == self.stream
        if len(new) == len(arrays):
            is_current = True
        elif (self.may_go_stale or not is_current) and (now is None or self.handle.due(now)):
            wanted = self._stale() | new
            if not is_current:
                few = one_of_each_class(examples)
                libraries = {library_of(array.__class__) for array in few.values()}
                wanted |= few if libraries.issubset(HAVE_ONE_STREAM) else arrays
            is_current = True
        if wanted:
            views = borrow_all(wanted, stream, in_order)
            for key, view in views.items():
                self._check(key, view)
            self.stream = None
            self.unsent |= {name for name, _ in views}
            self.arrays, self.views = arrays, self.views | views
        if self.unsent:
            self.handle.set_fields({name: self._placed(name) for name in self.unsent})
            self.unsent.clear()
        self.stream = stream if is_current else None
        return order

    def release(self) -> None:
        """Drops the arrays. The next refresh() must replace all of them."""
        self.arrays, self.examples, self.views, self.unsent = {}, {}, {}, set()

    def destinations(self, arrays: Sequence[Any], stream: int, in_order: bool) -> Placed:
        """Borrows a store's outputs. Each has a block's cells, with or without ghost cells."""
        if len(arrays) != len(self.boxes):
            raise InputError(f"out: there are {len(arrays)} arrays for {len(self.boxes)} blocks")
        placed = []
        for array, (first, cells) in zip(arrays, self.boxes, strict=True):
            view = borrow_to_write(array, stream, in_order)
            shape, _, device = view.signature
            if device != ON_HOST and self.device not in (None, ON_HOST, device):
                raise InputError(f"out: it is {place_of(device)}, and the fields are on another")
            bare = shape == self.shape_of(cells)
            if not bare and (len(shape) != len(self.axes) or self._extents("out", view) != cells):
                raise InputError(f"out: expected the shape {self.shape_of(cells)}, not {shape}")
            ghosts = (0, 0, 0) if bare else self.ghosts
            placed.append((view.array, Placement(first, ghosts, self.dimensions)))
        return placed

    def shape_of(self, cells: Sequence[int]) -> tuple[int, ...]:
        return tuple(cells["xyz".index(axis)] for axis in self.axes)

    def _stale(self) -> dict[Key, Any]:
        views = self.views.items() if self.may_go_stale else ()
        return {key: self.arrays[key] for key, view in views if view.is_stale and view.is_stale()}

    def _check(self, key: Key, view: View) -> None:
        """Refuses an array that does not fit its field, and notes whether it can go stale."""
        if view.masked and key[0] not in self.masked:
            raise InputError(
                f"{label_of(key)} may have missing cells, but the service was made from an array "
                "without any; make it from a masked array, even if nothing is masked at first"
            )
        if view.signature != self.signatures[key]:
            raise InputError(
                f"{label_of(key)} is {describe(view.signature)}, and the one that it replaces is "
                f"{describe(self.signatures[key])}"
            )
        if view.is_stale:
            self.may_go_stale = True

    def _keyed(self, replaced: Any) -> dict[Key, Any]:
        """The arrays that differ from those in use. With several blocks, each name has a list."""
        arrays = {}
        for name, given in read.mapping("fields", replaced).items():
            if name not in self.places:
                raise InputError(f"there is no stored field {name!r}, only {list(self.places)}")
            listed = given if isinstance(given, read.LISTS) else [given]
            if len(listed) != len(self.boxes):
                raise InputError(
                    f"field {name!r} has {len(listed)} arrays for {len(self.boxes)} blocks"
                )
            for position, array in enumerate(listed):
                key = name, position
                is_same = array is self.arrays.get(key)
                if not is_same or library_of(array.__class__) not in KNOWN_LIBRARIES:
                    arrays[key] = array
        return arrays

    def _declare(self, key: str, named: Any, place: int) -> None:
        for name, axes in read.mapping(key, named).items():
            if name not in self.places:
                raise InputError(f"{key}: there is no array {name!r}")
            for axis in read.text(key, axes):
                read.choice(f"{key}[{name!r}]", axis, sorted(self.axes))
                if self.places[name]["xyz".index(axis)] != CENTRE:
                    raise InputError(f"{key}: the {axis} faces of {name!r} are named twice")
                self.places[name]["xyz".index(axis)] = place

    def _borrow_blocks(self, blocks: list[Block]) -> None:
        self.arrays = arrays_in(blocks)
        self.examples, self.unsent = {}, set()
        self.stream, in_order, _ = choose_stream(None, self.arrays.values())
        self.views = borrow_all(self.arrays, self.stream, in_order)
        self.signatures = {key: view.signature for key, view in self.views.items()}
        self.may_go_stale = any(view.is_stale for view in self.views.values())
        for key, (_, _, device) in self.signatures.items():
            self.device = device if self.device is None else self.device
            if device != self.device:
                raise InputError(
                    f"{label_of(key)} is {place_of(device)}, and those before it are "
                    f"{place_of(self.device)}"
                )

    def _dimensions(self, label: str, view: View) -> list[int]:
        """An array's dimension along x, y and z, or -1. As in NumPy, it may lack the first ones."""
        shape = view.signature[0]
        if len(shape) == len(self.axes):
            return self.dimensions
        own = axes_of(self.axes, len(shape))
        if len(shape) > len(self.axes) or not self.axes.endswith(own):
            raise InputError(
                f"{label} has the shape {shape}, but its axes are {self.axes!r}; to repeat it "
                "along an axis, give it the length 1 there"
            )
        return [own.find(axis) for axis in "xyz"]

    def _extents(self, label: str, view: View) -> list[int]:
        """An array's lengths along x, y and z, without its ghost cells."""
        shape = view.signature[0]
        lengths = [shape[i] if i >= 0 else 1 for i in self._dimensions(label, view)]
        extents = [
            n if n == 1 else n - 2 * ghosts for n, ghosts in zip(lengths, self.ghosts, strict=True)
        ]
        if min(extents) < 0:
            raise InputError(f"{label} has the shape {shape}, too small for its ghost cells")
        return extents

    def _find_repeated(self, blocks: list[Block], cells: Any) -> set[tuple[str, int]]:
        """Collective. The fields and axes along which each block has one value for all its cells.

        Beside arrays of length 2, one of length 1 may instead be one cell between its faces. It is
        that if the grid has no more cells, or if two blocks start one cell apart and each field has
        one length in all blocks.
        """

        def survey() -> list[tuple[set[tuple[str, int]], set[int]]]:
            extents = [(key[0], self._extents(label_of(key), v)) for key, v in self.views.items()]
            firsts = [read.per_axis("first", b.first, self.axes, read.whole, 0) for b in blocks]
            return [
                ({(name, min(n[axis], 3)) for name, n in extents}, {at[axis] for at in firsts})
                for axis in range(3)
            ]

        surveys = self.ranks.gather(self.ranks.together(survey))
        whole = self.ranks.together(lambda: read.per_axis("cells", cells, self.axes, read.whole, 1))
        repeated = set()
        for axis in range(3):
            lengths = {item for own in surveys for item in own[axis][0]}
            starts = {start for own in surveys for start in own[axis][1]}
            are_thin = whole[axis] == 1 or any(start + 1 in starts for start in starts)
            differ = len(lengths) > len({name for name, _ in lengths})
            if differ or not are_thin or any(n > 2 for _, n in lengths):
                longer = {name for name, n in lengths if n > 1}
                repeated |= {(name, axis) for name in self.places.keys() - longer}
        return repeated

    def _find_boxes(self, blocks: list[Block]) -> None:
        self.levels = [read.whole("level", block.level, 0, 2**30) for block in blocks]
        self.boxes = []
        for position, block in enumerate(blocks):
            for name in self.places.keys() ^ block.fields.keys():
                raise InputError(f"every block needs the same fields, and {name!r} is not in all")
            first = read.per_axis("first", block.first, self.axes, read.whole, 0)
            self.boxes.append((first, self._cells_of(block, position)))

    def _cells_of(self, block: Block, position: int) -> list[int]:
        keys = [(name, position) for name in self.places]
        extents = {key: self._extents(label_of(key), self.views[key]) for key in keys}
        partial_arrays = {key for key in keys if len(self.signatures[key][0]) < len(self.axes)}
        cells = read.per_axis("cells", block.cells, self.axes, count, -1)
        for axis, letter in enumerate("xyz"):
            centred = [key for key in keys if self.places[key[0]][axis] == CENTRE]
            # The cells come from arrays with all the dimensions, and not from repeated ones.
            centred = [key for key in centred if key not in partial_arrays] or centred
            if any(extents[key][axis] > 1 for key in keys):
                centred = [key for key in centred if (key[0], axis) not in self.repeated]
            source = "cells= gives"
            if cells[axis] < 0 and centred:
                shortest = min((extents[key][axis], key) for key in centred)[1]
                cells[axis], source = extents[shortest][axis], f"{label_of(shortest)} has"
            elif cells[axis] < 0 and letter in self.axes:
                raise InputError(f"no array is centred along {letter}, so cells= is needed")
            cells[axis] = abs(cells[axis])
            for key in keys:
                allowed = {cells[axis], cells[axis] + 1}
                if self.places[key[0]][axis] == CENTRE:
                    allowed = {1, cells[axis]} if key in partial_arrays else {1, *allowed}
                if extents[key][axis] not in allowed:
                    raise InputError(
                        f"{label_of(key)}, of shape {self.signatures[key][0]}, has "
                        f"{extents[key][axis]} values along {letter}, and {source} {cells[axis]}; "
                        "only an array on faces may have one more"
                    )
        return cells

    def _placed(self, name: str) -> Placed:
        return [(self.views[name, i].array, at) for i, at in enumerate(self.placements[name])]
