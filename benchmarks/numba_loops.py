"""The CPU's workloads as parallel Numba loops, written as a careful user would write them.

Each takes the five fields, with their ghost cells, and returns onepass's results in their order.
The loops make plain floating-point sums, and the compiler may reorder them to use SIMD.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import prange
from workloads import GHOSTS, LENGTH, RINGS, STENCILS

TERMS = 19
NEAR, FAR = STENCILS[4]
Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# NumPy's rules for errors spare each division a test for zero, which would prevent SIMD.
loop: Decorator = numba.njit(parallel=True, fastmath=True, error_model="numpy")
inline: Decorator = numba.njit(inline="always", fastmath=True, error_model="numpy")
serial: Decorator = numba.njit(fastmath=True, error_model="numpy")


@inline
def cells_of(field: Any) -> Any:
    nz, ny, nx = field.shape
    return nz - 2 * GHOSTS, ny - 2 * GHOSTS, nx - 2 * GHOSTS


@inline
def row_of(field: Any, k: int, j: int, shift: int = 0) -> Any:
    """A row from its first cell on, or from `shift` cells after that."""
    return field[k + GHOSTS, j + GHOSTS, GHOSTS + shift :]


@inline
def rows_of(fields: Any, k: int, j: int) -> Any:
    a, b, c, d, e = fields
    return row_of(a, k, j), row_of(b, k, j), row_of(c, k, j), row_of(d, k, j), row_of(e, k, j)


@inline
def primitives(rows: Any, i: int) -> Any:
    rho, mx, my, mz, energy = rows[0][i], rows[1][i], rows[2][i], rows[3][i], rows[4][i]
    inverse = 1 / rho
    u, v, w = mx * inverse, my * inverse, mz * inverse
    return u, v, w, (1.4 - 1) * (energy - 0.5 * (mx * u + my * v + mz * w))


@serial
def add_terms(rows: Any, sums: Any) -> None:
    """Adds the 19 terms of each cell of a row to that cell's column of `sums`.

    The compiler gives up on SIMD if one loop writes many arrays, so each term has its own loop.
    """
    n = sums.shape[1]
    rho = rows[0]
    work = np.empty((7, n))
    u, v, w, p, t = work[0], work[1], work[2], work[3], work[4]
    speed2, kinetic = work[5], work[6]
    for velocity, momentum in ((u, rows[1]), (v, rows[2]), (w, rows[3])):
        for i in range(n):
            velocity[i] = momentum[i] / rho[i]
    for i in range(n):
        speed2[i] = u[i] * u[i] + v[i] * v[i] + w[i] * w[i]
    for i in range(n):
        kinetic[i] = 0.5 * rho[i] * speed2[i]
        p[i] = (1.4 - 1) * (rows[4][i] - kinetic[i])
    for i in range(n):
        t[i] = p[i] / rho[i]
    for term, a in enumerate((*rows, kinetic, p, t)):
        for i in range(n):
            sums[term, i] += a[i]
    products = (u, u), (v, v), (w, w), (u, v), (u, w), (v, w), (rho, rho), (p, p), (t, t), (u, p)
    for term, (a, b) in enumerate(products, 8):
        for i in range(n):
            sums[term, i] += a[i] * b[i]
    for i in range(n):
        sums[18, i] += math.sqrt(speed2[i])


@loop
def maps(rho: Any, mx: Any, my: Any, mz: Any, energy: Any) -> Any:
    nz, ny, nx = cells_of(rho)
    means = np.empty((TERMS, ny, nx))
    for j in prange(ny):
        sums = np.zeros((TERMS, nx))
        for k in range(nz):
            add_terms(rows_of((rho, mx, my, mz, energy), k, j), sums)
        means[:, j] = sums / nz
    return means


@loop
def profiles_along_x(rho: Any, mx: Any, my: Any, mz: Any, energy: Any) -> Any:
    nz, ny, nx = cells_of(rho)
    parts = min(numba.get_num_threads(), nz)
    sums = np.zeros((parts, TERMS, nx))
    for part in prange(parts):
        for k in range(nz * part // parts, nz * (part + 1) // parts):
            for j in range(ny):
                add_terms(rows_of((rho, mx, my, mz, energy), k, j), sums[part])
    return sums.sum(0) / (ny * nz)


@inline
def from_centre(index: int, cells: int) -> Any:
    return (index + 0.5) * (LENGTH / cells) - math.pi


@loop
def radial_means(rho: Any, mx: Any, my: Any, mz: Any, energy: Any) -> Any:
    nz, ny, nx = cells_of(rho)
    sums = np.zeros((nz, RINGS, TERMS + 1))
    for k in prange(nz):
        own = sums[k]
        for j in range(ny):
            rows = rows_of((rho, mx, my, mz, energy), k, j)
            off_axis = from_centre(j, ny) ** 2 + from_centre(k, nz) ** 2
            for i in range(nx):
                ring = int(math.sqrt(from_centre(i, nx) ** 2 + off_axis) * (RINGS / math.pi))
                if ring >= RINGS:
                    continue
                d, (u, v, w, p) = rows[0][i], primitives(rows, i)
                t, speed2 = p / d, u * u + v * v + w * w
                firsts = d, rows[1][i], rows[2][i], rows[3][i], rows[4][i], 0.5 * d * speed2, p, t
                seconds = u * u, v * v, w * w, u * v, u * w, v * w, d * d, p * p, t * t, u * p
                terms = (*firsts, *seconds, math.sqrt(speed2), 1.0)
                for term in range(TERMS + 1):
                    own[ring, term] += terms[term]
    total = sums.sum(0).T
    return total[:TERMS] / total[TERMS]


@serial
def fill_plane(planes: Any, k: int, fields: Any, means: Any) -> None:
    """Puts plane k of the velocity, less its means, in a ring of the planes that stencils read."""
    rho = fields[0][k + GHOSTS]
    for j in range(rho.shape[0]):
        for component in range(3):
            out, momentum = planes[component, k % 5, j], fields[1 + component][k + GHOSTS, j]
            mean = means[component, j]
            for i in range(rho.shape[1]):
                out[i] = momentum[i] / rho[j, i] - mean


@serial
def differentiate(planes: Any, k: int, j: int, axis: int, cells: int, out: Any) -> None:
    """Puts the derivative of one component along a row in `out`."""
    dx, dy, dz = int(axis == 0), int(axis == 1), int(axis == 2)
    j += GHOSTS
    a = planes[(k + dz) % 5, j + dy, GHOSTS + dx :]
    b = planes[(k - dz) % 5, j - dy, GHOSTS - dx :]
    c = planes[(k + 2 * dz) % 5, j + 2 * dy, GHOSTS + 2 * dx :]
    d = planes[(k - 2 * dz) % 5, j - 2 * dy, GHOSTS - 2 * dx :]
    near, far = NEAR * cells / LENGTH, FAR * cells / LENGTH
    for i in range(out.size):
        out[i] = near * (a[i] - b[i]) + far * (c[i] - d[i])


@loop
def enstrophy(rho: Any, mx: Any, my: Any, mz: Any, energy: Any) -> Any:
    nz, ny, nx = cells_of(rho)
    parts = min(numba.get_num_threads(), nz)
    sums = np.zeros(parts)
    for part in prange(parts):
        planes, means = np.empty((3, 5, *rho.shape[1:])), np.zeros((3, rho.shape[1]))
        a, b, cells = np.empty(nx), np.empty(nx), (nx, ny, nz)
        first, total = nz * part // parts, 0.0
        for k in range(first - 2 * GHOSTS, nz * (part + 1) // parts):
            fill_plane(planes, k + GHOSTS, (rho, mx, my, mz, energy), means)
            for j in range(ny if k >= first else 0):
                for m, n in ((1, 2), (2, 0), (0, 1)):
                    differentiate(planes[n], k, j, m, cells[m], a)
                    differentiate(planes[m], k, j, n, cells[n], b)
                    for i in range(nx):
                        total += (a[i] - b[i]) ** 2
        sums[part] = total
    return np.array([0.5 * sums.sum() / (nx * ny * nz)])


@inline
def dot(a: Any, b: Any) -> Any:
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@serial
def add_budget(planes: Any, k: int, j: int, p: Any, d: Any, sums: Any) -> None:
    """Adds a row's 18 terms to `sums`. `d` has a row for each component and axis."""
    u, v, w = (
        planes[0, k % 5, j + GHOSTS],
        planes[1, k % 5, j + GHOSTS],
        planes[2, k % 5, j + GHOSTS],
    )
    velocity = u[GHOSTS:-GHOSTS], v[GHOSTS:-GHOSTS], w[GHOSTS:-GHOSTS]
    for pair, (m, n) in enumerate(((0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2))):
        sums[pair] += dot(velocity[m], velocity[n])
        sums[6 + pair] += dot(d[m].ravel(), d[n].ravel())
    for m in range(3):
        own, total = velocity[m], 0.0
        for i in range(p.size):
            total += own[i] * own[i] * velocity[1][i]
        sums[12 + m] += total
        sums[15 + m] += dot(p, d[m, m])


