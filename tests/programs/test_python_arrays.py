"""onepass.reduce on the arrays of each library, and on what is no array."""

import array
import gc
import threading
import weakref

import numpy as np
import onepass
import pytest
from arrays import DlpackOnly

SHAPE = (5, 6, 7)
VALUES = np.random.default_rng(1).normal(size=SHAPE)
ASKED = {"total": "sum(u)", "rows": "max(u, by=y)", "high": "count(u > 0)", "slope": "rms(ddx(u))"}


def reduce(fields, **keywords):
    return onepass.reduce(ASKED, fields, periodic=True, **keywords)


def check(found, u):
    slope = 8 * (np.roll(u, -1, 2) - np.roll(u, 1, 2)) - np.roll(u, -2, 2) + np.roll(u, 2, 2)
    assert found.keys() == ASKED.keys()
    assert (type(found["total"]), type(found["high"])) == (float, int)
    assert found["total"] == pytest.approx(u.sum(), rel=1e-13)
    assert found["slope"] == pytest.approx(np.sqrt(np.mean(slope**2)) * u.shape[2] / 12, rel=1e-13)
    assert found["high"] == (u > 0).sum()
    np.testing.assert_array_equal(found["rows"], u.max(axis=(0, 2)))


@pytest.mark.parametrize("kind", ["float64", "float32", "int32"])
def test_each_library_and_type(library, kind):
    u = (100 * VALUES).astype(kind)
    check(reduce({"u": library.make(u)}), u.astype(float))


def test_any_strides(library):
    parts = [np.s_[::2, 1:, ::2]] + [np.s_[::-1, :, ::-1]] * (library.name != "torch")
    for part in parts:
        check(reduce({"u": library.make(VALUES)[part]}), VALUES[part])
    check(reduce({"u": library.make(VALUES).swapaxes(0, 2)}, axes="xyz"), VALUES)


def test_dlpack_alone_a_read_only_broadcast_and_a_plain_buffer():
    check(reduce({"u": DlpackOnly(VALUES[:, ::-1])}), VALUES[:, ::-1])
    spread = np.broadcast_to(VALUES[0], SHAPE)
    check(reduce({"u": spread}), spread)
    assert onepass.reduce({"s": "sum(u*ix)"}, {"u": array.array("i", [5, 6, 7])}) == {"s": 20}


def test_absent_axes_have_one_cell_of_unit_length():
    asked = {"area": "integral(1)", "U": "mean(u, by=y)"}
    for u, axes in ((VALUES[0], "zyx"), (VALUES[0].T, "xyz"), (VALUES[0].T, "xy")):
        found = onepass.reduce(asked, {"u": u}, upper=3, axes=axes)
        assert found["area"] == pytest.approx(9)
        np.testing.assert_allclose(found["U"], VALUES[0].mean(axis=1), rtol=1e-14)
    assert onepass.reduce(asked, {"u": VALUES[0]}, upper=(2, "pi"))["area"] == pytest.approx(
        2 * np.pi
    )


def test_results_have_the_shapes_and_types_of_a_series():
    asked = {
        "map": "sum(u, by=(x, z))",
        "pdf": "histogram(u, bins=4, min=-1, max=1, by=z)",
        "peak": "argmax(u)",
    }
    plain = onepass.reduce(asked, {"u": VALUES})
    found = onepass.reduce(asked, {"u": VALUES}, extras=True)
    assert list(plain) == list(asked)
    assert plain["peak"] == VALUES.max()
    np.testing.assert_allclose(plain["map"], VALUES.sum(axis=1).T, atol=1e-14)
    assert plain["pdf"].dtype == np.int64
    assert plain["pdf"].tolist() == [np.histogram(p, 4, (-1, 1))[0].tolist() for p in VALUES]
    assert found["pdf_edges"].tolist() == [-1, -0.5, 0, 0.5, 1]
    assert found["pdf_outside"][:, 1].tolist() == (VALUES > 1).sum(axis=(1, 2)).tolist()
    assert tuple(found["peak_index"][::-1]) == np.unravel_index(VALUES.argmax(), SHAPE)


