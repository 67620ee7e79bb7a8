"""Vectors, matrices and users' functions, against NumPy and closed forms."""

import numpy as np
import onepass
import pytest

RANDOM = np.random.default_rng(5)
U = RANDOM.normal(size=(5, 6, 7, 3))
M = RANDOM.normal(size=(5, 6, 7, 3, 3))
FIELDS = {name: U[..., i] for i, name in enumerate("uvw")} | {
    f"m{i}{j}": M[..., i, j] for i in range(3) for j in range(3)
}
DERIVED = {"U": ["u", "v", "w"], "M": [[f"m{i}{j}" for j in range(3)] for i in range(3)]}
NUMBERS = {"a": np.arange(4.0)}


def values(diagnostics, fields=FIELDS, **keywords):
    return onepass.reduce(diagnostics, fields, **({"derived": DERIVED} | keywords))


def value(text, fields=FIELDS, **keywords):
    return values({"d": text}, fields, **keywords)["d"]


def test_linear_algebra_is_numpys(library):
    swapped = M.swapaxes(-1, -2)
    cases = {
        "2*U - U^2/U[1]": 2 * U - U**2 / U[..., 1:2],
        "if(U > 0, exp(U), [1, 2, 3])": np.where(U > 0, np.exp(U), [1, 2, 3]),
        "M[1]": M[..., 1, :],
        "M[2, 0] + M[0][1]": M[..., 2, 0] + M[..., 0, 1],
        "dot(U, M)": np.einsum("...i,...ij", U, M),
        "M @ U": np.einsum("...ij,...j", M, U),
        "dot(M, transpose(M))": M @ swapped,
        "transpose([U, 2*U])": np.stack([U, 2 * U], -1),
        "cross(U, M[0])": np.cross(U, M[..., 0, :]),
        "outer(U, [1, u])": U[..., None]
        * np.stack([0 * U[..., 0] + 1, U[..., 0]], -1)[..., None, :],
        "inner(M, sym(M))": (M * (M + swapped) / 2).sum((-1, -2)),
        "[norm(U), norm(M), trace(M), det(M)]": np.stack(
            [
                np.linalg.norm(U, axis=-1),
                np.linalg.norm(M, axis=(-1, -2)),
                np.trace(M, axis1=-2, axis2=-1),
                np.linalg.det(M),
            ],
            -1,
        ),
    }
    fields = {name: library.make(array) for name, array in FIELDS.items()}
    found = values({f"d{i}": f"mean({text}, by=(z, y))" for i, text in enumerate(cases)}, fields)
    for (text, expected), got in zip(cases.items(), found.values(), strict=True):
        np.testing.assert_allclose(got, expected.mean(2), 1e-12, 1e-13, err_msg=text)


def test_every_dataset_of_a_reduction_has_its_components_last():
    found = values(
        {
            "pdf": "histogram(U, bins=4, min=-1, max=1, by=z)",
            "peak": "argmax(U)",
            "signs": "count(M > 0)",
            "mixed": "[count(u > 0), argmax(v), 0.5]",
            "padded": "[mean(u, by=y), 7]",
            "parts": "mean(u, where=[v > 0, v < 0])",
        },
        extras=True,
    )
    for i in range(3):
        counts = [np.histogram(plane, 4, (-1, 1))[0] for plane in U[..., i]]
        np.testing.assert_array_equal(found["pdf"][..., i], counts)
        np.testing.assert_array_equal(found["pdf_outside"][:, 1, i], (U[..., i] > 1).sum((1, 2)))
        cell = np.unravel_index(U[..., i].argmax(), U.shape[:3])
        assert tuple(found["peak_index"][::-1, i]) == cell
    assert list(found["pdf_component"]) == list(found["signs_component2"]) == [0, 1, 2]
    assert found["signs"].dtype == np.int64
    np.testing.assert_array_equal(found["signs"], (M > 0).sum((0, 1, 2)))
    u, v = FIELDS["u"], FIELDS["v"]
    assert list(found["mixed"]) == [(u > 0).sum(), v.max(), 0.5]
    np.testing.assert_allclose(found["padded"].T, [u.mean((0, 2)), [7] * 6])
    np.testing.assert_allclose(found["parts"], [u[v > 0].mean(), u[v < 0].mean()])


