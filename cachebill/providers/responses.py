"""Find the usage in a response, an SDK object or a stream, and flatten it to dotted paths."""

from collections.abc import Mapping
from typing import Any

from cachebill.usage import UsageError

Fields = dict[str, Any]

_ENVELOPES = ("message", "response", "x_groq", "metadata", "interaction")
_USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata", "attributes")
_BESIDE_USAGE = (
    *("model", "modelVersion", "model_version", "service_tier", "timings", "providerMetadata"),
    *("response_metadata", "stop_reason", "stop_details"),
)


def field_of(source: Any, name: str) -> Any:
    """A key of a dict, or the attribute of an SDK object."""
    return source.get(name) if isinstance(source, Mapping) else getattr(source, name, None)


def fields_of(response: Any) -> Fields:
    """The non-null fields. A stream's counts are running totals, so later events overwrite."""
    if not isinstance(response, list | tuple):
        return _event_fields(response) or flatten(response)
    fields: Fields = {}
    ids = set()
    for event in response:
        found = _event_fields(event) or {}
        fields |= found
        if found and field_of(event, "object") != "chat.completion.chunk":
            ids.add(str(field_of(event, "id") or ""))
    if len(ids - {""}) > 1:
        raise UsageError(
            "This list holds several responses, not one stream's events. Pass each to read_usage, "
            "or the list to run_of."
        )
    return fields


def _event_fields(event: Any) -> Fields | None:
    for holder in [event, *(field_of(event, name) for name in _ENVELOPES)]:
        for key in _USAGE_KEYS:
            if (usage := field_of(holder, key)) is not None:
                beside = {name: field_of(holder, name) for name in _BESIDE_USAGE}
                stop = flatten(field_of(event, "delta"))  # a stream's stop reason is in here
                return stop | _searches(holder) | flatten(beside) | flatten(usage)
    return None


def _searches(response: Any) -> Fields:
    """OpenAI lists its searches among the output, and leaves them out of the usage."""
    output = field_of(response, "output")
    items = output if isinstance(output, list) else []
    calls = [item for item in items if field_of(item, "type") == "web_search_call"]
    actions = [field_of(field_of(call, "action"), "type") for call in calls]
    paid = sum(action in (None, "search") for action in actions)
    return {"server_tool_use.web_search_requests": paid} if paid else {}


def fallback_categories(response: Any) -> list[str | None]:
    """Why each declined attempt of an Anthropic response was declined, in order."""
    if isinstance(response, list | tuple):
        blocks = [field_of(event, "content_block") for event in response]
    else:
        blocks = field_of(response, "content") or []
    triggers = (field_of(b, "trigger") for b in blocks if field_of(b, "type") == "fallback")
    return [field_of(trigger, "category") for trigger in triggers]


def flatten(value: Any, prefix: str = "") -> Fields:
    if hasattr(value, "model_dump"):
        value = value.model_dump(mode="json", warnings=False)
    items = value.items() if isinstance(value, Mapping) else getattr(value, "__dict__", {}).items()
    fields: Fields = {}
    for key, item in items:
        path = f"{prefix}{key}"
        if isinstance(item, int | float | str):
            fields[path] = item
        elif isinstance(item, list):
            fields[path] = item
            for entry in item:  # each can also be found under its label
                if label := field_of(entry, "ttl") or field_of(entry, "modality"):
                    fields |= flatten(entry, f"{path}.{label}.")
        elif isinstance(item, Mapping) or hasattr(item, "__dict__"):
            fields |= flatten(item, f"{path}.")
        elif item is not None:
            fields[path] = item
    return fields
