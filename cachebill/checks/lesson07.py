import json
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from cachebill.checks import BLANK, Exercise, Verdict, is_blank


def _todo(with_todo: Callable[[Any, str], Any]) -> Verdict:
    messages = [
        {"role": "system", "content": "You are a coding agent."},
        {"role": "user", "content": "Fix the fine."},
    ]
    for todo in ("read fines.py", "edit fines.py", "run the tests"):
        sent = with_todo(deepcopy(messages), todo)
        if is_blank(sent):
            return BLANK
        if not isinstance(sent, list):
            return Verdict("wrong", f"Return the list of messages, not {type(sent).__name__}.")
        if sent[0] != messages[0]:
            return Verdict("wrong", "The system prompt changes, and all that follows it is lost.")
        if sent[: len(messages)] != messages:
            return Verdict("wrong", "An earlier message was edited, moved or dropped. Only append.")
        if todo not in json.dumps(sent):
            return Verdict("wrong", "The cache is safe, but the model never sees the to-do text.")
        if not all(isinstance(m, dict) and {"role", "content"} <= m.keys() for m in sent):
            return Verdict("wrong", 'Each message is a dict with a "role" and a "content".')
        messages = [*sent, {"role": "assistant", "content": "Done."}]
    return Verdict("right", "The state arrives last, and everything before it is read.")


EXERCISES = {
    "damage": Exercise(
        {"read": 3_000, "write": 5_000 + 40_000 + 1_000},
        why="One word cost 45,000 tokens of cache.",
        nudge="Only what comes before the change can be read.",
        slips={
            "The history is unchanged, but it comes after the change, so it is lost too.": (
                {"read": 43_000, "write": 6_000}
            ),
            "The tools come before the system prompt, so they survive.": {
                "read": 0,
                "write": 49_000,
            },
            "The 1,000 new tokens are written as well.": {"read": 3_000, "write": 45_000},
        },
    ),
    "todo": _todo,
    "review": Exercise(
        "message",
        why="The tools and the system prompt stay frozen, and the change comes last.",
        nudge='Answer "tools", "system" or "message".',
        slips={
            "The tools come first, so changing their list loses everything.": "tools",
            "That keeps the tools, but loses the system prompt and the whole history.": "system",
        },
    ),
}
