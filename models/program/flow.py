"""A function as the models see it: contents, rather than names, passing through numbered steps.

Each block becomes an entry step, one step for each instruction, and an exit step. Step `s` has
two stations: `2s`, where its operands are read, and `2s + 1`, where its results are written.
Every range of stations includes both ends. Steps with no open gap between them form a run.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from minspill.ir.program.allocation import Gap
from minspill.ir.program.function import (
    Access,
    Block,
    Edge,
    Function,
    Instruction,
    Operand,
    Recipe,
    Value,
)
from minspill.ir.program.liveness import liveness, passed_on
from minspill.ir.program.machine import RegisterClass, Transfer
from minspill.ir.program.states import States, load_price, store_price
from minspill.models.program.facts import Content, entry_contents, entry_shapes, illegal_after

_NOTHING = Instruction("")


class Home(NamedTuple):
    """Memory that a content may be saved in: a tier, on behalf of a slot group."""

    group: str
    transfer: Transfer


class Ref(NamedTuple):
    step: int
    operand: int


@dataclass(eq=False, slots=True)
class Strand:
    """One content within one block, for as long as its homes and its recipe stay the same."""

    number: int
    value: Value  # its first name, which gives its class, its shape and whether it splits
    register_class: RegisterClass
    homes: tuple[Home, ...]
    recipe: Recipe | None
    first: int
    last: int
    names: list[tuple[int, tuple[str, ...]]]  # the live names, from each station on
    birth: Ref | None = None
    reads: list[Ref] = field(default_factory=list)
    # The same content on the other side of an instruction that changes its homes or recipe.
    parent: "Strand | None" = None
    child: "Strand | None" = None

    @property
    def refs(self) -> list[Ref]:
        return [self.birth, *self.reads] if self.birth else self.reads

    def names_at(self, station: int) -> tuple[str, ...]:
        return next(names for start, names in reversed(self.names) if start <= station)


@dataclass(eq=False, slots=True)
class Step:
    block: Block
    position: int  # of the instruction; -1 for the entry step
    instruction: Instruction
    open: bool  # code may go right before it, within the block
    illegal: frozenset[str]  # the shapes that may not be configured right before it
    run_first: int = 0  # the first and last step of its run
    run_last: int = 0

    @property
    def gap(self) -> Gap:
        return Gap(self.block.name, self.position)


@dataclass(eq=False)
class Stretch:
    """One block's share of the flow."""

    block: Block
    entry: int
    exit: int
    strands: list[Strand]
    entering: dict[str, Strand]
    leaving: dict[str, Strand]


@dataclass(eq=False)
class Crossing:
    """One edge's share: which strands each strand that leaves the source becomes."""

    edge: Edge
    gap: Gap
    source: Stretch
    target: Stretch
    links: dict[Strand, list[Strand]]


