"""Machine states, and every single step from one: an edit, an instruction, the end of an edge.

An unbounded tier has a slot for each slot group, and a spare one while an edge permutes them.
A wait costs nothing, so every open gap is taken to be full of them.
"""

from functools import cache
from itertools import combinations, product
from typing import NamedTuple

from minspill.ir.program.allocation import Configure, Load, Move, Recompute, Shuffle, Slot, Store
from minspill.ir.program.function import Access


class State(NamedTuple):
    held: frozenset = frozenset()  # (place, token, the slot's group or None)
    shapes: frozenset = frozenset()  # (register, shape)
    homes: frozenset = frozenset()  # (live unsplittable name, place or None)
    written: frozenset = frozenset()  # the registers that the code right before may have written


class Transition(NamedTuple):
    state: State
    price: int = 0
    # What is paid for, or must agree, once in the whole function:
    # ("uses", register), ("spills", group), ("home", name, place), ("last resort",), and for a
    # host ("holds", register) or ("hosts", register).
    tags: frozenset = frozenset()
    action: object = None  # an edit, or an instruction's places


class Rules:
    def __init__(self, function):
        self.function = function
        self.machine = machine = function.machine
        self.named = function.value_named
        self.groups = list(dict.fromkeys(value.group for value in function.values))
        self.classes = {v.name: machine.class_named[v.register_class] for v in function.values}
        self.shaped = any(value.shape for value in function.values)
        self.recipe_costs = {
            each.recipe.key: each.recipe.cost
            for block in function.blocks
            for each in block.instructions
            if each.recipe
        }
        self.slow = set(machine.allowed(machine.slow)) if machine.slow else set()
        operands = (o for b in function.blocks for each in b.instructions for o in each.operands)
        self.hazards = bool(self.slow) or any(operand.settled for operand in operands)
        self.hosts = [host for tier in machine.tiers for host in tier.hosts]
        self.paid = {
            name: frozenset(("uses", r) for r in others if machine.register_named[r].first_use)
            | {("holds", r) for r in others if r in self.hosts}
            for name, others in machine.overlapping.items()
        }
        for method in (self.registers, self.slots, self.shuffles, self.largest_sets):
            setattr(self, method.__name__, cache(lambda *a, method=method: list(method(*a))))

    # Places

    def disjoint(self, places):
        units = [
            u for p in places for u in ((p,) if isinstance(p, Slot) else self.machine.units[p])
        ]
        return len(set(units)) == len(units)

    def put(self, held, name, place, token):
        if isinstance(place, Slot):
            kept = [each for each in held if each[0] != place]
            return frozenset([*kept, (place, token, self.named[name].group)])
        kept = [each for each in held if each[0] not in self.machine.overlapping[place]]
        return frozenset([*kept, (place, token, None)])

    def registers(self, shapes, name, within=None):
        """Those that could take the value now."""
        value = self.named[name]
        allowed = self.machine.allowed(value.register_class, within)
        return [r for r in allowed if value.shape is None or (r, value.shape) in shapes]

    def slots(self, name, spare=False):
        value = self.named[name]
        for transfer in self.classes[name].transfers:
            tier = self.machine.tier_named[transfer.tier]
            if not (value.spillable or tier.per_host):
                continue
            limits = [tier.capacity, tier.per_host and tier.per_host * len(tier.hosts)]
            capacity = min((limit for limit in limits if limit is not None), default=None)
            own = [self.groups.index(value.group)] + [len(self.groups)] * spare
            for number in own if capacity is None else range(capacity):
                yield Slot(transfer.tier, number)

    def needs(self, place):
        """The tags of a place that is a slot."""
        if not isinstance(place, Slot):
            return frozenset()
        tier = self.machine.tier_named[place.tier]
        index = place.number // tier.per_host if tier.per_host else 0
        hosts = [("hosts", host) for host in tier.hosts[index : index + 1]]
        return frozenset(hosts + [("last resort",)] * tier.last_resort)

    def spills(self, name, slot):
        """A part of a register is not memory."""
        is_memory = self.machine.tier_named[slot.tier].per_host is None
        return frozenset([("spills", self.named[name].group)] * is_memory)

    def writable_slots(self, state, name, spare=False):
        splittable = self.named[name].splittable
        return [s for s in self.slots(name, spare) if splittable or (name, s) in state.homes]

    def with_homes(self, state, names):
        """Each way to house those of these names that are unsplittable and have no home yet."""
        housed = {name for name, _ in state.homes}
        names = [name for name in names if not self.named[name].splittable and name not in housed]
        choices = [[None, *self.classes[name].registers, *self.slots(name)] for name in names]
        for places in product(*choices):
            homes = list(zip(names, places, strict=True))
            tags = frozenset(("home", *home) for home in homes).union(*map(self.needs, places))
            yield Transition(state._replace(homes=state.homes.union(homes)), tags=tags)

    def tidied(self, state, point):
        """Without what can no longer be used."""
        names = [*point.names.items(), *point.passed.items()]
        owners = {(token, self.named[name].group) for name, token in names}
        held = frozenset(
            (place, token, group)
            for place, token, group in state.held
            if token in point.needed and (group is None or (token, group) in owners)
        )
        homes = frozenset(h for h in state.homes if h[0] in point.names or h[0] in point.passed)
        return State(held, state.shapes, homes, state.written)

    def viable(self, state, point):
        return not point.needed.difference([each[1] for each in state.held], point.recipes)

    # Unsplittable values

    def at_home(self, state, point):
        held = {(place, token) for place, token, _ in state.held}
        return all(
            point.names[name] in point.recipes
            if home is None
            else (home, point.names[name]) in held
            for name, home in state.homes
        )

    def without_strays(self, state, point, fresh=()):
        homes = {point.names[n]: home for n, home in state.homes if home is None or n not in fresh}
        held = (each for each in state.held if homes.get(each[1], each[0]) == each[0])
        return state._replace(held=frozenset(held))

    # Inserted code

    def edits(self, state, point):
        names = dict.fromkeys([*point.names.items(), *point.passed.items()])
        names = [(name, token) for name, token in names if token in point.needed]
        spare = any(
            self.named[old].group == self.named[new].group and before != after
            for old, before in names
            for new, after in point.passed.items()
        )
        for name, token in names:
            yield from self.stores(state, name, token, spare, point)
        one_name = {token: name for name, token in reversed(names)}
        for token, name in one_name.items():
            yield from self.fills(state, name, token, point)
        resident = frozenset(each for each in state.held if each[2] is None)
        for held, *rest in self.shuffles(resident, state.shapes, tuple(one_name.items())):
            yield Transition(State(state.held - resident | held, state.shapes, state.homes), *rest)
        if self.shaped:
            yield from self.configurations(state, point)

    def is_live(self, register, point):
        live = point.passed if point.on_edge else point.names
        return any(self.classes[name].registers == (register,) for name in live)

    def lock_cost(self, slot, point):
        tier = self.machine.tier_named[slot.tier]
        return 0 if self.is_live(tier.lock, point) else tier.lock_cost

    def stores(self, state, name, token, spare, point):
        sources = sorted(p for p, its, group in state.held if its == token and group is None)
        for slot in self.writable_slots(state, name, spare) if sources else ():
            held = self.put(state.held, name, slot, token)
            if name in point.fresh and not self.named[name].splittable:
                held = frozenset(each for each in held if each[1:] != (token, None))
            transfer = self.classes[name].transfer(slot.tier)
            price, lost = transfer.store, transfer.store_clobbers
            if transfer.other_store is not None and any(self.is_live(n, point) for n in lost):
                price, lost = transfer.other_store, transfer.other_store_clobbers
            held = frozenset(each for each in held if each[0] not in lost)
            price += self.lock_cost(slot, point)
            tags = self.needs(slot) | self.spills(name, slot)
            yield Transition(State(held, *state[1:]), price, tags, Store(name, sources[0], slot))

    def fills(self, state, name, token, point):
        key = point.recipes.get(token)
        slots = sorted(p for p, its, group in state.held if its == token and group is not None)
        for register in self.registers(state.shapes, name) if slots or key is not None else ():
            after = State(self.put(state.held, name, register, token), state.shapes, state.homes)
            tags = self.paid[register]
            for slot in slots:
                transfer = self.classes[name].transfer(slot.tier)
                held = frozenset(h for h in after.held if h[0] not in transfer.load_clobbers)
                price = transfer.load + self.lock_cost(slot, point)
                yield Transition(after._replace(held=held), price, tags, Load(name, slot, register))
            if key is not None:
                yield Transition(
                    after, self.recipe_costs[key], tags, Recompute(name, key, register)
                )

    def shuffles(self, resident, shapes, names):
        """Single moves, and sets that overwrite all their sources. The rest are sequences."""
        tokens, one_name = {place: token for place, token, _ in resident}, dict(names)
        options = {
            source: [
                Move(one_name[token], source, target)
                for target in self.registers(shapes, one_name[token])
                if target != source and self.classes[one_name[token]].moves
            ]
            for source, token in sorted(tokens.items())
        }
        for count in range(1, len(options) + 1):
            for sources in combinations(options, count):
                for moves in product(*(options[source] for source in sources)):
                    targets = [move.target for move in moves]
                    cyclic = not any(self.disjoint([source, *targets]) for source in sources)
                    if count == 1 or (cyclic and self.disjoint(targets)):
                        held = resident
                        for move in moves:
                            held = self.put(held, move.value, move.target, tokens[move.source])
                        tags = frozenset().union(*(self.paid[target] for target in targets))
                        price = count * self.machine.move_cost
                        yield held, price, tags, Shuffle(moves)

    def configurations(self, state, point):
        """Those to which no register can be added, as a further shape never hurts."""
        useful = {}
        for value in self.function.values:
            if value.shape in point.legal or value.shape not in (
                None,
                *self.function.runtime_shapes,
            ):
                for register in self.classes[value.name].registers:
                    useful.setdefault(register, {})[value.shape] = None
        shaped = {register for register, _ in state.shapes}
        held = frozenset(each for each in state.held if each[0] not in shaped)
        if useful and self.viable(State(held), point):
            for registers in self.largest_sets(tuple(useful)):
                for shapes in product(*(useful[register] for register in registers)):
                    edit = Configure(tuple(zip(registers, shapes, strict=True)))
                    after = State(held, frozenset(edit.shapes), state.homes)
                    yield Transition(after, self.machine.configure_cost, action=edit)

    def largest_sets(self, registers):
        for count in range(1, len(registers) + 1):
            for chosen in combinations(registers, count):
                if self.disjoint(chosen) and not any(
                    self.disjoint([*chosen, r]) for r in registers
                ):
                    yield chosen

    # Instructions

    def executions(self, state, instruction, before, after):
        operands = instruction.operands
        for housed in self.with_homes(state, [o.value for o in operands if o.writes]):
            state = housed.state
            left = self.after_effects(state, instruction)
            if self.function.shares(instruction) or instruction.recipe:
                recipe = instruction.recipe
                price = -recipe.cost if recipe and recipe.credit else 0
                yield Transition(self.tidied(left, after), price, housed.tags)
            if self.function.shares(instruction):
                continue
            for places in product(*(self.places(state, each, before) for each in operands)):
                written = self.written_after(state, instruction, places)
                if written is not None and self.obeys_constraints(instruction, places):
                    emitted = left._replace(written=written)
                    yield self.execution(emitted, operands, places, after, housed.tags)

    def written_after(self, state, instruction, places):
        """None if the instruction reads a register too soon."""
        is_free = instruction.recipe and not instruction.recipe.cost
        if instruction.copy or is_free or not self.hazards:
            return state.written
        placed = list(zip(instruction.operands, places, strict=True))
        fetched = [(o, p) for o, p in placed if o.reads and not o.blind]
        if any(p in state.written and (o.settled or p in self.slow) for o, p in fetched):
            return None
        results = (p for o, p in placed if o.writes and not isinstance(p, Slot))
        return frozenset(other for p in results for other in self.machine.overlapping[p])

    def after_effects(self, state, instruction):
        shapes = frozenset(
            (register, shape)
            for register, shape in state.shapes
            if not instruction.unconfigures and shape not in instruction.forgets
        )
        lost = {register for register, _ in state.shapes - shapes}
        lost.update(r for each in instruction.clobbers for r in self.machine.overlapping[each])
        held = frozenset(each for each in state.held if each[0] not in lost)
        return state._replace(held=held, shapes=shapes)

    def places(self, state, operand, point):
        name, memory = operand.value, operand.memory
        places = (
            [] if memory and memory.only else self.registers(state.shapes, name, operand.within)
        )
        if operand.access is Access.DEF:
            slots = self.writable_slots(state, name)
        else:
            holding = {p: group for p, token, group in state.held if token == point.names[name]}
            places = [place for place in places if place in holding]
            tiers = {slot.tier for slot in self.slots(name)}
            slots = [p for p, group in holding.items() if group and p.tier in tiers]
            if operand.writes:
                slots = [slot for slot in slots if holding[slot] == self.named[name].group]
        return places + [slot for slot in slots if memory and slot.tier == memory.tier]

    def obeys_constraints(self, instruction, places):
        placed = list(zip(instruction.operands, places, strict=True))
        read = [place for o, place in placed if o.reads and not isinstance(place, Slot)]
        written = [place for o, place in placed if o.writes]
        fetched = [place for o, place in placed if o.reads and not o.blind]
        banks = [set(self.machine.class_named[port].registers) for port in self.machine.ports]
        return (
            self.disjoint(written)
            and all(o.tied is None or place == places[o.tied] for o, place in placed)
            and (not instruction.copy or places[0] == places[1])
            and all(self.disjoint([place, r]) for o, place in placed if o.early for r in read)
            and (not instruction.distinct or len(set(read)) == len(read))
            and all(len(bank & set(side)) <= 1 for bank in banks for side in (fetched, written))
        )

    def execution(self, state, operands, places, after, tags):
        held, price = state.held, 0
        for operand, place in zip(operands, places, strict=True):
            if operand.writes:
                held = self.put(held, operand.value, place, after.names.get(operand.value))
            if not isinstance(place, Slot):
                tags |= self.paid[place]
                continue
            price += operand.memory.cost
            tags |= self.needs(place)
            if operand.writes:
                tags |= self.spills(operand.value, place)
        return Transition(self.tidied(state._replace(held=held), after), price, tags, places)

    # Edges

    def arrivals(self, state, edge, entry, joins, can_wait):
        """The target's possible entry states. Where paths join, any fact may be given up."""
        homes = frozenset(home for home in state.homes if home[0] in entry.names)
        housed = self.housed_on_arrival(state, homes, edge, entry)
        if housed is None:
            return
        choices = []
        for place, token, group in state.held:
            options = {
                (place, entry.names[name], group)
                for name, source in edge.passed.items()
                if source == token
                and self.named[name].splittable
                and (
                    group is None or (group == self.named[name].group and place in self.slots(name))
                )
            }
            choices.append([*options, None] if joins or not options else options)
        for chosen in product(*choices):
            held = housed.union(filter(None, chosen))
            filled = {each[0] for each in held}
            idle = [each for each in state.shapes if joins and each[0] not in filled]
            for count in range(len(idle) + 1):
                for dropped in combinations(idle, count):
                    for written in self.written_on_arrival(state, joins, can_wait):
                        shapes = state.shapes.difference(dropped)
                        yield Transition(State(held, shapes, homes, written))

    def written_on_arrival(self, state, joins, can_wait):
        if can_wait or not self.hazards:
            return [frozenset()]
        others = [name for name in self.machine.units if joins and name not in state.written]
        return [
            state.written.union(more)
            for count in range(len(others) + 1)
            for more in combinations(others, count)
        ]

    def housed_on_arrival(self, state, homes, edge, entry):
        """What the unsplittable names' homes hold, or None if one is not where it must be."""
        housed = {}
        for name, home in homes:
            group = self.named[name].group if isinstance(home, Slot) else None
            if home is None:
                if entry.names[name] not in entry.recipes:
                    return None
            elif home in housed or (home, edge.passed[name], group) not in state.held:
                return None
            else:
                housed[home] = (home, entry.names[name], group)
        return frozenset(housed.values())
