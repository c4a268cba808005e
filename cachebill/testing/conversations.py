"""Which earlier request a request goes on from. No API says so, and a break hides it."""

from dataclasses import dataclass
from typing import Any

from cachebill.prompts.parts import Part
from cachebill.providers.cache_rules import CacheRules
from cachebill.testing.replies import Body, Reply


@dataclass(eq=False)
class Exchange:
    """One request and its reply."""

    number: int  # from 1
    body: Body  # with any history that the server kept for it
    rules: CacheRules
    parts: list[Part]
    reply: Reply
    row: dict[str, Any]
    before: "Exchange | None" = None

    def texts(self, *roles: str) -> list[str]:
        """Of its messages, or only of those from `roles`."""
        said = [part for part in self.parts if part.level == "messages"]
        return [part.text for part in said if not roles or part.role in roles]

    @property
    def size(self) -> int:
        return int(self.row["read"] + (self.row["write"] or 0) + self.row["uncached"])

    @property
    def head(self) -> list[Part]:
        return [part for part in self.parts if part.level != "messages"]


def request_before(new: Exchange, earlier: list[Exchange]) -> Exchange | None:
    """The request whose tool call it holds, or else the conversation's end that it is most like."""
    answered = {old.before for old in earlier}
    said = "\n".join(new.texts("assistant"))
    caller = next(
        (old for old in reversed(earlier) if any(call.id in said for call in old.reply.calls)), None
    )
    ends = [old for old in earlier if old not in answered and _could_follow(new, old)]
    if caller and (caller not in answered or not ends):
        return caller
    return max(reversed(ends), key=lambda old: _likeness(new, old), default=None)


def _could_follow(new: Exchange, old: Exchange) -> bool:
    was, now = old.texts(), new.texts()
    said = new.texts("assistant")
    if not said:  # a new task, unless the agent keeps its whole history in one growing message
        return "".join(was) != "".join(now) and "".join(now).startswith("".join(was))
    # Worked examples that open every task hold no new word from the model.
    news = old.reply.text in said or said != old.texts("assistant")
    return news and not set(now).isdisjoint([*was, old.reply.text])


def _likeness(new: Exchange, old: Exchange) -> tuple[bool, int, bool]:
    was, now = old.texts(), new.texts()
    same_head = [part.text for part in new.head] == [part.text for part in old.head]
    return now[: len(was)] == was, len(set(was) & set(now)), same_head
