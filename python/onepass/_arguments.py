"""Checks a caller's arguments and converts them for the C++ service. `key` names one in errors."""

import math
import operator
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from ._errors import InputError

T = TypeVar("T")
D = TypeVar("D")
Path = str | os.PathLike[str]
Expression = str | float | Sequence["Expression"]  # A list is a vector.
Clock = tuple[int, float, float | None, bool, bool]  # The step, time, dt, last and replayed.
Period = tuple[int | None, float | None]  # A number of steps, or an interval of time.
Timing = tuple[Period, list[float] | None, str | None, Period | None]  # With times, when, sample.
SnapshotFields = Mapping[str, Expression] | Sequence[str | Mapping[str, Expression]] | str
LISTS = (list, tuple)  # isinstance() would build `list | tuple` anew at every sample.


def refuse(key: str, wanted: str, value: object) -> InputError:
    return InputError(f"{key}: expected {wanted}, not {value!r:.60}")


def whole(key: str, value: Any, least: int = -(2**62), most: int = 2**62) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise refuse(key, "a whole number", value) from None
    if not least <= number <= most:
        raise refuse(key, f"at least {least}" if number < least else f"at most {most}", value)
    return number


def real(key: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        raise refuse(key, "a number", value) from None


def flag(key: str, value: Any) -> bool:
    if not isinstance(value, int | np.bool_ | np.integer) or value not in (0, 1):
        raise refuse(key, "True or False", value)
    return bool(value)


def text(key: str, value: Any) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise refuse(key, "text", value)
    return value


def as_list(values: Any) -> list[Any]:
    """A single value or a string becomes a list of one."""
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return list(values) if several else [values]


def texts(key: str, values: Any) -> list[str]:
    return [text(key, value) for value in as_list(values)]


def expression(key: str, value: Any) -> str:
    if isinstance(value, str):
        return text(key, value)
    if is_list(value):
        return f"[{', '.join(expression(key, item) for item in value)}]"
    number = real(key, value)
    return repr(number) if math.isfinite(number) else f"{np.nan_to_num(np.sign(number))}/0"


def choice(key: str, value: Any, choices: Sequence[str]) -> int:
    if text(key, value) not in choices:
        raise refuse(key, " or ".join(map(repr, choices)), value)
    return choices.index(value)


def mapping(key: str, value: Any) -> Mapping[str, Any]:
    """None counts as an empty dictionary."""
    if value is None:
        return {}
    is_mapping = type(value) is dict or isinstance(value, Mapping)
    if not is_mapping or not all(map(isinstance, value, repeat(str))):
        raise refuse(key, "a dictionary with names for keys", value)
    found: Mapping[str, Any] = value
    return found


def expressions(key: str, value: Any) -> dict[str, str]:
    return {name: expression(name, item) for name, item in mapping(key, value).items()}


def functions(value: Any) -> dict[str, str]:
    bodies = expressions("functions", value)
    for heading in bodies:
        if "(" not in heading:
            raise refuse("functions", "a name with its arguments, such as 'f(a, b)'", heading)
    return bodies


def path(key: str, value: Any) -> bytes:
    if not isinstance(value, str | os.PathLike) or b"\0" in os.fsencode(value):
        raise refuse(key, "a file name", value)
    return os.fsencode(value)


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def per_axis(
    key: str, value: Any, axes: str, read: Callable[[str, Any], T], default: D
) -> list[T | D]:
    """Gives values for x, y and z. A single value serves all of `axes`; others get the default."""
    items = list(value) if is_list(value) else [value] * len(axes)
    if len(items) not in (3, len(axes)):
        raise refuse(key, f"one value, or one for each of {', '.join(sorted(axes))}", value)
    given = dict(zip("xyz" if len(items) == 3 else sorted(axes), items, strict=True))
    return [default if given.get(axis) is None else read(key, given[axis]) for axis in "xyz"]


def period(key: str, every: Any, interval: Any) -> Period:
    if every is not None and interval is not None:
        raise InputError(f"{key}: give either every or interval, not both")
    if interval is None:
        return whole("every", 1 if every is None else every, least=1), None
    return None, real("interval", interval)


def samples(value: Any) -> Period | None:
    """An output's `sample`. The result is None for every step, and (None, None) for rows only."""
    if value is None:
        return None
    if isinstance(value, str) and value == "rows":
        return None, None
    if not isinstance(value, Mapping) or set(value) not in ({"every"}, {"interval"}):
        raise refuse("sample", "'rows', {'every': steps} or {'interval': time}", value)
    return period("sample", value.get("every"), value.get("interval"))


def timing(key: str, every: Any, interval: Any, times: Any, when: Any, sample: Any) -> Timing:
    rows, between = period(key, every, interval), samples(sample)
    if times is not None and (every is not None or interval is not None):
        raise InputError(f"{key}: give only one of every, interval and times")
    listed = None if times is None else [real("times", time) for time in as_list(times)]
    return rows, listed, None if when is None else text("when", when), between


def snapshot_fields(value: Any) -> list[tuple[str, str]]:
    """Each field's name and expression. The result is empty for the stored fields."""
    if value is None:
        return []
    fields: list[tuple[str, str]] = []
    for item in [value] if isinstance(value, Mapping) else as_list(value):
        named = item if isinstance(item, Mapping) else {text("fields", item): item}
        fields += expressions("fields", named).items()
    if not fields:
        raise InputError("fields: the list is empty; leave it out to take the stored fields")
    return fields


def snapshot_type(value: Any) -> int:
    return choice("type", value, ("float64", "float32"))


def clock(step: Any, time: Any, dt: Any, last: bool = False, replayed: bool = False) -> Clock:
    dt = None if dt is None else real("dt", dt)
    return whole("step", step), real("time", time), dt, bool(last), bool(replayed)
