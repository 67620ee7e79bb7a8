#!/usr/bin/env python3
"""Compares Taylor-Green runs with a published simulation, and fails if the first is too far off.

The reference is a table whose first five columns are the time, the kinetic energy, -dE/dt, the
dissipation and the enstrophy. The runs are series written by inputs/taylor_green.yaml.
"""

import argparse
import sys
from dataclasses import dataclass

import h5py
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

Array = NDArray[np.float64]

ENERGY_TOLERANCE = 1e-3
PEAK_TOLERANCE = 0.03
PEAK_TIME_TOLERANCE = 0.2


@dataclass(frozen=True)
class History:
    label: str
    time: Array
    energy: Array
    decay: Array
    enstrophy: Array

    def peak(self, values: Array) -> tuple[float, float]:
        """The greatest value, and its time."""
        row = int(np.argmax(values))
        return float(values[row]), float(self.time[row])


def read_run(path: str) -> History:
    with h5py.File(path, "r", swmr=True) as file:
        time = file["time"][:]
        energy, enstrophy = (file[name][: len(time)] for name in ("kinetic_energy", "enstrophy"))
    return History(path, time, energy, -np.gradient(energy, time), enstrophy)


def report(run: History, reference: History) -> bool:
    """Prints a run's figures, and says whether they are within the tolerances."""
    error = np.abs(run.energy - np.interp(run.time, reference.time, reference.energy)).max()
    (peak, when), (true_peak, true_when) = run.peak(run.decay), reference.peak(reference.decay)
    print(
        f"{run.label}: energy within {error:.2e}; -dE/dt peaks at {peak:.5f} "
        f"({peak / true_peak - 1:+.1%}), t = {when:.2f}; peak enstrophy {run.enstrophy.max():.2f}"
    )
    return bool(
        run.time[-1] >= reference.time[-1] - PEAK_TIME_TOLERANCE
        and error <= ENERGY_TOLERANCE
        and abs(peak / true_peak - 1) <= PEAK_TOLERANCE
        and abs(when - true_when) <= PEAK_TIME_TOLERANCE
    )


def draw(runs: list[History], reference: History, image: str) -> None:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    panels = {"energy": "kinetic energy", "decay": "-dE/dt", "enstrophy": "enstrophy"}
    for number, (name, title) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(1, 3, number, xlabel="time", title=title)
        for run in runs:
            axes.plot(run.time, getattr(run, name), label=run.label, zorder=2 + (run is runs[0]))
        axes.plot(reference.time, getattr(reference, name), "k:", label=reference.label, zorder=4)
        axes.grid(alpha=0.3)
    figure.axes[0].legend()
    figure.savefig(image, dpi=100)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference")
    parser.add_argument("series", nargs="+")
    parser.add_argument("-o", "--output", help="a picture to draw")
    options = parser.parse_args()
    try:
        table = np.loadtxt(options.reference, encoding="utf-8")
        reference = History("reference", table[:, 0], table[:, 1], table[:, 2], table[:, 4])
        runs = [read_run(path) for path in options.series]
    except (OSError, ValueError, KeyError, IndexError) as error:
        print(f"cannot read the files: {error}", file=sys.stderr)
        return 2
    peak, when = reference.peak(reference.decay)
    enstrophy = reference.enstrophy.max()
    print(f"reference: -dE/dt peaks at {peak:.5f}, t = {when:.2f}; peak enstrophy {enstrophy:.2f}")
    within = [report(run, reference) for run in runs]
    if options.output:
        draw(runs, reference, options.output)
    print(f"{runs[0].label} is {'within' if within[0] else 'outside'} the tolerances")
    return 0 if within[0] else 1


if __name__ == "__main__":
    sys.exit(main())
