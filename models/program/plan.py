"""A decision of what is in a register and what is saved at each station, without register names."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from minspill.ir.program.allocation import Gap
from minspill.models.program.flow import Flow, Home, Ref, Strand
from minspill.models.program.pieces import Piece
from minspill.models.program.pressure import merged
from minspill.models.program.residency import Residency
from minspill.models.program.terms import value_of

Range = tuple[int, int]


@dataclass
class Plan:
    # A strand that is absent is in a register throughout. A deleted definition is not resident.
    resident: dict[Strand, list[Range]] = field(default_factory=dict)
    saved: dict[Strand, dict[Home, list[Range]]] = field(default_factory=dict)
    copies: dict[tuple[Strand, int], int] = field(default_factory=dict)  # by station, if several
    in_memory: set[Ref] = field(default_factory=set)  # operands that are slots
    evicted: set[str] = field(default_factory=set)  # unsplittable values whose home is no register
    registers: dict[str, str] = field(default_factory=dict)  # chosen in advance, by value
    withheld: set[str] = field(default_factory=set)  # registers whose first use was not paid for
    reconfigures: set[Gap] | None = None  # None: wherever it turns out to be needed

    def ranges(self, strand: Strand) -> list[Range]:
        return self.resident.get(strand, [(strand.first, strand.last)])

    def is_resident(self, strand: Strand, station: int) -> bool:
        return any(first <= station <= last for first, last in self.ranges(strand))


def plan_of(residency: Residency, values: Sequence[int]) -> Plan:
    """Decode a solution of the residency model."""
    flow = residency.flow
    plan = Plan(
        in_memory={ref for ref, term in residency.in_memory.items() if value_of(term, values)},
        withheld={register.name for register in flow.machine.registers if register.first_use},
        reconfigures={
            gap for gap, term in residency.reconfigures.items() if value_of(term, values)
        },
    )
    for registers, used in residency.first_uses:
        plan.withheld.difference_update(registers[: value_of(used, values)])
    for strand, pieces in residency.pieces.items():
        ranges: list[Range] = []
        joined = False
        for piece in pieces:
            copies = value_of(piece.resident, values)
            for station in range(piece.first, piece.last + 1) if copies > 1 else ():
                plan.copies[strand, station] = copies
            resident = copies > 0
            if resident and joined:
                ranges[-1] = (ranges[-1][0], piece.last)
            elif resident:
                ranges.append((piece.first, piece.last))
            elif piece.at_home and not strand.value.splittable:
                plan.evicted.add(strand.value.name)
            joined = resident
        plan.resident[strand] = [(first, last) for first, last in ranges if first <= last]
        if saved := _saved_ranges(flow, pieces, values):
            plan.saved[strand] = saved
    return plan


def _saved_ranges(
    flow: Flow, pieces: list[Piece], values: Sequence[int]
) -> dict[Home, list[Range]]:
    """A store that the model placed after a read goes in the open gap before that read's run."""
    saved: dict[Home, list[Range]] = {}
    for piece in pieces:
        for home, term in piece.saved.items():
            if value_of(term, values) and piece.first <= piece.last:
                first = max(piece.strand.first, flow.run(piece.first // 2)[0])
                saved.setdefault(home, []).append((first, piece.last))
    return {home: merged(ranges) for home, ranges in saved.items()}
