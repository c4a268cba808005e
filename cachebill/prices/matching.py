"""Find each request's price card, looking each model up once a day."""

from contextlib import suppress
from datetime import datetime
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cachebill.prices.lookup import Table, as_table, price_of
from cachebill.prices.modifiers import MODIFIERS, modifier
from cachebill.prices.options import COLUMN, Options, parse
from cachebill.prices.price import Price, UnpricedError
from cachebill.prices.rates import RATE_OF, as_charged, charges_for_writes
from cachebill.providers.cache_rules import rules_of
from cachebill.providers.model_names import family
from cachebill.runs import Floats, Rows, group_numbers

NO_MODEL = "The run names no model. Pass model= or price=."
_LABELS = ("provider", "model", *MODIFIERS)
_CARD_FIELDS = {
    float: (*RATE_OF.values(), "minimum"),
    bool: ("other_model", "keeps_long_writes", "write_premium", "can_be_off"),
    object: ("model", "row", "doubt", "unpriced"),
}


class Match(NamedTuple):
    price: Price | None = None
    services: tuple[tuple[str, str], ...] = ()
    unpriced: str | None = None  # why there is no price
    other_model: bool = False  # billed as another model than the one that ran
    minimum: int = 0  # the minimum length, where it is to be applied
    keeps_long_writes: bool = True


def price_cards(run: pd.DataFrame, prompt: Floats) -> SimpleNamespace:
    """The rates of each request's card, and what `bill` must know of its model, as columns."""
    numbers, matches = matches_of(run)
    if "summed" in run:  # a row that adds up many requests is not one long prompt
        prompt = np.where(run["summed"].to_numpy(bool, na_value=False), 0, prompt)
    # Requests that pass the same long-context thresholds pay the same rates.
    steps = sorted({tier.above for match in matches if match.price for tier in match.price.tiers})
    passed = np.searchsorted(steps, prompt)
    same, _ = pd.factorize(numbers * (len(steps) + 1) + passed)
    cards = [_card(matches[numbers[row]], prompt[row]) for row in _first_rows(same)]
    columns = {
        name: np.array([card.get(name) for card in cards], kind)[same]
        for kind, names in _CARD_FIELDS.items()
        for name in names
    }
    return SimpleNamespace(**columns)


def _card(match: Match, prompt: float) -> dict[str, Any]:
    if match.price is None:
        return match._asdict()
    price, rules = match.price, rules_of(match.price.model, missing_ok=True)
    card = vars(as_charged(price, prompt, dict(match.services))) | match._asdict()
    return card | {
        "row": f"{price.model} ({price.row})",
        "doubt": price.doubt or None,
        "write_premium": charges_for_writes(price),
        "can_be_off": not match.other_model and rules is not None and rules.api == "anthropic",
    }


def matches_of(run: pd.DataFrame) -> tuple[Rows, list[Match]]:
    """The distinct matches, and for each row the position of its own among them."""
    options_of, table_of = cache(parse), cache(as_table)
    labels = [name for name in _LABELS if name in run]
    alike = group_numbers(run, [COLUMN, *labels])
    cases = []
    for row in _first_rows(alike):
        values = {name: run[name].iloc[row] for name in labels}
        known = {name: str(value) for name, value in values.items() if pd.notna(value)}
        cases.append((known, options_of(run[COLUMN].iloc[row])))
    dated = np.array([options.on is None and options.price is None for _, options in cases], bool)

    @cache
    def match(case: int, when: datetime | None) -> Match:
        known, options = cases[case]
        return _match(known, options, options.on or when, table_of(options.prices))

    def by_period(starts: Any) -> tuple[Rows, list[Match]]:
        periods, times = pd.factorize(starts.view("int64"))
        same, _ = pd.factorize(alike * len(times) + periods)
        return same, [match(alike[row], starts[row].item()) for row in _first_rows(same)]

    times = run["time"].dt.tz_convert(None).to_numpy("M8[m]")
    times = np.where(dated[alike], times, np.datetime64("NaT", "m"))
    days = times.astype("M8[D]").astype("M8[m]")
    numbers, matches = by_period(days)
    # A few prices change with the time of day, on the hour or the half hour.
    hourly = np.array([bool(match.price and match.price.hourly) for match in matches], bool)
    if hourly.any():
        half_hours = times.astype("M8[30m]").astype("M8[m]")
        numbers, matches = by_period(np.where(hourly[numbers], half_hours, days))
    places = {match: place for place, match in enumerate(dict.fromkeys(matches))}
    return np.array([places[match] for match in matches], dtype=np.intp)[numbers], list(places)


def _match(row: dict[str, str], options: Options, on: datetime | None, table: Table) -> Match:
    ran, price = row.get("model", ""), options.price
    if price is None and options.model:
        price = price_of(options.model, on, None, table)
    other_model = price is not None and family(ran) != family(price.model)
    try:
        if price is None and not ran:
            raise UnpricedError(NO_MODEL)
        price = price or price_of(ran, on, row.get("provider"), table)
        services = {kind: row[kind] for kind in MODIFIERS if row.get(kind)}
        if other_model:
            services = _carried_over(services, ran, price)
        for kind, value in services.items():
            modifier(price, kind, value)  # raises for a service that has no known price
    except UnpricedError as error:
        return Match(unpriced=str(error))
    # Claude's long lifetime of an hour is no reason to buy OpenAI's of twelve.
    was, now = rules_of(ran, missing_ok=True), rules_of(price.model, missing_ok=True)
    alike = was is None or now is None or was.long_lifetime in (None, now.long_lifetime)
    return Match(
        price,
        tuple(services.items()),
        other_model=other_model,
        minimum=(price.minimum or 0) if options.minimum else 0,
        keeps_long_writes=not other_model or (alike and bool(price.write_long)),
    )


def _carried_over(services: dict[str, str], ran: str, price: Price) -> dict[str, str]:
    """The services that the other model sells too, less those that cost nothing where they ran."""
    kept, original = {}, Price(model=ran, input=0, read=0, write=0, output=0)
    for kind, value in services.items():
        with suppress(UnpricedError):
            if modifier(original, kind, value) == (1, 1):
                continue
        with suppress(UnpricedError):
            modifier(price, kind, value)
            kept[kind] = value
    return kept


def _first_rows(numbers: Rows) -> Rows:
    """Where each group starts, for groups that are numbered in order of appearance."""
    return np.flatnonzero(~pd.Index(numbers).duplicated())
