"""Snapshots and saved states from Python, and what xarray and ParaView make of them."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import onepass
import pytest
import xarray
from harness import BIN, call, message, solve

START = np.random.default_rng(5).normal(size=(3, 4, 6))
GRID = {"cells": (6, 4, 3), "upper": (6, 4, 3), "periodic": True}


def test_xarray_sees_which_fields_are_means_and_over_which_time(library):
    u = library.make(START)
    with onepass.Service({"u": u}, **GRID) as service:
        fields = ["u", {"U": "time_mean(u, from=1)", "pair": ["u", "-u"]}]
        service.add_snapshots("flow.h5", times=[3], fields=fields, type="float32")
        for step in range(5):
            service.sample(step, step, fields={"u": library.make(START + step)})
        service.write_snapshot(Path("dump.h5"), arrays={"u": u})
        with h5py.File("dump_000004.h5") as file:
            np.testing.assert_array_equal(file["u"], START)
    pytest.importorskip("netCDF4")
    with xarray.open_dataset("flow_000003.h5", decode_coords="all") as saved:
        assert list(saved.data_vars)[-4:] == ["u", "U", "pair_0", "pair_1"]
        assert (saved["U"].dims, saved["U"].dtype) == (("z", "y", "x"), np.float32)
        np.testing.assert_allclose(saved["U"], START + 2, rtol=1e-6)
        assert saved["U"].attrs["cell_methods"] == "time: mean"
        assert "cell_methods" not in saved["u"].attrs
        assert saved["U"].coords["time"] == 3
        assert saved.coords[saved["time"].encoding["bounds"]].values.tolist() == [1, 3]


def test_an_analysis_reads_means_and_leaves_out_the_gaps_of_a_partial_grid():
    part = [onepass.Block({"u": START[:, 1:, :2]}, (0, 1, 0))]
    with onepass.Service(part, partial=True, **GRID) as service:
        service.add_snapshots("flow.h5", fields={"U": "time_mean(u)"})
        service.sample(7, 0.5)
    solve("diagnostics: {total: sum(U)}\noutput: {file: run.h5}", "--analyze", "flow_000007.h5")
    series = onepass.open("run.h5")
    assert (series["step"][0], series["time"][0]) == (7, 0.5)
    assert series["total"][0] == pytest.approx(START[:, 1:, :2].sum())


def test_a_host_may_change_its_folder_and_resume_from_a_file(monkeypatch, folder):
    Path("input.yaml").write_text(
        "output: []\nsnapshots: {file: flow.h5, every: 4, sample: {every: 2}, "
        "fields: [{m: time_mean(u^2)}]}"
    )
    Path("elsewhere").mkdir()
    for steps in (range(4), range(3, 5)):
        monkeypatch.chdir(folder)
        with onepass.Service({"u": START}, **GRID) as service:
            service.load("input.yaml")
            if steps[0] > 0:
                service.restore_state(Path("state.h5"))
            service.start()
            monkeypatch.chdir("elsewhere")
            for step in steps:
                service.sample(step, step, fields={"u": START + step})
            with pytest.raises(onepass.InputError, match="to a file"):
                service.save_state()
            service.save_state(folder / "state.h5")
    assert list(Path().iterdir()) == []
    with h5py.File(folder / "flow_000004.h5") as file:
        expected = (START**2 + 2 * (START + 2) ** 2 + (START + 4) ** 2) / 4
        np.testing.assert_allclose(file["m"], expected)


def test_a_host_may_keep_the_key_snapshots_for_itself():
    Path("input.yaml").write_text("output: []\nsnapshots: 7")
    with onepass.Service({"u": START}) as service:
        service.load("input.yaml", ignore=["snapshots"])
        service.sample(0, 0)
    assert [path.name for path in Path().iterdir()] == ["input.yaml"]


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"fields": []}, "the list is empty"),
        ({"fields": ["u^2"]}, "an expression needs one"),
        ({"fields": [3]}, "expected text"),
        ({"fields": {"m": "time_mean(max(u))"}}, "no value in a cell"),
        ({"type": "int32"}, "'float64' or 'float32'"),
        ({"every": 2, "times": [1]}, "only one of"),
        ({"file": "flow.xdmf"}, "name the HDF5 files"),
    ],
    ids=str,
)
def test_faulty_snapshots_are_refused_before_anything_is_written(keywords, cause):
    def start():
        with onepass.Service({"u": START}, diagnostics={"top": "max(u)"}) as service:
            service.add_output("run.h5")
            service.add_snapshots(**{"file": "flow.h5"} | keywords)
            service.start()

    with pytest.raises(onepass.InputError, match=cause):
        start()
    assert list(Path().iterdir()) == []


def write_levels(steps, state=None):
    """A stretched grid with a finer block that moves, and is absent at step 0."""

    def blocks(step):
        fine = onepass.Block({"u": np.zeros((4, 4, 4))}, (2 * step, 2, 0), 1)
        return [onepass.Block({"u": START}, (0, 0, 0))] + [fine] * (step > 0)

    grid = GRID | {"faces": {"y": "4*s^2"}, "periodic": False, "refinement": 2}
    with onepass.Service(blocks(0), **grid) as service:
        service.add_snapshots("a & b.h5", fields={"f": "x + 10*y + 100*z + t", "depth": "level"})
        if state:
            service.restore_state(state)
        for step in steps:
            service.set_blocks(blocks(step))
            service.sample(step, step / 2)
            if step == 1:
                state = service.save_state()
    return state


def volumes_by_level(listed):
    """Follows a list of refined snapshots to their files. It gives a dictionary for each."""
    found = []
    for link in ElementTree.parse(listed).iter("{http://www.w3.org/2001/XInclude}include"):
        boxes = link.get("href").replace("%20", " ").replace("%26", "&")
        found.append({})
        for level in ElementTree.parse(boxes).findall("Domain/Grid/Grid"):
            volumes = []
            for geometry in level.iter("Geometry"):
                name = geometry[0].text.split(":")[0]
                assert Path(name).stem == Path(boxes).stem
                with h5py.File(name) as file:
                    volumes.append(np.prod([np.ptp(file[i.text.split(":")[1]]) for i in geometry]))
            found[-1][level.get("Name")] = sum(volumes)
    return found


def test_the_lists_of_refined_snapshots_follow_their_files():
    fine = {"level_0": 72 - 8, "level_1": 8}
    state = write_levels(range(4))
    # A kill may come between a snapshot and the list of its boxes.
    Path("a & b_000001.xdmf").unlink()
    write_levels(range(1, 3), state)
    assert volumes_by_level("a & b.xdmf") == [{"level_0": 72}, fine, fine]
    assert volumes_by_level("a & b.1.xdmf") == [fine, fine]
    write_levels(range(1))
    assert volumes_by_level("a & b.2.xdmf") == [{"level_0": 72}, fine, fine]
    assert len(list(Path().iterdir())) == 3 + 2 * (1 + 2 + 3)

    Path("input.yaml").write_text("diagnostics: {top: max(f)}")
    done = call(BIN / "solver", "input.yaml", "--analyze", "a & b_000000.h5", status=2)
    assert "a snapshot of a refined grid" in message(done)


IN_PARAVIEW = """
import json, sys
from paraview import simple
from vtkmodules.numpy_interface import dataset_adapter

