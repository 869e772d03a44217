"""What the reader makes of LLVM IR. None of this needs LLVM."""

import pytest

import minspill
from minspill.frontends.amx import TARGET
from minspill.ir.errors import InputError
from minspill.ir.options import Options
from minspill.ir.program.prepare import prepare
from tests.amx.snippets import DECLARATIONS, PARAMETERS, dot, function, load, module, store, zero
from tests.support import ROOT

EXAMPLE = ROOT / "examples/amx/k_tail.ll"


def read(path):
    return TARGET.read(path, Options())


def instructions(source):
    return [each for block in source.problems[0].blocks for each in block.instructions]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("  ", "\t"),
        lambda text: text.replace("\n", "\n\n ; a comment, with { and x86_amx\n"),
        lambda text: text.replace(", x86_amx", ",\n      x86_amx"),
    ],
    ids=["crlf", "bom", "tabs", "comments", "wrapped"],
)
def test_layout_does_not_change_the_problem(saved, change):
    assert read(saved(change(EXAMPLE.read_text()))).problems == read(EXAMPLE).problems


def test_code_without_tiles_passes_through_unchanged(saved, tmp_path):
    text = "; nothing here\ndefine i32 @f(i32 %0) {\n  ret i32 %0 ; as it was\n}\n" + DECLARATIONS
    assert len(minspill.solve(saved(text), output=tmp_path / "out.ll")) == 0
    assert (tmp_path / "out.ll").read_text() == text


def test_one_refused_function_leaves_the_others(saved):
    tf32 = dot("%d", "%t", "%t", "%t").replace("tdpbssd", "tmmultf32ps")
    text = function(zero("%t"), tf32, name="bad") + module(zero("%t"), store("%t"))
    source = read(saved(text))
    assert [each.name for each in source.problems] == ["kernel"]
    assert [(each.name, each.error.location.line) for each in source.refusals] == [("bad", 4)]
    assert "llvm.x86.tmmultf32ps.internal" in source.refusals[0].error.cause


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (zero("%u", rows=17), "1 to 16 rows, not 17"),
        (zero("%u", size=6), "not 6"),
        (zero("%u", rows="undef"), "the shape undef"),
        (zero("%u", rows="%missing"), "the shape %missing"),
        (store("%missing"), "%missing is not a tile"),
        ("call void @llvm.x86.tilezero(i8 0)", "names a physical tile"),
        ("%u = freeze x86_amx %t", "freeze on tiles"),
        ("call void @f(x86_amx %t)", "f on tiles"),
        ("%u = call x86_amx @llvm.x86.tilezero.internal(i16 1)", "takes 2 operands"),
        ("%u = call <4 x i32> @llvm.x86.cast.tile.to.vector.v4i32(x86_amx %t)", "1024 bytes"),
        ("br label %nowhere", "no block %nowhere"),
        (zero("%t"), "%t is defined twice"),
        ("= = =", "not an LLVM instruction"),
    ],
)
def test_what_cannot_be_modelled_is_refused_at_its_line(saved, line, cause):
    with pytest.raises(InputError, match=cause) as raised:
        minspill.solve(saved(module(zero("%t"), line)))
    assert raised.value.location.line == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#include <immintrin.h>\n", "not LLVM IR"),
        ("", "no LLVM IR in this file"),
        ("; only a comment\n", "no LLVM IR in this file"),
        (function(zero("%t")).replace("}", ""), "no closing brace"),
        (function(zero("%t"), "next:"), "entry has no terminator"),
        (DECLARATIONS + function(zero("%t")).replace("define", "?define"), "in no function"),
        (function(zero("%t")).replace("\n", " "), "header must end its line"),
        (function(zero("%t")) * 2, "@kernel is defined twice"),
    ],
)
def test_broken_files_are_refused(saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(text))


