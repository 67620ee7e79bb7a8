"""The files as h5py, xarray and h5dump see them, and the rows in them."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    HEAT,
    RESUMABLE,
    call,
    read,
    read_state,
    solve,
    tool,
)

LAYOUT = {
    "time": ("float64", ("time",)),
    "step": ("int64", ("time",)),
    "spread": ("float64", ("time",)),
    "warm": ("int64", ("time",)),
    "layers": ("float64", ("time", "z")),
    "peak_index": ("int64", ("time", "axis")),
    "peak_position": ("float64", ("time", "axis")),
    "pdf": ("int64", ("time", "pdf_bin")),
    "pdf_edges": ("float64", ("pdf_edge",)),
    "pdf_outside": ("int64", ("time", "outside")),
}


@pytest.mark.parametrize("engine", ["h5netcdf", "netCDF4"])
def test_xarray_sees_names_dimensions_and_units(engine):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip(engine)
    solve(HEAT)
    with xarray.open_dataset("run.h5", engine=engine.lower()) as series:
        assert {n: (series[n].dtype.name, series[n].dims) for n in LAYOUT} == LAYOUT
        sizes = {"time": 21, "z": 9, "axis": 3, "pdf_bin": 8, "pdf_edge": 9, "outside": 3}
        assert dict(series.sizes) == sizes | {"time_bound": 2}
        assert series["spread"].attrs["units"] == "K"


def test_attributes_describe_the_run():
    solve(HEAT, ranks=2)
    with h5py.File("run.h5") as file:
        root, spread = dict(file.attrs), dict(file["spread"].attrs)
    expected = {"format_version": 1, "input": HEAT, "backend": "cpu", "ranks": 2}
    assert {key: root[key] for key in expected} == expected
    assert root["version"] in tool("--version").stdout
    assert (spread["expression"], spread["long_name"]) == ("rms(excess)", "Spread of a")
    if shutil.which("h5dump"):
        assert 'DATASET "spread"' in call("h5dump", "run.h5").stdout


def test_the_last_row_is_what_numpy_makes_of_the_state(backend):
    solve(RESUMABLE, backend=backend, ranks=3)
    series, a = read(), read_state()["a"]
    last = {name: values[-1] for name, values in series.items()}
    spacing = 2 * np.pi / np.array([12, 10, 9])
    index = np.unravel_index(a.argmax(), a.shape)[::-1]
    counts, edges = np.histogram(a, 8, (0, 2))
    shifted = [np.roll(a, -m, 2) - np.roll(a, m, 2) for m in (1, 2)]
    spread = series["spread"]
    expected = {
        "total": a.sum() * spacing.prod(),
        "spread": np.sqrt(np.mean((a - 1) ** 2)),
        "peak": a.max(),
        "peak_index": index,
        "peak_position": (np.array(index) + 0.5) * spacing,
        "warm": np.sum(a > 1),
        "layers": a.mean(axis=(1, 2)),
        "pdf": counts,
        "pdf_outside": [np.sum(a < 0), np.sum(a > 2), 0],
        "slope": np.abs(8 * shifted[0] - shifted[1]).max() / 12 / spacing[0],
        "average": np.mean(spread[1:] + spread[:-1]) / 2,
        "change": (spread[-1] - spread[-2]) / 0.01,
    }
    for name, value in expected.items():
        np.testing.assert_allclose(last[name], value, rtol=1e-12, err_msg=name)
    np.testing.assert_array_equal(series["pdf_edges"], edges)


def test_round_off_neither_doubles_nor_skips_rows():
    solve(HEAT, grid__cells=2, time={"dt": 0.01, "end": 100}, output__interval=0.1)
    np.testing.assert_array_equal(read()["step"], np.arange(0, 10001, 10))
    assert read()["time"][-1] == 100


def test_outputs_share_out_the_diagnostics():
    outputs = [
        {"file": "run.h5", "every": 8},
        {"file": "pdf.h5", "interval": 0.075, "diagnostics": ["pdf"]},
    ]
    solve(HEAT, time={"dt": 0.01, "end": 0.205}, output=outputs)
    assert list(read()["step"]) == [0, 8, 16, 21]
    assert list(read("pdf.h5")["step"]) == [0, 8, 15, 21]
    assert read()["time"][-1] == 0.205
    assert "pdf" not in read()
    assert "total" not in read("pdf.h5")


def test_the_row_that_meets_stop_is_the_last(backend):
    solve(HEAT, backend=backend, ranks=2, stop="spread < 0.535", output__every=3, time__steps=999)
    spread = read()["spread"]
    assert spread[-1] < 0.535 <= spread[-2]


def test_files_in_the_way_are_renamed():
    for steps in (1, 2, 3):
        solve(RESUMABLE, time__steps=steps)
    assert [read(name)["step"][-1] for name in ("run.1.h5", "run.2.h5", "run.h5")] == [1, 2, 3]
    kept = {f"{stem}{number}.h5" for stem in ("run", "state") for number in ("", ".1", ".2")}
    assert {path.name for path in Path().iterdir()} == kept | {"input.yaml"}
