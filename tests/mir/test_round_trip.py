"""Programs with minspill's allocation print what LLVM's own build prints, under qemu."""

import re
import subprocess
from pathlib import Path

import pytest

import minspill
from benchmarks.riscv import random_programs, stb_set
from benchmarks.riscv.emulator import execute
from minspill.frontends.mir import toolchain
from minspill.frontends.mir.toolchain import Toolchain
from tests.face.running import run
from tests.mir.samples import EXAMPLES
from tests.support import need_path, need_tool

for tool in ("clang-22", "llc-22", "ld.lld-22", "qemu-riscv64"):
    need_tool(tool)
need_path(Path("/usr/riscv64-linux-gnu/lib/libc.a"))

FEATURES = Path(__file__).with_name("features.c")
QUICKLY = ("--time-limit", 3)


def expected(folder, source, *flags):
    return execute(Toolchain(flags).link([source], folder / "expected"))


def built(folder, source, *arguments):
    done = run("cc", source, "-o", folder / "built", *QUICKLY, *arguments)
    assert done.code == 0, done.err
    return execute(folder / "built"), done.err


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ((), ()),
        (("--registers", 11), ()),
        (("--no-split", "--no-remat"), ("-O1",)),
        ((), ("-O0", "-mcmodel=medany")),
        (("--registers", 14), ("-Os", "-g", "-fno-omit-frame-pointer", "-fstack-protector-all")),
        ((), ("-mtune=sifive-u74", "-march=rv64gc_zba_zbb")),
    ],
)
def test_features(tmp_path, options, flags):
    wanted = expected(tmp_path, FEATURES, *flags)
    printed, messages = built(tmp_path, FEATURES, *options, "--", *flags)
    assert printed == wanted
    assert "left to LLVM" not in messages


def test_exceptions_are_solved_but_left_to_llvm(tmp_path):
    need_path(Path("/usr/riscv64-linux-gnu/include/c++"))
    source = FEATURES.with_name("exceptions.cpp")
    printed, messages = built(tmp_path, source, "--keep", tmp_path)
    assert printed == expected(tmp_path, source, "--driver-mode=g++")
    assert "left to LLVM" in messages
    mir = tmp_path / "1-exceptions" / "input.mir"
    assert {result.status for result in minspill.solve(mir)} == {"optimal"}
    assert "catches exceptions" in run("solve", mir, "-o", tmp_path / "out.mir").err


def test_a_file_with_asm_goto_is_left_to_llvm(tmp_path):
    source = tmp_path / "leap.c"
    source.write_text("""
        #include <stdio.h>
        int main(int n, char **_) {
          asm goto("bnez %0, %l1" :: "r"(n) :: taken);
          printf("not ");
          taken: printf("taken");
        }""")
    printed, messages = built(tmp_path, source)
    assert printed == expected(tmp_path, source) and "asm goto" in messages


def test_a_refused_function_is_left_to_llvm(tmp_path):
    source = tmp_path / "jump.c"
    source.write_text("""
        #include <setjmp.h>
        #include <stdio.h>
        static jmp_buf back;
        __attribute__((noinline)) void leave(int n) { printf("%d ", n); longjmp(back, n); }
        int main(int n, char **_) { if (!setjmp(back)) leave(n + 1); printf("%d", n); }
    """)
    printed, warnings = built(tmp_path, source)
    assert printed == b"2 1"
    assert "main is left to LLVM" in warnings


def test_a_compile_error_keeps_the_old_output(tmp_path):
    source, output = tmp_path / "bad.c", tmp_path / "program"
    source.write_text("int main( {")
    output.write_text("old")
    done = run("cc", source, "-o", output)
    assert (done.code, output.read_text()) == (2, "old")
    assert "bad.c:1" in done.err


def test_a_conflict_quotes_the_mir_though_it_is_not_kept(tmp_path):
    done = run("cc", EXAMPLES / "mix.c", "-o", tmp_path / "mix", "--registers", 2)
    assert done.code == 1
    assert re.search(r"^1-mix/input.mir:\d+: error", done.out, re.M)
    assert "PseudoTAIL" in done.out
    assert not (tmp_path / "mix").exists()


