"""Keyed results beside NumPy's, on awkward sizes and with ties, NaN and empty bins."""

import json

import h5py
import numpy as np
import pytest
from harness import assert_same_bits, read, solve
from numpy.testing import assert_allclose, assert_array_equal

SHAPE = (7, 10, 13)
LENGTHS = (2.0, 3.0, 5.0)
FRACTIONS = (0, 0.001, 0.25, 0.5, 0.77, 1)
JOINT = "bins=(9, 5), min=(-1, -4), max=(1.25, 9)"
RANGES = [(-1, 1.25), (-4, 9)]


def analyse(diagnostics, backend, ranks=1):
    grid = {"cells": SHAPE[::-1], "upper": LENGTHS[::-1]}
    text = json.dumps({"grid": grid, "diagnostics": diagnostics, "output": {"file": "run.h5"}})
    solve(text, "--analyze", "fields.h5", backend=backend, ranks=ranks)
    return read()


@pytest.fixture
def fields():
    """`tied` falls on the edges of its bins, and `holed` is `tied` with some NaN."""
    random = np.random.default_rng(14)
    a, b = random.normal(size=(2, *SHAPE))
    tied = np.round(4 * a) / 4
    made = {"a": a, "b": b, "tied": tied, "holed": np.where(b > 1.5, np.nan, tied)}
    with h5py.File("fields.h5", "w") as file:
        file.update(made)
    return made


def test_histograms(fields, backend):
    got = analyse(
        {
            "joint": f"histogram(holed, b, {JOINT})",
            "weighted": f"histogram(holed, b, {JOINT}, weight=a)",
            "pdf": f"histogram(holed, b, {JOINT}, density=true)",
            "planes": "histogram(holed, bins=9, min=-1, max=1.25, by=y)",
            "given": "mean(a, by=bin(b, bins=5, min=-4, max=9))",
        },
        backend,
    )
    a, b, holed = (fields[name].ravel() for name in ("a", "b", "holed"))
    counts, edges, edges2 = np.histogram2d(holed, b, (9, 5), RANGES)
    assert (counts == 0).any()
    assert_array_equal(got["joint"][0], counts)
    assert_array_equal(got["joint_edges"], edges)
    assert_array_equal(got["joint_edges2"], edges2)
    assert got["joint_outside"][0, 2] == np.isnan(holed).sum() > 0
    assert got["joint_outside"].sum() + counts.sum() == a.size
    assert_allclose(
        got["weighted"][0], np.histogram2d(holed, b, (9, 5), RANGES, False, a)[0], 1e-12
    )
    assert_allclose(got["pdf"][0], np.histogram2d(holed, b, (9, 5), RANGES, True)[0], 1e-14)
    planes = [np.histogram(plane, 9, RANGES[0])[0] for plane in fields["holed"].swapaxes(0, 1)]
    assert_array_equal(got["planes"][0], planes)
    with np.errstate(invalid="ignore"):
        means = np.histogram(b, edges2, weights=a)[0] / np.histogram(b, edges2)[0]
    assert np.isnan(means[-1])
    assert_allclose(got["given"][0], means, 1e-12)


def test_quantiles_have_numpys_bits(fields, backend):
    asked = {f"{name}{i}": (name, q) for name in ("a", "tied") for i, q in enumerate(FRACTIONS)}
    got = analyse(
        {key: f"quantile({name}, {q})" for key, (name, q) in asked.items()}
        | {"spoilt": "median(holed)", "rest": "quantile(holed, 0.9, where=not isnan(holed))"}
        | {"planes": "median(a, by=x)"},
        backend,
    )
    assert {key: got[key][0] for key in asked} == {
        key: np.quantile(fields[name], q) for key, (name, q) in asked.items()
    }
    assert np.isnan(got["spoilt"][0])
    assert got["rest"][0] == np.nanquantile(fields["holed"], 0.9)
    assert_array_equal(got["planes"][0], np.quantile(fields["a"], 0.5, axis=(0, 1)))


def test_spectra_maps_and_slices(fields, backend):
    diagnostics = {
        "shells": "spectrum(a, b)",
        "lines": "spectrum(a, along=x, by=y)",
        "map": "mean(a, by=(x, z))",
        "cut": "slice(a, y=1)",
    }
    got = analyse(diagnostics, backend)
    a, b = fields["a"], fields["b"]
    numbers = [np.fft.fftfreq(n, length / n) for n, length in zip(SHAPE, LENGTHS, strict=True)]
    k = np.linalg.norm(np.meshgrid(*numbers, indexing="ij"), axis=0) * min(LENGTHS)
    power = sum(abs(np.fft.fftn(field, norm="forward")) ** 2 for field in (a, b))
    shells = np.bincount(np.floor(k + 0.5 + 1e-9).astype(int).ravel(), power.ravel())
    assert_allclose(got["shells"][0], shells, 1e-12)
    assert_allclose(got["shells_k"], np.arange(len(shells)) * 2 * np.pi / min(LENGTHS), 1e-15)
    assert_allclose(got["shells"].sum(), np.mean(a**2 + b**2), 1e-13)
    lines = np.mean(abs(np.fft.rfft(a, norm="forward")) ** 2, axis=0)
    lines[:, 1:] *= 2
    assert_allclose(got["lines"][0], lines, 1e-12)
    assert_allclose(got["map"][0], a.mean(axis=1).T, 1e-12)
    assert_array_equal(got["cut"][0], a[:, 3])
    assert_same_bits(analyse(diagnostics, backend, ranks=3), got)


@pytest.mark.parametrize("expression", ["mean(a)", "spectrum(a)"])
def test_a_library_is_loaded_only_for_the_work_that_needs_it(fields, expression, monkeypatch):
    monkeypatch.setenv("LD_DEBUG", "files")
    text = (
        f"grid: {{cells: [13, 10, 7]}}\ndiagnostics:\n  d: {expression}\noutput: {{file: run.h5}}"
    )
    loaded = solve(text, "--analyze", "fields.h5").stderr
    assert ("libfftw3" in loaded) == (expression == "spectrum(a)")
    assert "libnvrtc" not in loaded
    assert "libcufft" not in loaded
