"""xarray's arrays, which are read by their dimensions' names on the grid of their coordinates."""

import itertools

import numpy as np
import onepass
import pytest
import xarray
from harness import read, solve

CENTRES = np.array([0.5, 1.5, 2.5])
SPANS = {"length": "integral(1)", "first": "min(x)"}


def line(values, dimension="x", points=CENTRES, **attributes):
    coordinate = {} if points is None else {dimension: (dimension, points, attributes)}
    return xarray.DataArray(np.array(values, float), coordinate, [dimension])


def value(text, fields, **keywords):
    return onepass.reduce({"value": text}, fields, **keywords)["value"]


def cube():
    points = {"x": 10 + 2 * np.arange(4), "y": [0.3, 0.2, 0.1], "z": [-1.0, 1.0]}
    values = np.random.default_rng(5).normal(size=(4, 3, 2))
    return xarray.DataArray(values, points, list(points), name="T")


@pytest.mark.parametrize("order", list(itertools.permutations("xyz")), ids="".join)
def test_any_order_of_dimensions_and_either_direction(order):
    T = cube()
    asked = {"moment": "integral(T*x*y*z)", "rows": "mean(T, by=y)", "slope": "max(ddy(y*x))"}
    found = onepass.reduce(asked, T.transpose(*order), periodic=False, extras=True)
    assert found["moment"] == pytest.approx(0.4 * float((T * T.x * T.y * T.z).sum()))
    assert found["slope"] == pytest.approx(16)
    np.testing.assert_allclose(found["y"], [0.1, 0.2, 0.3])
    np.testing.assert_allclose(found["rows"], T.mean(["x", "z"]).sortby("y"))


def test_a_dataset_with_a_surface_a_time_and_a_label():
    T = cube()
    data = xarray.Dataset({"T": T, "area": 1 + T.isel(z=0, drop=True) ** 2, "title": "a run"})
    data = data.expand_dims(time=np.array(["2000-01-01"], "datetime64[ns]"), member=[7])
    assert value("sum(T*area)", data) == pytest.approx(float((data["T"] * data["area"]).sum()))
    assert value("mean(z)", T.sel(z=-1)) == -1
    assert value("integral(1)", T.sel(y=0.2, drop=True)) == 32


@pytest.mark.parametrize(
    ("p", "q"),
    [
        ({"units": "degrees_east"}, {"units": "degrees_north"}),
        ({"standard_name": "longitude"}, {"standard_name": "latitude"}),
        ({"axis": "X"}, {"axis": "Y"}),
    ],
)
def test_attributes_name_the_axes(p, q):
    T = line([1, 2, 3], "p", **p) * line([1, 1], "q", [0, 1], **q)
    assert value("mean(T, by=x)", {"T": T}).tolist() == [1, 2, 3]


def test_other_ways_to_name_the_axes():
    T = line([1, 2, 3], "p") * line([1, 1], "q", None)
    assert value("mean(T, by=x)", {"T": T}, axes="xy").tolist() == [1, 2, 3]
    deep = line([3, 2, 1], "k", None).assign_coords(d=("k", [3, 2, 1], {"positive": "down"}))
    assert value("max(abs(T - z))", {"T": deep}) == 0
    ball = {"T": line([1, 1, 1], "r", CENTRES / 3)}
    assert value("integral(T)", ball, coordinates="spherical") == pytest.approx(4 / 3 * np.pi)


def test_uneven_cells_need_their_bounds_or_their_faces():
    T = line([1, 0, 0], points=[5, 1.5, 0.5], bounds="edges")
    data = xarray.Dataset({"T": T, "edges": (("x", "side"), [[10, 2], [2, 1], [1, 0]])})
    for fields, keywords in ((data, {}), ({"T": T}, {"faces": {"x": [0, 1, 2, 10]}})):
        found = onepass.reduce({"mean": "mean(T)", "last": "max(x)"}, fields, **keywords)
        assert found == {"mean": 0.8, "last": 5}
    with pytest.raises(onepass.InputError, match="not evenly spaced.*faces="):
        value("mean(T)", {"T": T})
    data["edges"][0, 1] = 3
    with pytest.raises(onepass.InputError, match="leave gaps"):
        value("mean(T)", data)


def test_coordinates_in_single_precision_are_evenly_spaced():
    points = (100 + 0.01 * np.arange(64)).astype("f4")
    power = value("spectrum(T)", {"T": line(np.ones(64), points=points)})
    assert np.flatnonzero(power > 1e-20).tolist() == [0]


