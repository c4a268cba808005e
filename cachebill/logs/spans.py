"""OpenTelemetry spans, as OTLP JSON or as the SDK prints them. Several can show one request."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import msgspec

from cachebill.files.times import moment
from cachebill.logs.audit import unaccounted
from cachebill.logs.log_file import NOTHING, LogFile, Record
from cachebill.logs.request import Request, from_usage, unless_redacted
from cachebill.logs.sightings import name_thread
from cachebill.usage import Usage, count

# The GenAI conventions' names, then older and vendors' ones, then OpenInference's.
_COUNTS = {
    "input": "gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens llm.token_count.prompt",
    "output": "gen_ai.usage.output_tokens gen_ai.usage.completion_tokens"
    " llm.token_count.completion",
    "read": "gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_read_input_tokens"
    " gen_ai.usage.details.cache_read_tokens gen_ai.usage.details.cache_read_input_tokens"
    " ai.usage.cachedInputTokens llm.token_count.prompt_details.cache_read",
    "write": "gen_ai.usage.cache_write.input_tokens gen_ai.usage.cache_creation.input_tokens"
    " gen_ai.usage.cache_creation_input_tokens gen_ai.usage.details.cache_write_tokens"
    " gen_ai.usage.details.cache_creation_input_tokens llm.token_count.prompt_details.cache_write",
    "write_long": "anthropic.usage.cache_creation.ephemeral_1h_input_tokens",
    "reasoning": "gen_ai.usage.reasoning.output_tokens gen_ai.usage.reasoning_tokens"
    " gen_ai.usage.details.reasoning_tokens llm.token_count.completion_details.reasoning",
    "audio_input": "llm.token_count.prompt_details.audio",
    "audio_output": "llm.token_count.completion_details.audio",
    "total": "gen_ai.usage.total_tokens llm.usage.total_tokens llm.token_count.total",
}
_LABELS = {
    "request": "gen_ai.response.id",
    "model": "gen_ai.response.model llm.model_name gen_ai.request.model embedding.model_name",
    "provider": "gen_ai.provider.name llm.provider gen_ai.system llm.system",
    "service_tier": "anthropic.response.service_tier openai.response.service_tier",
    "thread": "gen_ai.conversation.id session.id traceloop.association.properties.session_id",
    "user": "user.id enduser.id traceloop.association.properties.user_id metadata.user_id",
    "project": "service.name",
    "agent": "gen_ai.agent.name agent.name",
    "kind": "gen_ai.operation.name openinference.span.kind",
    "cost": "operation.cost llm.cost.total",
}
_KNOWN = " ".join(_COUNTS.values()).split()
_ACCOUNTED = re.compile(
    rf":({'|'.join(map(re.escape, _KNOWN))}|anthropic\.usage\.cache_creation\.ephemeral_5m\w+"
    r"|ai\.usage\.(input|prompt|output|completion|reasoning|total)Tokens)$"
    r"|:gen_ai\.aggregated_usage\.|:pydantic_ai\.cache\."
)
_ATTRIBUTES = re.compile(r":(resourceSpans\.scopeSpans\.spans\.)?attributes\.")  # audited apart
_TOTALS = ("invoke_agent", "invoke_workflow", "AGENT", "CHAIN")
_EXCLUSIVE = "Some spans' input counts are below their cached counts, so the two were added."


@dataclass
class Span:
    trace: str
    id: str
    parent: str | None
    name: str
    start: float
    end: float
    line: int | None
    counts: dict[str, int] = field(default_factory=dict)
    labels: dict[str, Any] = field(default_factory=dict)
    has_counts: bool = False  # under any name
    below: list["Span"] = field(default_factory=list)  # the spans with counts, however deep


def recognises(record: Record) -> bool:
    match record:
        case {"resourceSpans": _} | {"context": {"span_id": _}, "attributes": _}:
            return True
    return False


def read(log: LogFile) -> Iterator[Request]:
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    for data in log.lines():
        record: Any = log.parse(data, object)
        if not isinstance(record, dict) or not recognises(record):
            log.audit(record, NOTHING)
            continue
        try:
            for span in _spans(log, record):
                traces[span.trace][span.id] = span
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            log.refuse(f"a span that could not be read: {error!r:.100}")
    first_agents: dict[str, Any] = {}
    for trace, spans in traces.items():
        requests = list(_requests(log, spans))
        name_thread([request for request in requests if request.thread is None], trace)
        for request in requests:
            # Each further agent in a conversation has a prompt of its own.
            agent = (request.extra or {}).get("agent_name")
            if agent and request.thread and first_agents.setdefault(request.thread, agent) != agent:
                request.thread += f"/{agent}"
            yield request


def _spans(log: LogFile, record: Record) -> Iterator[Span]:
    if "context" in record:
        ids = record["context"]["trace_id"], record["context"]["span_id"], record.get("parent_id")
        attributes = (record.get("resource") or {}).get("attributes", {}) | record["attributes"]
        times = record["start_time"], record["end_time"]
        yield _span(log, ids, record.get("name"), times, attributes)
    for resource in record.get("resourceSpans") or ():
        shared = _plain(resource.get("resource", {}))
        for span in (one for scope in resource["scopeSpans"] for one in scope.get("spans", ())):
            ids = span["traceId"], span["spanId"], span.get("parentSpanId")
            times = int(span["startTimeUnixNano"]), int(span["endTimeUnixNano"])
            yield _span(log, ids, span.get("name"), times, shared | _plain(span))
    log.audit(record, _ATTRIBUTES)


def _plain(holder: Record) -> Record:
    """OTLP's typed attributes as a dict. It writes a whole number as text."""
    return {
        item["key"]: int(value) if kind == "intValue" else value
        for item in holder.get("attributes", ())
        for kind, value in item.get("value", {}).items()
    }


