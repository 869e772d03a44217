"""Gives a plan registers run by run, in reverse postorder, moving contents where it must.

Every parallel move is open to it at every gap, so a plan that respects capacity fails only where
no code may go: at the home of an unsplittable value, or on an edge that cannot be split. Where
the plan overlooks a constraint, such as a narrow class, a bystander is spilled for that run.
"""

from collections import defaultdict
from dataclasses import replace

from minspill.models.graph.instance import members_of
from minspill.models.program.flow import Crossing, Home, Strand, Stretch
from minspill.models.program.plan import Plan, Range
from minspill.models.program.pressure import merged
from minspill.solver.program.naming.errors import Unrealisable
from minspill.solver.program.naming.masks import Masks, Span
from minspill.solver.program.naming.outlook import Outlook
from minspill.solver.program.naming.rearrangement import RegisterFile, rearrange
from minspill.solver.program.naming.runs import Claim, Run
from minspill.solver.program.naming.spans import Stay, Wishes


def walk(masks: Masks, wishes: Wishes, outlook: Outlook, plan: Plan) -> tuple[list[Span], Plan]:
    """Coloured spans that serve every operand, and the plan with any saves that had to be added.

    Raises `Unrealisable`.
    """
    walker = _Walker(masks, wishes, outlook, dict(plan.saved))
    for stretch in masks.flow.stretches:
        walker.walk(stretch)
    return [span for span in walker.spans if span.first <= span.last], replace(
        plan, saved=walker.saved
    )


