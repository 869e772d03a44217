"""Seeded random arm_sme programs, each with its meaning in NumPy.

Every statement is written twice, as MLIR and as a step on an environment of arrays. The steps know
nothing of tile numbers or slots, and share no code with minspill.
"""

import random
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from benchmarks.sme_emulator import DTYPES

LANES = {"i8": 16, "i16": 8, "f16": 8, "i32": 4, "f32": 4, "i64": 2, "f64": 2, "i128": 1}
# The ops that accumulate into each type, with their inputs. qemu 7.2 gets i8 products wrong.
PRODUCTS = {
    "f32": [("outerproduct", "f32"), ("fmop{}_2way", "f16")],
    "f64": [("outerproduct", "f64")],
    "i64": [("smop{}_4way", "i16")],
}
FAMILIES = [["f32"], ["f32", "f64"], ["f32", "f16", "i64"], ["f64", "i128"], ["i8", "f32", "i128"]]
AREAS = 3  # an input holds this many tiles


class Tile(NamedTuple):
    name: str
    element: str

    @property
    def type(self):
        return f"vector<[{LANES[self.element]}]x[{LANES[self.element]}]x{self.element}>"


def vector(element, of=None):
    return f"vector<[{LANES[element]}]x{of or element}>"


def memref(element):
    return f"memref<?x?x{element}>"


def perform(steps, env):
    for step in steps:
        step(env)


