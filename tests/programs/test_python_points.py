"""Values at points off the grid. A polynomial of the stencil's degree must come out exactly."""

import numpy as np
import onepass
import pytest
from numpy.testing import assert_allclose, assert_array_equal

CELLS = (7, 6, 5)
SCATTERED = np.vstack([np.random.default_rng(1).uniform(size=(40, 3)), [[0, 0, 0], [1, 1, 1]]])


def polynomial(degree):
    return lambda x, y, z: (1 + x) ** degree * (2 - y) ** degree + x * (z + 0.5) ** degree


def sampled(function, *lines):
    return function(*np.meshgrid(*lines[::-1], indexing="ij")[::-1])


def centres(faces):
    return [(own[1:] + own[:-1]) / 2 for own in faces]


FACES = [np.linspace(0, 1, n + 1) for n in CELLS]
U = sampled(polynomial(1), *centres(FACES))


def at(expression, fields, points=SCATTERED, order=2, **grid):
    sets = {"p": {"at": points, "order": order}}
    return onepass.reduce({"d": f"values({expression}, of=p)"}, fields, points=sets, **grid)["d"]


@pytest.mark.parametrize("order", [2, 4])
@pytest.mark.parametrize("stretch", [1, 1.6])
def test_between_walls_on_centres_faces_and_nodes(library, order, stretch):
    faces = [own**stretch for own in FACES]
    x, y, z = centres(faces)
    exact = polynomial(order - 1)
    lines = {"c": (x, y, z), "f": (x, faces[1], z), "n": faces}
    fields = {name: library.make(sampled(exact, *own)) for name, own in lines.items()}
    grid = {"faces": dict(zip("xyz", faces, strict=True)), "periodic": False}
    found = at("[c, f, n]", fields, order=order, **grid)
    assert_allclose(found, np.transpose([exact(*SCATTERED.T)] * 3), rtol=1e-12)


