"""Seeded random tile programs, in C, with loops, branches, calls, aliasing and mixed shapes."""

import random

SIZES = [(3, 2, 24), (0, 5, 64), (7, 0, 4)]
# The builtins that immintrin.h wraps. Including that header would take most of a test's time.
PRELUDE = """
typedef int Data __attribute__((vector_size(1024), aligned(64)));
typedef struct { const unsigned short row, col; Data tile; } Tile;
#define ZERO(t) (t.tile = __builtin_ia32_tilezero_internal(t.row, t.col))
#define LOAD(t, p, s) (t.tile = __builtin_ia32_tileloadd64_internal(t.row, t.col, p, s))
#define STREAM(t, p, s) (t.tile = __builtin_ia32_tileloaddt164_internal(t.row, t.col, p, s))
#define STORE(p, s, t) __builtin_ia32_tilestored64_internal(t.row, t.col, p, s, t.tile)
#define DOT(name, c, a, b) \\
  (c.tile = __builtin_ia32_##name##_internal(a.row, b.col, a.col, c.tile, a.tile, b.tile))
void post(void *);
"""
INTEGER_DOTS = ["tdpbssd", "tdpbsud", "tdpbusd", "tdpbuud"]


def random_kernel(seed, statements=14):
    return _Generator(random.Random(seed), statements).kernel()


class _Generator:
    """An extent is a count of rows. A tile of extents (r, c) has r rows of 4 * c bytes."""

    def __init__(self, rng, statements):
        self.rng = rng
        self.left = statements
        self.extents = rng.sample(["16", "16", "8", "3", "rows", "depth"], rng.randint(1, 3))
        self.tiles = []
        self.counters = []
        self.converts = rng.random() < 0.3

    def kernel(self):
        qualifier = self.rng.choice(["", "restrict "])
        body = ["short rows = M % 16 + 1, depth = K / 4;"]
        for _ in range(self.rng.randint(2, 7)):
            body += self.declare(self.extent(), self.extent())
        while self.left > 0:
            body += self.statement()
        body += [
            f"STORE(C + {65536 + 1024 * index}, 64, {name});"
            for index, (name, _) in enumerate(self.tiles)
            if self.rng.random() < 0.8
        ]
        signature = f"void kernel(char *{qualifier}A, char *B, char *C, int M, int N, int K)"
        return "\n".join([PRELUDE, signature + " {", *body, "}", ""])

    def extent(self):
        return self.rng.choice(self.extents)

    def address(self, buffers):
        steps = "".join(f" + {counter} * 256" for counter in self.counters)
        return f"{self.rng.choice(buffers)} + {512 * self.rng.randrange(4)}{steps}"

    def declare(self, rows, columns):
        name = f"t{len(self.tiles)}"
        self.tiles.append((name, (rows, columns)))
        fill = [] if self.rng.random() < 0.1 else [self.fill(name)]
        return [f"Tile {name} = {{{rows}, 4 * {columns}}};", *fill]

    def fill(self, name):
        if self.rng.random() < 0.25:
            return f"ZERO({name});"
        return f"{self.rng.choice(['LOAD', 'LOAD', 'STREAM'])}({name}, {self.address('ABC')}, 64);"

    def tile(self, shape, code):
        names = [name for name, its in self.tiles if its == shape]
        if names and self.rng.random() < 0.8:
            return self.rng.choice(names)
        code += self.declare(*shape)
        return self.tiles[-1][0]

    def scope(self, *opening):
        tiles, extents = len(self.tiles), len(self.extents)
        code = list(opening)
        if self.counters and self.rng.random() < 0.25:
            name = f"e{extents}"
            code.append(f"short {name} = ({self.counters[-1]} * 5 + N) % 16 + 1;")
            self.extents.append(name)
        for _ in range(self.rng.randint(1, 4)):
            code += self.statement()
        del self.tiles[tiles:], self.extents[extents:]
        return [*code, "}"]

    def statement(self):
        self.left -= 1
        kinds = [self.dot] * 6 + [self.reload, self.store, self.copy, self.call, self.poke]
        if self.left > 0:
            kinds += [self.branch, self.guarded] + [self.loop] * 2 * (len(self.counters) < 2)
        return self.rng.choice(kinds)()

    def dot(self):
        code = []
        c, (rows, columns) = self.rng.choice(self.tiles)
        depth = self.extent()
        a, b = self.tile((rows, depth), code), self.tile((depth, columns), code)
        return [*code, f"DOT({self.rng.choice(INTEGER_DOTS)}, {c}, {a}, {b});"]

    def reload(self):
        return [self.fill(self.rng.choice(self.tiles)[0])]

    def store(self):
        return [f"STORE({self.address('BC')}, 64, {self.rng.choice(self.tiles)[0]});"]

    def copy(self):
        one, shape = self.rng.choice(self.tiles)
        other = self.rng.choice([name for name, its in self.tiles if its == shape or self.converts])
        swap = f"{{ Data d = {one}.tile; {one}.tile = {other}.tile; {other}.tile = d; }}"
        return [self.rng.choice([swap, f"{one}.tile = {other}.tile;"])]

    def call(self):
        return [f"post({self.address('BC')});"]

    def poke(self):
        return [f"*({self.address('BC')}) += 7;"]

    def branch(self):
        subject = self.rng.choice(["M", "N", *self.counters])
        code = self.scope(f"if ({subject} & {self.rng.choice([1, 2])}) {{")
        return code + (self.scope("else {") if self.rng.random() < 0.5 else [])

    def guarded(self):
        """A shape that is illegal whenever its guard fails."""
        self.extents.append("N")
        code = self.scope("if (N) {")
        self.extents.pop()
        return code

    def loop(self):
        counter = f"i{len(self.counters)}"
        limit = self.rng.choice(["M", "N", "3"])
        self.counters.append(counter)
        opening = f"for (int {counter} = 0; {counter} < {limit}; {counter}++) {{"
        code = self.scope("#pragma nounroll", opening)
        self.counters.pop()
        return code
