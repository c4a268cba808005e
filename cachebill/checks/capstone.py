"""Lesson 12's task: a scripted, simulated coding job, played against the learner's code."""

import json
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from random import Random
from typing import Any

import pandas as pd

from cachebill.billing import bill
from cachebill.cache import simulate
from cachebill.checks import BLANK, Verdict, is_blank
from cachebill.prompts.bodies import prompt_of
from cachebill.prompts.difference import first_difference
from cachebill.prompts.parts import LEVELS
from cachebill.runs import counts, prompts

Body = dict[str, Any]
MODEL, BUDGET = "claude-sonnet-5", 0.11
TASK = "Move the shop's modules to the new money type, and get the tests to pass."
_MODULES = ["cart", "tax", "invoice", "refund", "coupon", "ledger", "export", "report"]
_CARE = ["keep amounts in cents", "keep public names", "run the tests", "note what you changed"]
RULES = "\n".join(
    f"In the {module} module, {care}; the {module} team reviews each change against this rule."
    for module in _MODULES
    for care in _CARE
)
_SERVERS = {
    "repo": ["read", "edit", "test", "search"],
    "calendar": ["list", "create", "move", "cancel", "invite", "remind", "share", "export"],
    "crm": ["find", "create", "update", "merge", "tag", "note", "assign", "archive"],
    "wiki": ["find", "read", "create", "update", "move", "label", "comment", "watch"],
}
_ORDER = ("model", "cache key", *LEVELS)
_PAUSES = {7: 12, 13: 25, 18: 9, 22: 15}  # minutes that the user is away before these turns


@dataclass(frozen=True)
class Step:
    """An earlier turn: what the model said and called, and what came back."""

    note: str
    tool: str
    arguments: dict[str, str]
    result: str
    clock: str  # just after the result
    progress: str


@dataclass(frozen=True)
class Turn:
    tools: list[Body]  # as the tool servers list them this time
    steps: list[Step]
    clock: str
    progress: str


def _tool(server: str, action: str) -> Body:
    text = f"Use this to {action} an item in the {server}. It returns the item or an error. "
    fields = {name: {"type": "string", "description": text} for name in ("path", "text", "options")}
    schema = {"type": "object", "properties": fields}
    return {"name": f"{server}_{action}", "description": text * 8, "input_schema": schema}


def _work(module: str, chance: Random) -> list[tuple[str, str, dict[str, str], str]]:
    path = {"path": f"shop/{module}.py"}
    code = [
        f"def {module}_{n}(amount): return amount * {chance.randint(2, 999)}" for n in range(40)
    ]
    log = [f"PASSED tests/test_{module}.py::test_rounding_case_{n:03}" for n in range(150)]
    log[chance.randrange(150)] = f"FAILED test_{module}_total: off by {chance.randint(2, 99)} cents"
    return [
        (f"I will read {module} first.", "repo_read", path, "\n".join(code)),
        (f"Now I convert {module} to Money.", "repo_edit", path, f"Saved shop/{module}.py."),
        (f"Let me test {module}.", "repo_test", path, "\n".join(log)),
    ]


def turns() -> tuple[list[Turn], list[datetime]]:
    chance, now = Random(12), datetime(2026, 12, 7, 9)
    tools = [_tool(server, action) for server, actions in _SERVERS.items() for action in actions]
    script = [step for module in _MODULES for step in _work(module, chance)]
    played, times, steps = [], [], list[Step]()
    for n, done in enumerate(script, 1):
        now += timedelta(minutes=_PAUSES.get(n, 1))
        clock, progress = f"{now:%Y-%m-%d %H:%M}", f"{n} of {len(script)} steps done"
        steps.append(Step(*done, clock, progress))
        played.append(Turn(chance.sample(tools, len(tools)), list(steps), clock, progress))
        times.append(now)
    return played, times


