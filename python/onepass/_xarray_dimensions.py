"""Tells which axis each dimension of an xarray array is, from its name and its attributes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError
from ._xarray_values import decoded

TIME = "t"
# What may follow an axis's name in that of a dimension, as in xc, xu, xp1 and x_face.
SUFFIX = r"(?:[cfghlmqtuvw]|p1|_.*)?"
CENTRED_SUFFIX = r"(?:[cmt]|_(?:c|t|cent(?:re|er)s?|mid|rho))?"
NAMES = {
    "cartesian": {
        "x": "lon|longitude",
        "y": "lat|latitude",
        "z": "depth|height|altitude|lev|level|plev",
    },
    "cylindrical": {"x": "r|radius", "y": "phi|theta"},
    "spherical": {"x": "r|radius", "y": "theta", "z": "phi"},
}
# The CF conventions' standard names.
STANDARD_NAMES = {
    "x": "(grid_)?longitude|projection_x_coordinate",
    "y": "(grid_)?latitude|projection_y_coordinate",
    "z": "depth|height|altitude|air_pressure",
}
UNITS = {"x": "degrees?_?e(ast)?", "y": "degrees?_?n(orth)?"}


@dataclass(frozen=True, eq=False)
class Dimension:
    """One dimension of some arrays. Its coordinates are in rising order, without ghost cells."""

    name: str
    axis: str
    size: int
    points: NDArray[Any] | None
    faces: NDArray[Any] | None  # From the bounds of its cells, if it has those.
    descends: bool
    is_shifted: bool  # Its attributes say that it lies on faces.

    @property
    def sounds_centred(self) -> bool:
        """True of x, xc and lon, and false of xu and lon_u."""
        stems = "|".join(
            [self.axis, *(names.get(self.axis, self.axis) for names in NAMES.values())]
        )
        return re.fullmatch(f"(?:{stems}){CENTRED_SUFFIX}", self.name.lower()) is not None

    def key(self) -> tuple[object, ...]:
        """A cache key, equal only for dimensions that give the same grid."""
        lines = [
            line if line is None else (line.dtype.str, line.tobytes())
            for line in (self.points, self.faces)
        ]
        return self.name, self.axis, self.size, self.descends, self.is_shifted, *lines


def axis_of(name: object, coordinate: Any, coordinates: str) -> str | None:
    """x, y, z or TIME, or None if neither the name nor the coordinate's attributes say."""
    attributes = {} if coordinate is None else coordinate.attrs
    axis, standard, units = (
        str(attributes.get(key, "")).lower() for key in ("axis", "standard_name", "units")
    )
    word = str(name).lower()
    found = {axis} & {"x", "y", "z", TIME}
    if (
        re.fullmatch("t|times?|time_.*|.*_time", word)
        or standard == "time"
        or " since " in units
        or (coordinate is not None and coordinate.dtype.kind in "Mm")
    ):
        found.add(TIME)
    found |= {a for a in "xyz" if re.fullmatch(f"(?:[ni]|grid_)?{a}{SUFFIX}|.*_{a}", word)}
    found |= {
        a for a, names in NAMES[coordinates].items() if re.fullmatch(f"({names}){SUFFIX}", word)
    }
    if coordinates == "cartesian":
        found |= {a for a, names in STANDARD_NAMES.items() if re.fullmatch(names, standard)}
        found |= {a for a, names in UNITS.items() if re.fullmatch(names, units)}
        found |= {"z"} if "positive" in attributes else set()
    if len(found) > 1:
        raise InputError(
            f"the name and attributes of {name!r} make it both {' and '.join(sorted(found))}; "
            "rename it, or correct its attributes"
        )
    return found.pop() if found else None


def coordinate_of(array: Any, dimension: object, coordinates: str) -> Any:
    """The coordinate with the dimension's name, or else its only axis-like one, as in depth(k)."""
    if dimension in array.coords:
        return array.coords[dimension]
    along = [
        line
        for name, line in array.coords.items()
        if line.dims == (dimension,) and axis_of(name, line, coordinates)
    ]
    return along[0] if len(along) == 1 else None


def bounds_name(coordinate: Any) -> Any:
    return coordinate.attrs.get("bounds", coordinate.encoding.get("bounds"))


def read_dimension(
    name: str, axis: str, size: int, coordinate: Any, variables: Mapping[Any, Any], ghosts: int
) -> Dimension:
    """`variables` are those of a Dataset, among which the coordinate's bounds may be."""
    if coordinate is None:
        return Dimension(name, axis, size, None, None, descends=False, is_shifted=False)
    points = np.atleast_1d(decoded(coordinate.variable).values)
    if points.dtype.kind not in "iuf":
        raise InputError(f"the coordinate {name!r} must hold numbers, not {points.dtype}")
    points = points.astype("f4" if points.dtype.name == "float32" else "f8")
    descends = size > 1 and bool(points[0] > points[-1])
    inner = slice(ghosts, size - ghosts)
    points = (points[::-1] if descends else points)[inner]
    if not (np.isfinite(points).all() and (np.diff(points) > 0).all()):
        raise InputError(
            f"the coordinate {name!r} must rise or fall throughout; sortby({name!r}) sorts it"
        )
    faces = None
    if (bounds := variables.get(bounds_name(coordinate))) is not None:
        pairs = np.sort(decoded(bounds).transpose(*coordinate.dims, ...).values, axis=-1)
        if pairs.shape != (*coordinate.shape, 2):
            raise InputError(f"the bounds of {name!r} must hold two values for each cell")
        low, high = pairs.reshape(-1, 2)[:: -1 if descends else 1][inner].T
        faces = np.append(low, high[-1:])
        if not np.all(np.abs(faces[1:] - high) <= tolerance_for(faces)):
            raise InputError(f"the bounds of {name!r} overlap, or leave gaps between its cells")
    is_shifted = bool(coordinate.attrs.get("c_grid_axis_shift"))
    return Dimension(name, axis, size, points, faces, descends, is_shifted)


def round_off(points: NDArray[Any]) -> float:
    precision = np.finfo("f4" if points.dtype.name == "float32" else "f8").eps
    return float(4 * precision * np.abs(points).max(initial=0))


def tolerance_for(points: NDArray[Any]) -> float:
    """How far a position may lie from one of these points and still count as that point."""
    spacing = float(np.abs(np.diff(points)).min()) if len(points) > 1 else 0
    return max(round_off(points), 1e-4 * spacing)
