"""The `.spill` form: what it means, that it says everything, and how it refuses."""

import random
from dataclasses import fields, is_dataclass, replace

import pytest

from minspill.frontends.generic import TARGET
from minspill.frontends.generic.listing import format_listing
from minspill.frontends.generic.parser import MAX_LINES, parse
from minspill.frontends.generic.printer import format_functions
from minspill.ir.errors import InputError
from minspill.ir.options import Options
from minspill.ir.program.builder import FunctionBuilder, MachineBuilder
from minspill.ir.program.function import Access, InMemory, Operand, Recipe
from minspill.ir.program.machine import Register, Tier, Transfer
from minspill.ir.program.prepare import prepare
from minspill.ir.program.validate import validate
from tests.program.generator import generate, random_features
from tests.program.searched_cases import searched_cases
from tests.program.texts import function_of
from tests.support import ROOT

DEMO = (ROOT / "examples" / "demo.spill").read_text(encoding="utf-8")
HEAD = "spill 1\nmachine m\nclass gpr = r0..r1\nfunction f\n"
AWKWARD = [
    *(
        "",
        " ",
        "a b",
        "0",
        "17",
        "->",
        "->x",
        "r0..r3",
        "#",
        '"',
        "\\",
        "a\nb",
        "é",
        "\u2028",
        "x@y",
    ),
    *(
        "copy",
        "COPY",
        "return",
        "value",
        "Function",
        "machine",
        "spill",
        "entry",
        "class",
        "=",
        "[",
    ),
    *("r0", "r1", "r2", "r01", "1..2", "%5", "$x10", "nan", "٣"),
]


def functions(count):
    return [generate(seed, random_features(seed, 20), registers=4) for seed in range(count)]


def test_random_functions_round_trip_in_one_file():
    raw = functions(100)
    prepared = [prepare(each, Options(registers=3, split=each.size % 2 == 0)) for each in raw]
    for each in (raw, prepared):
        assert parse(format_functions(each)) == tuple(each)


@pytest.mark.parametrize("path", sorted((ROOT / "examples").glob("*.spill")), ids=lambda p: p.name)
def test_examples_round_trip(path):
    problems = TARGET.read(path, Options()).problems
    assert parse(format_functions(problems)) == problems


def test_every_field_of_the_ir_round_trips():
    """Fails when the IR gains a field that no sample sets, and so the form might not say."""
    rest = function_of(
        "value a [slot=s]; a = in; -> next [stands-for=later]; next:",
        "machine m; class gpr = r0 [size=2]",
    )
    samples = (*functions(100), rest)
    assert parse(format_functions(samples)) == samples
    known, varied = set(), set()
    for node in nodes(samples):
        for field in (each for each in fields(node) if each.compare):
            known.add((type(node), field.name))
            if getattr(node, field.name) != field.default:
                varied.add((type(node), field.name))
    assert varied == known


def nodes(node):
    if is_dataclass(node):
        yield node
        node = tuple(getattr(node, field.name) for field in fields(node))
    for child in node if isinstance(node, tuple) else ():
        yield from nodes(child)


def rebuilt(node, change):
    """A tree of dataclasses and tuples, with `change` applied to each leaf."""
    if is_dataclass(node):
        names = [field.name for field in fields(node) if field.compare]
        return replace(node, **{name: rebuilt(getattr(node, name), change) for name in names})
    return (
        tuple(rebuilt(each, change) for each in node) if isinstance(node, tuple) else change(node)
    )


def test_any_name_round_trips():
    for seed, function in enumerate(functions(100)):
        unused, names = random.Random(seed).sample(AWKWARD, len(AWKWARD)), {}

        def rename(leaf, unused=unused, names=names):
            if type(leaf) is not str:
                return leaf
            if leaf not in names:
                names[leaf] = unused.pop() if unused else f"{leaf}'"
            return names[leaf]

        renamed = rebuilt(function, rename)
        assert parse(format_functions([renamed])) == (renamed,)


def test_any_order_of_operands_values_and_registers_round_trips():
    for function in functions(30):
        blocks = tuple(
            replace(
                b, instructions=tuple(replace(i, operands=i.operands[::-1]) for i in b.instructions)
            )
            for b in function.blocks
        )
        machine = replace(function.machine, registers=function.machine.registers[::-1])
        turned = replace(function, machine=machine, values=function.values[::-1], blocks=blocks)
        assert parse(format_functions([turned])) == (turned,)


def test_a_machine_is_short_to_type():
    machine = function_of(
        "",
        """machine m; register s08..s10 [first-use=2]; class low = za0.s..za1.s [no-memory]
        class all = low s08; class far = low; tier near [capacity=2, load=3]; tier ram
        transfer far ram [store=7]""",
    ).machine
    saved = (Register(name, first_use=2) for name in ("s08", "s09", "s10"))
    assert machine.registers == (*saved, Register("za0.s"), Register("za1.s"))
    assert machine.allowed("all") == ("za0.s", "za1.s", "s08")
    assert machine.tiers == (Tier("near", 2), Tier("ram"))
    assert [each.transfers for each in machine.classes] == [
        (),
        (Transfer("near", 3, 1), Transfer("ram")),
        (Transfer("ram", 1, 7),),
    ]


