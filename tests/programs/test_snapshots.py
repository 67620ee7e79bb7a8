"""`snapshots`: their values, their list, and what kills, resumes and other runs do to them."""

import random
import re
import resource
import shutil
import time
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from harness import (
    FLOW,
    RESUMABLE,
    assert_same_bits,
    call,
    command,
    files,
    kill,
    message,
    read,
    read_state,
    running,
    saved_step,
    solve,
    wait_until,
)

SNAPPED = RESUMABLE + "snapshots: {file: flow.h5, interval: 0.03, fields: [a, excess]}\n"


def contents(path):
    with h5py.File(path, "r") as file:
        datasets = {name: np.atleast_1d(data[()]) for name, data in file.items()}
        return datasets | {name: np.array([file.attrs[name]]) for name in ("step", "time")}


def listed(path="flow.xdmf"):
    """The files in a list, each of which must hold what the list says."""
    names = []
    for grid in ElementTree.parse(path).findall("Domain/Grid/Grid"):
        for item in grid.iter("DataItem"):
            name, dataset = item.text.split(":/")
            saved = contents(Path(path).parent / name)
            assert " ".join(map(str, saved[dataset].shape)) == item.get("Dimensions")
            assert str(saved[dataset].itemsize) == item.get("Precision")
        assert float(grid.find("Time").get("Value")) == saved["time"][0]
        names.append(name)
    return names


def whole_set(stem="flow"):
    names = listed(f"{stem}.xdmf")
    assert names == sorted(path.name for path in Path().glob(f"{stem}_*"))
    return {
        f"{name.removeprefix(stem)}/{key}": values
        for name in names
        for key, values in contents(name).items()
    }


def test_a_snapshot_holds_each_expression_on_the_true_coordinates(backend):
    Path("out").mkdir()
    fields = ["u", {"slope": "shift(ddx(mx), x=3)", "excess": "rho - mean(rho)"}]
    solve(
        FLOW,
        backend=backend,
        ranks=2,
        grid__order=2,
        grid__periodic=True,
        grid__faces={"y": "6*s + s^2"},
        diagnostics=None,
        snapshots=[
            {"file": "out/a & b.h5", "every": 5, "fields": fields},
            {"file": "small.h5", "every": 100, "fields": "u", "type": "float32"},
        ],
    )
    assert listed("out/a & b.xdmf") == [f"a & b_{step:06}.h5" for step in (0, 5, 10, 12)]
    saved, state = contents("out/a & b_000012.h5"), read_state()
    assert (saved["step"][0], saved["time"][0]) == (12, read()["time"][-1])
    np.testing.assert_array_equal(saved["u"], state["mx"] / state["rho"])
    slope = (np.roll(state["mx"], -4, 2) - np.roll(state["mx"], -2, 2)) / (4 * np.pi / 14)
    np.testing.assert_allclose(saved["slope"], slope, atol=1e-14)
    faces = 6 * np.linspace(0, 1, 13) + np.linspace(0, 1, 13) ** 2
    mean = np.average(state["rho"].mean((0, 2)), weights=np.diff(faces))
    np.testing.assert_allclose(saved["excess"], state["rho"] - mean, atol=1e-14)
    np.testing.assert_allclose(saved["y_faces"], faces)
    np.testing.assert_allclose(saved["y"], (faces[1:] + faces[:-1]) / 2)
    np.testing.assert_allclose(saved["z"], (np.arange(10) + 0.5) * 2 * np.pi / 10)
    small = contents(listed("small.xdmf")[-1])["u"]
    assert small.dtype == np.float32
    np.testing.assert_array_equal(small, saved["u"].astype(np.float32))


def test_snapshots_keep_an_outputs_schedule_and_change_nothing_else():
    solve(RESUMABLE, output__interval=0.03)
    expected = read() | read_state()
    solve(SNAPPED, output__interval=0.03)
    assert_same_bits(read() | read_state(), expected)
    assert listed() == [f"flow_{step:06}.h5" for step in expected["step"]]


