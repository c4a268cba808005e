"""Codex: running counters that repeat, and that a fork replays under new timestamps."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from cachebill.logs.ledger import ancestors
from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Count, Request

_KINDS = ("session_meta", "turn_context", "event_msg", "response_item", "compacted")


class Tokens(Struct, gc=False):
    input_tokens: Count = None
    cached_input_tokens: Count = None
    cache_write_input_tokens: Count = None
    output_tokens: Count = None
    reasoning_output_tokens: Count = None


class Info(Struct, gc=False):
    total_token_usage: Tokens | None = None
    last_token_usage: Tokens | None = None


class Payload(Struct, gc=False):
    type: str | None = None
    info: Info | None = None
    id: str | None = None
    forked_from_id: str | None = None
    model_provider: str | None = None
    model: str | None = None
    effort: Any = None


class Line(Struct, gc=False):
    type: str | None = None
    timestamp: Any = None
    payload: Payload | None = None


def recognises(record: Record) -> bool:
    return record.get("type") in _KINDS and isinstance(record.get("payload"), dict)


def read(log: LogFile) -> Iterator[Request]:
    session, turn, before, event = Payload(), Payload(), None, None
    for line in log.records(Line, billable=_KINDS[:3]):
        payload = line.payload or Payload()
        if line.type == "session_meta" and payload.id:
            if payload.forked_from_id:
                log.forks[payload.id] = payload.forked_from_id
            if payload.id not in ancestors(session.id, log.forks):  # a fork replays theirs
                session, before = payload, before if payload.id == session.id else None
        elif line.type == "turn_context":
            if turn.effort and payload.effort != turn.effort:
                event = event or "thinking changed"
            turn = payload
        elif line.type == "compacted" or payload.type == "context_compacted":
            event = "compaction"
        elif payload.type == "token_count" and payload.info:
            total, last = payload.info.total_token_usage, payload.info.last_token_usage
            if total and total == before:
                continue
            moved = total and _minus(total, before or Tokens())
            last = last or moved or Tokens()
            if before and moved and (missed := _minus(moved, last).input_tokens or 0) > 0:
                log.refuse(f"{missed:,} input tokens in the running total have no record of use")
            before = total or before
            write, cached = last.cache_write_input_tokens, last.cached_input_tokens or 0
            yield Request(
                (last.input_tokens or 0) - cached - (write or 0),
                *(write, cached, last.output_tokens),
                reasoning=last.reasoning_output_tokens,
                model=turn.model,
                provider=session.model_provider,
                thread=session.id,
                time=line.timestamp,
                key=f"{total.input_tokens}-{total.output_tokens}" if total else None,
                local_key=True,
                event=event,
            )
            event = None if last.input_tokens else event


def _minus(now: Tokens, before: Tokens) -> Tokens:
    pairs = zip(astuple(now), astuple(before), strict=True)
    return Tokens(*(None if new is None else new - (old or 0) for new, old in pairs))
