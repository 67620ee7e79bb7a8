#!/usr/bin/env python3
"""Times the workloads through the Python package, beside JAX, torch.compile and Numba.

Every call ends with its results on the host, and each peer's results are compared with onepass's.
"""

import argparse
import contextlib
import importlib
import itertools
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import flow30
import numpy as np
import onepass
from workloads import DERIVED, LENGTH, WORKLOADS, Flow, Workload, make_fields

Call = Callable[[], list[Any]]
CHANNEL = {"periodic": (True, False, True), "faces": {"y": "pi*(1 + tanh(4*s - 2)/tanh(2))"}}


def median_microseconds(call: Callable[[], object], seconds: float) -> float:
    call()
    times: list[float] = []
    while len(times) < 5 or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


def fields_for(work: Workload, xp: Any, cells: tuple[int, ...], dtype: str) -> list[Any]:
    side = math.isqrt(math.prod(cells))
    fields = make_fields(xp, (1, side, side) if work.flat else cells, work.ghosts)
    return [f.astype(dtype, order="F" if work.z_fastest else "C") for f in fields]


def blocks_of(fields: dict[str, Any], side: int) -> list[onepass.Block]:
    """Cuts the fields into cubes, each with memory of its own."""
    blocks = []
    for first in itertools.product(*(range(0, n, side) for n in fields["rho"].shape)):
        part = tuple(slice(start, start + side) for start in first)
        blocks.append(onepass.Block({n: f[part].copy() for n, f in fields.items()}, first[::-1]))
    return blocks


@contextlib.contextmanager
def with_onepass(work: Workload, arrays: list[Any], **keywords: Any) -> Iterator[Call]:
    fields: Any = dict(zip(flow30.FIELDS, arrays, strict=True))
    keywords = {"periodic": True} | keywords | work.keywords
    if work.block:
        keywords["cells"] = arrays[0].shape[::-1]
        fields = blocks_of(fields, work.block)
    names = [f"d{i}" for i in range(len(work.diagnostics))]
    with onepass.Service(
        fields,
        upper=LENGTH,
        order=work.order,
        ghosts=(work.ghosts, work.ghosts, 0 if work.flat else work.ghosts),
        derived=flow30.DERIVED | DERIVED,
        diagnostics=dict(zip(names, work.diagnostics, strict=True)),
        **keywords,
    ) as service:
        if work.between_rows:
            service.add_output(lambda *row: None, every=10**9)
        steps = itertools.count()

        def call() -> list[Any]:
            step = next(steps)
            service.sample(step, step)
            if not work.between_rows:
                found = service.datasets(*names)
                return [found[name] for name in names]
            service.flush()
            return []

        yield call


def with_jax(work: Workload, arrays: list[Any]) -> Call | None:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    if (code := work.code) is None:
        return None
    fields = [jax.numpy.asarray(f if isinstance(f, np.ndarray) else f.get()) for f in arrays]
    compiled = jax.jit(lambda given: code(Flow(jax.numpy, given, work.ghosts, work.order)))
    return lambda: list(jax.device_get(compiled(fields)))


def with_torch(work: Workload, arrays: list[Any]) -> Call | None:
    torch = importlib.import_module("torch")
    if (code := work.code) is None:
        return None
    torch.compiler.reset()
    fields = [torch.from_dlpack(f) for f in arrays]
    compiled = torch.compile(lambda given: code(Flow(torch, given, work.ghosts, work.order)))
    return lambda: [result.cpu().numpy() for result in compiled(fields)]


def with_numba(name: str, arrays: list[Any]) -> Call | None:
    loop = getattr(importlib.import_module("numba_loops"), name, None)
    return loop and (lambda: [loop(*arrays)])


def joined(results: list[Any]) -> Any:
    return np.concatenate([np.ravel(result) for result in results])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--cpu", action="store_true", help="use NumPy's arrays, not CuPy's")
    parser.add_argument("--cells", type=int, nargs=3, default=[256] * 3, metavar=("X", "Y", "Z"))
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--channel", action="store_true", help="stretch y, between two walls")
    parser.add_argument("--peers", nargs="*", default=[], choices=["jax", "torch", "numba"])
    parser.add_argument("--seconds", type=float, default=0.3, help="how long to time each call")
    options = parser.parse_args()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    xp = np if options.cpu else importlib.import_module("cupy")
    cells = tuple(options.cells[::-1])

    # The time to read the fields is that of their least values, which take no arithmetic.
    reading = Workload([f"min({name})" for name in flow30.FIELDS], ghosts=0)
    with with_onepass(reading, fields_for(reading, xp, cells, options.dtype)) as call:
        read_one = median_microseconds(call, options.seconds) / len(flow30.FIELDS)
    print(f"{'reading five fields':44} {5 * read_one:10.1f} us")

    for name in options.workloads:
        work = WORKLOADS[name]
        if options.channel:
            work = replace(work, ghosts=0, keywords=work.keywords | CHANNEL)
        arrays = fields_for(work, xp, cells, options.dtype)
        read = read_one * work.fields_read
        with with_onepass(work, arrays) as call:
            expected, own = call(), median_microseconds(call, options.seconds)
        target = work.cpu_target if options.cpu else work.gpu_target
        aim = f"  target {target} x" if target else ""
        print(f"{name + '/onepass':44} {own:10.1f} us {own / read:7.2f} x{aim}", flush=True)
        for peer in options.peers:
            if peer == "numba":
                rival = with_numba(name, arrays)
            else:
                rival = (with_jax if peer == "jax" else with_torch)(work, arrays)
            if rival is None:
                continue
            tolerance = 1e-9 if options.dtype == "float64" else 1e-3
            np.testing.assert_allclose(joined(rival()), joined(expected), tolerance, tolerance)
            other = median_microseconds(rival, options.seconds)
            print(f"{name + '/' + peer:44} {other:10.1f} us {other / read:7.2f} x", flush=True)


if __name__ == "__main__":
    main()
