"""Edits of the solver's input while it runs, and kills of a long run that is being edited."""

import os
import random
import re
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    PATIENCE,
    assert_same_bits,
    children,
    command,
    kill,
    read,
    read_state,
    rows_in,
    running,
    saved_step,
    solve,
    wait_until,
)

LONG = """\
reload: true
constants: {kappa: 0.05}
grid: {cells: [6, 5, 4], upper: 2*pi}
model: {name: advection_diffusion, diffusivity: kappa, velocity: [1, 0.5, -0.25]}
initial:
  a: 1 + sin(x)*cos(y) + 0.3*sin(2*z + 1)
time: {steps: 1e9, dt: 0.001}
checkpoint: {file: state.h5, every: 50}
fields:
  A: time_mean(a)
diagnostics:
  swing: rms(a - A)
  average: time_mean(max(a))
  # More.
snapshots:
  - {file: mean.h5, every: 200, fields: [A, {day: "time_variance(a, reset=true)"}]}
output:
  - {file: run.h5, every: 5}
"""


def with_diagnostic(line, text=LONG):
    return text.replace("# More.", line + "\n  # More.")


def save(text):
    """As an editor does that writes in place."""
    Path("input.yaml").write_text(text)


def edit(run, text):
    """Saves the input, and returns the solver's notice about it."""
    save(text)
    notices = (line for line in run.stderr if "edit of" in line)
    # A busy disk may hold up the save after it has emptied the file.
    return next(line for line in notices if not text or "it is empty" not in line)


def stop(run):
    os.kill((children(run.pid) or [run.pid])[0], signal.SIGTERM)
    assert run.wait(PATIENCE) == 4


def snapshots(pattern="mean_*.h5"):
    found = {}
    for path in Path().glob(pattern):
        with h5py.File(path) as file:
            found |= {f"{path}/{name}": file[name][:] for name in ("A", "day")}
    return found


def unbroken(text, steps, **settings):
    """The series, snapshots and fields of a run in a folder of its own."""
    Path("unbroken").mkdir()
    os.chdir("unbroken")
    solve(text, time__steps=steps, **settings)
    found = read(), snapshots(), read_state()
    os.chdir("..")
    return found


@pytest.mark.parametrize("ranks", [1, 3])
def test_edits_add_and_remove_while_the_means_go_on(backend, ranks):
    added = with_diagnostic("slope: max(abs(ddx(a)))")
    more = added + "  - {file: extra.h5, every: 2, diagnostics: [swing]}\n"
    more = more.replace("snapshots:\n", "snapshots:\n  - {file: now.h5, every: 100}\n")
    with running(command(LONG, "--quiet", ranks=ranks, backend=backend)) as run:
        wait_until(lambda: rows_in() > 2)
        first = int(re.search(r"holds from step (\d+)", edit(run, added))[1])
        second = int(re.search(r"holds from step (\d+)", edit(run, more))[1])
        wait_until(lambda: rows_in("extra.h5") > 2)
        third = int(re.search(r"holds from step (\d+)", edit(run, LONG))[1])
        wait_until(lambda: read()["step"][-1] > third + 10)
        stop(run)
    series, extra = read(), read("extra.h5")
    steps = series["step"]
    assert extra["step"][0] == second
    assert third - 2 <= extra["step"][-1] < third
    assert min(Path().glob("now_*.h5")).name == f"now_{second:06}.h5"

    whole, whole_snapshots, _ = unbroken(added, int(steps[-1]), backend=backend)
    whole["slope"][(steps < first) | (steps >= third)] = np.nan
    # An output without a list does not take what another one lists.
    whole["swing"][(steps >= second) & (steps < third)] = np.nan
    for name, values in whole.items():
        np.testing.assert_array_equal(series[name], values, name)
    assert_same_bits(snapshots(), whole_snapshots)


