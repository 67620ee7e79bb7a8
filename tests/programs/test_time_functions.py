"""Outputs that sample more often than they write, and reset=."""

import h5py
import numpy as np
import pytest
from harness import assert_same_bits, message, read, solve, tool

AVERAGED = """\
grid: {cells: [8, 6, 5], upper: 2*pi}
model: {name: advection_diffusion, diffusivity: 0.3, velocity: [3, 2, -1]}
initial: {a: 1 + sin(x)*cos(y) + 0.3*sin(2*z + 1)}
time: {steps: 31, dt: 0.01}
diagnostics:
  P: rms(a, by=z)
  slope: rate(P)
  whole: time_mean(P)
  window: time_mean(P, reset=true)
  piece: time_integral(P, reset=true, from=0.115)
  peak: time_max(P, reset=true)
  scatter: time_variance(P)
output: {file: run.h5, interval: 0.095, sample: {every: 4}}
checkpoint: {file: state.h5}
"""
ROWS = [0, 10, 19, 29, 31]


def text(attribute):
    return attribute.decode() if isinstance(attribute, bytes) else attribute


@pytest.mark.parametrize(
    ("sample", "steps"),
    [
        ({"every": 4}, range(0, 31, 4)),
        ({"interval": 0.065}, [7, 13, 20, 26]),
        ("rows", []),
        (None, range(31)),
    ],
    ids=str,
)
def test_time_functions_run_over_the_samples_and_the_rows(backend, sample, steps):
    solve(AVERAGED, backend=backend, output={"file": "all.h5"})
    solve(AVERAGED, backend=backend, output__sample=sample)
    series, each = read(), read("all.h5")
    assert list(series["step"]) == ROWS
    seen = np.union1d(ROWS, steps).astype(int)

    def integral(first, last):
        part = seen[(seen >= first) & (seen <= last)]
        heights = (each["P"][part[1:]] + each["P"][part[:-1]]) / 2
        return np.diff(each["time"][part]) @ heights

    for row, (before, step) in enumerate(zip(ROWS, ROWS[1:], strict=False), start=1):
        previous = seen[seen < step][-1]
        expected = {
            "slope": (each["P"][step] - each["P"][previous]) / (0.01 * (step - previous)),
            "whole": integral(0, step) / (0.01 * step),
            "window": integral(before, step) / (0.01 * (step - before)),
            "piece": integral(max(before, 12), step) if step >= 12 else np.nan,
            "peak": each["P"][seen[(seen >= before) & (seen <= step)]].max(axis=0),
        }
        for name, values in expected.items():
            np.testing.assert_allclose(series[name][row], values, rtol=1e-13, err_msg=name)
    np.testing.assert_array_equal(series["window"][0], each["P"][0])


@pytest.mark.parametrize("end", [{}, {"stop": "step == 19"}], ids=["steps", "stop"])
def test_a_last_snapshot_between_samples_has_its_own_step_and_a_resume_forgets_it(backend, end):
    fields = [{"A": "time_mean(a)"}, {"W": "time_mean(a, reset=true)"}]
    sets = {"snapshots": {"file": "m.h5", "every": 12, "sample": "rows", "fields": fields}}
    sets["backend"] = backend

    def snapshot(name):
        with h5py.File(name) as file:
            return {key: file[key][:] for key in ("A", "W", "A_time_bounds", "W_time_bounds")}

    solve(AVERAGED, **sets, time__steps=36)
    unbroken = snapshot("m_000036.h5")
    solve(AVERAGED, **sets, **end, time__steps=36 if end else 19, ranks=2)
    last, before = snapshot("m_000019.h5"), snapshot("m_000012.h5")
    np.testing.assert_allclose(last["W_time_bounds"], [0.12, 0.19])
    np.testing.assert_allclose(19 * last["A"], 12 * before["A"] + 7 * last["W"], atol=1e-12)
    solve(AVERAGED, "--resume", **sets, time__steps=36, ranks=3)
    assert_same_bits(snapshot("m_000036.h5"), unbroken)


def test_they_survive_resumes_at_samples_at_rows_and_between(backend):
    solve(AVERAGED, backend=backend)
    expected = read()
    solve(AVERAGED, backend=backend, time__steps=5, ranks=2)
    for steps, ranks in ((10, 1), (12, 3), (14, 1), (31, 1)):
        solve(AVERAGED, "--resume", backend=backend, time__steps=steps, ranks=ranks)
    assert_same_bits(read(), expected)


def test_a_series_says_which_statistic_each_row_holds_and_over_which_time(backend):
    solve(AVERAGED, backend=backend, diagnostics__twice="2*whole")
    series = read()
    with h5py.File("run.h5") as file:
        methods = {name: data.attrs.get("cell_methods") for name, data in file.items()}
        assert text(file["window"].attrs["time_bounds"]) == "window_time_bounds"
        assert "bounds" not in file["time"].attrs
    assert {name: text(method) for name, method in methods.items() if method} == {
        "whole": "time: mean",
        "window": "time: mean",
        "piece": "time: sum",
        "peak": "time: maximum",
        "scatter": "time: variance",
    }
    starts = {"whole": [0] * 5, "window": [0, *ROWS[:-1]], "piece": [0, 10, 12, 19, 29]}
    for name, steps in starts.items():
        np.testing.assert_allclose(series[f"{name}_time_bounds"].T, 0.01 * np.array([steps, ROWS]))
    assert "bounds" not in tool("csv", "run.h5").stdout + tool("show", "run.h5").stdout
    assert "whole_time_bounds[1]" in tool("csv", "run.h5", "whole_time_bounds").stdout


