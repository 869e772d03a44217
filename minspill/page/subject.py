"""All that the page says about one problem."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from minspill.frontends.target import MemoryRow
from minspill.ir.errors import Location
from minspill.page.timeline import Tick
from minspill.results import Result
from minspill.solver.kind import Outcome
from minspill.terminal.excerpts import Excerpts


@dataclass(frozen=True)
class Subject:
    result: Result  # with its problem, answer, baselines and conflict
    sweep: Mapping[int, Outcome[object]]  # by the number of registers
    memory_maps: Mapping[str, Sequence[MemoryRow]]
    excerpts: Excerpts = field(default_factory=Excerpts)

    @property
    def conflicting(self) -> tuple[str, ...]:
        return self.result.conflict.values if self.result.conflict else ()

    @cached_property
    def conflict_notes(self) -> dict[Location, list[str]]:
        """Those that point at a line, by that line."""
        notes: dict[Location, list[str]] = {}
        for note in self.result.conflict.notes if self.result.conflict else ():
            if note.location and note.location.line:
                notes.setdefault(note.location, []).append(note.text)
        return notes

    def tick(self, location: Location, fallback: str) -> Tick:
        source = self.excerpts.line(location) or fallback
        return Tick(str(location.line or ""), source, location in self.conflict_notes)
