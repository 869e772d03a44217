import pytest

import minspill
from minspill.ir.errors import InputError
from tests.buffers.samples import EXAMPLES
from tests.support import shared_path

T = "float_type, {8}, {1}"
ALLOCATE = f"hip::allocate[shape={T}] -> {T}"
PUBLIC = "targets/buffers/public"


def lifetimes(path, function="main", **settings):
    problem = minspill.solve(path, function=function, settings=settings)[0].problem
    return {buffer.name: (buffer.lower, buffer.upper) for buffer in problem.buffers}


def test_uses_of_aliases_keep_an_allocation_live(saved):
    text = f"""Compiling ...
x:0 = @param:x:0 -> {T}, target_id=0
main:@1 = {ALLOCATE}: 0.21ms, 52%
main:@2 = gpu::code_object[code_object=5,symbol_name=k,output_arg=0,](main:@1,x:0) -> {T} # a, b
main:@3 = slice[axes={{0}},starts={{0}},ends={{8}}](main:@2) -> {T}
main:@4 = {ALLOCATE}
main:@5 = hip::copy(x:0,main:@4) -> {T}
main:@6 = {ALLOCATE}
main:@7 = gpu::gemm[alpha=1](main:@3,main:@5,main:@6) -> {T}
main:@8 = @comment: done -> nothing
main:@9 = @return(main:@7), target_id=0
Summary:
gpu::gemm: 0.28ms, 69%
"""
    expected = {"main:@1": (1, 8), "main:@4": (4, 8), "main:@6": (6, 10)}
    assert lifetimes(saved(text, "run.log")) == expected
    assert lifetimes(saved(text.replace("\n", "\r\n\t"), "run.txt")) == expected


def test_before_compiling_each_result_that_aliases_nothing_is_an_allocation(saved):
    text = f"""@0 = @literal{{ ... }} -> {T}
@1 = relu(@0) -> {T}
@2 = transpose[permutation={{0}}](@1) -> {T}
@3 = reshape[dims={{8}}](@2) -> {T}
@4 = topk(@3) -> [{T}, int64_type, {{2, 2}}, {{0, 1}}]
"""
    result = minspill.solve(saved(text, "p.txt"))[0]
    buffers = [(b.name, b.lower, b.upper, b.size) for b in result.problem.buffers]
    assert buffers == [("@1", 1, 4, 32), ("@3", 3, 5, 32), ("@4", 4, 5, 48)]


def test_remarks_on_instructions_are_skipped(saved):
    text = f"""@0 = {ALLOCATE}
Run instruction: @0 = {ALLOCATE}
@1 = @return(@0)
Matched @7 = {ALLOCATE}
"""
    assert lifetimes(saved(text, "p.txt")) == {"@0": (0, 2)}


def test_a_load_from_an_output_is_a_view(saved):
    text = f"""scratch = @param:scratch -> {T}
main:#output_0 = @param:main:#output_0 -> {T}
@2 = load[offset=0,end=32](scratch) -> {T}
@3 = load[offset=0,end=32](main:#output_0) -> {T}
@4 = gpu::relu(@2,@3) -> {T}
"""
    assert lifetimes(saved(text, "p.txt")) == {"@2": (2, 5)}


def test_a_use_inside_a_branch_counts(saved):
    text = f"""module: "main"
c = @param:c -> bool_type, {{1}}, {{0}}
@1 = {ALLOCATE}
@2 = {ALLOCATE}
@3 = if(c), [then] -> [{T}]
@4 = @return(@3)

module: "then"
then:@0 = {ALLOCATE}
then:@1 = gpu::relu(@1,then:@0) -> {T}
then:@2 = @return(@1)
"""
    assert lifetimes(saved(text, "p.txt")) == {"@1": (1, 5), "@2": (2, 3)}
    assert lifetimes(saved(text, "p.txt"), "then") == {"then:@0": (0, 2)}


