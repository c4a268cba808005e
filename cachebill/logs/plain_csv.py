"""A table with a row a request and a column for each of the four buckets."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, tzinfo
from typing import Any

from cachebill.files import cells, spreadsheet
from cachebill.files.spreadsheet import Row, Sheet
from cachebill.files.times import zone_of
from cachebill.logs.api_responses import PRIVATE_NAME
from cachebill.logs.log_file import LogFile
from cachebill.logs.request import Request, from_usage
from cachebill.usage import COUNTS, Usage

_BUCKETS = ("uncached", "write", "read", "output")
_IDENTITY = {"request", "time", "date", "model"}  # no request has "total" in one of these
_SERVICES = ("service_tier", "speed", "geo")
_TEXTS = ("request", "thread", "project", "user", "provider", "model", *_SERVICES, "doubt")
# Plain "input" is not among them: in some sources it includes the cached tokens.
_HEADINGS = (
    {name: name for name in (*COUNTS, *_TEXTS, "time", "date", "requests", "left_out")}
    | {f"cache_{name}": name for name in ("read", "write", "write_long")}
    | {"uncached_input": "uncached", "timestamp": "time", "conversation": "thread"}
    | {"request_id": "request"}
)
_COLUMNS = set(_HEADINGS.values())
_NUMBERS = dict.fromkeys((*COUNTS, "requests"), cells.whole_number) | {
    "reasoning": lambda text: cells.whole_number(text) if text[0].isdigit() else None  # or "high"
}
_REMARK = re.compile(r"[(\[](.*)[)\]]")
# A run that was saved as CSV: what its log said is read back, and what `bill` added is not.
_LOGGED = ("purpose", "event", "arrived", "miss_reason")
_BILLED = re.compile(r".*cost|fees|billed_with|fingerprint|price_.*|unpriced|reported_.*|inferred")
_DATE_ALONE = re.compile(r"\d{5}|\d{8}|(?!\d+[.,]?\d*$)[^:]+")  # not seconds, nor a clock
_LOWEST_TIER = 100_000
_LARGEST_PROMPT, _LARGEST_OUTPUT = 2_000_000, 128_000  # beyond these, a day's row is a sum
_SUMMED = "A row sums several requests, so no long-context rate is applied: a lower bound."
_INFERRED = "Some counts were inferred before this table was saved."
_UNTIMED = "A row with a date and no time is billed as one request. Give sums a requests column."


def read(log: LogFile) -> Iterator[Request]:
    for sheet in spreadsheet.read_sheets(log.path, _column_of, ("uncached", "read", "output")):
        yield from _requests(sheet, log)


def _column_of(heading: str) -> str | None:
    name = spreadsheet.words(_REMARK.sub("", spreadsheet.LONG_LIFETIME.sub("", heading)))
    column = _HEADINGS.get(re.sub("_(tokens|5m|30m)", "", name))
    if spreadsheet.LONG_LIFETIME.search(heading):
        return "write_long" if column == "write" else None
    return column


def _requests(sheet: Sheet, log: LogFile) -> Iterator[Request]:
    def refuse(reason: object) -> None:
        log.refuse(f"sheet {sheet.name}: {reason}" if sheet.name else reason)

    for log.line, fault in sheet.faults.items():
        refuse(fault)
    log.line = None
    for earlier in set(sheet.cells("left_out")):  # a run that was partial when it was saved
        refuse(earlier)
    sheet.check_counts(*COUNTS)
    if sheet.rows and sheet.headings.keys().isdisjoint(("write", "write_long")):
        raise ValueError("the column write is missing: leave its cells blank if it is unreported")
    time_of, writes_apart = _clock(sheet, log.zone), _writes_apart(sheet)
    has_models = any(sheet.cells("model"))
    sums = [0] * len(_BUCKETS)
    for position, (log.line, row) in enumerate(sheet.rows.items()):
        try:
            if not set(sheet.cut_off.get(log.line, ())).isdisjoint(_BUCKETS):
                raise ValueError("fewer cells than the header has columns")
            counts = spreadsheet.parse(row, _NUMBERS)
            own = [counts.get(bucket, 0) for bucket in _BUCKETS]
            labels = {column for column, text in row.items() if spreadsheet.TOTAL.fullmatch(text)}
            if own == sums and labels:
                continue  # the total of the rows above it
            if labels & _IDENTITY:
                raise ValueError("a row of totals that is not the sum of the rows above it")
            if own == sums and position > 1 and _IDENTITY.isdisjoint(row):
                raise ValueError("the sum of the rows above it. If it is a request, give it an id")
            if "uncached" not in counts:
                raise ValueError("uncached needs a number")
            if has_models and "model" not in row:
                raise ValueError("the model is blank")
            if writes_apart and "write_long" in counts:
                counts["write"] = counts.get("write", 0) + counts["write_long"]
            request = _request(row, counts, time_of(row))
        except ValueError as error:
            refuse(error)
        else:
            sums = [so_far + count for so_far, count in zip(sums, own, strict=True)]
            yield request


def _writes_apart(sheet: Sheet) -> bool:
    """Whether long writes are counted apart, as under `Write (5m)` and `Write (1h)`."""
    return bool(re.search(r"(?i)(5|30)[- ]?m|^$", sheet.headings.get("write", "")))


def _clock(sheet: Sheet, zone: tzinfo | None) -> Callable[[Row], datetime | None]:
    """What reads a row's time, in the zone that its heading names, if any."""
    day_first = cells.day_comes_first(sheet.cells("date", "time"))
    heading = sheet.headings.get("time") or sheet.headings.get("date", "")
    if named := re.search(r"[(\[]([A-Z]{3,4}([-+][\d:]+)?|[A-Z][a-z]+/\w+)[)\]]", heading):
        zone = zone if named[1] == "ISO" else zone_of(named[1])
    parsers = {"the time": lambda text: cells.time_in(text, day_first, zone)}

    def time_of(row: Row) -> datetime | None:
        day, time = row.get("date", ""), row.get("time", "")
        text = f"{day} {time}" if day and re.match(r"\d\d?:", time) else time or day
        return spreadsheet.parse({"the time": text}, parsers)["the time"] if text else None

    return time_of


