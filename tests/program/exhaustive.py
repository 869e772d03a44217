"""The optimum of a small prepared function, by trying everything. No code is the solver's.

Every machine state at every point is listed, with every single step between them. Cutting the
control flow at its joins leaves trees, in which the cheapest way on from each state follows by
shortest paths. That is done, on one array axis for each join, for all its entry states at once.
"""

from collections import Counter, deque
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from minspill.ir.program.allocation import Allocation, Gap, Wait
from tests.program.contents import Contents
from tests.program.transitions import Rules, State, Transition


class TooLarge(Exception):
    """The search would take more than its allowance of work."""


class Optimum(NamedTuple):
    cost: int
    allocation: Allocation


def search(function, minimize="traffic", effort=1.0):
    """The least cost with an allocation that has it, or None if there is no allocation."""
    space = _Space(function, effort)
    duties = [[("holds", host), ("hosts", host)] for host in space.rules.hosts]
    for avoided in _subsets(space.tags("last resort"))[::-1]:
        found = (_best(space, minimize, frozenset((*avoided, *each))) for each in product(*duties))
        if best := min(filter(None, found), key=lambda each: each.cost, default=None):
            return best
    return None


def _best(space, minimize, forbidden):
    function = space.function
    if minimize == "values":
        spills = space.tags("spills")
        for allowed in _subsets(spills) if space.cheapest(forbidden) else ():
            if found := space.cheapest(forbidden | set(spills) - set(allowed)):
                return found._replace(cost=len(allowed))
        return None
    paid, found = space.tags("uses"), []
    for allowed in _subsets(paid):
        if each := space.cheapest(forbidden | set(paid) - set(allowed)):
            saves = sum(function.machine.register_named[name].first_use for _, name in allowed)
            found.append(each._replace(cost=each.cost + saves * function.blocks[0].frequency))
    return min(found, key=lambda each: each.cost, default=None)


def _subsets(items):
    return [chosen for count in range(len(items) + 1) for chosen in combinations(items, count)]


def _waited(state):
    return state._replace(written=frozenset())


class _Step:
    """The transitions from one list of states to the next. With `gap`, they may be repeated."""

    def __init__(self, sources, rows, frequency, gap=None, instruction=None):
        self.sources, self.rows = sources, rows  # rows are (source, target, transition), by source
        self.gap, self.instruction = gap, instruction
        self.starts = np.array([source for source, _, _ in rows], int)
        self.ends = np.array([target for _, target, _ in rows], int)
        self.costs = np.array([each.price * frequency for _, _, each in rows], float)
        self.tag_sets = {}
        kinds = [self.tag_sets.setdefault(each.tags, len(self.tag_sets)) for _, _, each in rows]
        self.kinds = np.array(kinds, int)

    def permitted(self, forbidden):
        allowed = np.array([forbidden.isdisjoint(tags) for tags in self.tag_sets], bool)
        return np.flatnonzero(allowed[self.kinds])

    def backward(self, after, forbidden, spend):
        """The least cost from each source, given that from each target."""
        rows = self.permitted(forbidden)
        sources, firsts = np.unique(self.starts[rows], return_index=True)
        costs = self.costs[rows].reshape(-1, *[1] * (after.ndim - 1))
        before = after.copy() if self.gap else np.full((self.sources, *after.shape[1:]), np.inf)
        while len(rows):
            spend(len(rows) * after[0].size / 2000 + 1)
            best = np.minimum.reduceat(
                (before if self.gap else after)[self.ends[rows]] + costs, firsts
            )
            improved = (best < before[sources]).any()
            before[sources] = np.minimum(best, before[sources])
            if not (self.gap and improved):
                break
        return before

    def forward(self, start, before, after, forbidden):
        """The transitions of a cheapest way through, and the state it ends in."""
        rows = self.permitted(forbidden)
        onward = (before if self.gap else after)[self.ends[rows]] + self.costs[rows]
        tight = rows[onward == before[self.starts[rows]]]
        paths, queue = {start: []}, deque([start])
        while True:
            state = queue.popleft()
            if self.gap and before[state] == after[state]:
                return paths[state], state
            for row in tight[self.starts[tight] == state]:
                _, target, transition = self.rows[row]
                if not self.gap:
                    return [transition], target
                if target not in paths:
                    paths[target] = [*paths[state], transition]
                    queue.append(target)


