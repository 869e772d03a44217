"""What VC4C's own allocator did, from the rest of a whole log."""

import re
from collections import Counter
from itertools import pairwise

from minspill.frontends.qpu.code import DELAY_SLOTS
from minspill.frontends.qpu.lowering import Kernel
from minspill.frontends.target import Incumbent
from minspill.ir.program.function import Function

NAME = "vc4c"


def outcome(kernel: Kernel, function: Function, minimize: str) -> list[Incumbent]:
    """Nothing if the log stops before VC4C's allocator finished."""
    text = kernel.log.aftermath
    spilled = len(set(re.findall(r"^Spilling local '(\S+)'", text, re.MULTILINE)))
    packed = len(set(re.findall(r"^Grouping \w+ '.* (\S+)' into", text, re.MULTILINE)))
    done = f"packing {packed} locals into lanes and picking {spilled} to spill"
    if failed := re.findall(r"^Error assigning local to register: (\S+)", text, re.MULTILINE):
        detail = f"left {len(failed)} locals without a register, first {failed[0]}, after {done}"
        return [Incumbent(NAME, detail=detail)]
    generated = re.search(r"^Generated (\d{1,9}) instructions", text, re.MULTILINE)
    if generated is None:
        return []
    total = int(generated[1])
    detail = f"{total} instructions, {total - kernel.size:+} on the legalised listing"
    if not (spilled or packed):
        return [Incumbent(NAME, cost=0, spills=0, detail=f"{detail}, with no spill code")]
    cost = spilled if minimize == "values" else _growth(kernel, function, total)
    detail += f", after {done}; its cost is each block's growth, with moves and nops but no waits"
    return [Incumbent(NAME, cost=cost, spills=spilled + packed, detail=detail)]


def _growth(kernel: Kernel, function: Function, total: int) -> int:
    """The log does not mark spill code, so all that a block gained counts, as often as it runs."""
    placed = re.findall(r"Mapping label '(\S+)' to byte-position (\d{1,9})", kernel.log.aftermath)
    starts = [*((label, int(byte) // 8) for label, byte in placed), ("", total)]
    gained = Counter({label: end - start for (label, start), (_, end) in pairwise(starts)})
    label = ""
    for piece in kernel.pieces:
        label = label if piece.continues else piece.name
        gained[label] -= len(piece.lines) + DELAY_SLOTS * bool(piece.branch)
    named = function.block_named
    return sum(named[label].frequency * more for label, more in (+gained).items() if label in named)
