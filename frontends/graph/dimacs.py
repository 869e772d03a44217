"""The DIMACS colouring format: `p edge NODES EDGES`, `e NODE NODE` and `n NODE WEIGHT` lines."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from minspill.frontends.target import Diagnostic
from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.ir.graph.graph import Colouring, ConflictGraph, Edge, Node, Witness
from minspill.ir.graph.prepare import MAX_EDGES, MAX_NODES, MAX_WEIGHT

_FORMATS = ("edge", "edges", "col")
_COMMENTS = ("#", "%")
# Lines that DIMACS defines to describe how a graph was generated, and those of a solution.
_IGNORED = ("d", "v", "x", "s", "l")


def read_col(path: Path) -> tuple[ConflictGraph, tuple[Diagnostic, ...]]:
    reader = _Reader(str(path))
    for reader.line, text in enumerate(read_text(path).split("\n"), 1):
        reader.read(text.split())
    name = Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem
    return reader.finish(name), tuple(reader.warnings)


def write_col(graph: ConflictGraph) -> str:
    """Nodes are numbered in order; comments give their names and what the format cannot say."""
    number = {node.name: position for position, node in enumerate(graph.nodes, 1)}
    edges = sorted({tuple(sorted((number[one], number[other]))) for one, other in graph.edges})
    comments = [graph.name]
    if graph.registers:
        comments.append(f"{len(graph.registers)} registers: {' '.join(graph.registers)}")
    comments += filter(None, (_described(node, number[node.name]) for node in graph.nodes))
    for each in graph.reservations:
        nodes = "all" if each.nodes is None else " ".join(str(number[name]) for name in each.nodes)
        comments.append(f"{each.name} takes {' '.join(each.registers)} from nodes {nodes}")
    lines = [f"c {' '.join(comment.split())}" for comment in comments]
    lines.append(f"p edge {len(graph.nodes)} {len(edges)}")
    if any(node.weight != 1 for node in graph.nodes):
        lines += [f"n {number[node.name]} {node.weight}" for node in graph.nodes]
    lines += [f"e {one} {other}" for one, other in edges]
    return "\n".join(lines) + "\n"


def write_colouring(graph: ConflictGraph, colouring: Colouring) -> str:
    """The graph, then DIMACS solution lines: `l NODE COLOUR`, from 1, with 0 for a spill."""
    number = {name: position for position, name in enumerate(graph.registers, 1)}
    colours = [number.get(colouring.registers.get(node.name, ""), 0) for node in graph.nodes]
    lines = [f"s col {len(set(colours) - {0})}"]
    lines += [f"l {node} {colour}" for node, colour in enumerate(colours, 1)]
    return write_col(graph) + "\n".join(lines) + "\n"


def _described(node: Node, number: int) -> str | None:
    facts = [] if node.name == str(number) else [f"is {node.name}"]
    if node.register is not None:
        facts.append(f"must be in {node.register}")
    elif node.allowed is not None:
        facts.append(f"may have only {' '.join(node.allowed)}")
    if not node.spillable:
        facts.append("may not spill")
    return f"node {number} {', '.join(facts)}" if facts else None


class _EdgeLines(Mapping[Edge, tuple[Witness, ...]]):
    """Each edge's line as its witness, made only when asked for."""

    def __init__(self, file: str, lines: dict[Edge, int]) -> None:
        self._file = file
        self._lines = lines

    def __getitem__(self, edge: Edge) -> tuple[Witness, ...]:
        location = Location(self._file, self._lines[edge])
        return (Witness(location, f"{edge[0]} conflicts with {edge[1]}"),)

    def __iter__(self) -> Iterator[Edge]:
        return iter(self._lines)

    def __len__(self) -> int:
        return len(self._lines)


