"""Makes a C++ service from the keywords that describe a grid."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import _arguments as read
from ._errors import InputError
from ._native import ExpressionOfS, Host, constant_value
from ._ranks import Ranks

# The axes that are angles, for each kind of coordinates in the library's order.
ANGLES = {"cartesian": "", "cylindrical": "y", "spherical": "yz"}


class Shape(NamedTuple):
    """Keywords of Service, not yet checked."""

    lower: Any
    upper: Any
    periodic: Any
    faces: Any
    centres: Any
    finer_faces: Any
    coordinates: Any
    volume: Any
    refinement: Any


class Options(NamedTuple):
    order: Any
    partial: Any
    make_ghosts: Any
    backend: Any
    sums: Any


class Points(NamedTuple):
    """The faces or the centres of an axis, in one of two forms, or in neither if it has none."""

    function: Callable[[float], float] | None
    levels: list[list[float]]


def angles_of(coordinates: Any) -> str:
    read.choice("coordinates", coordinates, tuple(ANGLES))
    return ANGLES[coordinates]


def bounds(
    key: str, given: Any, axes: str, angles: str, constants: Mapping[str, str]
) -> list[float | None]:
    """`lower` or `upper` for x, y and z, with None where it is not given."""

    def number(key: str, value: Any) -> float | None:
        if not isinstance(value, str):
            return read.real(key, value)
        try:
            return constant_value(read.text(key, value), constants)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None

    if not read.is_list(given):
        given = [None if axis in angles else given for axis in sorted(axes)]
    elif set(left_out := sorted(axes)[len(given) :]) <= set(angles):
        given = [*given, *[None] * len(left_out)]
    return read.per_axis(key, given, axes, number, None)


def points(key: str, given: Any, constants: Mapping[str, str]) -> list[Points]:
    """`faces` or `centres` for x, y and z."""
    given = read.mapping(key, given)
    for axis in given:
        read.choice(key, axis, tuple("xyz"))
    return [points_along(f"{key}[{axis!r}]", given.get(axis), constants) for axis in "xyz"]


def points_along(key: str, given: Any, constants: Mapping[str, str]) -> Points:
    if given is None:
        return Points(None, [])
    if isinstance(given, str):
        try:
            return Points(ExpressionOfS(read.text(key, given), constants), [])
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
    if not read.is_list(given) and callable(given):
        return Points(partial(value_at, key, given), [])
    has_levels = read.is_list(given) and len(given) > 0 and read.is_list(given[0])
    return Points(None, [numbers(key, level) for level in (given if has_levels else [given])])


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


def ratios(given: Any, axes: str) -> list[list[int]]:
    levels = [] if given is None else given if read.is_list(given) else [given]
    return [read.per_axis("refinement", level, axes, read.whole, 1) for level in levels]


def make_host(
    ranks: Ranks,
    cells: list[int],
    axes: str,
    constants: Mapping[str, str],
    shape: Shape,
    options: Options,
    functions: list[object],
) -> Host:
    """Collective. It adds to `functions` those that must live as long as the host is open."""

    def read_grid() -> Callable[[], Host]:
        angles = angles_of(shape.coordinates)
        return partial(
            Host,
            ranks.handle,
            cells,
            bounds("lower", shape.lower, axes, angles, constants),
            bounds("upper", shape.upper, axes, angles, constants),
            read.whole("order", options.order, 2, 8),
            read.flag("partial", options.partial),
            axes,
            read.choice("backend", options.backend, ("auto", "cpu", "cuda")),
            read.choice("sums", options.sums, ("reproducible", "fast")),
        )

    def set_geometry() -> None:
        faces = points("faces", shape.faces, constants)
        centres = points("centres", shape.centres, constants)
        functions.extend(line.function for line in faces + centres)
        if shape.finer_faces is not None:
            read.choice("finer_faces", shape.finer_faces, ("equal",))
        host.set_geometry(
            periodicity(shape.periodic, axes),
            faces,
            centres,
            shape.finer_faces is not None,
            list(ANGLES).index(shape.coordinates),
            "" if shape.volume is None else read.expression("volume", shape.volume),
            ratios(shape.refinement, axes),
            read.flag("make_ghosts", options.make_ghosts),
        )

    host = ranks.together(read_grid)()
    ranks.together(set_geometry)
    return host
