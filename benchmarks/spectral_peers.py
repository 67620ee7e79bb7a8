"""Array code for the workloads that take Fourier transforms in three dimensions, in jax.numpy.

The box is a cube of side 2 pi, so wavenumbers are whole numbers. An array's indices are z, y, x.
"""

from typing import Any

import numpy as np


def wavenumbers(shape: tuple[int, ...]) -> list[Any]:
    """Along x, y and z, for the modes of a real transform."""
    z, y, x = (np.arange(n, dtype=float) for n in shape)
    z, y = (np.where(2 * k > k.size, k - k.size, k) for k in (z, y))
    return [x[: x.size // 2 + 1], y[:, None], z[:, None, None]]


def in_shells(xp: Any, power: Any, shape: tuple[int, ...]) -> Any:
    k = wavenumbers(shape)
    shells = xp.floor(xp.sqrt(sum(xp.asarray(part) ** 2 for part in k)) + 0.5).astype(int)
    count = int(np.sqrt(sum(np.max(part**2) for part in k)) + 0.5) + 1
    copies = np.where((k[0] > 0) & (2 * k[0] < shape[2]), 2, 1)
    return xp.bincount(shells.ravel(), (power * copies).ravel(), length=count)


def modes(xp: Any, array: Any) -> Any:
    return xp.fft.rfftn(array, norm="forward")


def spectra(xp: Any, arrays: list[Any]) -> list[Any]:
    return [in_shells(xp, xp.abs(modes(xp, a)) ** 2, a.shape) for a in arrays]


def cospectrum(xp: Any, arrays: list[Any]) -> list[Any]:
    a, b = arrays
    return [in_shells(xp, (modes(xp, a).conj() * modes(xp, b)).real, a.shape)]


def compressive_part(xp: Any, arrays: list[Any]) -> list[Any]:
    shape = arrays[0].shape
    k = [xp.asarray(part) for part in wavenumbers(shape)]
    along = [part * modes(xp, a) for part, a in zip(k, arrays, strict=True)]
    unsigned = [2 * part == n for part, n in zip(k, shape[::-1], strict=True)]
    power = sum(
        xp.abs(sum(xp.where(test == kind, a, 0) for test, a in zip(unsigned, along, strict=True)))
        ** 2
        for kind in (False, True)
    )
    return [in_shells(xp, power / xp.maximum(sum(part**2 for part in k), 1), shape)]


def correlation(xp: Any, arrays: list[Any]) -> list[Any]:
    """Along x, for each y. One array is correlated with itself."""
    a, b = (xp.fft.rfft(array, norm="forward") for array in (arrays[0], arrays[-1]))
    return [xp.fft.irfft((a.conj() * b).mean(0), arrays[0].shape[2], norm="forward")]
