"""Lesson 12's task: a scripted, simulated coding job, played against the learner's code."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime, timedelta
from random import Random
from typing import Any

import pandas as pd

from cachebill.billing import bill
from cachebill.cache import simulate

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
PAUSES = {7: 12, 13: 25, 18: 9, 22: 15}  # minutes that the user is away before these turns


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
        now += timedelta(minutes=PAUSES.get(n, 1))
        clock, progress = f"{now:%Y-%m-%d %H:%M}", f"{n} of {len(script)} steps done"
        steps.append(Step(*done, clock, progress))
        played.append(Turn(chance.sample(tools, len(tools)), list(steps), clock, progress))
        times.append(now)
    return played, times


def requests_of(build_request: Callable[[Turn], Body]) -> list[Body]:
    return [deepcopy(build_request(deepcopy(turn))) for turn in turns()[0]]


def bill_of(requests: list[Body]) -> pd.DataFrame:
    pinned = [body | {"model": MODEL} for body in requests]
    return bill(simulate(pinned, MODEL, turns()[1], output=200))


def play(build_request: Callable[[Turn], Body]) -> tuple[pd.DataFrame, list[Body]]:
    """The billed run and the requests that `build_request` makes of the task."""
    requests = requests_of(build_request)
    if not all(isinstance(body, dict) for body in requests):
        raise TypeError("build_request must end with `return` and the request, as a dict.")
    return bill_of(requests), requests
