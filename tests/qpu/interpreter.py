"""Several 16-lane QPUs around one VPM, one mutex and one memory, run in a seeded random order.

It runs listings, whose locals are registers of their own, and assembly, on which it also enforces
the rules of timing. Whatever was never written holds noise.
"""

import re
from collections import defaultdict, deque
from random import Random

import numpy as np

from tests.qpu.programs import Violation, lanes

MOST_STEPS = 3_000_000
SFU = {
    "recip": lambda x: 1 / x,
    "recipsqrt": lambda x: 1 / np.sqrt(x),
    "exp": np.exp2,
    "log": np.log2,
}


def _signed(x):
    return x.view(np.int32)


def _float(x):
    return x.view(np.float32)


def _on_floats(action):
    return lambda a, b: action(_float(a), _float(b)).view(np.uint32)


def _on_bytes(action):
    def apply(a, b):
        wide = action(a.view(np.uint8).astype(int), b.view(np.uint8).astype(int))
        return wide.clip(0, 255).astype(np.uint8).view(np.uint32)

    return apply


ALU = {
    "mov": lambda a: a,
    "ldi": lambda a: a,
    "not": np.invert,
    "clz": lambda a: lanes(*(32 - int(x).bit_length() for x in a)),
    "ftoi": lambda a: np.nan_to_num(_float(a)).astype(np.int32).view(np.uint32),
    "itof": lambda a: _signed(a).astype(np.float32).view(np.uint32),
    "add": np.add,
    "sub": np.subtract,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "shl": lambda a, b: a << (b & 31),
    "shr": lambda a, b: a >> (b & 31),
    "asr": lambda a, b: (_signed(a) >> _signed(b & 31)).view(np.uint32),
    "ror": lambda a, b: a >> (b & 31) | a << (-b & 31),
    "min": lambda a, b: np.minimum(_signed(a), _signed(b)).view(np.uint32),
    "max": lambda a, b: np.maximum(_signed(a), _signed(b)).view(np.uint32),
    "mul24": lambda a, b: (a & 0xFFFFFF) * (b & 0xFFFFFF),
    "fadd": _on_floats(np.add),
    "fsub": _on_floats(np.subtract),
    "fmul": _on_floats(np.multiply),
    "fmin": _on_floats(np.fmin),
    "fmax": _on_floats(np.fmax),
    "fmaxabs": _on_floats(lambda a, b: np.fmax(abs(a), abs(b))),
    "v8min": _on_bytes(np.minimum),
    "v8max": _on_bytes(np.maximum),
    "v8adds": _on_bytes(np.add),
    "v8subs": _on_bytes(np.subtract),
    "v8muld": _on_bytes(lambda a, b: (a * b + 127) // 255),
}
CARRY = {
    "add": lambda a, b: a + b < a,
    "sub": np.less,
    **dict.fromkeys(("min", "max"), lambda a, b: _signed(a) > _signed(b)),
    **dict.fromkeys(("fmin", "fmax"), lambda a, b: _float(a) > _float(b)),
    "fmaxabs": lambda a, b: abs(_float(a)) > abs(_float(b)),
}


class Gpu:
    """`written` holds every byte stored to memory, by address."""

    def __init__(self, program, uniforms, *, seed=0, buffer=range(0), word_at=None):
        self.program = program
        self.random = Random(seed)
        self.noise = np.random.default_rng(seed)
        self.vpm = self.noise.integers(0, 256, 64 * 64, np.uint8)
        self.word_at = word_at or (lambda address: (address * 0x9E3779B1 >> 5) % 2**32)
        self.buffer = buffer
        self.written = {}
        self.holder = None
        self.semaphores = [0] * 16
        self.cores = [Core(self, number, words) for number, words in enumerate(uniforms)]

    def run(self):
        running, steps = list(self.cores), 0
        with np.errstate(all="ignore"):
            while running:
                ready = [core for core in running if not core.blocked()]
                if not ready or steps > MOST_STEPS:
                    raise Violation("the kernel never ends")
                core = self.random.choice(ready)
                for _ in range(self.random.randint(1, 12)):
                    steps += 1
                    if not core.step():
                        running.remove(core)
                        break
                    if core.blocked():
                        break
        return {at: byte for at, byte in self.written.items() if at not in self.buffer}

    def load(self, address, size):
        places = range(address, address + size)
        return bytes(self.written.get(a, self.word_at(a & ~3) >> a % 4 * 8 & 255) for a in places)


class Core:
    def __init__(self, gpu, number, uniforms):
        self.gpu, self.number, self.strict = gpu, number, gpu.program.allocated
        self.uniforms, self.next_uniform = uniforms, 0
        self.registers = defaultdict(lambda: gpu.noise.integers(0, 2**32, 16, np.uint32))
        self.registers.update(elem_num=lanes(*range(16)), qpu_num=lanes(number))
        self.flags = {name: gpu.noise.random(16) < 0.5 for name in "znc"}
        self.at = self.clock = 0
        self.jump = self.end = None  # (when, where), and when
        self.written_at = defaultdict(lambda: -9)
        self.tmu = {"0": deque(), "1": deque()}
        self.vpm = Vpm(self)

    def require(self, holds, rule):
        if not holds:
            raise Violation(f"{rule}: {self.gpu.program.operations[self.at].text}")

    def blocked(self):
        for part in self.gpu.program.operations[self.at].parts:
            if part.op == "sacq":
                return not self.gpu.semaphores[part.inputs[0][0]]
            if isinstance(part.inputs[0], str) and part.inputs[0] == "mutex":
                self.require(self.gpu.holder is not self, "the mutex is taken twice")
                return self.gpu.holder is not None
        return False

    def step(self):
        """False once the thread has ended."""
        operation = self.gpu.program.operations[self.at]
        read = {}
        results = [self.compute(part, read) for part in operation.parts]
        masks = [self.where(part.condition) for part in operation.parts]
        for part, (result, carry), mask in zip(operation.parts, results, masks, strict=True):
            self.write(part, result, mask)
            if part.setf:
                new = {"z": result == 0, "n": _signed(result) < 0, "c": carry}
                self.flags = {f: np.where(mask, new[f], old) for f, old in self.flags.items()}
        if operation.signal == "thrend":
            self.require(self.gpu.holder is not self, "the thread ends with the mutex")
            self.end = self.clock + 2
        elif operation.signal:
            self.registers["r4"] = self.tmu[operation.signal[-1]].popleft()
        if operation.branch:
            self.branch(*operation.branch)
        self.at += 1
        if self.jump and self.jump[0] == self.clock:
            self.at = self.at if self.jump[1] is None else self.jump[1]
            self.jump = None
        self.clock += 1
        return self.end is None or self.clock <= self.end

    def branch(self, condition, target):
        self.require(self.jump is None, "a branch in a delay slot")
        held = self.where(condition and condition[3:])
        taken = np.any(held) if condition and condition.startswith("any") else np.all(held)
        self.jump = (
            self.clock + 3 * self.strict,
            int(self.read(target)[15]) // 8 if taken else None,
        )

    def where(self, condition):
        if condition is None:
            return True
        return self.flags[condition[0]] ^ (len(condition) == 2)

    def compute(self, part, read):
        if part.op in ("sacq", "srel"):
            self.gpu.semaphores[part.inputs[0][0]] += 1 if part.op == "srel" else -1
            return part.inputs[0], False
        inputs = []
        for each in part.inputs:
            name = each if isinstance(each, str) else id(each)
            if name not in read:  # an I/O register is read once, however often it is named
                read[name] = self.read(each)
            unpacked = part.unpack and part.unpack[0] == name
            inputs.append(_unpack(read[name], part.unpack[1]) if unpacked else read[name])
        result = ALU[part.op](*inputs)
        if part.rotation is not None:
            names = [each for each in (*part.inputs, part.rotation) if isinstance(each, str)]
            self.require(not self.strict or min(map(self.age, names)) > 1, "rotated too soon")
            turn = self.registers["r5"][0] if part.rotation == "r5" else part.rotation
            result = np.roll(result, int(turn) % 16)
        return result, part.setf and part.op in CARRY and CARRY[part.op](*inputs)

    def age(self, name):
        return self.clock - self.written_at[name]

    def read(self, each):
        if isinstance(each, tuple):
            return lanes(8 * self.gpu.program.labels[each[1]])
        if not isinstance(each, str):
            return each
        if each == "unif":
            self.require(not self.strict or self.age("unif_addr") > 2, "a uniform too soon")
            self.next_uniform += 1
            return lanes(self.uniforms[self.next_uniform - 1])
        if each == "mutex":
            self.gpu.holder = self
        elif each == "vpm":
            return self.vpm.read()
        elif each in ("vr_wait", "vw_wait"):
            self.vpm.wait(each[1])
        elif self.strict and each == "r4":
            self.require(self.age("sfu") > 2, "the SFU has not finished")
        elif self.strict and each[:2] in ("ra", "rb"):
            self.require(self.age(each) > 1, "read right after it is written")
        return self.registers[each]

    def write(self, part, value, mask):
        name, first = part.result, int(value[0])
        if name in ("r5rep", "r5quad"):
            name, value = "r5", lanes(first) if name == "r5rep" else value[::4].repeat(4)
        elif name in SFU:
            self.registers["r4"], name = SFU[name](_float(value)).view(np.uint32), "sfu"
        elif name == "mutex":
            self.require(self.gpu.holder is self, "the mutex is released without being held")
            self.gpu.holder = None
        elif name == "unif_addr":
            self.next_uniform = first
        elif name in ("t0s", "t1s"):
            self.require(first not in self.gpu.buffer, "the TMU's cache may be stale")
            words = b"".join(self.gpu.load(int(address) & ~3, 4) for address in value)
            self.tmu[name[1]].append(np.frombuffer(words, np.uint32))
        elif name == "vpm":
            self.vpm.write(value)
        elif found := name[0] == "v" and re.fullmatch(r"v([rw])_(setup|addr)", name):
            (self.vpm.set_up if found[2] == "setup" else self.vpm.start)(found[1], first)
        if part.pack:
            shift = 8 * "abcd".index(part.pack[1])
            value = self.registers[name] & ~lanes(255 << shift) | (value & 255) << shift
        if name != "-":
            self.registers[name] = (
                value if mask is True else np.where(mask, value, self.registers[name])
            )
            self.written_at[name] = self.clock


def _unpack(value, mode):
    if mode == "16ai":
        return (_signed(value << 16) >> 16).view(np.uint32)
    return value >> 8 * "abcd".index(mode[1]) & 255


class Vpm:
    """One QPU's way into the VPM: horizontal, packed accesses, and DMA that ends at its wait."""

    def __init__(self, core):
        self.core, self.gpu = core, core.gpu
        self.vectors, self.dma, self.stride, self.moving = {}, {}, {"r": 0, "w": 0}, {}
        self.unread = 0

    def set_up(self, way, word):
        if word >> 28 == 9 if way == "r" else word >> 30 == 3:
            self.stride[way] = word & 0xFFFF
        elif word >> 31:
            self.dma[way] = word
        else:
            self.core.require(word >> 10 & 3 == 2, "not a horizontal, packed access")
            self.vectors[way] = [word & 255, word >> 12 & 63 or 64, 1 << (word >> 8 & 3)]
            if way == "r":
                self.core.require(not self.unread, "a read set-up while rows are unread")
                self.unread = word >> 20 & 15 or 16

    def advance(self, way):
        self.core.require(self.gpu.holder is self.core, "the VPM is used without the mutex")
        address, step, size = self.vectors[way]
        self.vectors[way][0] += step
        start = address * 16 * size % self.gpu.vpm.size
        return self.gpu.vpm[start : start + 16 * size].view(f"<u{size}")

    def read(self):
        self.core.require(self.unread, "more rows are read than were asked for")
        self.unread -= 1
        return self.advance("r").astype(np.uint32)

    def write(self, value):
        row = self.advance("w")
        row[:] = value.astype(row.dtype)

    def start(self, way, address):
        self.core.require(way not in self.moving, "two transfers at once")
        self.moving[way] = (self.dma[way], address)

    def wait(self, way):
        if way not in self.moving:
            return
        word, address = self.moving.pop(way)
        if way == "r":
            mode, length, rows, corner = word >> 28 & 7, word >> 20 & 15, word >> 16 & 15, word
            length, rows = length or 16, rows or 16
        else:
            mode, length, rows, corner = word & 7, word >> 16 & 127, word >> 23 & 127, word >> 3
        size = length * (4 if mode < 2 else 2 if mode < 4 else 1)
        for row in range(rows):
            start = 64 * (((corner >> 4) + row) % 64) + 4 * (corner & 15)
            if way == "r":
                data = self.gpu.load(address + row * self.stride[way], size)
                self.gpu.vpm[start : start + size] = np.frombuffer(data, np.uint8)
            else:
                at = address + row * (size + self.stride[way])
                self.gpu.written.update(enumerate(self.gpu.vpm[start : start + size].tolist(), at))
