"""A table with a row a request and a column for each of the four buckets."""

import re
from collections.abc import Iterator
from datetime import datetime, time
from typing import Any

from cachebill.files import spreadsheet
from cachebill.logs.log_file import LogFile
from cachebill.logs.request import Request, from_usage
from cachebill.usage import Usage

_BUCKETS = ("uncached", "write", "read", "output")
_COUNTS = (*_BUCKETS, "write_long", "searches")
_TEXTS = ("request", "thread", "provider", "model", "service_tier", "speed", "geo")
# Plain "input" is not among them: in some sources it includes the cached tokens.
_HEADINGS = (
    {name: name for name in (*_COUNTS, *_TEXTS, "time")}
    | {f"{name}_tokens": name for name in _BUCKETS}
    | {f"cache_{name}{end}": name for name in ("read", "write") for end in ("", "_tokens")}
    | {"uncached_input": "uncached", "timestamp": "time", "conversation": "thread", "date": "date"}
)
_CLOCK = re.compile(r"(?i)(.*?)[ T,]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])m)?")


def read(log: LogFile) -> Iterator[Request]:
    rows = spreadsheet.read_rows(log.path, _HEADINGS, _BUCKETS)
    stamps = {n: f"{row.get('date', '')} {row.get('time', '')}".strip() for n, row in rows.items()}
    day_first = spreadsheet.day_comes_first(text.split(" ")[0] for text in stamps.values())
    has_models = any(row.get("model") for row in rows.values())
    for log.line, row in rows.items():
        try:
            if {"total", "totals", "sum"} & {cell.lower().strip(":") for cell in row.values()}:
                raise ValueError("a row of totals, not a request")
            if has_models and not row.get("model"):
                raise ValueError("the model is blank")
            usage, when = _usage(row), _time(stamps[log.line], day_first)
        except ValueError as error:
            log.refuse(error)
            continue
        yield from_usage(usage, time=when, **{name: row.get(name) or None for name in _TEXTS})


def _usage(row: spreadsheet.Row) -> Usage:
    if not row.get("uncached") or any(name not in row for name in _BUCKETS):
        raise ValueError("a count is missing: uncached needs a number, and each bucket a cell")
    counts: dict[str, Any] = {}
    for name in _COUNTS:
        if text := row.get(name):
            try:
                counts[name] = spreadsheet.whole_number(text)
            except ValueError as error:
                raise ValueError(f"{name} {error}") from None
    return Usage(**counts)


def _time(text: str, day_first: bool | None) -> datetime | None:
    try:
        return datetime.fromisoformat(re.sub(r" ?UTC$", "Z", text)) if text else None
    except ValueError:
        clock = _CLOCK.fullmatch(text)
    try:
        hour, minute, second = (int(clock[n] or 0) if clock else 0 for n in (2, 3, 4))
        if clock and clock[5]:
            hour = hour % 12 + 12 * (clock[5].lower() == "p")
        day = spreadsheet.day(clock[1] if clock else text, day_first)
        return datetime.combine(day, time(hour, minute, second))
    except ValueError as error:
        raise ValueError(f"the time {error}") from None
