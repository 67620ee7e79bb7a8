"""What goes wrong while running: one message, no hang, and no lost row."""

import os
import re
import resource
from pathlib import Path

import numpy as np
import pytest
from harness import (
    FLOW,
    HEAT,
    PATIENCE,
    RESUMABLE,
    assert_same_bits,
    assert_starts,
    children,
    command,
    message,
    read,
    read_state,
    rows_in,
    running,
    saved_step,
    solve,
    wait_until,
)


def test_a_blow_up_names_its_place_and_keeps_the_last_good_checkpoint(backend):
    settings = {"backend": backend, "time": {"steps": 9999, "dt": 5}, "checkpoint__every": 10}
    said = message(solve(RESUMABLE, **settings, ranks=2, status=3))
    step = int(re.search(r"field 'a' .* cell \(\d+, \d+, \d+\) at step (\d+)", said)[1])
    assert read()["step"][-1] == step - 1
    assert saved_step() == (step - 1) // 10 * 10
    assert np.isfinite(read_state()["a"]).all()
    assert message(solve(RESUMABLE, **settings, status=3)).strip() == said.strip()


def test_a_flow_that_allows_no_step_is_a_blow_up(backend):
    said = message(solve(FLOW, backend=backend, time={"steps": 999, "cfl": 6}, ranks=2, status=3))
    assert re.search(r"field .* cell \(\d+, \d+, \d+\) at step \d+", said)


def test_a_nan_diagnostic_is_just_recorded():
    solve(HEAT, diagnostics__odd="mean(sqrt(a - 1))")
    assert np.isnan(read()["odd"]).all()
    assert len(read()["odd"]) == 21


@pytest.mark.parametrize("victim", ["run.h5", "state.h5"])
def test_a_full_disk_loses_no_written_row(victim):
    """A limit on the size of files stands in for the disk."""
    settings = {"time__steps": 10**9, "checkpoint__every": 200}
    if victim == "state.h5":
        settings |= {"grid__cells": 40, "checkpoint__every": 20, "diagnostics": {"a_rms": True}}
    with running(command(RESUMABLE, **settings, ranks=2)) as run:
        wait_until(Path("state.h5").exists)
        written = rows_in()
        for rank in children(run.pid):
            resource.prlimit(rank, resource.RLIMIT_FSIZE, (400_000, 400_000))
        errors = run.communicate(timeout=PATIENCE)[1]
        assert run.returncode == 1
    assert errors.count("solver: ") == 1
    assert f"'{victim}': File too large" in errors
    assert "HDF5" not in errors
    kept = read()
    assert len(kept["step"]) >= written
    settings["time__steps"] = int(kept["step"][-1]) + 5
    solve(RESUMABLE, "--resume", **settings)
    resumed = read()
    solve(RESUMABLE, **settings)
    assert_same_bits(resumed, read())
    assert_starts(kept, resumed)


@pytest.mark.parametrize("key", ["output__file", "checkpoint__file"])
def test_an_unwritable_folder_is_named_before_anything_is_written(key):
    Path("closed").mkdir(mode=0o555)
    path = "/sys/run.h5" if os.geteuid() == 0 else "closed/run.h5"  # Root may write anywhere else.
    assert path in message(solve(RESUMABLE, **{key: path}, ranks=2, status=1))
    assert not list(Path().glob("*.h5*"))


def test_cuda_without_a_gpu_is_an_error():
    assert "needs a GPU" in message(solve(HEAT, backend="cuda", ranks=2, status=1))
    assert not Path("run.h5").exists()


@pytest.mark.gpu
def test_a_grid_too_large_for_the_gpu_is_refused():
    said = message(solve(FLOW, backend="cuda", grid__cells=1000, status=1))
    assert "memory" in said
    assert not Path("run.h5").exists()
