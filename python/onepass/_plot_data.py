"""Takes from a series the values that a plot draws, thinned to what a panel can show."""

import enum
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ._series import Series

Array = NDArray[np.float64]

PANEL_DOTS = 420
# A heat map has fewer patches than its panel has dots, so that every patch is visible.
MAP_PATCHES = (240, 200)
IMAGE_PATCHES = (400, 400)
BATCH_VALUES = 1 << 20
DEFAULT_TIMES = 5
# The dimensions of an argmax's position and of a histogram's out-of-range counts. Datasets that
# have them are drawn only when they are named.
SECONDARY = ("axis", "outside")
# Each component has a line of its own, and so has each particle that a diagnostic follows.
COMPONENT = re.compile(r"component\d?|id")


class Kind(enum.Enum):
    HISTORY = enum.auto()  # Lines over time.
    CURVE = enum.auto()  # One row, along its dimension.
    HEAT_MAP = enum.auto()  # One dimension over time.
    IMAGE = enum.auto()  # One row, over two dimensions.


LINES = (Kind.HISTORY, Kind.CURVE)


@dataclass(frozen=True)
class Selection:
    """Which parts of arrays to draw."""

    times: list[float]  # If empty, each kind of panel has its own default.
    places: dict[str, float]
    over_time: bool
    linear: bool


@dataclass(frozen=True)
class Axis:
    name: str  # Without the diagnostic's name as a prefix: x, k, bin, bin2 and so on.
    label: str
    centres: Array
    edges: Array
    logarithmic: bool = False


@dataclass(frozen=True)
class Quantity:
    """A part of one diagnostic of one run. Its values have the horizontal axis first."""

    kind: Kind
    run: str
    name: str
    component: str  # Such as "[0, 1]", or empty for a scalar.
    label: str
    place: str  # Its coordinates in the dimensions that are not drawn.
    axes: tuple[Axis, ...]
    values: Array
    time: float | None
    spans_decades: bool  # As a spectrum or a joint histogram does.


def axis_of_points(name: str, centres: Array) -> Axis:
    """Points have no edges of their own, so each reaches half way to its neighbours."""
    if len(centres) < 2:
        return Axis(name, name, centres, np.concatenate([centres - 0.5, centres + 0.5]))
    inner = centres[:-1] / 2 + centres[1:] / 2
    first, last = 2 * centres[0] - inner[0], 2 * centres[-1] - inner[-1]
    return Axis(name, name, centres, np.array([first, *inner, last]))


def axis_of_set(series: Series, name: str, short: str) -> Axis | None:
    """The distance along a line, or along an edge of a plane, as it is in the last row."""
    if not len(series.time) or any(f"{name}_{axis}" not in series.datasets for axis in "xyz"):
        return None
    places = np.array([series.datasets[f"{name}_{axis}"][len(series.time) - 1] for axis in "xyz"])
    steps = np.diff(
        places[:, 0] if short == "point2" else places.reshape(3, places.shape[1], -1)[..., 0]
    )
    step = float(np.linalg.norm(steps[:, :1]))
    if steps.shape[1] < 2 or step == 0 or not np.allclose(steps, steps[:, :1], 0, 1e-6 * step):
        return None
    is_plane = places.ndim == 3
    label = f"edge {1 if short == 'point2' else 2}" if is_plane else "the line"
    distances = step * (np.arange(steps.shape[1] + 1) + (0.5 if is_plane else 0))
    return replace(axis_of_points(short, distances), label=f"distance along {label}")


def read_axes(series: Series, name: str) -> list[Axis]:
    axes, file = [], series.datasets
    for scale in series.dimensions(name)[1:]:
        short, centres = scale.removeprefix(f"{name}_"), np.asarray(file[scale][:], np.float64)
        if COMPONENT.fullmatch(ending := scale.rpartition("_")[2]):
            short = ending  # NAME_position has the components of NAME.
        if not re.fullmatch(rf"{re.escape(name)}_bin\d?", scale):
            along = axis_of_set(series, name, short) if short in ("point", "point2") else None
            axes.append(along or axis_of_points(short, centres))
            continue
        edges = file[f"{name}_{short.replace('bin', 'edges')}"][:]
        widths = np.diff(edges)
        logarithmic = bool(edges[0] > 0 and widths[-1] > 1.01 * widths[0])
        if logarithmic:
            centres = np.sqrt(edges[:-1]) * np.sqrt(edges[1:])
        label = str(series.attributes(scale).get("long_name") or scale)
        axes.append(Axis(short, label, centres, edges, logarithmic))
    return axes