class Flow:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.machine = function.machine
        self.steps: list[Step] = []
        self.strands: list[Strand] = []
        self.recipes = function.recipe_named
        self.states = States(function)
        self._homes: dict[tuple[str, ...], tuple[Home, ...]] = {}
        live = liveness(function)
        contents = entry_contents(function, live)
        illegal = entry_shapes(function)
        self.stretches = []
        for block in function.reverse_postorder():
            entry = len(self.steps)
            self._add_steps(block, illegal[block.name])
            dying = [
                [operand.value for operand in instruction.operands if operand.value not in after]
                for instruction, after in live.backwards(block)
            ]
            tracer = _Tracer(self, entry, live.live_in[block.name], contents[block.name])
            self.stretches.append(tracer.trace(block, dying[::-1]))
        self.crossings = list(self._crossings())

    def operand(self, ref: Ref) -> Operand:
        return self.steps[ref.step].instruction.operands[ref.operand]

    def consumer(self, read: Ref) -> int | None:
        """The index of the result that overwrites this operand's place, if there is one."""
        instruction = self.steps[read.step].instruction
        if instruction.copy:
            return 0
        if instruction.operands[read.operand].access is Access.MODIFY:
            return read.operand
        for index, operand in enumerate(instruction.operands):
            if operand.tied == read.operand:
                return index
        return None

    def run(self, step: int) -> tuple[int, int]:
        """The first and last station of a step's run."""
        each = self.steps[step]
        return 2 * each.run_first, 2 * each.run_last + 1

    def name(self, strand: Strand, station: int, group: str | None = None) -> str:
        named = self.function.value_named
        return next(n for n in strand.names_at(station) if group in (None, named[n].group))

    def is_bounded(self, home: Home) -> bool:
        return self.machine.tier_named[home.transfer.tier].slots is not None

    def counts(self, home: Home) -> bool:
        """Whether a value that is saved there is spilled."""
        return not self.machine.tier_named[home.transfer.tier].in_registers

    def is_rationed(self, home: Home) -> bool:
        """Whether it matters when a transfer is made, and not only how often."""
        transfer = home.transfer
        tier = self.machine.tier_named[transfer.tier]
        clobbers = transfer.load_clobbers or transfer.store_clobbers
        return bool(tier.slots is not None or tier.hosts or tier.lock_cost or clobbers)

    def load_price(self, home: Home, gap: Gap | None) -> int | None:
        """None where it is forbidden. Only a home that is not rationed may be given no gap."""
        live = self.states.live_at(gap) if gap else frozenset()
        return load_price(self.machine, home.transfer, live)

    def store_price(self, home: Home, gap: Gap | None) -> int | None:
        live = self.states.live_at(gap) if gap else frozenset()
        return store_price(self.machine, home.transfer, live)

    @cached_property
    def shaped_classes(self) -> tuple[tuple[str, str], ...]:
        values = self.function.values
        return tuple(dict.fromkeys((v.register_class, v.shape) for v in values if v.shape))

    @cached_property
    def shapes(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(shape for _, shape in self.shaped_classes))

    @cached_property
    def families(self) -> list[list[Strand]]:
        """The strands, grouped by which flow into which or are one unsplittable value."""
        family = [[strand] for strand in self.strands]
        whole: dict[str, Strand] = {}
        pairs = [(s, t) for c in self.crossings for s, targets in c.links.items() for t in targets]
        for strand in self.strands:
            if strand.child:
                pairs.append((strand, strand.child))
            if not strand.value.splittable:
                pairs.append((whole.setdefault(strand.value.name, strand), strand))
        for one, other in pairs:
            large, small = family[one.number], family[other.number]
            if large is not small:
                if len(large) < len(small):
                    large, small = small, large
                large += small
                for strand in small:
                    family[strand.number] = large
        return list({id(members): members for members in family}.values())

    def homes_of(self, names: tuple[str, ...]) -> tuple[Home, ...]:
        if names not in self._homes:
            values = [self.function.value_named[name] for name in names]
            transfers = self.machine.class_named[values[0].register_class].transfers
            spillable = {value.group for value in values if value.spillable}
            groups = sorted({value.group for value in values})
            homes = (Home(group, each) for group in groups for each in transfers)
            self._homes[names] = tuple(
                home for home in homes if home.group in spillable or not self.counts(home)
            )
        return self._homes[names]

    def _add_steps(self, block: Block, illegal: frozenset[str]) -> None:
        entry = len(self.steps)
        self.steps.append(Step(block, -1, _NOTHING, False, illegal, entry))
        instructions = (*block.instructions, _NOTHING)
        for position, is_open in enumerate(block.open_gaps()):
            first = len(self.steps) if is_open else self.steps[-1].run_first
            self.steps.append(
                Step(block, position, instructions[position], is_open, illegal, first)
            )
            illegal = illegal_after(instructions[position], illegal)
        last = len(self.steps) - 1
        for number in range(last, entry - 1, -1):
            self.steps[number].run_last = last
            if self.steps[number].open:
                last = number - 1

    def _crossings(self) -> Iterator[Crossing]:
        named = {stretch.block.name: stretch for stretch in self.stretches}
        for source in self.stretches:
            for position, edge in enumerate(source.block.edges):
                target, passed = named[edge.target], passed_on(self.function, edge)
                links: dict[Strand, list[Strand]] = {}
                for name, strand in target.entering.items():
                    links.setdefault(source.leaving[passed.get(name, name)], []).append(strand)
                gap = Gap(source.block.name, position, on_edge=True)
                yield Crossing(edge, gap, source, target, links)


