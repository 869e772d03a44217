"""Turn liveness into the graph that the solver colours."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations

from minspill.frontends.atoms.analysis import Analysis, Read, next_read
from minspill.frontends.atoms.liveness import Liveness, Overlap
from minspill.frontends.atoms.program import Operand, Pin, Storage, operands
from minspill.frontends.atoms.registers import RUNTIME_PINS
from minspill.ir.errors import Location
from minspill.ir.graph.graph import ConflictGraph, Edge, Goal, Node, Reservation, Witness

NAME = "auto_reg"
PARK = (
    "park {} in the scratchpad: store_word after each write, and load_word into a spare register "
    "such as R_AT two words before each read"
)
RELEASE = "release {}: remove atom_reg, as no value is carried there"

Evidence = tuple[Witness, ...]


class Conflicts:
    """The pairs of cells that may not share a register, each with the first evidence found."""

    def __init__(self, matters: Callable[[str, str], bool]) -> None:
        self.matters = matters
        self.evidence: dict[Edge, Evidence] = {}

    def add(self, first: str, second: str, evidence: Callable[[], Evidence]) -> None:
        pair = (first, second) if first < second else (second, first)
        if first != second and pair not in self.evidence and self.matters(first, second):
            self.evidence[pair] = evidence()

    def add_overlaps(self, liveness: Liveness, carried: Mapping[str, Read]) -> None:
        for overlap in liveness.overlaps():
            self.add(overlap.written.cell, overlap.other, partial(_evidence, overlap, carried))

    def add_carried(self, carried: Mapping[str, Read]) -> None:
        """They are live together even if no atom writes them."""
        for first, second in combinations(carried, 2):
            self.add(first, second, partial(_arrivals, carried[first], carried[second]))


def _spelled(operand: Operand) -> str:
    if operand.storage is Storage.FIXED and operand.name != operand.cell:
        return f"`{operand.cell}` (as {operand.name})"
    return f"`{operand.name}`"


def _arrivals(*reads: Read) -> Evidence:
    return tuple(
        Witness(
            step.word.location,
            f"{_spelled(operand)} is carried into `{atom.name}` and read here{step.word.via}",
        )
        for atom, step, operand in reads
    )


def _evidence(overlap: Overlap, carried: Mapping[str, Read]) -> Evidence:
    step, written, other, rival = overlap
    word = step.word
    if rival:
        return (
            Witness(word.location, f"{_spelled(written)} is loaded here{word.via}"),
            Witness(rival.word.location, f"`{other}` is written in that load's delay slot"),
        )
    action = f"the call here destroys `{written.cell}`"
    if not step.is_callee:
        action = f"{_spelled(written)} is written here"
    first = Witness(word.location, f"{action}{word.via} while `{other}` is live")
    if read := next_read(step.successors, other):
        reader = read[0].word
        return first, Witness(reader.location, f"{_spelled(read[1])} is read here{reader.via}")
    return (first, *_arrivals(carried[other])) if other in carried else (first,)


def idle_pins(analysis: Analysis) -> list[Pin]:
    """The pins of registers that neither atoms nor C hand to an atom."""
    program = analysis.program
    busy = set(analysis.carried)
    busy |= {
        pin.register for pin in program.pins if pin.name in (*program.seen_by_c, *RUNTIME_PINS)
    }
    return [pin for pin in program.pins if pin.register not in busy]


def _add_seen_by_c(conflicts: Conflicts, analysis: Analysis) -> None:
    """C may read or write such a symbol at any time, so it shares with nothing."""
    program = analysis.program
    atoms = (*program.atoms, *program.running)
    cells = {operand.cell for atom in atoms for operand in operands(atom)}
    for symbol in sorted(program.symbols.keys() & program.seen_by_c.keys()):
        text = f"C uses `{symbol}` here, so it keeps a register to itself"
        witness = Witness(program.seen_by_c[symbol], text)
        for other in cells | program.symbols.keys():
            conflicts.add(symbol, other, partial(tuple, [witness]))
    for named in program.named_together:
        for symbol in named.keys() & program.symbols.keys():
            for other, location in named.items():
                witness = Witness(location, f"C uses `{other}` here, beside `{symbol}`")
                conflicts.add(symbol, other, partial(tuple, [witness]))


def _pin_reservations(analysis: Analysis, pool: Sequence[str]) -> Iterator[Reservation]:
    idle = idle_pins(analysis)
    for pin in analysis.program.pins:
        if pin.register in pool:
            witness = Witness(pin.location, f"`{pin.name}` pins {pin.register}")
            yield Reservation(pin.name, (pin.register,), None, (witness,), releasable=pin in idle)


def conflict_graph(analysis: Analysis, pool: Sequence[str], location: Location) -> ConflictGraph:
    program = analysis.program
    symbols = program.symbols
    pins = list(_pin_reservations(analysis, pool))
    # A released pin is a hard-coded register, so its own reads and writes must be in the graph.
    usable = set(pool) - {pin.registers[0] for pin in pins if not pin.releasable}
    cells = usable | symbols.keys()
    conflicts = Conflicts(lambda a, b: a in cells and b in cells and (a in symbols or b in symbols))
    for liveness in analysis.liveness.values():
        conflicts.add_overlaps(liveness, analysis.carried)
    for together in dict.fromkeys(map(analysis.live_at_exit, analysis.steps)):
        conflicts.add_carried({cell: analysis.carried[cell] for cell in sorted(together)})
    _add_seen_by_c(conflicts, analysis)
    edges, fixed = {}, []
    for pair, evidence in sorted(conflicts.evidence.items()):
        if pair[0] in symbols and pair[1] in symbols:
            edges[pair] = evidence
        else:
            symbol, register = pair if pair[0] in symbols else reversed(pair)
            fixed.append(Reservation(register, (register,), (symbol,), evidence, releasable=False))
    return ConflictGraph(
        name=NAME,
        registers=tuple(pool),
        nodes=tuple(
            Node(name, spillable=name not in program.seen_by_c, location=marker.location)
            for name, marker in symbols.items()
        ),
        edges=tuple(edges),
        reservations=(*fixed, *pins),  # so that an explanation starts at a word
        goal=Goal.FEWEST_REGISTERS,
        witnesses=edges,
        spill_advice=PARK,
        release_advice=RELEASE,
        extensible=False,
        location=location,
    )
