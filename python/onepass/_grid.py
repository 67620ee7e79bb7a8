"""Checks the keywords that describe a grid, and makes a C++ service from them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from . import _arguments as read
from ._errors import InputError
from ._native import Handle, constant_value
from ._ranks import Ranks

# The axes that are angles, for each kind of coordinates in the library's order.
ANGLES = {"cartesian": "", "cylindrical": "y", "spherical": "yz"}
# The faces or centres of an axis: an expression or function of s, or a list for each level.
Points = str | Callable[[float], float] | list[list[float]]


class Grid:
    """Service's keywords in the form that the library takes. Each list is for x, y and z.

    The library only borrows the functions in `faces` and `centres`, so this must outlive it.
    """

    def __init__(self, keywords: Mapping[str, Any], cells: list[int], axes: str) -> None:
        self.cells, self.axes = cells, axes
        # The bounds and the faces may use both.
        self.constants = read.expressions("constants", keywords["constants"])
        self.constants |= read.functions(keywords["functions"])
        self.coordinates = read.choice("coordinates", keywords["coordinates"], tuple(ANGLES))
        self.angles = ANGLES[keywords["coordinates"]]
        self.lower, self.upper = (self._bounds(key, keywords[key]) for key in ("lower", "upper"))
        self.faces, self.centres = (points(key, keywords[key]) for key in ("faces", "centres"))
        self.equal_finer_faces = keywords["finer_faces"] is not None
        if self.equal_finer_faces:
            read.choice("finer_faces", keywords["finer_faces"], ("equal",))
        self.periodic = periodicity(keywords["periodic"], axes)
        for key in ("volume", "mask"):
            if getattr(keywords[key], "ndim", 0) > 0:
                raise InputError(
                    f'{key}: give this array as a field, and its name here, as in {key}="a"'
                )
        self.volume, self.mask = (
            "" if keywords[key] is None else read.expression(key, keywords[key])
            for key in ("volume", "mask")
        )
        refinement = keywords["refinement"]
        levels = [] if refinement is None else read.as_list(refinement)
        self.refinement = [read.per_axis("refinement", n, axes, read.whole, 1) for n in levels]
        self.order = read.whole("order", keywords["order"], 2, 8)
        self.partial = read.flag("partial", keywords["partial"])
        self.make_ghosts = read.flag("make_ghosts", keywords["make_ghosts"])
        self.backend = read.choice("backend", keywords["backend"], ("auto", "cpu", "cuda"))
        self.sums = read.choice("sums", keywords["sums"], ("reproducible", "fast"))

    def make_handle(self, ranks: Ranks) -> Handle:
        """Collective."""
        handle = Handle(ranks.handle, self)
        ranks.together(lambda: handle.set_geometry(self))
        return handle

    def _bounds(self, key: str, given: Any) -> list[float | None]:
        """A single value applies to lengths only, and a list may leave out angles at its end."""

        def number(key: str, value: Any) -> float:
            if isinstance(value, str):
                return constant_value(key, read.text(key, value), self.constants)
            return read.real(key, value)

        if not read.is_list(given):
            given = [None if axis in self.angles else given for axis in sorted(self.axes)]
        elif set(left_out := sorted(self.axes)[len(given) :]) <= set(self.angles):
            given = [*given, *[None] * len(left_out)]
        return read.per_axis(key, given, self.axes, number, None)


def points(key: str, given: Any) -> list[Points]:
    """Reads `faces` or `centres`. An axis that has none gets an empty list."""
    found: list[Points] = [[], [], []]
    for axis, value in read.mapping(key, given).items():
        index, label = read.choice(key, axis, tuple("xyz")), f"{key}[{axis!r}]"
        if isinstance(value, str):
            found[index] = read.text(label, value)
        elif callable(value) and not read.is_list(value):
            found[index] = partial(value_at, label, value)
        elif value is not None:
            has_levels = read.is_list(value) and len(value) > 0 and read.is_list(value[0])
            found[index] = [numbers(label, level) for level in (value if has_levels else [value])]
    return found


def value_at(key: str, function: Callable[[float], Any], s: float) -> float:
    try:
        return float(function(s))
    except Exception as error:
        raise InputError(f"{key}: the function gave no number for s={s}: {error!r}") from error


def numbers(key: str, given: Any) -> list[float]:
    if not read.is_list(given) or len(given) == 0:
        wanted = "a list of numbers, one such list for each level, or a function or expression of s"
        raise read.refuse(key, wanted, given)
    if hasattr(given, "__array__") and not hasattr(given, "tolist"):
        given = np.asanyarray(given)  # Such as an h5py dataset, whose items are slow to read.
    listed = given.tolist() if hasattr(given, "tolist") else given
    return [read.real(key, point) for point in listed]


def periodicity(given: Any, axes: str) -> list[bool] | None:
    if given is None:
        return None
    flags = read.per_axis("periodic", given, axes, read.flag, None)
    if any(flags["xyz".index(axis)] is None for axis in axes):
        raise read.refuse("periodic", "True or False for each axis", given)
    return [flag is not False for flag in flags]
