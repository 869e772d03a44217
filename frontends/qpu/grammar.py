"""One instruction of VC4C's listing."""

import math
import re
import struct
from dataclasses import replace

from minspill.frontends.qpu import setups
from minspill.frontends.qpu.code import (
    ADD_OPS,
    DISCARD,
    EITHER_OPS,
    LANES,
    MUL_OPS,
    MUTEX,
    R5,
    R5_ALL,
    R5_QUAD,
    SMALL,
    UNARY_OPS,
    WORD,
    Address,
    Branch,
    Const,
    Half,
    Input,
    Line,
    PerLane,
    Place,
    Reg,
    Unreadable,
    float_bits,
)

NO_INSTRUCTION = "not an instruction"

_READABLE = {name: Reg(name) for name in ("unif", "vpm", "elem_num", "qpu_num", "r4", "r5")}
_READABLE |= {f"vp{w}_{what}": Reg(f"v{w}_{what}") for w in "rw" for what in ("wait", "busy")}
_READABLE["rep"] = R5
_WRITABLE = {name: Reg(name) for name in ("-", "vpm", "tmu_noswap", "unif_addr", "irq", "r5")}
_WRITABLE |= {f"vp{w}_{what}": Reg(f"v{w}_{what}") for w in "rw" for what in ("setup", "addr")}
_WRITABLE |= {f"tmu{n}{part}": Reg(f"t{n}{part}") for n in "01" for part in "strb"}
_WRITABLE |= {f"sfu_{name}": Reg(name) for name in ("recip", "exp", "log")}
_WRITABLE |= {"sfu_rsqrt": Reg("recipsqrt"), "rep_all|r5": R5_ALL, "rep_quad|r5": R5_QUAD}

_CONDITIONS = {f"if{name}": name for name in ("z", "zc", "n", "nc", "c", "cc")} | {"never": "never"}
_SIGNALS = {name: name for name in ("thrend", "bkpt")}
_SIGNALS |= {"load_tmu0": "ldtmu0", "load_tmu1": "ldtmu1"}
_UNPACKS = {
    "sextLow16to32": "16ai",
    "sextHigh16to32": "16bi",
    "lowHalfToFloat": "16af",
    "highHalfToFloat": "16bf",
    "replMSB": "8dr",
    "r4HalfLowToFloat": "r4.16af",
    "r4HalfHighToFloat": "r4.16bf",
    "r4ReplAlpha": "r4.8dr",
}
_PACKS = {
    "trunc32toLow16": "16ai",
    "trunc32ToHigh16": "16bi",
    "sat16ToLow16": "16asi",
    "sat16ToHigh16": "16bsi",
    "floatToLowHalf": "16af",
    "floatToHighHalf": "16bf",
    "replLSB": "8888i",
    "replLSBSat": "8888si",
    "mulFloatToReplLSB": "8888sf",
}
for _n, _byte in enumerate(("8a", "8b", "8c", "8d")):
    _UNPACKS[f"zextByte{_n}To32"] = f"{_byte}i"
    _UNPACKS[f"byte{_n}ToFloat"] = f"{_byte}f"
    _UNPACKS[f"r4Byte{_n}ToFloat"] = f"r4.{_byte}f"
    _PACKS[f"truncLSBToByte{_n}"] = f"{_byte}i"
    _PACKS[f"satLSBToByte{_n}"] = f"{_byte}si"
    _PACKS[f"mulFloatToByte{_n}"] = f"{_byte}sf"
_HINTS = re.compile(
    r"phi|single_element|delay|wg_loop|splat|const_load|unsigned|nsw|nuw|exact|group_uniform|sat"
    r"|vp[rw]_config|(?:local|global|group)_(?:id|size|offset)|num_groups|work-dims|X?Y?Z?"
    r"|recip|fast_math|no_inf|no_nan"
)

