from collections import Counter

import pytest

from minspill.frontends.generic.parser import parse
from minspill.ir.errors import Rejected
from minspill.ir.graph.interference import interference_graph
from minspill.ir.options import Options
from minspill.models.graph.instance import Instance
from minspill.solver.budget import Budget
from minspill.solver.graph.coalescing import coalesce
from minspill.solver.program.kind import KIND
from tests.program.generator import FEATURES, generate, random_features

MACHINE = """spill 1
machine m
  class gpr = r0..r{last}
  tier stack [load=1, store=1]
function f
"""
# Three are live in two registers: `a` lives longest, `b` is read least, `b` is needed last.
CHOICE = """
  a = op
  b = op
  c = op
  use c
  use a
  use b
  use a
  use a
"""


def prepared(body, registers=2, **options):
    (function,) = parse(MACHINE.format(last=registers - 1) + body)
    return KIND.prepare(function, Options(**options))


def scored(function, answer):
    cost = KIND.checked_cost(function, answer, Options())
    return KIND.summarize(function, answer).spilled, cost // function.blocks[0].frequency


def results(function):
    return {
        name: scored(function, run()) for name, run in KIND.heuristics(function, Options()).items()
    }


def test_each_method_makes_its_own_choice():
    assert results(prepared(CHOICE)) == {
        "first-fit": (("b",), 2),  # c comes last, but still needs a register, and displaces b
        "linear-scan": (("a",), 4),
        "chaitin-briggs": (("b",), 2),
        "furthest-next-use": (("b",), 2),
    }


def test_a_reloaded_value_stays_only_under_furthest_next_use():
    body = "a = op\nb = op\nc = op\nuse b, c\nuse a\nuse a\n"
    found = results(prepared(body))
    assert found["furthest-next-use"] == (("a",), 2)
    assert found["linear-scan"] == (("a",), 3)


def test_what_a_loop_does_not_use_is_evicted_outside_it():
    body = """
      far = op
      near = op
      -> loop
    loop:
      t = op
      use t, near
      -> loop, done
    done:
      use far
    """
    assert results(prepared(body))["furthest-next-use"] == (("far",), 2)


def test_optimistic_colouring_fits_a_square():
    body = """
      a = op
      b = op
      use a
      c = op
      use b
      d = op
      use c
      a = op
      use d, a
    """
    assert results(prepared(body))["chaitin-briggs"] == ((), 0)


def test_coalescing_is_conservative():
    path = Instance("abcd", [[2], [3], [0, 3], [1, 2]], [0b11] * 4, [1] * 4)
    assert coalesce(path, [(0, 1)])[1] == [0, 1, 2, 3]  # joining the ends would make a triangle
    roomy = Instance("abcd", path.neighbours, [0b111] * 4, [1] * 4)
    assert coalesce(roomy, [(0, 1), (2, 3)])[1] == [0, 0, 2, 3]


def test_ignoring_shapes_costs_configurations():
    (function,) = parse("""spill 1
    machine amx [configure-cost=10]
      class tile = t0..t1 [no-moves]
      tier stack [load=1, store=1]
    function f
      value a c [shape=wide]
      value b [shape=narrow]
      a = load
      store a
      b = load
      store b
      c = load
      store c
    """)
    function = KIND.prepare(function, Options())
    best = KIND.solve(function, Options(), Budget.of(60)).answer
    assert scored(function, best) == ((), 10)
    assert results(function)["shape-blind"] == ((), 30)


