"""A run touches only its own files, and a resumed one says what it cannot do."""

import random
import shutil
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    PATIENCE,
    RESUMABLE,
    ROOT,
    assert_same_bits,
    assert_starts,
    command,
    files,
    message,
    read,
    read_state,
    rows_in,
    running,
    saved_step,
    solve,
    wait_until,
)

CLOCK = """\
grid: {cells: 2}
model: {name: advection_diffusion}
initial: {a: 1}
time: {steps: 10, dt: 1}
diagnostics: {clock: t}
output: {file: run.h5}
checkpoint: {file: state.h5}
"""


def copy_format_1():
    shutil.copytree(ROOT / "tests/fixtures/format_1", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("other", [{"grid__cells": 4}, {}], ids=["other grid", "same input"])
def test_another_runs_series_is_renamed_and_not_continued(other):
    solve(CLOCK)
    said = solve(CLOCK, **other, time__steps=50, checkpoint__file="other.h5").stderr
    assert "renamed 'run.h5', which was in the way, to 'run.1.h5'" in said
    others = Path("run.h5").read_bytes()
    said = solve(CLOCK, "--resume", time__steps=12, ranks=2).stderr
    assert said.count("belongs to another run") == said.count("'run.2.h5'") == 1
    assert Path("run.2.h5").read_bytes() == others
    assert list(read()["step"]) == [11, 12]
    assert solve(CLOCK, "--resume", time__steps=13).stderr == ""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("[6, 5, 4]", "[7, 5, 4]"),
        ("state.h5", "other.h5"),
        ("% 5", "% 4"),
        ("kappa: 0.01", "kappa: 1"),
    ],
)
def test_format_1_tells_another_runs_series_by_its_input(old, new):
    copy_format_1()
    solve(None, time__steps=20, checkpoint=None)
    with h5py.File("run.h5", "r+") as file:
        del file.attrs["run_id"]
        file.attrs["input"] = Path("input.yaml").read_text().replace(old, new)
    others = Path("run.h5").read_bytes()
    assert "another run" in solve(None, "--resume", time__steps=8).stderr
    assert Path("run.2.h5").read_bytes() == others


def test_a_format_1_checkpoint_resumes_its_own_series_twice_but_no_new_runs():
    copy_format_1()
    old, state = read(), Path("state.h5").read_bytes()
    # The second time, the series has finished past the checkpoint, so a copy of it is kept.
    kept = "onepass: renamed 'run.h5', which was in the way, to 'run.1.h5'\n"
    for spelling, said in (("./run.h5", ""), ("run.h5", kept)):
        assert solve(None, "--resume", time__steps=12, output__file=spelling).stderr == said
        assert_starts(old, read())
        Path("state.h5").write_bytes(state)
    solve(None, time__steps=12)
    Path("state.h5").write_bytes(state)
    assert "another run" in solve(None, "--resume", time__steps=12).stderr


def test_a_series_is_continued_however_it_is_named():
    text = CLOCK.replace("clock: t", "clock: t, mean: time_mean(clock)")
    solve(text, output__every=3)
    Path("folder").mkdir()
    Path("link.h5").symlink_to("run.h5")
    names = ["./run.h5", "folder/../link.h5", str(Path("run.h5").absolute()), "folder/moved.h5"]
    for steps, name in enumerate(names, start=12):
        if "moved" in name:
            Path("run.h5").rename(name)
        assert (
            solve(text, "--resume", output={"file": name, "every": 3}, time__steps=steps).stderr
            == ""
        )
    assert list(read(names[-1])["mean"]) == [0, 1.5, 3, 4.5, 6, 7.5]


def test_a_missing_series_is_reported():
    solve(CLOCK)
    Path("run.h5").unlink()
    assert "'run.h5' is missing" in solve(CLOCK, "--resume", time__steps=12).stderr


def replace_series():
    Path("new").write_text("mine")
    Path("new").rename("run.h5")


@pytest.mark.parametrize("meddle", [Path("run.h5").unlink, replace_series])
def test_a_series_that_goes_away_is_saved_again(meddle):
    with running(command(CLOCK, time__steps=10**12)) as run:
        wait_until(lambda: rows_in() > 0)
        meddle()
        wait_until(lambda: h5py.is_hdf5("run.h5"))
        run.send_signal(signal.SIGUSR1)
        assert run.wait(PATIENCE) == 4
        assert run.stderr.read().count("saved there again") == 1
    with h5py.File("run.h5") as file:
        np.testing.assert_array_equal(file["clock"], np.arange(saved_step() + 1))
    if meddle is replace_series:
        assert Path("run.1.h5").read_text() == "mine"


@pytest.mark.parametrize("removed", [True, False], ids=["removed", "moved"])
def test_a_folder_that_goes_away_is_an_error(removed):
    Path("out").mkdir()
    with running(command(CLOCK, output__file="out/run.h5", time__steps=10**12)) as run:
        wait_until(Path("out/run.h5").exists)
        Path("out").rename("moved")
        if removed:
            shutil.rmtree("moved", ignore_errors=True)
        assert run.wait(PATIENCE) == 1
        assert "'out/run.h5': it was removed, moved or replaced" in run.stderr.read()
    assert removed or rows_in("moved/run.h5") > 0


