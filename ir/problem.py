"""What the kinds of problem have in common."""

from typing import Protocol

from minspill.ir.errors import Location


class Problem(Protocol):
    """An immutable, picklable dataclass. Its `repr` is its identity, so it holds no sets."""

    @property
    def name(self) -> str: ...

    @property
    def location(self) -> Location: ...
