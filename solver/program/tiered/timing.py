"""Delays stores and advances loads until no tier has more tenants than slots.

Time runs in ticks, five to a step: three in the gap before it, then its two stations. A transfer
takes both a register and a slot for its tick, so that the code of each gap can be ordered.
"""

from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, NamedTuple

from minspill.ir.program.tiers import slots_with
from minspill.models.linear import Model
from minspill.models.program.flow import Home
from minspill.models.program.tiered.choices import Absence, Choice, Choices
from minspill.models.program.tiered.rests import Prices, Rest, Rests
from minspill.solver import cpsat
from minspill.solver.budget import Budget

if TYPE_CHECKING:
    from ortools.sat.python.cp_model_helper import CpModelProto

_STEP = 5
_GAP = 3
_PARAMETERS = "linearization_level: 0 max_deterministic_time: 3"


class _Time(NamedTuple):
    variable: int | None
    offset: int


class _Tenancy(NamedTuple):
    """Ticks from `start` up to `end`, at their longest."""

    rest: Rest
    home: Home
    start: int
    end: int
    absence: Absence | None  # set if its store or its load sets an end


def retime(rests: Rests, choices: Choices, budget: Budget) -> bool:
    """Changes the choices' steps, at no more cost. False if no way was found."""
    ticks = _STEP * len(rests.flow.steps)
    tenancies = [each for rest, choice in choices.of.items() for each in _tenancies(rest, choice)]
    free: dict[str, list[int]] = {}
    for tier in rests.tiers:
        if (slots := slots_with(tier, choices.hosts.get(tier.name, 0))) is not None:
            taken = ((t.start, t.end) for t in tenancies if t.home.transfer.tier == tier.name)
            free[tier.name] = [slots - count for count in _counts(ticks, taken)]
    if all(min(each) >= 0 for each in free.values()):
        return True
    away = (_away(rest, each.absence) for rest, each in choices.of.items() if each.absence)
    room = rests.room - sum(choices.hosts.values())
    spare = [
        room + out - load for out, load in zip(_counts(ticks, away), _loads(rests), strict=True)
    ]
    for stretch in rests.flow.stretches:
        span = range(_STEP * stretch.entry, _STEP * (stretch.exit + 1))
        short = [name for name, each in free.items() if min(each[span.start : span.stop]) < 0]
        movable = [
            t for t in tenancies if t.absence and t.start in span and t.home.transfer.tier in short
        ]
        if short and not _Schedule(rests, span, movable).solve(
            spare, {n: free[n] for n in short}, budget
        ):
            return False
    return True


