"""`when` and `times`, in outputs and snapshots."""

from pathlib import Path

import numpy as np
import pytest
from harness import assert_same_bits, message, read, solve

BURSTS = """\
grid: {cells: [12, 4, 1], upper: 2*pi}
model: {name: advection_diffusion, diffusivity: 0.01, velocity: [5, 0, 0]}
initial: {a: sin(x)}
time: {steps: 60, dt: 0.05}
diagnostics:
  here: mean(a, where=ix == 9)
  average: time_mean(here)
  steepest: max(ddx(a), where=ix == 0)
output:
  - {file: run.h5, diagnostics: [here, steepest]}
  - {file: bursts.h5, every: 2, when: here > 0.5, diagnostics: [average]}
  - {file: listed.h5, times: [2.5, 0.52, 7], diagnostics: [here]}
snapshots:
  - {file: burst.h5, every: 3, when: "max(ddx(a), where=ix == 0) > 0.8"}
  - {file: late.h5, times: [1, 3]}
checkpoint: {file: state.h5}
"""


def snapshots(stem):
    steps = sorted(int(path.stem[-6:]) for path in Path().glob(f"{stem}_*.h5"))
    if steps:
        assert Path(f"{stem}.xdmf").read_text().count("<Time ") == len(steps)
    return steps


def test_rows_and_snapshots_come_only_at_the_chosen_steps(backend):
    solve(BURSTS, backend=backend, ranks=2)
    each = read()
    bursts = [step for step in range(0, 61, 2) if each["here"][step] > 0.5]
    steep = [step for step in range(0, 61, 3) if each["steepest"][step] > 0.8]
    assert 3 < len(bursts) < 20
    assert 1 < len(steep) < 10
    assert list(read("bursts.h5")["step"]) == bursts
    means = np.cumsum(each["here"][1:] + each["here"][:-1]) / 2 / each["step"][1:]
    np.testing.assert_allclose(
        read("bursts.h5")["average"], means[np.array(bursts) - 1], atol=1e-14
    )
    assert list(read("listed.h5")["step"]) == [11, 50]
    assert snapshots("burst") == steep
    assert snapshots("late") == [20, 60]


def test_resumes_before_at_and_between_them_change_nothing(backend):
    def results():
        series = {f"{s}/{n}": v for s in ("bursts", "listed") for n, v in read(f"{s}.h5").items()}
        return series | {stem: np.array(snapshots(stem)) for stem in ("burst", "late")}

    solve(BURSTS, backend=backend)
    expected = results()
    for path in [*Path().glob("*.h5"), *Path().glob("*.xdmf")]:
        path.unlink()
    solve(BURSTS, backend=backend, time__steps=3)
    assert len(read("bursts.h5")["step"]) == 0
    for steps, ranks in ((11, 2), (20, 1), (24, 3), (41, 1), (60, 1)):
        done = solve(BURSTS, "--resume", backend=backend, time__steps=steps, ranks=ranks)
        assert done.stderr == ""
    assert_same_bits(results(), expected)


def test_a_run_that_stops_adds_no_row_or_snapshot_to_them(backend):
    solve(BURSTS, backend=backend, stop="step >= 22")
    assert read()["step"][-1] == 22
    assert list(read("listed.h5")["step"]) == [11]
    assert snapshots("late") == [20]


def test_a_resume_from_an_older_checkpoint_gives_the_same_rows_and_snapshots():
    solve(BURSTS, time__steps=14)
    older = Path("state.h5").read_bytes()
    solve(BURSTS, "--resume")
    expected = read("bursts.h5"), read("listed.h5"), snapshots("burst")
    Path("state.h5").write_bytes(older)
    solve(BURSTS, "--resume", ranks=2)
    assert_same_bits(read("bursts.h5"), expected[0])
    assert_same_bits(read("listed.h5"), expected[1])
    assert snapshots("burst") == expected[2]
    assert snapshots("late") == [20, 60]


def test_listed_times_limit_a_step_that_would_pass_them_all():
    slow = {"name": "advection_diffusion", "diffusivity": 0, "velocity": [0.01, 0, 0]}
    output = {"file": "run.h5", "times": [1, 3]}
    solve(
        BURSTS, model=slow, time={"end": 4}, output=output, snapshots=None, diagnostics={"m": "t"}
    )
    np.testing.assert_allclose(read()["time"], [1, 3])


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ({"times": [1], "every": 2}, "give only one of every, interval and times"),
        ({"times": []}, "the list is empty"),
        ({"times": ["soon"]}, "soon"),
        ({"when": "a > 0"}, "must be a single number"),
        ({"when": "max(b) > 0"}, "unknown name 'b'"),
    ],
    ids=str,
)
@pytest.mark.parametrize("section", ["output", "snapshots"])
def test_a_faulty_schedule_is_refused(section, output, cause):
    done = solve(BURSTS, status=2, **{section: {"file": "out.h5"} | output})
    assert cause in message(done)
