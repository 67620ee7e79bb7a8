"""Runs the program rank_costs on several rank counts, and prints a table for each kind of cost."""

import argparse
import math
import os
import re
import subprocess
import tempfile

from checks import PATIENCE, SETTINGS, Build, build_folder

SHAPES = ["1x1x2", "1x2x2", "2x2x2", "3x3x3", "3x4x5", "4x4x4"]
# The title and the unit of each number in a line of rank_costs.
KINDS = [
    ("Messages sent and received", 1),
    ("KiB in those messages", 1024),
    ("Collective calls", 1),
    ("KiB in those calls", 1024),
    ("KiB of memory, beyond what was in use before", 1024),
]
OVERSUBSCRIBED = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def shape(text: str) -> list[int]:
    """The type of a command-line argument."""
    if not re.fullmatch(r"[1-9]\d*x[1-9]\d*x[1-9]\d*", text):
        raise argparse.ArgumentTypeError(f"{text} is not of the form 4x4x2")
    return [int(ranks) for ranks in text.split("x")]


def count(build: Build, ranks: list[int]) -> dict[str, list[int]]:
    """The costs of each task."""
    program = build.solver.with_name("rank_costs")
    words = [build.mpiexec, "-n", str(math.prod(ranks)), str(program), *map(str, ranks)]
    with tempfile.TemporaryDirectory() as folder:
        said = subprocess.check_output(
            words,
            cwd=folder,
            env=os.environ | SETTINGS | OVERSUBSCRIBED,
            text=True,
            timeout=PATIENCE,
        )
    rows = [line.split(",") for line in said.splitlines()]
    return {task: [int(number) for number in numbers] for task, *numbers in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=build_folder, metavar="BUILD")
    parser.add_argument("shapes", nargs="*", type=shape, metavar="XxYxZ")
    options = parser.parse_args()
    shapes = options.shapes or [shape(text) for text in SHAPES]
    runs = [count(Build(options.build), ranks) for ranks in shapes]
    for column, (title, unit) in enumerate(KINDS):
        print(f"\n{title:46}" + "".join(f"{math.prod(ranks):8}" for ranks in shapes))
        for task in runs[0]:
            print(f"  {task:44}" + "".join(f"{run[task][column] / unit:8.0f}" for run in runs))


if __name__ == "__main__":
    main()
