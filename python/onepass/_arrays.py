"""Borrows the arrays of NumPy, CuPy, PyTorch and JAX, in order with the work on their streams."""

import functools
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ._arguments import whole
from ._errors import InputError
from ._native import Array, is_being_captured, wait_for_stream

ON_HOST = -1
# DLPack's numbers for devices, and for streams that are not pointers.
CUDA_DEVICES = (2, 13)
LEGACY_STREAM, NO_WAIT = 1, -1
# Marks missing cells. It is netCDF's default fill value, which float32 also holds exactly.
FILL_VALUE = 9.969209968386869e36
# These write all their arrays on one current stream, so one array can make another stream wait.
HAVE_ONE_STREAM = ("cupy", "torch")
# An array of these libraries keeps its memory, or else its View can tell.
KNOWN_LIBRARIES = ("numpy", "cupy", "torch", "jax")
READ_IN_PLACE = ("float64", "float32", "int32")
COLUMNS_IN_PLACE = ("bool", "int8", "int16", "int64", "uint8", "uint16", "uint32", "uint64")

Key = tuple[str, int]  # A field's name, and a block's position.
Signature = tuple[tuple[int, ...], str, int]  # The shape, the type's name and the device.


class View:
    """A view of a user's array, or of a converted copy, that the library can read.

    `is_stale`, if given, tells whether the array must be borrowed again before it is next read.
    With `masked`, the missing cells hold FILL_VALUE.
    """

    __slots__ = ("array", "is_stale", "masked", "signature")

    def __init__(
        self, array: Array, is_stale: Callable[[], bool] | None = None, masked: bool = False
    ) -> None:
        self.array, self.is_stale, self.masked = array, is_stale, masked
        self.signature = array.signature()


class LazyArray:
    """An array that is made anew whenever it is read. `make` also says whether it is masked."""

    def __init__(self, make: Callable[[], tuple[Any, bool]]) -> None:
        self.make = make


def always() -> bool:
    """A copy is always stale, since nothing tells whether its original has changed."""
    return True


@functools.cache
def library_of(kind: Any) -> str:
    if issubclass(kind, np.ndarray):
        return "numpy"
    if kind in (View, LazyArray):
        return str(kind.__name__)
    names = (base.__module__.partition(".")[0].replace("jaxlib", "jax") for base in kind.__mro__)
    return next((name for name in names if name in ("cupy", "torch", "jax", "xarray")), "")


def is_on_gpu(array: Any) -> bool:
    return hasattr(array, "__dlpack_device__") and array.__dlpack_device__()[0] in CUDA_DEVICES


def refuse_capture(stream: int, views: Iterable[View]) -> None:
    """sample() refuses a capture too, but reduce() could break it first by making a service."""
    view = next(iter(views), None)
    if view and view.signature[2] != ON_HOST and is_being_captured(view.signature[2], stream):
        raise InputError(
            "reduce cannot be called while its stream is being captured into a CUDA graph; call it "
            "between launches of the graph"
        )


def stream_of(value: Any) -> int:
    """The handle of a stream given as a pointer, or as a stream of CuPy or PyTorch."""
    pointer = whole("stream", getattr(value, "ptr", getattr(value, "cuda_stream", value)), least=0)
    return 0 if pointer == LEGACY_STREAM else pointer


def one_of_each_class(arrays: Mapping[Key, Any]) -> dict[Key, Any]:
    keys = {array.__class__: key for key, array in arrays.items()}
    return {key: arrays[key] for key in keys.values()}


def choose_stream(given: Any, *groups: Iterable[Any]) -> tuple[int, bool, bool]:
    """Chooses the stream for work on some groups of arrays, each of which lies on one device.

    One array of each class is enough. Returns the stream; `in_order`, which is true if everything
    that may write to the arrays uses that stream too; and whether the call must wait for its work,
    so that no write overtakes it.
    """
    chosen = None if given is None else stream_of(given)
    streams: list[int | None] = []
    may_be_donated = False
    for arrays in groups:
        for kind, array in {array.__class__: array for array in arrays}.items():
            library = library_of(kind)
            if library == "cupy":
                current = sys.modules["cupy"].cuda.get_current_stream(array.device.id)
                streams.append(stream_of(current.ptr))
            elif library == "torch" and array.is_cuda:
                current = sys.modules["torch"].cuda.current_stream(array.get_device())
                streams.append(current.cuda_stream)
            elif library == "jax":
                may_be_donated = True
            elif library == "LazyArray":
                streams.append(None)
            elif not library and is_on_gpu(array):
                streams.append(chosen)
    if chosen is None:
        chosen = next((stream for stream in streams if stream is not None), 0)
    in_order = streams.count(chosen) == len(streams)
    return chosen, in_order, may_be_donated or not in_order


