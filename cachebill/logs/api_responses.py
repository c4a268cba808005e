"""Raw API responses in any dialect: bare, wrapped with a time or a thread, or as stream events."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from cachebill.files.times import TIME_FIELDS
from cachebill.logs.log_file import NOTHING, LogFile, Record
from cachebill.logs.request import Request, from_usage, unless_redacted
from cachebill.providers.dialects import DIALECTS
from cachebill.providers.reading import read_usage
from cachebill.providers.responses import fields_of
from cachebill.usage import Usage, UsageError

_WRAPPERS = ("result", "response", "body", "message")
_INPUTS = {name for dialect in DIALECTS.values() for name in dialect.input.split()}
_IDS = ("responseId", "response_id", "id")
_THREADS = ("thread", "session_id", "sessionId", "conversation_id")
_USERS = ("user", "user_id")
_READ = {*_WRAPPERS, *_IDS, *_THREADS, *_USERS, "timestamp", "modelId", "type", "cost"}
# A field of the user's own becomes a column, unless it may hold a prompt or a credential.
PRIVATE_NAME = re.compile(
    r"(?i)prompt|input|output|content|text|message|system|quer|question|answer|reply|completion"
    r"|key|secret|auth|password|token|cookie"
)
_LONGEST_LABEL = 80
_PROVIDERS_ID = re.compile(r"(msg|resp|chatcmpl|cmpl|gen)[-_][\w-]{12,}")  # never used twice
_EARLIEST = 10**9  # seconds; a smaller `time` is a latency
# Counts that only divide or repeat the ones that are billed.
_BREAKDOWNS = r"""(?i:
    [\w.]*(details|by_modality)\.[\w.]*(token_?count|modality|\btokens
        | (text|audio|image|video|prediction|cached|reasoning)(_?tokens)? )
    | prompt_(text|image)_tokens | raw_prompt_token | traffic_?type | cacheDetails\.inputTokens
    | server_tool_use\.web_(search|fetch)_requests | (raw|context_details|billed_units)\..* )"""


def recognises(record: Record) -> bool:
    return any(map(_has_counts, _layers(record)))


def read(log: LogFile) -> Iterator[Request]:
    stream: list[Any] = []  # Anthropic's events with counts, which are running totals
    streamed: Request | None = None
    prompts: dict[str | None, int] = {}
    lacking: dict[str | None, int | None] = {}  # responses seen only without usage so far
    for data in log.lines():
        record: Any = log.parse(data, object)
        layers = _layers(record)
        event = next((one for one in layers if one.get("type") == "message_delta"), None)
        name = _text(layers[::-1], *_IDS)
        response = next((one for one in layers[::-1] if _is_response(one)), None)
        usage = None
        if event and streamed:
            stream.append(event)
            if usage := _usage(log, stream, layers):
                names = ("key", "request", "time", "thread", "provider", "user", "model")
                yield from_usage(usage, **{name: getattr(streamed, name) for name in names})
        elif response and (usage := _usage(log, response, layers)):
            request = _request(usage, layers, name)
            if prompts.setdefault(request.key, usage.prompt) != usage.prompt and request.key:
                request.key += f" {usage.prompt}"
            prompts[name] = prompts.get(name, usage.prompt)
            if any(one.get("type") == "message_start" for one in layers):
                request.key = request.key or f"{log.path} {log.line}"
                stream, streamed = [response], request
            yield request
        elif name and _text(layers, "model", "modelVersion"):
            lacking.setdefault(name, log.line)
        if usage or not response:
            log.audit(record, accounted_for(usage.dialect) if usage else NOTHING)
    for name, log.line in lacking.items():
        if name not in prompts:
            log.refuse("no usage in this response")


def from_reader(log: LogFile, item: Any) -> Iterator[Request]:
    """What a reader of the user's own yielded: a response, or a dict with one under "response"."""
    row = item if isinstance(item, dict) and "response" in item else {"response": item}
    layers = [row, *_layers(row["response"])]
    if usage := _usage(log, row["response"], layers):
        request = _request(usage, layers, _text(layers[1:], *_IDS))
        for name in ("request", "model", "speed", "geo", "event", "purpose"):
            setattr(request, name, _text([row], name) or getattr(request, name))
        request.key = _text([row], "request") or request.key
        own = {name: value for name, value in row.items() if name not in _READ}
        request.extra = own | (request.extra or {}) or None
        yield request


