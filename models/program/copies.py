"""How many registers the residency model lets hold one content at once."""

from minspill.ir.walks import reachable
from minspill.models.program.flow import Flow, Strand
from minspill.models.program.pressure import needs


def counted_copies(flow: Flow) -> dict[Strand, int]:
    """With moves, a second copy is free, so one is counted. Without, each is a load, and more
    are counted on the way to a place that needs them. Counting few keeps the relaxation tight."""
    wanted = dict.fromkeys(flow.strands, 0)  # the copies beyond the first that a strand asks for
    if all(each.moves for each in flow.machine.classes):
        return dict.fromkeys(wanted, 1)
    sources = {strand: [strand.parent] if strand.parent else [] for strand in flow.strands}
    for crossing in flow.crossings:
        for source, targets in crossing.links.items():
            wanted[source] += len(source.register_class.registers) * (len(targets) > 1)
            for target in targets:
                sources[target].append(source)
    counted = dict.fromkeys(wanted, 1)
    for strand in flow.strands:
        extra = 0 if strand.register_class.moves else wanted[strand] + _for_reads(flow, strand)
        for each in reachable([strand], sources.__getitem__) if extra else ():
            counted[each] = max(1, min(counted[each] + extra, len(each.register_class.registers)))
    return counted


def _for_reads(flow: Flow, strand: Strand) -> int:
    return sum(
        max(0, copies - 1) + (consumed > 0 and (strand.last > 2 * step or strand.child is not None))
        for step, copies, consumed in needs(flow, strand)
    )
