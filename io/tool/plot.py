"""`onepass plot`: one panel a diagnostic, with the lines of several runs overlaid."""

import argparse
import math
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from plot_drawing import draw_lines, draw_patches, printable
from plot_reading import Choice, Diagnostic, Kind, PlotError, Quantity, open_series, wanted_in

FORMATS = (".png", ".svg", ".pdf")
MOST_PANELS = 120
PANEL_INCHES = (4.2, 3.0)
DOTS_AN_INCH = 100
# Up to this many panels, a picture with an image in it has twice the dots.
MOST_FINE_PANELS = 30
LINES = (Kind.HISTORY, Kind.CURVE)


def check_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise PlotError(f"{count} panels are too many; name at most {MOST_PANELS}")


def read_place(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    try:
        if math.isfinite(float(number)):
            return name.strip(), float(number)
    except ValueError:
        pass
    raise PlotError(f"--at takes a dimension and a number, as in y=0.5, not '{text}'")


def last_common_time(files: list[str]) -> float | None:
    ends: list[float] = []
    for path in files:
        with open_series(path) as file:
            ends += list(file["time"][-1:])
    return min(ends) if len(ends) > 1 else None


def gather_panels(files: list[str], names: list[str], choice: Choice) -> list[list[Quantity]]:
    """Lines of one name share a panel; each heat map and image has its own."""
    panels: dict[object, list[Quantity]] = {}
    dimensions = set()
    for path in files:
        with open_series(path) as file:
            time = file["time"][:]
            wanted = wanted_in(file, names)
            check_panels(len(wanted))
            for name in wanted:
                diagnostic = Diagnostic(path, file, name, choice)
                dimensions |= {axis.name for axis in diagnostic.all_axes}
                for part in diagnostic.quantities(time):
                    key = (name, part.axes[0].name) if part.kind in LINES else len(panels)
                    panels.setdefault(key, []).append(part)
                    check_panels(len(panels))
    if not panels:
        raise PlotError("there are no diagnostics to draw")
    for name in choice.places.keys() - dimensions:
        known = f"; they have {', '.join(sorted(dimensions))}" if dimensions else ""
        raise PlotError(f"--at: none of these diagnostics has a dimension '{name}'{known}")
    order = names or [parts[0].name for parts in panels.values()]
    return sorted(panels.values(), key=lambda parts: order.index(parts[0].name))


def draw(panels: list[list[Quantity]], files: list[str], image: str, log: bool | None) -> None:
    columns = min(len(panels), max(3, math.ceil(math.sqrt(len(panels)))))
    rows = math.ceil(len(panels) / columns)
    width, height = PANEL_INCHES
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    firsts = [parts[0] for parts in panels]
    for number, (first, parts) in enumerate(zip(firsts, panels, strict=True), start=1):
        axes = figure.add_subplot(rows, columns, number)
        if first.kind in LINES:
            draw_lines(axes, parts, files, log)
        else:
            alike = [part for part in firsts if (part.name, part.kind) == (first.name, first.kind)]
            draw_patches(axes, first, alike, log, named=len(files) > 1)
    fine = len(panels) <= MOST_FINE_PANELS and any(part.kind is Kind.IMAGE for part in firsts)
    figure.savefig(image, dpi=DOTS_AN_INCH * (2 if fine else 1))


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--file", action="append", required=True)
    parser.add_argument("--name", action="append", default=[])
    parser.add_argument("--time", action="append", default=[], type=float)
    parser.add_argument("--at", action="append", default=[])
    parser.add_argument("--output", required=True)
    parser.add_argument("--log", action="store_const", const=True)
    parser.add_argument("--linear", action="store_const", const=False, dest="log")
    parser.add_argument("--over-time", action="store_true")
    options = parser.parse_args(words)
    files = list(dict.fromkeys(options.file))
    matplotlib.rcParams["text.usetex"] = False  # A matplotlibrc could hand labels to LaTeX.
    try:
        if Path(options.output).suffix.lower() not in FORMATS:
            raise PlotError(f"the picture's name must end in {', '.join(FORMATS)}")
        if any(math.isnan(time) for time in options.time):
            raise PlotError("--times takes numbers, not nan")
        places = dict(read_place(text) for text in options.at)
        choice = Choice(
            options.time, last_common_time(files), places, options.over_time, options.log is False
        )
        draw(gather_panels(files, options.name, choice), files, options.output, options.log)
    except (PlotError, OSError) as error:
        print(f"onepass: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, PlotError) else 1
    return 0
