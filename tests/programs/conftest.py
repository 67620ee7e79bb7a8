import functools
import os
import subprocess
import tempfile
from pathlib import Path

import arrays
import pytest

pytest.register_assert_rewrite("harness")

os.environ.update(
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    OMPI_MCA_ess_singleton_isolated="1",
    OMPI_MCA_hwloc_base_binding_policy="none",
    OMPI_MCA_mpi_yield_when_idle="1",
    OMPI_MCA_odls_base_sigkill_timeout="0",
    OMPI_MCA_pml="ob1",
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_rmaps_base_oversubscribe="1",
    PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    OMP_NUM_THREADS="1",
    OMP_WAIT_POLICY="passive",
    ASAN_OPTIONS="detect_leaks=0:verify_asan_link_order=0",
)


@functools.cache
def has_gpu():
    from harness import BIN, HEAT

    with tempfile.TemporaryDirectory() as place:
        Path(place, "input.yaml").write_text(HEAT)
        done = subprocess.run(
            [BIN / "solver", "input.yaml"], cwd=place, capture_output=True, text=True, check=True
        )
    return "back end cuda" in done.stdout


@pytest.fixture(autouse=True, scope="session")
def own_mpi_folder():
    """Open MPI fails to start if another job removes the folder that they share just then."""
    with tempfile.TemporaryDirectory() as place, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OMPI_MCA_orte_tmpdir_base", place)
        yield


@pytest.fixture(autouse=True)
def folder(request, tmp_path, monkeypatch):
    """Each test has a folder of its own, and sees no GPU unless it is marked for one."""
    monkeypatch.chdir(tmp_path)
    if request.node.get_closest_marker("gpu") is None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    elif not has_gpu():
        pytest.skip("no GPU")
    return tmp_path


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def backend(request):
    return request.param


@pytest.fixture(params=["numpy", *arrays.ON_GPU])
def library(request):
    return arrays.load(request.param)