class _Tracer:
    """Follows the contents through one block."""

    def __init__(self, flow: Flow, entry: int, live: set[str], known: dict[str, Content]) -> None:
        self.flow = flow
        self.entry = entry
        self.first_strand = len(flow.strands)
        self.current: dict[str, Strand] = {}
        equal: dict[Hashable, list[str]] = {}
        for name in sorted(live):
            equal.setdefault(known[name].identity if name in known else name, []).append(name)
        self.entering = {}
        for names in equal.values():
            key = known[names[0]].recipe if names[0] in known else None
            recipe = None if key is None else flow.recipes[key]
            self.entering[names[0]] = self.start(tuple(names), recipe, 2 * entry)

    def start(self, names: tuple[str, ...], recipe: Recipe | None, station: int) -> Strand:
        flow = self.flow
        value = flow.function.value_named[names[0]]
        register_class = flow.machine.class_named[value.register_class]
        homes, history = flow.homes_of(names), [(station, names)]
        strand = Strand(
            len(flow.strands), value, register_class, homes, recipe, station, station, history
        )
        flow.strands.append(strand)
        for name in names:
            self.current[name] = strand
        return strand

    def trace(self, block: Block, dying: list[list[str]]) -> Stretch:
        for position, instruction in enumerate(block.instructions):
            self.step(self.entry + 1 + position, instruction, dying[position])
        exit_step = self.entry + 1 + len(block.instructions)
        for strand in self.current.values():
            strand.last = 2 * exit_step + 1
        strands = self.flow.strands[self.first_strand :]
        return Stretch(block, self.entry, exit_step, strands, self.entering, self.current)

    def step(self, step: int, instruction: Instruction, dying: list[str]) -> None:
        current, operands = self.current, instruction.operands
        shares = self.flow.function.shares(instruction)
        if shares and operands[0].value in dying:
            return
        source = current[operands[1].value] if shares else None
        if not shares:
            for index, operand in enumerate(operands):
                if operand.reads:
                    current[operand.value].reads.append(Ref(step, index))

        changed: dict[Strand, list[str]] = {}
        for name in (*dying, *(operand.value for operand in operands if operand.writes)):
            if strand := current.pop(name, None):
                changed.setdefault(strand, list(strand.names[-1][1])).remove(name)
        if source:
            changed.setdefault(source, list(source.names[-1][1])).append(operands[0].value)
            current[operands[0].value] = source
        for strand in current.values() if instruction.spoils else ():
            if strand.recipe and strand.recipe.key in instruction.spoils:
                changed.setdefault(strand, list(strand.names[-1][1]))
        for strand, names in changed.items():
            self.rename(strand, tuple(names), step, instruction.spoils)

        for index, operand in enumerate(() if shares else operands):
            if operand.writes:
                self.start((operand.value,), instruction.recipe, 2 * step + 1).birth = Ref(
                    step, index
                )
                if operand.value in dying:
                    del current[operand.value]

    def rename(
        self, strand: Strand, names: tuple[str, ...], step: int, spoils: tuple[str, ...]
    ) -> None:
        strand.last = 2 * step
        if not names:
            return
        recipe = None if strand.recipe and strand.recipe.key in spoils else strand.recipe
        if recipe is strand.recipe and self.flow.homes_of(names) == strand.homes:
            strand.names.append((2 * step + 1, names))
        else:
            strand.child = self.start(names, recipe, 2 * step + 1)
            strand.child.parent = strand
