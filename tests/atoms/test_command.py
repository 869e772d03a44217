"""`minspill atoms`: its headers, `--check`, and the record that lets it skip a run."""

import os
import sys

import pytest

from tests.atoms.support import atom, put, symbols
from tests.face.running import run, spawn

ROOT = "code/blend/main.c"


@pytest.fixture
def header(code, monkeypatch):
    monkeypatch.chdir(code.parent)
    return code / "blend/gen/auto_reg.h"


@pytest.fixture
def reads(monkeypatch):
    """Grows with each run that does the work."""
    from minspill.frontends.atoms import target

    loads, load = [], target.load
    monkeypatch.setattr(target, "load", lambda *given: loads.append(given) or load(*given))
    return loads


def atoms(*flags):
    return run("atoms", "--unity-root", ROOT, *flags)


def edit(path, old, new):
    """Keeps the modification time, which must not be what is trusted."""
    times, text = path.stat(), path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def test_the_header_has_the_lua_format(header):
    done = atoms("--json")
    lines = header.read_bytes().decode().split("\n")
    assignment = done.results[0]["assignment"]
    assert lines[:3] == ["#ifdef INTELLISENSE_DIRECTIVES", "#pragma once", "#endif"]
    assert lines[4:6] == ["// Directory: code\\blend", "//   source: code/blend/main.c"]
    defines = [f"#define {name}_Code {assignment[name]}_Code" for name in sorted(assignment)]
    assert lines[8:] == ["", *defines, "", ""]


def test_it_shows_the_pool_and_the_audit(header):
    done = atoms()
    assert (done.code, done.err) == (0, "")
    assert "pool of 10 (inferred" in done.out
    assert "RegUse_copy_word: 3 slots, needs 2 (proved minimal)" in done.out
    assert "r.from + r.word" in done.out


def test_an_unchanged_header_is_left_alone(header):
    atoms()
    os.utime(header, (1, 1))
    atoms("--no-cache")
    assert header.stat().st_mtime == 1


def test_the_header_does_not_depend_on_string_hashing(header):
    texts = set()
    for seed in "123":
        assert spawn("atoms", "--unity-root", ROOT, "--no-cache", PYTHONHASHSEED=seed).code == 0
        texts.add(header.read_text())
    assert len(texts) == 1


@pytest.mark.parametrize(
    "flags",
    [
        ["--unity-root", "code\\blend\\main.c", "--metadata", "code\\kit\\kit.h", "--pre-link"],
        ["--unity-root", ROOT, "--project-root", ".", "--out-root", "build/gen", "--verbose"],
        ["--source", "code/kit/kit.h", "--source", ROOT],
    ],
)
def test_the_lua_flags_give_the_same_header(header, flags):
    atoms()
    expected = header.read_text()
    header.unlink()
    assert run("atoms", *flags).code == 0
    assert header.read_text() == expected


@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--unity-root", ROOT, "--source", ROOT],
        ["--unity-root", "lost.c"],
        ["--unity-root", ROOT, "--pool", "11"],
        ["--unity-root", ROOT, "-D", "=1"],
        ["--unity-root", ROOT, "--metadata", "lost.h"],
    ],
)
def test_bad_usage_writes_nothing(header, flags):
    assert run("atoms", *flags).code == 2
    assert not header.exists()


def test_each_directory_gets_its_own_symbols_and_none_is_left_behind(unit, code):
    (code / "kit/more.h").write_text('#include "gen/auto_reg.h"\n' + symbols("a", "R_K"))
    rest = '#include "kit/more.h"\n' + atom("a", put("R_K"))
    run("atoms", "--unity-root", unit(symbols("a", "R_A") + rest))
    app, kit = code / "app/gen/auto_reg.h", code / "kit/gen/auto_reg.h"
    assert "R_A_Code" in app.read_text() and "R_K_Code" not in app.read_text()
    assert "R_K_Code" in kit.read_text() and "R_A_Code" not in kit.read_text()
    run("atoms", "--unity-root", unit(rest))
    assert "#define" not in app.read_text()


