"""VC4C's `--bin` module: 64-bit words of headers, then global data, then each kernel's code."""

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from minspill.frontends.qpu.assembly import Header
from minspill.frontends.qpu.machine import QPUS

MAGIC = 0xDEADBEAF_DEADBEAF
BUFFER_NAME, BUFFER_TYPE = b"minspill_buffer", b"uint*"


class Mismatch(Exception):
    """The module is malformed, or is not one that the code can run in."""


class Field(NamedTuple):
    start: int
    width: int

    def of(self, word: int) -> int:
        return word >> self.start & (1 << self.width) - 1

    def put(self, word: int, value: int) -> int:
        if value >> self.width:
            raise Mismatch("the module would be too large for its header")
        return word ^ (self.of(word) ^ value) << self.start


_KERNELS, _DATA_OFFSET = Field(0, 10), Field(10, 16)
_OFFSET, _LENGTH, _NAME, _PARAMETERS = Field(0, 24), Field(24, 22), Field(46, 10), Field(56, 8)
_UNIFORMS, _NOTES, _NOTE_BYTES = Field(0, 32), Field(32, 32), Field(0, 16)
_ELEMENTS, _PARAMETER_NAME, _PARAMETER_TYPE = Field(13, 5), Field(18, 12), Field(30, 12)
_SIZES, _MERGED = (Field(0, 16), Field(16, 16), Field(32, 16)), Field(48, 8)
_SIGNAL, _ADD_CONDITION, _SETS_FLAGS = Field(60, 4), Field(49, 3), Field(45, 1)
_ADD_RESULT, _ADD_OP = Field(38, 6), Field(24, 5)
_LOAD, _NOWHERE, _ALWAYS = 14, 39, 1
# Four bytes, one element; read and written; in global memory; a pointer.
_BUFFER = 4 | 1 << 13 | 3 << 42 | 2 << 55 | 1 << 60


@dataclass
class _Kernel:
    name: str
    head: list[int]  # up to and with its parameters
    notes: list[int]
    uniforms: int
    code: Sequence[int]


def linked(module: bytes, header: Header, code: bytes) -> bytes:
    """The module with this code for its kernel, and one more parameter if RAM is used."""
    words = _words(module)
    if len(words) < 2 or words[0] != MAGIC or len(module) % 8:
        raise Mismatch("not a module that `vc4c --bin` wrote")
    kernels, at = [], 2
    try:
        for _ in range(_KERNELS.of(words[1])):
            kernels.append(_kernel(words, at))
            at += len(kernels[-1].head) + len(kernels[-1].notes)
    except IndexError:
        raise Mismatch("the module is cut short") from None
    ours = _suited(kernels, header)
    ours.code = [_always_reading(word) for word in _words(code)]
    data = words[at : min(_OFFSET.of(kernel.head[0]) for kernel in kernels)]
    if header.buffer_bytes:
        ours.head[0] = _PARAMETERS.put(ours.head[0], _PARAMETERS.of(ours.head[0]) + 1)
        parameter = _PARAMETER_NAME.put(_BUFFER, len(BUFFER_NAME))
        ours.head.append(_PARAMETER_TYPE.put(parameter, len(BUFFER_TYPE)))
        ours.head += (*_words(BUFFER_NAME), *_words(BUFFER_TYPE))
    end = 2 + sum(len(kernel.head) + len(kernel.notes) for kernel in kernels)
    result = [MAGIC, _DATA_OFFSET.put(words[1], _DATA_OFFSET.of(words[1]) + end - at)]
    offset = end + len(data)
    for kernel in kernels:
        first = _LENGTH.put(_OFFSET.put(kernel.head[0], offset), len(kernel.code))
        result += (first, *kernel.head[1:], *kernel.notes)
        offset += len(kernel.code)
    result += (*data, *(word for kernel in kernels for word in kernel.code))
    return struct.pack(f"<{len(result)}Q", *result)


def _always_reading(word: int) -> int:
    """vc4asm gives a discarded result the condition `never`, and VC4C the condition `always`.

    The hardware reads the operands either way, but VC4C's emulator would not take the mutex.
    """
    discards = _SIGNAL.of(word) < _LOAD and _ADD_OP.of(word) and _ADD_RESULT.of(word) == _NOWHERE
    idle = not (_ADD_CONDITION.of(word) or _SETS_FLAGS.of(word))
    return _ADD_CONDITION.put(word, _ALWAYS) if discards and idle else word


def _words(data: bytes) -> tuple[int, ...]:
    count = _rounded_up(len(data))
    return struct.unpack(f"<{count}Q", data.ljust(8 * count, b"\0"))


def _rounded_up(size: int) -> int:
    return -(-size // 8)


def _kernel(words: Sequence[int], start: int) -> _Kernel:
    first, third = words[start], words[start + 2]
    at = start + 3 + _rounded_up(_NAME.of(first))
    name = b"".join(word.to_bytes(8, "little") for word in words[start + 3 : at])
    uniforms = _UNIFORMS.of(third).bit_count()
    for _ in range(_PARAMETERS.of(first)):
        word = words[at]
        uniforms += _ELEMENTS.of(word)
        at += 1 + _rounded_up(_PARAMETER_NAME.of(word)) + _rounded_up(_PARAMETER_TYPE.of(word))
    end = at
    for _ in range(_NOTES.of(third)):
        end += _rounded_up(_NOTE_BYTES.of(words[end])) or len(words)
    offset, length = _OFFSET.of(first), _LENGTH.of(first)
    if not end <= offset <= len(words) - length:
        raise IndexError
    text = name[: _NAME.of(first)].decode(errors="replace")
    code = words[offset : offset + length]
    return _Kernel(text, list(words[start:at]), list(words[at:end]), uniforms, code)


def _suited(kernels: list[_Kernel], header: Header) -> _Kernel:
    kernel = next((each for each in kernels if each.name == header.kernel), None)
    if kernel is None:
        names = ", ".join(repr(each.name) for each in kernels) or "none"
        raise Mismatch(f"no kernel here is named {header.kernel}; there are {names}")
    if kernel.uniforms != header.uniforms:
        raise Mismatch(
            f"this kernel is given {kernel.uniforms} uniforms, but the code reads "
            f"{header.uniforms}; it needs the same parameters and work-item functions"
        )
    items = math.prod(size.of(kernel.head[1]) for size in _SIZES)
    qpus = -(-items // (_MERGED.of(kernel.head[1]) or 1)) or QPUS
    if qpus > header.qpus:
        raise Mismatch(
            f"this kernel may run on {qpus} QPUs, but the code was allocated for {header.qpus}"
        )
    return kernel
