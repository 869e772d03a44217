"""Turns a fused reduction into the statements that MIGraphX's code generator would emit."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from minspill.frontends.buffers.listing import Instruction, Module, Program, undefined
from minspill.frontends.buffers.shapes import Tensor
from minspill.ir.errors import InputError
from minspill.ir.ordering.problem import Element, Operation, Ordering

REDUCTIONS = {
    "reduce_sum": "op::sum{}, 0",
    "reduce_mean": "op::sum{}, 0",
    "reduce_max": "op::max{}, lowest{}",
    "reduce_min": "op::min{}, highest{}",
    "reduce_prod": "op::product{}, 1",
    "reduce_any": "op::logical_or{}, false",
    "reduce_all": "op::logical_and{}, true",
    "argmin": "op::argmin{}, highest{}",
    "argmax": "op::argmax{}, lowest{}",
}
_NEVER_MERGED = {"reduce_mean", "argmin", "argmax"}
_FUSED = ("fused_reduce", "split_fused_reduce")
_CAVEAT = "MIGraphX sorts depth-first before it emits code: this gain needs that sort bypassed"
_PROVISO = (
    "only the block and subwave reduce algorithms store inner buffers; lane and block_large "
    "recompute them, and gain nothing"
)


class Role(Enum):
    PARAMETER = auto()  # read from global memory where it is used
    PRELOAD = auto()  # a buffer that holds a parameter
    INNER = auto()  # a buffer that holds a pointwise result
    LAZY = auto()  # evaluated inside its one user
    ROW = auto()  # a pointwise result with one value for each row
    REDUCTION = auto()
    ELEMENT = auto()  # one result of merged reductions
    BROADCAST = auto()
    RETURN = auto()


_STORED = {Role.PRELOAD, Role.INNER}
_FOLDED = {Role.PARAMETER, Role.LAZY, Role.ELEMENT, Role.BROADCAST}  # take no step of their own


@dataclass(frozen=True)
class Node:
    name: str
    role: Role
    operands: tuple[str, ...]
    source: Instruction

    @property
    def tensor(self) -> Tensor:
        return self.source.tensors[0]


@dataclass(frozen=True)
class Kernel:
    module: Module
    nodes: dict[str, Node]  # in emitted order
    row_lens: tuple[int, ...]

    def is_tensor(self, name: str) -> bool:
        tensor = self.nodes[name].tensor
        return not tensor.broadcast and tensor.lens != self.row_lens

    def ordering(self, keep_order: bool) -> Ordering:
        reads: dict[str, tuple[str, ...]] = {}  # the steps that reading each node reads
        operations = []
        for node in self.nodes.values():
            own = tuple(dict.fromkeys(step for name in node.operands for step in reads[name]))
            reads[node.name] = own if node.role in _FOLDED else (node.name,)
            if node.role not in _FOLDED:
                element = _element(node)
                donors = tuple(
                    name
                    for name in dict.fromkeys(node.operands)
                    if element and _element(self.nodes[name]) == element and self.is_tensor(name)
                )
                operations.append(Operation(node.name, own, element, donors, node.source.location))
        module = self.module
        return Ordering(
            module.name, tuple(operations), keep_order, _CAVEAT, module.location, _PROVISO
        )


def _element(node: Node) -> Element | None:
    return Element(node.tensor.type, node.tensor.type_size) if node.role in _STORED else None


def fused_reductions(program: Program) -> dict[str, Instruction]:
    """A call of each kernel, by the name of its module."""
    return {
        instruction.modules[0]: instruction
        for module in program.values()
        for instruction in module.instructions.values()
        if instruction.modules and _called(instruction) in _FUSED
    }


def _called(instruction: Instruction) -> str:
    if instruction.operator == "gpu::precompile_op":
        return instruction.attributes.removeprefix("op=").partition("[")[0]
    return instruction.operator


def generate(program: Program, call: Instruction) -> Kernel:
    module = program.get(call.modules[0])
    if module is None:
        cause = f"the module {call.modules[0]} is not printed; give the whole program"
        raise InputError(call.location, cause)
    nodes = _without_repeats(_preloaded(_read(module)))
    result = list(nodes)[-1]
    live = set(_depth_first(nodes, result))
    nodes = {name: node for name, node in nodes.items() if name in live}
    reductions = [node for node in nodes.values() if node.role is Role.REDUCTION]
    if not reductions:
        raise InputError(module.location, f"the result of {module.name} needs no reduction")
    nodes |= _merged(nodes, reductions)
    nodes = {name: nodes[name] for name in _depth_first(nodes, result)}
    return _classified(Kernel(module, nodes, reductions[0].tensor.lens))


def _read(module: Module) -> list[Node]:
    """Ends with the one return. Names lose the module's prefix."""
    short: dict[str, str] = {}
    nodes = []
    for instruction in module.instructions.values():
        if instruction.operator == "@comment":
            continue
        for operand in instruction.operands:
            if operand not in short:
                raise undefined(operand, instruction)
        short[instruction.name] = instruction.name.removeprefix(f"{module.name}:")
        operands = tuple(short[operand] for operand in instruction.operands)
        nodes.append(Node(short[instruction.name], _role(instruction), operands, instruction))
        if nodes[-1].role is Role.RETURN:
            return nodes
    if not nodes:
        raise InputError(module.location, f"the module {module.name} is empty")
    return [*nodes, Node("@return", Role.RETURN, (nodes[-1].name,), nodes[-1].source)]


