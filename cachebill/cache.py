"""Send requests through a simulated cache, and return the run."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from itertools import groupby
from math import inf
from numbers import Real
from random import Random
from typing import Any

import numpy as np
import pandas as pd

from cachebill.prompts.bodies import lay_out
from cachebill.prompts.cache import Cache
from cachebill.prompts.styles import STYLES, Outcome
from cachebill.prompts.workload import Prompt, count
from cachebill.providers.cache_rules import CacheRules, rules_of
from cachebill.providers.model_names import family
from cachebill.runs import integers, make_run

_COUNTS = ("uncached", "write", "read", "output", "write_long", "read_from")
_COLUMNS = ("thread", "model", *_COUNTS, "estimated", "best_case", "token_hours")


def simulate(
    requests: Iterable[Prompt | Mapping[str, Any]],
    model: str | None = None,
    times: Iterable[Any] | None = None,
    prompt_tokens: Iterable[int | None] | None = None,
    *,
    output: int | Iterable[int] | None = None,
    miss_rate: float = 0.0,
    seed: int = 0,
    capacity: float | None = None,
    **rule_overrides: Any,
) -> pd.DataFrame:
    """The run that `model`'s cache would make of these Prompts or request bodies.

    `times` are seconds or datetimes, and equal times are parallel; without them nothing expires.
    `prompt_tokens` are the true sizes, to which estimates are fitted. `miss_rate` is the chance
    that a request finds nothing. `capacity` is in tokens. Any other keyword replaces one of the
    model's CacheRules, such as `lifetime=60` or `style="prefix"`.
    """
    if isinstance(requests, Prompt | Mapping | str) or not isinstance(requests, Iterable):
        raise ValueError("requests must be a list of Prompts or of request bodies.")
    if not isinstance(miss_rate, Real) or not 0 <= float(miss_rate) <= 1:
        raise ValueError(f"miss_rate is {miss_rate!r}; it must be from 0 to 1.")
    if capacity is not None and not (isinstance(capacity, Real) and float(capacity) >= 0):
        raise ValueError(f"capacity is {capacity!r}; it must be a number of tokens, 0 or more.")
    requests = list(requests)
    model = _named_model(requests) if model is None else model
    models = _models(requests, model)
    rules_by_model = {name: _rules(name, model, rule_overrides) for name in {model, *models}}
    sizes = _one_each(prompt_tokens, len(requests), "prompt_tokens")
    outputs = _one_each(output, len(requests), "output")
    seconds, timestamps = _clock(times, len(requests))
    cache, luck, rows = Cache(capacity), Random(seed), []

    # Without times, every request has a moment to itself and the clock stands still.
    for _, together in groupby(range(len(requests)), lambda n: n if times is None else seconds[n]):
        pending = []
        for n in together:
            rules = rules_by_model[models[n]]
            try:
                request = requests[n]
                prompt = request if isinstance(request, Prompt) else lay_out(request, rules)
                if not prompt.blocks:
                    raise ValueError("blocks is empty.")
                size = None if pd.isna(sizes[n]) else count(sizes[n], "prompt_tokens")
                path = cache.path(prompt, family(models[n]), size)
                # An unlucky request sees the cache as if everything in it had expired.
                now = inf if luck.random() < miss_rate else seconds[n]
                outcome = STYLES[rules.style](cache, prompt, path, rules, now)
                reply = count(prompt.output if pd.isna(outputs[n]) else outputs[n], "output")
            except ValueError as error:
                raise ValueError(f"Request {n + 1}: {error}") from None
            row = _buckets(outcome, cache.tokens[path[-1]] if size is None else size, rules)
            row |= {"thread": prompt.thread, "model": models[n], "output": reply}
            row["estimated"] = cache.guesses[path[-1]] > 0
            row["best_case"] = rules.style == "prefix" and not miss_rate
            rows.append(row)
            pending.append((n, outcome.stores))
        # Only now, so that parallel requests cannot read one another's entries.
        for n, stores in pending:
            cache.store(stores, seconds[n], n + 1)

    columns: dict[str, Any] = {name: [row[name] for row in rows] for name in _COLUMNS}
    columns |= {name: np.array(columns[name], dtype=float) for name in _COUNTS}
    columns |= {"read_from": integers(columns["read_from"]), "inferred": True}
    if all(rules.style != "explicit" for rules in rules_by_model.values()):
        del columns["token_hours"]
    if times is not None:
        columns["seconds"] = seconds
    if timestamps is not None:
        columns["time"] = timestamps
    return make_run(pd.DataFrame(columns, index=pd.RangeIndex(1, len(rows) + 1, name="turn")))


def _buckets(outcome: Outcome, size: int, rules: CacheRules) -> dict[str, Any]:
    read = min(outcome.read, size)
    write = max(min(outcome.cached, size) - read, 0)
    unreported = rules.style == "prefix" and not rules.free_writes
    return {
        "read": read,
        "write": None if unreported else write,
        "write_long": max(min(outcome.cached_long, size) - read, 0),
        "uncached": size - read - write,
        "read_from": outcome.read_from,
        "token_hours": outcome.token_hours,
    }


def _named_model(requests: list[Any]) -> str:
    """The first model that a body names and whose rules are known, or else Sonnet 5."""
    names = (request.get("model") for request in requests if isinstance(request, Mapping))
    known = (name for name in names if isinstance(name, str) and rules_of(name, missing_ok=True))
    return next(known, "claude-sonnet-5")


def _models(requests: list[Any], model: str) -> list[str]:
    """`model` serves every request, unless a Prompt names another or the bodies switch models."""
    named = [r.get("model") if isinstance(r, Mapping) else None for r in requests]
    if len({family(name) for name in named if isinstance(name, str)}) < 2:
        named = [None] * len(requests)
    named = [r.model if isinstance(r, Prompt) else n for r, n in zip(requests, named, strict=True)]
    for turn, name in enumerate(named, 1):
        if not isinstance(name or model, str):
            raise ValueError(f"Request {turn}: model is {name or model!r}; it must be a name.")
    return [name or model for name in named]


def _rules(name: str, model: str, overrides: dict[str, Any]) -> CacheRules:
    names = [field.name for field in fields(CacheRules)]
    if unknown := sorted(set(overrides) - set(names)):
        raise TypeError(f"There is no option or cache rule {unknown[0]!r}. The rules: {names}.")
    if rules := rules_of(name, missing_ok=True) or rules_of(model, missing_ok=True):
        return replace(rules, **overrides)
    if "style" not in overrides:
        raise LookupError(
            f"No cache rules are known for {model!r}. Give them, starting with style='prefix'."
        )
    return CacheRules(**overrides)


def _one_each(values: Any, size: int, name: str) -> list[Any]:
    each = list(values) if pd.api.types.is_list_like(values) else [values] * size
    if len(each) != size:
        raise ValueError(f"{name} has {len(each)} values for {size} requests.")
    return each


def _clock(times: Any, size: int) -> tuple[list[float], list[pd.Timestamp] | None]:
    """Each request's time in seconds, and its timestamp if it was given as one."""
    if times is None:
        return [0.0] * size, None
    if not pd.api.types.is_list_like(times):
        raise ValueError(f"times is {times!r}; it must be a list, with a time for each request.")
    given = _one_each(times, size, "times")
    seconds: list[float] = []
    stamps: list[pd.Timestamp] = []
    for turn, time in enumerate(given, 1):
        try:
            if isinstance(time, Real) != isinstance(given[0], Real) or pd.isna(time):
                raise ValueError
            if not isinstance(time, Real):
                stamp = pd.Timestamp(time)
                stamps.append(stamp.tz_convert("UTC") if stamp.tz else stamp.tz_localize("UTC"))
            second = (stamps[-1] - stamps[0]).total_seconds() if stamps else float(time)
            if not -inf < second < inf:
                raise ValueError
        except (TypeError, ValueError):
            raise ValueError(
                f"Request {turn}: times has {time!r}; give all as seconds, or all as datetimes."
            ) from None
        if seconds and second < seconds[-1]:
            raise ValueError(f"Request {turn}: times goes backwards. Sort the requests by time.")
        seconds.append(second)
    return seconds, stamps or None
