"""Edits of an input that a host has loaded, beside definitions and outputs of its own."""

import time
from pathlib import Path

import h5py
import numpy as np
import onepass
import pytest

INPUT = """\
reload: true
include: [more.yaml]
constants: {scale: 2}
fields: {U: time_mean(u), twice: scale*u}
diagnostics: {total: sum(u), heaviest: "max(w, of=dust)"}
output: {file: run.h5, every: 10}
"""


class Host:
    def __init__(self, service, u):
        self.service, self.u, self.step = service, u, -1

    def advance(self, steps=1):
        for _ in range(steps):
            self.step += 1
            self.u[...] = self.step
            self.service.sample(self.step, float(self.step))

    def edit(self, capfd, text, path="input.yaml"):
        """Goes on until the edit's notice, and returns that."""
        Path(path).write_text(text)
        for _ in range(500):
            time.sleep(0.05)
            self.advance()
            if "edit of" in (notice := capfd.readouterr().err):
                return notice
        raise AssertionError("the edit was not noticed")


@pytest.fixture
def host():
    Path("input.yaml").write_text(INPUT)
    Path("more.yaml").write_text("diagnostics: {least: min(u)}\n")
    u = np.zeros((3, 4))
    with onepass.Service({"u": u}, particles={"dust": {"w": np.arange(5.0)}}) as service:
        service.load("input.yaml")
        service.add_diagnostic("own", "mean(U)")
        yield Host(service, u)


def test_what_the_host_has_set_up_goes_on_through_an_edit(host, capfd):
    service, rows = host.service, []
    service.add_output(lambda step, _, values: rows.append((step, set(values))), every=1000)
    service.add_snapshots("own.h5", times=[0, 1e4], fields=["U"])
    watch = service.watch("max(u)")
    host.advance(3)
    points = "points: {spot: {at: [[0.5, 0.5, 0.5]]}}\n"
    edited = INPUT.replace("{total:", '{here: "mean(u, of=spot)", total:') + points
    assert "holds from step" in host.edit(capfd, edited)
    assert service.latest(watch) == host.step
    assert service.latest("total") == 12 * (host.step // 10 * 10)
    more = "diagnostics: {least: min(u), most: max(u)}\n"
    assert "holds from step" in host.edit(capfd, more, "more.yaml")
    host.advance(10001 - host.step)
    service.close()

    names = {"total", "heaviest", "least", "own"}
    assert rows == [(step, names) for step in range(0, 10001, 1000)]
    series = onepass.open("run.h5")
    np.testing.assert_array_equal(series["step"], range(0, 10001, 10))
    np.testing.assert_array_equal(series["own"], series["step"] / 2)
    np.testing.assert_array_equal(series["heaviest"], 4)
    for name in ("here", "most"):
        assert np.isnan(series[name][0])
        assert series[name][-1] == 10000
    with h5py.File("own_010000.h5") as snapshot:
        np.testing.assert_array_equal(snapshot["U"], 5000)


def test_an_edit_cannot_take_away_what_the_host_relies_on(host, capfd):
    service, out = host.service, np.zeros((3, 4))
    service.add_output(lambda *row: None, diagnostics=["least"])
    service.watch("max(u) + scale")
    host.advance()
    service.latest("total")
    service.store("time_mean(u)", out)
    for cause, text in {
        "the host reads 'total'": INPUT.replace("total: sum(u), ", ""),
        "the host watches": INPUT.replace("scale: 2", "scale: 3"),
        "the host stores 'time_mean(u)'": INPUT.replace("time_mean(u)", "u"),
    }.items():
        assert cause in host.edit(capfd, text)
    assert "holds from step" in host.edit(capfd, INPUT.replace("true", "false"))
    Path("input.yaml").write_text("")
    time.sleep(0.3)
    host.advance(20)
    assert "edit of" not in capfd.readouterr().err
    assert service.latest("own") == host.step // 10 * 5


@pytest.mark.parametrize("key", ["points", "snapshots"])
def test_a_key_that_the_host_names_stays_its_own_through_an_edit(key, capfd):
    text = f"{key}: [3, 4]\nreload: true\noutput: []\ndiagnostics: {{total: sum(u)}}\n"
    Path("input.yaml").write_text(text)
    u = np.zeros((3, 4))
    with onepass.Service({"u": u}) as service:
        service.load("input.yaml", ignore=[key])
        own = Host(service, u)
        own.advance()
        assert f"'{key}' is not as it was" in own.edit(capfd, text.replace("3, 4", "3, 5"))
        assert "holds from step" in own.edit(capfd, text.replace("{total", "{top: max(u), total"))
        assert service.latest("top") == own.step