def play(build_request: Callable[[Turn], Body]) -> tuple[pd.DataFrame, list[Body]]:
    """The billed run and the requests that `build_request` makes of the task."""
    played, times = turns()
    requests = [deepcopy(build_request(deepcopy(turn))) for turn in played]
    pinned = [body | {"model": MODEL} for body in requests]
    return bill(simulate(pinned, MODEL, times, output=200)), requests


def _missing(turn: Turn, body: Body) -> str | None:
    """The first thing that the task needs and the model would not see."""
    offered = [
        {k: v for k, v in tool.items() if k != "cache_control"} for tool in body.get("tools", [])
    ]
    for tool in turn.tools:
        if tool["name"].startswith("repo_") and tool not in offered:
            return f"the tool {tool['name']}, as it is defined"
    seen = "\n".join(block.text for block in prompt_of(body, MODEL).blocks)
    facts = [TASK, turn.clock, turn.progress, *RULES.splitlines()]
    for step in turn.steps:
        kept = [line for line in step.result.splitlines() if not line.startswith("PASSED")]
        facts += [step.note, *step.arguments.values(), *kept]
    return next((json.dumps(fact) for fact in facts if fact not in seen), None)


def _unusable(body: Body) -> str | None:
    """Why the provider would refuse the request, or the agent could not act on it."""
    if body.get("tool_choice", {"type": "auto"})["type"] != "auto":
        return "tool_choice takes the choice of tool away from the model"
    waiting: list[str] = []
    for message in [*body["messages"], {"content": ""}]:
        blocks = message["content"] if isinstance(message["content"], list) else []
        if [b["tool_use_id"] for b in blocks if b["type"] == "tool_result"] != waiting:
            return "a tool call is not answered by its own result in the next message"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
    return None


def _next_leak(billed: pd.DataFrame, requests: list[Body]) -> str:
    """Where to look, earliest cause first."""
    last, pairs = requests[-1], list(pairwise(requests))
    earlier = prompts(billed)[:-1]
    read_its_history = counts(billed, "read")[1:] > 0.95 * earlier
    missed = [pair for pair, read in zip(pairs, read_its_history, strict=True) if not read]
    # Text after the last breakpoint may change freely, and then only the pauses miss.
    if len(missed) > len(_PAUSES):
        changes = [(found, old) for old, new in missed if (found := first_difference(old, new))]
        if not changes:
            return "The history is not read. Is there a breakpoint at its end?"
        found, old = min(reversed(changes), key=lambda change: _ORDER.index(change[0].level))
        if found.message == len(old["messages"]) - 1:
            return (
                "Text at the end of one request is gone from the next, so the stored prefix is "
                "never found. Keep it in the history, from step.clock and step.progress."
            )
        return f"The prefix still changes in {found.level}: see first_difference."
    if any(not tool["name"].startswith("repo_") for tool in last["tools"]):
        return "The prefix is stable now. Does the task need every tool?"
    if "PASSED" in json.dumps(last):
        return "The prefix is stable now. Does the model need every line of every result?"
    if missed:
        return "A few turns still read nothing. What came before them?"
    return "The checklist shows what is left."


def judge(build_request: Callable[[Turn], Body]) -> Verdict:
    played, _ = turns()
    if is_blank(build_request(deepcopy(played[0]))):
        return BLANK
    billed, requests = play(build_request)
    for number, (turn, body) in enumerate(zip(played, requests, strict=True), 1):
        if fault := _unusable(body):
            return Verdict("wrong", f"On turn {number}, {fault}.")
        if missing := _missing(turn, body):
            return Verdict("wrong", f"On turn {number} the model no longer sees {missing}.")
    cost = billed["cost"].sum()
    if cost > BUDGET:
        advice = _next_leak(billed, requests)
        return Verdict("wrong", f"The bill is ${cost:.3f}; the budget is ${BUDGET:.2f}. {advice}")
    return Verdict("right", f"${cost:.3f}, and the model still sees all that the task needs.")
