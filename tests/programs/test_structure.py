"""Rules of the source tree that no compiler's error would point out."""

import collections
import json
import re
import shlex
from pathlib import Path

import pytest
from harness import BUILD, ROOT, call

LIBRARIES = ("reductions", "diagnostics", "io", "bindings", "solver", "python")
NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|R"(\w*)\(.*?\)\1"|"(?:\\.|[^"\\])*"|(?<!\w)'(?:\\.|[^'\\])+'""",
    re.DOTALL,
)
BRACES = re.compile(
    r"""\bnamespace\s*(?P<space>[\w:]*)\s*\{
      | \b(?:struct|class|union|enum)\s+(?:(?:alignas\([^)]*\)|\[\[[^]]*\]\])\s*)*
        (?P<type>\w+(?:::\w+)*)\s*(?:final\s*)?(?::(?!:)[^;{}]*)?\{
      | [{}]""",
    re.VERBOSE,
)


def sources():
    paths = [path for folder in LIBRARIES for path in (ROOT / folder).rglob("*")]
    return {
        str(path.relative_to(ROOT)): path.read_text()
        for path in paths
        if path.suffix in {".cpp", ".hpp", ".cu", ".cuh", ".h"}
    }


def linked(texts):
    """Without the headers that only NVRTC reads, whose types meet no others."""
    paths = [path for path in texts if path.endswith((".cpp", ".cu")) or "/include/" in path]
    for path in paths:
        names = re.findall(r'^#include "(.*)"', texts[path], re.MULTILINE)
        paths += (set(names) & set(texts)) - set(paths)
    return {path: texts[path] for path in paths}


def types_in(text):
    """The full names of the types that other files could also define; no specialisations."""
    scopes = []
    for brace in BRACES.finditer(NOT_CODE.sub(" ", text)):
        if brace[0] == "}":
            scopes.pop()
            continue
        scopes.append(brace["space"] or brace["type"])
        if brace["type"] and all(scopes):
            yield "::".join(scopes)
    assert not scopes


def defined_twice(texts):
    places = collections.defaultdict(set)
    for path, text in texts.items():
        for name in types_in(text):
            places[name].add(path)
    return {name: paths for name, paths in places.items() if len(paths) > 1}


def test_no_type_is_defined_twice():
    """The linker would keep one's inline functions for both, most of all when unoptimised."""
    assert defined_twice(linked(sources())) == {}


@pytest.mark.parametrize(
    ("text", "clashes"),
    [
        ("namespace onepass { struct Grid { int a; }; }", True),
        ("namespace onepass { template <class T> class Service final : Base<T> {}; }", True),
        ("namespace onepass { char c = '}'; enum class Backend : int { a }; }", True),
        ("namespace onepass { namespace { struct Grid {}; } }", False),
        ("namespace onepass::other { struct Grid {}; }", False),
        ("namespace onepass { struct Grid; void f() { struct Grid {}; } }", False),
    ],
)
def test_a_second_definition_would_be_noticed(text, clashes):
    public = {path: code for path, code in sources().items() if "/include/" in path}
    assert bool(defined_twice(public | {"new.cpp": text})) == clashes


def preprocess_as(target, header, status):
    """Includes a header with the very command that compiles the target's own files."""
    entry = next(
        entry
        for entry in json.loads((BUILD / "compile_commands.json").read_text())
        if f"/{target}.dir/" in entry["command"] and entry["file"].endswith((".cpp", ".cxx"))
    )
    words = shlex.split(entry["command"])
    probe = Path("probe.cpp").resolve()
    probe.write_text(f'#include "{header}"\n')
    return call(*words[: words.index("-o")], "-M", probe, cwd=entry["directory"], status=status)


@pytest.mark.parametrize(
    ("target", "shared", "hidden"),
    [
        ("onepass_part_base", "onepass/grid.hpp", "io/hdf5/hdf5.hpp"),
        ("onepass_part_base", "reductions/base/text.hpp", "onepass/service.hpp"),
        ("onepass_part_graph", "reductions/mesh/mesh.hpp", "reductions/passes/pass_plan.hpp"),
        ("onepass_part_cpu", "reductions/passes/pass_plan.hpp", "reductions/passes/groups.hpp"),
        ("onepass_part_cpu", "reductions/graph/graph.hpp", "reductions/statistics/statistics.hpp"),
        ("onepass_part_gpu", "reductions/graph/graph.hpp", "reductions/plan/plan.hpp"),
        ("onepass_part_chains", "reductions/plan/runner.hpp", "reductions/runtime/exchange.hpp"),
        ("onepass_part_chains", "reductions/plan/plan.hpp", "reductions/backends/gpu/source.hpp"),
        ("onepass_diagnostics", "reductions/plan/plan.hpp", "reductions/backends/cpu/loops.hpp"),
        ("onepass_io", "reductions/base/text.hpp", "solver/run/run.hpp"),
        ("onepass_io", "onepass/service.hpp", "diagnostics/language/syntax.hpp"),
        ("onepass_c", "onepass/input.hpp", "io/hdf5/files.hpp"),
        ("onepass_solver_parts", "io/hdf5/hdf5.hpp", "diagnostics/language/syntax.hpp"),
        ("onepass_solver_parts", "solver/run/run.hpp", "io/series/file.hpp"),
    ],
)
def test_a_layer_sees_only_what_is_shared_with_it(target, shared, hidden):
    assert any(path.endswith(hidden) for path in sources())
    preprocess_as(target, shared, status=0)
    assert hidden in preprocess_as(target, hidden, status=1).stderr


def test_no_include_climbs_out_of_its_layer():
    climbing = re.compile(r'^\s*#\s*include\s*["<][^">]*\.\./', re.MULTILINE)
    assert [path for path, text in sources().items() if climbing.search(text)] == []