class _Space:
    def __init__(self, function, effort):
        self.function, self.rules, self.contents = function, Rules(function), Contents(function)
        self.allowance = effort * 100_000  # in transitions listed, or as much arithmetic
        arrivals = Counter(edge.target for block in function.blocks for edge in block.edges)
        self.joins = [name for name, count in arrivals.items() if count > 1]
        self.entry = function.blocks[0].name
        self.entries = {self.entry: {State(): 0}}  # each block's entry states, numbered
        self.chains = {}  # the steps through a block, and along each (block, edge position)
        self.exits = {}  # how many states a block may end in
        for block in function.reverse_postorder():
            leaving = self.list_block(block)
            self.exits[block.name] = len(leaving)
            for position in range(len(block.edges)):
                self.list_edge(block, position, leaving)

    def spend(self, work):
        self.allowance -= work
        if self.allowance < 0:
            raise TooLarge

    def tags(self, kind):
        steps = (step for chain in self.chains.values() for step in chain)
        found = {tag for step in steps for tags in step.tag_sets for tag in tags if tag[0] == kind}
        return sorted(found, key=repr)

    # Listing the states

    def advance(self, chain, states, successors, point, frequency=0, known=None, **what):
        """Add a step to the chain, and return the states after it: all viable ones, or `known`."""
        reached = dict(states) if "gap" in what else {} if known is None else known
        pending, rows = list(states), []
        for source, state in enumerate(pending):
            for each in successors(state):
                self.spend(1)
                if each.state not in reached:
                    if known is not None or not self.rules.viable(each.state, point):
                        continue
                    reached[each.state] = len(reached)
                    pending += [each.state] if "gap" in what else []
                rows.append((source, reached[each.state], each))
        chain.append(_Step(len(states), rows, frequency, **what))
        return reached

    def list_block(self, block):
        rules, points = self.rules, self.contents.points[block.name]
        chain, states = self.chains.setdefault(block.name, []), self.entries[block.name]
        for position, is_open in enumerate(block.open_gaps()):
            if is_open:
                gap = Gap(block.name, position)
                states = self.list_gap(chain, states, points[position], gap, block.frequency)
            if position < len(block.instructions):
                states = self.list_instruction(chain, states, block, position)

        def leave(state):
            if rules.at_home(state, points[-1]):
                yield Transition(rules.without_strays(state, points[-1]))

        return self.advance(chain, states, leave, points[-1])

    def list_instruction(self, chain, states, block, position):
        before, after = self.contents.points[block.name][position : position + 2]

        def run(state):
            return self.rules.executions(state, block.instructions[position], before, after)

        return self.advance(chain, states, run, after, block.frequency, instruction=block.name)

    def list_gap(self, chain, states, point, gap, frequency):
        rules = self.rules

        def enter(state):
            yield Transition(rules.without_strays(_waited(state), point, point.fresh))

        def settle(state):
            return [Transition(state)] * rules.at_home(state, point)

        states = self.advance(chain, states, enter, point)
        states = self.list_edits(chain, states, point, gap, frequency)
        return self.advance(chain, states, settle, point)

    def list_edits(self, chain, states, point, gap, frequency):
        def edits(state):
            return (each for each in self.rules.edits(state, point) if each.state != state)

        return self.advance(chain, states, edits, point, frequency, gap=gap)

    def list_edge(self, block, position, states):
        rules, edge = self.rules, block.edges[position]
        point, entry = self.contents.on_edge(block, edge), self.contents.points[edge.target][0]
        chain = self.chains.setdefault((block.name, position), [])

        def enter(state):
            state = _waited(state) if edge.splittable else state
            return rules.with_homes(rules.tidied(state, point), point.passed)

        def arrive(state):
            can_wait = self.function.block_named[edge.target].open_gaps()[0]
            return rules.arrivals(state, point, entry, edge.target in self.joins, can_wait)

        states = self.advance(chain, states, enter, point)
        if edge.splittable:
            gap = Gap(block.name, position, on_edge=True)
            states = self.list_edits(chain, states, point, gap, edge.frequency)
        known = self.entries.get(edge.target)
        self.entries[edge.target] = self.advance(chain, states, arrive, entry, known=known)

    # Shortest paths

    def cheapest(self, forbidden):
        """The best allocation without these tags. A name found in two homes is tried in each."""
        if not all(self.entries.values()):
            return None
        cost, chosen = self.best_entry_states(forbidden)
        if cost == np.inf:
            return None
        operands, edits, tags = self.trace(chosen, forbidden)
        homes = {}
        for _, name, home in (tag for tag in sorted(tags, key=repr) if tag[0] == "home"):
            if homes.setdefault(name, home) != home:
                options = {tag for tag in self.tags("home") if tag[1] == name} - forbidden
                found = (
                    self.cheapest(forbidden | options - {tag}) for tag in sorted(options, key=repr)
                )
                return min(filter(None, found), key=lambda each: each.cost, default=None)
        homes = {name: home for name, home in homes.items() if home is not None}
        return Optimum(int(cost), Allocation(operands, edits, homes))

    def best_entry_states(self, forbidden):
        sizes = [len(self.entries[name]) for name in self.joins]
        self.spend(np.prod(sizes) * max(sizes, default=0) / 2000)
        agreement = {}  # free where the state reached is the one assumed on the join's axis
        for axis, (name, size) in enumerate(zip(self.joins, sizes, strict=True)):
            shape = [size if other == axis else 1 for other in range(len(sizes))]
            agreement[name] = np.where(np.eye(size), 0, np.inf).reshape(size, *shape)
        total = self.onward(self.entry, agreement, forbidden, len(sizes))[0]
        for name in self.joins:
            total = total + (
                self.onward(name, agreement, forbidden, len(sizes)) + agreement[name]
            ).min(0)
        chosen = np.unravel_index(np.argmin(total), np.shape(total))
        return total[chosen], dict(zip(self.joins, chosen, strict=True))

    def onward(self, name, at_joins, forbidden, axes, record=None):
        """The least cost from each entry state of a block, as far as the next joins."""

        def back(key, costs):
            history = [costs]
            for step in reversed(self.chains[key]):
                history.append(step.backward(history[-1], forbidden, self.spend))
            if record is not None:
                record[key] = history[::-1]
            return history[-1]

        leaving = np.zeros((self.exits[name], *[1] * axes))
        for position, edge in enumerate(self.function.block_named[name].edges):
            ahead = at_joins.get(edge.target)
            if ahead is None:
                ahead = self.onward(edge.target, at_joins, forbidden, axes, record)
            leaving = leaving + back((name, position), ahead)
        return back(name, leaving)

    def trace(self, chosen, forbidden):
        """Follow the cheapest paths, with these entry states at the joins."""
        at_joins = {
            name: np.where(np.arange(len(self.entries[name])) == state, 0, np.inf)
            for name, state in chosen.items()
        }
        starts, record = {self.entry: 0, **chosen}, {}
        for name in starts:
            self.onward(name, at_joins, forbidden, 0, record)
        operands, edits, tags = dict.fromkeys(self.function.block_named, ()), {}, set()

        def follow(key, state):
            for index, step in enumerate(self.chains[key]):
                path, state = step.forward(state, *record[key][index : index + 2], forbidden)
                tags.update(*(each.tags for each in path))
                if step.gap and self.rules.hazards:
                    edits[step.gap] = (Wait(), *(e for each in path for e in (each.action, Wait())))
                elif step.gap and path:
                    edits[step.gap] = tuple(each.action for each in path)
                elif step.instruction is not None:
                    operands[step.instruction] += (path[0].action,)
            return state

        for block in self.function.reverse_postorder():
            leaving = follow(block.name, starts[block.name])
            for position, edge in enumerate(block.edges):
                starts[edge.target] = follow((block.name, position), leaving)
        return operands, edits, tags
