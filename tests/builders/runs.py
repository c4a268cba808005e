"""Small runs that several tests share."""

import pandas as pd

import cachebill as cb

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
