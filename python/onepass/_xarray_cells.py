"""Finds the cells along one axis, from xarray's coordinates."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._fields import LOWER_FACE, UPPER_FACE
from ._grid import Grid
from ._xarray_dimensions import Dimension, round_off, tolerance_for


class Staggering(NamedTuple):
    """An axis's dimension of cells, and its dimension of faces. It has at least one of them."""

    centres: Dimension | None
    faces: Dimension | None
    place: int  # Whether `faces` has each cell's lower or upper face.

    def centre_points(self) -> NDArray[Any] | None:
        return self.centres.points if self.centres else None

    def points(self) -> NDArray[Any] | None:
        """The centres' coordinates, or else those of the faces."""
        centres = self.centre_points()
        return self.faces.points if centres is None and self.faces else centres


def staggering_of(dimensions: list[Dimension], declared: Mapping[str, int]) -> Staggering:
    """Tells the cells from the faces. `declared` has what lower_faces= and upper_faces= say."""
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


def check_same(source: str, values: NDArray[Any], known: NDArray[Any], tolerance: float) -> None:
    """Refuses `values` that differ from the coordinates in `known`, whose NaNs match anything."""
    if len(values) != len(known):
        raise InputError(f"{source} gives {len(values)} points for the arrays' {len(known)}")
    for i in np.flatnonzero(np.abs(values - known) > tolerance)[:1]:
        raise InputError(
            f"{source} puts at {values[i]} what the coordinates put at {known[i]}; "
            "leave it out, or correct it"
        )


def merge(source: str, values: Any, faces: NDArray[Any], tolerance: float) -> None:
    """Fills in the faces that are NaN, and checks the others."""
    if values is not None:
        check_same(source, np.atleast_1d(values), faces, tolerance)
        np.copyto(faces, values, where=np.isnan(faces))


def stated_faces(axis: str, line: Staggering, count: int, tolerance: float) -> NDArray[Any]:
    """The faces of `count` cells that a staggered dimension or bounds give. Others are NaN."""
    faces = np.full(count + 1, np.nan)
    if line.faces and (listed := line.faces.points) is not None:
        start = count + 1 - len(listed) if line.place == UPPER_FACE else 0
        faces[start : start + len(listed)] = listed
    merge(f"the bounds along {axis}", line.centres and line.centres.faces, faces, tolerance)
    return faces


def check_cells(axis: str, line: Staggering, faces: NDArray[Any], centres: NDArray[Any]) -> None:
    """Compares the coordinates with the library's grid. `faces` is empty on a uniform axis."""
    if (points := line.points()) is None:
        return
    tolerance = tolerance_for(points)
    if len(faces) > 0:
        known = stated_faces(axis, line, len(centres), tolerance)
        check_same(f"faces[{axis!r}]", faces, known, tolerance)
    if (stated := line.centre_points()) is not None:
        source = f"along {axis}, the grid of lower=, upper=, faces= and centres="
        check_same(source, centres, stated, tolerance)


def cells_along(axis: str, line: Staggering, grid: Grid) -> tuple[Any, Any]:
    """The faces and the centres. Each is None if the keyword or its default is to serve."""
    if (points := line.points()) is None:
        return None, None
    i, centres, tolerance = "xyz".index(axis), line.centre_points(), tolerance_for(points)
    count = grid.cells[i]
    faces = stated_faces(axis, line, count, tolerance)
    spacing = None if grid.faces[i] else even_spacing(centres, tolerance)
    if spacing is not None and np.isnan(faces).all():
        lower = float(points[0]) - spacing / 2
        lower = 0 if abs(lower) <= round_off(points) else lower  # A radius may not be negative.
        faces = np.linspace(lower, float(points[-1]) + spacing / 2, count + 1)
        centres = None  # They lie midway, and their round-off would only make the grid uneven.
    merge(f"lower= along {axis}", grid.lower[i], faces[:1], tolerance)
    merge(f"upper= along {axis}", grid.upper[i], faces[-1:], tolerance)
    if grid.faces[i]:
        return None, centres
    if centres is not None and count == 1 and np.isnan(faces).all():
        return None if axis in grid.angles else float(centres[0]) + np.array([-0.5, 0.5]), centres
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
