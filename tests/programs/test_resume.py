"""A resumed run has the datasets of an unbroken one."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    FLOW,
    HEAT,
    RESUMABLE,
    assert_same_bits,
    files,
    message,
    read,
    read_state,
    saved_step,
    solve,
)

SCHEDULES = [{"every": 1}, {"every": 3}, {"interval": 0.045}]


def results():
    return read() | read_state()


@pytest.mark.parametrize("text", [RESUMABLE, FLOW], ids=["heat", "flow"])
@pytest.mark.parametrize("schedule", SCHEDULES, ids=str)
def test_parts_on_other_rank_counts_make_the_unbroken_run(backend, text, schedule):
    common = {"backend": backend, "output": {"file": "run.h5"} | schedule}
    solve(text, **common, time__steps=20)
    expected = results()
    solve(text, **common, time__steps=7, ranks=2)
    solve(text, "--resume", **common, time__steps=12, ranks=3)
    solve(text, "--resume", **common, time__steps=20)
    assert_same_bits(results(), expected)
    with h5py.File("run.h5") as file:
        assert "steps: 7" in file.attrs["part_1_input"]
        assert (file.attrs["part_2_ranks"], file.attrs["ranks"]) == (3, 1)


@pytest.mark.gpu
def test_a_run_may_change_its_back_end():
    solve(FLOW)
    expected = results()
    solve(FLOW, backend="cpu", time__steps=5)
    solve(FLOW, "--resume", backend="cuda")
    assert_same_bits(results(), expected)


def test_rows_after_the_checkpoint_are_not_repeated():
    solve(RESUMABLE)
    expected = results()
    solve(RESUMABLE, time__steps=10)
    shutil.copy("state.h5", "at_10.h5")
    solve(RESUMABLE, "--resume", time__steps=14)
    shutil.copy("at_10.h5", "state.h5")
    solve(RESUMABLE, "--resume")
    assert_same_bits(results(), expected)


def test_an_end_on_a_whole_step_may_be_raised():
    solve(RESUMABLE, time={"dt": 0.01, "end": 0.6})
    expected = results()
    solve(RESUMABLE, time={"dt": 0.01, "end": 0.35})
    solve(RESUMABLE, "--resume", time={"dt": 0.01, "end": 0.6})
    assert_same_bits(results(), expected)


def test_without_a_checkpoint_yet_it_starts_from_the_beginning():
    assert "no checkpoint yet" in solve(RESUMABLE, "--resume").stdout
    assert len(read()["step"]) == 21
    assert "checkpoint" in message(solve(HEAT, "--resume", status=2))


@pytest.mark.parametrize("ending", [{}, {"stop": "step >= 5"}], ids=["steps", "stop"])
def test_resuming_a_finished_run_changes_nothing(ending):
    solve(RESUMABLE, **ending)
    before = files()
    solve(RESUMABLE, "--resume", **ending)
    assert files() == before


def test_added_and_removed_diagnostics_keep_their_columns():
    solve(RESUMABLE)
    whole = read()
    solve(RESUMABLE, time__steps=10)
    changes = {"total": None, "warm": None, "pdf": None, "cold": "count(a < 1)", "a_max": True}
    solve(RESUMABLE, "--resume", **{f"diagnostics__{k}": v for k, v in changes.items()})
    series = read()
    early = series["step"] <= 10
    expected = {
        "spread": whole["spread"],
        "total": np.where(early, whole["total"], np.nan),
        "warm": np.where(early, whole["warm"], -1),
        "pdf": np.where(early[:, None], whole["pdf"], -1),
        "cold": np.where(early, -1, 12 * 10 * 9 - whole["warm"]),
        "a_max": np.where(early, np.nan, whole["peak"]),
    }
    assert_same_bits({name: series[name] for name in expected}, expected)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"diagnostics__total": "sum(a)"}, "'total'"),
        ({"fields__excess": "a - 2"}, "not defined as it was"),
        ({"constants__level": 2}, "'warm'"),
        ({"grid__cells": [12, 10, 8]}, "grid.cells [12, 10, 9]"),
        ({"constants__kappa": 1}, "model.diffusivity"),
        ({"initial__b": 0}, "model.fields"),
    ],
    ids=str,
)
def test_a_different_run_is_refused_and_nothing_changes(change, named):
    text = RESUMABLE.replace("a > 1", "a > level").replace("0.05}", "0.05, level: 1}")
    solve(text, time__steps=10)
    before = files()
    assert named in message(solve(text, "--resume", **change, status=2))
    assert files() == before


def spoil_a_value(file):
    file["fields/a"][1, 2, 3] += 1e-9


def spoil_the_step(file):
    file.attrs.modify("step", 9)


@pytest.mark.parametrize("spoil", [spoil_a_value, spoil_the_step])
def test_a_damaged_checkpoint_is_refused(spoil):
    solve(RESUMABLE, time__steps=10)
    with h5py.File("state.h5", "r+") as file:
        spoil(file)
    before = files()
    assert "checksum" in message(solve(RESUMABLE, "--resume", ranks=2, status=2))
    assert files() == before


def test_a_cut_checkpoint_is_refused():
    solve(RESUMABLE, time__steps=10)
    assert saved_step() == 10
    Path("state.h5").write_bytes(Path("state.h5").read_bytes()[:5000])
    assert "state.h5" in message(solve(RESUMABLE, "--resume", status=2))


def test_a_reader_may_hold_the_files_across_a_resume():
    solve(RESUMABLE)
    expected = results()
    solve(RESUMABLE, time__steps=10)
    with h5py.File("run.h5", "r") as held, h5py.File("state.h5", "r"):
        solve(RESUMABLE, "--resume")
        assert len(held["step"]) == 11
    assert_same_bits(results(), expected)


def test_an_older_checkpoint_costs_no_row_of_a_finished_run():
    output = {"output": {"file": "run.h5", "every": 2}}
    solve(RESUMABLE, **output, time__steps=5)
    shutil.copy("state.h5", "copy.h5")
    solve(RESUMABLE, "--resume", **output, time__steps=12)
    finished = read()
    assert not Path("run.1.h5").exists()
    done = solve(RESUMABLE, "--resume", **output, checkpoint__file="copy.h5", time__steps=8)
    assert "to 'run.1.h5'" in done.stderr
    assert_same_bits(read("run.1.h5"), finished)
    assert list(read()["step"]) == [0, 2, 4, 6, 8]
