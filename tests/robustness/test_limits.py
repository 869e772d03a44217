"""Input past a limit of docs/cli.md is refused, in a process with little memory and CPU time."""

import gzip
import os
import re
import sys
from pathlib import Path

import pytest

from minspill.frontends.registry import TARGETS
from tests.face.running import spawn

pytestmark = pytest.mark.skipif(os.name != "posix", reason="caps a process's resources")

# The CPU cap only ends a hang: each refusal takes a small part of it.
CAPPED = (
    sys.executable,
    "-c",
    "from resource import *; from minspill.cli import main\n"
    "setrlimit(RLIMIT_CORE, (0, 0)); setrlimit(RLIMIT_CPU, (30, 30))\n"
    "setrlimit(RLIMIT_AS, (2**30, 2**30)); main()",
)
DEEP = 100_000
MACHINE = "spill 1\nmachine m\n  class gpr = r0..r1\n"


def doubling(first, step, last, count=60):
    return "\n".join(
        [first, *(step.format(n + 1, n) for n in range(count)), last.format(count), ""]
    )


def nested(opening, closing, core="1"):
    return opening * DEEP + core + closing * DEEP


BOMBS = {
    "registers.spill": lambda: "spill 1\nmachine m\n  class gpr = r0..r999999999\nfunction f\n",
    "lines.spill": lambda: MACHINE + "function f\n" + "a = b\n" * 3_000_000,
    "nested.spill": lambda: f"{MACHINE}function f\n  a = in [clobbers={nested('(', ')')}]\n",
    "nodes.col": lambda: "p edge 999999999 0\n",
    "edges.col": lambda: "p edge 9 999999999\n",
    "buffers.csv": lambda: "id,lower,upper,size\n" + "".join(f"b{n},0,1,1\n" for n in range(10**6)),
    "size.csv": lambda: f"id,lower,upper,size\nb,0,1,{10**30}\n",
    "field.csv": lambda: 'id,lower,upper,size\n"' + "b" * 10**7,
    "regions.mlir": lambda: nested('"a.b"() ({\n', "}) : () -> ()\n", ""),
    "macros.c": lambda: doubling("#define M0 x", "#define M{0} M{1} M{1}", "int a = M{0};"),
    "calls.c": lambda: doubling("#define M0(x) x x", "#define M{0}(x) M{1}(M{1}(x))", "M{0}(a);"),
    "condition.c": lambda: doubling("#define M0 1", "#define M{0} M{1}+M{1}", "#if M{0}\n#endif"),
    "pasted.c": lambda: "#define P(x) x##x\n#define Q(x) P(x)\n" + "Q(" * 40 + "a" + ")" * 40 + ";",
    "quoted.c": lambda: "#define P(x) #x\n#define Q(x) P(x)\n" + "Q(" * 40 + "a" + ")" * 40 + ";",
    "many.c": lambda: doubling("#define M0 x", "#define M{0} M{1} M{1}", "M{0};\n" * 9000, 15),
    "itself.c": lambda: '#include "itself.c"\n',
    "parentheses.c": lambda: f"enum {{ A = {nested('(', ')')} }};\n",
    "braces.c": lambda: f"void f(void) {nested('{', '}', '')}\n",
    "if.c": lambda: f"#if {nested('(', ')')}\n#endif\n",
    "shift.c": lambda: "#if 1 << 99999999999\n#endif\nenum { A = 1 << 99999999999 };\n",
    "nested.mir": lambda: f"---\nname: f\nbody: |\n  bb.0:\n    {nested('(', ')')}\n...\n",
    "nested.txt": lambda: f"x = @param:x -> {nested('{', '}')}\n@1 = add{nested('[', ']')}(x)\n",
}
DUDS = {
    "types.mlir": lambda: f'"a.b"() : () -> {nested("tuple<", ">", "i1")}\n',
    "aliases.mlir": lambda: doubling(
        "!t0 = i1", "!t{0} = tuple<!t{1}, !t{1}>", '"a.b"() : () -> !t{0}'
    ),
    "nested.ll": lambda: f"define void @f() {{\n  %a = alloca {nested('[1 x ', ']')}\n}}\n",
}


def refusal(*arguments):
    done = spawn(*arguments, program=CAPPED)
    assert done.code == 2, done.err[-500:]
    return done.err.splitlines()[-1]


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused(name, tmp_path):
    (tmp_path / name).write_text(BOMBS[name]())
    assert re.search(rf"{name}(:\d+)?: error: ", refusal("solve", tmp_path / name))


@pytest.mark.parametrize("name", DUDS)
def test_a_bomb_in_what_is_never_looked_into_is_harmless(name, tmp_path):
    (tmp_path / name).write_text(DUDS[name]())
    done = spawn("solve", tmp_path / name, program=CAPPED)
    assert done.code in (0, 2) and not done.out, done.err[-500:]


@pytest.mark.parametrize("target", [entry.name for entry in TARGETS])
def test_a_gzip_bomb_is_refused(target, tmp_path):
    path = tmp_path / "bomb.gz"
    path.write_bytes(gzip.compress(b"a\n" * 2**19) * 200)
    assert "limit of 300 times" in refusal("solve", path, "--target", target)


def test_a_file_too_large_is_refused(tmp_path):
    with Path(tmp_path, "huge.mir").open("wb") as stream:
        stream.truncate(2**32)
    assert "limit of 256 MiB" in refusal("solve", tmp_path / "huge.mir")


def test_a_result_nested_too_deeply_is_refused(tmp_path):
    (tmp_path / "result.json").write_text(nested("[", "]"))
    (tmp_path / "empty.spill").write_text(MACHINE)
    assert "too deeply" in refusal("check", tmp_path / "empty.spill", tmp_path / "result.json")
