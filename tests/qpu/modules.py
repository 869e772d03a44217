"""Modules laid out as `vc4c --bin` writes them, with nops for code."""

import struct

NOP = 0x100009E7_009E7000
POINTER = 4 | 1 << 13 | 2 << 55 | 1 << 60


def _padded(data):
    return data + bytes(-len(data) % 8)


def _words(*words):
    return struct.pack(f"<{len(words)}Q", *words)


def module(kernels, *, data=b"", work_group=0):
    """Each kernel is a name, the bits of its implicit uniforms, and its number of parameters."""
    sizes = work_group | 1 << 16 | 1 << 32 if work_group else 0
    note = _words(8 | 3 << 16 | 64 << 32)  # the size of its local memory
    parameter = _words(POINTER | 1 << 18 | 4 << 30) + _padded(b"p") + _padded(b"int*")
    tails = [
        _words(sizes, uniforms | 1 << 32) + _padded(name.encode()) + parameter * count + note
        for name, uniforms, count in kernels
    ]
    data_at = 3 + sum(1 + len(tail) // 8 for tail in tails)
    data = _padded(data)
    code_at = data_at + len(data) // 8 + 1
    heads = b"".join(
        _words(code_at + 4 * index | 4 << 24 | len(name) << 46 | count << 56) + tail
        for index, ((name, _, count), tail) in enumerate(zip(kernels, tails, strict=True))
    )
    first = _words(0xDEADBEAF_DEADBEAF, len(kernels) | data_at << 10 | len(data) // 8 << 26)
    return first + heads + _words(0) + data + _words(0) + _words(NOP) * 4 * len(kernels)
