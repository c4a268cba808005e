"""Guess why two requests part, from what follows the break."""

import json
import re
from collections import Counter
from typing import Any, NamedTuple

from cachebill.prompts.parts import Part
from cachebill.prompts.texts import shared_length

_STAMP = 120  # characters: the most that a date and the words around it take
_MONTH = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?<!\d)(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d(:\d\d([.,]\d+)?)?"
    r"|1\d{9}(\d{3}|\.\d+)?)(?!\d)|\b(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b"
    rf"|\b{_MONTH} +\d+(, \d{{4}})?|\b\d\d? {_MONTH}( \d{{4}})?"
)


class _Piece(NamedTuple):
    """A part, without its place."""

    role: str
    kind: str
    text: str


def cause_of(level: str, old: list[Part], new: list[Part]) -> str:
    """`old` and `new` start at the parts that differ."""
    was, now = (
        [_Piece(part.role, part.kind, part.text) for part in side if part.level == level]
        for side in (old, new)
    )
    if was and now and _same_but_for_order(was[0], now[0]):
        return "reordered keys"
    if level == "tools":
        names, new_names = ([tool.kind for tool in side] for side in (was, now))
        if names[:1] != new_names[:1]:
            return "reordered tools" if sorted(names) == sorted(new_names) else "changed tools"
    if any(not part.role for part in old[:1] + new[:1]) and level == "system":
        return "changed setting"  # web search, the one tool that lives in the system prompt
    remaining = iter(now)
    if all(piece in remaining for piece in was):  # all still there, and in order
        clock = level == "system" and now and _adds_date("", now[0].text)
        return "date" if clock else "insertion"
    rest_in_place = len(was) > 1 and was[1:] == now[1 : len(was)]
    if not now or (now[0] in was[1:] and not rest_in_place):
        if not Counter(was) - Counter(now):
            return "reordered messages" if level == "messages" else "reordered blocks"
        survivor = old[was.index(now[0])] if now else None
        partial = old[0].block > 0 or (survivor and survivor.message == old[0].message)
        return "dropped block" if partial or old[0].message is None else "dropped message"
    if level == "messages" and len(now) < len(was) and was[1:2] != now[1:2]:
        return "replaced history"
    before, after = was[0].text, now[0].text
    return "date" if _changes_date(before, after) or _adds_date(before, after) else "edit"


def _changes_date(before: str, after: str) -> bool:
    at = shared_length(before, after)
    old, new = (_dates(text, at - 1, at + 1) for text in (before, after))
    return bool(old and new and old != new)


def _adds_date(before: str, after: str) -> bool:
    """Whether `after` is `before` with a few words put in, which hold a date."""
    at, added = shared_length(before, after), len(after) - len(before)
    inserted = 0 < added <= _STAMP and after[at + added :] == before[at:]
    return inserted and len(_dates(after, at, at + added)) > 0


def _dates(text: str, start: int, end: int) -> list[str]:
    """The dates that overlap text[start:end]."""
    nearby = _DATE.finditer(text, max(start - _STAMP, 0), end + _STAMP)
    return [date[0] for date in nearby if date.start() < end and start < date.end()]


def _same_but_for_order(a: _Piece, b: _Piece) -> bool:
    return (a.role, a.kind) == (b.role, b.kind) and _unordered(a.text) == _unordered(b.text)


def _unordered(text: str) -> Any:
    """Text as parsed JSON, where key order is lost. Arguments are JSON inside a JSON string."""

    def parse(value: Any) -> Any:
        if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
            return value
        try:
            return json.loads(value, object_hook=lambda o: {k: parse(v) for k, v in o.items()})
        except (ValueError, RecursionError):
            return value

    head, _, rest = text.partition("\n")  # a tool result's own fields come first, on one line
    whole = parse(text)
    # Equal JSON with other characters in it was reformatted, not reordered.
    return sorted(text), (parse(head), parse(rest)) if whole is text else whole
