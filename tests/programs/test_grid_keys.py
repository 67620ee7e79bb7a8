"""The input's geometry: what reaches the service and the checkpoint, and what is refused."""

import h5py
import numpy as np
import pytest
from harness import RESUMABLE, assert_same_bits, files, message, read, read_state, solve

SHELL = """\
constants: {inner: 0.5}
grid:
  cells: [6, 4, 3]
  upper: [0, pi, 2*pi]
  periodic: [false, false, true]
  faces: {x: inner*4^s}
  coordinates: spherical
model: {name: advection_diffusion}
initial: {a: x}
time: {steps: 0}
diagnostics:
  volume: integral(1)
  radii: mean(a, by=x)
  slope: max(abs(ddx(a) - 1))
output: {file: run.h5}
checkpoint: {file: state.h5}
"""
FACES = 0.5 * 4 ** np.linspace(0, 1, 7)
CENTRES = (FACES[1:] + FACES[:-1]) / 2


@pytest.mark.parametrize(
    ("coordinates", "volume"),
    [
        ("cartesian", 1.5 * 2 * np.pi**2),
        ("cylindrical", (2**2 - 0.5**2) * np.pi**2),
        ("spherical", (2**3 - 0.5**3) * 4 / 3 * np.pi),
    ],
)
def test_a_run_of_no_steps_takes_any_coordinates(backend, coordinates, volume):
    solve(SHELL, backend=backend, grid__coordinates=coordinates)
    series = read()
    assert series["volume"][0] == pytest.approx(volume, rel=1e-14)
    np.testing.assert_allclose([series["x"], series["radii"][0]], [CENTRES, CENTRES], rtol=1e-14)
    assert series["slope"][0] < 1e-11


def test_an_angle_without_bounds_spans_its_range():
    ball = {"grid__faces": None, "grid__upper": None, "grid__cells": [8, 1, 1]}
    solve(SHELL, **ball)
    assert read()["volume"][0] == pytest.approx(4 / 3 * np.pi, rel=1e-14)
    solve(SHELL, **ball | {"grid__lower": 1, "grid__upper": 2})
    assert read()["volume"][0] == pytest.approx(7 * 4 / 3 * np.pi, rel=1e-14)
    solve(SHELL, **ball | {"grid__upper": [1, 1, 1]})
    assert read()["volume"][0] == pytest.approx((1 - np.cos(1)) / 3, rel=1e-14)
    said = message(solve(SHELL, "--resume", **ball, status=2))
    assert "it has grid.upper [1, 1, 1]" in said
    assert "to resume, give the checkpoint's three values" in said


def test_equally_spaced_faces_are_uniform():
    grid = {"cells": [4, 1, 1], "faces": {"x": [0, 1, 2, 3, 4]}}
    solve(SHELL, grid=grid, diagnostics={"waves": "spectrum(a)"})
    np.testing.assert_allclose(read()["waves"][0], [4, 1, 0.25], rtol=1e-14)


def test_faces_and_centres_may_be_lists_or_expressions():
    centres = 0.5 * 4 ** ((np.arange(6) + 0.5) / 6)
    for given in ("inner*4^s", centres.tolist()):
        solve(SHELL, grid__faces__x=FACES.tolist(), grid__centres={"x": given})
        np.testing.assert_allclose(read()["radii"][0], centres, rtol=1e-14)
    with h5py.File("state.h5") as file:
        np.testing.assert_array_equal(file["x"], centres)
        np.testing.assert_array_equal(file["x_faces"], FACES)
        np.testing.assert_allclose(file["y_faces"], np.linspace(0, np.pi, 5), rtol=1e-15)


def test_a_volume_may_use_derived_and_stored_fields():
    solve(
        SHELL,
        grid__coordinates=None,
        grid__volume="dx*dy*dz*jacobian",
        fields={"jacobian": "2*a"},
        time={"end": 0},
    )
    assert read()["volume"][0] == pytest.approx((2**2 - 0.5**2) * 2 * np.pi**2, rel=1e-14)


def test_the_flows_builtins_follow_the_coordinates():
    flow = {"model__name": "navier_stokes", "initial": {"rho": 3, "p": 1}}
    solve(SHELL, **flow, grid__volume="dV*E/2.5", diagnostics={"mass": True})
    assert read()["mass"][0] == pytest.approx((2**3 - 0.5**3) * 4 * np.pi, rel=1e-14)
    # The velocity r along the polar angle has the vorticity 2, where a Cartesian curl would give 1.
    flow["initial"] |= {"rho": 1, "v": "x"}
    solve(SHELL, **flow, diagnostics={"enstrophy": True})
    assert read()["enstrophy"][0] == pytest.approx(2**2 / 2, rel=1e-12)


