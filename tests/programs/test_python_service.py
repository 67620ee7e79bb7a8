"""onepass.Service and onepass.open, within this process."""

import gc
import os
import sys
import threading
import weakref
from pathlib import Path

import arrays
import h5py
import numpy as np
import onepass
import pytest
import xarray
from harness import (
    HEAT,
    ROOT,
    assert_same_bits,
    call,
    command,
    kill,
    read,
    rows_in,
    running,
    tool,
    wait_until,
)

VALUES = np.random.default_rng(2).normal(size=(4, 6, 8))
INPUT = """\
host: {own: 1}
diagnostics:
  total: {value: sum(u), units: K}
  average: time_mean(total)
  peak: argmax(u)
  pdf: histogram(u, bins=3, min=0, max=9)
  rows: mean(u, by=y)
output: {file: run.h5, every: 2}
"""


def run(steps, state=None, **options):
    Path("input.yaml").write_text(INPUT)
    with onepass.Service({"u": VALUES}) as service:
        service.load(Path("input.yaml"), ignore=["host"], **options)
        if state is not None:
            service.restore_state(state)
        for step in steps:
            service.sample(step, step / 4, fields={"u": VALUES + step})
        return service.save_state()


def test_a_restored_service_continues_its_series_to_the_bit():
    run(range(9), settings=["output.file=whole.h5"])
    run(range(4, 9), run(range(5)))
    assert_same_bits(read(), read("whole.h5"))
    np.testing.assert_allclose(read()["total"], VALUES.sum() + VALUES.size * np.arange(0, 9, 2))
    run(range(2), settings=["output=[]"])
    assert sorted(path.name for path in Path().glob("*.h5")) == ["run.h5", "whole.h5"]


def test_open_gives_what_xarray_does_or_a_part():
    run(range(5))
    for path in ("run.h5", ROOT / "tests/fixtures/format_1/run.h5"):
        with xarray.open_dataset(path, engine="h5netcdf") as expected:
            xarray.testing.assert_identical(onepass.open(path), expected)
    assert onepass.open("run.h5", ["total", "average"]).to_dataframe().shape == (3, 3)
    assert set(onepass.open("run.h5", "pdf").data_vars) == {
        "step",
        "pdf",
        "pdf_edges",
        "pdf_outside",
    }
    with pytest.raises(onepass.InputError, match="did you mean 'total'"):
        onepass.open("run.h5", "totl")
    with pytest.raises(onepass.InputError, match="not a series"):
        onepass.open(ROOT / "tests/fixtures/format_1/state.h5")
    with pytest.raises(onepass.InputError, match="cannot be read as HDF5"):
        onepass.open("input.yaml")
    with pytest.raises(FileNotFoundError):
        onepass.open("absent.h5")


def test_open_reads_a_series_to_which_a_user_has_added():
    run(range(5))
    before = onepass.open("run.h5")
    with h5py.File("run.h5", "a") as file:
        file.create_group("notes")["inner"] = 1
        file["gain"], file["table"], file["nothing"] = 2.5, np.ones((2, 5)), h5py.Empty("f")
        file["lost"] = h5py.SoftLink("/nowhere")
        for name, rows in (("twice", 3), ("short", 2)):
            file[name] = 2 * file["total"][:rows]
            file[name].dims[0].attach_scale(file["time"])
    after = onepass.open("run.h5")
    added = {name: after[name].dims for name in set(after) - set(before)}
    assert added == {
        "gain": (),
        "table": ("table_dim_0", "table_dim_1"),
        "twice": ("time",),
        "short": ("short_dim_0",),
    }
    xarray.testing.assert_identical(after.drop_vars(added), before)
    assert onepass.open("run.h5", "gain")["gain"] == 2.5