@pytest.mark.parametrize(
    ("short", "by_hand"),
    [
        (
            "mean(dot(curl(U), curl(U)))/2",
            "mean((ddy(w) - ddz(v))^2 + (ddz(u) - ddx(w))^2 + (ddx(v) - ddy(u))^2)/2",
        ),
        ("max(abs(div(U)))", "max(abs(ddx(u) + ddy(v) + ddz(w)))"),
        ("spectrum(U)", "spectrum(u, v, w)"),
        ("rms(swing(U, y)[1])", "rms(v - mean(v, by=y))"),
    ],
)
def test_a_vector_form_has_the_plan_and_the_bits_of_its_expansion(short, by_hand):
    def run(text):
        functions = {"swing(a, key)": "a - mean(a, by=key)"}
        with onepass.Service(
            FIELDS, periodic=True, derived=DERIVED, functions=functions, diagnostics={"d": text}
        ) as service:
            service.sample(0, 0)
            return service.plan(), np.asarray(service.latest("d")).tobytes()

    assert run(short) == run(by_hand)


def test_equal_components_are_computed_once():
    plan = onepass.Service(FIELDS, derived=DERIVED, diagnostics={"d": "mean(outer(U, U))"}).plan()
    assert "gathers 6 sums" in plan.steps[0]


def frame(coordinates, r, a, b):
    """Each point's Cartesian position, and the rows of its unit vectors."""
    zero = 0 * r
    if coordinates == "cartesian":
        return np.stack([r, a, b], -1), np.eye(3) + zero[..., None, None]
    if coordinates == "cylindrical":
        rows = [[np.cos(a), np.sin(a), zero], [-np.sin(a), np.cos(a), zero], [zero, zero, zero + 1]]
        place = np.stack([r * np.cos(a), r * np.sin(a), b], -1)
        return place, np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    rows = [
        [np.sin(a) * np.cos(b), np.sin(a) * np.sin(b), np.cos(a)],
        [np.cos(a) * np.cos(b), np.cos(a) * np.sin(b), -np.sin(a)],
        [-np.sin(b), np.cos(b), zero],
    ]
    units = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    return r[..., None] * units[..., 0, :], units


# The field is V_i = A_ij x_j + B_ijk x_j x_k, in Cartesian components.
A, B = RANDOM.normal(size=(3, 3)), RANDOM.normal(size=(3, 3, 3))
B = B + B.swapaxes(1, 2)


def quadratic(coordinates, lines):
    """The field and its exact derivatives in physical components, on the grid of these lines."""
    b, a, r = np.meshgrid(*lines[::-1], indexing="ij")
    x, units = frame(coordinates, r, a, b)
    turn = lambda vector: np.einsum("...ij,...j->...i", units, vector)  # noqa: E731
    field = x @ A.T + np.einsum("ijk,...j,...k->...i", B, x, x)
    slopes = A + 2 * np.einsum("ijk,...k->...ij", B, x)
    g = units @ slopes @ units.swapaxes(-1, -2)
    laplacian = 2 * np.einsum("ijj->i", B)
    return {
        "U": turn(field),
        "f": field[..., 0],
        "grad(f)": turn(slopes[..., 0, :]),
        "lap(f)": laplacian[0] + 0 * r,
        "grad(U)": g,
        "div(U)": np.trace(g, axis1=-2, axis2=-1),
        "curl(U)": np.stack([g[..., k, j] - g[..., j, k] for j, k in ((1, 2), (2, 0), (0, 1))], -1),
        "lap(U)": turn(laplacian + 0 * x),
        "div(grad(U))": turn(laplacian + 0 * x),
    }


