"""Compare the solver with the search on random functions, and print each disagreement, shrunk.

Where the search would take too long, the solver's two methods are compared with each other.

python -m tests.program.fuzz FIRST_SEED SECONDS [FEATURE...]

Each function has some of the features named (default: any), and all that are named as +FEATURE.
"""

import random
import re
import sys
import time
from collections import Counter
from dataclasses import MISSING, fields, is_dataclass, replace
from itertools import count

from minspill.frontends.generic.printer import format_functions
from minspill.ir.errors import InputError
from minspill.ir.options import Options
from minspill.ir.program.builder import mentions
from minspill.ir.program.prepare import prepare
from tests.program.agreement import assert_methods_agree, assert_solver_finds, searched
from tests.program.exhaustive import TooLarge
from tests.program.generator import FEATURES, generate, random_features


def random_options(seed):
    chance = random.Random(f"options {seed}")
    return Options(
        minimize="values" if chance.random() < 0.2 else "traffic",
        split=chance.random() < 0.85,
        remat=chance.random() < 0.9,
        spill=chance.random() < 0.97,
        frequencies="uniform" if chance.random() < 0.1 else "estimate",
        method="direct" if chance.random() < 0.4 else "staged",
        time_limit=3,
    )


def verdict(function, options):
    """What went wrong, in words that do not change as the function shrinks, and then in full."""
    try:
        prepared = prepare(function, options)
    except InputError:
        return "skipped", ""
    try:
        try:
            optimum = searched(prepared, options, effort=0.05)
        except TooLarge:
            assert_methods_agree(prepared, options)
            return "methods agreed", ""
        assert_solver_finds(prepared, options, optimum and optimum.cost)
    except Exception as error:
        return re.sub(r"\w*\d\w*|-", "", f"{type(error).__name__} {error}"), repr(error)
    return "agreed" if optimum else "agreed, infeasible", ""


def simpler(node):
    """Copies of a tree of dataclasses with one item removed, or one field at its default."""
    if isinstance(node, tuple):
        for index in reversed(range(len(node))):
            yield (*node[:index], *node[index + 1 :])
        for index, item in enumerate(node):
            yield from ((*node[:index], each, *node[index + 1 :]) for each in simpler(item))
    elif is_dataclass(node):
        for field in reversed(fields(node)):
            value = getattr(node, field.name)
            if field.compare and value != field.default and field.name != "time_limit":
                if field.default is not MISSING and field.name != "frequency":
                    yield replace(node, **{field.name: field.default})
                yield from (replace(node, **{field.name: each}) for each in simpler(value))


def shrunk(function, options, fault, deadline):
    case, tried = (function, options), 0
    while time.monotonic() < deadline:
        candidates = [each for each in simpler(case) if len(each) == 2]
        for offset in range(len(candidates)):  # go on from the last success
            index = (tried + offset) % len(candidates)
            if time.monotonic() < deadline and verdict(*candidates[index])[0] == fault:
                case, tried = candidates[index], index
                break
        else:
            break
    function, options = case
    named = {name for name, _ in mentions(function.blocks)}
    return replace(function, values=tuple(v for v in function.values if v.name in named)), options


def random_case(seed, among):
    always = [name[1:] for name in among if name.startswith("+")]
    optional = [name for name in among if not name.startswith("+")] or FEATURES
    features = (*always, *random_features(seed, min(8, len(optional)), optional))
    chance = random.Random(f"size {seed}")
    registers, length = chance.choice([2] * 4 + [3]), chance.randint(3, 7)
    return generate(seed, features, registers=registers, length=length), random_options(seed)


def main(first_seed, seconds, *among):
    deadline, tally = time.monotonic() + float(seconds), Counter()
    for seed in count(int(first_seed)):
        if time.monotonic() > deadline:
            break
        function, options = random_case(seed, among)
        fault, detail = verdict(function, options)
        tally[fault] += 1
        if detail and tally[fault] == 1:
            is_slow = "not shown" in fault or "not proved" in fault  # each try would time out
            patience = 0 if is_slow else 60
            function, options = shrunk(function, options, fault, time.monotonic() + patience)
            changed = {k: v for k, v in vars(options).items() if v != getattr(Options(), k)}
            print(f"# seed {seed}, {changed}: {verdict(function, options)[1]}")
            print(format_functions([function]), flush=True)
    print(f"# up to seed {seed}: {dict(tally)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