@pytest.mark.parametrize("order", [2, 4])
def test_a_periodic_axis_wraps_with_made_and_with_given_ghost_cells(library, order):
    u = np.random.default_rng(2).normal(size=CELLS[::-1]).astype("f4")
    made = at("[u, ddx(u)]", {"u": library.make(u)}, order=order, periodic=True)
    padded = {"u": library.make(np.pad(u, 4, "wrap"))}
    assert_array_equal(made, at("[u, ddx(u)]", padded, order=order, periodic=True, ghosts=4))
    expected = []
    for point in SCATTERED:
        values = u.astype(float)
        for x, n in zip(point, CELLS, strict=True):
            near = np.floor(x * n - 0.5).astype(int) + np.arange(order) - (order // 2 - 1)
            weights = np.linalg.solve(np.vander(near - x * n + 0.5).T, np.eye(order)[-1])
            values = values[..., near % n] @ weights
        expected.append(values)
    assert_allclose(made[:, 0], expected, atol=1e-13)


def test_a_derivative_is_taken_on_the_grid_and_a_product_at_the_point(library):
    u = np.random.default_rng(3).normal(size=CELLS[::-1])
    grid = {"periodic": (True, False, False), "faces": {"y": "s^2 + s"}}
    with onepass.Service({"u": u}, **grid) as service:
        slope, swing = np.empty_like(u), np.empty_like(u)
        service.store("ddy(u^2) + lap(u)", slope)
        service.store("u - mean(u, by=y)", swing)
    stored = at("[slope, swing, u]", {"slope": slope, "swing": swing, "u": u}, **grid)
    text = "[interpolate(ddy(u^2) + lap(u)), interpolate(u - mean(u, by=y)), u^2]"
    stored[:, 2] *= stored[:, 2]
    assert_array_equal(at(text, {"u": library.make(u)}, **grid), stored)


def test_the_finest_level_serves(library):
    def block(first, cells, level):
        n = 4 * 2**level
        lines = [(np.arange(-1, m + 1) + i + 0.5) / n for i, m in zip(first, cells, strict=True)]
        u = sampled(polynomial(1), *lines) + 100 * level
        return onepass.Block({"u": library.make(u)}, first, level)

    blocks = [block((0, 0, 0), (4, 4, 4), 0), block((2, 0, 4), (4, 8, 4), 1)]
    points = np.vstack([SCATTERED, [[0.25, 0.5, 0.5], [0.75, 0.5, 0.5]]])
    x, _, z = points.T
    fine = (x >= 0.25) & (x < 0.75) & (z >= 0.5)
    found = at("[u, level]", blocks, points, cells=4, refinement=2, ghosts=1, periodic=False)
    assert_allclose(found[:, 0], polynomial(1)(*points.T) + 100 * fine, rtol=1e-13)
    assert_array_equal(found[:, 1], fine)


@pytest.mark.parametrize("order", [2, 4])
def test_many_blocks_of_a_stretched_refined_and_staggered_grid(library, order):
    def face(s):
        return (s + s**2) / 2

    exact = polynomial(order - 1)

    def block(first, level):
        n = 4 * 3**level
        faces = [(np.arange(-2, 6) + i) / n for i in first]
        # Ghost cells are mirrored at the walls of the stretched axis.
        y = faces[1]
        faces[1] = np.where(y < 0, -face(-y), np.where(y > 1, 2 - face(2 - y), face(y)))
        faces = [own[: None if level else -1] for own in faces]
        middles = centres(faces)
        fields = {
            "c": sampled(exact, *middles),
            "v": sampled(exact, middles[0], faces[1], middles[2]),
        }
        return onepass.Block({name: library.make(a) for name, a in fields.items()}, first, level)

    blocks = [block(2 * np.array(i), 0) for i in np.ndindex(2, 2, 2)]
    blocks += [block(3 * np.array(i) + (3, 6, 0), 1) for i in np.ndindex(2, 2, 3)]
    corners = [[i / 12, face(j / 12), 0.75] for i in range(13) for j in range(13)]
    points = np.vstack([SCATTERED, corners])
    grid = {"cells": 4, "refinement": 3, "faces": {"y": face}, "ghosts": 2, "periodic": False}
    asked = {"at": "values([c, v], of=p)", "once": "count(1, of=p)"}
    found = onepass.reduce(asked, blocks, points={"p": {"at": points, "order": order}}, **grid)
    assert found["once"] == len(points)
    assert_allclose(found["at"], np.transpose([exact(*points.T)] * 2), rtol=1e-12)


def test_lines_planes_and_spheres_have_measures_and_normals(library):
    points = {
        "rake": {"line": {"from": [0, 0, 0], "to": [1, 1, 0.5], "count": 9}},
        "cut": {
            "plane": {"origin": [0, 0, 0.5], "edges": [[1, 0, 0], [0, 1, 0.2]], "count": [4, 3]}
        },
        "shell": {"sphere": {"centre": [0.5, 0.5, 0.5], "radius": "r", "count": 40}, "order": 4},
    }
    asked = {
        "length": "integral(1, of=rake)",
        "along": "mean(z, of=rake)",
        "across": "integral(normal, of=cut)",
        "sheet": "values(u, of=cut)",
        "sheet_mean": "mean(values(z, of=cut), over=(point, point2))",
        "outflow": "integral(dot([u, y^3, 0], normal), of=shell)",
        "area": "integral(1, of=shell)",
        "count": "count(1, of=shell)",
        "peak": "argmax(u, of=rake)",
    }
    fields = {"u": library.make(U)}
    keywords = {"points": points, "constants": {"r": 0.4}, "periodic": False, "extras": True}
    found = onepass.reduce(asked, fields, **keywords)
    assert_allclose([found["length"], found["along"], found["sheet_mean"]], [1.5, 0.25, 0.6])
    assert_allclose(found["across"], [0, -0.2, 1], atol=1e-15)
    assert found["sheet"].shape == (3, 4)
    assert_allclose(found["sheet_x"][1], (np.arange(4) + 0.5) / 4)
    assert_allclose(found["sheet_z"][:, 2], 0.5 + 0.2 * (np.arange(3) + 0.5) / 3)
    assert_allclose(found["sheet"], polynomial(1)(*(found[f"sheet_{axis}"] for axis in "xyz")))
    # By Gauss's theorem, from the mean of 2.5 - y + z + 3 y^2 over the ball.
    assert_allclose(found["outflow"], 4 / 3 * np.pi * 0.4**3 * (2.5 + 0.75 + 0.6 * 0.4**2))
    assert_allclose(found["area"], 4 * np.pi * 0.4**2)
    assert 40 <= found["count"] <= 60
    assert_allclose(found["peak_position"], [1, 1, 0.5])


def test_points_follow_the_time_and_parameters(library):
    points = {
        "masts": {"at": [["t", 0.5, "height"], [0.1, 0.2, 0.3]]},
        "rake": {"line": {"from": ["t", 0, 0], "to": ["t", 1, 0], "count": 3}},
    }
    asked = {"a": "values(u, of=masts)", "b": "mean(u, of=rake)"}
    keywords = {"points": points, "parameters": {"height": 0}, "periodic": False}
    with onepass.Service({"u": library.make(U)}, diagnostics=asked, **keywords) as service:
        for step, time in enumerate([0, 0.4, 1.5]):
            service.set_parameter("height", time / 2)
            service.sample(step, time)
            found = service.datasets("a", "b")
            inside = 1 if time <= 1 else np.nan
            exact = polynomial(1)
            assert_allclose(found["a"], [inside * exact(time, 0.5, time / 2), exact(0.1, 0.2, 0.3)])
            assert_allclose(found["b"], inside * exact(time, 0.5, 0))
            assert_array_equal([found["a_x"], found["a_y"]], [[time, 0.1], [0.5, 0.2]])


def test_a_point_beside_a_masked_cell_counts_for_nothing():
    u = np.array([1.0, 2, np.nan, 4])
    points = {"p": {"at": [[0.25], [0.5], [0.85]]}}
    asked = {"each": "values(u, of=p)", "average": "mean(u, of=p)"}
    for fields, mask in [({"u": np.ma.masked_invalid(u)}, None), ({"u": u}, "ix != 2")]:
        found = onepass.reduce(asked, fields, points=points, mask=mask, periodic=False)
        assert_array_equal(found["each"], [1.5, np.nan, np.nan])
        assert found["average"] == 1.5


def test_periodicity_is_needed_only_near_an_edge():
    assert_allclose(at("u", {"u": U}, [[0.5, 0.4, 0.3]]), [polynomial(1)(0.5, 0.4, 0.3)])
    with pytest.raises(onepass.InputError, match="whether that axis is periodic"):
        at("u", {"u": U}, [[0.5, 0.4, 0.01]])


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ({"at": [[0, 0, 0], [0, 1.5, 0]]}, "point 1 is outside the domain: it has y=1.5"),
        ({"sphere": {"centre": [0, 0, 0], "radius": 0.1, "count": 9}}, "outside the domain"),
        ({"at": [[0, 0]]}, "a component for each axis"),
        ({"at": [0, 0, 0]}, "a list of points"),
        ({"at": [[0, 0, "mean(u)"]]}, "may use only"),
        ({"at": [[0, 0, "mean(u, of=p)"]]}, "points 'p'"),
        ({"at": [[0, 0, 0]], "order": 3}, "not one of 2, 4"),
        ({"line": {"from": [0, 0, 0], "to": [1, 1, 1], "count": 1}}, "at least 2"),
        ({"line": {"from": [0, 0, 0], "to": [1, 1, 1], "count": 10**9}}, "it must have from"),
        ({"sphere": {"centre": [0.5] * 3, "radius": -1, "count": 9}}, "above 0"),
        ({}, "give one of"),
    ],
)
def test_faulty_points_are_refused(points, message):
    with pytest.raises(onepass.InputError, match=message):
        onepass.reduce({"d": "sum(u, of=p)"}, {"u": U}, points={"p": points}, periodic=False)


def test_thousands_of_listed_points(library):
    points = np.random.default_rng(5).uniform(size=(10000, 3))
    found = at("u", {"u": library.make(U)}, points, periodic=False)
    assert_allclose(found, polynomial(1)(*points.T), rtol=1e-13)


def test_a_store_cannot_use_a_set():
    with onepass.Service({"u": U}, points={"p": {"at": [[0.5, 0.5, 0.5]]}}) as service:
        service.store("u", np.empty_like(U))
        with pytest.raises(onepass.InputError, match="only a diagnostic"):
            service.store("u - mean(u, of=p)", np.empty_like(U))


def test_too_few_ghost_cells_are_refused():
    with pytest.raises(onepass.InputError, match="its interpolation needs 2 ghost cells along x"):
        at("u", {"u": np.pad(U, 1)}, order=4, ghosts=1, periodic=False)
