from itertools import product

import pytest

import minspill
from minspill.frontends.mir import riscv
from minspill.frontends.mir.moves import Copy, free_register, in_turn
from minspill.frontends.mir.statement import Reg, Statement
from tests.mir.samples import EXAMPLES


def detour(copy):
    source = free_register(copy.source, copy.register_class)
    target = free_register(copy.target, copy.register_class, writes=True)
    return Statement("COPY", (Reg("memory"), source), 1), Statement(
        "COPY", (target, Reg("memory")), 1
    )


@pytest.mark.parametrize("spares", [0, 1])
@pytest.mark.parametrize("register_class", ["gpr", "fpr64"])
def test_every_parallel_move_of_four_registers(register_class, spares):
    *registers, spare = riscv.FILES[register_class][:5]
    names = [riscv.spelled(each, register_class) for each in registers]
    for sources in product(range(4), repeat=4):
        copies = [Copy(registers[t], registers[s], register_class) for t, s in enumerate(sources)]
        held = {name: 1 << index for index, name in enumerate(names)}
        for statement in in_turn(copies, [spare] * spares, detour):
            result, *inputs = (register.name for register in statement.registers)
            held[result] = held[inputs[0]] ^ (held[inputs[1]] if statement.opcode == "XOR" else 0)
        assert [held[name] for name in names] == [1 << source for source in sources]


def test_a_cycle_with_a_copy_outside_it_needs_no_extra_move():
    copies = [Copy("x10", "x11", "gpr"), Copy("x11", "x10", "gpr"), Copy("x12", "x10", "gpr")]
    assert [each.opcode for each in in_turn(copies, [], detour)] == ["COPY"] * 3


def test_forwarding_two_arguments_takes_two_moves():
    # printf(format, a0, a1): each argument goes up one register, and the format is made in a0.
    (result,) = minspill.solve(EXAMPLES / "mix.mir", function="report")
    assert result.figures["moves"] == 2


def test_priced_moves_leave_the_rest_of_the_cost_proved():
    (free,) = minspill.solve(EXAMPLES / "mix.mir", function="mix")
    (priced,) = minspill.solve(EXAMPLES / "mix.mir", function="mix", move_cost=1)
    assert (free.status, priced.status) == ("optimal", "feasible")
    assert priced.lower_bound == free.cost == priced.cost - priced.figures["weighted_moves"]
    assert "apart from moves is proved least" in priced.notes[0].text


def test_priced_moves_are_proved_in_a_small_function():
    (result,) = minspill.solve(EXAMPLES / "mix.mir", function="report", move_cost=1)
    assert (result.status, result.cost) == ("optimal", 2)
