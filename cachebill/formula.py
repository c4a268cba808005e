"""The cost formula: U·input + W·write + R·read + O·output."""

from dataclasses import dataclass, field
from math import isnan

import numpy as np

from cachebill.prices.lookup import TableSource, price_of
from cachebill.prices.price import Price, UnpricedError
from cachebill.prices.rates import Numbers, Rates, rates_for
from cachebill.providers.cache_rules import rules_of
from cachebill.usage import Usage

MILLION = 1_000_000
UNKNOWN_RATE = "{} has no rate for {}. Add it to a price table of your own."
RATE_NAMES = {
    "write": "long-lifetime writes",
    "read": "cache reads",
    "fees": "web searches or storage",
}


@dataclass(frozen=True)
class Cost:
    """Dollars for each bucket."""

    uncached: Numbers
    write: Numbers
    read: Numbers
    output: Numbers
    fees: Numbers
    notes: tuple[str, ...] = field(default=(), repr=False)

    @property
    def total(self) -> Numbers:
        return self.uncached + self.write + self.read + self.output + self.fees


def charge(
    uncached: Numbers,
    write: Numbers,
    write_long: Numbers,
    read: Numbers,
    output: Numbers,
    searches: Numbers,
    rates: Rates,
    token_hours: Numbers = 0,
) -> Cost:
    """The formula, for one request or for arrays of a million."""
    write_short = write - write_long
    return Cost(
        uncached=uncached * rates.input / MILLION,
        write=(write_short * rates.write + _if_used(write_long, rates.write_long)) / MILLION,
        read=_if_used(read, rates.read) / MILLION,
        output=output * rates.output / MILLION,
        fees=_if_used(searches, rates.search) / 1000
        + _if_used(token_hours, rates.storage) / MILLION,
    )


def cost(usage: Usage, price: Price, prices: TableSource = None) -> Cost:
    """What one request costs. `prices` is searched for any second model that took part in it."""
    parts = []
    for one in usage.passes or [usage]:
        card = price
        if one.model and one.model != usage.model:
            card = price_of(one.model, on=price.on, prices=prices)
        rates = rates_for(
            card, one.prompt, service_tier=one.service_tier, speed=one.speed, geo=one.geo
        )
        write, read, output = one.write or 0, one.read or 0, one.output or 0
        part = charge(one.uncached, write, one.write_long, read, output, one.searches, rates)
        for bucket, name in RATE_NAMES.items():
            if isnan(getattr(part, bucket)):
                raise UnpricedError(UNKNOWN_RATE.format(card.model, name))
        parts.append([part.uncached, part.write, part.read, part.output, part.fees])

    notes = usage.notes
    if usage.write is None and charges_for_writes(price):
        notes += ("Writes are unreported, so unread input is at the input price: a lower bound.",)
    if usage.output is None:
        notes += ("Output is unreported and left out: a lower bound.",)
    uncached, write, read, output, fees = np.sum(parts, axis=0).tolist()
    return Cost(uncached, write, read, output, fees, notes)


def charges_for_writes(price: Price) -> bool:
    """Whether unreported writes cost extra. MiniMax's premium is only for those that it reports."""
    rules = rules_of(price.model, missing_ok=True)
    return price.write > price.input and not (rules and rules.free_writes)


def _if_used(count: Numbers, rate: Numbers) -> Numbers:
    """An unknown rate spoils the bill only when something was bought at it."""
    return np.where(count > 0, count * rate, 0.0)
