"""MiniMalloc's CSV, as MiniMalloc writes it and as spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from minspill.ir.errors import InputError, Location
from minspill.ir.packing.problem import Buffer, Gap, Layout

_REQUIRED = ("id", "lower", "upper", "size")
_NUMERIC = ("lower", "upper", "size", "alignment", "offset", "hint")
_OLD_NAMES = {"buffer": "id", "buffer_id": "id", "start": "lower", "begin": "lower", "end": "upper"}
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # lines
_INTEGER = re.compile(r"([+-]?\d{1,30})(?:[.,]00?)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([,.' \u00a0\u202f])\d{3}(?:\1\d{3}){0,8}", re.ASCII)
_GAP = re.compile(r"(-?\d{1,30})-(-?\d{1,30})(?:@(\d{1,30}):(\d{1,30}))?", re.ASCII)
_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum):?", re.IGNORECASE)
_FORMULA = re.compile(r"'*(?![@+-]\d+$)[=@+\-\t\r]")


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # one for each buffer


def read_table(text: str, file: str, alignment: int) -> tuple[Table, list[Buffer]]:
    """`alignment` is for the buffers that state none."""
    lines = text.split("\n")
    start, separator = _find_header(lines, file)
    records = _records(lines, start, separator, file)
    location, header = next(records)
    columns = [_column(name) for name in header]
    for column in (*_NUMERIC, "id", "gaps"):
        if columns.count(column) > 1:
            raise InputError(location, f"two columns give the {column}")
    header = [
        name.lower() if _column(name) in (*_NUMERIC, "id", "gaps") else name for name in header
    ]
    table, buffers = Table(header, []), []
    for location, cells in records:
        if len(cells) > len(header):
            cause = f"{len(cells)} fields, but the header has {len(header)}"
            raise InputError(location, f"{cause}; quote any field that holds {separator!r}")
        cells += [""] * (len(header) - len(cells))
        row = [
            _cleaned(column, cell, location) for column, cell in zip(columns, cells, strict=True)
        ]
        table.rows.append(row)
        fields = dict(zip(columns, row, strict=True))
        buffers.append(_buffer(fields, "end" in header, alignment, location))
    _refuse_a_total(buffers)
    return table, buffers


def _refuse_a_total(buffers: list[Buffer]) -> None:
    """A spreadsheet's row of sums would pass for one more buffer."""
    if len(buffers) < 3:
        return
    *rows, last = buffers
    if _TOTAL.fullmatch(last.name) and last.size == sum(row.size for row in rows):
        cause = f"{last.name} is the sum of the rows above; delete it, or rename the buffer"
        raise InputError(last.location, cause)


def _column(name: str) -> str:
    name = name.strip().strip('"').lower()
    return _OLD_NAMES.get(name, name)


def _find_header(lines: list[str], file: str) -> tuple[int, str]:
    """The first line that has every required column, and what separates them."""
    nearest: tuple[Sequence[str], int] = (_REQUIRED, 0)
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in _SEPARATORS:
            columns = set(map(_column, line.split(separator)))
            missing = [column for column in _REQUIRED if column not in columns]
            if not missing:
                return number, separator
            if len(missing) < len(nearest[0]):
                nearest = missing, number + 1
    cause = (
        f"a header needs the columns id, lower, upper and size; missing: {', '.join(nearest[0])}"
    )
    raise InputError(Location(file, nearest[1]), cause)


def _records(
    lines: list[str], start: int, separator: str, file: str
) -> Iterator[tuple[Location, list[str]]]:
    """Without blank rows, comment lines, or empty cells at the end."""
    rest = (line + "\n" for line in lines[start:])
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1  # where the next record begins
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells and not (cells[0].startswith("#") and len(cells) < len(_REQUIRED)):
                yield Location(file, line), cells
            line = start + reader.line_num + 1
    except csv.Error as error:
        cause = f"{error}; a quote that opens a field must close it, just before the separator"
        raise InputError(Location(file, line), cause) from None


def _cleaned(column: str, cell: str, location: Location) -> str:
    if column not in _NUMERIC or not cell:
        return cell.removeprefix("'") if _FORMULA.match(cell) else cell
    if plain := _INTEGER.fullmatch(cell):
        return str(int(plain[1]))
    # "1.000" is a thousand in some countries, and one with three decimals in others.
    if (grouped := _GROUPED.fullmatch(cell)) and not re.fullmatch(r"[^.]*\.000", cell):
        return str(int(cell.replace(grouped[1], "")))
    cause = f"the {column} {cell!r} is not a plain whole number; save it with all its digits"
    raise InputError(location, cause)


def _buffer(fields: dict[str, str], inclusive: bool, alignment: int, location: Location) -> Buffer:
    """The old column `end` is inclusive, and makes the ends of gaps so too."""
    for column in _REQUIRED:
        if not fields[column]:
            raise InputError(location, f"this row has no {column}")
    return Buffer(
        fields["id"],
        int(fields["lower"]),
        int(fields["upper"]) + inclusive,
        int(fields["size"]),
        int(fields.get("alignment") or alignment),
        tuple(sorted(_gap(text, inclusive, location) for text in fields.get("gaps", "").split())),
        int(fields["offset"]) if fields.get("offset") else None,
        location,
    )


def _gap(text: str, inclusive: bool, location: Location) -> Gap:
    if not (found := _GAP.fullmatch(text)):
        cause = f"the gap {text!r} is not LOWER-UPPER or LOWER-UPPER@START:END"
        raise InputError(location, f"{cause}; in a spreadsheet, format the column as text")
    lower, upper, start, end = map(int, found.groups("0"))
    return Gap(lower, upper + inclusive, (start, end))


def table_of(buffers: Sequence[Buffer]) -> Table:
    rows = [[b.name, *map(str, (b.lower, b.upper, b.size, b.alignment))] for b in buffers]
    return Table([*_REQUIRED, "alignment"], rows)


def write_table(table: Table, layout: Layout) -> str:
    """With an `offset` column, which is empty for an evicted buffer."""
    at = table.header.index("offset") if "offset" in table.header else len(table.header)
    offsets = ["offset", *("" if offset is None else str(offset) for offset in layout)]
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    for row, offset in zip([table.header, *table.rows], offsets, strict=True):
        # The apostrophe keeps a spreadsheet from running a cell, and is dropped on reading.
        cells = ["'" + cell if _FORMULA.match(cell) else cell for cell in row]
        writer.writerow([*cells[:at], offset, *cells[at + 1 :]])
    return output.getvalue()
