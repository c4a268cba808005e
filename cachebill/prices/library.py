"""Rates from the genai-prices library, offline, guarded where it would be silently wrong."""

from collections.abc import Iterator
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from genai_prices import Usage, calc_price
from genai_prices.data import providers
from genai_prices.types import ModelInfo, Provider, StartDateConstraint

from cachebill.prices.price import Price, Tier
from cachebill.providers.model_names import family, plain, premium_region_of, spelling

_UNITS = {
    "input": "input_mtok",
    "read": "cache_read_mtok",
    "write": "cache_write_mtok",
    "write_long": "cache_write_1h_mtok",
    "output": "output_mtok",
    "audio_input": "input_audio_mtok",
    "audio_read": "cache_audio_read_mtok",
    "audio_output": "output_audio_mtok",
    "image_output": "output_image_mtok",
    "search": "web_searches_kcount",
}
_FILE_SEARCH = "storage_searches_kcount"  # a tool that most requests do not use
_OPENAI_LONG_WRITE = 2.5  # times input; the library would bill 12-hour writes as 30-minute ones
_SELLERS = {plain(provider.id): provider for provider in providers}


def look_up(model: str, provider: str | None, when: datetime) -> Price | None:
    """The price that `provider` itself lists for the model, or with None its maker's."""
    if not (found := _find(model, provider)):
        return None
    seller, info = found
    if seller.id == "deepseek" and info.id.startswith(("deepseek-v4", "deepseek-flash")):
        return _deepseek(seller, info, when)
    return _card(seller, info, when)


def known_names() -> set[str]:
    return {model.id for provider in providers for model in provider.models if "/" not in model.id}


def _card(seller: Provider, info: ModelInfo, when: datetime) -> Price | None:
    listed = {unit: rate for unit, rate in vars(info.get_prices(when)).items() if rate is not None}
    rates: dict[str, Any] = {
        name: float(getattr(listed[unit], "base", listed[unit]))
        for name, unit in _UNITS.items()
        if unit in listed
    }
    if "input" not in rates or "output" not in rates:
        return None
    sides = [listed.get(_UNITS[side]) for side in ("input", "read", "output")]
    starts = sorted({tier.start for side in sides for tier in getattr(side, "tiers", ())})
    periods = info.prices if isinstance(info.prices, list) else []
    others = sorted(listed.keys() - {*_UNITS.values(), _FILE_SEARCH})
    return Price(
        model=info.id,
        provider=seller.id,
        region=premium_region_of(info.id),
        **_implied_rates(seller.id, info.id, rates) | rates,
        tiers=tuple(Tier(start, *(_factor(side, start) for side in sides)) for start in starts),
        source="genai-prices",
        row=f"genai-prices, {seller.id}",
        hourly=any(not isinstance(p.constraint, StartDateConstraint | None) for p in periods),
        doubt=f"{info.id} has rates that are not applied: {', '.join(others)}." if others else "",
    )


def _implied_rates(seller: str, model: str, rates: dict[str, Any]) -> dict[str, Any]:
    """The rates that hold where the library lists none."""
    implied = {"read": None, "write": rates["input"]}
    if rates.get("write") and seller in ("openai", "azure"):
        implied["write_long"] = rates["input"] * _OPENAI_LONG_WRITE
    if seller == "google" and model.startswith("gemini") and "audio_input" not in rates:
        # Google names a rate for audio only where it differs from that for text.
        implied |= {"audio_input": rates["input"], "audio_read": rates.get("read")}
    if model.endswith(("-tts", "-tts-preview")):
        implied["audio_output"] = rates["output"]
    if model.startswith("gpt-image"):
        implied["image_output"] = rates["output"]
    return implied


def _deepseek(seller: Provider, info: ModelInfo, when: datetime) -> Price | None:
    """The library applies today's peak rates to every day, weekends and the past included."""
    day = when.date()
    card, off_peak = _card(seller, info, when), _card(seller, info, when.replace(hour=12))
    if day < date(2026, 8, 17) or (day >= date(2026, 8, 23) and day.weekday() >= 5):
        return off_peak
    if off_peak and card != off_peak and day < date(2026, 9, 10):  # Flash was dearer until then
        return off_peak.times(2)
    return card


@lru_cache(maxsize=4096)
def _find(model: str, provider: str | None) -> tuple[Provider, ModelInfo] | None:
    if provider is None and spelling(model).startswith("glm-"):
        provider = "zai"  # left to itself, the library picks prices converted from yuan
    if provider and provider not in _SELLERS:  # it would take my-openai-proxy for OpenAI
        return None
    seller = _SELLERS[provider] if provider else None
    parts = model.split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    for name in dict.fromkeys([*tails, spelling(model), family(model)]):
        try:
            found = calc_price(Usage(), name, provider_id=seller.id if seller else None)
        except LookupError:
            continue
        # The library also matches by prefix, which would bill `x-mini` as `x`.
        spelled = map(family, {found.model.id, *_literals(found.model.match)})
        exact = family(name) in spelled or not found.model.is_match(f"{name}-other")
        # And it fills a reseller's gaps with the maker's prices.
        if exact and any(found.model is own for own in found.provider.models):
            return found.provider, found.model
    if seller is None:
        return None
    alike = [info for info in seller.models if spelling(info.id) == spelling(model)]
    return (seller, alike[0]) if len(alike) == 1 else None


def _literals(clause: Any) -> Iterator[str]:
    for inner in getattr(clause, "or_", ()):
        yield from _literals(inner)
    for kind in ("equals", "starts_with", "contains"):
        if hasattr(clause, kind):
            yield getattr(clause, kind)


def _factor(rate: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
    return float(reached[-1] / rate.base) if reached and rate.base else 1.0
