"""Finds the cells along one axis, from xarray's coordinates and from the grid's keywords."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._dimensions import Dimension, round_off, tolerance_for
from ._errors import InputError
from ._fields import LOWER_FACE, UPPER_FACE
from ._grid import Points


class Staggering(NamedTuple):
    """An axis's dimension of cells, and its dimension of faces. It has at least one of them."""

    centres: Dimension | None
    faces: Dimension | None
    place: int  # Which face of each cell that is.


class Keywords(NamedTuple):
    """What the caller has said of one axis."""

    cells: int | None
    lower: float | None
    upper: float | None
    faces: Points
    centres: Points
    is_angle: bool


def staggering_of(dimensions: list[Dimension], declared: Mapping[str, int]) -> Staggering:
    """`declared` has the dimensions that lower_faces= or upper_faces= put on faces."""
    names = " and ".join(repr(dimension.name) for dimension in dimensions)
    if len(dimensions) == 1:
        (only,) = dimensions
        if only.name in declared and only.points is not None:
            return Staggering(None, only, declared[only.name])
        return Staggering(only, None, LOWER_FACE)
    if len(dimensions) > 2 or abs(dimensions[0].size - dimensions[1].size) > 1:
        raise InputError(
            f"the dimensions {names} all run along {dimensions[0].axis}, and are not the cells and "
            "the faces of one grid; pass only the arrays of one grid"
        )
    orders = [(dimensions[0], dimensions[1]), (dimensions[1], dimensions[0])]
    stated = [(c, f) for c, f in orders if f.name in declared or f.is_shifted]
    likely = [
        (c, f)
        for c, f in orders
        if f.size > c.size
        or (c.faces is not None and f.faces is None)
        or (c.sounds_centred and not f.sounds_centred)
    ]
    advice = "name the fields on faces in lower_faces= or upper_faces="
    if len(stated or likely) != 1:
        raise InputError(f"it is not clear which of {names} lies on the cells' faces; {advice}")
    ((centres, faces),) = stated or likely
    if faces.size < centres.size:
        raise InputError(f"{faces.name!r} has fewer faces than {centres.name!r} has cells")
    if centres.points is None or faces.points is None:
        if faces.size == centres.size and faces.name not in declared:
            raise InputError(f"without coordinates, {faces.name!r} may be either face; {advice}")
        return Staggering(centres, faces, declared.get(faces.name, LOWER_FACE))
    place = LOWER_FACE if faces.points[0] < centres.points[0] else UPPER_FACE
    first, second = (faces.points, centres.points)[:: 1 if place == LOWER_FACE else -1]
    if len(first) < len(second) or not (
        np.all(first[: len(second)] < second) and np.all(second[: len(first) - 1] < first[1:])
    ):
        raise InputError(f"the coordinates {names} do not alternate, as centres and faces do")
    if faces.size == centres.size and declared.get(faces.name, place) != place:
        side = "lower" if place == LOWER_FACE else "upper"
        raise InputError(f"the coordinate {faces.name!r} lies on the cells' {side} faces")
    return Staggering(centres, faces, place)


def on_level_0(given: Points, s: NDArray[Any]) -> NDArray[Any] | None:
    if given.function is not None:
        return np.array([given.function(share) for share in s.tolist()])
    return np.array(given.levels[0]) if given.levels else None


def check_same(source: str, values: NDArray[Any], known: NDArray[Any], tolerance: float) -> None:
    """NaN stands for a value that is not known."""
    if len(values) != len(known):
        raise InputError(f"{source} gives {len(values)} points for the arrays' {len(known)}")
    for i in np.flatnonzero(np.abs(values - known) > tolerance)[:1]:
        raise InputError(
            f"{source} puts at {values[i]} what the coordinates put at {known[i]}; "
            "leave it out, or correct it"
        )


def cells_along(axis: str, line: Staggering, given: Keywords) -> tuple[Any, Any]:
    """The faces and the centres. Each is None if the keyword or its default is to serve."""
    centres = line.centres.points if line.centres else None
    listed = line.faces.points if line.faces else None
    own = centres if centres is not None else listed
    if own is None:
        return None, None
    if line.centres is None and given.cells not in (len(own) - 1, len(own)):
        raise InputError(
            f"no array is centred along {axis}, so cells= must say whether its {len(own)} faces "
            f"bound {len(own) - 1} cells or {len(own)}"
        )
    count = len(centres) if centres is not None else given.cells or 0
    if line.centres and line.faces and centres is None:
        count = len(own) - (line.faces.size - line.centres.size)
    tolerance = tolerance_for(own)
    faces = np.full(count + 1, np.nan)

    def learn(source: str, values: Any, where: slice = slice(None)) -> None:
        if values is not None:
            check_same(source, np.atleast_1d(values), faces[where], tolerance)
            faces[where] = np.where(np.isnan(faces[where]), values, faces[where])

    if listed is not None:
        start = count + 1 - len(listed) if line.place == UPPER_FACE else 0
        faces[start : start + len(listed)] = listed
    learn(f"the bounds along {axis}", line.centres.faces if line.centres else None)
    learn(f"faces[{axis!r}]", on_level_0(given.faces, np.arange(count + 1) / count))
    spacing = even_spacing(centres, tolerance)
    is_inferred = spacing is not None and bool(np.isnan(faces).all())
    if centres is not None and spacing is not None and is_inferred:
        lower = float(centres[0]) - spacing / 2
        lower = 0 if abs(lower) <= round_off(centres) else lower  # A radius may not be negative.
        faces = np.linspace(lower, float(centres[-1]) + spacing / 2, count + 1)
    learn(f"lower= along {axis}", given.lower, slice(1))
    learn(f"upper= along {axis}", given.upper, slice(count, None))
    stated = on_level_0(given.centres, (np.arange(count) + 0.5) / count)
    if centres is not None and stated is not None:
        check_same(f"centres[{axis!r}]", stated, centres, tolerance)
    if is_inferred:  # The centres lie midway, but for a round-off that would only do harm.
        return faces, None
    if centres is not None and count == 1 and np.isnan(faces).all():
        return None if given.is_angle else float(centres[0]) + np.array([-0.5, 0.5]), centres
    if centres is not None and not np.any(
        abs(faces[:-1] + faces[1:] - 2 * centres) > 2 * tolerance
    ):
        # The centres lie midway wherever both faces are known, so they do at the ends too.
        ends = (2 * centres[[0, -1]].astype(float) - faces[[1, -2]]).astype(centres.dtype)
        faces[[0, -1]] = np.where(np.isnan(faces[[0, -1]]), ends, faces[[0, -1]])
    if np.isnan(faces[1:-1]).any():
        raise InputError(
            f"the coordinates along {axis} are not evenly spaced, so they do not tell where the "
            f"cells end; give faces={{{axis!r}: ...}}, or a Dataset that has their bounds"
        )
    if np.isnan(faces).any():
        missing = "lower" if np.isnan(faces[0]) else "upper"
        raise InputError(f"the coordinates do not tell where {axis} ends; give {missing}=")
    return faces, centres


def even_spacing(points: NDArray[Any] | None, tolerance: float) -> float | None:
    if points is None or len(points) < 2:
        return None
    even, spacing = np.linspace(float(points[0]), float(points[-1]), len(points), retstep=True)
    return float(spacing) if np.all(np.abs(points - even) <= tolerance) else None
