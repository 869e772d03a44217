"""The target's verbs."""

from dataclasses import dataclass
from pathlib import Path

from minspill.frontends.mir import riscv
from minspill.frontends.mir.lowering import Lowered, lower
from minspill.frontends.mir.module import Module
from minspill.frontends.mir.syntax import MirFile, read_mir
from minspill.frontends.target import Diagnostic, Refusal, Source, Target
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options

ASSUMPTIONS = (
    "Constants, addresses and loads of immutable stack arguments may be recomputed; "
    "nothing that reads a register may.",
    "A callee-saved register costs one store and one load for each call of the function, "
    "wherever LLVM later places them.",
)


@dataclass(frozen=True)
class Syntax:
    file: MirFile
    lowered: dict[str, Lowered]


class MirTarget(Target[Syntax]):
    def read(self, path: Path, options: Options) -> Source[Syntax]:
        file = read_mir(path)
        module = Module(file.preamble)
        load_price = (options.weights or riscv.PRICES).load
        lowered, refusals = {}, []
        for function in file.functions:
            if options.function in (None, function.name):
                try:
                    lowered[function.name] = lower(function, module.subtarget(function), load_price)
                except InputError as error:
                    refusals.append(Refusal(function.name, error))
        unknown = Diagnostic(Location(str(path)), "no target triple; taking it to be riscv64")
        return Source(
            tuple(each.function for each in lowered.values()),
            Syntax(file, lowered),
            tuple(refusals),
            () if module.triple else (unknown,),
            ASSUMPTIONS,
        )