@pytest.mark.parametrize(
    ("u", "keywords", "slopes"),
    [
        (line([0, 1, 3, 0], "xh", [0, 1, 2, 3]), {}, [1, 2, -3]),
        (line([0, 3, 1, 0], "x_face", [3, 2, 1, 0]), {}, [1, 2, -3]),
        (line([0, 1, 3], "xh", [0, 1, 2]), {"periodic": True}, [1, 2, -3]),
        (line([1, 3, 0], "xu", [1, 2, 3]), {"periodic": True}, [1, 2, -3]),
        (line([1, 3, 0], "xc", [1, 2, 3], c_grid_axis_shift=0.5), {"periodic": True}, [1, 2, -3]),
        (line([0, 1, 3], "xc", [0, 1, 2]), {"periodic": 1, "lower_faces": {"u": "x"}}, [1, 2, -3]),
        (line([0, 1, 3, 0], "xh", [0, 1, 2, 4]), {}, [1, 2, -1.5]),
    ],
)
def test_a_staggered_dimension_lies_on_faces(u, keywords, slopes):
    fields = {"u": u, "p": line([0, 0, 0])}
    found = onepass.reduce({"d": "mean(ddx(u), by=x)"}, fields, extras=True, **keywords)
    assert (found["d"].tolist(), found["x"].tolist()) == (slopes, CENTRES.tolist())


def test_keywords_that_agree_are_taken_and_ghost_cells_are_left_out():
    T, expected = {"T": line([1, 2, 3])}, {"length": 3, "first": 0.5}
    for keywords in ({"cells": 3, "lower": 0, "upper": "6/2"}, {"faces": {"x": "3*s"}}):
        assert onepass.reduce(SPANS, T, **keywords) == expected
    assert onepass.reduce(SPANS, {"T": line([1, 2, 3], points=None)}, upper=3) == expected
    wide = {"T": line(range(5), points=np.arange(5) - 0.5)}
    assert onepass.reduce(SPANS, wide, ghosts=1) == expected
    faces = {"u": line(range(4), points=np.arange(4))}
    assert onepass.reduce(SPANS, faces, cells=3, lower_faces={"u": "x"}) == expected


@pytest.mark.parametrize(
    ("other", "keywords", "cause"),
    [
        (line([1, 2], "time", [0, 1]), {}, "2 times along 'time'"),
        (line([1, 2], "member", None), {}, "which axis its dimension 'member' is"),
        (line([1, 2], "y", [0, 1], axis="Z"), {}, "both y and z"),
        (line([1, 2, 3], "y", [0, 2, 1]), {}, "must rise or fall"),
        (line([1, 2], "y", ["a", "b"]), {}, "must hold numbers"),
        (line([1, 2, 3], points=CENTRES + 1), {}, "other coordinates"),
        (line([1, 2, 3], "xc", [0, 1, 2]), {}, "not clear which"),
        (line([1, 2], "x_inner", [1, 2]), {}, "not clear which"),
        (line([1, 2, 3], "xh", [0, 0.1, 2]), {}, "do not alternate"),
        (line([1, 2, 3], "xh", [0, 1.2, 2]), {}, "give upper="),
        (line([1, 2, 3], "xh", [0, 1, 2]), {"upper_faces": {"b": "x"}}, "lower faces"),
        (line([1, 2, 3]), {"lower_faces": {"b": "x"}}, "share the coordinate"),
        (line([1, 2, 3]), {"upper": 1}, "upper= along x puts at 1.0 what .* at 3.0"),
        (line([1, 2, 3]), {"centres": {"x": [0.4, 1.5, 2.5]}}, "centres.*puts at 0.4"),
        (line([1, 2, 3]), {"faces": {"x": "s"}}, "not between its faces"),
        (line([1, 2, 3], "xh", [0, 1, 2]), {"faces": {"x": [0, 1.1, 2, 3]}}, "faces.*puts at 1.1"),
        (line([1, 2, 3]), {"cells": 4}, "cells= gives 4"),
        (line([1, 2, 3]), {"axes": "y"}, "axes= is 'y'"),
    ],
)
def test_what_is_unclear_or_contradicted_is_refused(other, keywords, cause):
    with pytest.raises(onepass.InputError, match=cause):
        value("sum(a)", {"a": line([1, 2, 3]), "b": other}, **keywords)


def test_plain_arrays_mix_only_where_their_order_is_certain():
    T = cube()
    usual = T.transpose().sortby("y")
    assert value("max(abs(T - plain))", {"T": usual, "plain": usual.values}) == 0
    with pytest.raises(onepass.InputError, match="'plain' must be a DataArray"):
        value("sum(T)", {"T": T, "plain": T.values})
    with pytest.raises(onepass.InputError, match="pass the array's .data"):
        value("sum(T)", [onepass.Block({"T": T})], cells=(4, 3, 2))


