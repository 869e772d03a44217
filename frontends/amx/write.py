"""Write allocations back into the module, as IR that an unmodified llc compiles."""

import re
from collections.abc import Sequence

from minspill.frontends.amx import lower
from minspill.frontends.amx.emit import Emitter, Preamble
from minspill.frontends.amx.lower import Lowered, Step
from minspill.frontends.amx.syntax import BasicBlock, Module, Statement, renamed, split
from minspill.ir.errors import InternalError
from minspill.ir.program.allocation import (
    Allocation,
    Configure,
    Gap,
    Load,
    Place,
    Recompute,
    Shuffle,
    Slot,
    Store,
)
from minspill.ir.walks import reachable

_TILE_TYPE = re.compile(r"(?:x86_amx|<\d+ x \w+>) poison")


def write_module(module: Module, allocated: Sequence[tuple[Lowered, Allocation]]) -> str:
    preamble = Preamble(module)
    bodies = {
        lowered.flow.definition: _Writer(lowered, allocation, Emitter(preamble)).run()
        for lowered, allocation in allocated
    }
    text = module.text_with(bodies)
    added = preamble.lines()
    return "\n".join([text.removesuffix("\n"), "", *added, ""]) if added else text


class _Writer:
    def __init__(self, lowered: Lowered, allocation: Allocation, emitter: Emitter) -> None:
        self.lowered = lowered
        self.flow = lowered.flow
        self.allocation = allocation
        self.out = emitter
        self.before: dict[Statement, list[str]] = {}
        self.on_edge: dict[tuple[str, str], list[str]] = {}
        self.vectors: dict[Statement, dict[str, str]] = {}  # the new names of exported tiles
        self.dead = {
            statement
            for block in self.flow.definition.blocks
            if block.label not in self.flow.blocks
            for statement in block.statements
            if "x86_amx" in statement.rest and not statement.is_debug
        }
        results = (statement.result for statement in self.dead if statement.result)
        self.gone = dict.fromkeys([*lowered.tiles.virtual, *results], "poison")

    def run(self) -> list[str]:
        for name in self.lowered.function.block_named:
            self.emit_block(name)
        self.emit_releases()
        splits = self.place_edge_code()
        definition = self.flow.definition
        lines = [definition.header]
        for block in definition.blocks:
            code = [line for each in block.statements for line in self.rewrite(block, each, splits)]
            if block is definition.blocks[0]:
                allocas = sorted(self.out.allocas.items())
                code[:0] = [f"{name} = alloca [{size} x i8], align 64" for name, size in allocas]
            lines += _labelled(block.label, code)
            for target in self.flow.successors[block.label]:
                if label := splits.get((block.label, target)):
                    code = [*self.on_edge[block.label, target], f"br label %{target}"]
                    lines += _labelled(label[1:], code)
        return [*lines[:-1], "}"]

    # New code

    def go_before(self, statement: Statement) -> None:
        self.out.lines = self.before.setdefault(statement, [])
        self.out.debug_location = statement.attachment("dbg")

    def go_on_edge(self, source: str, target: str) -> None:
        self.out.lines = self.on_edge.setdefault((source, target), [])
        self.out.debug_location = self.flow.blocks[source].terminator.attachment("dbg")

    def emit_block(self, name: str) -> None:
        """Blocks come in order, so the code of one on an edge follows that edge's own."""
        edge = self.lowered.edge_blocks.get(name)
        steps = self.lowered.steps[name]
        if edge:
            self.go_on_edge(*edge)
        for position, step in enumerate(steps):
            if not edge:
                self.go_before(step.before)
            self.emit_edits(Gap(name, position))
            if (places := self.allocation.operands[name][position]) is not None:
                self.emit_step(step, places)
        if not edge:
            self.go_before(self.last_open(self.flow.blocks[name]))
        self.emit_edits(Gap(name, len(steps)))
        for position, target in enumerate(edge[1:] if edge else self.flow.successors[name]):
            self.go_on_edge(edge[0] if edge else name, target)
            self.emit_edits(Gap(name, position, on_edge=True))

    def emit_edits(self, gap: Gap) -> None:
        for edit in self.allocation.edits.get(gap, ()):
            match edit:
                case Load(_, slot, register):
                    self.out.load(register, slot)
                case Store(_, register, slot):
                    self.out.store(register, slot)
                case Recompute(_, key, register):
                    self.emit_step(self.lowered.recipes[key], (register,))
                case Configure(shapes):
                    self.out.configure({r: self.lowered.shapes[symbol] for r, symbol in shapes})
                case Shuffle(moves) if moves:
                    raise InternalError("tiles cannot be moved")

    def emit_step(self, step: Step, places: tuple[Place, ...]) -> None:
        out = self.out
        match step.instruction.opcode, places:
            case lower.CALL | lower.WRITE | lower.SHAPE, _:
                pass
            case lower.WIDEN, (Slot() as slot, str(register)):
                out.statement(f"store <256 x i32> zeroinitializer, {out.pointer(slot)}, align 64")
                out.store(register, slot)
            case lower.NARROW, (str(register), Slot() as slot):
                out.load(register, slot)
            case lower.IMPORT, (Slot() as slot,):
                out.statement(f"store {' '.join(step.text)}, {out.pointer(slot)}, align 64")
            case lower.EXPORT, (Slot() as slot,):
                vector_type, name = step.text
                vector = out.compute(f"load {vector_type}, {out.pointer(slot)}, align 64")
                self.vectors.setdefault(step.before, {})[name] = vector
            case intrinsic, _:
                tied = step.instruction.operands[0].tied is not None
                out.call(intrinsic, *map(str, places[tied:]), *step.text)

    def last_open(self, block: BasicBlock) -> Statement:
        """The last statement that code may go before: nothing may follow a `musttail` call."""
        tail_calls = (each for each in block.statements if "musttail call" in each.text)
        return next(tail_calls, block.terminator)

    def emit_releases(self) -> None:
        function, edits = self.lowered.function, self.allocation.edits
        starts = (
            function.block_named[gap.block].edges[gap.position].target if gap.on_edge else gap.block
            for gap in edits
            if any(isinstance(edit, Configure) for edit in edits[gap])
        )
        for name in reachable(starts, lambda b: (e.target for e in function.block_named[b].edges)):
            block = self.flow.blocks.get(name)
            if block and block.terminator.opcode in ("ret", "resume"):
                self.go_before(self.last_open(block))
                self.out.call("tilerelease")

    def place_edge_code(self) -> dict[tuple[str, str], str]:
        """Move it to the end of a block that has no other edge. Name a new block for the rest."""
        splits = {}
        for (source, target), code in self.on_edge.items():
            branch = self.flow.blocks[source].terminator
            if branch.opcode == "br" and len(branch.targets) == 1:
                self.before.setdefault(branch, []).extend(code)
            elif code:
                splits[source, target] = self.out.fresh("edge")
        return splits

    # Old code

    def rewrite(
        self, block: BasicBlock, statement: Statement, splits: dict[tuple[str, str], str]
    ) -> list[str]:
        code = self.before.get(statement, [])
        is_tile_code = statement in self.lowered.tiles.operations or statement in self.dead
        if is_tile_code or statement.result in self.gone:
            return code
        text, names = statement.text, self.vectors.get(statement, {})
        if statement.opcode == "phi":
            text = _redirected_phi(statement, block.label, splits)
        elif statement is block.terminator:
            edges = ((block.label, target) for target in statement.targets)
            names = names | {f"%{edge[1]}": splits[edge] for edge in edges if edge in splits}
        # Only debug records and code that never runs still name tiles after the first renaming.
        text = renamed(renamed(text, names), self.gone)
        return [*code, _TILE_TYPE.sub("i8 poison", text) if statement.is_debug else text]


def _redirected_phi(phi: Statement, label: str, splits: dict[tuple[str, str], str]) -> str:
    moved = {f"%{each}": splits[each, label] for each in phi.incoming if (each, label) in splits}
    if not moved:
        return phi.text
    # A switch has an entry for each of its cases; the new block has one edge.
    head, seen, entries = phi.text.removesuffix(phi.rest), set(), []
    for entry in split(phi.rest):
        source = next((name for name in moved if renamed(entry, {name: ""}) != entry), None)
        if source is None or source not in seen:
            entries.append(renamed(entry, moved))
        seen.add(source)
    return head + ", ".join(entries)


def _labelled(label: str, code: list[str]) -> list[str]:
    return [f"{label}:", *(f"  {line}" for line in code), ""]
