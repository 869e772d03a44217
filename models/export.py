"""A model as text for other solvers. Variable N is `xN`; a row is named for its rule and number.

Readers disagree on how an objective's constant is written, so it is the cost of `one`, fixed at 1.
"""

import re
from collections.abc import Iterable, Iterator

from minspill.models.linear import Model, Row

_TERMS_PER_LINE = 6  # some LP readers limit a line's length
_ONE = "one"


def lp(model: Model) -> str:
    """CPLEX LP format."""
    names = variable_names(model)
    objective = [*zip(names, model.costs, strict=True), (_ONE, model.offset)]
    lines = ["Minimize", f" cost: {_lp_sum(objective)}", "Subject To", f" constant: {_ONE} = 1"]
    for name, row in _named_rows(model):
        lines.append(f" {name}: {_lp_sum(_terms(row) or [(_ONE, 0)])} >= {row.bound}")
    lines.append("Bounds")
    lines += (f" 0 <= {name} <= {upper}" for name, upper in zip(names, model.uppers, strict=True))
    lines += ["Generals", *(f" {name}" for name in (*names, _ONE)), "End", ""]
    return "\n".join(lines)


def mps(model: Model) -> str:
    """Free MPS, aligned so that readers of the fixed form accept it too where the fields fit."""
    rows = [(f"r{number}", row) for number, row in enumerate(model.rows)]
    names = variable_names(model)
    columns = {name: [("cost", cost)] for name, cost in zip(names, model.costs, strict=True)}
    columns[_ONE] = [("cost", model.offset)]
    for row_name, row in rows:
        for name, coefficient in _terms(row):
            columns[name].append((row_name, coefficient))
    lines = ["NAME          minspill", "ROWS", " N  cost", *(f" G  {name}" for name, _ in rows)]
    lines += ["COLUMNS", "    MARKER    'MARKER'                 'INTORG'"]
    for name, entries in columns.items():
        lines += (_mps_line("", name, row_name, number) for row_name, number in entries)
    lines += ["    MARKER    'MARKER'                 'INTEND'", "RHS"]
    lines += (_mps_line("", "rhs", name, row.bound) for name, row in rows if row.bound)
    lines += ["BOUNDS", _mps_line("FX", "bound", _ONE, 1)]
    for name, upper in zip(names, model.uppers, strict=True):
        lines.append(_mps_line("UP" if upper else "FX", "bound", name, upper))
    return "\n".join([*lines, "ENDATA", ""])


def smt2(model: Model) -> str:
    """SMT-LIB 2 over integers, with the `minimize` command of z3 and OptiMathSAT.

    It names no logic: z3 optimises many times slower under any `set-logic`.
    """
    objective = zip(variable_names(model), model.costs, strict=True)
    priced = [term for term in objective if term[1]]
    lines = [
        *smt2_statements(model),
        "(declare-const cost Int)",
        f"(assert (= cost {_smt2_sum(priced, model.offset)}))",
        "(minimize cost)",
        "(check-sat)",
        "(get-objectives)",
    ]
    return "\n".join([*lines, ""])


def smt2_statements(model: Model) -> Iterator[str]:
    """The variables with their ranges, and the rows."""
    for name, upper in zip(variable_names(model), model.uppers, strict=True):
        yield f"(declare-const {name} Int) (assert (<= 0 {name} {upper}))"
    for row in model.rows:
        yield f"(assert (>= {_smt2_sum(_terms(row), 0)} {_smt2_number(row.bound)}))"


def variable_names(model: Model) -> list[str]:
    return [f"x{variable}" for variable in range(len(model.costs))]


def _named_rows(model: Model) -> Iterator[tuple[str, Row]]:
    for number, row in enumerate(model.rows):
        yield f"r{number}_{re.sub(r'[^A-Za-z0-9]', '_', str(row.tag[0]))}", row


def _terms(row: Row) -> list[tuple[str, int]]:
    return [(f"x{v}", c) for v, c in zip(row.variables, row.coefficients, strict=True)]


def _lp_sum(terms: Iterable[tuple[str, int]]) -> str:
    words = [f"{'-' if number < 0 else '+'} {abs(number)} {name}" for name, number in terms]
    starts = range(0, len(words), _TERMS_PER_LINE)
    return "\n   ".join(" ".join(words[start : start + _TERMS_PER_LINE]) for start in starts)


def _mps_line(code: str, first: str, second: str, number: int) -> str:
    return f" {code:2} {first:8}  {second:8}  {number:12}"


def _smt2_sum(terms: Iterable[tuple[str, int]], constant: int) -> str:
    words = [name if c == 1 else f"(* {_smt2_number(c)} {name})" for name, c in terms]
    if constant or not words:
        words.append(_smt2_number(constant))
    return words[0] if len(words) == 1 else f"(+ {' '.join(words)})"


def _smt2_number(number: int) -> str:
    return str(number) if number >= 0 else f"(- {-number})"
