"""The package's exceptions. The compiled module raises these too."""


class Error(RuntimeError):
    """A failure while running, such as a full disk."""

    __module__ = "onepass"


class InputError(Error, ValueError):
    """A mistake in an argument, an expression or an input file."""

    __module__ = "onepass"
