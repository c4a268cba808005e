"""From a price card to the rates that a request pays."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from cachebill.prices.modifiers import MODIFIERS, modifier
from cachebill.prices.price import Price, UnpricedError
from cachebill.providers.cache_rules import rules_of
from cachebill.usage import BUCKETS, PARTS, Usage

Numbers = Any  # one number, or an array with one for each request
# Each thing that is charged for, and the field of a Price that holds its rate.
RATE_OF = {name: name for name in (*BUCKETS, *PARTS)}
RATE_OF |= {"uncached": "input", "searches": "search", "token_hours": "storage"}
_IN_WORDS = {
    "read": "cache reads",
    "write_long": "long-lifetime writes",
    "audio_input": "audio input",
    "audio_read": "cached audio",
    "audio_output": "audio output",
    "image_output": "generated pictures",
    "searches": "web searches",
    "token_hours": "storage",
}
NO_RATE = "{} has no rate for {}. Add it to a price table of your own."


def as_charged(price: Price, prompt: float, services: Mapping[str, str | None]) -> Price:
    """The card after the long-context tier that `prompt` reaches, and the services' factors."""
    inputs = reads = outputs = 1.0
    for tier in price.tiers:
        if prompt > tier.above:
            inputs, reads, outputs = tier.input, tier.read, tier.output
    for kind, value in services.items():
        factor, read_factor = modifier(price, kind, value)
        inputs, reads, outputs = inputs * factor, reads * read_factor, outputs * factor
    factors = {"uncached": inputs, "write": inputs, "read": reads, "output": outputs}
    rates: dict[str, Any] = {
        RATE_OF[name]: rate * factors[PARTS.get(name, name)]
        for name in (*BUCKETS, *PARTS)
        if (rate := getattr(price, RATE_OF[name])) is not None
    }
    return replace(price, **rates)


def tokens_and_rates(usage: Any, price: Any) -> tuple[SimpleNamespace, SimpleNamespace]:
    """Each count, with 0 for unreported, and its rate: NaN if it was used and is unknown."""
    if isinstance(usage, SimpleNamespace) and isinstance(price, SimpleNamespace):
        tokens = {name: np.fmax(getattr(usage, name), 0.0) for name in RATE_OF}
        return SimpleNamespace(**tokens), SimpleNamespace(**_bucket_rates(tokens, price))
    if not isinstance(usage, Usage):
        raise TypeError(
            f"cost needs a Usage, not a {type(usage).__name__}. For a response, pass "
            "cb.read_usage(response); for a run, call cb.bill(run)."
        )
    if not isinstance(price, Price):
        raise TypeError(f"cost needs a Price, not {price!r:.40}. Pass cb.price_of(model).")
    price = as_charged(price, usage.prompt, {kind: getattr(usage, kind) for kind in MODIFIERS})
    tokens = {name: getattr(usage, name, 0) or 0 for name in RATE_OF}
    if unknown := [words for _, words in unknown_rates(tokens, price)]:
        raise UnpricedError(NO_RATE.format(price.model, unknown[0]))
    rates = {name: float(rate) for name, rate in _bucket_rates(tokens, price).items()}
    return SimpleNamespace(**tokens), SimpleNamespace(**rates)


def unknown_rates(tokens: Mapping[str, Numbers], price: Any) -> Iterator[tuple[Numbers, str]]:
    """Which requests used something that has no rate, and what it was."""
    for name, words in _IN_WORDS.items():
        if (lacking := (tokens[name] > 0) & np.isnan(_rate(price, name))).any():
            yield lacking, words


def charges_for_writes(price: Price) -> bool:
    """Whether unreported writes cost extra. MiniMax's premium is only for those that it reports."""
    rules = rules_of(price.model, missing_ok=True)
    return price.write > price.input and not (rules and rules.free_writes)


def _bucket_rates(tokens: Mapping[str, Numbers], price: Any) -> dict[str, Numbers]:
    """A part with a rate of its own, such as long writes, moves its bucket's rate by its share."""
    # An unknown rate spoils the bill only when something was bought at it.
    listed = {name: np.where(tokens[name] > 0, _rate(price, name), 0.0) for name in RATE_OF}
    rates = dict(listed)
    for part, bucket in PARTS.items():
        if np.any(tokens[part]):
            share = tokens[part] / np.maximum(tokens[bucket], 1)
            rates[bucket] = rates[bucket] + share * (listed[part] - listed[bucket])
    return rates


def _rate(price: Any, name: str) -> Numbers:
    return np.asarray(getattr(price, RATE_OF[name]), dtype=float)
