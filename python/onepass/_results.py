"""Splits a row into numbers and arrays, with the names and shapes that they have in a series."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._native import Layout

Sink = Callable[[int, float, dict[str, Any]], object]


class Results:
    """Where each column lies in a row, and the scales of its dimensions."""

    def __init__(self, layouts: Iterable[Layout]) -> None:
        self.scales: dict[str, Any] = {}
        self.columns: dict[str, tuple[int, tuple[int, ...], bool]] = {}
        start = 0
        for layout in layouts:
            for name, integer, values in layout.scales():
                self.scales[name] = np.frombuffer(values).astype(np.int64 if integer else float)
            for name, integer, scales in layout.columns():
                shape = tuple(len(self.scales[scale]) for scale in scales)
                self.columns.setdefault(name, (start, shape, integer))
                start += math.prod(shape)

    def read(self, row: bytearray, names: Iterable[str]) -> dict[str, Any]:
        numbers = memoryview(row).cast("d")
        values: dict[str, Any] = {}
        for name in names:
            start, shape, integer = self.columns[name]
            if shape:
                array = np.frombuffer(row, float, math.prod(shape), 8 * start).reshape(shape)
                values[name] = array.astype(np.int64 if integer else float)
            else:
                values[name] = int(numbers[start]) if integer else numbers[start]
        return values

    def read_all(self, row: bytearray) -> dict[str, Any]:
        """Every column and every scale."""
        return self.read(row, self.columns) | {n: line.copy() for n, line in self.scales.items()}


def callbacks_for(
    sink: Sink,
) -> tuple[Callable[[Layout], None], Callable[[int, float, bytearray], None]]:
    """Wraps an output's function. The library calls one result with the layout, one with rows."""
    results = Results([])

    def open_with(layout: Layout) -> None:
        nonlocal results
        results = Results([layout])

    def append(step: int, time: float, row: bytearray) -> None:
        sink(step, time, results.read(row, results.columns))

    return open_with, append
