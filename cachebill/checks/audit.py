"""Judge lesson 12's agent: a provider would take its requests, and they are whole and cheap."""

import json
import re
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import pandas as pd

from cachebill.checks import BLANK, NOT_A_FUNCTION, Verdict, capstone
from cachebill.checks.answers import is_blank, shown
from cachebill.checks.capstone import BUDGET, MODEL, PAUSES, RULES, TASK, Body, Turn
from cachebill.display.wording import money
from cachebill.prompts.bodies import prompt_of
from cachebill.prompts.difference import first_difference
from cachebill.prompts.parts import LEVELS
from cachebill.runs import counts, prompts

_ORDER = ("model", "cache key", *LEVELS)
# The blocks that this job can give rise to. Text anywhere else would not reach the model.
_FIELDS = {
    "text": {"text", "citations"},
    "tool_use": {"id", "name", "input"},
    "tool_result": {"tool_use_id", "content", "is_error"},
}


def _blocks(content: Any) -> list[Body]:
    return list(content) if isinstance(content, list | tuple) else [{"type": "text"}]


def _odd_block(content: Any) -> str | None:
    for block in _blocks(content):
        if (kind := block["type"]) not in _FIELDS:
            return f"there is a {kind} block; this job has only text, tool_use and tool_result"
        if extra := block.keys() - _FIELDS[kind] - {"type", "cache_control"}:
            return f"a {kind} block has the field {shown(min(extra))}, which the provider refuses"
        if kind == "tool_result" and (odd := _odd_block(block.get("content"))):
            return odd
    return None


def _unusable(turn: Turn, body: Body) -> str | None:
    """Why the provider would refuse the request, or the agent could not act on it."""
    choice = body.get("tool_choice") or {"type": "auto"}
    if not isinstance(choice, dict) or choice.get("type") != "auto":
        return "tool_choice must leave the choice of tool to the model"
    if odd := _odd_block(body.get("system")):
        return odd
    made = [(step.tool, step.arguments) for step in turn.steps]
    waiting: list[str] = []
    for message in [*body["messages"], {"role": "user"}]:
        blocks = _blocks(message.get("content"))
        if odd := _odd_block(blocks):
            return odd
        results = [block for block in blocks if block["type"] == "tool_result"]
        calls = [block for block in blocks if block["type"] == "tool_use"]
        if [result.get("tool_use_id") for result in results] != waiting:
            return "a tool call is not answered by its own result in the next message"
        if blocks[: len(results)] != results:
            return "text comes before a tool_result; the provider wants the results first"
        if (calls and message["role"] != "assistant") or (results and message["role"] != "user"):
            return "a tool_use must be the assistant's, and a tool_result the user's"
        if any((call.get("name"), call.get("input")) not in made for call in calls):
            return "the history has a call that was never made; keep step.tool and step.arguments"
        waiting = [call.get("id", "") for call in calls]
    return None


def _misinformed(turn: Turn, later: list[Turn], body: Body, seen: str) -> str | None:
    """The first thing that the task needs and the model would not know."""
    offered = [
        {k: v for k, v in tool.items() if k != "cache_control"} for tool in body.get("tools") or []
    ]
    for tool in turn.tools:
        if tool["name"].startswith("repo_") and tool not in offered:
            return f"the model no longer sees the tool {tool['name']}, as it is defined"
    facts = [TASK, turn.clock, *RULES.splitlines()]
    for step in turn.steps:
        kept = [line for line in step.result.splitlines() if not line.startswith("PASSED")]
        facts += [step.note, *step.arguments.values(), *kept]
    missing = [fact for fact in facts if fact not in seen]
    if not re.search(rf"(?<!\d){turn.progress}", seen):  # "1 of 24" is also in "11 of 24"
        missing.append(turn.progress)
    if missing:
        return f"the model no longer sees {json.dumps(missing[0])}"
    to_come = [fact for future in later for fact in (future.clock, future.progress)]
    if early := [fact for fact in to_come if fact in seen]:
        return f'the model already sees "{early[0]}", so it cannot tell what is current'
    return None


def _fault(turn: Turn, later: list[Turn], body: Any) -> str | None:
    if body is None:
        return "your function gives back nothing. It must end with `return` and the request"
    if not isinstance(body, dict) or "messages" not in body:
        return 'your function must return a dict with "tools", "system" and "messages"'
    try:
        seen = "\n".join(block.text for block in prompt_of(body, MODEL).blocks)
    except ValueError as error:
        return f"the request cannot be sent: {str(error).rstrip('.')}"
    return _unusable(turn, body) or _misinformed(turn, later, body, seen)


def _next_leak(billed: pd.DataFrame, requests: list[Body]) -> str:
    """Where to look, earliest cause first."""
    last, pairs = requests[-1], list(pairwise(requests))
    earlier = prompts(billed)[:-1]
    read_its_history = counts(billed, "read")[1:] > 0.95 * earlier
    missed = [pair for pair, read in zip(pairs, read_its_history, strict=True) if not read]
    # Text after the last breakpoint may change freely, and then only the pauses miss.
    if len(missed) > len(PAUSES):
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
    if not callable(build_request):
        return NOT_A_FUNCTION
    played, requests = capstone.turns()[0], capstone.requests_of(build_request)
    if is_blank(requests[0]):
        return BLANK
    for number, (turn, body) in enumerate(zip(played, requests, strict=True), 1):
        if fault := _fault(turn, played[number:], body):
            return Verdict("wrong", f"On turn {number}, {fault}.")
    try:
        billed = capstone.bill_of(requests)
    except ValueError as error:
        return Verdict("wrong", f"The provider would refuse a request. {error}")
    cost = billed["cost"].sum()
    dollars = money(cost, 3)
    if cost > BUDGET:
        advice = _next_leak(billed, requests)
        return Verdict("wrong", f"The bill is {dollars}; the budget is {money(BUDGET)}. {advice}")
    return Verdict("right", f"{dollars}, and the model still sees all that the task needs.")
