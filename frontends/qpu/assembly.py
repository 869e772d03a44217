"""QPU code in vc4asm's syntax, under a header that `minspill link` reads."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from minspill.frontends.qpu.code import (
    R5,
    UNIF,
    Address,
    Branch,
    Const,
    Half,
    Input,
    Line,
    PerLane,
    Reg,
)
from minspill.frontends.qpu.writer import Label, Placed, Writer
from minspill.ir.errors import InputError, Location

NOT_RUNNABLE = "# NOT RUNNABLE"

_START = "start"
_LONGEST_COMMENT = 120
_CODE_WIDTH = 40
_CLEAR = {"zc": "nz", "nc": "nn"}
_BRANCH_FLAGS = _CLEAR | {"cc": "nc"}  # vc4asm spells a branch's conditions apart


@dataclass(frozen=True)
class Header:
    kernel: str
    instructions: int
    uniforms: int  # those that the kernel reads for each work-group, without the buffer's
    qpus: int
    buffer_bytes: int

    def __str__(self) -> str:
        return (
            f"# minspill: kernel {self.kernel}, {self.instructions} instructions, "
            f"{self.uniforms} uniforms, {self.qpus} QPUs, RAM buffer of {self.buffer_bytes} bytes"
        )


_HEADER = re.compile(
    r"^# minspill: kernel (.+), (\d{1,9}) instructions, (\d{1,9}) uniforms, (\d{1,2}) QPUs, "
    r"RAM buffer of (\d{1,9}) bytes",
    re.MULTILINE,
)


def read_header(file: str, text: str) -> Header:
    if NOT_RUNNABLE in text:
        where = Location(file, text.count("\n", 0, text.index(NOT_RUNNABLE)) + 1)
        raise InputError(where, "correct the lines that this comment names, then delete it")
    found = _HEADER.search(text)
    if found is None:
        raise InputError(Location(file), "not assembly that `minspill solve -o` wrote")
    return Header(found[1], *map(int, found.groups()[1:]))


def assembly(writer: Writer) -> str:
    kernel = writer.kernel
    lines = [line for piece in kernel.pieces for line in piece.lines]
    uniforms = sum(UNIF in line.inputs() for line in lines)
    name = _comment(kernel.function.name)
    text = [str(Header(name, writer.size, uniforms, kernel.room.qpus, writer.buffer_bytes))]
    if writer.buffer_bytes:
        text.append("# The buffer's address is one more uniform, after the kernel's parameters.")
    if kernel.doubts:
        text.append(f"{NOT_RUNNABLE} until the instructions marked CHECK are corrected:")
        text += (f"#   log line {number}: {doubt}" for number, doubt in kernel.doubts.items())
    named = (item.name for item in writer.code if isinstance(item, Label))
    labels = {name: f"L{index}" for index, name in enumerate(named)}
    text.append(f":{_START}")
    for item in writer.code:
        if isinstance(item, Label):
            code, comment = f":{labels[item.name]}", item.name
        else:
            code, comment = f"    {_instruction(item.line, labels)}", _origin(item)
        text.append(f"{code:{_CODE_WIDTH}} # {_comment(comment)}" if comment else code)
    return "\n".join([*text, ""])


def _origin(item: Placed) -> str:
    number = f"line {item.line.number}" if item.line.number else ""
    return " ".join(filter(None, ["CHECK" if item.line.doubt else "", number, item.why]))


def _comment(text: str) -> str:
    return re.sub(r"[^ -~]", "?", text[:_LONGEST_COMMENT])


def _instruction(line: Line, labels: Mapping[str, str]) -> str:
    if line.branch:
        return _branch(line.branch, labels)
    parts = [_half(half, labels) for half in line.halves] or ["nop"]
    if len(line.halves) == 1 and _loses_its_condition(line.halves[0]):
        parts.insert(0, "mov -, r0")
    return "; ".join(filter(None, [*parts, line.signal]))


def _loses_its_condition(half: Half) -> bool:
    """vc4asm 0.3 makes an unconditional load of this, unless the add ALU is busy."""
    constant = all(isinstance(each, Const) for each in half.inputs)
    return constant and half.on_mul and half.condition is not None and not half.sets_flags


def _branch(branch: Branch, labels: Mapping[str, str]) -> str:
    op = "brr"
    if condition := branch.condition:
        op += f".{condition[:3]}{_BRANCH_FLAGS.get(condition[3:], condition[3:])}"
    if isinstance(branch.target, Address):
        return f"{op} -, r:{labels[branch.target.label]}"
    return f"{op} -, -, {_operand(branch.target, labels)}, r:{_START}"


def _half(half: Half, labels: Mapping[str, str]) -> str:
    op, inputs = half.op, [_operand(each, labels) for each in half.inputs]
    # vc4asm may load a constant in any way it likes, which leaves the carry flag in doubt.
    if op == "mov" and isinstance(half.inputs[0], Const) and (half.sets_flags or half.pack):
        op, inputs = "v8min" if half.on_mul else "or", inputs * 2
    if half.rotation is not None:
        turn = "<< r5" if half.rotation == R5 else f">> {half.rotation}"
        inputs = [f"{each} {turn}" for each in inputs]
    if half.condition:
        when = _CLEAR.get(half.condition, half.condition)
        op += ".never" if when == "never" else f".if{when}"
    if half.sets_flags:
        op += ".setf"
    if half.unpack:
        op += f".unpack{half.unpack.removeprefix('r4.')}"
    result = _operand(half.result, labels) + (f".{half.pack}" if half.pack else "")
    return f"{op} {', '.join([result, *inputs])}"


def _operand(each: Input, labels: Mapping[str, str]) -> str:
    match each:
        case Reg(name):
            return name
        case Const(bits):
            signed = bits - (bits >> 31 << 32)
            return str(signed) if -16 <= signed < 256 else f"0x{bits:x}"
        case PerLane(values):
            return f"[{','.join(map(str, values))}]"
        case Address(label):
            return f":{labels[label]} - :{_START}"
    raise AssertionError(f"{each} has no register")
