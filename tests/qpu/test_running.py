"""Listings and their allocated assembly, side by side in the interpreter."""

import re
from itertools import product

import pytest

from minspill.frontends.qpu.shuffles import shuffle
from minspill.ir.program.allocation import Move
from tests.qpu.kernels import chain, listing, load, random_kernel, store
from tests.qpu.support import EXAMPLES, allocate, assert_same_outputs, corpus, saved

FEW = 12  # registers: the accumulators, and four of each file
UNWAITED = {"mutex_wait": 0, "dma_wait": 0}
SPILL_CODE = re.compile(r"(?m)^    .*# (?:load|store|line \d+ recompute) ")


def under_flags(body):
    """The same, with flags that are set at the start and needed at the end."""
    test, use = "register - = and i32 %id, i32 1 (setf )\n", "i32 %sum = not i32 %sum (ifz )\n"
    return test + body.replace("mutex_acq\n", f"{use}mutex_acq\n")


@pytest.mark.parametrize(
    "kernel",
    [
        "audio_mix",
        "collatz",
        "histogram",
        "lane_scan",
        "pixel_convert",
        "reduce_local",
        "sfu_shade",
        "pool6",
        "chacha_x32",
        "press80",
    ],
)
def test_corpus_kernels_compute_the_same(tmp_path, kernel):
    _, assembly = allocate(corpus(kernel), tmp_path)
    assert_same_outputs(corpus(kernel), assembly, qpus=2)


def test_a_computed_branch_reaches_every_case(tmp_path):
    log = corpus("bytecode_switch")
    _, assembly = allocate(log, tmp_path)
    assert_same_outputs(log, assembly, scalar=16, word_at=lambda at: at // 4 % 8 + at % 1000 * 256)


def test_twelve_qpus_share_the_vpm(tmp_path):
    result, assembly = allocate(EXAMPLES / "press68.log", tmp_path)
    assert result.figures["vpm_slots"] > 0
    assert result.figures["fits_without_ram"] == 1
    assert_same_outputs(EXAMPLES / "press68.log", assembly, qpus=12)


@pytest.mark.parametrize(
    ("body", "settings", "rows", "tier"),
    [
        (chain(12), {"tiers": "vpm"}, 2, "vpm"),
        (chain(16), {"tiers": "vpm", "qpus": 1}, 2, "vpm"),
        (chain(30, splat=True), {"tiers": "lanes"}, 2, "lanes"),
        (chain(30, columns=1), {"tiers": "lanes"}, 2, "lanes"),
        (under_flags(chain(30, splat=True)), {"tiers": "lanes"}, 2, "lanes"),
        (under_flags(chain(30, columns=1)), {"tiers": "lanes"}, 2, "lanes"),
        (chain(18), {}, 2, "ram"),
        (chain(18), {}, 4, "ram"),  # no row is spare, so a scratch row is borrowed
    ],
    ids=[
        "vpm",
        "one QPU",
        "splats",
        "scalars",
        "flagged splats",
        "flagged scalars",
        "ram",
        "borrowed row",
    ],
)
def test_each_tier_is_right_and_costs_the_instructions_it_emits(
    tmp_path, body, settings, rows, tier
):
    log = saved(tmp_path, listing(body, rows))
    how = {"registers": FEW, "frequencies": "uniform", "settings": settings | UNWAITED}
    result, assembly = allocate(log, tmp_path, **how)
    assert result.figures[f"{tier}_slots"] > 0
    assert result.figures["fits_without_ram"] == (tier != "ram")
    assert result.cost == len(SPILL_CODE.findall(assembly))
    assert_same_outputs(log, assembly, qpus=settings.get("qpus", 12))


def test_constants_are_recomputed_only_if_that_tier_is_chosen(tmp_path):
    names = [f"%k{n}" for n in range(10)]
    body = "".join(f"i32 {name} = loadi i32 {1000 + n}\n" for n, name in enumerate(names))
    body += load("%x", 0) + "".join(f"i32 %x = ror i32 %x, i32 {name}\n" for name in names)
    log = saved(tmp_path, listing(body + store(["%x"])))
    how = {"registers": FEW, "frequencies": "uniform"}
    result, assembly = allocate(log, tmp_path, settings={"tiers": "remat"}, **how)
    assert result.cost == result.figures["recomputations"] == len(SPILL_CODE.findall(assembly))
    assert_same_outputs(log, assembly)
    result, _ = allocate(log, tmp_path, settings={"tiers": "lanes"}, **how)
    assert "recomputations" not in result.figures


def test_spill_code_under_the_kernels_mutex_does_not_take_it_again(tmp_path):
    inside = chain(12).replace("mutex_acq\n", "")
    log = saved(tmp_path, listing(f"mutex_acq\n{inside}"))
    result, assembly = allocate(log, tmp_path, registers=FEW, settings={"tiers": "vpm"})
    assert result.figures["stores"] > 0
    assert assembly.count("mov -, mutex") == 1
    assert_same_outputs(log, assembly)


@pytest.mark.parametrize("seed", range(10))
def test_random_kernels_compute_the_same(tmp_path, seed):
    tiers = ("remat,lanes,vpm,ram", "remat,ram", "lanes,vpm", "vpm,ram")[seed % 4]
    log = saved(tmp_path, random_kernel(seed, 30, vectors=4 + seed % 3, rows=2 + seed % 3))
    settings = {"tiers": tiers, "qpus": (12, 3, 4)[seed % 3]}
    result, assembly = allocate(log, tmp_path, registers=16, settings=settings)
    assert result.cost > 0
    assert_same_outputs(log, assembly)


def test_every_small_parallel_move_is_right_and_within_the_ports():
    registers = ("r0", "ra0", "ra1", "rb0", "rb1")
    for sources in product(registers, repeat=len(registers)):
        held = {name: name for name in registers}
        for line in shuffle([Move("", *pair) for pair in zip(sources, registers, strict=True)]):
            moved = {half.result.name: half.inputs[0].name for half in line.halves}
            for names in (set(moved), set(moved.values())):
                assert all(sum(n.startswith(file) for n in names) <= 1 for file in ("ra", "rb"))
            held |= {target: held[source] for target, source in moved.items()}
        assert tuple(held.values()) == sources
