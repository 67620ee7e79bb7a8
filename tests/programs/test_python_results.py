"""Keyed results as arrays, listed edges and line integrals, against NumPy."""

import numpy as np
import onepass
import pytest

RANDOM = np.random.default_rng(6)
U = RANDOM.normal(size=(4, 9, 8)) + np.arange(9)[:, None]
FACES = np.linspace(1, 2, 10) ** 2
Y, DY = (FACES[1:] + FACES[:-1]) / 2, np.diff(FACES)
X = (np.arange(8) + 0.5) / 8
GRID = {"faces": {"y": FACES}, "periodic": (True, False, True)}
PROFILE, MAP = U.mean((0, 2)), U.mean(0)
NAMED = {
    "U": "mean(u, by=y)",
    "M": "mean(u, by=(y, x))",
    "E": "spectrum(u, along=x, by=y)",
    "pdf": "histogram(u, bins=6, min=-4, max=14, density=true)",
}


def values(texts, u=U, **keywords):
    asked = {f"d{i}": text for i, text in enumerate(texts)}
    found = onepass.reduce(asked, {"u": u}, **({"derived": NAMED} | GRID | keywords))
    return list(found.values())


def check(cases, u=U, **keywords):
    for (text, expected), got in zip(cases.items(), values(cases, u, **keywords), strict=True):
        np.testing.assert_allclose(got, expected, 1e-12, 1e-12, err_msg=text)
        assert np.shape(got) == np.shape(expected), text


def first_crossing(x, y, level):
    for i in range(len(x) - 1):
        if min(y[i], y[i + 1]) <= level <= max(y[i], y[i + 1]):
            return x[i] + (level - y[i]) / (y[i + 1] - y[i]) * (x[i + 1] - x[i])
    return np.nan


def test_functions_along_a_dimension(library):
    check(
        {
            "y*U": Y * PROFILE,
            "x*y*M + dy*sin(U)": X * Y[:, None] * MAP + (DY * np.sin(PROFILE))[:, None],
            "integral(U, over=y)": PROFILE @ DY,
            "integral(y*M, over=(y, x))": (Y * DY) @ MAP.sum(1) / 8,
            "cumsum(M, over=y)": MAP.cumsum(0),
            "cumsum(M, over=x)": MAP.cumsum(1),
            "idxmax(M, over=x)": X[MAP.argmax(1)],
            "idxmin(if(y < 2, 0/0, floor(0*U)), over=y)": Y[Y >= 2][0],
            "idxmax(0/0*U, over=y)": np.nan,
            "interp(U, y=2.3)": np.interp(2.3, Y, PROFILE),
            "[interp(U, y=0), interp(U, y=9), interp(U, y=0/0)]": [*PROFILE[[0, -1]], np.nan],
            "interp(M, x=U/9)": [
                np.interp(at / 9, X, row) for at, row in zip(PROFILE, MAP, strict=True)
            ],
            "interp(M, y=3, x=0.4)": np.interp(3, Y, [np.interp(0.4, X, row) for row in MAP]),
            "crossing(M, 4.5, over=y)": [first_crossing(Y, line, 4.5) for line in MAP.T],
            "crossing(-U, -0.9*max(U, over=y), over=y)": first_crossing(
                Y, PROFILE, 0.9 * PROFILE.max()
            ),
            "crossing(U, [min(U, over=y), max(U, over=y), 99], over=y)": [Y[0], Y[-1], np.nan],
            "max(u - cumsum(U, over=y))": (U - PROFILE.cumsum()[:, None]).max(),
        },
        library.make(U),
    )


def test_shells_and_bins_have_coordinates():
    spectrum, pdf = values(["E", "pdf"])
    k, centres = 2 * np.pi * np.arange(5), np.arange(6) * 3 - 2.5
    check(
        {
            "k^2*E": k**2 * spectrum,
            "y*sqrt(k)*E": Y[:, None] * np.sqrt(k) * spectrum,
            "if(k > 7, E, 0)": np.where(k > 7, spectrum, 0),
            "integral(E, over=k)": 2 * np.pi * spectrum.sum(1),
            "interp(E, k=9)": [np.interp(9, k, row) for row in spectrum],
            "integral(bin*pdf, over=bins)": 3 * centres @ pdf,
            "cumsum(pdf, over=bins)": pdf.cumsum(),
            "idxmax(pdf, over=bin)": centres[pdf.argmax()],
            "sum(bin2*histogram(x, u, bins=(2, 6), min=(0, -4), max=(1, 14)), over=bin)": centres
            * np.histogram(U, 6, (-4, 14))[0],
        }
    )
    check({"k*E": 3 * spectrum}, constants={"k": 3})


