"""The stb set, built from Debian's libstb-dev, and programs that use it."""

import math
import random
import struct
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from benchmarks.harness import Unavailable
from minspill.frontends.mir import toolchain
from minspill.frontends.mir.toolchain import Toolchain

LIBRARIES = ("image", "image_write", "truetype", "sprintf")
HEADERS = Path("/usr/include/stb")
FONTS = Path("/usr/share/fonts/truetype/dejavu")
DRIVER = Path(__file__).with_name("stb_driver.c")
FLAGS = ("-idirafter", str(HEADERS.parent))
# Clang neither counts the functions of a system header nor applies a profile to them.
_PROFILED = ("--no-system-header-prefix=stb/", "-w")


def sources(folder: Path, libraries: Sequence[str] = LIBRARIES) -> list[Path]:
    if not HEADERS.exists():
        raise Unavailable("libstb-dev is not installed")
    paths = [folder / f"{name}.c" for name in libraries]
    for path in paths:
        header = f"stb_{path.stem}"
        path.write_text(f"#define {header.upper()}_IMPLEMENTATION\n#include <stb/{header}.h>\n")
    return paths


def llvm_ir(folder: Path, *flags: str, libraries: Sequence[str] = LIBRARIES) -> list[Path]:
    compiler = Toolchain((*FLAGS, *flags))
    return [compiler.llvm_ir(c, c.with_suffix(".ll")) for c in sources(folder, libraries)]


def profiled_llvm_ir(folder: Path) -> list[Path]:
    files = llvm_ir(folder, *_PROFILED, f"-fprofile-instr-use={_train(folder)}")
    for each in files:
        if '"function_entry_count"' not in each.read_text():
            raise RuntimeError(f"the profile was not applied to {each.name}")
    return files


def machine_ir(folder: Path) -> list[Path]:
    return [toolchain.machine_ir(ll, ll.with_suffix(".mir")) for ll in llvm_ir(folder)]


def link(assembly: Sequence[Path], output: Path) -> Path:
    return Toolchain(FLAGS).link([DRIVER, *assembly], output)


def inputs(run: Callable[[str, bytes], bytes], *, training: bool) -> dict[str, bytes]:
    """An input for each program. `run` runs a trusted build, which encodes the pictures."""
    font = FONTS / ("DejaVuSerif.ttf" if training else "DejaVuSans.ttf")
    if not font.exists():
        raise Unavailable("fonts-dejavu-core is not installed")
    chance = random.Random(training)
    picture = _picture(chance, *((160, 120) if training else (251, 190)))
    numbers = [chance.uniform(-1, 1) * 10 ** chance.uniform(-6, 9) for _ in range(2000)]
    return {
        "decode-png": run("encode-png", picture),
        "decode-jpeg": run("encode-jpeg", picture),
        "encode-png": picture,
        "encode-jpeg": picture,
        "rasterise": font.read_bytes(),
        "format": struct.pack(f"<{len(numbers)}d", *numbers),
    }


def _train(folder: Path) -> Path:
    """A profile of all the programs on the training inputs.

    Clang's counters belong to the source, so a build for this machine can take them.
    """
    if not Path(toolchain.run("clang", "-print-runtime-dir").strip()).exists():
        raise Unavailable("libclang-rt-22-dev is not installed")
    program, profile = folder / "training", folder / "stb.profdata"
    flags = (
        *_PROFILED,
        "-O1",
        "-funsigned-char",
        "-DSTBI_NO_SIMD",
        f"-fprofile-instr-generate={folder}/%m.raw",
    )
    toolchain.run("clang", *flags, DRIVER, *sources(folder), "-lm", "-o", program)

    def run(name: str, data: bytes) -> bytes:
        return subprocess.check_output([program, name], input=data)

    for name, data in inputs(run, training=True).items():
        run(name, data)
    toolchain.run("llvm-profdata", "merge", *folder.glob("*.raw"), "-o", profile)
    return profile


def _picture(chance: random.Random, width: int, height: int) -> bytes:
    """Waves with grain, under flat rectangles."""
    waves = [(chance.uniform(0.01, 0.1), chance.uniform(0.01, 0.1)) for _ in range(3)]
    pixels = bytearray(
        int(120 + 110 * math.sin(a * x) * math.cos(b * y)) + chance.randrange(6)
        for y in range(height)
        for x in range(width)
        for a, b in waves
    )
    for _ in range(12):
        left, top = chance.randrange(width - 40), chance.randrange(height - 30)
        row = chance.randbytes(3) * chance.randrange(8, 40)
        for y in range(top, top + chance.randrange(8, 30)):
            start = (y * width + left) * 3
            pixels[start : start + len(row)] = row
    return struct.pack("<2i", width, height) + pixels
