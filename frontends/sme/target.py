"""The target for Arm SME tiles in MLIR."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from minspill.frontends.sme import linear_scan
from minspill.frontends.sme.generic import Op
from minspill.frontends.sme.lift import Kernel, lift
from minspill.frontends.sme.ops import has_tiles, holds_tiles, is_call, shared_za, value_types
from minspill.frontends.sme.reader import FUNCTION, read_chunks
from minspill.frontends.sme.text import Malformed, SourceText
from minspill.frontends.sme.tiles import assumed_svl, machine, needs_legalizing
from minspill.frontends.sme.writer import write_function
from minspill.frontends.target import Diagnostic, Incumbent, Refusal, Solved, Source, Target
from minspill.frontends.tools import find_tool
from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.ir.options import Options
from minspill.ir.problem import Problem
from minspill.ir.program.function import Block, Function

_LEGALIZE = "is not one tile; run -arm-sme-vector-legalization and -convert-vector-to-arm-sme first"


@dataclass(frozen=True)
class Module:
    text: SourceText
    kernels: dict[str, Kernel]  # functions without tiles have none, and are never rewritten


class Sme(Target[Module]):
    def read(self, path: Path, options: Options) -> Source[Module]:
        svl = assumed_svl(options)
        text = SourceText(str(path), read_text(path))
        module = Module(text, {})
        problems, refusals, warnings = [], [], []
        for name, function, sharing in _functions(text, options):
            if options.function not in (None, name):
                continue
            try:
                if any(map(has_tiles, function.walk())):
                    _refuse_unsafe(function, sharing)
                    module.kernels[name] = lift(name, function, text, options)
                    problems.append(module.kernels[name].problem)
                else:
                    location = text.location(function.at)
                    blocks = (Block("entry", location=location),)
                    problems.append(Function(name, machine(svl), (), blocks, location=location))
                    if fault := _unlegalized(function):
                        warnings.append(Diagnostic(text.location(fault.at), fault.cause))
            except Malformed as fault:
                refusals.append(Refusal(name, text.error(fault.at, fault.cause)))
        assumptions = (
            f"costs count the slices moved to and from slots, with {svl}-bit streaming vectors",
            "zeroing a tile is free; a tile is copied through a slot; a call overwrites all of ZA",
        )
        return Source(tuple(problems), module, tuple(refusals), tuple(warnings), assumptions)

    def write(self, source: Source[Module], solved: Sequence[Solved], options: Options) -> str:
        """The user's own text, with only the functions that have tiles replaced."""
        text, kernels = source.syntax.text, source.syntax.kernels
        answers = {each.problem.name: each.answer for each in solved}
        pieces, done = [], 0
        for name in filter(answers.__contains__, kernels):
            start = kernels[name].op.at
            try:
                lines = write_function(kernels[name], answers[name])
            except Malformed as fault:
                raise text.error(fault.at, f"cannot write {name}: {fault.cause}") from None
            margin = re.sub(
                r"\S.*", "", text.original[text.original.rfind("\n", 0, start) + 1 : start]
            )
            pieces += [text.original[done:start], f"\n{margin}".join(lines)]
            done = text.function_end(start)
        return "".join([*pieces, text.original[done:]])

    def baselines(
        self, source: Source[Module], problems: Sequence[Problem], options: Options
    ) -> Mapping[str, Sequence[Incumbent]]:
        module = source.syntax
        kernels = [
            (module.kernels[each.name], each)
            for each in problems
            if isinstance(each, Function) and each.name in module.kernels
        ]
        if not kernels or not (mlir_opt := find_tool("mlir-opt", options)):
            return {}
        found = linear_scan.incumbents(mlir_opt, module.text, kernels, options)
        return {name: [incumbent] for name, incumbent in found.items()}


def _functions(text: SourceText, options: Options) -> Iterator[tuple[str, Op, dict[str, str]]]:
    """Each function that has a body, with the symbols of its chunk that share ZA.

    A name that occurs again gets a number: `kernel`, `kernel#2`.
    """
    chunks = read_chunks(text, options)
    if not any(chunks):
        raise InputError(Location(text.file), "there is no MLIR in this file")
    seen: Counter[str] = Counter()
    for chunk in chunks:
        ops = [op for top in chunk for op in _outside_functions(top)]
        sharing = {_symbol(op, "sym_name"): way for op in ops if (way := shared_za(op))}
        for op in ops:
            if op.name != FUNCTION:
                if has_tiles(op):
                    raise text.error(op.at, f"{op.name} uses a tile outside any {FUNCTION}")
            elif op.regions and op.regions[0]:
                name = _symbol(op, "sym_name") or FUNCTION
                seen[name] += 1
                yield name if seen[name] == 1 else f"{name}#{seen[name]}", op, sharing


def _outside_functions(op: Op) -> Iterator[Op]:
    yield op
    for child in op.children() if op.name != FUNCTION else ():
        yield from _outside_functions(child)


def _symbol(op: Op, key: str) -> str:
    return op.attributes.get(key, "").removeprefix("@").strip('"')


def _unlegalized(function: Op) -> Malformed | None:
    types = ((op, kind) for op in function.walk() for kind in value_types(op))
    return next(
        (Malformed(op.at, f"{t} {_LEGALIZE}") for op, t in types if needs_legalizing(t)), None
    )


def _refuse_unsafe(function: Op, sharing: Mapping[str, str]) -> None:
    """Nothing but the function's own tile values may hold a part of ZA."""
    if "preserves" in (way := shared_za(function) or ""):
        raise Malformed(function.at, f"a function that is {way} cannot use tiles")
    if fault := _unlegalized(function):
        raise fault
    for op in function.children():
        if op.regions and holds_tiles(op):
            way = "-convert-vector-to-arm-sme" if op.name == "vector.mask" else "lowering it"
            cause = f"{op.name} uses tiles inside a region; remove the region by {way}"
            raise Malformed(op.at, cause)
    for op in function.walk():
        if op.name.startswith("arm_sme.intr.") and ".cnts" not in op.name:
            raise Malformed(
                op.at, f"{op.name} uses ZA directly, among tiles that have no number yet"
            )
        if is_call(op) and (callee := _symbol(op, "callee")) in sharing:
            cause = f"@{callee} shares ZA ({sharing[callee]}), so no tile is safe across this call"
            raise Malformed(op.at, cause)
