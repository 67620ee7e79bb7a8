"""Maps, slices, joint histograms and spectra on their way through the solver's files."""

import h5py
import pytest
from harness import (
    assert_same_bits,
    assert_starts,
    command,
    files,
    message,
    read,
    rows_in,
    running,
    saved_step,
    solve,
    tool,
    wait_until,
)

ARRAYS = """\
grid: {cells: [8, 6, 5], upper: 2*pi}
model: {name: advection_diffusion, diffusivity: 0.3, velocity: [3, 2, -1]}
initial: {a: 1 + sin(x)*cos(y) + 0.3*sin(2*z + 1)}
time: {steps: 13, dt: 0.01}
diagnostics:
  map: mean(a, by=(x, z))
  cut: slice(a, y=1)
  warm: count(a > 1, by=(y, x))
  given: mean(ddx(a), by=(y, bin(a, bins=9, min=0.1, max=4, log=true)))
  joint: histogram(a, ddx(a), bins=(4, 3), min=(0, -1), max=(2, 1), by=(z, y))
  power: spectrum(a, along=x, by=y)
  mean_joint: time_mean(joint, reset=true)
  mean_power: time_mean(power)
  change: rate(map)
output: {file: run.h5, every: 5, sample: {every: 2}}
checkpoint: {file: state.h5}
"""
DIMENSIONS = {
    "map": ("x", "z"),
    "cut": ("z", "x"),
    "warm": ("y", "x"),
    "given": ("y", "given_bin"),
    "joint": ("z", "y", "joint_bin", "joint_bin2"),
    "joint_outside": ("z", "y", "outside"),
    "power": ("y", "power_k"),
    "mean_joint": ("z", "y", "mean_joint_bin", "mean_joint_bin2"),
}


@pytest.mark.parametrize(("engine", "module"), [("h5netcdf", "h5netcdf"), ("netcdf4", "netCDF4")])
def test_xarray_names_every_dimension(engine, module):
    pytest.importorskip(module)
    solve(ARRAYS)
    expected = read()
    with pytest.importorskip("xarray").open_dataset("run.h5", engine=engine) as run:
        assert {name: run[name].dims[1:] for name in DIMENSIONS} == DIMENSIONS
        assert set(run.dims) <= set(run.coords)
        assert_same_bits({name: run[name].values for name in run.variables}, expected)


def test_a_resume_keeps_their_bits_and_refuses_another_shape(backend):
    solve(ARRAYS, backend=backend)
    expected = read()
    solve(ARRAYS, backend=backend, time__steps=3, ranks=3)
    before = files()
    turned = {"diagnostics__cut": "slice(a, x=1)"}
    assert "'cut'" in message(solve(ARRAYS, "--resume", **turned, status=2))
    assert files() == before
    solve(ARRAYS, "--resume", backend=backend, time__steps=8, ranks=2)
    solve(ARRAYS, "--resume", backend=backend)
    assert_same_bits(read(), expected)


def test_large_rows_and_their_means_survive_a_kill():
    settings = {
        "grid__cells": [256, 256, 1],
        "time__dt": 1e-4,
        "diagnostics": {"map": "slice(a, z=1)", "mean": "time_mean(map)"},
        "checkpoint__every": 7,
    }
    with running(command(ARRAYS, **settings, time__steps=10**9)):
        wait_until(lambda: rows_in() > 2)
    killed, steps = read(), saved_step() + 6
    tool("repair", "run.h5")
    with h5py.File("run.h5") as file:
        assert_same_bits({name: data[:] for name, data in file.items()}, killed)
    solve(ARRAYS, "--resume", **settings, time__steps=steps)
    resumed = read()
    solve(ARRAYS, **settings, time__steps=steps)
    assert_same_bits(resumed, read())
    assert_starts({"mean": killed["mean"][:2]}, {"mean": resumed["mean"]})
