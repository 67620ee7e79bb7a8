"""Draws series files for `onepass plot`: one panel a diagnostic, with runs overlaid."""

import argparse
import difflib
import math
import sys
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

Array = NDArray[np.float64]

FORMATS = (".png", ".svg", ".pdf")
MOST_PANELS = 120
MOST_MAP_ROWS = 2000
# These hold an extreme's place and a histogram's leftovers, and are drawn only when named.
SECONDARY = ("axis", "outside")


class PlotError(Exception):
    """A fault in what was asked for."""


@dataclass(frozen=True)
class Quantity:
    """One diagnostic of one run."""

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


def literal(text: str) -> str:
    """Keeps matplotlib from reading text as mathematics."""
    return text.replace("$", r"\$")


def read_quantity(run: str, file: h5py.File, name: str, time: Array) -> Quantity:
    dataset = file[name]
    values = np.asarray(dataset[: len(time)], dtype=np.float64)
    if dataset.dtype.kind == "i":
        values[values < 0] = np.nan
    along, coordinates, logarithmic = "", np.empty(0), False
    if dataset.ndim > 1:
        along = dataset.dims[1].keys()[0]
        coordinates = file[along][:]
    if along == f"{name}_bin":
        widths = np.diff(file[f"{name}_edges"][:])
        logarithmic = bool(widths[-1] > 1.01 * widths[0])
    units = dataset.attrs.get("units", "")
    label = dataset.attrs.get("long_name", "") + (f" [{units}]" if units else "")
    return Quantity(run, name, label.strip(), time, values, along, coordinates, logarithmic)


def read_run(path: str, names: list[str]) -> tuple[list[Quantity], list[str]]:
    """The wanted diagnostics of a finished, running or killed file, and all its names."""
    with h5py.File(path, "r", swmr=True) as file:
        time = file["time"][:]
        known = [
            name
            for name, item in file.items()
            if isinstance(item, h5py.Dataset) and "expression" in item.attrs
        ]
        found = [read_quantity(path, file, n, time) for n in known if not names or n in names]
    return [q for q in found if names or q.along not in SECONDARY], known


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
    rows = slice(None, None, max(1, len(run.time) // MOST_MAP_ROWS))
    values = np.where(np.isfinite(run.values[rows]), run.values[rows], np.nan).T
    axes.set(title=literal(run.name + (f" ({run.run})" if named else "")))
    axes.set(ylabel="value" if run.along.endswith("_bin") else run.along)
    if values.size == 0:
        return
    time = run.time[rows]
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
    known: list[str] = []
    for path in files:
        quantities, present = read_run(path, names)
        known += present
        for quantity in quantities:
            key = (quantity.name, path if quantity.is_map else "")
            panels.setdefault(key, []).append(quantity)
    for name in names:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0)
            hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
            raise PlotError(f"no file has a diagnostic {name!r}{hint}")
    if not panels:
        raise PlotError("there are no diagnostics to draw")
    if len(panels) > MOST_PANELS:
        raise PlotError(f"{len(panels)} panels are too many; name at most {MOST_PANELS}")
    order = names or known
    return sorted(panels.values(), key=lambda runs: order.index(runs[0].name))


def draw(files: list[str], names: list[str], image: str, *, log: bool) -> None:
    if Path(image).suffix.lower() not in FORMATS:
        raise PlotError(f"the picture's name must end in {', '.join(FORMATS)}")
    panels = gather_panels(files, names)
    columns = min(len(panels), max(3, math.ceil(math.sqrt(len(panels)))))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(4.2 * columns, 3.0 * rows), layout="constrained")
    for number, runs in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, number, xlabel="time")
        if runs[0].is_map:
            draw_map(axes, runs[0], log=log, named=len(files) > 1)
        else:
            draw_lines(axes, runs, files, log=log)
    figure.savefig(image, dpi=100)


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--file", action="append", required=True)
    parser.add_argument("--name", action="append", default=[])
    parser.add_argument("--output", required=True)
    parser.add_argument("--log", action="store_true")
    options = parser.parse_args()
    try:
        draw(options.file, options.name, options.output, log=options.log)
    except (PlotError, OSError) as error:
        print(f"onepass: {error}", file=sys.stderr)
        return 2 if isinstance(error, PlotError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
