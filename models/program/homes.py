"""The homes model: where nothing splits, the only choice is which values live in memory.

It is a relaxation with one variable for each value. Unlike the residency model, it knows that a
value which outlasts one call is confined to the registers that calls spare for all of its life.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations
from operator import xor

from minspill.ir.errors import Rejected
from minspill.models.graph.instance import mask_of, members_of
from minspill.models.linear import Model, Term
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.pressure import demanded

NAME = "homes/1"

Pool = frozenset[str]  # registers


def applies(flow: Flow, objective: str) -> bool:
    function, machine = flow.function, flow.machine
    return objective == "traffic" and not (
        any(value.splittable for value in function.values)
        or flow.shapes
        or any(block.parameters for block in function.blocks)
        or any(recipe.cost for recipe in flow.recipes.values())
        or any(len(others) > 1 for others in machine.overlapping.values())
        or any(not each.moves or len(each.transfers) > 1 for each in machine.classes)
        or any(strand.child or any(map(flow.is_rationed, strand.homes)) for strand in flow.strands)
        or any(operand.memory for step in flow.steps for operand in step.instruction.operands)
    )


@dataclass(slots=True)
class Resident:
    """A value that needs a home."""

    strands: list[Strand]
    pool: Pool  # where that may be
    price: int | None  # of a home in memory

    @property
    def name(self) -> str:
        return self.strands[0].value.name


class _Stations:
    """A set of numbers for each station, as bits. One number's ranges must not overlap."""

    def __init__(self, count: int) -> None:
        self._flips = [0] * (count + 1)

    def add(self, number: int, first: int, last: int) -> None:
        self._flips[first] ^= 1 << number
        self._flips[last + 1] ^= 1 << number

    def sets(self) -> list[int]:
        return list(accumulate(self._flips[:-1], xor))


