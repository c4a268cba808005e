"""Small runs that several tests share."""

from datetime import date

import numpy as np
import pandas as pd
from hypothesis import strategies as st

import cachebill as cb
from cachebill.prices.price import PriceRow

K = 1000
SONNET = "claude-sonnet-4-5"  # $3, $3.75 or $6, $0.30 and $15
START = pd.Timestamp("2026-12-01T09:00Z")


def pair(first=(), minutes=1, **second):
    """A cold request of 25k, then by default one of 26k that reads none of it."""
    cold = {"model": SONNET, "uncached": 0, "write": 25 * K, "read": 0, "output": 10}
    cold |= {"write_long": 0, "time": START} | dict(first)
    later = {"write": 26 * K, "write_long": 0, "time": START + pd.Timedelta(minutes=minutes)}
    return cb.make_run([cold, cold | later | second])


def uncached(tokens, **columns):
    return cb.make_run(uncached=tokens, **{"write": 0, "read": 0, "output": 0} | columns)


ACME = cb.Price(model="acme", input=4, read=1, write=5, output=9, row="my table")
ACME_TABLE = (PriceRow(ACME, ("acme",), date.min, date.max),)


def random_run(seed, size=30):
    """Threads that change model, one model unpriced, with some writes unreported."""
    pick = np.random.default_rng(seed).choice
    sizes = [0, 0, 500, 1500, 3000, 5000, 30_000]
    minutes = pick([0, 1, 2, 10, 11, 90, 2000], size)  # few, so that some are equal
    return cb.make_run(
        thread=pick(list("abcd"), size),
        model=pick([SONNET, SONNET, "claude-haiku-4-5", "gpt-6-sol", "gpt-5.2", "acme"], size),
        time=START + pd.to_timedelta(minutes, unit="min"),
        uncached=pick(sizes, size),
        write=pick([*sizes, np.nan, np.nan, np.nan], size),
        read=pick([*sizes, 0, 0], size),
        output=pick([10, 700], size),
    )


def random_runs():
    return st.integers(0, 10**6).map(random_run)
