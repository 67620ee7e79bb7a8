"""The Python half of `onepass plot`. It hands the options that plot.cpp passes to onepass.plot."""

import argparse
import math
import sys
import types
from pathlib import Path

# The package's __init__.py loads the compiled module, which a build may lack and which would suit
# only one interpreter. This empty package takes its place, over the files beside this script.
sys.modules["onepass"] = types.ModuleType("onepass")
sys.modules["onepass"].__path__ = [str(Path(__file__).with_name("onepass"))]

from onepass._errors import InputError  # noqa: E402
from onepass._plot import plot  # noqa: E402
from onepass._plot_drawing import printable  # noqa: E402


def read_place(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    try:
        if math.isfinite(float(number)):
            return name.strip(), float(number)
    except ValueError:
        pass
    raise InputError(f"--at takes a dimension and a number, as in y=0.5, not '{text}'")


def main() -> int:
    parser = argparse.ArgumentParser()
    for name in ("--files", "--names", "--times", "--at"):
        parser.add_argument(name, action="append", default=[])
    parser.add_argument("--output")
    parser.add_argument("--log", action=argparse.BooleanOptionalAction)
    parser.add_argument("--over-time", action="store_true")
    options = vars(parser.parse_args())
    try:
        options["at"] = dict(map(read_place, options["at"]))
        plot(**options)
    except (InputError, OSError) as error:
        print(f"onepass: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
