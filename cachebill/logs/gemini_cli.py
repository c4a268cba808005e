"""Gemini CLI: one document, or lines that repeat a message whenever it changes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Raw, Struct, field

from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Count, Request, Since, project_of

_ACCOUNTED = re.compile(
    r"\w*:((\$set\.)?messages\.)?tokens\.(input|output|cached|thoughts|tool|total)$"
)
_UNTRACED = "Gemini CLI does not log its routing and other side calls: its bill is a lower bound."


class Tokens(Struct, gc=False):
    input: Count
    output: Count = None
    cached: Count = None
    thoughts: Count = None
    tool: Count = None


class Call(Struct, gc=False):
    id: str | None = None
    name: str | None = None
    result: Raw = Raw()


class Entry(Struct, rename="camel"):
    """A header, a message or an update."""

    session_id: str | None = None
    kind: str | None = None
    type: str | None = None
    id: str | None = None
    timestamp: Any = None
    model: str | None = None
    tokens: Tokens | None = None
    content: Raw = Raw()
    tool_calls: list[Call] | None = None
    messages: list[Raw] = []
    remove_ids: list[str] = []
    update: "Entry | None" = field(default=None, name="$set")
    patch: "Entry | None" = field(default=None, name="$patch")
    rewind: Any = field(default=None, name="$rewindTo")


def recognises(record: Record) -> bool:
    return record.keys() >= {"sessionId", "projectHash"} or record.get("type") == "gemini"


def read(log: LogFile) -> Iterator[Request]:
    thread, project, since = str(log.path), _project(log), Since()
    paid: set[str | None] = set()
    noted: set[str | None] = set()  # user messages and tool calls
    for entry in log.records(Entry, _ACCOUNTED):
        if entry.session_id:
            own = f"/{log.path.stem}" if entry.kind == "subagent" else ""
            thread = entry.session_id + own
        if entry.update and entry.update.session_id:
            since.resumed = True
        if entry.rewind:
            since.event = "rewind"
        if entry.patch and not paid.isdisjoint(entry.patch.remove_ids):
            # The new history was just appended: the summary, and then copies of what is kept.
            sizes = [size for kind, size in since.arrived if kind == "user"]
            since.event, since.arrived = "compaction", [("summary", size) for size in sizes[:1]]
        history = (log.parse(item, Entry) for item in (entry.update or entry).messages)
        for message in [entry, *filter(None, history)]:
            if tokens := message.tokens:
                cached = tokens.cached or 0
                request = Request(
                    (tokens.input or 0) - cached + (tokens.tool or 0),
                    *(None, cached, (tokens.output or 0) + (tokens.thoughts or 0)),
                    reasoning=tokens.thoughts,
                    model=message.model,
                    thread=thread,
                    project=project,
                    time=message.timestamp,
                    key=message.id and f"{message.id} {tokens.input}",
                    request=message.id,
                    doubt=_UNTRACED,
                )
                yield request if message.id in paid else since.hand_to(request)
                paid.add(message.id)
            _note_arrivals(message, since, noted)


def _note_arrivals(message: Entry, since: Since, noted: set[str | None]) -> None:
    if message.type == "user" and message.id not in noted:
        noted.add(message.id)
        if b'"functionResponse"' not in bytes(message.content):  # those repeat the calls' results
            since.arrived.append(("user", len(message.content)))
    for call in message.tool_calls or ():
        if len(call.result) > len("null") and call.id not in noted:
            noted.add(call.id)
            since.result(call.name, len(call.result))


def _project(log: LogFile) -> str | None:
    for folder in log.path.parents[1:3]:  # above `chats`, or above a session's sub-agents
        with suppress(OSError, ValueError):
            return project_of((folder / ".project_root").read_text("utf-8").strip())
    return None
