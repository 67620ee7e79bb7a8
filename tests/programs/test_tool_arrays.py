"""The onepass program on arrays, in a series that h5py writes so that every value is known."""

import csv
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import assert_same_bits, read, tool

TIME = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8.0])
SCALES = {
    "x": np.arange(5) + 0.5,
    "y": np.array([0.1, 0.4, 1.2, 2.5]),
    "z": np.array([0.5]),
    "E_k": np.arange(6) * 2.0,
    "outside": np.arange(3),
}
EDGES = {"joint_bin": np.linspace(-1, 1, 4), "joint_bin2": np.geomspace(1, 1000, 7)}
COLUMNS = {
    "map": ("mean(u, by=(y, x))", ["y", "x"]),
    "turned": ("mean(u, by=(x, y))", ["x", "y"]),
    "line": ("mean(u, by=(z, x))", ["z", "x"]),
    "U": ("mean(u, by=y)", ["y"]),
    "V": ("mean(v, by=y)", ["y"]),
    "E": ("spectrum(u)", ["E_k"]),
    "joint": ("histogram(R/2, abs(Q), by=(y, x))", ["y", "x", "joint_bin", "joint_bin2"]),
    "joint_outside": ("histogram(R/2, abs(Q), by=(y, x))", ["y", "x", "outside"]),
}


def write(path="run.h5", rows=9):
    """Each column counts up from 1 in its own order, and `turned` is `map`."""
    with h5py.File(path, "w", libver=("v110", "v110"), track_order=True) as file:
        file.attrs["format_version"] = 1
        file.create_dataset("time", data=TIME[:rows], maxshape=[None]).make_scale("time")
        file.create_dataset("step", data=10 * np.arange(rows), maxshape=[None])
        centres = {name: (edges[1:] + edges[:-1]) / 2 for name, edges in EDGES.items()}
        for name, values in (SCALES | centres).items():
            file.create_dataset(name, data=values).make_scale(name)
        file["joint_bin"].attrs["long_name"], file["joint_bin2"].attrs["long_name"] = (
            "R/2",
            "abs(Q)",
        )
        for name, edges in EDGES.items():
            file.create_dataset(name.replace("bin", "edges"), data=edges).make_scale()
        for name, (expression, dimensions) in COLUMNS.items():
            shape = [rows, *(len(file[scale]) for scale in dimensions)]
            values = 1 + np.arange(np.prod(shape)).reshape(shape)
            values = file["map"][:].transpose(0, 2, 1) if name == "turned" else values
            kind = "i8" if name.startswith("joint") else "f8"
            dataset = file.create_dataset(name, shape, kind, values, maxshape=[None, *shape[1:]])
            dataset.attrs.update(expression=expression, definition=expression)
            for axis, scale in enumerate(["time", *dimensions]):
                dataset.dims[axis].attach_scale(file[scale])


@pytest.fixture(autouse=True)
def series(folder):
    write()


def test_show_sums_up_the_last_row():
    with h5py.File("run.h5", "a") as file:
        file["map"][-1, 1] = np.nan
    lines = {line.split()[0]: line for line in tool("show", "run.h5").stdout.splitlines()}
    assert lines["map"].split()[1:6] == ["161", "180", "161", "180", "▁·▆█"]
    assert "4 x 5 over y, x; means along y" in lines["map"]
    assert "means along x" in lines["line"]
    assert "joint_outside" not in lines


def test_csv_has_a_heading_for_each_entry():
    series = read()
    header, *rows = csv.reader(tool("csv", "run.h5", "map", "joint").stdout.splitlines())
    assert len(header) == 2 + 20 * (1 + 18 + 3)
    for heading, cells in zip(header, zip(*rows, strict=True), strict=True):
        name, *index = re.findall(r"\w+", heading)
        np.testing.assert_array_equal(np.array(cells, float), series[name][(..., *map(int, index))])


def test_long_csv_has_a_line_for_each_entry():
    header, *rows = csv.reader(tool("csv", "--long", "run.h5", "map").stdout.splitlines())
    assert header == ["step", "time", "y", "x", "map"]
    time, y, x = np.meshgrid(TIME, SCALES["y"], SCALES["x"], indexing="ij")
    expected = np.stack([10 * time, time, y, x, read()["map"]], axis=-1).reshape(-1, 5)
    np.testing.assert_array_equal(np.array(rows, float), expected)
    both = tool("csv", "--long", "run.h5", "U", "V").stdout
    assert both.startswith("step,time,y,U,V\n0,0,0.1,1,1\n0,0,0.4,2,2\n")
    unlike = tool("csv", "--long", "run.h5", "map", "turned", status=2)
    assert ("different coordinates" in unlike.stderr, unlike.stdout) == (True, "")


