"""Inputs whose optima can be worked out by hand."""

import itertools
import random

# Three values meet on two registers, so `a` is stored and loaded: cost 2. `calm` fits.
PROGRAM = """\
spill 1
machine m
  class gpr = r0..r1
function tight
  a = in
  b = in
  c = in
  use b, c
  use a
function calm
  a = in
  use a
"""


def dimacs(nodes, edges, weights=()):
    lines = [f"p edge {nodes} {len(edges)}"]
    lines += [f"n {node} {weight}" for node, weight in enumerate(weights, 1)]
    lines += [f"e {one} {other}" for one, other in edges]
    return "\n".join(lines) + "\n"


def random_graph(nodes, seed):
    rng = random.Random(seed)
    pairs = itertools.combinations(range(1, nodes + 1), 2)
    edges = [pair for pair in pairs if rng.random() < 0.5]
    return dimacs(nodes, edges, [rng.randint(1, 9) for _ in range(nodes)])


# With k registers the 4 - k lightest nodes spill: 2 with three registers, 2 + 3 with two.
CLIQUE = dimacs(4, list(itertools.combinations(range(1, 5), 2)), [2, 3, 5, 7])
# Two registers cannot colour it, though no three nodes all conflict.
PENTAGON = dimacs(5, [(1, 2), (2, 3), (3, 4), (4, 5), (5, 1)])
# With 12 registers, far beyond any proof in the time of a test.
HARD = random_graph(150, seed=1)
