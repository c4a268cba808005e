from collections.abc import Callable
from copy import deepcopy
from typing import Any

from cachebill.checks import BLANK, NOT_A_FUNCTION, Exercise, Verdict
from cachebill.checks.answers import is_blank, shown

_ROLES = ("system", "developer", "user", "assistant")


def _text(message: dict[str, Any]) -> str:
    """What the model reads of a message: its content, as a string or as text blocks."""
    content = message["content"]
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    blocks = [block for block in content if isinstance(block, dict)]
    return " ".join(str(block.get("text")) for block in blocks if block.get("type") == "text")


def _todo_fault(sent: Any, messages: list[Any], todo: str) -> str | None:
    if not isinstance(sent, list):
        return f"Your function returns {shown(sent)}. Return the list of messages."
    if not all(isinstance(m, dict) and m.get("role") in _ROLES and "content" in m for m in sent):
        return 'Each message is a dict with a "role", such as "user", and a "content".'
    if sent and sent[0]["role"] == "system" and sent[0] != messages[0]:
        return "The system prompt changes, and all that follows it is lost."
    if sent[: len(messages)] != messages:
        return "An earlier message was edited, moved or dropped. Only append."
    if not any(todo in _text(message) for message in sent[len(messages) :]):
        return 'The cache is safe, but no new message has the to-do text as its "content".'
    return None


def _todo(with_todo: Callable[[Any, str], Any]) -> Verdict:
    if not callable(with_todo):
        return NOT_A_FUNCTION
    messages = [
        {"role": "system", "content": "You are a coding agent."},
        {"role": "user", "content": "Fix the fine."},
    ]
    for todo in ("read fines.py", "edit fines.py", "run the tests"):
        sent = with_todo(deepcopy(messages), todo)
        if is_blank(sent):
            return BLANK
        if fault := _todo_fault(sent, messages, todo):
            return Verdict("wrong", fault)
        messages = [*sent, {"role": "assistant", "content": "Done."}]
    return Verdict("right", "The state arrives last, and everything before it is read.")


EXERCISES = {
    "damage": Exercise(
        {"read": 3_000, "write": 5_000 + 40_000 + 1_000},
        why="One word cost 45,000 tokens of cache.",
        nudge="What comes before the change is read, and all the rest is written.",
        slips={
            "The history is unchanged, but it comes after the change, so it is lost too.": (
                {"read": 43_000, "write": 6_000}
            ),
            "The tools come before the system prompt, so they survive.": (
                {"read": 0, "write": 49_000}
            ),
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
