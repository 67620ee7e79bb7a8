"""The stated limits that bear on files, each reached."""

import os
from pathlib import Path

import h5py
import numpy as np
from harness import solve, tool

START = """\
grid: {cells: 2}
model: {name: advection_diffusion}
initial: {a: ix + 2*iy + 4*iz}
time: {steps: 0, dt: 1}
checkpoint: {file: state.h5}
"""

KINDS = {
    "max": ("max(a)", 7),
    "argmax": ("argmax(a)", 7),
    "profile": ("mean(a, by=z)", [1.5, 5.5]),
    "histogram": ("histogram(a, bins=2, min=0, max=10)", [5, 3]),
}


def test_ten_thousand_diagnostics_fit_in_one_file():
    """They are of all kinds in turn, or of those in ONEPASS_KINDS, which also resumes the run."""
    kinds = os.environ.get("ONEPASS_KINDS", " ".join(KINDS)).split()
    chosen = [KINDS[kinds[i % len(kinds)]] for i in range(10_000)]
    lines = "".join(f"  d{i}: {text}\n" for i, (text, _) in enumerate(chosen))
    text = f"{START}output: {{file: run.h5}}\ndiagnostics:\n{lines}"
    if "ONEPASS_KINDS" in os.environ:
        solve(text)
    solve(text, "--resume", time__steps=1)
    with h5py.File("run.h5") as file:
        for i in [*range(0, 10_000, 99), 9_999]:
            np.testing.assert_array_equal(file[f"d{i}"], [chosen[i][1]] * 2)
            assert file[f"d{i}"].dims[0].keys() == ["time"]
        users = file["time"].attrs["REFERENCE_LIST"]
        assert len(users) > 10_000
        assert file[users[-1][0]].name.startswith("/d9999")


def test_the_most_outputs_and_bins_and_the_longest_names_and_input():
    name = "n" * 200
    text = START + f"diagnostics:\n  {name}: histogram(a, bins=65536, min=0, max=8)\n  m: max(a)\n"
    text += "output:\n  - {file: run.h5}\n"
    text += "".join(f"  - {{file: {i}.h5, diagnostics: [m]}}\n" for i in range(63))
    text = text.replace("steps: 0", "steps: 1").ljust(4 * 2**20, "#")
    Path("input.yaml").write_text(text)
    solve(None, time__steps=0)
    assert solve(None, "--resume").stderr == ""
    with h5py.File("run.h5") as file:
        assert file.attrs["input"] == text
        assert file[name][:, ::8192].tolist() == [[1] * 8] * 2
    assert tool("csv", "62.h5").stdout == "step,time,m\n0,0,7\n1,1,7\n"