def _span(log: LogFile, ids: Any, name: Any, times: Any, attributes: Record) -> Span:
    log.audit(attributes, _ACCOUNTED)
    with suppress(KeyError, TypeError, ValueError):
        attributes["metadata.user_id"] = msgspec.json.decode(attributes["metadata"])["user_id"]
    trace, own, parent = (str(one or "").removeprefix("0x") for one in ids)
    start, end = (moment(time).timestamp() for time in times)
    span = Span(trace, own, parent, str(name), start, end, log.line)
    span.counts = {key: count(value, key) for key, value in _named(attributes, _COUNTS)}
    span.labels = dict(_named(attributes, _LABELS))
    span.has_counts = bool(unaccounted(attributes, NOTHING))
    return span


def _named(attributes: Record, aliases: dict[str, str]) -> Iterator[tuple[str, Any]]:
    for key, names in aliases.items():
        values = (attributes[name] for name in names.split() if attributes.get(name) is not None)
        if (value := next(values, None)) is not None:
            yield key, value


def _requests(log: LogFile, spans: dict[str, Span]) -> Iterator[Request]:
    """One trace's requests."""
    for span in spans.values():
        for elder in _elders(span, spans):
            inherited = ("thread", "user", "agent")
            span.labels = {k: v for k, v in elder.labels.items() if k in inherited} | span.labels
            if span.counts:
                elder.below.append(span)
    calls: list[Span] = []
    for span in sorted(spans.values(), key=lambda span: (span.start, -len(span.below))):
        log.line = span.line
        if not _is_a_call(span):
            _check_total(log, span)
        elif same := next((one for one in reversed(calls[-50:]) if _repeats(span, one)), None):
            same.counts, same.labels = span.counts | same.counts, span.labels | same.labels
        else:
            calls.append(span)
    for span in calls:
        log.line = span.line
        try:
            yield _request(span)
        except ValueError as error:
            log.refuse(error)


def _elders(span: Span, spans: dict[str, Span]) -> Iterator[Span]:
    for _ in spans:  # a damaged file can make a span its own ancestor
        if span.parent not in spans:
            return
        yield (span := spans[span.parent])


def _is_a_call(span: Span) -> bool:
    if "input" not in span.counts or span.labels.get("kind") in _TOTALS:
        return False
    return "request" in span.labels or all(_repeats(one, span) for one in span.below)


def _repeats(span: Span, other: Span) -> bool:
    """Two libraries' spans for one request share its id, or else its counts and its time."""
    ids = {unless_redacted(one.labels.get("request")) for one in (span, other)}
    if None not in ids:
        return len(ids) == 1
    return (
        all(span.counts.get(name) == other.counts.get(name) for name in ("input", "output"))
        and max(span.start, other.start) <= min(span.end, other.end)
        and (span.name, span.parent) != (other.name, other.parent)  # those ran side by side
    )


def _check_total(log: LogFile, span: Span) -> None:
    shown = sum(one.counts.get("input", 0) for one in span.below)
    if span.has_counts and (not span.below or span.counts.get("input", 0) > shown):
        log.refuse("a span's total covers requests that have no span of their own in this file")


def _request(span: Span) -> Request:
    counts, labels = dict(span.counts), dict(span.labels)
    prompt, total = counts.pop("input"), counts.pop("total", None)
    cached = counts.get("write", 0) + counts.setdefault("read", 0)
    if total == prompt + counts.setdefault("output", 0) + counts.get("reasoning", 0):
        counts["output"] += counts.get("reasoning", 0)
    if "anthropic" in str(labels.get("provider")).lower():
        counts.setdefault("write", 0)  # a count of zero may be absent
    agent, cost = labels.pop("agent", None), labels.pop("cost", None)
    texts = {name: str(value) for name, value in labels.items() if name != "kind"}
    return from_usage(
        Usage(prompt - cached if prompt >= cached else prompt, **counts),  # type: ignore[arg-type]
        doubt=_EXCLUSIVE if prompt < cached else None,
        extra={"agent_name": str(agent)} if agent else None,
        key=unless_redacted(texts.get("request")) or f"{span.trace} {span.id}",
        time=span.start,
        line=span.line,
        reported_cost=cost if isinstance(cost, float) else None,
        **texts,
    )
