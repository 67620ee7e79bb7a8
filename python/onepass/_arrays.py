"""Borrows the arrays of other libraries, in step with their streams."""

import functools
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._arguments import whole
from ._native import Array, InputError

ON_HOST = -1
# DLPack's numbers for devices, and for streams that are not pointers.
CUDA_DEVICES = (2, 13)
LEGACY_STREAM, NO_WAIT = 1, -1
# Nothing writes to these once they are made, or borrowed.
IMMUTABLE = ("jax", "jaxlib", "onepass")


@functools.cache
def library_of(kind: Any) -> str:
    libraries = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((name for name in libraries if name in ("cupy", "torch", *IMMUTABLE)), "")


def is_on_gpu(array: Any) -> bool:
    library = library_of(array.__class__)
    if library in ("cupy", "torch"):  # Much quicker to ask.
        return library == "cupy" or bool(array.is_cuda)
    if isinstance(array, np.ndarray) or not hasattr(array, "__dlpack_device__"):
        return False
    return array.__dlpack_device__()[0] in CUDA_DEVICES


def stream_of(value: Any) -> int:
    """From a pointer, or a stream of CuPy or PyTorch. The default stream is 0."""
    pointer = whole("stream", getattr(value, "ptr", getattr(value, "cuda_stream", value)), least=0)
    return 0 if pointer == LEGACY_STREAM else pointer


def choose_stream(arrays: Iterable[Any], given: Any) -> tuple[int, bool]:
    """The stream to work on, and whether all that may write to the arrays goes on it too."""
    chosen = None if given is None else stream_of(given)
    streams: list[int | None] = []
    for library, array in {library_of(array.__class__): array for array in arrays}.items():
        if library == "cupy":
            streams.append(stream_of(sys.modules["cupy"].cuda.get_current_stream().ptr))
        elif library == "torch" and array.is_cuda:
            streams.append(sys.modules["torch"].cuda.current_stream(array.get_device()).cuda_stream)
        elif not library and is_on_gpu(array):
            streams.append(chosen)
    if chosen is None:
        chosen = next((stream for stream in streams if stream is not None), 0)
    return chosen, all(stream == chosen for stream in streams)


def borrow(label: str, array: Any, stream: int, in_order: bool) -> Array:
    """Later work on `stream` sees the array as it is now. The last two are choose_stream()'s."""
    if isinstance(array, Array):
        return array
    try:
        if is_on_gpu(array):
            waits = not in_order or library_of(array.__class__) in IMMUTABLE
            on = (stream or LEGACY_STREAM) if waits else NO_WAIT
            return Array.of_dlpack(array.__dlpack__(stream=on), None)
        if isinstance(array, np.ma.MaskedArray):
            raise InputError("its mask would be ignored; pass .filled(), and select by where=")
        if hasattr(array, "__dlpack__") and not isinstance(array, np.ndarray):
            return Array.of_dlpack(array.__dlpack__(), None)
        try:
            memoryview(array)
        except TypeError:
            raise InputError("it offers neither DLPack nor the buffer protocol") from None
        return Array.of_buffer(array)
    except Exception as error:
        kind = " of ".join(map(str, [type(array).__name__, *dtype_of(array)]))
        cause = None if isinstance(error, InputError) else error
        raise InputError(f"{label} ({kind}): {error}") from cause


def dtype_of(array: Any) -> list[object]:
    return [array.dtype] if hasattr(array, "dtype") else []


def is_writable(array: Any, borrowed: Array) -> bool:
    return not borrowed.read_only() and library_of(array.__class__) not in IMMUTABLE


def place_of(device: int) -> str:
    return "in host memory" if device == ON_HOST else f"on GPU {device}"
