"""What the stand-in's model says: the script, and one reply from it."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

Body = dict[str, Any]
Line = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]
Replies = Sequence[Line] | Callable[[Body], Line] | None
_FORM = 'a text, a tool call such as {"tool": "read", "input": {"path": "a.py"}}, or a list of them'


class Call(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON


class Reply(NamedTuple):
    text: str
    calls: list[Call]

    @property
    def size(self) -> int:
        """In bytes."""
        return len("".join([self.text, *(c.name + c.arguments for c in self.calls)]).encode())


def script_of(replies: Replies) -> Callable[[Body], Line]:
    """A function that gives the next line for each request, and "ok" once a list has run out."""
    if callable(replies):
        return replies
    if not isinstance(replies, list | tuple | None):
        raise TypeError(f"replies must be a function of the request, or a list. Each is {_FORM}.")
    for line in replies or ():
        reply_of(line, 0)  # a slip shows here, and not as an error inside the agent
    lines = iter(replies or ())
    return lambda body: next(lines, "ok")


def reply_of(line: Line, number: int) -> Reply:
    """The reply to request `number`. Its calls' ids tell later who is answering it."""
    texts, calls = [], list[Call]()
    for piece in line if isinstance(line, list | tuple) else [line]:
        call = {"input": {}, **piece} if isinstance(piece, Mapping) else piece
        match call:
            case str():
                texts.append(call)
            case {"tool": str(name), "input": dict(arguments), **rest} if not rest:
                calls.append(Call(f"call_{number:04}_{len(calls):02}", name, json.dumps(arguments)))
            case _:
                raise ValueError(f"replies has {piece!r}; a reply is {_FORM}.")
    return Reply("\n".join(texts), calls)
