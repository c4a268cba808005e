"""Lay the counted requests out as a run."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from msgspec.structs import astuple, replace

from cachebill.logs.request import USAGE_FIELDS, Request
from cachebill.providers.model_names import family
from cachebill.runs import integers, make_run

_NUMBERS = ("uncached", "write", "read", "output", "write_long", "reasoning", "searches", "blocks")
_NAMES = ("request", "thread", "provider", "model")
_TEXTS = (*_NAMES, "service_tier", "speed", "geo", "event", "source", "after")
_ZERO_FOR_UNKNOWN = ("claude-code", "codex", "pi", "opencode")
_ANTHROPIC_API = re.compile(r"anthropic|bedrock|vertex")


def as_run(requests: list[Request]) -> pd.DataFrame:
    rows = [request for request in requests if not request.passes]
    if len(rows) < len(requests):
        rows = [row for request in requests for row in _passes(request)]

    # One pass over the requests; a pass for each column would take several times as long.
    names = Request.__struct_fields__
    flat = np.fromiter(chain.from_iterable(map(astuple, rows)), object, len(rows) * len(names))

    def column(name: str, kind: type) -> Any:
        values = flat[names.index(name) :: len(names)]
        if len(values) and values[0] is None and values.tolist().count(None) == len(values):
            return np.full(len(values), np.nan, dtype=kind)
        return values.astype(kind, copy=False)

    # A request without a time stays behind the one that it was logged after.
    seconds = pd.Series(column("time", float))
    filled = seconds.groupby(column("thread", object)).ffill() if seconds.hasnans else seconds
    order = np.argsort(filled.to_numpy(), kind="stable")
    columns = {name: integers(column(name, float)[order]) for name in _NUMBERS}
    for name in _TEXTS:
        columns[name] = pd.array(column(name, object)[order], dtype="str", copy=False)
    columns["follows"] = columns.pop("after")
    columns["reported_cost"] = column("reported_cost", float)[order]
    micros = np.round(seconds.to_numpy()[order] * 1e6).astype("datetime64[us]")
    # make_run checks and copies what it is given, so it gets only the columns that every run has.
    usual = {name: columns.pop(name) for name in (*_NAMES, *_NUMBERS[:5])}
    run = make_run(pd.DataFrame(usual, copy=False), time=micros)
    run = pd.concat([run, pd.DataFrame(columns, copy=False)], axis="columns")
    _blank_unreported_writes(run)
    return run


def _passes(request: Request) -> Iterator[Request]:
    if not request.passes:
        yield request
    for position, usage in enumerate(request.passes):
        row = replace(request, **{name: getattr(usage, name) for name in USAGE_FIELDS})
        if row.model != request.model:  # an advisor has a cache of its own
            row.thread = f"{request.thread}/{row.model}"
        if position or row.model != request.model:
            row.after = row.event = row.blocks = None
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
