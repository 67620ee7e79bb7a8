"""Ends the services that their owners do not close: when they are collected, or at exit."""

import atexit
import contextlib
import gc
import itertools
import os
import sys
import threading
import weakref
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._service import Service

_open: "weakref.WeakValueDictionary[int, Service]" = weakref.WeakValueDictionary()
_numbers = itertools.count()
_deferred: "dict[int, Service]" = {}
_collecting_thread: int | None = None


def register(service: "Service") -> int:
    """Numbers the service, so that every rank closes its open services in the same order."""
    number = next(_numbers)
    _open[number] = service
    if service._ranks.several and _note_collection not in gc.callbacks:
        gc.callbacks.append(_note_collection)
    return number


def finalize(service: "Service", number: int) -> None:
    """Closes a service that nothing refers to any more, while its functions still exist.

    Closing is collective, but Python looks for reference cycles at another moment on each rank. So
    a service of several ranks that is found in one gives up its arrays now, and is closed at exit.
    """
    if service._ranks.several and _collecting_thread == threading.get_ident():
        service._fields.release()
        _deferred[number] = service
    else:
        service.close()


def _note_collection(phase: str, _: object) -> None:
    global _collecting_thread
    _collecting_thread = threading.get_ident() if phase == "start" else None


@atexit.register
def _close_all() -> None:
    """Otherwise MPI_Finalize would close them, after their arrays and functions are gone."""
    with contextlib.ExitStack() as stack:
        for _, service in sorted((dict(_open) | _deferred).items()):
            stack.callback(service._end, getattr(sys, "last_value", None))


def _renew_locks() -> None:
    """A thread that held a lock at a fork does not exist in the child."""
    for service in _open.values():
        service._lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)