class _Reader:
    def __init__(self, file: str) -> None:
        self.file = file
        self.line = 0
        self.header: Location | None = None
        self.promised = 0
        self.listed = 0
        self.names: dict[str, str] = {}  # so that all edges share one string for a node
        self.weights: dict[str, tuple[int, Location]] = {}
        self.edges: dict[Edge, int] = {}
        self.warnings: list[Diagnostic] = []

    @property
    def here(self) -> Location:
        return Location(self.file, self.line)

    def read(self, words: list[str]) -> None:
        if len(words) == 3 and words[0] == "e" and self.header:
            self.edge(self.node(words[1]), self.node(words[2]))
            return
        if not words or words[0].startswith(_COMMENTS) or words[0][0] in "cC":
            return
        end = next((at for at, word in enumerate(words) if word.startswith(_COMMENTS)), None)
        kind, fields = words[0].lower(), words[1:end]
        if kind == "p":
            self.problem(fields)
        elif kind in ("e", "n") and self.header is None:
            raise InputError(self.here, "the line `p edge NODES EDGES` must come before this one")
        elif kind in ("e", "n") and len(fields) != 2:
            form = "e NODE NODE" if kind == "e" else "n NODE WEIGHT"
            raise InputError(self.here, f"expected `{form}`")
        elif kind == "e":
            self.edge(*map(self.node, fields))
        elif kind == "n":
            self.weight(self.node(fields[0]), self.number(fields[1], "weight", MAX_WEIGHT))
        elif kind not in _IGNORED:
            raise InputError(self.here, f"a line starts with c, p, e or n, not {words[0][:20]!r}")

    def problem(self, fields: list[str]) -> None:
        if self.header is not None:
            raise InputError(self.here, f"a second `p` line; the first is line {self.header.line}")
        # Some collections add a field with the chromatic number.
        if len(fields) not in (3, 4) or fields[0].lower() not in _FORMATS:
            raise InputError(self.here, "expected `p edge NODES EDGES`")
        nodes = self.number(fields[1], "number of nodes", MAX_NODES)
        self.promised = self.number(fields[2], "number of edges", 2 * MAX_EDGES)
        self.names = {name: name for name in map(str, range(1, nodes + 1))}
        self.header = self.here

    def edge(self, one: str, other: str) -> None:
        self.listed += 1
        if one == other:
            self.warnings.append(Diagnostic(self.here, f"ignored an edge from {one} to itself"))
        elif (other, one) not in self.edges:
            self.edges.setdefault((one, other), self.line)
            if len(self.edges) > MAX_EDGES:
                raise InputError(self.here, f"more edges than the limit of {MAX_EDGES:,}")

    def weight(self, node: str, weight: int) -> None:
        earlier, where = self.weights.setdefault(node, (weight, self.here))
        if earlier != weight:
            raise InputError(self.here, f"line {where.line} gave node {node} another weight")

    def node(self, word: str) -> str:
        name = self.names.get(word) or self.names.get(word.lstrip("0"))
        if name is None:
            raise InputError(self.here, f"nodes are 1 to {len(self.names)}, not {word[:20]!r}")
        return name

    def number(self, word: str, what: str, limit: int) -> int:
        if not (word.isascii() and word.isdigit()):
            raise InputError(self.here, f"the {what} must be a whole number, not {word[:20]!r}")
        if len(word) > 40 or int(word) > limit:
            raise InputError(self.here, f"the {what} is over the limit of {limit:,}")
        return int(word)

    def finish(self, name: str) -> ConflictGraph:
        if self.header is None:
            raise InputError(Location(self.file), "no line `p edge NODES EDGES`")
        # Files count each edge once or twice, whichever way they list them.
        if self.promised not in (self.listed, len(self.edges), 2 * len(self.edges)):
            cause = f"this line promises {self.promised:,} edges, but the file has {self.listed:,}"
            if self.listed < self.promised:
                raise InputError(self.header, f"{cause}; is it cut short?")
            self.warnings.append(Diagnostic(self.header, cause))
        weighed = ((node, *self.weights.get(node, (1, self.header))) for node in self.names)
        return ConflictGraph(
            name,
            registers=(),
            nodes=tuple(Node(node, weight, location=where) for node, weight, where in weighed),
            edges=tuple(self.edges),
            witnesses=_EdgeLines(self.file, self.edges),
            location=Location(self.file),
        )
