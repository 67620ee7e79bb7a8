"""Inputs: as people save them, and wrong."""

from pathlib import Path

import h5py
import pytest
from harness import BIN, FLOW, HEAT, assert_same_bits, call, files, message, read, solve

SPELLINGS = {
    "crlf": HEAT.replace("\n", "\r\n"),
    "byte-order mark": "\ufeff" + HEAT,
    "utf-16": HEAT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": HEAT.encode("utf-16-be"),
    "utf-32": HEAT.encode("utf-32"),
    "utf-32 without a mark": HEAT.encode("utf-32-be"),
    "utf-16 whose bytes look like YAML": ("# 上:加 č ℃ ऊ!\n" + HEAT).encode("utf-16"),
    "cr": HEAT.replace("\n", "\r"),
    "types": HEAT.replace("0.01}", "!!float 0.01}").replace("[12", "!!python/tuple [12"),
    "exclamation marks": HEAT.replace("a > 1)", "(a > 1) != 0) # !").replace("K,", '"! K",'),
    "round-off": HEAT.replace("[12, 10,", "[1.2/0.1, (100.3 - 100.2)/0.01,"),
    "comments": ("# Température\n---\n" + HEAT.replace("\n", "  # a, b: {\n")).encode("latin-1"),
    "anchors": HEAT.replace("{kappa: 0.05}", "{kappa: 0.05, n: &n 20}").replace("s: 20", "s: *n"),
    "merge keys": HEAT.replace("{steps: 20, dt: 0.01}", "{<<: {steps: 5, dt: 0.01}, steps: 2e1}"),
    **{f"enabled: {on}": HEAT.replace("K,", f"K, enabled: {on},") for on in ("yes", "on", "True")},
    **{
        f"dt: {dt}": HEAT.replace("0.01}", dt + "}")
        for dt in ("1e-2", "1E-2", "1.e-2", ".01", "1d-2", "1.0D-2", '"0.01"', "1/100")
    },
}


def test_every_spelling_gives_the_same_series():
    solve(HEAT)
    expected = read()
    for name, text in SPELLINGS.items():
        assert text != HEAT, name
        solve(text)
        assert_same_bits(read(), expected)


def test_units_and_paths_may_be_any_text():
    Path("données").mkdir()
    solve(HEAT.replace("run.h5", "données/série 1.h5").replace("units: K", "units: µm/s²"))
    with h5py.File("données/série 1.h5") as file:
        assert file["spread"].attrs["units"] == "µm/s²"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_a_wide_encoding_keeps_its_text_and_its_line_numbers(encoding):
    text = HEAT.replace("units: K", "units: µ℃/𝜏").replace("\n", "\r\n")
    solve(text.encode(encoding))
    with h5py.File("run.h5") as file:
        assert file["spread"].attrs["units"] == "µ℃/𝜏"
        as_run = file.attrs["input"]
    assert "µ℃/𝜏" in as_run
    expected = read()
    solve(as_run)
    assert_same_bits(read(), expected)
    for new, cause in [
        ("\ttotal: ", "tab"),
        ("  total:\u00a0", "no-break space"),
        ("\u00a0\u00a0total: ", "no-break space"),
        ("  total: ! ", "'not'"),
    ]:
        said = message(solve(text.replace("  total: ", new).encode(encoding), status=2))
        assert "input.yaml:10:" in said
        assert cause in said


def test_a_whole_number_may_be_off_by_round_off():
    solve(HEAT, grid__cells="0.7/0.1", time__steps="0.6/0.1", output__every="0.3/0.1")
    series = read()
    assert len(series["z"]) == 7
    assert list(series["step"]) == [0, 3, 6]


# What to replace, by what, the line that the message must name, and what it must say.
FAULTS = [
    ("steps: 20", "stpes: 20", 6, "did you mean 'steps'"),
    ("steps: 20", "steps: 20, steps: 3", 6, "repeated"),
    ("steps: 20", "steps: [1]", 6, "single value"),
    ("steps: 20", "steps: -1", 6, "at least 0"),
    ("dt: 0.01", "dt: 1e-3x", 6, "time.dt"),
    ("dt: 0.01", "dt: 0,001", 6, "decimal mark"),
    ("dt: 0.01", 'dt: "0,001"', 6, "time.dt"),
    ("dt: 0.01", "dt: 0.01, cfl: 1", 6, "not both"),
    ("run.h5", "run.h5, every: 2.5", 19, "whole number"),
    ("run.h5", "run.h5, diagnostics: [totl]", 19, "did you mean 'total'"),
    ("run.h5", "input.yaml", 19, "used twice"),
    ("run.h5", "nowhere/run.h5", 19, "does not exist"),
    ("{file: run.h5}", "[{file: run.h5}, {file: ./run.h5}]", 19, "used twice"),
    ("steps: 20", "steps: 20.000001", 6, "whole number"),
    ("steps: 20", "steps: 1e12 + 0.5", 6, "whole number"),
    ("output:", "stop: ! (peak > 0.001)\noutput:", 19, "'not'"),
    ("output:", "stop: !(peak > 0.001)\noutput:", 19, "'not'"),
    ("output:", 'stop: &why ! "peak > 0.001"\noutput:', 19, "'not'"),
    ("integral(a)", "! any(a > 1)", 10, "'not'"),
    ("integral(a)", "!warm + 1", 10, "'not'"),
    ("rms(excess)", "!! warm", 11, "'not'"),
    ("integral(a)", '"! any(a > 1)"', 10, "'not'"),
    ("  total", "\ttotal", 10, "tab"),
    ("total: ", "total:\u00a0", 10, "no-break space"),
    ("excess: ", "excess:\u00a0", 7, "no-break space"),
    ("constants", "```yaml\nconstants", 1, "Markdown"),
    ("rms(excess)", "mean(a, where=a > 1)", 11, "comma"),
    ("integral(a)", "integral(b)", 10, "'b'"),
    ("integral(a)", "a + 1", 10, "total"),
    ("integral(a)", "probe(a, x=7, y=0, z=0)", 10, "outside"),
    ("integral(a)", "true", 10, "built-in"),
    ("max=2", "max=0", 15, "pdf"),
    ("bins=8", "bins=1e9", 15, "65536"),
    ("a - 1", "excess - 1", 8, "excess"),
    ("a - 1", "(" * 5000 + "a" + ")" * 5000, 8, "200"),
    ("  warm", "  ../warm", 13, "name"),
    ("  warm", "  peak_index", 13, "/peak_index"),
    ("advection_diffusion", "advection", 3, "did you mean 'advection_diffusion'"),
    ("upper: 2*pi", "upper: 2*pi, order: 3", 2, "2, 4, 6 or 8"),
    ("upper: 2*pi", "upper: 2*pi, ranks: [1, 2, 2]", 2, "4 ranks"),
    ("[12, 10, 9]", "[12, 10]", 2, "grid.cells"),
    ("[12, 10, 9]", "50000", 2, "memory"),
    ("1 + sin(x)", "1/(ix - 3) + sin(x)", 5, "(3, 0, 0)"),
    ("1 + sin(x)*cos(y) + 0.3*sin(2*z + 1)", "{file: absent.h5}", 5, "absent.h5"),
    ("{kappa: 0.05}", "{kappa: 0.05, a: " + "[" * 999 + "]" * 999 + "}", 1, "deep"),
]


