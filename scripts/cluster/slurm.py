"""Submits the job script of docs/cluster.md to a private Slurm, whose nodes are network namespaces.

The job meets its time limit, loses a rank, loses a node and is cancelled. Each time, the resumed
run must have the bits of an unbroken run on one rank. Status 77 means that Slurm cannot be started.
"""

import os
import re
from collections.abc import Callable
from pathlib import Path

from checks import Build, expect, read_options, wait_until, workspace
from network import Network, isolate, kill, processes_on, require, skip
from runs import ENDLESS, Run
from scheduler import PROGRAMS, Job, Slurm, output_of

PAGE = Path(__file__).resolve().parents[2] / "docs/cluster.md"
SCRIPT = PAGE.read_text().split("```bash\n")[1].split("```")[0]


def submit(build: Build, run: Run, *options: str, plugin: str | None = None) -> Job:
    """As the page says, only the name of the MPI plugin changes for MPICH."""
    plugin = plugin or ("pmi2" if build.has_mpich else "pmix")
    path = f"--export=ALL,PATH={build.solver.parent}:{os.environ['PATH']}"
    return Job(SCRIPT.replace("--mpi=pmix", f"--mpi={plugin}"), run.folder, path, *options)


def while_job_lasts(job: Job, holds: Callable[[], bool], what: str) -> None:
    wait_until(lambda: holds() or job.has_ended(), what)
    expect(holds(), f"the job ended as {job['JobState']}, while waiting until {what}")


def expect_end(job: Job, state: str, restarts: int) -> None:
    wait_until(job.has_ended, "the job has ended")
    found = job["JobState"], int(job["Restarts"])
    expect(found == (state, restarts), f"the job's state and restarts are {found}")


def start_endless(build: Build, folder: Path) -> tuple[Run, Job]:
    run = Run(folder, ENDLESS)
    job = submit(build, run)
    while_job_lasts(job, lambda: run.saved_step() > 0, "there is a checkpoint")
    return run, job


def await_requeue(job: Job, restarts: int) -> None:
    """Slurm then holds the job back for 20 s, which leaves time to change its input."""
    while_job_lasts(
        job, lambda: (job["JobState"], int(job["Restarts"])) == ("PENDING", restarts), "the requeue"
    )


def finish(build: Build, run: Run, requeued: Job | None = None) -> None:
    """Lets a requeued job, or else a new one, resume the run and end it a few steps later."""
    restarts = int(requeued["Restarts"]) if requeued else 0
    saved = run.saved_step()
    run.end_at(saved + 7)
    job = requeued or submit(build, run)
    expect_end(job, "COMPLETED", restarts)
    expect(f"Resuming from step {saved}," in job.log(), f"the job did not resume from {saved}")
    expect(job.log().count("ranks 1 x 1 x 1") == 0, "the tasks did not form one run")
    print(f"    {run.compare_with_one_rank(build)}")


def steps_after(words: str, job: Job) -> list[int]:
    return [int(step) for step in re.findall(rf"^{words} step (\d+)", job.log(), re.MULTILINE)]


def check_time_limit(build: Build, folder: Path, requeues: int) -> None:
    run = Run(folder, ENDLESS)
    job = submit(build, run, "--time=3")  # So Slurm's signal comes within a minute.
    for restarts in range(1, requeues + 1):
        await_requeue(job, restarts)
    stops = steps_after("Interrupted by a signal at", job)
    expect(len(stops) == requeues, f"the log has {len(stops)} signals")
    expect(stops[-1] == run.saved_step(), "the checkpoint is not of the last step")
    expect("TIME LIMIT" not in job.log(), "the job ran into its time limit")
    print(f"  Slurm's signal ended the run at steps {stops}, and the job requeued itself:")
    finish(build, run, job)
    expect(steps_after("Resuming from", job) == stops, "a part did not begin where the last ended")


def check_dead_rank(build: Build, folder: Path) -> None:
    run, job = start_endless(build, folder)
    kill(processes_on(job.nodes()[-1], "solver")[-1:])
    expect_end(job, "FAILED", restarts=0)
    print(f"  A rank was killed, the job failed with {job['ExitCode']}, and a new job resumed:")
    finish(build, run)


def check_dead_node(build: Build, folder: Path, network: Network, slurm: Slurm) -> None:
    run, job = start_endless(build, folder)
    node = job.nodes()[-1]
    network.unplugged.add(node)
    kill(processes_on(node))
    await_requeue(job, 1)
    print(f"  Slurm lost {node}, and requeued the job on other nodes:")
    finish(build, run, job)
    network.unplugged.clear()
    slurm.start_nodes(node)


def check_cancel(build: Build, folder: Path) -> None:
    run, job = start_endless(build, folder)
    output_of("scancel", job.id)
    expect_end(job, "CANCELLED", restarts=0)
    stops = steps_after("Interrupted by a signal at", job)
    expect(stops == [run.saved_step()], "the cancelled job wrote no checkpoint")
    print("  A cancelled job wrote a checkpoint and was not requeued, and a new job resumed:")
    finish(build, run)


def check_bad_input(build: Build, folder: Path) -> None:
    job = submit(build, Run(folder, steps=-1))
    expect_end(job, "FAILED", restarts=0)
    expect(job["ExitCode"] == "2:0", f"a bad input ended the job with {job['ExitCode']}")
    expect(job.log().count("solver: ") == 1, "a bad input did not give exactly one error")
    print("  A bad input gave one error and status 2, and the job was not requeued")


def check_wrong_plugin(build: Build, folder: Path) -> None:
    job = submit(build, Run(folder, ENDLESS), plugin="none")
    expect_end(job, "FAILED", restarts=0)
    # Open MPI refuses to start. MPICH starts each task alone, and then the solver must say so.
    said = "a separate run of one rank" if build.has_mpich else "PMI"
    expect(said in job.log(), "the log does not explain the failure")
    print("  Without an MPI plugin, the job failed and said why")


def main() -> None:
    options = read_options(__doc__, quick="only the signal, the requeue and the resume, once")
    if os.geteuid() != 0:
        skip("Slurm's daemons need root")
    isolate()
    require(*PROGRAMS)
    with workspace(options.keep) as top:
        network = Network()
        slurm = Slurm(top)
        for number, build in enumerate(map(Build, options.builds), start=1):
            print(f"{build.mpi}, under {output_of('sinfo', '--version')}")
            folder = top / f"build-{number}"
            check_time_limit(build, folder / "time-limit", requeues=1 if options.quick else 2)
            if options.quick:
                continue
            check_dead_rank(build, folder / "dead-rank")
            check_dead_node(build, folder / "dead-node", network, slurm)
            check_cancel(build, folder / "cancel")
            check_bad_input(build, folder / "bad-input")
            check_wrong_plugin(build, folder / "wrong-plugin")
    print("All checks passed")


if __name__ == "__main__":
    main()
