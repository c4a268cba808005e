"""Where two requests' prefixes part, and the likely reason."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from cachebill.display.escaping import printable
from cachebill.prompts.bodies import SETTINGS, rules_for, settings_of
from cachebill.prompts.parts import LEVELS, Part, parts_of
from cachebill.prompts.texts import shared_length
from cachebill.providers.model_names import spelling
from cachebill.usage import count

CONTEXT = 40  # characters shown on each side
_MONTH = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*\.?"
_DATE = re.compile(
    r"(?<!\d)(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[/.]\d\d?[/.]\d{4}|\d\d?:\d\d(:\d\d([.,]\d+)?)?"
    r"|1\d{9}(\d{3}|\.\d+)?)(?!\d)|\b(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day\b"
    rf"|\b{_MONTH} +\d+(, \d{{4}})?|\b\d\d? {_MONTH}( \d{{4}})?"
)


@dataclass(frozen=True, repr=False)
class Difference:
    level: str  # "tools", "system" or "messages"; or "model" or "cache key", which lose all three
    message: int | None  # an index into the body's messages or input
    block: int | None  # an index into that message's blocks, the system blocks or the tools
    before: str  # the two texts around the first differing character
    after: str
    shared: int  # how many characters of `before` and `after` come ahead of it
    tokens_lost: int  # an estimate: the earlier request from this block on
    cause: str
    setting: str | None = None

    @property
    def headline(self) -> str:
        places = {"message": self.message, "tool" if self.level == "tools" else "block": self.block}
        place = "".join(f", {name} {index}" for name, index in places.items() if index is not None)
        cause = f"{self.cause} ({self.setting})" if self.setting else self.cause
        return (
            f"The prefix breaks in {self.level}{place}. Likely cause: {cause}. "
            f"About {self.tokens_lost:,} tokens lost."
        )

    def __repr__(self) -> str:
        # One short line, because pytest cuts the middle out of anything over 240 characters.
        near = slice(max(self.shared - 24, 0), self.shared + 20)
        return f"{self.headline} Before: {self.before[near]!r} After: {self.after[near]!r}"

    def __str__(self) -> str:
        caret = " " * (10 + len(printable(self.before[: self.shared]))) + "^"
        lines = [f"  before: {printable(self.before)}", f"  after:  {printable(self.after)}"]
        return "\n".join([self.headline, *lines, caret])

    def _repr_html_(self) -> str:
        # No typesetter looks inside <pre>, and a translucent tint suits light and dark themes.
        lines = [
            f"{label}{escape(printable(text[: self.shared]))}"
            '<span style="background:rgba(230,159,0,.35);border-left:2px solid #d55e00">'
            f"{escape(printable(text[self.shared :]))}</span>"
            for label, text in (("before: ", self.before), ("after:  ", self.after))
        ]
        return (
            '<pre class="tex2jax_ignore mathjax_ignore"'
            ' style="white-space:pre-wrap;word-break:normal">'
            f"<b>{escape(self.headline)}</b>\n{lines[0]}\n{lines[1]}</pre>"
        )


def first_difference(
    before: Mapping[str, Any], after: Mapping[str, Any], tokens: int | None = None
) -> Difference | None:
    """Where `after` stops repeating `before`, or None if it only appends or moves its markers.

    `tokens` is the true size of `before`, if you know it.
    """
    rules = rules_for(before)
    sides = []
    for name, body in (("before", before), ("after", after)):
        try:
            sides.append(parts_of(body, rules))
        except ValueError as error:
            raise ValueError(f"The request {name!r}: {error}") from None
    old, new = sides
    scale = 1 if tokens is None else count(tokens, "tokens") / (sum(p.tokens for p in old) or 1)
    same = [_content(a) == _content(b) for a, b in zip(old, new, strict=False)]
    at = [*same, False].index(False)

    for level, setting, was, now in _changed_settings(before, after, rules.api):
        rank = LEVELS.index(level) if level in LEVELS else 0
        start = sum(LEVELS.index(part.level) < rank for part in old)
        if start <= at:
            lost = round(scale * sum(part.tokens for part in old[start:]))
            texts = _around(was, now)
            return Difference(level, None, None, *texts, lost, "changed setting", setting)
    if at == len(old):
        return None
    old, new = old[at:], new[at:]
    part = min(old[:1] + new[:1], key=lambda part: LEVELS.index(part.level))
    was, now = old[0].text, new[0].text if new else ""
    if was == now and new:
        was, now = (f"{side[0].role} {side[0].kind}: {was}" for side in (old, new))
    lost = round(scale * sum(part.tokens for part in old))
    cause = _cause(part.level, old, new)
    return Difference(part.level, part.message, part.block, *_around(was, now), lost, cause)


def _changed_settings(
    before: Mapping[str, Any], after: Mapping[str, Any], api: str
) -> list[tuple[str, str, str, str]]:
    """The level, name and two values of each changed setting, the most damaging first."""
    levels = {"model": "model", "prompt_cache_key": "cache key", **SETTINGS[api]}
    was, now = (
        settings_of(body, api)
        | {"model": spelling(str(body.get("model") or "(not set)"))}
        | {"prompt_cache_key": str(body.get("prompt_cache_key") or "(not set)")}
        for body in (before, after)
    )
    return [
        (level, name, was.get(name, "(not set)"), now.get(name, "(not set)"))
        for name, level in levels.items()
        if was.get(name) != now.get(name)
    ]


def _cause(level: str, old: list[Part], new: list[Part]) -> str:
    """A guess from what follows the break. `old` and `new` start at the parts that differ."""
    was, now = ([_content(p) for p in side if p.level == level] for side in (old, new))
    if was and now and was[0][:3] == now[0][:3] and _unordered(was[0][3]) == _unordered(now[0][3]):
        return "reordered keys"
    if level == "tools":
        names, new_names = ([content[2] for content in side] for side in (was, now))
        if names[:1] != new_names[:1]:
            return "reordered tools" if sorted(names) == sorted(new_names) else "changed tools"
    if any(not part.role for part in old[:1] + new[:1]) and level == "system":
        return "changed setting"  # web search, the one tool that lives in the system prompt
    remaining = iter(now)
    if all(content in remaining for content in was):
        return "insertion"
    rest_in_place = len(was) > 1 and was[1:] == now[1 : len(was)]
    if not now or (now[0] in was[1:] and not rest_in_place):
        if not Counter(was) - Counter(now):
            return "reordered messages" if level == "messages" else "reordered blocks"
        survivor = old[was.index(now[0])] if now else None
        partial = old[0].block > 0 or (survivor and survivor.message == old[0].message)
        return "dropped block" if partial or old[0].message is None else "dropped message"
    if level == "messages" and len(now) < len(was) and was[1:2] != now[1:2]:
        return "replaced history"
    at = shared_length(was[0][3], now[0][3])
    old_date, new_date = _date_at(was[0][3], at), _date_at(now[0][3], at)
    return "date" if old_date and new_date and old_date != new_date else "edit"


def _date_at(text: str, at: int) -> str | None:
    nearby = _DATE.finditer(text, max(at - CONTEXT, 0), at + CONTEXT)
    return next((date[0] for date in nearby if date.start() <= at <= date.end()), None)


def _content(part: Part) -> tuple[str, str, str, str]:
    return part.level, part.role, part.kind, part.text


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


def _around(was: str, now: str) -> tuple[str, str, int]:
    at = shared_length(was, now)
    start, end = max(at - CONTEXT, 0), at + CONTEXT
    lead = "…" if start else ""
    before, after = (lead + t[start:end] + ("…" if len(t) > end else "") for t in (was, now))
    return before, after, len(lead) + at - start
