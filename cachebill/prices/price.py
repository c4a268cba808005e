"""A model's price card."""

from dataclasses import dataclass, field
from datetime import date, datetime
from typing import NamedTuple

RATES = ("input", "write", "write_long", "read", "output")


class UnpricedError(LookupError):
    """No price is known. That is never the same as free."""


class Tier(NamedTuple):
    """A prompt of more than `above` tokens has every rate multiplied, for the whole request."""

    above: int
    input: float
    read: float
    output: float


@dataclass(frozen=True, kw_only=True)
class Price:
    """Dollars per million tokens. None is an unknown rate; no write premium is write == input."""

    model: str = "custom"
    input: float
    read: float | None
    write: float
    write_long: float | None = None
    output: float
    minimum: int | None = None  # a shorter prompt is not cached
    tiers: tuple[Tier, ...] = field(default=(), repr=False)
    audio_input: float | None = field(default=None, repr=False)
    audio_read: float | None = field(default=None, repr=False)
    audio_output: float | None = field(default=None, repr=False)
    image_output: float | None = field(default=None, repr=False)
    search: float | None = field(default=None, repr=False)  # per 1,000 searches
    storage: float | None = field(default=None, repr=False)  # per million tokens an hour
    provider: str | None = field(default=None, repr=False)
    source: str = field(default="", repr=False)
    row: str = field(default="given by hand", repr=False)  # which table's row this is
    hourly: bool = field(default=False, repr=False)  # the rates depend on the time of day
    on: datetime | None = field(default=None, repr=False, compare=False)  # the time asked for
    doubt: str = field(default="", repr=False)  # why these may not be the rates that were paid

    def __post_init__(self) -> None:
        for name in (*RATES, "search", "storage"):
            rate = getattr(self, name)
            if rate is not None and not 0 <= rate < float("inf"):
                raise ValueError(
                    f"The {name} price of {self.model} is {rate}; it must be 0 or more."
                )


class PriceRow(NamedTuple):
    """A row of a price table: the card, the names it answers to and the days it holds."""

    price: Price
    names: tuple[str, ...]
    start: date
    until: date
