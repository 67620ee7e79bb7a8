"""The Python package in processes of its own: with MPI, with other libraries, and at exit."""

import sys
import textwrap
from pathlib import Path

import numpy as np
import onepass
import pytest
from harness import BIN, HEAT, ROOT, call, faulty, launcher, read

SHARED = """
import numpy as np
comm = MPI.COMM_WORLD
whole = np.random.default_rng(4).normal(size=(6, 5, 4))
bounds = [0, 6] if comm.size == 1 else [0, 1, 6, 6]
u = whole[bounds[comm.rank] : bounds[comm.rank + 1]]
place = {"comm": comm, "cells": (4, 5, 6), "first": (0, 0, bounds[comm.rank]), "periodic": True}
"""


def python(*parts, ranks=1, **options):
    Path("script.py").write_text("\n".join(map(textwrap.dedent, parts)))
    return call(*launcher(ranks), sys.executable, "-B", "script.py", **options)


def with_mpi4py(*parts, imports="from mpi4py import MPI\nimport onepass", **options):
    mpi = call(sys.executable, "-c", "from mpi4py import MPI; print(MPI.Get_library_version())")
    if onepass._native.mpi_library() not in mpi.stdout:
        pytest.skip("mpi4py has another MPI")
    return python(imports, SHARED, *parts, **options)


def test_the_same_bits_on_any_ranks_whichever_is_imported_first():
    script = """
        asked = {"d": "mean(ddz(u)^2)", "U": "sum(u, by=z)", "E": "spectrum(u)"}
        for gain in (1, 2):
            found = onepass.reduce(asked, {"u": gain*u} if len(u) else {}, **place)
            onepass.reduce({"own": f"{comm.rank} + sum(u)"}, {"u": whole})
        rows = comm.gather([np.asarray(value).tolist() for value in found.values()])
        if comm.rank == 0:
            assert rows == [rows[0]]*comm.size
            print(rows[0])
        """
    first = "import onepass\nonepass.reduce({'n': 'sum(1)'}, {}, cells=2)\nfrom mpi4py import MPI"
    alone = with_mpi4py(script).stdout
    assert alone.startswith("[")
    assert with_mpi4py(script, ranks=3).stdout == alone
    assert with_mpi4py(script, imports=first, ranks=3).stdout == alone


def test_one_ranks_bad_array_is_an_error_on_all():
    script = """
        bad = u.astype(complex) if comm.rank == 1 else u

        def late():
            with onepass.Service({"u": u}, diagnostics={"s": "sum(u)"}, **place) as service:
                service.sample(0, 0, fields={"u": bad})
                service.latest("s")

        for work in (lambda: onepass.reduce({"s": "sum(u)"}, {"u": bad}, **place), late):
            try:
                work()
            except onepass.InputError as error:
                assert "'u'" in str(error), error
                assert "complex" in str(error) or comm.rank != 1, error
            else:
                raise SystemExit("no error")
        """
    with_mpi4py(script, ranks=3)


@pytest.mark.parametrize("ending", ["", "MPI.Finalize()", "del service"])
def test_a_service_that_is_left_open_writes_its_rows(ending):
    script = """
        service = onepass.Service({"u": u}, diagnostics={"a": "step", "b": "max(u)"}, **place)
        service.add_output("run.h5", diagnostics="a")
        service.add_output(lambda step, time, row: print(step))
        for step in range(3):
            service.sample(step, step)
        """
    done = with_mpi4py(script, ending, ranks=3)
    assert (done.stdout.split(), done.stderr) == (["0", "1", "2"], "")
    assert onepass.open("run.h5")["a"].values.tolist() == [0, 1, 2]


def test_one_ranks_mask_and_coordinates_count_on_all():
    script = """
        import xarray
        masked = np.ma.masked_greater(u, 0) if comm.rank == 1 else u
        found = onepass.reduce({"n": "count(u > 0)"}, {"u": masked}, **place)
        assert found["n"] == (whole[0] > 0).sum()

        z = np.arange(bounds[comm.rank], bounds[comm.rank + 1]) + 0.5
        named = xarray.DataArray(u, {"z": z}, ("z", "y", "x"), name="u").transpose()
        found = onepass.reduce({"top": "max(u, by=z)"}, named, upper=6, **place)
        assert found["top"].tolist() == whole.max(axis=(1, 2)).tolist()
        try:
            onepass.reduce({"top": "max(u, by=z)"}, named, **place)
        except onepass.InputError as error:
            assert "what the coordinates put at" in str(error), error
        else:
            raise SystemExit("no error")
        """
    with_mpi4py(script, ranks=3)