@pytest.mark.parametrize(
    "grid",
    [{}, {"periodic": True, "faces": None}, {"ghosts": 2, "faces": None, "order": 2}],
    ids=["walled", "periodic", "ghost cells"],
)
def test_a_derivative_of_a_result_is_the_result_of_the_derivative(grid):
    u = np.pad(U, 2, "reflect") if "ghosts" in grid else U
    pairs = {
        "ddy(U)": "mean(ddy(u), by=y)",
        "ddy(y*ddy(U))": "mean(ddy(y*ddy(u)), by=y)",
        "lap(M)": "mean(ddx(0*u) + lap(M), by=(y, x))",
        "ddy(mean(y*u, by=y)) - ddy(y*U)": "0*U",
        "shift(M, x=1)": "mean(shift(u, x=1), by=(y, x))",
        "ddy(cumsum(U, over=y))": "mean(ddy(cumsum(U, over=y)), by=y)",
    }
    check(dict(zip(pairs, values(pairs.values(), u, **grid), strict=True)), u, **grid)


def test_the_derivative_of_a_time_mean_survives_a_saved_state():
    def start():
        diagnostics = {
            "outer": "ddy(time_mean(mean(u, by=y), from=1))",
            "inner": "time_mean(ddy(mean(u, by=y)), from=1)",
            "twice": "time_mean(outer)",
        }
        return onepass.Service({"u": u}, ghosts=2, diagnostics=diagnostics)

    u = RANDOM.normal(size=(6, 9, 6))
    service = start()
    for step in range(6):
        service.sample(step, step)
        if step == 3:
            state, service = service.save_state(), start()
            service.restore_state(state)
            service.sample(step, step)
        u += RANDOM.normal(size=u.shape)
    np.testing.assert_allclose(service.latest("outer"), service.latest("inner"), 1e-12)
    assert np.isfinite(service.latest("twice")).all()


@pytest.mark.parametrize("edges", [[-1, 0, 0.1, 5, 40], [0.01, 0.1, 1, 3, 10], [2, 3]])
def test_listed_edges_are_numpys(library, edges):
    u = U.copy()
    u.flat[: len(edges)] = edges
    counts, joint, means = values(
        [
            "histogram(u, edges=cuts)",
            "histogram(u, x, edges=(cuts, [0, 0.3, 1]))",
            "count(1, by=(z, y, bin(u, edges=cuts)))",
        ],
        library.make(u),
        constants={"cuts": edges},
    )
    np.testing.assert_array_equal(counts, np.histogram(u, edges)[0])
    np.testing.assert_array_equal(
        joint, np.histogram2d(u.ravel(), (X + 0 * u).ravel(), (edges, [0, 0.3, 1]))[0]
    )
    np.testing.assert_array_equal(
        means, [[np.histogram(row, edges)[0] for row in plane] for plane in u]
    )


def test_three_axes_give_each_cell(library):
    check(
        {"mean(u, by=(z, y, x))": U, "max(u, by=(x, z, y))": U.transpose(2, 0, 1)}, library.make(U)
    )


def test_line_integrals_follow_the_coordinates():
    check(
        {"integral(u, along=y)": np.einsum("kji,j", U, DY).T, "integral(u, along=(x, z))": PROFILE}
    )
    arcs = np.einsum("kji,j,i->ki", U, DY, X)
    check({"integral(u, along=y)": arcs}, coordinates="cylindrical", derived={})


def test_a_refined_column_gives_its_mean_line_integral():
    coarse = onepass.Block({"a": np.array([[1.0, 2], [3, 99]])})
    fine = onepass.Block({"a": np.array([[4.0, 6], [8, 14]])}, first=(2, 2), level=1)
    found = onepass.reduce(
        {"lines": "integral(a, along=y)", "moment": "x*lines"},
        [coarse, fine],
        cells=(2, 2),
        refinement=2,
    )
    assert found["lines"].tolist() == [[2, 5]]
    assert found["moment"].tolist() == [[0.5, 3.75]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x*U", "varies from cell to cell"),
        ("mean(k*u)", r"unknown name 'k' \(column 6\)"),
        ("k*U", "unknown name 'k'"),
        ("bin*E", "unknown name 'bin'"),
        ("sum(bin*pdf)", "with over=bins"),
        ("cumsum(U)", "it needs over="),
        ("cumsum(M, over=(y, x))", "along one dimension"),
        ("idxmax(u, over=y)", "varies from cell to cell"),
        ("interp(U, x=1)", "no dimension 'x'; it has y"),
        ("interp(M, y=U)", "along the first's other dimensions"),
        ("histogram(u, edges=[1, 1])", "numbers that rise"),
        ("histogram(u, edges=[0, 1], bins=1)", "either edges="),
        ("histogram(u, u, bins=2, min=0, max=1, by=(z, y, x))", "more than 4 dimensions"),
    ],
)
def test_faults_are_named(text, cause):
    with pytest.raises(onepass.InputError, match=cause):
        values([text])