class Homes:
    """Variable `n` says that the `n`th value that needs a home has it in memory."""

    def __init__(self, flow: Flow) -> None:
        self.flow, self.model = flow, Model()
        steps = flow.steps
        # Every live value is at home after each open gap, and at a block's borders.
        self._checked = [False] * (2 * len(steps))
        self._checked[::2] = [step.open or step.position < 0 for step in steps]
        for stretch in flow.stretches:
            self._checked[2 * stretch.exit + 1] = True
        self._checks = [0, *accumulate(self._checked)]
        self._clobbering = [n for n, step in enumerate(steps) if step.instruction.clobbers]

        strands: dict[str, list[Strand]] = {}
        for strand in flow.strands:
            strands.setdefault(strand.value.name, []).append(strand)
        self._classes = {c.name: frozenset(c.registers) for c in flow.machine.classes}
        self.residents = [
            Resident(each, self._pool(each), self._price(each))
            for each in strands.values()
            if any(not strand.recipe and self._is_checked(strand) for strand in each)
        ]
        for each in self.residents:
            self.model.variable(each.price or 0, int(each.price is not None))
        classes = [self._classes[s[0].register_class.name] for s in strands.values()]
        self._pools = list(dict.fromkeys([*classes, *(each.pool for each in self.residents)]))
        self._first_uses = self._first_use_variables()
        self._number = {each.name: number for number, each in enumerate(self.residents)}
        self.cliques: list[tuple[str, ...]] = []
        self._add_rows()

    @cached_property
    def stays(self) -> list[int]:
        """For each resident, a bit for each station at which it must be at home."""
        checked = mask_of(station for station, each in enumerate(self._checked) if each)
        return [
            checked & sum((2 << strand.last) - (1 << strand.first) for strand in each.strands)
            for each in self.residents
        ]

    def add_clique(self, names: tuple[str, ...]) -> None:
        """Values of which any two are at home together somewhere. Raises `Rejected`."""
        members = sorted({self._number[name] for name in names if name in self._number})
        pairs = combinations([self.stays[member] for member in members], 2)
        if len(members) < len(names) or not all(one & other for one, other in pairs):
            raise Rejected("bad certificate", f"{' '.join(names)} do not all conflict")
        pool = Pool().union(*(self.residents[member].pool for member in members))
        supply, free = self._supply(pool)
        terms = [(member, 1) for member in members] + supply
        self.model.at_least(("clique", len(self.cliques)), terms, len(members) - free)
        self.cliques.append(names)

    def evicted(self, values: Sequence[int]) -> list[Strand]:
        """The strands of the values that a solution leaves without a register."""
        kept = {
            each.name for each, spilled in zip(self.residents, values, strict=False) if not spilled
        }
        return [
            strand
            for strand in self.flow.strands
            if strand.value.name not in kept and self._is_checked(strand)
        ]

    def withheld(self, values: Sequence[int]) -> set[str]:
        """The registers whose first use a solution does not pay for."""
        return {name for used, names in self._first_uses.items() for name in names[values[used] :]}

    def _is_checked(self, strand: Strand, since: int = 0) -> bool:
        return self._checks[strand.last + 1] > self._checks[max(strand.first, since)]

    def _pool(self, strands: list[Strand]) -> Pool:
        """A copy away from home is forgotten at the next gap, so the home itself must survive."""
        flow, lost = self.flow, set()
        for strand in strands:
            low = bisect_left(self._clobbering, strand.first // 2)
            for step in self._clobbering[low : bisect_right(self._clobbering, strand.last // 2)]:
                settled = strand.first <= flow.run(step)[0] and not strand.recipe
                if settled and self._is_checked(strand, 2 * step + 1):
                    lost.add(flow.steps[step].instruction.clobbers)
        return self._classes[strands[0].register_class.name].difference(*lost)

    def _price(self, strands: list[Strand]) -> int | None:
        """A load for each run that reads the value, and a store after each that leaves it new."""
        if not strands[0].homes:
            return None
        steps, transfer, price = self.flow.steps, strands[0].homes[0].transfer, 0
        for strand in strands:
            frequency = steps[strand.first // 2].block.frequency
            runs = {steps[read.step].run_first for read in strand.reads}
            if strand.birth:
                born = steps[strand.birth.step]
                runs.discard(born.run_first)
                if self._is_checked(strand):
                    if steps[born.run_last].position == len(born.block.instructions):
                        return None  # no store can follow within the block
                    price += frequency * transfer.store
            price += 0 if strand.recipe else frequency * transfer.load * len(runs)
        return price

    def _first_use_variables(self) -> dict[int, list[str]]:
        """Each counts the registers in use, among those of one price that no pool tells apart."""
        alike: dict[tuple[int, ...], list[str]] = {}
        for each in self.flow.machine.registers:
            if each.first_use:
                key = (each.first_use, *(each.name in pool for pool in self._pools))
                alike.setdefault(key, []).append(each.name)
        calls = self.flow.function.blocks[0].frequency
        return {
            self.model.variable(price * calls, len(names)): names
            for (price, *_), names in alike.items()
        }

    def _supply(self, pool: Pool) -> tuple[list[Term], int]:
        """The registers that are paid for, and how many more are free."""
        paid = [(used, 1) for used, names in self._first_uses.items() if names[0] in pool]
        return paid, len(pool) - sum(self.model.uppers[used] for used, _ in paid)

    def _add_rows(self) -> None:
        flow, count = self.flow, len(self._checked)
        number = dict(self._number)
        live, remade, needed = _Stations(count), _Stations(count), _Stations(count)
        of_class: dict[str, int] = {}
        for strand in flow.strands:
            name = strand.value.name
            if name not in number:
                number[name] = len(number)
            bit = number[name]
            if bit < len(self.residents):
                (remade if strand.recipe else live).add(bit, strand.first, strand.last)
            for first, last in demanded(flow, strand):
                needed.add(bit, first, last)
            key = strand.register_class.name
            of_class[key] = of_class.get(key, 0) | 1 << bit
        # Within a run, a value may be in a copy rather than at home, or wait to be made again.
        stations = list(zip(self._checked, live.sets(), remade.sets(), needed.sets(), strict=True))
        for index, pool in enumerate(self._pools):
            inside = sum(mask for name, mask in of_class.items() if self._classes[name] <= pool)
            confined = sum(1 << n for n, each in enumerate(self.residents) if each.pool <= pool)
            crowds = (
                ((held | made) & confined if checked else held & inside, operands & inside)
                for checked, held, made, operands in stations
            )
            self._pool_rows(index, pool, crowds)

    def _pool_rows(self, index: int, pool: Pool, crowds: Iterator[tuple[int, int]]) -> None:
        """Each crowd is the values that are in the pool unless spilled, and those that must be."""
        supply, free = self._supply(pool)
        kept: list[tuple[int, int, int]] = []  # the values that may leave, how many must, where
        for station, (present, pinned) in enumerate(crowds):
            excess, idle = (present | pinned).bit_count() - free, present & ~pinned
            if excess <= 0 or (kept and excess <= kept[-1][1] - (kept[-1][0] & ~idle).bit_count()):
                continue
            while kept and kept[-1][1] <= excess - (idle & ~kept[-1][0]).bit_count():
                kept.pop()
            kept.append((idle, excess, station))
        for (idle, excess), station in {(i, e): station for i, e, station in kept}.items():
            terms = [(variable, 1) for variable in members_of(idle)]
            self.model.at_least(("pool", index, station), terms + supply, excess)
