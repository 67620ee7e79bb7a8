"""Vectors, functions and included files in the solver's input, and in the tools for its files."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import FLOW, ROOT, assert_same_bits, files, message, read, solve, tool

VECTORS = """\
include: [channel, shared/ours.yaml]
constants: {scale: 2, gravity: [0, 0, -1]}
functions:
  length(n): n*pi
grid: {cells: [8, 10, 6], upper: length(2), periodic: [true, false, true], faces: {y: bent(s)}}
model: {name: navier_stokes, viscosity: 0.02}
initial: {rho: 1, u: "length(1)*y*(1 - y) + sin(x)*cos(z)/5", v: sin(x + z)/9, p: 10}
sources:
  mz: (rho*gravity)[2]
time: {steps: 6, dt: 0.002}
fields:
  U: [u, v, w]
diagnostics:
  momentum: integral(rho*U)
  stress: time_mean(reynolds_stress)
  shear: ddy(time_mean(mean(U, by=y)))
  energy_budget: true
  spare: {units: m}
  unwanted: false
output: {file: run.h5, every: 2}
checkpoint: {file: state.h5}
"""


def write(texts):
    for name, text in texts.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def write_shared():
    write(
        {
            "shared/ours.yaml": "include: base.yaml\nconstants: {scale: 100}\n"
            "fields: {p: 0, u: 0}\ndiagnostics:\n  scaled: scale*max(rho)  # Our own.\n"
            "  spare: {value: min(p), enabled: false}\n  unwanted: max(p)\n  mass: true\n",
            "shared/base.yaml": "functions:\n  bent(s): s*(1 + s)/2\n",
        }
    )


def test_an_input_with_everything_gives_the_same_bits_after_a_resume_on_other_ranks(backend):
    write_shared()
    solve(VECTORS, backend=backend)
    whole = read()
    assert whole["stress"].shape == (4, 10, 3, 3)
    assert whole["scaled"][0] == 2
    assert whole["spare"][0] == pytest.approx(10)
    assert "mass" in whole
    assert "unwanted" not in whole
    np.testing.assert_allclose(whole["momentum"][:, 2], -whole["mass"] * whole["time"], 0.05, 1e-12)
    with h5py.File("run.h5") as file:
        assert file["spare"].attrs["units"] == "m"
        assert [d.keys()[0] for d in file["stress"].dims][2:] == [
            "stress_component",
            "stress_component2",
        ]
        for text in ("scale*max(rho)  # Our own.", "bent(s): s*(1 + s)/2", "stress_production:"):
            assert text in file.attrs["input"]
    solve(VECTORS, backend=backend, ranks=3, time__steps=4)
    solve(VECTORS, "--resume", backend=backend, ranks=2)
    assert_same_bits(read(), whole)


def test_the_tools_label_components():
    write_shared()
    solve(VECTORS, snapshots={"file": "snap.h5", "every": 6, "fields": ["U", {"g": ["p", 1]}]})
    series = read()
    lines = {line.split()[0]: line.split() for line in tool("show", "run.h5").stdout.splitlines()}
    assert float(lines["momentum[2]"][2]) == pytest.approx(series["momentum"][-1, 2], rel=1e-6)
    assert float(lines["stress[0][1]"][4]) == pytest.approx(
        series["stress"][-1, :, 0, 1].max(), rel=1e-6
    )
    assert tool("csv", "run.h5", "momentum").stdout.startswith("step,time,momentum[0],momentum[1]")
    assert "y,shear_component,shear" in tool("csv", "--long", "run.h5", "shear").stdout
    tool("plot", "run.h5", "momentum", "stress", "-o", "plot.svg")
    picture = Path("plot.svg").read_text()
    assert "[2]" in picture
    assert "[1, 2], t = 0.012" in picture
    with h5py.File(min(Path().glob("snap_*.h5"))) as file:
        assert file.attrs["fields"] == "U_0 U_1 U_2 g_0 g_1"
        assert (file["g_1"][:] == 1).all()


def test_an_analysis_finds_the_datasets_that_sets_and_functions_use():
    with h5py.File("flow.h5", "w") as file:
        for name, value in zip("uvwq", (1, 2, 2, 4), strict=True):
            file[name] = np.full((2, 3, 4), float(value))
        file["other"] = np.zeros((7, 7, 7))
    solve(
        "include: hydro\ndiagnostics: {kinetic_energy: true}\noutput: {file: a.h5}\n",
        "--analyze",
        "flow.h5",
    )
    assert read("a.h5")["kinetic_energy"] == [4.5]
    solve(
        "functions: {f(a): a*q}\ndiagnostics: {d: sum(f(2))}\noutput: {file: b.h5}\n",
        "--analyze",
        "flow.h5",
    )
    assert read("b.h5")["d"] == [192]


def test_the_solver_gives_a_set_its_viscosity_and_lists_the_sets():
    solve(
        FLOW + "include: hydro\nfunctions:\n  dot(a, b): 0\n",
        diagnostics__kolmogorov_scale=True,
        diagnostics__dissipation=True,
    )
    series = read()
    rho = series["mass"] / (2 * np.pi) ** 3
    expected = ((0.02 / rho) ** 3 * rho / series["dissipation"]) ** 0.25
    np.testing.assert_allclose(series["kolmogorov_scale"], expected, 1e-13)
    assert series["enstrophy"].min() > 0.1
    listed = solve(FLOW, "--list").stdout
    assert listed.index("'include: mhd'") < listed.index("cross_helicity")


@pytest.mark.parametrize(
    ("line", "others", "cause"),
    [
        ("include: hyrdo", {}, "input.yaml:1: include: 'hyrdo' is neither a set"),
        (
            "include: [a.yaml]",
            {"a.yaml": "\ninclude: b.yaml"},
            "a.yaml:2: include: 'b.yaml' is neither",
        ),
        (
            "include: a.yaml",
            {"a.yaml": "include: ./input.yaml"},
            "a.yaml:1: include: './input.yaml' includes this file",
        ),
        (
            "include: a.yaml",
            {"a.yaml": "include: b.yaml", "b.yaml": "include: a.yaml"},
            "b.yaml:1: include: 'a.yaml' includes",
        ),
        (
            "include: [a.yaml, b.yaml]",
            {"a.yaml": "constants: {c: 1}", "b.yaml": "fields: {c: 2}"},
            "b.yaml:1: 'c' has another definition at a.yaml:1",
        ),
        ("include: a.yaml", {"a.yaml": "diagnostic: {d: 1}"}, "did you mean 'diagnostics'"),
        ("include: a.yaml", {"a.yaml": "grid: {cells: 4}"}, "has none of constants"),
        (
            "include: a.yaml",
            {"a.yaml": "\nfields: {q: 1 + nothing}"},
            "a.yaml:2: field 'q': unknown name",
        ),
        ("include: {a: b}", {}, "expected the name of a set or a file"),
        ("include: run.h5", {"run.h5": "constants: {c: 1}"}, "it is also an included file"),
        ("functions: {f: 1}", {}, "as in 'f(a, b): a*b'"),
        (
            "functions: {f(a): 2*f(a)}",
            {},
            "input.yaml:1: function 'f()': in f() of input.yaml:1: a function cannot call itself",
        ),
        ("fields:\n  U: [u, v]/rho", {}, "put all of it in quotes"),
        ("sources: {mx: [1, 2]}", {}, "a source must be a scalar"),
        ("stop: max([u, v]) > 1", {}, "a scalar is needed here"),
    ],
)
def test_faults_are_named_before_any_file_is_written(line, others, cause):
    write(others | {"input.yaml": f"{line}\n{FLOW}"})
    before = files()
    assert cause in message(solve(None, status=2))
    assert files() == before


@pytest.mark.parametrize("example", (ROOT / "docs/vectors.md").read_text().split("```yaml\n")[1:])
def test_the_manuals_examples_run(example):
    write({"our_group.yaml": "constants: {c: 1}"})
    base = FLOW[: FLOW.index("diagnostics:")] + "output: {file: run.h5}\n"
    solve(base + example.split("```")[0], time__steps=2, initial__u="sin(x) + sin(y)")
    assert all(np.isfinite(values).all() for values in read().values())