@functools.lru_cache(maxsize=None, typed=True)
def conversion_for(dtype: Any, column: bool = False) -> str | None:
    """The type to which arrays of any library's `dtype` are copied, or None if there is no need."""
    name = getattr(dtype, "name", None) or str(dtype).removeprefix("torch.")
    if name in READ_IN_PLACE or (column and name in COLUMNS_IN_PLACE):
        return None if getattr(dtype, "isnative", True) else name
    if name in ("int64", "uint32", "uint64", "float96", "float128"):
        return "float64"
    if name.startswith(("bool", "int", "uint", "float", "bfloat")):
        return "float32"
    raise InputError("its elements must be real numbers or booleans")


def borrow_numpy(array: Any, _: int = 0, __: bool = True, column: bool = False) -> View:
    kind = conversion_for(array.dtype, column)
    if isinstance(array, np.ma.MaskedArray):
        kind = "float64" if array.dtype.name == "int32" else kind or array.dtype.name
        values: Any = array.astype(kind, copy=False)
        filled = np.require(values.filled(FILL_VALUE), requirements="A")
        return View(Array.of_buffer(filled, column), always, masked=True)
    if kind is None and (column or array.flags.aligned):
        return View(Array.of_buffer(array, column))
    return View(Array.of_buffer(array.astype(kind or array.dtype), column), always)


def borrow_cupy(array: Any, stream: int, in_order: bool, column: bool) -> View:
    kind = conversion_for(array.dtype, column)
    if kind is None and in_order:
        return View(Array.of_dlpack(array.__dlpack__(stream=NO_WAIT), None, column))
    if kind is not None and not in_order:  # CuPy makes the copy on its own stream.
        wait_for_stream(array.device.id, stream)
    with array.device:
        values = array if kind is None else array.astype(kind)
        capsule = values.__dlpack__(stream=NO_WAIT if in_order else stream or LEGACY_STREAM)
    return View(Array.of_dlpack(capsule, None, column), None if kind is None else always)


def memory_of(tensor: Any) -> tuple[object, ...]:
    return tensor.data_ptr(), tensor.shape, tensor.stride(), tensor.dtype, tensor.is_neg()


def borrow_torch(tensor: Any, stream: int, in_order: bool, column: bool) -> View:
    """A tensor may be given other memory, as by `u.data = v`. A detached view keeps the old."""
    torch = sys.modules["torch"]
    values, memory = tensor.detach(), memory_of(tensor)
    kind = conversion_for(tensor.dtype, column)
    crosses_streams = not in_order and tensor.is_cuda
    is_copied = kind is not None or tensor.is_neg()
    if is_copied:
        if crosses_streams:  # PyTorch makes the copy on its own stream.
            wait_for_stream(tensor.get_device(), stream)
        values = values.resolve_neg().to(getattr(torch, kind) if kind else tensor.dtype)
    if crosses_streams:
        with torch.cuda.device(tensor.device):
            capsule = values.__dlpack__(stream=stream or LEGACY_STREAM)
    else:
        capsule = torch.utils.dlpack.to_dlpack(values)
    is_stale = always if is_copied else lambda: memory_of(tensor) != memory
    return View(Array.of_dlpack(capsule, None, column), is_stale)


