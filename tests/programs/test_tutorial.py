"""The tutorial's commands, listings and numbers. test_python_tutorial.py has its section 6."""

import re

import numpy as np
import pytest
from harness import BIN, ROOT, read
from tutorial import FOLDER, PAGE, SECTIONS, blocks, follow, make_checkout, says


def test_no_listing_is_left_out():
    assert [section[:2] for section in SECTIONS[1:-1]] == [f"{n}." for n in range(1, 8)]
    languages = re.findall(r"```(\w+)\n", PAGE)
    assert [name for name in languages if name not in ("console", "yaml")] == [
        "sh",
        "python",
        "cpp",
    ]
    assert "```" not in SECTIONS[-1]


def test_from_a_first_run_to_three_ranks():
    make_checkout()
    for section in range(1, 6):
        follow(section)
    assert (FOLDER / "spot.png").read_bytes().startswith(b"\x89PNG")

    series = read(FOLDER / "spot.h5")
    time = series["time"]
    assert says(2, "The heat stays at π/4, while the peak falls to about half")
    np.testing.assert_allclose(series["heat"], np.pi / 4, rtol=1e-7)
    np.testing.assert_allclose(series["heat"], series["heat"][0], rtol=1e-14)
    np.testing.assert_allclose(series["peak"], 1 / (1 + 16 * 0.02 * time), rtol=0.01)
    assert says(3, "moved from x = 2 to x = 5")
    np.testing.assert_allclose(series["position"], 2 + time, rtol=1e-6)
    assert says(3, "`spreading` measures the 0.02")
    np.testing.assert_allclose(series["spreading"][1:], 0.02, rtol=1e-5)
    assert says(4, "warmest at t = 2,")
    assert time[series["sensor"].argmax()] == pytest.approx(2)


def test_the_cpp_listing_is_part_of_the_example():
    def code(text):
        lines = (line.split("//")[0].strip() for line in text.splitlines())
        return [line for line in lines if line not in ("", "...")]

    source = (ROOT / "examples/heat/heat.cpp").read_text()
    listing = code(blocks(SECTIONS[7], "cpp")[0])
    remaining = iter(code(source))
    assert [line for line in listing if line not in remaining] == []
    marked = code("\n".join(line for line in source.splitlines() if line.endswith("// onepass")))
    assert set(marked) <= set(listing)


def test_the_cpp_example_stops_early():
    if not (BIN / "heat_cpp").exists():
        pytest.skip("heat_cpp is not in this build")
    make_checkout()
    follow(7)
    assert says(7, "`stop: energy < 5`")
    energy = read(FOLDER / "heat.h5")["energy"]
    assert energy[-1] < 5 <= energy[-2]
