"""Fused, reproducible diagnostics of NumPy, CuPy, PyTorch and JAX arrays."""

from ._errors import Error, InputError
from ._fields import Block
from ._native import version as __version__
from ._particles import Particles
from ._plot import plot
from ._reduce import reduce
from ._series import open
from ._service import Buffer, Dependencies, Plan, Service, Watch

__all__ = [
    "Block",
    "Buffer",
    "Dependencies",
    "Error",
    "InputError",
    "Particles",
    "Plan",
    "Service",
    "Watch",
    "__version__",
    "open",
    "plot",
    "reduce",
]
