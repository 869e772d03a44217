"""Turns a layout into an allocation, by writing the code that each gap needs."""

from collections.abc import Mapping

from minspill.ir.program.allocation import (
    Allocation,
    Configure,
    Edit,
    Gap,
    Load,
    Move,
    Place,
    Recompute,
    Shuffle,
    Slot,
    Store,
)
from minspill.models.program.flow import Flow, Home, Ref, Strand
from minspill.models.program.layout import Layout, Snapshot


class Unrealisable(Exception):
    """This way of assigning registers has failed, which proves nothing."""

    def __init__(self, gap: Gap | None = None) -> None:
        super().__init__(gap)
        self.gap = gap


def allocation_of(flow: Flow, layout: Layout) -> Allocation:
    stations = layout.stations
    edits: dict[Gap, tuple[Edit, ...]] = {}
    operands: dict[str, list[tuple[Place, ...] | None]] = {b.name: [] for b in flow.function.blocks}
    for number, step in enumerate(flow.steps):
        if step.open and any(
            a is not b for a, b in zip(*stations[2 * number - 1 : 2 * number + 1], strict=True)
        ):
            if code := _Bridge(flow, layout, step.gap, 2 * number - 1, 2 * number, {}).code():
                edits[step.gap] = code
        if 0 <= step.position < len(step.block.instructions):
            refs = [Ref(number, index) for index in range(len(step.instruction.operands))]
            gone = refs and refs[0] not in layout.operands
            operands[step.block.name].append(
                None if gone else tuple(map(layout.operands.__getitem__, refs))
            )
    for crossing in flow.crossings:
        origins = {target: source for source, ends in crossing.links.items() for target in ends}
        leaving, entering = 2 * crossing.source.exit + 1, 2 * crossing.target.entry
        if code := _Bridge(flow, layout, crossing.gap, leaving, entering, origins).code():
            if not crossing.edge.splittable:
                raise Unrealisable(crossing.gap)
            edits[crossing.gap] = code
    return Allocation({name: tuple(each) for name, each in operands.items()}, edits, layout.homes)