def test_ssa_form_with_phis(tmp_path):
    source = EXAMPLES / "mix.c"
    llvm_ir = Toolchain().llvm_ir(source, tmp_path / "mix.ll")
    mir = toolchain.llc(llvm_ir, tmp_path / "mix.mir", "-stop-before=livevars")
    assert " = PHI " in mir.read_text()
    printed, _ = random_programs.round_trip(mir, minspill.Options(registers=12))
    assert printed == expected(tmp_path, source)


@pytest.mark.parametrize(
    "machine", [("rv32imac", "ilp32"), ("rv32gc", "ilp32d"), ("rv32ec", "ilp32e")]
)
def test_rv32(tmp_path, machine):
    """There is no C library for it. `.insn` copies t0 to a7, which RV32E cannot name."""
    source = tmp_path / "bare.c"
    source.write_text("""
        __attribute__((noinline)) unsigned step(unsigned x) { return (x << 3) ^ (x >> 2) ^ 9; }
        volatile unsigned seed = 5;
        void _start(void) {
            unsigned v[16], sum = 0;
            _Pragma("unroll") for (int i = 0; i < 16; i++) v[i] = seed + i;
            for (unsigned n = seed; n; n--)
                _Pragma("unroll") for (int i = 0; i < 16; i++) v[i] += step(v[(i + 5) % 16]);
            _Pragma("unroll") for (int i = 0; i < 16; i++) sum ^= v[i];
            seed = sum;
            __asm__ volatile("mv a1, %0; li a0, 1; li a2, 4; li t0, 64; .insn 0x28893; ecall;"
                             "li a0, 0; li t0, 93; .insn 0x28893; ecall" :: "r"(&seed) : "memory");
        }
    """)
    flags = ("--target=riscv32-none-elf", f"-march={machine[0]}", f"-mabi={machine[1]}")
    assert run("cc", "-c", source, "-o", tmp_path / "ours.o", *QUICKLY, "--", *flags).code == 0
    printed = []
    for each in (source, tmp_path / "ours.o"):
        Toolchain(flags).clang("-nostdlib", "-fuse-ld=lld", each, "-o", tmp_path / "bare")
        printed.append(subprocess.check_output([need_tool("qemu-riscv32"), tmp_path / "bare"]))
    assert printed[0] == printed[1] != b""


@pytest.mark.parametrize(("seed", "registers"), [(1, None), (2, 8), (5, 8), (6, 10), (10, 12)])
def test_csmith(tmp_path, seed, registers):
    need_tool("csmith")
    program = next(random_programs.programs(tmp_path, seed))
    options = minspill.Options(registers=registers, time_limit=3)
    assert random_programs.round_trip(program.mir, options)[0] == program.expected


def test_stb_programs(tmp_path):
    """The two smaller libraries are allocated; the benchmark does all four."""
    need_path(stb_set.HEADERS)
    need_path(stb_set.FONTS)
    others = stb_set.llvm_ir(tmp_path, "-O0", libraries=("image", "truetype"))
    llvm_ir = stb_set.llvm_ir(tmp_path, libraries=("image_write", "sprintf"))
    assembly = [toolchain.llc(ll, ll.with_suffix(".s")) for ll in llvm_ir + others]
    theirs = stb_set.link(assembly, tmp_path / "theirs")
    for each in llvm_ir:
        mir, allocated = toolchain.machine_ir(each, each.with_suffix(".mir")), tmp_path / "out.mir"
        minspill.solve(mir, output=allocated, time_limit=3)
        toolchain.finish(allocated, each.with_suffix(".s"))
    ours = stb_set.link(assembly, tmp_path / "ours")
    inputs = stb_set.inputs(lambda name, data: execute(theirs, name, data=data), training=True)
    for name in ("encode-png", "encode-jpeg", "format"):
        assert execute(ours, name, data=inputs[name]) == execute(theirs, name, data=inputs[name])
