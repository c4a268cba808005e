"""Lay the counted requests out as a run."""

import re
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import replace

from cachebill.logs.omissions import Omission, sentence_for
from cachebill.logs.request import RARE_PARTS, Request, fields_from
from cachebill.providers.model_names import family
from cachebill.runs import integers, make_run

_NAMES = ("request", "thread", "provider", "model")
_BUCKETS = ("uncached", "write", "read", "output", "write_long")
_TEXTS = (
    *("service_tier", "speed", "geo", "source", "project", "user", "purpose", "event"),
    *("follows", "arrived", "miss_reason", "doubt"),
)
_COLUMNS = {
    **dict.fromkeys(_NAMES, "str"),
    **dict.fromkeys((*_BUCKETS, "reasoning", "searches", "blocks"), "Int64"),
    **dict.fromkeys(_TEXTS, "str"),
    **dict.fromkeys(("resumed", "summed"), "bool"),
    "reported_cost": "float",
}
_ZERO_FOR_UNKNOWN = ("claude-code", "codex", "pi", "opencode")
_ANTHROPIC_API = re.compile(r"anthropic|bedrock|vertex")


def as_run(requests: list[Request], omissions: list[Omission]) -> pd.DataFrame:
    rows = requests
    if any(request.passes for request in requests):
        rows = [row for request in requests for row in _passes(request)]

    def column(name: str) -> list[Any]:
        return list(map(attrgetter(name), rows))

    # A request without a time stays behind the one that it was logged after.
    seconds = filled = pd.Series(np.array(column("time"), float))
    if seconds.hasnans:
        filled = seconds.groupby(pd.Series(column("thread"), dtype=object), dropna=False).ffill()
    order = np.argsort(filled.to_numpy(), kind="stable")
    columns = {name: _typed(column(name), kind).take(order) for name, kind in _COLUMNS.items()}
    micros = np.round(seconds.to_numpy()[order] * 1e6).astype("datetime64[us]")
    # make_run checks and copies what it is given, so it gets only the columns that every run has.
    usual = {name: columns.pop(name) for name in (*_NAMES, *_BUCKETS)}
    run = make_run(pd.DataFrame(usual, copy=False), time=micros)
    if not columns["summed"].any():
        del columns["summed"]
    columns["sequence"] = np.arange(len(run))
    cell = sentence_for(omissions) if omissions else None
    columns["left_out"] = pd.Series([cell] * len(run), dtype=object)
    for name, values in columns.items():
        run[name] = values
    _add_extras(run, [rows[position].extra for position in order.tolist()])
    _blank_unreported_writes(run)
    return run


def _typed(values: list[Any], kind: str) -> Any:
    if kind != "str":
        return integers(np.array(values, float)) if kind == "Int64" else np.array(values, kind)
    if not any(values):  # as in most columns, and pandas is slow to convert each None
        return pd.array([None], dtype="str").repeat(len(values))
    return pd.array(values, dtype="str")


def _add_extras(run: pd.DataFrame, extras: list[dict[str, Any] | None]) -> None:
    """A user's own columns, and those that few requests have. None replaces one of the run's."""
    for name in dict.fromkeys(chain.from_iterable(filter(None, extras))):
        if name not in run:
            column = pd.Series([extra and extra.get(name) for extra in extras])
            run[name] = column.fillna(0).astype("Int64") if name in RARE_PARTS else column


def _passes(request: Request) -> Iterator[Request]:
    if not request.passes:
        yield request
    for position, usage in enumerate(request.passes):
        fields = fields_from(usage) | {"doubt": request.doubt, "extra": request.extra}
        row = replace(request, **fields | {"model": usage.model or request.model})
        if row.model != request.model and row.thread:  # an advisor has a cache of its own
            row.thread = f"{request.thread}/{row.model}"
        if position or row.model != request.model:
            row.follows = row.event = row.blocks = row.arrived = row.miss_reason = None
            row.resumed = False
        yield row


def _blank_unreported_writes(run: pd.DataFrame) -> None:
    """Agents log 0 where the provider sent no count, and that is not the same as no writes."""
    agents = run.loc[run["source"].isin(_ZERO_FOR_UNKNOWN), ["provider", "model", "write", "read"]]
    for (provider, model), rows in agents.groupby(["provider", "model"], dropna=False):
        # These models' own API always reports writes; a reseller that shows only reads does not.
        direct = pd.isna(provider) or _ANTHROPIC_API.search(str(provider))
        name = family(str(model))
        reports = name.startswith("minimax-") or (
            name.startswith("claude-") and (direct or not rows["read"].any())
        )
        if not reports and not rows["write"].any():
            run.loc[rows.index, "write"] = pd.NA