def test_a_repeat_makes_no_service_and_keeps_no_array(library, monkeypatch):
    made = []
    construct = onepass.Service.__init__
    monkeypatch.setattr(
        onepass.Service, "__init__", lambda *a, **k: made.append(1) or construct(*a, **k)
    )
    for gain in (1, 2, 3):
        u = library.make(VALUES + gain)
        found = onepass.reduce(
            {library.name: "g*max(u) + t"}, {"u": u}, parameters={"g": gain}, time=-gain
        )
        assert found[library.name] == gain * (VALUES + gain).max() - gain
    assert made == [1]
    if library.name != "cupy":  # Its arrays have no weak references.
        gone = weakref.ref(u)
        del u
        gc.collect()
        assert gone() is None


def test_a_change_of_any_keyword_is_no_repeat():
    faces = np.arange(8.0)
    for _ in range(12):
        faces *= 2
        found = onepass.reduce(
            {"v": "integral(1)"}, {"u": VALUES}, faces={"x": faces}, periodic=False
        )
        assert found["v"] == pytest.approx(faces[-1])


def test_threads_take_turns():
    found = {}

    def work(number):
        for _ in range(20):
            found[number] = onepass.reduce({"m": f"max(u) + {number}"}, {"u": VALUES})["m"]

    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {number: VALUES.max() + number for number in range(4)}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (VALUES.astype(complex), "complex"),
        (VALUES.astype(object), "object"),
        (np.zeros(SHAPE, "datetime64[s]"), "datetime"),
        (DlpackOnly(VALUES.astype(complex)), "must be real numbers"),
        (VALUES.tolist(), "neither DLPack"),
        (None, "neither DLPack"),
        (VALUES[0, :4], "4 values along y.*'u' has 6"),
        (VALUES[None], "shape"),
        (np.zeros((5, 6, 9)), "9 values along x.*'u' has 7"),
        (np.zeros((3, 6, 7)), "5 values along z.*'odd' has 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_array_is_named(bad, cause):
    with pytest.raises(onepass.InputError, match=cause) as refusal:
        onepass.reduce({"s": "sum(u)"}, {"u": VALUES, "odd": bad})
    assert "'odd'" in str(refusal.value)
    assert isinstance(refusal.value, ValueError)


@pytest.mark.parametrize(
    ("text", "keywords", "cause"),
    [
        ("sum(uu)", {}, "unknown name 'uu'"),
        ("u", {}, "varies from cell to cell"),
        ("time_mean(sum(u))", {}, "needs the samples of a Service"),
        ("sum(u)", {"cells": (5, 6, 7)}, "'u'.*7 values along x.*cells= gives 5"),
        ("sum(u)", {"upper": (1, 2)}, "upper: expected one value, or one for each"),
        ("sum(u)", {"upper": "2*dx"}, "upper: .*dx"),
        ("sum(u)", {"upper": -1}, "upper"),
        ("sum(u)", {"periodic": "no"}, "periodic: expected True or False"),
        ("sum(u)", {"faces": {"y": [0, 1]}, "periodic": False}, "faces"),
        ("sum(u)", {"faces": {"q": "s"}}, "faces: expected 'x'"),
        ("sum(u)", {"coordinates": "polar"}, "coordinates: expected"),
        ("sum(u)", {"axes": "xxy"}, "axes: expected"),
        ("sum(u)", {"ghosts": 3}, "too small for its ghost cells"),
        ("sum(ddx(u))", {"ghosts": 1}, "need 2 ghost cells"),
        ("sum(u)", {"lower_faces": {"u": "x"}}, "cells= is needed"),
        ("sum(u)", {"first": (1, 0, 0)}, "cells= must give the whole grid"),
        ("sum(u)", {"comm": 0}, "comm: expected an mpi4py"),
        ("sum(u)", {"order": 3}, "order"),
    ],
)
def test_bad_input_has_its_cause(text, keywords, cause):
    with pytest.raises(onepass.InputError, match=cause):
        onepass.reduce({"s": text}, {"u": VALUES}, **keywords)


@pytest.mark.gpu
def test_host_and_device_arrays_do_not_mix():
    cupy = pytest.importorskip("cupy")
    with pytest.raises(onepass.InputError, match="'v' is on GPU 0.*in host memory"):
        onepass.reduce({"s": "sum(u)"}, {"u": VALUES, "v": cupy.asarray(VALUES)})