@pytest.mark.parametrize("split", [True, False])
def test_answers_are_valid_and_never_below_the_bound(split):
    options, found = Options(split=split), Counter()
    for seed in range(2 * len(FEATURES)):
        features = (FEATURES[seed % len(FEATURES)], *random_features(seed, most=3))
        function = KIND.prepare(generate(seed, features, registers=3, length=10), options)
        best = KIND.solve(function, options, Budget.of(2))  # any bound will do
        # No textbook method knows of shapes or of full tiers, so with those it may well fail.
        ordinary = {"shapes", "runtime_shapes", "bounded_tier"}.isdisjoint(features)
        found["feasible"] += ordinary and best.answer is not None
        for name, run in KIND.heuristics(function, options).items():
            if answer := run():
                assert KIND.checked_cost(function, answer, options) >= best.lower_bound, seed
                found[name] += ordinary
    for name in "first-fit", "linear-scan", "chaitin-briggs", "furthest-next-use":
        assert found[name] >= 0.9 * found["feasible"]


def test_a_full_tier_sends_a_method_to_the_last_resort():
    machine = MACHINE.replace(
        "tier stack [load=1, store=1]",
        "tier vpm [capacity=1]\n  tier ram [load=9, store=9, hosts=r3, last-resort]",
    ).format(last=3)

    def tiers_used(names):
        body = "".join(f"{n} = op\n" for n in names) + "".join(f"use {n}\n" for n in names[::-1])
        function = KIND.prepare(parse(machine + body)[0], Options())
        allocation = KIND.heuristics(function, Options())["furthest-next-use"]()
        KIND.checked_cost(function, allocation, Options())
        return {slot.tier for slot in allocation.slots()}

    assert (tiers_used("abcde"), tiers_used("abcdef")) == ({"vpm"}, {"ram"})


def test_a_store_waits_until_the_flags_are_dead():
    machine = MACHINE.replace(
        "tier stack [load=1, store=1]",
        "class state = flags [no-memory]\n  tier stack [store-clobbers=flags]",
    ).format(last=1)
    body = "value f [class=state]\nf = set\na = op\ntest f\nb = op\nc = op\nuse b, c\nuse a\n"
    function = KIND.prepare(parse(machine + body)[0], Options())
    for name in "linear-scan", "furthest-next-use":
        assert (
            KIND.checked_cost(function, KIND.heuristics(function, Options())[name](), Options())
            == 2
        )


def test_next_use_crosses_edges_that_take_no_code():
    body = """
      a = op
      -> busy [unsplittable], join [unsplittable]
    busy:
      call [clobbers=gpr]
      -> join [unsplittable]
    join:
      use a
    """
    function = KIND.prepare(parse(MACHINE.format(last=1) + body)[0], Options())
    allocation = KIND.heuristics(function, Options())["furthest-next-use"]()
    assert KIND.checked_cost(function, allocation, Options()) == 2 * function.blocks[0].frequency


def completed(function, **given):
    return scored(function, KIND.complete(function, Options(), Budget.of(60), **given))


def test_a_spill_list_or_a_map_is_completed():
    function = prepared(CHOICE)
    assert completed(function, spilled=("a",)) == (("a",), 4)
    assert completed(function, assignment={"a": "r1", "c": 0}) == (("b",), 2)
    assert completed(function, assignment={"a": "r1", "b": "stack[0]", "c": "r0"}) == (("b",), 2)


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"spilled": ()}, ":9: too few spills: gpr is still 1 short here"),
        ({"spilled": ("z",)}, "no value z"),
        ({"assignment": {"a": "r0", "c": "r0"}}, "conflict"),
        ({"assignment": {"a": "r7"}}, "cannot be in r7"),
    ],
)
def test_a_wrong_answer_is_rejected(given, fault):
    with pytest.raises(Rejected, match=fault):
        completed(prepared(CHOICE), **given)


def test_the_interference_graph_has_spill_costs_and_what_calls_leave():
    function = prepared("a = op\nb = copy a\ncall [clobbers=r0]\nc = op a\nuse b, c\n", 3)
    graph, unit = interference_graph(function), function.blocks[0].frequency
    assert graph.edges == (("b", "c"),)
    assert [node.weight // unit for node in graph.nodes] == [3, 2, 2]
    assert [node.allowed for node in graph.nodes] == [("r1", "r2"), ("r1", "r2"), None]