def thin_lines(values: Array, time: Array) -> NDArray[np.intp]:
    """For each dot, keeps its first and last rows, its extremes and a NaN, so no peak is lost."""
    if len(time) <= 4 * PANEL_DOTS:
        return np.arange(len(time))
    kept: list[int] = []
    # Rows need not be evenly spaced in time.
    dots = np.searchsorted(time, np.linspace(time[0], time[-1], PANEL_DOTS, endpoint=False))
    for first, end in itertools.pairwise(sorted({0, *dots, len(time)})):
        part = values[first:end].reshape(end - first, -1)
        finite = np.isfinite(part)
        kept += [first, end - 1, *(first + finite.argmin(axis=0))]
        kept += [*(first + np.where(finite, part, np.inf).argmin(axis=0))]
        kept += [*(first + np.where(finite, part, -np.inf).argmax(axis=0))]
    return np.unique(kept)


def thin_axis(axis: Axis, most: int) -> tuple[Axis, list[int]]:
    """Merges the entries into at most `most` nearly equal groups, and gives their index bounds."""
    length = len(axis.centres)
    count = min(length, most)
    bounds = [i * length // count for i in range(count + 1)]
    edges = axis.edges[bounds]
    return Axis(axis.name, axis.label, edges[:-1], edges, axis.logarithmic), bounds


def thin_patches(
    read: Callable[[slice], Array], axes: list[Axis], most: tuple[int, int]
) -> tuple[tuple[Axis, ...], Array]:
    """Gives each patch the mean of its finite values, reading the first axis in batches."""
    (outer, rows), (inner, columns) = thin_axis(axes[0], most[0]), thin_axis(axes[1], most[1])
    batch = max(1, BATCH_VALUES // columns[-1])
    sums, counts = np.zeros((2, len(rows) - 1, len(columns) - 1))
    for patch, (first, end) in enumerate(itertools.pairwise(rows)):
        for row in range(first, end, batch):
            values = read(slice(row, min(row + batch, end)))
            finite = np.isfinite(values)
            sums[patch] += np.add.reduceat(values.sum(axis=0, where=finite), columns[:-1])
            counts[patch] += np.add.reduceat(finite.sum(axis=0), columns[:-1])
    return (outer, inner), sums / np.where(counts > 0, counts, np.nan)


def nearest(points: Array, target: float) -> int:
    return int(np.abs(points - np.clip(target, points.min(), points.max())).argmin())


def rows_to_draw(time: Array, targets: list[float], count: int) -> list[int]:
    """The rows nearest the target times. Without targets, up to `count` evenly spaced rows."""
    if not targets and count == 1:
        return [len(time) - 1]
    targets = targets or list(np.linspace(time[0], time[-1], count))
    return list(dict.fromkeys(nearest(time, target) for target in targets))


def fixed_entries(axes: list[Axis], places: dict[str, float]) -> dict[int, int]:
    """The index at which to cut each dimension so that two at most remain; by default midway."""
    fixed = {
        i: nearest(axis.centres, places.get(axis.name, 0))
        for i, axis in enumerate(axes)
        if axis.name in places or len(axis.centres) == 1 or COMPONENT.fullmatch(axis.name)
    }
    free = [i for i in range(len(axes)) if i not in fixed]
    for i in free[: -1 if free and axes[free[-1]].name in SECONDARY else -2]:
        fixed[i] = len(axes[i].centres) // 2
    return dict(sorted(fixed.items()))


class Diagnostic:
    """One dataset of an open series, cut down to two dimensions or fewer beside time."""

    def __init__(self, series: Series, name: str, selection: Selection) -> None:
        self.series, self.name, self.selection = series, name, selection
        self.dataset = series.datasets[name]
        self.all_axes = read_axes(series, name)
        self.fixed = fixed_entries(self.all_axes, selection.places)
        self.indices = [i for i in self.fixed if COMPONENT.fullmatch(self.all_axes[i].name)]
        self.axes = [axis for i, axis in enumerate(self.all_axes) if i not in self.fixed]
        self.skips_zero = bool(self.axes) and self.axes[-1].name == "k" and not selection.linear
        if self.skips_zero:  # A logarithmic axis cannot show k = 0.
            k = self.axes.pop()
            self.axes.append(Axis(k.name, k.label, k.centres[1:], k.edges[1:], logarithmic=True))
        has_outside = "outside" in series.dimensions(name)
        self.is_histogram = has_outside or f"{name}_outside" in series.datasets
        attributes = series.attributes(name)
        units = attributes.get("units")
        self.label = str(attributes.get("long_name", "")) + (f" [{units}]" if units else "")
        if self.is_histogram and self.dataset.dtype.kind == "i":
            of_a_set = re.search(r"\bof *=", str(attributes.get("expression")))
            self.label = self.label or ("count" if of_a_set else "cells")

    def read(self, rows: int | slice, outer: slice = slice(None)) -> Array:
        """`outer` is a part of the first dimension that is drawn."""
        free = itertools.chain([outer], itertools.repeat(slice(None)))
        index = [
            self.fixed[i] if i in self.fixed else next(free) for i in range(len(self.all_axes))
        ]
        values = np.asarray(self.dataset[(rows, *index)], dtype=np.float64)
        if self.dataset.dtype.kind == "i":
            values[values < 0] = np.nan
        return values[..., 1:] if self.skips_zero else values

    def part(
        self, kind: Kind, axes: tuple[Axis, ...], values: Array, time: float | None = None
    ) -> Quantity:
        place = ", ".join(
            f"{self.all_axes[i].label} = {self.all_axes[i].centres[entry]:.4g}"
            for i, entry in self.fixed.items()
            if i not in self.indices
        )
        ids = [i for i in self.indices if self.all_axes[i].name == "id"]
        indices = [self.fixed[i] for i in self.indices if i not in ids]
        scales = self.series.dimensions(self.name)[1:]
        labels = [f"id {self.series.datasets[scales[i]][self.fixed[i]]}" for i in ids]
        component = " ".join(labels + [str(indices)] * bool(indices))
        names = [axis.name for axis in axes]
        # The file does not mark a histogram's time mean as a histogram, so go by the values' range.
        is_wide = np.any((values > 0) & (values < np.fmax.reduce(values, None, initial=0) / 1000))
        binned = sum(name.startswith("bin") for name in names)
        joint = binned == 2 and bool(self.is_histogram or is_wide)
        run, label = self.series.path, self.label.strip()
        return Quantity(
            kind, run, self.name, component, label, place, axes, values, time, joint or "k" in names
        )

    def image(self, row: int, time: float) -> Quantity:
        axes, values = thin_patches(lambda outer: self.read(row, outer), self.axes, IMAGE_PATCHES)
        # Wavenumbers and bins run across, and otherwise x comes before y, and y before z. The
        # last dimension of a plane of points is its first edge.
        order = [(axis.name not in ("k", "point2"), axis.name) for axis in axes]
        if order[0] > order[1]:
            axes, values = axes[::-1], values.T
        return self.part(Kind.IMAGE, axes, values, time)

    def quantities(self) -> Iterator[Quantity]:
        """Those of each component in turn, unless the selection picks one."""
        free = [i for i in self.indices if self.all_axes[i].name not in self.selection.places]
        components = list(itertools.product(*(range(len(self.all_axes[i].centres)) for i in free)))
        for component in components:
            self.fixed.update(zip(free, component, strict=True))
            yield from self.of_one_component(DEFAULT_TIMES if len(components) == 1 else 1)

    def of_one_component(self, curves: int) -> Iterator[Quantity]:
        time, targets = self.series.time, self.selection.times
        if len(time) == 0:
            yield self.part(Kind.HISTORY, (axis_of_points("time", time),), time)
        elif not self.axes or self.axes[-1].name in SECONDARY:
            values = self.read(slice(len(time)))
            rows = thin_lines(values, time)
            axes = (axis_of_points("time", time[rows]), *self.axes)
            yield self.part(Kind.HISTORY, axes, values[rows])
        elif len(self.axes) == 2:
            yield from (self.image(row, time[row]) for row in rows_to_draw(time, targets, 1))
        elif self.selection.over_time:
            both = [axis_of_points("time", time), *self.axes]
            yield self.part(Kind.HEAT_MAP, *thin_patches(self.read, both, MAP_PATCHES))
        else:
            for row in rows_to_draw(time, targets, curves):
                yield self.part(Kind.CURVE, tuple(self.axes), self.read(row), time[row])
