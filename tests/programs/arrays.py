"""The array libraries that the Python package serves."""

import contextlib
import os
import types

import numpy as np
import pytest

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"


class DlpackOnly:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **keywords):
        return self.array.__dlpack__(**keywords)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def load(name):
    """`side_stream` gives a context whose stream the default one does not wait for."""
    module = pytest.importorskip(name)
    make, side_stream = np.array, contextlib.nullcontext
    if name == "cupy":
        make, side_stream = module.array, lambda: module.cuda.Stream(non_blocking=True)
    elif name == "torch":
        make = lambda values: module.tensor(values, device="cuda")  # noqa: E731
        side_stream = lambda: module.cuda.stream(module.cuda.Stream())  # noqa: E731
    elif name == "jax":
        module.config.update("jax_enable_x64", True)
        make = module.numpy.array
    return types.SimpleNamespace(name=name, make=make, side_stream=side_stream)


ON_GPU = [pytest.param(name, marks=pytest.mark.gpu) for name in ("cupy", "torch", "jax")]
