"""The atoms target: one graph for the unit's auto symbols, and one for each `RegUse_` struct."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from minspill.frontends.atoms import conflicts
from minspill.frontends.atoms.audit import audit_graph, audited
from minspill.frontends.atoms.clashes import clashes
from minspill.frontends.atoms.findings import findings
from minspill.frontends.atoms.first_fit import first_fit
from minspill.frontends.atoms.headers import header_text, unincluded
from minspill.frontends.atoms.project import Project, load
from minspill.frontends.atoms.splits import splits
from minspill.frontends.target import Change, Diagnostic, Incumbent, Solved, Source, Target
from minspill.ir.errors import InputError, Location
from minspill.ir.graph.graph import ConflictGraph
from minspill.ir.options import Options
from minspill.ir.problem import Problem


def _problems(project: Project, path: Path, options: Options) -> Iterator[ConflictGraph]:
    graph = conflicts.conflict_graph(project.analysis, project.pool, Location(str(path)))
    yield graph
    scope, markers = options.function, project.program.markers
    if scope and scope in project.program.scopes - {graph.name}:
        declared = {marker.symbol for marker in markers if marker.scope == scope}
        yield replace(graph.among(sorted(declared)), name=scope)
    # An audit answers no question about spilling or about a smaller pool.
    if options.function or (options.minimize == "traffic" and options.registers is None):
        for name, reg_use in audited(project.program).items():
            yield audit_graph(name, reg_use, project.program)


def _warnings(project: Project) -> tuple[Diagnostic, ...]:
    found = {
        *clashes(project.analysis),
        *findings(project.analysis, project.pool),
        *unincluded(project),
    }
    return tuple(sorted(found, key=lambda each: (each.location, each.message)))


def _assumptions(project: Project) -> tuple[str, ...]:
    order = "atoms may run in any order, any number of times"
    if project.analysis.separate_phases:
        order += ", but phases do not interleave"
    return (
        f"pool of {len(project.pool)} registers ({project.pool_reason})",
        "a name keeps one register; a pinned register is reserved everywhere",
        order,
        "R3000 load and branch delay slots",
        "registers that C chooses at run time avoid those of live symbols",
    )


class AtomsTarget(Target[Project]):
    def read(self, path: Path, options: Options) -> Source[Project]:
        project = load(path, options.settings)
        return Source(
            problems=tuple(_problems(project, path, options)),
            syntax=project,
            warnings=_warnings(project),
            assumptions=_assumptions(project),
        )

    def write(self, source: Source[Project], solved: Sequence[Solved], options: Options) -> str:
        """One header that defines every symbol of the unit."""
        project = source.syntax
        answers = {each.problem.name: each.answer.registers for each in solved}
        if answers.get(conflicts.NAME, {}).keys() != project.program.symbols.keys():
            raise InputError(Location("-o"), "a header needs a register for every symbol")
        return header_text(project, None, answers.get(conflicts.NAME, {}))

    def baselines(
        self, source: Source[Project], problems: Sequence[Problem], options: Options
    ) -> Mapping[str, Sequence[Incumbent]]:
        program = source.syntax.program
        by_hand = {
            name: [Incumbent("by-hand", cost=len(reg_use.slots), detail="the struct's slots")]
            for name, reg_use in audited(program).items()
        }
        return {
            conflicts.NAME: [first_fit(program, source.syntax.pool[: options.registers])]
        } | by_hand

    def repairs(
        self, source: Source[Project], problem: Problem, options: Options
    ) -> Iterable[Change]:
        if isinstance(problem, ConflictGraph) and problem.name == conflicts.NAME:
            usable = problem.registers[: options.registers]
            return splits(source.syntax.analysis, replace(problem, registers=usable))
        return ()
