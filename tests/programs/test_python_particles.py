"""Reductions over particles, held to NumPy."""

import sys
from pathlib import Path

import h5py
import numpy as np
import onepass
import pytest
from harness import ROOT, call, read, tool
from numpy.testing import assert_allclose, assert_array_equal
from test_python_processes import with_mpi4py

ASKED = {
    "charge": "sum(w, of=e)",
    "energy": "sum(w*(gamma - 1), of=e)",
    "drift": "mean([ux, uz], weight=w, of=e)",
    "spread": "stddev(uz, weight=w, of=e)",
    "fast": "count(uz > 1, of=e)",
    "lowest": "min(x, where=uz > 0, of=e)",
    "middle": "median(uz, of=e)",
    "phase": "histogram(x, uz, bins=(8, 5), min=(0, -2), max=(1, 2), weight=w, of=e)",
    "by_speed": "variance(ux, by=bin(uz, bins=3, min=-1, max=1), of=e)",
    "fastest": "argmax(min(uz, 2), of=e)",
    "tracks": "values([x, uz], of=e, ids=[17, 3, 999999])",
}
DERIVED = {"gamma": "sqrt(1 + ux^2 + uz^2)"}


def electrons(count, seed=1):
    random = np.random.default_rng(seed)
    columns = {name: random.uniform(size=count) for name in ("x", "y", "z", "w")}
    columns |= {name: random.normal(size=count) for name in ("ux", "uz")}
    return columns | {"id": random.permutation(count)}


def cut(columns, *bounds):
    parts = {name: np.split(values, bounds) for name, values in columns.items()}
    return [{name: parts[name][i] for name in columns} for i in range(len(bounds) + 1)]


def on(library, tiles):
    return [{name: library.make(values) for name, values in tile.items()} for tile in tiles]


def reduce(asked, particles, **keywords):
    return onepass.reduce(asked, particles={"e": particles}, extras=True, **keywords)


def test_every_reduction_takes_a_set(library):
    e = electrons(3001)
    found = reduce(ASKED, on(library, [e]), derived=DERIVED)
    x, w, ux, uz, ids = (e[name] for name in ("x", "w", "ux", "uz", "id"))
    assert_allclose(found["charge"], w.sum(), rtol=1e-14)
    assert_allclose(found["energy"], (w * (np.sqrt(1 + ux**2 + uz**2) - 1)).sum(), rtol=1e-14)
    assert_allclose(found["drift"], np.average([ux, uz], weights=w, axis=1), rtol=1e-12)
    assert_allclose(found["spread"] ** 2, np.cov(uz, aweights=w, ddof=0), rtol=1e-13)
    assert found["fast"] == (uz > 1).sum()
    assert found["lowest"] == x[uz > 0].min()
    assert found["middle"] == np.median(uz)
    phase = np.histogram2d(x, uz, (8, 5), [(0, 1), (-2, 2)], weights=w)[0]
    assert_allclose(found["phase"], phase, rtol=1e-13)
    bins = np.digitize(uz, np.linspace(-1, 1, 4))
    assert_allclose(found["by_speed"], [ux[bins == i].var() for i in (1, 2, 3)], rtol=1e-13)
    tied = np.flatnonzero(uz >= 2)
    winner = tied[ids[tied].argmin()]
    assert len(tied) > 1
    assert found["fastest_id"] == ids[winner]
    assert_array_equal(found["fastest_position"], [e[axis][winner] for axis in "xyz"])
    followed = [[x[ids == i][0], uz[ids == i][0]] for i in (17, 3)]
    assert_array_equal(found["tracks"], [*followed, [np.nan, np.nan]])
    assert_array_equal(found["tracks_id"], [17, 3, 999999])


def test_the_bits_depend_on_neither_order_nor_tiles_nor_back_end(library):
    e = electrons(40000)
    plain = reduce(ASKED, e, derived=DERIVED)
    order = np.random.default_rng(2).permutation(40000)
    tiles = cut({name: e[name][order] for name in e}, 0, 1, 256, 256, 513, 30000)
    for name, value in reduce(ASKED, on(library, tiles), derived=DERIVED).items():
        assert_array_equal(value, plain[name], err_msg=name)


