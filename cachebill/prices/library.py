"""Rates from the genai-prices library, offline, guarded where it would be silently wrong."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any

from genai_prices import Usage, calc_price
from genai_prices.data import providers
from genai_prices.types import ModelInfo, Provider, TimeOfDateConstraint

from cachebill.prices.price import Price, Tier
from cachebill.providers.model_names import family, spelling

_OPENAI_LONG_WRITE = 2.5  # times input; the library would bill 12-hour writes as 30-minute ones


def look_up(model: str, provider: str | None, when: datetime) -> Price | None:
    if not (found := _find(model, provider)):
        return None
    seller, info = found
    card = info.get_prices(when)
    if card.input_mtok is None or card.output_mtok is None:
        return None
    plain, read, write, write_long, output = (
        _rate(getattr(card, f"{name}_mtok"))
        for name in ("input", "cache_read", "cache_write", "cache_write_1h", "output")
    )
    assert plain is not None and output is not None
    if write and write_long is None and seller.id in ("openai", "azure"):
        write_long = plain * _OPENAI_LONG_WRITE
    sides = (card.input_mtok, card.cache_read_mtok, card.output_mtok)
    starts = sorted({tier.start for side in sides for tier in getattr(side, "tiers", ())})
    periods = info.prices if isinstance(info.prices, list) else []
    return Price(
        model=info.id,
        provider=seller.id,
        input=plain,
        read=read,
        write=plain if write is None else write,
        write_long=write_long,
        output=output,
        tiers=tuple(Tier(start, *(_factor(side, start) for side in sides)) for start in starts),
        search=_rate(card.web_searches_kcount),
        source="genai-prices",
        row=f"genai-prices, {seller.id}",
        hourly=any(isinstance(period.constraint, TimeOfDateConstraint) for period in periods),
    )


def known_names() -> set[str]:
    return {model.id for provider in providers for model in provider.models if "/" not in model.id}


@cache
def _find(model: str, provider: str | None) -> tuple[Provider, ModelInfo] | None:
    if provider is None and spelling(model.rpartition("/")[2]).startswith("glm-"):
        provider = "zai"  # left to itself, the library picks prices converted from yuan
    for name in dict.fromkeys([model, model.rpartition("/")[2], spelling(model), family(model)]):
        try:
            found = calc_price(Usage(), name, provider_id=provider)
        except LookupError:
            continue
        # The library also matches by prefix, which would bill `x-mini` as `x`.
        exact = {found.model.id, *_literals(found.model.match)}
        if family(name) in map(family, exact) or not found.model.is_match(f"{name}-other"):
            return found.provider, found.model
    return None


def _literals(clause: Any) -> Iterator[str]:
    for inner in getattr(clause, "or_", ()):
        yield from _literals(inner)
    for kind in ("equals", "starts_with", "contains"):
        if hasattr(clause, kind):
            yield getattr(clause, kind)


def _rate(rate: Any) -> float | None:
    return None if rate is None else float(getattr(rate, "base", rate))


def _factor(rate: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
    return float(reached[-1] / rate.base) if reached and rate.base else 1.0
