#!/usr/bin/env python3
"""Tracers that drift through a row of vortices, and leave it at the right.

The five marked lines give it the diagnostics of tracers.yaml.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onepass  # 1

CELLS, STEPS, DT = 64, 200, 0.01


def velocity(x: Any, y: Any) -> tuple[Any, Any]:
    return 0.5 + np.sin(np.pi * x) * np.cos(np.pi * y), -np.cos(np.pi * x) * np.sin(np.pi * y)


def main() -> None:
    line = (np.arange(CELLS) + 0.5) * 2 / CELLS
    u, v = velocity(*np.meshgrid(line, line))
    x, y = np.random.default_rng(1).random((2, 20000)) * np.array([[0.5], [2]])
    ids = np.arange(len(x))
    with onepass.Service({"u": u, "v": v}, upper=2, periodic=False) as service:  # 2
        service.load(Path(__file__).with_suffix(".yaml"))  # 3
        for step in range(STEPS + 1):
            tracers = {"x": x, "y": y, "id": ids}  # 4
            service.sample(step, step * DT, particles={"tracers": tracers})  # 5
            half_u, half_v = velocity(x, y)
            drift_x, drift_y = velocity(x + DT / 2 * half_u, y + DT / 2 * half_v)
            x, y = x + DT * drift_x, y + DT * drift_y
            stays = (x > 0) & (x < 2)
            x, y, ids = x[stays], y[stays], ids[stays]


if __name__ == "__main__":
    main()
