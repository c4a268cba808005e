"""A run: a plain DataFrame with one row a request. A `thread` is one conversation in it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import pandas as pd

from cachebill.files.times import TIME_FIELDS, moments
from cachebill.providers.reading import read_usage
from cachebill.providers.responses import field_of
from cachebill.usage import BUCKETS, COUNTS, MOST_TOKENS, Usage, UsageError, count

Floats = npt.NDArray[np.float64]
Flags = npt.NDArray[np.bool_]
Rows = npt.NDArray[np.intp]
_ALWAYS = ["uncached", "write", "read", "output", "write_long"]
_LABELS = ["model", "service_tier", "speed", "geo", "reported_cost"]


def make_run(data: Any = None, **columns: Any) -> pd.DataFrame:
    """A run from columns, rows or a DataFrame. What is left out is missing, never zero."""
    given = pd.DataFrame(columns) if data is None else pd.DataFrame(data).assign(**columns)
    check_run(given)
    run: dict[Any, Any] = {"request": np.arange(1, len(given) + 1), "time": None, "thread": "main"}
    run |= dict.fromkeys(["provider", "model", *_ALWAYS]) | {"inferred": False}
    run |= dict(given.items())
    run["time"] = times_of(given)
    for name in COUNTS:
        if name in run:
            values = counts(given, name)
            if getattr(run[name], "dtype", None) != "Int64":
                run[name] = integers(values)
    return pd.DataFrame(run, index=given.index, copy=False)


def check_run(run: Any) -> None:
    if not isinstance(run, pd.DataFrame):
        raise TypeError(
            f"A run is a DataFrame, not a {type(run).__name__}. Make one with "
            "cb.run_of(responses), cb.read_logs(path) or cb.session(name)."
        )
    if run.columns.has_duplicates:
        raise ValueError(
            f"The run has two columns named {run.columns[run.columns.duplicated()][0]}."
        )
    if "uncached" not in run:
        raise ValueError(f"A run needs the column uncached; this has {list(run.columns)}.")


def run_of(responses: Iterable[Any], provider: str | None = None, **columns: Any) -> pd.DataFrame:
    """A run from API responses or Usage objects. `columns` hold one value, or one a response."""
    single = isinstance(responses, str | Mapping | pd.DataFrame) or hasattr(responses, "usage")
    if single or not isinstance(responses, Iterable):
        raise TypeError("run_of needs a list of responses. For one, pass [response].")
    responses, positions = list(responses), []
    rows: list[dict[str, Any]] = []
    for position, response in enumerate(responses):
        try:
            is_usage = isinstance(response, Usage)
            usage = response if is_usage else read_usage(response, provider=provider)
        except UsageError as error:
            raise UsageError(f"Response {position + 1}: {error}") from None
        name = field_of(response, "id") or position + 1
        time = next(filter(None, (field_of(response, field) for field in TIME_FIELDS)), None)
        for row in rows_of(usage):
            rows.append({"request": name, "time": time, "sequence": len(rows), **row})
            positions.append(position)
    for name, values in columns.items():
        if pd.api.types.is_list_like(values):
            if len(values := list(values)) != len(responses):
                raise ValueError(f"{name} has {len(values)} values for {len(responses)} responses.")
            columns[name] = [values[position] for position in positions]
    table = pd.DataFrame(rows, columns=None if rows else BUCKETS)
    return make_run(table, provider=provider, **columns)


def rows_of(usage: Usage) -> Iterator[dict[str, Any]]:
    """A row for each model pass in a response."""
    for one in usage.passes or [usage]:
        doubt = "\n".join(dict.fromkeys(one.notes + usage.notes)) or None
        yield {name: getattr(one, name) for name in (*COUNTS, *_LABELS)} | {"doubt": doubt}


def counts(run: pd.DataFrame, name: str) -> Floats:
    """A column of token counts as floats, with NaN where it is unreported."""
    if name not in run:
        return np.full(len(run), np.nan if name in BUCKETS else 0.0)
    try:
        values: Floats = run[name].to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"The column {name} must hold token counts: {error}") from None
    for row in np.flatnonzero((values < 0) | (values > MOST_TOKENS) | (np.floor(values) < values)):
        count(values[row].item(), f"Row {run.index[int(row)]}: {name}")  # raises, and says why
    return values


def or_zero(values: Any) -> Floats:
    """Counts, with 0 in place of NaN."""
    return np.fmax(values, 0.0)  # type: ignore[no-any-return]


def integers(values: Floats) -> Any:
    """The way back from `counts`."""
    return pd.arrays.IntegerArray(or_zero(values).astype(np.int64), np.isnan(values))


def prompts(run: pd.DataFrame) -> Floats:
    """All the input of each request, cached or not."""
    cached = or_zero(counts(run, "write")) + or_zero(counts(run, "read"))
    return counts(run, "uncached") + cached


def times_of(run: pd.DataFrame) -> "pd.Series[pd.Timestamp]":
    if "time" not in run:
        return pd.Series(pd.NaT, index=run.index, dtype="datetime64[us, UTC]")
    return moments(run["time"])


def group_numbers(run: pd.DataFrame, by: list[str]) -> Rows:
    """A number for each row, the same where the columns `by` are. It is quick to group by."""
    numbers = np.zeros(len(run), dtype=np.intp)
    for name in by:
        column = run[name]
        labels = column.cat.codes if column.dtype == "category" else column
        codes, values = pd.factorize(np.asarray(labels))
        if (codes != codes[:1]).any():  # most columns hold one value throughout
            numbers = pd.factorize(numbers * (len(values) + 1) + codes)[0]
    return numbers


def seconds_of(run: pd.DataFrame) -> Floats:
    """When each request was sent: its time, or else a simulation's `seconds`; NaN if unknown."""
    since_1970 = times_of(run) - pd.Timestamp(0, tz="UTC")
    seconds = np.asarray(since_1970.dt.total_seconds(), dtype=np.float64)
    if "seconds" in run:
        return np.where(np.isnan(seconds), run["seconds"].to_numpy(float, na_value=np.nan), seconds)
    return seconds


