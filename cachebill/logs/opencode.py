"""OpenCode: the document that `opencode export` prints."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Count, Request


class Cache(Struct):
    read: Count = None
    write: Count = None


class Tokens(Struct):
    input: Count
    output: Count = None
    reasoning: Count = None
    total: Count = None
    cache: Cache | None = None


class Info(Struct):
    id: str | None = None
    model: str | None = field(default=None, name="modelID")
    provider: str | None = field(default=None, name="providerID")
    session: str | None = field(default=None, name="sessionID")
    time: Record = {}
    cost: float | None = None
    tokens: Tokens | None = None
    summary: Any = None


class Message(Struct):
    info: Info


class Export(Struct):
    info: Record
    messages: list[Any]


def recognises(record: Record) -> bool:
    match record:
        case {"info": {"id": _}, "messages": [] | [{"info": _}, *_]}:
            return True
    return False


def read(log: LogFile) -> Iterator[Request]:
    for export in log.records(Export):
        compacted = False
        for info in (one.info for item in export.messages for one in log.fit(item, Message)):
            if not (tokens := info.tokens):
                continue
            cache = tokens.cache or Cache()
            counts = tokens.input or 0, cache.write or 0, cache.read or 0
            output = tokens.output or 0
            if tokens.total != sum(counts) + output:  # newer versions count reasoning apart
                output += tokens.reasoning or 0
            # No key: secret scanners make ids equal, so copies are known by time and counts.
            yield Request(
                *(*counts, output),
                reasoning=tokens.reasoning,
                model=info.model,
                provider=info.provider,
                reported_cost=info.cost or None,  # 0 under a subscription: unknown, not free
                thread=info.session or str(export.info.get("id")),
                time=info.time.get("created"),
                request=info.id,
                event="compaction" if compacted or info.summary is True else None,
            )
            compacted = info.summary is True
