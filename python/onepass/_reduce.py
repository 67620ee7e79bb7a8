"""Diagnostics of some arrays in one call."""

import atexit
import itertools
import os
import re
import threading
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from . import _arguments as read
from ._arguments import Expression
from ._arrays import choose_stream, refuse_capture
from ._errors import InputError
from ._fields import Block, arrays_in, blocks_of, borrow_all
from ._labels import Labels, has_labels
from ._ranks import Ranks
from ._service import Service

KEPT_SERVICES = 8
OVER_TIME = re.compile(r"\b(rate|time_mean|time_integral)\s*\(")


class Kept(NamedTuple):
    service: Service
    birth: int  # The same on all ranks for services that one call made.


class Borrowed(NamedTuple):
    """The arrays of one call."""

    stream: int
    for_service: Any  # As a new Service takes them.
    for_sample: dict[str, Any]
    key: Hashable  # Equal only for arrays that one service can take in turn.


# A service is taken out while it is in use, so no lock is held then. The last one used is last.
_kept: dict[Hashable, Kept] = {}
_kept_lock = threading.RLock()
_numbers = itertools.count()


def reduce(
    diagnostics: Mapping[str, Expression],
    fields: Mapping[str, Any] | Sequence[Block] | Any,
    *,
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
    arrays = ranks.together(lambda: borrow_fields(fields, grid, stream))
    names = tuple(read.mapping("diagnostics", diagnostics))
    try:
        definitions = names, frozen(list(diagnostics.values())), tuple(values)
        key = definitions, frozen(grid), arrays.key, id(comm), ranks.handle
    except NoValue:
        key = None
    with _kept_lock:
        kept = _kept.pop(key, None)
    try:
        births = ranks.gather(kept and kept.birth)
        if kept is None or len(set(births)) > 1:
            discard(kept)
            refuse_time_functions(diagnostics, grid.get("derived"))
            service = Service(
                arrays.for_service, diagnostics=diagnostics, parameters=values, comm=comm, **grid
            )
            kept = Kept(service, ranks.gather(next(_numbers))[0])
        service = kept.service
        for name, value in values.items():
            service.set_parameter(name, value)
        service.sample(0, time, replayed=True, fields=arrays.for_sample, stream=arrays.stream)
        results = service._latest(names, extras=extras)
    except BaseException:
        discard(kept)
        raise
    service._fields.release()
    discard(kept if key is None else keep(key, kept))
    return results


def borrow_fields(fields: Any, grid: Mapping[str, Any], stream: Any) -> Borrowed:
    if isinstance(fields, read.LISTS):
        return borrow_blocks(blocks_of(fields), stream)
    labels = Labels(fields, grid) if has_labels(fields) else None
    given = labels.readable(fields) if labels else read.mapping("fields", fields)
    queue, in_order, _ = choose_stream(stream, given.values())
    loans = borrow_all(given, queue, in_order)
    refuse_capture(queue, loans.values())
    key = tuple(loans), tuple([(loan.signature, loan.masked) for loan in loans.values()])
    if labels:
        return Borrowed(queue, fields, loans, (key, labels.key()))
    return Borrowed(queue, loans, loans, key)


def borrow_blocks(blocks: list[Block], stream: Any) -> Borrowed:
    arrays = arrays_in(blocks)
    queue, in_order, _ = choose_stream(stream, arrays.values())
    loans = borrow_all(arrays, queue, in_order)
    refuse_capture(queue, loans.values())
    lent = [
        replace(block, fields={name: loans[name, i] for name in block.fields})
        for i, block in enumerate(blocks)
    ]
    by_name: dict[str, Any] = {}
    for (name, _), loan in loans.items():
        by_name.setdefault(name, []).append(loan)
    try:
        places = frozen([(block.first, block.level, block.cells) for block in blocks])
    except NoValue:
        places = object()
    key = places, tuple([(key, loan.signature, loan.masked) for key, loan in loans.items()])
    return Borrowed(queue, lent, by_name, key)


def keep(key: Hashable, kept: Kept) -> Kept | None:
    """Gives the one that has to make room for it: another thread's, or that longest unused."""
    with _kept_lock:
        other = _kept.setdefault(key, kept)
        if other is not kept:
            return kept
        return _kept.pop(next(iter(_kept))) if len(_kept) > KEPT_SERVICES else None


def discard(kept: Kept | None) -> None:
    """Waits for no other rank."""
    if kept is not None:
        kept.service._host.close(True)


@atexit.register
def discard_all() -> None:
    """The ranks need not have kept the same ones, so they cannot close them together."""
    while _kept:
        discard(_kept.popitem()[1])


def forget_all() -> None:
    """After a fork, the kept services are the parent's, and so is the lock."""
    global _kept_lock
    _kept_lock = threading.RLock()
    _kept.clear()


os.register_at_fork(after_in_child=forget_all)


class NoValue(Exception):
    """Something, such as a function, may mean one thing in this call and another in the next."""


def frozen(value: Any) -> Hashable:
    """Equal only for values that mean the same."""
    if isinstance(value, str) or value is None:
        return value
    if isinstance(value, int | float | range):
        return type(value), repr(value)
    if isinstance(value, read.LISTS):
        return tuple([item if type(item) is str else frozen(item) for item in value])
    if type(value) is dict or isinstance(value, Mapping):
        return dict, tuple([(name, frozen(item)) for name, item in value.items()])
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        return value.dtype.str, value.shape, value.tobytes()
    if hasattr(value, "tolist") and type(listed := value.tolist()) is not type(value):
        return frozen(listed)
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return frozen(np.asanyarray(value))
    raise NoValue


def refuse_time_functions(*definitions: Any) -> None:
    for group in definitions:
        for name, value in read.mapping("derived", group).items():
            if found := OVER_TIME.search(str(value)):
                raise InputError(f"{name}: {found[1]} needs the samples of a Service")
