"""The function reduce(), and the cache of services that makes a repeated call cheap."""

import atexit
import itertools
import os
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from . import _arguments as read
from ._arguments import Expression
from ._arrays import choose_stream, refuse_capture
from ._errors import InputError
from ._fields import Block, arrays_in, blocks_of, borrow_all
from ._native import set_names
from ._particles import key_of
from ._ranks import Ranks
from ._service import Service
from ._xarray import XarrayGrid, has_xarray

CACHED_SERVICES = 8
SETS = frozenset(set_names())


class Cached(NamedTuple):
    service: Service
    number: int  # The same on all ranks if one call made all their services.
    names: tuple[str, ...]  # Its diagnostics, with those of included files.


class CallArrays(NamedTuple):
    """The arrays of one call."""

    stream: int
    for_service: Callable[[], Any]  # Gives them as a new Service takes them.
    for_sample: dict[str, Any]
    key: Hashable  # Equal only for arrays that the same service can take.
    boxes: Any  # Where the blocks lie, if there are any.


# In order of last use. A service is taken out while it is in use, so that no lock is held then.
_cache: dict[Hashable, Cached] = {}
_cache_lock = threading.RLock()
_numbers = itertools.count()


def reduce(
    diagnostics: Mapping[str, Expression],
    fields: Mapping[str, Any] | Sequence[Block] | Any = None,
    *,
    particles: Mapping[str, Any] | None = None,
    parameters: Mapping[str, float] | None = None,
    time: float = 0,
    extras: bool = False,
    comm: Any = None,
    stream: Any = None,
    **grid: Any,
) -> dict[str, Any]:
    """Gives each diagnostic's value: a float, an int or a NumPy array.

    It takes the fields and keywords of Service. With `extras`, it adds all else that a series would
    hold, such as bins' edges and an argmax's position. A call that differs from one of the last few
    only in its arrays' values, its parameters' and its time plans and compiles nothing.
    """
    ranks = Ranks(comm)
    values = read.mapping("parameters", parameters)
    arrays, sets = ranks.together(
        lambda: (borrow_fields(fields, grid, stream), particles and key_of(particles))
    )
    names = tuple(read.mapping("diagnostics", diagnostics))
    try:
        if not SETS.issuperset(map(str, read.as_list(grid.get("include", ())))):
            raise Uncacheable  # A file may have changed.
        definitions = names, frozen(list(diagnostics.values())), tuple(values)
        boxes = frozen(arrays.boxes) if arrays.boxes else None
        key = definitions, frozen(grid), boxes, arrays.key, sets or None, id(comm), ranks.handle
    except Uncacheable:
        key = None
    with _cache_lock:
        cached = _cache.pop(key, None)
    try:
        numbers = ranks.gather(cached and cached.number)
        if cached is None or len(set(numbers)) > 1:
            discard(cached)
            keywords = grid | {"parameters": values, "particles": particles, "comm": comm}
            service = Service(arrays.for_service(), diagnostics=diagnostics, **keywords)
            cached = Cached(service, ranks.gather(next(_numbers))[0], names)
            if "include" in grid:
                cached = cached._replace(names=tuple(service.plan().diagnostics))
            for name in cached.names:
                if service.dependencies(name).uses_time_functions:
                    raise InputError(f"{name}: a time function needs the samples of a Service")
        service = cached.service
        for name, value in values.items():
            service.set_parameter(name, value)
        queue = stream if particles else arrays.stream  # The particles have a say in it too.
        service.sample(
            0, time, replayed=True, fields=arrays.for_sample, particles=particles, stream=queue
        )
        results = service._handle.latest(cached.names, bool(extras))
    except BaseException:
        discard(cached)
        raise
    service._release()
    discard(cached if key is None else put_in_cache(key, cached))
    return results


def borrow_fields(fields: Any, grid: Mapping[str, Any], stream: Any) -> CallArrays:
    has_blocks = isinstance(fields, read.LISTS)
    labelled = XarrayGrid(fields, grid) if has_xarray(fields) else None
    arrays: Mapping[Any, Any]
    if has_blocks:
        arrays = arrays_in(blocks_of(fields))
    else:
        arrays = labelled.readable(fields) if labelled else read.mapping("fields", fields)
    queue, in_order, _ = choose_stream(stream, arrays.values())
    views: dict[Any, Any] = borrow_all(arrays, queue, in_order)
    refuse_capture(queue, views.values())
    key = tuple(views), tuple([(view.signature, view.masked) for view in views.values()])
    if labelled:
        return CallArrays(queue, lambda: fields, views, (key, labelled.key()), None)
    if not has_blocks:
        return CallArrays(queue, lambda: views, views, key, None)

    def blocks() -> list[Block]:
        return [
            replace(block, fields={name: views[name, i] for name in block.fields})
            for i, block in enumerate(fields)
        ]

    by_name: dict[str, Any] = {}
    for (name, _), view in views.items():
        by_name.setdefault(name, []).append(view)
    return CallArrays(queue, blocks, by_name, key, [(b.first, b.level, b.cells) for b in fields])


def put_in_cache(key: Hashable, cached: Cached) -> Cached | None:
    """Returns any service that must be closed: this one if its key is taken, or the oldest."""
    with _cache_lock:
        other = _cache.setdefault(key, cached)
        if other is not cached:
            return cached
        return _cache.pop(next(iter(_cache))) if len(_cache) > CACHED_SERVICES else None


def discard(cached: Cached | None) -> None:
    """Closes a service without waiting for the other ranks."""
    if cached is not None:
        cached.service._handle.close(True)


@atexit.register
def discard_all() -> None:
    """The ranks may have cached different services, so they cannot close them together."""
    while _cache:
        discard(_cache.popitem()[1])


def forget_all() -> None:
    """After a fork, the cached services are the parent's, and so is the lock."""
    global _cache_lock
    _cache_lock = threading.RLock()
    _cache.clear()


os.register_at_fork(after_in_child=forget_all)


class Uncacheable(Exception):
    """An argument, such as a function, may mean something else in the next call."""


def frozen(value: Any) -> Hashable:
    """A cache key for an argument. Keys are equal only if the arguments mean the same."""
    if isinstance(value, str) or type(value) is int or value is None:
        return value
    if isinstance(value, int | float | range):
        return type(value), repr(value)
    if isinstance(value, read.LISTS):
        return tuple([item if type(item) in (str, int) else frozen(item) for item in value])
    if type(value) is dict or isinstance(value, Mapping):
        return dict, tuple([(name, frozen(item)) for name, item in value.items()])
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value.dtype.str, value.shape, value.tobytes()
    if hasattr(value, "tolist") and type(listed := value.tolist()) is not type(value):
        return frozen(listed)
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return frozen(np.asanyarray(value))
    raise Uncacheable
