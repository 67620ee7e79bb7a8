"""The solver's numbers: order, conservation, analytic solutions and the same bits on any ranks."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import FLOW, RESUMABLE, ROOT, assert_same_bits, read, read_state, solve

WAVE = """\
constants: {kappa: 0.05}
grid: {upper: 2*pi}
model: {name: advection_diffusion, diffusivity: kappa, velocity: [1, 0.5, -0.25]}
initial: {a: exact}
time: {end: 0.2, dt: 0.002}
fields: {exact: exp(-3*kappa*t)*sin(x - t)*cos(y - t/2)*sin(z + t/4)}
diagnostics: {error: rms(a - exact)}
output: {file: run.h5, every: 1000}
"""


def last_error(text, **settings):
    solve(text, **settings)
    return read()["error"][-1]


@pytest.mark.parametrize("order", [2, 4, 6, 8])
def test_space_converges_at_its_order(backend, order):
    coarse, fine = (
        last_error(WAVE, backend=backend, grid__order=order, grid__cells=n) for n in (10, 20)
    )
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.25)


def test_time_converges_at_third_order(backend):
    coarse, fine = (
        last_error(WAVE, backend=backend, grid__order=8, grid__cells=24, time__end=1, time__dt=dt)
        for dt in (0.1, 0.05)
    )
    assert np.log2(coarse / fine) == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("order", [2, 8])
@pytest.mark.parametrize("diffusivity", [0, 3])
def test_cfl_one_is_stable_for_the_shortest_waves(order, diffusivity):
    solve(
        RESUMABLE,
        grid__order=order,
        constants__kappa=diffusivity,
        initial__a="1 + sin(1e3*(ix^2 + 7*iy^2 + 3*iz^3 + ix*iy*iz))",
        time={"steps": 200, "cfl": 1},
    )
    assert np.all(np.diff(read()["spread"]) < 1e-15)


def spectral_rates(state, viscosity, gamma=1.4, prandtl=0.71):
    """The Navier-Stokes equations as textbooks have them, with exact derivatives."""
    rho, energy = state["rho"], state["E"]
    waves = 1j * np.fft.fftfreq(len(rho), 1 / len(rho))

    def d(f, axis):
        shape = [1, 1, 1]
        shape[2 - axis] = -1
        return np.fft.ifft(np.fft.fft(f, axis=2 - axis) * waves.reshape(shape), axis=2 - axis).real

    def div(flux):
        return sum(d(flux(j), j) for j in range(3))

    u = [state[name] / rho for name in ("mx", "my", "mz")]
    p = (gamma - 1) * (energy - rho * sum(c * c for c in u) / 2)

    def tau(i, j):
        return viscosity * (d(u[i], j) + d(u[j], i) - (i == j) * 2 / 3 * div(lambda k: u[k]))

    def energy_flux(j):
        heat = viscosity * gamma / (gamma - 1) / prandtl * d(p / rho, j)
        return (energy + p) * u[j] - sum(u[i] * tau(i, j) for i in range(3)) - heat

    rates = {"rho": -div(lambda j: rho * u[j]), "E": -div(energy_flux)}
    for i, name in enumerate(("mx", "my", "mz")):
        rates[name] = -div(lambda j, i=i: rho * u[i] * u[j] + (i == j) * p - tau(i, j))
    return rates


@pytest.mark.parametrize("order", [2, 4, 6])
def test_every_term_of_the_flow_converges_to_the_equations(backend, order):
    """The viscosity is large, so a wrong viscous or heat term would stop the convergence."""
    viscosity, dt = 2, 1e-6
    errors = []
    for cells in (48, 64):
        common = {"backend": backend, "grid__cells": cells, "grid__order": order, "diagnostics": {}}
        solve(FLOW, **common, model__viscosity=viscosity, time={"steps": 0, "dt": dt})
        before = read_state()
        solve(FLOW, "--resume", **common, model__viscosity=viscosity, time={"steps": 1, "dt": dt})
        after = read_state()
        first, last = (spectral_rates(state, viscosity) for state in (before, after))
        errors.append(
            [np.std((after[f] - before[f]) / dt - (first[f] + last[f]) / 2) for f in last]
        )
    np.testing.assert_allclose(np.log(np.divide(*errors)) / np.log(64 / 48), order, atol=0.3)


def test_a_shear_wave_decays_as_known(backend):
    solve(
        FLOW,
        backend=backend,
        grid={"cells": [1, 32, 1], "upper": "2*pi", "order": 8},
        initial={"rho": 2, "u": "1e-4*sin(y)", "p": 3},
        time={"end": 5},
        diagnostics={"kinetic_energy": True, "dissipation": True, "enstrophy": True},
    )
    series = read()
    energy = 0.5e-8 * np.exp(-0.02 * series["time"])
    np.testing.assert_allclose(series["kinetic_energy"], energy, rtol=1e-7)
    np.testing.assert_allclose(series["enstrophy"], energy, rtol=1e-7)
    np.testing.assert_allclose(series["dissipation"], 0.02 * energy, rtol=1e-7)
    assert series["time"][-1] == 5


def test_builtins_of_a_beltrami_flow(backend):
    solve(
        FLOW,
        backend=backend,
        grid={"cells": [1, 1, 32], "upper": "2*pi", "order": 8},
        initial={"rho": 2, "u": "sin(z)", "v": "cos(z)", "p": 70},
        time={"steps": 0},
        diagnostics=dict.fromkeys(("helicity", "max_mach", "mass", "total_energy"), True),
    )
    got = [read()[name][0] for name in ("helicity", "max_mach", "mass", "total_energy")]
    volume = (2 * np.pi) ** 3
    np.testing.assert_allclose(got, [1, 1 / 7, 2 * volume, 176 * volume], rtol=1e-8)


@pytest.mark.parametrize("order", [2, 8])
def test_the_flow_conserves_to_round_off(backend, order):
    totals = {f"{name}_total": f"integral({name})" for name in ("rho", "mx", "my", "mz", "E")}
    solve(FLOW, backend=backend, grid__order=order, time__steps=50, diagnostics=totals)
    for name in totals:
        np.testing.assert_allclose(read()[name], read()[name][0], rtol=2e-15, atol=2e-14)


@pytest.mark.parametrize("text", [RESUMABLE, FLOW], ids=["heat", "flow"])
def test_any_decomposition_gives_the_same_bits(backend, text, monkeypatch):
    # Long enough along y for an interior that overlaps the exchange, and with blocks along z that
    # are thinner than their halo.
    common = {"backend": backend, "grid__cells": [9, 70, 5], "time__steps": 4}
    solve(text, **common)
    expected = read() | read_state()
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    for ranks, cuts in [(2, [1, 2, 1]), (3, None), (4, [2, 1, 2]), (7, [1, 1, 7])]:
        solve(text, **common, ranks=ranks, grid__ranks=cuts)
        assert_same_bits(read() | read_state(), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("text", [RESUMABLE, FLOW], ids=["heat", "flow"])
def test_the_cpu_and_the_gpu_agree_to_the_bit(text):
    solve(text, backend="cpu")
    expected = read() | read_state()
    solve(text, backend="cuda")
    assert_same_bits(read() | read_state(), expected)


@pytest.mark.parametrize("kind", ["<f8", ">f4", "<i2"])
def test_initial_fields_come_from_hdf5(backend, kind):
    values = np.arange(9 * 10 * 12).reshape(9, 10, 12)
    with h5py.File("start.h5", "w") as file:
        file["group/a"] = values.astype(kind)
    source = {"file": "start.h5", "dataset": "/group/a"}
    solve(RESUMABLE, backend=backend, ranks=2, initial__a=source, time__steps=0)
    np.testing.assert_array_equal(read_state()["a"], values)


@pytest.mark.parametrize("path", sorted((ROOT / "inputs").glob("*.yaml")), ids=lambda p: p.stem)
def test_every_shipped_input_runs(backend, path):
    solve(path.read_text(), backend=backend, grid__cells=16, time__steps=3)
    series = [read(file) for file in Path().glob("*.h5") if "state" not in file.name]
    assert series
    for datasets in series:
        assert datasets["step"][-1] > 0
        assert all(np.isfinite(values[-1]).all() for values in datasets.values())
