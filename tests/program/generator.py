"""Seeded random small functions, with a switch for each feature of the IR.

`generate(seed, features)` gives a valid function, not yet prepared. It may be infeasible.
"""

import random
from collections import Counter
from dataclasses import replace

from minspill.ir.program.builder import FunctionBuilder, MachineBuilder
from minspill.ir.program.function import Access, InMemory, Instruction, Operand, Recipe

FEATURES = (
    "branches",
    "loops",
    "redefinition",
    "copies",
    "parameters",
    "classes",
    "subclasses",
    "aliasing",
    "fixed",
    "tied",
    "early",
    "modify",
    "distinct",
    "clobbers",
    "first_use",
    "recipes",
    "spoils",
    "credit",
    "glued",
    "terminators",
    "unsplittable_edges",
    "unsplittable",
    "unspillable",
    "bounded_tier",
    "tiers",
    "memory_operands",
    "no_moves",
    "priced_moves",
    "ports",
    "slow",
    "settled",
    "blind",
    "transfer_clobbers",
    "lock",
    "hosts",
    "last_resort",
    "shapes",
    "runtime_shapes",
    "frequencies",
    "unbalanced_frequencies",
)
_IMPLIED = {
    "spoils": "recipes",
    "credit": "recipes",
    "runtime_shapes": "shapes",
    "slow": "glued",  # where code may go, a wait mends a hazard for nothing
    "settled": "glued",
    "blind": "modify",
    "last_resort": "tiers",
}
_NEED_EDGES = {
    "parameters",
    "terminators",
    "unsplittable_edges",
    "frequencies",
    "unbalanced_frequencies",
}

# Each block's successors. An edge to the same or an earlier block closes a loop.
_BRANCHES = (
    ((1,), ()),
    ((1, 2), (2,), ()),
    ((1, 2), (), ()),
    ((1, 2), (3,), (3,), ()),
    ((1, 1), ()),
)
_LOOPS = (
    ((1,), (1, 2), ()),
    ((1,), (1, 2), ()),
    ((1,), (2, 3), (1,), ()),
    ((1, 2), (1, 2), ()),
    ((1,), (1,)),  # endless
    ((1, 2), (2,), (1, 3), ()),  # irreducible
)


def random_features(seed, most=5, among=FEATURES):
    chance = random.Random(f"features {seed}")
    return tuple(chance.sample(among, chance.randint(min(2, most), most)))


def generate(seed, features=(), *, registers=2, length=8):
    """About `length` instructions, with a pressure just above `registers`."""
    assert set(features) <= set(FEATURES), features
    return _Generator(seed, features, registers, length).function()


