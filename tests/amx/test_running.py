"""Allocated kernels go through an unmodified llc, and must match the reference on the emulator."""

import pytest

import minspill
from tests.amx.emulator import KERNELS, assembly, clang_ir, sizes_of, tool
from tests.amx.generator import PRELUDE, SIZES, random_kernel
from tests.amx.snippets import dot, load, module, store, zero
from tests.support import ROOT, shared_path

SOURCES = [*sorted(KERNELS.rglob("*.c")), ROOT / "examples/amx/k_tail.c"]
PUBLIC = ["across-func", "greedy-ra-spill-shape", "ldtilecfg-insert", "spill-merge", "spill"]


@pytest.fixture
def allocate(saved, tmp_path):
    def run(ir, **options):
        report = minspill.solve(saved(ir), output=tmp_path / "out.ll", **options)
        return report, (tmp_path / "out.ll").read_text()

    return run


@pytest.fixture
def verify(emulator, allocate):
    """Returns the report and, for each of the sizes, the run and the reference's run."""

    def run(ir, sizes=SIZES, level="-O2", original=None, **options):
        report, output = allocate(ir, **options)
        assert "call x86_amx" not in output
        program, reference = emulator.compiled(output, level), emulator.reference(original or ir)
        runs = [(program.run(each), reference.run(each)) for each in sizes]
        for got, expected in runs:
            assert (got.trap, expected.trap) == (None, None)
            assert got.hash == expected.hash
            assert got.released
        return report, runs

    return run


def kernel(body, before=""):
    return (
        f"{PRELUDE}{before}\nvoid kernel(char *A, char *B, char *C, int M, int N, int K) {{{body}}}"
    )


def source_of(name):
    return (KERNELS / f"{name}.c").read_text()


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.stem)
def test_kernel_is_optimal_and_right(verify, path):
    source = path.read_text()
    report, _ = verify(clang_ir(source), sizes_of(source))
    assert report[0].status == "optimal"
    assert bool(report.warnings) == (path.stem == "two_shapes")


@pytest.mark.parametrize("seed", range(16))
def test_random_program(verify, seed):
    options = [{}, {"registers": 4}, {"weights": (1, 1, 4)}, {"remat": False}][seed % 4]
    verify(clang_ir(random_kernel(seed)), time_limit=1, **options)


@pytest.mark.parametrize("seed", range(16, 24))
def test_the_first_answer_needs_no_time(verify, seed):
    verify(clang_ir(random_kernel(seed)), time_limit=0, registers=[8, 3][seed % 2])


@pytest.mark.parametrize("name", ["branch_beta", "pipelined", "runtime_k_step"])
def test_lowered_form(verify, name):
    source = source_of(name)
    ir = clang_ir(source)
    lowered = tool("opt-22", "-codegen-opt-level=2", "-passes=x86-lower-amx-type", "-S", stdin=ir)
    verify(lowered, sizes_of(source), original=ir)


@pytest.mark.parametrize("flag", ["-g", "-O0", "-O1", "-fno-discard-value-names"])
def test_other_compiler_flags(verify, flag):
    source = source_of("runtime_k_step")
    ir, original = clang_ir(source, flag), clang_ir(source)
    report, _ = verify(ir, sizes_of(source), "-O0", original)
    assert any("clang -O2" in each.message for each in report.warnings) == (flag == "-O0")


@pytest.mark.parametrize("name", ["tail_k", "call_cold", "pipelined"])
def test_cost_with_a_profile_is_what_runs(emulator, verify, saved, name):
    source = source_of(name)
    ir, sizes = clang_ir(source), sizes_of(source)[0]
    profile = saved(emulator.reference(ir).profile(sizes), "profile.csv")
    report, [(got, expected)] = verify(ir, [sizes], frequencies=str(profile))
    per_call = report[0].cost / report[0].problem.blocks[0].frequency
    assert per_call == pytest.approx(got.cost(expected, (8, 16, 204)), rel=0.01)


def test_every_dot_product(verify):
    names = ["bssd", "bsud", "busd", "buud", "bf16ps", "fp16ps"]
    names = [f"tdp{name}" for name in names] + ["tcmmimfp16ps", "tcmmrlfp16ps"]
    body = "Tile a = {16, 64}, b = {16, 64}, c = {16, 64}; LOAD(a, A, 64); STREAM(b, B, 64);"
    for index, name in enumerate(names):
        body += f"ZERO(c); DOT({name}, c, a, b); STORE(C + {1024 * index}, 64, c);"
    verify(clang_ir(kernel(body)), SIZES[:1])


