"""Cuts a row's values into numbers and arrays, named and shaped as a series' datasets are."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ._native import Layout

Sink = Callable[[int, float, dict[str, Any]], object]


class Results:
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
        """With the scales."""
        return self.read(row, self.columns) | {n: line.copy() for n, line in self.scales.items()}


def callbacks_for(
    sink: Sink,
) -> tuple[Callable[[Layout], None], Callable[[int, float, bytearray], None]]:
    """What the library calls for an output's function: once with its layout, then with each row."""
    results = Results([])

    def open_with(layout: Layout) -> None:
        nonlocal results
        results = Results([layout])

    def append(step: int, time: float, row: bytearray) -> None:
        sink(step, time, results.read(row, results.columns))

    return open_with, append