def test_a_series_that_is_overwritten_is_an_error():
    with running(command(CLOCK, time__steps=10**12, output__every=10**11)) as run:
        wait_until(lambda: rows_in() > 0)
        Path("run.h5").write_text("mine")
        run.send_signal(signal.SIGUSR1)
        assert run.wait(PATIENCE) == 1
        assert "'run.h5': it was overwritten" in run.stderr.read()
    assert Path("run.h5").read_text() == "mine"


def test_a_checkpoint_overwrites_no_file_that_took_its_place():
    with running(command(CLOCK, time__steps=10**12)) as run:
        wait_until(lambda: rows_in() > 0)
        Path("state.h5").write_text("mine")
        Path("state.h5.lock").unlink()
        run.send_signal(signal.SIGUSR1)
        assert run.wait(PATIENCE) == 4
        assert "'state.1.h5'" in run.stderr.read()
    assert Path("state.1.h5").read_text() == "mine"
    assert read_state()["a"].shape == (2, 2, 2)


def test_a_flipped_bit_in_a_checkpoint_is_refused_or_harmless():
    solve(RESUMABLE, grid__cells=2)
    expected = read() | read_state()
    solve(RESUMABLE, grid__cells=2, time__steps=10)
    state, series = Path("state.h5").read_bytes(), Path("run.h5").read_bytes()
    assert b"GCOL" not in state  # HDF5's heap of strings, which has no checksum.
    places = [state.index(word) for word in (b"onepass-state", b"advection", b"total spread")]
    places += random.Random(1).sample([at for at, byte in enumerate(state) if byte], 6)
    for at in places:
        Path("state.h5").write_bytes(state[:at] + bytes([state[at] ^ 4]) + state[at + 1 :])
        Path("run.h5").write_bytes(series)
        with running(command(None, "--resume", grid__cells=2)) as run:
            if run.wait(PATIENCE) == 0 and at not in places[:3]:
                assert_same_bits(read() | read_state(), expected)
            else:
                assert run.returncode == 2
                assert "cannot resume from the checkpoint" in run.stderr.read()


@pytest.mark.parametrize(
    "added",
    [
        {"diagnostics__m": "time_mean(clock, from=0)"},
        {"diagnostics__m": "1 + time_integral(clock, from=10)"},
        {"stop": "time_mean(clock, from=5) > 99"},
    ],
    ids=str,
)
def test_a_time_mean_cannot_begin_before_the_resume(added):
    solve(CLOCK)
    before = files()
    assert "later than 10" in message(solve(CLOCK, "--resume", time__steps=12, **added, status=2))
    assert files() == before


def test_a_time_mean_may_begin_after_the_resume():
    solve(CLOCK)
    added = {"diagnostics__late": "time_mean(clock, from=11)", "diagnostics__m": "time_mean(clock)"}
    said = solve(CLOCK, "--resume", time__steps=12, **added).stderr
    assert said.count("\n") == 1
    assert "'m': its time function is new, and leaves out the rows up to step 10" in said
    assert read()["late"][-1] == read()["m"][-1] == 11.5


def test_a_time_mean_that_was_left_out_cannot_be_put_back():
    both = {"diagnostics__m": "time_mean(clock)", "diagnostics__r": "rate(clock)"}
    solve(CLOCK, **both)
    for steps in (11, 12):
        solve(CLOCK, "--resume", time__steps=steps)
    said = message(solve(CLOCK, "--resume", time__steps=14, **both, ranks=2, status=2))
    assert "'m': its time function was left out" in said
    solve(CLOCK, "--resume", time__steps=14, diagnostics__r="rate(clock)")
    np.testing.assert_array_equal(read()["r"][10:], [1, np.nan, np.nan, np.nan, 1])


@pytest.mark.parametrize("kept", ["mean", "slope"])
def test_a_time_mean_and_its_derivative_cannot_begin_apart(kept):
    mean = {"value": "time_mean(mean(a, by=y))", "enabled": kept == "mean"}
    slope = {"value": "ddy(U)", "enabled": kept == "slope"}
    solve(RESUMABLE, diagnostics__U=mean, diagnostics__S=slope)
    both = {"diagnostics__U": mean["value"], "diagnostics__S": slope["value"], "time__steps": 22}
    assert "must begin together" in message(solve(RESUMABLE, "--resume", **both, status=2))
    solve(RESUMABLE, "--resume", time__steps=22, diagnostics__N="time_mean(ddy(mean(a, by=y)))")


def test_a_diagnostic_that_no_output_takes_is_named():
    settings = {"diagnostics__idle": "max(a)", "output__diagnostics": ["clock"]}
    assert "in no output    'idle'" in solve(CLOCK, "--check", **settings).stdout
    assert solve(CLOCK, **settings, ranks=2).stderr.count("no output lists 'idle'") == 1


def test_changes_that_a_resume_ignores_are_named():
    text = CLOCK.replace("{a: 1}", "{a: 2*level}") + "constants: {level: 1, other: 1}\n"
    solve(text)
    same = solve(text, "--resume", time__steps=11, constants__other=2, initial__a="2 * level")
    assert "initial" not in same.stdout
    said = solve(text, "--resume", time__steps=12, constants__level=2).stdout
    assert "'initial' has changed, but is not used" in said
    said = solve(text, "--resume", time__steps=12, diagnostics__peak="max(a)").stdout
    assert "No row is added for 'peak'" in said
    assert "initial" not in said
