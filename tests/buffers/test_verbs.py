"""Saved results, exports and users' own answers, for both kinds."""

import json

import pytest
import z3

import minspill
from minspill.ir.packing.problem import Goal
from tests.buffers.samples import EXAMPLES, random_packing

ARENA, GATE = EXAMPLES / "arena.csv", EXAMPLES / "gate.txt"


def verdict(saved, path, tamper=lambda record: None, prove=None, **settings):
    document = json.loads(minspill.to_json(minspill.solve(path, settings=settings)))
    tamper(document["results"][0])
    return minspill.check(path, saved(json.dumps(document), "result.json"), prove=prove)[0]


@pytest.mark.parametrize(
    ("path", "settings"),
    [(ARENA, {}), (ARENA, {"capacity": 100}), (GATE, {"keep_order": True})],
)
def test_certificates_are_verified(saved, path, settings):
    assert verdict(saved, path, **settings).status == "verified"


def test_z3_verifies_what_no_certificate_does(saved):
    # Four bytes must go, which the relaxation takes as parts of three-byte buffers.
    knapsack = saved("id,lower,upper,size\na,0,2,3\nb,1,3,3\nc,1,2,3\n")
    for path, settings in ((GATE, {}), (knapsack, {"capacity": 5, "evict": True})):
        assert verdict(saved, path, **settings).status == "partial"
        assert verdict(saved, path, prove="z3", **settings).status == "verified"


@pytest.mark.parametrize(
    ("path", "tamper"),
    [
        (ARENA, lambda r: r["allocation"]["offsets"].update(embed=0, query=0)),
        (ARENA, lambda r: r["allocation"]["offsets"].update(embed=None)),
        (ARENA, lambda r: r["allocation"]["offsets"].update(embed="0")),
        (ARENA, lambda r: r["allocation"]["offsets"].update(other=0)),
        (ARENA, lambda r: r.update(allocation=[])),
        (ARENA, lambda r: r.update(cost=1, lower_bound=1)),
        (ARENA, lambda r: r["certificate"].update(multipliers={"load:99": 1})),
        (GATE, lambda r: r["allocation"]["order"].reverse()),
        (GATE, lambda r: r["allocation"]["order"].append([])),
        (GATE, lambda r: r["allocation"]["buffers"].update({"@5": "float_0"})),
        (GATE, lambda r: r["allocation"]["buffers"].update({"@1": "float_0"})),
        (GATE, lambda r: r["allocation"]["buffers"].pop("x0")),
    ],
)
def test_tampering_is_rejected(saved, path, tamper):
    assert verdict(saved, path, tamper).status == "rejected"


@pytest.mark.parametrize(
    "what", [GATE, random_packing(3), random_packing(7, capacity=5, goal=Goal.EVICTED_BYTES)]
)
def test_another_solver_finds_the_same_optimum_in_the_export(what):
    optimizer = z3.Optimize()
    optimizer.from_string(minspill.export(what, "smt2"))
    assert optimizer.check() == z3.sat
    least = optimizer.model().eval(optimizer.objectives()[0]).as_long()
    assert least == minspill.solve(what)[0].cost


def scores(path, settings, **allocators):
    result = minspill.compare(path, allocators=allocators, settings=settings)[0]
    return [each.cost for each in result.baselines if each.name in allocators]


def test_a_users_offsets_and_evictions_are_scored():
    def stacked(problem):
        return {buffer.name: 10_000 * n for n, buffer in enumerate(problem.buffers)}

    def all_but_one(problem):
        return [buffer.name for buffer in problem.buffers[1:]]

    sizes = [buffer.size for buffer in minspill.solve(ARENA)[0].problem.buffers]
    assert scores(ARENA, {}, a=stacked, b=all_but_one) == [60_000 + sizes[-1], None]
    evicting = {"capacity": 9000, "evict": True}
    assert scores(ARENA, evicting, a=all_but_one, b=lambda _: []) == [sum(sizes[1:]), None]


def test_a_users_buffers_are_scored():
    def named(name):
        return lambda problem: {op.name: name(op) for op in problem.operations if op.element}

    assert scores(GATE, {}, own=named(lambda op: op.name), one=named(lambda _: "b")) == [28, None]