def test_tiles_used_as_vectors_go_through_memory(verify):
    body = """Tile a = {8, 32}, b = {8, 32};
        LOAD(a, A, 64); LOAD(b, B, 64);
        while (M--) { b.tile = N ? a.tile + b.tile : a.tile; DOT(tdpbssd, a, b, b); }
        STORE(C, 64, a); *(Data *)(C + 4096) = b.tile;"""
    report, _ = verify(clang_ir(kernel(body)))
    assert any("as a vector" in each.message for each in report.warnings)


def test_a_tile_read_in_another_shape_is_cropped_or_padded(verify):
    ir = module(
        "%m = trunc i32 %M to i16\n%rows = add i16 %m, 1",
        *(load("%t", rows=4, size=32), load("%u", "%B", rows="%rows")),
        *(store("%t", "%A", rows=2, size=8), store("%t", "%B"), store("%u", rows=5)),
    )
    report, _ = verify(ir)
    assert [each.location.line for each in report.warnings] == [7, 8, 9]


def test_a_shape_that_changes_under_a_carried_tile(verify):
    body = """Data carried = {0};
        for (int i = 0; i <= M; i++) {
          Tile c = {(i * 5 + N) % 16 + 1, 64, carried}, a = {c.row, 64}, b = {16, 64};
          LOAD(a, A, 64); LOAD(b, B, 64); DOT(tdpbssd, c, a, b); STORE(C + i * 1024, 64, c);
          carried = c.tile;
        }"""
    verify(clang_ir(kernel(body)))


def test_a_shape_masked_from_a_negative_quotient(verify):
    body = "Tile t = {(-N - 5) / 4 & 15, 64}; LOAD(t, A, 64); STORE(C, 64, t);"
    verify(clang_ir(kernel(body)))


def test_inline_assembly_may_mention_the_tile_type(verify):
    body = """Tile t = {16, 64}; LOAD(t, A, 64);
        __asm__ volatile("incb (%0) # x86_amx" :: "r"(A) : "memory");
        post(C); STORE(C, 64, t);"""
    verify(clang_ir(kernel(body)), SIZES[:1])


def test_code_on_the_edges_of_a_switch_and_around_dead_blocks(verify, saved):
    ir = module(
        load("%t", rows=8),
        "switch i32 %M, label %other [\n i32 0, label %join\n i32 3, label %join\n]",
        *("other:", load("%u", "%B"), "br label %join"),
        *("dead:", dot("%d", "%u", "%u", "%u"), "br label %join"),
        "join:\n%to = phi ptr [ %B, %entry ], [ %B, %entry ], [ %C, %other ], [ %C, %dead ]",
        "%p = phi x86_amx [ %t, %entry ], [ %t, %entry ], [ %u, %other ], [ %d, %dead ]",
        store("%p", "%to"),
    )
    verify(ir, frequencies=str(saved("kernel,entry,join,9\nkernel,entry,other,1\n", "p.csv")))


def test_an_illegal_shape_in_the_source_still_faults(emulator, allocate):
    ir = module("%rows = trunc i32 %M to i16", zero("%t", "%rows"), store("%t", rows="%rows"))
    program = emulator.compiled(allocate(ir)[1])
    assert [program.run((rows, 0, 0)).trap is None for rows in (0, 16, 17)] == [False, True, False]


def test_exceptions_and_several_functions(llvm, allocate):
    source = f"""{PRELUDE}
        short rows();
        template <int N> void f(char *A, char *C) {{
          Tile t = {{16, N}}; LOAD(t, A, 64);
          try {{ Tile u = {{(unsigned short)rows(), N}}; ZERO(u); post(C); STORE(A, 64, u); }}
          catch (...) {{ STORE(C, 64, t); throw; }}
          STORE(C, 128, t);
        }}
        template void f<32>(char *, char *);
        template void f<64>(char *, char *);"""
    report, output = allocate(clang_ir(source, "-g", language="c++"))
    assert len(report) == 2
    assert "ldtilecfg" in assembly(output, "-O2", "-verify-machineinstrs")


@pytest.mark.parametrize("name", PUBLIC)
def test_llvms_own_tests_are_solved_and_compile(llvm, allocate, name):
    report, output = allocate(shared_path(f"targets/amx/public/amx-{name}.ll").read_text())
    assert {result.status for result in report} == {"optimal"}
    assert "call x86_amx" not in output
    flags = ["-mtriple=x86_64-unknown-unknown", "-mattr=+amx-int8", "-verify-machineinstrs"]
    assert "ldtilecfg" in assembly(output, "-O2", *flags)