def _role(instruction: Instruction) -> Role:
    operator, count = instruction.operator, len(instruction.operands)
    if operator == "@return" and count == 1:
        return Role.RETURN
    if operator == "@return" or len(instruction.tensors) != 1:
        cause = f"{operator} must have one result here; several are not modelled"
        raise InputError(instruction.location, cause)
    if operator == "@param":
        return Role.PARAMETER
    if operator == "pointwise" and instruction.modules:
        return Role.INNER
    if operator in REDUCTIONS and count == 1:
        return Role.REDUCTION
    if operator == "multibroadcast" and count == 1:
        return Role.BROADCAST
    raise InputError(instruction.location, f"this {operator} is not modelled in a fused reduction")


def _preloaded(nodes: list[Node]) -> Iterator[Node]:
    users = Counter(name for node in nodes for name in set(node.operands))
    for node in nodes:
        shared = node.role is Role.PARAMETER and users[node.name] > 1
        yield replace(node, role=Role.PRELOAD) if shared else node


def _without_repeats(nodes: Iterator[Node]) -> dict[str, Node]:
    """Common subexpressions are computed once."""
    first: dict[object, Node] = {}
    survivor: dict[str, str] = {}
    for node in nodes:
        operands, source = tuple(survivor[name] for name in node.operands), node.source
        key = (node.role, source.operator, source.attributes, source.modules, operands)
        survivor[node.name] = first.setdefault(key, replace(node, operands=operands)).name
    return {node.name: node for node in first.values()}


def _depth_first(nodes: dict[str, Node], result: str) -> Iterator[str]:
    """Each node after its operands, which are taken from left to right."""
    seen, path = {result}, [(result, iter(nodes[result].operands))]
    while path:
        operand = next((name for name in path[-1][1] if name not in seen), None)
        if operand is None:
            yield path.pop()[0]
        else:
            seen.add(operand)
            path.append((operand, iter(nodes[operand].operands)))


def _merged(nodes: dict[str, Node], reductions: list[Node]) -> dict[str, Node]:
    """The reductions that feed no other become one, if they are all alike."""
    candidates = {node.name for node in reductions if node.source.operator not in _NEVER_MERGED}
    feeding: set[str] = set()
    for node in reversed(nodes.values()):
        if node.name in candidates or node.name in feeding:
            feeding.update(node.operands)
    final = [node for node in reductions if node.name in candidates and node.name not in feeding]
    if len(final) < 2 or len({(node.source.operator, node.tensor.type) for node in final}) > 1:
        return {}
    name = "+".join(node.name for node in final)
    merged = replace(final[0], name=name, operands=tuple(node.operands[0] for node in final))
    elements = {node.name: replace(node, role=Role.ELEMENT, operands=(name,)) for node in final}
    return {name: merged, **elements}


def _classified(kernel: Kernel) -> Kernel:
    """Only some pointwise results are stored."""
    users: dict[str, list[Role]] = {name: [] for name in kernel.nodes}
    for node in kernel.nodes.values():
        for name in set(node.operands):
            users[name].append(node.role)

    def role(node: Node) -> Role:
        if node.role is not Role.INNER:
            return node.role
        if not any(map(kernel.is_tensor, node.operands)):
            return Role.ROW
        broadcasts = any(kernel.nodes[name].tensor.broadcast for name in node.operands)
        lazy = users[node.name] in ([Role.REDUCTION], [Role.RETURN]) and not broadcasts
        return Role.LAZY if lazy else Role.INNER

    nodes = {name: replace(node, role=role(node)) for name, node in kernel.nodes.items()}
    return replace(kernel, nodes=nodes)
