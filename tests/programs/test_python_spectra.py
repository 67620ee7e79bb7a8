"""Cross spectra, correlations, Helmholtz's parts and spectra along an angle, against NumPy."""

import numpy as np
import onepass
import pytest

LENGTHS = np.array([3.0, 2.0, 2.5])
FACES = np.linspace(1, 2, 10) ** 2


def noise(count, shape=(6, 9, 8)):
    return np.random.default_rng(8).normal(size=(count, *shape))


def values(texts, fields, **keywords):
    asked = {f"d{i}": text for i, text in enumerate(texts)}
    keywords = {"upper": tuple(LENGTHS), "periodic": True} | keywords
    return list(onepass.reduce(asked, fields, **keywords).values())


def wavenumbers(shape):
    lines = [np.fft.fftfreq(n, size / n) for n, size in zip(shape, LENGTHS[::-1], strict=True)]
    return np.array(np.meshgrid(*lines, indexing="ij")[::-1])


def in_shells(power):
    shortest = LENGTHS[np.array(power.shape[::-1]) > 1].min()
    shells = np.floor(np.linalg.norm(wavenumbers(power.shape), axis=0) * shortest + 0.5 + 1e-9)
    return np.bincount(shells.astype(int).ravel(), power.ravel())


def modes(fields):
    return np.fft.fftn(fields, axes=(-3, -2, -1), norm="forward")


def test_a_cospectrum_keeps_its_digits_between_fields_of_any_size(library):
    a, b, c = noise(3) * np.reshape([1e-24, 1e7, 1], (3, 1, 1, 1))
    fields = {"a": library.make(a), "b": library.make(b), "c": library.make(c)}
    ab, ac, cc = (in_shells((modes(p).conj() * modes(q)).real) for p, q in ((a, b), (a, c), (c, c)))
    found = values(
        ["cospectrum(a, b)", "cospectrum(a, [b, c])", "cospectrum([a, c], [1e17*b, c])"], fields
    )
    for got, expected in zip(found, (ab, np.stack([ab, ac], -1), 1e17 * ab + cc), strict=True):
        np.testing.assert_allclose(got, expected, 1e-11)


@pytest.mark.parametrize("along", "xyz")
def test_a_correlation_is_the_mean_of_shifted_products(library, along):
    a, b = noise(2)
    axis = "zyx".index(along)
    key, other = (i for i in range(3) if i != axis)
    n, size = a.shape[axis], LENGTHS[2 - axis]

    def expected(first, second, over):
        return np.stack([(first * np.roll(second, -r, axis)).mean(over) for r in range(n)], -1)

    own = expected(a, a, None)
    cases = {
        f"correlation(a, b, along={along})": expected(a, b, None),
        f"correlation(a, along={along})": own,
        f"correlation(a, [a, b], along={along}, by={'zyx'[key]})": np.stack(
            [expected(a, second, (axis, other)) for second in (a, b)], -1
        ),
        f"correlation(b, a, along={along}, by=({'zyx'[key]}, {'zyx'[other]}))": expected(
            b, a, axis
        ),
        f"integral(r*correlation(a, a, along={along}), over=r)": own @ range(n) * (size / n) ** 2,
    }
    found = values(cases, {"a": library.make(a), "b": library.make(b)})
    for (text, wanted), got in zip(cases.items(), found, strict=True):
        np.testing.assert_allclose(got, wanted, 0, 1e-14, err_msg=text)
        assert np.shape(got) == np.shape(wanted), text


def test_products_on_a_stretched_staggered_grid_are_those_of_the_language():
    u, p = noise(2)
    v = noise(1, (6, 10, 8))[0]
    for pair in ("u, v", "v, v^3", "u, u^2", "v, p"):
        a, b = pair.split(", ")
        total, wanted, shifted, by_hand = values(
            [
                f"sum(cospectrum({pair}, along=(x, z)), over=k)",
                f"mean({a}*{b})",
                f"interp(correlation({pair}, along=x, by=y), r=2*dx)",
                f"mean({a}*shift({b}, x=2), by=y)",
            ],
            {"u": u, "v": v, "p": p},
            lower_faces={"u": "x", "v": "y"},
            cells=(8, 9, 6),
            faces={"y": FACES},
            periodic=(True, False, True),
        )
        assert total == pytest.approx(wanted, abs=1e-14), pair
        np.testing.assert_allclose(shifted, by_hand, 0, 1e-13, err_msg=pair)


