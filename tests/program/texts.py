"""Small functions, written on one line."""

from minspill.frontends.generic.parser import parse
from minspill.ir.options import Options
from minspill.ir.program.prepare import prepare

TWO_REGISTERS = "machine m; class gpr = r0 r1"


def function_of(body, machine=TWO_REGISTERS, heading="function f"):
    """`.spill` statements, with `;` for a line break."""
    (function,) = parse(f"spill 1; {machine}; {heading}; {body}".replace(";", "\n"), "f.spill")
    return function


def prepared_of(body, machine=TWO_REGISTERS, heading="function f", **options):
    return prepare(function_of(body, machine, heading), Options(**options))
