"""Arrays that cannot be read in place: other types, masks, and tensors that change."""

import array
import gc
import sys
import textwrap
import weakref
from unittest import mock

import h5py
import numpy as np
import onepass
import pytest
from arrays import DlpackOnly
from harness import call

COUNTS = np.arange(24).reshape(2, 3, 4) % 7
ASKED = {"total": "sum(u)", "top": "max(u, by=x)"}


def totals(u, change, steps=2):
    """The sum at each of some samples, between which `change` is called."""
    found = []
    with onepass.Service({"u": u}, diagnostics={"total": "sum(u)"}) as service:
        for step in range(steps):
            service.sample(step, step)
            found.append(service.latest("total"))
            change()
    return found


@pytest.mark.parametrize("kind", ["int64", "bool", "uint8", "int16", "float16"])
def test_other_types_are_read(library, kind):
    u = COUNTS.astype(kind)
    found = onepass.reduce(ASKED, {"u": library.make(u)})
    assert (found["total"], found["top"].tolist()) == (u.sum(), u.max(axis=(0, 1)).tolist())


@pytest.mark.parametrize("kind", ["int64", "uint32", "uint64", ">f8", ">i4", "longdouble"])
def test_wide_types_keep_their_digits(kind):
    assert onepass.reduce(ASKED, {"u": np.array([2**31 - 1], kind)})["total"] == 2**31 - 1


def test_a_copy_follows_its_original():
    packed = np.zeros(3, [("tag", "i1"), ("value", "f8")])
    wrapped, plain = np.zeros(3, "u2"), array.array("q", [0, 0, 0])
    with h5py.File("state.h5", "w") as file:
        originals = [np.zeros(3, int), np.zeros(3, ">f4"), packed["value"], np.ma.zeros(3), plain]
        pairs = [(u, u) for u in [*originals, file.create_dataset("u", data=np.zeros(3))]]
        for given, u in [*pairs, (DlpackOnly(wrapped), wrapped)]:
            assert totals(given, lambda u=u: u.__setitem__(1, 5)) == [0, 5]


def test_an_array_is_converted_only_for_samples_that_are_due():
    class Counted:
        reads = 0

        def __array__(self, *_, **__):
            self.reads += 1
            return np.full(2, self.reads)

    u, rows = Counted(), []
    with onepass.Service({"u": u}, diagnostics={"top": "max(u)"}) as service:
        service.add_output(lambda *row: rows.append(row[2]["top"]), every=10)
        for step in range(21):
            service.sample(step, step)
    assert rows == [2, 3, 4]


def test_arrays_that_did_not_change_are_left_alone(monkeypatch):
    """A stand-in for CuPy's arrays notes how it is used."""
    used = []

    class Array:
        __module__ = "cupy"
        dtype, device = np.dtype(float), mock.MagicMock()

        def __init__(self, value):
            self.values = np.full(2, float(value))

        def __dlpack__(self, stream):
            used.append(stream)
            return self.values.__dlpack__()

    cupy = mock.Mock()
    cupy.cuda.get_current_stream.return_value.ptr = 0
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    u = [Array(1) for _ in range(50)]
    blocks = [onepass.Block({"u": array}, 2 * i) for i, array in enumerate(u)]
    with onepass.Service(blocks, cells=100, diagnostics={"s": "sum(u)"}) as service:
        used.clear()
        u[7] = Array(2)
        service.sample(0, 0, fields={"u": u})
        assert (used, service.latest("s")) == ([-1], 102)
        service.sample(1, 1, stream=8)  # One array makes that stream wait for CuPy's.
        assert used == [-1, 8]


def test_an_unknown_kind_of_array_is_borrowed_whenever_it_is_passed():
    u = DlpackOnly(np.ones(2))
    with onepass.Service({"u": u}, diagnostics={"s": "sum(u)"}) as service:
        u.array = np.zeros(2)
        service.sample(0, 0, fields={"u": u})
        assert service.latest("s") == 0


def test_a_store_reads_the_original_and_writes_to_no_copy():
    u, out = np.zeros(2, int), np.zeros(2)
    with onepass.Service({"u": u}) as service:
        u += 3
        service.store("u", out)
        assert out.tolist() == [3, 3]
        for bad in (u, np.ma.zeros(2), np.zeros(2, ">f8")):
            with pytest.raises(onepass.InputError, match="out: it must be a plain array"):
                service.store("u", bad)


