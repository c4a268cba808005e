"""Group a run's rows by the price that applies, looking each model up once a period."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd

from cachebill.prices.lookup import Table, When, price_of
from cachebill.prices.modifiers import MODIFIERS, modifier
from cachebill.prices.price import Price, UnpricedError
from cachebill.providers.cache_rules import rules_of
from cachebill.providers.model_names import family
from cachebill.runs import labels, times_of

Rows = npt.NDArray[np.intp]
_DAY, _HALF_HOUR = 86_400, 1_800


class Match(NamedTuple):
    price: Price | str  # or why there is none
    modifiers: tuple[tuple[str, str], ...] = ()
    moved: bool = False  # billed as another model than the one that ran
    keeps_long_writes: bool = True


def match_prices(
    run: pd.DataFrame, model: str | None, price: Price | None, on: When, table: Table
) -> dict[Match, Rows]:
    columns = {name: labels(run, name) for name in ("provider", "model", *MODIFIERS)}
    seconds = np.full(len(run), -1)
    if on is None and price is None:
        times = times_of(run).dt.tz_localize(None).to_numpy("datetime64[s]")
        seconds = np.where(np.isnat(times), -1, times.astype(np.int64))

    def match(first: int) -> Match:
        row = {name: values[codes[first]] for name, (codes, values) in columns.items()}
        when = on if seconds[first] < 0 else pd.Timestamp(seconds[first], unit="s").to_pydatetime()
        return _match(row, model, price, when, table)

    found: dict[Match, list[Rows]] = defaultdict(list)
    keys = [codes for codes, _ in columns.values()]
    for rows in _groups(np.arange(len(run)), [*keys, seconds // _DAY]):
        daily = match(rows[0])
        if isinstance(daily.price, Price) and daily.price.hourly:
            for part in _groups(rows, [seconds[rows] // _HALF_HOUR]):
                found[match(part[0])].append(part)
        else:
            found[daily].append(rows)
    return {key: np.concatenate(parts) for key, parts in found.items()}


def _match(
    row: dict[str, Any], model: str | None, price: Price | None, on: When, table: Table
) -> Match:
    name = model or row["model"]
    if price is None:
        if not name:
            return Match("The run names no model. Pass model= or price=.")
        try:
            price = price_of(str(name), on, None if model else row["provider"], table)
        except UnpricedError as error:
            if model:
                raise
            return Match(str(error))
        moved = bool(model)
    else:
        moved = True
    moved = moved and family(str(row["model"])) != family(price.model)
    modifiers = []
    for kind in MODIFIERS:
        if moved and _was_free(str(row["model"]), kind, row[kind]):
            continue
        try:
            if row[kind] and modifier(price, kind, row[kind]) != (1, 1):
                modifiers.append((kind, row[kind]))
        except UnpricedError as error:
            if not moved:  # another model that lacks the service is billed at its standard rates
                return Match(str(error))
    # Claude's long lifetime of an hour is no reason to buy OpenAI's of twelve.
    was, now = (rules_of(str(name), missing_ok=True) for name in (row["model"], price.model))
    alike = was is None or now is None or was.long_lifetime in (None, now.long_lifetime)
    return Match(price, tuple(modifiers), moved, not moved or (alike and bool(price.write_long)))


def _was_free(model: str, kind: str, value: str | None) -> bool:
    """Whether a service cost nothing extra where it ran, whatever its name means elsewhere."""
    try:
        return modifier(Price(model=model, input=0, read=0, write=0, output=0), kind, value) == (
            1,
            1,
        )
    except UnpricedError:
        return False


def _groups(rows: Rows, keys: list[Any]) -> Iterator[Rows]:
    if not len(rows):
        return
    combined = np.zeros(len(rows), dtype=np.int64)
    for key in keys:
        if spread := key.max() - key.min():
            combined = pd.factorize(combined * (spread + 1) + key - key.min())[0]
    order = np.argsort(combined, kind="stable")
    yield from np.split(rows[order], np.flatnonzero(np.diff(combined[order])) + 1)
