"""The tiles of a function, seen through casts, and the shape in which each is held."""

import re

from minspill.frontends.amx.effects import Effects
from minspill.frontends.amx.flow import Flow
from minspill.frontends.amx.intrinsics import DOTS, ZERO, Cast, Operation, recognize
from minspill.frontends.amx.shapes import WHOLE, Extent, Shape, Tracer
from minspill.frontends.amx.syntax import Statement, integer, value_of
from minspill.ir.errors import InputError, Location
from minspill.ir.walks import reachable

BLANK = ("zeroinitializer", "undef", "poison")  # constants that fit any shape


class Tiles:
    """A tile is named after the intrinsic or phi that makes it.

    Any other vector that is cast to a tile is *foreign*, and enters through memory. A tile that
    an ordinary statement reads as a vector leaves through memory.
    """

    def __init__(self, flow: Flow, effects: Effects) -> None:
        self.flow = flow
        self.effects = effects
        self.operations: dict[Statement, Operation] = {}
        self.casts: dict[str, Cast] = {}
        tracer = Tracer(flow)
        for statement in flow.home:
            found = recognize(statement, tracer)
            if isinstance(found, Operation):
                self.operations[statement] = found
            elif found and statement.result:
                self.casts[statement.result] = found
        self.vector_types = {name: cast.vector_type for name, cast in self.casts.items()}
        self.phis = self._find_phis()
        self.shapes = {
            s.result: o.result for s, o in self.operations.items() if s.result and o.result
        }
        self.virtual = {*self.casts, *self.phis, *self.shapes}  # names that the output lacks
        self.exports = self._find_exports()
        self.wanted = self._find_wanted()
        self._shape_phis()

    def origin(self, value: str) -> str:
        """The tile, constant or foreign vector that a value is another name for."""
        for _ in range(len(self.casts) + 1):
            if value not in self.casts:
                return value
            value = self.casts[value].operand
        raise InputError(self.flow.definition.defining[value].location, f"{value} defines itself")

    def incoming(self, phi: str) -> dict[str, str]:
        statement = self.phis[phi]
        predecessors = self.flow.predecessors[self.flow.home[statement].label]
        for label in predecessors:
            if label not in statement.incoming:
                raise InputError(statement.location, f"{phi} has no value for block %{label}")
        return {label: self.origin(statement.incoming[label]) for label in predecessors}

    def is_zero(self, origin: str) -> bool:
        producer = self.flow.producer(origin)
        if producer is None or producer not in self.operations:
            return origin in BLANK
        return self.operations[producer].name == ZERO

    def foreign_type(self, origin: str, location: Location) -> str:
        is_defined = origin in self.flow.definition.parameters or self.flow.producer(origin)
        if origin not in self.vector_types or (origin.startswith("%") and not is_defined):
            raise InputError(location, f"{origin} is not a tile defined in this function")
        return self.vector_types[origin]

    def _find_phis(self) -> dict[str, Statement]:
        """Those of type x86_amx, and the vector phis that are joined to a cast."""
        phis = {s.result: s for s in self.flow.home if s.opcode == "phi" and s.result}
        links: dict[str, list[str]] = {}
        for name, phi in phis.items():
            for value in phi.incoming.values() if "<" in phi.rest else ():
                if value not in BLANK:
                    links.setdefault(name, []).append(value)
                    links.setdefault(value, []).append(name)
        for name, cast in self.casts.items():
            for start in (name, cast.operand):
                if start not in BLANK and (start == name or start not in self.vector_types):
                    joined = reachable([start], lambda each: links.get(each, ()))
                    self.vector_types.update(dict.fromkeys(joined, cast.vector_type))
        return {
            name: phi
            for name, phi in phis.items()
            if name in self.vector_types or re.match(r"x86_amx\b", phi.rest)
        }

    def _find_exports(self) -> dict[Statement, list[str]]:
        exports = {}
        for statement in self.flow.home:
            if not (statement in self.operations or statement.result in self.virtual):
                names = [name for name in dict.fromkeys(statement.locals) if name in self.virtual]
                if names and not statement.is_debug:
                    exports[statement] = names
        return exports

    def _find_wanted(self) -> dict[str, list[Shape]]:
        """The shapes in which each tile is read, through any phis. A dead one is absent."""

        def upstream(demand: tuple[str, Shape]) -> list[tuple[str, Shape]]:
            name, shape = demand
            if name not in self.phis:
                return []
            shape = shape if self._is_known_before(shape, self.phis[name]) else WHOLE
            return [(origin, shape) for origin in self.incoming(name).values()]

        reads = [read for operation in self.operations.values() for read in operation.reads]
        reads += [(name, WHOLE) for names in self.exports.values() for name in names]
        wanted: dict[str, list[Shape]] = {}
        for name, shape in reachable(((self.origin(v), s) for v, s in reads), upstream):
            wanted.setdefault(name, []).append(shape)
        return wanted

    def _shape_phis(self) -> None:
        """A phi takes the one shape of its inputs; else that of its readers; else the largest."""
        self._undo_specialisation()
        pending = [name for name in self.phis if name in self.wanted]
        changed = True
        while changed:
            changed = False
            for name in list(pending):
                offered = self._offered(name)
                if not offered or offered == {self.shapes.get(name)}:
                    continue
                changed = True
                shape = offered.pop()
                if offered or name in self.shapes or not self._can_hold(name, shape):
                    shape = self._fallback(name)
                    pending.remove(name)
                self.shapes[name] = shape
            if not changed and (blank := [name for name in pending if name not in self.shapes]):
                self.shapes[blank[0]], changed = self._fallback(blank[0]), True
                pending.remove(blank[0])

    def _offered(self, phi: str) -> set[Shape]:
        origins = (each for each in self.incoming(phi).values() if each not in BLANK)
        return {
            self.shapes.get(o, WHOLE) for o in origins if o in self.shapes or o not in self.phis
        }

    def _can_hold(self, phi: str, shape: Shape) -> bool:
        has_blank = any(origin in BLANK for origin in self.incoming(phi).values())
        return (
            self._can_make(phi, shape)
            if has_blank
            else self._is_known_before(shape, self.phis[phi])
        )

    def _fallback(self, phi: str) -> Shape:
        shape, *others = self.wanted[phi]
        return shape if not others and self._can_make(phi, shape) else WHOLE

    def _can_make(self, phi: str, shape: Shape) -> bool:
        """Whether code on the edges into a phi may use a shape, which is then surely legal."""
        label = self.flow.home[self.phis[phi]].label
        return self._is_known_before(shape, self.phis[phi]) and all(
            self._has_used(label, extent) or self._is_bound_to_use(label, extent)
            for extent in shape
            if extent.inputs
        )

    def _has_used(self, label: str, extent: Extent) -> bool:
        homes = (
            self.flow.home[s].label for s, each in self.operations.items() if each.uses(extent)
        )
        return any(home != label and self.flow.dominates(home, label) for home in homes)

    def _is_known_before(self, shape: Shape, statement: Statement) -> bool:
        """Whether the shape is computed before the statement's block begins."""
        block = self.flow.home[statement]
        homes = (self.flow.home[s] for s in map(self.flow.producer, shape.inputs) if s)
        return all(h is not block and self.flow.dominates(h.label, block.label) for h in homes)

    def _is_bound_to_use(self, label: str, extent: Extent) -> bool:
        """Whether every path from a block uses the extent before it changes, calls or returns."""
        escapes = False

        def onward(label: str) -> list[str]:
            nonlocal escapes
            for statement in self.flow.blocks[label].statements:
                if operation := self.operations.get(statement):
                    if operation.uses(extent):
                        return []
                elif statement.result in extent.inputs or self.effects.is_call(statement):
                    escapes = True
            escapes = escapes or not self.flow.successors[label]
            return self.flow.successors[label]

        list(reachable([label], onward))
        return not escapes

    def _undo_specialisation(self) -> None:
        """Give a load or zero the run-time shape of its readers where the two must be equal.

        In the arms of `if (full)`, the optimiser turns `full ? 16 : 8` rows into 16 and 8.
        """
        for statement, operation in self.operations.items():
            name = statement.result or ""
            wanted = self.wanted.get(name, [])
            if operation.name in DOTS or len(wanted) != 1 or wanted[0] == operation.result:
                continue
            facts = self._facts(self.flow.home[statement].label)
            specialised = Shape(*(extent.given(facts) for extent in wanted[0]))
            if specialised == operation.result and self._is_known_before(wanted[0], statement):
                self.shapes[name] = wanted[0]

    def _facts(self, label: str) -> dict[str, int]:
        """The values that the one branch into a block fixes."""
        sources = self.flow.predecessors[label]
        branch = self.flow.blocks[sources[0]].terminator if len(sources) == 1 else None
        if branch is None or branch.opcode != "br" or len(set(branch.targets)) != 2:
            return {}
        condition, holds = value_of(branch.fields[0]), label == branch.targets[0]
        facts = {condition: int(holds)}
        test = self.flow.producer(condition)
        if test and test.opcode == "icmp" and test.rest.startswith("eq" if holds else "ne"):
            number = integer(test.fields[-1])
            facts |= {} if number is None else {value_of(test.fields[0]): number}
        return facts
