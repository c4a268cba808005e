"""Judge two runs of one task, and say where a leak is and what it costs."""

from collections.abc import Callable, Collection
from datetime import datetime

import numpy as np

from cachebill.billing import bill
from cachebill.breaks import as_hits
from cachebill.display.escaping import printable
from cachebill.display.wording import money
from cachebill.prompts.difference import first_difference
from cachebill.runs import make_run
from cachebill.testing.clock import stamp_in
from cachebill.testing.conversations import Exchange
from cachebill.testing.replies import Body

Allow = Collection[int] | Callable[[Body, Body], bool]
Run = list[Exchange]
_OUT_OF_REACH = (
    "The text is the same, so a breakpoint is missing, or is too many blocks further on."
)


def find_leak(first: Run, second: Run, allow: Allow, began: datetime, in_process: bool) -> str:
    """The first kind of leak that shows, since each can hide the next. Empty if there is none."""
    return (
        _nothing_stored(first)
        or _lost_prefix(first, allow, "")
        or _lost_prefix(second, allow, " of the second run")
        or _unshared_head(first, second)
        or _stamped_head(first, began, in_process)
    )


def _nothing_stored(run: Run) -> str:
    if any(map(_stored, run)):
        return ""
    longest = max(run, key=lambda one: one.size)
    if longest.size < (longest.rules.minimum or 0):
        return (
            f"Nothing is ever cached: the longest request has about {longest.size:,} tokens, and "
            f"{longest.row['model']} caches no prefix under {longest.rules.minimum:,}. "
            "Test with the agent's real prompt, tools and results."
        )
    lost = {one: one.before.size for one in run if one.before} or {longest: _head(longest)}
    return (
        "Nothing is ever cached: no request has a breakpoint past the model's minimum length. "
        f"On Claude, add cache_control={{'type': 'ephemeral'}} to the request.\n{_price(lost)}"
    )


def _lost_prefix(run: Run, allow: Allow, which: str) -> str:
    lost, said = {}, ""
    for number, one in enumerate(run, 1):
        old = one.before
        if not old or one.row["read"] >= _readable(old, _stored(old) - _closing_note(old)):
            continue
        if allow(old.body, one.body) if callable(allow) else number in allow:
            continue
        lost[one] = _stored(old) - one.row["read"]
        said = said or (
            f"Request {number}{which} read {one.row['read']:,} of the {_stored(old):,} tokens "
            f"that request {run.index(old) + 1} left in the cache.\n"
            f"{first_difference(old.body, one.body) or _OUT_OF_REACH}\n"
        )
    return said and f"{said}That happens to {len(lost)} of the {len(run)} requests.\n{_price(lost)}"


def _unshared_head(first: Run, second: Run) -> str:
    openers = ([one for one in run if not one.before] for run in (first, second))
    for old, new in zip(*openers, strict=False):
        if new.row["read"] < (head := min(_head(old), _head(new))):
            return (
                f"Request {second.index(new) + 1} of the second run read {new.row['read']:,} of "
                f"the {head:,} tokens of tools and system prompt that the first run stored.\n"
                f"{first_difference(old.body, new.body) or _OUT_OF_REACH}\n"
                f"{_price({new: head - new.row['read']})}\n"
                "Keep them the same in every run, and end them with a breakpoint."
            )
    return ""


def _stamped_head(run: Run, began: datetime, in_process: bool) -> str:
    for number, one in enumerate(run, 1):
        if one.before:
            continue
        reached = 0
        for part in one.parts:
            if reached >= _head(one):
                break
            if found := stamp_in(part.text, began, in_process):
                lead = printable(part.text[: found.start()][-40:])
                return (
                    f"Request {number} caches the time of day in its {part.level}, so a process "
                    f"that starts later cannot read it.\n  {lead}{found[0]}\n  {' ' * len(lead)}^\n"
                    f"{_price({one: _head(one) - reached}, 'each new process')}"
                )
            reached += part.tokens
    return ""


def _stored(one: Exchange) -> int:
    """The tokens that it left in the cache."""
    if one.rules.style != "prefix":
        return int(one.row["read"] + one.row["write"])
    return _readable(one, one.size)


def _closing_note(one: Exchange) -> int:
    """The tokens of a last message that may go. With no breakpoints, what changes belongs there."""
    last = one.parts[-1]
    if one.rules.style != "prefix" or last.role == "tool" or len(one.texts()) < 2:
        return 0
    return sum(part.tokens for part in one.parts if part.message == last.message)


def _head(one: Exchange) -> int:
    """The stored tokens that every task shares: to the system prompt's last breakpoint, or end."""
    head = one.head
    marked = [n for n, part in enumerate(head, 1) if part.markers and part.level == "system"]
    shared = sum(part.tokens for part in head[: max(marked, default=len(head))])
    return _readable(one, min(shared, _stored(one)))


def _readable(one: Exchange, tokens: int) -> int:
    tokens -= tokens % one.rules.block
    return tokens if tokens >= (one.rules.minimum or 0) else 0


def _price(lost: dict[Exchange, int], each: str = "each run") -> str:
    """The dollars paid beyond reading the lost tokens."""
    paid = bill(make_run([one.row | {"thread": one.number} for one in lost]))
    hits = bill(as_hits(paid, np.array(list(lost.values()), dtype=float)), minimum=False)
    extra = (paid["cost"] - hits["cost"]).sum(skipna=False)
    if np.isnan(extra):
        return "The model has no known price."
    return f"It costs about {money(extra, 4)} in {each}, or {money(1000 * extra, 2)} in a thousand."
