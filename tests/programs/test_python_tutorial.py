"""The tutorial's section 6, in which a solver in Python takes the diagnostics of spot.yaml."""

import numpy as np
import pytest
from harness import read
from tutorial import FOLDER, follow, make_checkout, run, save_listings, says


def test_the_upwind_solver_spreads_the_spot_twice_as_fast():
    pytest.importorskip("xarray")
    make_checkout()
    save_listings(1)
    save_listings(3)
    run("solver spot.yaml", "")
    follow(6)
    assert (FOLDER / "upwind.png").read_bytes().startswith(b"\x89PNG")

    built_in, upwind = read(FOLDER / "spot.h5"), read(FOLDER / "upwind.h5")
    assert upwind.keys() == built_in.keys()
    np.testing.assert_array_equal(upwind["step"], built_in["step"])
    numerical = (1 / 16 - 0.02) / 2
    assert says(6, f"(dx − dt)/2 at speed 1, which is {numerical:.3f} here")
    np.testing.assert_allclose(upwind["spreading"][1:], 0.02 + numerical, rtol=1e-3)
