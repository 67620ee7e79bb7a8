"""Draws a plot's panels with matplotlib."""

import math
import re

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from ._plot_data import LINES, Array, Axis, Kind, Quantity

PANEL_INCHES = (4.2, 3.0)
DPI = 100
# A figure that has an image, and no more panels than this, is saved at twice the DPI.
MOST_FINE_PANELS = 30
LONGEST_LABEL = 200
# Control characters, which a terminal would obey, and characters that XML cannot hold.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
STYLES = ("-", "--", "-.", ":")
# A spectrum's empty shells hold round-off, some 32 decades under its peak.
SPECTRUM_FLOOR = 1e-16
# A map keeps its proportions unless one side is this many times the other.
LONGEST_ASPECT = 8


def printable(text: str) -> str:
    return UNPRINTABLE.sub(lambda found: " " if found[0] in "\t\n" else "?", text)


def literal(text: str) -> str:
    """Keeps matplotlib from reading text as mathematics, or as a label to leave out."""
    short = text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL] + "..."
    return (" " if text.startswith("_") else "") + printable(short).replace("$", r"\$")


def joined(*parts: str) -> str:
    return literal(", ".join(part for part in parts if part))


def time_label(part: Quantity) -> str:
    return "" if part.time is None else f"t = {part.time:.4g}"


def finite_values(parts: list[Quantity]) -> Array:
    return np.concatenate([part.values[np.isfinite(part.values)] for part in parts])


def log_range(parts: list[Quantity], log: bool | None) -> tuple[float, float] | None:
    """The range of a logarithmic scale, or None if none is wanted or some value is negative."""
    values = finite_values(parts)
    if not (parts[0].spans_decades if log is None else log):
        return None
    if not np.any(values > 0) or np.any(values < 0):
        return None
    floor = SPECTRUM_FLOOR if any(axis.name == "k" for axis in parts[0].axes) else 0
    return values[values > floor * values.max()].min(), values.max()


def is_logarithmic(axis: Axis, log: bool | None) -> bool:
    return log is not False and axis.logarithmic


def components_of(parts: list[Quantity]) -> list[str]:
    """The components that share a panel, each of which has its own colour, if there are several."""
    components = list(dict.fromkeys(part.component for part in parts))
    return components if len(components) > 1 else []


def draw_histories(axes: Axes, parts: list[Quantity], files: list[str]) -> None:
    components = components_of(parts)
    for part in parts:
        number = files.index(part.run)
        lines = axes.plot(
            part.axes[0].centres,
            part.values,
            linestyle=STYLES[number % len(STYLES)],
            marker="o" if len(part.values) == 1 else "",
        )
        if len(lines) == 1:
            colour = components.index(part.component) if components else number
            run = part.run if len(files) > 1 or not components else ""
            lines[0].set(color=f"C{colour % 10}", label=joined(run, part.component))
        else:
            labels = "xyz" if part.axes[1].name == "axis" else ("below", "above", "NaN")
            for line, label in zip(lines, labels, strict=True):
                line.set(label=joined(label, part.component))
    if len(files) > 1 or parts[0].values.ndim > 1 or components:
        axes.legend(fontsize="x-small")


def draw_curves(axes: Axes, parts: list[Quantity], files: list[str], log: bool | None) -> None:
    """Each run has its own line style. Colours show the component, or else the time or the run."""
    # A time mean has no values before its from=.
    parts = [part for part in parts if np.isfinite(part.values).any()] or parts
    components = components_of(parts)
    for number, run in enumerate(files):
        own = [part for part in parts if part.run == run]
        for order, part in enumerate(own):
            finite = np.pad(np.isfinite(part.values), 1)
            shade = matplotlib.colormaps["viridis"](0.85 * (1 - order / max(len(own) - 1, 1)))
            colour = components.index(part.component) if components else number
            alone = finite[1:-1] & ~finite[:-2] & ~finite[2:]  # No line would show these.
            axes.plot(
                part.axes[0].centres,
                part.values,
                linestyle=STYLES[number % len(STYLES)],
                marker="." if alone.any() else "",
                markevery=list(alone),
                color=shade if len(own) > 1 and not components else f"C{colour % 10}",
                label=joined(run if len(files) > 1 else "", part.component, time_label(part)),
            )
    if is_logarithmic(parts[0].axes[0], log):
        axes.set_xscale("log")
    axes.legend(fontsize="x-small")


