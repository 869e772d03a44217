"""The exact model's rows for hazards that no wait can mend, because no code may go between."""

from collections.abc import Iterator, Mapping

from minspill.models.program.direct.places import Holding
from minspill.models.program.flow import Flow, Ref
from minspill.models.program.terms import ONE, ZERO, Rows


def hazard_rows(flow: Flow, rows: Rows, chosen: Mapping[Ref, Holding]) -> None:
    machine = flow.machine
    slow = set(machine.allowed(machine.slow)) if machine.slow else set()
    sealed: dict[int, list[int]] = {}
    for crossing in flow.crossings:
        if not crossing.edge.splittable:
            sealed.setdefault(crossing.source.exit, []).append(crossing.target.entry)
    for write, written in chosen.items():
        if not flow.operand(write).writes or flow.steps[write.step].instruction.silent:
            continue
        for read, deletable in _next_reads(flow, sealed, write.step):
            kept = [term for step in deletable for term in chosen[Ref(step, 0)].terms()]
            for register, term in chosen[read].registers.items():
                if register in slow or flow.operand(read).settled:
                    clash = [written.registers.get(r, ZERO) for r in machine.overlapping[register]]
                    rows.cover(("hazard", *write, *read), [ONE, *kept], [term, *clash])


def _next_reads(
    flow: Flow, sealed: Mapping[int, list[int]], start: int
) -> Iterator[tuple[Ref, list[int]]]:
    """The reads that follow a step with no open gap, each with the deletable steps between."""
    pending: list[tuple[int, tuple[int, ...]]] = [(start, ())]
    while pending:
        step, passed = pending.pop()
        is_exit = flow.steps[step].position == len(flow.steps[step].block.instructions)
        for later in sealed.get(step, ()) if is_exit else [step + 1]:
            following = flow.steps[later]
            if following.open or later in passed:
                continue
            instruction = following.instruction
            is_border = not 0 <= following.position < len(following.block.instructions)
            if is_border or instruction.silent or instruction.recipe:
                pending.append((later, (*passed, later)))
                continue
            between = [(n, flow.steps[n].instruction) for n in passed]
            deletable = [n for n, each in between if each.recipe and not each.silent]
            for index, operand in enumerate(instruction.operands):
                if operand.reads and not operand.blind:
                    yield Ref(later, index), deletable
