"""The exact model: a Boolean for each content, place and step, and interference between them.

Code is allowed at every open gap, so its optimum is a true lower bound. Confined to a plan, it
only chooses register names, and gives only answers. This module follows the contents through the
function; the `direct_*` modules state the rules.
"""

from collections.abc import Callable

from minspill.models.program.direct.gaps import GapRows
from minspill.models.program.direct.hazards import hazard_rows
from minspill.models.program.direct.operands import OperandRows
from minspill.models.program.direct.places import Holding, Holdings, Places
from minspill.models.program.direct.stations import Shapes, StationRows
from minspill.models.program.flow import Crossing, Flow, Ref, Strand, Stretch
from minspill.models.program.plan import Plan
from minspill.models.program.pressure import destroyed_units, loses_shape
from minspill.models.program.residency import Objective
from minspill.models.program.terms import ZERO


def size_estimate(flow: Flow, plan: Plan | None = None) -> int:
    """Roughly how many variables the model has."""
    total, tiers = 0, flow.machine.tier_named
    for strand in flow.strands:
        steps = len(strand.reads) + 1
        if strand.value.splittable:
            ranges = plan.ranges(strand) if plan else [(strand.first, strand.last)]
            steps += sum((last - first) // 2 for first, last in ranges)
        total += steps * (len(strand.register_class.registers) + 4)
        whole = [(strand.first, strand.last)]
        saved = plan.saved.get(strand, {}) if plan else dict.fromkeys(strand.homes, whole)
        for home, ranges in saved.items():
            slots = tiers[home.transfer.tier].slots or 0
            total += 3 * slots * sum((last - first) // 2 for first, last in ranges)
    return total


class Direct:
    def __init__(
        self,
        flow: Flow,
        objective: Objective,
        plan: Plan | None = None,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """`tick` is called at every step, and may raise to stop the work."""
        self.flow, self.plan = flow, plan
        self.places = Places(flow, objective, plan)
        self.rows, self.model = self.places.rows, self.places.rows.model
        self.stations = StationRows(self.places)
        self.operands = OperandRows(self.places)
        self.gaps = GapRows(self.places)
        leaving = {stretch: self._add_block(stretch, tick) for stretch in flow.stretches}
        for crossing in flow.crossings:
            tick()
            self._add_edge(crossing, leaving[crossing.source])
        hazard_rows(flow, self.rows, self.operands.chosen)

    def _add_block(self, stretch: Stretch, tick: Callable[[], None]) -> Holdings:
        """Returns what leaves it."""
        flow, places = self.flow, self.places
        reads: dict[int, list[tuple[Strand, Ref]]] = {}
        births: dict[int, list[Strand]] = {}
        for strand in stretch.strands:
            for read in strand.reads:
                reads.setdefault(read.step, []).append((strand, read))
            if strand.birth:
                births.setdefault(strand.birth.step, []).append(strand)
        held = {
            s: places.anywhere(s, s.first) if s.value.splittable else places.home(s)
            for s in stretch.entering.values()
        }
        shapes = self.stations.new_shapes(stretch.entry) if stretch.entry else {}
        for step in range(stretch.entry, stretch.exit + 1):
            tick()
            if flow.steps[step].open:
                held, shapes = self._pass_gap(step, held, shapes)
            self.stations.add(held, shapes)
            for strand, read in reads.get(step, ()):
                self.operands.read(strand, read, held[strand])
            held = self._survivors(step, held, {strand for strand, _ in reads.get(step, ())})
            for strand in births.get(step, ()):
                held[strand] = self.operands.birth(strand)
            self.operands.instruction(step)
            instruction = flow.steps[step].instruction
            shapes = {key: t for key, t in shapes.items() if not loses_shape(instruction, key[1])}
            self.stations.add(held, shapes)
            held = {s: h for s, h in held.items() if s.last > 2 * step + 1 or step == stretch.exit}
        for strand, holding in held.items():
            if not strand.value.splittable:
                held[strand] = places.home(strand)
                places.within(("at home", strand.last), held[strand], holding)
                places.require_somewhere(strand, held[strand], strand.last)
        return held

    def _add_edge(self, crossing: Crossing, before: Holdings) -> None:
        stations, edge, entry = self.stations, crossing.edge, crossing.target.entry
        after = stations.held[2 * entry]
        links = [(s, before[s], [after[t] for t in ends]) for s, ends in crossing.links.items()]
        changed = ZERO
        if edge.splittable:
            changed = stations.reconfiguration(crossing.gap, edge.frequency)
            self.gaps.open(crossing.gap, edge.frequency, changed, links)
        else:
            self.gaps.closed(crossing.gap, links)
        shapes = stations.shapes[2 * crossing.source.exit + 1]
        stations.configure(entry, shapes, stations.shapes[2 * entry], changed)

    def _pass_gap(self, step: int, held: Holdings, shapes: Shapes) -> tuple[Holdings, Shapes]:
        places, station = self.places, 2 * step
        gap, frequency = self.flow.steps[step].gap, self.flow.steps[step].block.frequency
        changed = self.stations.reconfiguration(gap, frequency)
        if changed != ZERO:
            old_shapes, shapes = shapes, self.stations.new_shapes(step)
            self.stations.configure(step, old_shapes, shapes, changed)
        after = {}
        for strand, before in held.items():
            if strand.value.splittable:
                idle = changed == ZERO and self._stays_put(strand, step)
                after[strand] = before if idle else places.anywhere(strand, station)
                continue
            after[strand] = home = places.home(strand)
            places.require_somewhere(strand, home, station)
            if self._is_read_in_run(strand, step):
                after[strand] = Holding(places.any_register(strand, station), home.cells)
                places.within(("at home", station), home, after[strand])
        links = [(strand, held[strand], [after[strand]]) for strand in held]
        self.gaps.open(gap, frequency, changed, links)
        return after, shapes

    def _stays_put(self, strand: Strand, step: int) -> bool:
        """Under a plan, a value that cannot be moved changes place only where the plan does."""
        plan = self.plan
        if plan is None or strand.register_class.moves or self._is_read_in_run(strand, step):
            return False
        saved = (each for ranges in plan.saved.get(strand, {}).values() for each in ranges)
        ranges = [*plan.ranges(strand), *saved]
        return not any(first == 2 * step or last == 2 * step - 1 for first, last in ranges)

    def _survivors(self, step: int, held: Holdings, read: set[Strand]) -> Holdings:
        station, units = 2 * step + 1, self.flow.machine.units
        lost = destroyed_units(self.flow, self.flow.steps[step].instruction)
        after = {}
        for strand, before in held.items():
            heir = strand if strand.last >= station else strand.child
            if heir is None:
                continue
            after[heir] = before
            if heir is not strand or strand in read:
                after[heir] = self._remains(strand, heir, step, before)
                self.places.within(("survive", station), after[heir], before)
            for register, term in after[heir].registers.items() if lost else ():
                if not lost.isdisjoint(units[register]):
                    self.places.once(("clobber", station, register), (), (term,))
        return after

    def _remains(self, strand: Strand, heir: Strand, step: int, before: Holding) -> Holding:
        """The places that could hold a content after a step that reads or renames it."""
        places, station = self.places, 2 * step + 1
        fresh = strand.birth is not None and self.flow.run(strand.birth.step)[1] >= station
        if heir.value.splittable or fresh:
            return places.anywhere(heir, station)
        if not self._is_read_later_in_run(heir, step):
            return places.home(heir)
        holding = Holding(places.any_register(heir, station), before.cells)
        places.within(("at home", station), places.home(heir), holding)
        return holding

    def _is_read_in_run(self, strand: Strand, step: int) -> bool:
        return any(step <= read.step <= self.flow.steps[step].run_last for read in strand.reads)

    def _is_read_later_in_run(self, strand: Strand, step: int) -> bool:
        last = self.flow.steps[step].run_last
        later = any(step < read.step <= last for read in strand.reads)
        return later or (
            strand.child is not None and self._is_read_later_in_run(strand.child, step)
        )
