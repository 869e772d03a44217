"""minspill's own text form, `.spill`, which can say everything that a program's IR can."""

from collections.abc import Sequence
from pathlib import Path

from minspill.frontends.generic.listing import format_listing
from minspill.frontends.generic.parser import parse
from minspill.frontends.target import Solved, Source, Target
from minspill.ir.files import read_text
from minspill.ir.options import Options


class SpillTarget(Target[None]):
    def read(self, path: Path, options: Options) -> Source[None]:
        return Source(parse(read_text(path), str(path)), None)

    def write(self, source: Source[None], solved: Sequence[Solved], options: Options) -> str:
        return format_listing((each.problem, each.answer) for each in solved)


TARGET = SpillTarget()
