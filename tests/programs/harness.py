"""Runs the programs as a user would, in the test's own folder."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ONEPASS_BUILD", ROOT / "build"))
BIN = BUILD / "bin"
PATIENCE = 120

HEAT = """\
constants: {kappa: 0.05}
grid: {cells: [12, 10, 9], upper: 2*pi}
model: {name: advection_diffusion, diffusivity: kappa, velocity: [1, 0.5, -0.25]}
initial:
  a: 1 + sin(x)*cos(y) + 0.3*sin(2*z + 1)
time: {steps: 20, dt: 0.01}
fields:
  excess: a - 1
diagnostics:
  total: integral(a)
  spread: {value: rms(excess), units: K, description: Spread of a}
  peak: argmax(a)
  warm: count(a > 1)
  layers: mean(a, by=z)
  pdf: histogram(a, bins=8, min=0, max=2)
  slope: max(abs(ddx(a)))
  average: time_mean(spread)
  change: rate(spread)
output: {file: run.h5}
"""

RESUMABLE = HEAT + "checkpoint: {file: state.h5}\n"

FLOW = """\
grid: {cells: [14, 12, 10], upper: 2*pi}
model: {name: navier_stokes, viscosity: 0.02}
initial:
  rho: 1 + 0.2*sin(x + 2*y)*cos(z)
  u: 0.3 + sin(x)*cos(y)*cos(z)
  v: -cos(x)*sin(y)*cos(z) + 0.2*sin(z)
  w: 0.1*cos(x + y) - 0.2
  p: 10 + cos(2*x)*sin(z)
time: {steps: 12}
diagnostics: {mass: true, total_energy: true, kinetic_energy: true, enstrophy: true, max_mach: true}
output: {file: run.h5}
checkpoint: {file: state.h5}
"""


def launcher(ranks):
    return [] if ranks == 1 else [os.environ.get("MPIEXEC", "mpirun"), "-n", str(ranks)]


def command(text, *flags, ranks=1, **settings):
    """A keyword such as time__steps=3 becomes --set time.steps=3."""
    if text is not None:
        Path("input.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    words = [*launcher(ranks), BIN / "solver", "input.yaml", *flags]
    for key, value in settings.items():
        yaml = value if isinstance(value, str) else json.dumps(value)
        words += ["--set", f"{key.replace('__', '.')}={yaml}"]
    return words


def call(*words, status=0, timeout=PATIENCE, **options):
    done = subprocess.run(
        words, capture_output=True, text=True, timeout=timeout, check=False, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "HDF5-DIAG" not in done.stderr
    return done


def faulty(**faults):
    settings = {f"FAULT_{name.upper()}": str(value) for name, value in faults.items()}
    return os.environ | settings | {"LD_PRELOAD": str(BIN / "libfaulty_disk.so")}


def solve(text, *flags, status=0, **settings):
    return call(*command(text, *flags, **settings), status=status)


def tool(*words, **options):
    return call(BIN / "onepass", *words, **options)


def children(parent):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == parent:
                child = int(stat.parent.name)  # MPICH starts its ranks through a proxy.
                found += children(child) if "(hydra_pmi_proxy)" in stat.read_text() else [child]
    return sorted(found)


@contextlib.contextmanager
def running(words):
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        try:
            yield run
        finally:
            kill(run)


def kill(run):
    """Ends a process and its ranks with SIGKILL."""
    if run.poll() is not None:
        return
    ranks = children(run.pid)
    for rank in ranks:
        with contextlib.suppress(ProcessLookupError):
            os.kill(rank, 9)
    run.kill()
    run.wait()
    wait_until(lambda: not any(is_alive(rank) for rank in ranks))


def is_alive(process):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return False


def wait_until(holds):
    deadline = time.monotonic() + PATIENCE
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def read(path="run.h5"):
    """Every dataset of a series, finished or not, cut to its whole rows."""
    with h5py.File(path, "r", swmr=True) as file:
        rows = len(file["time"])
        return {
            name: data[:rows] if data.maxshape[0] is None else data[:]
            for name, data in file.items()
        }


def rows_in(path="run.h5"):
    return len(read(path)["time"]) if Path(path).exists() else 0


def read_state(path="state.h5"):
    with h5py.File(path, "r") as file:
        return {name: data[:] for name, data in file["fields"].items()}


def saved_step(path="state.h5"):
    with h5py.File(path, "r") as file:
        return int(file.attrs["step"])


def assert_same_bits(got, expected):
    assert got.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(got[name].view(np.int64), values.view(np.int64), name)


def assert_starts(got, whole):
    """The rows of `got` are the first rows of `whole`. Old releases wrote no time bounds."""
    whole = {name: v for name, v in whole.items() if name in got or "time_bound" not in name}
    assert_same_bits(got, {name: values[: len(got[name])] for name, values in whole.items()})


def message(done):
    """The solver's one error, without what the launcher adds."""
    assert done.stderr.count("solver: ") == 1, done.stderr
    return done.stderr[done.stderr.index("solver: ") :].split("\n-----")[0]


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}
