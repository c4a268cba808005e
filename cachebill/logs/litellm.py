"""LiteLLM: its standard logging payloads, and the rows of its spend log."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from msgspec import Struct, field

from cachebill.files.times import moment
from cachebill.logs.api_responses import accounted_for
from cachebill.logs.log_file import NOTHING, LogFile, Record
from cachebill.logs.request import Request, from_usage, unless_redacted
from cachebill.providers.reading import read_usage

_NO_CACHE_COUNTS = "Some of LiteLLM's rows hold no cache counts, so their input is all uncached."
_COPIES = "|usage_object|additional_usage_values|hidden_params"
_SETTINGS = ("messages", "model_map_information", "model_parameters", "proxy_server_request")


class Row(Struct):
    start: Any = field(name="startTime")
    id: str | None = None
    request_id: str | None = None
    model: str | None = None
    custom_llm_provider: str | None = None
    session_id: str | None = None
    trace_id: str | None = None
    end_user: str | None = None
    user: str | None = None
    cache_hit: Any = None
    spend: float | None = None
    response_cost: float | None = None
    model_parameters: Record | None = None


def recognises(record: Record) -> bool:
    return record.keys() >= {"startTime", "prompt_tokens"}


def read(log: LogFile) -> Iterator[Request]:
    for data in log.lines():
        record: Any = log.parse(data, object)
        if not isinstance(record, dict) or not recognises(record):
            log.audit(record, NOTHING)
            continue
        row = log.parse(data, Row)
        # A hit in LiteLLM's own cache of responses never reached a provider.
        if row is None or str(row.cache_hit).lower() == "true":
            continue
        if isinstance(text := record.get("metadata"), str):  # as a database export has it
            record["metadata"] = log.parse(text.encode(), object)
        log.audit(record | dict.fromkeys(_SETTINGS), accounted_for("chat", _COPIES))
        try:
            yield _request(row, record)
        except ValueError as error:
            log.refuse(error)


def _request(row: Row, record: Record) -> Request:
    counts, doubt = (
        {name: record.get(name) for name in ("prompt_tokens", "completion_tokens")},
        None,
    )
    match record:
        case {"metadata": {"usage_object": {"prompt_tokens": _} as found}} | {
            "response": {"usage": {"prompt_tokens": _} as found}
        }:
            counts = found
        case {"metadata": {"additional_usage_values": dict(found)}}:
            counts = found | counts
        case _:
            doubt = _NO_CACHE_COUNTS
    asked = (row.model_parameters or {}).get("user")
    return from_usage(
        read_usage(counts, "openai-chat"),  # LiteLLM restates every provider's counts in this form
        doubt=doubt,
        model=row.model,
        provider=row.custom_llm_provider or None,
        reported_cost=row.response_cost or row.spend or None,
        thread=row.session_id or row.trace_id or None,
        user=row.end_user or (str(asked) if asked else row.user or None),
        time=moment(row.start, UTC),
        request=unless_redacted(row.request_id or row.id),
    )
