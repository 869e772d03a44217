import minspill
from tests.support import ROOT

EXAMPLES = ROOT / "examples/atoms/code"


def atom(name, *words, phase=None):
    """On one line, so that tests can count lines."""
    info = f"atom_info(atom_phase({phase}))" if phase else ""
    return f"MipsAtom_({name}) {info} {{ {', '.join(words)}, mac_yield() }};\n"


def symbols(scope, *names, kind="phase"):
    return f"enum {{ {', '.join(f'{kind}_auto_reg({scope}, {name})' for name in names)} }};\n"


def put(register):
    return f"add_ui({register}, R_0, 1)"


def load(register):
    return f"load_word({register}, R_0, 0)"


def use(register):
    return f"store_word({register}, R_0, 0)"


def conflicts(root, **settings):
    """Every pair of a symbol and a symbol or hard-coded register that may not share, as `A/B`."""
    graph = minspill.solve(root, settings=settings)[0].problem
    fixed = [(it.nodes[0], it.registers[0]) for it in graph.reservations if it.nodes]
    return {"/".join(name.removeprefix("R_") for name in pair) for pair in (*graph.edges, *fixed)}


def warnings(root, **settings):
    """The code and line of each."""
    found = minspill.solve(root, settings=settings).warnings
    return [(each.message.partition(":")[0], each.location.line) for each in found]
