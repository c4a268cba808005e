"""Raw API responses in any dialect: bare, wrapped with a time or a thread, or as stream events."""

import re
from collections.abc import Iterator
from typing import Any

from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Request, from_usage
from cachebill.providers.dialects import DIALECTS
from cachebill.providers.reading import read_usage
from cachebill.providers.responses import fields_of
from cachebill.usage import Usage, UsageError

_WRAPPERS = ("result", "response", "body", "message")
_INPUTS = {name for dialect in DIALECTS.values() for name in dialect.input.split()}
_STREAM_FILLER = re.compile(r"content_block_|message_stop|ping|response\.(?!failed)")
_UNIQUE_ID = 20  # characters; some local servers draw their ids from a thousand numbers


def recognises(record: Record) -> bool:
    return any(map(_has_counts, _layers(record)))


def read(log: LogFile) -> Iterator[Request]:
    stream: list[Any] = []
    lacking: dict[Any, int | None] = {}  # responses seen only without usage so far
    counted = set()
    response: Any
    for line in log.records(object):
        for record in line if isinstance(line, list) else [line]:
            layers = _layers(record)
            kind = str(_first(layers[:1], "type"))
            if kind == "message_delta" and stream:
                stream.append(record)  # its counts are running totals for the message it ends
                layers, response = _layers(stream[0]), stream
            else:
                response = next((one for one in layers if one.get("usage") or _has_counts(one)), {})
            if kind == "message_start":
                stream = [record]
            name = _text(layers[::-1], "responseId", "response_id", "id")
            if response:
                counted.add(name)
                yield from _request(log, response, layers, name)
            elif not _STREAM_FILLER.match(kind):
                lacking.setdefault(name or log.line or 0, log.line)
    for name, log.line in lacking.items():
        if name not in counted:
            log.refuse("no usage in this record")


def from_reader(log: LogFile, item: Any) -> Iterator[Request]:
    """What a reader of the user's own yielded: a response, or a dict with one under "response"."""
    row = item if isinstance(item, dict) and "response" in item else {"response": item}
    layers = [row, *_layers(row["response"])]
    name = _text([row], "request") or _text(layers[1:], "responseId", "id")
    for request in _request(log, row["response"], layers, name):
        request.model = _text([row], "model") or request.model
        yield request


def _request(
    log: LogFile, response: Any, layers: list[Record], name: str | None
) -> Iterator[Request]:
    provider = _text(layers[:1], "provider")
    try:
        usage = response if isinstance(response, Usage) else read_usage(response, None, provider)
    except UsageError as error:
        log.refuse(error)
        return
    key = name
    if name and len(name) < _UNIQUE_ID:
        key = f"{name}-{_first(layers, 'created')}-{usage.prompt}"
    # OpenAI's batch results are marked only by the line around them.
    batched = "custom_id" in layers[0] and usage.service_tier in (None, "default")
    yield from_usage(
        usage,
        model=usage.model or _text(layers, "model", "modelId"),
        provider=provider,
        service_tier="batch" if batched else None,
        thread=_text(layers, "thread", "session_id", "sessionId", "conversation_id"),
        time=_first(layers, "time", "timestamp", "created", "created_at", "createTime"),
        key=key,
        request=name,
    )


def _layers(record: Any) -> list[Record]:
    """A record and what it wraps, outermost first."""
    layers = []
    while isinstance(record, dict):
        layers.append(record)
        record = next((record[key] for key in _WRAPPERS if isinstance(record.get(key), dict)), None)
    return layers


def _has_counts(layer: Record) -> bool:
    return not _INPUTS.isdisjoint(fields_of(layer))


def _first(layers: list[Record], *names: str) -> Any:
    values = (layer.get(name) for layer in layers for name in names)
    return next((value for value in values if value not in (None, "")), None)


def _text(layers: list[Record], *names: str) -> str | None:
    value = _first(layers, *names)
    return str(value) if isinstance(value, str | int) else None
