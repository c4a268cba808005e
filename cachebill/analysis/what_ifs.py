"""What the same requests would have cost under other conditions."""

from typing import Any

import numpy as np
import pandas as pd

from cachebill.analysis.plans import Plan
from cachebill.analysis.study import Study
from cachebill.billing import bill


def what_if(run: pd.DataFrame, model: str | None = None, **pricing: Any) -> "pd.Series[float]":
    """Dollars as billed, with no cache, with no breaks, at each lifetime, and as another model.

    `pricing` takes the other options of `bill`. Every figure covers the same requests, those with
    a price as billed, and is missing where the run cannot tell.
    """
    study = Study(bill(run, **pricing))
    billed, plan = study.billed, Plan.of(study)
    covered = study.priced if study.priced.any() else study.counted
    paid = billed["cost"][covered].sum(skipna=False)
    costs = {
        "as billed": paid,
        "no cache": billed["no_cache_cost"][covered].sum(skipna=False),
        "no breaks": paid - study.breaks["extra_cost"].sum(),
        "short lifetime": np.nan,
        "long lifetime": np.nan,
    }
    costs |= {name: paid + other.cost - plan.cost for name, other in plan.lifetimes().items()}
    if model:
        costs[f"as {model}"] = bill(billed, model)["cost"][covered].sum(skipna=False)
    return pd.Series(costs, name=study.unit)