@pytest.mark.parametrize("kind", ["float64", "float32", "float16", "int32", "uint8"])
def test_masked_cells_count_for_nothing(kind):
    u = np.ma.masked_equal(COUNTS.astype(kind), 6)
    asked = {"mean": "mean(u)", "rows": "max(u, by=y)", "both": "sum(u + v)", "other": "sum(v)"}
    for field, expected in ((u.data, COUNTS), (u, u.astype(float))):
        found = onepass.reduce(asked, {"u": field, "v": np.ones(u.shape)})
        assert found["mean"] == pytest.approx(expected.mean())
        assert found["rows"].tolist() == expected.max(axis=(0, 2)).tolist()
        assert (found["both"], found["other"]) == ((expected + 1).sum(), 24)


def test_only_a_masked_nan_is_missing():
    values = [1, np.nan, 3]
    assert onepass.reduce(ASKED, {"u": np.ma.masked_invalid(values)})["total"] == 4
    assert np.isnan(onepass.reduce(ASKED, {"u": np.ma.masked_equal(values, 3)})["total"])


def test_a_mask_may_change_but_not_arrive_later():
    u = np.ma.ones(3)
    assert totals(u, lambda: u.__setitem__(0, np.ma.masked)) == [3, 2]
    with onepass.Service({"u": u}, diagnostics=ASKED) as service:
        service.sample(0, 0, fields={"u": np.ones(3)})
        assert service.latest("total") == 3
    with onepass.Service({"u": np.ones(3)}, diagnostics=ASKED) as service:
        with pytest.raises(onepass.InputError, match="make it from a masked array"):
            service.sample(0, 0, fields={"u": u})
        with pytest.raises(onepass.InputError, match="make it from a masked array"):
            service.set_blocks([onepass.Block({"u": u})])


def test_a_negated_view_of_pytorch_keeps_its_sign(backend):
    torch = pytest.importorskip("torch")
    z = torch.full((4,), 1 + 2j, device=backend)
    u = z.conj().imag
    assert u.is_neg()
    assert totals(u, lambda: z.mul_(2)) == [-8, -16]
    with onepass.Service({"u": u}) as service, pytest.raises(onepass.InputError, match="out: "):
        service.store("u", u)


def test_a_tensor_is_read_anew_when_it_gets_other_memory(backend):
    torch = pytest.importorskip("torch")
    u = torch.nn.Parameter(torch.ones(2**16, device=backend))
    litter = []

    def swap():
        u.data = u.data + 1
        litter.append(torch.full_like(u, -1))  # It would take memory that had been freed.

    assert totals(u, swap, steps=3) == [2**16, 2 * 2**16, 3 * 2**16]
    with pytest.raises(onepass.InputError, match="the one that it replaces"):
        totals(u, lambda: setattr(u, "data", u.data[::2]))


def test_a_tensors_old_memory_lives_as_long_as_the_service_points_to_it():
    torch = pytest.importorskip("torch")
    memory = np.ones(4)
    u, alive = torch.from_numpy(memory), weakref.ref(memory)
    with onepass.Service({"u": u}, diagnostics=ASKED) as service:
        u.data = torch.zeros_like(u)
        del memory
        gc.collect()
        assert alive() is not None
        service.sample(0, 0)
        assert (service.latest("total"), alive()) == (0, None)


def test_jax_may_donate_its_arrays(backend, monkeypatch):
    """It has a process of its own, since JAX keeps the devices that it first sees."""
    pytest.importorskip("jax")
    monkeypatch.setenv("JAX_PLATFORMS", backend)
    script = f"""
        import jax, onepass, pytest

        advance = jax.jit(lambda u: u + 1, donate_argnums=0)
        u, rows = jax.numpy.zeros((64, 256, 256), "float32") + 0, []
        assert (jax.default_backend() == "cpu") == {backend == "cpu"}
        fields = dict(u=u, fixed=jax.numpy.ones(u.shape, "uint8"))
        asked = dict(low="min(u*fixed)", high="max(u*fixed)")
        with onepass.Service(fields, diagnostics=asked) as service:
            service.add_output(lambda *row: rows.append(list(row[2].values())), every=2)
            for step in range(7):
                old, u = u, advance(u)
                assert old.is_deleted()
                service.sample(step, step, fields=dict(u=u))
            assert onepass.reduce(dict(top="max(u)"), dict(u=u)) == dict(top=7)
            u = advance(u)
            service.sample(7, 7)  # It is not due, so it reads nothing.
            with pytest.raises(onepass.InputError, match="'u'.*donated"):
                service.sample(8, 8)
        assert rows == [[n, n] for n in (1, 3, 5, 7)], rows
        """
    call(sys.executable, "-B", "-c", textwrap.dedent(script))
