#!/usr/bin/env python3
"""Times flow30 under jax.jit, on the fields of mixes.hpp. It needs JAX; nothing else here does."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

CELLS = 256
GHOSTS = 2
SPACING = 2 * np.pi / CELLS
CALLS = 51


def taylor_green() -> list[Any]:
    """rho, mx, my, mz and E, with ghost cells."""
    line = (np.arange(-GHOSTS, CELLS + GHOSTS) + 0.5) * SPACING
    z, y, x = np.meshgrid(line, line, line, indexing="ij", sparse=True)
    p0 = 1 / (1.4 * 0.01)
    p = p0 + (np.cos(2 * x) + np.cos(2 * y)) * (np.cos(2 * z) + 2) / 16
    rho = p / p0
    u, v = np.sin(x) * np.cos(y) * np.cos(z), -np.cos(x) * np.sin(y) * np.cos(z)
    return [rho, rho * u, rho * v, 0 * rho, p / 0.4 + 0.5 * rho * (u * u + v * v)]


def inside(field: Any, axis: int = 0, shift: int = 0) -> Any:
    starts = [GHOSTS + (shift if a == axis else 0) for a in (2, 1, 0)]
    return field[tuple(slice(start, start + CELLS) for start in starts)]


def flow30(fields: list[Any], *, xp: Any, gradients: bool) -> Any:
    """The thirty diagnostics, with NumPy or JAX as `xp`."""
    rho, mx, my, mz, e = (inside(field) for field in fields)
    u, v, w = mx / rho, my / rho, mz / rho
    p = (1.4 - 1) * (e - 0.5 * (mx * u + my * v + mz * w))
    t, speed2 = p / rho, u * u + v * v + w * w
    speed, sound = xp.sqrt(speed2), xp.sqrt(1.4 * t)
    last = [t * t, u * p, speed, speed]
    if gradients:
        velocity = [momentum / fields[0] for momentum in fields[1:4]]

        def d(component: int, axis: int) -> Any:
            f = partial(inside, velocity[component], axis)
            return ((f(1) - f(-1)) * 8 - (f(2) - f(-2))) * (1 / (12 * SPACING))

        ox, oy, oz = d(2, 1) - d(1, 2), d(0, 2) - d(2, 0), d(1, 0) - d(0, 1)
        o2 = ox * ox + oy * oy + oz * oz
        last = [0.5 * rho * o2, u * ox + v * oy + w * oz, p * (d(0, 0) + d(1, 1) + d(2, 2)), o2]
    means = [0.5 * rho * speed2, p, t, u * u, v * v, w * w, u * v, u * w, v * w, rho * rho, p * p]
    return xp.stack(
        [f.sum() * SPACING**3 for f in (rho, mx, my, mz, e)]
        + [f.mean() for f in means + last[:3]]
        + [f.min() for f in (rho, p, t, u)]
        + [f.max() for f in (rho, p, t, u, speed / sound, speed + sound, last[3])]
    )


def median_microseconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        work().block_until_ready()
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times)


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    host = taylor_green()
    device = [jnp.asarray(field) for field in host]
    print(jax.devices()[0].device_kind)
    for name, gradients in (("flow30_pointwise", False), ("flow30_gradients", True)):
        compiled = partial(jax.jit(partial(flow30, xp=jnp, gradients=gradients)), device)
        expected = flow30(host, xp=np, gradients=gradients)
        np.testing.assert_allclose(compiled(), expected, rtol=1e-10, atol=1e-10)
        print(f"{name}/jax_jit {median_microseconds(compiled):10.1f} us")


if __name__ == "__main__":
    main()
