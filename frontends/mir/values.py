"""The values that a function's registers stand for.

Every virtual register is a value. So is each live range of a physical register, which is fixed
only where a call, a return or the entry needs it. Copies between values then need no code of
their own, and the solver decides which moves to make.
"""

import re

from minspill.frontends.mir import riscv
from minspill.frontends.mir.flow import Flow
from minspill.frontends.mir.statement import Reg
from minspill.frontends.mir.syntax import MirFunction
from minspill.ir.errors import InputError, Location
from minspill.ir.program.function import Value

_LISTED = re.compile(r"id:\s*(\d+),\s*class:\s*(\w+)")
_OTHER_REGISTER = re.compile(r"\$(v\d+\w*|x\d+_\w+|f\d+_q)")


class Values:
    """Raises `InputError` for a register that is not modelled."""

    def __init__(self, source: MirFunction, subtarget: riscv.Subtarget, flow: Flow) -> None:
        self.subtarget = subtarget
        self.virtual: dict[str, Value] = {}
        self.others: dict[str, Value] = {}
        self.undefined: list[str] = []  # they stand for `undef` in a PHI
        self.narrow: set[str] = set()
        self.holding: dict[str, str] = {}  # each physical register's value, within a block
        # A physical register that is live between blocks is a single value.
        inner = (block for block in flow.reachable if not flow.is_entered(block))
        self.crossing = {name for block in inner for name in block.live_ins}

        lines: dict[Reg, int] = {}
        for statement in flow.statements:
            for register in statement.registers:
                lines.setdefault(register, statement.line)
        self.read = {register.name for register in lines if register.reads}
        self.classes = {r.name: r.register_class for r in lines if r.register_class}
        if any(r.name not in self.classes for r in lines if r.virtual):
            listed = _LISTED.findall(source.sections.get("registers", ""))
            self.classes.update((f"%{number}", name) for number, name in listed)
        self.files: dict[str, str] = {}  # the class of each register that is ours to allocate
        for register, line in lines.items():
            if file := self._file(register, Location(source.start.file, line)):
                self.files[register.name] = file

    def _file(self, register: Reg, location: Location) -> str | None:
        name = register.name
        if register.part or _OTHER_REGISTER.match(name):
            kind = "vector register" if name.startswith("$v") else "sub-register or pair"
            raise InputError(location, f"the {kind} {name}{register.part or ''} is not modelled")
        if not register.virtual:
            found = self.subtarget.allocatable(name)
            return found and found[1]
        declared = self.classes.get(name)
        if declared is None:
            raise InputError(location, f"{name} has no register class")
        if file := riscv.whole_class(declared):
            return file
        kind = "vector register class" if declared.startswith("v") else "register class"
        raise InputError(location, f"{name} has the {kind} {declared}, which is not modelled")

    def all(self) -> tuple[Value, ...]:
        """Virtual registers come first, so that a slot group goes by one of the user's names."""
        return (*self.virtual.values(), *self.others.values())

    def of(self, register: Reg, location: Location) -> str | None:
        """The value that an operand reads or writes, if any."""
        name = register.name
        if name not in self.files or not (register.writes or register.reads):
            return None
        if name in self.virtual:
            return name
        if register.virtual or name in self.crossing:
            table = self.virtual if register.virtual else self.others
            table.setdefault(name, Value(name, self.files[name], location=location))
            return name
        if register.writes:
            self.holding[name] = fresh = f"{name}.{len(self.others)}"
            self.others[fresh] = Value(fresh, self.files[name], location=location)
        elif name not in self.holding:
            cause = f"{name} is read here, but is neither written before nor among the liveins"
            raise InputError(location, cause)
        return self.holding[name]

    def undefined_like(self, register: Reg, location: Location) -> str:
        name = f"undef.{self.files[register.name]}"
        if name not in self.others:
            self.others[name] = Value(name, self.files[register.name], location=location)
            self.undefined.append(name)
        return name

    def within(self, register: Reg) -> str | None:
        """The one register, or the narrow class, that an operand is spelled with."""
        if not register.virtual:
            return riscv.bare(register.name)
        declared = self.classes[register.name]
        if declared in riscv.FILES:
            return None
        self.narrow.add(declared)
        return declared
