"""Read a price table: the course's own, or one that a user keeps in a spreadsheet."""

import re
from collections.abc import Callable, Iterator
from datetime import date
from os import PathLike
from pathlib import Path
from typing import Any

from cachebill.files import cells, spreadsheet
from cachebill.prices import units
from cachebill.prices.price import RATES, TOKEN_RATES, Price, PriceRow, Tier
from cachebill.providers.model_names import family, plain, premium_region_of, spelling

MOST_BYTES = 5_000_000
FORMAT = 1
_REQUIRED = ("model", "input", "read", "write", "output")
_USUAL_UNIT = dict.fromkeys((*TOKEN_RATES, "storage"), 1e6) | {"search": 1e3}
_TIER = ("tier_above", "tier_input", "tier_output")
_DECIMALS = (*_USUAL_UNIT, *_TIER[1:])
_COUNTS = ("tier_above", "minimum", "format")
_TEXTS = ("model", "provider", "aliases", "source")
_COLUMNS = (*_TEXTS, *_DECIMALS, *_COUNTS, "from", "until", "currency", "unit")
_HEADINGS = {name: name for name in _COLUMNS} | {
    "uncached": "input",
    "cache_read": "read",
    "cached_input": "read",
    "cache_write": "write",
}
_UNIT_STARTS = re.compile(
    r"(?i)[(\[$€]|/ ?(\d|[km]\b|m?tok|mi)|[ _](per|usd|price|5m|30m)(?![a-z])"
)
_MAKERS = re.compile(r"models|anthropic|openai|google|moonshotai|z-ai|minimax|deepseek|x-ai")
_VARIANT = re.compile(r"us-gov\.|@default|-customtools")


def read_prices(path: str | PathLike[str]) -> tuple[PriceRow, ...]:
    """Read a CSV file or a workbook with the columns model, input, read, write and output."""
    if not isinstance(path, str | PathLike):
        raise TypeError(f"Pass the path of a CSV file or a workbook, not a {type(path).__name__}.")
    path = Path(path).expanduser()
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(f"{path}: a price table may have {MOST_BYTES:,} bytes at most.")
    sheets = spreadsheet.read_sheets(path, _column_of, _REQUIRED)
    taken: dict[tuple[str, str | None], list[PriceRow]] = {}
    try:
        table = tuple(row for sheet in sheets for row in _rows(sheet, path.name, taken))
    except ValueError as error:
        raise ValueError(f"{path}, {error}.") from None
    if not table:
        raise ValueError(f"{path}: there are no prices under the header.")
    return table


def rows_named(table: tuple[PriceRow, ...], model: str) -> Iterator[list[PriceRow]]:
    """The rows that answer to a model's name, in groups from the closest fit down."""
    route, bare = _route_and_name(model)
    forms = [plain(bare), spelling(bare), family(bare)]
    for name in dict.fromkeys([*(route + form for form in forms), *forms]):
        yield [row for row in table if name in row.names]


def _route_and_name(model: str) -> tuple[str, str]:
    route, slash, bare = model.strip().lower().rpartition("/")
    return ("" if _MAKERS.fullmatch(route) else route + slash), bare


def _listed_as(model: str) -> str:
    """A row for azure/gpt-5, or for a GovCloud id, is not a row for the model everywhere."""
    route, bare = _route_and_name(model)
    return route + (plain(bare) if _VARIANT.search(bare) else spelling(bare))


def _name_and_unit(heading: str) -> tuple[str, str]:
    heading = spreadsheet.LONG_LIFETIME.sub("", heading)
    found = _UNIT_STARTS.search(heading)
    return (heading[: found.start()], heading[found.start() :]) if found else (heading, "")


def _column_of(heading: str) -> str | None:
    column = _HEADINGS.get(spreadsheet.words(_name_and_unit(heading)[0]))
    if spreadsheet.LONG_LIFETIME.search(heading):
        return {"write": "write_long", "storage": "storage"}.get(column or "")
    return column