@pytest.mark.parametrize(
    ("rows", "same"),
    [
        (["%r = lshr i16 %k, 2"], True),
        (["%r = sdiv i16 %k, 4"], True),
        (["%w = ashr i32 %K, 2", "%r = trunc i32 %w to i16"], True),
        (["%w = trunc i32 %K to i8", "%q = udiv i8 %w, 4", "%r = zext i8 %q to i16"], True),
        (["%r = lshr i16 %k, 3"], False),
        (["%q = lshr i16 %k, 2", "%r = and i16 %q, 7"], False),
        (["%w = lshr i32 %N, 2", "%r = trunc i32 %w to i16"], False),
    ],
)
def test_shapes_are_equal_only_when_provably_so(saved, rows, same):
    tiles = [zero("%c"), load("%a", size="%k"), load("%b", rows="%r")]
    text = module("%k = trunc i32 %K to i16", *rows, *tiles, dot("%d", "%c", "%a", "%b", k="%k"))
    source = read(saved(text))
    assert any(each.opcode == "narrow" for each in instructions(source)) != same
    assert ["through memory" in each.message for each in source.warnings] == [True] * (not same)


RESTRICTED = PARAMETERS.replace("ptr %A", "ptr noalias %A")


@pytest.mark.parametrize(
    ("between", "parameters", "spoiled"),
    [
        ("%x = load i8, ptr %B", PARAMETERS, False),
        ("store i8 0, ptr %local", PARAMETERS, False),
        ("call void @pure()", PARAMETERS, False),
        ("store i8 0, ptr %B", PARAMETERS, True),
        ("store i8 0, ptr @global", PARAMETERS, True),
        (store("%z", "%B"), PARAMETERS, True),
        ("call void @post(ptr %B)", PARAMETERS, True),
        ("%x = load atomic i8, ptr %B acquire, align 1", PARAMETERS, True),
        ("fence acquire", PARAMETERS, True),
        ("store i8 0, ptr %B", RESTRICTED, False),
        ("call void @post(ptr %B)", RESTRICTED, False),
        ("call void @post(ptr %inside)", RESTRICTED, True),
        ("store i8 0, ptr %inside", RESTRICTED, True),
        ("%p = select i1 true, ptr %B, ptr %inside\nstore i8 0, ptr %p", RESTRICTED, True),
        ("store ptr %A, ptr %B\n%p = load ptr, ptr %C\nstore i8 0, ptr %p", RESTRICTED, True),
    ],
)
def test_a_load_is_repeatable_until_its_source_may_be_written(saved, between, parameters, spoiled):
    start = ["%local = alloca i8", "%inside = getelementptr i8, ptr %A, i64 9", zero("%z")]
    extra = "@global = global i8 0\ndeclare void @pure() memory(none)\n"
    text = module(*start, load("%t"), between, store("%t"), parameters=parameters, extra=extra)
    assert any("%t" in each.spoils for each in instructions(read(saved(text)))) == spoiled


@pytest.mark.parametrize(
    ("line", "calls"),
    [
        ("call void @post(ptr %B)", True),
        ("call void %B()", True),
        ("call void @llvm.memcpy.p0.p0.i32(ptr %A, ptr %B, i32 %N, i1 false)", True),
        ("%x = call float @llvm.exp.f32(float 1.0)", True),
        ("%x = frem float 1.0, 2.0", True),
        ("call void @llvm.x86.tilerelease()", True),
        ("%x = call i32 @llvm.smin.i32(i32 %M, i32 %N)", False),
        ('call void asm sideeffect "", "~{memory}"()', False),
    ],
)
def test_what_may_call_out_loses_the_configuration(saved, line, calls):
    source = read(saved(module(zero("%t"), line, store("%t"))))
    assert any(each.unconfigures for each in instructions(source)) == calls


@pytest.mark.parametrize(
    ("test", "branch", "trips"),
    [
        ("eq i32 %next, 400", "label %exit, label %loop", 100),
        ("ult i32 %next, 30", "label %loop, label %exit", 8),
        ("samesign ugt i32 %i, 11", "label %exit, label %loop", 4),
        ("slt i32 %next, %N", "label %loop, label %exit, !prof !0", 50),
        ("slt i32 %next, %N", "label %loop, label %exit", 10),
    ],
)
def test_frequencies_follow_weights_then_trip_counts_then_depth(saved, test, branch, trips):
    text = module(
        "br label %loop\nloop:\n%i = phi i32 [ 0, %entry ], [ %next, %loop ]",
        *(zero("%t"), store("%t")),
        f"%next = add i32 %i, 4\n%test = icmp {test}\nbr i1 %test, {branch}\nexit:",
        extra='!0 = !{!"branch_weights", i32 49, i32 1}',
    )
    entry, loop, _ = prepare(read(saved(text)).problems[0], Options()).blocks
    assert loop.frequency == trips * entry.frequency
