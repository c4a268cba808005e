"""Find the requests that lost cached tokens, the likely cause, and what it cost."""

import re
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from cachebill.billing import bill
from cachebill.providers.cache_rules import rules_of
from cachebill.providers.model_names import family
from cachebill.runs import (
    Flags,
    Floats,
    anywhere,
    counts,
    integers,
    labels,
    previous_rows,
    prompts,
    times_of,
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
_CHANGE = "chang|rebuil|rewind|timestamp|edit|reorder|window"  # in the name of a logged event


def find_breaks(
    run: pd.DataFrame, tokens: int = 1024, share: float = 0.05, **pricing: Any
) -> pd.DataFrame:
    """The rows whose read falls short of what their thread's previous request left cached.

    It must fall short by more than `tokens`, and by more than `share` of what was left. `lost` is
    the shortfall, `cause` one of CAUSES, and `extra_cost` the dollars paid beyond a hit.
    `pricing` takes the options of `bill`: model, on, price, prices and minimum.
    """
    history = History(run)
    expected = history.before(history.left_cached())
    lost = expected - history.read
    broke = (lost > tokens) & (lost > share * expected)
    breaks = settled = run[broke]
    if "cost" not in run and np.isnan(history.write[broke]).any():
        settled = bill(run, **pricing)[broke]  # inferring a write takes the whole thread
    return breaks.assign(
        lost=integers(lost[broke]),
        cause=pd.array(np.array(CAUSES, dtype=object)[history.causes()[broke]], dtype="str"),
        extra_cost=_extra_cost(settled, lost[broke], pricing),
    )


def as_hits(billed: pd.DataFrame, lost: Floats) -> pd.DataFrame:
    """The same requests had they read `lost` more tokens, as far as their prompts go."""
    write, uncached = np.nan_to_num(counts(billed, "write")), counts(billed, "uncached")
    from_write = np.minimum(lost, write)
    from_uncached = np.minimum(lost - from_write, np.nan_to_num(uncached))
    still_written = 1 - from_write / np.maximum(write, 1)
    return billed.assign(
        read=counts(billed, "read") + from_write + from_uncached,
        write=counts(billed, "write") - from_write,
        write_long=np.round(counts(billed, "write_long") * still_written),
        uncached=uncached - from_uncached,
    )


def _extra_cost(breaks: pd.DataFrame, lost: Floats, pricing: dict[str, Any]) -> Floats:
    # Each in a thread of its own: the break above it here is not the request before it.
    paid = bill(breaks.assign(thread=np.arange(len(breaks))), **pricing)
    as_counted: dict[str, Any] = pricing | {"minimum": False}
    hit = bill(as_hits(paid, lost), **as_counted)
    cost: Floats = paid["cost"].to_numpy(float)
    if "cost" in breaks and not pricing:  # billed with options that we were not given
        cost = np.where(
            np.isclose(cost, breaks["cost"].to_numpy(float, na_value=np.nan)), cost, np.nan
        )
    return np.asarray(cost - hit["cost"].to_numpy(float), dtype=np.float64)


class History:
    """Each request beside the one before it in its thread, as arrays."""

    def __init__(self, run: pd.DataFrame) -> None:
        self.run, self.prompt = run, prompts(run)
        self.read, self.write = counts(run, "read"), counts(run, "write")
        self.threads = labels(run, "thread")[0]
        self.models, self.names = labels(run, "model")
        self.rules = [name and rules_of(str(name), missing_ok=True) for name in self.names]
        self.inferred = np.array(run.get("inferred", np.zeros(len(run))), dtype=bool)
        self.previous = previous_rows(run)
        if "follows" in run and (forks := np.flatnonzero(run["follows"].notna())).size:
            # A fork goes on from the last request that it replays, in another thread.
            parents = run["follows"].iloc[forks]
            rows = np.flatnonzero(run["request"].isin(parents))
            where = dict(zip(run["request"].iloc[rows], rows, strict=True))
            self.previous[forks] = [where.get(parent, -1) for parent in parents]

    def before(self, values: npt.NDArray[Any]) -> Floats:
        return np.where(self.previous >= 0, values[self.previous], np.nan)

    def rule(self, name: str) -> Floats:
        """One figure of each row's cache rules; NaN where it is unknown."""
        return np.array([getattr(one, name, None) for one in self.rules], dtype=float)[self.models]

    def left_cached(self) -> Floats:
        """Read plus write where the model's writes are known, and otherwise the whole prompt."""
        wrote = self.write > 0
        reported = anywhere(wrote & ~self.inferred, self.models)
        # Where a rule found nothing to write, the request counts as it did before the rule.
        too_short = ~wrote & ((self.read == 0) | (self.prompt < self.rule("minimum")))
        known = np.where(self.inferred, anywhere(wrote, self.models) & ~too_short, reported)
        return np.where(known & ~np.isnan(self.write), self.read + self.write, self.prompt)

    def idle(self) -> Floats:
        """Seconds since the request before."""
        times = times_of(self.run).dt.tz_localize(None).to_numpy("datetime64[us]")
        seconds: Floats = (times - np.datetime64(0, "us")) / np.timedelta64(1, "s")
        if "seconds" in self.run and np.isnan(seconds).all():
            seconds = self.run["seconds"].to_numpy(float, na_value=np.nan)
        return seconds - self.before(seconds)

    def lifetime(self) -> Floats:
        """How long the cache was due to last, going by the thread's latest write."""
        long = np.where(self.write > 0, counts(self.run, "write_long") > 0, np.nan)
        latest = pd.Series(long).groupby(self.threads).ffill().to_numpy()
        return np.where(self.before(latest) == 1, self.rule("long_lifetime"), self.rule("lifetime"))

    def causes(self) -> npt.NDArray[np.intp]:
        """For each row, the position in CAUSES of what would explain a break there."""
        codes, events = labels(self.run, "event")

        def logged(pattern: str) -> Flags:
            return np.array([bool(re.search(pattern, str(name))) for name in events])[codes]

        families = np.unique([family(str(name)) for name in self.names], return_inverse=True)[1]
        model = np.where(self.models > 0, families[self.models], np.nan)
        # A thread that writes and never reads has its cache on; so has one whose writes are hidden.
        cached = (self.read > 0) | (self.write != 0)
        # An automatic cache cannot be off, so its silence is no evidence.
        automatic = np.array([getattr(one, "style", "") == "prefix" for one in self.rules])
        earlier = self.before(self.prompt)
        evidence = [
            np.abs(model - self.before(model)) > 0,
            logged("compact"),
            (np.fmin(self.prompt, earlier) < self.rule("minimum")) & (self.read == 0),
            ~anywhere(cached, self.threads) & ~automatic[self.models],
            (self.idle() > self.lifetime()) | logged("idle"),
            logged(_CHANGE) | (self.prompt < earlier),  # a prompt that shrank was not appended to
            counts(self.run, "blocks") >= self.rule("lookback"),
        ]
        return np.select(evidence, list(range(len(evidence))), default=len(evidence))