@pytest.mark.parametrize(
    ("start", "dt", "interval", "count"),
    [(1.7e9, 0.25, 0.25, 10), (1.7e9, 0.25, 0.75, 5), (0, float(np.float32(0.1)), 0.1, 10)],
)
def test_snapshots_keep_that_schedule_at_large_and_rounded_times(start, dt, interval, count):
    still = {"model": {"name": "advection_diffusion"}, "diagnostics": {"a_mean": True}}
    settings = still | {"output__interval": interval, "snapshots__interval": interval}
    first = 1 if start else 0
    solve(SNAPPED, time={"steps": first, "dt": start or dt}, **settings)
    solve(SNAPPED, "--resume", time={"steps": first + 9, "dt": dt}, **settings)
    steps = read()["step"]
    assert listed() == [f"flow_{step:06}.h5" for step in steps]
    assert np.count_nonzero(steps >= first) == count


def test_a_plane_may_be_larger_than_the_buffer():
    text = """\
grid: {cells: [1100, 1000, 2], order: 2, ranks: [1, 1, 2]}
model: {name: advection_diffusion}
initial: {a: ix + 1100*(iy + 1000*iz)}
time: {steps: 0}
snapshots: {file: flow.h5}
"""
    solve(text, ranks=2)
    np.testing.assert_array_equal(contents("flow_000000.h5")["a"].ravel(), np.arange(2200000))


@pytest.mark.parametrize(
    ("first_end", "later"), [({"time__steps": 7}, 8), ({"time__end": "0.09 + 1e-13"}, 7)]
)
def test_a_resumed_run_leaves_the_snapshots_of_an_unbroken_one(first_end, later):
    solve(SNAPPED, snapshots__file="whole.h5", checkpoint=None)
    solve(SNAPPED, **first_end)
    assert len(listed()) == 4
    early = Path("state.h5").read_bytes()
    solve(SNAPPED, "--resume", time__steps=30)
    Path("state.h5").write_bytes(early)
    done = solve(SNAPPED, "--resume", ranks=2)
    # The series went on past the older checkpoint, so it is kept. No snapshot counts as foreign.
    assert re.findall(r"'(.*)', which was in the way", done.stderr) == ["run.h5"]
    assert f"Removed {later} snapshots" in done.stdout
    assert_same_bits(whole_set(), whole_set("whole"))


def test_an_older_checkpoint_costs_no_snapshot():
    solve(SNAPPED, time__steps=9)
    shutil.copy("state.h5", "copy.h5")
    solve(SNAPPED, "--resume", time__steps=18)
    before = whole_set()
    branch = {"checkpoint__file": "copy.h5", "output__file": "branch.h5", "time__steps": 12}
    said = solve(SNAPPED, "--resume", "--quiet", snapshots__fields="a", **branch).stderr
    assert "'flow_000012.h5', which came after the checkpoint, to 'flow.1_000012.h5', and 2" in said
    assert listed("flow.1.xdmf") == [f"flow.1_{step:06}.h5" for step in (12, 15, 18)]
    assert listed()[-2:] == ["flow_000009.h5", "flow_000012.h5"]
    assert_same_bits(whole_set() | whole_set("flow.1"), before)
    assert "renamed 'copy.h5', which was in the way, to 'copy.1.h5'" in said
    assert [saved_step(name) for name in ("copy.1.h5", "copy.h5", "state.h5")] == [9, 12, 18]


def test_the_list_stays_in_order_when_steps_get_a_seventh_digit():
    text = """\
grid: {cells: 1, order: 2}
model: {name: advection_diffusion}
initial: {a: 1}
time: {steps: 1000000, dt: 1}
output: {file: run.h5, every: 1000000}
checkpoint: {file: state.h5}
snapshots: {file: flow.h5, every: 500000}
"""
    solve(text)
    solve(text, "--resume", time__steps=1000001)
    assert listed() == [f"flow_{step:06}.h5" for step in (0, 500000, 1000000, 1000001)]


def test_a_kill_leaves_only_whole_snapshots():
    settings = {"time__steps": 60, "checkpoint__every": 7, "snapshots__interval": 0.02}
    solve(SNAPPED, snapshots__file="whole.h5", **settings)
    Path("state.h5").unlink()
    chance = random.Random(1)
    for step in (10, 24, 38):
        with running(command(SNAPPED, "--resume", **settings)) as run:
            wait_until(Path(f"flow_{step:06}.h5").exists)
            time.sleep(chance.uniform(0, 0.005))
            kill(run)
        there = [path.name for path in Path().glob("flow_*.h5")]
        assert set(listed()) <= set(there)
        for name in there:
            assert_same_bits(contents(name), contents(name.replace("flow", "whole")))
    solve(SNAPPED, "--resume", **settings)
    assert_same_bits(whole_set(), whole_set("whole"))


