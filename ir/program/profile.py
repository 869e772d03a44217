"""Frequencies from a file of measured edge counts."""

import csv
import io
from dataclasses import replace
from pathlib import Path

from minspill.ir.errors import InputError, Location
from minspill.ir.files import read_text
from minspill.ir.program.frequencies import estimated
from minspill.ir.program.function import Block, Function


def profiled(function: Function, path: Path) -> Function:
    """Frequencies from a profile's edge counts. Blocks that it omits keep their own weights."""
    counts: dict[str, dict[str, float]] = {}
    for location, name, source, target, count in _profile_rows(path):
        if name == function.name:
            block = function.block_named.get(source)
            if block is None or target not in _successors(block):
                raise InputError(location, f"{name} has no edge from {source} to {target}")
            taken = counts.setdefault(source, {})
            taken[target] = taken.get(target, 0) + count

    def weighted(block: Block) -> Block:
        taken = counts.get(block.name, {})
        if not any(taken.values()):
            return block
        targets = _successors(block)
        edges = (
            replace(edge, weight=taken.get(target, 0) / targets.count(target))
            for edge, target in zip(block.edges, targets, strict=True)
        )
        return replace(block, edges=tuple(edges))

    return estimated(replace(function, blocks=tuple(map(weighted, function.blocks))))


def _successors(block: Block) -> list[str]:
    return [edge.stands_for or edge.target for edge in block.edges]


def _profile_rows(path: Path) -> list[tuple[Location, str, str, str, int]]:
    rows = []
    text = read_text(path).translate(str.maketrans(";\t", ",,"))
    for line, fields in enumerate(csv.reader(io.StringIO(text), skipinitialspace=True), 1):
        fields = [field.strip() for field in fields]
        location = Location(str(path), line)
        if not any(fields) or fields[0].startswith("#") or fields[-1].lower() == "count":
            continue
        if len(fields) != 4 or not fields[3].isdecimal() or len(fields[3]) > 20:
            raise InputError(location, "a profile row is function,block,successor,count")
        rows.append((location, fields[0], fields[1], fields[2], int(fields[3])))
    return rows