def test_plot_returns_the_figure_that_the_command_saves():
    run(range(5))
    figure = onepass.plot(Path("run.h5"), ["total", "rows"], times=1, output="function.png")
    tool("plot", "run.h5", "total", "rows", "--times", "1", "-o", "command.png")
    assert Path("function.png").read_bytes() == Path("command.png").read_bytes()
    (total,), (rows,) = (axes.lines for axes in figure.axes)
    np.testing.assert_array_equal(total.get_ydata(), read()["total"])
    np.testing.assert_array_equal(rows.get_ydata(), read()["rows"][-1])
    with pytest.raises(onepass.InputError, match="did you mean 'total'"):
        onepass.plot("run.h5", "totl")


def test_plot_needs_neither_mpi_nor_xarray():
    run(range(5))
    script = "import sys; sys.modules['xarray'] = None; import onepass; onepass.plot('run.h5')"
    call(sys.executable, "-c", script, env=os.environ | {"OMPI_MCA_pml": "absent"})


@pytest.mark.parametrize(("sample", "mean"), [(None, 3), ("rows", 0), ({"every": 2}, 2)])
def test_a_time_mean_sees_every_step_unless_it_is_thinned(sample, mean):
    rows, a = [], np.zeros(2)
    with onepass.Service({"a": a}, diagnostics={"m": "time_mean(mean(a))"}) as service:
        with pytest.raises(onepass.InputError, match="sample: expected 'rows'"):
            service.add_output("run.h5", sample="all")
        service.add_output(lambda *row: rows.append(row[2]["m"]), every=4, sample=sample)
        for step, a[:] in enumerate([0, 4, 4, 4, 0]):
            service.sample(step, step)
    assert rows[-1] == mean


def test_open_reads_a_running_and_a_killed_run():
    with running(command(HEAT, time__steps=10**7)) as solver:
        wait_until(lambda: rows_in() > 0)
        early = onepass.open("run.h5")
        kill(solver)
    late = onepass.open("run.h5")
    xarray.testing.assert_equal(late.isel(time=slice(len(early["time"]))), early)
    assert late["step"].values.tolist() == list(range(rows_in()))


def test_open_reads_a_series_that_this_process_writes():
    with onepass.Service({"u": VALUES}, diagnostics={"now": "t + dt"}) as service:
        service.add_output("run.h5")
        for step in range(3):
            service.sample(step, step**2)
            service.flush()
            assert onepass.open("run.h5")["now"].values.tolist() == [0, 2, 7][: step + 1]


def test_a_function_as_output_with_watches_builtins_and_a_stop():
    rows, u = [], np.zeros(4)
    service = onepass.Service({"u": u}, parameters={"gain": 1}, derived={"v": "gain*u"})
    service.add_builtin("top", "max(v)")
    service.enable_builtin("top")
    service.add_diagnostic("slope", "rate(t^2)")
    service.add_diagnostic("line", "count(v > 1, by=x)")
    service.add_output(lambda *row: rows.append(row), interval=3, sample={"every": 1})
    service.set_stop("top > 10")
    watch = service.watch("min(v)")
    assert service.plan().diagnostics == ["top", "slope", "line"]
    service.set_parameter("gain", 2)
    for step in range(99):
        u[0] = step  # In place, so no copy was made.
        assert service.due(step, step)
        service.sample(step, step)
        assert service.latest(watch) == 0
        if service.should_stop():
            break
    assert service.datasets("line")["x"].tolist() == [0.125, 0.375, 0.625, 0.875]
    service.close()
    assert [(step, row["top"], row["slope"]) for step, _, row in rows[1:]] == [
        (3, 6, 5),
        (6, 12, 11),
    ]
    assert rows[-1][2]["line"].tolist() == [1, 0, 0, 0]
    with pytest.raises(onepass.InputError, match="closed"):
        service.sample(99, 99)


def test_the_plan_and_what_an_expression_depends_on():
    asked = {"slope": "rms(ddx(v))", "average": "time_mean(slope)", "middle": "median(ddx(v))"}
    with onepass.Service(
        {"u": VALUES}, periodic=True, derived={"v": "u*t"}, diagnostics=asked
    ) as service:
        plan, used = service.plan(), service.dependencies("slope + later")
    assert plan.has_time_functions
    assert any("reads u" in step for step in plan.steps)
    assert [buffer.bytes for buffer in plan.buffers if buffer.temporary] == [VALUES.nbytes]
    names = {"slope", "later", "v", "u", "t"}
    assert used == onepass.Dependencies(names, {"later"}, {"rms", "ddx"}, True, False)
    with pytest.raises(onepass.InputError, match="d: a time function needs the samples"):
        onepass.reduce({"d": "sum(v)"}, {"u": VALUES}, derived={"v": "u - time_mean(mean(u))"})


