"""The bound with shapes, and register names that meet it, without the exact model."""

from collections import Counter

import pytest

from minspill.frontends.amx import TARGET
from minspill.ir.options import Options
from minspill.ir.program.checker import check
from minspill.ir.program.cost import spill_cost
from minspill.ir.program.prepare import prepare
from minspill.models.program.counting import overfull_station
from minspill.models.program.flow import Flow
from minspill.models.program.residency import Residency
from minspill.solver import glop
from minspill.solver.budget import Budget
from minspill.solver.program import immobile
from minspill.solver.program.relaxation import relax
from tests.amx.emulator import KERNELS, clang_ir
from tests.amx.snippets import NINE_SHAPES, dot, load, module, store
from tests.program.generator import generate, random_features

PLENTY = 600


def bound_and_costs(function):
    """The costs are of checked allocations, up to the first that meets the bound."""
    flow, costs = Flow(prepare(function, Options())), []
    if overfull_station(flow) is not None:
        return None, costs
    relaxation = relax(flow, "traffic", Budget.of(PLENTY))
    plan = relaxation.plan
    for allocation in immobile.allocations(flow, plan, Budget.of(PLENTY)) if plan else ():
        check(flow.function, allocation)
        costs.append(spill_cost(flow.function, allocation))
        if costs[-1] == relaxation.bound:
            break
    return relaxation.bound, costs


def function_in(path):
    return TARGET.read(path, Options()).problems[0]


@pytest.mark.parametrize("name", ["gemm_bf16_4x4", "gemm_i8_4x4", "pipelined", "shared_bias"])
def test_names_meet_the_bound_in_loops(llvm, saved, name):
    path = saved(clang_ir((KERNELS / f"{name}.c").read_text()))
    bound, costs = bound_and_costs(function_in(path))
    assert costs[-1] == bound


def test_the_bound_counts_a_configuration_that_serves_only_a_store(saved):
    # %t must reach a second phi's slot after one call and before the next.
    text = module(
        *(load("%t"), "call void @post(ptr %A)", "br label %loop\nloop:"),
        "%p = phi x86_amx [ %t, %entry ], [ %q, %loop ]",
        "%q = phi x86_amx [ %t, %entry ], [ %d, %loop ]",
        *("call void @post(ptr %A)", load("%b", "%B"), dot("%d", "%p", "%q", "%b")),
        *("%more = icmp eq ptr %A, %B\nbr i1 %more, label %loop, label %exit\nexit:", store("%d")),
    )
    bound, costs = bound_and_costs(function_in(saved(text)))
    assert costs[-1] == bound


def test_names_are_valid_on_any_machine_without_moves():
    tally = Counter()
    for seed in range(80):
        features = {*random_features(seed, 6), "no_moves", *["shapes"] * (seed % 2)}
        function = generate(seed, tuple(features), registers=2 + seed % 3, length=10)
        bound, costs = bound_and_costs(function)
        assert all(cost >= bound for cost in costs), seed
        tally[bound in costs] += 1
    assert tally[True] >= 10, tally


def test_the_linear_relaxation_knows_that_nine_shapes_need_two_configurations(saved):
    function = prepare(function_in(saved(NINE_SHAPES)), Options())
    relaxed = glop.relax(Residency(Flow(function), "traffic").model, Budget.of(PLENTY))
    assert relaxed.objective == pytest.approx(2 * 204)
