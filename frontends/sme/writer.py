"""An allocated function as MLIR: intrinsics with tile numbers, and no value of a tile type."""

import re
from collections.abc import Sequence

from minspill.frontends.sme.code import Code, block_header, generic_op, successor
from minspill.frontends.sme.flow import BRANCHES, Jump
from minspill.frontends.sme.generic import Block, Op
from minspill.frontends.sme.lift import Kernel, block_name
from minspill.frontends.sme.lowering import lower
from minspill.frontends.sme.ops import Usage, has_tiles, shared_za
from minspill.frontends.sme.slice_loops import unfolded
from minspill.frontends.sme.spills import Spills
from minspill.frontends.sme.text import Malformed
from minspill.frontends.sme.tiles import tile_type
from minspill.ir.program.allocation import Allocation, Edit, Gap, Place, Store

_STREAMING = re.compile(r"\b(arm_(locally_)?streaming|aarch64_pstate_sm_(enabled|body))\b")
_NEW_ZA = re.compile(r"\b(arm|aarch64)_new_za\b")


def write_function(kernel: Kernel, allocation: Allocation) -> list[str]:
    """The lines of the function. Raises `Malformed` for what has no written form."""
    _refuse_unknown(kernel)
    return _Writer(kernel, unfolded(kernel.problem, kernel.slice_loops, allocation)).function()


def _refuse_unknown(kernel: Kernel) -> None:
    for argument in kernel.body.blocks[0].arguments:
        if tile_type(argument.type):
            cause = "it has a tile argument, and no calling convention passes tiles"
            raise Malformed(argument.at, cause)
    for block in kernel.body.blocks:
        for op in block.ops:
            if op in kernel.tile_ops or op.name in BRANCHES or not has_tiles(op):
                continue
            cause = f"{op.name} on a tile has no SME instruction"
            if op.name.startswith("func."):
                cause = f"{op.name} passes a tile, and no calling convention does that"
            elif op.name.startswith(("vector.", "arith.")):
                cause += "; -convert-vector-to-arm-sme or -convert-arith-to-arm-sme may give it one"
            raise Malformed(op.at, cause)


def _scalar_arguments(block: Block) -> list[tuple[str, str]]:
    return [(each.name, each.type) for each in block.arguments if not tile_type(each.type)]


def _passed(jump: Jump) -> list[tuple[str, str]]:
    pairs = zip(jump.arguments, jump.target.arguments, strict=True)
    return [(name, each.type) for name, each in pairs if not tile_type(each.type)]


def _array(numbers: Sequence[int]) -> str:
    return f"array<i32: {', '.join(map(str, numbers))}>" if numbers else "array<i32>"


class _Writer:
    def __init__(self, kernel: Kernel, allocation: Allocation) -> None:
        self.kernel = kernel
        self.allocation = allocation
        self.code = Code(kernel.op.text)
        self.spills = Spills(self.code, kernel.storage)

    def function(self) -> list[str]:
        op, code, (entry, *others) = self.kernel.op, self.code, self.kernel.body.blocks
        self.block(entry)
        for block in others:
            code.label(block.label, _scalar_arguments(block))
            self.block(block)
        declared = f"{op.properties} {op.discardable}"
        attributes = [op.discardable.strip()] if op.discardable.strip() else []
        if not _STREAMING.search(declared):
            attributes.append("arm_locally_streaming")
        if not (_NEW_ZA.search(declared) or shared_za(op)):
            attributes.append("arm_new_za")
        return [
            f'"func.func"() <{{{op.properties}}}> ({{' if op.properties else '"func.func"() ({',
            block_header(entry.label or code.fresh("^"), _scalar_arguments(entry)),
            *self.spills.allocation(),
            *code.prologue,
            *code.lines,
            f"}}) {{{', '.join(attributes)}}} : () -> ()",
        ]

    def edits(self, block: Block, position: int, on_edge: bool = False) -> Sequence[Edit]:
        return self.allocation.edits.get(Gap(block_name(block), position, on_edge), ())

    def block(self, block: Block) -> None:
        """Code goes as late as its gap allows, and before the terminator."""
        modelled = self.kernel.problem.block_named.get(block_name(block))
        jumps = self.kernel.body.jumps[block]
        done = 0
        pending: list[Edit] = []
        for op in block.ops[:-1] if jumps else block.ops:
            positions = self.kernel.positions[op]
            if positions:
                pending += (edit for at in positions for edit in self.edits(block, at))
                if not self.can_wait(pending, block, positions):
                    self.spills.emit(pending)
                    pending = []
                done = positions.stop
            self.op(op, block)
        if not jumps:
            return
        last = len(modelled.instructions) if modelled else -1
        closing = [edit for at in range(done, last + 1) for edit in self.edits(block, at)]
        on_edges = [self.edits(block, index, on_edge=True) for index in range(len(jumps))]
        if modelled and len(modelled.edges) == 1:
            closing += on_edges[0]
            on_edges[0] = ()
        self.spills.emit([*pending, *closing])
        self.branch(block.ops[-1], jumps, on_edges)

    def can_wait(self, edits: list[Edit], block: Block, positions: range) -> bool:
        """Stores pass ops that leave their places alone, to share a loop with later transfers."""
        problem, name = self.kernel.problem, block_name(block)
        stores = [edit for edit in edits if isinstance(edit, Store)]
        touched: set[Place] = set()
        for at in positions:
            touched.update(problem.block_named[name].instructions[at].clobbers)
            touched.update(self.allocation.operands[name][at] or ())
        overlapping = problem.machine.overlapping
        return len(stores) == len(edits) and all(
            touched.isdisjoint([each.slot, *overlapping[each.register]]) for each in stores
        )

    def op(self, op: Op, block: Block) -> None:
        known = self.kernel.tile_ops.get(op)
        if not known:
            self.code.emit(op.source)
        elif known.usage not in (Usage.UNDEFINED, Usage.COPY):
            name, position = block_name(block), self.kernel.positions[op][-1]
            if places := self.allocation.operands[name][position]:
                instruction = self.kernel.problem.block_named[name].instructions[position]
                place = self.spills.place(instruction.operands[0].value, places[0])
                lower(known, place, self.kernel.body)

    def branch(self, op: Op, jumps: list[Jump], on_edges: list[Sequence[Edit]]) -> None:
        """A jump that needs code goes through a block of its own."""
        code = self.code
        ways = [
            (code.fresh("^"), []) if edits else (jump.target.label, _passed(jump))
            for jump, edits in zip(jumps, on_edges, strict=True)
        ]
        attributes = dict(op.attributes)
        sizes = [len(arguments) for _, arguments in ways]
        if op.name != "cf.br":
            attributes["operandSegmentSizes"] = _array([1, sizes[0], sum(sizes[1:])])
        if op.name == "cf.switch":
            attributes["case_operand_segments"] = _array(sizes[1:])
        operands = list(zip(op.operands, op.operand_types, strict=True))[: BRANCHES[op.name]]
        operands += [argument for _, arguments in ways for argument in arguments]
        details = f"[{', '.join(label for label, _ in ways)}]"
        if listed := [f"{key} = {value}" if value else key for key, value in attributes.items()]:
            details += f" {{{', '.join(listed)}}}"
        code.emit(generic_op(op.name, operands, details))
        for jump, edits, (label, _) in zip(jumps, on_edges, ways, strict=True):
            if edits:
                code.label(label)
                self.spills.emit(edits)
                code.emit(f"cf.br {successor(jump.target.label, _passed(jump))}")