@pytest.mark.parametrize("coordinates", ["cartesian", "cylindrical", "spherical"])
@pytest.mark.parametrize("staggered", [False, True])
def test_calculus_converges_on_a_stretched_walled_grid(coordinates, staggered):
    def errors(n):
        s = np.linspace(0, 1, n + 1)
        faces = [1 + s * (1 + s) / 4, 0.6 + s / 2, s / 2]
        centres = [(line[1:] + line[:-1]) / 2 for line in faces]
        exact = quadratic(coordinates, centres)
        fields = {"f": exact.pop("f")}
        del exact["U"]
        for i, name in enumerate("uvw"):
            lines = [faces[j] if staggered and j == i else centres[j] for j in range(3)]
            fields[name] = quadratic(coordinates, lines)["U"][..., i]
        found = onepass.reduce(
            {f"d{i}": f"mean({text}, by=(z, y, x))" for i, text in enumerate(exact)},
            fields,
            cells=n,
            coordinates=coordinates,
            faces=dict(zip("xyz", faces, strict=True)),
            periodic=False,
            derived={"U": DERIVED["U"]},
            lower_faces=dict(zip("uvw", "xyz", strict=True)) if staggered else None,
        )
        inner = (slice(n // 4, -n // 4),) * 3
        return {
            text: np.abs(got - exact[text])[inner].max() / np.abs(exact[text]).max()
            for text, got in zip(exact, found.values(), strict=True)
        }

    coarse, fine = errors(8), errors(16)
    for text, error in fine.items():
        assert error < min(3e-3, coarse[text] / 2.5 + 1e-10), text


@pytest.mark.parametrize("coordinates", ["cartesian", "cylindrical", "spherical"])
def test_the_divergence_of_a_curl_on_faces_is_round_off(coordinates):
    """The flux through each face is the circulation of random numbers around it."""
    r, a, b = (np.sort(RANDOM.uniform(0.5, 3, n + 1)) for n in (6, 5, 4))
    ex, ey, ez = (RANDOM.normal(size=shape) for shape in ((5, 6, 6), (5, 5, 7), (4, 6, 7)))
    d = lambda array, axis: np.diff(array, axis=2 - axis)  # noqa: E731
    fluxes = d(ez, 1) - d(ey, 2), d(ex, 2) - d(ez, 0), d(ey, 0) - d(ex, 1)
    dr, da, db, ring = np.diff(r), np.diff(a), np.diff(b), np.diff(r**2) / 2
    factors = {
        "cartesian": [(1 + 0 * r, da, db), (dr, 1 + 0 * a, db), (dr, da, 1 + 0 * b)],
        "cylindrical": [(r, da, db), (dr, 1 + 0 * a, db), (ring, da, 1 + 0 * b)],
        "spherical": [
            (r**2, -np.diff(np.cos(a)), db),
            (ring, np.sin(a), db),
            (ring, da, 1 + 0 * b),
        ],
    }[coordinates]
    fields = {
        name: flux / np.einsum("i,j,k->kji", *area)
        for name, flux, area in zip("uvw", fluxes, factors, strict=True)
    }
    net, one_part = value(
        "max(abs([div([u, v, w]), div([u, 0, 0])]*dV))",
        fields,
        derived={},
        cells=(6, 5, 4),
        coordinates=coordinates,
        faces={"x": r, "y": a, "z": b},
        periodic=False,
        lower_faces={"u": "x", "v": "y", "w": "z"},
    )
    assert net < 1e-12
    assert one_part == pytest.approx(np.abs(d(fluxes[0], 0)).max())


def test_a_plane_takes_vectors_of_two():
    fields = {"u": FIELDS["u"][0], "v": FIELDS["v"][0]}
    texts = ["curl([u, v])[2] - ddx(v) + ddy(u)", "div([u, v]) - ddx(u) - ddy(v)"]
    assert max(value(f"max(abs([{', '.join(texts)}]))", fields, derived={}, periodic=True)) < 1e-13


def test_arguments_stand_for_expressions_keys_and_dimensions():
    functions = {
        "swing(a, key)": "a - mean(a, by=key)",
        "top(a, key)": "max(rms(swing(a, key), by=key), over=key)",
        "total(E, n)": "sum(E, over=n)",
        "norm(u)": "2*u",
        "length()": "2*pi",
    }
    rings = "bin(v, bins=3, min=-9, max=9)"
    pairs = {
        "top(u + 1, y)": "max(rms(u + 1 - mean(u + 1, by=y), by=y), over=y)",
        "top(key=(z, x), a=w)": "max(rms(w - mean(w, by=(z, x)), by=(z, x)), over=(z, x))",
        f"rms(swing(u, {rings}))": f"rms(u - mean(u, by={rings}))",
        "total(spectrum(u), k)": "sum(spectrum(u), over=k)",
        "max(norm(v + w))": "max(2*(v + w))",
        "integral(1)": "(2*pi)^3",
    }
    for short, long in pairs.items():
        keywords = {"functions": functions, "upper": "length()"}
        assert value(short, **keywords) == pytest.approx(value(long, **keywords), rel=1e-14), short


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mean([a, a] + [a, a, a])", r"a vector of 2 and a vector of 3 .* \(column 13\)"),
        ("mean([a, [a, a]])", "one shape, and these are a scalar and a vector of 2"),
        ("mean([a, a][2])", "from 0 to 1"),
        ("mean([a, a][-1])", "from 0 to 1"),
        ("mean([a, a][a])", "a constant whole number"),
        ("mean(a[0])", "a scalar has none"),
        ("mean([])", "expected a number"),
        ("mean([a, a)", "expected an operator or ']'"),
        ("mean((a, a))", "a vector is written in brackets"),
        ("mean(dot(a, a))", r"dot\(\): .* not a scalar and a scalar"),
        ("mean(cross([a, a], [a, a]))", "two vectors of 3"),
        ("mean(det([[a, a]]))", "a square matrix, not a 1 x 2 matrix"),
        ("mean(div(a))", r"div\(\): it takes a vector of 3"),
        ("[mean(a, by=x), mean(a, by=y)]", "different dimensions"),
        ("mean(a, by=bin([a, a], bins=2, min=0, max=1))", r"bin\(...\) of a scalar"),
        ("[x, mean(a)]", "varies from cell to cell"),
        ("f(a, a)", r"f\(b\): it takes 1 argument, not 2"),
        ("f(c=a)", "it has no argument 'c'"),
        ("mean(f(a))", r"diagnostic 'd': in f\(\): unknown name 'c' \(column 5\)\n    b \+ c"),
        ("peak(mean(a, by=x), x + 1)", "the name of a dimension belongs here"),
        ("peek(a)", "did you mean 'peak'"),
        ("mean(peak)", r"'peak' is a function; call it as peak\(U, d\)"),
        ("mean(a(1))", "'a' is a stored field, not a function"),
        ("mean(rot([a, a, a]))", "did you mean 'curl'"),
        ("mean(div(a, a, a))", r"write a vector as \[u, v, w\]"),
        ("histogram(a, bins=[0, 1, 2])", "edges="),
        ("interp(mean(a, by=x), 0.5)", r"as in interp\(U, y=0.5\)"),
    ],
)
def test_faults_are_named(text, cause):
    functions = {"f(b)": "b + c", "peak(U, d)": "max(U, over=d)"}
    with pytest.raises(onepass.InputError, match=cause):
        value(text, NUMBERS, derived={}, functions=functions)


