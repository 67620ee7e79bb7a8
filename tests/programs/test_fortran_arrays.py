"""What gfortran would pass to onepass_array as a temporary copy must not compile."""

import subprocess
from pathlib import Path

import pytest
from harness import BUILD
from test_package import CACHE

MODULES = BUILD / "bindings/modules"

pytestmark = pytest.mark.skipif(not (MODULES / "onepass.mod").exists(), reason="no Fortran")


def compile_with(argument):
    Path("host.f90").write_text(f"""
        use onepass
        real(8), target :: a(4, 4)
        real(8) :: no_target(4, 4)
        complex(8), target :: z(4, 4)
        type(onepass_view) :: view
        view = onepass_array({argument})
        end
        """)
    command = [CACHE["CMAKE_Fortran_COMPILER"], "-c", f"-I{MODULES}", "host.f90"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_section_compiles():
    assert compile_with("a(::2, 2:)").returncode == 0


@pytest.mark.parametrize(
    "argument",
    ["2*a", "(a)", "a([1, 3], :)", "transpose(a)", "real(z)", "[1d0, 2d0]", "no_target"],
)
def test_a_copy_does_not_compile(argument):
    said = compile_with(argument)
    assert said.returncode != 0
    assert "onepass_array" in said.stderr
