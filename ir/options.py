"""What the user asks for, beyond the input itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Setting = bool | int | str | tuple[str, ...]


class Weights(NamedTuple):
    load: int
    store: int
    configure: int | None = None


@dataclass(frozen=True, kw_only=True)
class Options:
    target: str | None = None
    function: str | None = None
    minimize: Literal["traffic", "values"] = "traffic"
    split: bool = True
    remat: bool = True
    spill: bool = True
    frequencies: str = "estimate"  # or "uniform", or the path of a profile
    weights: Weights | None = None
    move_cost: int | None = None
    registers: int | None = None
    method: Literal["staged", "direct"] = "staged"
    prove: Literal["z3"] | None = None
    time_limit: float = 60.0  # seconds for each problem
    settings: Mapping[str, Setting] = field(default_factory=dict)  # one target's own options
