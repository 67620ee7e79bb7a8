#!/usr/bin/env python3
"""Times flow30 through the Python package on each installed library, and in plain NumPy."""

import argparse
import importlib
import importlib.util
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onepass
from flow30 import DERIVED, DIAGNOSTICS, FIELDS, GHOSTS, flow30, taylor_green

GRID: dict[str, Any] = {"upper": 2 * np.pi, "periodic": True, "ghosts": GHOSTS, "derived": DERIVED}


def report(name: str, work: Callable[[], object], calls: int) -> None:
    times = []
    for _ in range(calls):
        start = time.perf_counter()
        work()
        times.append(1e6 * (time.perf_counter() - start))
    print(f"flow30_pointwise/{name:32} {statistics.median(times):12.1f} us", flush=True)


def time_package(library: str, arrays: list[Any], expected: Any, calls: int) -> None:
    """Each call ends with its results on the host."""
    fields = dict(zip(FIELDS, arrays, strict=True))
    asked = {f"d{i}": text for i, text in enumerate(DIAGNOSTICS)}
    reduce = partial(onepass.reduce, asked, fields, **GRID)
    np.testing.assert_allclose(list(reduce().values()), expected, rtol=1e-10, atol=1e-10)
    with onepass.Service(fields, diagnostics=asked, **GRID) as service:

        def sample(replaced: dict[str, Any] | None) -> None:
            service.sample(0, 0, replayed=True, fields=replaced)
            service.latest("d0")

        report(f"{library}_sample", partial(sample, None), calls)
        report(f"{library}_sample_of_new_arrays", partial(sample, fields), calls)
    report(f"{library}_reduce", reduce, calls)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", default=["numpy", "cupy", "torch", "jax"])
    names = [name for name in parser.parse_args().libraries if importlib.util.find_spec(name)]
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    host = taylor_green()
    plain = partial(flow30, host, xp=np, gradients=False)
    expected = plain()
    for name in names:
        module = importlib.import_module(name)
        if name == "jax":
            module.config.update("jax_enable_x64", True)
            module = module.numpy
        make = partial(module.asarray, device="cuda") if name == "torch" else module.asarray
        time_package(name, list(map(make, host)), expected, 11 if name == "numpy" else 201)
    if "numpy" in names:
        report("plain_numpy", plain, 3)


if __name__ == "__main__":
    main()
