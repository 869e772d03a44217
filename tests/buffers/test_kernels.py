import csv
import subprocess

import pytest

import minspill
from minspill.frontends.buffers import TARGET
from minspill.frontends.target import Solved
from minspill.ir.errors import InputError
from minspill.ir.options import Options
from minspill.solver.ordering.assign import no_reuse
from tests.buffers.samples import EXAMPLES, kernel_listing
from tests.support import ROOT, need_tool

SOFTMAX = """k:x0 = @param:x0 -> FULL
k:@1 = reduce_max[axes={1}](k:x0) -> ROW
k:@2 = multibroadcast[out_lens={4, 64}](k:@1) -> SPREAD
k:@3 = pointwise(k:x0,k:@2), [p0] -> FULL
k:@4 = reduce_sum[axes={1}](k:@3) -> ROW
k:@5 = multibroadcast[out_lens={4, 64}](k:@4) -> SPREAD
k:@6 = pointwise(k:@3,k:@5), [p1] -> FULL
k:@7 = @return(k:@6)"""
VARIANCE = """x0 = @param:x0 -> FULL
@1 = pointwise(x0), [p0] -> FULL
@2 = reduce_sum[axes={1}](@1) -> ROW
@3 = pointwise(x0), [p1] -> FULL
@4 = reduce_sum[axes={1}](@3) -> ROW
@5 = pointwise(@2,@4), [p2] -> ROW
@6 = multibroadcast[out_lens={4, 64}](@5) -> SPREAD
@7 = pointwise(x0,@6), [p3] -> FULL"""


@pytest.fixture
def kernel(saved):
    return lambda body, **call: saved(kernel_listing(body, **call), "k.txt")


def statements(path, output, **settings):
    minspill.solve(path, output=output, settings=settings)
    return output.read_text()


def cost_of(counts):
    return sum(int(part[:-1]) * {"f": 4, "h": 2}[part[-1]] for part in counts.split("+"))


def test_the_corpus_matches_every_column(tmp_path):
    corpus = EXAMPLES / "kernels"
    with (corpus / "expected.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert rows
    for row in rows:
        path = corpus / row["file"]
        (result,) = minspill.compare(path)
        columns = ("no_reuse", "reuse_no_inplace", "reuse_inplace", "reuse_inplace_best_order")
        costs = [*(each.cost for each in result.baselines), result.cost]
        assert costs == [cost_of(row[column]) for column in columns]
        assert minspill.solve(path, settings={"keep_order": True})[0].cost == costs[2]
        text = statements(path, tmp_path / "plan.cpp")
        merged = text.count("make_array")
        assert text.count("lazy_inner") == int(row["lazy_values"])
        assert merged == int(row["parallel_reduce"])
        assert text.count("r.reduce(") + merged == int(row["reductions"])


def test_the_first_value_declares_a_buffer_and_later_ones_assign_to_it(kernel, tmp_path):
    assert statements(kernel(SOFTMAX), tmp_path / "plan.cpp").splitlines() == [
        "// k",
        "auto float_0 = r.inner(op::id{})(x0); // x0",
        "auto zz1 = r.reduce(op::max{}, lowest{}, op::id{})(float_0); // @1",
        "r.inner([=](auto& out, auto a0) { out = p0(a0, zz1); })(float_0, float_0); // @3",
        "auto zz4 = r.reduce(op::sum{}, 0, op::id{})(float_0); // @4",
        "r.inner([=](auto& out, auto a0) { out = p1(a0, zz4); })(float_0, float_0); // @6",
        "return make_tuple(float_0); // @7",
    ]


def test_a_gain_from_reordering_says_what_it_needs():
    def notes(**settings):
        result = minspill.solve(EXAMPLES / "gate.txt", settings=settings)[0]
        return " ".join(note.text for note in result.notes)

    assert "emitted order: 4 float" in notes()
    assert "chosen order: 3 float" in notes()
    assert "sort bypassed" in notes()
    assert "sort bypassed" not in notes(keep_order=True)
    assert "only the block and subwave" in notes(keep_order=True)


def test_a_capacity_is_not_silently_ignored():
    (warning,) = minspill.solve(EXAMPLES / "gate.txt", settings={"capacity": 4}).warnings
    assert "no effect on a kernel" in warning.message


@pytest.mark.parametrize(
    "call",
    [
        "split_fused_reduce[axes={1},assign=assign_add]",
        "gpu::precompile_op[op=fused_reduce[axes={1}]]",
    ],
)
def test_other_calls_of_the_generator(kernel, call):
    assert minspill.solve(kernel(SOFTMAX, call=call))["k"].cost == 4


def test_only_like_reductions_merge(kernel):
    def steps(body):
        return minspill.solve(kernel(body))[0].answer.order

    assert steps(VARIANCE) == ("x0", "@2+@4", "@5", "@7", "@return")
    assert "@2" in steps(VARIANCE.replace("reduce_sum", "reduce_max", 1))
    assert "@2" in steps(VARIANCE.replace("reduce_sum", "reduce_mean"))


def test_repeated_and_dead_code_take_no_buffer(kernel):
    extra = "k:@8 = pointwise(k:x0,k:@2), [p0] -> FULL\nk:@9 = pointwise(k:x0), [p5] -> FULL\n"
    body = SOFTMAX.replace("k:@6 = pointwise(k:@3", extra + "k:@6 = pointwise(k:@8")
    assert list(minspill.solve(kernel(body))[0].assignment) == ["x0", "@3", "@6"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("@return(k:@6)", "@return(k:@6,k:@4)", "several are not modelled"),
        ("reduce_sum", "gather", "this gather is not modelled"),
        ("(k:@3) -> ROW", "(k:@9) -> ROW", "reads k:@9"),
        ("@return(k:@6)", "@return(k:x0)", "needs no reduction"),
    ],
)
def test_what_cannot_be_modelled_is_refused_by_name(kernel, old, new, message):
    with pytest.raises(InputError, match=message):
        minspill.solve(kernel(SOFTMAX.replace(old, new)))


def test_written_statements_compute_what_they_would_without_reuse(kernel, tmp_path):
    """Against a host model of the kernel library, in which every pointwise function differs."""
    compiler, checks = need_tool("g++"), []
    for path in (EXAMPLES / "gate.txt", SOFTMAX, VARIANCE):
        path = kernel(path) if isinstance(path, str) else path
        source = TARGET.read(path, Options())
        plain = TARGET.write(source, [Solved(p, no_reuse(p)) for p in source.problems], Options())
        ours = statements(path, tmp_path / "plan.cpp")
        assert ours != plain
        checks.append(f"if ([&] {{\n{plain}}}() != [&] {{\n{ours}}}()) return 1;\n")
    program = tmp_path / "main.cpp"
    program.write_text(f'#include "reducer.hpp"\nint main() {{\n{"".join(checks)}}}\n')
    include, binary = f"-I{ROOT / 'tests' / 'buffers'}", tmp_path / "main"
    subprocess.run([compiler, "-std=c++20", include, program, "-o", binary], check=True)
    assert subprocess.run([binary]).returncode == 0


def test_a_kernel_with_no_return_may_be_cut_short(kernel):
    assert not minspill.solve(kernel(SOFTMAX)).warnings
    [warning] = minspill.solve(kernel(SOFTMAX.rpartition("\n")[0])).warnings
    assert "has no @return" in warning.message
