"""Pick the rates that apply to a request: its long-context tier and its service modifiers."""

import re
from typing import Any, NamedTuple

import numpy as np

from cachebill.bundled import table
from cachebill.model_names import family
from cachebill.price import Price, UnpricedError

Numbers = Any  # one number, or an array with one for each request
MODIFIERS = ("service_tier", "speed", "geo")
_STANDARD = ("standard", "default", "auto", "on_demand", "global", "not_available", "unspecified")


class Rates(NamedTuple):
    """In the units of a Price. NaN is an unknown rate."""

    input: Numbers
    write: Numbers
    write_long: Numbers
    read: Numbers
    output: Numbers
    search: Numbers
    storage: Numbers


def rates_for(price: Price, prompt: Numbers, **modifiers: str | None) -> Rates:
    input_side, reads, output_side = 1.0, 1.0, 1.0
    for tier in price.tiers:
        over = prompt > tier.above
        input_side = input_side + over * (tier.input - input_side)
        reads = reads + over * (tier.read - reads)
        output_side = output_side + over * (tier.output - output_side)
    for kind, value in modifiers.items():
        factor, read_factor = modifier(price.model, kind, value)
        input_side, output_side = input_side * factor, output_side * factor
        reads = reads * read_factor
    optional = [price.write_long, price.read, price.search, price.storage]
    write_long, read, search, storage = np.array(optional, dtype=float)
    return Rates(
        price.input * input_side,
        price.write * input_side,
        write_long * input_side,
        read * reads,
        price.output * output_side,
        search,
        storage,
    )


def modifier(model: str, kind: str, value: str | None) -> tuple[float, float]:
    """What a service tier, speed or region multiplies the rates by: all but reads, and reads."""
    if not value or value.lower() in _STANDARD:
        return 1.0, 1.0
    for row in table("modifiers.csv"):
        named = row["kind"] == kind and value.lower() in row["values"].split()
        if named and re.fullmatch(row["models"], family(model)):
            return float(row["factor"]), float(row["read_factor"])
    raise UnpricedError(f"No price is known for {model} with {kind} {value!r}.")
