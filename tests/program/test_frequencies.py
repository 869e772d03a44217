import random
from collections import Counter

import pytest

from minspill.ir.errors import InputError
from minspill.ir.program.validate import MAX_FREQUENCY
from tests.program.texts import prepared_of

LOOP = "-> loop; loop:; -> loop, done; done:"


def per_call(function):
    return {b.name: b.frequency / function.blocks[0].frequency for b in function.blocks}


def assert_conserved(function, endless=False):
    """An endless loop needs somewhere for its flow to go, so one block may give out less."""
    arriving = Counter()
    for block in function.blocks:
        assert 1 <= block.frequency <= MAX_FREQUENCY
        for edge in block.edges:
            assert edge.frequency >= 1
            arriving[edge.target] += edge.frequency
        leaving = sum(edge.frequency for edge in block.edges)
        assert leaving == block.frequency or (
            (endless or not leaving) and leaving < block.frequency
        )
    assert arriving == {block.name: block.frequency for block in function.blocks[1:]}


def test_a_loop_without_weights_runs_ten_times():
    assert per_call(prepared_of(LOOP)) == {"entry": 1, "loop": 10, "done": 1}


def test_nested_loops_multiply():
    body = "-> outer; outer:; -> inner; inner:; -> inner, latch; latch:; -> outer, done; done:"
    assert per_call(prepared_of(body))["inner"] == 100


def test_weights_divide_the_flow():
    body = "-> hot [weight=3], cold [weight=1]; hot:; -> done; cold:; -> done; done:"
    assert per_call(prepared_of(body)) == {"entry": 1, "hot": 0.75, "cold": 0.25, "done": 1}


def test_an_endless_loop_is_hotter_than_its_entry():
    function = prepared_of("-> loop; loop:; -> loop")
    assert_conserved(function, endless=True)
    assert per_call(function)["loop"] == 10


def test_an_irreducible_loop_conserves_flow():
    function = prepared_of("-> a, b; a:; -> b; b:; -> a, done; done:")
    assert_conserved(function)
    assert per_call(function)["b"] > 1 == per_call(function)["done"]


def test_a_deep_nest_stays_in_range_and_in_order():
    depth = 30
    heads = "".join(f"h{level}:; -> h{level + 1};" for level in range(depth))
    tails = "".join(f"t{level}:; -> h{level}, t{level - 1};" for level in reversed(range(depth)))
    function = prepared_of(f"-> h0; {heads} h{depth}:; -> t{depth - 1}; {tails} t-1:")
    assert_conserved(function)
    runs = [function.block_named[f"h{level}"].frequency for level in range(depth)]
    assert runs == sorted(runs) and runs[-1] > 1000 * runs[0]


@pytest.mark.parametrize("endless", [False, True])
def test_random_graphs_conserve_flow(endless):
    chance = random.Random(endless)
    weights = [
        "",
        "",
        "[weight=0]",
        "[weight=1e-9]",
        "[weight=0.3]",
        "[weight=7]",
        "[weight=1e300]",
    ]
    for _ in range(150):
        count, body = chance.randint(2, 14), ""
        for block in range(count):
            others = [chance.randint(1, count) for _ in range(chance.randrange(3))]
            edges = (f"b{target} {chance.choice(weights)}" for target in (block + 1, *others))
            body += f"b{block}:; -> {', '.join(edges)};"
        last = f"-> b{chance.randint(1, count)}" if endless else ""
        assert_conserved(prepared_of(f"{body} b{count}:; {last}"), endless)


def test_given_frequencies_are_kept_unless_uniform_is_asked_for():
    body = "entry: [frequency=2]; -> done [frequency=5]; done: [frequency=7]"
    assert [block.frequency for block in prepared_of(body).blocks] == [2, 7]
    assert [block.frequency for block in prepared_of(body, frequencies="uniform").blocks] == [1, 1]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_a_profile_gives_the_trip_count(separator, tmp_path):
    rows = "function,block,successor,count\r\nf,loop,loop,300\r\n\r\nf,loop,done,100\r\ng,x,y,1\r\n"
    profile = tmp_path / "profile.csv"
    profile.write_bytes(rows.replace(",", separator).encode("utf-8-sig"))
    assert per_call(prepared_of(LOOP, frequencies=str(profile)))["loop"] == 4


@pytest.mark.parametrize(
    "row, cause", [("f,done,loop,1", "no edge from done"), ("f,loop,done,-1", "a profile row is")]
)
def test_a_bad_profile_row_is_refused_at_its_line(row, cause, tmp_path):
    profile = tmp_path / "profile.csv"
    profile.write_text(f"f,loop,loop,1\n{row}\n")
    with pytest.raises(InputError, match=cause) as caught:
        prepared_of(LOOP, frequencies=str(profile))
    assert caught.value.location == (str(profile), 2)
