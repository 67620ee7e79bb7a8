"""Follows docs/tutorial.md as a reader would, taking each command and listing from the page."""

import re
import shlex
import sys
from pathlib import Path

from harness import BIN, ROOT, call, launcher

PAGE = (ROOT / "docs/tutorial.md").read_text()
SECTIONS = PAGE.split("\n## ")  # Section n of the page is item n.
FOLDER = Path("build/tutorial")


def blocks(text: str, language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def make_checkout() -> None:
    """Makes the current folder look like a repository that is already built."""
    FOLDER.mkdir(parents=True)
    Path("build/bin").symlink_to(BIN)
    Path("examples").symlink_to(ROOT / "examples")
    Path("scripts").mkdir()
    Path("scripts/run").write_text("#!/bin/sh\n")
    Path("scripts/run").chmod(0o755)


def save_listings(section: int) -> None:
    for listing in blocks(SECTIONS[section], "yaml"):
        with (FOLDER / "spot.yaml").open("a") as file:
            file.write(listing)
    for listing in blocks(SECTIONS[section], "python"):
        (FOLDER / "upwind.py").write_text(listing)


def plain(output: str) -> str:
    """Drops spacing, and the sparklines, whose round-off depends on the machine's `exp`."""
    return " ".join(re.sub("[▁-█]", "", output).split())


def run(command: str, shown: str) -> None:
    """The command must print what the page shows, where `...` stands for any text."""
    programs = {"mpirun": launcher(2)[0], "python3": sys.executable}
    program, arguments = command.split(" ", 1)
    line = f"{shlex.quote(programs.get(program, program))} {arguments}"
    script = blocks(SECTIONS[0], "sh")[0] + line
    status = 1 if command.endswith("# Exits with status 1.") else 0
    done = call("bash", "-ec", script, status=status)
    pattern = ".*".join(re.escape(part.strip()) for part in plain(shown).split("..."))
    printed = done.stderr + done.stdout
    assert re.search(pattern, plain(printed)), f"{command} printed:\n{printed}"


def follow(section: int) -> None:
    save_listings(section)
    for session in blocks(SECTIONS[section], "console"):
        for entry in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
            run(*entry.split("\n", 1))


def says(section: int, words: str) -> bool:
    return words in " ".join(SECTIONS[section].split())
