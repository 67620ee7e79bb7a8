"""Disks that fill up without saying so, or lose power; and hosts that use HDF5 themselves."""

import os
import random
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    BIN,
    RESUMABLE,
    ROOT,
    assert_same_bits,
    assert_starts,
    call,
    command,
    faulty,
    message,
    read,
    read_state,
    saved_step,
    solve,
    tool,
)

PAGE = 4096
LONG = (
    RESUMABLE.replace("steps: 20", "steps: 1500")
    .replace("[12, 10, 9]", "[2, 2, 40]")
    .replace("state.h5", "state.h5, every: 300")
)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("unbroken"))
        solve(LONG, backend="cpu")
        return read(), read_state()


def assert_repairs_and_resumes(unbroken):
    series, state = unbroken
    shutil.copy("run.h5", "copy.h5")
    tool("repair", "copy.h5")
    with h5py.File("copy.h5") as file:
        assert_starts({name: data[:] for name, data in file.items()}, series)
        assert file["step"][-1] >= saved_step()
    assert "renamed" not in solve(LONG, "--resume").stderr
    assert_same_bits(read() | read_state(), series | state)


@pytest.mark.parametrize("reporter", ["write", "fsync", "close"])
def test_a_disk_that_fills_unforeseen_keeps_the_synced_rows(unbroken, reporter):
    done = call(*command(LONG), env=faulty(file="run.h5", room=500_000, call=reporter), status=1)
    assert "'run.h5': No space left on device" in message(done)
    assert_starts(read(), unbroken[0])
    assert read()["step"][-1] >= saved_step() > 0
    assert_repairs_and_resumes(unbroken)


@pytest.mark.parametrize("victim", ["run.h5", "state.h5"])
def test_a_draft_that_does_not_fit_replaces_nothing(unbroken, victim):
    solve(LONG, time__steps=300)
    before = Path(victim).read_bytes()
    env = faulty(file=victim, room=3000, call="close")
    assert "No space left" in message(call(*command(LONG, "--resume"), env=env, status=1))
    assert Path(victim).read_bytes() == before
    assert {path.name for path in Path().iterdir()} == {"input.yaml", "run.h5", "state.h5"}


def after_power_loss(synced, written, chance):
    """Each page is as it was at the last sync or as written since, and so is the size."""
    old = synced.ljust(len(written), b"\0")
    yield written[: len(synced)]
    yield written[: len(synced)].ljust(len(written), b"\0")
    yield synced
    for _ in range(12):
        pages = [chance.choice([old, written])[at : at + PAGE] for at in range(0, len(old), PAGE)]
        yield b"".join(pages)[: chance.randint(len(synced), len(old))]


@pytest.mark.parametrize("sync", [4, 7, 8])
def test_a_loss_of_power_keeps_the_synced_rows_and_shows_no_others(unbroken, sync):
    Path("synced").mkdir()
    call(*command(LONG), env=faulty(file="run.h5", synced="synced", kill=sync), status=-9)
    series = Path("run.h5")
    synced, written = Path("synced", str(series.stat().st_ino)).read_bytes(), series.read_bytes()
    assert synced != written
    for left in after_power_loss(synced, written, random.Random(sync)):
        series.write_bytes(left)
        assert_starts(read(), unbroken[0])
        assert not Path("state.h5").exists() or read()["step"][-1] >= saved_step()
    if Path("state.h5").exists():
        assert_repairs_and_resumes(unbroken)


def test_rows_of_zeros_that_the_first_release_left_are_dropped():
    shutil.copytree(ROOT / "tests/fixtures/format_1", ".", dirs_exist_ok=True)
    old = read()
    with h5py.File("run.h5", "r+") as file:
        for data in file.values():
            if data.maxshape[0] is None:
                data.resize(len(data) + 30, axis=0)
    assert "onepass repair" in tool("csv", "run.h5", status=2).stderr
    shutil.copy("run.h5", "copy.h5")
    assert "last 30 rows" in tool("repair", "copy.h5").stderr
    assert tool("csv", "copy.h5").stdout == Path("run.csv").read_text()
    solve(None, "--resume", time__steps=12)
    assert_starts(old, read())
    assert list(read()["step"]) == list(range(0, 13, 2))


def test_a_closed_series_that_lost_its_end_is_repaired_and_resumed(unbroken):
    solve(LONG, time__steps=300)
    state, size = Path("state.h5").read_bytes(), Path("run.h5").stat().st_size
    call(*command(LONG, "--resume", time__steps=900))
    Path("state.h5").write_bytes(state)
    os.truncate("run.h5", size + 100_000)
    assert "onepass repair" in tool("show", "run.h5", status=2).stderr
    assert_repairs_and_resumes(unbroken)
    assert Path("copy.1.h5").stat().st_size == size + 100_000


def assert_has_the_hosts_rows(last):
    np.testing.assert_array_equal(read()["clock"], np.arange(last + 1))
    np.testing.assert_array_equal(read()["planes"][:, 1], np.arange(last + 1))


@pytest.mark.parametrize("habit", ["closes_hdf5", "closes_objects", "handles_errors"])
def test_a_host_keeps_its_own_hdf5_objects_and_state(habit):
    assert call(BIN / "hdf5_host", habit, "700").stderr == ""
    assert_has_the_hosts_rows(700)
    h5py.File("run.h5").close()
    own = list(Path().glob("own_*.h5"))
    for step in range(0, 700, 75) if own else ():
        with h5py.File(f"flow_{step:06}.h5") as file:
            assert file["now"][1, 1, 1] == step
    assert len(own) == (5 if habit.startswith("closes") else 0)
    for path in own:
        with h5py.File(path) as file:
            assert [list(data) for data in file.values()] == [[0]] * 40


@pytest.mark.parametrize("reporter", ["write", "fsync", "close"])
def test_a_host_on_a_full_disk_exits_cleanly_and_resumes(reporter):
    env = faulty(file="run.h5", room=50_000, call=reporter)
    assert "No space left" in call(BIN / "hdf5_host", "plain", "3000", env=env, status=1).stderr
    assert_has_the_hosts_rows(len(read()["time"]) - 1)
    assert call(BIN / "hdf5_host", "plain", "3000").stderr == ""
    assert_has_the_hosts_rows(3000)


def test_a_series_inside_a_hosts_own_sink_resumes():
    for habit, last in (("wraps", 10), ("wraps", 20), ("plain", 30), ("wraps", 40)):
        assert call(BIN / "hdf5_host", habit, str(last)).stderr == ""
        assert_has_the_hosts_rows(last)
