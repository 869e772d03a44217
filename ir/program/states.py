"""State registers, such as flags or a mutex, and what they let spill code do at each gap."""

from minspill.ir.program.allocation import Gap
from minspill.ir.program.function import Function
from minspill.ir.program.liveness import liveness, passed_on
from minspill.ir.program.machine import Machine, Transfer

Live = frozenset[str]  # the state registers that hold a live value

_NONE: Live = frozenset()


class States:
    def __init__(self, function: Function) -> None:
        machine = function.machine
        register_of = {
            value.name: registers[0]
            for value in function.values
            for registers in (machine.class_named[value.register_class].registers,)
            if len(registers) == 1 and registers[0] in machine.state_registers
        }
        self._live: dict[Gap, Live] = {}
        if not register_of:
            return

        def note(gap: Gap, names: set[str]) -> None:
            if held := register_of.keys() & names:
                self._live[gap] = frozenset(map(register_of.__getitem__, held))

        live = liveness(function)
        for block in function.blocks:
            note(Gap(block.name, 0), live.live_in[block.name])
            for back, (_, after) in enumerate(live.backwards(block)):
                note(Gap(block.name, len(block.instructions) - back), after)
            for position, edge in enumerate(block.edges):
                passed = passed_on(function, edge)
                wanted = {passed.get(name, name) for name in live.live_in[edge.target]}
                note(Gap(block.name, position, on_edge=True), wanted)

    def live_at(self, gap: Gap) -> Live:
        return self._live.get(gap, _NONE)


def load_price(machine: Machine, transfer: Transfer, live: Live) -> int | None:
    """None if the load would destroy a live state."""
    price = transfer.load + _lock_price(machine, transfer, live)
    return price if live.isdisjoint(transfer.load_clobbers) else None


def store_price(machine: Machine, transfer: Transfer, live: Live) -> int | None:
    """None if every way to store would destroy a live state."""
    price: int | None = transfer.store
    if not live.isdisjoint(transfer.store_clobbers):
        price = transfer.other_store if live.isdisjoint(transfer.other_store_clobbers) else None
    return None if price is None else price + _lock_price(machine, transfer, live)


def _lock_price(machine: Machine, transfer: Transfer, live: Live) -> int:
    tier = machine.tier_named[transfer.tier]
    return 0 if tier.lock in live else tier.lock_cost