@pytest.mark.parametrize(("old", "new", "line", "cause"), FAULTS, ids=[f[1][:30] for f in FAULTS])
def test_bad_input_names_file_line_and_cause_and_touches_nothing(old, new, line, cause):
    Path("run.h5").write_text("an earlier result")
    Path("input.yaml").write_text(HEAT.replace(old, new))
    before = files()
    said = message(solve(None, status=2))
    assert f"input.yaml:{line}:" in said
    assert cause in said
    assert len(said) < 600
    assert files() == before


def test_an_error_is_printed_once_and_points_at_its_column():
    said = message(solve(HEAT.replace("integral(a)", "integral(a * * 2)"), ranks=3, status=2))
    source, pointer = said.splitlines()[1:3]
    assert source[pointer.index("^") :] == "* 2)"


def test_a_setting_is_not_negated_in_silence():
    assert "'not'" in message(solve(HEAT, stop="! (peak > 0.001)", status=2))


def test_a_hint_is_a_synonym_or_a_near_spelling():
    assert "did you mean 'log'" in message(solve(HEAT, fields__excess="ln(a)", status=2))
    assert "did you mean" not in message(solve(FLOW, model__gravity=1, status=2))
    assert "did you mean" not in message(solve(HEAT, constants__c="nosuch", status=2))


def test_a_flow_needs_a_positive_state():
    assert "above 0" in message(solve(FLOW, initial__p="sin(x)", status=2))


def test_text_from_an_input_never_reaches_the_terminal_raw():
    for text in ('"\\e[2J": 1\n' + HEAT, HEAT.replace("integral(a)", '"sum(\\e[2J)"')):
        assert "\x1b" not in solve(text, status=2).stderr


def test_unreadable_inputs_are_named():
    assert "absent.yaml" in message(call(BIN / "solver", "absent.yaml", status=2))
    assert "zero bytes" in message(solve(HEAT + "# Cut sho" + "\0" * 100, status=2))
    assert "empty" in message(solve("", status=2))
    assert "input.yaml" in message(solve(b"\x89HDF\r\n\x1a\n\0\0", status=2))


def test_set_adds_replaces_and_removes_keys():
    solve(HEAT, time__steps=3, diagnostics__pdf=None, diagnostics__a_max=True, output=None)
    series = read("input.h5")
    assert list(series["step"]) == [0, 1, 2, 3]
    assert "pdf" not in series
    assert list(series["a_max"]) == list(series["peak"])
    with h5py.File("input.h5") as file:
        assert "steps: 3" in file.attrs["input"]
    assert "--set time.stpes" in message(solve(HEAT, time__stpes=3, status=2))


def test_check_and_list_write_nothing():
    plan = solve(HEAT, "--check", diagnostics={"far": "max(abs(a - mean(a)))"}).stdout
    assert "passes          2" in plan
    assert "fields read     a\n" in plan
    assert f"bytes a sample  {2 * 8 * 12 * 10 * 9} " in plan
    assert "a_rms" in solve(HEAT, "--list").stdout
    assert "enstrophy" in solve(FLOW, "--list").stdout
    assert list(files()) == ["input.yaml"]


def test_what_a_run_prints():
    log = solve(HEAT, ranks=2).stdout
    assert log.count("back end cpu") == 1
    assert "Finished at step 20" in log
    assert "diagnostics" in log.split("Finished")[1]
    assert "\r" not in log
    assert solve(HEAT, "--quiet").stdout == ""
    assert "Example" in call(BIN / "solver", "--help").stdout
    assert "onepass" in call(BIN / "solver", "--version").stdout
    call(BIN / "solver", "input.yaml", "--nonsense", status=2)