@pytest.mark.parametrize("kind", [ZeroDivisionError, onepass.InputError])
def test_what_an_output_raises_is_raised_again(kind):
    service = onepass.Service({"u": VALUES}, diagnostics={"s": "sum(u)"})
    service.add_output(lambda *_: 1 / 0 if kind is ZeroDivisionError else service.close())
    service.start()
    with pytest.raises(kind, match="division|its own service"), service:
        service.sample(0, 0)


def test_a_bad_replacement_changes_nothing():
    with onepass.Service({"u": VALUES}, diagnostics={"s": "max(u)"}) as service:
        for bad in (VALUES[1:], VALUES.astype("f4"), "text"):
            with pytest.raises(onepass.InputError, match="'u'"):
                service.sample(0, 0, fields={"u": bad})
        with pytest.raises(onepass.InputError, match="no stored field 'v'"):
            service.sample(0, 0, fields={"v": VALUES})
        service.sample(0, 0)
        assert service.latest("s") == VALUES.max()


def test_a_service_holds_its_arrays_and_no_earlier_ones():
    u = VALUES.copy()
    held = weakref.ref(u)
    service = onepass.Service({"u": u}, diagnostics={"s": "max(u)"})
    del u
    service.sample(0, 0)
    assert (service.latest("s"), held() is None) == (VALUES.max(), False)
    service.sample(1, 1, fields={"u": VALUES})
    assert held() is None


def test_other_threads_run_during_a_sample():
    """Only a sample that lets go of the GIL gives it up before the switch interval is over."""
    service = onepass.Service({"u": np.ones(2**20)}, diagnostics={"s": "sum(sin(u + x))"})
    service.start()
    go, seen = threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and seen.append(True))
    other.start()
    before = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        go.set()
        for step in range(500):
            if not seen:
                service.sample(step, step)
        assert seen
    finally:
        sys.setswitchinterval(before)
        other.join()


def test_a_stretched_staggered_grid_in_each_convention(library):
    faces = np.tanh(2 * np.linspace(-1, 1, 7)) / np.tanh(2)
    stream = np.random.default_rng(3).normal(size=(7, 9))
    stream[:, -1] = stream[:, 0]
    u, v = np.diff(stream, axis=0) / np.diff(faces)[:, None], -np.diff(stream, axis=1) * 8
    asked = {
        "div": "max(abs(ddx(u) + ddy(v)))",
        "flux": "integral(u)",
        "moment": "sum(x*centre(u))",
    }
    grid = {"periodic": (True, False), "constants": {"b": 2}}
    moment = np.sum((np.arange(8) + 0.5) / 8 * (u[:, 1:] + u[:, :-1]) / 2)
    for part, line, where in (
        (u, faces, {}),
        (u, "tanh(b*(2*s - 1))/tanh(b)", {"upper_faces": {"u": "x", "v": "y"}}),
        (u[:, :-1], faces, {"lower_faces": {"u": "x"}}),
        (u[:, 1:], list(faces), {"upper_faces": {"u": "x"}}),
    ):
        fields = {"u": library.make(part), "v": library.make(v)}
        found = onepass.reduce(asked, fields, faces={"y": line}, **grid, **where)
        assert found["div"] < 1e-11
        assert found["flux"] == pytest.approx(np.mean(stream[-1, 1:] - stream[0, 1:]))
        assert found["moment"] == pytest.approx(moment)


