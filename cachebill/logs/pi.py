"""Pi: four counts that do not overlap. A branch copies entries, times and all."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, field

from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Count, Request, Since, project_of, unless_redacted

_ACCOUNTED = re.compile(
    r"""(?x)
    (\w*:message\.(details\.results\.(messages\.)?)?|(usage|compaction|branch_summary):)usage\.
    (input|output|reasoning|cacheRead|cacheWrite|cacheWrite1h|totalTokens|contextTokens|turns)$
    | \w*:message\.details\.(?!.*usage\.)  # what a tool returned
    """
)
_PURPOSES = {"cache_warm": "cache warming", "branch_summary": "branch summary"}


class Cost(Struct, gc=False):
    total: float | None = None


class Tokens(Struct, gc=False, rename="camel"):
    input: Count
    cache_write: Count = None
    write_long: Count = field(default=None, name="cacheWrite1h")
    cache_read: Count = None
    output: Count = None
    reasoning: Count = None
    cost: Cost | float | None = None


class Entry(Struct, gc=False, rename="camel"):
    """A line, or the message in one."""

    type: str | None = None
    id: str | None = None
    timestamp: Any = None
    cwd: str | None = None
    message: "Entry | None" = None
    role: str | None = None
    kind: str | None = None
    provider: str | None = None
    model: str | None = None
    model_id: str | None = None
    response_id: str | None = None
    usage: Tokens | None = None
    tool_name: str | None = None
    tool_call_id: str | None = None
    content: Raw = Raw()
    summary: Raw = Raw()
    details: Raw = Raw()


class SubAgent(Struct):
    messages: list[Entry] = []
    usage: Tokens | None = None


class Details(Struct):
    results: list[SubAgent] = []


def recognises(record: Record) -> bool:
    match record:
        case {"type": "session", "cwd": _} | {"message": {"usage": {"cacheRead": _}}}:
            return True
    return record.get("type") == "session" and record.keys() >= {"id", "timestamp"}


def read(log: LogFile) -> Iterator[Request]:
    thread, project, since, latest = str(log.path), None, Since(), Entry()
    for line in log.records(Entry, _ACCOUNTED):
        found: list[Request] = []
        if line.type == "session":
            thread, project, since = line.id or thread, project_of(line.cwd), Since()
        elif line.type == "thinking_level_change":
            since.event = since.event or "thinking changed"
        elif line.type == "context_edit":
            since.event = since.event or "rewind"
        elif line.type == "model_change":
            latest = Entry(provider=line.provider, model=line.model_id)
        elif line.type in ("compaction", "branch_summary", "usage"):
            kind = line.kind or line.type
            if line.usage:
                # A summary has a prompt of its own, by the session's model. Warming repeats one.
                own = "" if kind == "cache_warm" else f"/{kind} {line.id or line.timestamp}"
                found = [request := _request(line, line.usage, thread + own)]
                request.purpose = _PURPOSES.get(kind, kind)
                if not line.model:
                    request.provider, request.model = latest.provider, latest.model
            if line.type != "usage":
                since.event = "compaction" if line.type == "compaction" else "rewind"
                since.arrived.append(("summary", len(line.summary)))
        elif message := line.message:
            found = list(_messages(log, [message], thread, since))
            latest = message if message.role == "assistant" else latest
            for request in found:
                if request.thread == thread:
                    request.time = line.timestamp or request.time
        for request in found:
            request.project = project
            yield request


def _messages(log: LogFile, messages: list[Entry], thread: str, since: Since) -> Iterator[Request]:
    for message in messages:
        if message.role == "assistant":
            if message.usage:
                yield since.hand_to(_request(message, message.usage, thread))
            continue
        if message.role == "user":
            since.arrived.append(("user", len(message.content)))
        elif message.role == "toolResult":
            since.result(message.tool_name, len(message.content))
        own, calls = f"{thread}/{message.tool_call_id}", list[Request]()
        if b'"cacheRead"' in bytes(message.details):
            for number, agent in enumerate(
                (log.parse(message.details, Details) or Details()).results
            ):
                its = list(_messages(log, agent.messages, f"{own} {number + 1}", Since()))
                calls += its or ([_request(message, agent.usage, own)] if agent.usage else [])
        # A tool's own usage is the total of the calls that it shows, if it shows any.
        yield from calls or ([_request(message, message.usage, own)] if message.usage else [])


def _request(entry: Entry, usage: Tokens, thread: str) -> Request:
    return Request(
        *(usage.input or 0, usage.cache_write or 0, usage.cache_read or 0, usage.output),
        write_long=usage.write_long or 0,
        reasoning=usage.reasoning,
        model=entry.model,
        provider=entry.provider,
        reported_cost=(usage.cost.total if isinstance(usage.cost, Cost) else usage.cost) or None,
        thread=thread,
        time=entry.timestamp,
        request=unless_redacted(entry.response_id),
    )
