"""A model's price card."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime
from math import inf
from numbers import Real
from typing import Any, NamedTuple

RATES = ("input", "write", "write_long", "read", "output")
MEDIA_RATES = ("audio_input", "audio_read", "audio_output", "image_output")
TOKEN_RATES = (*RATES, *MEDIA_RATES)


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
    region: str | None = field(default=None, repr=False)  # whose premium the rates already hold
    source: str = field(default="", repr=False)
    row: str = field(default="given by hand", repr=False)  # which table's row this is
    hourly: bool = field(default=False, repr=False)  # the rates depend on the time of day
    on: datetime | None = field(default=None, repr=False, compare=False)  # the time asked for
    doubt: str = field(default="", repr=False)  # why these may not be the rates that were paid

    def __post_init__(self) -> None:
        for name in (*TOKEN_RATES, "search", "storage"):
            rate: Any = getattr(self, name)
            if rate is None:
                continue
            if not (isinstance(rate, (float, Real)) and 0 <= float(rate) < inf):
                raise ValueError(
                    f"The {name} price of {self.model} is {rate!r}; it must be a number, 0 or more."
                )

    def times(self, factor: float) -> "Price":
        """The card with every token rate multiplied."""
        known = [name for name in TOKEN_RATES if getattr(self, name) is not None]
        return replace(self, **{name: round(getattr(self, name) * factor, 9) for name in known})


class PriceRow(NamedTuple):
    """A row of a price table: the card, the names it answers to and the days it holds."""

    price: Price
    names: tuple[str, ...]
    start: date
    until: date

    def holds(self, when: datetime) -> bool:
        return self.start <= when.date() <= self.until