def test_check_describes_the_grid():
    text = solve(SHELL, "--check", grid__volume="2*dV").stdout
    assert "coordinates     spherical\n" in text
    assert "0.5 to 2, between walls, stretched, cells 0.13 to 0.4126 wide\n" in text
    assert "0 to 6.28319, periodic, cells 2.094 wide\n" in text
    assert "volume          2*dV\n" in text
    assert list(files()) == ["input.yaml"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("inner*4^s", "[1, 2, 3]", ":6: grid.faces.x: along x, 6 cells need 7 faces, not 3"),
        (
            "inner*4^s",
            "[1, 2, 3, 3, 4, 5, 6]",
            ":6: grid.faces.x.3: along x, the faces must be finite and rise",
        ),
        (
            "inner*4^s",
            "2 - s",
            ":6: grid.faces.x: along x, the faces must be finite and rise, but face 0 is 2 and",
        ),
        (
            "inner*4^s",
            "log(s)",
            ":6: grid.faces.x: along x, the faces must be finite and rise, but face 0 is -inf",
        ),
        ("inner*4^s", "s + x", ":6: grid.faces.x: it may use constants and s"),
        ("inner*4^s", "7", ":6: grid.faces.x: expected a list of 7 numbers, or an expression"),
        ("inner*4^s", "iner*4^s", "did you mean 'inner'"),
        ("[0, pi, 2*pi]", "[0, pi, 360]", "multiply degrees by pi/180"),
        ("inner*4^s", "s - 1", "negative"),
        ("{inner: 0.5}", "{inner: 0.5, s: 1}", ":6: grid.faces.x: the constant 's' hides"),
        ("{x: inner*4^s}", "s", ":6: grid.faces: name the axis"),
        ("{x: inner*4^s}", "{r: s}", ":6: grid.faces.r: unknown key"),
        (
            "coordinates: spherical",
            "centres: {x: s}",
            ":7: grid.centres.x: along x, centre 0 is 0.083",
        ),
        ("coordinates: spherical", "coordinates: polar", ":7: grid.coordinates: 'polar' is not"),
        ("coordinates: spherical", "volume: dV*jacobian", ":7: grid.volume: "),
        ("periodic: [false, false, true]", "order: 2", "grid.periodic: a grid that is stretched"),
        ("[false, false, true]", "[false, true]", ":5: grid.periodic: expected one value or three"),
        ("steps: 0", "steps: 1", ":7: grid.coordinates: the solver steps Cartesian grids only"),
        ("steps: 0", "steps: 0, dt: dx", "input.yaml:10: time.dt"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_is_written(old, new, cause):
    assert cause in message(solve(SHELL.replace(old, new), status=2))
    assert list(files()) == ["input.yaml"]


def test_the_solver_steps_no_volume():
    done = solve(RESUMABLE, grid__volume="2*dV", status=2)
    assert "the solver steps no grid with a volume" in message(done)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("periodic", [False, True, True]),
        ("faces.x", "0.5 + 1.5*s"),
        ("centres.x", "inner*4^s"),
        ("coordinates", "cylindrical"),
        ("volume", "2*dV"),
    ],
)
def test_a_resume_on_another_geometry_is_refused(key, value):
    solve(SHELL)
    before = files()
    done = solve(SHELL, "--resume", **{f"grid.{key}": value}, status=2)
    assert f"it has grid.{key} " in message(done)
    assert files() == before


def test_plain_checkpoints_and_others_are_not_taken_for_each_other():
    plain = {"model__velocity": 0, "time__steps": 2}
    walled = plain | {"grid__periodic": False}
    solve(RESUMABLE, **walled)
    with h5py.File("state.h5", "r+") as file:
        assert file.attrs["grid.cells"] == b"[12, 10, 9]"
        file.attrs["grid.cells"] = np.bytes_("[12, 10, 9] with a geometry")  # As 0.2 wrote it.
    assert "Resuming" in solve(RESUMABLE, "--resume", **walled | {"time__steps": 3}).stdout
    assert "it has grid.periodic" in message(solve(RESUMABLE, "--resume", **plain, status=2))
    solve(RESUMABLE, **plain)
    expected = read() | read_state()
    assert "it has grid.periodic" in message(solve(RESUMABLE, "--resume", **walled, status=2))
    solve(RESUMABLE, **plain, grid__periodic=True, grid__coordinates="cartesian")
    assert_same_bits(read() | read_state(), expected)
    with h5py.File("state.h5") as file:
        assert set(file) == {"fields", "solver"}
        assert file.attrs["grid.cells"] == b"[12, 10, 9]"
        assert not {"grid.periodic", "boundaries"} & set(file.attrs)
