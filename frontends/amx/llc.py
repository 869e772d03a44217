"""What llc does with the same function, priced with the same weights and frequencies.

llc is stopped once tile copies have become loads and stores. Its blocks still bear the names of
the input's then, and those that it added run as often as the edges that they lie on.
"""

import re
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field

from minspill.frontends.amx.intrinsics import LOADS, STORE
from minspill.frontends.amx.lower import Lowered
from minspill.frontends.amx.syntax import Definition, Module, renamed
from minspill.frontends.target import Incumbent
from minspill.frontends.tools import find_tool, run_tool
from minspill.ir.options import Options
from minspill.ir.program.function import Function
from minspill.ir.walks import reachable

_LEVELS = {"llvm-greedy": "-O2", "llvm-fast": "-O0"}
_FEATURES = "+amx-tile,+amx-int8,+amx-bf16,+amx-fp16,+amx-complex"
_PATIENCE = 60
_LABEL = "minspill."
_BLOCK = re.compile(rf"bb\.(\d+)(?:\.{_LABEL}(\d+)(?=[: ]))?")
_OPCODE = re.compile(r"(?:.* = )?(?:[a-z][\w-]* )*([A-Z]\w+)")
_KINDS = {
    "load": re.compile("P?TILELOADD"),
    "store": re.compile("P?TILESTORED"),
    "configuration": re.compile("P?LDTILECFG"),
    "dot product": re.compile("PT(DP|CMM)"),
    "zero": re.compile("PTILEZERO"),
    "call": re.compile("CALL"),
}


class _Failed(Exception):
    """llc gave no code, or code that faults."""


@dataclass
class _MachineBlock:
    source: str | None  # the input's block of the same name
    successors: list[str] = field(default_factory=list)
    code: list[tuple[str, str]] = field(default_factory=list)  # each with its kind first


def incumbents(
    module: Module, lowered: Lowered, function: Function, options: Options
) -> list[Incumbent]:
    """Empty where llc is not installed."""
    llc = find_tool("llc", options)
    if llc is None:
        return []
    definition = lowered.flow.definition
    text = _alone(module, definition)
    results = []
    for name, level in _LEVELS.items():
        command, start = [llc, level, *_target_flags(text)], time.perf_counter()
        try:
            _compile(command, text)  # it may yet crash in a later pass
            seconds = time.perf_counter() - start
            mir = _compile([*command, "-stop-after=x86-lower-tile-copy"], text)
            blocks = _machine_blocks(mir, definition)
            _reject_faults(blocks)
        except _Failed as failure:
            results.append(Incumbent(name, detail=f"llc {level}: {failure}"))
            continue
        cost, counts = _price(blocks, function)
        stored = (line for each in blocks.values() for kind, line in each.code if kind == "store")
        slots = len({slot for line in stored for slot in re.findall(r"into (%stack\.\d+)", line)})
        detail = f"llc {level}: {counts}"
        cost = slots if options.minimize == "values" else cost
        results.append(Incumbent(name, cost=cost, spills=slots, seconds=seconds, detail=detail))
    return results


def _alone(module: Module, definition: Definition) -> str:
    """The module with this function's blocks named, and no other that could fail in its stead."""
    bodies = {other: [other.header, "unreachable", "}"] for other in module.with_tiles}
    names = {f"%{each.label}": f"%{_LABEL}{n}" for n, each in enumerate(definition.blocks)}
    lines = [definition.header]
    for number, block in enumerate(definition.blocks):
        lines += [f"{_LABEL}{number}:", *(renamed(s.text, names) for s in block.statements)]
    return module.text_with(bodies | {definition: [*lines, "}"]})


def _target_flags(text: str) -> list[str]:
    triple = [] if "target triple" in text else ["-mtriple=x86_64-unknown-unknown"]
    return [*triple, f"-mattr={_FEATURES}", "-relocation-model=pic"]


def _compile(command: list[str], text: str) -> str:
    try:
        done = run_tool(command[0], [*command[1:], "-disable-symbolication"], text, _PATIENCE)
    except subprocess.TimeoutExpired:
        raise _Failed(f"gave no answer in {_PATIENCE} s") from None
    if unread := re.search(r"<stdin>:\d+:\d+: error: (.*)", done.stderr):
        cause = f"{command[0]} cannot read this IR ({unread[1]})"
        raise _Failed(f"not tried, since {cause}; name one as new as your clang with --llc")
    if done.returncode:
        errors = re.findall(r"(?:error|ERROR): (?:<unknown>:0:0: )?(.*)", done.stderr)
        passes = re.findall(r"Running pass '([^']*)'", done.stderr)
        raise _Failed(errors[0] if errors else f"crashed in {passes[-1] if passes else 'llc'}")
    return done.stdout


