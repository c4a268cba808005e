"""Check what is passed to the simulator, spread it over the requests, and gather the run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace
from datetime import datetime
from functools import cache
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cachebill.files.times import moment
from cachebill.prompts.bodies import lay_out
from cachebill.prompts.workload import MOST_MARKS, Block, Prompt, RefusedError, named_errors
from cachebill.providers.cache_rules import CacheRules, rules_of
from cachebill.providers.model_names import family
from cachebill.runs import make_run
from cachebill.usage import count

Request = Prompt | Mapping[str, Any]
DEFAULT_MODEL = "claude-sonnet-5"


class Turn(NamedTuple):
    """A request, with its share of `simulate`'s arguments."""

    request: Request
    model: str
    seconds: float | None
    time: datetime | None
    tokens: int | None
    output: int | None
    doubt: str | None


def turns_of(
    requests: Iterable[Request],
    model: str | None,
    times: Iterable[Any] | None,
    prompt_tokens: Any,
    output: Any,
    overrides: Mapping[str, Any],
) -> tuple[str, list[Turn]]:
    """The run's model, and its turns."""
    if isinstance(requests, Prompt | Mapping | str | pd.DataFrame) or not np.iterable(requests):
        raise ValueError("requests must be a list of Prompts or of request bodies.")
    model = _name(model)
    if times is not None and not pd.api.types.is_list_like(times):
        raise ValueError(f"times is {times!r}; it must be a list, with a time for each request.")
    requests = list(requests)
    clock = _one_each(times, len(requests), "times")
    sizes = _one_each(prompt_tokens, len(requests), "prompt_tokens")
    outputs = _one_each(output, len(requests), "output")

    named = [r.get("model") for r in requests if isinstance(r, Mapping)]
    names = [name for name in named if isinstance(name, str) and name]
    usable = (name for name in names if "style" in overrides or rules_of(name, missing_ok=True))
    main = model or next(usable, DEFAULT_MODEL)
    switches = len({family(name) for name in names}) > 1

    turns = []
    for n, request in enumerate(requests):
        with named_errors(f"Request {n + 1}"):
            own = model_of(request)
            served = own if own and (switches or isinstance(request, Prompt)) else main
            # An unknown name is no doubt where the caller asked for another model in its place.
            unknown = own and not rules_of(own, missing_ok=True) and (served == own or not model)
            doubt = None
            if unknown and rules_of(main, missing_ok=True):
                doubt = f"No cache rules are known for {own!r}, so it is simulated as {main}."
            seconds, time = (None, None) if times is None else _when(clock[n], clock[0])
            size = None if pd.isna(sizes[n]) else sizes[n]
            reply = None if pd.isna(outputs[n]) else count(outputs[n], "output")
        turns.append(Turn(request, served, seconds, time, size, reply, doubt))
    return main, turns


def simulated_run(rows: list[dict[str, Any]], turns: list[Turn]) -> pd.DataFrame:
    """The cache's rows as a run, with what only the caller knew: times and output."""
    for number, (row, turn) in enumerate(zip(rows, turns, strict=True), 1):
        row["doubt"] = "\n".join(filter(None, (row["doubt"], turn.doubt))) or None
        if turn.output is not None:
            row["output"] = turn.output
        if turn.seconds is not None:
            row |= {"seconds": turn.seconds, "time": turn.time, "sequence": number}
        if row["token_hours"] is None:
            del row["token_hours"]
    empty = ["uncached", "read_from", "estimated", "best_case", "doubt"]
    index = pd.RangeIndex(1, len(rows) + 1, name="turn")
    table = pd.DataFrame(rows, index, columns=None if rows else empty)
    return make_run(table, read_from=table["read_from"].astype("Int64"), inferred=True)


def check_options(capacity: Any, miss_rate: Any) -> None:
    if not isinstance(miss_rate, Real) or not 0 <= float(miss_rate) <= 1:
        raise ValueError(f"miss_rate is {miss_rate!r}; it must be from 0 to 1.")
    if capacity is not None and not (isinstance(capacity, Real) and float(capacity) >= 0):
        raise ValueError(f"capacity is {capacity!r}; it must be a number of tokens, 0 or more.")


def rule_book(like: str | None, overrides: Mapping[str, Any]) -> Callable[[str], CacheRules]:
    """A function from a model's name to its rules, with the caller's overrides."""
    names = [field.name for field in fields(CacheRules)]
    if unknown := sorted(set(overrides) - set(names)):
        raise TypeError(f"There is no option or cache rule {unknown[0]!r}. The rules: {names}.")

    @cache
    def rules(model: str) -> CacheRules:
        if known := rules_of(model, missing_ok=True) or rules_of(like or model, missing_ok=True):
            return replace(known, **overrides)
        if "style" not in overrides:
            raise LookupError(
                f"No cache rules are known for {model!r}. Give them, starting with style='prefix'."
            )
        return CacheRules(**overrides)

    if like:
        rules(like)  # a bad override is no fault of the first request
    return rules


def model_of(request: Any) -> str | None:
    """The model that a request names, if any."""
    if not isinstance(request, Prompt | Mapping):
        raise ValueError(f"expected a request body or a Prompt, not {type(request).__name__}.")
    return _name(request.model if isinstance(request, Prompt) else request.get("model"))


def _name(model: Any) -> str | None:
    if not isinstance(model, str | None):
        raise ValueError(f"model is {model!r:.40}; it must be a name.")
    return model


def checked_prompt(request: Request, rules: CacheRules) -> Prompt:
    """The request as a Prompt that the cache can take, and that the provider would."""
    prompt = request if isinstance(request, Prompt) else lay_out(request, rules).prompt
    if not prompt.blocks:
        raise ValueError("blocks is empty.")
    if set(map(type, prompt.blocks)) != {Block}:  # the quick test, since every turn has them all
        for index, block in enumerate(prompt.blocks):
            if not isinstance(block, Block):
                raise ValueError(f"blocks[{index}] is {block!r:.40}; it must be a Block.")
    count(prompt.output, "output")
    if rules.style == "prefix":  # it takes no notice of marks
        return prompt
    long = list(prompt.breakpoints().values())
    if rules.style == "explicit":
        return prompt
    if (marks := len(prompt.marks)) > MOST_MARKS:
        raise RefusedError(f"{marks} breakpoints (marks, or cache_control); at most 4 are allowed.")
    if any(long) and rules.long_lifetime is None:
        raise RefusedError(
            "long (or a marker's ttl) asks for a long lifetime; this model has none."
        )
    if rules.api != "openai" and long != sorted(long, reverse=True):
        raise RefusedError("long (or a marker's ttl): long lifetimes must come before short ones.")
    return prompt


def _one_each(values: Any, size: int, name: str) -> list[Any]:
    each = list(values) if pd.api.types.is_list_like(values) else [values] * size
    if len(each) != size:
        raise ValueError(f"{name} has {len(each)} values for {size} requests.")
    return each


def _when(time: Any, first: Any) -> tuple[float, datetime | None]:
    """A request's time in seconds, and as a datetime if it was given as one."""
    if isinstance(time, Real) and isinstance(first, Real) and isfinite(time):
        return float(time), None
    if isinstance(time, Real) or isinstance(first, Real) or pd.isna(time) is True:
        raise ValueError(f"times has {time!r:.40}; give all as seconds, or all as datetimes.")
    now, start = (moment(str(t) if isinstance(t, np.datetime64) else t) for t in (time, first))
    return (now - start).total_seconds(), now
