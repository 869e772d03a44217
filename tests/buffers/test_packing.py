import random
from dataclasses import replace

import pytest

import minspill
from benchmarks.buffers_generated import TILED_HEIGHT, scattered, tiled
from minspill.ir.errors import Rejected
from minspill.ir.packing.checker import check
from minspill.ir.packing.cost import height
from minspill.ir.packing.problem import Buffer, Gap, Goal
from minspill.models.packing.load import greatest_need
from minspill.models.packing.offsets import exact_model
from minspill.solver import cpsat
from minspill.solver.budget import Budget
from minspill.solver.packing import exact
from minspill.solver.packing.heuristics import (
    Arena,
    greedy_by_size,
    largest_first,
    memory_coloring,
)
from minspill.solver.packing.skyline import Skyline
from minspill.solver.packing.windows import Windows
from tests.buffers.samples import (
    cells,
    fits,
    least_evicted,
    least_height,
    packing,
    random_packing,
)

# Never more than 4 bytes are live, yet the two-byte buffers force the rest to need a fifth.
TWISTED = packing(
    (0, 1, 2),
    (0, 2, 2),
    (1, 4, 1),
    (1, 3, 1),
    (2, 4, 1),
    (2, 5, 1),
    (3, 5, 1),
    (4, 6, 2),
    (5, 6, 2),
)


def solved(problem, **options):
    return minspill.solve(problem, **options)[0]


def linear_optimum(problem):
    model = exact_model(problem, lambda: None)
    return cpsat.minimize(model, Budget.of(30)).bound


@pytest.mark.parametrize("seed", range(40))
def test_checker_agrees_with_counting_cells(seed):
    problem, rng = random_packing(seed, 4), random.Random(seed)
    for _ in range(30):
        layout = tuple(
            b.alignment * rng.randrange(5) if b.offset is None else b.offset
            for b in problem.buffers
        )
        held = [cell for each in zip(problem.buffers, layout, strict=True) for cell in cells(*each)]
        if len(held) == len(set(held)):
            check(problem, layout)
        else:
            with pytest.raises(Rejected, match="overlap"):
                check(problem, layout)


@pytest.mark.parametrize(
    ("layout", "fault"),
    [
        ((0,), "wrong buffers"),
        ((None, 8), "unplaced"),
        ((2, 8), "misaligned"),
        ((0, 9), "moved"),
        ((-4, 8), "out of bounds"),
        ((16, 8), "out of bounds"),
    ],
)
def test_checker_names_the_fault(layout, fault):
    problem = packing((0, 2, 4, 4), (0, 2, 4, 1, (), 8), capacity=16)
    with pytest.raises(Rejected, match=fault):
        check(problem, layout)


@pytest.mark.parametrize("seed", range(120))
def test_least_height_matches_brute_force(seed):
    problem = random_packing(seed)
    if not fits([buffer for buffer in problem.buffers if buffer.offset is not None], 48):
        assert solved(problem).status == "infeasible"
        return
    best, result = least_height(problem.buffers), solved(problem)
    assert (result.status, result.cost) == ("optimal", best)
    assert greatest_need(problem).height <= best == linear_optimum(problem)
    assert exact.search(problem, (0, 48), 10, Budget.of(30)).bound == best


@pytest.mark.parametrize("seed", range(48))
def test_least_eviction_matches_brute_force(seed):
    problem = random_packing(seed, capacity=4 + seed % 3, goal=Goal.EVICTED_BYTES)
    best, result = least_evicted(problem.buffers, problem.capacity), solved(problem)
    assert (result.status, result.cost) == ("optimal", best)
    assert linear_optimum(problem) == best
    fewest = least_evicted(problem.buffers, problem.capacity, lambda _: 1)
    assert solved(problem, minimize="values").cost == fewest


@pytest.mark.parametrize("seed", range(40))
def test_every_member_of_a_conflict_is_needed(seed):
    problem = random_packing(seed)
    fixed_fit = fits([buffer for buffer in problem.buffers if buffer.offset is not None], 48)
    capacity = least_height(problem.buffers) - 1 if fixed_fit else 12
    result = minspill.explain(replace(problem, capacity=capacity))[0]
    members = [buffer for buffer in problem.buffers if buffer.name in result.conflict.values]
    assert result.conflict.minimal
    assert not fits(members, capacity)
    assert all(fits([other for other in members if other != each], capacity) for each in members)
    evicted = next(repair.subjects for repair in result.repairs if repair.action == "evict")
    assert fits([buffer for buffer in problem.buffers if buffer.name not in evicted], capacity)


def test_a_misfit_that_the_load_does_not_show_is_proved_by_z3():
    assert (greatest_need(TWISTED).height, least_height(TWISTED.buffers)) == (4, 5)
    result = solved(replace(TWISTED, capacity=4))
    assert (result.status, result.proof) == ("infeasible", "z3")
    assert "cannot be arranged" in result.conflict.message
    assert "--capacity 5" in result.repairs[-1].message
    assert solved(TWISTED).proof == "solver"
    assert solved(TWISTED, prove="z3").proof == "z3"


