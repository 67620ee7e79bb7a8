"""The solver among OpenMP's and launchers' settings, and the job script of docs/cluster.md."""

import os
import re
from pathlib import Path

import pytest
from harness import BIN, HEAT, RESUMABLE, ROOT, call, message, solve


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


def stated_memory(**settings):
    said = solve(HEAT, "--check", **settings).stdout
    number, unit = re.search(r"memory a rank +(\S+) (\w+)", said).groups()
    return float(number) * {"bytes": 1, "MiB": 2**20, "GiB": 2**30}[unit]


@pytest.mark.parametrize(
    "settings",
    [
        {"diagnostics": {"middle": "median(a, by=y)"}},
        {"sources": {"a": "median(a, by=y) - a"}},
        {"snapshots": {"file": "flow.h5", "fields": {"b": "a - median(a, by=y)"}}},
    ],
    ids=["diagnostic", "source", "snapshot"],
)
def test_check_counts_the_memory_of_reductions(settings):
    plain = {"grid__cells": [4, 4096, 1], "diagnostics": {"a_mean": True}}
    # Each plane's search for its median needs some hundreds of bytes at the least.
    assert stated_memory(**plain | settings) > stated_memory(**plain) + 4096 * 256


def test_check_lists_the_steps_and_their_buffers():
    settings = {"grid__periodic": False, "model__velocity": 0, "ranks": 2}
    slope = "rms(ddx(a) + ddy(a) + ddz(a))"  # Only an axis that the ranks cut needs ghost cells.
    said = solve(HEAT, "--check", diagnostics={"slope": slope}, **settings).stdout
    assert re.search(r"steps +exchange 1 of ghost cells.*\n +pass 1 over the cells", said)
    sizes = {name: int(size) for name, size in re.findall(r"  (\w+(?: \w+)*): (\d+) bytes", said)}
    assert sizes["a with ghost cells"] > 8 * 12 * 10 * 9 / 2
    total = sizes.pop("total")
    assert total == pytest.approx(sum(sizes.values()), abs=1024)  # Buffers are aligned.


def test_check_names_the_back_end_of_the_run():
    assert "back end        cpu\n" in solve(HEAT, "--check").stdout
    assert "back end        cuda\n" in solve(HEAT, "--check", backend="cuda").stdout


def test_a_job_too_large_for_memory_is_refused_with_the_figure_of_check():
    settings = {"grid__cells": 20000, "grid__periodic": False, "model__velocity": 0}
    needed = re.search(r"it needs (\S+) GiB", message(solve(HEAT, status=2, **settings)))[1]
    assert float(needed) * 2**30 == pytest.approx(stated_memory(**settings), rel=1e-3)


@pytest.mark.parametrize(
    ("variables", "ranks", "warns"),
    [
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "0"}, 1, True),
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "1"}, 1, False),  # Task 0 speaks for all.
        ({"SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}, 1, False),
        ({"SLURM_NTASKS": "8", "SLURM_PROCID": "0"}, 1, False),  # A batch script without srun.
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "0"}, 2, False),
        ({"OMPI_COMM_WORLD_SIZE": "8", "OMPI_COMM_WORLD_RANK": "0"}, 1, True),
        ({"PMI_SIZE": "8", "PMI_RANK": "0"}, 1, True),
        ({"OMPI_COMM_WORLD_SIZE": "1", "SLURM_STEP_NUM_TASKS": "8", "SLURM_PROCID": "0"}, 1, False),
    ],
)
def test_a_launcher_that_mpi_ignores_gets_a_notice(monkeypatch, variables, ranks, warns):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    said = solve(HEAT, "--quiet", ranks=ranks, time__steps=0).stderr
    assert said.count("8 processes were started") == warns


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
    srun = 'while [ "${1#--}" != "$1" ]; do shift; done; exec "$@"'
    for name, body in {"srun": srun, "scontrol": 'echo "$@" >asked'}.items():
        Path(name).write_text(f"#!/bin/sh\n{body}\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{BIN}", prepend=":")
    Path("input.yaml").write_text(RESUMABLE.replace("steps: 20, dt: 0.01", time))
    call("bash", "-c", f"SLURM_JOB_ID=7\n{script}", status=status)
    asked = [path.read_text() for path in Path().glob("asked")]
    assert asked == (["requeue 7\n"] if status == 4 else [])
