"""Stage 0: at each over-full station, evict what is cheapest for the room that it makes."""

import heapq
from collections.abc import Iterator
from itertools import accumulate, product
from typing import NamedTuple

from minspill.ir.program.tiers import slots_with
from minspill.models.program.tiered.choices import Absence, Choice, Choices
from minspill.models.program.tiered.rests import Link, Rest, Rests, Way

_MOST_TRIES = 8


class _Eviction(NamedTuple):
    """The rests that are joined by links go out together, the same way."""

    web: int
    way: Way
    cost: int
    absences: dict[Rest, Absence]


def quick_choices(rests: Rests) -> Choices | None:
    evictions = list(_evictions(rests))
    for hosts in _host_counts(rests)[:_MOST_TRIES]:
        if choices := _evict(rests, evictions, hosts):
            return choices
    return None


def _host_counts(rests: Rests) -> list[dict[str, int]]:
    """First, just enough to hold the whole excess."""
    excess, options = max(rests.load) - rests.room, {}
    for tier in (tier for tier in rests.tiers if tier.hosts):
        most = rests.useful_hosts(tier)
        enough = min(most, -(-excess // max(1, tier.per_host - 1))) if tier.per_host else 1
        options[tier.name] = [(abs(n - enough), -n) for n in range(most + 1)]
    ranked = sorted(product(*options.values()), key=lambda each: sum(far for far, _ in each))
    return [{name: -n for name, (_, n) in zip(options, each, strict=True)} for each in ranked]


def _webs(rests: Rests) -> list[tuple[list[Rest], list[Link]]]:
    web_of: dict[Rest, tuple[list[Rest], list[Link]]] = {rest: ([rest], []) for rest in rests.all}
    for link in rests.links:
        web_of[link.source][1].append(link)
        for target in link.targets:
            large, small = sorted((web_of[link.source], web_of[target]), key=lambda w: -len(w[0]))
            if large is not small:
                large[0].extend(small[0])
                large[1].extend(small[1])
                web_of.update(dict.fromkeys(small[0], large))
    return list({id(web): web for web in web_of.values()}.values())


def _evictions(rests: Rests) -> Iterator[_Eviction]:
    for number, (members, links) in enumerate(_webs(rests)):
        for way in dict.fromkeys(way for rest in members for way in rest.ways):
            priced = {rest: found for rest in members if (found := _absence(rests, rest, way))}
            absences = {rest: absence for rest, (absence, _) in priced.items()}
            borders = [_border_cost(rests, link, way, absences) for link in links]
            if absences and None not in borders:
                cost = sum(cost for _, cost in priced.values()) + sum(filter(None, borders))
                yield _Eviction(number, way, cost, absences)


def _absence(rests: Rests, rest: Rest, way: Way) -> tuple[Absence, int] | None:
    """The longest, with its cost."""
    if way not in rest.ways:
        return None
    stored = way is not None and not (rest.opens and not rest.strand.birth)
    stores = rests.stores(rest, way)[:1] if way is not None and stored else []
    fetches = [] if rest.closes else rests.fetches(rest, way)[:1]
    if (stored and not stores) or not (fetches or rest.closes):
        return None
    absence = Absence(way, stores[0].step if stores else None, fetches[0].step if fetches else None)
    first, last = absence.stations(rest)
    cost = sum(chance.price for chance in stores + fetches) * rests.frequency(rest)
    return (absence, cost) if first <= last else None


def _border_cost(rests: Rests, link: Link, way: Way, out: dict[Rest, Absence]) -> int | None:
    """Of the code on a link between a rest that goes out and one that cannot."""
    if all((target in out) == (link.source in out) for target in link.targets):
        return 0
    if way is None:
        recipe = link.source.strand.recipe
        price = recipe.cost if recipe and link.gap else None
        price = price if link.source in out else 0
    elif link.gap is None:
        price = None
    else:
        transfer = rests.flow.load_price if link.source in out else rests.flow.store_price
        price = transfer(way, link.gap)
    return None if price is None else price * link.frequency


def _evict(rests: Rests, evictions: list[_Eviction], hosts: dict[str, int]) -> Choices | None:
    room = rests.room - sum(hosts.values())
    excess = [load - room for load in rests.load]
    over_before = [0, *accumulate(each > 0 for each in excess)]
    slots = {tier.name: slots_with(tier, hosts.get(tier.name, 0)) for tier in rests.tiers}
    free = {name: [count] * len(excess) for name, count in slots.items() if count is not None}
    starting: dict[int, list[tuple[float, int, int]]] = {}
    for number, eviction in enumerate(evictions):
        ranges = [absence.stations(rest) for rest, absence in eviction.absences.items()]
        if helped := sum(over_before[last + 1] - over_before[first] for first, last in ranges):
            for first, last in ranges:
                starting.setdefault(first, []).append((eviction.cost / helped, number, last))
    choices, evicted = Choices(hosts), set()
    candidates: list[tuple[float, int, int]] = []
    for station in range(len(excess)):
        for candidate in starting.get(station, ()):
            heapq.heappush(candidates, candidate)
        while excess[station] > 0:
            if not candidates:
                return None
            _, number, last = heapq.heappop(candidates)
            web, way, _, absences = evictions[number]
            left = free.get(way.transfer.tier) if way else None
            if last >= station and web not in evicted and (not left or _take_slot(left, absences)):
                evicted.add(web)
                for rest, absence in absences.items():
                    choices.of[rest] = Choice(absence, {way: None} if way and rest.closes else {})
                    _lower(excess, *absence.stations(rest))
    return choices


def _take_slot(free: list[int], absences: dict[Rest, Absence]) -> bool:
    """From before the gap of a store, so that no store has to wait for a load."""
    ranges = [
        (first - (absence.store is not None), last)
        for rest, absence in absences.items()
        for first, last in (absence.stations(rest),)
    ]
    for number, (first, last) in enumerate(ranges):
        if min(free[first : last + 1]) < 1:
            for taken in ranges[:number]:
                _lower(free, *taken, by=-1)
            return False
        _lower(free, first, last)
    return True


def _lower(counts: list[int], first: int, last: int, by: int = 1) -> None:
    counts[first : last + 1] = [count - by for count in counts[first : last + 1]]
