"""Checkpoints and snapshots, which all ranks write at once while the run goes on."""

import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import (
    BIN,
    PATIENCE,
    assert_same_bits,
    call,
    children,
    command,
    files,
    launcher,
    message,
    read,
    read_state,
    running,
    saved_step,
    solve,
    wait_until,
)

# Each of three ranks has a share of these files.
SHARED = """\
grid: {cells: [19, 17, 13], upper: 2*pi}
model: {name: advection_diffusion, diffusivity: 0.05, velocity: [1, 0.5, -0.25]}
initial: {a: sin(x)*cos(y + z), b: random(1)}
time: {steps: 12, dt: 0.01}
diagnostics: {spread: rms(a - b)}
output: {file: run.h5}
checkpoint: {file: state.h5, every: 4}
snapshots: {file: flow.h5, every: 4}
"""


def with_faulty_rank(*flags, **faults):
    """The command for three ranks, of which only the last has a faulty disk."""
    solver = command(None, *flags)
    settings = [f"FAULT_{name.upper()}={value}" for name, value in faults.items()]
    last = ["env", f"LD_PRELOAD={BIN / 'libfaulty_disk.so'}", *settings, *solver]
    return [*launcher(2), *solver, ":", "-n", "1", *last]


def results():
    found = read() | read_state()
    for path in sorted(Path().glob("flow_*.h5")):
        with h5py.File(path) as file:
            found |= {f"{path}/{name}": file[name][:] for name in "ab"}
    return found


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("unbroken"))
        solve(SHARED, backend="cpu")
        return results()


def assert_resumes_from(step, unbroken):
    assert saved_step() == step
    solve(SHARED, "--resume", ranks=2)
    assert_same_bits(results(), unbroken)
    assert not [path for path in Path().iterdir() if path.suffix in (".lock", ".onepass-draft")]


@pytest.mark.parametrize(
    ("cells", "ranks"),
    [([37, 29, 11], [2, 1, 2]), ([5003, 1, 1], [3, 1, 1]), ([3, 1500, 2], [1, 1, 3])],
    ids=["blocks", "one row", "a rank without cells"],
)
def test_every_cell_reaches_its_place_in_the_file(backend, cells, ranks):
    number = f"ix + {cells[0]}*(iy + {cells[1]}*iz)"
    settings = {
        "backend": backend,
        "grid": {"cells": cells, "ranks": ranks, "order": 2},
        "initial": {"a": number, "b": f"-({number})/3"},
        "time__steps": 0,
        "checkpoint__every": None,  # Without a spare copy, its fields go one at a time.
        "snapshots__type": "float32",
    }
    solve(SHARED, **settings, ranks=int(np.prod(ranks)))
    a = np.arange(np.prod(cells), dtype=float).reshape(cells[::-1])
    with h5py.File("state.h5") as state, h5py.File("flow_000000.h5") as snapshot:
        for name, values in {"a": a, "b": -a / 3}.items():
            np.testing.assert_array_equal(state["fields"][name], values)
            np.testing.assert_array_equal(snapshot[name], values.astype(np.float32))
            assert state["fields"][name].id.get_offset() % 4096 == 0
    settings["grid"].pop("ranks")
    solve(SHARED, "--resume", **settings | {"time__steps": 1})  # This checks the checksums.


def test_the_steps_go_on_while_a_rank_waits_for_its_disk(backend):
    """The checkpoint must also wait for the snapshot of its step, which a resume would skip."""
    settings = {"backend": backend, "checkpoint__every": 10**9, "snapshots__every": 10**9}
    solve(SHARED, **settings, time__steps=0)
    expected = read_state()
    for path in Path().glob("*.h5"):
        path.unlink()
    Path("stall").touch()
    flags = command(None, **settings, time__steps=10**9)[2:]
    with running(with_faulty_rank(*flags, file="flow_", stall="stall")) as run:
        wait_until(lambda: Path("run.h5").exists() and len(read()["step"]) > 20)
        os.kill(children(run.pid)[0], signal.SIGUSR1)
        wait_until(lambda: any(Path().glob("state.h5.onepass-draft/*")))
        assert [path.name for path in Path().glob("*.h5")] == ["run.h5"]
        Path("stall").unlink()
        assert run.wait(PATIENCE) == 4
    assert saved_step() == read()["step"][-1]
    with h5py.File("flow_000000.h5") as file:
        assert_same_bits({name: file[name][:] for name in expected}, expected)


@pytest.mark.parametrize(
    ("victim", "reporter"), [("state.h5", "write"), ("state.h5", "close"), ("flow_", "fsync")]
)
def test_a_full_disk_on_one_rank_gives_one_error_and_replaces_nothing(unbroken, victim, reporter):
    solve(SHARED, time__steps=4)
    before = files()
    words = with_faulty_rank("--resume", file=victim, room=50_000, call=reporter)
    said = message(call(*words, status=1))
    assert "cannot write" in said
    assert victim in said
    assert ".h5': No space left on device" in said
    assert Path("state.h5").read_bytes() == before["state.h5"]
    assert {path.name for path in Path().iterdir()} <= {*before, "flow_000008.h5"}
    assert_resumes_from(4, unbroken)


@pytest.mark.parametrize("victim", ["state.h5", "flow_"])
def test_a_rank_that_dies_before_its_share_is_on_disk_costs_nothing(unbroken, victim):
    solve(SHARED, time__steps=4)
    with running(with_faulty_rank("--resume", file=victim, kill=1)) as run:
        assert run.wait(PATIENCE) != 0
    assert any(Path().glob(f"{victim}*.onepass-draft"))
    assert_resumes_from(4, unbroken)


@pytest.mark.parametrize(
    ("hidden", "what"),
    [
        ("state.h5.lock", "the checkpoint 'state.h5'"),
        ("flow.xdmf.lock", "the snapshots of 'flow.xdmf'"),
        ("state.h5.onepass-draft", "the checkpoint 'state.h5'"),
    ],
)
def test_a_rank_that_does_not_see_the_folder_is_named(folder, unbroken, hidden, what):
    """The locks are looked for before the run begins, and a draft when it is to be written."""
    solve(SHARED, time__steps=4)
    before = files()
    said = message(call(*with_faulty_rank("--resume", file="none", hidden=hidden), status=1))
    assert f"cannot write {what}: rank 2 does not see rank 0's folder '{folder}'" in said
    assert files() == before or hidden.endswith("draft")
    assert_resumes_from(4, unbroken)


def test_check_gives_the_size_of_the_spare_copies():
    said = solve(SHARED, "--check", snapshots__type="float32").stdout
    assert f"spare copies    {19 * 17 * 13 * 2 * (8 + 4)} bytes" in said
    assert "spare" not in solve(SHARED, "--check", snapshots=None, checkpoint__every=None).stdout
    said = solve(SHARED, "--check", snapshots=None, diagnostics__top="max(time_mean(a))").stdout
    assert f"spare copies    {19 * 17 * 13 * 4 * 8} bytes" in said
    maps = {"grid__cells": [512, 512, 1], "diagnostics__map": "time_mean(mean(a, by=(y, x)))"}
    said = solve(SHARED, "--check", snapshots=None, **maps).stdout
    assert f"spare copies    {(2 * 8 + 56) / 4} MiB" in said
