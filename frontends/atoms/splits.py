"""Repairs that give unrelated values, now under one name, a name each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice

from minspill.frontends.atoms.analysis import Analysis
from minspill.frontends.atoms.conflicts import conflict_graph
from minspill.frontends.atoms.flow import Step
from minspill.frontends.atoms.program import Atom, Marker, Operand, Program, Word
from minspill.frontends.target import Change
from minspill.ir.errors import Location
from minspill.ir.graph.graph import ConflictGraph

MAX_TRIES = 200
MAX_WORDS_TRIED = 60_000  # each try analyses the whole program again
MOST_WEBS_TRIED_ALONE = 4

Lines = tuple[Location, ...]
Plan = Mapping[str, Sequence[Lines]]  # for each symbol, the lines that get each new name
_Point = Location | tuple[Step, str] | str
_BETWEEN_ATOMS = "between atoms"


def _line(atom: Atom, word: Word) -> Location:
    """A symbol passed to a procedure can be renamed only as a whole."""
    return atom.location if atom.called else word.location


def _links(analysis: Analysis, symbol: str) -> Iterator[tuple[_Point, _Point]]:
    """Pairs of lines and program points at which the symbol holds the same value."""
    for atom, liveness in analysis.liveness.items():
        if symbol in liveness.at_entry:
            yield _BETWEEN_ATOMS, (liveness.steps[0], "before")
        for step in liveness.steps:
            before, after = (step, "before"), (step, "after")
            if any(operand.cell == symbol for operand in step.reads):
                yield _line(atom, step.word), before
            if any(operand.cell == symbol for operand in step.writes):
                yield _line(atom, step.word), after
            if symbol in liveness.after[step]:
                if symbol not in liveness.ends(step):
                    yield before, after
                if step.yields and symbol in analysis.carried:
                    yield after, _BETWEEN_ATOMS
                for each in step.successors:
                    if symbol in liveness.before[each]:
                        yield after, (each, "before")


def _webs(analysis: Analysis, symbol: str) -> list[Lines]:
    """The groups of lines that must agree on the symbol's name."""
    neighbours: dict[_Point, list[_Point]] = defaultdict(list)
    for first, second in _links(analysis, symbol):
        neighbours[first].append(second)
        neighbours[second].append(first)
    webs = []
    while neighbours:
        points = [next(iter(neighbours))]
        for point in points:
            points += neighbours.pop(point, ())
        webs.append(tuple(sorted({point for point in points if isinstance(point, Location)})))
    return sorted(filter(None, webs))


def _renamed(program: Program, plan: Plan) -> Program:
    names = {
        (symbol, line): f"{symbol}#{part}"
        for symbol, parts in plan.items()
        for part, lines in enumerate(parts, 2)
        for line in lines
    }

    def rewrite(atom: Atom, word: Word) -> Word:
        def rename(operand: Operand) -> Operand:
            name = names.get((operand.cell, _line(atom, word)))
            return operand._replace(cell=name, name=name) if name else operand

        write = word.write and rename(word.write)
        return replace(word, reads=tuple(map(rename, word.reads)), write=write)

    running = [
        replace(atom, words=tuple(rewrite(atom, word) for word in atom.words))
        for atom in program.running
    ]
    markers = [Marker(name, "atom", "", line) for (_, line), name in names.items()]
    return replace(program, running=running, markers=[*program.markers, *markers])


def _plans(webs: Mapping[str, list[Lines]]) -> Iterator[Plan]:
    """The fewest names first. A name's first web keeps it, unless that web alone is renamed."""
    for symbol, parts in webs.items():
        if 2 < len(parts) <= MOST_WEBS_TRIED_ALONE:
            yield from ({symbol: [lines]} for lines in parts)
        yield {symbol: parts[1:]}
    for size in range(2, len(webs) + 1):
        for group in combinations(webs, size):
            yield {symbol: webs[symbol][1:] for symbol in group}


def _crowded(graph: ConflictGraph) -> list[str]:
    """The symbols that could be left without a register, those with most conflicts first."""
    neighbours: dict[str, set[str]] = {node.name: set() for node in graph.nodes}
    for first, second in graph.edges:
        neighbours[first].add(second)
        neighbours[second].add(first)
    free = {name: set(graph.registers) for name in neighbours}
    for reservation in graph.reservations:
        for name in reservation.nodes or neighbours:
            free[name].difference_update(reservation.registers)
    left = set(neighbours)
    while easy := {name for name in left if len(neighbours[name] & left) < len(free[name])}:
        left -= easy
    return sorted(left, key=lambda name: (-len(neighbours[name] & left), name))


def _described(plan: Plan) -> str:
    def lines_of(lines: Lines) -> str:
        same_file = len({line.file for line in lines}) == 1
        return ", ".join([str(lines[0]), *(str(it.line if same_file else it) for it in lines[1:])])

    return "; ".join(
        f"split `{symbol}`: give it a new name at " + ", and another at ".join(map(lines_of, parts))
        for symbol, parts in plan.items()
    )


def splits(analysis: Analysis, graph: ConflictGraph) -> Iterator[Change]:
    program = analysis.program
    symbols = program.symbols.keys()
    free = set(graph.registers) - {pin.register for pin in program.pins}
    points = (live for each in analysis.liveness.values() for live in each.after.values())
    if any(len(live & symbols) > len(free) for live in points):
        return  # no naming helps where too many values are live at once
    crowded = (symbol for symbol in _crowded(graph) if symbol not in program.seen_by_c)
    words = sum(len(atom.words) for atom in program.running)
    tries = min(MAX_TRIES, 1 + MAX_WORDS_TRIED // (1 + words))
    found = ((symbol, _webs(analysis, symbol)) for symbol in crowded)
    webs = dict(islice(((symbol, parts) for symbol, parts in found if len(parts) > 1), tries))
    for plan in islice(_plans(webs), tries):
        changed = Analysis(_renamed(program, plan), analysis.separate_phases)
        split = conflict_graph(changed, graph.registers, graph.location)
        nodes = tuple(replace(node, spillable=False) for node in split.nodes)
        yield Change("split", tuple(plan), _described(plan), replace(split, nodes=nodes))
