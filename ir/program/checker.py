"""The symbolic checker. It shares no analysis with the solver.

It runs the allocated function on tokens instead of numbers. Every definition makes a new token
and a copy hands one on; each live name stands for a token, and each place holds at most one.
A read is right if the place holds the name's token. Where paths meet, a fact survives only if
it is true on all of them, and blocks are run again until nothing changes.

Beyond plain correctness it enforces the rules that "optimal" is relative to:

- A slot belongs to the slot group of the value stored, and keeps its token only while a live
  name of that group stands for it.
- An unsplittable value is in its home wherever code could go, and shares it with no other name.
  A copy of it elsewhere lasts only until the next such gap.
- A register that hosts a slot holds no value anywhere in the function.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NoReturn

from minspill.ir.errors import Rejected
from minspill.ir.program.allocation import (
    Allocation,
    Configure,
    Edit,
    Gap,
    Load,
    Place,
    Recompute,
    Shuffle,
    Slot,
    Store,
    Wait,
)
from minspill.ir.program.function import Access, Block, Function, Instruction, Operand, Value
from minspill.ir.program.machine import Transfer

Token = Hashable


class Fault(StrEnum):
    MALFORMED = "malformed allocation"
    WRONG_VALUE = "wrong value"
    WRONG_CLASS = "register not allowed"
    WRONG_SLOT = "slot not allowed"
    BROKEN_TIE = "broken tie"
    OVERLAP = "overlapping operands"
    PORT = "port conflict"
    CLOSED_GAP = "code where none may go"
    NO_MOVES = "move in a class without moves"
    NOT_RECOMPUTABLE = "value not recomputable"
    DELETED = "needed instruction deleted"
    SPLIT = "unsplittable value split"
    UNSPILLABLE = "unspillable value spilled"
    WRONG_SHAPE = "wrong shape"
    HAZARD = "read right after write"
    HOST = "register set aside for a tier"
    ILLEGAL_SHAPE = "shape not legal here"


@dataclass
class _State:
    names: dict[str, Token] = field(default_factory=dict)
    registers: dict[str, Token] = field(default_factory=dict)
    slots: dict[Slot, tuple[Token, str]] = field(default_factory=dict)  # with the owning group
    recipes: dict[Token, str] = field(default_factory=dict)
    shapes: dict[str, str] = field(default_factory=dict)
    legal: frozenset[str] = frozenset()
    just_written: frozenset[str] = frozenset()  # registers, on some path

    def meet(self, other: "_State") -> "_State":
        """A new state with what both agree on. Each token is renamed to its first name."""
        met = _State(legal=self.legal & other.legal)
        met.just_written = self.just_written | other.just_written
        tokens: dict[tuple[Token, Token], Token] = {}
        for name in sorted(self.names):
            pair = (self.names[name], other.names[name])
            met.names[name] = token = tokens.setdefault(pair, name)
            if pair[0] in self.recipes and self.recipes[pair[0]] == other.recipes.get(pair[1]):
                met.recipes[token] = self.recipes[pair[0]]
        for register, token in self.registers.items():
            if (pair := (token, other.registers.get(register))) in tokens:
                met.registers[register] = tokens[pair]
        for slot, (token, group) in self.slots.items():
            theirs, their_group = other.slots.get(slot, (None, None))
            if group == their_group and (token, theirs) in tokens:
                met.slots[slot] = (tokens[token, theirs], group)
        met.shapes = {r: shape for r, shape in self.shapes.items() if other.shapes.get(r) == shape}
        return met


def check(function: Function, allocation: Allocation) -> None:
    """Raise `Rejected`, with a `Fault`, unless the allocation is valid."""
    Checker(function, allocation).run()


def _live_names(function: Function) -> tuple[dict[str, set[str]], dict[str, list[list[str]]]]:
    """The names live into each block, and those that die at each instruction."""
    live_in: dict[str, set[str]] = {block.name: set() for block in function.blocks}
    deaths = {}
    changed = True
    while changed:
        changed = False
        for block in reversed(function.reverse_postorder()):
            live = _live_out(function, block, live_in)
            dying = []
            for instruction in reversed(block.instructions):
                dying.append([o.value for o in instruction.operands if o.value not in live])
                if function.shares(instruction) and instruction.operands[0].value not in live:
                    continue
                live.difference_update(o.value for o in instruction.operands if o.writes)
                live.update(o.value for o in instruction.operands if o.reads)
            deaths[block.name] = dying[::-1]
            changed = changed or live != live_in[block.name]
            live_in[block.name] = live
    return live_in, deaths


def _live_out(function: Function, block: Block, live_in: Mapping[str, set[str]]) -> set[str]:
    live: set[str] = set()
    for edge in block.edges:
        passed = dict(
            zip(function.block_named[edge.target].parameters, edge.arguments, strict=True)
        )
        live.update(passed.get(name, name) for name in live_in[edge.target])
    return live


class Checker:
    def __init__(self, function: Function, allocation: Allocation) -> None:
        self.function = function
        self.machine = function.machine
        self.allocation = allocation
        self.live_in, self.deaths = _live_names(function)
        self.unsplittable = {value.name for value in function.values if not value.splittable}
        self.state = _State()
        self.fresh: set[str] = set()  # unsplittable names written since the last open gap
        self.passed: dict[str, Token] = {}  # on an edge, the tokens of the target's parameters
        self.wanted: set[str] | None = None  # on an edge, the names that are live beyond it
        self.location = function.location
        self.slow = set(self.machine.allowed(self.machine.slow)) if self.machine.slow else set()
        self.set_aside: set[str] = set()

    def fail(self, fault: Fault, detail: str) -> NoReturn:
        raise Rejected(fault, detail, self.location)

    def run(self) -> None:
        self.check_form()
        self.set_hosts_aside()
        order = self.function.reverse_postorder()
        entries = {order[0].name: _State()}
        pending = {order[0].name}
        while pending:
            for block in order:
                if block.name not in pending:
                    continue
                pending.remove(block.name)
                self.state = entries[block.name].meet(entries[block.name])
                self.run_block(block)
                leaving = self.state
                for position, edge in enumerate(block.edges):
                    self.state = leaving.meet(leaving)
                    self.run_edge(block, position)
                    met = self.state.meet(entries.get(edge.target, self.state))
                    if met != entries.get(edge.target):
                        entries[edge.target] = met
                        pending.add(edge.target)

    def check_form(self) -> None:
        blocks = self.function.block_named
        counts = {name: len(places) for name, places in self.allocation.operands.items()}
        if counts != {name: len(block.instructions) for name, block in blocks.items()}:
            self.fail(Fault.MALFORMED, "its blocks and instructions are not the function's")
        open_gaps = {(name, False): block.open_gaps() for name, block in blocks.items()}
        open_gaps |= {(name, True): [e.splittable for e in b.edges] for name, b in blocks.items()}
        for gap, edits in self.allocation.edits.items():
            gaps = open_gaps.get((gap.block, gap.on_edge), [])
            if not 0 <= gap.position < len(gaps):
                self.fail(Fault.MALFORMED, f"there is no {gap}")
            if edits and not gaps[gap.position]:
                self.fail(Fault.CLOSED_GAP, str(gap))
        for name, home in self.allocation.homes.items():
            if name not in self.unsplittable:
                self.fail(Fault.MALFORMED, f"{name} has a home but is not an unsplittable value")
            if isinstance(home, Slot):
                self.check_slot(self.value(name), home)
            elif home not in self.machine.allowed(self.value(name).register_class):
                self.fail(Fault.WRONG_CLASS, f"{name} cannot live in {home}")

    def set_hosts_aside(self) -> None:
        for tier in (tier for tier in self.machine.tiers if tier.hosts):
            for slot in self.allocation.slots():
                exists = slot.number >= 0 and (tier.slots is None or slot.number < tier.slots)
                if slot.tier == tier.name and exists and (host := tier.host(slot.number)):
                    self.set_aside.update(self.machine.overlapping[host])

    def run_block(self, block: Block) -> None:
        self.location = block.location
        self.leave_only_homes()
        for position, is_open in enumerate(block.open_gaps()):
            inside = position < len(block.instructions)
            if inside:
                self.location = block.instructions[position].location
            if is_open:
                self.drop_stray_copies()
                for edit in self.allocation.edits.get(Gap(block.name, position), ()):
                    self.run_edit(edit)
                self.check_homes()
            if inside:
                places = self.allocation.operands[block.name][position]
                self.run_instruction(block.instructions[position], places)
                for name in self.deaths[block.name][position]:
                    self.state.names.pop(name, None)
                self.release_slots(o.value for o in block.instructions[position].operands)
        self.leave_only_homes()

    def run_edge(self, block: Block, position: int) -> None:
        edge = block.edges[position]
        live = self.wanted = self.live_in[edge.target]
        parameters = self.function.block_named[edge.target].parameters
        self.passed = {
            parameter: self.state.names[argument]
            for parameter, argument in zip(parameters, edge.arguments, strict=True)
            if parameter in live
        }
        for edit in self.allocation.edits.get(Gap(block.name, position, on_edge=True), ()):
            self.run_edit(edit)
        names = self.state.names | self.passed
        self.state.names = {name: names[name] for name in live}
        self.passed, self.wanted = {}, None
        self.release_slots(names)
        self.check_homes()
        for parameter in self.unsplittable.intersection(parameters, live):
            self.part_from_argument(parameter)

    # Instructions

    def run_instruction(self, instruction: Instruction, places: tuple[Place, ...] | None) -> None:
        state = self.state
        operands = instruction.operands
        shares = self.function.shares(instruction)
        if places is None:
            if not shares and instruction.recipe is None:
                self.fail(Fault.DELETED, instruction.opcode)
        elif shares or len(places) != len(operands):
            self.fail(Fault.MALFORMED, f"{instruction.opcode} has the wrong number of places")
        else:
            self.check_operands(instruction, places)
            if not instruction.silent:
                placed = list(zip(operands, places, strict=True))
                reads = [(place, o.settled) for o, place in placed if o.reads and not o.blind]
                self.emit(reads, [place for operand, place in placed if operand.writes])

        for clobbered in instruction.clobbers:
            self.overwrite(clobbered, None)
        if instruction.unconfigures or instruction.forgets:
            self.unconfigure(None if instruction.unconfigures else instruction.forgets)
        if instruction.forgets or instruction.allows:
            state.legal = state.legal.difference(instruction.forgets).union(instruction.allows)
        if instruction.spoils:
            state.recipes = {t: k for t, k in state.recipes.items() if k not in instruction.spoils}

        for index, operand in enumerate(operands):
            if not operand.writes:
                continue
            token = state.names.get(operands[1].value) if shares else object()
            state.names[operand.value] = token
            if instruction.recipe:
                state.recipes[token] = instruction.recipe.key
            if operand.value in self.unsplittable:
                self.fresh.add(operand.value)
            if places is not None:
                self.put(self.value(operand.value), places[index], token)

    def check_operands(self, instruction: Instruction, places: tuple[Place, ...]) -> None:
        read: list[str] = []
        written: list[Place] = []
        for operand, place in zip(instruction.operands, places, strict=True):
            self.check_place(operand, place)
            if operand.reads:
                self.expect(operand.value, place)
                read += [] if isinstance(place, Slot) else [place]
            if operand.writes:
                if any(self.overlap(place, other) for other in written):
                    self.fail(Fault.OVERLAP, f"two results are written to {place}")
                written.append(place)
        for operand, place in zip(instruction.operands, places, strict=True):
            tied = 1 if instruction.copy and operand.access is Access.DEF else operand.tied
            if tied is not None and place != places[tied]:
                self.fail(Fault.BROKEN_TIE, f"{operand.value} is in {place}, not {places[tied]}")
            if operand.early and any(self.overlap(place, other) for other in read):
                self.fail(Fault.OVERLAP, f"{operand.value} is written early to {place}, an input")
        if instruction.distinct and len(set(read)) < len(read):
            self.fail(Fault.OVERLAP, f"{instruction.opcode} reads one register twice")
        fetched = [
            place
            for operand, place in zip(instruction.operands, places, strict=True)
            if operand.reads and not operand.blind
        ]
        for port in self.machine.ports:
            bank = set(self.machine.class_named[port].registers)
            if len(bank.intersection(fetched)) > 1 or len(bank.intersection(written)) > 1:
                self.fail(Fault.PORT, f"{instruction.opcode} needs two ports of {port}")

    def check_place(self, operand: Operand, place: Place) -> None:
        value = self.value(operand.value)
        if isinstance(place, Slot):
            if operand.memory is None or operand.memory.tier != place.tier:
                self.fail(Fault.WRONG_SLOT, f"this operand cannot take {value.name} in {place}")
            self.check_slot(value, place)
            owner = self.state.slots.get(place, (None, value.group))[1]
            if operand.access is Access.MODIFY and owner != value.group:
                self.fail(Fault.WRONG_SLOT, f"{place} belongs to {owner}, not {value.name}")
        elif operand.memory and operand.memory.only:
            self.fail(Fault.WRONG_CLASS, f"this operand takes {value.name} only in memory")
        elif place not in self.machine.allowed(value.register_class, operand.within):
            self.fail(Fault.WRONG_CLASS, f"this operand cannot take {value.name} in {place}")

    def emit(self, reads: list[tuple[Place, bool]], writes: list[Place]) -> None:
        """The next piece of code. A read that is marked must be settled, whatever its register."""
        for place, settled in reads:
            if place in self.state.just_written and (settled or place in self.slow):
                self.fail(Fault.HAZARD, str(place))
        registers = (place for place in writes if isinstance(place, str))
        self.state.just_written = frozenset(
            other for each in registers for other in self.machine.overlapping.get(each, ())
        )

    def overlap(self, one: Place, other: Place) -> bool:
        return one == other if isinstance(one, Slot) else other in self.machine.overlapping[one]

    # Inserted code

    def run_edit(self, edit: Edit) -> None:
        state = self.state
        match edit:
            case Load(name, slot, register):
                self.put(self.value(name), register, self.expect(name, slot))
                for clobbered in self.transfer(self.value(name), slot).load_clobbers:
                    self.overwrite(clobbered, None)
                self.emit([], [register])
            case Store(name, register, slot):
                token = self.expect(name, register)
                self.check_slot(self.value(name), slot)
                self.put(self.value(name), slot, token)
                for clobbered in self.lost_to_store(self.transfer(self.value(name), slot)):
                    self.overwrite(clobbered, None)
                self.emit([], [])
                # What was just written must be loaded like anything else that lives in memory.
                if name in self.fresh:
                    self.drop_from_registers(token)
            case Recompute(name, key, register):
                value = self.value(name)
                if state.recipes.get(state.names.get(name)) != key:
                    self.fail(Fault.NOT_RECOMPUTABLE, f"{name} is not given by {key} here")
                self.put(value, register, state.names[name])
                if self.function.recipe_named[key].cost:
                    self.emit([], [register])
            case Shuffle(moves):
                tokens = [self.expect(move.value, move.source) for move in moves]
                for move, token in zip(moves, tokens, strict=True):
                    value = self.value(move.value)
                    if not self.machine.class_named[value.register_class].moves:
                        self.fail(Fault.NO_MOVES, f"{move.value} to {move.target}")
                    self.put(value, move.target, token)
                self.check_disjoint([move.target for move in moves], "moves")
                if real := [move for move in moves if move.source != move.target]:
                    self.emit([(m.source, False) for m in real], [m.target for m in real])
            case Wait():
                self.emit([], [])
            case Configure(shapes):
                for register, shape in shapes:
                    if register not in self.machine.register_named:
                        self.fail(Fault.MALFORMED, f"there is no register {register}")
                    if shape in self.function.runtime_shapes and shape not in state.legal:
                        self.fail(Fault.ILLEGAL_SHAPE, shape)
                self.check_disjoint([register for register, _ in shapes], "shapes")
                self.unconfigure(None)
                state.shapes = dict(shapes)
                for register in state.shapes:
                    self.overwrite(register, None)
                self.emit([], [])

    def lost_to_store(self, transfer: Transfer) -> tuple[str, ...]:
        if transfer.other_store is not None:
            for name in self.state.names if self.wanted is None else self.wanted:
                registers = self.machine.class_named[self.value(name).register_class].registers
                if len(registers) == 1 and registers[0] in transfer.store_clobbers:
                    return transfer.other_store_clobbers
        return transfer.store_clobbers

    def check_disjoint(self, registers: list[str], what: str) -> None:
        units = [unit for register in registers for unit in self.machine.units[register]]
        if len(set(units)) < len(units):
            self.fail(Fault.OVERLAP, f"two {what} go to one register")

    def unconfigure(self, shapes: tuple[str, ...] | None) -> None:
        for register, shape in list(self.state.shapes.items()):
            if shapes is None or shape in shapes:
                del self.state.shapes[register]
                self.state.registers.pop(register, None)

    # Places

    def value(self, name: str) -> Value:
        if name not in self.function.value_named:
            self.fail(Fault.MALFORMED, f"there is no value {name}")
        return self.function.value_named[name]

    def held(self, place: Place) -> Token:
        if isinstance(place, Slot):
            return self.state.slots.get(place, (None,))[0]
        return self.state.registers.get(place)

    def expect(self, name: str, place: Place) -> Token:
        token = self.held(place)
        if token is None or token not in (self.state.names.get(name), self.passed.get(name)):
            holders = sorted(other for other, its in self.state.names.items() if its == token)
            found = holders[0] if holders else "no live value"
            self.fail(Fault.WRONG_VALUE, f"{place} holds {found}, not {name}")
        return token

    def put(self, value: Value, place: Place, token: Token) -> None:
        if isinstance(place, Slot):
            self.state.slots[place] = (token, value.group)
            return
        if place not in self.machine.allowed(value.register_class):
            self.fail(Fault.WRONG_CLASS, f"{value.name} cannot be in {place}")
        if place in self.set_aside:
            self.fail(Fault.HOST, f"{value.name} is in {place}")
        if self.state.shapes.get(place) != value.shape:
            self.fail(Fault.WRONG_SHAPE, f"{place} is not configured as {value.name} needs")
        self.overwrite(place, token)

    def overwrite(self, register: str, token: Token) -> None:
        for other in self.machine.overlapping[register]:
            self.state.registers.pop(other, None)
        if token is not None:
            self.state.registers[register] = token

    def drop_from_registers(self, token: Token) -> None:
        self.state.registers = {r: t for r, t in self.state.registers.items() if t != token}

    def transfer(self, value: Value, slot: Slot) -> Transfer:
        transfer = self.machine.class_named[value.register_class].transfer(slot.tier)
        if transfer is None:
            self.fail(Fault.WRONG_SLOT, f"{value.name} cannot go to {slot.tier}")
        return transfer

    def check_slot(self, value: Value, slot: Slot) -> None:
        tier = self.machine.tier_named[self.transfer(value, slot).tier]
        if not (value.spillable or tier.in_registers):
            self.fail(Fault.UNSPILLABLE, value.name)
        if slot.number < 0 or (tier.slots is not None and slot.number >= tier.slots):
            self.fail(Fault.WRONG_SLOT, f"there is no {slot}")
        if not value.splittable and self.allocation.homes.get(value.name) != slot:
            self.fail(Fault.SPLIT, f"{slot} is not the home of {value.name}")

    def release_slots(self, touched: Iterable[str]) -> None:
        """Empty the slots that have lost their last live name, among those of these values."""
        state, named = self.state, self.function.value_named
        if not state.slots:
            return
        groups = {named[name].group for name in touched}
        suspects = [(slot, held) for slot, held in state.slots.items() if held[1] in groups]
        for slot, (token, group) in suspects:
            if state.names.get(group) != token and not any(
                its == token and named[name].group == group for name, its in state.names.items()
            ):
                del state.slots[slot]

    # Unsplittable values

    def live_unsplittable(self) -> list[str]:
        if not self.unsplittable:
            return []
        return [name for name in self.state.names if name in self.unsplittable]

    def drop_stray_copies(self) -> None:
        """Forget copies away from home, except new values that have yet to get there."""
        homes, state = self.allocation.homes, self.state
        settled = [n for n in self.live_unsplittable() if n not in self.fresh or n not in homes]
        tokens = {state.names[name] for name in settled}
        if tokens:
            at_home = {(homes.get(name), state.names[name]) for name in settled}
            state.registers = {
                register: token
                for register, token in state.registers.items()
                if token not in tokens or (register, token) in at_home
            }

    def check_homes(self) -> None:
        self.fresh.clear()
        tenants: dict[Place, str] = {}
        for name in self.live_unsplittable():
            token, home = self.state.names[name], self.allocation.homes.get(name)
            if home is None:
                if token not in self.state.recipes:
                    self.fail(Fault.SPLIT, f"{name} has no home and cannot be recomputed here")
            elif self.held(home) != token:
                self.fail(Fault.SPLIT, f"{name} is not in its home {home}")
            elif tenants.setdefault(home, name) != name:
                self.fail(Fault.SPLIT, f"{name} and {tenants[home]} share {home}")

    def part_from_argument(self, parameter: str) -> None:
        """Give it a token of its own, so that it cannot be read from its argument's home."""
        state, token = self.state, object()
        if state.names[parameter] in state.recipes:
            state.recipes[token] = state.recipes[state.names[parameter]]
        state.names[parameter] = token
        if parameter in self.allocation.homes:
            self.put(self.value(parameter), self.allocation.homes[parameter], token)

    def leave_only_homes(self) -> None:
        self.check_homes()
        self.drop_stray_copies()
