"""Each limit of docs/input.md is reached, and one step past it is refused, under a memory cap."""

import pytest
from capped import call_capped
from harness import command, message

START = """\
grid: {cells: 4, order: 2}
model: {name: advection_diffusion}
initial: {a: x}
time: {steps: 0, dt: 1}
"""
SMALL = START + "diagnostics:\n  d: sum(a)\n"


def check(text, status=0, mebibytes=512):
    return call_capped(*command(text, "--check"), mebibytes=mebibytes, status=status)


def lines(form, count):
    return "".join(form.format(i=i, next=i + 1) + "\n" for i in range(count))


def of_size(size):
    return SMALL + "#" * (size - len(SMALL))


def nested(depth):
    """The root and `diagnostics` are two levels, and each merge is one more."""
    return START + "diagnostics: " + "{<<: " * (depth - 2) + "{d: sum(a)" + "}" * (depth - 1)


def with_aliases(mebibytes):
    """A text of just under 1 MiB, so many times in all."""
    first = f"  d: {{value: sum(a), description: &text {'w' * ((1 << 20) - 1024)}}}\n"
    return f"{START}diagnostics:\n{first}" + lines(
        "  d{i}: {{value: d, description: *text}}", mebibytes - 1
    )


def outputs(count):
    return SMALL + "output:\n" + lines("  - {{file: f{i}.h5, diagnostics: [d]}}", count)


def diagnostics(count):
    return START + "diagnostics:\n" + lines("  d{i}: sum(a + {i})", count)


def definitions(count):
    """The scalar, its five built-ins and `d` count too."""
    return SMALL + "constants:\n" + lines("  c{i}: {i}", count - 7)


def one(expression):
    return f"{START}diagnostics:\n  d: {expression}\n"


def passes(count):
    return one("max(a)") + lines("  m{i}: max(a - m{next})", count - 1) + f"  m{count - 1}: d\n"


def operations(count):
    """A load, and then a chain of sines."""
    fields = "fields:\n" + lines("  f{next}: " + "sin(" * 10 + "f{i}" + ")" * 10, count // 10 - 1)
    last = "sin(" * (count % 10 + 9) + f"f{count // 10 - 1}" + ")" * (count % 10 + 9)
    return one(f"max({last})") + fields + "  f0: a\n"


def subexpressions(thousands):
    """Each '+a' makes one, and the rest of a line six."""
    sums = lines("  d{i}: max(a*{next}" + "+a" * 994 + ")", thousands)
    return START + "diagnostics:\n" + sums


def histograms(count):
    """Each takes half a MiB, with its three counts of cells outside."""
    each = "  h{i}: histogram(a, bins=65533, min=0, max={next})"
    return START + "diagnostics:\n" + lines(each, count)


def on_grid(cells):
    return SMALL.replace("cells: 4", f"cells: {cells}")


LIMITS = {
    "bytes": (of_size, 4 << 20, "4 MiB"),
    "aliases": (with_aliases, 32, "32 MiB"),
    "nesting": (nested, 32, "32 deep"),
    "outputs": (outputs, 64, "64 outputs"),
    "diagnostics": (diagnostics, 10000, "10000"),
    "definitions": (definitions, 30000, "30000"),
    "name": (lambda n: SMALL + f"  {'n' * n}: d\n", 200, "200"),
    "brackets": (lambda n: one("(" * n + "1" + ")" * n), 200, "200 deep"),
    "passes": (passes, 64, "64 deep"),
    "reach": (lambda n: one("sum(" + "ddx(" * n + "a" + ")" * (n + 1)), 32, "32 cells"),
    "bins": (lambda n: one(f"histogram(a, bins={n}, min=0, max=1)"), 65536, "65536"),
    "cells along an axis": (lambda n: on_grid([n, 1, 1]), 2**30, "2^30"),
    "cells in all": (lambda n: on_grid([2**20, 2**20, n]), 2**13, "2^53"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_reached_and_not_passed(name):
    make, most, cause = LIMITS[name]
    assert "The input is valid" in check(make(most)).stdout
    assert cause in message(check(make(most + 1), status=2))


@pytest.mark.parametrize(
    ("make", "most", "cause"),
    [
        (operations, 100000, "100000"),
        (subexpressions, 1000, "1000000"),
        (histograms, 256, "128 MiB"),
    ],
)
def test_a_limit_on_the_plan_holds_to_a_thousandth_or_one(make, most, cause):
    """What the plan adds of its own counts too."""
    margin = max(1, most // 1000)
    assert "The input is valid" in check(make(most - margin), mebibytes=1024).stdout
    assert cause in message(check(make(most + margin), status=2, mebibytes=1024))


ROOM = (4 << 20) - 100
FAR_PAST = {
    "lists": ("a: " + "[" * ROOM, "deep"),
    "mappings": ("a: " + "{a: " * (ROOM // 4), "deep"),
    "block lists": ("- " * (ROOM // 2), "deep"),
    "values": ("a: [" + "1," * (ROOM // 2) + "]", "32 MiB"),
    "values in one line": ("[" + "1," * (ROOM // 2) + "]", "32 MiB"),
    "aliases": ("l0: &l0 [x]\n" + lines("l{next}: &l{next} [*l{i}, *l{i}, *l{i}]", 30), "aliases"),
}


@pytest.mark.parametrize("name", FAR_PAST)
def test_far_past_a_limit_is_refused_in_little_memory(name):
    text, cause = FAR_PAST[name]
    assert cause in message(check(text, status=2))
