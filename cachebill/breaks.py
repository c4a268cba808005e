"""Find the requests that lost cached tokens, the likely cause, and what it cost."""

from typing import Any

import numpy as np
import pandas as pd

from cachebill.billing import bill
from cachebill.evidence.patterns import patterns, signs
from cachebill.providers.cache_rules import rules_of
from cachebill.providers.model_names import family
from cachebill.runs import (
    Floats,
    Rows,
    counts,
    group_numbers,
    integers,
    or_zero,
    prompts,
    seconds_of,
    time_order,
)

# Where several fit, the first is given.
CAUSES = (
    "model switch",
    "compaction",
    "below the minimum",
    "caching never on",
    "idle past the lifetime",
    "changed prefix",
    "lookback overflow",
    "unknown",
)
_CHANGES = (
    *("prefix changed", "system changed", "tools changed", "thinking changed", "rewind"),
    *("system rebuild", "timestamp", "state change", "tools reordered", "keys reordered"),
    *("window slides", "insertion", "whitespace trimmed", "shared message mutated"),
)
# The values of the column `event` that are evidence of a cause.
EVENTS = {"compaction": "compaction", "idle gap": "idle past the lifetime"}
EVENTS |= dict.fromkeys(_CHANGES, "changed prefix")


def find_breaks(
    run: pd.DataFrame, tokens: int = 1024, share: float = 0.05, **pricing: Any
) -> pd.DataFrame:
    """The rows whose read falls short of what their thread's previous request left cached.

    A thread is one conversation. The read must fall short by more than `tokens`, and by more than
    `share` of what was left. `lost` is the shortfall, `cause` one of CAUSES, `pattern` what the
    counts show, and `extra_cost` the dollars paid beyond a hit. `pricing` takes `bill`'s options.
    """
    billed = bill(run, **pricing)
    return breaks_in(billed, history(billed), tokens, share)


def breaks_in(
    billed: pd.DataFrame, past: pd.DataFrame, tokens: int = 1024, share: float = 0.05
) -> pd.DataFrame:
    """`find_breaks` for a run that has just been billed, given its `history`."""
    lost = (past["left"] - past["read"]).to_numpy()
    broke = (lost > tokens) & (lost > share * past["left"].to_numpy())
    breaks, known = billed[broke], past[broke]
    # Bill each break as if it had hit, and alone: the row above it here is not its request before.
    hits = bill(as_hits(breaks, lost[broke]).assign(thread=np.arange(len(breaks))))
    return breaks.assign(
        lost=integers(lost[broke]),
        cause=pd.array(causes(known), dtype="str"),
        pattern=patterns(past, known),
        extra_cost=breaks["cost"].to_numpy() - hits["cost"].to_numpy(),
    )


def history(billed: pd.DataFrame) -> pd.DataFrame:
    """Each request as reported, beside the one before it. The index is the row's position."""
    reported = {
        name: counts(billed, f"reported_{name}") for name in ("read", "write", "write_long")
    }
    past = _rules(billed["model"]).assign(**reported)
    past["prompt"], past["blocks"] = prompts(billed), counts(billed, "blocks")
    past["event"] = None
    if "event" in billed:
        logged = billed["event"].notna().to_numpy()
        past.loc[logged, "event"] = billed["event"][logged].map(EVENTS).to_numpy()
    order, threads = time_order(billed), pd.factorize(np.asarray(billed["thread"]))[0]
    past["previous"] = previous = _previous_rows(billed, order, threads)
    # Each model has a cache of its own, even within one thread.
    cache = group_numbers(past.assign(thread=threads), ["thread", "model"])

    def before(column: Any) -> Floats:
        return np.where(previous >= 0, np.asarray(column, dtype=float)[previous], np.nan)

    def ever(flags: "pd.Series[bool]") -> "pd.Series[bool]":
        return flags.groupby(cache, sort=False).transform("any")

    # A request leaves its read and its write cached. But some logs say 0 for a write that nobody
    # counted, and then we take the whole prompt to be cached.
    ever_read, ever_wrote = ever(past["read"] > 0), ever(past["write"] > 0)
    write_count_trusted = past["write"].notna() & (ever_wrote | (ever_read & past["needs_marks"]))
    leaves = (past["read"] + past["write"]).where(write_count_trusted, past["prompt"])
    past["left"] = before(leaves)
    past["cache_used"] = ever_read | ever_wrote | ever(past["write"].isna())
    past["prompt_before"], past["family_before"] = before(past["prompt"]), before(past["family"])
    seconds = seconds_of(billed)
    past["idle"] = seconds - before(seconds)
    bought_long = before(_latest_write_was_long(past, order, cache)) == 1
    past["lasts"] = past["long_lifetime"].where(bought_long, past["lifetime"])
    return past.assign(**signs(billed, previous, order))


