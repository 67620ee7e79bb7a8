"""Plots series files, with one panel for each diagnostic.

The `onepass plot` command runs this module too, so nothing that it imports may need the compiled
module or xarray.
"""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from . import _arguments as read
from ._errors import InputError
from ._plot_data import LINES, SECONDARY, Diagnostic, Quantity, Selection
from ._series import Series, suggestion

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".png", ".svg", ".pdf")
MOST_PANELS = 120


def plot(
    files: Sequence[read.Path] | read.Path,
    names: Sequence[str] | str = (),
    *,
    output: read.Path | None = None,
    times: Sequence[float] | float = (),
    at: Mapping[str, float] | None = None,
    over_time: bool = False,
    log: bool | None = None,
) -> "Figure":
    """Draws the named diagnostics of one or more series, or all of them, and returns the figure.

    `output` also saves it, as .png, .svg or .pdf. `times` takes arrays from the rows nearest those
    times, and `at={"y": 0.5}` takes the entry nearest a coordinate. `over_time` draws profiles,
    PDFs and spectra as heat maps. `log` makes all scales logarithmic if True, and linear if False.
    """
    from ._plot_drawing import draw

    runs = list(dict.fromkeys(os.fsdecode(read.path("files", f)) for f in read.as_list(files)))
    picture = None if output is None else os.fsdecode(read.path("output", output))
    if picture is not None and Path(picture).suffix.lower() not in FORMATS:
        raise InputError(f"the picture's name must end in {', '.join(FORMATS)}")
    targets = [read.real("times", time) for time in read.as_list(times)]
    places = {name: read.real("at", value) for name, value in read.mapping("at", at).items()}
    for key, numbers in (("times", targets), ("at", list(places.values()))):
        if any(map(math.isnan, numbers)):
            raise InputError(f"{key} takes numbers, not nan")
    log = None if log is None else read.flag("log", log)
    selection = Selection(targets or last_common_time(runs), places, over_time, linear=log is False)
    return draw(gather_panels(runs, read.texts("names", names), selection), runs, log, picture)


def last_common_time(runs: list[str]) -> list[float]:
    """The last time that all runs reach, as a list that is empty unless there are several."""
    ends: list[float] = []
    for run in runs:
        with Series(run) as series:
            ends += list(series.time[-1:])
    return [min(ends)] if len(ends) > 1 else []


def is_of_a_row(series: Series, name: str) -> bool:
    """Whether a dataset is the coordinate or the id that goes with another diagnostic."""
    owner, _, suffix = name.rpartition("_")
    if suffix not in ("x", "y", "z", "id") or owner not in series.datasets:
        return False
    return series.attributes(owner).get("definition") == series.attributes(name).get("definition")


def default_names(series: Series) -> list[str]:
    return [
        name
        for name, dataset in series.datasets.items()
        if "expression" in dataset.attrs
        and not set(series.dimensions(name)) & set(SECONDARY)
        and not is_of_a_row(series, name)
    ]


def gather_panels(runs: list[str], names: list[str], selection: Selection) -> list[list[Quantity]]:
    """Lines of one diagnostic share a panel. Each heat map and image has its own."""
    panels: dict[object, list[Quantity]] = {}
    known: set[str] = set()
    dimensions = set()
    for run in runs:
        with Series(run) as series:
            known.update(series.datasets)
            wanted = list(
                filter(series.is_diagnostic, dict.fromkeys(names or default_names(series)))
            )
            check_panels(len(wanted))
            for name in wanted:
                diagnostic = Diagnostic(series, name, selection)
                dimensions |= {axis.name for axis in diagnostic.all_axes}
                for part in diagnostic.quantities():
                    key = (name, part.axes[0].name) if part.kind in LINES else len(panels)
                    panels.setdefault(key, []).append(part)
                    check_panels(len(panels))
    found = [parts[0].name for parts in panels.values()]
    for name in names:
        if name not in found:
            raise InputError(f"no file has a diagnostic {name!r}{suggestion(name, known - {name})}")
    if not panels:
        raise InputError("there are no diagnostics to draw")
    for name in selection.places.keys() - dimensions:
        hint = f"; they have {', '.join(sorted(dimensions))}" if dimensions else ""
        raise InputError(f"at: none of these diagnostics has a dimension {name!r}{hint}")
    return sorted(panels.values(), key=lambda parts: (names or found).index(parts[0].name))


def check_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise InputError(f"{count} panels are too many; name at most {MOST_PANELS}")
