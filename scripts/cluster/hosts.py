"""Runs the solver over TCP on four hosts, which are network namespaces on this machine.

It compares each run with one rank's, bit for bit: a plain run, one with delay on the links, and
runs that lose a host and resume on the other three. Status 77 means that the hosts cannot be made.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from checks import PATIENCE, Build, expect, read_options, wait_until, workspace
from network import NODES, ON_HOST, Network, isolate, kill, processes_on
from runs import ENDLESS, Run

STEPS = 12
DELAY = 0.005
# A node's halos are far more than this in a step, and the launcher's own messages far less.
LEAST_BYTES_A_STEP = 10_000


class Launcher:
    """Starts a build's solver on the hosts, with the mpiexec of that build's MPI."""

    def __init__(self, build: Build, ranks_a_host: int) -> None:
        self.build = build
        self.ranks_a_host = ranks_a_host

    def command(self, hosts: Sequence[str], wrapper: Sequence[str] = ()) -> list[str]:
        if self.build.has_mpich:
            options = ["-launcher", "rsh", "-launcher-exec", str(ON_HOST), "-hosts"]
        else:
            options = ["--mca", "plm_rsh_agent", str(ON_HOST), "--host"]
        slots = ",".join(f"{host}:{self.ranks_a_host}" for host in hosts)
        ranks = str(len(hosts) * self.ranks_a_host)
        solver = [str(self.build.solver), "input.yaml", "--resume"]
        return [self.build.mpiexec, *options, slots, "-n", ranks, *wrapper, *solver]


def check_unbroken(network: Network, launcher: Launcher, folder: Path, delay: float) -> None:
    network.delay = delay
    trip = min(network.round_trip() for _ in range(5))
    expect(trip >= 2 * delay, f"a round trip took only {trip} s")
    network.sent.clear()
    run = Run(folder, STEPS)
    run.complete(launcher.command(NODES))
    least = min(network.sent[node] for node in NODES)
    expect(least > STEPS * LEAST_BYTES_A_STEP, f"a host sent the others only {least} bytes")
    network.delay = 0
    print(f"  Round trips of {1000 * trip:.1f} ms, and at least {least // 1000} kB from each host:")
    print(f"    {run.compare_with_one_rank(launcher.build)}")


def check_kill(launcher: Launcher, folder: Path, victim: str) -> None:
    run = Run(folder, ENDLESS)
    started = run.start(launcher.command(NODES))

    def is_under_way() -> bool:
        """The snapshot of step 8 follows the checkpoint of step 5, so a resume must replace it."""
        expect(started.poll() is None, "the run ended before the kill")
        return (folder / "flow_000008.h5").exists() and run.saved_step() > 0

    wait_until(is_under_way, "the run is past its first checkpoint")
    ranks = processes_on(victim, "solver")
    expect(len(ranks) == launcher.ranks_a_host, f"{victim} has {len(ranks)} ranks")
    kill(ranks)
    expect(started.wait(PATIENCE) != 0, "the launcher reported success after the kill")
    wait_until(lambda: not any(processes_on(node) for node in NODES), "all ranks have ended")

    saved = run.saved_step()
    run.end_at(saved + 7)
    others = [node for node in NODES if node != victim]
    check_missing_folder(launcher, run, others)
    said = run.complete(launcher.command(others))
    expect(f"Resuming from step {saved}," in said, f"the run did not resume from step {saved}")
    print(f"  The ranks of {victim} were killed, and three hosts resumed from step {saved}:")
    print(f"    {run.compare_with_one_rank(launcher.build)}")


def check_refusal(run: Run, words: list[str], status: int, what: str) -> None:
    before = {name: (run.folder / name).read_bytes() for name in run.results()}
    errors = re.findall(r"^solver: (.*)", run.complete(words, status), re.MULTILINE)
    expect(len(errors) == 1, f"{what} gave {len(errors)} errors")
    after = {name: (run.folder / name).read_bytes() for name in run.results()}
    expect(after == before, f"{what} changed the files")
    print(f"  {what.capitalize()} was refused:\n    {errors[0]}")


def check_missing_folder(launcher: Launcher, run: Run, hosts: Sequence[str]) -> None:
    # The last host is in an empty folder, as if it had not mounted the shared file system.
    stray = f'if [ "$(hostname)" = {hosts[-1]} ]; then cd "$(mktemp -d)"; fi; exec "$@"'
    words = launcher.command(hosts, ["sh", "-c", stray, "sh"])
    check_refusal(run, words, 2, f"a resume in which {hosts[-1]} lacks the run's folder")
    words = [*launcher.command(hosts), "--set", "checkpoint.file=/dev/shm/state.h5"]
    check_refusal(run, words, 1, "a checkpoint in a folder of which each host has its own")


def main() -> None:
    options = read_options(__doc__, quick="one rank on each host, one kill and no delay")
    isolate()
    with workspace(options.keep) as top:
        network = Network()
        for number, build in enumerate(map(Build, options.builds), start=1):
            launcher = Launcher(build, 1 if options.quick else 2)
            print(f"{build.mpi}, with {4 * launcher.ranks_a_host} ranks on four hosts")
            folder = top / f"build-{number}"
            check_unbroken(network, launcher, folder / "plain", 0)
            check_kill(launcher, folder / "kill", "node3")
            if not options.quick:
                check_kill(launcher, folder / "kill-rank-0", "node1")
                check_unbroken(network, launcher, folder / "delay", DELAY)
    print("All checks passed")


if __name__ == "__main__":
    main()