def test_a_few_buffers_among_many_prove_the_bound():
    # One long byte links the twist to a hundred buffers that fit easily.
    easy = [Buffer(f"e{n}", 6 + n, 9 + n, 1) for n in range(100)]
    problem = replace(TWISTED, buffers=(*TWISTED.buffers, *easy, Buffer("long", 0, 200, 1)))
    assert (solved(problem).cost, solved(problem).status) == (6, "optimal")
    conflict = solved(replace(problem, capacity=5)).conflict
    assert conflict.minimal
    assert not any(name.startswith("e") for name in conflict.values)


def test_a_misfit_is_unknown_without_time_to_prove_it():
    assert solved(replace(TWISTED, capacity=4), time_limit=0).status == "unknown"


def test_windows_let_buffers_interleave():
    # b0 needs only its top half while b1 is live, so b1 lies inside it.
    assert solved(packing((0, 6, 8, 1, (Gap(2, 4, (4, 8)),)), (2, 4, 4))).cost == 8


def test_sizes_beyond_32_bits():
    big = 2**45 + 1
    scaled = [replace(b, size=b.size * big + (b.name == "b0")) for b in TWISTED.buffers]
    result = solved(replace(TWISTED, buffers=tuple(scaled)))
    assert (result.status, result.cost) == ("optimal", 5 * big)


def test_buffers_that_are_empty_or_never_live():
    assert solved(packing()).cost == 0
    assert solved(packing((0, 4, 0), (2, 2, 9), (0, 4, 5))).cost == 9


@pytest.mark.parametrize("seed", range(64))
def test_skyline_layouts_are_valid_and_it_misses_no_plain_one(seed):
    problem = random_packing(seed, 6)
    best = solved(problem).cost or 20
    layout = Skyline(problem, Budget.of(30)).fit(best, 2000)
    if layout is not None:
        check(replace(problem, capacity=best), layout)
    assert layout is not None or seed % 8


def test_memory_coloring_misses_an_exact_fit_at_zero():
    # b2 has most conflicts and goes first. b3 lies on it, and b4 would just fit under b3.
    problem = packing((0, 1, 4), (0, 1, 4), (0, 3, 4), (2, 5, 4), (4, 6, 4))
    assert memory_coloring(problem)[2:] == (0, 4, 8)


@pytest.mark.parametrize("scale", [2**15, 2**40])
def test_memory_coloring_is_the_same_past_32_bits(scale):
    small = scattered(200, 200, 3)
    large = replace(small, buffers=tuple(replace(b, size=b.size * scale) for b in small.buffers))
    assert memory_coloring(large) == tuple(at * scale for at in memory_coloring(small))


def test_search_closes_the_gap_that_heuristics_leave():
    problem = scattered(80, 20, 1)
    result = solved(problem)
    assert (result.status, result.proof) == ("optimal", "certificate")
    assert result.cost < height(problem, greedy_by_size(problem))
    assert solved(problem).assignment == result.assignment


def test_with_no_time_5000_buffers_are_no_worse_than_either_heuristic():
    result = minspill.compare(scattered(5000, 40, 2), time_limit=0)[0]
    assert 0 < result.lower_bound <= result.cost <= min(each.cost for each in result.baselines)


@pytest.mark.parametrize("seed", range(8))
def test_windows_lower_a_long_layout_under_every_rule(seed):
    rng, buffers = random.Random(seed), []
    for number, plain in enumerate(scattered(400, 30, seed).buffers):
        gaps = (Gap(plain.lower + 2, plain.upper - 2),) * (plain.upper - plain.lower > 25)
        alignment = rng.choice([1, 4, 6]) if seed & 1 else 1
        buffers.append(replace(plain, alignment=alignment, gaps=gaps if seed & 2 else ()))
        if seed & 4 and number % 40 == 0:
            buffers.append(Buffer(f"fixed{number}", number, number + 9, 300, offset=1200))
    problem = replace(packing(), buffers=tuple(buffers))
    # The smallest first is a poor order, which leaves much to gain.
    start = Arena(problem).fill(reversed(largest_first(problem)))
    target = (greatest_need(problem).height + height(problem, start)) // 2
    lowered = Windows(problem, Budget.of(600)).lowered(start, target)
    check(problem, lowered)
    assert height(problem, lowered) <= target < height(problem, start)


def test_5000_buffers_reach_their_bound():
    problem = scattered(5000, 40, 1)
    result = solved(problem, time_limit=600)
    assert (result.status, result.proof) == ("optimal", "certificate")
    assert result.cost < height(problem, greedy_by_size(problem))


def test_a_misfit_among_thousands_is_found():
    easy = [Buffer(f"e{n}", 6 + n, 9 + n, 1) for n in range(2000)]
    problem = replace(TWISTED, buffers=(*TWISTED.buffers, *easy, Buffer("long", 0, 3000, 1)))
    result = solved(problem, time_limit=600)
    assert (result.status, result.cost) == ("optimal", 6)


def test_a_packing_with_no_byte_to_spare_is_found():
    problem = tiled(100, 2)
    assert solved(problem, time_limit=600).cost == TILED_HEIGHT
    assert height(problem, greedy_by_size(problem)) > TILED_HEIGHT
