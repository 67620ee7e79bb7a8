"""Decodes xarray's values, and finds the cells that `solver --analyze` takes for missing."""

import sys
from typing import Any

import numpy as np

from ._arrays import FILL_VALUE
from ._errors import InputError

PACKING = {"_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned"}
# For each number of these attributes, 1 if it is an upper limit, and -1 if it is a lower one.
LIMITS = {"valid_range": [-1, 1], "valid_min": [-1], "valid_max": [1]}


def decoded(variable: Any) -> Any:
    """An xarray Variable with its values unpacked, if its file was opened without doing so."""
    if not PACKING & variable.attrs.keys():
        return variable
    xarray = sys.modules["xarray"]
    return xarray.decode_cf(xarray.Dataset({"": variable}), decode_times=False).variables[""]


def unpacked(number: Any, encoding: Any, stored: np.dtype[Any], wanted: np.dtype[Any]) -> Any:
    """What xarray makes of a number in the file, in the same steps and so with the same bits."""
    if stored.kind in "iu" and "_Unsigned" in encoding:
        span = 2 ** (8 * stored.itemsize)
        least = 0 if encoding["_Unsigned"] == "true" else -span // 2
        number = (int(number) - least) % span + least
    value = np.array(number, stored if stored.kind == "f" else None).astype(wanted)
    value *= encoding.get("scale_factor", 1)
    value += encoding.get("add_offset", 0)
    return value


def with_missing_cells(given: Any) -> tuple[Any, bool]:
    """The decoded Variable with FILL_VALUE in its missing cells, and whether it may have any.

    xarray reads `_FillValue` and `missing_value` as NaN, but applies neither the valid range nor
    netCDF's default fill value.
    """
    variable = decoded(given)
    encoding, attributes = variable.encoding, variable.attrs
    stored = np.dtype(encoding.get("dtype", variable.dtype))
    is_marked = any(encoding.get(key) is not None for key in ("_FillValue", "missing_value"))
    # Every file gives its variables a dtype, and only Zarr gives them chunks.
    is_netcdf = "dtype" in given.encoding and "chunks" not in given.encoding
    fill: float | None = FILL_VALUE if stored.name in ("float32", "float64") else None
    if stored.kind in "iu" and stored.itemsize > 1 and encoding.get("_FillValue") is None:
        fill = np.iinfo(stored).min + 1 if stored.kind == "i" else np.iinfo(stored).max
    may_be_missing = is_marked or (is_netcdf and fill) or LIMITS.keys() & attributes.keys()
    if variable.dtype.kind not in "iuf" or not may_be_missing:
        return variable, False
    values = variable.astype(np.promote_types(variable.dtype, "f4"), copy=False)
    missing = values.isnull() if is_marked else False
    # An array whose unwritten cells already hold FILL_VALUE needs no copy.
    if (
        fill
        and is_netcdf
        and (mark := unpacked(fill, encoding, stored, values.dtype)) != FILL_VALUE
    ):
        missing = missing | (values == mark)
    scale = encoding.get("scale_factor", 1)
    for key in LIMITS.keys() & attributes.keys():
        limits = np.ravel(attributes[key])
        if limits.dtype.kind not in "iuf" or len(limits) != len(LIMITS[key]):
            raise InputError(f"its {key} is not {'two numbers' if 'range' in key else 'a number'}")
        if limits.dtype.kind != "f" and limits.itemsize < 8 and not encoding and stored.kind == "f":
            raise InputError(
                f"its {key} may be in packed units, and it has lost the encoding that would tell; "
                "copy that from the original, or remove the attribute"
            )
        for limit, side in zip(limits, LIMITS[key], strict=True):
            # CF gives limits in the stored type. Real limits of integers are in the unpacked one,
            # where packing may have moved a value past them by half a step.
            if stored.kind in "iu" and limits.dtype.kind == "f":
                end, is_upper = limit + side * abs(scale) / 2, side > 0
            else:
                end, is_upper = unpacked(limit, encoding, stored, values.dtype), side * scale > 0
            missing = missing | (values > end if is_upper else values < end)
    if missing is not False:
        values = values.where(~missing, values.dtype.type(FILL_VALUE))
    return values, True
