"""The shipped sets, against closed forms and NumPy."""

from pathlib import Path

import numpy as np
import onepass
import pytest

N, NU = 32, 0.01
Z, Y, X = np.meshgrid(*[(np.arange(N) + 0.5) * 2 * np.pi / N] * 3, indexing="ij")
BOX = {"upper": "2*pi", "periodic": True, "order": 8, "constants": {"nu": NU, "gamma": 1.4}}


def beltrami(k):
    """A flow whose curl is k times itself, and whose mean square is 3."""
    return [np.sin(k * a) + np.cos(k * b) for a, b in ((Z, Y), (X, Z), (Y, X))]


def check(expected, fields, tolerance=1e-5, **keywords):
    found = onepass.reduce(dict.fromkeys(expected, True), fields, **keywords)
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, tolerance, 1e-12, err_msg=name)


def in_shell(number, power):
    return np.where(np.arange(29) == number, power, 0)


@pytest.mark.parametrize("rho", [None, 3])
def test_hydro_of_a_beltrami_flow(rho):
    fields = dict(zip("uvw", beltrami(2), strict=True)) | {"p": 2 + np.sin(X)}
    if rho:
        fields["rho"] = np.full_like(X, rho)
    rho, loss = rho or 1, 12 * NU
    taylor = np.sqrt(15 * NU / loss)
    expected = {
        "kinetic_energy": 1.5 * rho,
        "turbulent_energy": 1.5,
        "internal_energy": 5,
        "enstrophy": 6 * rho,
        "helicity": 6,
        "dissipation": loss * rho,
        "taylor_scale": taylor,
        "taylor_reynolds": taylor / NU,
        "kolmogorov_scale": (NU**3 / loss) ** 0.25,
        "energy_spectrum": in_shell(2, 1.5),
        "enstrophy_spectrum": in_shell(2, 6),
    }
    check(expected, fields, include="hydro", **BOX)


def test_mhd_of_a_force_free_field():
    flow = beltrami(1)
    fields = dict(zip(["u", "v", "w", "Bx", "By", "Bz"], flow + [2 * a for a in flow], strict=True))
    expected = {
        "kinetic_energy": 1.5,
        "magnetic_energy": 6,
        "cross_helicity": 6,
        "current": np.sqrt(12),
        "max_current": 2 * np.sqrt(sum(a**2 for a in flow).max()),
        "div_B": 0,
        "magnetic_spectrum": in_shell(1, 6),
    }
    check(expected, fields, include=["mhd", "hydro"], **BOX)
    check({"div_B": np.abs(np.cos(X)).max()}, fields | {"Bx": np.sin(X)}, include="mhd", **BOX)


@pytest.mark.parametrize("wall_speed", [0, -0.6])
def test_channel_has_the_wall_units_of_a_parabola(wall_speed):
    faces = np.tanh(np.linspace(-1.5, 1.5, 13)) / np.tanh(1.5)
    y = 0.6 * faces[1:] + 0.4 * faces[:-1]
    u = np.tile((wall_speed + 1 - y**2)[:, None], (3, 1, 4))
    u_tau = np.sqrt(2 * NU)
    expected = {
        "u_tau": u_tau,
        "re_tau": u_tau / NU,
        "y_plus": (1 - np.abs(y)) * u_tau / NU,
        "U_plus": (wall_speed + 1 - y**2) / u_tau,
    }
    grid = {"faces": {"y": faces}, "periodic": (True, False, True), "constants": {"nu": NU}}
    fields = {"u": u, "v": 0 * u, "w": 0 * u}
    check(expected, fields, 1e-12, include="channel", centres={"y": y}, **grid)


def test_the_normal_stress_of_a_velocity_on_faces_is_not_damped():
    v = np.random.default_rng(3).normal(size=(4, 7, 5))
    still = np.zeros((4, 6, 5))
    found = onepass.reduce(
        {"reynolds_stress": True, "normal": "variance(v, by=y)"},
        {"u": still, "v": v, "w": still},
        lower_faces={"v": "y"},
        periodic=(True, False, True),
        include="channel",
    )
    np.testing.assert_array_equal(found["reynolds_stress"][:, 1, 1], found["normal"])
    assert found["normal"].mean() > 0.8


