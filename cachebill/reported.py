"""A billed run keeps its counts as they were reported, so that it can be billed again."""

from typing import Any

import numpy as np
import pandas as pd

from cachebill.formula import Columns
from cachebill.runs import Floats, check_run, counts, integers, make_run, or_zero

_CHANGED = ["uncached", "write", "read", "write_long", "inferred"]  # by the rules of `bill`
_MEMORY = [*(f"reported_{name}" for name in _CHANGED), "fingerprint"]


def as_reported(run: pd.DataFrame) -> pd.DataFrame:
    """A copy of the run without what `bill`'s rules did to it. An edited row stays as edited."""
    check_run(run)
    _refuse_edited_cost(run)
    restored = {}
    if all(name in run for name in _MEMORY):
        now = {name: counts(run, name) for name in _CHANGED}
        untouched = _fingerprint(now) == run["fingerprint"].to_numpy(float, na_value=-1)
        for name in _CHANGED:
            was = np.where(untouched, counts(run, f"reported_{name}"), now[name])
            if not np.array_equal(was, now[name], equal_nan=True):
                restored[name] = was > 0 if name == "inferred" else was
    return make_run(run, **restored)


def with_counts(run: pd.DataFrame, tokens: Columns, added: dict[str, Any]) -> pd.DataFrame:
    """The run with the counts as billed, the `added` columns, and what `as_reported` needs."""
    columns: dict[Any, Any] = dict(run.items())
    billed = {name: getattr(tokens, name).astype(float) for name in _CHANGED}
    reported = {f"reported_{name}": run[name] for name in _CHANGED}
    columns |= {name: integers(values) for name, values in billed.items()}
    columns |= {"inferred": tokens.inferred} | added | reported
    columns |= {"fingerprint": _fingerprint(billed), "billed_cost": added["cost"].copy()}
    for name, values in added.items():
        if values.dtype == object:  # few distinct texts, so convert each of them once
            places, texts = pd.factorize(values)
            columns[name] = pd.array(texts, dtype="str").take(places, allow_fill=True)
    return pd.DataFrame(columns, index=run.index, copy=False)


def _fingerprint(columns: dict[str, Floats]) -> Any:
    """A checksum of each row's counts, short enough to survive a spreadsheet."""
    checksum: Any = 0
    for values in columns.values():
        checksum = (checksum * 1_000_003 + or_zero(values + 1).astype(np.int64)) % 999_999_999_989
    return checksum


def _refuse_edited_cost(run: pd.DataFrame) -> None:
    if "cost" in run and "billed_cost" in run:
        now, was = (run[name].to_numpy(float, na_value=np.nan) for name in ("cost", "billed_cost"))
        if (edited := ~np.isclose(now, was, rtol=1e-9, atol=0) & ~np.isnan(was)).any():
            raise ValueError(
                f"Row {run.index[edited][0]}: the column cost was edited, but it is computed from "
                "the tokens. Drop that column, and give your own rates with price= or prices=."
            )
