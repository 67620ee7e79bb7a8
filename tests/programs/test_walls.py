"""The solver between walls and on stretched axes: closed forms, conservation, bits and refusals."""

import itertools

import numpy as np
import pytest
from harness import ROOT, assert_same_bits, files, message, read, read_state, solve

STRETCHED = "(1 + tanh(2*s - 1)/tanh(1))/2"
COUETTE = (ROOT / "inputs" / "couette.yaml").read_text()

SLAB = f"""\
grid:
  cells: [1, 16, 1]
  periodic: [true, false, true]
  faces: {{y: {STRETCHED}}}
model: {{name: advection_diffusion, diffusivity: 1}}
boundaries:
  y: {{fixed: [1, 0], mixed: [null, -2]}}
initial: {{fixed: fixed_exact, mixed: mixed_exact, closed: closed_exact}}
time: {{end: 0.05}}
fields:
  fixed_exact: 1 - y + exp(-pi^2*t)*sin(pi*y)
  mixed_exact: exp(-pi^2*t/4)*cos(pi*y/2) - 2
  closed_exact: exp(-pi^2*t)*cos(pi*y)
diagnostics:
  fixed_error: max(abs(fixed - fixed_exact))
  mixed_error: max(abs(mixed - mixed_exact))
  closed_error: max(abs(closed - closed_exact))
output: {{file: run.h5, every: 100000}}
"""

# Walls on a stretched y and a uniform z, so also edges; x is periodic and uniform.
DUCT = f"""\
grid:
  cells: [9, 12, 7]
  periodic: [true, false, false]
  faces: {{y: {STRETCHED}}}
time: {{steps: 20}}
output: {{file: run.h5}}
checkpoint: {{file: state.h5}}
"""
HEAT_DUCT = f"""{DUCT}\
model: {{name: advection_diffusion, diffusivity: 0.05, velocity: [1, 0, 0]}}
boundaries:
  y: {{a: [1, 0]}}
  z: {{a: 0.5}}
initial: {{a: sin(2*pi*x + 3*y)*z, b: 2 + cos(2*pi*x + 5*z)*y}}
diagnostics: {{b_total: true, slope: "mean(ddy(a)^2 + ddz(b)^2, by=y)"}}
"""
FLOW_DUCT = f"""{DUCT}\
model: {{name: navier_stokes, viscosity: 0.02}}
boundaries:
  y: {{u: [-0.2, 0.5], w: 0.1, T: [3, null]}}
  z: {{v: [0, 0.3], T: 2.5}}
initial:
  rho: 1 + 0.2*sin(2*pi*x + 2*y)*cos(3*z)
  u: 0.3 + sin(2*pi*x)*cos(3*y)*z
  v: 0.4*cos(2*pi*x)*sin(3*y + z)
  w: 0.2*cos(2*pi*x + y)
  p: 3 + 0.3*y*z
diagnostics: {{mass: true, total_energy: true, enstrophy: true}}
"""
both_models = pytest.mark.parametrize("text", [HEAT_DUCT, FLOW_DUCT], ids=["heat", "flow"])


def last_row(text, **settings):
    solve(text, **settings)
    return {name: values[-1] for name, values in read().items()}


def order_of(name, coarse, fine, exact=0):
    return np.log2((coarse[name] - exact) / (fine[name] - exact))


def along(axis, value, others):
    return [value if name == axis else others for name in "xyz"]


def test_conduction_converges_with_each_kind_of_wall(backend):
    coarse, fine = (
        last_row(SLAB, backend=backend, grid__cells=[1, n, 1], diagnostics__fixed_flux_y_upper=True)
        for n in (16, 32)
    )
    for name in ("fixed_error", "mixed_error", "closed_error"):
        assert fine[name] < 2e-3
        assert order_of(name, coarse, fine) == pytest.approx(2, abs=0.15)
    flux = -1 - np.pi * np.exp(-(np.pi**2) * 0.05)
    assert order_of("fixed_flux_y_upper", coarse, fine, flux) == pytest.approx(2, abs=0.3)


def test_couette_flow_reaches_its_closed_form(backend):
    coarse, fine = (
        last_row(
            COUETTE, backend=backend, grid__cells=[1, n, 1], time__end=30, output__file="run.h5"
        )
        for n in (8, 16)
    )
    assert fine["u_error"] < 1e-8
    assert fine["T_error"] < 5e-5
    assert order_of("T_error", coarse, fine) > 1.95
    conduction, work = 0.1 * 3.5 / 0.71 * 0.2, 0.1
    assert fine["wall_shear_u_y_lower"] == pytest.approx(0.1, rel=1e-7)
    assert fine["wall_heat_flux_y_lower"] == pytest.approx(-conduction - work / 2, rel=1e-6)
    assert fine["wall_heat_flux_y_upper"] == pytest.approx(conduction - work / 2, rel=1e-6)


