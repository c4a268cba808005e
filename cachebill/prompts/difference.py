"""Where two requests' prefixes part, and the likely reason."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from cachebill.files.escaping import printable
from cachebill.prompts.bodies import lay_out, rules_for
from cachebill.prompts.causes import cause_of
from cachebill.prompts.fields import as_json, lookup
from cachebill.prompts.parts import LEVELS
from cachebill.prompts.texts import shared_length
from cachebill.prompts.workload import named_errors
from cachebill.providers.model_names import family
from cachebill.usage import count

CONTEXT = 40  # characters shown on each side
_UNSET, _KEY, _SETTING = "(not set)", "prompt_cache_key", "changed setting"


@dataclass(frozen=True, repr=False)
class Difference:
    level: str  # "tools", "system" or "messages"; or "model" or "cache key", which lose all three
    message: int | None  # an index into the body's messages or input
    block: int | None  # an index into that message's blocks, the system blocks or the tools
    before: str  # the two texts around the first differing character
    after: str
    shared: int  # how many characters of `before` and `after` come ahead of it
    tokens_lost: int  # an estimate: what the earlier request stored, from this block on
    cause: str
    setting: str | None = None

    @property
    def headline(self) -> str:
        places = {"message": self.message, "tool" if self.level == "tools" else "block": self.block}
        place = "".join(f", {name} {index}" for name, index in places.items() if index is not None)
        cause = f"{self.cause} ({self.setting})" if self.setting else self.cause
        return (
            f"The prefix breaks in {self.level}{place}. Likely cause: {cause}. "
            f"About {self.tokens_lost:,} token{'s' * (self.tokens_lost != 1)} lost."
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
    """Where `after` stops repeating what `before` left in the cache, or None if it repeats it all.

    What follows the last breakpoint is never stored, so it may change. A body with no breakpoint
    is compared whole. `tokens` is the true size of `before`, if you know it.
    """
    rules = rules_for(before)
    with named_errors("The request 'before'"):
        old = lay_out(before, rules)
    with named_errors("The request 'after'"):
        new = lay_out(after, rules)
    marks = () if rules.style == "prefix" else old.prompt.marks
    stored = old.prompt.blocks[: max(marks) + 1] if marks else old.prompt.blocks
    scale = 1 if tokens is None else count(tokens, "tokens") / (old.prompt.tokens or 1)

    def lost_from(index: int) -> int:
        return round(scale * sum(block.tokens for block in stored[index:]))

    # The cache's own test: a prefix is the same if its model, its key and its blocks are.
    models = (family(str(lookup(body, "model") or _UNSET)) for body in (before, after))
    keys = (side.prompt.key or _UNSET for side in (old, new))
    for level, name, (was, now) in [("model", "model", models), ("cache key", _KEY, keys)]:
        if was != now:
            return Difference(level, None, None, *_around(was, now), lost_from(0), _SETTING, name)
    at = shared_length(stored, new.prompt.blocks)
    if at == len(stored):
        return None

    part = min(old.parts[at : at + 1] + new.parts[at : at + 1], key=lambda p: LEVELS.index(p.level))
    for name, setting in (old.settings | new.settings).items():
        values = [s.settings[name].value if name in s.settings else _UNSET for s in (old, new)]
        if values[0] != values[1] and LEVELS.index(setting.level) <= LEVELS.index(part.level):
            # A default counts as not set, but the message shows it if the request stated it.
            sent = [lookup(body, name) for body in (before, after)]
            shown = [
                as_json(stated, name) if value == _UNSET and stated is not None else value
                for value, stated in zip(values, sent, strict=True)
            ]
            texts = _around(*shown)
            return Difference(setting.level, None, None, *texts, lost_from(at), _SETTING, name)
    was, now = stored[at].text, new.parts[at].text if at < len(new.parts) else ""
    if was == now and at < len(new.parts):
        was, now = (f"{side.prompt.blocks[at].name}: {was}" for side in (old, new))
    cause = cause_of(part.level, old.parts[at : len(stored)], new.parts[at:])
    return Difference(
        part.level, part.message, part.block, *_around(was, now), lost_from(at), cause
    )


def _around(was: str, now: str) -> tuple[str, str, int]:
    at = shared_length(was, now)
    start, end = max(at - CONTEXT, 0), at + CONTEXT
    lead = "…" if start else ""
    before, after = (lead + t[start:end] + ("…" if len(t) > end else "") for t in (was, now))
    return before, after, len(lead) + at - start