_TYPE = r"(?:\([glcp?]\) )*(?:<\d+ x \w+>|[A-Za-z][\w.:-]*)(?:\*|\[\d+\])*"
_OPERAND = rf"{_TYPE} ([^\s,()]+(?: \(\d{{1,2}}\))?)"
_OP = "|".join(sorted(ADD_OPS | MUL_OPS | EITHER_OPS | {"loadi"}))
_TAIL = r"(?: << (\d{1,2}|r5) ?\((full|quad|full/quad)\))?(?: \(([A-Za-z0-9_ -]*)\))?"
_ASSIGN = re.compile(
    rf"(register )?(?(1)|{_TYPE} )([^\s,()]+) = (?:"
    rf"addressof label (\S+)"
    rf"|load[us]i <16 x i\d+> <(-?\d(?:, -?\d){{15}})>"
    rf"|(?:loadi )?(v(?:pm|dr|dw)_setup\((?:[^()]|\([^()]*\))*\))"
    rf"|(?:({_OP}) )?(?:register ([^\s,()]+)|{_OPERAND})(?:, (?:register ([^\s,()]+)|{_OPERAND}))?"
    rf"){_TAIL}(?: and |$)"
)
_BRANCH = re.compile(rf"br(?:\.if((?:all|any)[znc]c?))? (\S+)( \(dynamic\))?{_TAIL}")
_NOP = re.compile(rf"nop \(\w+\){_TAIL}")
_SEMAPHORE = re.compile(rf"semaphore (1[0-5]|\d) (in|de)crease{_TAIL}")
_LITERAL = re.compile(r"(-?\d{1,10})|(-?\d{1,39}\.\d+|-?inf|-?nan)|(true)|false|zeroin\w*lizer")


def parse(text: str, number: int) -> Line | None:
    """None for a line that emits no code."""
    if " $" in text:
        raise Unreadable("a name cannot start with $")
    if " = " in text:
        return _assignments(text, number)
    if text == "mutex_acq":
        return Line((Half("mov", DISCARD, (MUTEX,)),), number=number)
    if text == "mutex_rel":
        return Line((Half("ldi", MUTEX, (Const(1),)),), number=number)
    if text.startswith("mem-fence") or text == "(null)":
        return None
    if found := _NOP.fullmatch(text):
        return Line(signal=_signal(_words(found[3])), number=number)
    if found := _SEMAPHORE.fullmatch(text):
        op = "srel" if found[2] == "in" else "sacq"
        return Line((Half(op, DISCARD, (Const(int(found[1])),)),), number=number)
    if found := _BRANCH.fullmatch(text):
        words = _words(found[6])
        axis = next((word for word in words if word in "XYZ"), "X") if "wg_loop" in words else None
        target = found[2] if found[3] else Address(found[2])
        return Line(branch=Branch(target, found[1], axis), number=number)
    raise Unreadable(NO_INSTRUCTION)


def _words(flags: str | None) -> list[str]:
    words = (flags or "").split()
    for word in words:
        if word in ("thrsw", "lthrsw"):
            raise Unreadable("a thread switch is not supported: it halves both register files")
        known = word in _CONDITIONS or word in _SIGNALS or word in _UNPACKS or word in _PACKS
        if not (known or word == "setf" or _HINTS.fullmatch(word)):
            raise Unreadable(f"unknown flag {word}")
    return words


def _one_of(table: dict[str, str], words: list[str]) -> str | None:
    return next((table[word] for word in words if word in table), None)


def _signal(words: list[str]) -> str | None:
    return _one_of(_SIGNALS, words)


def _assignments(text: str, number: int) -> Line | None:
    halves, words, doubt, at = [], [], None, 0
    for _ in range(2):
        found = _ASSIGN.match(text, at)
        if found is None:
            raise Unreadable(NO_INSTRUCTION)
        own = _words(found[13])
        words += own
        if "undefined" not in (found[8], found[10]):
            half = _half(found, own)
            if "sat" in own and half.op in ("add", "sub") and not half.pack:
                half = replace(half, pack="32s")
                doubt = "`sat` may be a pack mode or only a hint"
            if any(isinstance(each, Const) and not each.exact for each in half.inputs):
                doubt = "a float is rounded to six decimals"
            halves.append(half)
        if (at := found.end()) == len(text):
            signal = _signal(words)
            return Line(_by_alu(halves), signal, None, number, doubt) if halves or signal else None
    raise Unreadable(NO_INSTRUCTION)


