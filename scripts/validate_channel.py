#!/usr/bin/env python3
"""Compares channel runs with published profiles, and fails if the first is too far off.

The tables run from the wall to the middle, in wall units, as those of Moser, Kim and Mansour do.
Their columns start with y/h and y+. Then `means` has U, and `stresses` has uu, vv, ww and uv. The
runs are series written by inputs/channel.yaml.
"""

import argparse
import sys
from dataclasses import dataclass

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

TOLERANCES = {
    "bulk velocity": 0.03,
    "centreline velocity": 0.03,
    "peak of u_rms": 0.05,
    "peak of -uv": 0.05,
}


@dataclass(frozen=True)
class Profiles:
    """Of half the channel, in wall units."""

    label: str
    re_tau: float
    bulk: float
    y: Array
    mean: Array
    rms: list[Array]
    shear: Array

    def figures(self) -> list[float]:
        """In the order of TOLERANCES."""
        return [self.bulk, self.mean[-1], self.rms[0].max(), self.shear.max()]


def read_reference(means: str, stresses: str) -> Profiles:
    height, y, mean = np.loadtxt(means, usecols=range(3), encoding="utf-8").T
    *normal, uv = np.loadtxt(stresses, usecols=range(2, 6), encoding="utf-8").T
    if len(uv) != len(y):
        raise ValueError("the two tables differ in length")
    bulk = np.sum(np.diff(height) * (mean[1:] + mean[:-1]) / 2) / height[-1]
    return Profiles("reference", y[-1] / height[-1], bulk, y, mean, list(np.sqrt(normal)), -uv)


def read_run(path: str) -> Profiles:
    with h5py.File(path, "r", swmr=True) as file:
        last = len(file["time"]) - 1
        half = (len(file["y"]) + 1) // 2

        def folded(name: str, sign: int = 1) -> Array:
            values: Array = file[name][last]
            return (values + sign * values[::-1])[:half] / 2

        re_tau = float(file["re_tau"][last])
        y = (1 + file["y"][:half]) * re_tau
        rms = [folded(name) for name in ("u_rms", "v_rms", "w_rms")]
        bulk = float(file["bulk_plus"][last])
        return Profiles(path, re_tau, bulk, y, folded("U_plus"), rms, -folded("uv_plus", -1))


def report(run: Profiles, reference: Profiles) -> bool:
    """Prints a run's figures, and says whether they are within the tolerances."""
    print(f"{run.label}: Re_tau {run.re_tau:.1f} against {reference.re_tau:.1f}")
    within = True
    for name, got, true in zip(TOLERANCES, run.figures(), reference.figures(), strict=True):
        print(f"  {name:<20} {got:7.3f} against {true:7.3f} ({got / true - 1:+.1%})")
        within &= bool(abs(got / true - 1) <= TOLERANCES[name])
    return within


def draw(runs: list[Profiles], reference: Profiles, image: str) -> None:
    from matplotlib.figure import Figure  # Slow to load, and needed only here.

    figure = Figure(figsize=(11, 3.2), layout="constrained")
    titles = ("mean velocity", "rms of u, w and v", "-uv")
    mean, rms, shear = (
        figure.add_subplot(1, 3, number, xlabel="y+", title=title)
        for number, title in enumerate(titles, start=1)
    )
    for number, run in enumerate([*runs, reference]):
        style = "k:" if run is reference else f"C{number}-"
        mean.semilogx(run.y[run.y > 0], run.mean[run.y > 0], style, label=run.label)
        rms.plot(run.y, np.transpose(run.rms), style)
        shear.plot(run.y, run.shear, style)
    mean.set_xlim(left=0.3)
    mean.legend()
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.savefig(image, dpi=100)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("means")
    parser.add_argument("stresses")
    parser.add_argument("series", nargs="+")
    parser.add_argument("-o", "--output", help="a picture to draw")
    options = parser.parse_args()
    try:
        reference = read_reference(options.means, options.stresses)
        runs = [read_run(path) for path in options.series]
    except (OSError, ValueError, KeyError, IndexError) as error:
        print(f"cannot read the files: {error}", file=sys.stderr)
        return 2
    within = [report(run, reference) for run in runs]
    if options.output:
        draw(runs, reference, options.output)
    print(f"{runs[0].label} is {'within' if within[0] else 'outside'} the tolerances")
    return 0 if within[0] else 1


if __name__ == "__main__":
    sys.exit(main())
