"""The run that the cluster checks make, and its comparison with an unbroken run on one rank."""

import shutil
import subprocess
from pathlib import Path

import h5py
from checks import PATIENCE, Build, expect

# A small channel. Its cell counts are primes, so the ranks' blocks are always uneven, and
# there are enough cells for every host to write a share of each file.
INPUT = """\
backend: cpu
grid:
  cells: [19, 17, 13]
  upper: [2*pi, 1, pi]
  periodic: [true, false, true]
  faces: {y: tanh(1.5*(2*s - 1))/tanh(1.5)}
model: {name: navier_stokes, viscosity: 0.01}
boundaries:
  y: {T: 10}
sources:
  mx: 1 - mean(mx)
initial:
  rho: 1
  p: 10
  u: (1 - y^2)*(1.5 + 0.3*sin(2*z + x) + 0.1*random(1))
  v: 0.2*(1 - y^2)^2*cos(x)*sin(4*z)
  w: 0.2*(1 - y^2)*sin(2*x + 1)
time: {steps: STEPS}
diagnostics:
  kinetic_energy: true
  enstrophy: true
  wall_shear_u_y_lower: true
  fastest: argmax(u)
  profile: mean(u, by=y)
  fluctuation: rms(u - mean(u, by=y), by=y)
  map: mean(u*v, by=(x, y))
  pdf: histogram(u, ddy(u), bins=8, min=(0, -4), max=(2, 4))
  power: spectrum(u, w, along=(x, z), by=y)
  middle: median(u)
  tail: quantile(v, 0.9, by=y)
  mean_profile: time_mean(profile)
  mean_map: time_mean(map)
  mean_power: time_mean(power)
output: {file: run.h5, every: 2}
checkpoint: {file: state.h5, every: 5}
snapshots: {file: flow.h5, every: 4, fields: [rho, u, {vorticity: ddx(v) - ddy(u)}]}
"""
ENDLESS = 10**9


def contents(path: Path) -> dict[str, object]:
    """The bits of an HDF5 file's datasets, and its step and time if it has them."""
    with h5py.File(path, "r") as file:
        names: list[str] = []
        file.visit(names.append)
        # A checkpoint's group "solver" holds the run's random identifier.
        datasets = [
            file[name]
            for name in names
            if isinstance(file[name], h5py.Dataset) and not name.startswith("solver/")
        ]
        found: dict[str, object] = {key: file.attrs.get(key) for key in ("step", "time")}
        return found | {data.name: (data.shape, data[()].tobytes()) for data in datasets}


class Run:
    """The folder of one run, which may be made in several parts."""

    def __init__(self, folder: Path, steps: int) -> None:
        self.folder = folder
        folder.mkdir(parents=True)
        self.end_at(steps)

    def end_at(self, steps: int) -> None:
        self.steps = steps
        (self.folder / "input.yaml").write_text(INPUT.replace("STEPS", str(steps)))

    def start(self, words: list[str]) -> "subprocess.Popen[bytes]":
        with (self.folder / "solver.log").open("a") as log:
            return subprocess.Popen(words, cwd=self.folder, stdout=log, stderr=log)

    def complete(self, words: list[str], status: int = 0) -> str:
        """Returns what the command printed."""
        log = self.folder / "solver.log"
        before = log.stat().st_size if log.exists() else 0
        ended = self.start(words).wait(PATIENCE)
        expect(ended == status, f"{self.folder.name} ended with status {ended}, not {status}")
        return log.read_bytes()[before:].decode(errors="replace")

    def saved_step(self) -> int:
        """The checkpoint's step, or -1 if there is none yet."""
        if not (self.folder / "state.h5").exists():
            return -1
        with h5py.File(self.folder / "state.h5", "r", locking=False) as file:
            return int(file.attrs["step"])

    def results(self) -> list[str]:
        """Leaves out the snapshots that a resumed run has renamed, such as flow.1_000008.h5."""
        snapshots = sorted(path.name for path in self.folder.glob("flow_*.h5"))
        return ["run.h5", "state.h5", *snapshots]

    def listed(self) -> list[str]:
        """The list of snapshots, without the run's random identifier."""
        lines = (self.folder / "flow.xdmf").read_text().splitlines()
        return [line for line in lines if "run_id" not in line]

    def compare_with_one_rank(self, build: Build) -> str:
        """Fails unless an unbroken run on one rank writes the same bits. Says what was compared."""
        one = Run(self.folder / "one-rank", self.steps)
        one.complete([str(build.solver), "input.yaml"])
        names = one.results()
        expect(self.results() == names, f"the files are {self.results()}, not {names}")
        for name in names:
            got, wanted = contents(self.folder / name), contents(one.folder / name)
            different = sorted(key for key in got | wanted if got.get(key) != wanted.get(key))
            expect(not different, f"{name} differs from one rank's in {', '.join(different)}")
        expect(self.listed() == one.listed(), "flow.xdmf differs from one rank's")
        shutil.rmtree(one.folder)
        return (
            f"the series, the checkpoint and {len(names) - 2} snapshots of {self.steps} steps "
            "have the bits of one rank"
        )
