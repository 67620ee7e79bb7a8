"""`solver --analyze`, of our own files and of other programs'."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import FLOW, RESUMABLE, assert_same_bits, files, message, read, solve, tool

BARE = """\
grid: {cells: [6, 5, 4], upper: [6, 5, 4], order: 2, periodic: true}
diagnostics: {top: max(T)}
output: {file: run.h5, every: 1000}
"""
WALLS = {"grid__periodic": [True, False, True], "grid__faces": {"y": "6*s + s^2"}}


def save(path, datasets, **attributes):
    with h5py.File(path, "w") as file:
        file.update(datasets)
        file.attrs.update(attributes)


def noise(seed):
    return np.random.default_rng(seed).random((4, 5, 6))


def snapshots():
    return sorted(path.name for path in Path().glob("flow_*.h5"))


@pytest.mark.parametrize(
    ("grid", "device"),
    [({}, "cpu"), (WALLS, "cpu"), pytest.param({}, "cuda", marks=pytest.mark.gpu)],
    ids=["periodic", "walls", "cuda"],
)
def test_snapshots_of_the_stored_fields_give_the_bits_of_the_run(grid, device):
    settings = grid | {
        "snapshots": {"file": "flow.h5", "every": 4},
        "output__every": 4,
        "diagnostics__clock": "t + step",
        "diagnostics__shear": "mean(ddy(u), by=y)",
    }
    solve(FLOW, backend="cpu", **settings)
    expected, before = read(), files()
    settings |= {"output__file": "again.h5", "backend": device}
    done = solve(FLOW, "--analyze", *snapshots(), ranks=2 if device == "cuda" else 3, **settings)
    assert "file 2 of 4" in done.stdout
    assert_same_bits(read("again.h5"), expected)
    assert files() == before | {"again.h5": Path("again.h5").read_bytes()}


def test_a_checkpoint_needs_no_time_and_no_initial():
    solve(RESUMABLE, diagnostics={"a_rms": True})
    expected = {name: values[-1:] for name, values in read().items()}
    settings = {"diagnostics": {"a_rms": True}, "time": None, "initial": None}
    solve(RESUMABLE, "--analyze", "state.h5", **settings)
    assert_same_bits(read(), expected)
    with h5py.File("state.h5", "r+") as file:
        file["fields/a"][1, 2, 3] = 7
    assert "checksum" in message(solve(RESUMABLE, "--analyze", "state.h5", status=2, **settings))


def test_a_derived_field_is_read_only_if_its_inputs_are_absent():
    settings = {
        "model": {"name": "navier_stokes"},
        "fields": {"o2": "ddx(w)^2", "twice": "2e0*max(u, by=y) + min(0, 1.e0)", "far": "lost"},
        "diagnostics": {"hot": "max(T)", "a": "max(o2)", "b": "max(twice)", "c": "max(far)"},
    }
    u, p, rho, decoy = noise(1), noise(2), 1 + noise(3), np.full((4, 5, 6), 99)
    given = {"u": u, "p": p, "rho": rho, "o2": 2 * p, "far": 3 * p, "T": decoy, "twice": decoy}
    save("a.h5", given)
    solve(BARE, "--analyze", "a.h5", **settings)
    got = [read()[name][0] for name in ("hot", "a", "b", "c")]
    assert got == [(p / rho).max(), 2 * p.max(), 2 * u.max(), 3 * p.max()]
    settings["diagnostics"] = {"total_energy": True}
    assert "'E' of 'a.h5'" in message(solve(BARE, "--analyze", "a.h5", status=2, **settings))


def test_other_programs_files_give_a_row_each_in_every_output():
    a, b = noise(1).astype(np.float32), noise(2)
    save("a.h5", {"T": a, "flow/vx": b, "x": np.arange(6)}, step=[30], time=np.float32(1.5))
    save("b.h5", {"fields/T": b, "flow/vx": a}, step=0, time=-2.0)
    save("c.h5", {"T": (100 * b).astype(np.int16), "flow/vx": b}, time="1 May")
    done = solve(
        BARE,
        "--analyze",
        *["a.h5", "a.h5", "b.h5", "c.h5"],
        ranks=2,
        datasets={"u": "/flow/vx"},
        diagnostics__slope="max(ddx(u))",
        diagnostics__clock="t + step + 1000*dt",
        stop="top > 0",
        output=[{"file": "run.h5", "interval": 9}, {"file": "more.h5", "diagnostics": ["slope"]}],
    )
    assert "'time' of 'c.h5' is no number" in done.stderr
    rows = read()
    assert rows["step"].tolist() == [0, 30, 30, 3]
    assert rows["time"].tolist() == [-2, 1.5, 1.5, 3]
    assert rows["clock"].tolist() == [-2, 31.5, 31.5, 6]
    assert rows["top"].tolist() == [b.max(), a.max(), a.max(), int(100 * b.max())]
    slopes = [(np.roll(u, -1, 2) - np.roll(u, 1, 2)).max() / 2 for u in (a.astype(float), b, b, b)]
    assert read("more.h5")["slope"].tolist() == slopes
    assert len(tool("csv", "run.h5").stdout.splitlines()) == 5


def test_time_functions_run_over_the_files_times_on_any_coordinates():
    for number, moment in enumerate([1.0, 2.0, 4.0]):
        save(f"{number}.h5", {"T": np.full((4, 5, 6), moment)}, time=moment)
    grid = {"grid__coordinates": "cylindrical", "grid__periodic": [False, True, True]}
    diagnostics = {"total": "time_integral(integral(T))"}
    solve(BARE, "--analyze", "0.h5", "1.h5", "2.h5", diagnostics=diagnostics, **grid)
    np.testing.assert_allclose(read()["total"], np.array([0, 1.5, 7.5]) * 18 * 5 * 4)


@pytest.mark.parametrize(
    ("second", "settings", "cause"),
    [
        ("turned.h5", {}, "cannot read 'T' of 'turned.h5': it has shape [6, 5, 4]"),
        ("other.h5", {}, "cannot read 'T' of 'other.h5': the file has no such dataset"),
        ("lost.h5", {}, "cannot read 'lost.h5'"),
        ("input.yaml", {}, "it is not an HDF5 file"),
        ("run.h5", {}, "'run.h5' is used twice"),
        ("half.h5", {}, "'step' of 'half.h5' is not one whole number"),
        ("good.h5", {"diagnostics__top": "max(Temp)"}, "unknown name 'Temp'"),
        ("good.h5", {"model__name": "navier_stokes", "fields__rho": 1}, "the name is already"),
        ("good.h5", {"datasets": {"T": "/flow/T"}}, "cannot read '/flow/T' of 'good.h5'"),
    ],
)
def test_every_file_is_checked_before_anything_is_written(second, settings, cause):
    Path("input.yaml").write_text(BARE)
    for name in ("good.h5", "run.h5"):
        save(name, {"T": noise(1)})
    save("turned.h5", {"T": noise(1).T})
    save("other.h5", {"S": noise(1)})
    save("half.h5", {"T": noise(1)}, step=0.5)
    before = files()
    assert cause in message(solve(BARE, "--analyze", "good.h5", second, status=2, **settings))
    assert files() == before


def test_a_fault_in_a_later_files_values_keeps_the_rows_before_it():
    save("good.h5", {"T": noise(1)})
    save("gap.h5", {"T": np.full((4, 5, 6), 9.969209968386869e36)})
    said = message(solve(BARE, "--analyze", "good.h5", "gap.h5", status=1))
    assert "netCDF's default fill value" in said
    assert "no attribute '_FillValue'" in said
    assert read()["top"].tolist() == [noise(1).max()]
