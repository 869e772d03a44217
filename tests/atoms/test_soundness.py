"""Random atoms must compute the same with our registers as with a register for each symbol."""

import random
import struct

import pytest

import minspill
from minspill.frontends.atoms.registers import NAMES
from tests.atoms.r3000 import R3000

SYMBOLS = [f"R_{letter}x" for letter in "ABCDEF"]
PRIVATE = {symbol: f"R_S{index}" for index, symbol in enumerate(SYMBOLS)}
OPERANDS = [*SYMBOLS, *SYMBOLS, "R_T0", "R_V0"]
INPUTS, OUTPUTS, TAPE, CODE = 0x100, 0x200, 0x1000, 0x2000


def plain_word(rng, ready):
    """Mostly reads what the atom has written, so that few symbols are carried."""

    def source():
        return rng.choice(OPERANDS if rng.random() < 0.03 else ready)

    target = rng.choice(OPERANDS)
    word = rng.choice(
        [
            (0x23, "R_0", target, INPUTS + 4 * rng.randrange(16)),
            (0x09, source(), target, rng.randrange(1, 99)),
            (0x2B, "R_0", source(), OUTPUTS + 4 * rng.randrange(200)),
            (0x2B, "R_0", source(), OUTPUTS + 4 * rng.randrange(200)),
        ]
    )
    if word[0] != 0x2B:
        ready.append(target)
    return word


def random_atom(rng):
    ready, words = ["R_0"], []
    length = rng.randrange(4, 12)
    while len(words) < length:
        if rng.random() < 0.2 and (room := length - len(words) - 1):
            words.append((rng.choice((4, 5)), rng.choice(ready), "R_0", rng.randint(1, room)))
        words.append(plain_word(rng, ready))
    leave = [(0x23, "R_T9", "R_T8", 0), (0x09, "R_T9", "R_T9", 4), (0, "R_T8", "R_0", 8)]
    return [*words, *leave, plain_word(rng, ready)]


def as_source(atoms):
    markers = ", ".join(f"phase_auto_reg(all, {symbol})" for symbol in SYMBOLS)
    bodies = (",\n".join("enc_i({}, {}, {}, {})".format(*word) for word in it) for it in atoms)
    return f"enum {{ {markers} }};\n" + "".join(
        f"MipsAtom_(a{index}) atom_info(atom_phase(all)) {{\n{body}\n}};\n"
        for index, body in enumerate(bodies)
    )


def outputs(atoms, tape, registers, interrupted):
    def code(name):
        return NAMES.index(registers.get(name, name))

    cpu = R3000(interrupted)
    cpu.poke(INPUTS, random.Random(1).randbytes(64))
    for index, atom in enumerate(atoms):
        words = [op << 26 | code(rs) << 21 | code(rt) << 16 | k for op, rs, rt, k in atom]
        cpu.poke(CODE + 0x100 * index, struct.pack(f"<{len(words)}I", *words))
    cpu.poke(TAPE, struct.pack(f"<{len(tape)}I", *(CODE + 0x100 * index for index in tape)))
    cpu.registers[code("R_T9")] = TAPE + 4
    cpu.run(CODE + 0x100 * tape[0])
    return cpu.peek(OUTPUTS, 800)


def behaves_alike(atoms, registers, rng):
    tapes = [[rng.randrange(len(atoms)) for _ in range(6)] for _ in range(4)]
    return all(
        outputs(atoms, tape, registers, interrupted) == outputs(atoms, tape, PRIVATE, interrupted)
        for tape in tapes
        for interrupted in (False, True)
    )


@pytest.mark.parametrize("seed", range(60))
def test_sharing_registers_changes_no_output(unit, seed):
    rng = random.Random(seed)
    atoms = [random_atom(rng) for _ in range(3)]
    result = minspill.solve(unit(as_source(atoms)))[0]
    assert result.status == "optimal"
    assert behaves_alike(atoms, result.assignment, rng)


def test_the_comparison_notices_bad_sharing():
    rng = random.Random(0)
    programs = [[random_atom(rng) for _ in range(3)] for _ in range(10)]
    all_in_one = dict.fromkeys(SYMBOLS, "R_T1")
    assert sum(not behaves_alike(atoms, all_in_one, rng) for atoms in programs) >= 8
