"""The fields and diagnostics of flow30 in mixes.hpp: as text, and as code for NumPy or JAX."""

from functools import partial
from typing import Any

import numpy as np

CELLS = 256
GHOSTS = 2
SPACING = 2 * np.pi / CELLS
FIELDS = ["rho", "mx", "my", "mz", "E"]
DERIVED = {
    "u": "mx/rho",
    "v": "my/rho",
    "w": "mz/rho",
    "p": "(1.4 - 1)*(E - 0.5*(mx*u + my*v + mz*w))",
    "T": "p/rho",
    "speed2": "u^2 + v^2 + w^2",
    "speed": "sqrt(speed2)",
    "sound": "sqrt(1.4*T)",
}
DIAGNOSTICS = [
    f"{reduction}({argument})"
    for reduction, arguments in {
        "integral": " ".join(FIELDS),
        "mean": "0.5*rho*speed2 p T u^2 v^2 w^2 u*v u*w v*w rho^2 p^2 T^2 u*p speed",
        "min": "rho p T u",
        "max": "rho p T u speed/sound speed+sound speed",
    }.items()
    for argument in arguments.split()
]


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
