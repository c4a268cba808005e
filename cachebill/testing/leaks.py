"""Judge two runs of one task, and say where a leak is and what it costs."""

from collections.abc import Callable, Collection
from datetime import datetime

from cachebill.files.escaping import printable
from cachebill.prompts.difference import first_difference
from cachebill.testing.clock import stamp_in
from cachebill.testing.conversations import Exchange
from cachebill.testing.replies import Body
from cachebill.testing.waste import (
    Lost,
    before_last_reply,
    entry_within,
    head,
    price,
    readable,
    resent,
    resent_uncached,
    stored,
)

Allow = Collection[int] | Callable[[Body, Body], bool]
Run = list[Exchange]
MUCH = 0.25  # of the history that is sent again
_MARK_END = "Put a breakpoint at the end of the history: on Claude, cache_control on the request."
_MARK_HEAD = "Put a breakpoint at the end of the system prompt."
_OUT_OF_REACH = (
    "The text is the same, so a breakpoint is missing, or is too many blocks further on."
)


def find_leak(first: Run, second: Run, allow: Allow, began: datetime, in_process: bool) -> str:
    """The first kind of leak that shows, since each can hide the next. Empty if there is none."""
    heads = _lost_heads(first, second)
    return (
        _nothing_stored(first)
        or _lost_prefix(first, allow, "", heads)
        or _lost_prefix(second, allow, " of the second run", heads)
        or _unshared_head(second, heads)
        or _stamped_head(first, began, in_process)
    )


def uncached_history(run: Run) -> str:
    """No failure, since text after the last breakpoint is the agent's choice. But it is costly."""
    tokens = sum(resent_uncached(run).values())
    if not tokens or tokens < MUCH * sum(max(resent(one) - head(one), 0) for one in run):
        return ""
    return (
        f"The history is not cached: {tokens:,} tokens were sent again unchanged, "
        f"and paid as uncached.\n{price(_unread(run), mark_ends=True)}\n{_MARK_END}"
    )


def unmarked_head(run: Run) -> str:
    """No failure, since two runs of one task read the entry that ends after that task."""
    if not (tokens := max(_past_entry(one) for one in run if not one.before)):
        return ""
    return (
        f"No entry ends at the head, so different tasks will not share {tokens:,} tokens "
        f"of tools and system prompt. {_MARK_HEAD}"
    )


def _nothing_stored(run: Run) -> str:
    if any(map(stored, run)):
        return ""
    longest = max(run, key=lambda one: one.size)
    if longest.size < (longest.rules.minimum or 0):
        return (
            f"Nothing is ever cached: the longest request has about {longest.size:,} tokens, and "
            f"{longest.row['model']} caches no prefix under {longest.rules.minimum:,}. "
            "Test with the agent's real prompt, tools and results."
        )
    lost = {one: max(resent(one), head(one)) for one in run}
    return (
        "Nothing is ever cached: no request has a breakpoint past the model's minimum length. "
        "On Claude, add cache_control={'type': 'ephemeral'} to the request, and to the last "
        f"block of the system prompt.\n{price(lost, mark_ends=True)}"
    )


def _lost_prefix(run: Run, allow: Allow, which: str, heads: dict[Exchange, Exchange]) -> str:
    lost, said, found = {}, "", None
    for number, one in enumerate(run, 1):
        old = one.before
        if not old or one.row["read"] >= readable(old, stored(old) - _closing_note(old)):
            continue
        if allow(old.body, one.body) if callable(allow) else number in allow:
            continue
        lost[one] = max(min(stored(old), before_last_reply(one)) - one.row["read"], 0)
        if not said:
            found = first_difference(old.body, one.body)
            said = (
                f"Request {number}{which} read {one.row['read']:,} of the {stored(old):,} tokens "
                f"that request {run.index(old) + 1} left in the cache.\n{found or _OUT_OF_REACH}\n"
            )
    if not said:
        return ""
    # A request with no breakpoint stores nothing, so those after it lose the history unnoticed.
    unmarked = {} if found else resent_uncached(run)
    said += f"That happens to {len(lost | unmarked)} of the {len(run)} requests.\n"
    if unmarked:
        return f"{said}{price(_unread(run, lost), mark_ends=True)}\n{_MARK_END}"
    if found and found.level != "messages":  # such a change also loses the head between runs
        lost |= {new: _head_lost(old, new) for new, old in heads.items()}
    return said + price(lost)


def _lost_heads(first: Run, second: Run) -> dict[Exchange, Exchange]:
    """The second run's openings that did not read their head, each with the first run's."""
    openers = ([one for one in run if not one.before] for run in (first, second))
    return {new: old for old, new in zip(*openers, strict=False) if _head_lost(old, new) > 0}


def _unshared_head(second: Run, heads: dict[Exchange, Exchange]) -> str:
    if not heads:
        return ""
    new, old = next(iter(heads.items()))
    read, found = new.row["read"], first_difference(old.body, new.body)
    if _past_entry(old) and (not found or found.level == "messages"):
        cause, remedy = "They are the same in both runs, but no breakpoint ends them.", _MARK_HEAD
    else:
        cause = str(found or _OUT_OF_REACH)
        remedy = "Keep the tools and the system prompt the same in every run."
        remedy += f" {_MARK_HEAD}" if _past_entry(old) else ""
    lost = {new: _head_lost(old, new) for new, old in heads.items()}
    return (
        f"Request {second.index(new) + 1} of the second run read {read:,} of the "
        f"{read + lost[new]:,} tokens of tools and system prompt that the first run sent.\n"
        f"{cause}\n{price(lost)}\n{remedy}"
    )


def _stamped_head(run: Run, began: datetime, in_process: bool) -> str:
    for number, one in enumerate(run, 1):
        if one.before:
            continue
        reached = 0
        for part in one.parts:
            if reached >= _stored_head(one):
                break
            if found := stamp_in(part.text, began, in_process):
                lead = printable(part.text[: found.start()][-40:])
                lost = _stored_head(one) - entry_within(one, reached)
                return (
                    f"Request {number} caches the time of day in its {part.level}, so a process "
                    f"that starts later cannot read it.\n  {lead}{found[0]}\n  {' ' * len(lead)}^\n"
                    f"{price({one: lost}, 'each new process')}"
                )
            reached += part.tokens
    return ""


def _unread(run: Run, known: Lost | None = None) -> Lost:
    """What every request would gain from a breakpoint at the end of each."""
    return {one: max(resent(one) - one.row["read"], (known or {}).get(one, 0)) for one in run}


def _closing_note(one: Exchange) -> int:
    """The tokens of a last message that may go. With no breakpoints, what changes belongs there."""
    last = one.parts[-1]
    if one.rules.style != "prefix" or last.role == "tool" or len(one.texts()) < 2:
        return 0
    return sum(part.tokens for part in one.parts if part.message == last.message)


def _stored_head(one: Exchange) -> int:
    return min(head(one), stored(one))


def _head_lost(old: Exchange, new: Exchange) -> int:
    return int(min(_stored_head(old), _stored_head(new)) - new.row["read"])


def _past_entry(one: Exchange) -> int:
    """The tokens of its head that another task could not read."""
    return head(one) - entry_within(one, head(one))
