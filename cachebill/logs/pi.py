"""Pi: four counts that do not overlap. A branch copies entries, times and all."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Count, Request

_EVENTS = {"compaction": "compaction", "thinking_level_change": "thinking changed"}


class Cost(Struct, gc=False):
    total: float | None = None


class Tokens(Struct, gc=False, rename="camel"):
    input: Count
    cache_write: Count = None
    cache_read: Count = None
    output: Count = None
    cost: Cost | None = None


class Message(Struct, gc=False):
    role: str | None = None
    provider: str | None = None
    model: str | None = None
    usage: Tokens | None = None
    timestamp: Any = None


class Line(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    timestamp: Any = None
    message: Message | None = None


def recognises(record: Record) -> bool:
    match record:
        case {"type": "session", "cwd": _} | {"message": {"usage": {"cacheRead": _}}}:
            return True
    return record.get("type") == "session" and record.keys() >= {"id", "timestamp"}


def read(log: LogFile) -> Iterator[Request]:
    thread = event = None
    for line in log.records(Line, billable=["message"]):
        message = line.message
        if line.type == "session":
            thread, event = line.id, None
        elif line.type in _EVENTS and event != "compaction":
            event = _EVENTS[line.type]
        elif message and message.role == "assistant" and (usage := message.usage):
            yield Request(
                *(usage.input or 0, usage.cache_write or 0, usage.cache_read or 0, usage.output),
                model=message.model,
                provider=message.provider,
                reported_cost=usage.cost and usage.cost.total or None,
                thread=thread,
                time=line.timestamp or message.timestamp,
                event=event,
            )
            if usage.input or usage.cache_write or usage.cache_read:
                event = None