def _rows(
    sheet: spreadsheet.Sheet, file: str, taken: dict[tuple[str, str | None], list[PriceRow]]
) -> Iterator[PriceRow]:
    if sheet.faults:
        number = min(sheet.faults)
        raise ValueError(f"{sheet.where(number)}: {sheet.faults[number]}")
    sheet.check_counts(*_COUNTS)
    stated = {column: _name_and_unit(heading)[1] for column, heading in sheet.headings.items()}
    if (unusual := units.unusual_in(sheet.title)) and not stated["input"]:
        raise ValueError(
            f"above the header: {unusual!r} suggests a unit other than US dollars per million "
            "tokens. Put the unit in the headings, as in 'input ($ per 1K)'"
        )
    mark = cells.decimal_mark(sheet.cells(*_DECIMALS))
    day_first = cells.day_comes_first(sheet.cells("from", "until"))
    parsers: dict[str, Callable[[str], Any]] = {
        **dict.fromkeys(_TEXTS, str),
        **dict.fromkeys(_DECIMALS, lambda text: cells.number(text, mark)),
        **dict.fromkeys(_COUNTS, cells.whole_number),
        **dict.fromkeys(("from", "until"), lambda text: cells.time_in(text, day_first).date()),
    }
    for number, row in sheet.rows.items():
        if spreadsheet.TOTAL.fullmatch(row.get("model", "")):
            continue
        try:
            values = spreadsheet.parse(row, parsers)
            values |= _in_usual_units(values, stated, row)
            entry = _price_row(values, f"{file}, {sheet.where(number)}")
            for name in entry.names:
                _claim(entry, taken.setdefault((name, entry.price.provider), []))
        except ValueError as error:
            raise ValueError(f"{sheet.where(number)}: {error}") from None
        yield entry


def _in_usual_units(
    values: dict[str, Any], stated: dict[str, str], row: spreadsheet.Row
) -> dict[str, float]:
    """The rates, converted from the unit in their heading and in the row's own cells."""
    converted = {}
    for column in [column for column in values if column in _USUAL_UNIT]:
        rows_unit = row.get("unit", "") if column != "search" else ""
        if unit := f"{stated[column]} {row.get('currency', '')} {rows_unit}".strip():
            try:
                factor = units.factor(unit, _USUAL_UNIT[column])
            except ValueError as error:
                raise ValueError(f"{column} {unit[:40]!r} {error}") from None
            converted[column] = round(values[column] * factor, 9)
    rates = [column for column in RATES if column in values]
    unmarked = [column for column in rates if not stated[column].strip("() ")]
    if unmarked and any(units.factor(stated[column]) != 1 for column in rates):
        raise ValueError(f"other rates name a unit, so {unmarked[0]}'s heading needs one too")
    return converted


def _price_row(values: dict[str, Any], where: str) -> PriceRow:
    if values.get("format", FORMAT) > FORMAT:
        raise ValueError(f"format {values['format']} needs a newer cachebill")
    required = ("model", "input", "output", *(_TIER if values.keys() & _TIER else ()))
    if missing := [column for column in required if column not in values]:
        raise ValueError(f"{' and '.join(missing)} must be filled in")
    start, until = values.get("from", date.min), values.get("until", date.max)
    if start > until:
        raise ValueError(f"from ({start}) is after until ({until})")
    above, input_side, output_side = (values.get(column, 0) for column in _TIER)
    rates: dict[str, Any] = {name: values.get(name) for name in _USUAL_UNIT}
    rates["write"] = values.get("write", values["input"])
    price = Price(
        model=values["model"],
        provider=values.get("provider", "").lower() or None,
        region=premium_region_of(values["model"]),
        minimum=values.get("minimum"),
        tiers=(Tier(above, input_side, input_side, output_side),) if above else (),
        source=values.get("source", ""),
        row=where,
        **rates,
    )
    names = dict.fromkeys(map(_listed_as, [price.model, *values.get("aliases", "").split()]))
    return PriceRow(price, tuple(names), start, until)


def _claim(entry: PriceRow, rivals: list[PriceRow]) -> None:
    for rival in rivals:
        if entry.start <= rival.until and rival.start <= entry.until:
            raise ValueError(
                f"{entry.price.model} already has a price for these dates ({rival.price.row}); "
                "remove one row, or give both a from and an until"
            )
    rivals.append(entry)