@pytest.mark.parametrize("decodes", [True, False])
@pytest.mark.parametrize("encoding", [{}, {"dtype": "i2", "_FillValue": -9, "scale_factor": 0.5}])
def test_cells_that_a_file_marks_as_missing_count_for_nothing(decodes, encoding):
    T = line([1, np.nan, 3.5]).rename("T")
    assert np.isnan(value("mean(T)", T))
    T.to_netcdf("T.nc", engine="scipy", encoding={"T": encoding})
    with xarray.open_dataset("T.nc", engine="scipy", mask_and_scale=decodes) as data:
        assert value("mean(T)", data) == 2.25


@pytest.mark.parametrize("decodes", [True, False])
def test_limits_and_unwritten_cells_are_missing_as_in_an_analysis(decodes):
    packed = {"scale_factor": np.float32(0.1), "add_offset": np.float32(1)}
    cases = {  # The last cell is never written. The mean of those that are not missing is 2.
        "ranged": ([1, -999, 3, 11], "f8", {"valid_range": [0.0, 10.0]}),
        "rounded": ([0.1, 3.9, 4, 0], "f4", {"valid_min": 0.1, "valid_max": 3.9}),
        "whole": ([1, 3, 4, 4], "i4", {"valid_max": np.int32(3)}),
        "packed": ([-7, 27, 28, -8], "i2", {"valid_range": np.int16([-7, 27])} | packed),
        "real_limits": ([-7, 27, 28, -8], "i2", {"valid_range": [0.3, 3.7]} | packed),
        "turned": ([-2, -6, -7, -9], "i2", {"valid_min": np.int16(-6), "scale_factor": -0.5}),
        "unsigned": ([2, 2, 2, -5], "i2", {"valid_max": np.int16(-6), "_Unsigned": "true"}),
        "scaled": ([2, 6, 4, 4], "f4", {"scale_factor": np.float32(0.5)}),
        "marked": ([1, 3, -9, -9], "i2", {"missing_value": np.int16(-9)}),
    } | {kind: ([1, 3, 2, 2], kind, {}) for kind in ("f4", "f8", "i2", "u2", "i4", "i8")}
    with pytest.importorskip("netCDF4").Dataset("a.nc", "w") as file:
        file.createDimension("x", 5)
        for name, (values, kind, attributes) in cases.items():
            variable = file.createVariable(name, kind, "x")
            variable[:4] = values
            variable.setncatts(attributes)
    means = {f"mean_{name}": f"mean({name})" for name in cases}
    solve("output: {file: run.h5}", "--analyze", "a.nc", diagnostics=means)
    with xarray.open_dataset("a.nc", mask_and_scale=decodes) as data:
        found = onepass.reduce(means, data)
    assert found == pytest.approx(dict.fromkeys(means, 2))
    assert found == pytest.approx({name: read()[name][0] for name in means})


def test_limits_of_an_array_in_memory():
    T = line([1, -999, 3]).rename("T")
    assert value("mean(T)", T.assign_attrs(valid_range=[0, 10])) == 2
    assert np.isnan(value("mean(T)", T.where(T < 3).assign_attrs(valid_min=0)))
    assert value("max(T)", T.copy(data=np.uint16([1, 65535, 3]))) == 65535
    with pytest.raises(onepass.InputError, match="valid_range is not two numbers"):
        value("mean(T)", T.assign_attrs(valid_range=0))
    with pytest.raises(onepass.InputError, match="lost the encoding"):
        value("mean(T)", T.assign_attrs(valid_range=np.int16([0, 10])))


def test_a_service_follows_its_arrays_and_takes_only_those_of_its_grid():
    T = cube()
    with onepass.Service(T, diagnostics={"moment": "sum(T*y)"}) as service:

        def sampled(step, fields=None):
            service.sample(step, step, fields=fields)
            return pytest.approx(service.latest("moment"))

        T.data = T.data + 1
        assert sampled(0) == float((T * T.y).sum())
        assert sampled(1, (2 * T).transpose()) == float((2 * T * T.y).sum())
        with pytest.raises(onepass.InputError, match="other coordinates"):
            sampled(2, T.assign_coords(x=T.x + 1))
        out = xarray.zeros_like(T)
        service.store("T*y", out, fields=T)
        np.testing.assert_allclose(out, T * T.y)


def test_a_kept_plan_serves_only_the_same_coordinates():
    for gain in (1, 2):
        assert value("integral(T)", {"T": line([1, 1, 1], points=gain * CENTRES)}) == 3 * gain