def test_a_hosts_own_ghost_cells_and_a_sphere():
    line = (np.arange(-2, 10) + 0.5) / 8
    found = onepass.reduce({"d": "mean(ddx(u), by=x)"}, {"u": line**2}, ghosts=2)
    np.testing.assert_allclose(found["d"], 2 * line[2:-2])
    ball = {"coordinates": "spherical", "upper": (2, "pi", "2*pi"), "periodic": (0, 0, 1)}
    found = onepass.reduce({"v": "integral(1)"}, {"u": VALUES}, **ball)
    assert found["v"] == pytest.approx(32 / 3 * np.pi)


def test_levels_and_a_regrid(library):
    def block(value, first, level):
        return onepass.Block({"u": library.make(np.full((4, 4), value))}, first, level)

    coarse = [block(1.0, (0, 0), 0), block(1.0, (4, 0), 0)]
    asked = {"mass": "integral(u)", "peak": "argmax(u)"}
    with onepass.Service(coarse, cells=(8, 4), refinement=2, diagnostics=asked) as service:
        service.sample(0, 0)
        assert service.latest("mass") == 1
        service.set_blocks([*coarse, block(9.0, (6, 2), 1)])
        with pytest.raises(onepass.InputError, match="'u' is not in all"):
            service.set_blocks([onepass.Block({})])
        service.set_blocks({})
        service.set_blocks([*coarse, block(9.0, (6, 2), 1)])
        service.sample(1, 1)
        assert (service.latest("mass"), service.datasets("peak")["peak_level"]) == (2, 1)
        service.sample(2, 2, fields={"u": [library.make(np.full((4, 4), 3.0))] * 3})
        assert service.latest("mass") == 3


def test_store_and_tabulate(library):
    out = library.make(np.zeros((8, 6, 4), "f4"))
    with onepass.Service({"u": library.make(VALUES.T)}, axes="xyz", upper=(8, 6, 4)) as service:
        if library.name == "jax":
            with pytest.raises(onepass.InputError, match="may not be written"):
                service.store("u", out)
            out = np.zeros((8, 6, 4), "f4")
        service.store("u - min(u) + t", out, time=2)
        assert out.tolist() == (VALUES - VALUES.min() + 2).astype("f4").T.tolist()
        with pytest.raises(onepass.InputError, match=r"expected the shape \(8, 6, 4\)"):
            service.store("u", np.zeros((4, 6, 8)))
        with pytest.raises(onepass.InputError, match="may not be written"):
            service.store("u", np.broadcast_to(0.0, (8, 6, 4)))
        assert service.tabulate("100*x + y")[7, 1].tolist() == [751.5] * 4


@pytest.mark.parametrize("name", arrays.ON_GPU)
@pytest.mark.parametrize("stream", [None, 0])
def test_samples_keep_in_step_with_the_producers_stream(name, stream):
    """Each step is slow enough to be overtaken, and the freed arrays' memory is used again."""
    library, rows = arrays.load(name), []
    with library.side_stream():
        kept, fresh = (library.make(np.zeros((256, 256, 256))) for _ in range(2))
        asked = {"low": "min(kept + fresh)", "high": "max(kept + fresh)"}
        with onepass.Service({"kept": kept, "fresh": fresh}, diagnostics=asked) as service:
            service.add_output(lambda step, time, row: rows.append((row["low"], row["high"])))
            for step in range(12):
                for _ in range(10):
                    kept += 1
                    fresh = fresh + 1
                new = {"fresh": fresh} | ({"kept": kept} if name == "jax" else {})
                service.sample(step, step, fields=new, stream=stream)
                gc.collect(0)
    assert rows == [(20 * step, 20 * step) for step in range(1, 13)]


@pytest.mark.parametrize("library", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_a_large_result_that_is_kept_is_never_overwritten(library):
    field = pytest.importorskip(library).zeros((2, 128, 160))
    with onepass.Service({"a": field}, diagnostics={"map": "mean(a, by=(y, x))"}) as service:
        kept = {}
        for step in range(8):
            field[:] = step
            service.sample(step, step)
            part = service.latest("map")[5]
            if step % 3 != 1:
                kept[step] = part
            service.latest("map")[:] = -1
        assert {step: set(part) for step, part in kept.items()} == {s: {s} for s in kept}
