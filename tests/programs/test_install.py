"""Outside projects: against an install that has been moved, and against the source."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from harness import BIN, BUILD, ROOT, call, read
from test_examples import DIAGNOSTICS, check_channel_series, check_heat_series
from test_package import CACHE, SAME_MPI

JOBS = str(os.cpu_count())


def build_outside(source, *options):
    options = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *SAME_MPI, *options]
    call("cmake", "-S", source, "-B", "outside", *options)
    call("cmake", "--build", "outside", "--parallel", JOBS, timeout=1200)


def test_a_moved_install_serves_programs_and_outside_projects(folder):
    call("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename("moved").resolve()
    for path in prefix.rglob("*.cmake"):
        assert not any(str(place) in path.read_text() for place in (ROOT, BUILD, folder))

    call(prefix / "bin/solver", prefix / "share/onepass/inputs/heat.yaml", "--set", "grid.cells=32")
    assert read("heat.h5")["error"][-1] < 0.01
    assert "error" in call(prefix / "bin/onepass", "show", "heat.h5").stdout

    build_outside(prefix / "share/onepass/examples", f"-DCMAKE_PREFIX_PATH={prefix}")
    commands = Path("outside/compile_commands.json").read_text()
    assert " -W" not in commands
    assert "nvcc" not in commands
    programs = list(Path("outside").glob("heat_*"))
    assert len(programs) >= 2
    for program in programs:
        call(program, DIAGNOSTICS)
        check_heat_series()
    if Path("outside/heat_fortran").exists():
        call("outside/channel", prefix / "share/onepass/examples/channel/diagnostics.yaml")
        check_channel_series()


def test_a_plain_makefile_builds_against_a_moved_install(monkeypatch):
    call("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename("moved").resolve()
    (files,) = prefix.rglob("pkgconfig")
    monkeypatch.setenv("PKG_CONFIG_PATH", str(files))
    monkeypatch.chdir(prefix / "share/onepass/examples/heat")
    programs = [name for name in ("heat_cpp", "heat_c", "heat_fortran") if (BIN / name).exists()]
    call("make", "-j", JOBS, *programs, f"FC={CACHE.get('MPI_Fortran_COMPILER')}")
    for program in programs:
        libraries = call(f"./{program}", DIAGNOSTICS, env=os.environ | {"LD_DEBUG": "files"}).stderr
        check_heat_series()
        assert set(re.findall("libhdf5|libnvrtc|libcufft", libraries)) == {"libhdf5"}

    flags = call("pkg-config", "--cflags", "onepass-c").stdout.split()
    compiler = [CACHE["CMAKE_CXX_COMPILER"], "-fsyntax-only", "-std=c++11", *flags, "-x", "c++"]
    refused = set()
    for header in [prefix / "include/onepass.h", *(prefix / "include/onepass").glob("*.hpp")]:
        said = subprocess.run([*compiler, header], capture_output=True, text=True, check=False)
        if errors := re.findall("error: .*", said.stderr):
            assert ["onepass.h" in error for error in errors] == [True], header
            refused.add(header.name)
    assert refused & {"onepass.h", "service.hpp", "input.hpp"} == {"service.hpp", "input.hpp"}


def test_the_building_blocks_need_neither_mpi_nor_hdf5(folder):
    call("cmake", "--install", BUILD, "--prefix", folder)
    absent = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("MPI", "HDF5", "yaml-cpp")]
    build_outside("share/onepass/examples/primitives", f"-DCMAKE_PREFIX_PATH={folder}", *absent)
    call("ctest", "--test-dir", "outside", "--no-tests=error")


def test_the_archive_runs_where_it_is_unpacked():
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "pack")
    (archive,) = Path("pack").glob("*.tar.gz")
    with tarfile.open(archive) as contents:
        assert any(name.endswith("/LICENSE") for name in contents.getnames())
    call("tar", "-xf", archive, "--strip-components=1")
    call("bin/solver", "share/onepass/inputs/heat.yaml", "--set", "grid.cells=8")
    assert read("heat.h5")["time"][-1] == 0.5


def test_fetch_content_builds_it_from_a_git_url(folder):
    """FetchContent ends in add_subdirectory(), so this covers both. Nothing is optimised."""
    if shutil.which("git") is None:
        pytest.skip("no git")
    shutil.copytree(ROOT, "origin", ignore=shutil.ignore_patterns(".*", "build*", "*.h5"))
    git = ["git", "-C", "origin", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    call(*git, "init", "-b", "main")
    call(*git, "add", ".")
    call(*git, "commit", "-m", "The working tree")
    Path("CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(host LANGUAGES CXX)
        include(FetchContent)
        FetchContent_Declare(onepass GIT_REPOSITORY file://{folder}/origin GIT_TAG main)
        FetchContent_MakeAvailable(onepass)
        set_property(DIRECTORY ${{onepass_SOURCE_DIR}} PROPERTY EXCLUDE_FROM_ALL ON)
        add_executable(host {ROOT}/examples/heat/heat.cpp)
        target_link_libraries(host PRIVATE onepass::onepass)
        add_executable(both {ROOT}/tests/programs/service_and_chain.cpp)
        target_link_libraries(both PRIVATE onepass::onepass)
        """)
    build_outside(".", f"-DONEPASS_WERROR={CACHE['ONEPASS_WERROR']}")
    commands = Path("outside/compile_commands.json").read_text().splitlines()
    (own,) = [line for line in commands if '"command"' in line and "host.dir" in line]
    assert " -W" not in own
    call("outside/host", DIAGNOSTICS)
    check_heat_series()
    assert call("outside/both").stdout == "14 14 4\n" * 3
