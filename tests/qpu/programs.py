"""A listing or its assembly as operations for the interpreter. Neither uses the frontend's reader.

Reading assembly also enforces the rules on what one instruction can encode.
"""

import re
import struct
from dataclasses import dataclass, field

import numpy as np

from minspill.frontends.qpu.setups import encode

MUL = {"fmul", "mul24", "v8muld", "v8min", "v8max"}
EITHER = {"mov", "v8adds", "v8subs"}
SMALL = {n % 2**32 for n in range(-16, 16)} | {(127 + n) << 23 for n in range(-8, 8)}
_IO = {
    "rep": "r5",
    "rep_all|r5": "r5rep",
    "tmu0s": "t0s",
    "tmu1s": "t1s",
    "sfu_rsqrt": "recipsqrt",
}
_UNPACKS = {"sextLow16to32": "16ai"} | {f"zextByte{n}To32": f"8{c}i" for n, c in enumerate("abcd")}
_PACKS = {f"truncLSBToByte{n}": f"8{c}i" for n, c in enumerate("abcd")}
_TYPE = re.compile(r"(\([glcp]\) )?(<\d+ x \w+>|\b(bool|[if]\d+|code-address|unknown))[*\[\]\d]* ")


class Violation(Exception):
    """The code breaks a rule of the hardware."""


@dataclass
class Part:
    op: str
    result: str
    inputs: list  # names, arrays of lanes, or ("label", name)
    condition: str | None = None
    setf: bool = False
    unpack: tuple[str, str] | None = None  # of which input, and how
    pack: str | None = None
    rotation: int | str | None = None


@dataclass
class Operation:
    text: str
    parts: list[Part] = field(default_factory=list)
    signal: str | None = None
    branch: tuple | None = None  # condition, and a register or ("label", name)


@dataclass
class Program:
    allocated: bool
    operations: list[Operation] = field(default_factory=list)
    labels: dict[str, int] = field(default_factory=dict)


def lanes(*values):
    return np.resize(np.array([value % 2**32 for value in values], np.uint32), 16)


def from_listing(log):
    program = Program(allocated=False)
    body = log[log.index("Basic block ----", log.find("Optimizations done") + 1) :]
    for raw in body.split("\n"):
        line = re.sub(r"^\[.\] .{24}: ", "", raw).strip()
        if line == "-----":
            break
        if line.startswith("label: "):
            program.labels[line.split()[1]] = len(program.operations)
        elif line and not line.startswith(("Basic block", "Block end", "mem-fence")):
            program.operations.append(_listed(line))
    return program


def _listed(line):
    operation = Operation(line)
    if found := re.search(r"load_tmu(\d)|thrend", line):
        operation.signal = f"ldtmu{found[1]}" if found[1] else "thrend"
    if found := re.match(r"br(?:\.if(\w+))? (\S+)( \(dynamic\))?", line):
        operation.branch = (found[1], found[2] if found[3] else ("label", found[2]))
    elif found := re.match(r"semaphore (\d+) (in|de)", line):
        operation.parts = [
            Part("srel" if found[2] == "in" else "sacq", "-", [lanes(int(found[1]))])
        ]
    elif line == "mutex_acq":
        operation.parts = [Part("mov", "-", ["mutex"])]
    elif line == "mutex_rel":
        operation.parts = [Part("mov", "mutex", [lanes(1)])]
    elif " = " in line and "undefined" not in line:
        halves = re.split(r"(?<!=) and ", _TYPE.sub("", line))
        operation.parts = [_listed_part(half) for half in halves]
    return operation


def _listed_part(text):
    flags = []
    if found := re.search(r" \(([a-zA-Z][\w ]*)\)$", text.replace("(full)", "[full]")):
        text, flags = text[: found.start()], found[1].split()
    text, _, turn = text.removesuffix(" (full)").partition(" << ")
    result, right = text.split(" = ")
    right = right.removeprefix("loadi ")
    if right.startswith("addressof"):
        op, inputs = "mov", [("label", right.split()[-1])]
    elif right.startswith("load"):
        op, inputs = "mov", [lanes(*map(int, re.findall(r"-?\d+", right)))]
    elif "_setup(" in right:
        op, inputs = "mov", [lanes(encode(right))]
    else:
        op, rest = re.fullmatch(r"(?:(?!register)([a-z]\w+) )?(.*)", right).groups()
        op, inputs = op or "mov", [_listed_operand(each) for each in rest.split(", ")]
    part = Part(op, _listed_operand(result), inputs, setf="setf" in flags)
    part.rotation = (turn if turn == "r5" else int(turn)) if turn else None
    for flag in flags:
        part.condition = flag[2:] if flag.startswith("if") else part.condition
        part.pack = _PACKS.get(flag, part.pack)
        if flag in _UNPACKS:
            part.unpack = (next(i for i in inputs if isinstance(i, str)), _UNPACKS[flag])
    if part.result == "r5":
        part.result = "r5rep" if turn else "r5quad"
    return part


