"""Initial data from other programs: the values that xarray gives, or a refusal with the cause."""

import itertools
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import message, read_state, solve

INPUT = """\
grid: {cells: 4}
model: {name: advection_diffusion}
initial:
  a: {file: start.nc}
time: {steps: 0, dt: 1}
diagnostics: {a_mean: true}
checkpoint: {file: state.h5}
"""
CUBE = np.arange(64.0).reshape(4, 4, 4)
NETCDF_FILL = 9.969209968386869e36


def save(values, labels=(), attributes=None, **options):
    with h5py.File("start.nc", "w") as file:
        dataset = file.create_dataset("a", data=values, **options)
        dataset.attrs.update(attributes or {})
        for dimension, label in zip(dataset.dims, labels, strict=False):
            dimension.label = label


def loaded(**settings):
    solve(INPUT, **settings)
    return read_state()["a"]


def refusal(*flags, **settings):
    said = message(solve(INPUT, *flags, status=2, **settings))
    assert "input.yaml:4:" in said
    assert "start.nc" in said
    assert not Path("state.h5").exists()
    return said


def with_hole(value, dtype):
    values = CUBE.astype(dtype)
    values[3, 2, 1] = value
    return values


@pytest.mark.parametrize("engine", ["netCDF4", "h5netcdf"])
def test_packed_data_with_named_dimensions_has_the_values_of_xarray(engine):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip(engine)
    values = np.random.default_rng(1).uniform(280, 290, (4, 1, 4, 4))
    packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 285.0, "_FillValue": -32768}
    xarray.Dataset({"a": (("x", "time", "z", "y"), values)}, {"x": [1, 2, 3, 4]}).to_netcdf(
        "start.nc", engine=engine.lower(), encoding={"a": packing | {"zlib": True}}
    )
    with xarray.open_dataset("start.nc") as file:
        expected = file["a"].squeeze().transpose("z", "y", "x").values
    assert abs(expected.mean() - 285) < 1
    # Some versions of xarray unpack in single precision.
    np.testing.assert_allclose(loaded(ranks=3), expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("stored", "attributes", "meant"),
    [
        (CUBE.astype(">i2"), {"scale_factor": [0.5], "add_offset": np.int32(3)}, CUBE / 2 + 3),
        (CUBE.astype("f2"), {"add_offset": "-1.5"}, CUBE - 1.5),
        ((4 * CUBE).astype("u1").view("i1"), {"_Unsigned": np.bytes_("true")}, 4 * CUBE),
        ((CUBE - 9).astype("i2").view("u2"), {"_Unsigned": "false"}, CUBE - 9),
        (with_hole(65535, "u2"), {}, with_hole(65535, "f8")),
        (CUBE, {"_FillValue": np.nan, "missing_value": "none"}, CUBE),
        (CUBE % 3 == 0, {}, CUBE % 3 == 0),
    ],
    ids=["packed", "text", "unsigned", "signed", "no netCDF", "nothing missing", "booleans"],
)
def test_stored_numbers_become_what_they_stand_for(stored, attributes, meant):
    save(stored, attributes=attributes)
    np.testing.assert_array_equal(loaded(), meant)


def test_booleans_may_be_bit_fields():
    with h5py.File("start.nc", "w") as file:
        space = h5py.h5s.create_simple(CUBE.shape)
        dataset = h5py.h5d.create(file.id, b"a", h5py.h5t.STD_B8LE, space)
        dataset.write(space, space, (CUBE > 9).astype("u1"), h5py.h5t.STD_B8LE)
    np.testing.assert_array_equal(loaded(), CUBE > 9)


@pytest.mark.parametrize(
    ("stored", "attributes", "cause"),
    [
        (with_hole(-999, "i2"), {"_FillValue": -999, "scale_factor": 2}, "_FillValue (-999)"),
        (with_hole(np.nan, "f8"), {"_FillValue": np.nan}, "_FillValue"),
        (with_hole(1e20, "f4"), {"missing_value": 1e20}, "missing_value"),
        (with_hole(-2, "f8"), {"missing_value": [-1, -2]}, "missing_value (-2)"),
        (with_hole(-1, "i1"), {"_FillValue": 255, "_Unsigned": "true"}, "_FillValue"),
        (with_hole(-1, "f4"), {"valid_min": 0}, "outside its valid range (-1)"),
        (with_hole(64, "i2"), {"valid_range": [0, 6.3], "scale_factor": 0.1}, "valid range (64)"),
        (with_hole(NETCDF_FILL, "f4"), {}, "default fill"),
    ],
)
def test_a_cell_marked_as_missing_is_refused(stored, attributes, cause):
    save(stored, attributes=attributes)
    said = refusal()
    assert cause in said
    assert "(1, 2, 3)" in said


@pytest.mark.parametrize(
    ("dtype", "options", "cause"),
    [
        *((dtype, {}, "default fill") for dtype in ("f8", "i2", "u4", "i8")),
        ("f4", {"fill_value": False, "chunksizes": (1, 4, 4)}, "not finite"),
    ],
)
def test_what_netcdf_never_wrote_is_refused(dtype, options, cause):
    with pytest.importorskip("netCDF4").Dataset("start.nc", "w") as file:
        for name in "zyx":
            file.createDimension(name, 4)
        file.createVariable("a", dtype, tuple("zyx"), **options)[:3] = CUBE[:3]
    said = message(solve(INPUT, status=2))
    assert cause in said
    assert "(0, 0, 3)" in said