class _Bridge:
    """One gap. The order is stores, a configuration, moves, fetches; a fetch comes early only
    to free a slot, or to get a value that must be stored into a register. Where no register can
    take it, a configuration comes early too, or a content is parked in a spare slot."""

    def __init__(
        self,
        flow: Flow,
        layout: Layout,
        gap: Gap,
        earlier: int,
        later: int,
        origins: Mapping[Strand, Strand],
    ) -> None:
        self.flow, self.layout, self.gap, self.earlier = flow, layout, gap, earlier
        self.before: Snapshot = layout.stations[earlier]
        self.after: Snapshot = layout.stations[later]
        self.registers = dict(self.before.registers)
        self.slots = self.before.slots
        self.wanted = {r: origins.get(s, s) for r, s in self.after.registers.items()}
        self.shapes = self.before.shapes
        self.reconfigures = not self.after.shapes.items() <= self.shapes.items()
        self.stores: dict[Slot, tuple[Strand, Home, str]] = {}
        if gap.on_edge or self.after.slots is not self.before.slots:
            for slot, (strand, home) in self.after.slots.items():
                origin = origins.get(strand, strand)
                if self.slots.get(slot) != (origin, home):
                    self.stores[slot] = (origin, home, flow.name(strand, later, home.group))
        self.edits: list[Edit] = []

    def code(self) -> tuple[Edit, ...]:
        self.slots = dict(self.slots)
        self.back_up()
        while self.stores:
            if not (self.store_what_can_be() or self.fetch_early()):
                self.break_deadlock()
        self.registers = {r: s for r, s in self.registers.items() if not self.is_lost(r, s)}
        if self.reconfigures:
            self.configure(self.after.shapes)
        self.shuffle()
        for register, strand in self.wanted.items():
            if self.registers.get(register) is not strand and not self.prefers_move(strand):
                self.fetch(strand, register)
        self.shuffle()
        return tuple(self.edits)

    def is_lost(self, register: str, strand: Strand) -> bool:
        """Whether this copy cannot be used once the stores are done."""
        if strand.value.splittable or self.gap.on_edge:
            return self.reconfigures and strand.value.shape is not None
        evicted = not isinstance(self.layout.homes.get(strand.value.name), str)
        return evicted or (self.reconfigures and strand.value.shape is not None)

    def holders(self, strand: Strand) -> list[str]:
        return [register for register, held in self.registers.items() if held is strand]

    def awaits_fetch(self, strand: Strand) -> bool:
        """Whether a register that wants it can get it only from memory or its recipe."""
        kept = [r for r in self.holders(strand) if not self.is_lost(r, strand)]
        if kept and strand.register_class.moves:
            return False
        return any(held is strand and r not in kept for r, held in self.wanted.items())

    def sources(self, strand: Strand) -> list[tuple[int, Slot | None]]:
        """The ways to fetch it, cheapest first. None is the recipe."""
        found: list[tuple[int, Slot | None]] = [(strand.recipe.cost, None)] if strand.recipe else []
        found += [(h.transfer.load, slot) for slot, (s, h) in self.slots.items() if s is strand]
        return sorted(found, key=lambda source: source[0])

    def back_up(self) -> None:
        """Save what must come back from memory, and has no copy there."""
        for register, strand in self.wanted.items():
            if self.registers.get(register) is strand and not self.reconfigures:
                continue
            stored = any(origin is strand for origin, _, _ in self.stores.values())
            if self.awaits_fetch(strand) and not stored and not self.sources(strand):
                self.save(strand)

    def save(self, strand: Strand) -> None:
        slot, home = self.free_slot(strand, "")
        self.stores[slot] = (strand, home, self.flow.name(strand, self.earlier, home.group))

    def free_slot(self, strand: Strand, purpose: str) -> tuple[Slot, Home]:
        """In an unbounded tier, a group has a slot for each purpose."""
        for home in strand.homes if strand.value.splittable else ():
            capacity = self.flow.machine.tier_named[home.transfer.tier].capacity
            if capacity is None:
                candidates = [self.layout.own_slots.of(home._replace(group=home.group + purpose))]
            else:
                candidates = [Slot(home.transfer.tier, number) for number in range(capacity)]
            for slot in candidates:
                is_taken = slot in self.stores or slot in self.after.slots
                if not (is_taken or (purpose and slot in self.slots)):
                    return slot, home
        raise Unrealisable(self.gap)

    def blocker(self, slot: Slot) -> Strand | None:
        """The content of a slot, if it has yet to be loaded from there."""
        if slot not in self.slots:
            return None
        strand = self.slots[slot][0]
        to_store = not self.holders(strand) and any(s is strand for s, _, _ in self.stores.values())
        needed = to_store or self.awaits_fetch(strand)
        sources = self.sources(strand)
        best = sources[0][1] == slot and (len(sources) == 1 or sources[1][0] > sources[0][0])
        return strand if needed and best else None

    def store_what_can_be(self) -> bool:
        for slot, (strand, home, name) in self.stores.items():
            holders = self.holders(strand)
            if holders and self.blocker(slot) in (None, strand):
                self.edits.append(Store(name, holders[0], slot))
                self.slots[slot] = (strand, home)
                del self.stores[slot]
                return True
        return False

    def awaited(self) -> list[Strand]:
        """What must come into a register before some store can be made, most urgent first."""
        blockers = {slot: self.blocker(slot) for slot in self.stores}
        urgent = [blockers[slot] for slot, (s, _, _) in self.stores.items() if self.holders(s)]
        blocked = {s for slot, (s, _, _) in self.stores.items() if blockers[slot]}
        absent = [strand for strand, _, _ in self.stores.values()]
        absent.sort(key=lambda strand: (strand in blocked, strand in self.wanted.values()))
        return [s for s in (*urgent, *absent, *blockers.values()) if s and not self.holders(s)]

    def fetch_early(self) -> bool:
        awaited = self.awaited()
        if self.reconfigures and not any(map(self.blocker, self.stores)):
            # What stays in a register is fetched once, after the configuration.
            awaited = [s for s in awaited if not (s.value.shape and s in self.wanted.values())]
        for evict in (False, True):
            for strand in awaited:
                if register := self.spare(strand, evict):
                    self.fetch(strand, register)
                    return True
        return False

    def break_deadlock(self) -> None:
        """Park what stands in the way, and give an awaited strand's shape to a register."""
        blockers = [strand for strand in map(self.blocker, self.stores) if strand]
        if held := [s for s in blockers if self.holders(s) and not self.has_safe_source(s)]:
            self.park(held[0])
            return
        awaited = sorted(self.awaited(), key=lambda strand: strand not in blockers)
        if not awaited or awaited[0].value.shape is None:
            raise Unrealisable(self.gap)
        needed = {*self.wanted.values(), *(strand for strand, _, _ in self.stores.values())}
        for strand in self.registers.values():
            if strand.value.shape and strand in needed and not self.has_safe_source(strand):
                self.park(strand)
        self.configure(self.shapes_for(awaited))
        if (register := self.spare(awaited[0], evict=False)) is None:
            raise Unrealisable(self.gap)
        self.fetch(awaited[0], register)

    def has_safe_source(self, strand: Strand) -> bool:
        return any(slot not in self.stores for _, slot in self.sources(strand))

    def park(self, strand: Strand) -> None:
        slot, home = self.free_slot(strand, " parked")
        name = self.flow.name(strand, self.earlier, home.group)
        self.edits.append(Store(name, self.holders(strand)[0], slot))
        self.slots[slot] = (strand, home)

    def shapes_for(self, awaited: list[Strand]) -> dict[str, str]:
        """The final shapes with room for the awaited, if the first fits; else the awaited alone."""
        overlapping = self.flow.machine.overlapping
        illegal = self.flow.steps[(self.earlier + (not self.gap.on_edge)) // 2].illegal

        def offer(shapes: dict[str, str], strand: Strand) -> bool:
            shape, registers = strand.value.shape, strand.register_class.registers
            if shape and shape not in illegal and shape not in map(shapes.get, registers):
                unused = [r for r in registers if shapes.keys().isdisjoint(overlapping[r])]
                shapes.update(dict.fromkeys(unused[:1], shape))
            return shape in map(shapes.get, registers)

        for shapes in (dict(self.after.shapes), {}):
            fitted = [offer(shapes, strand) for strand in awaited]
            if fitted[0]:
                return shapes
        raise Unrealisable(self.gap)

    def configure(self, shapes: dict[str, str]) -> None:
        self.edits.append(Configure(tuple(sorted(shapes.items()))))
        self.registers = {r: s for r, s in self.registers.items() if s.value.shape is None}
        self.shapes = shapes
        self.reconfigures = not self.after.shapes.items() <= shapes.items()

    def spare(self, strand: Strand, evict: bool) -> str | None:
        """A register whose contents can go: for nothing, or with `evict` for a later fetch."""
        machine = self.flow.machine
        storing = {s for s, _, _ in self.stores.values()}
        threatened = {self.slots[slot][0] for slot in self.stores if slot in self.slots}

        def can_go(register: str) -> bool:
            held = self.registers[register]
            if held.register_class.moves and len(self.holders(held)) > 1:
                return True
            if held in storing:
                return False
            if held.register_class.moves:
                needed = held in self.wanted.values()
            else:
                needed = self.wanted.get(register) is held
            if not needed:
                return True
            refetchable = held not in threatened and bool(self.sources(held))
            return refetchable and (evict or self.is_lost(register, held))

        def preference(register: str) -> tuple[bool, bool]:
            taxed = machine.register_named[register].first_use > 0 and register not in self.wanted
            return self.wanted.get(register) is not strand, taxed

        for register in sorted(strand.register_class.registers, key=preference):
            overlapping = [r for r in machine.overlapping[register] if r in self.registers]
            if self.shapes.get(register) == strand.value.shape and all(map(can_go, overlapping)):
                return register
        return None

    def prefers_move(self, strand: Strand) -> bool:
        if not (strand.register_class.moves and self.holders(strand)):
            return False
        sources = self.sources(strand)
        return not sources or self.flow.machine.move_cost <= sources[0][0]

    def fetch(self, strand: Strand, register: str) -> None:
        sources = self.sources(strand)
        if not sources:
            raise Unrealisable(self.gap)
        slot = sources[0][1]
        if slot is None:
            assert strand.recipe is not None
            self.edits.append(
                Recompute(self.flow.name(strand, self.earlier), strand.recipe.key, register)
            )
        else:
            name = self.flow.name(strand, self.earlier)
            self.edits.append(Load(name, slot, register))
        self.write(register, strand)

    def write(self, register: str, strand: Strand) -> None:
        for other in self.flow.machine.overlapping[register]:
            self.registers.pop(other, None)
        self.registers[register] = strand

    def shuffle(self) -> None:
        moves = {
            register: strand
            for register, strand in self.wanted.items()
            if self.registers.get(register) is not strand and self.prefers_move(strand)
        }
        if moves:
            self.edits.append(
                Shuffle(
                    tuple(
                        Move(
                            self.flow.name(strand, self.earlier), self.holders(strand)[0], register
                        )
                        for register, strand in moves.items()
                    )
                )
            )
            for register, strand in moves.items():
                self.write(register, strand)