FAULTY = {
    "unknown name 'b'": with_diagnostic("typo: mean(b)"),
    "input.yaml:": LONG + "  - {file: [\n",
    "half-saved, since it has lost 'output'": LONG[: LONG.index("output:")],
    "no line break": LONG.replace("  # More.\n", "").rstrip(),
    "give it a new name": LONG.replace("rms(a - A)", "rms(a)"),
    "'kappa' is not as it was": LONG.replace("0.05", "0.06"),
    "'time' is not as it was": LONG.replace("0.001", "0.002"),
    "was not kept from its start": with_diagnostic("late: max(time_max(a, from=0))"),
    "ghost cell": with_diagnostic("far: max(shift(a, x=9))"),
    "does not exist": LONG + "  - {file: nowhere/x.h5}\n",
    "used twice": LONG + "  - {file: state.h5}\n",
    "is empty": "",
}


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_faulty_edit_gets_a_notice_and_changes_nothing(ranks):
    with running(command(LONG, "--quiet", ranks=ranks)) as run:
        wait_until(lambda: rows_in() > 2)
        for cause, text in FAULTY.items():
            notice = edit(run, text)
            assert "goes on as it was" in notice
            assert cause in notice
        stop(run)
    series = read()
    whole, whole_snapshots, _ = unbroken(LONG, int(series["step"][-1]))
    assert_same_bits(series, whole)
    assert_same_bits(snapshots(), whole_snapshots)
    assert not list(Path().glob("*.1*"))


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_edit_that_may_be_cut_short_waits_before_it_ends_an_average(ranks):
    head, _, rest = LONG.partition("snapshots:")
    head += rest[rest.index("output:") :]
    whole = head + "snapshots: {file: peak.h5, every: 1e8, fields: [{P: time_max(a)}]}\n"
    with running(command(whole, "--quiet", ranks=ranks)) as run:
        wait_until(lambda: rows_in() > 2)
        assert "may be half-saved, and it would end the averages of 'a'" in edit(run, head)
        # The average would be refused here, if it had been dropped.
        assert "holds from step" in edit(run, with_diagnostic("top: max(time_max(a))", whole))
        assert "may be half-saved" in edit(run, head)
        notice = next(line for line in run.stderr if "edit of" in line)
        assert re.search(r"holds from step \d+, and ends the averages of 'top'", notice)
        stop(run)


def test_random_kills_during_edits_and_snapshots_lose_nothing():
    """ONEPASS_KILLS sets how many. The edits leave the same files whenever they come."""
    chance = random.Random(2)
    steps = 3000
    never = "  - {file: never.h5, when: swing < 0, diagnostics: [never]}\n"
    versions = [
        LONG,
        with_diagnostic("never: min(a)") + never,
        with_diagnostic("late: max(time_max(a, from=100))"),
        with_diagnostic("typo: mean(b)"),
    ]
    whole, whole_snapshots, fields = unbroken(LONG, steps)
    kills = reloads = 0
    while kills < int(os.environ.get("ONEPASS_KILLS", "5")) or not reloads:
        for path in [*Path().glob("*.h5"), *Path().glob("*.xdmf")]:
            path.unlink()
        while not Path("state.h5").exists() or saved_step() < steps:
            text, ranks = chance.choice(versions[:3]), chance.choice([1, 2, 3])
            with running(command(text, "--resume", ranks=ranks, time__steps=steps)) as run:
                run.stdout.readline()  # MPI has started, and the input has been read.
                save(chance.choice([other for other in versions if other != text]))
                time.sleep(chance.choice([chance.uniform(0, 1), chance.uniform(0.2, 0.3)]))
                kill(run)
                errors = run.stderr.read()
            assert "solver: " not in errors
            kills += run.returncode != 0
            reloads += "holds from step" in errors
        solve(LONG, "--resume", time__steps=steps)
        series = read()
        assert np.isnan(series.pop("late", np.nan)).all()
        assert_same_bits(series, whole)
        assert_same_bits(snapshots(), whole_snapshots)
        assert_same_bits(read_state(), fields)
    print(f"{kills} kills, {reloads} of them after a reload")
