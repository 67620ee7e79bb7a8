"""What the cluster checks share: their options, their builds, and how they wait and fail."""

import argparse
import contextlib
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from network import PRIVATE, skip

PATIENCE = 300

# The ranks are many more than the cores, so they must not be bound to one or spin on it.
SETTINGS = {
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader,tcp",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    # MPICH would find that all hosts have one kernel, and might not use the network.
    "FI_PROVIDER": "tcp",
    "UCX_TLS": "self,tcp",
}


class Failure(Exception):
    """A check did not hold."""


def expect(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def wait_until(holds: Callable[[], bool], what: str) -> None:
    deadline = time.monotonic() + PATIENCE
    while not holds():
        expect(time.monotonic() < deadline, f"waited {PATIENCE} s in vain until {what}")
        time.sleep(0.1)


def build_folder(text: str) -> Path:
    """The type of a command-line argument."""
    if not Path(text, "bin/solver").is_file():
        raise argparse.ArgumentTypeError(f"{text} has no bin/solver")
    return Path(text).resolve()


def new_folder(text: str) -> Path:
    """The type of a command-line argument."""
    if Path(text).exists():
        raise argparse.ArgumentTypeError(f"{text} exists already")
    return Path(text).resolve()


def read_options(description: str | None, quick: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("builds", nargs="+", type=build_folder, metavar="BUILD")
    parser.add_argument("--quick", action="store_true", help=quick)
    parser.add_argument(
        "--keep", type=new_folder, metavar="FOLDER", help="a new folder for the runs and their logs"
    )
    return parser.parse_args()


class Build:
    """A build folder's solver, and the MPI that it was built with."""

    def __init__(self, folder: Path) -> None:
        self.solver = folder / "bin/solver"
        cache = (folder / "CMakeCache.txt").read_text()
        self.mpiexec: str = re.findall(r"^MPIEXEC_EXECUTABLE:\w+=(.*)", cache, re.MULTILINE)[0]
        said = subprocess.check_output([self.mpiexec, "--version"], text=True)
        self.has_mpich = "HYDRA" in said
        if not self.has_mpich and "open-mpi" not in said:
            skip(f"{self.mpiexec} belongs to neither Open MPI nor MPICH")
        version = re.findall(r"\d+\.\d[\w.]*", said)[0]
        self.mpi = f"MPICH {version}" if self.has_mpich else f"Open MPI {version}"


@contextlib.contextmanager
def workspace(keep: Path | None) -> Iterator[Path]:
    """The folder for the runs. A failure ends the script with its reason and the newest logs."""
    folder = keep or PRIVATE / "runs"
    folder.mkdir(parents=True)
    os.environ.update(SETTINGS)
    try:
        yield folder
    except (Failure, subprocess.SubprocessError) as failure:
        logs = [path for path in folder.rglob("*") if path.suffix in (".log", ".out")]
        for log in sorted(logs, key=lambda path: path.stat().st_mtime)[-4:]:
            lines = log.read_text(errors="replace").splitlines()[-30:]
            print(f"The end of {log.relative_to(folder)}:", *lines, sep="\n  ", file=sys.stderr)
        sys.exit(f"FAILED: {failure}")
