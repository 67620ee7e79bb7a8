"""`sources`, and a new run from a checkpoint's fields."""

import shutil

import h5py
import numpy as np
import pytest
from harness import (
    FLOW,
    RESUMABLE,
    assert_same_bits,
    files,
    message,
    read,
    read_state,
    solve,
)

# Nothing moves or diffuses, so all the error is the time step's. Each source reads the other field.
MANUFACTURED = """\
grid: {cells: [6, 4, 1]}
model: {name: advection_diffusion}
initial: {a: a_exact, b: b_exact, idle: x}
fields:
  a_exact: sin(3*t + x)
  b_exact: exp(-t)*(1 + y)
sources:
  a: 3*cos(3*t + x) + b^2 - b_exact^2
  b: -b + mean(a) - mean(a_exact)
time: {end: 1}
diagnostics:
  error: max(abs(a - a_exact) + abs(b - b_exact))
  drift: max(abs(idle - x))
output: {file: run.h5, every: 1000}
"""

POISEUILLE = """\
grid:
  cells: [1, 8, 1]
  periodic: [true, false, true]
  faces: {y: tanh(2*s - 1)/tanh(1)}
model: {name: navier_stokes, viscosity: 0.5}
boundaries: {y: {T: 2}}
initial: {rho: 1, p: 2}
sources: {mx: 1, E: u}
time: {end: 16}
diagnostics:
  u_error: max(abs(u - (1 - y^2)))
  T_error: max(abs(T - 2 - 0.71/(3*3.5)*(1 - y^4)))
  wall_shear_u_y_lower: true
output: {file: run.h5, every: 100000}
"""

# A reduction, a derivative that reaches past the scheme's own halo, the clock and a diagnostic.
FORCED = FLOW.replace("upper: 2*pi", "upper: 2*pi, order: 2") + (
    "sources:\n"
    "  mx: rho*(1 - mean(u))/2 + 0.1*t*kinetic_energy\n"
    "  E: 0.1*shift(ddx(p), x=2) + (random(step) - 0.5)*dt\n"
)
WALLS = {"grid__periodic": [True, False, True], "grid__faces": {"y": "6*s + s^2"}}
both_grids = pytest.mark.parametrize("grid", [{}, WALLS], ids=["periodic", "walls"])


def last_row(text, **settings):
    solve(text, **settings)
    return {name: values[-1] for name, values in read().items()}


def test_a_manufactured_solution_is_of_third_order_in_time():
    coarse, fine = (last_row(MANUFACTURED, time__dt=dt) for dt in (0.04, 0.02))
    assert fine["error"] < 2e-5
    assert np.log2(coarse["error"] / fine["error"]) == pytest.approx(3, abs=0.1)
    assert fine["drift"] == 0


@pytest.mark.parametrize(("rate", "total"), [("x", 0.5), ("2*t", 1), ("step", 1.5), ("dt", 0.25)])
def test_a_source_follows_the_clock_through_other_names(rate, total):
    row = last_row(
        MANUFACTURED,
        time__dt=0.25,
        sources={"idle": "late"},
        fields__late="indirect",
        diagnostics={"indirect": f"mean({rate})", "gain": "mean(idle - x)"},
    )
    assert row["gain"] == pytest.approx(total, abs=1e-14)


def test_poiseuille_flow_converges_on_a_stretched_grid():
    coarse, fine = (last_row(POISEUILLE, grid__cells=[1, n, 1]) for n in (8, 16))
    for name in ("u_error", "T_error"):
        assert fine[name] < 1e-2
        assert np.log2(coarse[name] / fine[name]) == pytest.approx(2, abs=0.2)
    assert fine["wall_shear_u_y_lower"] == pytest.approx(1, rel=1e-6)


def test_a_derivative_in_a_source_sees_the_stages_own_halo():
    solve(RESUMABLE)
    expected = read_state()["a"]
    source = "kappa*lap(a) - ddx(a) - 0.5*ddy(a) + 0.25*ddz(a)"
    solve(RESUMABLE, ranks=2, model={"name": "advection_diffusion"}, sources={"a": source})
    np.testing.assert_allclose(read_state()["a"], expected, rtol=0, atol=1e-14)


