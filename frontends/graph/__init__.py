"""Interference graphs in the DIMACS `.col` format."""

from collections.abc import Sequence
from pathlib import Path

from minspill.frontends.graph.dimacs import read_col, write_colouring
from minspill.frontends.target import Solved, Source, Target
from minspill.ir.options import Options


class GraphTarget(Target[None]):
    def read(self, path: Path, options: Options) -> Source[None]:
        graph, warnings = read_col(path)
        return Source((graph,), None, warnings=warnings)

    def write(self, source: Source[None], solved: Sequence[Solved], options: Options) -> str:
        return "".join(write_colouring(each.problem, each.answer) for each in solved)


TARGET = GraphTarget()
