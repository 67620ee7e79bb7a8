"""Collective helpers that work with an mpi4py communicator, and without one."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from ._arguments import refuse
from ._errors import InputError
from ._native import mpi_library

T = TypeVar("T")


class Ranks:
    """The ranks that share a service: those of `comm`, or this process alone."""

    def __init__(self, comm: Any) -> None:
        self.comm = comm
        self.handle: int | None = None  # The communicator's Fortran handle.
        self.several = False
        if comm is None:
            return
        mpi = sys.modules.get("mpi4py.MPI")
        if mpi is None or not isinstance(comm, mpi.Intracomm) or not comm:
            raise refuse("comm", "an mpi4py intracommunicator", comm)
        if not mpi.Is_initialized() or mpi.Is_finalized():
            raise InputError("comm: MPI is not running")
        theirs, own = mpi.Get_library_version().strip("\0"), mpi_library()
        if theirs != own:  # Its handles would mean nothing here.
            raise InputError(f"comm: mpi4py uses {theirs[:40]!r}, and onepass {own[:40]!r}")
        self.handle, self.several = comm.py2f(), comm.size > 1

    def gather(self, value: T) -> list[T]:
        """Collective."""
        return list(self.comm.allgather(value)) if self.several else [value]

    def together(self, work: Callable[[], T]) -> T:
        """Collective. If `work` raises an error on any rank, all do."""
        try:
            result = work()
        except Exception as error:
            self.gather(str(error))
            raise
        for rank, failure in enumerate(self.gather(None)):
            if failure is not None:
                raise InputError(f"rank {rank}: {failure}")
        return result
