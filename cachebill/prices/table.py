"""Read a price table: the course's own, or one that a user keeps in a spreadsheet."""

from collections.abc import Callable
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

from cachebill.files import spreadsheet
from cachebill.prices.price import RATES, Price, PriceRow, Tier
from cachebill.providers.model_names import spelling

MOST_BYTES = 5_000_000
FORMAT = 1
_DECIMALS = (*RATES, "search", "storage", "tier_input", "tier_output")
_TEXTS = ("model", "provider", "aliases", "source")
_COLUMNS = (*_TEXTS, *_DECIMALS, "from", "until", "tier_above", "minimum", "format")
_HEADINGS = {name: name for name in _COLUMNS} | {
    "uncached": "input",
    "cache_read": "read",
    "cached_input": "read",
    "cache_write": "write",
    "long_write": "write_long",
}
_BLANK = ("", "-", "–", "—", "n/a", "na", "none", "null")


def read_prices(path: str | PathLike[str]) -> tuple[PriceRow, ...]:
    """Read a CSV file or a workbook with the columns model, input, read, write and output."""
    path = Path(path).expanduser()
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path}: a price table may have {MOST_BYTES:,} bytes at most.")
    rows = spreadsheet.read_rows(path, _HEADINGS, ("model", "input", "read", "write", "output"))
    if not rows:
        raise ValueError(f"{path}: there are no prices under the header.")

    def cells(*columns: str) -> list[str]:
        return [row.get(column, "") for row in rows.values() for column in columns]

    mark = spreadsheet.decimal_mark(cells(*_DECIMALS))
    day_first = spreadsheet.day_comes_first(cells("from", "until"))
    parsers: dict[str, Callable[[str], Any]] = {
        **dict.fromkeys(_TEXTS, str),
        **dict.fromkeys(_DECIMALS, lambda text: spreadsheet.number(text, mark)),
        **dict.fromkeys(("from", "until"), lambda text: spreadsheet.day(text, day_first)),
        **dict.fromkeys(("tier_above", "minimum", "format"), spreadsheet.whole_number),
    }
    table = []
    taken: dict[tuple[str, str | None], list[PriceRow]] = {}
    for number, row in rows.items():
        try:
            entry = _price_row(_parse(row, parsers), f"{path.name}, row {number}")
            for name in entry.names:
                _claim(entry, taken.setdefault((name, entry.price.provider), []))
        except ValueError as error:
            raise ValueError(f"{path}, row {number}: {error}.") from None
        table.append(entry)
    return tuple(table)


def _parse(row: spreadsheet.Row, parsers: dict[str, Callable[[str], Any]]) -> dict[str, Any]:
    values = {}
    for column, text in row.items():
        if text.lower() not in _BLANK:
            try:
                values[column] = parsers[column](text)
            except ValueError as error:
                raise ValueError(f"{column} {text[:40]!r} {error}") from None
    return values


def _price_row(values: dict[str, Any], where: str) -> PriceRow:
    if values.get("format", FORMAT) > FORMAT:
        raise ValueError(f"format {values['format']} needs a newer cachebill")
    tier = ("tier_above", "tier_input", "tier_output")
    required = ("model", "input", "output", *(tier if values.keys() & tier else ()))
    if missing := [column for column in required if column not in values]:
        raise ValueError(f"{' and '.join(missing)} must be filled in")
    start, until = values.get("from", date.min), values.get("until", date.max)
    if start > until:
        raise ValueError(f"from ({start}) is after until ({until})")
    above, input_side, output_side = (values.get(column, 0) for column in tier)
    price = Price(
        model=values["model"],
        provider=values.get("provider", "").lower() or None,
        input=values["input"],
        read=values.get("read"),
        write=values.get("write", values["input"]),
        write_long=values.get("write_long"),
        output=values["output"],
        minimum=values.get("minimum"),
        tiers=(Tier(above, input_side, input_side, output_side),) if above else (),
        search=values.get("search"),
        storage=values.get("storage"),
        source=values.get("source", ""),
        row=where,
    )
    names = dict.fromkeys(map(spelling, [price.model, *values.get("aliases", "").split()]))
    return PriceRow(price, tuple(names), start, until)


def _claim(entry: PriceRow, rivals: list[PriceRow]) -> None:
    for rival in rivals:
        if entry.start <= rival.until and rival.start <= entry.until:
            raise ValueError(
                f"{entry.price.model} already has a price for these dates ({rival.price.row}); "
                "remove one row, or give both a from and an until"
            )
    rivals.append(entry)
