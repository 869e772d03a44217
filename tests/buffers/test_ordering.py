from dataclasses import replace

import pytest

import minspill
from minspill.ir.errors import InputError, Rejected
from minspill.ir.ordering.checker import check
from minspill.ir.ordering.problem import Operation, Ordering, Plan, Slot
from minspill.models.ordering.demand import demand_model
from minspill.models.ordering.steps import exact_model
from minspill.solver import cpsat
from minspill.solver.budget import Budget
from tests.buffers.samples import FLOAT, HALF, cost_of_order, least_cost, random_ordering

F0, F1, F2 = (Slot(FLOAT, number) for number in range(3))
DIAMOND = Ordering(
    "k",
    (
        Operation("a", (), FLOAT),
        Operation("b", ("a",), FLOAT, ("a",)),
        Operation("c", ("a",), FLOAT, ("a",)),
        Operation("d", ("b", "c"), FLOAT, ("b",)),
    ),
)


def optimum(model):
    return cpsat.minimize(model, Budget.of(30)).bound


@pytest.mark.parametrize("seed", range(80))
def test_best_order_matches_brute_force(seed):
    problem = random_ordering(seed)
    best, result = least_cost(problem), minspill.solve(problem)[0]
    assert (result.status, result.cost) == ("optimal", best)
    assert optimum(demand_model(problem)) <= best == optimum(exact_model(problem, lambda: None))


@pytest.mark.parametrize("seed", range(40))
def test_a_kept_order_is_certified(seed):
    problem = random_ordering(seed, 12, keep_order=True)
    result = minspill.solve(problem)[0]
    assert (result.cost, result.proof) == (cost_of_order(problem.operations), "certificate")
    assert optimum(exact_model(problem, lambda: None)) == result.cost


@pytest.mark.parametrize("seed", range(8))
def test_z3_confirms_larger_orders(seed):
    assert minspill.solve(random_ordering(seed, 13), prove="z3")[0].proof == "z3"


def test_with_no_time_the_given_order_stands():
    problem = random_ordering(1, 60)
    result = minspill.solve(problem, time_limit=0)[0]
    assert (result.status, result.cost) == ("feasible", cost_of_order(problem.operations))


@pytest.mark.parametrize(
    ("order", "slots", "fault"),
    [
        ("abc", (F0, F1, F0, F1), "wrong operations"),
        ("bacd", (F0, F1, F0, F1), "read too early"),
        ("abcd", (F0, F0, F1, F2), "overwritten"),
        ("abcd", (F0, F1, F0, F0), "not in place"),
        ("abcd", (F0, F1, F0, Slot(HALF, 0)), "wrong type"),
    ],
)
def test_checker_names_the_fault(order, slots, fault):
    with pytest.raises(Rejected, match=fault):
        check(DIAMOND, Plan(tuple(order), dict(zip("abcd", slots, strict=True))))


def test_checker_holds_a_kept_order():
    plan = Plan(tuple("acbd"), {"a": F0, "c": F1, "b": F0, "d": F0})
    check(DIAMOND, plan)
    with pytest.raises(Rejected, match="reordered"):
        check(replace(DIAMOND, keep_order=True), plan)


def test_an_operand_must_be_defined_first():
    with pytest.raises(InputError, match="does not come before it"):
        minspill.solve(replace(DIAMOND, operations=DIAMOND.operations[::-1]))
