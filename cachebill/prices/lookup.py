"""Find a model's price: in the user's table, then the course's, then the genai-prices library."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, time
from difflib import get_close_matches
from functools import cache, lru_cache
from os import PathLike
from typing import TYPE_CHECKING

from cachebill.files.bundled import DATA
from cachebill.prices.price import Price, PriceRow, UnpricedError
from cachebill.prices.table import read_prices
from cachebill.providers.cache_rules import rules_of
from cachebill.providers.model_names import family, spelling

if TYPE_CHECKING:
    import pandas as pd

Table = tuple[PriceRow, ...]
TableSource = str | PathLike[str] | Table | None
When = str | date | None

_BEDROCK_ID = re.compile(r"(\w+\.)?(anthropic|openai)\.")


def price_of(
    model: str, on: When = None, provider: str | None = None, prices: TableSource = None
) -> Price:
    """The price of `model` on a date (default: now). `prices` is your own table, or its path."""
    when = moment(on)
    own = as_table(prices)
    provider = provider.lower() if provider else "aws" if _BEDROCK_ID.match(model) else None
    price = _from_table(own, model, provider, when) or _list_price(model, provider, when)
    if price is None:
        raise UnpricedError(_no_price(model, tuple(row.price.model for row in own)))
    if price.minimum is None and (rules := rules_of(price.model, missing_ok=True)):
        return replace(price, on=when, minimum=rules.minimum)
    return replace(price, on=when)


def snapshots() -> "pd.DataFrame":
    """The course's dated prices, the latest row of each model, in dollars per million tokens."""
    import pandas as pd

    cards = [price_of(row.price.model, on=row.start) for row in course_table()]
    columns = ["provider", "input", "read", "write", "write_long", "output", "minimum"]
    table = pd.DataFrame(map(vars, cards)).set_index("model")
    table = table[columns].astype({"minimum": "Int64"}).assign(date=[f"{c.on:%F}" for c in cards])
    return table[~table.index.duplicated(keep="last")]


@cache
def course_table() -> Table:
    return read_prices(DATA / "prices.csv")


def as_table(prices: TableSource) -> Table:
    return prices if isinstance(prices, tuple) else read_prices(prices) if prices else ()


def moment(on: When) -> datetime:
    """A time in UTC. A bare date means its noon, since a few prices change within the day."""
    if isinstance(on, str):
        try:
            on = datetime.fromisoformat(on) if len(on) > 10 else date.fromisoformat(on)
        except ValueError:
            raise ValueError(f"on={on!r} is not a date: write it as 2026-09-26.") from None
    if isinstance(on, datetime):
        return on.astimezone(UTC) if on.tzinfo else on.replace(tzinfo=UTC)
    return datetime.combine(on, time(12), UTC) if on else datetime.now(UTC)


def _from_table(table: Table, model: str, provider: str | None, when: datetime) -> Price | None:
    day = when.date()
    rows = [
        row
        for row in _named(table, model)
        if row.start <= day <= row.until
        and (not provider or row.price.provider in (provider, None))
    ]
    # The closest fit wins: the exact release, then the exact provider.
    rows.sort(key=lambda row: (spelling(model) not in row.names, row.price.provider != provider))
    return rows[0].price if rows else None


def _named(table: Table, model: str) -> list[PriceRow]:
    bare = model.rpartition("/")[2]
    names = {spelling(model), family(model), spelling(bare), family(bare)}
    return [row for row in table if not names.isdisjoint(row.names)]


def _list_price(model: str, provider: str | None, when: datetime) -> Price | None:
    gateway, slash, rest = model.partition("/")
    if slash and not provider:  # as in openrouter/z-ai/glm-4.7
        return _list_price(rest, gateway.lower(), when) or _library(model, None, when)
    makers = _from_table(course_table(), model, None, when)
    if makers and provider in (None, makers.provider):
        return makers
    resold = _library(model, provider, when) if provider else None
    if resold and makers:
        # The maker under another name, or a reseller at the maker's rates: our row is the truer.
        same_rates = (resold.input, resold.output) == (makers.input, makers.output)
        return makers if same_rates or resold.provider == makers.provider else resold
    if found := resold or makers:
        return found
    if rows := _named(course_table(), model):  # outside the row's dates, its name still helps
        return _library(rows[0].price.model, rows[0].price.provider, when)
    return _library(model.rpartition("/")[2], None, when)


def _library(model: str, provider: str | None, when: datetime) -> Price | None:
    from cachebill.prices import library

    return library.look_up(model, provider, when)


@lru_cache(maxsize=1024)
def _no_price(model: str, own_names: tuple[str, ...]) -> str:
    from cachebill.prices import library

    names = {*own_names, *(row.price.model for row in course_table()), *library.known_names()}
    close = get_close_matches(model[:100].lower(), sorted(names), n=3, cutoff=0.7)
    hint = f" Close names: {', '.join(close)}." if close else ""
    return f"No price for {model[:100]!r} on that date.{hint} Add it to a price table of your own."
