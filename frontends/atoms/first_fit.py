"""A reimplementation of the Lua pass, faults included, for `compare`."""

from collections import defaultdict
from collections.abc import Sequence

from minspill.frontends.atoms.program import Marker, Program
from minspill.frontends.target import Incumbent
from minspill.ir.graph.graph import Colouring

NAME = "first-fit"
_DETAIL = "the Lua pass, reimplemented"


def _scopes(program: Program, kind: str) -> dict[str, list[str]]:
    """Of a scope with markers in several files, only the first file counts."""
    markers: dict[str, list[Marker]] = defaultdict(list)
    for marker in program.markers:
        if marker.kind == kind:
            markers[marker.scope].append(marker)
    return {
        scope: sorted(
            {each.symbol for each in found if each.location.file == found[0].location.file}
        )
        for scope, found in markers.items()
    }


def first_fit(program: Program, pool: Sequence[str]) -> Incumbent:
    """Each phase starts at the head of the pool. Atoms then share what is left, never reusing any.

    The Lua pass visits scopes in hash order; this visits them in source order.
    """
    registers: dict[str, str] = {}
    taken = {pin.register for pin in program.pins}
    for kind in ("phase", "atom"):
        for scope, symbols in _scopes(program, kind).items():
            free = [register for register in pool if kind == "phase" or register not in taken]
            if len(symbols) > len(free):
                left_out = f"`{symbols[len(free)]}` of {kind} `{scope}`"
                return Incumbent(NAME, detail=f"{_DETAIL}; gives up: no register for {left_out}")
            registers |= zip(symbols, free, strict=False)
            taken.update(free[: len(symbols)])
    if missing := [symbol for symbol in program.symbols if symbol not in registers]:
        return Incumbent(NAME, detail=f"{_DETAIL}; wrong: it leaves `{missing[0]}` undefined")
    return Incumbent(NAME, Colouring(registers), detail=_DETAIL)
