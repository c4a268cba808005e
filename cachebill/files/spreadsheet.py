"""Find a table in a CSV file or a workbook, as people save it."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, pairwise
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
LONG_LIFETIME = re.compile(r"(?i)(?<![a-z\d])(12?[- ]?h(ours?|r)?|long)(?![a-z\d])")
TOTAL = re.compile(r"(?i)(grand |sub-?)?(totals?|sum|summe|gesamt):?")
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]  # the first that fits; the last always does
_HEAD_BYTES, _HEAD_ROWS = 64_000, 50  # the header is within both
_NOT_A_COUNT = re.compile(r"(?i)\$|usd|%|000|thousand|million|\b1?[km](tok)?\b")
_NOTES = ("note", "notes", "comment", "comments", "remarks", "source")
_BLANK = ("", "-", "–", "—", "n/a", "na", "<na>", "nan", "none", "null")

Row = dict[str, str]
Namer = Callable[[str], str | None]  # the column that a heading means


class NoTableError(ValueError):
    """The file has no header with the columns asked for."""


@dataclass
class Sheet:
    name: str  # empty for a CSV file
    title: str = ""  # whatever stands above the header
    headings: dict[str, str] = field(default_factory=dict)  # as written, by column
    rows: dict[int, Row] = field(default_factory=dict)  # filled cells, by the row's number
    faults: dict[int, str] = field(default_factory=dict)  # the rows that cannot be read
    cut_off: dict[int, list[str]] = field(default_factory=dict)  # the columns that a row lacks

    def cells(self, *columns: str) -> Iterator[str]:
        return (row[column] for row in self.rows.values() for column in columns if column in row)

    def check_counts(self, *columns: str) -> None:
        for heading in filter(None, map(self.headings.get, columns)):
            if _NOT_A_COUNT.search(heading):
                raise ValueError(f"the column {heading!r} must hold plain counts")

    def where(self, number: int) -> str:
        return f"sheet {self.name}, row {number}" if self.name else f"row {number}"


def words(heading: str) -> str:
    """`Cache Write (1h)` and `cacheWrite_1h` both become `cache_write_1h`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", heading).lower()))


def parse(row: Row, parsers: Mapping[str, Callable[[str], Any]]) -> dict[str, Any]:
    """The cells that have a parser, as their values. An error names the column and the cell."""
    values = {}
    for column, text in row.items():
        if column in parsers:
            try:
                values[column] = parsers[column](text)
            except ValueError as error:
                raise ValueError(f"{column} {text[:40]!r} {error}") from None
    return values


def read_sheets(path: Path, column_of: Namer, required: Sequence[str]) -> list[Sheet]:
    """Every sheet that holds the table. A column unknown to `column_of` keeps its heading."""
    if path.suffix.lower() not in WORKBOOKS:
        return [_text_sheet(path, column_of, required)]
    sheets, grids = [], _workbook(path)
    lacking = {name: _lacking(grid, column_of, required) for name, grid in grids.items()}
    _insist(path, min(lacking.values(), key=len, default=required))
    for name, grid in grids.items():
        first = next(filter(any, grid), [])
        goes_on = sum(cell[:1].isdigit() for cell in first) >= 3  # rows with no header
        if not lacking[name]:
            sheets.append(_sheet(name if len(grids) > 1 else "", grid, column_of, required))
        elif goes_on or len(lacking[name]) <= 2:
            sheets.append(Sheet(name, faults={1: f"no header has {', '.join(lacking[name])}"}))
    return sheets


def _workbook(path: Path) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        # Trailing zeros keep a stored 1.125 from looking like a thousand and more.
        if isinstance(cell, float):
            return f"{cell:.0f}" if cell.is_integer() else f"{cell:.15f}"
        return str(cell)

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
            return {s.name: [list(map(text, row)) for row in s.to_python(False)] for s in sheets}
    except CalamineError as error:
        raise ValueError(f"{path}: not a readable workbook ({error}).") from None


def _text_sheet(path: Path, column_of: Namer, required: Sequence[str]) -> Sheet:
    def grid(text: str, separator: str) -> Iterator[list[str]]:
        lines = io.StringIO(text, newline=None)
        return csv.reader(lines, delimiter=separator, skipinitialspace=True)

    with path.open("rb") as file:
        head = _text(file.read(_HEAD_BYTES))
    lacking = {mark: _lacking(grid(head, mark), column_of, required) for mark in ",;\t|"}
    separator = min(lacking, key=lambda mark: len(lacking[mark]))
    _insist(path, lacking[separator])
    rows = grid(_text(path.read_bytes()), separator)
    return _sheet("", rows, column_of, required, commas=separator == ",")


def _text(data: bytes) -> str:
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"))
    return str(min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=""))


def _lacking(grid: Iterable[list[str]], column_of: Namer, required: Sequence[str]) -> Sequence[str]:
    """The required columns that the best candidate for a header does not have."""
    lacking = required
    with suppress(csv.Error):  # under the wrong separator, a file need not be valid CSV
        for cells in islice(grid, _HEAD_ROWS):
            header = set(map(column_of, cells))
            lacking = min(lacking, [column for column in required if column not in header], key=len)
            if not lacking:
                break
    return lacking


def _insist(path: Path, lacking: Sequence[str]) -> None:
    if lacking:
        raise NoTableError(f"{path}: no header row has the columns {', '.join(lacking)}.")


def _sheet(
    name: str,
    grid: Iterable[list[str]],
    column_of: Namer,
    required: Sequence[str],
    commas: bool = False,
) -> Sheet:
    sheet, rows = Sheet(name), enumerate(grid, 1)
    number, written = next(rows)
    while not set(required) <= set(map(column_of, written)):
        sheet.title += " ".join(written) + "\n"
        number, written = next(rows)
    header = [column_of(cell) or cell.strip() for cell in written]
    sheet.headings = {column: cell.strip() for column, cell in zip(header, written, strict=True)}
    if twice := [c for c in map(column_of, written) if c and header.count(c) > 1]:
        sheet.faults[number] = f"two columns mean {twice[0]}; remove one"
        return sheet
    try:
        for number, cells in rows:
            if cells == written or cells == ["```"]:  # joined files; a table pasted from a chat
                continue
            pairs = zip(header, map(str.strip, cells), strict=False)
            row = {column: cell for column, cell in pairs if column and cell.lower() not in _BLANK}
            surplus = "".join(cells[len(header) :]).strip()
            if surplus or (commas and _split(cells, header, required)):
                sheet.faults[number] = (
                    "more cells than the header has columns for. A number with a comma in it "
                    "needs quotes"
                )
            elif row:
                sheet.rows[number] = row
                if len(cells) < len(header):
                    sheet.cut_off[number] = header[len(cells) :]
    except csv.Error as error:
        sheet.faults[number + 1] = f"{error}, so the rest was not read. Is a quote left open"
    return sheet


def _split(cells: list[str], header: list[str], required: Sequence[str]) -> bool:
    """Whether an unquoted 3,75 may have pushed a number into a last column that was empty."""
    if header[-1] in required or len(cells) < len(header):
        return False
    last = cells[len(header) - 1]
    suspect = len(cells) > len(header) or header[-1].lower() in _NOTES
    halves = (left.isdigit() and right.isdigit() for left, right in pairwise(cells))
    return suspect and last.replace(".", "", 1).isdigit() and any(halves)
