"""A run: a plain DataFrame with one row a request."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from cachebill.providers.reading import read_usage
from cachebill.providers.responses import field_of
from cachebill.usage import MOST_TOKENS, Usage, UsageError

Floats = npt.NDArray[np.float64]
Flags = npt.NDArray[np.bool_]
BUCKETS = ["read", "write", "uncached", "output"]
_COUNTS = ("uncached", "write", "read", "output", "write_long", "reasoning", "searches")
_LABELS = ("model", "service_tier", "speed", "geo")


def make_run(data: Any = None, **columns: Any) -> pd.DataFrame:
    """A run from columns, rows or a DataFrame. What is left out is missing, never zero."""
    given = pd.DataFrame(columns) if data is None else pd.DataFrame(data).assign(**columns)
    size = len(given)
    defaults = {"request": np.arange(1, size + 1), "thread": "main", "provider": None}
    run = defaults | {"model": None, "inferred": False} | {n: given[n].array for n in given}
    run["time"] = times_of(given).array
    for name in _COUNTS:
        if name in given or name in BUCKETS or name == "write_long":
            run[name] = integers(counts(given, name))
    order = ["request", "time", "thread", "provider", "model", *_COUNTS[:5], "inferred"]
    return pd.DataFrame({name: run[name] for name in order} | run, index=given.index)


def run_of(responses: Iterable[Any], provider: str | None = None, **columns: Any) -> pd.DataFrame:
    """A run from API responses or Usage objects. `columns` hold one value, or one a response."""
    rows, positions = [], []
    for position, response in enumerate(responses):
        try:
            usage = (
                response if isinstance(response, Usage) else read_usage(response, None, provider)
            )
        except UsageError as error:
            raise UsageError(f"Response {position + 1}: {error}") from None
        for row in rows_of(usage):
            name = field_of(response, "id") or position + 1
            rows.append({"request": name, "time": _created(response), **row})
            positions.append(position)
    for name, values in columns.items():
        if pd.api.types.is_list_like(values):
            columns[name] = np.array(list(values), dtype=object)[positions]
    return make_run(
        pd.DataFrame(rows, columns=None if rows else BUCKETS), provider=provider, **columns
    )


def _created(response: Any) -> Any:
    names = ("created", "created_at", "createTime", "create_time")
    time = next(filter(None, (field_of(response, name) for name in names)), None)
    return pd.Timestamp(time, unit="s", tz="UTC") if isinstance(time, int | float) else time


def rows_of(usage: Usage) -> Iterator[Mapping[str, Any]]:
    """A row for each model pass in a response."""
    for one in usage.passes or [usage]:
        yield {name: getattr(one, name) for name in (*_COUNTS, *_LABELS, "reported_cost")}


def counts(run: pd.DataFrame, name: str) -> Floats:
    """A column of token counts as floats, with NaN where it is unreported."""
    if name not in run:
        if name == "uncached":
            raise ValueError(f"A run needs the column uncached; this has {list(run.columns)}.")
        return np.full(len(run), np.nan if name in BUCKETS else 0.0)
    try:
        values: Floats = run[name].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {name} must hold token counts: {error}") from None
    if (wrong := (values < 0) | (values > MOST_TOKENS) | (np.floor(values) < values)).any():
        raise ValueError(
            f"Row {run.index[wrong][0]}: {name} is {values[wrong][0]:g}; "
            "a token count is a whole number, 0 or more."
        )
    return values


def integers(values: Floats) -> Any:
    """The way back from `counts`."""
    return pd.arrays.IntegerArray(np.nan_to_num(values).astype(np.int64), np.isnan(values))


def prompts(run: pd.DataFrame) -> Floats:
    """All the input of each request, cached or not."""
    cached = np.nan_to_num(counts(run, "write")) + np.nan_to_num(counts(run, "read"))
    return counts(run, "uncached") + cached


def times_of(run: pd.DataFrame) -> "pd.Series[pd.Timestamp]":
    if "time" not in run:
        return pd.Series(pd.NaT, index=run.index, dtype="datetime64[us, UTC]")
    return pd.to_datetime(run["time"], utc=True, format="ISO8601", cache=False)


def labels(run: pd.DataFrame, name: str) -> tuple[npt.NDArray[np.intp], list[Any]]:
    """A column as codes into its distinct values. Code 0 is None."""
    if name not in run:
        return np.zeros(len(run), dtype=np.intp), [None]
    codes, values = pd.factorize(np.asarray(run[name]))
    return codes + 1, [None, *values]


def anywhere(flags: Flags, groups: npt.NDArray[np.intp]) -> Flags:
    """Whether any row of each row's group has the flag."""
    found: Flags = np.bincount(groups, weights=flags)[groups] > 0
    return found


def previous_rows(run: pd.DataFrame) -> npt.NDArray[np.intp]:
    """For each row, the position of the one before it in its thread, or -1."""
    threads = labels(run, "thread")[0]
    order = np.argsort(threads, kind="stable")
    previous = np.full(len(run), -1)
    same = threads[order[1:]] == threads[order[:-1]]
    previous[order[1:][same]] = order[:-1][same]
    return previous
