"""A host's state and series of release 0.2 resume. The fixtures must never be written again."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import onepass
import pytest
from harness import ROOT, read


@pytest.fixture
def run():
    shutil.copytree(ROOT / "tests/fixtures/release_0_2", ".", dirs_exist_ok=True)
    return runpy.run_path("host.py")["run"]


def test_a_saved_state_resumes_and_is_saved_again(run):
    state = run(6, 7, Path("host.state").read_bytes())
    run(7, 12, state)
    series = read("host.h5")
    steps = np.array([4, 8, 12])
    assert list(series["step"]) == [0, *steps]
    # The trapezoid rule's mean of step^2, and its backward difference for steps of 1/4.
    means = (2 * steps**2 + 1) / 6
    np.testing.assert_array_equal(series["average"][1:], means[:, None] + np.arange(4))
    np.testing.assert_array_equal(series["change"][1:], 4 * (2 * steps - 1))


def test_its_series_is_not_continued_on_another_grid(run):
    before = Path("host.h5").read_bytes()
    with pytest.raises(onepass.InputError, match="another grid"):
        run(6, 7, Path("host.state").read_bytes(), upper=3)
    assert Path("host.h5").read_bytes() == before
