"""Other people's solvers, and the README."""

import numpy as np
import pytest
from harness import BIN, ROOT, call, launcher, read, solve, tool

DIAGNOSTICS = ROOT / "examples/heat/diagnostics.yaml"


def built(name):
    if not (BIN / name).exists():
        pytest.skip(f"{name} is not in this build")
    return BIN / name


def check_heat_series():
    series = read("heat.h5")
    dx = 2 * np.pi / 48
    amplitude = (1 - 1.6 * np.sin(dx / 2) ** 2) ** series["step"]
    np.testing.assert_allclose(series["energy"], np.pi**2 * amplitude**2, rtol=1e-12)
    np.testing.assert_allclose(series["steepest"], amplitude, rtol=0.01)
    profile = np.outer(amplitude, np.abs(np.sin(series["y"]))) / np.sqrt(2)
    np.testing.assert_allclose(series["profile"], profile, rtol=1e-11)
    assert series["error"].max() < 1e-13
    assert list(series["step"]) == [0, 10, 20, 30, 40, 50]


@pytest.mark.parametrize("name", ["heat_cpp", "heat_c", "heat_fortran"])
def test_the_heat_solvers_record_their_known_solution(name):
    for ranks in (1, 3):
        call(*launcher(ranks), built(name), DIAGNOSTICS)
        check_heat_series()
    assert call(*launcher(2), built(name), "absent.yaml", status=1).stderr.count("absent.yaml") == 1


def check_channel_series():
    """The closed forms of the discrete flow, and then how near they are to the smooth one's."""
    series = read("channel.h5")
    faces = np.tanh(2 * np.linspace(-1, 1, 49)) / np.tanh(2)
    z, dz, dx = (faces[1:] + faces[:-1]) / 2, np.diff(faces), 2 * np.pi / 32
    envelope = 0.1 * (1 - faces**2) ** 2
    stress = -envelope[1:] * envelope[:-1] / 2 * np.sin(dz) / dz * np.sin(dx) / dx
    np.testing.assert_allclose(series["z"], z, rtol=0, atol=1e-15)
    np.testing.assert_allclose(series["U"], [1 - z**2], rtol=0, atol=1e-14)
    np.testing.assert_allclose(series["bulk_velocity"], 2 / 3 + np.sum(dz**3) / 24, rtol=1e-13)
    np.testing.assert_allclose(series["wall_shear"], 0.01 * (2 - dz[0] / 2), rtol=1e-12)
    np.testing.assert_allclose(series["reynolds_stress"], [stress], rtol=0, atol=1e-15)
    assert series["divergence"][0] < 1e-13

    np.testing.assert_allclose(series["bulk_velocity"], 2 / 3, rtol=1e-3)
    np.testing.assert_allclose(series["wall_shear"], 0.02, rtol=2e-3)
    np.testing.assert_allclose(series["reynolds_stress"], [-0.005 * (1 - z**2) ** 4], atol=1e-4)
    return series


def test_the_channel_gives_its_closed_forms_with_the_same_bits_on_any_ranks():
    runs = []
    for ranks in (1, 5):
        call(*launcher(ranks), built("channel"), ROOT / "examples/channel/diagnostics.yaml")
        runs.append(check_channel_series())
    for name in ("bulk_velocity", "wall_shear", "divergence", "reynolds_stress"):
        np.testing.assert_array_equal(runs[0][name], runs[1][name])


def test_the_amrex_program_agrees_with_amrex():
    said = call(built("multifab"), "cells=24", "box=16").stdout
    assert "Before the regrid, 0 of 30 results differ" in said
    assert "After the regrid, 0 of 30 results differ" in said


@pytest.mark.gpu
def test_device_memory_needs_no_nvcc():
    assert call(built("device_memory")).stdout.endswith("= 500500\n")


def test_the_readme_input_gives_the_readme_plot():
    text = (ROOT / "README.md").read_text().split("```yaml\n")[1].split("```")[0]
    solve(text, time__steps=5)
    series = read("wave.h5")
    spreading = (1 + 4 * 0.05 * series["time"]) ** -1.5
    np.testing.assert_allclose(series["peak"], 5 * spreading, rtol=0.01)
    tool("plot", "wave.h5", "peak", "sensor", "profile", "-o", "wave.png")
