"""Runs over TCP on four hosts: the quick form of scripts/check-hosts."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, ROOT, children, is_alive, running, wait_until

SKIPPED = 77


def quick_check(build=BUILD):
    script = ROOT / "scripts/cluster/hosts.py"
    return [sys.executable, "-B", script, "--quick", "--keep", "runs", build]


def skip_without_hosts(status, errors):
    if status == SKIPPED:
        pytest.skip(errors.strip())


def check(build=BUILD):
    done = subprocess.run(quick_check(build), capture_output=True, text=True, check=False)
    skip_without_hosts(done.returncode, done.stderr)
    return done


def descendants(process):
    return [found for child in children(process) for found in (child, *descendants(child))]


def test_four_hosts_give_the_bits_of_one_rank_and_three_resume_after_a_kill():
    done = check()
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("have the bits of one rank") == 2


def test_the_check_fails_if_one_rank_gives_other_bits():
    """The login host alone runs the reference, and there this solver changes a parameter's bits."""
    Path("other/bin").mkdir(parents=True)
    Path("other/CMakeCache.txt").symlink_to(BUILD / "CMakeCache.txt")
    Path("other/bin/solver").write_text(
        "#!/bin/sh\n"
        '[ "$(hostname)" != login ] || set -- "$@" --set model.viscosity=0.01+1e-15\n'
        f'exec "{BUILD}/bin/solver" "$@"\n'
    )
    Path("other/bin/solver").chmod(0o755)
    done = check("other")
    assert done.returncode == 1
    assert "FAILED: run.h5 differs from one rank's in" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=str)
def test_an_interrupted_check_leaves_no_process(number):
    with running(quick_check()) as script:
        wait_until(lambda: script.poll() is not None or any(Path().glob("runs/*/*/run.h5")))
        if script.poll() is not None:
            errors = script.stderr.read()
            skip_without_hosts(script.returncode, errors)
            pytest.fail(errors)
        started = descendants(script.pid)
        assert len(started) > 4
        script.send_signal(number)
        wait_until(lambda: not any(map(is_alive, started)))
        assert "All checks passed" not in script.stdout.read()