def test_every_order_of_named_dimensions_is_read():
    block = np.arange(24.0).reshape(2, 3, 4)
    names = [("Z", "nz"), ("y_centre", "lat"), ("xc", "lon")]
    for number, order in enumerate(itertools.permutations(range(3))):
        save(block.transpose(order), [names[i][number % 2] for i in order])
        np.testing.assert_array_equal(loaded(grid__cells=[4, 3, 2]), block)


def test_a_coordinate_may_name_its_axis_and_may_fall():
    save(CUBE.T, ["", "y", ""])
    with h5py.File("start.nc", "a") as file:
        file["east"] = [0, 1, 2, 3]
        file["east"].attrs["axis"] = "X"
        file["a"].dims[0].attach_scale(file["east"])
    np.testing.assert_array_equal(loaded(), CUBE)
    with h5py.File("start.nc", "a") as file:
        file["east"][:] = [3, 2, 1, 0]
    np.testing.assert_array_equal(loaded(), CUBE[:, :, ::-1])


def test_a_field_on_faces_is_refused():
    fields = {"a": (("z", "y", "xh"), CUBE), "p": (("z", "y", "x"), CUBE)}
    axes = {"xh": np.arange(4), "x": np.arange(4) + 0.5}
    pytest.importorskip("xarray").Dataset(fields, axes).to_netcdf("start.nc")
    assert "lies on the faces" in refusal("--check")


@pytest.mark.parametrize(
    ("shape", "cells"),
    [((1, 2, 3, 4), [4, 3, 2]), ((6, 4), [4, 6, 1]), ((6, 4), [4, 1, 6]), ((24,), [24, 1, 1])],
)
def test_dimensions_of_one_entry_may_be_added_or_left_out(shape, cells):
    save(np.arange(24).reshape(shape))
    np.testing.assert_array_equal(loaded(grid__cells=cells).ravel(), np.arange(24))


@pytest.mark.parametrize(
    ("stored", "labels", "cells", "cause"),
    [
        (CUBE, ["time", "y", "x"], 4, "single time"),
        (CUBE, ["x", "x", "z"], 4, "same axis"),
        (CUBE, ["x", "j", "k"], 4, "name each"),
        (CUBE[:2], ["x", "y", "z"], [4, 4, 2], "[x: 2, y: 4, z: 4]"),
        (CUBE[:, :, :1], [], [4, 4, 1], "[4, 4, 1]"),
        (CUBE[0], [], 4, "[4, 4]"),
        (1.0, [], 1, "[]"),
        (CUBE + 1j, [], 4, "real numbers"),
    ],
)
def test_what_does_not_fit_the_grid_in_one_way_is_refused(stored, labels, cells, cause):
    save(stored, labels)
    assert cause in refusal("--check", grid__cells=cells)


def test_a_packing_that_makes_no_sense_is_refused():
    save(CUBE, attributes={"scale_factor": [1, 2]})
    assert "scale_factor" in refusal("--check")


def save_virtual(path, sources):
    """Each source is one plane."""
    layout = h5py.VirtualLayout(CUBE.shape, "f8")
    for z, (file, name) in enumerate(sources):
        layout[z] = h5py.VirtualSource(file, name, CUBE.shape)[z]
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("a", layout)


def test_a_virtual_dataset_needs_all_its_sources(monkeypatch):
    Path("parts").mkdir()
    with h5py.File("parts/100%.h5", "w") as file:
        file["whole"], file["short"] = CUBE, CUBE[:3]
    good = [("parts/100%%.h5", "whole")] * 3
    save_virtual("parts/lost.h5", [("gone.h5", "a")] * 4)
    for last, cause in [
        ([], "16 cells have no source"),
        ([("gone.h5", "a")], "'gone.h5'"),
        ([("parts/100%%.h5", "gone")], "'gone'"),
        ([("parts/100%%.h5", "short")], "smaller"),
        ([("parts/lost.h5", "a")], "No such file"),
        ([(".", "a")], "cycle"),
    ]:
        save_virtual("start.nc", good + last)
        assert cause in refusal()
    for path in ("parts/start.nc", "start.nc"):
        save_virtual(path, [("100%%.h5", "whole")] * 3 + [("/moved/100%%.h5", "whole")])
    np.testing.assert_array_equal(loaded(initial__a__file="parts/start.nc"), CUBE)
    monkeypatch.setenv("HDF5_VDS_PREFIX", "nowhere:parts")
    np.testing.assert_array_equal(loaded(), CUBE)


def test_values_kept_in_another_file_must_be_there():
    save(CUBE, external=[("raw.bin", 0, h5py.h5f.UNLIMITED)])
    np.testing.assert_array_equal(loaded(), CUBE)
    Path("state.h5").unlink()
    Path("raw.bin").write_bytes(CUBE[:3].tobytes())
    assert "'raw.bin', which is too short" in refusal()
    with h5py.File("start.nc", "w") as file:
        file["a"] = h5py.ExternalLink("gone.h5", "a")
    assert "link" in refusal()


def test_a_missing_filter_is_named_with_the_way_out(monkeypatch, folder):
    save(0 * CUBE, compression="lzf")
    monkeypatch.setenv("HDF5_PLUGIN_PATH", str(folder))
    said = refusal("--check")
    assert "'lzf'" in said
    assert "HDF5_PLUGIN_PATH" in said


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
def test_netcdf_3_is_named_with_the_way_out(form):
    pytest.importorskip("netCDF4").Dataset("start.nc", "w", format=form).close()
    said = refusal("--check")
    assert "netCDF-3" in said
    assert "nccopy" in said
