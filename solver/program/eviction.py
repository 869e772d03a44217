"""Plans from simple decisions: stage 0, and the groundwork of the classic heuristics."""

from collections.abc import Collection, Mapping

from minspill.models.program import capacity
from minspill.models.program.capacity import Load
from minspill.models.program.flow import Flow, Home, Strand
from minspill.models.program.plan import Plan, Range
from minspill.models.program.pressure import banks, demanded, loses_shape, merged, needs


def quick_plan(flow: Flow) -> Plan:
    """At each over-full station, evict for good the values least used for their length."""
    family_of = {strand: number for number, each in enumerate(flow.families) for strand in each}
    evicted = {family_of[strand] for strand in flow.strands if _cannot_stay(flow, strand)}
    density = [
        sum((len(s.reads) + bool(s.birth)) * flow.steps[s.first // 2].block.frequency for s in each)
        * (1 if all(strand.recipe for strand in each) else 3)
        / sum(strand.last - strand.first + 1 for strand in each)
        for each in flow.families
    ]
    movable = [all(s.homes or s.recipe for s in each) for each in flow.families]
    for bank in banks(flow):
        load = Load(flow)
        capacity.early_results(flow, bank, load)
        idle: list[list[Strand]] = [[] for _ in range(2 * len(flow.steps))]
        for strand in flow.strands:
            if weight := capacity.weight_in(bank, strand):
                capacity.add_resident(flow, load, strand, weight, weight)
                for first, last in _idle_ranges(flow, strand) if movable[family_of[strand]] else ():
                    for station in range(first, last + 1):
                        idle[station].append(strand)
                for step, copies, consumed in needs(flow, strand):
                    if (
                        consumed >= copies > 0
                        and strand.last > 2 * step
                        and movable[family_of[strand]]
                    ):
                        idle[2 * step].append(strand)
        totals = load.totals()
        for limit in capacity.exceeded(flow, bank, load, taxed_are_free=True):
            excess = load.at(totals, limit) - limit.free - len(limit.taxed)
            order = sorted(
                idle[limit.station],
                key=lambda s: (family_of[s] not in evicted, density[family_of[s]]),
            )
            for strand in order:
                if excess > 0:
                    evicted.add(family_of[strand])
                    excess -= capacity.weight_in(bank, strand)
    return evicting(
        flow, [strand for number in sorted(evicted) for strand in flow.families[number]]
    )


def _cannot_stay(flow: Flow, strand: Strand) -> bool:
    shape = strand.value.shape
    last = strand.last + (strand.child is not None)
    steps = flow.steps[(strand.first + 1) // 2 : (last + 1) // 2] if shape else ()
    return any(loses_shape(step.instruction, shape) for step in steps)


def _idle_ranges(flow: Flow, strand: Strand) -> list[Range]:
    ranges, first = [], strand.first
    for low, high in demanded(flow, strand):
        ranges.append((first, low - 1))
        first = high + 1
    return [*ranges, (first, strand.last)]


def evicting(flow: Flow, strands: Collection[Strand]) -> Plan:
    """These strands are in a register only where an instruction needs them; the rest, always."""
    plan = with_stores(flow, {strand: [] for strand in strands})
    plan.evicted = {strand.value.name for strand in strands if not strand.value.splittable}
    return plan


def with_stores(flow: Flow, resident: Mapping[Strand, list[Range]]) -> Plan:
    """Complete a choice of where strands are resident; those not given always are.

    Adds what instructions demand, and saves a value right after its definition if it is ever
    out of a register with no recipe.
    """
    plan = Plan()
    needy = []
    for strand in flow.strands:
        only = [ref for ref in strand.refs if (memory := flow.operand(ref).memory) and memory.only]
        plan.in_memory.update(only)
        if strand in resident or strand.birth in only:
            plan.resident[strand] = _with_demands(flow, strand, resident.get(strand, []), plan)
        covered = sum(last - first + 1 for first, last in plan.ranges(strand))
        evicted_whole = strand in resident and not resident[strand] and not strand.value.splittable
        if only or (not strand.recipe and (covered <= strand.last - strand.first or evicted_whole)):
            needy.append(strand)
    sources: dict[Strand, list[Strand]] = {s: [s.parent] for s in flow.strands if s.parent}
    for crossing in flow.crossings:
        for source, targets in crossing.links.items():
            for target in targets:
                sources.setdefault(target, []).append(source)
    stack = [(strand, home) for strand in needy for home in _homes_to_use(flow, strand, plan)]
    whole = {(s.value.name, home) for s, home in stack if not s.value.splittable}
    stack += [
        (s, home)
        for s in flow.strands
        if whole
        for home in s.homes
        if (s.value.name, home) in whole
    ]
    while stack:
        strand, home = stack.pop()
        if home in strand.homes and home not in plan.saved.get(strand, {}):
            first = _saved_from(flow, strand, home, plan)
            plan.saved.setdefault(strand, {})[home] = (
                [(first, strand.last)] if first <= strand.last else []
            )
            stack += [(s, home) for s in sources.get(strand, ()) if strand.value.splittable]
    return plan


def _with_demands(flow: Flow, strand: Strand, ranges: list[Range], plan: Plan) -> list[Range]:
    extra = [
        (max(strand.first, flow.run(read.step)[0]), 2 * read.step)
        for read in strand.reads
        if read not in plan.in_memory
    ]
    written = strand.birth is not None and strand.birth not in plan.in_memory and not strand.recipe
    if written or (strand.parent and strand.value.splittable and not _inherits(strand)):
        extra.append((strand.first, min(strand.last, flow.run(strand.first // 2)[1])))
    heir = strand.child
    while (
        heir
        and _inherits(heir)
        and not any(r.step <= flow.steps[strand.last // 2].run_last for r in heir.reads)
    ):
        heir = heir.child if heir.last <= flow.run(strand.last // 2)[1] else None
    if heir:
        extra.append((max(strand.first, flow.run(strand.last // 2)[0]), strand.last))
    return merged(ranges + extra)


def _inherits(strand: Strand) -> bool:
    """Whether it could stay out of a register across the instruction that starts it."""
    assert strand.parent is not None
    return strand.recipe is not None or any(
        home in strand.parent.homes for home in strand.homes[:1]
    )


def _homes_to_use(flow: Flow, strand: Strand, plan: Plan) -> list[Home]:
    wanted = {
        (flow.function.value_named[operand.value].group, operand.memory.tier)
        for operand in (flow.operand(ref) for ref in strand.refs if ref in plan.in_memory)
        if operand.memory
    }
    homes = [home for home in strand.homes if (home.group, home.transfer.tier) in wanted]
    return homes or sorted(strand.homes, key=flow.is_bounded)[:1]


def _saved_from(flow: Flow, strand: Strand, home: Home, plan: Plan) -> int:
    if strand.birth in plan.in_memory or (
        not strand.birth and (not strand.parent or home in strand.parent.homes)
    ):
        return strand.first
    return flow.run(strand.first // 2)[1] + 1
