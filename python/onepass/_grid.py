"""Makes a C++ service from the keywords that describe a grid."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from . import _arguments as read
from ._native import Host, InputError
from ._ranks import Ranks

# What differs from cell to cell or from step to step, and so cannot shape the grid.
VARYING = re.compile(r"\b([id]?[xyz]|dV|t|dt|step|level|random)\b")
AT_START = (0, 0.0, 0.0, False, False)
COORDINATES = ("cartesian", "cylindrical", "spherical")


class Shape(NamedTuple):
    """Keywords of Service, not yet checked."""

    lower: Any
    upper: Any
    periodic: Any
    faces: Any
    centres: Any
    coordinates: Any
    volume: Any
    refinement: Any


class Options(NamedTuple):
    order: Any
    partial: Any
    make_ghosts: Any
    backend: Any
    sums: Any


def evaluate(key: str, text: str, constants: Mapping[str, str], s: str, count: int) -> list[float]:
    """An expression's values at `count` points, where `s`, if given, is an expression of ix."""

    def varying(words: str) -> list[str]:
        return [word for word in VARYING.findall(words) if word not in constants]

    if varying(text):
        raise InputError(f"{key}: it may use constants{s and ' and s'}, not {varying(text)[0]}")
    line = Host(None, (count, 1, 1), (0, 0, 0), (1, 1, 1), 2, False, 1, 0)
    values = np.empty(count)
    try:
        for name, value in constants.items():
            if not varying(value):
                line.add_constant(name, value)
        if s:
            line.add_derived_field("s", s)
        line.tabulate(text, (0, 0, 0), (count, 1, 1), AT_START, values)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
    return list(values)


def points(key: str, given: Any, cells: list[int], constants: Mapping[str, str]) -> list[Any]:
    """The faces or the centres of each axis; none for an axis that is not named."""
    given = read.mapping(key, given)
    for axis in given:
        read.choice(key, axis, tuple("xyz"))
    offset, more = (0, 1) if key == "faces" else (0.5, 0)
    lines = []
    for axis, count in zip("xyz", cells, strict=True):
        label, line = f"{key}[{axis!r}]", given.get(axis)
        if isinstance(line, str):
            line = evaluate(label, line, constants, f"(ix + {offset})/{count}", count + more)
        elif line is not None and (not read.is_list(line) or len(line) == 0):
            raise read.refuse(label, "a list of numbers, or an expression of s", line)
        line = [] if line is None else line.tolist() if hasattr(line, "tolist") else line
        lines.append([read.real(label, point) for point in line])
    return lines


def ratios(given: Any, axes: str) -> list[list[int]]:
    levels = [] if given is None else given if read.is_list(given) else [given]
    return [read.per_axis("refinement", level, axes, read.whole, 1) for level in levels]


def make_host(
    ranks: Ranks,
    cells: list[int],
    axes: str,
    constants: Mapping[str, str],
    shape: Shape,
    options: Options,
) -> Host:
    """Collective."""

    def number(key: str, value: Any) -> float:
        is_text = isinstance(value, str)
        return evaluate(key, value, constants, "", 1)[0] if is_text else read.real(key, value)

    def read_grid() -> Callable[[], Host]:
        return partial(
            Host,
            ranks.handle,
            cells,
            read.per_axis("lower", shape.lower, axes, number, 0.0),
            read.per_axis("upper", shape.upper, axes, number, 1.0),
            read.whole("order", options.order, 2, 8),
            read.flag("partial", options.partial),
            read.choice("backend", options.backend, ("auto", "cpu", "cuda")),
            read.choice("sums", options.sums, ("reproducible", "fast")),
        )

    def set_geometry() -> None:
        periodic = read.per_axis("periodic", shape.periodic, axes, read.flag, True)
        host.set_geometry(
            None if shape.periodic is None else periodic,
            points("faces", shape.faces, cells, constants),
            points("centres", shape.centres, cells, constants),
            read.choice("coordinates", shape.coordinates, COORDINATES),
            "" if shape.volume is None else read.expression("volume", shape.volume),
            ratios(shape.refinement, axes),
            read.flag("make_ghosts", options.make_ghosts),
        )

    host = ranks.together(read_grid)()
    ranks.together(set_geometry)
    return host