def test_a_users_functions_do_not_change_a_set():
    fields = dict(zip("uvw", beltrami(1), strict=True))
    asked = dict.fromkeys(["reynolds_stress", "dissipation", "enstrophy"], True)
    sets = {"include": ["hydro", "channel"], **BOX}
    own = dict.fromkeys(["fluctuation(a)", "covariance(a)", "deformation(a)", "curl(a, b)"], "a")
    check(onepass.reduce(asked, fields, **sets), fields, 0, functions=own, **sets)


def test_the_channel_budget_adds_up_to_the_rate_of_change_of_the_stresses():
    """The rate comes from the Navier-Stokes equations, with spectral derivatives."""
    random = np.random.default_rng(7)
    k = np.fft.fftfreq(N, 1 / N)
    ks = np.meshgrid(k, k, k, indexing="ij")[::-1]

    def smooth():
        modes = np.fft.fftn(random.normal(size=X.shape)) * (np.abs(ks).max(0) <= 1)
        return 30 * np.fft.ifftn(modes).real

    def d(a, axis):
        return np.fft.ifftn(1j * ks[axis] * np.fft.fftn(a)).real

    def swing(a):
        return a - a.mean((-3, -1), keepdims=True)

    def covariance(a, b):
        return np.einsum("izyx,jzyx->yij", swing(a), swing(b)) / N**2

    potential, p, rho = [smooth() for _ in range(3)], smooth(), 2
    u = np.array([d(potential[b], a) - d(potential[a], b) for a, b in ((1, 2), (2, 0), (0, 1))])
    u[1] += 0.3
    slopes = np.array([[d(part, j) for j in range(3)] for part in u])
    viscous = np.array([NU * sum(d(row[j], j) for j in range(3)) for row in slopes])
    rate = viscous - np.einsum("ij...,j...->i...", slopes, u) - [d(p, j) / rho for j in range(3)]
    stress, change = covariance(u, u), covariance(u, rate) + covariance(rate, u)
    shear = slopes[:, 1].mean((1, 3)).T
    production = -stress[:, :, 1, None] * shear[:, None] - stress[:, None, 1] * shear[:, :, None]
    loss = -2 * NU * sum(covariance(slopes[:, j], slopes[:, j]) for j in range(3))
    strain = covariance(slopes.reshape(9, N, N, N), p[None] / rho).reshape(N, 3, 3)

    names = ["balance", "production", "dissipation", "pressure_strain"]
    found = onepass.reduce(
        dict.fromkeys([f"stress_{n}" for n in names] + ["energy_budget", "reynolds_stress"], True),
        {"u": u[0], "v": u[1], "w": u[2], "p": p, "rho": rho + 0 * p},
        include="channel",
        **BOX,
    )
    for name, expected in zip(
        names, (change, production, loss, strain + strain.swapaxes(1, 2)), strict=True
    ):
        np.testing.assert_allclose(found[f"stress_{name}"], expected, 0, 1e-4, err_msg=name)
    np.testing.assert_allclose(found["reynolds_stress"], stress, 0, 1e-13)
    budget = found["energy_budget"]
    np.testing.assert_allclose(budget[:, :5].sum(1), np.trace(change, 0, 1, 2) / 2, 0, 1e-4)
    np.testing.assert_allclose(budget[:, 5], budget[:, :5].sum(1), 0, 1e-12)
    assert np.abs(change).max() > 0.1


def test_a_changed_file_is_read_again_and_the_callers_definitions_win():
    fields = {"a": np.arange(4.0)}
    for factor in (2, 3):
        Path("ours.yaml").write_text(
            f"constants: {{c: {factor}, d: 1}}\nfields: {{a: 0}}\ndiagnostics:\n  top: c*d*max(a)\n"
        )
        found = onepass.reduce({"low": "min(a)"}, fields, include="ours.yaml", constants={"d": 10})
        assert found == {"low": 0, "top": 30 * factor}
    with onepass.Service(fields, include=[Path("ours.yaml")]) as service:
        service.add_output("run.h5")
        service.sample(0, 0)
    assert "top: c*d*max(a)" in onepass.open("run.h5").attrs["input"]
