"""Turns a layout into an allocation, by writing the code that each gap needs."""

from collections.abc import Mapping
from operator import is_not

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
from minspill.solver.program.naming.errors import Unrealisable


def allocation_of(flow: Flow, layout: Layout) -> Allocation:
    stations, aside = layout.stations, _hosts_in_use(flow, layout)
    edits: dict[Gap, tuple[Edit, ...]] = {}
    operands: dict[str, list[tuple[Place, ...] | None]] = {b.name: [] for b in flow.function.blocks}
    for number, step in enumerate(flow.steps):
        earlier, later = 2 * number - 1, 2 * number
        changes = step.open and any(map(is_not, stations[earlier], stations[later]))
        if changes and (code := _Bridge(flow, layout, aside, step.gap, earlier, later, {}).code()):
            edits[step.gap] = code
        if 0 <= step.position < len(step.block.instructions):
            operands[step.block.name].append(_places(flow, layout, number))
    for crossing in flow.crossings:
        origins = {target: source for source, ends in crossing.links.items() for target in ends}
        leaving, entering = 2 * crossing.source.exit + 1, 2 * crossing.target.entry
        if code := _Bridge(flow, layout, aside, crossing.gap, leaving, entering, origins).code():
            if not crossing.edge.splittable:
                raise Unrealisable(crossing.gap)
            edits[crossing.gap] = code
    return Allocation({name: tuple(each) for name, each in operands.items()}, edits, layout.homes)


def _places(flow: Flow, layout: Layout, step: int) -> tuple[Place, ...] | None:
    instruction = flow.steps[step].instruction
    refs = [Ref(step, index) for index in range(len(instruction.operands))]
    if all(ref in layout.operands for ref in refs):
        return tuple(layout.operands[ref] for ref in refs)
    if instruction.recipe or flow.function.shares(instruction):
        return None
    raise Unrealisable(flow.steps[step].gap)  # it must be in memory, and may not be spilled


def _hosts_in_use(flow: Flow, layout: Layout) -> set[str]:
    """The registers that the layout's slots set aside. The code in a gap sets aside no more."""
    tiers = {tier.name: tier for tier in flow.machine.tiers if tier.hosts}
    distinct = {id(each.slots): each.slots for each in (layout.stations if tiers else ())}
    slots = {slot for each in distinct.values() for slot in each if slot.tier in tiers}
    return {host for slot in slots if (host := tiers[slot.tier].host(slot.number))}


