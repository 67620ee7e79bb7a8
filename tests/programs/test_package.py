"""What an install holds, and which projects find_package() accepts."""

import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, call

CACHE = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.MULTILINE))
SAME_MPI = [
    f"-D{name}={CACHE[name]}"
    for name in ("MPI_C_COMPILER", "MPI_CXX_COMPILER", "MPI_Fortran_COMPILER")
    if name in CACHE
]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    place = tmp_path_factory.mktemp("prefix")
    call("cmake", "--install", BUILD, "--prefix", place)
    return place


@pytest.fixture(scope="module")
def refusal(prefix, tmp_path_factory):
    """Configures one project again and again, with changed headers ahead of the real ones."""
    project = tmp_path_factory.mktemp("project")

    def run(headers, ending=""):
        (project / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.25)
            project(host LANGUAGES C CXX)
            find_package(onepass REQUIRED)
            {ending}
            """)
        for name, change in headers.items():
            Path(name).write_text(f"#include_next <{name}>\n{change}\n")
        flags = [f"-DCMAKE_{language}_FLAGS=-I{Path.cwd()}" for language in ("C", "CXX")]
        options = [f"-DCMAKE_PREFIX_PATH={prefix}", *SAME_MPI, *flags]
        done = call("cmake", "-S", project, "-B", project / "build", *options, status=1)
        return " ".join(done.stderr.split())

    return run


def test_only_public_headers_and_what_they_include_are_installed(prefix):
    folder = prefix / "include"
    texts = {
        str(path.relative_to(folder)): path.read_text()
        for path in folder.rglob("*")
        if path.is_file() and path.parent != folder / "onepass/fortran"
    }
    needed = [name for name in texts if re.fullmatch(r"onepass(/\w+)?\.(h|hpp|cuh)", name)]
    assert {"onepass/service.hpp", "onepass/amrex.hpp"} <= set(needed)
    for name in needed:
        needed += set(re.findall(r'#include "(.*)"', texts[name])) - set(needed)
    assert sorted(needed) == sorted(texts)


def test_the_installed_program_plots_with_its_own_python_files(prefix):
    Path("argparse.py").write_text("raise SystemExit('the working directory was imported')")
    series = ROOT / "tests/fixtures/format_1/run.h5"
    call(prefix / "bin/onepass", "plot", series, "--times", "0", "-o", "run.svg")
    assert Path("run.svg").exists()


ANOTHER_MPI = "#define OPEN_MPI 1\n#undef OMPI_MAJOR_VERSION\n#define OMPI_MAJOR_VERSION 99"
OTHER_KIND = (
    "#ifdef H5_HAVE_PARALLEL\n#undef H5_HAVE_PARALLEL\n#else\n#define H5_HAVE_PARALLEL\n#endif"
)


def test_another_mpi_and_hdf5_are_refused(refusal):
    version = '#undef H5_PACKAGE_VERSION\n#define H5_PACKAGE_VERSION "1.99.0"'
    said = refusal({"mpi.h": ANOTHER_MPI, "H5pubconf.h": version})
    assert re.search(r"built with .* MPI_C is Open MPI 99", said)
    assert re.search(r"built with \w+ HDF5 [\d.]+, but this project's HDF5 is \w+ HDF5 1.99", said)


def test_so_are_another_mpi_for_cxx_alone_and_the_other_kind_of_hdf5(refusal):
    said = refusal(
        {"mpi.h": f"#ifdef __cplusplus\n{ANOTHER_MPI}\n#endif", "H5pubconf.h": OTHER_KIND}
    )
    assert "MPI_CXX is Open MPI 99" in said
    assert "MPI_C is" not in said
    assert "parallel HDF5" in said


@pytest.mark.skipif("MPI_Fortran_COMPILER" not in CACHE, reason="no Fortran")
def test_so_is_another_mpi_for_fortran_alone(refusal, folder):
    world = 0x44000000 if "Open MPI" in (BUILD / "onepassConfig.cmake").read_text() else 0
    Path("mpi.f90").write_text(f"module mpi\ninteger, parameter :: MPI_COMM_WORLD = {world}\nend")
    call(CACHE["CMAKE_Fortran_COMPILER"], "-c", "mpi.f90")
    ending = f"""
        enable_language(Fortran)
        add_library(MPI::MPI_Fortran INTERFACE IMPORTED)
        target_include_directories(MPI::MPI_Fortran INTERFACE {folder})
        """
    assert "this project's Fortran uses" in refusal({}, ending)
