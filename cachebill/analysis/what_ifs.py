"""What the same requests would have cost under other conditions."""

from typing import Any

import numpy as np
import pandas as pd

from cachebill.billing import bill
from cachebill.breaks import as_hits, breaks_in, history
from cachebill.runs import counts


def what_if(run: pd.DataFrame, model: str | None = None, **pricing: Any) -> "pd.Series[float]":
    """Dollars as billed, with no cache, with no breaks, at each lifetime, and as another model.

    `pricing` takes the other options of `bill`. Every figure covers the same requests, those with
    a price as billed, and is missing where the run cannot tell.
    """
    billed = bill(run, **pricing).reset_index(drop=True)
    past = history(billed)
    breaks = breaks_in(billed, past).reindex(billed.index)
    costs = {
        "as billed": billed["cost"],
        "no cache": billed["no_cache_cost"],
        "no breaks": billed["cost"] - breaks["extra_cost"].fillna(0),
        **_lifetimes(billed, past, breaks),
    }
    if model:
        costs[f"as {model}"] = bill(billed, model)["cost"]
    table, priced = pd.DataFrame(costs), billed["cost"].notna()
    return (table[priced] if priced.any() else table).sum(skipna=False).rename("dollars")


def _lifetimes(billed: pd.DataFrame, past: pd.DataFrame, breaks: pd.DataFrame) -> dict[str, Any]:
    """Every write at the short lifetime, then at the long one, on the models that sell both."""
    idle, short, long = past["idle"], past["lifetime"], past["long_lifetime"]
    read, write = counts(billed, "read"), counts(billed, "write")
    choice = long.notna() & ~np.isnan(write)
    if not choice.any() or (idle.isna().all() and (past["previous"] >= 0).any()):
        return {"short lifetime": np.nan, "long lifetime": np.nan}
    unchanged = counts(billed, "write_long")

    # What was read after a pause that only the long lifetime bridges is written again.
    expired = np.where(choice & (idle > short) & (idle <= past["lasts"]), read, 0)
    brief = billed.assign(
        read=read - expired, write=write + expired, write_long=np.where(choice, 0, unchanged)
    )
    bridged = choice & (idle <= long) & (breaks["cause"] == "idle past the lifetime")
    lasting = as_hits(billed, np.where(bridged, counts(breaks, "lost"), 0))
    lasting["write_long"] = np.where(choice, lasting["write"], unchanged)
    return {"short lifetime": bill(brief)["cost"], "long lifetime": bill(lasting)["cost"]}
