"""A small MIPS I interpreter with load delay slots, which qemu does not model."""

import operator
import struct
from collections import defaultdict

MASK = 0xFFFFFFFF
SYS_EXIT, SYS_WRITE = 4001, 4004
LOADS = {0x20: (1, True), 0x21: (2, True), 0x23: (4, False), 0x24: (1, False), 0x25: (2, False)}
STORES = {0x28: 1, 0x29: 2, 0x2B: 4}


def signed(value, bits=32):
    return (value ^ 1 << bits - 1) - (1 << bits - 1)


ARITHMETIC = {
    0x21: operator.add,
    0x23: operator.sub,
    0x24: operator.and_,
    0x25: operator.or_,
    0x26: operator.xor,
    0x27: lambda a, b: ~(a | b),
    0x2A: lambda a, b: signed(a) < signed(b),
    0x2B: operator.lt,
}
SHIFTS = {0: operator.lshift, 2: operator.rshift, 3: lambda value, by: signed(value) >> by}
IMMEDIATES = {9: 0x21, 0xA: 0x2A, 0xB: 0x2B, 0xC: 0x24, 0xD: 0x25, 0xE: 0x26}


class R3000:
    def __init__(self, interrupted=False):
        """If `interrupted`, an interrupt follows every load, so that it lands at once."""
        self.interrupted = interrupted
        self.registers = [0] * 32
        self.memory = defaultdict(int)
        self.output = b""
        self.low = 0

    def poke(self, address, data):
        self.memory.update(enumerate(data, address))

    def peek(self, address, size):
        return bytes(self.memory[at] for at in range(address, address + size))

    def run_elf(self, image):
        entry, table = struct.unpack_from("<II", image, 24)
        for index in range(struct.unpack_from("<H", image, 44)[0]):
            kind, offset, address, _, size = struct.unpack_from("<5I", image, table + 32 * index)
            if kind == 1:
                self.poke(address, image[offset : offset + size])
        self.run(entry)
        return self.output.decode()

    def run(self, entry):
        """Until the program exits or jumps to address 0."""
        now, self.next = entry, entry + 4
        in_flight = None
        for _ in range(200_000):
            if now == 0:
                return
            then, self.next = self.next, self.next + 4
            self.written, self.loaded = None, None
            self.execute(int.from_bytes(self.peek(now, 4), "little"), now)
            if self.interrupted:
                self.written, self.loaded = self.written or self.loaded, None
            if in_flight and self.loaded and in_flight[0] == self.loaded[0]:
                in_flight = None
            for register, value in filter(None, (in_flight, self.written)):
                self.registers[register] = value & MASK if register else 0
            now, in_flight = then, self.loaded
        raise AssertionError("the program did not stop")

    def execute(self, word, address):
        opcode, rt = word >> 26, word >> 16 & 31
        s, t = self.registers[word >> 21 & 31], self.registers[rt]
        offset = signed(word & 0xFFFF, 16)
        if opcode == 0:
            self.special(word, s, t)
        elif opcode in (2, 3):
            self.next = address & 0xF0000000 | (word & 0x3FFFFFF) << 2
            self.written = (31, address + 8) if opcode == 3 else None
        elif opcode in (4, 5):
            if (s == t) == (opcode == 4):
                self.next = address + 4 + 4 * offset
        elif opcode in IMMEDIATES:
            operand = offset & (0xFFFF if opcode >= 0xC else MASK)
            self.written = rt, ARITHMETIC[IMMEDIATES[opcode]](s, operand)
        elif opcode == 0xF:
            self.written = rt, offset << 16
        elif opcode in LOADS:
            size, extend = LOADS[opcode]
            self.loaded = rt, int.from_bytes(self.peek(s + offset, size), "little", signed=extend)
        else:
            self.poke(s + offset, t.to_bytes(4, "little")[: STORES[opcode]])

    def special(self, word, s, t):
        function, rd = word & 63, word >> 11 & 31
        if function < 8:
            amount = s & 31 if function & 4 else word >> 6 & 31
            self.written = rd, SHIFTS[function & 3](t, amount)
        elif function == 8:
            self.next = s
        elif function == 0xC:
            self.system_call()
        elif function == 0x12:
            self.written = rd, self.low
        elif function in (0x18, 0x19):
            self.low = s * t
        else:
            self.written = rd, ARITHMETIC[function](s, t)

    def system_call(self):
        number, (address, size) = self.registers[2], self.registers[5:7]
        if number == SYS_WRITE:
            self.output += self.peek(address, size)
        else:
            assert number == SYS_EXIT
            self.next = 0
