"""The checklist: what a run shows about its own bill, and what it cannot show."""

import json
from collections.abc import Iterator, Mapping, Sequence
from math import isnan
from typing import Any

import numpy as np
import pandas as pd

from cachebill.analysis.attribution import TOOL, costed, pieces_of, spending
from cachebill.analysis.findings import CUT, EDITED, MISSED, RESUMED, START, leaks
from cachebill.analysis.plans import Plan
from cachebill.analysis.savings import CAP, Finding, Savings
from cachebill.analysis.study import Study
from cachebill.billing import bill, doubts, is_partial
from cachebill.prompts.bodies import rules_for
from cachebill.prompts.contents import BYTES_PER_TOKEN
from cachebill.prompts.difference import first_difference
from cachebill.prompts.parts import Part, parts_of
from cachebill.usage import count

Bodies = Sequence[Mapping[str, Any]]
WORTH_ACTING = 0.02  # of the bill
_RESULTS = ("tool_result", "function_call_output")


def checklist(
    run: pd.DataFrame,
    requests: Bodies | None = None,
    *,
    completed: int | None = None,
    timings: pd.DataFrame | None = None,
    kv_bytes: int | None = None,
    cap: int = CAP,
    **pricing: Any,
) -> pd.DataFrame:
    """Findings and actions, largest first. `dollars` are net savings, so they add up.

    The fixes are applied in this order: breaks, lifetime, idle tools, tool results cut to `cap`
    tokens, compaction. `requests` has a body for each row. `completed` counts the tasks that
    succeeded, `timings` is from `time_server`, and `kv_bytes` is a token's KV memory. `pricing`
    takes the options of `bill`.
    """
    study = Study(bill(run, **pricing))
    if run.empty:
        raise ValueError("The run has no requests.")
    if requests is not None and len(requests) != len(run):
        raise ValueError(f"There are {len(requests)} requests for the run's {len(run)} rows.")
    bodies = [requests[row] for row in study.order] if requests else []
    parts = [parts_of(body, rules_for(body)) for body in bodies]
    if parts and not study.past["arrived"].count():
        study.past["arrived"] = [_arrived(parts, *pair) for pair in study.past["previous"].items()]
    plan = Plan.of(study)
    pieces, found = pieces_of(plan), _located(study, leaks(plan), bodies)
    findings = fixes(plan, found, pieces, count(cap, "cap"), parts)
    listed = {finding.item for finding in findings}
    findings += [
        *([] if "request anatomy" in listed else [_anatomy(study, costed(plan, pieces))]),
        *([] if "prefix stability" in listed else [_stability(study)]),
        _mapping(study.billed),
        _per_task(study.billed, completed),
        *_time(timings),
        _capacity(study, kv_bytes),
    ]
    return ranked(study, findings)


def fixes(
    plan: Plan,
    found: pd.DataFrame,
    pieces: pd.DataFrame,
    cap: int = CAP,
    parts: Sequence[list[Part]] = (),
) -> list[Finding]:
    savings = Savings(plan)
    findings = list(savings.cache(found))
    tools = dict.fromkeys(part.kind for body in parts for part in body if part.level == "tools")
    calls = {p.text for body in parts for p in body if p.role == "assistant" and p.kind != "text"}
    if unused := [name for name in tools if not any(f'"{name}"' in call for call in calls)]:
        idle = [sum(p.tokens for p in b if p.level == "tools" and p.kind in unused) for b in parts]
        # The parts' sizes are estimates, so they only say what share of a prompt is idle.
        shares = np.divide(idle, [max(sum(part.tokens for part in body), 1) for body in parts])
        tokens = (shares * plan.study.past["prompt"].fillna(0)).to_numpy()
        findings.append(savings.idle_tools(unused, len(tools), tokens))
    return [*findings, *savings.results(pieces, cap), *savings.compaction(), *savings.output()]


def ranked(study: Study, findings: list[Finding]) -> pd.DataFrame:
    table = pd.DataFrame(findings, columns=Finding._fields)
    table = table.astype({"dollars": float, "at_stake": float, "lesson": "Int64", "action": "str"})
    size = table["dollars"].fillna(table["at_stake"])
    large = size >= max(0.01, WORTH_ACTING * study.billed["cost"].sum())
    by_size = np.select([size.isna(), large], ["unknown", "act"], "minor")
    table["status"] = table["status"].where(table["status"].notna(), by_size)
    rank = table["status"].map({"act": 0, "minor": 1, "ok": 2, "unknown": 3})
    keys = pd.DataFrame({"dollars": -table["dollars"], "rank": rank, "size": -size}).round(9)
    table = table.loc[keys.sort_values(list(keys.columns)).index]
    return table.set_index("item")[["status", "dollars", "finding", "action", "lesson"]]


