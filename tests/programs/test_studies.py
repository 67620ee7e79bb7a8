"""The kinetic energy budget, and the channel's input with the script that judges it."""

import sys

import numpy as np
import pytest
from harness import FLOW, ROOT, call, read, solve

CHANNEL = (ROOT / "inputs" / "channel.yaml").read_text()
DUCT = {
    "grid__periodic": [True, False, False],
    "grid__faces": {"y": "5*s + s^2"},
    "boundaries": {"y": {"u": [-0.2, 0.5], "T": 10}, "z": {"v": [0, 0.3]}},
}


@pytest.mark.parametrize(
    "grid",
    [
        {"grid__order": 6},
        {"grid__periodic": True, "grid__faces": {"x": "2*pi*s + 0.3*sin(2*pi*s)"}},
        DUCT,
        {"grid__cells": [9, 2, 1], "grid__periodic": False},
    ],
    ids=["periodic", "stretched", "duct", "thin"],
)
def test_the_schemes_own_loss_closes_the_kinetic_energy_budget(grid):
    diagnostics = {
        "kinetic_energy": True,
        "lost": "time_integral(kinetic_energy_loss - mean(u*sin(y)))",
    }
    time = {"steps": 10, "dt": 2e-5}
    solve(FLOW, diagnostics=diagnostics, sources={"mx": "sin(y)"}, time=time, **grid)
    energy = read()["kinetic_energy"]
    assert read()["lost"][-1] == pytest.approx(energy[0] - energy[-1], rel=1e-6)


def test_the_manuals_lines_give_the_channels_energy_budget():
    page = (ROOT / "docs" / "validation.md").read_text()
    lines = page.split("## The channel's energy budget")[1].split("```yaml\n")[1].split("```")[0]
    text = CHANNEL[: CHANNEL.index("diagnostics:")] + lines + CHANNEL[CHANNEL.index("output:") :]
    solve(text, constants__n=12, constants__settled=0.25, time__end=0.75)
    run = read("channel.h5")
    production, *others, dissipation, total = run["budget"][-1].T
    assert (dissipation < 0).all()
    np.testing.assert_allclose(total, production + sum(others) + dissipation, atol=1e-12)
    assert run["imbalance"][-1] == pytest.approx(abs(total).max() / production.max())


def test_the_channels_statistics_are_judged_against_given_profiles():
    pytest.importorskip("matplotlib")
    solve(CHANNEL, constants__n=12, constants__settled=0.25, time__end=0.75)
    run = {
        name: values[-1] if name != "y" else values for name, values in read("channel.h5").items()
    }
    assert run["bulk"] == pytest.approx(1, abs=0.01)
    # The run's own profiles, as a reference that starts at the wall and ends in the middle.
    y = np.r_[0, 1 + run["y"][:6], 1]

    def half(name, sign=1):
        folded = (run[name][:6] + sign * run[name][:5:-1]) / 2
        return np.r_[0, folded, folded[-1]]

    def judge(speed, stress, status):
        mean = half("U_plus")
        mean[1:-2] += (run["bulk_plus"] - np.trapz(mean, y)) / np.trapz(np.r_[0, [1] * 5, 0, 0], y)
        np.savetxt("means", np.c_[y, 180 * y, speed * mean], header="y y+ U")
        normal = [half(name) ** 2 for name in ("u_rms", "v_rms", "w_rms")]
        np.savetxt("stresses", np.column_stack([y, 180 * y, *normal, stress * half("uv_plus", -1)]))
        script = ROOT / "scripts" / "validate_channel.py"
        picture = ["-o", "channel.png"] if status == 0 else []
        return call(
            sys.executable, script, "means", "stresses", "channel.h5", *picture, status=status
        )

    assert "within the tolerances" in judge(1.02, 0.96, status=0).stdout
    assert "outside the tolerances" in judge(1.04, 1, status=1).stdout
    assert "outside the tolerances" in judge(1, 1.06, status=1).stdout
