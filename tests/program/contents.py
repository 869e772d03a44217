"""What holds at each point whatever the allocation: which names are equal, needed, recomputable.

A token stands for contents. Names with one token are equal on every path.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property


@dataclass(frozen=True)
class Point:
    names: dict  # each live name's token
    recipes: dict  # the key that makes a token again
    legal: frozenset  # run-time shapes
    fresh: frozenset = frozenset()  # names written since the last open gap
    passed: dict = field(default_factory=dict)  # on an edge: the token of each name live after it
    on_edge: bool = False

    @cached_property
    def needed(self):
        return frozenset((self.passed if self.on_edge else self.names).values())


class Contents:
    def __init__(self, function):
        self.function = function
        self.live = self.liveness()
        self.points = {}  # for each block: before each instruction, and at its end
        entries = {function.blocks[0].name: Point({}, {}, frozenset())}
        before = None
        while entries != before:
            before = dict(entries)
            for block in function.reverse_postorder():
                self.points[block.name] = self.walk(block, entries[block.name])
                for edge in block.edges:
                    arriving = self.arriving(block, edge)
                    entries[edge.target] = _meet(arriving, entries.get(edge.target, arriving))

    def source(self, edge, name):
        parameters = self.function.block_named[edge.target].parameters
        return edge.arguments[parameters.index(name)] if name in parameters else name

    def liveness(self):
        """Live names at each point. A copy that nothing reads reads nothing."""
        blocks = self.function.blocks
        live, before = {block.name: [frozenset()] for block in blocks}, None
        while live != before:
            before = dict(live)
            for block in blocks:
                points = [{self.source(e, n) for e in block.edges for n in live[e.target][0]}]
                for each in reversed(block.instructions):
                    written = {o.value for o in each.operands if o.writes}
                    idle = self.function.shares(each) and not written & points[0]
                    read = {o.value for o in each.operands if o.reads and not idle}
                    points.insert(0, points[0] - written | read)
                live[block.name] = points
        return live

    def walk(self, block, point):
        points = [point]
        open_gaps = block.open_gaps()
        for position, each in enumerate(block.instructions):
            point = points[-1]
            names = dict(point.names)
            recipes = {t: key for t, key in point.recipes.items() if key not in each.spoils}
            written = [o.value for o in each.operands if o.writes]
            for name in written:
                shares = self.function.shares(each)
                names[name] = names.get(each.operands[1].value) if shares else (position, name)
                if each.recipe:
                    recipes[names[name]] = each.recipe.key
            names = {name: names[name] for name in sorted(self.live[block.name][position + 1])}
            legal = point.legal.difference(each.forgets).union(each.allows)
            fresh = (frozenset() if open_gaps[position] else point.fresh).union(written)
            points.append(Point(names, recipes, legal, fresh))
        return points

    def on_edge(self, block, edge):
        end = self.points[block.name][-1]
        passed = {n: end.names[self.source(edge, n)] for n in sorted(self.live[edge.target][0])}
        return replace(end, passed=passed, on_edge=True, fresh=frozenset())

    def arriving(self, block, edge):
        """An unsplittable name is equal to no other, even one that it was passed from."""
        point = self.on_edge(block, edge)
        names, recipes = {}, {}
        for name, token in point.passed.items():
            names[name] = token if self.function.value_named[name].splittable else ("own", name)
            if token in point.recipes:
                recipes[names[name]] = point.recipes[token]
        return Point(names, recipes, point.legal)


def _meet(one, other):
    first, names, recipes = {}, {}, {}
    for name in sorted(one.names):
        mine, theirs = one.names[name], other.names[name]
        names[name] = first.setdefault((mine, theirs), name)
        if mine in one.recipes and one.recipes[mine] == other.recipes.get(theirs):
            recipes[names[name]] = one.recipes[mine]
    return Point(names, recipes, one.legal & other.legal)
