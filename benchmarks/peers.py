#!/usr/bin/env python3
"""Times CuPy and PyTorch on the jobs of statistics.cu, each with its result on the host."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import cupy as cp
import torch

CELLS = 256
CALLS = 51


def smooth(number: int) -> Any:
    line = (cp.arange(CELLS) + 0.5) * (2 * cp.pi / CELLS)
    z, y, x = cp.meshgrid(line, line, line, indexing="ij", sparse=True)
    return 0.5 + 0.499 * cp.sin(x + number) * cp.cos(y + 2 * number) * cp.cos(z)


def radii(z: Any, y: Any, x: Any) -> Any:
    return cp.sqrt(z[:, None, None] ** 2 + y[:, None] ** 2 + x**2)


def jobs(fields: list[Any]) -> dict[str, Callable[[], Any]]:
    """Keys that depend on the grid alone are stored beforehand."""
    a, b = fields[0].ravel(), fields[1].ravel()
    line = cp.arange(CELLS) - (CELLS - 1) / 2
    rings = radii(line, line, line).astype(cp.int32).ravel()
    ring_cells = cp.bincount(rings)
    k = cp.fft.fftfreq(CELLS, 1 / CELLS)
    half = cp.arange(CELLS // 2 + 1)
    shells = (radii(k, k, half) + 0.5).astype(cp.int32).ravel()
    conjugates = (1 + (half % (CELLS // 2) > 0)) / CELLS**6
    tensor = torch.from_dlpack(fields[0])

    def spectrum() -> Any:
        power = sum(abs(cp.fft.rfftn(field)) ** 2 for field in fields)
        return cp.bincount(shells, (power * conjugates).ravel()).get()

    def map_along(dimension: int) -> Any:
        return tensor.mean(dimension).cpu()

    return {
        "pair/cupy_joint_histogram": lambda: cp.histogram2d(a, b, 64, [(0, 1), (0, 1)])[0].get(),
        "pair/cupy_weighted_histogram": lambda: cp.histogram(a, 128, (0, 1), weights=b)[0].get(),
        "single/cupy_radial_mean": lambda: (cp.bincount(rings, a) / ring_cells)[:128].get(),
        **{f"single/torch_map_along_{axis}": partial(map_along, i) for i, axis in enumerate("zyx")},
        "single/cupy_quantiles": lambda: cp.quantile(a, [0.01, 0.5, 0.99]).get(),
        "spectrum/cupy": spectrum,
    }


def median_microseconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        work()
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times)


def main() -> None:
    kinds = {
        "smooth": [smooth(number) for number in range(3)],
        "random": list(cp.random.default_rng(1).random((3, CELLS, CELLS, CELLS))),
    }
    for kind, fields in kinds.items():
        for name, work in jobs(fields).items():
            print(f"{kind + '_' + name:48} {median_microseconds(work):10.1f} us", flush=True)


if __name__ == "__main__":
    main()
