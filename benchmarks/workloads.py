"""The diagnostics of an ordinary turbulence paper: as onepass text, and as array code for peers.

All of them read flow30's five fields, which here are waves with some noise. An array's indices
are z, y, x. The array code takes NumPy, jax.numpy or torch as `xp`, and returns a list of arrays.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import spectral_peers
from flow30 import DIAGNOSTICS

LENGTH = 2 * math.pi
GHOSTS = 2
RINGS = 128
EDGES = [0.6 + (i / 64) ** 2 for i in range(65)]
STENCILS = {2: [1 / 2], 4: [2 / 3, -1 / 12], 8: [4 / 5, -1 / 5, 4 / 105, -1 / 280]}
PAIRS = list(combinations_with_replacement(range(3), 2))
TERMS = [text[text.index("(") + 1 : -1] for text in DIAGNOSTICS[:19]]
DERIVED = {
    **{f"{name}1": f"{name} - mean({name}, by=y)" for name in "uvwp"},
    "vorticity2": "(ddy(w) - ddz(v))^2 + (ddz(u) - ddx(w))^2 + (ddx(v) - ddy(u))^2",
    "U": "[u, v, w]",
    "U_of_y": "mean(u, by=y)",
    "radius": "sqrt((x - pi)^2 + (y - pi)^2 + (z - pi)^2)",
}


def make_fields(xp: Any, cells: tuple[int, ...], ghosts: int) -> list[Any]:
    """rho, mx, my, mz and E in NumPy or CuPy, with periodic ghost cells."""
    lines = [(xp.arange(n) + 0.5) * (LENGTH / n) for n in cells]
    z, y, x = xp.meshgrid(*lines, indexing="ij", sparse=True)
    random = xp.random.default_rng(1)
    waves = [xp.sin(x + i) * xp.cos(y + 2 * i) * xp.cos(z + 3 * i) for i in range(5)]
    a, u, v, w, b = (wave + 0.1 * random.random(cells) for wave in waves)
    rho = 1 + 0.3 * a
    energy = (70 + 20 * b) / 0.4 + 0.5 * rho * (u * u + v * v + w * w)
    margins = [(ghosts, ghosts) if n > 1 else (0, 0) for n in cells]
    return [xp.pad(f, margins, mode="wrap") for f in (rho, rho * u, rho * v, rho * w, energy)]


class Flow:
    """The flow's variables, ghost cells included, and their derivatives in the cells."""

    def __init__(self, xp: Any, fields: list[Any], ghosts: int, order: int) -> None:
        self.xp, self.fields, self.ghosts, self.order = xp, fields, ghosts, order
        self.rho, mx, my, mz, energy = fields
        self.velocity = u, v, w = mx / self.rho, my / self.rho, mz / self.rho
        self.p = (1.4 - 1) * (energy - 0.5 * (mx * u + my * v + mz * w))

    def cells(self, array: Any, axis: int = 0, shift: int = 0) -> Any:
        """The values in the cells, or in their neighbours along an axis. Axis 0 is x."""
        if self.ghosts == 0:
            return self.xp.roll(array, -shift, 2 - axis) if shift else array
        starts = [self.ghosts + (shift if a == axis else 0) for a in (2, 1, 0)]
        return array[
            tuple(
                slice(start, start + n - 2 * self.ghosts) if n > 1 else slice(None)
                for start, n in zip(starts, array.shape, strict=True)
            )
        ]

    def derivative(self, array: Any, axis: int) -> Any:
        count = self.cells(array).shape[2 - axis]
        if count == 1:
            return 0.0
        at = partial(self.cells, array, axis)
        terms = (weight * (at(i) - at(-i)) for i, weight in enumerate(STENCILS[self.order], 1))
        return sum(terms) * (count / LENGTH)

    def fluctuation(self, array: Any) -> Any:
        edge = slice(self.ghosts, -self.ghosts or None)
        return array - array[edge, :, edge].mean((0, 2))[None, :, None]

    def terms(self) -> list[Any]:
        """The arguments of flow30's 19 sums."""
        fields = [self.cells(f) for f in self.fields]
        rho, p, (u, v, w) = fields[0], self.cells(self.p), map(self.cells, self.velocity)
        t, speed2 = p / rho, u * u + v * v + w * w
        products = [u * u, v * v, w * w, u * v, u * w, v * w, rho * rho, p * p, t * t, u * p]
        return [*fields, 0.5 * rho * speed2, p, t, *products, self.xp.sqrt(speed2)]


