"""Find a model's price: in the user's table, then the course's, then the genai-prices library."""

from dataclasses import replace
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import cache, lru_cache
from os import PathLike
from typing import TYPE_CHECKING, Any

from cachebill.files import bundled
from cachebill.files.times import When, moment
from cachebill.prices.modifiers import modifier
from cachebill.prices.price import TOKEN_RATES, Price, PriceRow, UnpricedError
from cachebill.prices.table import read_prices, rows_named
from cachebill.providers.cache_rules import rules_of
from cachebill.providers.model_names import premium_region_of, provider_id, region_of, seller_of

if TYPE_CHECKING:
    import pandas as pd

Table = tuple[PriceRow, ...]
TableSource = str | PathLike[str] | Table | None

_CLOSED_MAKERS = ("anthropic", "openai", "google")  # others can only resell their models
_OWN_TABLE = "a price table of your own"


def price_of(
    model: str, on: When = None, provider: str | None = None, prices: TableSource = None
) -> Price:
    """The price of `model` on a date (default: now). `prices` is your own table, or its path."""
    if not isinstance(provider, str | None):
        raise TypeError(f"provider is {provider!r:.40}. Pass a name, such as 'bedrock', or None.")
    when = moment(on) if on else datetime.now(UTC)
    own = as_table(prices)
    seller = seller_of(model, provider)
    price = _own_price(own, model, provider, when) if own else None
    price = price or _list_price(model, seller, when)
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
    return read_prices(bundled.DATA / "prices.csv")


def as_table(prices: TableSource) -> Table:
    if isinstance(prices, tuple | list) and all(isinstance(row, PriceRow) for row in prices):
        return tuple(prices)
    if prices is None or isinstance(prices, str | PathLike):
        return read_prices(prices) if prices else ()
    raise TypeError(
        f"prices is a {type(prices).__name__}. Pass the path of a price table, or what "
        "read_prices returns. Save a DataFrame with to_csv first; one Price goes in price=."
    )


def _own_price(table: Table, model: str, provider: str | None, when: datetime) -> Price | None:
    """The closest fit wins: first by the model's name, then by the provider's."""
    seller = seller_of(model, provider)
    for rows in rows_named(table, model):
        cards = {r.price.provider: r.price for r in rows if r.holds(when)}
        synonyms = [name for name in cards if name and provider_id(name) == seller]
        anyone = [] if provider or region_of(model) else list(cards)
        for name in ((provider or "").lower(), *synonyms, None, *anyone):
            if name in cards:
                return cards[name]
    return None


def _list_price(model: str, seller: str | None, when: datetime) -> Price | None:
    if seller == "local" and not model.endswith("cloud"):  # Ollama also relays to its cloud
        free: dict[str, Any] = dict.fromkeys(TOKEN_RATES, 0.0)
        doubt = "A server of your own charges nothing by the token. Its hardware is not counted."
        return Price(model=model, provider=seller, row="a local server", doubt=doubt, **free)
    makers = _makers_price(model, when)
    if makers and seller in (None, makers.provider):
        return makers
    region = region_of(model)
    # The library takes GovCloud for any other region.
    resold = _library(model, seller, when) if seller and region != "us-gov" else None
    if not makers:
        return resold
    if resold and resold.region and not region and resold.input > makers.input:
        return replace(resold, doubt=f"{model} names no Bedrock region: regional rates are used.")
    if resold:
        return _completed(resold, makers)
    if premium_region_of(model):
        factor, _ = modifier(makers, "geo", region if region == "us-gov" else "regional")
        return replace(makers.times(factor), region=region, row=f"{makers.row}, x{factor} {region}")
    rows = (row for row in bundled.table("providers.csv") if row["provider"] == seller)
    if any(makers.provider in row["at_list_price"].split() for row in rows):
        return makers
    doubt = (
        f"What {seller} charges for {makers.model} is not known, so {makers.provider}'s price "
        f"is used. Put the real one in {_OWN_TABLE}."
    )
    return replace(makers, doubt=doubt)


def _completed(resold: Price, makers: Price) -> Price:
    """A reseller of a closed model at its maker's rates has the maker's other rates too."""
    same_rates = (resold.input, resold.output) == (makers.input, makers.output)
    if not same_rates or makers.provider not in _CLOSED_MAKERS:
        return resold
    if makers.row.startswith("prices.csv"):  # the course's row is truer than the library's
        return replace(makers, region=resold.region)
    gaps = [name for name in (*TOKEN_RATES, "search") if getattr(resold, name) is None]
    gaps += ["write"] if resold.write == resold.input else []
    return replace(resold, **{name: getattr(makers, name) for name in gaps})


def _makers_price(model: str, when: datetime) -> Price | None:
    name = model.rpartition("/")[2]
    rows = _course_rows(name)
    for row in rows:
        if row.holds(when):
            return row.price
    if rows:  # outside the row's dates, its name still helps
        return _library(rows[0].price.model, rows[0].price.provider, when)
    return _library(name, None, when)


@lru_cache(maxsize=4096)  # a bill asks about each model once for every day
def _course_rows(name: str) -> list[PriceRow]:
    return [row for rows in rows_named(course_table(), name) for row in rows]


def _library(model: str, provider: str | None, when: datetime) -> Price | None:
    from cachebill.prices import library

    return library.look_up(model, provider, when)


@lru_cache(maxsize=1024)
def _no_price(model: str, own_names: tuple[str, ...]) -> str:
    from cachebill.prices import library

    names = {*own_names, *(row.price.model for row in course_table()), *library.known_names()}
    close = get_close_matches(model[:100].lower(), sorted(names), n=3, cutoff=0.7)
    hint = f" Close names: {', '.join(close)}." if close else ""
    return (
        f"No price for {model[:100]!r} on that date.{hint} If the model is new, run `pip install "
        f"--upgrade genai-prices` (%pip in a notebook) and restart. Or add it to {_OWN_TABLE}."
    )
