"""Runs a program with a cap on its memory."""

import os
import re
import resource

from harness import BUILD, call

# AddressSanitizer reserves terabytes, so there the cap is its own, on the memory in use.
SANITIZED = re.search(
    r"^ONEPASS_SANITIZE:\w+=(on|1|true|yes)$", (BUILD / "CMakeCache.txt").read_text(), re.I | re.M
)


def call_capped(*words, mebibytes, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes << 20, mebibytes << 20))

    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    env["ASAN_OPTIONS"] += f":hard_rss_limit_mb={4 * mebibytes}"
    return call(*words, env=env, preexec_fn=None if SANITIZED else cap, **options)