def budget_text() -> list[str]:
    names = ["u1", "v1", "w1"]
    terms = [f"{names[i]}*{names[j]}" for i, j in PAIRS]
    terms += [" + ".join(f"dd{k}({names[i]})*dd{k}({names[j]})" for k in "xyz") for i, j in PAIRS]
    terms += [f"{name}^2*v1" for name in names]
    terms += [f"p1*dd{k}({name})" for k, name in zip("xyz", names, strict=True)]
    return [f"mean({term}, by=y)" for term in terms]


def budget(flow: Flow) -> list[Any]:
    whole = [flow.fluctuation(u) for u in flow.velocity]
    u, p = [flow.cells(part) for part in whole], flow.cells(flow.fluctuation(flow.p))
    d = [[flow.derivative(part, k) for k in range(3)] for part in whole]
    terms = [u[i] * u[j] for i, j in PAIRS]
    terms += [sum(d[i][k] * d[j][k] for k in range(3)) for i, j in PAIRS]
    terms += [part * part * u[1] for part in u] + [p * d[i][i] for i in range(3)]
    return [flow.xp.stack([term.mean((0, 2)) for term in terms])]


def means(dimensions: tuple[int, ...], flow: Flow) -> list[Any]:
    return [flow.xp.stack([term.mean(dimensions) for term in flow.terms()])]


def line_spectra(flow: Flow) -> list[Any]:
    spectra = []
    for along, across in ((2, 0), (0, 2)):
        for u in map(flow.cells, flow.velocity):
            n = u.shape[along]
            modes = flow.xp.fft.rfft(u, None, along)
            power = (modes.real**2 + modes.imag**2).mean(across) / n**2
            power = power if along == 2 else power.T
            half = (n + 1) // 2  # The modes between the first and this stand for two.
            parts = [power[:, :1], 2 * power[:, 1:half], power[:, half:]]
            spectra.append(flow.xp.hstack(parts).ravel())
    return [flow.xp.hstack(spectra)]


def enstrophy(flow: Flow) -> list[Any]:
    def d(component: int, axis: int) -> Any:
        return flow.derivative(flow.velocity[component], axis)

    squares = sum((d(k, j) - d(j, k)) ** 2 for j, k in ((1, 2), (2, 0), (0, 1)))
    return [(0.5 * squares).mean()]


def transcendentals(flow: Flow) -> list[Any]:
    xp, rho, p = flow.xp, flow.cells(flow.rho), flow.cells(flow.p)
    terms = [xp.log(p), rho * xp.log(rho), xp.exp(-p / rho / 100), p / rho**1.4]
    return [xp.stack([term.mean() for term in terms])]


def median(flow: Flow) -> list[Any]:
    return [flow.xp.quantile(flow.cells(flow.p).ravel(), 0.5)]


def slices(flow: Flow) -> list[Any]:
    u, v, w = map(flow.cells, flow.velocity)
    at = [int(n / LENGTH) for n in u.shape]
    return [u[at[0]], v[:, at[1]], w[:, :, at[2]]]


def of_velocity(code: Callable[[Any, list[Any]], list[Any]], count: int, flow: Flow) -> list[Any]:
    return code(flow.xp, [flow.cells(u) for u in flow.velocity[:count]])


def masked_profile(flow: Flow) -> list[Any]:
    u, inside = flow.cells(flow.velocity[0]), flow.cells(flow.rho) > 1
    return [flow.xp.where(inside, u, 0).sum((0, 2)) / inside.sum((0, 2))]


def lines_of_a_profile(flow: Flow) -> list[Any]:
    profile = flow.cells(flow.velocity[0]).mean((0, 2))
    return [profile.cumsum(0), profile.sum() * (LENGTH / profile.shape[0])]


def line_integral(flow: Flow) -> list[Any]:
    return [flow.cells(flow.rho).mean(0) * LENGTH]


def listed_edges(flow: Flow) -> list[Any]:
    return [flow.xp.histogram(flow.cells(flow.rho), flow.xp.asarray(EDGES))[0]]


