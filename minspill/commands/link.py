"""`minspill link`: put the assembled code of a QPU kernel into a VC4C module."""

from pathlib import Path

import click

from minspill.commands import _options as shared
from minspill.frontends.qpu.assembly import read_header
from minspill.frontends.qpu.module import Mismatch, linked
from minspill.ir.errors import InputError, Location
from minspill.ir.files import MAX_BYTES, read_text, write_atomically
from minspill.verbs.write import refuse_overwriting


@click.command("link")
@click.argument("assembly", type=shared.PATH)
@click.argument("code", type=shared.PATH)
@click.argument("module", type=shared.PATH)
@click.option("-o", "--output", type=shared.PATH, required=True, help="The module to write.")
def command(assembly: Path, code: Path, module: Path, output: Path) -> None:
    """Put assembled QPU code into a VC4C module.

    ASSEMBLY is what `minspill solve -o` wrote, CODE is what `vc4asm -o` made of it, and MODULE
    is from `vc4c --bin`, for a kernel with the same name, parameters and work-item functions.
    """
    for each in (assembly, code, module):
        refuse_overwriting(each, output)
    header, binary = read_header(str(assembly), read_text(assembly)), _read(code)
    if len(binary) != 8 * header.instructions:
        cause = f"{len(binary)} bytes are not the {header.instructions} instructions of {assembly}"
        raise InputError(Location(str(code)), cause)
    try:
        write_atomically(output, linked(_read(module), header, binary))
    except Mismatch as fault:
        raise InputError(Location(str(module)), str(fault)) from None
    if header.buffer_bytes:
        click.echo(f"The kernel has a new last argument: a buffer of {header.buffer_bytes} bytes.")


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(Location(str(path)), f"cannot read: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise InputError(Location(str(path)), f"larger than the limit of {MAX_BYTES >> 20} MiB")
    return data
