"""The cost formula: U·input + W·write + R·read + O·output."""

from dataclasses import dataclass
from types import SimpleNamespace

from cachebill.prices.lookup import TableSource, price_of
from cachebill.prices.price import Price
from cachebill.prices.rates import Numbers, charges_for_writes, tokens_and_rates
from cachebill.usage import Usage

MILLION = 1_000_000
NO_OUTPUT = "Output is unreported and left out: a lower bound."
NO_WRITES = (
    "Writes are unreported, so unread input is at the input price: a lower bound. "
    "`bill` infers the writes where it can, and charges more."
)
# The fields of a Usage, or of a Price, with an array in each: `tokens.read` for every request.
Columns = SimpleNamespace


@dataclass(frozen=True)
class Cost:
    """Dollars for each bucket."""

    uncached: Numbers
    write: Numbers
    read: Numbers
    output: Numbers
    fees: Numbers  # for web searches, and for cache storage that is rented by the hour
    notes: tuple[str, ...] = ()

    @property
    def total(self) -> Numbers:
        return self.uncached + self.write + self.read + self.output + self.fees


def cost(usage: Usage | Columns, price: Price | Columns, prices: TableSource = None) -> Cost:
    """What a request costs: each bucket's tokens times its rate.

    `prices` is your own price table, searched for any second model that took part in the request.
    `bill` calls this once for a whole run, with columns in place of single numbers.
    """
    if isinstance(usage, Usage) and isinstance(price, Price) and usage.passes:  # rare
        return _cost_of_passes(usage, price, prices)
    # The rates are the price's, after any long-context tier, batch discount or long lifetime.
    tokens, rate = tokens_and_rates(usage, price)
    return Cost(
        uncached=tokens.uncached * rate.uncached / MILLION,
        write=tokens.write * rate.write / MILLION,
        read=tokens.read * rate.read / MILLION,
        output=tokens.output * rate.output / MILLION,
        fees=tokens.searches * rate.searches / 1000
        + tokens.token_hours * rate.token_hours / MILLION,
        notes=_notes(usage, price) if isinstance(usage, Usage) and isinstance(price, Price) else (),
    )


def _cost_of_passes(usage: Usage, price: Price, prices: TableSource) -> Cost:
    """One response can hold several model calls, such as a compaction and then the reply."""
    dollars = []
    for one in usage.passes:
        card = price
        if one.model and one.model != usage.model:
            card = price_of(one.model, on=price.on, prices=prices)
        part = cost(one, card)
        dollars.append([part.uncached, part.write, part.read, part.output, part.fees])
    uncached, write, read, output, fees = map(sum, zip(*dollars, strict=True))
    return Cost(uncached, write, read, output, fees, _notes(usage, price))


def _notes(usage: Usage, price: Price) -> tuple[str, ...]:
    notes = [*usage.notes, price.doubt]
    if usage.write is None and charges_for_writes(price):
        notes.append(NO_WRITES)
    if usage.output is None:
        notes.append(NO_OUTPUT)
    return tuple(note for note in notes if note)
