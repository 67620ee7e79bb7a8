"""A cluster on one machine: hosts that are network namespaces, and the switch between them.

Everything lives in Linux namespaces that end with the script, however it ends. They have no route
to any other network, and their /run is a private temporary folder.
"""

import collections
import contextlib
import fcntl
import os
import select
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

SKIPPED = 77
PRIVATE = Path("/run/cluster")
LOGIN = "login"
NODES = ("node1", "node2", "node3", "node4")
HOSTS = (LOGIN, *NODES)
INTERFACE = "eth0"

# Takes the place of ssh: `on-host node2 COMMAND` runs a shell command on that host. The command
# has the host's name and network, and shares no memory with other hosts.
ON_HOST = PRIVATE / "on-host"
ON_HOST_TEXT = """\
#!/bin/sh
host=$1
shift
exec ip netns exec "$host" unshare --uts --ipc sh -c \\
  'hostname "$0" && mount -t tmpfs none /dev/shm && exec sh -c "$1"' "$host" "$*"
"""

# From linux/if_tun.h.
TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x0002, 0x1000


def skip(reason: str) -> NoReturn:
    print(f"Not run: {reason}", file=sys.stderr)
    sys.exit(SKIPPED)


def require(*programs: str) -> None:
    if missing := [program for program in programs if shutil.which(program) is None]:
        skip(f"these programs are missing: {', '.join(missing)}")


def isolate() -> None:
    """Starts this script again in new namespaces, and returns only in that copy."""
    if os.environ.pop("ONEPASS_ISOLATED", None):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", "/run"], check=True)
        PRIVATE.mkdir()
        os.environ["TMPDIR"] = str(PRIVATE)
        return
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    require("hostname", "ip", "mount", "setpriv", "unshare")
    # The end of this process kills unshare, and so the first process of the new PID namespace.
    # Linux then kills all the others, and frees the hosts and the mounts.
    enter = ["setpriv", "--pdeathsig=KILL", "unshare", "--kill-child", "--pid", "--mount-proc"]
    enter += ["--net", "--uts", "--ipc", *(["--map-root-user"] if os.geteuid() != 0 else [])]
    trial = "mount -t tmpfs none /run && ip netns add a && ip netns exec a ip tuntap add mode tap"
    tried = subprocess.run([*enter, "sh", "-c", trial], capture_output=True, text=True)
    if tried.returncode != 0:
        skip(f"namespaces with a TAP device cannot be made here: {tried.stderr.strip()}")
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # A shell is the first process, because that one must reap the orphans.
    script = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-B", "-u", *sys.argv]
    settings = os.environ | {"ONEPASS_ISOLATED": "1"}
    sys.exit(
        subprocess.call(
            [*enter, *script], env=settings, stdin=subprocess.DEVNULL, start_new_session=True
        )
    )


def address_of(host: str) -> str:
    return f"10.0.0.{HOSTS.index(host) + 1}"


def processes_on(host: str, name: str | None = None) -> list[int]:
    """The host's living processes, or those of them that have this name."""
    found = []
    for number in subprocess.check_output(["ip", "netns", "pids", host], text=True).split():
        with contextlib.suppress(OSError):
            if name in (None, Path(f"/proc/{number}/comm").read_text().strip()):
                found.append(int(number))
    return found


def kill(processes: list[int]) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


def ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


class Network:
    """Makes the hosts, and carries their Ethernet frames. The script itself is on the login host.

    Each host's interface is a TAP device, and a thread is the switch between them. So frames can be
    delayed and counted on any kernel, also on one without netem. Call `isolate` first.
    """

    def __init__(self) -> None:
        self.delay = 0.0  # Seconds from one host to another.
        self.sent: collections.Counter[str] = collections.Counter()  # Bytes to other nodes.
        self.unplugged: set[str] = set()  # Hosts whose frames are dropped.
        socket.sethostname(LOGIN)
        names = PRIVATE / "hosts"
        names.write_text(
            "127.0.0.1 localhost\n" + "".join(f"{address_of(host)} {host}\n" for host in HOSTS)
        )
        subprocess.run(["mount", "--bind", names, "/etc/hosts"], check=True)
        ON_HOST.write_text(ON_HOST_TEXT)
        ON_HOST.chmod(0o755)
        self._ports = {host: self._add(host) for host in HOSTS}
        threading.Thread(target=self._switch, daemon=True).start()

    def round_trip(self) -> float:
        """The seconds that a node takes to refuse a connection from the login host."""
        with socket.socket() as probe:
            start = time.monotonic()
            probe.connect_ex((address_of(NODES[0]), 9))
            return time.monotonic() - start

    @staticmethod
    def _add(host: str) -> int:
        """Returns the switch's end of the host's link."""
        ip(f"netns attach {host} {os.getpid()}" if host == LOGIN else f"netns add {host}")
        port = os.open("/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(port, TUNSETIFF, struct.pack("16sH22x", host.encode(), IFF_TAP | IFF_NO_PI))
        ip(f"link set {host} netns {host}")
        ip(f"-n {host} link set {host} name {INTERFACE} mtu 9000")
        ip(f"-n {host} link set {INTERFACE} address 02:00:00:00:00:{HOSTS.index(host):02x} up")
        ip(f"-n {host} address add {address_of(host)}/24 dev {INTERFACE}")
        ip(f"-n {host} link set lo up")
        return port

    def _switch(self) -> None:
        owners = {port: host for host, port in self._ports.items()}
        held: collections.deque[tuple[float, str, bytes]] = collections.deque()
        while True:
            wait = max(0, held[0][0] - time.monotonic()) if held else None
            for port in select.select(list(owners), [], [], wait)[0]:
                held.append((time.monotonic() + self.delay, owners[port], os.read(port, 65536)))
            while held and held[0][0] <= time.monotonic():
                self._deliver(*held.popleft()[1:])

    def _deliver(self, sender: str, frame: bytes) -> None:
        """A frame starts with its receiver's address, whose last byte is the host's number."""
        to_all = frame[0] & 1
        for receiver in HOSTS if to_all else [HOSTS[frame[5]]]:
            if receiver == sender or self.unplugged & {sender, receiver}:
                continue
            os.write(self._ports[receiver], frame)
            if receiver != LOGIN:
                self.sent[sender] += len(frame)