def test_follow_gives_the_extremes_of_a_map():
    header, first, *rest = tool("follow", "run.h5", "map", "U").stdout.splitlines()
    assert header.split()[2:5] == ["min(map)", "max(map)", "U[0]"]
    assert (first.split(), len(rest)) == (["0", "0", "1", "20", "1", "2", "3", "4"], 8)


def test_diff_names_the_entry_and_the_shape():
    write("other.h5")
    tool("diff", "run.h5", "other.h5")
    with h5py.File("other.h5", "a") as file:
        file["joint"][4, 3, 0, 2, 5] = 0
        del file["map"]
        file.move("turned", "map")
    report = tool("diff", "run.h5", "other.h5", status=1).stdout
    assert "joint[3][0][2][5]: first differs at step 40" in report
    assert "map: the shapes or types differ" in report


def test_trends_refuse_an_array():
    assert "4 x 5 values" in tool("trends", "run.h5", "map", "--threshold", "1", status=2).stderr


def test_repair_keeps_the_whole_rows_of_arrays():
    expected = read()
    with h5py.File("run.h5", "a") as file:
        file["joint"].resize(10, axis=0)
    assert "repaired, with 9 rows" in tool("repair", "run.h5").stdout
    with h5py.File("run.h5") as file:
        assert_same_bits({name: data[:] for name, data in file.items()}, expected)
        assert [axis.keys()[0] for axis in file["joint"].dims][1:] == COLUMNS["joint"][1]


def texts(*words):
    tool("plot", *words, "-o", "out.svg")
    return re.findall(r"<!-- (.*?) -->", Path("out.svg").read_text())


def times_in(labels):
    return [label for label in labels if "t = " in label]


def test_plot_draws_a_profile_at_five_times_and_a_spectrum_on_log_axes():
    assert times_in(texts("run.h5", "U")) == [f"t = {time}" for time in (0, 2, 4, 6, 8)]
    labels = texts("run.h5", "E", "--times", "2.9,1e9")
    assert times_in(labels) == ["t = 3", "t = 8"]
    assert "k" in labels
    assert all("10^" in label for label in labels if label[0] not in "tkE")


def test_plot_compares_runs_at_the_last_time_that_all_reach():
    write("short.h5", rows=6)
    expected = ["run.h5, t = 5", "short.h5, t = 5", "map (run.h5), t = 5", "map (short.h5), t = 5"]
    assert times_in(texts("run.h5", "short.h5", "U", "map")) == expected


def test_plot_cuts_arrays_down_to_an_image_or_a_line():
    labels = texts("run.h5", "joint", "line")
    assert {"joint, y = 1.2, x = 2.5, t = 8", "R/2", "abs(Q)", "line, z = 0.5"} <= set(labels)
    assert labels.index("R/2") < labels.index("abs(Q)")  # The horizontal axis is drawn first.
    labels = texts("run.h5", "joint", "map", "--at", "y=0.3", "--at", "bin2=2")
    assert {"joint, y = 0.4, abs(Q) = 1.778, t = 8", "map, y = 0.4"} <= set(labels)


def test_plot_labels_bins_as_the_file_does_whatever_the_expression():
    with h5py.File("run.h5", "a") as file:
        file["joint"].attrs["expression"] = "time_mean(histogram(if(R > 0, R, 0), Q), from=2)"
        file["joint_bin"].attrs["long_name"] = "if(R, R, 0)"
        del file["joint_bin2"].attrs["long_name"]  # As in a series of an earlier release.
        file.create_group("notes")
    assert {"if(R, R, 0)", "joint_bin2"} <= set(texts("run.h5", "joint"))


def test_plot_puts_a_map_at_its_true_coordinates_whatever_its_order():
    image = pytest.importorskip("matplotlib.image")
    with h5py.File("run.h5", "a") as file:
        for name in ("map", "turned"):
            file[name][:] = 0
        file["map"][-1, 3, 0] = file["turned"][-1, 0, 3] = 1
    tool("plot", "run.h5", "map", "turned", "-o", "maps.png")
    for half in np.split(image.imread("maps.png"), 2, axis=1):
        red, green, blue = half[:, :660, :3].transpose(2, 0, 1)  # Without the colour bar.
        bright, dark = np.argwhere(green - blue > 0.5), np.argwhere(blue - green > 0.3)
        np.testing.assert_allclose(bright.min(axis=0), dark.min(axis=0), atol=3)  # The top left.
        shares = np.ptp(bright, axis=0) / np.ptp(dark, axis=0)
        np.testing.assert_allclose(shares, [1.3 / 3.2, 1 / 5], atol=0.02)


@pytest.mark.parametrize(("place", "cause"), [("r=1", "they have x, y"), ("y", "as in y=0.5")])
def test_plot_names_a_bad_place(place, cause):
    assert cause in tool("plot", "run.h5", "map", "--at", place, "-o", "x.png", status=2).stderr
