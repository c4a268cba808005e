"""Cut a run by time, and explain why one period cost more than another."""

from datetime import datetime
from itertools import permutations
from operator import ge, le

import numpy as np
import pandas as pd

from cachebill.billing import COSTS, bill, is_partial
from cachebill.files.times import When, Zone, moment, zone_of
from cachebill.runs import Flags, Floats, check_run, counts, times_of
from cachebill.usage import BUCKETS

FACTORS = ("request count", "context size", "model and price", "hit rate", "output")
_UNPRICED = "unpriced"
_QUARTER_HOUR = "15min"  # every zone's midnight falls on one


def days_of(run: pd.DataFrame, timezone: Zone = None) -> "pd.Series[pd.Timestamp]":
    """The day of each request, on this computer's clock unless a time zone is given."""
    check_run(run)
    zone = zone_of(timezone)
    codes, moments = pd.factorize(times_of(run).dt.floor(_QUARTER_HOUR).dt.as_unit("s"))
    days = [datetime.fromtimestamp(second, zone).date() for second in moments.astype("int64")]
    # The code of a missing time is -1, which picks the None.
    return pd.Series(np.array([*days, None], "datetime64[s]")[codes], index=run.index, name="day")


def within(run: pd.DataFrame, since: When, until: When, timezone: Zone = None) -> Flags:
    """Which requests fall from `since` to `until`. A date stands for the whole of its day."""
    inside = np.ones(len(run), dtype=bool)
    for bound, compare in ((since, ge), (until, le)):
        if bound is not None and len(str(bound)) <= len("2026-09-26"):
            inside &= compare(days_of(run, timezone), pd.Timestamp(moment(bound).date())).to_numpy()
        elif bound is not None:
            inside &= compare(times_of(run), moment(bound, zone_of(timezone))).to_numpy()
    if len(run) and not inside.any():
        days = days_of(run, timezone).dropna().dt.date
        span = f"run from {days.min()} to {days.max()}" if len(days) else "have no times"
        raise ValueError(f"No request falls within those dates. The requests {span}.")
    return inside


def last_periods(run: pd.DataFrame, timezone: Zone = None) -> dict[str, pd.DataFrame]:
    """The last two like periods of a run, the earlier first, billed, each under its dates.

    They are equally long and, from eight days of logs on, hold the same weekdays. Today is left
    out because it is not over. With under two whole days there are none.
    """
    run = bill(run)
    days = days_of(run, timezone)
    last = days[days < pd.Timestamp(datetime.now(zone_of(timezone)).date())].max()
    span = 0 if pd.isna(last) else (last - days.min()).days + 1
    step = 28 if span >= 56 else 7 if span >= 8 else span // 2
    periods = {}
    for end in (last - pd.Timedelta(days=step), last) if step else ():
        start = end - pd.Timedelta(days=min(step, span - step) - 1)
        dates = " to ".join(dict.fromkeys(f"{day:%a %Y-%m-%d}" for day in (start, end)))
        periods[dates] = run[days.between(start, end).to_numpy()]
    return periods


def conversations(run: pd.DataFrame, timezone: Zone = None) -> pd.DataFrame:
    """Each thread's project, agent and start, as a person would know it."""
    names = {"project": "project", "source": "agent", "time": "start"}
    table = run.reindex(columns=["thread", *names]).sort_values("time", kind="stable")
    table, zone = table.drop_duplicates("thread").set_index("thread"), zone_of(timezone)
    seconds = times_of(table).dropna().dt.as_unit("s").astype("int64")
    table["time"] = seconds.map(lambda s: f"{datetime.fromtimestamp(s, zone):%Y-%m-%d %H:%M}")
    return table.rename(columns=names).astype("str").sort_index()


def compare_periods(before: pd.DataFrame, after: pd.DataFrame) -> "pd.Series[float]":
    """The dollars of the change in cost that each factor accounts for.

    cost = requests × (context × each bucket's share × its price + output × its price). The factors
    multiply, so each gets its effect averaged over every order of changing them (Shapley values).
    Requests with no price are a sixth factor, whose name says how many there are.
    """
    before, after = _billed(before), _billed(after)
    old, new = _factors(before), _factors(after)
    # What a period gives no figure for, such as the price of reads it never made, did not change.
    old, new = (
        {name: np.nan_to_num(np.where(np.isnan(own[name]), other[name], own[name])) for name in own}
        for own, other in ((old, new), (new, old))
    )
    unpriced = [billed["cost"].isna().sum() for billed in (before, after)]
    effects = dict.fromkeys([*FACTORS, _UNPRICED] if any(unpriced) else FACTORS, 0.0)
    orders = list(permutations(effects))
    for order in orders:
        state = dict(old)
        for name in order:
            start = _cost(state)
            state[name] = new[name]
            effects[name] += _cost(state) - start
    unit = "dollars (partial)" if is_partial(before) or is_partial(after) else "dollars"
    label = "left out for want of a price: {:,} requests, then {:,}".format(*unpriced)
    return (pd.Series(effects, name=unit) / len(orders)).rename({_UNPRICED: label})


def grew_most(
    before: pd.DataFrame, after: pd.DataFrame, top: int = 5, by: str = "thread"
) -> pd.DataFrame:
    """The conversations, or other values of the column `by`, whose cost rose most."""
    runs = {"before": _billed(before), "after": _billed(after)}
    table = pd.DataFrame({name: run.groupby(by)["cost"].sum() for name, run in runs.items()})
    table = table.fillna(0.0).assign(growth=lambda costs: costs["after"] - costs["before"])
    unpriced = pd.concat(run["cost"].isna().groupby(run[by].array).sum() for run in runs.values())
    if unpriced.any():
        table["unpriced"] = unpriced.groupby(level=0).sum()
    return table[table["growth"] > 0].nlargest(top, "growth")


def _billed(run: pd.DataFrame) -> pd.DataFrame:
    billed = bill(run)
    if len(billed) and billed["cost"].isna().all():
        raise ValueError("No request of one period has a price. Bill it with model= or prices=.")
    return billed


def _factors(billed: pd.DataFrame) -> dict[str, Floats]:
    priced = billed[billed["cost"].notna()]
    requests = np.float64(len(priced))
    tokens = np.array([np.nansum(counts(priced, bucket)) for bucket in BUCKETS])
    dollars = priced[[*COSTS, "fees"]].sum().to_numpy(float)
    inputs, output = tokens[:-1], tokens[-1]
    with np.errstate(invalid="ignore"):
        prices = dollars / [*tokens, requests]  # a token of each bucket, and a request's fees
        figures = (
            len(billed),
            inputs.sum() / requests,
            prices,
            inputs / inputs.sum(),
            output / requests,
            requests / len(billed),
        )
    return dict(zip([*FACTORS, _UNPRICED], map(np.asarray, figures), strict=True))


def _cost(factors: dict[str, Floats]) -> float:
    requests, context, prices, shares, output, priced = factors.values()
    return float(requests * priced * (prices @ [*(context * shares), output, 1]))