@loop
def budget(rho: Any, mx: Any, my: Any, mz: Any, energy: Any) -> Any:
    nz, ny, nx = cells_of(rho)
    means = np.empty((4, ny + 2 * GHOSTS))
    for row in prange(ny + 2 * GHOSTS):
        su = sv = sw = sp = 0.0
        for k in range(nz):
            rows = rows_of((rho, mx, my, mz, energy), k, np.int64(row) - GHOSTS)
            for i in range(nx):
                u, v, w, p = primitives(rows, i)
                su, sv, sw, sp = su + u, sv + v, sw + w, sp + p
        for m, total in enumerate((su, sv, sw, sp)):
            means[m, row] = total / (nx * nz)
    parts = min(numba.get_num_threads(), nz)
    sums = np.zeros((parts, ny, 18))
    for part in prange(parts):
        planes, cells = np.empty((3, 5, *rho.shape[1:])), (nx, ny, nz)
        p1, d = np.empty(nx), np.empty((3, 3, nx))
        first = nz * part // parts
        for k in range(first - 2 * GHOSTS, nz * (part + 1) // parts):
            fill_plane(planes, k + GHOSTS, (rho, mx, my, mz, energy), means)
            for j in range(ny if k >= first else 0):
                rows, mean = rows_of((rho, mx, my, mz, energy), k, j), means[3, j + GHOSTS]
                for i in range(nx):
                    p1[i] = primitives(rows, i)[3] - mean
                for m in range(3):
                    for axis in range(3):
                        differentiate(planes[m], k, j, axis, cells[axis], d[m, axis])
                add_budget(planes, k, j, p1, d, sums[part, j])
    return sums.sum(0).T / (nx * nz)


@loop
def transcendentals(rho: Any, mx: Any, my: Any, mz: Any, energy: Any) -> Any:
    nz, ny, nx = cells_of(rho)
    a = b = c = d = 0.0
    for k in prange(nz):
        for j in range(ny):
            rows = rows_of((rho, mx, my, mz, energy), k, j)
            for i in range(nx):
                density, p = rows[0][i], primitives(rows, i)[3]
                a += math.log(p)
                b += density * math.log(density)
                c += math.exp(-p / density / 100)
                d += p / density**1.4
    return np.array([a, b, c, d]) / (nx * ny * nz)
