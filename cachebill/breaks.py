"""Find the requests that lost cached tokens."""

import numpy as np
import pandas as pd

from cachebill.runs import counts, integers, labels, previous_rows, prompts


def find_breaks(run: pd.DataFrame, tokens: int = 1024, share: float = 0.05) -> pd.DataFrame:
    """The rows whose read falls short of what their thread's previous request left cached.

    It must fall short by more than `tokens`, and by more than `share` of what was left.
    """
    read, write = counts(run, "read"), counts(run, "write")
    models = labels(run, "model")[0]
    reports_writes = np.isin(models, models[write > 0]) & ~np.isnan(write)
    left = np.where(reports_writes, read + write, prompts(run))
    previous = previous_rows(run)
    expected = np.where(previous >= 0, left[previous], np.nan)
    lost = expected - read
    broke = (lost > tokens) & (lost > share * expected)
    return run[broke].assign(lost=integers(lost[broke]))
