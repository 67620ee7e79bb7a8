"""Signals, kills, readers and rival runs, with real processes."""

import os
import random
import re
import signal
import time
from pathlib import Path

import h5py
import pytest
from harness import (
    BIN,
    PATIENCE,
    RESUMABLE,
    assert_same_bits,
    assert_starts,
    children,
    command,
    kill,
    launcher,
    message,
    read,
    read_state,
    rows_in,
    running,
    saved_step,
    solve,
    tool,
    wait_until,
)

ENDLESS = RESUMABLE.replace("steps: 20", "steps: 1e9").replace("[12, 10, 9]", "[24, 24, 24]")


def assert_resumes_to_the_unbroken_run(**settings):
    steps = int(read()["step"][-1]) + 5
    solve(ENDLESS, "--resume", time__steps=steps, **settings)
    resumed = read() | read_state()
    solve(ENDLESS, time__steps=steps, **settings)
    assert_same_bits(resumed, read() | read_state())


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1], ids=str)
def test_a_signal_to_one_rank_ends_the_run_cleanly(backend, number):
    with running(command(ENDLESS, backend=backend, ranks=2, output__every=7)) as run:
        wait_until(lambda: rows_in() > 1)
        os.kill(children(run.pid)[-1], number)
        assert run.wait(PATIENCE) == 4
    with h5py.File("run.h5") as file:
        assert file["step"][-1] == saved_step()
    assert_resumes_to_the_unbroken_run(backend=backend, output__every=7)


def launcher_passes_on(number):
    script = f"trap 'exit 0' {number:d}; echo ready; for i in $(seq 30); do sleep 0.1; done; exit 1"
    with running([*launcher(2)[:-1], "1", "sh", "-c", script]) as run:
        run.stdout.readline()
        run.send_signal(number)
        return run.wait(PATIENCE) == 0


def test_sigusr1_to_the_launcher_ends_the_run_cleanly():
    if not launcher_passes_on(signal.SIGUSR1):
        pytest.skip("this launcher passes SIGUSR1 to no program")
    with running(command(ENDLESS, ranks=2)) as run:
        wait_until(lambda: rows_in() > 1)
        run.send_signal(signal.SIGUSR1)
        assert run.wait(PATIENCE) == 4
    assert saved_step() == read()["step"][-1]


def test_the_wall_limit_ends_the_run_cleanly():
    assert "--resume" in solve(ENDLESS, time__wall_limit=0.3, status=4).stdout
    assert_resumes_to_the_unbroken_run()


def test_random_kills_lose_nothing():
    """ONEPASS_KILLS sets how many. The grid is tiny, so that most fall while files are written."""
    chance = random.Random(1)
    settings = {"grid__cells": [6, 5, 4], "time__steps": 1500}
    settings |= {"checkpoint__every": 25, "output__every": 3}
    with running(command(RESUMABLE, **settings)) as run:
        run.stdout.readline()
        start = time.monotonic()
        run.stdout.read()
        duration = time.monotonic() - start
        assert run.wait(PATIENCE) == 0
    whole, state = read(), read_state()
    kills, ranks = 0, 1
    while kills < int(os.environ.get("ONEPASS_KILLS", "8")):
        for path in Path().glob("*.h5"):
            path.unlink()
        while not Path("state.h5").exists() or saved_step() < 1500:
            ranks = chance.choice([count for count in (1, 2, 3) if count != ranks])
            with running(command(RESUMABLE, "--resume", ranks=ranks, **settings)) as run:
                run.stdout.readline()  # MPI has started, and no file has been touched.
                time.sleep(chance.uniform(0, duration / 2))
                kill(run)
                errors = run.stderr.read()
                assert "solver: " not in errors
                assert "new series" not in errors
            kills += run.returncode != 0
            if Path("run.h5").exists():
                assert_starts(read(), whole)
            if Path("state.h5").exists():
                assert read()["step"][-1] > saved_step() - 3
        assert_same_bits(read() | read_state(), whole | state)


def test_a_kill_loses_two_seconds_at_most_and_repair_opens_the_file():
    with running(command(ENDLESS)) as run:
        reached = next(int(m[1]) for line in run.stdout if (m := re.match(r"step (\d+)", line)))
        assert "still being written" in tool("repair", "run.h5", status=1).stderr
        time.sleep(2)
    killed = read()
    assert killed["step"][-1] >= reached
    assert "spread" in tool("show", "run.h5").stdout
    assert len(tool("csv", "run.h5", "total").stdout.splitlines()) == len(killed["step"]) + 1
    assert len(tool("follow", "run.h5", "total").stdout.splitlines()) == len(killed["step"]) + 1
    tool("diff", "run.h5", "run.h5")
    tool("plot", "run.h5", "total", "-o", "killed.png")
    with pytest.raises(OSError, match="open"):
        h5py.File("run.h5")
    tool("repair", "run.h5")
    with h5py.File("run.h5") as file:
        assert_same_bits({name: data[:] for name, data in file.items()}, killed)
    pytest.importorskip("netCDF4")
    with pytest.importorskip("xarray").open_dataset("run.h5") as series:
        assert series["layers"].dims == ("time", "z")


def test_readers_see_whole_rows_and_disturb_nothing():
    with running(command(ENDLESS, output__every=5)) as run:
        wait_until(lambda: rows_in() > 0)
        with running([BIN / "onepass", "follow", "run.h5", "total"]) as follower:
            seen = [read()]
            with h5py.File("run.h5", "r", swmr=True) as held:
                times = held["time"]
                while len(times) <= len(seen[0]["time"]) or len(seen) < 20:
                    times.refresh()
                    seen = [*seen[:30], read_through(held, len(times))]
            for name in ("show", "csv"):
                tool(name, "run.h5")
            tool("plot", "run.h5", "pdf", "-o", "live.png")
            run.send_signal(signal.SIGUSR1)
            followed = follower.communicate(timeout=PATIENCE)[0]
        assert run.wait(PATIENCE) == 4
    for rows in seen:
        assert_starts(rows, {name: read()[name] for name in rows})
    assert [int(line.split()[0]) for line in followed.splitlines()[1:]] == list(read()["step"])


def read_through(file, count):
    rows = {}
    for name in ("step", "spread", "pdf"):
        file[name].refresh()
        rows[name] = file[name][:count]
        assert len(rows[name]) == count
    return rows


@pytest.mark.parametrize("flags", [[], ["--resume"]], ids=str)
def test_a_second_run_on_one_file_is_refused(flags):
    with running(command(ENDLESS)) as run:
        wait_until(lambda: rows_in() > 0)
        for other in ({"checkpoint__file": "other.h5"}, {"output__file": "other.h5"}):
            assert "another run" in message(solve(None, *flags, **other, status=2))
        run.send_signal(signal.SIGUSR1)
        assert run.wait(PATIENCE) == 4
    assert list(read()["step"]) == list(range(saved_step() + 1))
    assert {path.name for path in Path().iterdir()} == {"input.yaml", "run.h5", "state.h5"}
