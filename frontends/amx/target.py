"""The AMX target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from minspill.frontends.amx.llc import incumbents
from minspill.frontends.amx.lower import Lowered, lower
from minspill.frontends.amx.parser import parse
from minspill.frontends.amx.syntax import Module
from minspill.frontends.amx.write import write_module
from minspill.frontends.target import Incumbent, Refusal, Solved, Source, Target
from minspill.ir.errors import InputError
from minspill.ir.files import read_text
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.ir.program.function import Function

_ASSUMPTIONS = (
    "cost counts tile loads and stores beyond the source's own, and configurations",
    "a call loses every tile and the configuration",
)
_RECOMPUTING = (
    "tilezero is free",
    "a load may be delayed or repeated while nothing may have written its source",
)
_RUN_TIME_SHAPES = ("the source's shapes are legal wherever it uses them, and its loops end",)


@dataclass(frozen=True)
class Syntax:
    module: Module
    functions: Mapping[str, Lowered]


class AmxTarget(Target[Syntax]):
    def read(self, path: Path, options: Options) -> Source[Syntax]:
        module = parse(read_text(path), str(path))
        functions, refusals = {}, []
        for definition in module.with_tiles:
            if options.function in (None, definition.name):
                try:
                    functions[definition.name] = lower(module, definition, options)
                except InputError as error:
                    refusals.append(Refusal(definition.name, error))
        varies = any(shape.inputs for f in functions.values() for shape in f.shapes.values())
        return Source(
            tuple(each.function for each in functions.values()),
            Syntax(module, functions),
            tuple(refusals),
            tuple(dict.fromkeys(warning for f in functions.values() for warning in f.warnings)),
            _ASSUMPTIONS
            + (_RECOMPUTING if options.remat and options.spill else ())
            + (_RUN_TIME_SHAPES if varies else ()),
        )

    def write(self, source: Source[Syntax], solved: Sequence[Solved], options: Options) -> str:
        functions = source.syntax.functions
        allocated = [(functions[each.problem.name], each.answer) for each in solved]
        return write_module(source.syntax.module, allocated)

    def baselines(
        self, source: Source[Syntax], problems: Sequence[Problem], options: Options
    ) -> Mapping[str, Sequence[Incumbent]]:
        module, functions = source.syntax.module, source.syntax.functions
        return {
            each.name: incumbents(module, functions[each.name], each, options)
            for each in problems
            if isinstance(each, Function)
        }