@cache
def accounted_for(dialect: str | None, holders: str = "") -> re.Pattern[str]:
    """The paths that `read_usage` reads in this dialect, in a response however it is wrapped."""
    fields = vars(DIALECTS[dialect or "chat"]).values()
    names = [re.escape(name) for text in fields if isinstance(text, str) for name in text.split()]
    return re.compile(
        rf"""(?x)[^:]*:(({"|".join(_WRAPPERS)}|x_groq|metadata|interaction{holders})\.)*
        ((usage|usageMetadata|usage_metadata|attributes)\.)?(iterations\.)?
        ({"|".join(names)}|{_BREAKDOWNS})$"""
    )


def _usage(log: LogFile, response: Any, layers: list[Record]) -> Usage | None:
    if isinstance(response, Usage):
        return response
    try:
        return read_usage(response, None, _text(layers[:1], "provider"))
    except UsageError as error:
        log.refuse(error)
        return None


def _request(usage: Usage, layers: list[Record], name: str | None) -> Request:
    created = next(filter(None, (one.get(n) for one in layers for n in TIME_FIELDS)), None)
    stamps = (layer.get(field) for layer in layers for field in ("time", "timestamp"))
    time = next(filter(_is_a_date, stamps), created)
    # Some servers repeat their ids, and some logs put a session's there, or blank them out.
    key = unless_redacted(name)
    if key and (_PROVIDERS_ID.fullmatch(key) or _text(layers, "responseId")):
        key = f"{key} {created}" if created else key
    elif key:
        key = f"{key} {created or time} {usage.prompt}"
    # OpenAI's batch results are marked only by the line around them.
    batched = "custom_id" in layers[0] and usage.service_tier in (None, "default")
    return from_usage(
        usage,
        model=usage.model or _text(layers, "model", "modelId"),
        provider=_text(layers[:1], "provider"),
        service_tier="batch" if batched else usage.service_tier or _text(layers, "service_tier"),
        thread=_text(layers, *_THREADS),
        project=_text(layers[:1], "project"),
        user=_text(layers, *_USERS),
        extra=_labels(layers[0]) if len(layers) > 1 else None,
        time=time,
        key=key,
        request=name,
    )


def _labels(wrapper: Record) -> Record:
    return {
        name: value
        for name, value in wrapper.items()
        if isinstance(value, str | int | float) and len(str(value)) <= _LONGEST_LABEL
        if name not in _READ and not PRIVATE_NAME.search(name)
    }


def _is_a_date(value: Any) -> bool:
    if isinstance(value, int | float):
        return value >= _EARLIEST
    return bool(value) and not re.fullmatch(r"[\d.]+ ?m?s", str(value))


def _layers(record: Any) -> list[Record]:
    """A record and what it wraps, outermost first."""
    layers = []
    while isinstance(record, dict):
        layers.append(record)
        record = next((record[key] for key in _WRAPPERS if isinstance(record.get(key), dict)), None)
    return layers


def _is_response(layer: Record) -> bool:
    return bool(layer.get("usage")) or _has_counts(layer)


def _has_counts(layer: Record) -> bool:
    return not _INPUTS.isdisjoint(fields_of(layer))


def _text(layers: list[Record], *names: str) -> str | None:
    values = (layer.get(name) for layer in layers for name in names)
    return next((str(one) for one in values if isinstance(one, str | int) and one != ""), None)