@pytest.mark.parametrize("shape", [(6, 10, 8), (5, 9, 7), (1, 8, 6)])
def test_helmholtzs_parts_are_projections_on_the_wavenumber(library, shape):
    flow = 0.3 + noise(3, shape)
    k, of_flow = wavenumbers(shape), modes(flow)
    size = (k**2).sum(0)
    along = k * (k * of_flow).sum(0) / np.where(size > 0, size, 1)
    fields = {name: library.make(part) for name, part in zip("uvw", flow, strict=True)}
    found = values(
        ["spectrum([u, v, w], part=compressive)", "spectrum(u, v, w, part=solenoidal)"], fields
    )
    for got, part in zip(found, (along, of_flow - along), strict=True):
        np.testing.assert_allclose(got, in_shells((np.abs(part) ** 2).sum(0)), 1e-12, 1e-30)


def test_a_staggered_grids_curl_and_gradient_each_have_one_part():
    fields = dict(zip("abc", noise(3), strict=True))
    # Differences of values on edges lie on faces, and those of values on nodes lie on edges.
    cases = {
        "curl([a, b, c])": ({"a": "yz", "b": "xz", "c": "xy"}, "compressive", "solenoidal"),
        "grad(a)": ({"a": "xyz"}, "solenoidal", "compressive"),
    }
    for vector, (faces, absent, whole) in cases.items():
        texts = [f"spectrum({vector}{end})" for end in (f", part={absent}", f", part={whole}", "")]
        none, part, total = values(texts, fields, cells=(8, 9, 6), lower_faces=faces)
        np.testing.assert_allclose(part, total, 1e-12, 1e-28)
        assert 0 <= none.min() <= none.max() < 1e-28 * total.max()


def test_a_series_labels_the_distance_and_averages_over_time():
    a = noise(1)[0]
    asked = {"C": "time_mean(correlation(a, along=x, by=y))"}
    with onepass.Service({"a": a}, upper=4, periodic=True, diagnostics=asked) as service:
        service.add_output("run.h5")
        service.sample(0, 0)
        a *= 2
        service.sample(1, 1)
    series = onepass.open("run.h5")
    assert series["C"].dims == ("time", "y", "C_r")
    np.testing.assert_array_equal(series["C_r"], np.arange(8) / 2)
    np.testing.assert_allclose(series["C"][1, :, 0], 2.5 * (a**2 / 4).mean((0, 2)), 1e-14)
    assert onepass.plot("run.h5", "C", at={"r": 1}).axes[0].get_xlabel() == "y"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("correlation(a, a)", "it needs one axis"),
        ("correlation(a, a, along=y)", "y is walled"),
        ("correlation(a, a, along=x, by=x)", "both along= and by="),
        ("mean(a*correlation(a, along=x))", "has no value in a cell"),
        ("k*correlation(a, along=x)", "unknown name 'k'"),
        ("cospectrum([a, a], [a, a, a], along=x)", "a vector of 2 and a vector of 3"),
        ("spectrum(a, a, along=(x, z), part=solenoidal)", "a component along each transformed"),
        ("spectrum(a, along=x, part=rotational)", "solenoidal or compressive"),
    ],
)
def test_faults_are_named(text, cause):
    with pytest.raises(onepass.InputError, match=cause):
        values([text], {"a": noise(1)[0]}, periodic=(True, False, True))


@pytest.mark.parametrize(("coordinates", "azimuth"), [("cylindrical", "y"), ("spherical", "z")])
def test_a_spectrum_along_the_azimuth_weighs_rings_by_volume(library, coordinates, azimuth):
    u = np.random.default_rng(8).normal(size=(10, 10, 9))
    polar = np.linspace(0, np.pi, 11)
    volumes = np.diff(FACES**2) * np.ones((10, 1))
    if coordinates == "spherical":
        volumes = np.diff(FACES**3) * -np.diff(np.cos(polar))[:, None]
    modes = np.moveaxis(np.fft.rfft(u, axis="zy".index(azimuth)), "zy".index(azimuth), -1)
    power = np.abs(modes / 10) ** 2 * [1, 2, 2, 2, 2, 1] * volumes[..., None]
    grid = {"coordinates": coordinates, "faces": {"x": FACES}}
    grid["periodic"] = (False, azimuth == "y", True)
    texts = {
        "E": f"spectrum(u, along={azimuth})",
        "of_r": f"spectrum(u, along={azimuth}, by=x)",
        "m": "k + 0*E",
    }
    found = onepass.reduce(texts, {"u": library.make(u)}, **grid)
    np.testing.assert_allclose(found["E"], power.sum((0, 1)) / volumes.sum(), 1e-12)
    np.testing.assert_allclose(found["of_r"], power.sum(0) / volumes.sum(0)[:, None], 1e-12)
    np.testing.assert_allclose(found["m"], range(6), 1e-15)
    with pytest.raises(onepass.InputError, match="along="):
        onepass.reduce({"E": "spectrum(u, along=(y, z))"}, {"u": u}, **grid)
