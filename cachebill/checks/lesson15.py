import json
import re
from collections.abc import Callable
from itertools import count, cycle
from typing import Any

from cachebill.checks import NOT_A_FUNCTION, Exercise, Verdict
from cachebill.testing.guard import assert_cached
from cachebill.testing.replies import Body, Line

_POLICIES = ["Refund within 30 days.", "Never show a card number.", "Reply in plain words."]
_LOADS = count()
_SCRIPT: list[Line] = [{"tool": "read_file", "input": {"path": "cart.py"}}, "The cart rounds down."]


def load_policies() -> list[str]:
    """The shop's policies, in a new order each time, as a query with no ORDER BY may give them."""
    first = next(_LOADS) % len(_POLICIES)
    return _POLICIES[first:] + _POLICIES[:first]


def _support(agent: Callable[[str], Any]) -> Verdict:
    if not callable(agent):
        return NOT_A_FUNCTION
    script, sent = cycle(_SCRIPT), []

    def model(body: Body) -> Line:
        sent.append(json.dumps([body.get("system"), body["messages"]]))
        return next(script)

    try:
        assert_cached(agent, model)
    except AssertionError as error:
        opening, *rest = str(error).splitlines()
        texts = [line.strip() for line in rest if line.startswith(("  before:", "  after:"))]
        where = "Run cb.assert_cached(support_agent, SCRIPT) to see all that it says."
        shown = f" The text that changed, {' / '.join(texts)}" if texts else ""
        return Verdict("wrong", f"{opening} {where}{shown}")
    if missing := [policy for policy in _POLICIES if not all(policy in text for text in sent)]:
        return Verdict("wrong", f'The cache holds, but the model no longer sees "{missing[0]}"')
    first, last = (re.findall(r"Ticket \d+", text) for text in (sent[0], sent[-1]))
    if not first or first == last:
        return Verdict("wrong", 'The cache holds, but each run must show its own "Ticket 1234".')
    return Verdict("right", "Every ticket now reads the head that the first one wrote.")


_HEADS = 12_000 * 5_000 * 30 / 1e6  # millions of tokens a month

EXERCISES = {
    "head": Exercise(
        _HEADS * (2.5 - 0.2),
        why="And no single run of that agent shows a break.",
        nudge="Each task pays the write price for its head, where it could pay the read price.",
        slips={
            "That is what the writes cost. A shared head would still be read.": _HEADS * 2.5,
            "A head with a breakpoint is billed at the write price, not the input price.": (
                _HEADS * (2 - 0.2)
            ),
            "That is one day. The month has 30.": _HEADS * (2.5 - 0.2) / 30,
        },
    ),
    "support": _support,
    "plugins": Exercise(
        "command",
        why="Each run then has a process of its own, with its own order for sets.",
        nudge='Answer "turns", "function" or "command".',
        slips={
            "Two turns of one run share a process, so the set keeps its order.": "turns",
            "Both runs of a function share a process, so the set keeps its order.": "function",
        },
    ),
}
