"""`solver --analyze` reads a file as the file describes itself, or refuses it with the cause."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import ROOT, assert_same_bits, files, message, read, solve
from numpy.testing import assert_allclose, assert_array_equal

xarray = pytest.importorskip("xarray")
netcdf = pytest.importorskip("netCDF4")

BARE = "output: {file: run.h5}\n"
RELEASED = ROOT / "tests/fixtures/release_0_2"


def analyse(*words, status=0, ranks=1, grid=None, datasets=None, **diagnostics):
    """The series, or the error if there is to be one."""
    settings = {"diagnostics": diagnostics, "grid": grid, "datasets": datasets}
    done = solve(BARE, "--analyze", *words, status=status, ranks=ranks, **settings)
    return read() if status == 0 else message(done)


def save(path, fields, **coordinates):
    xarray.Dataset(fields, coordinates).to_netcdf(path)


def random_run(seed):
    """The settings of a run with a random grid, and its diagnostics."""
    random = np.random.default_rng(seed)
    coordinates = ["cartesian", "cartesian", "cylindrical", "cartesian", "spherical"][seed % 5]
    grid = {
        "cells": random.permutation([random.integers(1, 4), *random.integers(5, 10, 2)]).tolist(),
        "lower": random.uniform(0.1, 0.4, 3).tolist(),
        "upper": random.uniform(1, 3, 3).tolist(),
        "order": 2 * (1 + seed % 4),
        "periodic": (random.random(3) < 0.5).tolist(),
        "coordinates": coordinates,
        "faces": {},
        "centres": {},
    }
    for axis in "xyz":
        shape = f"0.3 + s + {random.choice([0, *random.uniform(-0.4, 1, 3)])}*s^2"
        for key in ("faces", "centres")[: random.integers(3)]:
            grid[key][axis] = shape
    if coordinates == "cylindrical":
        grid["volume"] = "dV*if(x > 0.5 and z > 0, 2, 1)"
    diagnostics = {
        "total": "integral(a) + t + step",
        "middle": "median(a)",
        "peak": "argmax(a*b)",
        "layers": "mean(a*y*dy, by=y)",
        "slopes": "rms(ddx(a*b)) + rms(ddy(a)) + max(ddz(b))",
        "average": "time_mean(variance(b))",
    }
    run = {
        "grid": grid,
        "model": {"name": "advection_diffusion", "diffusivity": 0.1},
        "initial": {"a": f"random({seed})", "b": "sin(3*x + y)*z"},
        "time": {"steps": 2 if coordinates == "cartesian" else 0},
        "snapshots": {"file": "flow.h5"},
        "checkpoint": {"file": "state.h5"},
    }
    return run, diagnostics


@pytest.mark.parametrize("seed", range(8))
def test_a_snapshot_analysed_with_no_grid_gives_the_runs_own_values(seed):
    run, diagnostics = random_run(seed)
    solve(BARE, diagnostics=diagnostics, **run)
    expected = read()
    assert np.isfinite(expected["slopes"]).all()
    assert_same_bits(analyse("flow_*.h5", ranks=[1, 1, 3][seed % 3], **diagnostics), expected)
    if seed % 2 == 0:
        got = analyse("state.h5", **diagnostics)
        for name in diagnostics.keys() - {"average"}:
            assert_array_equal(got[name][0], expected[name][-1], name)


def test_files_of_the_last_release_tell_their_grid():
    expected = read(RELEASED / "run.h5")
    layers = {"spread": "rms(a)", "layers": "mean(a, by=y)"}
    for name in ("flow_000006.h5", "state.h5"):
        got = analyse(RELEASED / name, **layers)
        for result in (*layers, "time", "step"):
            assert_array_equal(got[result][0], expected[result][-1])
    # Its checkpoints record periodicity, and its snapshots do not.
    assert analyse(RELEASED / "state.h5", d="integral(ddx(a))")["d"] == pytest.approx(0, abs=1e-14)
    assert "periodic" in analyse(RELEASED / "flow_000006.h5", d="max(ddx(a))", status=2)


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        ({"cells": 4}, "has [nx, ny, nz] = [4, 5, 3] cells, not [4, 4, 4]"),
        ({"upper": 1}, "along x, it spans 0 to 2, and grid.upper is 1"),
        ({"faces": {"y": "s"}}, "along y, it has face 1 at 0.12, and the grid has it at 0.2"),
        ({"periodic": True}, "along y, it is not periodic"),
        ({"coordinates": "cylindrical"}, "its coordinates are cartesian"),
    ],
)
def test_a_grid_that_contradicts_the_file_is_refused(grid, cause):
    assert cause in analyse(RELEASED / "state.h5", grid=grid, top="max(a)", status=2)
    assert list(files()) == ["input.yaml"]


def test_rows_follow_the_times_of_all_files_in_common_units():
    def save_days(path, days, values):
        dates = np.datetime64("2000-02-28", "ns") + np.array(days) * np.timedelta64(1, "D")
        save(path, {"T": (("time", "x"), np.outer(values, [1, 1])), "h": ("x", [1, 3])}, time=dates)

    save_days("a.nc", [10, 1], [10, 0])
    save_days("b.nc", [0], [0])
    with xarray.open_dataset("b.nc") as one:
        one.isel(time=0).to_netcdf("scalar.nc")
    for first in ("b.nc", "scalar.nc"):
        got = analyse("a.nc", first, ranks=2, area="time_integral(mean(T))", both="mean(T + h)")
        assert got["time"].tolist() == [0, 1, 10]
        assert got["step"].tolist() == [0, 1, 2]
        assert got["both"].tolist() == [2, 2, 12]
        assert got["area"][-1] == 45


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
def test_reference_dates_are_compared_as_netcdf_does(calendar):
    units = [
        "hours since 1999-12-30T06:30:15Z",
        "days since 2004-3-1 0:0:0 UTC",
        "months since 2000-1-1",
    ]
    for number, text in enumerate(units):
        time = ("when", [1.5], {"units": text, "calendar": calendar})
        save(f"{number}.nc", {"T": (("when", "x"), [[1.0]])}, when=time)
    later = netcdf.date2num(netcdf.num2date(1.5, units[1], calendar), units[0], calendar)
    assert_allclose(analyse("1.nc", "0.nc", top="max(T)")["time"], [1.5, later], rtol=1e-14)
    if calendar == "standard":
        assert "cannot be compared" in analyse("[0-2].nc", top="max(T)", status=2)


def test_a_pattern_is_expanded_and_numbers_in_names_are_in_order():
    for number in (9, 10, 100):
        with h5py.File(f"flow_{number}.h5", "w") as file:
            file["T"] = [number]
    assert analyse("flow_*.h5", top="max(T)")["top"].tolist() == [9, 10, 100]
    assert "no file matches 'lost_*.h5'" in analyse("lost_*.h5", top="max(T)", status=2)
    # One process takes a list that is longer than an environment variable may be.
    solve(BARE, "--check", "--analyze", *["./" * 1000 + "flow_9.h5"] * 70, diagnostics__a="max(T)")
    with h5py.File("flow_9.h5", "r+") as file:
        file.attrs["time"] = 5.0
    assert "'flow_10.h5' has none" in analyse("flow_*.h5", a="time_mean(max(T))", status=2)


def test_plain_datasets_serve_as_coordinates_and_times():
    with h5py.File("a.h5", "w") as file:
        file.update(T=np.arange(12.0).reshape(2, 2, 3), x=[0, 2, 4, 8], y=[1, 3], time=[0.5, 0.25])
    got = analyse("a.h5", total="integral(T)")
    assert got["time"].tolist() == [0.25, 0.5]
    assert got["total"].tolist() == [280, 88]


def test_coordinates_give_the_axes_their_order_direction_and_widths():
    values = np.random.default_rng(3).random((5, 4, 3))
    data = xarray.Dataset(
        {"T": (("p", "q", "s"), values), "ends": (("s", "two"), [[7, 2.5], [2.5, 1.5], [1.5, 1]])},
        {
            "p": ("p", np.float32(100 + 0.1 * np.arange(5)), {"units": "degrees_east"}),
            "q": ("q", [40, 30, 10, 0], {"standard_name": "latitude"}),
            "s": ("s", [3, 2, 1], {"positive": "down", "bounds": "ends"}),
        },
    )
    data.to_netcdf("a.nc")
    diagnostics = {
        "map": "max(T, by=(z, y))",
        "total": "integral(T)",
        "waves": "spectrum(T, along=x)",
    }
    got = analyse("a.nc", ranks=3, grid={"cells": [5, 4, 3]}, **diagnostics)
    expected = data["T"].sortby(["q", "s"]).max("p").transpose("s", "q")
    assert_array_equal(got["map"][0], expected)
    assert_allclose(got["z"], expected["s"], rtol=1e-15)
    assert_array_equal(got["y"], expected["q"])
    total = 0.1 * np.einsum("pqs,q,s->", values, [10, 15, 15, 10], [4.5, 1, 0.5])
    assert got["total"] == pytest.approx(total, rel=1e-4)

    moved = data["p"].copy(data=data["p"] + np.float32(0.05))
    data.assign_coords(p=moved).to_netcdf("moved.nc")
    assert "'T' of 'moved.nc': along x" in analyse("a.nc", "moved.nc", a="max(T)", status=2)
    data.isel(q=[0, 2, 1, 3]).to_netcdf("mixed.nc")
    assert "'q' neither rises nor falls" in analyse("mixed.nc", a="max(T)", status=2)


@pytest.mark.parametrize("dimensions", [("sigma", "lat"), ("depth", "lon")])
def test_a_vertical_section_keeps_its_z(dimensions):
    save("a.nc", {"T": (dimensions, [[1, 3], [5, 7], [9, 11]])})
    assert analyse("a.nc", layers="mean(T, by=z)")["layers"].tolist() == [[2, 6, 10]]


def test_centres_alone_give_a_radius_that_starts_at_zero():
    save("a.nc", {"T": ("r", np.ones(7))}, r=np.float32((np.arange(7) + 0.5) / 7))
    got = analyse("a.nc", grid={"coordinates": "spherical"}, ball="integral(T)")
    assert got["ball"] == pytest.approx(4 / 3 * np.pi, rel=1e-6)


def test_openpmd_gives_a_row_for_each_iteration():
    rho = np.random.default_rng(4).random((4, 3, 2))
    mesh = {
        "axisLabels": np.array([b"x", b"y", b"z"]),
        "dataOrder": "C",
        "geometry": "cartesian",
        "gridSpacing": [1, 2, 3],
        "gridGlobalOffset": [10, 0, 0],
        "gridUnitSI": 0.5,
    }
    with h5py.File("a.h5", "w") as file:
        file.attrs.update(openPMD="1.1.0", basePath="/data/%T/", meshesPath="fields/")
        for step in (100, 20):
            group = file.create_group(f"data/{step}")
            group.attrs.update(time=step, timeUnitSI=0.25)
            group.update({"fields/rho": step * rho, "fields/E/x": rho})
            group["fields/rho"].attrs.update(mesh, unitSI=10.0, position=[0.5, 0.5, 0.5])
            group["fields/E"].attrs.update(mesh)
            group["fields/E/x"].attrs.update(unitSI=2.0, position=[0, 0.5, 0.5])
    diagnostics = {"line": "mean(rho, by=x)", "volume": "integral(1)", "div": "max(ddx(Ex))"}
    got = analyse("a.h5", datasets={"Ex": "E/x"}, grid={"periodic": True}, **diagnostics)
    assert (got["step"].tolist(), got["time"].tolist()) == ([20, 100], [5, 25])
    assert_allclose(got["line"], np.outer([200, 1000], rho.mean((1, 2))), rtol=1e-14)
    assert_array_equal(got["x"], [5.25, 5.75, 6.25, 6.75])
    assert_array_equal(got["volume"], [18, 18])
    assert_allclose(got["div"], 4 * (np.roll(rho, -1, 0) - rho).max(), rtol=1e-14)
    one = analyse("a.h5", datasets={"n": "/data/100/fields/rho"}, top="max(n)")
    assert (one["time"].tolist(), one["top"].tolist()) == ([25], [100 * rho.max() * 10])


def test_missing_cells_count_for_nothing_and_other_nans_spoil_the_result(backend):
    cases = {
        "land": ([1, 1e20, 3], "f4", {"missing_value": np.float32(1e20)}),
        "ranged": ([1, -999, 3], "f8", {"valid_range": [0.0, 10.0]}),
        "capped": ([2, 99, 6], "i2", {"valid_max": np.int16(50), "scale_factor": 0.5}),
        "blank": ([1, np.nan, 3], "f8", {"_FillValue": np.nan}),
        "spoilt": ([1, np.nan, -9], "f8", {"_FillValue": -9.0}),
    }
    with netcdf.Dataset("a.nc", "w") as file:
        file.createDimension("x", 3)
        for name, (values, dtype, attributes) in cases.items():
            fill = attributes.pop("_FillValue", None)
            variable = file.createVariable(name, dtype, "x", fill_value=fill)
            variable[:] = values
            variable.setncatts(attributes)
        file.createVariable("unwritten", "f4", "x")[::2] = [1, 3]
    with netcdf.Dataset("a.nc") as file:
        expected = {
            name: np.mean(variable[:].compressed()) for name, variable in file.variables.items()
        }
    diagnostics = {f"mean_{name}": f"mean({name})" for name in expected}
    solve(BARE, "--analyze", "a.nc", ranks=2, backend=backend, diagnostics=diagnostics)
    assert_array_equal([read()[name][0] for name in diagnostics], [2, 2, 2, 2, np.nan, 2])
    assert_array_equal(list(expected.values()), [2, 2, 2, 2, np.nan, 2])


@pytest.mark.parametrize(
    ("faces", "u", "slopes"),
    [
        ([0, 1, 2], [1, 2, 4], [1, 2, -3]),
        ([1, 2, 3], [1, 2, 4], [-3, 1, 2]),
        ([0, 1, 2, 3], [1, 2, 4, 8], [1, 2, 4]),
    ],
    ids=["lower", "upper", "all"],
)
def test_a_staggered_dimension_lies_on_faces(faces, u, slopes, backend):
    fields = {"u": ("xh", u), "unread": ("xh", u), "p": ("x", [1, 1, 1])}
    save("a.nc", fields, xh=faces, x=[0.5, 1.5, 2.5])
    settings = {"diagnostics__slope": "mean(ddx(u), by=x)", "backend": backend}
    if len(faces) == 3:
        assert "lacks the one at the" in message(
            solve(BARE, "--analyze", "a.nc", status=2, **settings)
        )
        settings["grid__periodic"] = True
    solve(BARE, "--analyze", "a.nc", ranks=2, **settings)
    assert (read()["x"].tolist(), read()["slope"].tolist()) == ([0.5, 1.5, 2.5], [slopes])


def test_a_dataset_that_is_one_longer_lies_on_faces():
    u, v = np.arange(8.0).reshape(2, 4) ** 2, np.arange(9.0).reshape(3, 3)
    with h5py.File("a.h5", "w") as file:
        file.update(u=u, v=v)
    got = analyse("a.h5", grid={"upper": [3, 2, 1]}, div="max(ddx(u) + ddy(v), by=(y, x))")
    assert_array_equal(got["div"][0], np.diff(u) + np.diff(v, axis=0))


def test_a_stagger_that_the_file_does_not_spell_out_is_refused():
    save("a.nc", {"u": ("xf", [1, 2]), "p": ("xc", [1, 2])})
    assert "'xf' is staggered" in analyse("a.nc", a="mean(u)", status=2)
    save("a.nc", {"u": ("xf", [1, 2, 3]), "p": ("x", [1, 2])}, x=[1, 0])
    assert "direction" in analyse("a.nc", a="mean(u)", status=2)
    save("b.nc", {"u": ("a", [1, 2]), "p": ("b", [1, 2])}, a=[0, 1], b=[0.5, 1.5])
    assert "c_grid_axis_shift" in analyse("b.nc", a="mean(u*p)", status=2)


def test_a_field_named_as_a_coordinate_needs_another_name():
    save("a.nc", {"z": (("depth", "y", "x"), np.full((2, 1, 3), 7.0))}, x=[1, 2, 3])
    assert "datasets: {my_z: z}" in analyse("a.nc", a="mean(z)", status=2)
    assert not Path("run.h5").exists()
    assert analyse("a.nc", a="mean(x, by=(y, z))")["a"].tolist() == [[[2, 2]]]
    assert analyse("a.nc", datasets={"height": "z"}, a="mean(height + z)")["a"] == 7.5


def test_only_a_model_makes_a_file_periodic_by_default():
    save("a.nc", {"a": ("x", np.arange(8.0))}, x=np.arange(8))
    assert "periodic" in analyse("a.nc", least="min(ddx(a))", status=2)
    got = analyse("a.nc", grid={"periodic": False}, least="min(ddx(a))")
    assert got["least"] == pytest.approx(1, rel=1e-14)
    model = {"model__name": "advection_diffusion", "diagnostics__least": "min(ddx(a))"}
    solve(BARE, "--analyze", "a.nc", grid__order=2, **model)
    assert read()["least"] == -3


def test_a_forecasts_steps_give_rows():
    values = np.arange(12.0).reshape(3, 2, 2)
    step = ("step", [0, 6, 12], {"units": "hours", "standard_name": "forecast_period"})
    valid = ("step", [24, 30, 36], {"units": "hours since 2000-01-01"})
    save("a.nc", {"T": (("step", "y", "x"), values)}, step=step)
    save("b.nc", {"T": (("step", "y", "x"), values)}, step=step, valid_time=valid)
    save("c.nc", {"T": (("time", "step", "y", "x"), values[None])}, step=step)
    for name, times in (("a.nc", step[1]), ("b.nc", valid[1]), ("c.nc", step[1])):
        got = analyse(name, top="max(T)")
        assert (got["time"].tolist(), got["top"].tolist()) == (times, [3, 7, 11])


@pytest.mark.parametrize(
    "dimensions", [("realization", "y", "x"), ("realization", "j", "i"), ("z", "realization", "x")]
)
def test_a_dimension_that_may_be_no_axis_is_refused(dimensions):
    save("a.nc", {"T": (dimensions, np.ones((3, 3, 3)))}, realization=[0, 1, 2])
    assert "nothing says that 'realization' is an axis" in analyse("a.nc", a="max(T)", status=2)
    assert not Path("run.h5").exists()
    assert analyse("a.nc", grid={"cells": 3}, a="integral(T)")["a"] == pytest.approx(3)


@pytest.mark.parametrize("dimensions", [("k", "j", "i"), ("dim_0", "dim_1", "dim_2")])
def test_dimensions_that_are_only_indices_are_in_the_order_z_y_x(dimensions):
    save("a.nc", {"T": (dimensions, np.arange(8.0).reshape(2, 2, 2))})
    assert analyse("a.nc", a="max(T, by=z)")["a"].tolist() == [[3, 7]]


@pytest.mark.parametrize("indices", [{}, {"i": [0, 1, 2]}])
def test_auxiliary_coordinates_give_the_axes(indices):
    values = np.random.default_rng(5).random((3, 3, 2))
    axes = {"x": ("i", [1, 3, 5]), "y": ("j", [25, 15, 5]), "depth": ("n", [50, 150])}
    save("a.nc", {"T": (("i", "j", "n"), values)}, **axes, **indices)
    got = analyse("a.nc", total="integral(T)", line="max(T, by=y)", middle="mean(x + y + z)")
    assert got["total"] == pytest.approx(2 * 10 * 100 * values.sum(), rel=1e-14)
    assert got["middle"] == pytest.approx(3 + 15 + 100, rel=1e-14)
    assert_array_equal(got["line"][0], values.max((0, 2))[::-1])


@pytest.mark.parametrize(
    "axes",
    [
        {"lon": (("j", "i"), [[1, 3], [2, 4]])},
        {"lon": ("i", [1, 3]), "lat": ("i", [5, 6])},
        {"distance": ("i", [1, 3])},
    ],
    ids=["curvilinear", "stations", "no axis"],
)
def test_auxiliary_coordinates_that_give_no_axis_are_refused(axes):
    save("a.nc", {"T": (("j", "i"), np.ones((2, 2)))}, **axes)
    assert "give grid.lower and grid.upper" in analyse("a.nc", a="integral(T)", status=2)
    assert analyse("a.nc", grid={"upper": 2}, a="integral(T)")["a"] == 8


def test_an_old_snapshot_of_no_steps_needs_its_coordinates():
    first = RELEASED / "flow_000000.h5"
    for grid in (None, {"periodic": False}):
        assert "grid.coordinates" in analyse(first, grid=grid, a="integral(1)", status=2)
    assert list(files()) == ["input.yaml"]
    for coordinates, volume in (("cartesian", 2), ("spherical", 8 / 3 * (1 - np.cos(1)))):
        got = analyse(first, grid={"coordinates": coordinates}, a="integral(1)")
        assert got["a"] == pytest.approx(volume, rel=1e-14)
    # Only a Cartesian run can have taken a step.
    assert_allclose(analyse(RELEASED / "flow_*.h5", a="integral(1)")["a"], [2, 2], rtol=1e-14)


def test_time_functions_refuse_a_time_that_comes_twice():
    for name, times in (("a.nc", [0, 1]), ("b.nc", [0])):
        save(name, {"T": (("time", "x"), np.ones((len(times), 2)))}, time=times)
    said = analyse("a.nc", "b.nc", ranks=2, a="time_mean(mean(T))", status=2)
    assert "'a.nc' and 'b.nc' both have the time 0" in said
    assert not Path("run.h5").exists()
