"""The target's verbs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from minspill.frontends.mir import riscv
from minspill.frontends.mir.greedy import counted
from minspill.frontends.mir.lowering import Lowered, lower
from minspill.frontends.mir.module import Module
from minspill.frontends.mir.syntax import MirFile, read_mir
from minspill.frontends.mir.toolchain import PARTLY_ALLOCATED, has_landing_pads
from minspill.frontends.mir.writer import write_function
from minspill.frontends.target import Diagnostic, Incumbent, Refusal, Solved, Source, Target
from minspill.ir.errors import InputError, Location
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.ir.program.function import Function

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
                    lowered[function.name] = _unallocated(
                        lower(function, module.subtarget(function), load_price)
                    )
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

    def write(self, source: Source[Syntax], solved: Sequence[Solved], options: Options) -> str:
        """A function that was not allocated is left as it was, for LLVM's own allocator."""
        file, lowered = source.syntax.file, source.syntax.lowered
        for function in file.functions:
            if has_landing_pads(function.text):
                cause = f"{function.name} catches exceptions, and llc cannot finish such MIR"
                raise InputError(function.location, cause)
        written = {
            each.problem.name: write_function(lowered[each.problem.name], each.problem, each.answer)
            for each in solved
        }
        documents = [written.get(function.name, function.text) for function in file.functions]
        notice = "" if len(written) == len(documents) else PARTLY_ALLOCATED
        return notice + file.preamble + "".join(documents)

    def baselines(
        self, source: Source[Syntax], problems: Sequence[Problem], options: Options
    ) -> Mapping[str, Sequence[Incumbent]]:
        path = options.settings.get("baseline")
        if not path:
            return {}
        greedy = {each.name: each for each in read_mir(Path(str(path))).functions}
        found = {}
        for problem in problems:
            assert isinstance(problem, Function)
            if problem.name not in greedy:
                cause = f"it has no function {problem.name}, so it was made from another input"
                raise InputError(Location(str(path)), cause)
            lowered = source.syntax.lowered[problem.name]
            found[problem.name] = [counted(lowered, problem, greedy[problem.name], options)]
        return found


def _unallocated(lowered: Lowered) -> Lowered:
    source = lowered.source
    if source.spill_slots or source.scalar("noVRegs") == "true":
        cause = "it is already allocated; make the file with `llc -stop-before=greedy,1`"
        raise InputError(source.location, cause)
    return lowered