@dataclass(frozen=True)
class Workload:
    diagnostics: list[str]
    code: Callable[[Flow], list[Any]] | None = None
    fields_read: int = 5
    # The aim at 256³, as a multiple of the time to read those fields.
    gpu_target: float | None = None
    cpu_target: float | None = None
    ghosts: int = GHOSTS
    order: int = 4
    z_fastest: bool = False
    flat: bool = False  # The same number of cells lies in one x-y plane.
    block: int = 0  # The side of each block, if the grid is cut into cubes.
    between_rows: bool = False  # A sample only advances the time means.
    keywords: dict[str, Any] = field(default_factory=dict)


def keyed(key: str, outer: str = "{}") -> list[str]:
    return [outer.format(f"mean({term}, by={key})") for term in TERMS]


ENSTROPHY = partial(Workload, ["mean(0.5*vorticity2)"], enstrophy, 4)
WORKLOADS = {
    "budget": Workload(budget_text(), budget, 5, 4.2, 5),
    "maps": Workload(keyed("(y, x)"), partial(means, (0,)), 5, 2.9, 3),
    "time_means_of_maps": Workload(
        keyed("(y, x)", "time_mean({})"), gpu_target=2.3, between_rows=True
    ),
    "profiles_along_x": Workload(keyed("x"), partial(means, (0, 1)), cpu_target=3),
    "line_spectra": Workload(
        [f"spectrum({u}, along={axis}, by=y)" for axis in "xz" for u in "uvw"], line_spectra, 4, 6.2
    ),
    "radial_means": Workload(keyed(f"bin(radius, bins={RINGS}, min=0, max=pi)"), None, 5, 4, 5),
    "phase_diagram": Workload(
        ["histogram(rho, T, bins=256, min=(0.5, 20), max=(2, 200), log=true, weight=rho*dV)"],
        gpu_target=3,
    ),
    "median": Workload(["median(p)"], median, 5, 4, 8),
    "enstrophy": ENSTROPHY(cpu_target=2.5),
    "enstrophy_without_ghosts": ENSTROPHY(1.8, ghosts=0),
    "enstrophy_z_fastest": ENSTROPHY(1.8, z_fastest=True),
    "enstrophy_in_2d": Workload(["mean(0.5*(ddx(v) - ddy(u))^2)"], None, 3, 1.8, flat=True),
    "enstrophy_at_order_8": ENSTROPHY(2.5, ghosts=4, order=8),
    "transcendentals": Workload(
        ["mean(log(p))", "mean(rho*log(rho))", "mean(exp(-T/100))", "mean(p/rho^1.4)"],
        transcendentals,
        cpu_target=4,
    ),
    "slices": Workload(["slice(u, z=1)", "slice(v, y=1)", "slice(w, x=1)"], slices, 4, 0.6),
    "flow30_in_blocks": Workload(DIAGNOSTICS, gpu_target=2.3, ghosts=0, block=16),
    "flow30": Workload(DIAGNOSTICS, gpu_target=1.5),
    "enstrophy_as_a_vector": Workload(["mean(0.5*dot(curl(U), curl(U)))"], enstrophy, 4),
    "masked_profile": Workload(["U_of_y"], masked_profile, 2, keywords={"mask": "rho > 1"}),
    "lines_of_a_profile": Workload(
        ["cumsum(U_of_y, over=y)", "integral(U_of_y, over=y)"], lines_of_a_profile, 2
    ),
    "line_integral": Workload(["integral(rho, along=z)"], line_integral, 1),
    "listed_edges": Workload([f"histogram(rho, edges={EDGES})"], listed_edges, 1),
    # A cospectrum may take 1.2 times its two spectra, and a correlation 1.5 times its spectrum.
    "two_spectra": Workload(
        ["spectrum(u)", "spectrum(v)"], partial(of_velocity, spectral_peers.spectra, 2), 3
    ),
    "cospectrum": Workload(
        ["cospectrum(u, v)"], partial(of_velocity, spectral_peers.cospectrum, 2), 3
    ),
    "compressive_part": Workload(
        ["spectrum(U, part=compressive)"],
        partial(of_velocity, spectral_peers.compressive_part, 3),
        4,
    ),
    "line_spectrum": Workload(["spectrum(u, along=x, by=y)"], None, 2),
    "autocorrelation": Workload(
        ["correlation(u, along=x, by=y)"], partial(of_velocity, spectral_peers.correlation, 1), 2
    ),
    "two_line_spectra": Workload(["spectrum(u, v, along=x, by=y)"], None, 3),
    "correlation": Workload(
        ["correlation(u, v, along=x, by=y)"], partial(of_velocity, spectral_peers.correlation, 2), 3
    ),
}
