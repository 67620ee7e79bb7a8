"""Reads series files, whether their runs are finished, running or killed."""

import difflib
import functools
import os
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _arguments as read
from ._errors import InputError

if TYPE_CHECKING:
    import xarray

FORMAT_VERSION = 1
HDF5_ATTRIBUTES = ("CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "DIMENSION_LABELS")
# The suffixes of the extra datasets that a diagnostic may have.
EXTRAS = r"(_outside|_index|_position|_level|_id|_[xyz]|_edges\d?)"


class Series:
    """An open series file. Only the rows that were complete when it was opened count."""

    def __init__(self, path: read.Path) -> None:
        import h5py

        self.path = os.fsdecode(read.path("path", path))
        try:
            try:
                self.file = h5py.File(self.path, "r", swmr=True)
            except OSError:  # HDF5 refuses SWMR if this process already has the file open without.
                self.file = h5py.File(self.path, "r")
        except OSError as error:
            if error.errno is not None:
                raise
            raise InputError(f"{self.path} cannot be read as HDF5: {error}") from None
        version = self.file.attrs.get("format_version") if "time" in self.file else None
        if version is None or version > FORMAT_VERSION:
            self.file.close()
            if version is None:
                raise InputError(f"{self.path} is not a series of onepass")
            raise InputError(f"{self.path} is of a later format than this version reads")
        # A writer extends /time last, so datasets that are opened after it have all its rows.
        self.time = self.file["time"][:]

    def __enter__(self) -> "Series":
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    @functools.cached_property
    def datasets(self) -> dict[str, Any]:
        """Leaves out groups, empty datasets and dangling links."""
        return {
            n: item for n, item in self.file.items() if getattr(item, "shape", None) is not None
        }

    def dimensions(self, name: str) -> list[str]:
        """The name of each dimension's scale, or "" for a dimension without one."""
        dataset = self.datasets[name]
        if dataset.ndim == 1 and dataset.attrs.get("CLASS") == b"DIMENSION_SCALE":
            return [name]
        return [dimension.keys()[0] if len(dimension) else "" for dimension in dataset.dims]

    def attributes(self, name: str = "/") -> dict[str, Any]:
        stored = self.file[name].attrs
        own = ((key, stored[key]) for key in stored if key not in HDF5_ATTRIBUTES)
        return {key: v.decode(errors="replace") if isinstance(v, bytes) else v for key, v in own}

    def is_diagnostic(self, name: str) -> bool:
        """Whether a dataset has a row for each time, and a scale for each dimension."""
        if name not in self.datasets or name in ("time", "step"):
            return False
        dimensions = self.dimensions(name)
        has_scales = dimensions[:1] == ["time"] and all(d in self.datasets for d in dimensions)
        return has_scales and len(self.datasets[name]) >= len(self.time)

    def variable(self, name: str) -> tuple[list[str], Any, dict[str, Any]]:
        """A dataset as xarray takes it. One that a user has added may lack dimension scales."""
        scales, dataset = self.dimensions(name), self.datasets[name]
        values = dataset[: len(self.time)] if scales[:1] == ["time"] else dataset[()]
        dimensions = []
        for i, (scale, size) in enumerate(zip(scales, np.shape(values), strict=True)):
            points = self.time if scale == "time" else self.datasets.get(scale)
            fits = points is not None and points.shape == (size,)
            dimensions.append(scale if fits else f"{name}_dim_{i}")
        return dimensions, values, self.attributes(name)

    def needed_for(self, names: list[str]) -> list[str]:
        """The named diagnostics, with their extra datasets and their coordinates."""
        wanted = ["step"]
        for name in names:
            if name not in self.datasets:
                hint = suggestion(name, self.datasets)
                raise InputError(f"{self.path} has no diagnostic {name!r}{hint}")
            definition = self.datasets[name].attrs.get("definition")
            wanted += [name] + [
                other
                for other, dataset in self.datasets.items()
                if re.fullmatch(re.escape(name) + EXTRAS, other)
                and dataset.attrs.get("definition", definition) == definition
            ]
        return wanted + [d for name in wanted for d in self.dimensions(name) if d in self.datasets]


def suggestion(name: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean {n!r}?" for n in difflib.get_close_matches(name, known, 1))


def open(path: read.Path, names: Sequence[str] | str | None = None) -> "xarray.Dataset":
    """Reads the complete rows of a finished, running or killed run into memory.

    `names` takes only those diagnostics, with the coordinates that they need.
    """
    import xarray

    with Series(path) as series:
        wanted = series.datasets if names is None else series.needed_for(read.texts("names", names))
        variables = {name: series.variable(name) for name in dict.fromkeys(wanted)}
        return xarray.Dataset(variables, attrs=series.attributes())