def test_the_builder_and_the_text_agree():
    machine = MachineBuilder("m").register_class("gpr", ["r0", "r1"]).build()
    built = FunctionBuilder("f", machine).value("c", spillable=False)
    built.add("li", "a", recipe=Recipe("k", 2)).copy("b", "a").edge("next", "b", weight=0.5)
    built.block("next", "p").add("add", Operand("c", tied=2), ["a", "p"], glued=True)
    built.add("inc", uses=Operand("c", Access.MODIFY, "r1", memory=InMemory("stack", 3)))
    assert built.build() == function_of(
        """value c [unspillable]; a = li [recipe=k, cost=2]; b = copy a; ->next(b) [weight=.5]
        next(p):; c{tied=p} = add a, p [glued]; inc c@r1{modify, memory=stack, cost=3}"""
    )


def test_keywords_may_name_results():
    function = function_of("value = in; function@r0 = neg value; machine = copy function")
    assert [value.name for value in function.values] == ["value", "function", "machine"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "\t").replace("\n", " \n\n").rstrip(),
        lambda text: text.replace(" = ", "=").replace(", ", ","),
        lambda text: text.replace("function", "FUNCTION").replace("weight", "Weight"),
    ],
)
def test_a_file_as_users_save_it_means_the_same(saved, tmp_path):
    path = tmp_path / "demo.spill"
    path.write_bytes(saved(DEMO).encode())
    assert TARGET.read(path, Options()).problems == parse(DEMO)


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("", 0, "starts with `spill 1`"),
        ("My kernels\nspill 1", 1, "put # before a title"),
        ("spill 2", 1, "reads version 1"),
        ("spill 1\nfunction f", 2, "expected `machine NAME`"),
        ("spill 1\nmachine m", 0, "there is no function"),
        ("spill 1\nmachine m\nregisters r0", 3, "did you mean register?"),
        ("spill 1\nmachine m\nclass g = r3..r0", 3, "a range is like r0..r7"),
        ("spill 1\nmachine m\nclass g = r0..r999999999", 3, "at most 4096"),
        ("spill 1\nmachine m\nregister a0..a4000\nregister b0..b99", 4, "limit of 4096"),
        ("spill 1\nmachine m\ntransfer g stack", 3, "no class g"),
        ("spill 1\nmachine m\ntier t [load=-1]", 3, "a whole number"),
        ("spill 1\nmachine m\ntier t [load]", 3, "load needs a value"),
        ("spill 1\nmachine m\nfunction f\na = in", 3, "has no class"),
        (HEAD + "function f", 5, "declared twice"),
        (HEAD + "a = in [glue]", 5, "did you mean glued?"),
        (HEAD + "a = in [glued, glued]", 5, "repeats"),
        (HEAD + "a = in [glued", 5, "not the end of the line"),
        (HEAD + "a = in [cost=2]", 5, "belong to a recipe"),
        (HEAD + "a{only} = in", 5, "belong to a memory"),
        (HEAD + "a{tied=b} = in", 5, "does not read b"),
        (HEAD + "a =", 5, "expected an opcode"),
        (HEAD + 'a = "in', 5, "not closed"),
        (HEAD + '"\\ud800" = in', 5, "JSON string"),
        (HEAD + "a = in ; first", 5, "a comment starts with #"),
        (HEAD + "use(a)", 5, "operands take no parentheses"),
        (HEAD + "nop\nnext:", 6, "must end with `-> BLOCK`"),
        (HEAD + "-> next\nnop", 6, "start a new one with a label"),
        (HEAD + "-> next [weight=often]", 5, "expected a number"),
        (HEAD + "start: [frequency=2]\n-> next", 6, "every block and edge"),
        (HEAD + "-> next\nnext: [frequency=2]", 6, "every block and edge"),
        pytest.param("\n" * (MAX_LINES + 1), 0, "limit of 2,000,000 lines", id="long"),
    ],
)
def test_bad_text_is_refused_at_its_line(text, line, cause):
    with pytest.raises(InputError) as caught:
        parse(text, "bad.spill")
    assert caught.value.location == ("bad.spill", line)
    assert cause in caught.value.cause


def test_damaged_text_raises_nothing_but_input_errors():
    chance, refused = random.Random(0), 0
    texts = [format_functions([function]) for function in functions(20)]
    for _ in range(1000):
        text = chance.choice(texts)
        start = chance.randrange(len(text))
        junk = chance.choice([*AWKWARD, *"(){}]:@\n", "-1", "9" * 30, "9" * 18, "1e999"])
        try:
            for function in parse(text[:start] + junk + text[start + chance.randrange(6) :]):
                prepare(function, Options())
        except InputError:
            refused += 1
    assert refused > 500


def test_a_listing_is_valid_and_shows_all_inserted_code():
    for function, (_, allocation) in searched_cases():
        (listed,) = parse(format_listing([(function, allocation)]))
        validate(listed)
        assert listed.size == function.size + sum(map(len, allocation.edits.values()))
