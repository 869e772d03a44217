"""Where every content is at every station. The code in the gaps follows from it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from minspill.ir.program.allocation import Place, Slot
from minspill.models.program.flow import Flow, Home, Ref, Strand
from minspill.models.program.plan import Plan
from minspill.models.program.pressure import merged


class Snapshot(NamedTuple):
    """Neighbouring snapshots share the dictionaries that do not change."""

    registers: dict[str, Strand]
    slots: dict[Slot, tuple[Strand, Home]]
    shapes: dict[str, str]


@dataclass
class OwnSlots:
    """In an unbounded tier each slot group has a slot to itself."""

    numbers: dict[str, dict[str, int]] = field(default_factory=dict)

    def of(self, home: Home) -> Slot:
        groups = self.numbers.setdefault(home.transfer.tier, {})
        return Slot(home.transfer.tier, groups.setdefault(home.group, len(groups)))


@dataclass
class Layout:
    stations: list[Snapshot]
    operands: dict[Ref, Place]  # those of a deleted definition are absent
    homes: dict[str, Place]
    own_slots: OwnSlots

    def plan(self, flow: Flow) -> Plan:
        """The same decisions, with the names of registers and slots forgotten."""
        plan = Plan({strand: [] for strand in flow.strands})
        used: set[str] = set()
        for station, snapshot in enumerate(self.stations):
            used.update(snapshot.registers)
            for strand in snapshot.registers.values():
                plan.resident[strand].append((station, station))
            for strand, home in snapshot.slots.values():
                plan.saved.setdefault(strand, {}).setdefault(home, []).append((station, station))
        plan.resident = {strand: merged(ranges) for strand, ranges in plan.resident.items()}
        for homes in plan.saved.values():
            homes.update({home: merged(ranges) for home, ranges in homes.items()})
        plan.in_memory = {ref for ref, place in self.operands.items() if isinstance(place, Slot)}
        plan.evicted = {
            value.name
            for value in flow.function.values
            if not value.splittable and not isinstance(self.homes.get(value.name), str)
        }
        plan.withheld = {r.name for r in flow.machine.registers if r.first_use} - used
        return plan
