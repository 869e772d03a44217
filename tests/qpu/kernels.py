"""Listings in VC4C's format: a frame for short bodies, and random kernels of any size."""

from random import Random

VECTOR = "<16 x i32>"
_OPS = ("add", "sub", "xor", "ror", "min", "mul24", "v8adds")

_START = """\
label: %group_id_initializer (wg_loop)
i32 %group_id_x = i8 0 (phi)
label: %start_of_function
i32 %local_sizes = register unif
i32 %local_ids = register unif
(g) i32* %out = register unif
(g) i32* %in = register unif
i8 %size = i32 %local_sizes (zextByte0To32 local_size)
i8 %local = i32 %local_ids (zextByte0To32 local_id)
i32 %first = mul24 i32 %group_id_x, i8 %size
i32 %id = add i32 %first, i8 %local
"""
_END = """\
label: %next_group
i32 %restart = register unif
i32 %max_group_id_x = register unif
register unif_addr = i32 %restart
i32 %group_id_x = add i32 %group_id_x, i8 1 (phi)
nop (register) (delay)
register - = max i32 %max_group_id_x, i32 %group_id_x (setf )
br.ifallc %start_of_function (wg_loop X)
label: %end_of_function
register irq = not register qpu_num
nop (end) (thrend )
nop (end)
nop (end)
"""


def listing(body, rows=2):
    """A log around these lines. Each label opens a block; `%id`, `%in` and `%out` are given."""
    lines = [f"VPM usage: {rows} of 64 rows:", "Running optimization passes for: kernel"]
    lines += ["Optimizations done in 1 iterations", "-----"]
    for number, line in enumerate(filter(None, (_START + body + "\n" + _END).split("\n"))):
        if line.startswith("label:"):
            lines += ["Block end ----"] * bool(number) + ["Basic block ----"]
        lines.append(line)
    return "".join(f"[D] Sat Jan  2 16:39:04 2027: {line}\n" for line in [*lines, "Block end ----"])


def load(name, index, *, splat=False):
    """A vector from memory, through the TMU."""
    spread = "i32 0" if splat else "register elem_num"
    return (
        f"{VECTOR} {name}.lane = shl {spread}, i8 2\n"
        f"i32 {name}.at = mul24 i32 %id, i32 {64 * index + 64}\n"
        f"register rep_all|r5 = add i32 %in, i32 {name}.at\n"
        f"register tmu0s = add register rep, {VECTOR} {name}.lane\n"
        f"nop (tmu) (load_tmu0 delay)\n{VECTOR} {name} = register r4\n"
    )


def store(names, index=0, columns=16, between=""):
    """These locals to memory, through the scratch rows."""
    writes = between.join(f"register vpm = {VECTOR} {name}\n" for name in names)
    return (
        f"i32 %row.{index} = shl i32 %id, i32 7\n"
        f"i32 %place.{index} = add i32 %row.{index}, i32 {index << 13}\nmutex_acq\n"
        "register vpw_setup = loadi vpm_setup(size: 16 words, stride: 1 rows, address: h32(0))\n"
        f"{writes}register vpw_setup = "
        f"vdw_setup(rows: {len(names)}, columns: {columns} words, address: h32(0,0))\n"
        "register vpw_setup = loadi vdw_setup(memory stride: 0 bytes)\n"
        f"register vpw_addr = add i32 %out, i32 %place.{index}\n"
        "register - = register vpw_wait\nmutex_rel\n"
    )


def chain(count, *, splat=False, columns=16):
    """`count` values that are all live at once, and then summed."""
    body = load("%v0", 0, splat=splat)
    for n in range(1, count):
        body += f"{VECTOR} %v{n} = ror {VECTOR} %v{n - 1}, i32 {n % 7 + 1}\n"
    body += f"{VECTOR} %sum = not {VECTOR} %v{count - 1}\n"
    for n in reversed(range(count - 1)):
        body += f"{VECTOR} %sum = {_OPS[n % 3]} {VECTOR} %sum, {VECTOR} %v{n}\n"
    return body + store(["%sum"], columns=columns)


def random_kernel(seed, statements=60, vectors=6, splats=4, scalars=4, constants=3, rows=2):
    """About three instructions for each statement, over pools of locals that stay live."""
    maker = _Maker(Random(seed), vectors, splats, scalars, constants)
    return listing(maker.prologue() + maker.statements(statements, 0) + maker.epilogue(), rows)


