"""The smallest changes that make a function fit. Each is confirmed by a checked allocation."""

from itertools import islice

from minspill.ir.options import Options
from minspill.ir.program.cost import Item, charges, spilled_values
from minspill.ir.program.function import Function
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.storage import shortages
from minspill.solver.budget import Budget
from minspill.solver.cores import shrink
from minspill.solver.kind import Repair
from minspill.solver.program import stages
from minspill.solver.program.explain.conflict import Core
from minspill.solver.program.explain.covering import counted_spills
from minspill.solver.program.explain.crowds import peaks
from minspill.solver.program.explain.diagnosis import worded
from minspill.solver.program.explain.fitting import fits, unpriced
from minspill.solver.program.explain.restriction import compacted, only, position_before
from minspill.solver.program.explain.rules import Cause, Rule, rules_of, without
from minspill.solver.wording import listed, repair

_MOST_RELEASED = 8  # beyond this, a list of rules to do without is no advice
_MOST_SUSPECTS = 64
_MOST_MARGIN = 4  # values beyond the count, to leave room for spill code


def fewest_spills(
    function: Function, unspilled: Flow, budget: Budget
) -> tuple[Repair | None, bool]:
    """The values to spill, and whether it is proved that no spills would do."""
    flow = Flow(function)
    if any(shortages(flow)):
        return None, True
    allocation, smallest = counted_spills(flow, unspilled), True
    if allocation is None:
        outcome = stages.solve(unpriced(function, recipes=True), Options(minimize="values"), budget)
        if outcome.answer is None:
            return None, outcome.infeasible
        allocation, smallest = outcome.answer, outcome.status == "optimal"
    spilled = spilled_values(function, allocation)
    paid = list(charges(function, allocation))
    remade = (each.subject for each in paid if each.item is Item.RECOMPUTE and each.price)
    recomputed = [name for name in dict.fromkeys(remade) if name not in spilled]
    if not spilled:
        advice = f"recompute {listed(recomputed)}, and nothing need be spilled"
        return Repair("recompute", tuple(recomputed), advice), False
    advice = f"spill {_some(spilled)}"
    if len(function.machine.tiers) > 1:
        tiers = {each.slot.tier for each in paid if each.slot}
        advice += (
            f", using {listed([name for name in function.machine.tier_named if name in tiers])}"
        )
    if recomputed:
        advice += f"; also recompute {listed(recomputed)}"
    return repair("spill", spilled, advice, smallest=smallest), False


def _some(names: list[str]) -> str:
    return listed(names) if len(names) <= 4 else f"{len(names)} values: {listed(names)}"


def release(function: Function, core: Core, budget: Budget) -> Repair | None:
    """One rule that the conflict blames, or else few of the same causes."""
    blamed = [_in_whole(core.function, rule) for rule in core.rules if rule.cause.advice]
    singles = (rule for rule in blamed if fits(without(function, [rule]), budget))
    chosen, smallest = list(islice(singles, 1)), True
    if blamed and not chosen:
        causes = {rule.cause for rule in blamed}
        alike = [r for r in rules_of(function, spilling=core.spilling) if r.cause in causes]
        suspects = list(dict.fromkeys([*blamed, *alike]))
        if len(suspects) > _MOST_SUSPECTS or not fits(without(function, suspects), budget):
            return None

        def enough(rules: list[Rule]) -> list[Rule] | None:
            budget.require_time()
            return rules if fits(without(function, rules), budget) else None

        chosen = list(shrink(suspects, enough).members)
        smallest = len(chosen) <= 2 and bool(budget.remaining)
    if not 0 < len(chosen) <= _MOST_RELEASED:
        return None
    words = [worded(function, rule) for rule in chosen]
    subjects = [r.subject or str(w.location) for r, w in zip(chosen, words, strict=True)]
    return repair("release", subjects, listed([w.advice for w in words]), smallest=smallest)


def _in_whole(restricted: Function, rule: Rule) -> Rule:
    if rule.position < 0 or rule.cause is Cause.EDGE:
        return rule
    return rule._replace(
        position=position_before(restricted.block_named[rule.block], rule.position)
    )


def cut(flow: Flow, core: Core, budget: Budget) -> Repair | None:
    """If the tiers are full: values without which the rest fit."""
    worst = peaks(flow, spilling=True) if core.spilling else []
    for margin in range(_MOST_MARGIN) if worst else ():
        families = _relieving(flow, margin)
        gone = {name for each in families for s in each for _, names in s.names for name in names}
        rest = only(flow.function, flow.function.value_named.keys() - gone)
        if budget.remaining and fits(compacted(rest), budget.share(0.5)):
            names = [each[0].value.name for each in families]
            smallest = len(names) == max(each.values for each in worst)
            advice = f"change the program to do without {_some(names)}"
            return repair("cut", names, advice, smallest=smallest)
    return None


def _relieving(flow: Flow, margin: int) -> list[list[Strand]]:
    """At each over-full station, worst first, drop the large values that are least used."""
    family_of = {s: number for number, each in enumerate(flow.families) for s in each}
    idleness = [
        sum(s.last - s.first + 1 for s in each) / (1 + sum(len(s.refs) for s in each))
        for each in flow.families
    ]
    gone: set[int] = set()
    by_excess = sorted(shortages(flow), key=lambda each: -each.units)
    dropped: list[Strand] = []
    for storage, limit, units in by_excess:
        size = storage.captives
        lacking = units + margin - sum(size[s].units for s in storage.present(limit, dropped))
        present = storage.present(limit, size) if lacking > 0 else []
        for strand in sorted(present, key=lambda s: (-size[s].units, -idleness[family_of[s]])):
            if lacking > 0 and family_of[strand] not in gone:
                gone.add(family_of[strand])
                dropped += flow.families[family_of[strand]]
                lacking -= size[strand].units
    return [sorted(flow.families[number], key=lambda s: s.number) for number in sorted(gone)]