def test_ranks_may_collect_a_service_at_different_moments_and_their_children_are_refused():
    script = """
        import gc, os
        gc.disable()
        service = onepass.Service({"u": u}, diagnostics={"a": "step"}, **place)
        service.add_output("run.h5")
        service.sample(0, 0)
        service.cycle = service
        del service
        if comm.rank == 0:
            gc.collect()
        comm.barrier()
        gc.collect()
        if os.fork() == 0:
            try:
                onepass.reduce({"s": "sum(u)"}, {"u": whole})
            except onepass.InputError as error:
                os._exit("forked" not in str(error))
            os._exit(1)
        assert os.wait()[1] == 0
        """
    with_mpi4py(script, ranks=3)
    assert onepass.open("run.h5")["a"].values.tolist() == [0]


def test_large_rows_wait_in_memory_for_a_stalled_disk_and_a_child_leaves_them_alone():
    script = """
        import os, sys, threading, numpy as np, onepass
        u = np.arange(150_000.0).reshape(300, 500)
        asked = {"map": "slice(u, z=0.5)", "line": "min(u, by=x)"}
        with onepass.Service({"u": u}, diagnostics=asked) as service:
            service.add_output("run.h5")
            service.start()
            open("stall", "w").close()
            for step in range(80):
                service.sample(step, step)
                u += 1
                if step == 55:  # The later rows overfill the queue.
                    if os.fork() == 0:
                        sys.exit()
                    assert os.wait()[1] == 0
                    threading.Timer(0.3, os.remove, ["stall"]).start()
        """
    python(script, env=faulty(file="run.h5", stall="stall"))
    maps = np.arange(150_000.0).reshape(300, 500) + np.arange(80)[:, None, None]
    np.testing.assert_array_equal(read()["map"], maps)
    np.testing.assert_array_equal(read()["line"], maps[:, 0])


def test_forked_workers_reduce_after_their_parent_has_used_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    script = """
        import multiprocessing, threading
        import numpy as np, onepass

        def total(gain):
            asked = {"s": "sum(u)", "E": "spectrum(u)"}
            return onepass.reduce(asked, {"u": np.full((64, 64, 64), gain)})["s"]

        def use_the_parents(_):
            try:
                service.sample(1, 1)
            except onepass.InputError as error:
                service.close()
                return str(error)

        def keep_busy():
            while not done.is_set():
                total(1.0)

        service = onepass.Service({"u": np.ones(2)}, diagnostics={"a": "step"})
        service.add_output("run.h5")
        service.sample(0, 0)
        assert total(1.0) == 64**3
        done = threading.Event()
        threading.Thread(target=keep_busy).start()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            done.set()
            assert pool.map_async(total, [1.0, 2.0]).get(20) == [64**3, 2 * 64**3]
            assert "before a fork" in pool.apply_async(use_the_parents, [0]).get(20)
        service.sample(2, 2)
        """
    python(script)
    assert onepass.open("run.h5")["a"].values.tolist() == [0, 2]


@pytest.mark.parametrize("imports", ["import h5py, onepass", "import onepass, h5py"])
def test_a_plain_python_with_h5py_children_and_an_error(imports, monkeypatch):
    monkeypatch.delenv("OMPI_MCA_ess_singleton_isolated")
    Path("input.yaml").write_text(HEAT)
    script = f"""
        import numpy as np, subprocess
        service = onepass.Service({{"u": np.ones(3)}}, diagnostics={{"s": "sum(u)"}})
        service.add_output("own.h5")
        with h5py.File("host.h5", "w") as file:
            service.sample(0, 0)
            file["s"] = service.latest("s")
        subprocess.run({launcher(2)} + ["{BIN}/solver", "input.yaml"], check=True)
        maps = open("/proc/self/maps").read()
        assert "libnvrtc" not in maps and "libcufft" not in maps
        service.sample(1, 1)
        raise KeyError("the host's own")
        """
    assert python(imports, script, status=1).stderr.endswith('KeyError: "the host\'s own"\n')
    assert read("own.h5")["s"].tolist() == [3, 3]
    assert len(read()["time"]) == 21


def test_the_example_keeps_its_energy(backend):
    done = call(sys.executable, "-B", ROOT / "examples/python/ripple.py")
    assert "energy" in done.stdout
    series = onepass.open("ripple.h5")
    assert (series.attrs["backend"], series["ring"].shape) == (backend, (21, 32))
    np.testing.assert_allclose(series["energy"], np.pi / 2, rtol=0.01)