@pytest.mark.parametrize(
    "kind", ["f4", "f2", ">f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
)
def test_a_column_has_any_type_and_stride(kind):
    table = np.zeros(700, [("flag", "i1"), ("a", kind), ("b", "f8")])  # Nothing is aligned.
    table["a"], table["b"] = np.arange(700) % 250 - 100, np.arange(700)
    for rows in (table, table[::-3]):
        expected = (rows["a"].astype(float) * rows["b"]).sum()
        assert_allclose(reduce({"s": "sum(a*b, of=e)"}, rows)["s"], expected, rtol=1e-14)


def test_narrow_and_strided_columns_of_any_library(library):
    values = np.arange(3000) % 100
    kinds = {"a": "i1", "b": "i2", "c": "u1", "d": "f4", "m": "?"}
    tile = {name: library.make(values.astype(kind))[::2] for name, kind in kinds.items()}
    found = reduce({"s": "sum([a, b, c, d, m, a*b, c*d], of=e)"}, tile)["s"]
    half = values[::2]
    assert_array_equal(found, [half.sum()] * 4 + [(half > 0).sum()] + [(half**2).sum()] * 2)


@pytest.mark.parametrize(("kind", "base"), [("i8", 2**62), ("i8", -(2**62)), ("u8", 2**64 - 9)])
def test_ids_are_exact_to_64_bits(kind, base):
    e = {"id": np.array([base + 3, base + 1, base + 2, base], kind), "u": np.array([5.0, 5, 5, 1])}
    asked = {"top": "argmax(u, of=e)", "one": f"values(u, of=e, ids=[{base}, {base + 4}])"}
    with onepass.Service(diagnostics=asked) as service:
        service.add_output("run.h5")
        service.sample(0, 0, particles={"e": e})
        assert service.datasets("top")["top_id"] == base + 1
        service.sample(1, 1, particles={"e": []})
    tool("repair", "run.h5")
    with h5py.File("run.h5") as series:
        assert series["top_id"][:].tolist() == [base + 1, -1 % 2**64 if kind == "u8" else -1]
        assert series["one_id"][:].tolist() == [base, base + 4]
        assert_array_equal(series["one"], [[1, np.nan], [np.nan, np.nan]])
    assert f",{base + 1}" in tool("csv", "run.h5", "top").stdout


def test_without_ids_a_tie_goes_to_the_lowest_position():
    e = {"x": [2.0, 1, 1, 0], "y": [0.0, 4, 3, 0], "u": [1.0, 1, 1, 2]}
    found = reduce({"least": "argmin(u, of=e)"}, e)
    assert_array_equal(found["least_position"], [1, 3, np.nan])
    assert "least_id" not in found


def test_holes_count_for_nothing_whatever_they_hold(library):
    e = electrons(1000)
    kept = e["id"] > 400
    holed = {name: np.where(kept, v, 0 if name == "id" else np.nan) for name, v in e.items()}
    found = reduce(ASKED, onepass.Particles(on(library, [holed]), where="id > 0"), derived=DERIVED)
    for name, value in reduce(ASKED, {n: v[kept] for n, v in e.items()}, derived=DERIVED).items():
        assert_array_equal(found[name], value, err_msg=name)


def test_counts_change_at_every_sample_and_absence_has_no_value(library):
    asked = {
        "n": "count(1, of=e)",
        "w": "sum(w, of=e)",
        "track": "time_mean(values(id, of=e, ids=[20]))",
    }
    with onepass.Service(
        diagnostics={f"all_{name}": text for name, text in asked.items()}
    ) as service:
        for step, count in enumerate([0, 5, 70000, 300, 0, 21, 3]):
            e = electrons(count, step)
            service.sample(step, step, particles={"e": on(library, cut(e, count // 3))})
            assert service.latest("all_n") == count
            assert_allclose(service.latest("all_w"), e["w"].sum(), rtol=1e-13)
        assert service.latest("all_track") == [20]


def test_arrays_that_are_not_passed_again_are_read_in_place():
    u, half = np.ones(5), np.ones(5, "f2")
    asked = {"s": "sum(u + half, of=e)"}
    with onepass.Service(diagnostics=asked, particles={"e": {"u": u, "half": half}}) as service:
        for step in range(3):
            service.sample(step, step)
            assert service.latest("s") == 10 * (step + 1)
            u += 1
            half += 1


def test_by_an_axis_takes_the_planes_of_the_grid(library):
    e = electrons(2000)
    e["x"] = 3 * e["x"] - 1
    faces = np.linspace(0, 1, 6) ** 2
    asked = {
        "along_x": "sum(w, by=x, of=e)/mean(2 + 0*x, by=x)",
        "map": "count(1, by=(y, x), of=e)",
        "spread": "rms(uz - mean(uz, by=y, of=e), by=y, of=e)",
    }
    grid = {"cells": (4, 5, 1), "faces": {"y": faces}}
    edges = [faces, np.linspace(0, 1, 5)]
    for periodic, x in ((False, e["x"]), (True, e["x"] % 1)):
        found = reduce(asked, on(library, [e]), periodic=periodic, **grid)
        assert_array_equal(found["map"], np.histogram2d(e["y"], x, edges)[0])
        assert_allclose(2 * found["along_x"], np.histogram(x, edges[1], weights=e["w"])[0])
        plane = np.digitize(e["y"], faces) - 1
        assert_allclose(found["spread"], [e["uz"][plane == i].std() for i in range(5)])


def test_a_profile_of_a_set_has_a_slope_and_a_time_mean():
    e = electrons(2000)
    counts = np.histogram(e["x"], 8, (0, 1))[0]
    grid = {"cells": (8, 1, 1), "order": 2, "particles": {"e": e}}
    asked = {"slope": "ddx(count(1, by=x, of=e))"}
    found = onepass.reduce(asked, periodic=True, **grid)["slope"]
    assert_allclose(found, 4 * (np.roll(counts, -1) - np.roll(counts, 1)))
    found = onepass.reduce(asked, periodic=False, **grid)["slope"]
    assert_allclose(found, np.gradient(counts, 1 / 8, edge_order=2))
    asked = {"spread": "time_mean(variance(id, by=x, of=e))"}
    with onepass.Service(diagnostics=asked, **grid) as service:
        service.sample(0, 0)
        first = service.latest("spread")
        service.sample(1, 1, particles={"e": []})
        assert np.isfinite(first).all()
        assert_array_equal(service.latest("spread"), first)


def test_a_name_is_a_column_first_and_else_a_field(library):
    e = electrons(500)
    z, y, x = np.meshgrid(*[(np.arange(n) + 0.5) / n for n in (4, 5, 6)], indexing="ij")
    fields = {"w": library.make(x + 2 * y), "Ez": library.make(3 * z)}
    asked = {
        "heating": "sum(power, of=e)",
        "hidden": "sum(interpolate(w) - mean(w), of=e)",
        "on_grid": "mean(double) + 0*sum(double, of=e)",
        "total": "sum(w)",
    }
    keywords = {"derived": {"power": "w*Ez*uz", "double": "2*w"}, "periodic": False}
    particles = {"e": on(library, [e])}
    found = onepass.reduce(asked, fields, particles=particles, **keywords)
    assert_allclose(found["heating"], (e["w"] * 3 * e["z"] * e["uz"]).sum(), rtol=1e-12)
    assert_allclose(found["hidden"], (e["x"] + 2 * e["y"] - 1.5).sum(), rtol=1e-11)
    assert_allclose(found["on_grid"], 3)
    del asked["hidden"]
    plan = onepass.Service(fields, diagnostics=asked, particles=particles, **keywords).plan()
    assert plan.passes == 1
    assert any(step.startswith("pass 1 over the cells and e: ") for step in plan.steps)


def test_a_particle_beyond_the_reach_of_the_fields_gives_nan(library):
    u = library.make(np.arange(-2.0, 6) + 0.5)
    x = np.array([-0.9, 0, 4, 4.9, 7, np.nan, np.inf])
    e = {"x": library.make(x), "id": library.make(np.arange(7))}
    asked = {"u_at": "values(u, of=e, ids=[0, 1, 2, 3, 4, 5, 6])"}
    found = onepass.reduce(asked, {"u": u}, particles={"e": e}, ghosts=2, upper=4, periodic=False)
    assert_allclose(found["u_at"], [*x[:4], np.nan, np.nan, np.nan], atol=1e-15)


def test_the_beam_set(library):
    e = electrons(5000)
    c = 299792458
    e |= {"ux": c * (e["ux"] + 3 * e["x"]), "uy": c * e["y"] ** 2, "uz": c * (100 + e["uz"])}
    e["z"] += 1e3
    names = ["energy", "momentum", "size", "emittance", "alpha", "beta", "gamma", "spread_gamma"]
    found = onepass.reduce(
        {f"beam_{name}": True for name in names},
        particles={"beam": on(library, [e])},
        include="beam",
        constants={"particle_mass": 2},
    )
    w, u = e["w"], np.array([e["ux"], e["uy"], e["uz"]])
    gamma = np.sqrt(1 + (u**2).sum(0) / c**2)
    moments = np.array([np.cov(e[a], e["u" + a] / c, aweights=w, ddof=0) for a in "xyz"])
    emittance = np.sqrt(np.linalg.det(moments))
    expected = {
        "energy": 2 * c**2 * (w * (gamma - 1)).sum(),
        "momentum": 2 * u @ w,
        "size": np.sqrt(moments[:, 0, 0]),
        "emittance": emittance,
        "alpha": -(moments[:, 0, 1] / emittance)[:2],
        "beta": (moments[:, 0, 0] / emittance)[:2],
        "gamma": np.average(gamma, weights=w),
        "spread_gamma": np.sqrt(np.cov(gamma, aweights=w, ddof=0)),
    }
    for name, value in expected.items():
        assert_allclose(found[f"beam_{name}"], value, rtol=1e-11, err_msg=name)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("sum(w, of=ions)", "no set of particles or points 'ions'"),
        ("sum(uzz, of=e)", "unknown name 'uzz'; did you mean 'uz'"),
        ("sum(w*(uz - mean(uz)), of=e)", "'uz' is a column"),
        ("integral(w, of=e)", "lengths or areas"),
        ("values(w, of=e)", "needs ids="),
        ("values(w, of=e, ids=[1, 1])", "twice"),
        ("values(w, of=e, ids=[0.5])", "whole numbers"),
        ("sum(w, by=x, of=e)", "only one along x"),
        ("sum(random(1), of=e)", "for each cell"),
        ("spectrum(w, of=e)", "no argument 'of'"),
        ("sum(mean(w, by=bin(uz, bins=2, min=0, max=1), of=e))", "no value in a cell"),
    ],
)
def test_a_faulty_expression_is_refused(expression, message):
    with pytest.raises(onepass.InputError, match=message):
        reduce({"d": expression}, electrons(3))


def test_faulty_particles_are_refused_and_the_service_goes_on():
    e = electrons(4)
    with onepass.Service(diagnostics={"s": "sum(w, of=e)"}, particles={"e": e}) as service:
        service.sample(0, 0)
        for given, message in [
            ({"e": e | {"w": np.ones(3)}}, "equal lengths"),
            ({"e": e | {"w": np.ones((4, 1))}}, "not one dimension"),
            ({"e": {"w": e["w"]}}, "it has the columns"),
            ({"e": onepass.Particles(e, where="id > 0")}, "must stay"),
            ({"ions": e}, "no set of particles 'ions'"),
        ]:
            with pytest.raises(onepass.InputError, match=message):
                service.sample(1, 1, particles=given)
        service.sample(1, 1, particles={"e": e | {"w": np.ones(4)}})
        assert service.latest("s") == 4


def test_ranks_may_have_no_particles_and_share_one_error():
    script = f"""
        random = np.random.default_rng(3)
        e = {{name: random.uniform(size=900) for name in ("x", "y", "z", "w", "ux", "uz")}}
        e["id"] = np.arange(900)
        own = np.searchsorted(bounds, 6*e["z"], "right") - 1 == comm.rank
        mine = {{"e": {{name: e[name][own] for name in e}}}} if own.any() else {{}}
        keywords = {{"particles": mine, "derived": {DERIVED}, "extras": True}}
        found = onepass.reduce({ASKED}, comm=comm, **keywords)
        asked = {{"work": "sum(w*u*ddz(u), of=e)"}}
        found |= onepass.reduce(asked, {{"u": u}} if len(u) else {{}}, **place, **keywords)
        if comm.rank == 0:
            print([np.asarray(value).tolist() for value in found.values()])

        service = onepass.Service(comm=comm, diagnostics={{"s": "sum(w, of=e)"}})
        service.sample(0, 0, particles=mine)
        try:
            short = {{"e": e | {{"w": e["w"][1:]}}}}
            service.sample(1, 1, particles=short if comm.rank == 0 else {{}})
            service.latest("s")
        except onepass.InputError as error:
            assert "equal lengths" in str(error)
        else:
            raise AssertionError
        """
    alone = with_mpi4py(script).stdout
    assert alone.startswith("[")
    assert with_mpi4py(script, ranks=3).stdout == alone


def test_ranks_that_disagree_on_their_sets_all_get_the_cause():
    script = """
        w = {"w": np.ones(3)}
        asked = {"n": "count(1, of=e)"}

        def refused(text, work):
            try:
                work()
            except onepass.InputError as error:
                assert text in str(error), error
            else:
                raise AssertionError(text)

        def count(particles):
            return onepass.reduce(asked, particles=particles, comm=comm)

        misspelt = {"ee" if comm.rank else "e": w}
        refused("different sets", lambda: count(misspelt))
        rule = onepass.Particles(w, where="w > 2" if comm.rank else None)
        refused("differ in where=", lambda: count({"e": rule}))
        service = onepass.Service(comm=comm, diagnostics=asked, particles={"e": w})
        service.sample(0, 0)
        later = lambda: (service.sample(1, 1, particles=misspelt), service.latest("n"))
        refused("no set of particles 'ee'", later)
        """
    with_mpi4py(script, ranks=2)


def test_a_column_of_another_type_is_refused_and_the_service_goes_on():
    whole = {"e": {"a": np.ones(4, int)}}
    with onepass.Service(particles=whole, diagnostics={"s": "sum(a, of=e)"}) as service:
        service.sample(0, 0)
        with pytest.raises(onepass.InputError, match="differs in type"):
            service.sample(1, 1, particles={"e": {"a": np.ones(3)}})
        service.sample(1, 1, particles=whole)
        assert service.latest("s") == 4


def test_a_particle_never_reads_a_level_that_does_not_hold_it():
    fine = onepass.Block({"u": np.full(12, 2.0)}, (4, 0, 0), 1)  # From x = 0.25 to 0.75.
    found = onepass.reduce(
        {"seen": "values(u, of=e, ids=[0, 1])"},
        [fine],
        particles={"e": {"x": np.array([0.24, 0.26]), "id": np.arange(2)}},
        cells=(8, 1, 1),
        ghosts=(2, 0, 0),
        refinement=[(2, 1, 1)],
        partial=True,
        periodic=True,
    )
    assert_array_equal(found["seen"], [np.nan, 2])


def test_the_tool_tells_large_ids_apart():
    for number in (1, 2):
        particles = {"e": {"w": np.ones(1), "id": np.array([2**62 + number])}}
        with onepass.Service(particles=particles, diagnostics={"a": "argmax(w, of=e)"}) as service:
            service.add_output(f"{number}.h5")
            service.sample(0, 0)
    assert f"{2**62 + 1} against {2**62 + 2}" in tool("diff", "1.h5", "2.h5", status=1).stdout
    assert str(2**62) not in tool("show", "1.h5", "a_id").stdout


def test_the_tracer_example_and_its_plot():
    call(sys.executable, "-B", ROOT / "examples/python/tracers.py")
    series = read("tracers.h5")
    assert series["left"][0] == 20000 > series["left"][-1]
    assert_array_equal(series["cloud"].sum((1, 2)), series["left"])
    assert_allclose(series["flux"], 1, rtol=1e-3)
    pytest.importorskip("matplotlib")
    tool("plot", "tracers.h5", "tracks", "-o", "tracks.svg")
    assert "id 3" in Path("tracks.svg").read_text()
