"""An allocation as JSON. A place is a register's name, or `[tier, number]`."""

import reprlib
from collections.abc import Container
from typing import Any, NoReturn

from minspill.ir.errors import Rejected
from minspill.ir.program.allocation import (
    Allocation,
    Configure,
    Edit,
    Gap,
    Load,
    Move,
    Place,
    Recompute,
    Shuffle,
    Slot,
    Store,
    Wait,
)
from minspill.ir.program.checker import Fault
from minspill.ir.program.function import Function

Json = Any


def encode(function: Function, allocation: Allocation) -> Json:
    """Equal allocations give equal text, whatever the order of their mappings."""
    rank = {block.name: index for index, block in enumerate(function.blocks)}
    gaps = sorted(allocation.edits, key=lambda gap: (rank[gap.block], gap.on_edge, gap.position))
    return {
        "operands": {
            name: [
                None if places is None else [_encode_place(place) for place in places]
                for places in allocation.operands[name]
            ]
            for name in rank
        },
        "edits": [
            {
                "block": gap.block,
                "edge" if gap.on_edge else "before": gap.position,
                "code": [_encode_edit(edit) for edit in allocation.edits[gap]],
            }
            for gap in gaps
        ],
        "homes": {name: _encode_place(home) for name, home in sorted(allocation.homes.items())},
    }


def decode(function: Function, data: Json) -> Allocation:
    """Raises `Rejected` unless the data has the right form and only the function's names."""
    return _Decoder(function).allocation(data)


def _encode_place(place: Place) -> Json:
    return list(place) if isinstance(place, Slot) else place


def _encode_edit(edit: Edit) -> Json:
    match edit:
        case Load(value, slot, register):
            return ["load", value, list(slot), register]
        case Store(value, register, slot):
            return ["store", value, register, list(slot)]
        case Recompute(value, key, register):
            return ["recompute", value, key, register]
        case Shuffle(moves):
            return ["move", *([move.value, move.source, move.target] for move in moves)]
        case Configure(shapes):
            return ["configure", *map(list, shapes)]
        case Wait():
            return ["wait"]


def _refuse(data: Json, what: str) -> NoReturn:
    raise Rejected(Fault.MALFORMED, f"{reprlib.repr(data)} is not {what}")


def _known(data: Json, names: Container[str], what: str) -> str:
    if not isinstance(data, str) or data not in names:
        _refuse(data, what)
    return data


def _list(data: Json) -> list[Json]:
    if not isinstance(data, list):
        _refuse(data, "a list")
    return data


def _number(data: Json) -> int:
    if type(data) is not int or abs(data) >= 2**63:
        _refuse(data, "a whole number")
    return data


class _Decoder:
    def __init__(self, function: Function) -> None:
        self.function = function

    def allocation(self, data: Json) -> Allocation:
        match data:
            case {"operands": dict(operands), "edits": list(edits), "homes": dict(homes)}:
                code = dict(map(self.code, edits))
                if len(code) < len(edits):
                    raise Rejected(Fault.MALFORMED, "two entries give code for one gap")
                return Allocation(
                    {self.block(name): self.places(rows) for name, rows in operands.items()},
                    code,
                    {self.value(name): self.place(home) for name, home in homes.items()},
                )
        _refuse(data, "an object with operands, edits and homes")

    def places(self, rows: Json) -> tuple[tuple[Place, ...] | None, ...]:
        return tuple(
            None if row is None else tuple(map(self.place, _list(row))) for row in _list(rows)
        )

    def code(self, data: Json) -> tuple[Gap, tuple[Edit, ...]]:
        match data:
            case {"block": block, "code": list(code), **rest} if set(rest) in (
                {"before"},
                {"edge"},
            ):
                gap = Gap(self.block(block), _number(*rest.values()), "edge" in rest)
                return gap, tuple(map(self.edit, code))
        _refuse(data, "the code for a gap")

    def edit(self, data: Json) -> Edit:
        match data:
            case ["load", value, slot, register]:
                return Load(self.value(value), self.slot(slot), self.register(register))
            case ["store", value, register, slot]:
                return Store(self.value(value), self.register(register), self.slot(slot))
            case ["recompute", value, str(key), register]:
                return Recompute(self.value(value), key, self.register(register))
            case ["move", *moves]:
                return Shuffle(tuple(map(self.move, moves)))
            case ["configure", *shapes]:
                return Configure(tuple(map(self.shape, shapes)))
            case ["wait"]:
                return Wait()
        _refuse(data, "a load, store, recompute, move, configure or wait")

    def move(self, data: Json) -> Move:
        match data:
            case [value, source, target]:
                return Move(self.value(value), self.register(source), self.register(target))
        _refuse(data, "[value, source, target]")

    def shape(self, data: Json) -> tuple[str, str]:
        match data:
            case [register, str(shape)]:
                return self.register(register), shape
        _refuse(data, "[register, shape]")

    def place(self, data: Json) -> Place:
        return self.slot(data) if isinstance(data, list) else self.register(data)

    def slot(self, data: Json) -> Slot:
        match data:
            case [tier, number]:
                tiers = self.function.machine.tier_named
                return Slot(_known(tier, tiers, "a tier"), _number(number))
        _refuse(data, "[tier, number]")

    def register(self, data: Json) -> str:
        return _known(data, self.function.machine.register_named, "a register")

    def value(self, data: Json) -> str:
        return _known(data, self.function.value_named, "a value")

    def block(self, data: Json) -> str:
        return _known(data, self.function.block_named, "a block")
