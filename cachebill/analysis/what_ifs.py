"""What the same requests would have cost under other conditions."""

from typing import Any

import numpy as np
import pandas as pd

from cachebill.billing import bill
from cachebill.breaks import History, as_hits, find_breaks
from cachebill.runs import counts


def what_if(run: pd.DataFrame, model: str | None = None, **pricing: Any) -> "pd.Series[float]":
    """Dollars as billed, with no cache, with no breaks, at each lifetime, and as another model.

    `pricing` takes the other options of `bill`. Every figure covers the same requests, those with
    a price as billed, and is missing where the run cannot tell.
    """
    run = run.reset_index(drop=True)
    billed = bill(run, **pricing)
    if (
        "cost" in run
        and not pricing
        and not np.allclose(run["cost"], billed["cost"], equal_nan=True)
    ):
        raise ValueError("This run was billed with options. Give what_if the same ones.")
    breaks = find_breaks(run, **pricing).reindex(run.index)
    costs = {
        "as billed": billed["cost"],
        "no cache": billed["no_cache_cost"],
        "no breaks": billed["cost"] - breaks["extra_cost"].fillna(0),
        **_lifetimes(billed, breaks, pricing | {"minimum": False}),
    }
    if model:
        pricing.pop("price", None)  # it was the price of the model that ran
        costs[f"as {model}"] = bill(run, model, **pricing)["cost"]
    table, priced = pd.DataFrame(costs), billed["cost"].notna()
    return (table[priced] if priced.any() else table).sum(skipna=False).rename("dollars")


def _lifetimes(
    billed: pd.DataFrame, breaks: pd.DataFrame, pricing: dict[str, Any]
) -> dict[str, Any]:
    """Every write at the short lifetime, then at the long one, on the models that sell both."""
    history = History(billed)
    idle, short, long = history.idle(), history.rule("lifetime"), history.rule("long_lifetime")
    choice = ~np.isnan(long) & ~np.isnan(history.write)
    if not choice.any() or (np.isnan(idle).all() and (history.previous >= 0).any()):
        return {"short lifetime": np.nan, "long lifetime": np.nan}
    unchanged = counts(billed, "write_long")

    # What was read after a pause that only the long lifetime bridges is written again.
    expired = np.where(choice & (idle > short) & (idle <= history.lifetime()), history.read, 0)
    brief = billed.assign(
        read=history.read - expired,
        write=history.write + expired,
        write_long=np.where(choice, 0, unchanged),
    )
    bridged = choice & (idle <= long) & (breaks["cause"] == "idle past the lifetime").to_numpy()
    lasting = as_hits(billed, np.where(bridged, counts(breaks, "lost"), 0))
    lasting["write_long"] = np.where(choice, lasting["write"], unchanged)
    return {
        "short lifetime": bill(brief, **pricing)["cost"],
        "long lifetime": bill(lasting, **pricing)["cost"],
    }