class Program:
    def __init__(self, seed, statements=14):
        self.random = random.Random(seed)
        self.elements = FAMILIES[seed % len(FAMILIES)]
        self.lines, self.steps, self.count = [], [], 0
        self.areas = {}  # for each buffer, how many tiles it holds
        self.tiles = []
        self.tiles += [self.new_tile() for _ in range(self.random.randint(3, 6))]
        self.statements(statements, depth=2)
        for tile in self.random.sample(self.tiles, min(len(self.tiles), 6)):
            self.store(tile)

    @property
    def text(self):
        signature = ", ".join(f"{name}: {memref(name.split('_')[1])}" for name in self.areas)
        return "\n".join(
            [
                "func.func private @scribble()",
                f"func.func @kernel({signature}) {{",
                "%vscale = vector.vscale",
                *self.lines,
                "return\n}\n",
            ]
        )

    def arguments(self, svl):
        numbers = np.random.default_rng(svl)
        buffers = []
        for name, areas in self.areas.items():
            element = name.split("_")[1]
            n = LANES[element] * svl // 128
            buffers.append(numbers.integers(-3, 4, (areas * n, n + 1)).astype(DTYPES[element]))
            if element == "i128":
                buffers[-1] += 1j * numbers.integers(1, 9, buffers[-1].shape)
        return buffers

    def expected(self, svl):
        env = dict(zip(self.areas, self.arguments(svl), strict=True), vscale=svl // 128)
        perform(self.steps, env)
        return [env[name] for name in self.areas]

    # Building blocks

    def fresh(self):
        self.count += 1
        return f"%v{self.count}"

    def do(self, text, step):
        self.lines.append(text)
        self.steps.append(step)

    def let(self, text, compute):
        name = self.fresh()
        self.do(f"{name} = {text}", lambda env: env.update({name: compute(env)}))
        return name

    def constant(self, value):
        return self.let(f"arith.constant {value} : index", lambda _: value)

    def scaled(self, factor):
        text = f"arith.muli %vscale, {self.constant(factor)} : index"
        return self.let(text, lambda env: env["vscale"] * factor)

    def below(self, element):
        """Some index of a slice."""
        number, n = self.constant(self.random.randrange(1000)), self.scaled(LANES[element])
        return self.let(f"arith.remui {number}, {n} : index", lambda env: env[number] % env[n])

    def mask(self, element, whole=False):
        n = self.scaled(LANES[element])
        active = n if whole else self.below(element)
        text = f"vector.create_mask {active} : {vector(element, 'i1')}"
        if element == "i128":  # LLVM 22 miscompiles that op at this width
            ends = (f"arith.index_cast {end} : index to i64" for end in (self.constant(0), active))
            operands = ", ".join(self.let(end, lambda _: None) for end in ends)
            text = f"llvm.intr.get.active.lane.mask {operands} : i64, i64 to vector<[1]xi1>"
        return self.let(text, lambda env: np.arange(env[n]) < env[active])

    def area(self, element, output):
        """A buffer, and the row and column where a tile starts. No output is used twice."""
        buffer = f"%{'out' if output else 'in'}_{element}"
        index = self.areas.get(buffer, 0) if output else self.random.randrange(AREAS)
        self.areas[buffer] = index + 1 if output else AREAS
        row, column = self.scaled(index * LANES[element]), self.constant(self.random.randrange(2))

        def view(env):
            n = env["vscale"] * LANES[element]
            return env[buffer][env[row] : env[row] + n, env[column] : env[column] + n]

        return f"{buffer}[{row}, {column}]", view

    def layout(self):
        vertical = self.random.random() < 0.35
        return (" layout<vertical>", np.transpose) if vertical else ("", np.asarray)

    def region_mask(self, element):
        rows, columns, lanes = self.below(element), self.below(element), LANES[element]
        text = f"vector.create_mask {rows}, {columns} : vector<[{lanes}]x[{lanes}]xi1>"
        return self.let(text, lambda env: (slice(env[rows]), slice(env[columns])))

    def input_vector(self, element):
        address, view = self.area(element, output=False)
        text = f"vector.load {address} : {memref(element)}, {vector(element)}"
        return self.let(text, lambda env: view(env)[0].copy())

    # Tiles

    def new_tile(self):
        element = self.random.choice(self.elements)
        makers = [self.zero, self.load, self.load, self.masked_load, self.filled]
        return self.random.choice(makers)(Tile("", element))

    def blank(self, element, value=0):
        return lambda env: np.full([env["vscale"] * LANES[element]] * 2, value, DTYPES[element])

    def zero(self, like):
        name = self.let(f"arm_sme.zero : {like.type}", self.blank(like.element))
        return like._replace(name=name)

    def load(self, like):
        (address, view), (layout, turn) = self.area(like.element, output=False), self.layout()
        text = f"arm_sme.tile_load {address}{layout} : {memref(like.element)}, {like.type}"
        return like._replace(name=self.let(text, lambda env: turn(view(env)).copy()))

    def masked_load(self, like):
        element = like.element
        (address, view), (layout, turn) = self.area(element, output=False), self.layout()
        value = 0 if element == "i128" else self.random.choice([0, 2])
        literal = value if element[0] == "i" else float(value)
        padding = self.let(f"arith.constant {literal} : {element}", lambda _: value)
        mask = self.region_mask(element)

        def compute(env):
            tile = self.blank(element, value)(env)
            tile[env[mask]] = view(env)[env[mask]]
            return turn(tile)

        operands = f"{address}, {padding}, {mask}{layout}"
        text = f"arm_sme.tile_load {operands} : {memref(element)}, {like.type}"
        return like._replace(name=self.let(text, compute))

    def filled(self, like):
        """An undefined tile whose every slice is then written."""
        name = self.let(f"arm_sme.get_tile : {like.type}", self.blank(like.element, 99))
        trips = self.scaled(LANES[like.element])
        start = [like._replace(name=name)]
        return self.loop(trips, start, lambda i, tiles: [self.write_slice(tiles[0], i)])[0]

    def write_slice(self, tile, index=None):
        element, (layout, turn) = tile.element, self.layout() if not index else ("", np.asarray)
        index = index or self.below(element)
        if element == "i128" or self.random.random() < 0.5:
            address, view = self.area(element, output=False)
            mask = self.mask(element, whole=bool(layout))  # qemu 7.2 gets masked columns wrong
            types = f"{memref(element)}, {vector(element, 'i1')}, {tile.type}"
            text = f"load_tile_slice {address}, {mask}, {tile.name}, {index}{layout} : {types}"
            line = self.fresh()
            self.steps.append(lambda env: env.update({line: np.where(env[mask], view(env)[0], 0)}))
        else:
            sources = [each for each in self.tiles if each.element == element]
            line = (
                self.extract(self.random.choice(sources)) if sources else self.input_vector(element)
            )
            types = f"{vector(element)} into {tile.type}"
            text = f"insert_tile_slice {line}, {tile.name}[{index}]{layout} : {types}"

        def compute(env):
            result = env[tile.name].copy()
            turn(result)[env[index]] = env[line]
            return result

        return tile._replace(name=self.let(f"arm_sme.{text}", compute))

    def extract(self, tile):
        index, (layout, turn) = self.below(tile.element), self.layout()
        types = f"{vector(tile.element)} from {tile.type}"
        text = f"arm_sme.extract_tile_slice {tile.name}[{index}]{layout} : {types}"
        return self.let(text, lambda env: turn(env[tile.name])[env[index]])

    def product(self, tile):
        op, source = self.random.choice(PRODUCTS[tile.element])
        sign = self.random.choice([1, 1, -1])
        inputs = [self.input_vector(source) for _ in range(2)]
        masks = [self.mask(source) for _ in range(2)] if self.random.random() < 0.25 else []
        accumulates = self.random.random() < 0.85
        text = f"arm_sme.{op.format('a' if sign > 0 else 's')} {', '.join(inputs)}"
        text += " kind<sub>" if op == "outerproduct" and sign < 0 else ""
        text += f" acc({tile.name})" if accumulates else ""
        text += f" masks({', '.join(masks)})" if masks else ""
        text += f" : {vector(source)}, {vector(source)}"
        text += "" if op == "outerproduct" else f" into {tile.type}"

        def compute(env):
            sides = [env[name].astype(DTYPES[tile.element]) for name in inputs]
            sides = [side * env[mask] for side, mask in zip(sides, masks, strict=False)] or sides
            left, right = (side.reshape(len(env[tile.name]), -1) for side in sides)
            return env[tile.name] * accumulates + sign * left @ right.T

        return tile._replace(name=self.let(text, compute))

    def store(self, tile):
        (address, view), (layout, turn) = self.area(tile.element, output=True), self.layout()
        mask = self.region_mask(tile.element) if self.random.random() < 0.2 else None

        def step(env):
            region = env[mask] if mask else ...
            view(env)[region] = turn(env[tile.name])[region]

        operands = f"{tile.name}, {address}{f', {mask}' if mask else ''}{layout}"
        self.do(f"arm_sme.tile_store {operands} : {memref(tile.element)}, {tile.type}", step)

    def store_slice(self, tile):
        element = tile.element
        (address, view), (layout, turn) = self.area(element, output=True), self.layout()
        index, mask = self.below(element), self.mask(element, self.random.random() < 0.5)
        types = f"{memref(element)}, {vector(element, 'i1')}, {tile.type}"
        self.do(
            f"arm_sme.store_tile_slice {tile.name}, {index}, {mask}, {address}{layout} : {types}",
            lambda env: np.copyto(view(env)[0], turn(env[tile.name])[env[index]], where=env[mask]),
        )

    # Control flow

    def statements(self, count, depth, counter=None):
        for _ in range(count):
            position = self.random.randrange(len(self.tiles))
            tile, roll = self.tiles[position], self.random.random()
            if roll < 0.45:
                multiply = tile.element in PRODUCTS and self.random.random() < 0.7
                updated = (self.product if multiply else self.write_slice)(tile)
                if self.random.random() < 0.15:
                    self.tiles.append(updated)  # the old tile lives on, so it is copied
                else:
                    self.tiles[position] = updated
            elif roll < 0.65:
                self.random.choice([self.store, self.store_slice])(tile)
            elif roll < 0.73:
                self.tiles.append(self.new_tile())
            elif roll < 0.76:
                copy = self.let(f"arm_sme.copy_tile {tile.name} : {tile.type}", self.reader(tile))
                self.tiles.append(tile._replace(name=copy))
            elif roll < 0.79:
                self.lines.append("func.call @scribble() : () -> ()")
            elif depth:
                self.nested(depth - 1, counter)

    def reader(self, tile):
        return lambda env: env[tile.name]

    def nested(self, depth, counter):
        outer = self.tiles
        chosen = self.random.sample(range(len(outer)), self.random.randint(1, min(len(outer), 5)))

        def body(counter, carried):
            self.tiles = list(outer)
            for position, tile in zip(chosen, carried, strict=True):
                self.tiles[position] = tile
            self.statements(self.random.randint(1, 5), depth, counter)
            yielded = [self.tiles[position] for position in chosen]
            if self.random.random() < 0.25:  # hand on another tile, or swap two
                alike = [i for i, each in enumerate(yielded) if each.element == yielded[0].element]
                other = self.random.choice(alike)
                yielded[0], yielded[other] = yielded[other], yielded[0]
            return yielded

        start = [outer[position] for position in chosen]
        if self.random.random() < 0.55:
            results = self.loop(self.constant(self.random.choice([0, 2, 3, 5])), start, body)
        else:
            results = self.branch(counter or self.constant(self.random.randrange(2)), start, body)
        self.tiles = outer
        for position, tile in zip(chosen, results, strict=True):
            outer[position] = tile

    @contextmanager
    def region(self, opening):
        self.lines.append(opening)
        outer, self.steps = self.steps, []
        yield self.steps
        self.steps = outer

    def yield_to(self, tiles, targets):
        names, types = ", ".join(t.name for t in tiles), ", ".join(t.type for t in tiles)
        self.do(f"scf.yield {names} : {types}", self.assign(targets, tiles))

    def assign(self, targets, tiles):
        pairs = list(zip(targets, tiles, strict=True))
        return lambda env: env.update({target.name: env[tile.name] for target, tile in pairs})

    def renamed(self, tiles):
        return [tile._replace(name=self.fresh()) for tile in tiles]

    def loop(self, trips, start, body):
        zero, one, counter = self.constant(0), self.constant(1), self.fresh()
        carried, results = self.renamed(start), self.renamed(start)
        pairs = ", ".join(f"{a.name} = {b.name}" for a, b in zip(carried, start, strict=True))
        opening = (
            f"{', '.join(t.name for t in results)} = scf.for {counter} = {zero} to {trips}"
            f" step {one} iter_args({pairs}) -> ({', '.join(t.type for t in start)}) {{"
        )
        with self.region(opening) as steps:
            self.yield_to(body(counter, carried), carried)

        def step(env):
            self.assign(carried, start)(env)
            for trip in range(env[trips]):
                env[counter] = trip
                perform(steps, env)
            self.assign(results, carried)(env)

        self.do("}", step)
        return results

    def branch(self, number, start, body):
        two, zero, results = self.constant(2), self.constant(0), self.renamed(start)
        rest = self.let(f"arith.remui {number}, {two} : index", lambda env: env[number] % 2)
        even = self.let(f"arith.cmpi eq, {rest}, {zero} : index", lambda env: not env[rest])
        names, types = ", ".join(t.name for t in results), ", ".join(t.type for t in results)
        arms = []
        for opening in (f"{names} = scf.if {even} -> ({types}) {{", "} else {"):
            with self.region(opening) as steps:
                self.yield_to(body(number, start), results)
            arms.append(steps)
        self.do("}", lambda env: perform(arms[0 if env[even] else 1], env))
        return results
