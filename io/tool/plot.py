"""Draws series files for `onepass plot`: one panel a diagnostic, with runs overlaid."""

import argparse
import itertools
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import h5py
import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

Array = NDArray[np.float64]

FORMATS = (".png", ".svg", ".pdf")
MOST_PANELS = 120
PANEL_INCHES = (4.2, 3.0)
DOTS_AN_INCH = 100
PANEL_WIDTH = round(PANEL_INCHES[0] * DOTS_AN_INCH)
# Fewer than the dots that a panel's labels leave, so that each is drawn.
MAP_COLUMNS, MAP_LINES = 240, 200
BATCH_VALUES = 1 << 20
LONGEST_LABEL = 200
# What a terminal would obey, and what XML cannot hold.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
# These hold an extreme's place and a histogram's leftovers, and are drawn only when named.
SECONDARY = ("axis", "outside")


class PlotError(Exception):
    """A fault in what was asked for."""


@dataclass(frozen=True)
class Quantity:
    """One diagnostic of one run, thinned to what a panel can show."""

    run: str
    name: str
    label: str
    time: Array
    values: Array
    along: str
    coordinates: Array
    logarithmic_bins: bool

    @property
    def is_map(self) -> bool:
        return self.values.ndim > 1 and self.along not in SECONDARY


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda found: " " if found[0] in "\t\n" else "?", text)


def literal(text: str) -> str:
    """Keeps matplotlib from reading text as mathematics, or as a label to leave out."""
    short = text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL] + "..."
    return (" " if text.startswith("_") else "") + printable(short).replace("$", r"\$")


def attribute(dataset: h5py.Dataset, name: str) -> str:
    value = dataset.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def read_rows(dataset: h5py.Dataset, first: int, end: int) -> Array:
    values = np.asarray(dataset[first:end], dtype=np.float64)
    if dataset.dtype.kind == "i":
        values[values < 0] = np.nan
    return values


