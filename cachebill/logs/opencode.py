"""OpenCode 1 and 2: a session as it is exported, or as `opencode_database` lays it out."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, field

from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Count, Request, Since, project_of

ACCOUNTED = re.compile(
    r"""(?x)
    :(info|messages(\.info|\.parts)?)\.tokens\.(input|output|reasoning|total|cache\.(read|write))$
    | :messages\.parts\.state\.  # what a tool returned
    """
)
_REST = "OpenCode's title call, and any deleted reply, is only in a session's total, with no model."
_UNTRACED = "OpenCode 1 does not log the call that writes a session's title."


class Cache(Struct):
    read: Count = None
    write: Count = None


class Tokens(Struct):
    input: Count
    output: Count = None
    reasoning: Count = None
    total: Count = None
    cache: Cache = field(default_factory=Cache)

    def counts(self) -> list[int]:
        given = self.input, self.cache.write, self.cache.read, self.output, self.reasoning
        return [count or 0 for count in given]


class State(Struct):
    output: Raw = Raw()
    content: Raw = Raw()
    error: Raw = Raw()


class Model(Struct, rename={"provider": "providerID"}):
    id: str | None = None
    provider: str | None = None


class Item(Struct, rename={"model_id": "modelID", "provider": "providerID", "parent": "parentID"}):
    """A session, a message or a part. Version 1 puts a message's own fields under `info`."""

    info: "Item | None" = None
    id: str | None = None
    parent: str | None = None
    type: str | None = None
    role: str | None = None
    directory: str | None = None
    location: "Item | None" = None
    time: Record = {}
    model: Model | str | None = None
    model_id: str | None = None
    provider: str | None = None
    cost: float | None = None
    tokens: Tokens | None = None
    summary: Any = None
    text: Raw = Raw()
    parts: "list[Item]" = []
    content: "list[Item] | str" = []
    name: str | None = None
    tool: str | None = None
    state: State | None = None


class Export(Struct):
    info: Item
    messages: list[Raw]


def recognises(record: Record) -> bool:
    match record:
        case {"info": {"id": _}, "messages": [] | [{"info": _} | {"type": _, "time": _}, *_]}:
            return True
    return False


def read(log: LogFile) -> Iterator[Request]:
    for export in log.records(Export, ACCOUNTED):
        yield from requests_of(log, export)


def requests_of(log: LogFile, export: Export) -> Iterator[Request]:
    session, since = export.info, Since()
    billed: list[Item] = []
    own: list[Item] = []  # without those that a fork copied, which are older than it is
    start = session.time.get("created")
    known: dict[str, Any] = {"project": project_of((session.location or session).directory)}
    for message in filter(None, (log.parse(item, Item) for item in export.messages)):
        info = message.info or message
        parts = message.parts or (message.content if type(message.content) is list else [])
        said = len(message.text) + sum(len(part.text) for part in parts)
        is_summary = info.summary is True or info.type == "compaction"
        # A message's counts repeat its step's, or only its last step's where it has several.
        steps = [part for part in parts if part.tokens]
        for step in steps if len(steps) > 1 else [info]:
            if step.tokens:
                request = _request(step.tokens, info, step.cost, thread=session.id, **known)
                if info.summary is True:  # version 1 asks for it with a prompt of its own
                    since.event = "compaction"
                if message.info and not billed and not session.parent:
                    request.doubt = _UNTRACED
                request.purpose = "compaction" if is_summary else None
                billed.append(step)
                if not (type(start) is type(request.time) is int and request.time < start):
                    own.append(step)
                yield since.hand_to(request)
        if is_summary:
            size = len(info.summary.encode()) if isinstance(info.summary, str) else said
            since.event, since.arrived = "compaction", [("summary", size)]
        elif "user" in (info.role, info.type) and said:
            since.arrived.append(("user", said))
        for part in parts:
            if state := part.state:
                size = len(state.output) + len(state.content) + len(state.error)
                since.result(part.tool or part.name, size)
    # A fork's total may leave out what it copied.
    if rest := _rest(session, billed, known) or _rest(session, own, known):
        yield rest


def _request(tokens: Tokens, info: Item, cost: float | None, **known: Any) -> Request:
    uncached, write, read, output, reasoning = tokens.counts()
    if tokens.total != uncached + write + read + output:  # newer versions count reasoning apart
        output += reasoning
    model = info.model if isinstance(info.model, Model) else Model()
    # No key: a fork renames its copies, so they are known by time and counts.
    return Request(
        *(uncached, write, read, output),
        reasoning=tokens.reasoning,
        model=info.model_id or model.id,
        provider=info.provider or model.provider,
        reported_cost=cost or None,  # 0 under a subscription: unknown, not free
        time=info.time.get("created"),
        request=info.id,
        **known,
    )


def _rest(session: Item, steps: list[Item], known: dict[str, Any]) -> Request | None:
    """What the session's total holds beyond these steps. None if it holds less, or has none."""
    if not (total := session.tokens):
        return None
    used = [step.tokens.counts() for step in steps if step.tokens]
    rest = [whole - sum(parts) for whole, *parts in zip(total.counts(), *used, strict=True)]
    if min(rest) < 0:
        return None
    uncached, write, read, output, reasoning = rest
    cost = (session.cost or 0) - sum(step.cost or 0 for step in steps)
    name = f"{session.id}/other calls"
    return Request(
        *(uncached, write, read, output + reasoning),
        reported_cost=cost if cost > 1e-9 else None,
        thread=name,
        key=name,
        time=session.time.get("created"),
        purpose="other calls",
        doubt=_REST,
        **known,
    )
