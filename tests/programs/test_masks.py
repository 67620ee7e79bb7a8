"""Masks and surface fields in the solver, in its files and under --analyze."""

import h5py
import numpy as np
import pytest
from harness import FLOW, message, read, read_state, solve

BARE = "output: {file: run.h5}\n"


def test_a_mask_changes_the_diagnostics_and_not_the_flow(backend):
    asked = {"warm": "mean(T, where=x < 2)", "all": "mean(T)", "cells": "count(1)"}
    run = {"backend": backend, "diagnostics": asked, "sources": {"mx": "sin(20*t)*(x > 3)"}}
    solve(FLOW, **run)
    plain, state = read(), read_state()
    solve(FLOW, **run, grid__mask="x < 2", snapshots={"file": "flow.h5", "every": 12})
    masked = read()
    np.testing.assert_array_equal(masked["time"], plain["time"])
    np.testing.assert_array_equal(masked["all"], plain["warm"])
    np.testing.assert_array_equal(read_state()["mx"], state["mx"])
    for saved in ("flow_*.h5", "state.h5"):
        solve(BARE, "--analyze", saved, diagnostics={"cells": "count(rho)"})
        assert read()["cells"][-1] == masked["cells"][-1] == 4 * 12 * 10


def test_a_resume_keeps_to_its_mask_and_a_fault_names_its_line():
    solve(FLOW, grid__mask="rho > 1")
    solve(FLOW, "--resume", grid__mask="rho>1", time__steps=14)
    assert "mask" in message(solve(FLOW, "--resume", time__steps=16, status=2))
    faulty = FLOW.replace("upper: 2*pi", "upper: 2*pi, mask: wet > 0")
    assert "input.yaml:1: " in message(solve(faulty, status=2))


@pytest.mark.parametrize("ranks", [1, 3])
def test_a_files_surface_fields_and_profiles_are_repeated(ranks):
    xarray = pytest.importorskip("xarray")
    random = np.random.default_rng(3)
    heat, depth, skin = (
        random.random((6, 5, 4)),
        6 * random.random((5, 4)),
        random.random((1, 5, 4)),
    )
    z = np.arange(6) + 0.5
    wet = z[:, None, None] < depth
    fields = {
        "T": (("z", "y", "x"), np.where(wet, heat, np.nan)),
        "H": (("y", "x"), depth),
        "skin": (("depth", "y", "x"), skin),
        "rho": ("z", z**2),
    }
    xarray.Dataset(fields, {"z": z, "depth": [0.0]}).to_netcdf(
        "sea.nc", encoding={"T": {"_FillValue": None}}
    )
    asked = {"heat": "sum(rho*(T - skin))", "cells": "count(1)"}
    solve(BARE, "--analyze", "sea.nc", ranks=ranks, diagnostics=asked, grid={"mask": "z < H"})
    assert read()["heat"][0] == pytest.approx((z[:, None, None] ** 2 * (heat - skin))[wet].sum())
    assert read()["cells"][0] == wet.sum()


def test_a_later_file_that_has_only_a_slice_is_refused():
    for name, planes in (("a.h5", 3), ("b.h5", 1)):
        with h5py.File(name, "w") as file:
            file["T"] = np.ones((planes, 5, 4))
    said = message(solve(BARE, "--analyze", "a.h5", "b.h5", diagnostics={"m": "mean(T)"}, status=2))
    assert "'b.h5': it has shape [1, 5, 4]" in said


def test_a_files_mask_needs_its_names_or_can_be_switched_off():
    solve(FLOW, grid__mask="z > bed", fields={"bed": "0.3*y"})
    analyse = (BARE, "--analyze", "state.h5")
    asked = {"power": "spectrum(rho)", "cells": "count(1)"}
    said = message(solve(*analyse, diagnostics=asked, status=2))
    assert "'state.h5' records the mask 'z > bed', and the input does not define 'bed'" in said
    solve(*analyse, diagnostics=asked, grid={"mask": 1})
    assert read()["cells"][0] == 14 * 12 * 10