class _Bridge:
    """One gap. The order is stores, a configuration, moves, fetches; a fetch comes early only
    to free a slot, or to get a value that must be stored into a register. Where no register can
    take it, a configuration comes early too, or a content is parked in a spare slot."""

    def __init__(
        self,
        flow: Flow,
        layout: Layout,
        aside: set[str],
        gap: Gap,
        earlier: int,
        later: int,
        origins: Mapping[Strand, Strand],
    ) -> None:
        self.flow, self.layout, self.gap, self.earlier = flow, layout, gap, earlier
        self.aside = aside
        self.illegal = flow.steps[(earlier + (not gap.on_edge)) // 2].illegal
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
                    if gap.on_edge and origin.value is strand.value and not origin.value.splittable:
                        raise Unrealisable(gap)  # it had to be at home by the end of the block
                    self.stores[slot] = (origin, home, flow.name(strand, later, home.group))
        self.edits: list[Edit] = []
        self.tried: set[Strand] = set()  # fetched early since the last store

    def code(self) -> tuple[Edit, ...]:
        self.slots = dict(self.slots)
        self.back_up()
        deadlocks = set()
        while self.stores:
            if not (self.store_what_can_be() or self.fetch_early()):
                state = (len(self.stores), *self.registers.items(), *self.slots.items())
                if state in deadlocks:
                    raise Unrealisable(self.gap)
                deadlocks.add(state)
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
        for slot, (held, home) in self.slots.items():
            if held is strand and (price := self.flow.load_price(home, self.gap)) is not None:
                found.append((price, slot))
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
            tier = self.flow.machine.tier_named[home.transfer.tier]
            if None in (
                self.flow.store_price(home, self.gap),
                self.flow.load_price(home, self.gap),
            ):
                continue
            if tier.slots is None:
                candidates = [self.layout.own_slots.of(home._replace(group=home.group + purpose))]
            else:
                candidates = [Slot(tier.name, number) for number in range(tier.slots)]
            for slot in candidates:
                is_taken = slot in self.stores or slot in self.after.slots
                is_hosted = not tier.hosts or tier.host(slot.number) in self.aside
                if is_hosted and not (is_taken or (purpose and slot in self.slots)):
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
                if self.flow.store_price(home, self.gap) is None:
                    raise Unrealisable(self.gap)
                self.edits.append(Store(name, holders[0], slot))
                self.tried.clear()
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
        awaited = [strand for strand in self.awaited() if strand not in self.tried]
        if self.reconfigures and not any(map(self.blocker, self.stores)):
            # What stays in a register is fetched once, after the configuration.
            awaited = [s for s in awaited if not (s.value.shape and s in self.wanted.values())]
        for evict in (False, True):
            for strand in awaited:
                if register := self.spare(strand, evict):
                    self.fetch(strand, register)
                    self.tried.add(strand)
                    return True
        return False

    def break_deadlock(self) -> None:
        """Park what stands in the way, and give an awaited strand's shape to a register."""
        blockers = [strand for strand in map(self.blocker, self.stores) if strand]
        if held := [s for s in blockers if self.holders(s) and not self.has_safe_source(s)]:
            self.park(held[0])
            return
        awaited = sorted(self.awaited(), key=lambda strand: strand not in blockers)
        if not awaited:
            raise Unrealisable(self.gap)
        if awaited[0].value.shape is None:
            self.displace(awaited[0])
            return
        self.protect([strand for strand in self.registers.values() if strand.value.shape])
        self.configure(self.shapes_for(awaited))
        if (register := self.spare(awaited[0], evict=False)) is None:
            raise Unrealisable(self.gap)
        self.fetch(awaited[0], register)

    def displace(self, strand: Strand) -> None:
        """Fetch it into the register with the fewest tenants, which wait in spare slots."""
        overlapping = self.flow.machine.overlapping

        def tenants(register: str) -> list[Strand]:
            return [self.registers[r] for r in overlapping[register] if r in self.registers]

        unshaped = [register for register in self.usable(strand) if register not in self.shapes]
        if not unshaped:
            raise Unrealisable(self.gap)
        register = min(unshaped, key=lambda each: len(tenants(each)))
        self.protect(tenants(register))
        self.fetch(strand, register)

    def protect(self, strands: list[Strand]) -> None:
        """These are about to lose their registers. No store must then wait for them."""
        needed = {*self.wanted.values(), *(strand for strand, _, _ in self.stores.values())}
        for strand in strands:
            if strand in needed and not self.has_safe_source(strand):
                self.park(strand)
        self.slots = {
            slot: content
            for slot, content in self.slots.items()
            if slot not in self.stores or content[0] not in strands
        }

    def usable(self, strand: Strand) -> list[str]:
        overlapping = self.flow.machine.overlapping
        return [r for r in strand.register_class.registers if self.aside.isdisjoint(overlapping[r])]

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

        def offer(shapes: dict[str, str], strand: Strand) -> bool:
            shape, registers = strand.value.shape, self.usable(strand)
            if shape and shape not in self.illegal and shape not in map(shapes.get, registers):
                unused = [r for r in registers if shapes.keys().isdisjoint(overlapping[r])]
                shapes.update(dict.fromkeys(unused[:1], shape))
            return shape in map(shapes.get, registers)

        for shapes in (dict(self.after.shapes), {}):
            fitted = [offer(shapes, strand) for strand in awaited]
            if fitted[0]:
                return shapes
        raise Unrealisable(self.gap)

    def configure(self, shapes: dict[str, str]) -> None:
        if not self.illegal.isdisjoint(shapes.values()):
            raise Unrealisable(self.gap)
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

        for register in sorted(self.usable(strand), key=preference):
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
