"""Reads xarray's arrays by the names of their dimensions, with their coordinates as the grid."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from . import _arguments as read
from ._arrays import FILL_VALUE, Computed, Loan, library_of
from ._coordinates import Keywords, Staggering, cells_along, check_same, staggering_of
from ._dimensions import (
    TIME,
    Dimension,
    axis_of,
    bounds_name,
    coordinate_of,
    decoded,
    read_dimension,
    tolerance_for,
)
from ._errors import InputError
from ._fields import LOWER_FACE, UPPER_FACE, axes_of, count
from ._grid import angles_of, bounds, points

FACE_KEYWORDS = {LOWER_FACE: "lower_faces", UPPER_FACE: "upper_faces"}


def is_labelled(value: Any) -> bool:
    return library_of(value.__class__) == "xarray"


def has_labels(fields: Any) -> bool:
    if "xarray" not in sys.modules:
        return False
    is_dictionary = type(fields) is dict or isinstance(fields, Mapping) and not is_labelled(fields)
    kinds = set(map(type, fields.values() if is_dictionary else [fields]))
    return "xarray" in map(library_of, kinds)


def arrays_by_name(fields: Any) -> Mapping[str, Any]:
    """From a dictionary, a DataArray, or a Dataset, whose bounds and texts are not fields."""
    if not is_labelled(fields):
        return read.mapping("fields", fields)
    if not isinstance(fields, Mapping):
        if not isinstance(getattr(fields, "name", None), str):
            raise InputError("fields: the array has no name; pass it as {'name': array}")
        return {fields.name: fields}
    dataset: Any = fields
    are_bounds = {bounds_name(variable) for variable in dataset.variables.values()}
    names = [name for name in dataset if name not in are_bounds]
    return read.mapping("fields", {n: dataset[n] for n in names if dataset[n].dtype.kind in "biuf"})


class Labels:
    """The dimensions of a service's arrays, and the grid that they describe.

    `grid` has the caller's keywords. If the arrays are only a part of the grid, the keywords must
    describe the whole, and check_part() compares the coordinates with that.
    """

    def __init__(self, fields: Any, grid: Mapping[str, Any]) -> None:
        self.grid = {key: value for key, value in grid.items() if value is not None}
        self.coordinates = self.grid.get("coordinates", "cartesian")
        self.angles = angles_of(self.coordinates)
        arrays = {name: a for name, a in arrays_by_name(fields).items() if is_labelled(a)}
        for name, array in arrays.items():
            if not hasattr(array, "coords") or isinstance(array, Mapping):
                raise read.refuse(f"array {name!r}", "a DataArray", type(array))
        found = {name: self._axes_of(f"array {name!r}", array) for name, array in arrays.items()}
        present = {axis for own in found.values() for axis in own.values()}
        if not present:
            raise InputError("fields: no array has a dimension in space")
        self.axes = "".join(a for a in axes_of(self.grid.get("axes"), 3) if a in present)
        self.ghosts = read.per_axis("ghosts", self.grid.get("ghosts", 0), self.axes, count, 0)
        variables = getattr(fields, "variables", {})
        self.dimensions: dict[str, Dimension] = {}
        for name, array in arrays.items():
            for dimension in self._read(array, found[name], variables):
                self._check(name, dimension, self.dimensions.setdefault(dimension.name, dimension))
        self.planes = self._planes(list(arrays.values()), variables)
        self.used = {name: {axis: d for d, axis in own.items()} for name, own in found.items()}
        self.lines = {axis: self._staggering(axis) for axis in self.axes}
        self.is_in_order = not any(d.descends for d in self.dimensions.values()) and all(
            "".join(own) == self.axes for own in self.used.values() if len(own) == len(self.axes)
        )

    def key(self) -> tuple[object, ...]:
        """With equal keywords, it is equal only for arrays that make the same service."""
        dimensions = [*self.dimensions.values(), *self.planes.values()]
        return *(d.key() for d in dimensions), *(tuple(own.items()) for own in self.used.values())

    def layout(self) -> dict[str, Any]:
        """The keywords axes, lower_faces and upper_faces, for the arrays that readable() gives."""
        made: dict[str, Any] = {"axes": self.axes}
        for place, key in FACE_KEYWORDS.items():
            made[key] = dict(read.mapping(key, self.grid.get(key)))
            for name, own in self.used.items():
                for axis in own:
                    line = self.lines[axis]
                    is_new = self._declared(name, axis) is None and line.place == place
                    if is_new and line.faces and own[axis] == line.faces.name:
                        made[key][name] = made[key].get(name, "") + axis
        return made

    def faces_and_centres(self) -> dict[str, Any]:
        """Those two keywords, if the arrays are the whole grid."""
        grid, axes = self.grid, self.axes
        constants = read.expressions("constants", grid.get("constants"))
        keywords = zip(
            read.per_axis("cells", grid.get("cells"), axes, read.whole, None),
            bounds("lower", grid.get("lower"), axes, self.angles, constants),
            bounds("upper", grid.get("upper"), axes, self.angles, constants),
            points("faces", grid.get("faces"), constants),
            points("centres", grid.get("centres"), constants),
            [axis in self.angles for axis in "xyz"],
            strict=True,
        )
        lines = self.lines | {a: Staggering(d, None, LOWER_FACE) for a, d in self.planes.items()}
        made = {key: dict(grid.get(key, {})) for key in ("faces", "centres")}
        for axis, given in zip("xyz", keywords, strict=True):
            if axis in lines:
                found = cells_along(axis, lines[axis], Keywords(*given))
                for key, line in zip(made, found, strict=True):
                    if line is not None:
                        made[key][axis] = line
        return made

    def check_part(self, centres_along: Callable[[str], Any]) -> None:
        """Takes a function that gives, along an axis, the centres of the arrays' cells."""
        for axis, line in self.lines.items():
            if line.centres and line.centres.points is not None:
                source = f"the grid that the keywords give along {axis}"
                own = line.centres.points
                check_same(source, centres_along(axis), own, tolerance_for(own))

    def readable(self, fields: Any) -> dict[str, Any]:
        """Each field's array, in the order of the axes and with rising coordinates."""
        return {
            name: Computed(partial(self._values, name, array))
            if is_labelled(array)
            else self._plain(f"array {name!r}", array)
            for name, array in arrays_by_name(fields).items()
        }

    def writable(self, out: Any) -> Any:
        """A view of a store's destination, in the same order."""
        if not is_labelled(out):
            return self._plain("out", out)
        return self._arranged("out", out.load(), out.variable).data

    def _plain(self, label: str, array: Any) -> Any:
        if not self.is_in_order and not isinstance(array, Loan):
            raise InputError(
                f"{label} must be a DataArray, since a plain array may be in the order of the "
                f"others or in that of the axes, which is {self.axes!r} with rising coordinates"
            )
        return array

    def _axes_of(self, label: str, array: Any) -> dict[str, str]:
        """The axis of each of its dimensions in space."""
        axes: dict[str, str | None] = {}
        for name, size in array.sizes.items():
            line = coordinate_of(array, name, self.coordinates)
            axis = axis_of(name if line is None else line.name, line, self.coordinates)
            if axis != TIME:
                axes[name] = axis
            elif size != 1:
                raise InputError(
                    f"{label} has {size} times along {name!r}; select one with isel, or give a "
                    "Service one after the other"
                )
        given = self.grid.get("axes")
        order = axes_of(given, 3)
        if given is None or len(axes) > len(order):
            axes = {name: axis for name, axis in axes.items() if axis or array.sizes[name] != 1}
        unknown = [name for name, axis in axes.items() if axis is None]
        if unknown and (given is None or len(axes) > len(order)):
            raise InputError(
                f"{label}: nothing tells which axis its dimension {unknown[0]!r} is; select one "
                "entry of it, rename it x, y or z, or give the axis of each dimension as axes="
            )
        found = [axis for axis in axes.values() if axis]
        if len(set(found)) < len(found):
            raise InputError(f"{label}: two of its dimensions {tuple(axes)} are the same axis")
        if given is None:
            return dict(zip(axes, found, strict=True))
        order = axes_of(given, len(axes)) if unknown else "".join(a for a in order if a in found)
        if len(order) != len(axes) or any(
            own not in (None, axis) for own, axis in zip(axes.values(), order, strict=True)
        ):
            raise InputError(f"{label} has the dimensions {tuple(axes)}, but axes= is {given!r}")
        return dict(zip(axes, order, strict=True))

    def _read(self, array: Any, axes: dict[str, str], variables: Any) -> list[Dimension]:
        return [
            read_dimension(
                name,
                axis,
                array.sizes[name],
                coordinate_of(array, name, self.coordinates),
                variables,
                self.ghosts["xyz".index(axis)],
            )
            for name, axis in axes.items()
        ]

    def _planes(self, arrays: list[Any], variables: Any) -> dict[str, Dimension]:
        """Where the arrays lie along the axes that they lack, as after sel(z=10), if they agree."""
        found: dict[str, dict[bytes, Dimension]] = {}
        for array in arrays:
            for name, line in array.coords.items():
                is_number = line.ndim == 0 and line.dtype.kind in "iuf"
                axis = axis_of(name, line, self.coordinates) if is_number else None
                if axis and axis not in self.axes + TIME:
                    plane = read_dimension(name, axis, 1, line, variables, 0)
                    found.setdefault(axis, {})[line.values.tobytes()] = plane
        return {axis: planes.popitem()[1] for axis, planes in found.items() if len(planes) == 1}

    def _check(self, label: str, own: Dimension, known: Dimension | None) -> None:
        if (
            known is None
            or (own.axis, own.size, own.descends) != (known.axis, known.size, known.descends)
            or not np.array_equal(own.points, known.points)  # type: ignore[arg-type]
        ):
            raise InputError(
                f"along {own.name!r}, {label!r} has other coordinates than the arrays before it"
            )

    def _declared(self, name: str, axis: str) -> int | None:
        """The face on which the caller's keywords put a field."""
        for place, key in FACE_KEYWORDS.items():
            if axis in read.text(key, read.mapping(key, self.grid.get(key)).get(name, "")):
                return place
        return None

    def _staggering(self, axis: str) -> Staggering:
        dimensions = [d for d in self.dimensions.values() if d.axis == axis]
        places = {
            (own[axis], self._declared(name, axis))
            for name, own in self.used.items()
            if axis in own
        }
        declared = {name: place for name, place in places if place is not None}
        if len(dimensions) == 1 and dimensions[0].points is not None and len(places) > 1:
            raise InputError(
                f"the arrays share the coordinate {dimensions[0].name!r}, but lower_faces= or "
                "upper_faces= puts them in different places; give the faces their own dimension"
            )
        return staggering_of(dimensions, declared)

    def _arranged(self, name: str, array: Any, variable: Any) -> Any:
        """A view of `variable`, which has the array's values. It repeats along absent axes."""
        own = self._axes_of(repr(name), array)
        for dimension in self._read(array, own, {}):
            self._check(name, dimension, self.dimensions.get(dimension.name))
        for axis, plane in self._planes([array], {}).items():
            self._check(name, plane, self.planes.get(axis, plane))
        sizes = {}
        for axis, (centres, faces, _) in self.lines.items():
            usual = self.used.get(name, {}).get(axis)
            along = self.dimensions[usual] if usual else centres or faces
            assert along is not None
            sizes[along.name] = along.size
        for other in own.keys() - sizes.keys():
            raise InputError(f"{name!r} must have the dimensions {tuple(sizes)}, not {other!r}")
        index: dict[str, object] = {d: 0 for d in array.dims if d not in own}
        index |= {d: slice(None, None, -1) for d in own if self.dimensions[d].descends}
        variable = variable.isel(index)
        return variable.transpose(*sizes) if len(own) == len(sizes) else variable.set_dims(sizes)

    def _values(self, name: str, array: Any) -> tuple[Any, bool]:
        """xarray has made NaN of the cells that a file marks as missing."""
        variable = decoded(array.variable)
        marks = [variable.encoding.get(key) for key in ("_FillValue", "missing_value")]
        masked = variable.dtype.kind == "f" and any(mark is not None for mark in marks)
        if masked:
            wide = variable.astype(np.promote_types(variable.dtype, "f4"), copy=False)
            variable = wide.fillna(FILL_VALUE)
        return self._arranged(name, array, variable).data, masked
