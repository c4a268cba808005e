"""The options of `bill`. A billed run keeps them as text in a column, so that they travel."""

from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from cachebill.files.times import moment
from cachebill.prices.lookup import Table
from cachebill.prices.price import Price, PriceRow

COLUMN = "billed_with"
_WANTED: dict[str, tuple[Any, str]] = {
    "model": (str, "a model's name; a Price goes in price="),
    "price": (Price, "a Price, as from cb.price_of(model); a name goes in model="),
    "prices": (str | PathLike | tuple, "the path of a price table, or cb.read_prices(path)"),
    "minimum": (
        bool | np.bool_,
        "True or False; for your own length, pass price=dataclasses.replace(card, minimum=100)",
    ),
}


class Options(msgspec.Struct, frozen=True, omit_defaults=True):
    model: str | None = None
    on: datetime | None = None
    price: Price | None = None
    prices: str | Table | None = None
    minimum: bool = True


def options_column(run: pd.DataFrame, **given: Any) -> "pd.Categorical[str]":
    """Each row's options: those that it remembers, replaced by any that are given now."""
    new = _checked({name: value for name, value in given.items() if value is not None})
    codes, old = np.zeros(len(run), dtype=np.intp), pd.Index(["{}"])
    if COLUMN in run:
        codes, old = pd.factorize(run[COLUMN], use_na_sentinel=False)
    updated = (msgspec.structs.replace(parse(text), **new) for text in old)
    texts = [msgspec.json.encode(one, enc_hook=np.generic.item).decode() for one in updated]
    return pd.Categorical(texts).take(codes)


def parse(text: Any) -> Options:
    try:
        return msgspec.json.decode("{}" if pd.isna(text) else text, type=Options, strict=False)
    except (msgspec.DecodeError, TypeError) as error:
        raise ValueError(
            f"The column {COLUMN} does not hold options of bill ({error}). Drop it, and bill again."
        ) from None


def _checked(given: dict[str, Any]) -> dict[str, Any]:
    for name, (kind, wanted) in _WANTED.items():
        if name in given and not isinstance(given[name], kind):
            raise TypeError(f"{name} is {given[name]!r:.60}; it must be {wanted}.")
    if "on" in given:
        try:
            given["on"] = moment(given["on"])
        except ValueError as error:
            raise ValueError(f"on={error}.") from None
    table = given.get("prices", ())
    if not isinstance(table, tuple):
        given["prices"] = str(Path(table).expanduser().absolute()) if table else None
    elif not all(isinstance(row, PriceRow) for row in table):
        raise TypeError(f"prices must be {_WANTED['prices'][1]}.")
    if given.keys() & {"model", "price"}:  # either says what to bill as, so it replaces both
        given = {"model": None, "price": None} | given
    return given
