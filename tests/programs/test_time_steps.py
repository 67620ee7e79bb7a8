"""The step that `time.cfl` chooses, where sources or outputs need a shorter one than the model."""

import numpy as np
import pytest
from harness import ROOT, assert_same_bits, message, read, read_state, saved_step, solve

# A stable step is 196 long, so the model itself would cross the whole run in one.
SLOW = """\
grid: {cells: 8}
model: {name: advection_diffusion, diffusivity: 1e-5}
initial: {T: 1}
time: {end: 100}
diagnostics: {level: mean(T)}
output: {file: run.h5, every: 1000000}
checkpoint: {file: state.h5}
"""

# Large enough for the lattice, which holds the cells with even ix, iy and iz.
STIRRED = """\
grid: {cells: [16, 17, 18]}
model: {name: advection_diffusion, diffusivity: 0.01, velocity: [1, 0, 0]}
initial: {T: 1 + 0.1*sin(2*pi*x), c: 0}
sources:
  T: if(t > 0.2, -40, -0.01)*(T - mean(T)/2)
  c: if(ix == 3 and iy == 3 and iz == 3, sin(3*t), 0)
time: {steps: 30}
diagnostics: {T_mean: true, c_total: true}
output: {file: run.h5}
checkpoint: {file: state.h5}
"""

COLD_GAS = """\
grid: {cells: [32, 1, 1], upper: 2*pi, order: 8}
model: {name: navier_stokes}
initial: {rho: 1 + 0.2*sin(x), p: 1e-4}
sources: {mx: rho, E: mx}
time: {end: 2}
diagnostics: {error: max(abs(rho - 1 - 0.2*sin(x - t^2/2))), speed: mean(u)}
output: {file: run.h5}
checkpoint: {file: state.h5}
"""


@pytest.mark.parametrize(
    ("source", "settings", "change"),
    [
        ("cos(t)", {}, np.sin(100)),
        ("cos(t)", {"model__diffusivity": 0}, np.sin(100)),
        ("(3 - mean(T))/40", {}, 2 - 2 * np.exp(-2.5)),
        ("if(abs(t - 50) < 0.2, 1, 0)", {}, 0.4),
        ("sin(2*pi*t)^2", {"time__end": 10, "output": {"file": "run.h5", "interval": 1}}, 5),
        ("t^3", {"initial__T": 0, "time__end": 2}, 4),
        # The model sets a pace here, but too slow a one, and the offset hides the error.
        ("cos(5*t)", {"model__diffusivity": 1e-3, "initial__T": 1e5}, np.sin(500) / 5),
    ],
)
def test_a_source_that_changes_is_followed(source, settings, change):
    solve(SLOW, sources={"T": source}, **settings)
    level = read()["level"]
    assert level[-1] - level[0] == pytest.approx(change, rel=2e-4)


def test_a_stiff_source_is_followed_with_no_end_to_go_by(backend):
    done = solve(SLOW, backend=backend, sources={"T": "-30*T"}, time={"steps": 500})
    assert "The sources shorten step 1 from 196" in done.stdout
    time, level = read()["time"][-1], read()["level"][-1]
    assert time > 0.3
    assert np.log(level) == pytest.approx(-30 * time, abs=2e-4)


def test_a_derivative_in_a_source_is_as_good_as_the_models_own():
    wave = {"initial__T": "1 + sin(2*pi*x)", "grid__cells": [64, 1, 1], "time__end": 0.1}
    solve(SLOW, model__diffusivity=0.5, **wave)
    expected = read_state()["T"]
    solve(SLOW, sources={"T": "0.5*lap(T)"}, model__diffusivity=0, **wave)
    np.testing.assert_allclose(read_state()["T"], expected, atol=1e-6)


@pytest.mark.parametrize("sources", [{}, {"sources": {"mx": 1, "E": "u"}, "initial__rho": 1}])
def test_a_force_on_a_gas_at_rest_shortens_the_step(sources):
    solve(COLD_GAS, **sources)
    assert read()["speed"][-1] == pytest.approx(2, rel=1e-4)
    assert np.diff(read()["time"]).max() < 0.2
    assert sources or read()["error"].max() < 1e-4


def test_a_steady_force_shortens_it_too():
    settings = {"initial__rho": 1, "sources": {"mx": "sin(x)", "E": 1}, "time__end": 0.3}
    solve(COLD_GAS, **settings | {"time": {"end": 0.3, "dt": 1e-3}})
    expected = read_state()
    solve(COLD_GAS, **settings)
    for name, values in read_state().items():
        np.testing.assert_allclose(values, expected[name], atol=1e-5)


@pytest.mark.parametrize("only", ["T", "c"])
def test_a_source_is_followed_when_it_starts_late_or_acts_in_one_cell(only):
    late = {"T": "if(t > 0.2, -40, -0.01)*T", "c": "(t > 0.2)*(ix*iy*iz == 1)*cos(90*(t - 0.2))"}
    solve(STIRRED, sources={only: late[only]}, time={"end": 0.8 if only == "c" else 0.7})
    run = read()
    if only == "T":
        assert np.log(run["T_mean"][-1]) == pytest.approx(-0.002 - 20, abs=1e-3)
    else:
        assert run["c_total"][-1] * 16 * 17 * 18 == pytest.approx(np.sin(54) / 90, rel=1e-3)


