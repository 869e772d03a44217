"""Register allocation as the textbooks give it to a solver, for MIR under `--no-split --no-remat`.

Each value has a Boolean for each register, and one for being spilled. Two values that are live
together do not share a register. It uses none of minspill's models.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import combinations

from ortools.sat.python import cp_model

from minspill.ir.program.function import Function, Instruction, Operand
from minspill.ir.program.liveness import liveness

_Choice = dict[str, cp_model.IntVar]  # a Boolean for each register


class TextbookModel:
    def __init__(self, function: Function, tick: Callable[[], None]) -> None:
        """`tick` is called often, and may raise to end the building."""
        self.function = function
        self.machine = function.machine
        self.model = cp_model.CpModel()
        self.saved = {
            r.name: self.model.new_bool_var("") for r in self.machine.registers if r.first_use
        }
        self.spilled = {value.name: self.model.new_bool_var("") for value in function.values}
        self.file = {v.name: self.machine.allowed(v.register_class) for v in function.values}
        self.home = {name: self._choice(self.file[name], s) for name, s in self.spilled.items()}
        self.traffic: dict[str, int] = defaultdict(int)  # what spilling each value would cost
        self.defined: set[str] = set()  # by something other than IMPLICIT_DEF
        self.pairs: set[tuple[str, str]] = set()

        live = liveness(function)
        for block in function.blocks:
            for instruction, after in live.backwards(block):
                tick()
                self._instruction(instruction, after, block.frequency)
        for one, other in sorted(self.pairs):
            tick()
            self._differ(self.home[one], self.home[other])
        calls, named = function.blocks[0].frequency, self.machine.register_named
        self.model.minimize(
            sum(self.traffic[name] * self.spilled[name] for name in sorted(self.defined))
            + sum(calls * named[name].first_use * used for name, used in self.saved.items())
        )

    def _choice(self, registers: Iterable[str], *otherwise: cp_model.IntVar) -> _Choice:
        choice = {register: self.model.new_bool_var("") for register in registers}
        self.model.add_exactly_one([*choice.values(), *otherwise])
        for register, chosen in choice.items():
            if register in self.saved:
                self.model.add_implication(chosen, self.saved[register])
        return choice

    def _differ(self, one: _Choice, other: _Choice) -> None:
        for register, chosen in one.items():
            if register in other:
                self.model.add_bool_or([~chosen, ~other[register]])

    def _instruction(self, instruction: Instruction, after: set[str], runs: int) -> None:
        if any(operand.tied is not None or operand.early for operand in instruction.operands):
            raise NotImplementedError("the stb set has no tied or early operands")
        uses = [operand for operand in instruction.operands if operand.reads]
        defs = [operand for operand in instruction.operands if operand.writes]
        read, written = ({operand.value for operand in each} for each in (uses, defs))
        through = after - written
        self.pairs.update(combinations(sorted(after), 2))
        self.defined.update(() if instruction.recipe else written)
        for name in read:
            self.traffic[name] += runs * self._prices(name)[0]
        for name in written & after:
            self.traffic[name] += runs * self._prices(name)[1]
        for name in sorted(through) if instruction.clobbers else ():
            lost = (self.home[name][r] for r in instruction.clobbers if r in self.home[name])
            self.model.add_bool_and([~each for each in lost])
        self._temporaries(uses, through - read, through | read)
        self._temporaries(defs, through, through)

    def _temporaries(self, operands: list[Operand], others: set[str], present: set[str]) -> None:
        """An operand needs a register at its instruction, even if its value lives elsewhere."""
        if any(operand.within for operand in operands):
            classes = (self.function.value_named[o.value].register_class for o in operands)
            places = [
                self._choice(self.machine.allowed(c, o.within))
                for c, o in zip(classes, operands, strict=True)
            ]
            named = list(zip((operand.value for operand in operands), places, strict=True))
            for name, place in named:
                for other in sorted(present - {name}):
                    self._differ(place, self.home[other])
            for (one, place), (other, other_place) in combinations(named, 2):
                if one != other:
                    self._differ(place, other_place)
            return
        # Where any register will do, it is enough to count them, which is kinder to the solver.
        names = {operand.value for operand in operands}
        for file in sorted({self.file[name] for name in names}):
            held = [1 - self.spilled[name] for name in sorted(others) if self.file[name] == file]
            needed = sum(self.file[name] == file for name in names)
            if len(held) + needed > sum(register not in self.saved for register in file):
                self.model.add(sum(held) + needed <= sum(self.saved.get(r, 1) for r in file))

    def _prices(self, name: str) -> tuple[int, int]:
        register_class = self.function.value_named[name].register_class
        transfer = self.machine.class_named[register_class].transfers[0]
        return transfer.load, transfer.store