def _half(found: re.Match[str], words: list[str]) -> Half:
    is_register, name, label, lanes, setup, op, *operands, rotation, extent, _ = found.groups()
    result: Place = _register(_WRITABLE, name, "written") if is_register else name
    inputs: tuple[Input, ...]
    if label:
        op, inputs = "ldi", (Address(label),)
    elif lanes:
        op, inputs = "ldi", (_per_lane(lanes),)
    elif setup:
        op, inputs = "ldi", (Const(setups.encode(setup)),)
    else:
        inputs = tuple(
            _register(_READABLE, register, "read") if register else _value(value)
            for register, value in (operands[:2], operands[2:])
            if register or value
        )
        op = "ldi" if op == "loadi" else op or "mov"
        if len(inputs) != (1 if op in UNARY_OPS or op in ("ldi", "mov") else 2):
            raise Unreadable(f"{op} has the wrong number of operands")
        if op == "ldi" and not isinstance(inputs[0], Const):
            raise Unreadable("loadi needs a constant")
    return Half(
        op,
        result,
        inputs,
        _one_of(_CONDITIONS, words),
        "setf" in words,
        _one_of(_UNPACKS, words),
        _one_of(_PACKS, words),
        R5 if rotation == "r5" else int(rotation or 0) % LANES or None,
        extent == "quad",
    )


def _register(table: dict[str, Reg], name: str, verb: str) -> Reg:
    if name not in table:
        raise Unreadable(f"register {name} cannot be {verb}")
    return table[name]


def _per_lane(text: str) -> PerLane:
    values = tuple(map(int, text.split(",")))
    if not (set(values) <= {0, 1, 2, 3} or set(values) <= {-2, -1, 0, 1}):
        raise Unreadable("a load for each lane takes values of two bits")
    return PerLane(values)


def _value(text: str) -> Input:
    if text[0] == "%":
        return text
    if text[-1] == ")":
        code = int(text[text.index("(") + 1 : -1])
        if code >= len(SMALL):
            raise Unreadable(f"there is no small immediate {code}")
        return Const(SMALL[code])
    found = _LITERAL.fullmatch(text)
    if found is None:
        if text[0].isdigit() or text[0] == "-":
            raise Unreadable(f"cannot read the number {text}")
        return text
    if found[1] and not -(2**31) <= int(text) <= WORD:
        raise Unreadable(f"{text} does not fit in 32 bits")
    return _float(text) if found[2] else Const(int(found[1] or bool(found[3])) & WORD)


def _float(text: str) -> Const:
    """Exact only if no neighbouring float prints the same."""
    number = float(text)
    try:
        bits = float_bits(number)
    except OverflowError:
        raise Unreadable(f"{text} does not fit in 32 bits") from None
    if not math.isfinite(number) or not number:
        return Const(bits, exact=math.isinf(number))
    neighbours = struct.unpack("<2f", struct.pack("<2I", bits - 1, bits + 1))
    return Const(bits, exact=all(f"{each:.6f}" != f"{number:.6f}" for each in neighbours))


def _by_alu(halves: list[Half]) -> tuple[Half, ...]:
    """The add ALU's half first."""
    if len(halves) == 2:
        first, second = halves
        if first.on_mul or second.op in ADD_OPS or (second.sets_flags and not second.on_mul):
            halves.reverse()
        if halves[0].on_mul or halves[1].op in ADD_OPS or "ldi" in (first.op, second.op):
            raise Unreadable("both halves need the same ALU")
        if halves[1].sets_flags:
            raise Unreadable("the mul ALU cannot set the flags while the add ALU works")
    for index, half in enumerate(halves):
        if half.rotation is not None and (half.op in ADD_OPS or half.op == "ldi"):
            raise Unreadable(f"{half.op} cannot rotate")
        if half.result == R5:  # unless swapped, the add ALU writes side A
            halves[index] = replace(half, result=R5_ALL if index or half.on_mul else R5_QUAD)
    return tuple(halves)
