"""What one request reads and stores, under each style of cache."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import repeat
from math import inf
from typing import NamedTuple

from cachebill.prompts.cache import EMPTY, Cache
from cachebill.prompts.workload import Prompt
from cachebill.providers.cache_rules import CacheRules

MOST_MARKS = 4
HOUR = 3600
Path = list[int]  # a prompt's prefixes in the cache; the longer the prefix, the higher its number


class Outcome(NamedTuple):
    """The counts run from the prompt's start: read up to here, cached up to there."""

    read: int = 0
    read_from: int | None = None  # the turn that stored what was read
    cached_long: int = 0
    cached: int = 0
    stores: Sequence[tuple[int, float]] = ()  # with lifetimes, shortest prefix first
    token_hours: float = 0


def breakpoints(cache: Cache, prompt: Prompt, path: Path, rules: CacheRules, now: float) -> Outcome:
    """Entries are stored only at marks, and found only by looking back from a mark."""
    marks = {path[index]: long for index, long in _allowed_marks(prompt, rules).items()}
    marks = {mark: marks[mark] for mark in marks if cache.tokens[mark] >= (rules.minimum or 1)}
    hit = max((_look_back(cache, mark, rules, now) for mark in marks), default=EMPTY)

    short = inf if rules.lifetime is None else rules.lifetime
    bought = {mark: (rules.long_lifetime or 0) if long else short for mark, long in marks.items()}
    lifetimes = dict(bought)
    # A read renews entries free, but buys no longer lifetime than was paid for.
    for entry in {hit, *(mark for mark in marks if mark < hit)} - {EMPTY}:
        paid = cache.lifetime[entry if cache.expires[entry] > now else hit]
        lifetimes[entry] = min(paid, bought.get(entry, short)) if rules.api == "openai" else paid
    return Outcome(
        read=cache.tokens[hit],
        read_from=cache.turn[hit] or None,
        cached_long=max((cache.tokens[mark] for mark in marks if marks[mark]), default=0),
        cached=max((cache.tokens[mark] for mark in marks), default=0),
        stores=sorted(lifetimes.items()),
    )


def prefix(cache: Cache, prompt: Prompt, path: Path, rules: CacheRules, now: float) -> Outcome:
    """Everything is stored, and the longest shared start is read, in whole blocks."""
    # A prefix never outlives a shorter one, so the live ones come first.
    end = bisect_left(path, True, key=lambda each: cache.expires[each] <= now)
    read, entry = cache.tokens[path[-1]], path[-1]
    if end < len(path):
        # A block of text that has changed is still read up to its first changed character.
        read, entry = cache.closest(cache.parent[path[end]], prompt.blocks[end], now)
    read -= read % rules.block
    stores = list(zip(path, repeat(inf if rules.lifetime is None else rules.lifetime)))
    if read < (rules.minimum or 1):
        return Outcome(stores=stores)
    return Outcome(read, cache.turn[entry], stores=stores)


def explicit(cache: Cache, prompt: Prompt, path: Path, rules: CacheRules, now: float) -> Outcome:
    """One object, up to the last mark, is paid for whole and rented for a fixed time."""
    entry = max((path[index] for index in prompt.breakpoints()), default=EMPTY)
    if (tokens := cache.tokens[entry]) < (rules.minimum or 1):
        return Outcome()
    if cache.expires[entry] > now:
        return Outcome(tokens, cache.turn[entry], stores=[(entry, 0)])  # a read does not renew it
    lifetime = HOUR if rules.lifetime is None else rules.lifetime
    return Outcome(cached=tokens, stores=[(entry, lifetime)], token_hours=tokens * lifetime / HOUR)


def _look_back(cache: Cache, mark: int, rules: CacheRules, now: float) -> int:
    """The longest live entry within reach of a mark."""
    reach = cache.position[mark] - (rules.lookback or inf)
    while mark != EMPTY and cache.position[mark] > reach:
        if cache.expires[mark] > now:
            return mark
        mark = cache.parent[mark]
    return EMPTY


def _allowed_marks(prompt: Prompt, rules: CacheRules) -> dict[int, bool]:
    """The prompt's breakpoints. What the provider refuses is an error."""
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
    return marks


STYLES = {"breakpoints": breakpoints, "prefix": prefix, "explicit": explicit}
