"""Points from the input, in the solver and under --analyze."""

from pathlib import Path

import numpy as np
import pytest
from harness import HEAT, assert_same_bits, message, read, solve, tool

POINTS = (
    HEAT.replace(
        "diagnostics:\n",
        """diagnostics:
  wake: values(a, of=rake)
  sheet: values(grad(excess), of=cut)
  mean_wake: time_mean(values(a, of=mast))
  outflow: integral(dot(grad(a), normal), of=shell)
""",
    )
    + """\
points:
  mast: {at: [[1 + t, 2, 3]]}
  rake: {line: {from: [0, 0, 0], to: [2*pi, 2*pi, 2*pi], count: 25}, order: 4}
  cut: {plane: {origin: [0, 0, 1], edges: [[6, 0, 0], [0, 6, 1]], count: [5, 4]}}
  shell: {sphere: {centre: [3, 3, 3], radius: 2, count: 50}}
checkpoint: {file: state.h5}
"""
)


@pytest.mark.parametrize("periodic", [True, [True, False, True]], ids=["periodic", "walls"])
def test_a_run_has_the_same_bits_on_any_ranks_and_under_analysis(periodic, backend):
    settings = {"grid__periodic": periodic, "backend": backend, "output__every": 10}
    if periodic is not True:
        settings |= {"boundaries": {"y": {"a": 1}}, "model__velocity": [1, 0, 0]}
    solve(POINTS, snapshots={"file": "flow.h5", "every": 10}, **settings)
    run = read()
    x, y, z = (run[f"wake_{axis}"][0] for axis in "xyz")
    initial = 1 + np.sin(x) * np.cos(y) + 0.3 * np.sin(2 * z + 1)
    np.testing.assert_allclose(run["wake"][0], initial, atol=0.05)
    assert run["sheet"].shape == (3, 4, 5, 3)
    assert run["sheet_y"].shape == (3, 4, 5)
    np.testing.assert_allclose(run["mean_wake_x"][:, 0], 1 + run["time"])
    solve(POINTS, ranks=4, output__file="ranks.h5", **settings)
    assert_same_bits(read("ranks.h5"), run)
    saved = sorted(Path().glob("flow_*.h5"))
    solve(POINTS, "--analyze", *saved, ranks=2, output__file="again.h5", **settings)
    for name in ("wake", "sheet", "outflow"):
        np.testing.assert_array_equal(read("again.h5")[name], run[name])


def test_a_resume_keeps_averages_and_notices_points_that_were_moved():
    solve(POINTS, output__file="whole.h5")
    solve(POINTS, time__steps=8)
    moved = solve(POINTS, "--resume", points__shell__sphere__radius=1, status=2)
    assert "'outflow' is not defined as it was" in message(moved)
    solve(POINTS, "--resume")
    assert_same_bits(read(), read("whole.h5"))


def test_a_point_outside_the_domain_is_one_error_with_its_line():
    said = message(solve(POINTS, ranks=3, points__mast__at=[[1, 2, 7]], status=2))
    assert "points 'mast': point 0 is outside the domain: it has z=7" in said


def test_plot_draws_rakes_and_planes_against_distance():
    pytest.importorskip("matplotlib")
    solve(POINTS, time__steps=2)
    tool("plot", "run.h5", "-o", "all.svg")
    drawn = Path("all.svg").read_text()
    assert "distance along the line" in drawn
    assert "distance along edge 2" in drawn
    assert "wake_x" not in drawn
