#!/usr/bin/env python3
"""Times flow30 under jax.jit, on the fields of mixes.hpp."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flow30 import flow30, taylor_green

CALLS = 51


def median_microseconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        work().block_until_ready()
        times.append(1e6 * (time.perf_counter() - start))
    return statistics.median(times)


def main() -> None:
    jax.config.update("jax_enable_x64", True)
    host = taylor_green()
    device = [jnp.asarray(field) for field in host]
    print(jax.devices()[0].device_kind)
    for name, gradients in (("flow30_pointwise", False), ("flow30_gradients", True)):
        compiled = partial(jax.jit(partial(flow30, xp=jnp, gradients=gradients)), device)
        expected = flow30(host, xp=np, gradients=gradients)
        np.testing.assert_allclose(compiled(), expected, rtol=1e-10, atol=1e-10)
        print(f"{name}/jax_jit {median_microseconds(compiled):10.1f} us")


if __name__ == "__main__":
    main()