DOUBLING = {f"f{i + 1}(a)": f"f{i}(a) + f{i}(a + 1)" for i in range(50)} | {"f0(a)": "a"}
DEEP = {f"f{i + 1}(a)": f"f{i}(a)" for i in range(100)} | {"f0(a)": "a"}


@pytest.mark.parametrize(
    ("functions", "text", "cause"),
    [
        ({"f(a)": "g(a)", "g(a)": "1 + f(a)"}, "1", "cannot call itself: g -> f -> g"),
        ({"f(a, a)": "a"}, "1", "two arguments named 'a'"),
        ({"f(a + 1)": "a"}, "1", r"as in f\(a, b\)"),
        ({"f": "1"}, "1", "a name with its arguments"),
        ({"f(a)": "a", "f(a, b)": "a"}, "1", "already that of a function"),
        (DOUBLING, "sum(f50(a))", "over 100000 terms"),
        (DEEP, "sum(f100(a))", "over 64 deep"),
        ({"f(a)": "outer(a, a)"}, "sum(f(f(f([a, a]))))", "10000 components and 4 indices"),
    ],
)
def test_bad_functions_are_refused(functions, text, cause):
    with pytest.raises(onepass.InputError, match=cause):
        value(text, NUMBERS, derived={}, functions=functions)


def test_what_needs_a_scalar_refuses_a_vector():
    service = onepass.Service(NUMBERS)
    with pytest.raises(onepass.InputError, match="a vector of 2, and a scalar is needed"):
        service.store("[a, a]", np.empty(4))


def test_nested_derivatives_of_a_derived_field_match_numpy(library):
    m, r = 1 + np.random.default_rng(3).random((2, 11, 40, 23))

    def across(a, axis):
        return (np.roll(a, -1, axis) - np.roll(a, 1, axis)) / 2

    def lap(a):
        return sum(np.roll(a, 1, axis) + np.roll(a, -1, axis) for axis in range(3)) - 6 * a

    found = onepass.reduce(
        {"deep": "sum(lap(ddy(lap(m/r))*r) + ddz(lap(m/r)), by=(z, y, x))"},
        {"m": library.make(m), "r": library.make(r)},
        upper=(23, 40, 11),
        periodic=True,
        order=2,
    )
    expected = lap(across(lap(m / r), 1) * r) + across(lap(m / r), 0)
    np.testing.assert_allclose(found["deep"], expected, atol=1e-11)
