"""The residency model: what is in a register, and what is saved, with register names forgotten.

Every valid allocation maps to a solution that costs no more, so the optimum is a lower bound.
"""

from collections import Counter
from collections.abc import Callable
from itertools import accumulate
from typing import Literal

from minspill.ir.program.allocation import Gap
from minspill.ir.program.function import Access
from minspill.models.program import capacity
from minspill.models.program.capacity import Crowd, Limit, Load, Tenancy
from minspill.models.program.configuration import Configurations, cut_everywhere
from minspill.models.program.copies import counted_copies
from minspill.models.program.flow import Flow, Ref, Strand
from minspill.models.program.merging import Merger
from minspill.models.program.pieces import Arc, Cutter, Piece
from minspill.models.program.pressure import Bank, banks, demanded, loses_shape
from minspill.models.program.terms import ONE, ZERO, Rows, Term
from minspill.models.program.transitions import Transitions

VERSION = 1  # of the rows and their tags, on which saved certificates depend

Objective = Literal["traffic", "values"]


class Residency:
    """With `saturated`, a bank that overflows even when all of its registers are used keeps only
    the rows for that case. Dropping rows keeps the bound valid; the solution fits only if it
    pays for every register in `assumed`.
    """

    def __init__(
        self,
        flow: Flow,
        objective: Objective,
        *,
        saturated: bool = False,
        merge: bool = True,
        tick: Callable[[], None] = lambda: None,
    ) -> None:
        """`tick` is called between phases, and may raise to stop the work."""
        self.flow = flow
        self.saturated = saturated
        self.objective = objective
        self.rows = Rows()
        self.model = self.rows.model
        self.in_memory: dict[Ref, Term] = {}
        self.first_uses: list[tuple[list[str], Term]] = []  # registers alike; how many are used
        self.assumed: list[Term] = []
        self.reconfigures: dict[Gap, Term] = {}

        copies = counted_copies(flow)
        self._saturated: set[Bank] = set()
        limits = {bank: self._limits(bank, copies, saturated) for bank in banks(flow)}
        pressed = self._pressed(limits, copies)
        # Slots that run out, states and reconfigurations can force a change at any gap.
        dense = {strand for strand in pressed if any(map(flow.is_rationed, strand.homes))}
        dense |= cut_everywhere(flow)
        tick()
        cutting = Cutter(flow).cut_all(pressed, dense)
        self.pieces = cutting.pieces
        tick()
        crowds = {bank: self._crowds(bank, each) for bank, each in limits.items()}

        tick()
        self.transitions = Transitions(flow, self.rows, objective)
        bound = {piece for each in crowds.values() for crowd in each for piece in crowd.tenants}
        unshaped = self._unshaped_pieces()
        merger = Merger(self.transitions, cutting, bound.union(unshaped), dense, merge)
        for piece in unshaped:
            self.rows.cover(("shape lost", piece.first), [], [piece.resident])
        self._operand_rows()
        self._capacity_rows(crowds)
        self._tier_rows()
        if flow.shapes:
            price = flow.machine.configure_cost * (objective == "traffic")
            self._configurations = Configurations(flow, self.rows, self.pieces, dense, price)
            self.reconfigures = self._configurations.reconfigures
        for arc in merger.general_arcs:
            self._arc_rows(arc)

    # Which strands need variables, and where

    def _limits(self, bank: Bank, copies: dict[Strand, int], saturated: bool) -> list[Limit]:
        """Where the bank would overflow if nothing were spilled."""
        flow = self.flow
        load = Load(flow)
        capacity.early_results(flow, bank, load)
        for strand, most in copies.items():
            if weight := capacity.weight_in(bank, strand):
                capacity.add_resident(flow, load, strand, weight * most, weight)
        if saturated and (limits := capacity.exceeded(flow, bank, load, taxed_are_free=True)):
            self._saturated.add(bank)
            return limits
        return capacity.exceeded(flow, bank, load, taxed_are_free=self.objective == "values")

    def _pressed(
        self, limits: dict[Bank, list[Limit]], copies: dict[Strand, int]
    ) -> dict[Strand, int]:
        """The strands of the families that might be better off out of a register somewhere."""
        flow = self.flow
        tight_before = {}
        for bank, each in limits.items():
            marks = [0] * (2 * len(flow.steps) + 1)
            for limit in each:
                marks[limit.station + 1] = 1
            tight_before[bank] = list(accumulate(marks))

        def is_pressed(strand: Strand) -> bool:
            if copies[strand] > 1 or strand.value.shape or (strand.recipe and strand.recipe.credit):
                return True
            return any(flow.operand(ref).memory for ref in strand.refs) or (
                any(
                    tight[strand.last + 1] > tight[strand.first]
                    for bank, tight in tight_before.items()
                    if strand.register_class.name in bank.weights
                )
                and not (
                    strand.birth
                    and strand.last % 2 == 0
                    and strand.value.splittable
                    and not strand.child
                    and demanded(flow, strand) == [(strand.first, strand.last)]
                )
            )

        return {
            strand: copies[strand]
            for family in flow.families
            if any(map(is_pressed, family))
            for strand in family
        }

    def _crowds(self, bank: Bank, limits: list[Limit]) -> list[Crowd[Piece]]:
        if not limits:
            return []
        flow = self.flow
        certain = Load(flow)
        capacity.early_results(flow, bank, certain)
        tenancies: list[Tenancy[Piece]] = []
        for strand in flow.strands:
            weight = capacity.weight_in(bank, strand)
            if weight and strand not in self.pieces:
                capacity.add_resident(flow, certain, strand, weight, weight)
            elif weight:
                self._add_pieces(certain, tenancies, strand, weight)
        return list(capacity.crowds(limits, certain, tenancies))

    def _add_pieces(
        self, certain: Load, tenancies: list[Tenancy[Piece]], strand: Strand, weight: int
    ) -> None:
        before = self.pieces[strand.parent][-1] if strand.parent else None
        for piece in self.pieces[strand]:
            first, defined = piece.first, piece.first == strand.first and strand.birth is not None
            if before and before.most == 1 and before.consumed >= before.least > 0:
                first = before.last  # to outlive that step, it needs one more copy there
            before = piece
            if piece.least and piece.most == 1:
                certain.add(piece.first, piece.last, weight, defined)
                certain.add(piece.last, piece.last, weight * (piece.least - 1))
                certain.add(first, piece.first - 1, weight)
            elif piece.first <= piece.last:
                tenancies.append(Tenancy(first, piece.last, piece, weight, piece.most, defined))

    def _unshaped_pieces(self) -> list[Piece]:
        """Those that pass an instruction after which their shape is not configured."""
        steps = self.flow.steps
        return [
            piece
            for strand, pieces in self.pieces.items()
            if strand.value.shape
            for piece in pieces
            if any(
                loses_shape(steps[step].instruction, strand.value.shape)
                for step in range(piece.first // 2, (piece.last + 1) // 2)
            )
        ]

    # Rows

    def _operand_rows(self) -> None:
        """Operands that may be in memory, and definitions whose deletion earns a credit."""
        flow, rows = self.flow, self.rows
        for strand, pieces in self.pieces.items():
            for piece in pieces:
                for read in piece.memory_reads:
                    operand, chosen = flow.operand(read), self._memory_choice(read)
                    assert operand.memory is not None
                    group = flow.function.value_named[operand.value].group
                    slots = [
                        term
                        for home, term in piece.saved.items()
                        if home.transfer.tier == operand.memory.tier
                        and (operand.access is Access.USE or home.group == group)
                    ]
                    rows.cover(("read from memory", piece.last), slots, [chosen])
                    rows.cover(("read", piece.last), [piece.resident, chosen], [ONE])
            if strand.birth:
                self._birth_rows(strand.birth, pieces[0])

    def _birth_rows(self, birth: Ref, piece: Piece) -> None:
        rows, recipe, memory = self.rows, piece.strand.recipe, self.flow.operand(birth).memory
        if memory:
            chosen = self._memory_choice(birth)
            rows.equal(("write", piece.first), [piece.resident, chosen], [ONE])
            for home, term in piece.saved.items():
                wanted = chosen if home.transfer.tier == memory.tier else ZERO
                rows.equal(("write to memory", piece.first), [term], [wanted])
            rows.cover(("write to memory", piece.first), piece.saved.values(), [chosen])
        elif recipe and recipe.credit and self.objective == "traffic":
            credit = recipe.cost * self.flow.steps[birth.step].block.frequency
            rows.pay(piece.resident, credit)
            rows.pay(ONE, -credit)

    def _memory_choice(self, ref: Ref) -> Term:
        if ref not in self.in_memory:
            memory = self.flow.operand(ref).memory
            assert memory is not None
            self.in_memory[ref] = ONE if memory.only else self.model.variable()
            if self.objective == "traffic":
                self.rows.pay(
                    self.in_memory[ref], memory.cost * self.flow.steps[ref.step].block.frequency
                )
        return self.in_memory[ref]

    def _capacity_rows(self, crowds: dict[Bank, list[Crowd[Piece]]]) -> None:
        supplies = self._first_use_variables(crowds)
        seen = set()
        for bank, each in crowds.items():
            for crowd in each:
                terms = [(piece.resident, -t.weight) for piece, t in crowd.tenants.items()]
                key = (frozenset(Counter(terms).items()), crowd.limit.taxed, crowd.room)
                if key not in seen:
                    seen.add(key)
                    tag = ("capacity", bank.name, crowd.limit.station)
                    self.rows.weighted(tag, terms + supplies[crowd.limit.taxed], -crowd.room)

    def _first_use_variables(
        self, crowds: dict[Bank, list[Crowd[Piece]]]
    ) -> dict[tuple[str, ...], list[tuple[Term, int]]]:
        """Count the taxed registers in use, one variable for those that no row tells apart."""
        flow = self.flow
        kinds = {c.limit.taxed: bank for bank, each in crowds.items() for c in each}
        alike: dict[tuple[int, tuple[int, ...]], list[str]] = {}
        for register in flow.machine.registers:
            if any(units := tuple(taxed.count(register.name) for taxed in kinds)):
                alike.setdefault((register.first_use, units), []).append(register.name)
        supplies: dict[tuple[str, ...], list[tuple[Term, int]]] = {taxed: [] for taxed in kinds}
        calls = flow.function.blocks[0].frequency * (self.objective == "traffic")
        for (price, units), registers in alike.items():
            used = self.model.variable(price * calls, len(registers))
            self.first_uses.append((registers, used))
            for (taxed, bank), each_gives in zip(kinds.items(), units, strict=True):
                supplies[taxed].append((used, each_gives))
                if each_gives and bank in self._saturated and used not in self.assumed:
                    self.assumed.append(used)
        return supplies

    def _tier_rows(self) -> None:
        """Hosts are taken to be free, which only relaxes the model."""
        flow = self.flow
        for tier in flow.machine.tiers:
            if tier.slots is None:
                continue
            tenancies = [
                Tenancy(piece.first, piece.last, term, 1)
                for pieces in self.pieces.values()
                for piece in pieces
                for home, term in piece.saved.items()
                if home.transfer.tier == tier.name and term != ZERO
            ]
            stations = sorted({tenancy.first for tenancy in tenancies})
            limits = (Limit(station, frozenset(), tier.slots, ()) for station in stations)
            for crowd in capacity.crowds(limits, Load(flow), tenancies):
                self.rows.cover(
                    ("slots", tier.name, crowd.limit.station), [], crowd.tenants, -crowd.room
                )

    def _arc_rows(self, arc: Arc) -> None:
        if arc.open:
            strand = arc.source.strand
            gap = arc.gap if strand.value.shape else None
            cleared = self.reconfigures.get(gap, ZERO) if gap and self.flow.shapes[1:] else ZERO
            stores = self.transitions.open(arc, cleared)
            if gap:
                self._configurations.store_rows(gap, strand, stores)
        else:
            reads = arc.source.memory_reads
            overwritten = [self.in_memory[r] for r in reads if self.flow.consumer(r) is not None]
            self.transitions.closed(arc, overwritten)