def test_the_time_has_bounds_while_all_statistics_share_them():
    def bounds():
        with h5py.File("run.h5") as file:
            return text(file["time"].attrs.get("bounds", ""))

    both = {"m": "time_mean(mean(a))", "v": "time_variance([min(a), max(a)])"}
    solve(AVERAGED, diagnostics=both, time__steps=5)
    assert bounds() == "m_time_bounds"
    solve(AVERAGED, "--resume", diagnostics=both, time__steps=12)
    assert bounds() == "m_time_bounds"
    solve(AVERAGED, "--resume", diagnostics=both | {"late": "time_max(max(a))"})
    assert bounds() == ""
    np.testing.assert_allclose(read()["late_time_bounds"][:, 0], [0, 0.1, 0.16, 0.16, 0.16])


def test_a_diagnostic_may_have_the_name_of_bounds():
    solve(AVERAGED, diagnostics={"m": "time_mean(t)", "m_time_bounds": "step"})
    assert list(read()["m_time_bounds"]) == ROWS


NOISY = """\
grid: {cells: [6, 1, 1]}
model: {name: advection_diffusion, diffusivity: 0}
initial: {a: 1}
sources: {a: 1 - a + 4*(random(step) - 0.5)}
time: {steps: 20000, dt: 0.25}
diagnostics:
  level: time_mean(mean(a), from=5)
  error: time_error(mean(a), from=5)
stop: error < 0.01
output: {file: run.h5, every: 20}
checkpoint: {file: state.h5}
"""


def test_a_run_stops_once_its_mean_has_converged_even_through_resumes(backend):
    solve(NOISY, backend=backend)
    series = read()
    # The kicks' mean has a variance of 16/12 for each cell and step, and the level follows it.
    assert series["step"][-1] == pytest.approx(16 / 12 / 6 / 0.01**2, rel=0.4)
    assert np.isnan(series["error"][1])
    assert series["error"][-1] < 0.01 <= np.nanmin(series["error"][:-1])
    assert series["level"][-1] == pytest.approx(1, abs=0.03)
    solve(NOISY, backend=backend, time__steps=333, ranks=3)
    solve(NOISY, "--resume", backend=backend, time__steps=1111, ranks=2)
    solve(NOISY, "--resume", backend=backend)
    assert_same_bits(read(), series)


def test_a_time_mean_does_not_depend_on_the_rows_of_any_part():
    solve(AVERAGED, output={"file": "all.h5"})
    solve(AVERAGED, output={"every": 7}, time__steps=9, ranks=2)
    solve(AVERAGED, "--resume", output={"interval": 0.13})
    series, each = read("input.h5"), read("all.h5")
    assert list(series["step"]) == [0, 7, 13, 26, 31]
    names = ("whole", "slope")
    assert_same_bits({n: series[n] for n in names}, {n: each[n][series["step"]] for n in names})


def test_an_end_on_a_sample_may_be_raised():
    solve(AVERAGED)
    expected = read()
    solve(AVERAGED, time={"dt": 0.01, "end": 0.24})
    solve(AVERAGED, "--resume")
    assert_same_bits(read(), expected)


def test_a_reset_mean_that_is_added_lacks_only_the_row_that_it_missed_a_part_of():
    solve(AVERAGED)
    whole = read()["window"]
    solve(AVERAGED, time__steps=14, diagnostics__window=None)
    solve(AVERAGED, "--resume")
    assert np.isnan(read()["window"][:3]).all()
    np.testing.assert_array_equal(read()["window"][3:], whole[3:])


def test_a_mean_that_is_added_may_not_have_missed_a_sample():
    solve(AVERAGED, time__steps=17)
    late = {"diagnostics__late": "time_mean(P, from=0.15)"}
    assert "later than 0.16" in message(solve(AVERAGED, "--resume", **late, status=2))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"output__sample": 5}, "rows, {every: STEPS} or {interval: TIME}"),
        ({"output__sample": {"evry": 5}}, "did you mean 'every'"),
        ({"output__sample": {"every": 5, "interval": 1}}, "not both"),
        ({"output__sample": {"every": 0}}, "sample.every"),
        ({"diagnostics__window": "time_mean(P, reset=10)"}, "true or false"),
        ({"diagnostics__slope": "rate(P, reset=true)"}, "no argument 'reset'"),
    ],
    ids=str,
)
def test_bad_input_is_named(change, cause):
    assert cause in message(solve(AVERAGED, **change, status=2))


def test_samples_that_nothing_sees_are_pointed_out():
    assert "none is in 'run.h5'" in solve(AVERAGED, diagnostics={"P": "rms(a, by=z)"}).stderr
    assert list(read()["step"]) == ROWS
