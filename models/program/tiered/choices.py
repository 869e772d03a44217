"""What is decided for each rest, and the plan that follows from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from minspill.models.program.flow import Flow, Home
from minspill.models.program.plan import Plan, Range
from minspill.models.program.pressure import merged
from minspill.models.program.tiered.model import Tiered
from minspill.models.program.tiered.options import total
from minspill.models.program.tiered.rests import Rest, Rests, Way


@dataclass(slots=True)
class Absence:
    way: Way
    store: int | None  # the step that it is stored before; None: it is out from the start
    fetch: int | None  # None: it is out until the end

    def stations(self, rest: Rest) -> Range:
        first = rest.first if self.store is None else 2 * self.store
        return first, rest.last if self.fetch is None else 2 * self.fetch - 1


@dataclass(slots=True)
class Choice:
    absence: Absence | None = None
    # The copies that outlast the rest, each with the step that it is stored before, unless it was
    # there from the start. The absence's own store is not repeated here.
    passed: dict[Home, int | None] = field(default_factory=dict)

    def copies(self, rest: Rest) -> list[tuple[Home, int, int]]:
        """The stations at which each copy is in its slot."""
        found = [
            (home, rest.first if step is None else 2 * step, rest.until)
            for home, step in self.passed.items()
            if not self.is_stored_in(home)
        ]
        if self.absence and (home := self.absence.way):
            first, last = self.absence.stations(rest)
            found.append(
                (
                    home,
                    first,
                    rest.until if self.is_stored_in(home) and home in self.passed else last,
                )
            )
        return [each for each in found if each[1] <= each[2]]

    def is_stored_in(self, home: Home) -> bool:
        return bool(self.absence and self.absence.way == home and self.absence.store is not None)


@dataclass
class Choices:
    hosts: dict[str, int]  # how many each tier has
    of: dict[Rest, Choice] = field(default_factory=dict)


def choices_of(tiered: Tiered, values: list[int]) -> Choices | None:
    """Only the copies that something needs are kept. None if a content changes way in a rest."""
    options, rests = tiered.options, tiered.rests
    if any(total(amount, values) for each in options.wanders.values() for amount in each.values()):
        return None
    choices = Choices({tier: values[variable] for tier, variable in tiered.hosts.items()})
    sources: dict[Rest, list[Rest]] = {rest: [rest.before] for rest in rests.all if rest.before}
    for link in rests.links:
        for target in link.targets:
            sources.setdefault(target, []).append(link.source)
    needed = [(rest, home) for rest, home, load in options.edge_loads if total(load, values)]
    for rest, outs in options.outs.items():
        for way, out in outs.items():
            if total(out.drop + out.put, values):
                store = next((c.step for c, amount in out.puts if total(amount, values)), None)
                fetch = next((c.step for c, amount in out.gets if total(amount, values)), None)
                choices.of[rest] = Choice(Absence(way, store, fetch))
                if way and store is None:
                    needed += ((source, way) for source in sources[rest])
                if way and fetch is None:
                    needed.append((rest, way))
    while needed:
        rest, home = needed.pop()
        outs = options.outs[rest]
        if home not in outs or not total(outs[home].passed, values):
            continue  # the edge stores it
        choice = choices.of.setdefault(rest, Choice())
        if home not in choice.passed:
            saves = total(outs[home].save, values) and not choice.is_stored_in(home)
            choice.passed[home] = _saving_step(rests, rest, choice, home) if saves else None
            if not (saves or choice.is_stored_in(home)):
                needed += ((source, home) for source in sources[rest])
    return choices


def _saving_step(rests: Rests, rest: Rest, choice: Choice, home: Home) -> int:
    """The latest of the cheapest gaps, among those where the content is in a register if any."""
    prices = rests.store_prices(home)
    first, last = choice.absence.stations(rest) if choice.absence else (0, -1)
    allowed = [(step, price) for step in rest.steps if (price := prices[step]) is not None]
    return min(allowed, key=lambda each: (first < 2 * each[0] <= last, each[1], -each[0]))[0]


def plan_for(flow: Flow, choices: Mapping[Rest, Choice]) -> Plan:
    """The flow may be of the same function on a narrower machine, whose strands are alike."""
    plan = Plan()
    absent: dict[int, list[Range]] = {}
    for rest, choice in choices.items():
        strand = flow.strands[rest.strand.number]
        if choice.absence:
            absent.setdefault(strand.number, []).append(choice.absence.stations(rest))
        for home, first, last in choice.copies(rest):
            plan.saved.setdefault(strand, {}).setdefault(home, []).append((first, last))
    for homes in plan.saved.values():
        homes.update({home: merged(ranges) for home, ranges in homes.items()})
    for number, ranges in absent.items():
        strand = flow.strands[number]
        gone = merged([(first, last) for first, last in ranges if first <= last])
        starts = [strand.first, *(last + 1 for _, last in gone)]
        ends = [*(first - 1 for first, _ in gone), strand.last]
        plan.resident[strand] = [(a, b) for a, b in zip(starts, ends, strict=True) if a <= b]
    return plan
