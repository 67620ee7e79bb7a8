#!/usr/bin/env python3
"""A wave on a periodic square, in JAX if that is installed and otherwise in NumPy.

The five marked lines give it the diagnostics of ripple.yaml.
"""

import importlib
import importlib.util
from pathlib import Path
from typing import Any

import onepass  # 1

CELLS, STEPS, SIDE = 128, 200, 1.0
DX = SIDE / CELLS
DT = DX / 2

xp = importlib.import_module("jax.numpy" if importlib.util.find_spec("jax") else "numpy")


def advance(h: Any, v: Any) -> tuple[Any, Any]:
    """One leapfrog step of the height and its rate."""
    h = h + DT / 2 * v
    neighbours = sum(xp.roll(h, shift, axis) for shift in (-1, 1) for axis in (0, 1))
    v = v + DT * (neighbours - 4 * h) / DX**2
    return h + DT / 2 * v, v


def main() -> None:
    line = (xp.arange(CELLS) + 0.5) * DX
    h = xp.exp(-100 * ((line - 0.5) ** 2 + (line[:, None] - 0.5) ** 2))
    v = xp.zeros_like(h)
    with onepass.Service({"h": h, "v": v}, upper=SIDE, periodic=True) as service:  # 2
        service.load(Path(__file__).with_suffix(".yaml"))  # 3
        for step in range(STEPS + 1):
            service.sample(step, step * DT, last=step == STEPS, fields={"h": h, "v": v})  # 4
            h, v = advance(h, v)
    print(onepass.open("ripple.h5", ["energy", "crest"]))  # 5


if __name__ == "__main__":
    main()
