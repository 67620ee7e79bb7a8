"""Diagnostics of some arrays in one call."""

import atexit
import itertools
import re
import threading
import weakref
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from . import _arguments as read
from ._arguments import Expression
from ._arrays import borrow, choose_stream
from ._native import Array, InputError
from ._ranks import Ranks
from ._service import Service

KEPT_SERVICES = 8
OVER_TIME = re.compile(r"\b(rate|time_mean|time_integral)\s*\(")

_kept: dict[Hashable, Service] = {}  # The one that was used last comes last.
_births: weakref.WeakKeyDictionary[Service, int] = weakref.WeakKeyDictionary()
_numbers = itertools.count()
_turn = threading.RLock()


def reduce(
    diagnostics: Mapping[str, Expression],
    fields: Mapping[str, Any],
    *,
    parameters: Mapping[str, float] | None = None,
    time: float = 0,
    extras: bool = False,
    comm: Any = None,
    stream: Any = None,
    **grid: Any,
) -> dict[str, Any]:
    """Gives each diagnostic's value: a float, an int or a NumPy array.

    It takes the keywords of Service. With `extras`, it adds all else that a series would hold, such
    as bins' edges and an argmax's position. A call that differs from one of the last few only in
    its arrays' values, its parameters' and its time plans and compiles nothing.
    """
    ranks = Ranks(comm)
    values = read.mapping("parameters", parameters)

    def prepare() -> tuple[int, dict[str, Array]]:
        given = read.mapping("fields", fields)
        queue, in_order = choose_stream(given.values(), stream)
        return queue, {n: borrow(f"array {n!r}", a, queue, in_order) for n, a in given.items()}

    queue, arrays = ranks.together(prepare)
    names = tuple(read.mapping("diagnostics", diagnostics))
    key = (
        (names, frozen(list(diagnostics.values())), tuple(values), frozen(grid)),
        (tuple(arrays), tuple([array.signature() for array in arrays.values()])),
        (id(comm), ranks.handle),
    )
    with _turn:
        service = _kept.pop(key, None)
        # Each must have been made by the same call as the other ranks'.
        births = ranks.gather(None if service is None else _births[service])
        if service is None or len(set(births)) > 1:
            discard(service)
            refuse_time_functions(diagnostics, grid.get("derived"))
            service = Service(arrays, diagnostics=diagnostics, parameters=values, comm=comm, **grid)
            _births[service] = ranks.gather(next(_numbers))[0]
        try:
            for name, value in values.items():
                service.set_parameter(name, value)
            service.sample(0, time, replayed=True, fields=arrays, stream=queue)
            results = service._latest(names, extras=extras)
        except BaseException:
            discard(service)
            raise
        service._fields.release()
        _kept[key] = service
        if len(_kept) > KEPT_SERVICES:
            discard(_kept.pop(next(iter(_kept))))
    return results


def discard(service: Service | None) -> None:
    """Waits for no other rank."""
    if service is not None:
        service._host.close(True)


@atexit.register
def discard_all() -> None:
    """The ranks need not have kept the same ones, so they cannot close them together."""
    while _kept:
        discard(_kept.popitem()[1])


def frozen(value: Any) -> Hashable:
    """Equal only for values that mean the same."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, list | tuple):
        return tuple([item if type(item) is str else frozen(item) for item in value])
    if isinstance(value, Mapping):
        return dict, tuple([(name, frozen(item)) for name, item in value.items()])
    if isinstance(value, np.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    return frozen(value.tolist()) if hasattr(value, "tolist") else (type(value), repr(value))


def refuse_time_functions(*definitions: Any) -> None:
    for group in definitions:
        for name, value in read.mapping("derived", group).items():
            if found := OVER_TIME.search(str(value)):
                raise InputError(f"{name}: {found[1]} needs the samples of a Service")