def causes(past: pd.DataFrame) -> Any:
    """For each row of a history, what would explain a break there."""
    shorter = np.fmin(past["prompt"], past["prompt_before"])
    shrank = past["prompt"] < past["prompt_before"]  # so it was not appended to
    evidence = {
        "model switch": (past["family"] - past["family_before"]).abs() > 0,
        "compaction": past["event"] == "compaction",
        "below the minimum": (shorter < past["minimum"]) & (past["read"] == 0),
        # An automatic cache cannot be off, so its silence is no evidence.
        "caching never on": ~past["cache_used"] & ~past["automatic"],
        "idle past the lifetime": (past["idle"] >= past["lasts"])
        | (past["event"] == "idle past the lifetime"),
        "changed prefix": (past["event"] == "changed prefix") | shrank,
        "lookback overflow": past["blocks"] >= past["lookback"],
    }
    return np.select(list(evidence.values()), list(evidence), default="unknown")


def as_hits(billed: pd.DataFrame, lost: Floats) -> pd.DataFrame:
    """The same requests had they read `lost` more tokens, as far as their prompts go."""
    write, uncached = or_zero(counts(billed, "write")), counts(billed, "uncached")
    from_write = np.minimum(lost, write)
    text = or_zero(uncached) - or_zero(counts(billed, "audio_input"))
    from_uncached = np.minimum(lost - from_write, text)
    still_written = 1 - from_write / np.maximum(write, 1)
    # Without the fingerprint, `bill` keeps these counts and does not restore the reported ones.
    return billed.drop(columns="fingerprint").assign(
        read=counts(billed, "read") + from_write + from_uncached,
        write=counts(billed, "write") - from_write,
        write_long=np.round(counts(billed, "write_long") * still_written),
        uncached=uncached - from_uncached,
    )


def _latest_write_was_long(past: pd.DataFrame, order: Rows, cache: Rows) -> Floats:
    """1 or 0 at each row, going by the last request so far that wrote to the same cache."""
    long = np.where(past["write"] > 0, past["write_long"] > 0, np.nan)
    long[order] = pd.Series(long[order]).groupby(cache[order], sort=False).ffill()
    return long


def _previous_rows(run: pd.DataFrame, order: Rows, threads: Rows) -> Rows:
    """For each row, the position of the one before it in its thread, or -1."""
    previous = np.empty_like(order)
    previous[order] = pd.Series(order).groupby(threads[order], sort=False).shift(fill_value=-1)
    previous[threads < 0] = -1  # its conversation is not known
    if "follows" in run and (forks := run["follows"].notna().to_numpy()).any():
        # A fork goes on from the last request that it replays, in another thread.
        followed = order[run["request"].isin(run["follows"][forks]).to_numpy()[order]]
        row_of = pd.Series(followed).groupby(run["request"].to_numpy()[followed]).last()
        previous[forks] = run["follows"][forks].map(row_of).fillna(-1)
        place = np.argsort(order)  # a row that claims to follow a later one follows none
        previous[place[previous] >= place] = -1
    return previous


def _rules(models: "pd.Series[Any]") -> pd.DataFrame:
    """The cache rules of each row's model, with NaN for what is unknown."""
    numbers, known = pd.factorize(np.asarray(models))
    names = np.array([*known, None])  # a missing model's number is -1
    rules = [rules_of(str(name), missing_ok=True) for name in names]
    figures = ["minimum", "lifetime", "long_lifetime", "lookback", "block"]
    table = pd.DataFrame(
        {f: [getattr(one, f, None) for one in rules] for f in figures}, dtype=float
    )
    styles = pd.Series([getattr(one, "style", "") for one in rules], dtype=object)
    table["automatic"], table["needs_marks"] = styles == "prefix", styles == "breakpoints"
    families = pd.Series([family(str(name)) for name in names], dtype=object)
    table["family"] = np.where(pd.isna(names), np.nan, families.factorize()[0])
    return table.take(numbers).reset_index(names="model")
