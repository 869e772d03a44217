"""Short ways to write LLVM IR with tiles."""

DECLARATIONS = """
declare x86_amx @llvm.x86.tilezero.internal(i16, i16)
declare x86_amx @llvm.x86.tileloadd64.internal(i16, i16, ptr, i64)
declare x86_amx @llvm.x86.tdpbssd.internal(i16, i16, i16, x86_amx, x86_amx, x86_amx)
declare void @llvm.x86.tilestored64.internal(i16, i16, ptr, i64, x86_amx)
declare void @post(ptr)
attributes #0 = { "target-features"="+amx-tile,+amx-int8" }
"""
PARAMETERS = "ptr %A, ptr %B, ptr %C, i32 %M, i32 %N, i32 %K"


def zero(name, rows=16, size=64):
    return f"{name} = call x86_amx @llvm.x86.tilezero.internal(i16 {rows}, i16 {size})"


def load(name, pointer="%A", rows=16, size=64):
    operands = f"i16 {rows}, i16 {size}, ptr {pointer}, i64 64"
    return f"{name} = call x86_amx @llvm.x86.tileloadd64.internal({operands})"


def store(name, pointer="%C", rows=16, size=64):
    operands = f"i16 {rows}, i16 {size}, ptr {pointer}, i64 64, x86_amx {name}"
    return f"call void @llvm.x86.tilestored64.internal({operands})"


def dot(name, c, a, b, m=16, n=64, k=64):
    operands = f"i16 {m}, i16 {n}, i16 {k}, x86_amx {c}, x86_amx {a}, x86_amx {b}"
    return f"{name} = call x86_amx @llvm.x86.tdpbssd.internal({operands})"


def function(*lines, name="kernel", parameters=PARAMETERS, after=""):
    """The first of `lines` is line 3 of the text."""
    header = f"define void @{name}({parameters}) #0 {after}{{"
    return "\n".join([header, "entry:", *lines, "ret void", "}", ""])


def module(*lines, extra="", **keywords):
    return function(*lines, **keywords) + DECLARATIONS + extra


# Three products of three shapes each.
SHAPES = [(16, 64, 32), (12, 48, 16), (10, 24, 56)]
PRODUCTS = [
    line
    for i, (m, n, k) in enumerate(SHAPES)
    for line in (
        zero(f"%c{i}", m, n),
        load(f"%a{i}", "%A", m, k),
        load(f"%b{i}", "%B", k // 4, n),
        dot(f"%d{i}", f"%c{i}", f"%a{i}", f"%b{i}", m, n, k),
        store(f"%d{i}", "%C", m, n),
    )
]
NINE_SHAPES = module(*PRODUCTS)