class _Walker:
    def __init__(
        self,
        masks: Masks,
        wishes: Wishes,
        outlook: Outlook,
        saved: dict[Strand, dict[Home, list[Range]]],
    ) -> None:
        self.saved = saved
        self.masks, self.flow, self.links, self.outlook = masks, masks.flow, wishes.links, outlook
        self.spans: list[Span] = []
        self.file = RegisterFile()
        self.current: dict[Stay, Span] = {}
        self.starting: dict[int, list[Stay]] = defaultdict(list)  # each by the first step of a run
        self.turning: dict[int, list[Stay]] = defaultdict(list)  # where another keeper takes over
        self.ending: dict[int, list[Stay]] = defaultdict(list)
        steps = self.flow.steps
        for stay in wishes.stays:
            self.starting[steps[stay.first // 2].run_first].append(stay)
            self.ending[steps[stay.last // 2].run_first].append(stay)
            for keeper in stay.keepers[1:]:
                self.turning[keeper.first // 2].append(stay)
        self.entry_colours: dict[Stay, int] = {}
        self.exit_colours: dict[Stay, int] = {}
        self.into: dict[Stretch, list[Crossing]] = defaultdict(list)  # the hottest first
        self.out_of: dict[Stretch, list[Crossing]] = defaultdict(list)
        for crossing in sorted(self.flow.crossings, key=lambda each: -each.edge.frequency):
            self.into[crossing.target].append(crossing)
            self.out_of[crossing.source].append(crossing)

    def walk(self, stretch: Stretch) -> None:
        self.enter(stretch)
        self.aim(stretch)
        step = stretch.entry
        while step <= stretch.exit:
            self.run(stretch, step)
            step = self.flow.steps[step].run_last + 1
        for crossing in self.out_of[stretch]:
            for source, target in () if crossing.edge.splittable else self.links(crossing):
                if source not in self.exit_colours:
                    raise Unrealisable(crossing.gap)
                self.entry_colours.setdefault(target, self.exit_colours[source])

    def enter(self, stretch: Stretch) -> None:
        """Start from what is fixed, then from the hints, then from the hottest way in."""
        first = 2 * stretch.entry
        stays = [stay for stay in self.starting[stretch.entry] if stay.first == first]
        wanted = [(stay, self.entry_colours[stay]) for stay in stays if stay in self.entry_colours]
        for stay, colour in wanted:
            self.outlook.pin(stay, first, colour)
        wanted += [(stay, hint) for stay in stays if (hint := stay.keepers[0].colour) is not None]
        for crossing in self.into[stretch]:
            links = self.links(crossing)
            wanted += [(to, self.exit_colours[of]) for of, to in links if of in self.exit_colours]
        self.file.spares.clear()
        for stay, colour in wanted:
            if stay.colour is None and not self.masks.blocks[colour] & self.file.occupied:
                self.settle(stay, colour, first)

    def aim(self, stretch: Stretch) -> None:
        """What leaves for a block whose registers are decided should end up in those."""
        for crossing in reversed(self.out_of[stretch]):
            for source, target in self.links(crossing):
                if (colour := self.entry_colours.get(target)) is not None:
                    self.outlook.aims[source] = colour
                    if not crossing.edge.splittable:
                        self.outlook.pin(source, source.last, colour)

    def run(self, stretch: Stretch, step: int) -> None:
        run, ending = Run(self.outlook, step), self.ending.get(step, [])
        starting = [stay for stay in self.starting.get(step, ()) if stay.colour is None]
        placed, disturbed = rearrange(
            run, self.file, [*self.restless(stretch, run), *starting], ending
        )
        self.apply(run, placed, disturbed)
        for stay in (*starting, *disturbed):
            if stay.colour is None and not run.is_needless(stay):
                self.set_down(run, stay)
        if step == stretch.entry:
            entering = (stay for stay in self.starting[step] if stay.first == run.first)
            self.entry_colours |= {stay: stay.colour or 0 for stay in entering}
            self.aim(stretch)  # at itself, if it loops
        for stay in ending:
            if stay.colour is not None and stay.last > 2 * stretch.exit:
                self.exit_colours[stay] = stay.colour
            self.vacate(stay)

    def restless(self, stretch: Stretch, run: Run) -> list[Stay]:
        """The stays in registers that they may have to, or would like to, leave before this run."""
        step, held = run.first // 2, self.file.held
        found = [stay for stay in self.ending.get(step, ()) if stay.heir]
        doubtful = list(self.turning.get(step, ()))
        if run.last > 2 * stretch.exit:
            doubtful += self.homeward(stretch)
        found += (s for s in doubtful if self.outlook.hint(s, run.first) not in (None, s.colour))
        if not run.is_open:
            found += run.reads
            doubtful += held.values()
        clobbered = self.masks.clobbered_between(run.first, run.last) & self.file.occupied
        doubtful += map(held.__getitem__, members_of(clobbered))
        found += (stay for stay in doubtful if not run.room(stay) & stay.mask)
        return [stay for stay in dict.fromkeys(found) if stay.colour is not None]

    def homeward(self, stretch: Stretch) -> list[Stay]:
        """What must be put right before the block ends, or would need code on several edges."""
        crossings = self.out_of[stretch]
        sources = [dict(self.links(crossing)) for crossing in crossings]
        sealed = [each for c, each in zip(crossings, sources, strict=True) if not c.edge.splittable]
        return [
            stay
            for stay in self.file.held.values()
            if any(stay in each for each in sealed)
            or (len(sources) > 1 and all(stay in each for each in sources))
        ]

    def apply(self, run: Run, placed: dict[Claim, int], disturbed: list[Stay]) -> None:
        kept = {stay: colour for claim, colour in placed.items() for stay in claim.keeps}
        for stay in disturbed:
            if kept.get(stay) != stay.colour:
                self.current[stay].last = run.first - 1
                self.vacate(stay)
        # A register may serve several stays in turn; the one that ends last is left in it.
        for stay, colour in sorted(kept.items(), key=lambda each: each[0].last):
            if stay.colour is None:
                self.settle(stay, colour, max(stay.first, run.first))
        for claim, colour in placed.items():
            self.outlook.unused &= ~self.masks.blocks[colour]
            for span, stay in claim.spans:
                if stay.colour == colour:
                    self.current[stay].operands += span.operands
                else:
                    self.copy(span, stay, colour)
        self.forget_spares(run, placed)

    def set_down(self, run: Run, stay: Stay) -> None:
        """It passes the run in memory or as its recipe, and is fetched for the next."""
        strand = stay.strand
        if not strand.recipe and (home := run.refuge(stay)):
            homes = self.saved.get(strand, {})
            ranges = merged([*homes.get(home, ()), (run.first, min(run.last, stay.last))])
            self.saved[strand] = homes | {home: ranges}
        if stay.last > run.last:
            self.starting[run.last // 2 + 1].append(stay)

    def copy(self, span: Span, stay: Stay, colour: int) -> None:
        """A read away from its stay's register: from a spare copy, if one is still there."""
        earlier, owner = self.file.spares.get(colour, (span, None))
        if owner is stay:
            span.first = earlier.first
        span.colour = colour
        self.spans.append(span)
        strand = stay.strand
        if strand.value.splittable and strand.register_class.moves and not strand.value.shape:
            self.file.spares[colour] = (span, stay)

    def forget_spares(self, run: Run, placed: dict[Claim, int]) -> None:
        spares = self.file.spares
        if not spares:
            return
        lost = self.masks.clobbered_between(run.first, run.last)
        for claim, colour in placed.items():
            is_spare = not claim.keeps and spares.get(colour, (None, None))[1] is claim.stay
            lost |= self.masks.blocks[colour] & ~(is_spare << colour)
        self.file.spares = {
            colour: (span, stay)
            for colour, (span, stay) in spares.items()
            if stay.last > run.last and not lost >> colour & 1
        }

    def settle(self, stay: Stay, colour: int, station: int) -> None:
        stay.colour, self.file.held[colour] = colour, stay
        self.file.occupied |= stay.mask
        self.current[stay] = Span(stay.strand, station, stay.last, colour=colour)
        self.spans.append(self.current[stay])

    def vacate(self, stay: Stay) -> None:
        if stay.colour is not None and self.file.held.get(stay.colour) is stay:
            del self.file.held[stay.colour]
            self.file.occupied &= ~stay.mask
        stay.colour = None