def borrow_jax(array: Any, stream: int, _: bool, column: bool) -> View:
    """JAX cannot donate an array while a capsule of it lives, so only the array itself is kept."""
    if array.is_deleted():
        raise InputError("it has been donated or deleted; pass its successor in fields=")
    kind = conversion_for(array.dtype, column)
    on_gpu = is_on_gpu(array)
    values = array
    if kind is not None:
        if not on_gpu:  # NumPy has float64 even where JAX has not.
            return View(Array.of_buffer(np.array(array, kind), column), array.is_deleted)
        values = array.astype(kind)
        if values.dtype != kind:
            raise InputError(f"JAX converts it to {kind} only with jax_enable_x64")
    capsule = values.__dlpack__(stream=stream or LEGACY_STREAM if on_gpu else None)
    return View(Array.of_dlpack(capsule, values, column), array.is_deleted)


def borrow_other(array: Any, stream: int, in_order: bool, column: bool) -> View:
    if is_on_gpu(array):
        capsule = array.__dlpack__(stream=NO_WAIT if in_order else stream or LEGACY_STREAM)
        return View(Array.of_dlpack(capsule, None, column))
    if hasattr(array, "__dlpack__"):
        try:
            return View(Array.of_dlpack(array.__dlpack__(), None, column))
        except InputError:  # Its type or alignment needs a copy.
            return borrow_numpy(np.from_dlpack(array), column=column)
    try:
        return borrow_numpy(np.asarray(memoryview(array)), column=column)
    except TypeError:
        if not hasattr(array, "__array__"):
            hint = "; give each component a name, and list the names in derived="
            raise InputError(
                "it offers neither DLPack nor the buffer protocol"
                + (hint if isinstance(array, list | tuple) else "")
            ) from None
    view = borrow_numpy(np.asanyarray(array), column=column)  # Such as a dataset of h5py.
    return View(view.array, always, view.masked)


def borrow_lazy(array: LazyArray, stream: int, in_order: bool, column: bool) -> View:
    values, masked = array.make()
    view = BORROWERS[library_of(values.__class__)](values, stream, in_order, column)
    return View(view.array, always, masked or view.masked)


def refuse_xarray(*_: object) -> View:
    raise InputError(
        "this service does not read arrays by their dimensions' names, as it was made from plain "
        "arrays or from Blocks; pass the array's .data, in the order of axes="
    )


BORROWERS: dict[str, Callable[[Any, int, bool, bool], View]] = {
    "View": lambda view, *_: view,
    "LazyArray": borrow_lazy,
    "numpy": borrow_numpy,
    "cupy": borrow_cupy,
    "torch": borrow_torch,
    "jax": borrow_jax,
    "xarray": refuse_xarray,
    "": borrow_other,
}


def borrow(
    array: Any, stream: int, in_order: bool, key: Key | str | None, column: bool = False
) -> View:
    """Later work on `stream` sees the array as it is now. See choose_stream() for `in_order`.

    A `column` of particles is read in place with more types than a field is.
    """
    try:
        return BORROWERS[library_of(array.__class__)](array, stream, in_order, column)
    except Exception as error:
        dtype = f" of {array.dtype}" if hasattr(array, "dtype") else ""
        kind = "" if isinstance(array, LazyArray) else f" ({type(array).__name__}{dtype})"
        cause = None if isinstance(error, InputError) else error
        raise InputError(f"{label_of(key)}{kind}: {error}") from cause


def borrow_to_write(array: Any, stream: int, in_order: bool) -> View:
    view = borrow(array, stream, in_order, None)
    is_constant = library_of(array.__class__) == "jax" or getattr(array, "requires_grad", False)
    if is_constant or view.array.read_only():
        raise InputError("out: the array may not be written")
    if view.is_stale is always:
        raise InputError(
            "out: it must be a plain array of float64, float32 or int32, which can be written in "
            "place; this one would have to be converted"
        )
    return view


def label_of(key: Key | str | None) -> str:
    """Names an array in a message. None stands for a store's destination."""
    if key is None:
        return "out"
    name, block = (key, 0) if isinstance(key, str) else key
    return f"array {name!r}" + (f" of block {block}" if block else "")


def place_of(device: int) -> str:
    return "in host memory" if device == ON_HOST else f"on GPU {device}"


def describe(signature: Signature) -> str:
    shape, kind, device = signature
    return f"read as {kind} of shape {shape} {place_of(device)}"