def _arrived(parts: list[list[Part]], row: Any, previous: int) -> str:
    """The column `arrived`, from the messages after the last reply of a request's body."""
    body = parts[row]
    replies = [place for place, part in enumerate(body) if part.role == "assistant"]
    new = body[replies[-1] + 1 :] if replies and previous >= 0 else []
    kinds = ["tool:" if p.kind in _RESULTS or p.role == "tool" else "user" for p in new]
    return json.dumps([[k, BYTES_PER_TOKEN * p.tokens] for k, p in zip(kinds, new, strict=True)])


def _located(study: Study, found: pd.DataFrame, bodies: Bodies) -> pd.DataFrame:
    """The requests themselves settle what the counts can only suggest."""
    found = found.assign(where=None)
    open_to_doubt = found["likely"].isin([START, RESUMED, EDITED, CUT, MISSED, "unknown"])
    for row in found.index[open_to_doubt] if bodies else []:
        if change := first_difference(bodies[study.past["previous"][row]], bodies[row]):
            found.loc[row, "where"] = f"{change.level}: {change.cause}"
            if change.level != "messages" or found.loc[row, "likely"] != CUT:
                found.loc[row, "likely"] = EDITED if change.level == "messages" else START
    return found


def _anatomy(study: Study, pieces: pd.DataFrame) -> Finding:
    item, text = "request anatomy", f"Prompts average {study.past['prompt'].mean():,.0f} tokens."
    if not study.past["arrived"].count() or not study.billed["cost"].sum():
        return Finding(item, f"{text} Pass the requests, with a price, to see inside.")
    spent = spending(study, pieces)
    part = "tool results" if spent.index[0] == TOOL else spent.index[0]  # bodies name no tool
    text += f" The largest part of the bill is {part}, at {spent.iloc[0] / spent.sum():.0%}."
    return Finding(item, text, status="ok")


def _stability(study: Study) -> Finding:
    if (study.past["left"] - study.past["read"]).notna().any():
        return Finding("prefix stability", "No request lost its cache.", status="ok")
    return Finding("prefix stability", "No request both follows another and reports its reads.")


def _mapping(billed: pd.DataFrame) -> Finding:
    item = "usage mapping"
    if len(reasons := billed["unpriced"].dropna()):
        text = f"The bill is partial: {len(reasons):,} requests are unpriced. {reasons.iloc[0]}"
        return Finding(
            item, text, "Add their rates to a price table of your own.", 11, status="act"
        )
    if billed[["read", "output"]].isna().any().any():
        text = "Some requests report no reads or no output, so the bill may be partial."
        return Finding(item, text, "Log the raw usage.", 3)
    if is_partial(billed):
        text = "The bill is partial: some of the logs could not be read."
        return Finding(item, text, "Look at cb.left_out(run).", 11, status="act")
    if "reported_cost" in billed and len(both := billed[billed["reported_cost"] > 0]):
        ours, theirs = both["cost"].sum(), both["reported_cost"].sum()
        if abs(ours - theirs) > max(0.01, WORTH_ACTING * theirs):
            text = f"The log says {theirs:,.2f} dollars and the tokens {ours:,.2f}."
            return Finding(item, text, "See the reason in cb.summary(run).", 11, status="act")
    if len(doubted := doubts(billed).dropna()):
        return Finding(item, f"{len(doubted):,} requests are in doubt. {doubted.mode()[0]}")
    if inferred := billed["inferred"].sum():
        text = f"{inferred:,} requests are simulated or have inferred writes."
        return Finding(item, text, "Confirm their cost with a provider's own counts.", 3)
    return Finding(item, "Every request has its counts and a price.", status="ok")


def _per_task(billed: pd.DataFrame, completed: int | None) -> Finding:
    item, cost = "cost per completed task", billed["cost"].sum(skipna=False)
    if completed is None or isnan(cost):
        ask = "Pass completed=, the number of tasks that succeeded."
        return Finding(item, "This needs a price for every request." if isnan(cost) else ask)
    if completed <= 0:
        return Finding(item, "No task succeeded.", "Make it work first.", 9, status="act")
    return Finding(item, f"{cost / completed:,.2f} dollars a completed task.", status="ok")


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
        action = "Turn the server's prefix cache on."
        yield Finding(experiment, "A warm prefix is not read.", action, 6, status="act")


def _capacity(study: Study, kv_bytes: int | None) -> Finding:
    item, longest = "self-hosted capacity", study.past["prompt"].max()
    if kv_bytes is None:
        return Finding(item, "If you host the model, pass kv_bytes= (lesson 06).")
    text = f"The longest context, {longest:,.0f} tokens, needs {longest * kv_bytes / 1e9:.2f} GB."
    return Finding(item, text, status="ok")
