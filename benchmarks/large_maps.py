"""Measures the memory and time of 70 time-averaged maps of 2048 x 512, through the solver.

    python3 benchmarks/large_maps.py build/bin/solver --ranks 4 --backend cpu

The memory of a run without the maps is subtracted. The time of a sample between rows comes from two
runs that differ only in their number of steps.
"""

import argparse
import itertools
import re
import resource
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

GIB = 2**30
INPUT = """\
grid: {{cells: [2048, 512, {depth}]}}
model: {{name: advection_diffusion, diffusivity: 1e-6, velocity: [1, 0, 0]}}
initial: {{T: 2 + sin(2*pi*x)*cos(2*pi*y)*cos(2*pi*z)}}
time: {{steps: {steps}}}
output: {{file: maps.h5, every: {steps}}}
diagnostics:
  total: time_mean(mean(T))
"""


def be_a_rank(words: list[str]) -> None:
    """Runs one rank of the solver, and prints its peak memory."""
    status = subprocess.call(words)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024
    print(f"peak {peak}", flush=True)
    sys.exit(status)


def used_on_gpu() -> int:
    words = ["nvidia-smi", "-i", "0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    return int(subprocess.check_output(words, text=True)) * 2**20


def run(options: argparse.Namespace, maps: int, steps: int) -> tuple[list[int], int, float]:
    """The ranks' peak memory on the host, highest first, the GPU's, and the steps' seconds."""
    text = INPUT.format(depth=options.depth, steps=steps)
    for i, (a, b) in zip(range(maps), itertools.product(range(1, 11), range(1, 99)), strict=False):
        text += f"  m{i}: time_mean(mean(T*(T + {a})*{b}, by=[x, y]))\n"
    on_gpu = [0]
    done = threading.Event()

    def watch() -> None:
        while options.backend == "cuda" and not done.wait(0.1):
            on_gpu.append(used_on_gpu())

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "maps.yaml").write_text(f"backend: {options.backend}\n{text}")
        rank = [sys.executable, str(Path(__file__).resolve()), "--as-rank"]
        solver = [str(options.solver.resolve()), "maps.yaml"]
        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            words = ["mpirun", "-n", str(options.ranks), *rank, *solver]
            log = subprocess.check_output(words, cwd=folder, text=True)
        finally:
            done.set()
            watcher.join()
    peaks = sorted(map(int, re.findall(r"^peak (\d+)$", log, re.MULTILINE)), reverse=True)
    # A GPU's samples may overlap the steps, so the two are counted together.
    seconds = re.findall(r"^  (?:time steps|diagnostics) +([\d.]+) s", log, re.MULTILINE)
    return peaks, max(on_gpu), sum(map(float, seconds))


def main() -> None:
    if sys.argv[1:2] == ["--as-rank"]:
        be_a_rank(sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solver", type=Path)
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--backend", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--depth", type=int, default=8, help="the cells along z")
    parser.add_argument("--steps", type=int, default=10, help="the samples between two rows")
    options = parser.parse_args()
    base, base_on_gpu, without = run(options, 0, options.steps + 1)
    _, _, of_rows = run(options, 70, 1)
    peaks, on_gpu, seconds = run(options, 70, options.steps + 1)
    each = (seconds - of_rows) / options.steps - without / (options.steps + 1)
    print(f"Seconds for a sample: {each:.4f}; for the first two, with their rows: {of_rows:.1f}")
    print("GiB on the host:", *(f"{(peak - base[-1]) / GIB:.2f}" for peak in peaks))
    if options.backend == "cuda":
        print(f"GiB on the GPU, for each rank: {(on_gpu - base_on_gpu) / options.ranks / GIB:.2f}")


if __name__ == "__main__":
    main()