def _listed_operand(text):
    if text.startswith("register "):
        name = text.split()[1]
        return _IO.get(name, re.sub(r"^vp([rw])_", r"v\1_", name.removeprefix("sfu_")))
    if found := re.fullmatch(r"\S+ \((\d+)\)", text):
        code = int(found[1])
        power = code - 32 if code < 40 else code - 48
        return lanes((code + 16) % 32 - 16 if code < 32 else (127 + power) << 23)
    if text in ("true", "false"):
        return lanes(int(text == "true"))
    if re.fullmatch(r"-?\d+\.\d+", text):
        return lanes(*struct.unpack("<I", struct.pack("<f", float(text))))
    return lanes(int(text)) if re.fullmatch(r"-?\d+", text) else text


def from_assembly(text):
    program = Program(allocated=True)
    for line in filter(None, (raw.partition("#")[0].strip() for raw in text.split("\n"))):
        if line.startswith(":"):
            program.labels[line[1:]] = len(program.operations)
        else:
            program.operations.append(_assembled(line))
    return program


def _assembled(line):
    operation = Operation(line)
    if found := re.fullmatch(r"brr(?:\.(\w+))? -, (?:r:(\w+)|-, (\w+), r:start)", line):
        spelled = {"nz": "zc", "nn": "nc", "nc": "cc"}
        condition = found[1] and found[1][:3] + spelled.get(found[1][3:], found[1][3:])
        operation.branch = (condition, found[3] or ("label", found[2]))
        _require(not found[3] or re.fullmatch(r"ra\d?[02468]", found[3]), "odd or no file A", line)
        return operation
    for piece in line.split("; "):
        if piece in ("ldtmu0", "ldtmu1", "thrend"):
            operation.signal = piece
        elif piece != "nop":
            operation.parts.append(_assembled_part(piece))
    _check_reads(operation)
    _check_writes(operation)
    return operation


def _assembled_part(text):
    head, rest = text.split(" ", 1)
    op, *suffixes = head.split(".")
    result, *operands = rest.split(", ")
    result, _, pack = result.partition(".")
    part = Part(op, result, [], setf="setf" in suffixes, pack=pack or None)
    for operand in operands:
        if found := re.fullmatch(r"(\w+) (?:>> (\d+)|<< r5)", operand):
            operand, part.rotation = found[1], int(found[2]) if found[2] else "r5"
        if found := re.fullmatch(r":(\w+) - :start", operand):
            part.inputs.append(("label", found[1]))
        elif operand[0] in "[-0123456789":
            part.inputs.append(lanes(*(int(n, 0) for n in operand.strip("[]").split(","))))
        else:
            part.inputs.append(operand)
    for suffix in suffixes:
        if suffix.startswith("if"):
            part.condition = {"nz": "zc", "nn": "nc"}.get(suffix[2:], suffix[2:])
        elif suffix.startswith("unpack"):
            names = [i for i in part.inputs if isinstance(i, str)]
            source = next((name for name in names if name.startswith("ra")), names[0])
            _require(re.match("ra|unif|vpm", source), "unpack outside file A", text)
            part.unpack = (source, suffix.removeprefix("unpack"))
    return part


def _require(holds, rule, text):
    if not holds:
        raise Violation(f"{rule}: {text}")


def _check_reads(operation):
    parts, text = operation.parts, operation.text
    if any(part.op in ("ldi", "sacq", "srel") for part in parts):
        _require(len(parts) == 1 and not operation.signal, "a load takes both ALUs", text)
        return
    ports = {"a": set(), "b": set(), "either": set()}
    for part in parts:
        for each in part.inputs:
            if not isinstance(each, str):
                _require(int(each[0]) in SMALL, "no small immediate", text)
                ports["b"].add(int(each[0]))
            elif re.match(r"ra\d|elem_num|vr_", each) or (part.unpack and part.unpack[0] == each):
                ports["a"].add(each)
            elif re.match(r"rb\d|qpu_num|vw_", each):
                ports["b"].add(each)
            elif not re.fullmatch(r"r[0-5]", each):
                _require(each in ("unif", "vpm", "mutex"), "unreadable register", text)
                ports["either"].add(each)
            if part.rotation is not None:
                _require(re.fullmatch(r"r[0-3]", str(each)), "only accumulators rotate", text)
        if part.rotation is not None:
            ports["b"].add(("turn", part.rotation))
    counts = [len(each) for each in ports.values()]
    _require(max(counts[:2]) <= 1 and sum(counts) <= 2, "too many reads for the ports", text)
    immediate = any(not isinstance(each, str) for each in ports["b"])
    _require(not (immediate and operation.signal), "a signal beside an immediate", text)
    if any(part.unpack for part in parts):
        plain = [i for part in parts if not part.unpack for i in part.inputs if isinstance(i, str)]
        _require(ports["a"].isdisjoint(plain), "both halves are unpacked", text)


def _check_writes(operation):
    parts, text = operation.parts, operation.text
    for part in parts:
        _require(not part.pack or part.result.startswith("ra"), "pack outside file A", text)
        _require(re.match(r"r[0-3]$|r[ab]\d|-", part.result) or not part.condition, "if I/O", text)
        _require(part.rotation is None or part.op in MUL | EITHER, "the add ALU rotates", text)
    if len(parts) == 2:
        add, mul = parts
        paired = add.op not in MUL and add.rotation is None and mul.op in MUL | EITHER
        _require(paired and not mul.setf, "the halves need one ALU", text)
        for side in (r"ra\d|vr_|r5quad|unif_addr", r"rb\d|vw_|r5rep"):
            both = re.match(side, add.result) and re.match(side, mul.result)
            _require(not both, "two writes to one side", text)
