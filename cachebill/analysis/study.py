"""A run that is billed once, for every analysis to share."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cachebill.billing import is_partial
from cachebill.breaks import breaks_in, history
from cachebill.runs import Flags, time_order


class Study:
    """A billed run in time order, with its history. Every table is indexed by position.

    `counted` marks the rows to report on. The others still tell what came before them.
    """

    def __init__(self, billed: pd.DataFrame, counted: Flags | None = None) -> None:
        self.order = time_order(billed)
        self.labels = billed.index[self.order]
        self.whole = billed.take(self.order).reset_index(drop=True)  # no copy if it is in order
        self.counted = np.ones(len(billed), bool) if counted is None else counted[self.order]
        self.billed = self.whole.take(np.flatnonzero(self.counted))
        self.past = history(self.whole)
        self.priced = self.counted & self.whole["cost"].notna().to_numpy()

    @cached_property
    def breaks(self) -> pd.DataFrame:
        found = breaks_in(self.whole, self.past)
        return found[self.counted[found.index]]

    @property
    def unit(self) -> str:
        """The name for a column of this run's dollars."""
        return "dollars (partial)" if is_partial(self.billed) else "dollars"

    def on_breaks(self, values: "pd.Series[Any]") -> Any:
        """Figures of some rows as an array over all of them, with 0 for the rest."""
        return values.reindex(self.whole.index).to_numpy(float, na_value=0)