def _request(row: Row, counts: dict[str, Any], time: datetime | None) -> Request:
    requests = counts.pop("requests", None)
    usage = Usage(**counts)
    details: dict[str, Any] = {name: row.get(name) for name in _TEXTS}
    own = {column: text for column, text in row.items() if column not in _COLUMNS}
    if "inferred" in own:
        details |= {name: own.get(name) for name in _LOGGED}
        details |= {name: own.get(name, "").lower() == "true" for name in ("resumed", "summed")}
        if own["inferred"].lower() == "true":
            details["doubt"] = _INFERRED
        own = {column: text for column, text in own.items() if not _BILLED.fullmatch(column)}
    stamp = row.get("time") or row.get("date", "")
    daily = requests is None and _DATE_ALONE.fullmatch(stamp)
    too_long = usage.prompt > _LARGEST_PROMPT and (daily or not stamp)
    if (requests or 0) > 1 or too_long or (daily and (usage.output or 0) > _LARGEST_OUTPUT):
        details |= {"summed": True, "thread": None, "doubt": _SUMMED}
    elif daily and usage.prompt > _LOWEST_TIER:
        details["doubt"] = _UNTIMED
    if name := row.get("request"):
        # The passes of one response share its id, and numbers start again in each file.
        when = time if name.isdigit() else ""
        details["key"] = f"{name} {when} {row.get('model')} {usage.prompt} {usage.read}"
    own = {column: text for column, text in own.items() if not PRIVATE_NAME.search(column)}
    return from_usage(usage, time=time, extra=own, **details)
