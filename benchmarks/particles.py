#!/usr/bin/env python3
"""Times reductions over 16.8 million particles: onepass beside JAX and CuPy, or NumPy with --cpu.

Every call ends with its results on the host. particles.cu has the same jobs beside CUB.
"""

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

COUNT = 256**3
NAMES = ("x", "y", "z", "ux", "uy", "uz", "w")
SIX = "[x, y, z, ux, uy, uz]"
JOBS = {
    "20_quantities": [
        "sum(w, of=e)",
        f"sum(w*{SIX}, of=e)",
        f"sum(w*{SIX}^2, of=e)",
        "sum(w*(sqrt(1 + ux^2 + uy^2 + uz^2) - 1), of=e)",
        "min([x, y, z], of=e)",
        "max([x, y, z], of=e)",
    ],
    "phase_space": ["histogram(z, uz, bins=128, min=0, max=1, weight=w, of=e)"],
}


def by_hand(xp: Any, job: str, columns: list[Any]) -> Any:
    *six, w = columns
    if job == "phase_space":
        entries = (128 * six[2]).astype("int32") * 128 + (128 * six[5]).astype("int32")
        size = {"length" if xp.__name__ == "jax.numpy" else "minlength": 128 * 128}
        return xp.bincount(entries, w, **size)
    energy = xp.sqrt(1 + six[3] ** 2 + six[4] ** 2 + six[5] ** 2) - 1
    sums = [w.sum(), *((w * a).sum() for a in six), *((w * a**2).sum() for a in six)]
    extremes = [a.min() for a in six[:3]] + [a.max() for a in six[:3]]
    return xp.stack([*sums, (w * energy).sum(), *extremes])


def report(name: str, work: Callable[[], Any], expected: Any = None) -> Any:
    """Prints the median time of the calls in half a second, and returns the result."""
    result, times = work(), [0.0]
    if expected is not None:
        np.testing.assert_allclose(result, expected, rtol=1e-10)
    while len(times) < 4 or sum(times) < 0.5:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    print(f"particles/{name:40} {1e6 * statistics.median(times[1:]):12.1f} us", flush=True)
    return result


def sample(service: onepass.Service, names: list[str], particles: Any) -> Any:
    service.sample(0, 0, replayed=True, particles=particles)
    return np.concatenate([np.ravel(service.latest(name)) for name in names])


def on_host(work: Callable[[], Any]) -> Any:
    result = work()
    return result.get() if hasattr(result, "get") else np.asarray(result)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true")
    xp = importlib.import_module("numpy" if parser.parse_args().cpu else "cupy")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    columns = list(xp.random.default_rng(1).random((len(NAMES), COUNT)))
    whole = dict(zip(NAMES, columns, strict=True))
    tiles = [{n: a[i : i + 4096] for n, a in whole.items()} for i in range(0, COUNT, 4096)]
    for job, texts in JOBS.items():
        expected = report(
            f"{job}/{xp.__name__}", partial(on_host, partial(by_hand, xp, job, columns))
        )
        if importlib.util.find_spec("jax"):
            jax = importlib.import_module("jax")
            jax.config.update("jax_enable_x64", True)
            jitted = jax.jit(partial(by_hand, jax.numpy, job))
            arrays = [jax.numpy.asarray(on_host(column.copy)) for column in columns]
            report(f"{job}/jax", partial(on_host, partial(jitted, arrays)), expected)
        asked = {f"d{i}": text for i, text in enumerate(texts)}
        with onepass.Service(diagnostics=asked, particles={"e": whole}) as service:
            call = partial(sample, service, list(asked))
            report(f"{job}/onepass", partial(call, {"e": whole}), expected)
            call({"e": tiles})
            report(f"{job}/onepass_in_4096_tiles", partial(call, None), expected)


if __name__ == "__main__":
    main()