path = sys.argv[1]
readers = [simple.XDMFReader(FileNames=[path]), simple.Xdmf3ReaderT(FileName=[path])]
for reader in [*readers, simple.Xdmf3ReaderS(FileName=[path])]:
    centres = simple.CellCenters(simple.CellSize(reader))
    for time in reader.TimestepValues:
        centres.UpdatePipeline(time)
        data = dataset_adapter.WrapDataObject(centres.GetClientSideObject().GetOutputDataObject(0))
        cells = [
            [*map(float, point), float(f), float(depth), float(volume)]
            for box in data
            for point, f, depth, volume in zip(
                box.Points, *(box.PointData[name] for name in ("f", "depth", "Volume"))
            )
        ]
        assert all(box.FieldData["level"][0] == box.PointData["depth"][0] for box in data)
        levels = data.GetNumberOfBlocks()
        print(json.dumps({"time": time, "levels": levels, "cells": cells}))
"""


@pytest.mark.skipif(not shutil.which("pvpython"), reason="no ParaView")
def test_paraview_shows_each_level_of_a_stretched_grid_at_each_time():
    write_levels(range(3))
    Path("look.py").write_text(IN_PARAVIEW)
    done = call("pvpython", "look.py", Path("a & b.xdmf").resolve())
    seen = [json.loads(line) for line in done.stdout.splitlines()]
    assert [each["time"] for each in seen] == [0, 0.5, 1] * 3
    assert [each["levels"] for each in seen[:6]] == [1, 2, 2] * 2  # The last reader merges them.
    for each in seen:
        x, y, z, f, depth, volume = np.transpose(each["cells"])
        np.testing.assert_allclose(f, x + 10 * y + 100 * z + each["time"], rtol=1e-6)
        assert volume.sum() == pytest.approx(72)
        assert volume[depth == 1].sum() == pytest.approx(8 if each["time"] else 0)