def _tick(station: int) -> int:
    return _STEP * (station // 2) + _GAP + station % 2


def _counts(size: int, ranges: Iterator[tuple[int, int]]) -> list[int]:
    changes = [0] * (size + 1)
    for start, end in ranges:
        if start < end:
            changes[start] += 1
            changes[end] -= 1
    return list(accumulate(changes))[:size]


def _loads(rests: Rests) -> Iterator[int]:
    """Between two stations, only what is live at both takes a register."""
    load = rests.load
    for read in range(0, len(load), 2):
        through = min(load[read], load[read - 1]) if rests.flow.steps[read // 2].open else 0
        yield from (*[through] * _GAP, load[read], load[read + 1])


def _away(rest: Rest, absence: Absence) -> tuple[int, int]:
    start = _tick(rest.first - rest.lead) if absence.store is None else _STEP * absence.store + 1
    return start, _tick(
        rest.last
    ) + 1 if absence.fetch is None else _STEP * absence.fetch + _GAP - 1


def _tenancies(rest: Rest, choice: Choice) -> Iterator[_Tenancy]:
    absence = choice.absence
    # A copy that is handed to the next rest stays through the gap between them, if there is one.
    until = _tick(rest.until) + 1 if rest.closes else _inherited(rest.until + 1)
    for home, step in choice.passed.items():
        if not choice.is_stored_in(home):
            start = _inherited(rest.first) if step is None else _STEP * step + _GAP - 1
            yield _Tenancy(rest, home, start, until, None)
    if absence and absence.way:
        home = absence.way
        start = _inherited(rest.first) if absence.store is None else _STEP * absence.store
        if choice.is_stored_in(home) and home in choice.passed:
            yield _Tenancy(rest, home, start, until, absence)
        elif absence.fetch is not None and choice.passed.get(home, 0) is not None:
            yield _Tenancy(rest, home, start, _STEP * absence.fetch + _GAP, absence)


def _inherited(station: int) -> int:
    return _tick(station) - _GAP * (station % 2 == 0)


class _Schedule:
    """The tenancies of one block that may shrink."""

    def __init__(self, rests: Rests, span: range, tenancies: list[_Tenancy]) -> None:
        self.rests, self.span, self.tenancies = rests, span, tenancies
        self.model = Model()
        self.domains: dict[int, list[int]] = {}

    def transfer(self, prices: Prices, step: int, steps: range) -> _Time:
        """A tick in a gap where the transfer is as cheap as before `step`."""
        price = prices[step] or 0
        allowed = [s for s in steps if (other := prices[s]) is not None and other <= price]
        variable = self.model.variable(upper=self.span.stop)
        self.domains[variable] = [_STEP * s + end for s in allowed for end in (0, _GAP - 1)]
        return _Time(variable, 0)

    def solve(self, spare: list[int], free: dict[str, list[int]], budget: Budget) -> bool:
        rests = self.rests
        in_slots: dict[str, list[tuple[_Time, _Time]]] = {name: [] for name in free}
        in_registers: list[tuple[_Time, _Time]] = []
        times: list[tuple[Absence, _Time | None, _Time | None]] = []
        for rest, home, start, end, absence in self.tenancies:
            assert absence is not None
            first = rest.steps.start if absence.store is None else absence.store
            steps = range(first, rest.steps.stop if absence.fetch is None else absence.fetch + 1)
            leaves, returns = _away(rest, absence)
            store = load = None
            if absence.store is not None:
                store = self.transfer(rests.store_prices(home), absence.store, steps)
                in_registers.append((_Time(None, leaves), store._replace(offset=1)))
            if absence.fetch is not None and end == _STEP * absence.fetch + _GAP:
                load = self.transfer(rests.load_prices(home), absence.fetch, steps)
                in_registers.append((load, _Time(None, returns)))
            ends = load._replace(offset=1) if load else _Time(None, end)
            in_slots[home.transfer.tier].append((store or _Time(None, start), ends))
            times.append((absence, store, load))
        native = cpsat.translate(self.model)
        for variable, domain in self.domains.items():
            native.variables[variable].domain.clear()
            native.variables[variable].domain.extend(domain)
        self.limit(native, in_registers, spare[self.span.start : self.span.stop])
        for name, each in free.items():
            own = ((t.start, t.end) for t in self.tenancies if t.home.transfer.tier == name)
            left = [a + b for a, b in zip(each, _counts(len(each), own), strict=True)]
            self.limit(native, in_slots[name], left[self.span.start : self.span.stop])
        values = cpsat.search(native, self.model, budget, _PARAMETERS).values
        for absence, store, load in times if values is not None else ():
            assert values is not None
            if store and store.variable is not None:
                absence.store = values[store.variable] // _STEP
            if load and load.variable is not None:
                absence.fetch = values[load.variable] // _STEP
        return values is not None

    def limit(
        self, native: "CpModelProto", tasks: list[tuple[_Time, _Time]], room: list[int]
    ) -> None:
        """At each tick, no more of the tasks run than there is room for."""
        most, tick = len(tasks), self.span.start
        demands = [(*task, 1) for task in tasks]
        for left, run in groupby(min(each, most) for each in room):
            length = len(list(run))
            if left < most:
                demands.append((_Time(None, tick), _Time(None, tick + length), most - left))
            tick += length
        intervals = [self.interval(native, start, end) for start, end, _ in demands]
        cumulative = native.constraints.add().cumulative
        cumulative.capacity.offset = most
        cumulative.intervals.extend(intervals)
        for *_, demand in demands:
            cumulative.demands.add().offset = demand

    def interval(self, native: "CpModelProto", start: _Time, end: _Time) -> int:
        interval = native.constraints.add().interval
        for edge, time in ((interval.start, start), (interval.end, end)):
            edge.offset = time.offset
            if time.variable is not None:
                edge.vars.append(time.variable)
                edge.coeffs.append(1)
        interval.size.vars.append(len(native.variables))
        interval.size.coeffs.append(1)
        native.variables.add().domain.extend((0, len(self.span)))
        return len(native.constraints) - 1