class _Generator:
    def __init__(self, seed, features, registers, length):
        self.random = random.Random(f"{seed} {sorted(features)}")
        self.on = {*features, *(_IMPLIED[each] for each in features if each in _IMPLIED)}
        if self.on & _NEED_EDGES and not self.on & {"branches", "loops"}:
            self.on.add(self.random.choice(["branches", "loops"]))
        self.length = length
        self.pressure = registers + self.random.choice([1, 1, 2] if registers == 2 else [1])
        self.registers = [f"r{index}" for index in range(registers)]
        self.states = ["flags"] * ("transfer_clobbers" in self.on) + ["mutex"] * ("lock" in self.on)
        self.machine = self.make_machine()
        # With its host set aside, a small machine cannot read two values at once.
        self.most_read = 1 if registers == 2 and self.sometimes("hosts", 0.7) else None
        self.set_states = {}  # the state registers that may yet be read, with their values
        self.runtime_shapes = ("n",) if "runtime_shapes" in self.on else ()
        self.builder = FunctionBuilder(f"f{seed}", self.machine, runtime_shapes=self.runtime_shapes)
        self.kinds = {}  # for each value, the fields that a copy of it must share
        self.recipes = {}
        self.written = set()  # on every path to here
        self.pool = []  # those of them that may yet be read

    def sometimes(self, feature, probability):
        return feature in self.on and self.random.random() < probability

    def price(self):
        return self.random.choice([0, 1, 1, 1, 1, 2, 2, 2, 3, 5])

    def some(self, items, most):
        return self.random.sample(items, self.random.randint(1, min(most, len(items))))

    # The machine

    def make_machine(self):
        on, registers = self.on, self.registers
        machine = MachineBuilder(
            "random",
            ports=["bank"] if "ports" in on else [],
            slow="late" if "slow" in on else None,
            move_cost=self.price() if "priced_moves" in on else 0,
            configure_cost=self.random.randint(0, 4) if "shapes" in on else 0,
        )
        if "ports" in on and len(registers) == 2:
            registers.append("r2")
        can_host = "hosts" in on and ("aliasing" not in on or len(registers) % 2)
        self.hosts = registers[-1:] if can_host else []
        for name in registers:
            is_taxed = name not in self.hosts and self.sometimes("first_use", 0.6)
            machine.register(name, first_use=self.price() * is_taxed)
        classes = {"gpr": registers}
        if "classes" in on:
            classes["fpr"] = ["f0"]
        if "subclasses" in on:
            classes["low"] = self.some(registers, len(registers) - 1)
        if "aliasing" in on:
            pairs = {f"d{i}": registers[2 * i : 2 * i + 2] for i in range(len(registers) // 2)}
            for name, units in pairs.items():
                machine.register(name, units=units)
            classes["wide"] = list(pairs)
        self.value_classes = ["gpr", *classes]
        if "ports" in on:
            classes["bank"] = registers[:2]
        if "slow" in on:
            classes["late"] = self.some(registers, len(registers))
        for name, members in classes.items():
            machine.register_class(name, members, moves=not self.sometimes("no_moves", 0.9))
        for name in self.states:
            machine.register_class(f"in_{name}", name, memory=False)
        if on & {"bounded_tier", "tiers"}:
            capacity = self.random.choice([1, 2, 2, 3] if "bounded_tier" in on else [None, 1, 1])
            machine.tier("near", capacity=capacity, **self.terms())
        if self.hosts:
            per_host = self.random.choice([None, 2, 3])
            machine.tier("lanes", hosts=self.hosts, per_host=per_host, **self.terms())
        if "tiers" in on or "bounded_tier" not in on:
            dearer = 2 * ("tiers" in on and "last_resort" not in on) + 6 * len(self.hosts)
            machine.tier("stack", last_resort="last_resort" in on, **self.terms(dearer))
        return machine.build()

    def terms(self, dearer=0):
        terms = {"load": self.price(), "store": self.price() + dearer}
        for field in ("load_clobbers", "store_clobbers"):
            if self.sometimes("transfer_clobbers", 0.6):
                terms[field] = ("flags",)
        if "store_clobbers" in terms and self.random.random() < 0.4:
            terms |= {"other_store": self.price(), "other_store_clobbers": tuple(self.states[1:])}
        if self.sometimes("lock", 0.8):
            terms |= {"lock": "mutex", "lock_cost": self.random.randint(1, 4)}
        return terms

    # Values

    def new_value(self, like=None):
        name = f"v{len(self.kinds)}"
        shapes = ["s", "t", *self.runtime_shapes * 2] if "shapes" in self.on else [None]
        self.kinds[name] = like or {
            "register_class": self.random.choice(self.value_classes),
            "shape": self.random.choice(shapes),
            "splittable": not self.sometimes("unsplittable", 0.5),
        }
        spillable = not self.sometimes("unspillable", 0.2)
        self.builder.value(name, spillable=spillable, **self.kinds[name])
        return name

    def result(self, like=None, avoid=()):
        """A name to write: a new one, or with redefinition an old one of the same kind."""
        kind = self.kinds[like] if like else None
        old = [n for n in self.pool if n not in avoid and kind in (None, self.kinds[n])]
        if old and self.sometimes("redefinition", 0.4):
            return self.random.choice(old)
        if kind and self.sometimes("unsplittable", 0.3):
            kind = {**kind, "splittable": not kind["splittable"]}
        return self.new_value(kind)

    def readable(self, most):
        """Values that can be in registers all at once, as far as counting tells."""
        chosen, taken, most = [], set(), min(most, self.most_read or most)
        for name in self.random.sample(self.pool, len(self.pool)):
            for register in self.machine.allowed(self.kinds[name]["register_class"]):
                if len(chosen) < most and taken.isdisjoint(self.machine.units[register]):
                    taken.update(self.machine.units[register])
                    chosen.append(name)
                    break
        return chosen

    def operand(self, name, access):
        register_class = self.kinds[name]["register_class"]
        within = memory = None
        if self.sometimes("fixed", 0.25):
            within = self.random.choice(self.machine.allowed(register_class))
            within = None if within in self.hosts else within
        elif register_class == "gpr" and self.sometimes("subclasses", 0.2):
            within = "low"
        if self.sometimes("memory_operands", 0.3):
            tier = self.random.choice(self.machine.tiers).name
            memory = InMemory(tier, self.random.randint(0, 3), self.random.random() < 0.2)
        settled = access is Access.USE and self.sometimes("settled", 0.3)
        return Operand(name, access, within, memory=memory, settled=settled)

    # Instructions

    def instruction(self):
        if self.pool and self.sometimes("copies", 0.25):
            source = self.random.choice(self.pool)
            operands = (Operand(self.result(like=source), Access.DEF), Operand(source))
            return Instruction("copy", operands, copy=True)
        wanted = len(self.pool) < self.pressure
        if wanted and self.sometimes("recipes", 0.4):
            return self.constant()
        counts = (
            [0, 0, 1, 2] if wanted else [1, 2, 2, 2 if "ports" in self.on else len(self.registers)]
        )
        read = self.readable(self.random.choice(counts))
        if len(read) == 1 and self.random.random() < (0.5 if "distinct" in self.on else 0.1):
            read *= 2
        uses = [self.operand(name, Access.USE) for name in read]
        if uses and self.sometimes("modify", 0.4):
            uses[-1] = replace(uses[-1], access=Access.MODIFY, blind=self.sometimes("blind", 0.7))
        if self.random.random() < (0.1 if wanted else 0.6) + 0.4 * (uses[-1].writes if uses else 0):
            return self.with_effects(Instruction("use", tuple(uses)))
        return self.with_effects(Instruction("op", self.with_results(uses)))

    def constant(self):
        name = self.result()
        key = f"k{self.random.randrange(2)}"
        recipe = Recipe(key, self.random.choice([0, 1, 1, 2, 5]), self.sometimes("credit", 0.7))
        operand = replace(self.operand(name, Access.DEF), memory=None)
        return Instruction("const", (operand,), recipe=self.recipes.setdefault(key, recipe))

    def with_results(self, uses):
        written = [use.value for use in uses if use.writes]
        if uses and not uses[0].writes and self.sometimes("tied", 0.6):
            result = self.operand(self.result(like=uses[0].value, avoid=written), Access.DEF)
            return (replace(result, tied=1, memory=None), replace(uses[0], memory=None), *uses[1:])
        results = []
        for _ in range(1 if written or self.random.random() < 0.93 else 2):
            # With every register read, none is left to configure for a result of another shape.
            like = uses[0].value if "shapes" in self.on and len(uses) > 1 else None
            written.append(self.result(like, avoid=written))
            early = len(uses) < len(self.registers) and self.sometimes("early", 0.7)
            results.append(replace(self.operand(written[-1], Access.DEF), early=early))
        return (*results, *uses)

    def with_effects(self, instruction):
        effects = {"distinct": self.sometimes("distinct", 0.7)}
        if self.sometimes("clobbers", 0.3):
            spared = (*self.hosts, *self.states)
            names = [each.name for each in self.machine.registers if each.name not in spared]
            effects["clobbers"] = tuple(self.some(names, 2))
        if self.recipes and self.sometimes("spoils", 0.3):
            effects["spoils"] = (self.random.choice(sorted(self.recipes)),)
        if not any(operand.writes for operand in instruction.operands):
            effects["unconfigures"] = self.sometimes("shapes", 0.2)
            if self.sometimes("runtime_shapes", 0.3):
                effects["forgets"] = self.runtime_shapes
                effects["allows"] = self.runtime_shapes if self.random.random() < 0.8 else ()
        return replace(instruction, **effects)

    def emit(self, instruction, may_retire):
        for operand in instruction.operands:
            is_dead = may_retire and self.random.random() < 0.07
            if operand.writes and operand.value not in self.pool and not is_dead:
                self.pool.append(operand.value)
        self.written.update(self.pool)
        read = [operand.value for operand in instruction.operands if operand.reads]
        if may_retire and read and len(self.pool) > self.pressure:
            self.pool.remove(read[0])
        self.builder.append(instruction)

    def change_states(self, probability):
        """Read a state for the last time, or set one. Either has an instruction to itself."""
        for register in self.states:
            if self.random.random() >= probability:
                continue
            if name := self.set_states.pop(register, None):
                self.builder.add("test", uses=name)
            else:
                self.set_states[register] = f"{register}.value"
                self.builder.add("set", self.set_states[register])

    def fill_block(self, count, returns):
        for _ in range(count):
            self.change_states(0.3)
            instruction = replace(self.instruction(), glued=self.sometimes("glued", 0.25))
            self.emit(instruction, may_retire=True)
        while returns and self.pool:  # read what is left, so that it stays live
            read = self.readable(self.random.randint(1, 2))
            self.pool = [name for name in self.pool if name not in read]
            self.change_states(0.4)
            self.builder.add("use", uses=read)
        if not returns and self.sometimes("terminators", 0.7):
            branch = self.instruction() if self.random.random() < 0.3 else None
            branch = branch or Instruction("branch", tuple(map(Operand, self.readable(2))))
            self.emit(replace(branch, terminator=True), may_retire=False)

    # Control flow

    def function(self):
        graphs = _BRANCHES * ("branches" in self.on) + _LOOPS * ("loops" in self.on)
        graph = self.random.choice(graphs or [((),)])
        runs, taken = self.frequencies(graph)
        arriving = {0: []}  # what is in the pool at the end of every forward edge so far
        parameters = {0: []}
        for register in self.states:
            self.builder.value(f"{register}.value", register_class=f"in_{register}")
        for index, successors in enumerate(graph):
            self.builder.block(f"b{index}", parameters[index], frequency=runs[index])
            self.pool = arriving[index] + parameters[index]
            self.written = set(self.pool)
            if index == 0 and self.runtime_shapes:
                self.builder.add("measure", allows=self.runtime_shapes)
            if index == 0 and successors:  # so that every path has written them
                self.change_states(1)
            count = self.random.randint(0, 2 * self.length // len(graph) - 1)
            if index == 0:
                count = self.length if not successors else max(count, self.pressure)
            self.fill_block(count, returns=not successors)
            self.add_edges(index, successors, arriving, parameters, taken)
        return self.builder.build()

    def add_edges(self, index, successors, arriving, parameters, taken):
        for position, target in enumerate(successors):
            if target not in parameters:
                passed = self.some(self.pool, 2) if self.pool and "parameters" in self.on else []
                parameters[target] = [self.new_value(self.kinds[name]) for name in passed]
                arriving[target] = [
                    n for n in self.pool if n not in passed[self.random.randrange(2) :]
                ]
            else:
                passed = [self.argument(parameter) for parameter in parameters[target]]
                arriving[target] = [name for name in arriving[target] if name in self.written]
            self.builder.edge(
                f"b{target}",
                passed,
                weight=self.random.choice([None, None, 1.0, 3.0]),
                frequency=taken[index, position],
                splittable=not self.sometimes("unsplittable_edges", 0.6),
            )

    def argument(self, parameter):
        fitting = [name for name in self.pool if self.kinds[name] == self.kinds[parameter]]
        if fitting:
            return self.random.choice(fitting)
        name = self.new_value(self.kinds[parameter])
        self.emit(Instruction("op", (Operand(name, Access.DEF),)), may_retire=False)
        return name

    def frequencies(self, graph):
        """For blocks and for edges. Zero leaves them to be estimated."""
        runs, taken = Counter(), Counter()
        if "unbalanced_frequencies" in self.on:
            for index, successors in enumerate(graph):
                runs[index] = self.random.randint(index == 0, 6)
                taken.update(
                    {(index, p): self.random.randint(0, 6) for p in range(len(successors))}
                )
        elif "frequencies" in self.on and not all(graph):
            for _ in range(self.random.randint(1, 5)):  # whole walks conserve flow
                index = 0
                while graph[index]:
                    position = self.random.randrange(len(graph[index]))
                    runs[index] += 1
                    taken[index, position] += 1
                    index = graph[index][position]
                runs[index] += 1
        return runs, taken
