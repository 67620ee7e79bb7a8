"""A Slurm cluster on the hosts of network.py: its daemons, and the state of its jobs."""

import os
import re
import stat
import subprocess
from pathlib import Path

from checks import wait_until
from network import LOGIN, NODES, ON_HOST, PRIVATE

PROGRAMS = ("munged", "mungekey", "sbatch", "scancel", "scontrol", "sinfo", "slurmctld", "slurmd")
HOME = PRIVATE / "slurm"

# The nodes claim four cores and four GPUs each, whatever the machine has.
CONFIGURATION = """\
ClusterName=onepass
SlurmctldHost={login}
SlurmUser=root
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/%n.pid
SlurmdLogFile="{logs}/%n.log"
TmpFS={home}/%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu
NodeName={nodes} CPUs=4 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES MaxTime=INFINITE

# These only shorten waits: that of a requeued job, and that for a silent node.
AuthInfo=cred_expire=20
SlurmdTimeout=30
"""


def output_of(*words: str | Path, folder: Path | None = None) -> str:
    return subprocess.check_output(words, cwd=folder, text=True).strip()


class Slurm:
    """Starts the daemons, which end with the script's namespaces."""

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._configure()
        Path("/run/munge").mkdir()
        output_of("mungekey", f"--keyfile={HOME}/key")
        self._start("munged", "munged", "-F", f"--key-file={HOME}/key", f"--seed-file={HOME}/seed")
        wait_until(Path("/run/munge/munge.socket.2").exists, "munged listens")
        self._start("slurmctld", "slurmctld", "-D")
        self.start_nodes(*NODES)

    def start_nodes(self, *nodes: str) -> None:
        for node in nodes:
            self._start(f"{node}-start", ON_HOST, node, "exec slurmd -D -c")
        wait_until(lambda: output_of("sinfo", "-ho", "%t") == "idle", "all nodes are idle")

    def _start(self, name: str, *words: str | Path) -> None:
        with (self._logs / f"{name}.log").open("a") as log:
            subprocess.Popen(words, stdout=log, stderr=log)

    def _configure(self) -> None:
        for name in ("state", *NODES):
            (HOME / name).mkdir(parents=True)
        (HOME / "slurm.conf").write_text(
            CONFIGURATION.format(login=LOGIN, home=HOME, logs=self._logs, nodes=",".join(NODES))
        )
        for number in range(4):
            os.mknod(HOME / f"gpu{number}", stat.S_IFCHR, Path("/dev/null").stat().st_rdev)
        (HOME / "gres.conf").write_text(f"Name=gpu File={HOME}/gpu[0-3]\n")
        # The nodes see no cgroups. Naming a plugin keeps slurmd from looking for them.
        (HOME / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        for name in [name for name in os.environ if name.startswith(("SLURM", "SBATCH", "SRUN"))]:
            del os.environ[name]
        os.environ["SLURM_CONF"] = str(HOME / "slurm.conf")


class Job:
    """A batch script that has been submitted in a folder."""

    def __init__(self, script: str, folder: Path, *options: str) -> None:
        (folder / "job.sh").write_text(script)
        self.id = output_of("sbatch", "--parsable", *options, "job.sh", folder=folder)
        self._log = folder / f"slurm-{self.id}.out"

    def __getitem__(self, key: str) -> str:
        """A field of `scontrol show job`, such as JobState."""
        return str(re.findall(rf"\s{key}=(\S*)", output_of("scontrol", "show", "job", self.id))[0])

    def nodes(self) -> list[str]:
        return output_of("scontrol", "show", "hostnames", self["NodeList"]).split()

    def has_ended(self) -> bool:
        return self["JobState"] in ("CANCELLED", "COMPLETED", "FAILED", "NODE_FAIL", "TIMEOUT")

    def log(self) -> str:
        return self._log.read_text(errors="replace") if self._log.exists() else ""
