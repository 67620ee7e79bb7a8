"""Reads a series as xarray would, while it is still being written too."""

import difflib
import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arguments as read
from ._native import InputError

if TYPE_CHECKING:
    import xarray

FORMAT_VERSION = 1
HDF5_OWN = ("CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "DIMENSION_LABELS")
COMPANION = r"(_outside|_index|_position|_level|_edges\d?)"


def open(path: read.Path, names: Sequence[str] | str | None = None) -> "xarray.Dataset":
    """The whole rows of a finished, running or killed run, read into memory.

    `names` takes only those diagnostics, with the coordinates that they need.
    """
    import h5py
    import xarray

    place = os.fsdecode(read.path("path", path))
    try:
        try:
            file = h5py.File(place, "r", swmr=True)
        except OSError:  # If this process has it open in the plain way, HDF5 allows no other.
            file = h5py.File(place, "r")
    except OSError as error:
        if error.errno is not None:
            raise
        raise InputError(f"{place} cannot be read as HDF5: {error}") from None
    with file:
        if "format_version" not in file.attrs or "time" not in file:
            raise InputError(f"{place} is not a series of onepass")
        if file.attrs["format_version"] > FORMAT_VERSION:
            raise InputError(f"{place} is of a later format than this version reads")
        rows = len(file["time"])  # First: the others are at least as long from then on.
        datasets = datasets_in(file)
        lengths = {name: len(data) for name, data in datasets.items() if is_scale(data)}
        lengths["time"] = rows
        variables = {}
        for name in chosen(datasets, names, place):
            dataset = datasets[name]
            scales = scales_of(dataset)
            values = dataset[:rows] if scales[:1] == ["time"] else dataset[()]
            # A dataset that a user has added may have any dimensions, or none.
            dimensions = [
                scale if lengths.get(scale) == size else f"{name}_dim_{i}"
                for i, (scale, size) in enumerate(zip(scales, np.shape(values), strict=True))
            ]
            variables[name] = dimensions, values, attributes_of(dataset)
        return xarray.Dataset(variables, attrs=attributes_of(file))


def datasets_in(file: Any) -> dict[str, Any]:
    """Without groups, datasets that hold nothing, and links that lead nowhere."""
    items = {name: file.get(name) for name in file}
    return {name: item for name, item in items.items() if getattr(item, "shape", None) is not None}


def is_scale(dataset: Any) -> bool:
    return bool(dataset.ndim == 1 and dataset.attrs.get("CLASS") == b"DIMENSION_SCALE")


def scales_of(dataset: Any) -> list[str]:
    """The name of each dimension's scale, which is empty if it has none."""
    if is_scale(dataset):
        return [dataset.name[1:]]
    return [dimension.keys()[0] if len(dimension) else "" for dimension in dataset.dims]


def attributes_of(item: Any) -> dict[str, Any]:
    own = ((name, item.attrs[name]) for name in item.attrs if name not in HDF5_OWN)
    return {n: v.decode(errors="replace") if isinstance(v, bytes) else v for n, v in own}


def chosen(datasets: dict[str, Any], names: Any, place: str) -> list[str]:
    known = list(datasets)
    if names is None:
        return known
    wanted = ["step"]
    for name in read.texts("names", names):
        if name not in known:
            hint = "".join(
                f"; did you mean {n!r}?" for n in difflib.get_close_matches(name, known, 1)
            )
            raise InputError(f"{place} has no diagnostic {name!r}{hint}")
        meaning = datasets[name].attrs.get("definition")
        wanted.append(name)
        wanted += [
            other
            for other in known
            if re.fullmatch(re.escape(name) + COMPANION, other)
            and datasets[other].attrs.get("definition", meaning) == meaning
        ]
    scales = [scale for name in wanted for scale in scales_of(datasets[name]) if scale in datasets]
    return list(dict.fromkeys(wanted + scales))
