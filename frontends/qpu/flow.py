"""The listing as basic blocks, each with at most one branch, which is its last line."""

from collections import Counter
from dataclasses import dataclass, field, replace

from minspill.frontends.qpu.code import MUTEX, Address, Branch, Line
from minspill.frontends.qpu.legal import legalised
from minspill.frontends.qpu.log import Log
from minspill.ir.errors import InputError, Location

END_SLOTS = 2


@dataclass
class Piece:
    name: str
    number: int
    lines: list[Line] = field(default_factory=list)
    taken: tuple[str, ...] = ()  # where its branch may go
    following: str | None = None  # where it falls through to
    continues: bool = False  # it follows a branch in the listing's block, so has no other way in
    locked: bool = False  # the mutex is held on entering it
    redirectable: bool = True  # its branch can be sent to other code on the way

    @property
    def branch(self) -> Branch | None:
        return self.lines[-1].branch if self.lines else None

    @property
    def successors(self) -> tuple[str, ...]:
        return (*self.taken, *filter(None, [self.following]))


def pieces_of(log: Log) -> list[Piece]:
    """In the listing's order, legalised, without those that cannot be reached."""
    pieces = _split(log)
    _connect(log.file, pieces)
    if any(pieces[0].name in piece.taken for piece in pieces):
        pieces.insert(0, Piece("$entry", pieces[0].number, following=pieces[0].name))
    reached = _reached(log.file, pieces)
    return [piece for piece in pieces if piece.name in reached]


def _split(log: Log) -> list[Piece]:
    pieces: list[Piece] = []
    labels: set[str] = set()
    for run in log.runs:
        if run.label in labels:
            raise InputError(Location(log.file, run.number), f"a second label {run.label}")
        labels.add(run.label)
        pieces.append(Piece(run.label, run.number))
        for line in run.lines:
            if line.branch and not _goes_back(line.branch, labels):
                line = replace(line, branch=replace(line.branch, next_group=None))
            if pieces[-1].branch:
                pieces.append(Piece(f"{run.label}${line.number}", line.number, continues=True))
            pieces[-1].lines += legalised(line)
    return pieces


def _goes_back(branch: Branch, earlier: set[str]) -> bool:
    return isinstance(branch.target, Address) and branch.target.label in earlier


def _connect(file: str, pieces: list[Piece]) -> None:
    names = {piece.name for piece in pieces}
    addresses: dict[object, dict[str, None]] = {}
    opaque = set()  # locals that are also written with something other than an address
    for line in (line for piece in pieces for line in piece.lines):
        for each in line.inputs():
            if isinstance(each, Address) and each.label not in names:
                raise InputError(Location(file, line.number), f"there is no label {each.label}")
        for half in line.halves:
            if isinstance(half.inputs[0], Address):
                addresses.setdefault(half.result, {})[half.inputs[0].label] = None
            else:
                opaque.add(half.result)
    readers = Counter(piece.branch.target for piece in pieces if piece.branch)
    for piece, after in zip(pieces, [*pieces[1:], None], strict=True):
        branch = piece.branch
        if branch and isinstance(branch.target, Address):
            piece.taken = (branch.target.label,)
        elif branch:
            if branch.target in opaque or branch.target not in addresses:
                cause = f"cannot tell where {branch.target} leads; only addressof may write it"
                raise InputError(Location(file, piece.lines[-1].number), cause)
            piece.taken = tuple(addresses[branch.target])
            piece.redirectable = readers[branch.target] == 1
        if after and not _ends(file, piece) and (branch is None or branch.condition):
            piece.following = after.name


def _ends(file: str, piece: Piece) -> bool:
    for index, line in enumerate(piece.lines):
        if line.signal == "thrend":
            rest = piece.lines[index:]
            if len(rest) != 1 + END_SLOTS or any(each.halves or each.branch for each in rest):
                cause = f"the thread must end with {1 + END_SLOTS} nops, the first with thrend"
                raise InputError(Location(file, line.number), cause)
            return True
    return False


def _reached(file: str, pieces: list[Piece]) -> set[str]:
    """Spill code relies on knowing whether the mutex is held, so every path must agree on it."""
    named = {piece.name: piece for piece in pieces}
    held_into = {pieces[0].name: False}
    stack = [pieces[0]]
    while stack:
        piece = stack.pop()
        held = piece.locked = held_into[piece.name]
        for line in piece.lines:
            for half in line.halves:
                if MUTEX in (half.result, half.inputs[0]):
                    if held != (half.result == MUTEX):
                        cause = f"the mutex is {'already' if held else 'not'} held here"
                        raise InputError(Location(file, line.number), cause)
                    held = not held
        last = Location(file, piece.lines[-1].number if piece.lines else piece.number)
        falls = piece.branch is None or piece.branch.condition
        if falls and not piece.following and not _ends(file, piece):
            raise InputError(last, "the listing stops before the kernel's end (thrend)")
        if held and not piece.successors:
            raise InputError(last, "the kernel ends with the mutex held")
        for name in piece.successors:
            if name not in held_into:
                stack.append(named[name])
            if held_into.setdefault(name, held) != held:
                cause = f"the mutex is held on only some of the ways into {name}"
                raise InputError(Location(file, named[name].number), cause)
    return set(held_into)
