"""Reads xarray's arrays by the names of their dimensions, with their coordinates as the grid."""

import sys
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from . import _arguments as read
from ._arrays import LazyArray, View, library_of
from ._errors import InputError
from ._fields import FACE_KEYWORDS, LOWER_FACE, axes_of, count
from ._grid import ANGLES, Grid
from ._xarray_cells import Staggering, cells_along, staggering_of
from ._xarray_dimensions import TIME, Dimension, axis_of, bounds_name, coordinate_of, read_dimension
from ._xarray_values import with_missing_cells


def is_xarray(value: Any) -> bool:
    return library_of(value.__class__) == "xarray"


def has_xarray(fields: Any) -> bool:
    if "xarray" not in sys.modules:
        return False
    is_dictionary = type(fields) is dict or isinstance(fields, Mapping) and not is_xarray(fields)
    kinds = set(map(type, fields.values() if is_dictionary else [fields]))
    return "xarray" in map(library_of, kinds)


def arrays_by_name(fields: Any) -> Mapping[str, Any]:
    """The fields of a dictionary, a DataArray or a Dataset. Bounds and strings are not fields."""
    if not is_xarray(fields):
        return read.mapping("fields", fields)
    if not isinstance(fields, Mapping):
        if not isinstance(getattr(fields, "name", None), str):
            raise InputError("fields: the array has no name; pass it as {'name': array}")
        return {fields.name: fields}
    dataset: Any = fields
    are_bounds = {bounds_name(variable) for variable in dataset.variables.values()}
    names = [name for name in dataset if name not in are_bounds]
    return read.mapping("fields", {n: dataset[n] for n in names if dataset[n].dtype.kind in "biuf"})


class XarrayGrid:
    """The dimensions of a service's arrays, and the grid that they describe.

    If the arrays are the whole grid, fill_in() takes it from their coordinates. Otherwise the
    caller's keywords must describe it.
    """

    def __init__(self, fields: Any, keywords: Mapping[str, Any]) -> None:
        self.keywords = dict(keywords)
        self.coordinates = keywords.get("coordinates", "cartesian")
        read.choice("coordinates", self.coordinates, tuple(ANGLES))
        arrays = {name: a for name, a in arrays_by_name(fields).items() if is_xarray(a)}
        for name, array in arrays.items():
            if not hasattr(array, "coords") or isinstance(array, Mapping):
                raise read.refuse(f"array {name!r}", "a DataArray", type(array))
        found = {name: self._axes_of(f"array {name!r}", array) for name, array in arrays.items()}
        present = {axis for own in found.values() for axis in own.values()}
        if not present:
            raise InputError("fields: no array has a dimension in space")
        self.axes = "".join(a for a in axes_of(self.keywords.get("axes"), 3) if a in present)
        self.ghosts = read.per_axis("ghosts", keywords.get("ghosts"), self.axes, count, 0)
        variables = getattr(fields, "variables", {})
        self.dimensions: dict[str, Dimension] = {}
        for name, array in arrays.items():
            for dimension in self._read(array, found[name], variables):
                self._check(name, dimension, self.dimensions.setdefault(dimension.name, dimension))
        self.planes = self._planes(list(arrays.values()), variables)
        self.used = {name: {axis: d for d, axis in own.items()} for name, own in found.items()}
        self.lines = {axis: self._staggering(axis) for axis in self.axes}
        # The axes that the keywords describe, whose coordinates must be compared with the grid.
        self.unchecked = dict(self.lines)
        self.is_in_order = not any(d.descends for d in self.dimensions.values()) and all(
            "".join(own) == self.axes for own in self.used.values() if len(own) == len(self.axes)
        )

    def key(self) -> tuple[object, ...]:
        """A cache key. With equal keywords, it is equal only for arrays that share a service."""
        dimensions = [*self.dimensions.values(), *self.planes.values()]
        return *(d.key() for d in dimensions), *(tuple(own.items()) for own in self.used.values())

    def layout(self) -> dict[str, Any]:
        """The keywords axes, lower_faces and upper_faces, for the arrays that readable() gives."""
        made: dict[str, Any] = {"axes": self.axes}
        for place, key in FACE_KEYWORDS.items():
            made[key] = dict(read.mapping(key, self.keywords.get(key)))
            for name, own in self.used.items():
                for axis in own:
                    line = self.lines[axis]
                    is_new = self._declared(name, axis) is None and line.place == place
                    if is_new and line.faces and own[axis] == line.faces.name:
                        made[key][name] = made[key].get(name, "") + axis
        return made

    def fill_in(self, grid: Grid) -> None:
        """Gives the grid the faces and centres that the keywords do not give it."""
        lines = self.lines | {a: Staggering(d, None, LOWER_FACE) for a, d in self.planes.items()}
        self.unchecked = {}
        for axis, line in lines.items():
            i = "xyz".index(axis)
            if grid.faces[i] or grid.centres[i]:
                self.unchecked[axis] = line
            faces, centres = cells_along(axis, line, grid)
            if faces is not None:
                grid.faces[i] = [faces.tolist()]
            if centres is not None and not grid.centres[i]:
                grid.centres[i] = [centres.tolist()]

    def readable(self, fields: Any) -> dict[str, Any]:
        """Each field's array, in the order of the axes and with rising coordinates."""
        return {
            name: LazyArray(partial(self._values, name, array))
            if is_xarray(array)
            else self._plain(f"array {name!r}", array)
            for name, array in arrays_by_name(fields).items()
        }

    def writable(self, out: Any) -> Any:
        """A view of a store's destination, in the same order."""
        if not is_xarray(out):
            return self._plain("out", out)
        return self._arranged("out", out.load(), out.variable).data

    def _plain(self, label: str, array: Any) -> Any:
        if not self.is_in_order and not isinstance(array, View):
            raise InputError(
                f"{label} must be a DataArray, since a plain array may be in the order of the "
                f"others or in that of the axes, which is {self.axes!r} with rising coordinates"
            )
        return array

    def _axes_of(self, label: str, array: Any) -> dict[str, str]:
        """The axis of each of an array's spatial dimensions."""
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
        given = self.keywords.get("axes")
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
        """The scalar coordinates of absent axes, as after sel(z=10), on which the arrays agree."""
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
            if axis in read.text(key, read.mapping(key, self.keywords.get(key)).get(name, "")):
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
        """A view of the array's `variable` in the grid's order, broadcast along absent axes."""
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
        """A field's array, and whether it is masked."""
        variable, masked = with_missing_cells(array.variable)
        return self._arranged(name, array, variable).data, masked
