"""Source locations, and the three ways in which a run goes wrong."""

from dataclasses import field
from typing import NamedTuple


class Location(NamedTuple):
    file: str
    line: int = 0  # 1-based; 0 stands for the whole file

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


NOWHERE = Location("<problem>")


def location_field() -> Location:
    """A dataclass field that is no part of a problem's identity, so a file may move."""
    return field(default=NOWHERE, compare=False, repr=False)


class InputError(Exception):
    """The user's input or options are at fault."""

    def __init__(self, location: Location, cause: str) -> None:
        super().__init__(location, cause)
        self.location = location
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.location}: error: {self.cause}"


class Rejected(Exception):
    """A checker found an answer or a certificate faulty."""

    def __init__(self, fault: str, detail: str, location: Location = NOWHERE) -> None:
        super().__init__(fault, detail, location)
        self.fault = fault
        self.detail = detail
        self.location = location

    def __str__(self) -> str:
        where = "" if self.location == NOWHERE else f"{self.location}: "
        return f"{where}{self.fault}: {self.detail}"


class InternalError(Exception):
    """minspill contradicted itself."""