def _machine_blocks(mir: str, definition: Definition) -> dict[str, _MachineBlock]:
    documents = mir.split("\n---")
    body = next((d for d in documents if f"bb.0.{_LABEL}" in d), "").partition("\nbody:")[2]
    blocks: dict[str, _MachineBlock] = {}
    block = _MachineBlock(None)
    for line in map(str.strip, body.split("\n")):
        if start := _BLOCK.match(line):
            source = definition.blocks[int(start[2])].label if start[2] else None
            block = blocks[start[1]] = _MachineBlock(source)
        elif line.startswith("successors:"):
            block.successors = re.findall(r"%bb\.(\d+)", line)
        elif opcode := _OPCODE.match(line):
            block.code += [(kind, line) for kind, name in _KINDS.items() if name.match(opcode[1])]
    if not blocks:
        raise _Failed("its machine IR does not have this function")
    return blocks


def _reject_faults(blocks: dict[str, _MachineBlock]) -> None:
    """Two faults that llc makes silently and that show without running the code."""

    def through_empty(number: str) -> list[str]:
        return [] if blocks[number].code else blocks[number].successors

    for number in reachable([next(iter(blocks))], through_empty):
        for kind, _ in blocks[number].code[:1]:
            if kind not in ("configuration", "call"):
                raise _Failed(f"its code can reach a tile {kind} with no configuration, and fault")
    for block in blocks.values():
        for kind, line in block.code:
            if kind == "dot product" and len(set(re.findall(r"\$tmm\d", line))) < 3:
                raise _Failed("its code names one tile twice in a dot product, which faults")


def _price(blocks: dict[str, _MachineBlock], function: Function) -> tuple[int, str]:
    """The cost beyond the source's own loads and stores, and the static counts in words."""
    transfer = function.machine.classes[0].transfers[0]
    prices = {"load": transfer.load, "store": transfer.store}
    prices["configuration"] = function.machine.configure_cost
    frequencies = _frequencies(blocks, function)
    counted = [
        (kind, 1, frequencies[number]) for number, each in blocks.items() for kind, _ in each.code
    ]
    counted += [
        ("store" if instruction.opcode == STORE else "load", -1, block.frequency)
        for block in function.blocks
        for instruction in block.instructions
        if instruction.opcode in (STORE, *LOADS)
    ]
    static: Counter[str] = Counter()
    for kind, sign, _ in counted:
        static[kind] += sign
    cost = sum(prices.get(kind, 0) * sign * frequency for kind, sign, frequency in counted)
    words = "{load} more loads, {store} more stores, {configuration} configurations"
    return cost, words.format_map(static)


def _frequencies(blocks: dict[str, _MachineBlock], function: Function) -> dict[str, int]:
    named = function.block_named
    if all(block.frequency == 1 for block in function.blocks):
        return dict.fromkeys(blocks, 1)
    kept = {block.source for block in blocks.values() if block.source}
    flows: dict[str, Counter[str]] = {}
    frequencies = {
        n: named[each.source].frequency if each.source else 0 for n, each in blocks.items()
    }

    def through_added(number: str) -> list[str]:
        return [] if blocks[number].source else blocks[number].successors

    for block in blocks.values():
        for added in reachable(block.successors, through_added) if block.source else ():
            if block.source and not blocks[added].source:
                if block.source not in flows:
                    flows[block.source] = _flows_from(function, block.source, kept)
                ends = {blocks[each].source for each in reachable([added], through_added)}
                frequencies[added] += sum(flows[block.source][end] for end in ends if end)
    return frequencies


def _flows_from(function: Function, source: str, kept: set[str]) -> Counter[str]:
    """How often each kept block is the next kept one to run after `source`."""
    flows: Counter[str] = Counter()
    pending = [(e.target, e.frequency, {source}) for e in function.block_named[source].edges]
    while pending:
        name, count, seen = pending.pop()
        block = function.block_named[name]
        if name in kept:
            flows[name] += count
        elif name not in seen and count:
            pending += [
                (edge.target, count * edge.frequency // block.frequency, seen | {name})
                for edge in block.edges
            ]
    return flows
