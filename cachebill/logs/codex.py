"""Codex: a record for each call, and running counters that repeat it, and that a fork replays."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import astuple

from cachebill.logs.ledger import ancestors
from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Count, Request, Since, project_of, unless_redacted

_KINDS = (
    *("session_meta", "turn_context", "event_msg", "response_item", "compacted"),
    "token_usage_record",
)
_ACCOUNTED = re.compile(
    r"""(?x)
    ( event_msg:payload\.info\.(total|last)_token_usage
    | (token_usage_record:payload|compacted:payload\.\w+)\.(usage|(turn|thread)_token_usage)
    )\.((cached_|cache_write_)?input|(reasoning_)?output|total)_tokens$
    | (event_msg:payload\.(item\.)?result|response_item:payload\.output)\.  # what a tool returned
    """
)


class Tokens(Struct, gc=False, frozen=True):
    input_tokens: Count = None
    cached_input_tokens: Count = None
    cache_write_input_tokens: Count = None
    output_tokens: Count = None
    reasoning_output_tokens: Count = None


class Info(Struct, gc=False):
    total_token_usage: Tokens | None = None
    last_token_usage: Tokens | None = None


class Settings(Struct, gc=False):
    service_tier: str | None = None


class Payload(Struct, gc=False):
    type: str | None = None
    info: Info | None = None
    usage: Tokens | None = None
    response_id: str | None = None
    id: str | None = None
    forked_from_id: str | None = None
    cwd: str | None = None
    model_provider: str | None = None
    model: str | None = None
    effort: Any = None
    thread_settings: Settings | None = None
    role: str | None = None
    name: str | None = None
    call_id: str | None = None
    content: Raw = Raw()
    output: Raw = Raw()
    message: Raw = Raw()


class Line(Struct, gc=False):
    type: str | None = None
    timestamp: Any = None
    payload: Payload | None = None


def recognises(record: Record) -> bool:
    return record.get("type") in _KINDS and isinstance(record.get("payload"), dict)


def read(log: LogFile) -> Iterator[Request]:
    session, turn, settings, since = Payload(), Payload(), Settings(), Since()
    before: Tokens | None = None
    seen: set[Tokens] = set()  # running totals repeat, and not always in order
    recorded: dict[int, Request] = {}  # by input count, the calls that no counter has repeated yet
    unrecorded: Tokens | None = None  # the latest counter, if no record came before it

    def request_of(tokens: Tokens, line: Line, model: str | None = None) -> Request:
        write, cached = tokens.cache_write_input_tokens, tokens.cached_input_tokens or 0
        request = Request(
            (tokens.input_tokens or 0) - cached - (write or 0),
            *(write, cached, tokens.output_tokens),
            reasoning=tokens.reasoning_output_tokens,
            model=model or turn.model,
            service_tier=settings.service_tier,
            provider=session.model_provider,
            thread=session.id or str(log.path),
            project=project_of(session.cwd),
            time=line.timestamp,
        )
        return since.hand_to(request)

    for line in log.records(Line, _ACCOUNTED):
        payload = line.payload or Payload()
        settings = payload.thread_settings or settings
        if line.type == "session_meta" and payload.id:
            if payload.forked_from_id:
                log.forks[payload.id] = payload.forked_from_id
            if payload.id == session.id:
                since.resumed = True
            elif payload.id not in ancestors(session.id, log.forks):  # a fork replays theirs
                session, settings, since = payload, Settings(), Since()
                before, seen, recorded = None, set(), {}
        elif line.type == "turn_context":
            if turn.effort and payload.effort != turn.effort:
                since.event = since.event or "thinking changed"
            turn = payload
        elif line.type == "response_item":
            _note_item(payload, since)
        elif line.type == "compacted" or payload.type == "context_compacted":
            since.event = "compaction"
            if line.type == "compacted":
                size = len(payload.message)  # an encrypted summary leaves it empty
                since.arrived = [("summary", size)] if size > len('""') else []
                if recorded:
                    [*recorded.values()][-1].purpose = "compaction"
        elif line.type == "token_usage_record" and payload.usage and payload.usage != unrecorded:
            request = request_of(payload.usage, line, payload.model)
            request.key = request.request = unless_redacted(payload.response_id)
            recorded[payload.usage.input_tokens or 0] = request
            yield request
        elif line.type == "event_msg" and payload.info:
            total, last = payload.info.total_token_usage, payload.info.last_token_usage
            if total in seen:
                continue
            moved = total and _minus(total, before or Tokens())
            last = last or moved or Tokens()
            known, prompt, unrecorded = sum(recorded), last.input_tokens or 0, None
            if (repeated := recorded.get(prompt)) is None:
                known, unrecorded = known + prompt, last
                yield (repeated := request_of(last, line))
            if before and moved and (missed := (moved.input_tokens or 0) - known) > 0:
                log.refuse(f"{missed:,} input tokens in the running total have no record of use")
            recorded = {}
            if total:  # a fork may replay the counters alone, so they name the request
                repeated.key = f"{total.input_tokens}-{total.output_tokens}"
                repeated.local_key, before = True, total
                seen.add(total)


def _note_item(item: Payload, since: Since) -> None:
    if len(item.output):
        since.result(since.tools.pop(item.call_id, None), len(item.output))
    elif item.call_id:
        since.tools[item.call_id] = item.name or item.type
    elif item.type == "agent_message":
        since.result(item.type, len(item.content))
    elif item.role == "user":
        since.arrived.append(("user", len(item.content)))


def _minus(now: Tokens, before: Tokens) -> Tokens:
    pairs = zip(astuple(now), astuple(before), strict=True)
    return Tokens(*(None if new is None else new - (old or 0) for new, old in pairs))
