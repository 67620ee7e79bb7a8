"""The solver among OpenMP's settings, and the job script of docs/cluster.md."""

import os
import re
from pathlib import Path

import pytest
from harness import BIN, HEAT, RESUMABLE, ROOT, call, solve


def threads():
    return int(re.search(r"\((\d+) threads? a rank", solve(HEAT, time__steps=0).stdout)[1])


@pytest.mark.parametrize(
    ("name", "value"),
    [("OMP_PROC_BIND", "true"), ("OMP_PROC_BIND", "spread"), ("OMP_PLACES", "cores")],
)
def test_bound_threads_take_all_the_cores(monkeypatch, name, value):
    monkeypatch.delenv("OMP_NUM_THREADS")
    unbound = threads()
    if unbound == 1:
        pytest.skip("one core")
    monkeypatch.setenv(name, value)
    assert threads() == unbound


def test_the_users_places_and_thread_count_hold(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    monkeypatch.setenv("OMP_PLACES", f"{{{min(os.sched_getaffinity(0))}}}")
    assert threads() == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert threads() == 3


@pytest.mark.parametrize(
    ("status", "time"),
    [
        (0, "steps: 2, dt: 0.01"),
        (2, "steps: nosuch"),
        (3, "steps: 9999, dt: 5"),
        (4, "steps: 1e9, wall_limit: 0.01"),
    ],
)
def test_the_job_script_ends_with_the_solvers_status(folder, monkeypatch, status, time):
    script = (ROOT / "docs/cluster.md").read_text().split("```bash\n")[1].split("```")[0]
    assert re.search(r"^#SBATCH .*--open-mode=append", script, re.MULTILINE)
    for name, body in {"srun": 'exec "$@"', "scontrol": 'echo "$@" >asked'}.items():
        Path(name).write_text(f"#!/bin/sh\n{body}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{BIN}", prepend=":")
    Path("input.yaml").write_text(RESUMABLE.replace("steps: 20, dt: 0.01", time))
    call("bash", "-c", f"SLURM_JOB_ID=7\n{script}", status=status)
    asked = [path.read_text() for path in Path().glob("asked")]
    assert asked == (["requeue 7\n"] if status == 4 else [])