@pytest.fixture
def trace(saved):
    def module(allocations):
        return "".join(f"@{n} = {ALLOCATE}\n" for n in range(allocations))

    def snapshots(name, allocations):
        return f'Pass: {name}\n{module(9)}\nPass: {name}\nmodule: "main"\n{module(allocations)}\n'

    fused = (EXAMPLES / "gate.txt").read_text()
    passes = [("lowering", 2), ("schedule", 3), ("memory_coloring", 4)]
    text = f"Pass: fuse_pointwise_reduce\nPass: fuse_reduce\n{module(5)}\n{module(6)}\n"
    text += f"Pass: fuse_pointwise_reduce\n{fused}\n" + "".join(snapshots(*p) for p in passes)
    return saved(text, "trace.log")


def test_a_trace_gives_kernels_after_fusion_and_allocations_before_colouring(trace):
    assert [result.name for result in minspill.solve(trace)] == ["main:reduce_max0", "main"]
    assert len(lifetimes(trace)) == 3


def test_after_picks_the_snapshot(trace):
    assert len(lifetimes(trace, after="lowering")) == 2
    assert len(lifetimes(trace, after="fuse_reduce")) == 5
    with pytest.raises(InputError, match="the passes here are: fuse_reduce, fuse_pointwise"):
        lifetimes(trace, after="lower")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("@1 = relu(@0) -> float_type, {8", "has no whole shape"),
        ("@1 = relu(@0) -> float_type, {8}", "one stride for each length"),
        (f"@1 = relu[a={{1}}(@0) -> {T}", "not of the form"),
        (f"@1 = relu(@7) -> {T}", "reads @7, which is not defined"),
        (f"[10:00:00] @1 = relu(@0) -> {T}", "other text stands before @1"),
        (f"@1 = relu(?) -> {T}", "a module that was not printed"),
        ("@1 = relu(@0) -> dynamic, float_type, {[1..4], 8}", "not static"),
        ("@1 = relu(@0) -> quad_type, {8}, {1}", "size of quad_type is unknown"),
        (f"@1 = gpu::set_stream[stream=1] -> {T}", "several streams"),
        (f"@1 = gpu::code_object[output_arg=3,](@0) -> {T}", "no operand for output_arg"),
        (f"@1 = if(@0), [then] -> {T}", "the module then is not printed"),
    ],
)
def test_bad_listings(saved, line, message):
    with pytest.raises(InputError, match=f"p.txt:2: error: .*{message}"):
        minspill.solve(saved(f"@0 = @literal{{1}} -> {T}\n{line}\n", "p.txt"))


def test_every_public_listing_is_read():
    listings = sorted(shared_path(PUBLIC).glob("*.txt"))
    assert [result.status for result in minspill.solve(listings)] == ["optimal"] * len(listings)
    assert listings


@pytest.mark.parametrize(
    ("name", "scratch"),
    [("mnist_gpu_debug_symbols", 31360), ("mlp_gpu_run", 1024), ("mlp_gpu_fp16", 1824)],
)
def test_a_compiled_listing_is_scored_beside_ours(name, scratch):
    result = minspill.compare(shared_path(f"{PUBLIC}/{name}.txt"))[0]
    assert result.cost == scratch == {each.name: each.cost for each in result.baselines}["migraphx"]


@pytest.mark.parametrize(("scratch", "whole"), [(64, True), (640, False)])
def test_a_listing_that_is_cut_short_is_not_scored(saved, scratch, whole):
    arena = f"int8_type, {{{scratch}}}, {{1}}"
    text = f"""@0 = hip::hip_allocate_memory[shape={arena},id=main:scratch] -> {arena}
@1 = load[offset=32,end=64](@0) -> {T}
"""
    report = minspill.compare(saved(text, "p.txt"))
    assert any(each.name == "migraphx" for each in report[0].baselines) == whole
    assert any("cut short" in warning.message for warning in report.warnings) != whole
