"""The checklist: what a run shows about its own bill, and what it cannot show."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cachebill.analysis.what_ifs import what_if
from cachebill.billing import bill, totals
from cachebill.breaks import find_breaks, history
from cachebill.prompts.bodies import rules_for
from cachebill.prompts.difference import first_difference
from cachebill.prompts.parts import parts_of
from cachebill.runs import counts, prompts

Bodies = Sequence[Mapping[str, Any]]
WORTH_ACTING = 0.02  # of the bill
LONG_CONTEXT = 100_000  # tokens; about where compaction is cheapest in lesson 09
_ADVICE = {
    "model switch": "Each model has its own cache: switch between conversations (lesson 08).",
    "compaction": "That is the price of a shorter context, if enough turns follow (lesson 09).",
    "below the minimum": "Use a model with a lower minimum length (lesson 05).",
    "caching never on": "Set breakpoints, and see that no proxy strips them (lesson 08).",
    "idle past the lifetime": "Buy the long lifetime if the item 'hits to repay' says so; "
    "otherwise finish or compact the work before a long pause (lesson 08).",
    "changed prefix": "Find what is edited or dropped, and append instead (lesson 07).",
    "lookback overflow": "Add a breakpoint where the previous request ended (lesson 08).",
    "unknown": "Compare the requests; if they only append, the provider missed (lesson 07).",
}


class Finding(NamedTuple):
    item: str
    finding: str
    dollars: float = nan  # the most that acting on it could save
    status: str | None = None  # by default, the dollars decide


def checklist(
    run: pd.DataFrame,
    requests: Bodies | None = None,
    *,
    completed: int | None = None,
    timings: pd.DataFrame | None = None,
    kv_bytes: int | None = None,
    **pricing: Any,
) -> pd.DataFrame:
    """Findings, largest first. `dollars` is the most that each could save; they can overlap.

    `requests` has a body for each row. `completed` counts the tasks that succeeded, `timings` is
    from `time_server`, and `kv_bytes` is a token's KV memory. `pricing` takes `bill`'s options.
    """
    if run.empty:
        raise ValueError("The run has no requests.")
    if requests is not None and len(requests) != len(run):
        raise ValueError(f"There are {len(requests)} requests for the run's {len(run)} rows.")
    billed = bill(run, **pricing).reset_index(drop=True)
    alternatives = what_if(billed)
    findings = [
        *_anatomy(billed, requests),
        *_size(billed),
        _mapping(billed),
        *_stability(billed, requests),
        _repayment(billed, alternatives),
        _per_task(billed, completed),
        *_time(timings),
        _capacity(billed, kv_bytes),
    ]
    table = pd.DataFrame(findings, columns=Finding._fields).astype({"dollars": float})
    large = table["dollars"] >= max(0.01, WORTH_ACTING * billed["cost"].sum())
    by_size = np.select([table["dollars"].isna(), large], ["unknown", "act"], "minor")
    table["status"] = table["status"].where(table["status"].notna(), by_size)
    table["rank"] = table["status"].map({"act": 0, "minor": 1, "ok": 2, "unknown": 3})
    table = table.sort_values(["dollars", "rank"], ascending=[False, True], kind="stable")
    return table.set_index("item")[["status", "dollars", "finding"]]


def _anatomy(billed: pd.DataFrame, requests: Bodies | None) -> Iterator[Finding]:
    item = "request anatomy"
    if requests is None:
        size = np.nanmean(prompts(billed))
        yield Finding(item, f"Prompts average {size:,.0f} tokens. Pass the requests to see inside.")
        return
    input_cost = billed["cost"] - billed["output_cost"].fillna(0) - billed["fees"]
    results: list[float] = []
    tools: dict[str, float] = defaultdict(float)
    calls = set()
    for body, cost in zip(requests, input_cost, strict=True):
        parts = parts_of(body, rules_for(body))
        rate = cost / (sum(part.tokens for part in parts) or 1)
        for part in parts:
            if part.level == "tools":
                tools[part.kind] += part.tokens * rate
            elif part.kind == "tool_result":
                results.append(part.tokens * rate)
            elif part.level == "messages" and part.kind != "text":
                calls.add(part.text)
    unused = [name for name in tools if not any(f'"{name}"' in call for call in calls)]
    if unused:
        yield Finding(
            item,
            f"{len(unused)} of {len(tools)} tools were never called, such as {unused[0]}. "
            "Drop those that the task can never need (lesson 10).",
            sum(tools[name] for name in unused),
        )
    if results:
        advice = "Cut what the model does not need, before it enters the history (lesson 10)."
        yield Finding(item, f"This much went on tool results. {advice}", sum(results))
    if not unused and not results:
        yield Finding(item, "There are no idle tools and no tool results.", status="ok")


def _size(billed: pd.DataFrame) -> Iterator[Finding]:
    read = counts(billed, "read")
    if (long := read > LONG_CONTEXT).any():
        excess = (billed["read_cost"][long] * (1 - LONG_CONTEXT / read[long])).sum(min_count=1)
        yield Finding(
            "context length",
            f"{long.sum():,} of {len(billed):,} requests reread over {LONG_CONTEXT:,} tokens; this "
            "is the cost of the excess. Compact sooner, or delegate (lesson 09).",
            excess,
        )
    if (share := totals(billed)["output_share"]) > 0.5:
        text = f"Output is {share:.0%} of the bill. Cut replies or thinking first (lesson 04)."
        yield Finding("output", text, billed["output_cost"].sum())


def _mapping(billed: pd.DataFrame) -> Finding:
    item = "usage mapping"
    if len(reasons := billed["unpriced"].dropna()):
        return Finding(
            item, f"{len(reasons):,} requests are unpriced. {reasons.iloc[0]}", nan, "act"
        )
    if "reported_cost" in billed and len(both := billed[billed["reported_cost"] > 0]):
        ours, theirs = both["cost"].sum(), both["reported_cost"].sum()
        if abs(ours - theirs) > max(0.01, WORTH_ACTING * theirs):
            text = (
                f"The log says {theirs:,.2f} dollars and the tokens {ours:,.2f}. Check the prices."
            )
            return Finding(item, text, nan, "act")
    if billed[["read", "output"]].isna().any().any():
        return Finding(
            item, "Some requests report no reads or no output. Log raw usage (lesson 03)."
        )
    if inferred := billed["inferred"].sum():
        return Finding(
            item,
            f"{inferred:,} requests are simulated or have inferred writes. "
            "Only a provider's own counts can confirm their cost (lesson 03).",
        )
    return Finding(item, "Every request has its counts and a price.", status="ok")


def _stability(run: pd.DataFrame, requests: Bodies | None) -> Iterator[Finding]:
    item, previous = "prefix stability", history(run)["previous"].to_numpy()
    breaks = find_breaks(run)
    if breaks.empty:
        judged = (previous >= 0) & ~np.isnan(counts(run, "read"))
        if judged.any():
            yield Finding(item, "No request lost its cache.", status="ok")
        else:
            yield Finding(item, "No request both follows another and reports its reads.")
        return
    places: dict[int, str] = {}
    for row in breaks.index[breaks["cause"].isin(["changed prefix", "unknown"])]:
        if requests and (found := first_difference(requests[previous[row]], requests[row])):
            places[row] = f"{found.level}: {found.cause}"
    breaks.loc[list(places), "cause"] = "changed prefix"
    for cause, group in breaks.groupby("cause"):
        seen = Counter(places[row] for row in group.index if row in places)
        where = f" ({', '.join(place for place, _ in seen.most_common(3))})" if seen else ""
        dollars = group["extra_cost"].sum(min_count=1)
        text = f"Breaks: {len(group):,}; cause: {cause}{where}. {_ADVICE[str(cause)]}"
        status = "ok" if cause == "compaction" else "act" if isnan(dollars) else None
        yield Finding(item, text, nan if cause == "compaction" else dollars, status)


def _repayment(billed: pd.DataFrame, alternatives: "pd.Series[float]") -> Finding:
    item, paid = "hits to repay", alternatives["as billed"]
    if isnan(paid) or billed["read"].isna().all():
        return Finding(item, "It takes prices and reads to tell whether the writes paid.")
    if (loss := paid - alternatives["no cache"]) > 1e-9:
        return Finding(item, "The writes were not read enough to repay them (lesson 02).", loss)
    for name in ("long lifetime", "short lifetime"):
        if (saving := paid - alternatives[name]) > 1e-9:
            return Finding(item, f"The {name} would have cost less (lesson 08).", saving)
    if not billed["read"].sum():
        return Finding(item, "Nothing was read, and no write premium was paid.", status="ok")
    saved = -loss / alternatives["no cache"] if loss else 0
    return Finding(item, f"Caching took {saved:.0%} off the bill, premium included.", status="ok")


def _per_task(billed: pd.DataFrame, completed: int | None) -> Finding:
    item, cost = "cost per completed task", billed["cost"].sum(skipna=False)
    if completed is None or isnan(cost):
        return Finding(item, "It takes a whole bill, and completed=, the tasks that succeeded.")
    if completed <= 0:
        return Finding(item, "No task succeeded. Make it work first (lesson 09).", cost)
    return Finding(item, f"{cost / completed:,.2f} dollars for each of {completed:,}.", status="ok")


def _time(timings: pd.DataFrame | None) -> Iterator[Finding]:
    first, experiment = "time to first token", "cold, warm and broken"
    if timings is None:
        yield Finding(first, "A run holds no such times. Measure them, and pass timings=.")
        yield Finding(experiment, "Run time_server (lesson 06), and pass timings=.")
        return
    longest = timings[timings["length"] == timings["length"].max()].groupby("condition")
    seconds, cached = longest["first_token"].median(), longest["cached"].median()
    listed = ", ".join(f"{name} {value:.2f} s" for name, value in seconds.items())
    yield Finding(first, f"At the longest prompt: {listed}.", status="ok")
    if cached.isna().any():
        yield Finding(experiment, "The server reports no cached tokens.")
    elif cached["warm"] > cached["cold"]:
        yield Finding(experiment, "A warm prefix is read, and a cold one is not.", status="ok")
    else:
        yield Finding(experiment, "A warm prefix is not read. Turn the cache on.", nan, "act")


def _capacity(billed: pd.DataFrame, kv_bytes: int | None) -> Finding:
    item, longest = "self-hosted capacity", np.nanmax(prompts(billed))
    if kv_bytes is None:
        return Finding(item, "If you host the model, pass kv_bytes= (lesson 06).")
    text = f"The longest context, {longest:,.0f} tokens, needs {longest * kv_bytes / 1e9:.2f} GB."
    return Finding(item, text, status="ok")