def test_shortened_steps_have_the_same_bits_on_any_ranks_and_after_a_resume():
    assert "The sources shorten" in solve(STIRRED).stdout
    expected = read() | read_state()
    solve(STIRRED, ranks=3, grid__ranks=[1, 3, 1], time__steps=11)
    solve(STIRRED, "--resume", ranks=2, grid__ranks=[1, 1, 2])
    assert_same_bits(read() | read_state(), expected)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (STIRRED, {"initial__T": "1 + x*(1 - x)", "sources__c": "(ix*iy*iz == 1)*t", "ranks": 2}),
        (
            COLD_GAS,
            {"initial__rho": "1 + x/1000", "diagnostics": {"mass": True}, "time__end": 0.01},
        ),
    ],
    ids=["scalars", "flow"],
)
def test_a_gpu_takes_the_cpus_steps(text, settings):
    assert "The sources shorten" in solve(text, backend="cpu", **settings).stdout
    expected = read() | read_state()
    solve(text, backend="cuda", **settings)
    assert_same_bits(read() | read_state(), expected)


@pytest.mark.parametrize(("name", "cells"), [("channel", 24), ("isotropic", 16)])
def test_a_resolved_run_keeps_the_stable_step(name, cells):
    text = (ROOT / "inputs" / f"{name}.yaml").read_text()
    assert "shorten" not in solve(text, constants__n=cells, time__steps=66).stdout


def test_a_source_that_allows_no_progress_asks_for_a_fixed_step():
    settings = {"sources": {"T": "-1e7*(T - cos(t))"}, "grid__cells": 1}
    assert "choose a step with time.dt" in message(solve(SLOW, status=1, **settings))
    assert saved_step() == read()["step"][-1] > 0


@pytest.mark.parametrize(
    "source", ["-1e7*T", "-1e7*(T - 1 - t)", "-1e7*(T - cos(t)) + exp(-((t - 0.5)/0.03)^2)"]
)
def test_a_stiff_source_is_refused_whether_its_field_falls_or_rises(source):
    done = solve(SLOW, status=1, sources={"T": source}, grid__cells=1)
    assert "they are stiff" in message(done)


@pytest.mark.parametrize(("width", "cfl"), [(0.03, 0.4), (0.01, 0.8)])
def test_a_narrow_pulse_raises_a_field_from_nothing(width, cfl):
    pulse = {"T": f"exp(-((t - 0.5)/{width})^2)"}
    solve(SLOW, sources=pulse, initial__T=0, grid__cells=1, time__cfl=cfl)
    assert read()["level"][-1] == pytest.approx(width * np.sqrt(np.pi), rel=1e-5)


@pytest.mark.parametrize("diffusivity", [0, 1e-5, 1e-4, 1e-2])
def test_a_time_mean_does_not_depend_on_the_interval_of_its_rows(diffusivity):
    settings = {
        "model__diffusivity": diffusivity,
        "initial__T": "sin(2*pi*x)",
        "diagnostics": {"level": "time_mean(rms(T)*cos(t/50))"},
    }
    means = set()
    for interval in (0.03, 5, 100):
        solve(SLOW, output={"file": "run.h5", "interval": interval}, **settings)
        means.add(read()["level"][-1])
    assert len(means) == 1


def test_an_interval_leaves_a_step_alone_that_the_model_limits():
    solve(SLOW, model__diffusivity=1e-4, output={"file": "run.h5", "interval": 5})
    assert saved_step() == 6  # A stable step is 19.6 long.


@pytest.mark.parametrize("diffusivity", [0, 1e-5])
def test_every_multiple_of_an_interval_gets_its_row_if_one_step_would_do(diffusivity):
    solve(
        SLOW,
        model__diffusivity=diffusivity,
        time__end=100 if diffusivity else 0.4,
        output={"file": "run.h5", "interval": 5 if diffusivity else 0.02},
    )
    time = read()["time"]
    np.testing.assert_allclose(time, np.linspace(0, time[-1], 21), rtol=1e-14)


def test_a_time_function_gets_steps_where_the_model_needs_none():
    solve(SLOW, diagnostics={"swing": "time_integral(mean(T)*cos(t/5))"})
    assert read()["swing"][-1] == pytest.approx(5 * np.sin(20), rel=1e-4)


def test_a_rate_gets_them_too():
    solve(SLOW, diagnostics={"slope": "rate(mean(T)*t^2)"})
    assert read()["slope"][-1] == pytest.approx(200 - 0.1)


def test_a_last_step_to_a_negative_pressure_is_no_result():
    settings = {"initial": {"rho": 1, "p": 1}, "sources": {"E": -1}, "time": {"steps": 999}}
    said = message(solve(COLD_GAS, status=3, **settings))
    last = said.split("at step ")[1].split(",")[0]
    assert message(solve(COLD_GAS, status=3, **settings | {"time": {"steps": int(last)}})) == said


@pytest.mark.parametrize(
    ("ending", "status"),
    [({"time__wall_limit": 1e-9}, 4), ({"stop": "t > 0.25", "output__every": 3}, 0), ({}, 0)],
    ids=["wall_limit", "stop", "steps"],
)
def test_a_time_function_has_seen_every_step_however_the_run_ends(ending, status):
    diagnostics = {"sum": "time_integral(mean(T)*t^2)"}
    solve(SLOW, status=status, diagnostics=diagnostics, time={"steps": 7, "dt": 0.1}, **ending)
    time = 0.1 * np.arange(saved_step() + 1)
    assert read()["step"][-1] == saved_step() > 0
    assert read()["sum"][-1] == pytest.approx(0.05 * np.sum(time[1:] ** 2 + time[:-1] ** 2))
