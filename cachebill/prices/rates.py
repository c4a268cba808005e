"""Pick the rates that apply to a request: its long-context tier and its service modifiers."""

from typing import Any, NamedTuple

import numpy as np

from cachebill.prices.modifiers import modifier
from cachebill.prices.price import Price

Numbers = Any  # one number, or an array with one for each request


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
        factor, read_factor = modifier(price, kind, value)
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
