"""Gemini CLI: one document, or lines that repeat a message whenever it changes."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Count, Request


class Tokens(Struct, gc=False):
    input: Count
    output: Count = None
    cached: Count = None
    thoughts: Count = None
    tool: Count = None


class Entry(Struct, rename="camel"):
    """A header, a message or an update."""

    session_id: str | None = None
    kind: str | None = None
    id: str | None = None
    timestamp: Any = None
    model: str | None = None
    tokens: Tokens | None = None
    messages: list[Any] = []
    update: "Entry | None" = field(default=None, name="$set")
    rewind: Any = field(default=None, name="$rewindTo")


def recognises(record: Record) -> bool:
    return record.keys() >= {"sessionId", "projectHash"} or record.get("type") == "gemini"


def read(log: LogFile) -> Iterator[Request]:
    thread = event = None
    seen = set()
    for entry in log.records(Entry):
        if entry.session_id:
            own = f"/{log.path.stem}" if entry.kind == "subagent" else ""
            thread = entry.session_id + own
        if entry.rewind:
            event = "rewind"
        history = (entry.update or entry).messages
        for message in [entry, *(one for item in history for one in log.fit(item, Entry))]:
            if tokens := message.tokens:
                cached, is_new = tokens.cached or 0, message.id not in seen
                yield Request(
                    (tokens.input or 0) - cached + (tokens.tool or 0),
                    *(None, cached, (tokens.output or 0) + (tokens.thoughts or 0)),
                    reasoning=tokens.thoughts,
                    model=message.model,
                    thread=thread,
                    time=message.timestamp,
                    key=message.id,
                    event=event if is_new else None,
                )
                seen.add(message.id)
                event = None if is_new else event