@pytest.mark.parametrize(("axis", "speed"), [("x", "w"), ("y", "u"), ("z", "v")])
def test_a_developing_couette_flow_converges_on_every_axis(axis, speed):
    exact = f"1e-4*({axis} + exp(-0.1*pi^2*t)*sin(pi*{axis}))"
    coarse, fine = (
        last_row(
            FLOW_DUCT,
            grid={
                "cells": along(axis, n, 1),
                "periodic": along(axis, False, True),
                "faces": {axis: STRETCHED},
            },
            model__viscosity=0.1,
            boundaries={axis: {speed: [0, 1e-4]}},
            initial={"rho": 1, "p": 1, speed: exact},
            time={"end": 0.5},
            diagnostics={"error": f"1e4*max(abs({speed} - {exact}))"},
        )
        for n in (12, 24)
    )
    assert fine["error"] < 2e-3
    assert order_of("error", coarse, fine) == pytest.approx(2, abs=0.2)


def test_every_field_converges_in_the_cells_at_a_wall():
    """Sound, shear and heat in two dimensions. Every third centre is one of the coarser grid."""
    states = []
    for n in (15, 45, 135):
        solve(
            FLOW_DUCT,
            grid__cells=[3, n, 1],
            grid__centres={"y": STRETCHED},
            model__viscosity=0.05,
            boundaries={"y": {"T": [1, None]}},
            initial={
                "rho": 1,
                "u": "0.3*sin(2*pi*x)*sin(pi*y)^4",
                "v": "0.3*cos(2*pi*x)*sin(pi*y)^4",
                "p": 1,
            },
            time={"end": 0.4, "cfl": 0.8 if n > 45 else 0.2},
            diagnostics={"mass": True},
            output__every=100000,
        )
        states.append(read_state())
    for name in ("rho", "mx", "my", "E"):
        coarse, fine = (
            np.abs(a[name] - b[name][:, 1::3]).max() for a, b in itertools.pairwise(states)
        )
        assert np.log(coarse / fine) / np.log(3) > 1.85, name


@pytest.mark.parametrize(("faces", "order"), [(None, 6), ({"x": "s + 0.05*sin(2*pi*s)"}, 2)])
def test_a_periodic_axis_keeps_its_order_unless_it_is_stretched(faces, order):
    coarse, fine = (
        last_row(
            SLAB,
            grid={"cells": [n, 3, 1], "periodic": [True, False, True], "order": 6, "faces": faces},
            model={"name": "advection_diffusion", "diffusivity": 0.01, "velocity": [1, 0, 0]},
            boundaries=None,
            fields={"exact": "exp(-0.04*pi^2*t)*sin(2*pi*(x - t))"},
            initial={"a": "exact"},
            time={"end": 0.1, "dt": 2e-4},
            diagnostics={"error": "rms(a - exact)"},
        )
        for n in (16, 32)
    )
    assert order_of("error", coarse, fine) == pytest.approx(order, abs=0.2)


@pytest.mark.parametrize("order", [2, 8])
def test_what_no_wall_lets_through_is_conserved(backend, order):
    common = {"backend": backend, "grid__order": order, "time__steps": 60}
    solve(FLOW_DUCT, **common)
    np.testing.assert_allclose(read()["mass"], read()["mass"][0], rtol=2e-15)
    assert np.ptp(read()["total_energy"]) > 1e-3
    common["grid__faces__x"] = "s + 0.05*sin(2*pi*s)"
    solve(FLOW_DUCT, **common, boundaries=None)
    for name in ("mass", "total_energy"):
        np.testing.assert_allclose(read()[name], read()[name][0], rtol=2e-15)
    solve(HEAT_DUCT, **common)
    np.testing.assert_allclose(read()["b_total"], read()["b_total"][0], rtol=2e-15)


