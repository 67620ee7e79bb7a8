#!/usr/bin/env python3
"""Draws the chart of docs/performance.md from what the benchmarks print."""

import argparse
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

CONTESTS = {
    "arrays/256/N=30": "30 arrays, 256³",
    "arrays/64/N=30": "30 arrays, 64³",
    "flow30_pointwise": "30 flow diagnostics, 256³",
    "flow30_gradients": "The same with gradients, 256³",
}
CONTENDERS = {
    "read_limit": "read limit",
    "onepass": "onepass",
    "onepass_fast": "onepass, sums: fast",
    "fused_by_hand": "fused by hand",
    "thrust_zip": "Thrust zip",
    "jax_jit": "jax.jit",
    "cub_each": "CUB for each",
    "cub_one_stream": "CUB for each",
    "cub_n_streams": "CUB on 30 streams",
    "thrust_each": "Thrust for each",
}


def draw(times: dict[str, float], image: str) -> None:
    figure = Figure(figsize=(10, 5), layout="constrained")
    for number, (contest, title) in enumerate(CONTESTS.items(), start=1):
        axes = figure.add_subplot(2, 2, number, title=title, xlabel="µs a sample")
        names = [name for name in CONTENDERS if f"{contest}/{name}" in times]
        bars = axes.barh(
            [CONTENDERS[name] for name in names],
            [times[f"{contest}/{name}"] for name in names],
            color=["C0" if name.startswith("onepass") else "0.7" for name in names],
        )
        axes.bar_label(bars, [int(bar.get_width() + 0.5) for bar in bars], padding=2)
        axes.invert_yaxis()
        axes.margins(x=0.16)
        axes.locator_params(axis="x", nbins=4)
    figure.savefig(image, dpi=90)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("image")
    options = parser.parse_args()
    try:
        lines = re.findall(r"^(\S+) +([\d.]+) us", options.log.read_text(), re.MULTILINE)
        times = {name: float(time) for name, time in lines}
        for contest in CONTESTS:
            if f"{contest}/onepass" not in times:
                raise ValueError(f"{options.log} has no line for {contest}/onepass")
        draw(times, options.image)
    except (OSError, ValueError) as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
