"""Files of earlier releases open and resume. The fixtures must never be written again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from harness import ROOT, assert_same_bits, assert_starts, read, read_state, solve, tool


def copy_fixtures(release):
    shutil.copytree(ROOT / "tests/fixtures" / release, ".", dirs_exist_ok=True)


@pytest.mark.parametrize(
    ("release", "series", "summed", "settings"),
    [
        ("format_1", ["run"], ["average"], {"output__sample": "rows"}),
        (
            "release_0_2",
            ["run", "means"],
            ["average", "area", "window"],
            {"output__0__sample": "rows"},
        ),
    ],
)
def test_a_resumed_run_is_the_unbroken_one(release, series, summed, settings):
    def results():
        rows = {f"{stem}/{name}": v for stem in series for name, v in read(f"{stem}.h5").items()}
        return rows | read_state()

    copy_fixtures(release)
    for stem in series:
        assert tool("csv", f"{stem}.h5").stdout == Path(f"{stem}.csv").read_text()
    old = read()
    done = solve(None, "--resume", time__steps=12, **settings)
    assert "Resuming from step 6" in done.stdout
    assert done.stderr == ""
    assert_starts(old, read())
    resumed = results()
    solve(None, time__steps=12, **settings)
    unbroken = results()
    # Those releases' running sums did not carry their rounding errors.
    for name in list(unbroken):
        if name.rpartition("/")[2] in summed:
            np.testing.assert_allclose(resumed.pop(name), unbroken.pop(name), rtol=1e-15)
    assert_same_bits(resumed, unbroken)


def test_a_mean_over_rows_goes_on_over_every_step():
    copy_fixtures("release_0_2")
    solve(None, "--resume", time__steps=8, ranks=2)
    resumed = read()
    solve(None, time__steps=8, output__0__every=1)
    seen = [0, 2, 4, 6, 7, 8]
    maps, times = read()["map"][seen], read()["time"][seen]
    integral = np.tensordot(np.diff(times), (maps[1:] + maps[:-1]) / 2, 1)
    np.testing.assert_allclose(resumed["average"][-1], integral / times[-1], rtol=1e-14)


def test_snapshots_are_kept_by_a_resume_and_give_the_runs_own_values():
    copy_fixtures("release_0_2")
    old = read()
    before = Path("flow_000006.h5").read_bytes()
    solve(None, "--resume", time__steps=12)
    assert Path("flow_000006.h5").read_bytes() == before
    snapshots = [f"flow_{step:06}.h5" for step in (0, 6, 12)]
    assert all(name in Path("flow.xdmf").read_text() for name in snapshots)
    solve(None, "--analyze", *snapshots[:2], output={"file": "again.h5"})
    again = read("again.h5")
    names = ("step", "time", "spread", "layers", "map", "pdf")
    assert_same_bits({n: again[n] for n in names}, {n: old[n][[0, -1]] for n in names})
