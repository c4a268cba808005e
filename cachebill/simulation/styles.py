"""What one request reads and stores, under each style of cache."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from cachebill.cache_rules import CacheRules
from cachebill.simulation.cache import Prefix
from cachebill.simulation.workload import Prompt

MOST_MARKS = 4
HOUR = 3600


class Outcome(NamedTuple):
    """The counts run from the prompt's start: read up to here, cached up to there."""

    read: int = 0
    read_from: int | None = None  # the turn that stored what was read
    cached_long: int = 0
    cached: int = 0
    stores: Sequence[tuple[Prefix, float]] = ()  # with lifetimes, shortest prefix first
    token_hours: float = 0


def breakpoints(prompt: Prompt, path: list[Prefix], rules: CacheRules, now: float) -> Outcome:
    """Entries are stored only at marks, and found only by looking back from a mark."""
    marks = _valid_marks(prompt, path, rules)
    hit = None
    for mark in reversed(marks):
        reach = path[mark].position - (rules.lookback or inf)
        while mark >= 0 and path[mark].position > reach and path[mark].expires <= now:
            mark -= 1
        if mark >= 0 and path[mark].position > reach:
            hit = mark
            break

    short = inf if rules.lifetime is None else rules.lifetime
    bought = {mark: (rules.long_lifetime or 0) if long else short for mark, long in marks.items()}
    lifetimes = dict(bought)
    if hit is not None:
        # A read renews entries free, but buys no longer lifetime than was paid for.
        for index in {hit, *(mark for mark in marks if mark < hit)}:
            entry = path[index] if path[index].expires > now else path[hit]
            asked = bought.get(index, short) if rules.api == "openai" else inf
            lifetimes[index] = min(entry.lifetime, asked)
    return Outcome(
        read=0 if hit is None else path[hit].tokens,
        read_from=None if hit is None else path[hit].turn,
        cached_long=max((path[mark].tokens for mark in marks if marks[mark]), default=0),
        cached=max((path[mark].tokens for mark in marks), default=0),
        stores=[(path[index], lifetimes[index]) for index in sorted(lifetimes)],
    )


def prefix(prompt: Prompt, path: list[Prefix], rules: CacheRules, now: float) -> Outcome:
    """Everything is stored, and the longest shared start is read, in whole blocks."""
    end = len(path)
    while end and path[end - 1].expires <= now:
        end -= 1
    entry = path[end - 1] if end else path[0].parent
    assert entry is not None
    read = entry.tokens
    if end < len(path):
        # A block of text that has changed is still read up to its first changed character.
        more, child = entry.closest(path[end].block, now)
        read, entry = read + more, child
    read -= read % rules.block
    lifetime = inf if rules.lifetime is None else rules.lifetime
    stores = [(each, lifetime) for each in path]
    if read < (rules.minimum or 1):
        return Outcome(stores=stores)
    return Outcome(read, entry.turn, stores=stores)


def explicit(prompt: Prompt, path: list[Prefix], rules: CacheRules, now: float) -> Outcome:
    """One object, up to the last mark, is paid for whole and rented for a fixed time."""
    marks = prompt.breakpoints()
    if not marks or (entry := path[max(marks)]).tokens < (rules.minimum or 1):
        return Outcome()
    if entry.expires > now:
        return Outcome(entry.tokens, entry.turn, stores=[(entry, 0)])  # a read does not renew it
    lifetime = HOUR if rules.lifetime is None else rules.lifetime
    rent = entry.tokens * lifetime / HOUR
    return Outcome(cached=entry.tokens, stores=[(entry, lifetime)], token_hours=rent)


def _valid_marks(prompt: Prompt, path: list[Prefix], rules: CacheRules) -> dict[int, bool]:
    """The marks that take effect. What the provider refuses is an error."""
    marks = prompt.breakpoints()
    if len(prompt.marks) > MOST_MARKS:
        raise ValueError(
            f"{len(prompt.marks)} breakpoints (marks, or cache_control); at most 4 are allowed."
        )
    long = list(marks.values())
    if any(long) and rules.long_lifetime is None:
        raise ValueError("long (or a marker's ttl) asks for a long lifetime; this model has none.")
    if rules.api != "openai" and long != sorted(long, reverse=True):
        raise ValueError("long (or a marker's ttl): long lifetimes must come before short ones.")
    return {mark: marks[mark] for mark in marks if path[mark].tokens >= (rules.minimum or 1)}


STYLES = {"breakpoints": breakpoints, "prefix": prefix, "explicit": explicit}