@pytest.mark.parametrize("cells", [2, 24])
@pytest.mark.parametrize("viscosity", [0, 3])
def test_cfl_one_is_stable_in_the_smallest_cells(cells, viscosity):
    noise = "1e-6*sin(1e3*(iy + 1)^2)"
    common = {
        "grid__cells": [1, cells, 1],
        "grid__faces__y": "s" if viscosity == 0 else "tanh(3*(2*s - 1))",
        "time": {"steps": 400, "cfl": 1},
    }
    solve(
        FLOW_DUCT,
        **common,
        model__viscosity=viscosity,
        boundaries={"y": {"T": 1}},
        initial={"rho": 1, "p": 1, "v": noise},
        diagnostics={"noise": "rms(v)"},
    )
    assert read()["noise"].max() < 2e-6
    solve(
        HEAT_DUCT,
        **common,
        boundaries={"y": {"a": 0}},
        initial={"a": noise},
        diagnostics={"noise": "rms(a)"},
    )
    assert np.all(np.diff(read()["noise"]) <= 0)


@both_models
def test_any_decomposition_gives_the_same_bits(backend, text):
    # Along y, blocks with an interior that overlaps the exchange; along z, blocks of one cell.
    common = {"backend": backend, "grid__cells": [5, 100, 4], "time__steps": 4}
    solve(text, **common)
    expected = read() | read_state()
    for cuts in ([1, 3, 1], [1, 1, 3], [3, 1, 1]):
        solve(text, **common, ranks=3, grid__ranks=cuts)
        assert_same_bits(read() | read_state(), expected)


@pytest.mark.gpu
@both_models
@pytest.mark.parametrize("order", [2, 4, 6, 8])
@pytest.mark.parametrize("periodic", [[True, False, False], False])
def test_the_cpu_and_the_gpu_agree_to_the_bit(text, order, periodic):
    common = {"grid__order": order, "grid__periodic": periodic, "grid__cells": [37, 12, 7]}
    if text == HEAT_DUCT and not periodic:
        common["model__velocity"] = 0
    solve(text, **common, backend="cpu")
    expected = read() | read_state()
    solve(text, **common, backend="cuda")
    assert_same_bits(read() | read_state(), expected)


def test_diagnostics_see_extrapolated_ghosts_whatever_the_wall_holds(backend):
    row = last_row(
        HEAT_DUCT,
        backend=backend,
        initial__a="3*y - 2*z",
        time__steps=0,
        diagnostics={"miss": "max(abs(ddy(a) - 3) + abs(ddz(a) + 2))"},
    )
    assert row["miss"] < 1e-10


@both_models
def test_a_resumed_run_has_the_bits_of_an_unbroken_one(text):
    solve(text)
    expected = read() | read_state()
    solve(text, time__steps=7)
    solve(text, "--resume")
    assert_same_bits(read() | read_state(), expected)
    for change in ({"boundaries__z": None}, {"boundaries": None}):
        done = solve(text, "--resume", **change, time__steps=30, status=2)
        assert "it has boundaries [" in message(done)


@pytest.mark.parametrize(
    ("text", "old", "new", "cause"),
    [
        (HEAT_DUCT, "z: {a: 0.5}", "x: {a: 0.5}", ":11: boundaries.x: this axis is periodic"),
        (HEAT_DUCT, "12, 7]", "12, 1]", ":11: boundaries.z: this axis has one cell"),
        (HEAT_DUCT, "z: {a: 0.5}", "top: {a: 0.5}", ":11: boundaries.top: unknown key"),
        (HEAT_DUCT, "{a: 0.5}", "{c: 0.5}", ":11: boundaries.z.c: unknown key"),
        (HEAT_DUCT, "{a: 0.5}", "{a: [1, 2, 3]}", ":11: boundaries.z.a: expected one value, or"),
        (HEAT_DUCT, "{a: 0.5}", "{a: x}", ":11: boundaries.z.a: 'x' is not a constant"),
        (HEAT_DUCT, "[1, 0, 0]", "[1, 0, 2]", ":8: model.velocity.2: it must be 0 along z"),
        (FLOW_DUCT, "v: [0, 0.3]", "w: [0, 0.3]", ":11: boundaries.z.w.1: it must be 0, since"),
        (FLOW_DUCT, "T: 2.5", "T: 0", ":11: boundaries.z.T: it must be above 0"),
        (FLOW_DUCT, "T: 2.5", "rho: 1", ":11: boundaries.z.rho: unknown key"),
    ],
    ids=range(10),
)
def test_a_bad_boundary_is_refused_before_anything_is_written(text, old, new, cause):
    assert f"input.yaml{cause}" in message(solve(text.replace(old, new), status=2))
    assert list(files()) == ["input.yaml"]
