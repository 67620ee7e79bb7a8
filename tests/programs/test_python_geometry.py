"""The keywords that describe a grid in Python, and their defaults."""

import h5py
import numpy as np
import onepass
import pytest
import xarray

RAMP = np.arange(8.0)
LEVELS = {"cells": 2, "refinement": 2, "periodic": False}


def value(text, fields, **keywords):
    return onepass.reduce({"value": text}, fields, **keywords)["value"]


def two_cells_with_the_second_refined():
    return [onepass.Block({"a": np.zeros(2)}), onepass.Block({"a": np.ones(2)}, first=2, level=1)]


def fine_value(text, **keywords):
    return value(text, two_cells_with_the_second_refined(), **LEVELS, **keywords)


def test_periodicity_has_no_default():
    with pytest.raises(onepass.InputError, match="periodic"):
        value("min(ddx(a))", {"a": RAMP}, upper=8)
    with pytest.raises(onepass.InputError, match="periodic: expected True or False for each"):
        value("min(ddx(a))", {"a": RAMP}, periodic=[None])
    assert value("min(ddx(a))", {"a": RAMP}, upper=8, periodic=False) == pytest.approx(1)
    assert value("min(ddx(a))", {"a": RAMP}, upper=4, ghosts=2) == pytest.approx(1)
    assert value("integral(a)", {"a": np.ones(2)}, faces={"x": [0, 1, 3]}) == 3


@pytest.mark.parametrize(
    ("shape", "keywords", "volume"),
    [
        ((8,), {"coordinates": "spherical"}, 4 / 3 * np.pi),
        ((2, 3, 8), {"coordinates": "spherical", "upper": 2}, 32 / 3 * np.pi),
        ((2, 3, 8), {"coordinates": "spherical", "lower": 1, "upper": [2]}, 28 / 3 * np.pi),
        ((3, 8), {"coordinates": "spherical", "upper": (1, "pi/2")}, 2 / 3 * np.pi),
        ((3, 8), {"coordinates": "cylindrical", "upper": 2}, 4 * np.pi),
        ((2, 3, 8), {"coordinates": "cylindrical", "upper": 2}, 8 * np.pi),
        ((2, 3, 8), {"coordinates": "cylindrical", "upper": (2, None, 3)}, 12 * np.pi),
        ((2, 3, 8), {"coordinates": "cylindrical", "upper": (1, 1, 1)}, 0.5),
    ],
)
def test_an_angle_without_bounds_spans_its_range(shape, keywords, volume):
    assert value("integral(a)", {"a": np.ones(shape)}, **keywords) == pytest.approx(volume)


def test_degrees_are_refused():
    with pytest.raises(onepass.InputError, match="degrees"):
        value("sum(a)", {"a": RAMP}, coordinates="cylindrical", upper=[1, 360, 1])


@pytest.mark.parametrize(
    "faces", ["s^p", np.square, [np.linspace(0, 1, 3) ** 2, np.linspace(0, 1, 5) ** 2]]
)
def test_faces_serve_every_level(faces):
    grid = {"faces": {"x": faces}, "constants": {"p": 2}}
    assert fine_value("min(dx, where=a > 0)", **grid) == 0.3125
    assert fine_value("min(dx, where=a > 0)", **grid, finer_faces="equal") == 0.375


@pytest.mark.parametrize(
    "centres", ["s + 1/16", lambda s: s + 1 / 16, [[5 / 16, 13 / 16], np.arange(3, 16, 4) / 16]]
)
def test_centres_serve_every_level(centres):
    assert fine_value("min(x, where=a > 0)", centres={"x": centres}) == 11 / 16


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"faces": {"x": [0, 0.25, 1]}}, 'finer_faces="equal"'),
        ({"faces": {"x": "s"}, "finer_faces": "same"}, "finer_faces: expected 'equal'"),
        ({"faces": {"x": "s + t"}}, r"faces\['x'\]: 't' is not known"),
        ({"faces": {"x": lambda s: 1 / (0.75 - s)}}, "rise"),
        ({"faces": {"x": lambda s: s / (s != 0.75)}}, "no number for s=0.75: ZeroDivisionError"),
        ({"faces": {"x": [[0, 0.25, 1], [0, 0.25, 1]]}}, "level 1 has 4 cells"),
    ],
)
def test_bad_finer_faces_have_their_cause(keywords, cause):
    with pytest.raises(onepass.InputError, match=cause):
        fine_value("sum(a)", **keywords)


def test_a_kept_plan_serves_only_the_same_faces():
    """Each pair looks alike when printed, and the function stays the same object."""
    a, line = np.ones(2000), np.linspace(0, 1, 2001)
    with h5py.File("grid.h5", "w") as file:
        stored = file.create_dataset("faces", data=line)
        for middle in (0.5, 0.5001):
            stored[1000] = line[1000] = middle
            forms = [stored, xarray.DataArray(line), lambda s: line[round(2000 * s)]]
            for faces in forms:
                assert value("max(dx*(ix == 999))", {"a": a}, faces={"x": faces}) == pytest.approx(
                    middle - 0.4995
                )


def test_reduce_takes_blocks_wherever_they_lie():
    for first, expected in ((0, 0.25), (2, 0.75), (0, 0.25)):
        blocks = [onepass.Block({"a": np.zeros(2)}), onepass.Block({"a": np.ones(2)}, first, 1)]
        assert value("mean(x, where=a > 0)", blocks, **LEVELS) == expected