def stretches(length: int, most: int) -> list[tuple[int, int]]:
    """Cuts range(length) into nearly equal parts."""
    count = min(length, most)
    return [(i * length // count, (i + 1) * length // count) for i in range(count)]


def middles(values: Array, parts: list[tuple[int, int]]) -> Array:
    return np.array([values[first] / 2 + values[end - 1] / 2 for first, end in parts])


def thin_lines(dataset: h5py.Dataset, time: Array) -> tuple[Array, Array]:
    """Keeps the ends, the extremes and a gap of each dot's rows, so no peak is lost."""
    kept: list[int] = []
    values = read_rows(dataset, 0, len(time))
    if len(time) <= 4 * PANEL_WIDTH:
        return time, values
    # Rows need not be evenly spaced in time.
    dots = np.searchsorted(time, np.linspace(time[0], time[-1], PANEL_WIDTH, endpoint=False))
    for first, end in itertools.pairwise(sorted({0, *dots, len(time)})):
        part = values[first:end].reshape(end - first, -1)
        finite = np.isfinite(part)
        kept += [first, end - 1, *(first + finite.argmin(axis=0))]
        kept += [*(first + np.where(finite, part, np.inf).argmin(axis=0))]
        kept += [*(first + np.where(finite, part, -np.inf).argmax(axis=0))]
    rows = np.unique(kept)
    return time[rows], values[rows]


def thin_map(dataset: h5py.Dataset, time: Array, coordinates: Array) -> tuple[Array, Array, Array]:
    """Gives each patch the mean of its finite values, reading a batch of rows at a time."""
    columns = stretches(len(time), MAP_COLUMNS)
    lines = stretches(len(coordinates), MAP_LINES)
    starts = [first for first, _ in lines]
    batch = max(1, BATCH_VALUES // len(coordinates))
    sums, counts = np.zeros((2, len(columns), len(lines)))
    for column, (first, end) in enumerate(columns):
        for row in range(first, end, batch):
            values = read_rows(dataset, row, min(row + batch, end))
            finite = np.isfinite(values)
            sums[column] += np.add.reduceat(values.sum(axis=0, where=finite), starts)
            counts[column] += np.add.reduceat(finite.sum(axis=0), starts)
    means = sums / np.where(counts > 0, counts, np.nan)
    return middles(time, columns), means, middles(coordinates, lines)


def along_of(dataset: h5py.Dataset) -> str:
    return str(dataset.dims[1].keys()[0]) if dataset.ndim > 1 else ""


def read_quantity(run: str, file: h5py.File, name: str, time: Array) -> Quantity:
    dataset = file[name]
    along, coordinates, logarithmic = along_of(dataset), np.empty(0), False
    if along and along not in SECONDARY:
        time, values, coordinates = thin_map(dataset, time, file[along][:])
    else:
        time, values = thin_lines(dataset, time)
    if along == f"{name}_bin":
        widths = np.diff(file[f"{name}_edges"][:])
        logarithmic = bool(widths[-1] > 1.01 * widths[0])
    units = attribute(dataset, "units")
    label = attribute(dataset, "long_name") + (f" [{units}]" if units else "")
    return Quantity(run, name, label.strip(), time, values, along, coordinates, logarithmic)


def read_run(path: str, names: list[str]) -> list[Quantity]:
    """The wanted diagnostics of a finished, running or killed file."""
    with h5py.File(path, "r", swmr=True) as file:
        time = file["time"][:]
        wanted = [
            name
            for name, item in file.items()
            if isinstance(item, h5py.Dataset)
            and (name in names if names else "expression" in item.attrs)
            and (names or along_of(item) not in SECONDARY)
        ]
        check_panels(len(wanted))
        return [read_quantity(path, file, name, time) for name in wanted]


def check_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise PlotError(f"{count} panels are too many; name at most {MOST_PANELS}")


def suits_log(values: Array) -> bool:
    """A logarithmic scale would hide negative values."""
    return bool(np.any(values > 0) and not np.any(values < 0))


def draw_lines(axes: Axes, runs: list[Quantity], files: list[str], *, log: bool) -> None:
    styles = ("-", "--", "-.", ":")
    log = log and suits_log(np.concatenate([run.values.ravel() for run in runs]))
    for run in runs:
        number = files.index(run.run)
        lines = axes.plot(
            run.time,
            run.values,
            linestyle=styles[number % len(styles)],
            marker="o" if len(run.time) == 1 else "",
        )
        if len(lines) == 1:
            lines[0].set(color=f"C{number % 10}", label=literal(run.run))
        else:
            parts = "xyz" if run.along == "axis" else ("below", "above", "NaN")
            for line, part in zip(lines, parts, strict=True):
                line.set(label=part)
    if log:
        axes.set_yscale("log", nonpositive="mask")
    axes.set(title=literal(runs[0].name), ylabel=literal(runs[0].label))
    axes.grid(alpha=0.3)
    if len(files) > 1 or runs[0].values.ndim > 1:
        axes.legend(fontsize="x-small")


def draw_map(axes: Axes, run: Quantity, *, log: bool, named: bool) -> None:
    time, values = run.time, run.values.T
    axes.set(title=literal(run.name + (f" ({run.run})" if named else "")))
    axes.set(ylabel="value" if run.along.endswith("_bin") else literal(run.along))
    if values.size == 0:
        return
    if len(time) == 1:  # One row has no width of its own.
        time, values = np.array([time[0] - 0.5, time[0] + 0.5]), np.repeat(values, 2, axis=1)
    mesh = axes.pcolormesh(
        time,
        run.coordinates,
        values,
        shading="nearest",
        norm=LogNorm() if log and suits_log(values) else None,
        rasterized=True,
    )
    if run.logarithmic_bins:
        axes.set(yscale="log", ylim=(run.coordinates[0], run.coordinates[-1]))
    label = run.label or ("cells" if run.along.endswith("_bin") else "")
    axes.figure.colorbar(mesh, ax=axes, label=literal(label))


def gather_panels(files: list[str], names: list[str]) -> list[list[Quantity]]:
    """Lines of one name share a panel; each heat map has its own."""
    panels: dict[tuple[str, str], list[Quantity]] = {}
    for path in files:
        for quantity in read_run(path, names):
            key = (quantity.name, path if quantity.is_map else "")
            panels.setdefault(key, []).append(quantity)
    if not panels:
        raise PlotError("there are no diagnostics to draw")
    check_panels(len(panels))
    order = names or [name for name, _ in panels]
    return sorted(panels.values(), key=lambda runs: order.index(runs[0].name))


def draw(files: list[str], names: list[str], image: str, *, log: bool) -> None:
    if Path(image).suffix.lower() not in FORMATS:
        raise PlotError(f"the picture's name must end in {', '.join(FORMATS)}")
    panels = gather_panels(files, names)
    columns = min(len(panels), max(3, math.ceil(math.sqrt(len(panels)))))
    rows = math.ceil(len(panels) / columns)
    width, height = PANEL_INCHES
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    for number, runs in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, number, xlabel="time")
        if runs[0].is_map:
            draw_map(axes, runs[0], log=log, named=len(files) > 1)
        else:
            draw_lines(axes, runs, files, log=log)
    figure.savefig(image, dpi=DOTS_AN_INCH)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--file", action="append", required=True)
    parser.add_argument("--name", action="append", default=[])
    parser.add_argument("--output", required=True)
    parser.add_argument("--log", action="store_true")
    options = parser.parse_args()
    matplotlib.rcParams["text.usetex"] = False  # A matplotlibrc could hand labels to LaTeX.
    try:
        draw(options.file, options.name, options.output, log=options.log)
    except (PlotError, OSError) as error:
        print(f"onepass: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, PlotError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