@both_grids
def test_sources_give_the_same_bits_on_any_ranks_and_after_a_resume(grid):
    solve(FORCED, **grid)
    expected = read() | read_state()
    solve(FORCED, ranks=3, grid__ranks=[3, 1, 1], time__steps=5, **grid)
    solve(FORCED, "--resume", ranks=4, grid__ranks=[1, 2, 2], **grid)
    assert_same_bits(read() | read_state(), expected)


def test_a_rank_with_no_cells_takes_part_in_the_sources():
    expected = last_row(MANUFACTURED, time__dt=0.1)
    assert last_row(MANUFACTURED, ranks=2, grid__ranks=[1, 1, 2], time__dt=0.1) == expected


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("text", "settings"),
    [
        (FORCED, {"ranks": 2, "diagnostics": {"mass": True}}),
        (FLOW, {"sources": {"mx": 0.5, "mz": "ddy(mx)"}, "diagnostics": {"mass": True}, **WALLS}),
        (RESUMABLE, {"initial__b": "x", "sources": {"b": "a*t - mean(b)"}, "diagnostics": None}),
    ],
    ids=["flow", "walls", "scalars"],
)
def test_sources_give_the_cpus_bits_on_a_gpu(text, settings):
    solve(text, backend="cpu", **settings)
    expected = read() | read_state()
    solve(text, backend="cuda", **settings)
    assert_same_bits(read() | read_state(), expected)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("u: 1", "sources.u: a source needs a stored field, and those are 'rho', 'mx'"),
        ("mx: rhoo", "sources.mx: unknown name 'rhoo'"),
        ("mx: 1 +", "sources.mx: "),
        ("mx: time_mean(mass)", "has no value in a cell"),
        ("mx: time_mean(rho)", "a source cannot use"),
        ("mx: [1, 2]", "sources.mx: a source must be a scalar"),
    ],
)
def test_a_bad_source_is_refused_before_anything_is_written(source, cause):
    said = message(solve(f"{FLOW}sources:\n  {source}\n", status=2))
    assert "input.yaml:14: " in said
    assert cause in said
    assert list(files()) == ["input.yaml"]


def test_a_resume_refuses_other_sources():
    solve(RESUMABLE, sources={"a": "kappa*warm"}, time__steps=3)
    before = files()
    for change in ({}, {"sources": {"a": "kappa*warm"}, "diagnostics__warm": "count(a > 2)"}):
        assert "its sources differ" in message(solve(RESUMABLE, "--resume", status=2, **change))
    assert files() == before


@pytest.mark.parametrize("text", [RESUMABLE, FLOW], ids=["heat", "flow"])
def test_a_new_run_starts_from_a_checkpoints_fields(text):
    solve(text, time__steps=9)
    expected = read_state()
    solve(text, time__steps=4)
    shutil.move("state.h5", "start.h5")
    solve(text, ranks=2, initial="start.h5", time__steps=2)
    shutil.move("start.h5", "elsewhere.h5")
    solve(text, "--resume", initial="start.h5", time__steps=5)
    assert_same_bits(read_state(), expected)
    assert read()["step"].tolist() == [0, 1, 2, 3, 4, 5]
    assert read()["time"][0] == 0


def test_a_checkpoint_serves_other_parameters_but_no_other_shape():
    solve(FLOW, checkpoint__file="start.h5", time__steps=2)
    solve(FLOW, initial="start.h5", model__viscosity=0.5, time__steps=0, **WALLS)
    assert_same_bits(read_state(), read_state("start.h5"))

    def refusal(text, **settings):
        before = files()
        said = message(solve(text, status=2, **{"initial": "start.h5"} | settings))
        assert files() == before
        return said

    assert "it has shape [10, 12, 14]" in refusal(FLOW, grid__cells=[10, 12, 14])
    assert "used twice" in refusal(FLOW, initial="state.h5")
    assert "cannot read 'lost.h5'" in refusal(FLOW, initial="lost.h5")
    with h5py.File("start.h5", "r+") as file:
        file["fields/mx"][3, 4, 5] += 1e-9
    assert "'/fields/mx' of 'start.h5': it fails its checksum" in refusal(FLOW)
    with h5py.File("start.h5", "r+") as file:
        del file["fields/E"]
    assert "cannot read 'E' of 'start.h5'" in refusal(FLOW)
