"""Masks, surface fields and profiles on faces, against NumPy."""

import itertools

import numpy as np
import onepass
import pytest

RANDOM = np.random.default_rng(9)
T = RANDOM.normal(size=(5, 9, 8))
FACES = np.linspace(1, 2, 10) ** 2
DY = np.diff(FACES)[:, None]
GRID = {"faces": {"y": FACES}, "periodic": (True, False, True), "order": 2}


def check(cases, fields, library=None, **keywords):
    if library:
        fields = {name: library.make(array) for name, array in fields.items()}
    asked = {f"d{i}": text for i, text in enumerate(cases)}
    found = onepass.reduce(asked, fields, **(GRID | keywords))
    for (text, expected), got in zip(cases.items(), found.values(), strict=True):
        np.testing.assert_allclose(got, expected, 1e-12, 1e-13, err_msg=text)
        assert np.shape(got) == np.shape(expected), text


def test_cells_outside_a_mask_count_for_nothing_even_with_nan(library):
    wet = RANDOM.random((9, 8)) > 0.3
    wet[2] = False
    inside = np.broadcast_to(wet, T.shape)
    volume = inside * DY / 40
    mean = (T * volume).sum() / volume.sum()
    slope = (np.roll(T, -1, 2) - np.roll(T, 1, 2)) * 4
    reach = inside & np.roll(inside, 1, 2) & np.roll(inside, -1, 2)
    with np.errstate(invalid="ignore"):
        profile = (T * inside).sum((0, 2)) / inside.sum((0, 2))
    cases = {
        "integral(1)": volume.sum(),
        "count(1)": inside.sum(),
        "mean(T)": mean,
        "variance(T)": ((T - mean) ** 2 * volume).sum() / volume.sum(),
        "mean(T, by=y)": profile,
        "mean(mean(T, by=y), over=y)": mean,
        "max(mean(T, by=y), over=y)": np.nanmax(profile),
        "sum(ddx(T))": slope[reach].sum(),
        "integral(T, along=z)": (T * inside).sum(0) / 5,
        "histogram(T, bins=4, min=-2, max=2)": np.histogram(T[inside], 4, (-2, 2))[0],
        "median(T, weight=1/dV)": np.sort(T[inside])[(inside.sum() - 1) // 2],
    }
    fields = {"wet": wet * 1.0, "T": np.where(inside, T, np.nan)}
    check(cases, fields, library, mask="wet > 0")


@pytest.mark.parametrize("mask", ["x < 0.5", "ix < 4"])
def test_a_mask_of_positions_wraps_around_a_periodic_edge(mask):
    given = T.copy()
    given[..., 4:] = np.nan
    check({"sum(ddx(T))": 4 * (T[..., 2:4] - T[..., :2]).sum()}, {"T": given}, mask=mask)


def test_a_store_fills_the_cells_outside_a_mask():
    out = np.zeros_like(T)
    onepass.Service({"T": T}, mask="T > 0").store("T - min(T)", out)
    np.testing.assert_array_equal(out, T - T[T > 0].min())


@pytest.mark.parametrize("order", "CF")
def test_a_field_of_one_cell_along_an_axis_is_repeated(library, order):
    fields = {"top": T[0], "wall": T[:, :1], "side": T[..., 3:4], "line": T[1, 2], "T": T}
    fields = {name: np.asarray(array, order=order) for name, array in fields.items()}
    product = T * T[0] + T[:, :1] * T[..., 3:4] - T[1, 2]
    cases = {
        "sum(T*top + wall*side - line, by=(z, x))": product.sum(1),
        "max(abs(ddz(top)) + abs(ddy(wall)) + abs(ddx(side)))": 0,
        "max(ddx(top*T))": 4 * (np.roll(T[0] * T, -1, 2) - np.roll(T[0] * T, 1, 2)).max(),
        "mean(top, by=z)": np.full(5, (T[0] * DY).sum() / 8 / DY.sum()),
        "sum(spectrum(top, along=x, by=y), over=k)": (T[0] ** 2).mean(1),
    }
    check(cases, fields, library)


def test_a_surface_field_needs_no_ghost_cells_across_itself():
    padded = np.pad(T, 1, "wrap")
    slope = (np.roll(T, -1, 0) - np.roll(T, 1, 0)) * 2.5
    check({"max(ddz(top*T))": (T[0] * slope).max()}, {"top": padded[1:2], "T": padded}, ghosts=1)


@pytest.mark.parametrize("cuts", [(0, 2, 4), (0, 1, 3, 5), (0, 1, 2), (0, 2, 5)])
@pytest.mark.parametrize("top", [T[0], T[:1]], ids=["2-D", "3-D"])
def test_thin_blocks_keep_their_cells_beside_a_surface_field(cuts, top):
    blocks = [
        onepass.Block({"top": top, "T": T[a:b]}, (0, 0, a)) for a, b in itertools.pairwise(cuts)
    ]
    expected = (T[: cuts[-1]] * T[0]).sum((1, 2))
    check({"sum(top*T, by=z)": expected}, blocks, cells=(8, 9, cuts[-1]), partial=True)


def test_blocks_of_one_cell_keep_their_faces():
    blocks = [onepass.Block({"p": T[i : i + 1], "w": T[i : i + 2]}, (0, 0, i)) for i in range(4)]
    check({"sum(w, by=z_faces)": T.sum((1, 2)), "sum(p)": T[:4].sum()}, blocks, cells=(8, 9, 4))


@pytest.mark.parametrize("shape", [(7,), (9,), (8, 9)])
def test_an_array_without_all_dimensions_puts_no_other_on_faces(shape):
    with pytest.raises(onepass.InputError, match="values along"):
        onepass.reduce({"d": "sum(a*T)"}, {"a": np.ones(shape), "T": T})


def test_faces_without_a_value_are_left_out_along_the_profile():
    v = np.ma.masked_array(np.arange(10.0)[:, None] + np.zeros((5, 10, 8)))
    profile = "mean(v, by=y_faces)"
    cases = {f"min({profile}, over=y)": 2, f"mean(0*{profile} + 3, over=y)": 3}
    check(cases | {f"sum({profile}, over=y)": 44}, {"v": v.data, "T": T}, mask="iy > 1")
    v[:, [0, 1, 9]] = np.ma.masked
    check(cases | {f"max({profile}, over=y)": 8}, {"v": v, "T": T})


def test_a_profile_on_faces_has_one_more_entry(library):
    v = RANDOM.normal(size=(5, 10, 8))
    edge = RANDOM.normal(size=(5, 10, 9))
    profile = v.mean((0, 2))
    cases = {
        "mean(v, by=y_faces)": profile,
        "rms([v, y*v], by=y_faces)": np.sqrt((v**2).mean((0, 2)))[:, None]
        * np.stack([FACES**0, FACES], -1),
        "variance(v, by=(y_faces, z))": v.var(2).T,
        "max(v, by=(x, y_faces), where=z < 0.4)": v[:2].max(0).T,
        "median(v, by=y_faces)": np.median(v, (0, 2)),
        "mean(v, weight=v^2, by=y_faces)": (v**3).sum((0, 2)) / (v**2).sum((0, 2)),
        "sum(edge, by=(y_faces, x_faces))": edge.sum(0),
        "y*mean(v, by=y_faces)": FACES * profile,
        "x*min(edge, by=x_faces)": np.arange(9) / 8 * edge.min((0, 1)),
        "integral(mean(v, by=y_faces), over=y)": DY[:, 0] @ (profile[1:] + profile[:-1]) / 2,
        "mean(mean(v, by=y_faces), over=y_faces) - mean(v)": 0,
        "idxmax(mean(v, by=y_faces), over=y)": FACES[profile.argmax()],
    }
    check(cases, {"v": v, "edge": edge, "T": T}, library)


def test_a_series_labels_the_faces():
    fields = {"u": T, "v": np.ones((5, 10, 8))}
    asked = {"V": "time_mean(mean(v, by=y_faces))", "U": "mean(u, by=x_faces)"}
    with onepass.Service(
        fields, lower_faces={"u": "x"}, cells=(8, 9, 5), diagnostics=asked, **GRID
    ) as service:
        service.add_output("run.h5")
        service.sample(0, 0)
    series = onepass.open("run.h5")
    assert series["V"].dims == ("time", "y_faces")
    np.testing.assert_array_equal(series["y_faces"], FACES)
    np.testing.assert_allclose(series["U"][0], np.average(T.mean(0), 0, DY[:, 0])[[*range(8), 0]])
    np.testing.assert_array_equal(onepass.plot("run.h5", "V").axes[0].lines[0].get_xdata(), FACES)


@pytest.mark.parametrize(
    ("text", "keywords", "cause"),
    [
        ("mean(T)", {"mask": "T > mean(T)"}, "mask: it cannot use reductions"),
        ("mean(T)", {"mask": "wet"}, "mask: unknown name 'wet'"),
        ("mean(T)", {"mask": T > 0}, "give this array as a field"),
        ("spectrum(T, along=x)", {"mask": "T > 0"}, "without a mask"),
        ("mean(T, by=y_faces)", {}, "lies at the centres"),
        ("mean(v, weight=T, by=y_faces)", {}, "lies at the centres"),
        ("integral(v, by=y_faces)", {}, "only of sum, mean"),
        ("mean(v, by=(y, y_faces))", {}, "this key twice"),
        ("rms(v - mean(v, by=y_faces))", {}, "a profile on faces.* has no value in a cell"),
    ],
)
def test_faults_are_named(text, keywords, cause):
    with pytest.raises(onepass.InputError, match=cause):
        onepass.reduce({"d": text}, {"T": T, "v": np.ones((5, 10, 8))}, **GRID, **keywords)


def test_an_array_that_could_lack_either_axis_is_refused():
    with pytest.raises(onepass.InputError, match="give it the length 1 there"):
        onepass.reduce(
            {"d": "sum(a*b)"}, {"a": np.ones((4, 4, 4)), "b": np.ones((4, 4))}, axes="xyz"
        )