class _Maker:
    """A scalar is computed in all lanes, but only its first is ever used."""

    def __init__(self, random, vectors, splats, scalars, constants):
        self.random, self.count = random, 0
        self.vectors = [f"%v{n}" for n in range(vectors)]
        self.splats = [f"%u{n}" for n in range(splats)]
        self.scalars = [f"%s{n}" for n in range(scalars)]
        self.constants = [f"%k{n}" for n in range(constants)]

    def fresh(self, stem):
        self.count += 1
        return f"%{stem}.{self.count}"

    def prologue(self):
        text = "".join(
            f"i32 {k} = loadi i32 {self.random.getrandbits(31)}\n" for k in self.constants
        )
        for index, pool in enumerate((self.vectors, self.splats, self.scalars)):
            text += load(pool[0], index, splat=pool is self.splats)
            for n in range(1, len(pool)):
                text += f"i32 {pool[n]} = ror i32 {pool[n - 1]}, i32 {n % 13 + 1}\n"
        return text

    def epilogue(self):
        text = ""
        for pool, rest in ((self.vectors, self.splats + self.constants), (self.scalars, [])):
            for n, name in enumerate(pool[1:] + rest):
                text += f"i32 {pool[0]} = {_OPS[n % 3]} i32 {pool[0]}, i32 {name}\n"
            text += store(pool[:1], 0 if rest else 1, 16 if rest else 1)
        return text

    def statements(self, count, depth):
        text = ""
        while count > 0:
            inner = self.random.randint(2, 8) if depth < 2 and self.random.random() < 0.06 else 0
            if inner:
                text += self.random.choice((self.loop, self.fork, self.switch))(inner, depth + 1)
            else:
                pool = self.random.choice((self.vectors, self.splats, self.scalars))
                kinds = (self.plain,) * 6 + (self.dual, self.select, self.keep, self.special)
                text += self.random.choice(kinds)(pool)
            count -= inner or 1
        return text

    def operand(self, pool):
        if self.random.random() < 0.15:
            return f"i32 {self.random.choice((1, -3, 15, 77, 123456))}"
        return f"i32 {self.random.choice(pool + pool + self.splats + self.constants)}"

    def plain(self, pool):
        temporary, name, op = self.fresh("t"), self.random.choice(pool), self.random.choice(_OPS)
        return (
            f"i32 {temporary} = {op} i32 {self.random.choice(pool)}, {self.operand(pool)}\n"
            f"i32 {name} = {self.random.choice(_OPS[:3])} i32 {name}, i32 {temporary}\n"
        )

    def dual(self, pool):
        one, other, source = self.fresh("t"), *self.random.choices(pool, k=2)
        return (
            f"i32 {other} = add i32 {other}, {self.operand(pool)} and "
            f"i32 {one} = mul24 i32 {source}, {self.operand(pool)}\n"
            f"i32 {source} = xor i32 {source}, i32 {one}\n"
        )

    def test(self, pool):
        return f"register - = and i32 {self.random.choice(pool)}, i32 4 (setf )\n"

    def select(self, pool):
        result, (a, b, name) = self.fresh("t"), self.random.choices(pool, k=3)
        joint = self.random.choice((" and ", "\n"))
        return (
            f"{self.test(pool)}i32 {result} = or i32 {a}, i32 {a} (ifz ){joint}"
            f"i32 {result} = v8min i32 {b}, i32 {b} (ifzc )\n"
            f"i32 {name} = add i32 {name}, i32 {result}\n"
        )

    def keep(self, pool):
        name = self.random.choice(pool)
        return self.test(pool) + self.plain(pool) + f"i32 {name} = {self.operand(pool)} (ifz )\n"

    def special(self, _):
        vector, other = self.random.choices(self.vectors, k=2)
        scalar, splat = self.random.choice(self.scalars), self.random.choice(self.splats)
        t, lane = self.fresh("t"), self.random.randrange(1, 16)
        mix = f"i32 {vector} = add i32 {vector}, i32 {t}\n"
        return self.random.choice(
            (
                f"i32 {t} = i32 {other} << {lane} (full)\n{mix}",
                f"register r5 = i32 {splat}\ni32 {t} = i32 {other} << r5 (full)\n{mix}",
                f"i32 {t} = i32 {other} (zextByte{lane % 4}To32 )\n{mix}",
                f"i32 {vector} = i32 {other} (truncLSBToByte{lane % 4} )\n",
                f"register rep_all|r5 = i32 {scalar}\n{self.plain(self.vectors)}"
                f"i32 {splat} = xor i32 {splat}, register rep\n",
                f"i32 {t} = i32 {scalar} << {lane} (full)\n"
                f"register - = xor register elem_num, i8 {lane} (setf )\n"
                f"i32 {vector} = i32 {t} (ifz single_element)\n",
                load(t, lane) + mix,
                store([vector, other], self.count + 2, between=self.plain(self.splats)),
            )
        )

    def loop(self, count, depth):
        left, label = self.fresh("left"), self.fresh("loop")
        return (
            f"i32 {left} = i32 2\nlabel: {label}\n{self.statements(count, depth)}"
            f"i32 {left} = sub i32 {left}, i32 1 (setf )\nbr.ifallzc {label}\n"
        )

    def fork(self, count, depth):
        join = self.fresh("join")
        skip = f"{self.test(self.splats)}br.ifanyz {join}\n"
        return f"{skip}{self.statements(count, depth)}label: {join}\n"

    def switch(self, count, depth):
        where, case, join = self.fresh("where"), self.fresh("case"), self.fresh("join")
        return (
            f"code-address {where} = addressof label {case}\n{self.test(self.splats)}"
            f"code-address {where} = addressof label {join} (ifz )\nbr {where} (dynamic)\n"
            f"label: {case}\n{self.statements(count, depth)}label: {join}\n"
        )