def test_exhaustion_stops_the_build_and_spares_the_old_header(code):
    root, header = code / "crowded/main.c", code / "crowded/gen/auto_reg.h"
    assert run("atoms", "--unity-root", root, "--pool", 24).code == 0
    before = header.read_text()
    done = run("atoms", "--unity-root", root)
    assert (done.code, header.read_text()) == (1, before)
    [error] = [line for line in done.err.split("\n") if "phase_register_pool_exhausted" in line]
    assert f"{root}:22: error:" in error
    for advice in ("release R_Spare", "split `R_First`", "in the scratchpad", "minimal conflict"):
        assert advice in done.err


def test_a_clash_does_not_stop_the_build(unit):
    done = run("atoms", "--unity-root", unit(atom("a", put("R_T9"))))
    assert done.code == 0
    assert "atoms.c:1: warning: phase_register_clash" in done.err


def test_check_passes_only_on_our_own_defines(header):
    assert "stale header: it is missing" in atoms("--check").err
    assert not header.exists()
    tint = atoms("--json").results[0]["assignment"]["R_Tint"]
    header.write_text("// any banner\n" + header.read_text(), newline="\r\n")
    assert atoms("--check").code == 0
    edit(header, f"R_Tint_Code {tint}", "R_Tint_Code R_T7")
    stale = atoms("--check")
    assert (stale.code, "stale header" in stale.err, "unsafe" in stale.err) == (1, True, False)
    edit(header, "R_Tint_Code R_T7", "R_Tint_Code R_T1")
    unsafe = atoms("--check")
    assert (unsafe.code, "unsafe header" in unsafe.err) == (1, True)


@pytest.mark.parametrize("flags", [[], ["--json"], ["--check"]])
@pytest.mark.parametrize("example", ["blend", "crowded"])
def test_a_second_run_replays_the_first(code, reads, example, flags):
    arguments = ("atoms", "--unity-root", code / example / "main.c", *flags)
    assert run(*arguments) == run(*arguments)
    assert len(reads) == 1


def shadow_the_kit(code, header):
    (code / "blend/kit").mkdir()
    (code / "blend/kit/kit.h").write_text((code / "kit/kit.h").read_text())


def damage_the_record(code, header):
    for record in os.scandir(os.environ["MINSPILL_CACHE"]):
        edit(code / record.path, "pool of 10", "pool of 99")


@pytest.mark.parametrize(
    "change",
    [
        lambda code, header: edit(code / "kit/kit.h", "0x1F80", "0x1F81"),
        lambda code, header: edit(header, "R_Tint_Code", "R_Tone_Code"),
        lambda code, header: header.unlink(),
        shadow_the_kit,
        damage_the_record,
    ],
)
def test_any_change_is_noticed(code, header, reads, change):
    first = atoms()
    change(code, header)
    assert atoms() == first
    assert len(reads) == 2
    assert "R_Tint_Code" in header.read_text()


def test_other_flags_or_another_minspill_do_not_replay(header, reads, monkeypatch):
    atoms()
    assert "pool of 24" in atoms("-D", "WIDE_POOL").out
    monkeypatch.setattr("minspill.commands._atoms_cache._installation", lambda: "upgraded")
    atoms("-D", "WIDE_POOL")
    assert len(reads) == 3


def test_a_record_that_cannot_be_kept_is_no_error(header):
    assert atoms("--out-root", ROOT).code == 0


def test_a_replay_loads_neither_the_reader_nor_a_solver(header):
    program = (sys.executable, "-X", "importtime", "-m", "minspill")
    first, second = (spawn("atoms", "--unity-root", ROOT, program=program) for _ in range(2))
    assert "pcpp" in first.err and "ortools" not in first.err
    assert "pcpp" not in second.err and "minspill.solver.kind" not in second.err
