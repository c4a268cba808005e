"""The same requests, made another way: counts that can be changed, at the rates that were paid."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Self

import numpy as np

from cachebill.analysis.study import Study
from cachebill.formula import MILLION
from cachebill.prices.matching import price_cards
from cachebill.runs import Flags, Floats, counts

_RATES = ("read", "write", "write_long", "input", "output")
READ, WRITE, LONG, UNCACHED, OUTPUT = range(5)
UNREAD = slice(WRITE, OUTPUT)


@dataclass(frozen=True)
class Plan:
    """Each prompt is its `head`, the history that it `kept` of the one before, and what is `new`.

    The first prompt of a conversation is all head.
    """

    study: Study
    tokens: Floats  # a row for each of _RATES, a column for each request
    rates: Floats  # dollars a token; 0 for a request that is unpriced or not counted
    head: Floats
    kept: Floats  # a share: 1 while the agent only appends, 0 after a compaction
    new: Floats
    summaries: float = 0  # dollars for the calls that this plan adds

    @classmethod
    def of(cls, study: Study) -> Self:
        billed, past = study.whole, study.past
        names = ("read", "write", "write_long", "uncached", "output")
        tokens = np.nan_to_num([counts(billed, name) for name in names])
        tokens[WRITE] -= tokens[LONG]
        card = price_cards(billed, past["prompt"].to_numpy())
        has_rates = study.priced & ~np.isnan(card.input)  # some are billed at their log's own cost
        rates = np.where(has_rates, [getattr(card, name) for name in _RATES], 0) / MILLION
        prompt = past["prompt"].groupby(past["first"]).ffill().fillna(0)
        head = prompt.groupby(past["first"]).cummin().to_numpy()
        body, previous = prompt.to_numpy() - head, past["previous"].to_numpy()
        before = np.where((previous >= 0) & (past["event"] != "compaction"), body[previous], 0)
        kept = share(np.minimum(body, before), before)
        return cls(study, tokens, rates, head, kept, body - np.minimum(body, before))

    @property
    def dollars(self) -> Floats:
        """By rate and request. A rate that is unknown matters only where it is used."""
        return np.where(self.tokens > 0, self.tokens * self.rates, 0)

    @cached_property
    def cost(self) -> float:
        return float(self.dollars.sum()) + self.summaries

    @property
    def first(self) -> Flags:
        first: Flags = self.study.past["previous"].to_numpy() < 0
        return first

    def with_hits(self, lost: Floats) -> Self:
        """Had each request read `lost` more tokens, as far as its prompt goes."""
        tokens = self.tokens.copy()
        for kinds in (slice(WRITE, UNCACHED), slice(UNCACHED, OUTPUT)):
            moved = np.minimum(lost, paid := tokens[kinds].sum(axis=0))
            tokens[kinds] *= 1 - share(moved, paid)
            tokens[READ] += moved
            lost = lost - moved
        return replace(self, tokens=tokens)

    def moved(self, rows: Flags, source: int, target: int) -> Self:
        """Had these rows paid the rate `target` for what they bought at `source`."""
        tokens = self.tokens.copy()
        tokens[target] += tokens[source] * rows
        tokens[source] *= ~rows
        return replace(self, tokens=tokens)

    def lifetimes(self) -> dict[str, Self]:
        """Every write at the short lifetime, and at the long one, on the models that sell both."""
        study, past = self.study, self.study.past
        choice = (past["long_lifetime"].notna() & study.whole["write"].notna()).to_numpy()
        if not (choice & study.priced).any() or (past["idle"].isna().all() and not all(self.first)):
            return {}
        # What was read after a pause that only the long lifetime bridges is written again.
        expired = past["idle"].between(past["lifetime"], past["lasts"], inclusive="left")
        short = self.moved(choice & expired.to_numpy(), READ, WRITE).moved(choice, LONG, WRITE)
        idle = study.breaks["lost"][study.breaks["cause"] == "idle past the lifetime"]
        bridged = study.on_breaks(idle) * (choice & (past["idle"] < past["long_lifetime"]))
        long = self.with_hits(bridged.to_numpy()).moved(choice, WRITE, LONG)
        return {"short lifetime": short, "long lifetime": long}

    def split(self) -> tuple[Floats, Floats]:
        """Each request's input tokens by rate: those that it held already, and those that enter."""
        inputs = self.tokens[:OUTPUT]
        entering = np.where(self.first, self.head, self.new)
        unread = inputs[UNREAD].sum(axis=0)
        # What enters stands last in the prompt, so it is the first to go unread.
        fresh = inputs * share(np.minimum(entering, unread), unread)
        fresh[READ] = np.minimum(np.maximum(entering - unread, 0), inputs[READ])
        return inputs - fresh, fresh

    def resized(self, head: Floats, new: Floats, limit: float = inf, summary: float = 0) -> Self:
        """With another head and other growth, and a summary whenever the context passes `limit`."""
        previous = self.study.past["previous"].to_numpy()
        room = np.maximum(limit - head, 3 * summary)  # under a huge head it would never stop
        bodies, summarised = [0.0] * (len(new) + 1), np.zeros(len(new))
        columns = (previous.tolist(), self.kept.tolist(), new.tolist(), room.tolist())
        for row, (before, kept, grown, most) in enumerate(zip(*columns, strict=True)):
            body = bodies[before] * kept
            if body > most:
                summarised[row], body = body + head[row], summary
            bodies[row] = body + grown
        held, fresh = self.split()
        held_before = held.sum(axis=0)
        size = np.where(self.first, 0, head + bodies[:-1] - new - summary * (summarised > 0))
        fresh *= share(np.where(self.first, head, new), fresh.sum(axis=0))
        tokens = np.vstack([held * share(size, held_before) + fresh, self.tokens[OUTPUT]])

        # The summary's call is sent the old context, and its text is paid as output and as input.
        def rate(part: Floats) -> Floats:
            return share(np.nansum(part * self.rates[:OUTPUT], axis=0), part.sum(axis=0))

        each = summary * (self.rates[OUTPUT] + np.maximum(rate(fresh), self.rates[UNCACHED]))
        calls = (summarised * rate(held) + each * (summarised > 0)).sum()
        return replace(self, tokens=tokens, head=head, new=new, summaries=self.summaries + calls)


def share(part: Floats, whole: Floats) -> Floats:
    """`part / whole`, and 0 where there is no whole."""
    result: Floats = np.divide(part, whole, out=np.zeros(np.shape(part)), where=whole > 0)
    return result
