"""Growth with the size of a function.

Each function is generated C, compiled by clang at `-O2` for RV64GC. It keeps 36 variables live on
a machine with 28 registers, through seeded random arithmetic: in one block (`straight`), or in a
row of loops with branches and calls (`loops`). The pressure is the same at both sizes.

Time and peak resident memory are those of the whole `minspill solve` command, with default
settings. The time in solving leaves out starting the process and reading the file.
"""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import need_tool, table
from benchmarks.riscv.commands import minspill
from minspill.frontends.mir import toolchain
from minspill.frontends.mir.toolchain import Toolchain

VARIABLES = 36
SECTIONS = {"straight": 14, "loops": 14}  # enough for 1,000 instructions


def run() -> str:
    need_tool("llc-22")
    rows, growth = [], []
    with TemporaryDirectory() as scratch:
        for shape, sections in SECTIONS.items():
            measured = []
            for count in (sections, 11 * sections):
                finished = minspill("solve", machine_ir(Path(scratch), shape, count), "--json")
                result = finished.results[0]
                figures = (
                    result["instructions"],
                    finished.seconds,
                    result["seconds"],
                    finished.megabytes,
                )
                measured.append(figures)
                rows.append(
                    (shape, *figures, len(result["spilled"]), result["status"], result["proof"])
                )
            growth.append((shape, *(large / small for small, large in zip(*measured, strict=True))))
    header = ("Shape", "Instructions", "Seconds", "Seconds solving", "Peak MB")
    sizes = table((*header, "Values spilled", "Status", "Proof"), rows)
    return f"{sizes}\n## The larger over the smaller\n\n{table(header, growth)}"


def machine_ir(folder: Path, shape: str, sections: int) -> Path:
    source = folder / f"{shape}{sections}.c"
    source.write_text(_program(shape, sections))
    llvm_ir = Toolchain(("-fno-unroll-loops",)).llvm_ir(source, source.with_suffix(".ll"))
    return toolchain.machine_ir(llvm_ir, source.with_suffix(".mir"))


def _program(shape: str, sections: int) -> str:
    chance = random.Random(shape)

    def steps(count: int) -> str:
        picks = (chance.sample(range(VARIABLES), 3) for _ in range(count))
        return " ".join(f"v{a} = (v{a} ^ v{b}) + (v{c} >> {1 + b});" for a, b, c in picks)

    def section(index: int) -> str:
        if shape == "straight":
            return steps(23)
        tested = f"v{chance.randrange(VARIABLES)}"
        call = f"if (io[{index % VARIABLES}]) note({tested});" if index % 4 == 0 else ""
        body = f"{steps(12)} if ({tested} & 1) {{ {steps(6)} io[0] = i; }}"
        return f"i = io[1]; do {{ {body} }} while (--i); {steps(3)} {call}"

    lines = [
        "void note(unsigned long);",
        "void work(volatile unsigned long *io) {",
        "unsigned long i;",
    ]
    lines += [f"unsigned long v{n} = io[{n}];" for n in range(VARIABLES)]
    lines += map(section, range(sections))
    lines += [f"io[{n}] = v{n};" for n in range(VARIABLES)]
    return "\n".join([*lines, "}\n"])
