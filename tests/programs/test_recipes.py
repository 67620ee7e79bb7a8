"""Each recipe of the manual, on a small flow, against NumPy on the checkpoint's fields."""

import numpy as np
import pytest
from harness import FLOW, ROOT, read, read_state, solve

PAGE = (ROOT / "docs/recipes.md").read_text()
SECTIONS = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
BASE = FLOW[: FLOW.index("time:")] + "time: {steps: 20, dt: 0.01}\ncheckpoint: {file: state.h5}\n"
Z, Y, X = np.meshgrid(*((np.arange(n) + 0.5) * 2 * np.pi / n for n in (10, 12, 14)), indexing="ij")


def block(title, language):
    return SECTIONS[title].split(f"```{language}\n")[1].split("```")[0]


def cook(title, file, **settings):
    solve(BASE + block(title, "yaml"), **settings)
    state = read_state()
    u, v, w = (state[name] / state["rho"] for name in ("mx", "my", "mz"))
    p = 0.4 * (state["E"] - state["rho"] * (u**2 + v**2 + w**2) / 2)
    return read(file), {"rho": state["rho"], "u": u, "v": v, "w": w, "p": p}


def assert_close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=1e-11, atol=1e-14)


def binned_mean(values, key, edges):
    counts = np.histogram(key, edges)[0]
    return np.histogram(key, edges, weights=values)[0] / np.where(counts > 0, counts, np.nan)


def test_no_recipe_is_left_out():
    assert len(SECTIONS) == PAGE.count("```yaml") == 5


def test_the_budget_closes():
    series, _ = cook("A budget", "budget.h5", grid__order=8)
    changes = np.diff(series["kinetic_energy"])
    np.testing.assert_allclose(series["gain"][1:], changes, rtol=0.01)
    assert np.ptp(series["balance"]) < 0.01 * np.abs(changes).max()


def test_structure_functions():
    series, flow = cook("Structure functions", "structure.h5")
    du1, du4 = (np.roll(flow["u"], -cells, axis=2) - flow["u"] for cells in (1, 4))
    for name, values in (("S2_1", du1**2), ("S2_4", du4**2), ("S3_4", du4**3)):
        assert_close(series[name][-1], values.mean())
    scaled = du4 / np.sqrt(np.mean(du4**2))
    assert_close(series["increments"][-1], np.histogram(scaled, 60, (-6, 6), density=True)[0])
    pytest.importorskip("netCDF4")
    with pytest.importorskip("xarray").open_dataset("structure.h5") as run:
        names = {"run": run, "numpy": np, "r": 4 * 2 * np.pi / 14}
        exec(block("Structure functions", "python"), names)
        assert_close(names["S2"], series["S2_4"])


def test_radial_profiles():
    series, flow = cook("Radial profiles", "radial.h5")
    r, edges = np.hypot(X - np.pi, Y - np.pi), np.linspace(0, np.pi, 9)
    swirl = ((X - np.pi) * flow["v"] - (Y - np.pi) * flow["u"]) / r
    mean = binned_mean(swirl, r, edges)
    assert_close(series["V"][-1], mean)
    assert_close(series["V_rms"][-1], np.sqrt(binned_mean(swirl**2, r, edges) - mean**2))
    assert_close(series["V_of_z_and_r"][-1], [binned_mean(plane, r[0], edges) for plane in swirl])
    assert_close(series["fastest"][-1], mean.max())


def test_conditional_means():
    series, flow = cook("Conditional means", "conditional.h5")
    speed, edges = np.sqrt(flow["u"] ** 2 + flow["v"] ** 2 + flow["w"] ** 2), np.linspace(0, 2, 17)
    masses = flow["rho"] * (2 * np.pi) ** 3 / speed.size
    assert_close(series["p_at_speed"][-1], binned_mean(flow["p"], speed, edges))
    assert_close(series["mass_at_speed"][-1], np.histogram(speed, edges, weights=masses)[0])
    assert_close(series["p_in_fastest"][-1], flow["p"][speed > np.quantile(speed, 0.99)].mean())


def test_statistics_averaged_over_time():
    series, _ = cook("Statistics averaged over time", "averages.h5")
    raw = {"uv": "mean(u*v, by=y)", "V": "mean(v, by=y)", "map": "mean(u, by=(y, x))"}
    solve(BASE, diagnostics=raw | {"uu": "mean(u^2, by=y)"}, output={"file": "raw.h5", "every": 2})
    each = read("raw.h5")
    mean = {name: (each[name][5:-1] + each[name][6:]).mean(axis=0) / 2 for name in [*raw, "uu"]}
    assert np.isnan(series["U"][0]).all()
    assert_close(series["mean_flow"][-1], mean["map"])
    assert_close(series["U_of_stretch"][-1], mean["map"].mean(axis=1))
    assert_close(series["reynolds_stress"][-1], mean["uv"] - mean["map"].mean(axis=1) * mean["V"])
    assert_close(series["mean_spectra"][-1].sum(axis=1), mean["uu"])


def test_the_taylor_green_input_starts_from_its_closed_forms():
    solve((ROOT / "inputs/taylor_green.yaml").read_text(), grid__cells=24, time__steps=0)
    series = read("taylor_green_structure.h5") | read("taylor_green_slices.h5")
    shell = np.arange(len(series["energy_spectrum_k"])) == 2  # It holds |k| = sqrt(3).
    assert_close(series["energy_spectrum"][0], shell / 8)
    z, y, x = np.meshgrid(*[series["y"]] * 3, indexing="ij")
    (sx, sy, sz), (cx, cy, cz) = np.sin([x, y, z]), np.cos([x, y, z])
    vorticity = np.sqrt((cx * sy * sz) ** 2 + (sx * cy * sz) ** 2 + (2 * sx * sy * cz) ** 2)
    np.testing.assert_allclose(series["vorticity_slice"][0], vorticity[:, :, 0], rtol=1e-5)
    q = ((sx * sy * cz) ** 2 - (cx * cy * cz) ** 2) / (np.mean(vorticity**2) / 4)
    areas = np.outer(np.diff(series["qr_pdf_edges"]), np.diff(series["qr_pdf_edges2"]))
    shares = (series["qr_pdf"][0] * areas).sum(axis=0)
    assert abs(shares @ series["qr_pdf_bin2"] ** 2 / np.mean(q**2) - 1) < 0.02
