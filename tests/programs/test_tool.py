"""The onepass program on finished files. Running and killed ones are in test_interruptions.py."""

import csv
import os
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
from capped import call_capped
from harness import BIN, HEAT, read, solve, tool

COMMANDS = ["show", "follow", "csv", "diff", "plot", "repair"]


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    assert f"Example:\n  onepass {name} " in tool(name, "--help").stdout


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_that_is_no_series_is_named(name):
    Path("notes.h5").write_text("not HDF5")
    more = {"diff": ["notes.h5"], "plot": ["-o", "out.png"]}.get(name, [])
    for path in ("notes.h5", "absent.h5"):
        assert path in tool(name, path, *more, status=2).stderr
    assert Path("notes.h5").read_text() == "not HDF5"


def test_show_gives_first_last_least_greatest_and_a_sparkline():
    solve(HEAT, diagnostics__spread__units='"\\e[2J"')
    spread = read()["spread"]
    line = tool("show", "run.h5", "spread").stdout.splitlines()[-1]
    words = line.split()
    expected = [spread[0], spread[-1], spread.min(), spread.max()]
    np.testing.assert_allclose(np.array(words[1:5], float), expected, rtol=1e-6)
    assert (words[5][0], words[5][-1]) == ("█", "▁")
    assert "\x1b" not in line
    assert "did you mean 'spread'" in tool("show", "run.h5", "spred", status=2).stderr


def test_csv_has_every_bit_and_no_formula():
    solve(HEAT, diagnostics__low="-1/0", diagnostics__tiny="-1e-310")
    series = read()
    header, *rows = csv.reader(tool("csv", "run.h5").stdout.splitlines())
    assert header[:2] == ["step", "time"]
    for heading, cells in zip(header, zip(*rows, strict=True), strict=True):
        name, _, index = heading.rstrip("]").partition("[")
        expected = series[name][:, int(index)] if index else series[name]
        np.testing.assert_array_equal(np.array(cells, float), expected)
        assert not any(cell[0] in "=+-@" and not cell[1].isdigit() for cell in (heading, *cells))
    assert tool("csv", "run.h5", "warm", "total").stdout.startswith("step,time,warm,total\n")


def test_diff_finds_the_first_step_of_each_difference():
    solve(HEAT, output__file="a.h5")
    solve(HEAT, output__file="b.h5", ranks=2, diagnostics__spread__units="m")
    tool("diff", "a.h5", "b.h5")
    solve(HEAT, output__file="c.h5", diagnostics__total="integral(a) + 1e-9*(step >= 7)")
    (line,) = tool("diff", "a.h5", "c.h5", status=1).stdout.splitlines()
    assert line.startswith("total: first differs at step 7")
    tool("diff", "a.h5", "c.h5", "--tolerance", "1e-10")
    tool("diff", "a.h5", "c.h5", "--tolerance", "1e-13", status=1)
    solve(HEAT, output__file="d.h5", time__steps=19, diagnostics__warm=None)
    report = tool("diff", "a.h5", "d.h5", status=1).stdout
    assert "warm: only in a.h5" in report
    assert "21 against 20" in report


def test_plot_draws_panels_with_units_and_overlays_runs():
    solve(HEAT, output__file="slow.h5")
    solve(HEAT, output__file="fast.h5", constants__kappa=0.5)
    tool("plot", "slow.h5", "fast.h5", "spread", "pdf", "-o", "out.svg", "--log", "--over-time")
    picture = Path("out.svg").read_text()
    for text in ("Spread of a [K]", "slow.h5", "fast.h5", "pdf (fast.h5)", "<image"):
        assert text in picture
    assert "layers" not in picture
    for name, magic in (("out.png", b"\x89PNG"), ("out.pdf", b"%PDF")):
        tool("plot", "slow.h5", "layers", "total", "-o", name)
        assert Path(name).read_bytes().startswith(magic)
    assert "'spread'" in tool("plot", "slow.h5", "spred", "-o", "x.png", status=2).stderr


def test_plot_keeps_text_as_text():
    units = r'"\e[31m\x9b\uffff --> <b>&$\\nosuch$"'
    solve(HEAT, diagnostics__spread__units=units, output__file="_a.h5")
    Path("_a.h5").with_name("\x1b[2J.h5").write_bytes(Path("_a.h5").read_bytes())
    done = tool("plot", "_a.h5", "\x1b[2J.h5", "spread", "pdf", "-o", "p.svg")
    assert not set(done.stdout + done.stderr) & set("\x1b\x9b")
    ElementTree.parse("p.svg")
    picture = Path("p.svg").read_text()
    assert "?[31m??" in picture
    assert " _a.h5 -->" in picture
    assert "\x1b" not in tool("plot", "_a.h5", "total", "-o", "\x1b/p.svg", status=1).stderr


def lengthened(rows):
    """The series as if it had this many rows; those added hold zeros, and take no room."""
    file = h5py.File("run.h5", "a")
    for dataset in file.values():
        if dataset.maxshape[0] is None:
            dataset.resize(rows, axis=0)
    file["time"][:] = np.arange(rows)
    return file


def pixels(path):
    return pytest.importorskip("matplotlib.image").imread(path)[..., :3]


def test_plot_thins_a_large_map_and_keeps_a_lone_bin():
    solve(HEAT, time__steps=0, diagnostics={"pdf": "histogram(a, bins=8192, min=5, max=6)"})
    with lengthened(4000) as file:
        file["pdf"][1001:1018, 4001] = 9
    call_capped(BIN / "onepass", "plot", "run.h5", "--over-time", "-o", "map.png", mebibytes=256)
    # It is the brightest spot, half way up and a quarter of the way along.
    rows, columns = np.nonzero(pixels("map.png")[:, :300, 1] - pixels("map.png")[:, :300, 2] > 0.2)
    assert 0 < len(rows) < 10
    assert abs(rows.mean() - 140) < 15
    assert abs(columns.mean() - 130) < 20


def test_plot_thins_a_long_line_and_keeps_its_peaks():
    solve(HEAT, time__steps=0, diagnostics={"d": "0*max(a)"})
    with lengthened(200_000) as file:
        file["d"][:] = np.random.default_rng(1).uniform(-1, 1, 200_000)
        file["d"][123_457], file["d"][54_321], file["d"][123_458] = 60, -40, np.nan
    tool("plot", "run.h5", "-o", "line.svg")
    picture = Path("line.svg").read_text()
    assert "<!-- 60 -->" in picture
    assert "<!-- \u221240 -->" in picture
    assert picture.count("\nL ") < 2500


def test_plot_says_what_to_install():
    solve(HEAT)
    bare = os.environ | {"ONEPASS_PYTHON": "false"}
    assert "python3-matplotlib" in tool("plot", "run.h5", "-o", "x.png", env=bare, status=1).stderr
