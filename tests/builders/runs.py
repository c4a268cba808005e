"""Small runs that several tests share."""

from datetime import date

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
_SIZES = st.sampled_from([0, 500, 1500, 3000, 5000, 30_000])
_REQUESTS = st.fixed_dictionaries(
    {
        "thread": st.sampled_from("ab"),
        "model": st.sampled_from([SONNET, "claude-haiku-4-5", "gpt-6-sol", "gpt-5.2", "acme"]),
        "minute": st.sampled_from([0, 1, 2, 10, 11, 90, 2000]),  # few, so that some are equal
        "uncached": _SIZES,
        "write": st.none() | _SIZES,
        "read": _SIZES,
        "output": st.sampled_from([10, 700]),
    }
)


@st.composite
def random_runs(draw):
    """Two threads on several models, one of them unpriced, with some writes unreported."""
    first = pair().iloc[0][["model", *cb.BUCKETS]].to_dict() | {"thread": "a", "minute": 0}
    table = pd.DataFrame([first, *draw(st.lists(_REQUESTS, min_size=3, max_size=9))])
    return cb.make_run(table, time=START + pd.to_timedelta(table.pop("minute"), unit="min"))
