"""Writes a plan as the statements of a MIGraphX reduction kernel."""

import math
import re

from minspill.frontends.buffers.kernels import REDUCTIONS, Kernel, Node, Role
from minspill.ir.ordering.problem import Plan


def comment(text: str) -> str:
    # A trailing backslash would carry the comment over the next statement.
    return "// " + re.sub(r"[\x00-\x1f]|\\(?=\s*$)", " ", text)


def kernel_statements(kernel: Kernel, plan: Plan) -> list[str]:
    writer = _Writer(kernel, plan)
    for name in plan.order:
        writer.emit(kernel.nodes[name])
    return [comment(kernel.module.name), *writer.lines]


def _identifier(name: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)


class _Writer:
    def __init__(self, kernel: Kernel, plan: Plan) -> None:
        self._kernel = kernel
        self._buffers = {name: str(slot) for name, slot in plan.slots.items()}
        self._declared: set[str] = set()
        self._variables: dict[str, str] = {}
        self.lines: list[str] = []

    def emit(self, node: Node) -> None:
        if node.role is Role.RETURN:
            self._add(f"return make_tuple({self._value(node.operands[0])});", node)
            return
        variable = self._buffers.get(node.name) or _identifier("zz" + node.name.replace("@", ""))
        if variable in self._declared:
            self._add(f"{self._assignment(node, variable)};", node)
        else:
            self._add(f"auto {variable} = {self._expression(node)};", node)
        self._declared.add(variable)
        self._variables[node.name] = variable

    def _add(self, statement: str, node: Node) -> None:
        self.lines.append(f"{statement} {comment(node.name)}")

    def _value(self, name: str) -> str:
        """A lazy value copies what it captures, so it is declared only when it is needed."""
        node = self._source(name)
        if node.role is Role.PARAMETER:
            return _identifier(node.source.attributes)
        if node.role is Role.ELEMENT:
            merged = node.operands[0]
            return f"{self._variables[merged]}[_c<{merged.split('+').index(node.name)}>]"
        if node.name not in self._variables:
            self.emit(node)
        return self._variables[node.name]

    def _source(self, name: str) -> Node:
        node = self._kernel.nodes[name]
        while node.role is Role.BROADCAST:
            node = self._kernel.nodes[node.operands[0]]
        return node

    def _expression(self, node: Node) -> str:
        if node.role is Role.REDUCTION:
            return self._reduction(node)
        if node.role is Role.PRELOAD:
            return f"r.inner(op::id{{}})({_identifier(node.source.attributes)})"
        call, arguments = self._call(node)
        if node.role is Role.ROW:
            return call
        inner = "lazy_inner" if node.role is Role.LAZY else "inner"
        parameters = ", ".join(f"auto a{n}" for n in range(len(arguments)))
        return f"r.{inner}([=]({parameters}) {{ return {call}; }})({', '.join(arguments)})"

    def _assignment(self, node: Node, buffer: str) -> str:
        if node.role is Role.PRELOAD:
            call, arguments = "a0", [_identifier(node.source.attributes)]
        else:
            call, arguments = self._call(node)
        parameters = ", ".join(["auto& out", *(f"auto a{n}" for n in range(len(arguments)))])
        return f"r.inner([=]({parameters}) {{ out = {call}; }})({', '.join([buffer, *arguments])})"

    def _call(self, node: Node) -> tuple[str, list[str]]:
        """The scalar call, whose tensor operands are a0, a1, ..., and those tensors."""
        tensors = [name for name in dict.fromkeys(node.operands) if self._kernel.is_tensor(name)]
        operands = [
            f"a{tensors.index(name)}" if name in tensors else self._row_value(name)
            for name in node.operands
        ]
        function = _identifier(node.source.modules[0].removeprefix("main:"))
        return f"{function}({', '.join(operands)})", [self._value(name) for name in tensors]

    def _row_value(self, name: str) -> str:
        in_memory = self._source(name).role is Role.PARAMETER
        return self._value(name) + ("[out_idx]" if in_memory else "")

    def _reduction(self, node: Node) -> str:
        read, write = "op::id{}", ""
        if len(node.operands) > 1:
            read = f"compose(array_apply({read}), MIGRAPHX_LIFT(make_array))"
        elif node.source.operator == "reduce_mean":
            whole = self._kernel.nodes[node.operands[0]].tensor
            mean = f"op::mean<{math.prod(whole.lens) // max(math.prod(node.tensor.lens), 1)}>{{}}"
            # Integers are divided after the sum, or each would be rounded.
            read, write = (read, mean) if "int" in whole.type else (mean, write)
        operands = ", ".join(map(self._value, node.operands))
        reduction = f"r.reduce({REDUCTIONS[node.source.operator]}, {read})({operands})"
        return f"{write}({reduction})" if write else reduction
