"""Cut a run into days, and explain why one period cost more than another."""

from datetime import datetime, tzinfo
from itertools import permutations
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from cachebill.billing import COSTS, bill
from cachebill.runs import Floats, counts, times_of
from cachebill.usage import BUCKETS

Zone = str | tzinfo | None
FACTORS = ("request count", "context size", "model and price", "hit rate", "output")
_QUARTER_HOUR = "15min"  # every zone's midnight falls on one


def zone_of(timezone: Zone) -> tzinfo | None:
    """A time zone from its name. None stands for this computer's."""
    try:
        return ZoneInfo(timezone) if isinstance(timezone, str) else timezone
    except (LookupError, ValueError, OSError):
        raise ValueError(
            f"Unknown time zone {timezone!r}. Use a name such as Europe/Berlin or UTC."
        ) from None


def days_of(run: pd.DataFrame, timezone: Zone = None) -> "pd.Series[pd.Timestamp]":
    """The day of each request, on this computer's clock unless a time zone is given."""
    zone = zone_of(timezone)
    codes, moments = pd.factorize(times_of(run).dt.floor(_QUARTER_HOUR))
    days = [datetime.fromtimestamp(moment.timestamp(), zone).date() for moment in moments]
    # The code of a missing time is -1, which picks the None.
    return pd.Series(np.array([*days, None], "datetime64[s]")[codes], index=run.index, name="day")


def compare_periods(before: pd.DataFrame, after: pd.DataFrame) -> "pd.Series[float]":
    """The dollars of the change in cost that each factor accounts for, over priced requests.

    cost = requests × (context × each bucket's share × its price + output × its price). The factors
    multiply, so each gets its effect averaged over every order of changing them (Shapley values).
    """
    old, new = _factors(before), _factors(after)
    # What a period gives no figure for, such as the price of reads it never made, did not change.
    old, new = (
        {name: np.nan_to_num(np.where(np.isnan(own[name]), other[name], own[name])) for name in own}
        for own, other in ((old, new), (new, old))
    )
    orders = list(permutations(FACTORS))
    effects = dict.fromkeys(FACTORS, 0.0)
    for order in orders:
        state = dict(old)
        for name in order:
            start = _cost(state)
            state[name] = new[name]
            effects[name] += _cost(state) - start
    return pd.Series(effects, name="dollars") / len(orders)


def grew_most(before: pd.DataFrame, after: pd.DataFrame, top: int = 5) -> pd.DataFrame:
    """The conversations whose cost rose most. One that is new rose from nothing."""
    costs = {
        name: _priced(run).groupby("thread")["cost"].sum()
        for name, run in (("before", before), ("after", after))
    }
    table = pd.DataFrame(costs).fillna(0.0)
    table["growth"] = table["after"] - table["before"]
    return table[table["growth"] > 0].nlargest(top, "growth")


def _priced(run: pd.DataFrame) -> pd.DataFrame:
    billed = bill(run)
    if len(billed) and billed["cost"].isna().all():
        raise ValueError("No request of one period has a price. Bill it with model= or prices=.")
    return billed[billed["cost"].notna()]


def _factors(run: pd.DataFrame) -> dict[str, Floats]:
    billed = _priced(run)
    requests = np.float64(len(billed))
    tokens = np.array([np.nansum(counts(billed, bucket)) for bucket in BUCKETS])
    dollars = billed[[*COSTS, "fees"]].sum().to_numpy(float)
    inputs, output = tokens[:-1], tokens[-1]
    with np.errstate(invalid="ignore"):
        prices = dollars / [*tokens, requests]  # a token of each bucket, and a request's fees
        figures = (
            requests,
            inputs.sum() / requests,
            prices,
            inputs / inputs.sum(),
            output / requests,
        )
    return dict(zip(FACTORS, map(np.asarray, figures), strict=True))


def _cost(factors: dict[str, Floats]) -> float:
    requests, context, prices, shares, output = (factors[name] for name in FACTORS)
    return float(requests * (prices @ [*(context * shares), output, 1]))