def draw_lines(axes: Axes, parts: list[Quantity], files: list[str], log: bool | None) -> None:
    first = parts[0]
    if first.kind is Kind.HISTORY:
        draw_histories(axes, parts, files)
    else:
        draw_curves(axes, parts, files, log)
    if span := log_range(parts, log):
        axes.set_yscale("log", nonpositive="mask")
        if first.axes[0].name == "k":
            axes.set_ylim(span[0] / 3, span[1] * 3)
    places = " or ".join(dict.fromkeys(part.place for part in parts))
    axes.set(title=joined(first.name, places), ylabel=literal(first.label))
    axes.set(xlabel=literal(first.axes[0].label))
    axes.grid(alpha=0.3)


def colours(alike: list[Quantity], log: bool | None) -> tuple[Normalize, str]:
    """Values that are well spread on both sides of 0 get a diverging palette, white at 0."""
    if span := log_range(alike, log):
        return LogNorm(*span), "viridis"
    values = finite_values(alike)
    least, greatest = (values.min(), values.max()) if values.size else (0, 1)
    reach = max(-least, greatest)
    if min(-least, greatest) > 0.1 * reach:
        return Normalize(-reach, reach), "RdBu_r"
    return Normalize(least, greatest), "viridis"


def draw_patches(
    axes: Axes, part: Quantity, alike: list[Quantity], log: bool | None, *, named: bool
) -> None:
    """Panels that are `alike` get the same colours, so that they can be compared."""
    across, up = part.axes
    norm, palette = colours(alike, log)
    mesh = axes.pcolormesh(
        across.edges, up.edges, part.values.T, norm=norm, cmap=palette, rasterized=True
    )
    for letter, axis in zip("xy", part.axes, strict=True):
        axes.set(**{f"{letter}label": literal(axis.label)})
        if is_logarithmic(axis, log):
            axes.set(**{f"{letter}scale": "log", f"{letter}lim": axis.edges[[0, -1]]})
    width, height = float(np.ptp(across.edges)), float(np.ptp(up.edges))
    thickness = 0.04
    is_map = {across.name, up.name} <= set("xyz")
    if is_map and max(width, height) < LONGEST_ASPECT * min(width, height):
        axes.set_aspect("equal")
        thickness *= max(1.0, height / width)
    # An inset bar is as tall as its image, even where that keeps its proportions.
    bar = axes.inset_axes((1 + thickness, 0, thickness, 1)) if part.kind is Kind.IMAGE else None
    title = joined(
        part.name + part.component + (f" ({part.run})" if named else ""),
        part.place,
        time_label(part),
    )
    axes.set_title(title, fontsize="large" if len(title) < 32 else "small")
    axes.figure.colorbar(mesh, ax=axes, cax=bar, label=literal(part.label))


def draw(
    panels: list[list[Quantity]], files: list[str], log: bool | None, output: str | None
) -> Figure:
    columns = min(len(panels), max(3, math.ceil(math.sqrt(len(panels)))))
    rows = math.ceil(len(panels) / columns)
    width, height = PANEL_INCHES
    firsts = [parts[0] for parts in panels]
    with matplotlib.rc_context({"text.usetex": False}):  # A file's labels must not reach LaTeX.
        figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
        for number, (first, parts) in enumerate(zip(firsts, panels, strict=True), start=1):
            axes = figure.add_subplot(rows, columns, number)
            if first.kind in LINES:
                draw_lines(axes, parts, files, log)
            else:
                alike = [
                    p
                    for p in firsts
                    if (p.name, p.component, p.kind) == (first.name, first.component, first.kind)
                ]
                draw_patches(axes, first, alike, log, named=len(files) > 1)
        if output is not None:
            fine = len(panels) <= MOST_FINE_PANELS and any(p.kind is Kind.IMAGE for p in firsts)
            figure.savefig(output, dpi=DPI * (2 if fine else 1))
    return figure