def time_order(run: pd.DataFrame) -> Rows:
    """The rows' positions in the order in which they were sent, however the table is sorted.

    Equal times go by `sequence` or a numbered `request`, and then by the counts. So does a thread
    with no times, unless its numbers repeat. Otherwise a row with no time follows the row above.
    """
    seconds = pd.Series(seconds_of(run))
    tied = (seconds.duplicated(keep=False) & seconds.notna()).to_numpy()
    numbers = (
        run.filter(["sequence", "request"]).select_dtypes("number").to_numpy(float, na_value=-1)
    )
    if seconds.hasnans:
        threads = group_numbers(run, ["thread"])
        seconds = seconds.groupby(threads).ffill().fillna(-np.inf)
        repeats = pd.DataFrame(np.column_stack([threads, numbers])).duplicated()
        tied = tied | ((seconds == -np.inf) & ~repeats.groupby(threads).transform("any")).to_numpy()
    keys = [seconds.to_numpy(), *(numbers.T * tied)]
    order = np.lexsort(keys[::-1])
    if tied.any():
        sizes = [or_zero(one) * tied for one in (prompts(run), *(counts(run, n) for n in BUCKETS))]
        if (_as_the_next(keys, order) & ~_as_the_next(sizes, order)).any():  # seldom, and slow
            order = np.lexsort([*keys, *sizes][::-1])
    return order


def _as_the_next(columns: list[Any], order: Rows) -> Any:
    """Whether each row, in this order, equals the next one in all these columns."""
    ordered = (column[order] for column in columns)
    return np.logical_and.reduce([column[1:] == column[:-1] for column in ordered])
