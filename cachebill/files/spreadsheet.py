"""Read a table as people save it: any separator, decimal mark or order of day and month."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date
from pathlib import Path

from charset_normalizer import from_bytes

Row = dict[str, str]
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_HEADER_WITHIN = 50  # lines
_DATE = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?(?:[ T]0?0:00(?::00)?Z?)?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")


def read_rows(path: Path, aliases: Mapping[str, str], required: Iterable[str]) -> dict[int, Row]:
    """The rows under the header, by the number that a spreadsheet shows beside them.

    `aliases` maps each accepted heading to its column; other columns are left out.
    """
    missing = wanted = set(required)
    for grid in _grids(path):
        with suppress(csv.Error):  # under the wrong separator, a file need not be valid CSV
            for number, cells in zip(range(1, _HEADER_WITHIN), grid, strict=False):
                header = [aliases.get(_heading(cell)) for cell in cells]
                missing = min(missing, wanted - set(header), key=len)
                if not missing:
                    return _rows_under(header, grid, number, path)
    raise ValueError(f"{path}: no header row has the columns {', '.join(sorted(missing))}.")


def _grids(path: Path) -> Iterable[Iterable[list[str]]]:
    """Each way to see the file as cells: its sheets, or its text under each separator."""
    if path.suffix.lower() in WORKBOOKS:
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            with CalamineWorkbook.from_path(path) as book:
                sheets = [
                    book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                    for name in book.sheet_names
                ]
        except CalamineError as error:
            raise ValueError(f"{path}: not a readable workbook ({error}).") from None
        # A trailing 0 keeps a stored 1.125 from looking like a thousand and more.
        return [
            ([f"{c:.12f}" if isinstance(c, float) else str(c) for c in row] for row in sheet)
            for sheet in sheets
        ]
    text = str(from_bytes(path.read_bytes()).best())
    return (
        csv.reader(io.StringIO(text, newline=None), delimiter=mark, skipinitialspace=True)
        for mark in ",;\t|"
    )


def _heading(cell: str) -> str:
    return "_".join(re.findall(r"[a-z0-9]+", re.sub(r"\(.*\)", "", cell.lower())))


def _rows_under(
    header: list[str | None], grid: Iterable[list[str]], header_row: int, path: Path
) -> dict[int, Row]:
    if twice := [name for name in header if name and header.count(name) > 1]:
        raise ValueError(f"{path}, row {header_row}: two columns mean {twice[0]}; remove one.")
    rows = {}
    number = header_row
    try:
        for number, cells in enumerate(grid, header_row + 1):
            if "".join(cells[len(header) :]).strip():
                raise ValueError(
                    f"{path}, row {number}: more cells than the header has columns. "
                    "A number with a comma in it needs quotes."
                )
            row = {name: cell.strip() for name, cell in zip(header, cells, strict=False) if name}
            if any(row.values()):
                rows[number] = row
    except csv.Error as error:
        raise ValueError(f"{path}, row {number + 1}: {error}. Is a quote left open?") from None
    return rows


def _digits(text: str) -> str:
    plain = re.sub(r"(?i)^(us)?\$|(\$|usd)$|^usd", "", re.sub(r"[\s'’\u066c]", "", text))
    return plain.replace("\u2212", "-").replace("\u066b", ",")


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that all of a file's unambiguous numbers use, if there is one."""
    numbers = (digits for digits in map(_digits, cells) if not _GROUPED.fullmatch(digits))
    marks = {found[1] for text in numbers if (found := re.search(r"([.,])\d+$", text))}
    return marks.pop() if len(marks) == 1 else None


def number(text: str, mark: str | None) -> float:
    """A number of 0 or more. `mark` settles whether 1,250 is about one or about a thousand."""
    digits = _digits(text)
    if grouped := _GROUPED.fullmatch(digits):
        if digits.count(grouped[1]) == 1 and mark is None:
            raise ValueError(f"could be a decimal or a thousand: write {digits}0 for the decimal")
        if digits.count(grouped[1]) > 1 or grouped[1] != mark:
            digits = digits.replace(grouped[1], "")
    elif found := re.fullmatch(r"(\d{1,3}(?:([.,])\d{3})+)(?!\2)[.,](\d+)", digits):
        digits = f"{found[1].replace(found[2], '')}.{found[3]}"
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?", digits):
        raise ValueError("is negative" if re.match(r"[-(].*\d", digits) else "is not a number")
    return float(digits.replace(",", "."))


def whole_number(text: str) -> int:
    """A count, in which 200.000 and 200,000 can only be thousands."""
    value = number(text, mark="none")
    if not value.is_integer():
        raise ValueError("is not a whole number")
    return int(value)


def day_comes_first(cells: Iterable[str]) -> bool | None:
    """Whether a file's dates are day/month or month/day, if one of them shows it."""
    dates = (found for found in map(_DATE.fullmatch, cells) if found and len(found[1]) < 3)
    orders = {int(d[1]) > 12 for d in dates if max(int(d[1]), int(d[3])) > 12}
    return orders.pop() if len(orders) == 1 else None


def day(text: str, day_first: bool | None) -> date:
    found = _DATE.fullmatch(text)
    if not found:
        raise ValueError("is not a date: write it as 2026-09-26")
    first, middle, last = int(found[1]), int(found[3]), int(found[4])
    if len(found[1]) == 4:
        year, month, day_of_month = first, middle, last
    else:
        if found[2] == ".":
            day_first = True
        if day_first is None and first != middle:
            raise ValueError("could be day/month or month/day: write it as 2026-09-26")
        year = last + 2000 if last < 100 else last
        day_of_month, month = (first, middle) if day_first else (middle, first)
    try:
        return date(year, month, day_of_month)
    except ValueError:
        raise ValueError("is not a day of the calendar") from None
