#!/usr/bin/env python3
"""Times a sample of nine averaged fields: the means of u, v and w, and of their six products.

The trapezoid rule needs the last sample too, so a sample reads 15 arrays and writes 12. Beside it
are a copy of as many bytes, and JAX with donated buffers. JAX also runs the rectangle rule, which
is of first order and moves only 21 arrays.
"""

import argparse
import importlib
import importlib.util
import itertools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import onepass
from time_workloads import median_microseconds

PAIRS = list(itertools.combinations_with_replacement(range(3), 2))
AVERAGED = [*"uvw", *(f"{'uvw'[i]}*{'uvw'[j]}" for i, j in PAIRS)]
CALLS = 10


def terms(fields: list[Any]) -> list[Any]:
    return [*fields, *(fields[i] * fields[j] for i, j in PAIRS)]


def trapezoid(state: list[Any], fields: list[Any], dt: float) -> list[Any]:
    steps = zip(state[3:], terms(state[:3]), terms(fields), strict=True)
    return [*fields, *(total + dt / 2 * (last + now) for total, last, now in steps)]


def rectangle(state: list[Any], fields: list[Any], dt: float) -> list[Any]:
    return [total + dt * now for total, now in zip(state, terms(fields), strict=True)]


def report(name: str, queue: Callable[[], object], wait: Callable[[], object]) -> float:
    def calls() -> None:
        for _ in range(CALLS):
            queue()
        wait()

    took = median_microseconds(calls, 0.3) / CALLS
    print(f"averaged_fields/{name:32} {took:12.1f} us", flush=True)
    return took


def time_jax(rule: Callable[..., list[Any]], arrays: int, on_host: list[Any]) -> None:
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    fields = [jax.numpy.asarray(field) for field in on_host]
    state = [jax.numpy.zeros(fields[0].shape) for _ in range(arrays)]
    update = jax.jit(rule, donate_argnums=0)

    def queue() -> None:
        state[:] = update(list(state), fields, 0.1)

    report(f"jax_{rule.__name__}", queue, lambda: jax.block_until_ready(state))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--cells", type=int, nargs=3, default=[256] * 3)
    options = parser.parse_args()
    xp = importlib.import_module("numpy" if options.cpu else "cupy")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    wait = (lambda: None) if options.cpu else xp.cuda.Device().synchronize
    fields = list(xp.random.default_rng(1).random((3, *options.cells[::-1])))

    source, copy = xp.ones((2, 27 * fields[0].size // 2))
    moved = report("copy_of_27_arrays", lambda: xp.copyto(copy, source), wait)
    derived = {f"m{i}": f"time_mean({text})" for i, text in enumerate(AVERAGED)}
    with onepass.Service(dict(zip("uvw", fields, strict=True)), derived=derived) as service:
        service.add_output(lambda *row: None, every=10**9)
        steps = itertools.count()

        def sample() -> None:
            step = next(steps)
            service.sample(step, 0.1 * step)

        took = report("onepass", sample, wait)
        stored = xp.empty_like(fields[0])
        service.store("m4", stored)
        assert xp.allclose(stored, fields[0] * fields[1], rtol=1e-11, atol=0)
    print(f"onepass takes {took / moved:.2f} times as long as the copy", flush=True)
    if importlib.util.find_spec("jax"):
        on_host = [field if isinstance(field, np.ndarray) else field.get() for field in fields]
        time_jax(trapezoid, 12, on_host)
        time_jax(rectangle, 9, on_host)


if __name__ == "__main__":
    main()