def test_an_interrupted_run_closes_with_a_snapshot_that_its_resume_sets_aside():
    solve(SNAPPED, time__wall_limit=1e-9, status=4)
    assert listed() == ["flow_000000.h5", "flow_000001.h5"]
    assert "Removed 1 snapshot " in solve(SNAPPED, "--resume", time__steps=3).stdout
    assert listed() == ["flow_000000.h5", "flow_000003.h5"]
    assert listed("flow.1.xdmf") == ["flow.1_000001.h5"]


def test_a_snapshot_that_does_not_fit_leaves_nothing_of_itself():
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**24, 2**24))

    fields = {f"f{number}": "a" for number in range(70)}
    words = command(SNAPPED, grid__cells=32, snapshots__fields=fields)
    said = message(call(*words, status=1, preexec_fn=cap))
    assert "cannot write 'flow_000000.h5': File too large" in said
    assert sorted(files()) == ["input.yaml", "run.h5"]


def test_another_runs_snapshots_are_set_aside_with_their_list():
    solve(SNAPPED)
    first = whole_set()
    Path("flow_notes.txt").write_text("mine")
    said = solve(SNAPPED, initial__a="x", time__steps=3).stderr
    assert "renamed 'flow_000000.h5', which was in the way, to 'flow.1_000000.h5'" in said
    assert_same_bits(whole_set("flow.1"), first)
    Path("flow_000006.h5").write_text("mine too")
    solve(SNAPPED, "--resume", initial__a="x", time__steps=6)
    assert Path("flow.2_000006.h5").read_text() == "mine too"
    assert Path("flow_notes.txt").read_text() == "mine"
    assert listed() == ["flow_000000.h5", "flow_000003.h5", "flow_000006.h5"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"snapshots__fields": ["exces"]}, "unknown name 'exces'"),
        ({"snapshots__fields": ["a^2"]}, "an expression needs one"),
        ({"snapshots__fields": ["a", "a"]}, "listed twice"),
        ({"snapshots__fields": ["x"]}, "holds coordinates"),
        ({"snapshots__fields": ["average"]}, "has no value in a cell"),
        ({"snapshots__type": "float16"}, "not one of float64, float32"),
        ({"snapshots__every": 2}, "either every or interval"),
        ({"snapshots__file": "lost/flow.h5"}, "does not exist"),
        ({"checkpoint__file": "./flow_000003.h5"}, "used twice"),
        ({"snapshots": [{"file": "flow.h5"}, {"file": "flow.hdf5"}]}, "'flow.xdmf' is used twice"),
    ],
)
def test_bad_snapshots_are_refused_before_anything_is_written(settings, cause):
    assert cause in message(solve(SNAPPED, status=2, **settings))
    assert list(files()) == ["input.yaml"]


AVERAGED = RESUMABLE + (
    "snapshots: {file: flow.h5, every: 4, fields: "
    "[{m: time_mean(ddx(a))}, {w: 'time_variance(a, reset=true)'}]}\n"
)


@pytest.mark.parametrize("first_end", [{"time__steps": 6}, {"time__end": "0.08 + 1e-13"}], ids=str)
def test_averaged_fields_keep_their_bits_through_a_checkpoint(backend, first_end):
    solve(AVERAGED, backend=backend, snapshots__file="whole.h5", checkpoint=None)
    solve(AVERAGED, backend=backend, ranks=2, checkpoint__every=3, **first_end)
    with h5py.File("state.h5") as file:
        assert file.attrs["format_version"] == 2  # Release 0.2 refuses it.
    solve(AVERAGED, "--resume", backend=backend, ranks=3)
    assert_same_bits(whole_set(), whole_set("whole"))
    assert contents("flow_000012.h5")["w_time_bounds"] == pytest.approx([0.08, 0.12])


def test_a_checkpoint_without_averaged_fields_keeps_format_1():
    solve(SNAPPED)
    with h5py.File("state.h5") as file:
        assert (file.attrs["format_version"], list(file["solver"])) == (
            1,
            ["diagnostics", "service"],
        )


def test_a_checkpoint_with_a_damaged_average_is_refused():
    solve(AVERAGED, time__steps=5)
    with h5py.File("state.h5", "r+") as file:
        file["solver/arrays/0"][7] += 1
    before = files()
    assert "fails its checksum" in message(solve(AVERAGED, "--resume", ranks=2, status=2))
    assert files() == before
