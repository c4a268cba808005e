"""Read the fields of a request body, which may hold an SDK's objects as well as dicts."""

import json
from collections.abc import Mapping
from typing import Any

Fields = dict[str, Any]
_LEFT_OUT = ("NoneType", "NotGiven", "Omit")  # the SDKs' ways to say that a field is not sent


def fields_of(value: Any, where: str) -> Fields:
    """A dict or an SDK object as a new dict, without the fields that are left out."""
    if hasattr(value, "model_dump"):
        value = _dumped(value)
    if not isinstance(value, dict | Mapping):
        raise ValueError(f"{where} must be a dict, not {type(value).__name__}.")
    return {str(key): item for key, item in value.items() if type(item).__name__ not in _LEFT_OUT}


def objects(values: Any, where: str) -> list[Fields]:
    if not isinstance(values, list | tuple):
        raise ValueError(f"{where} must be a list, not {type(values).__name__}.")
    return [fields_of(value, f"{where}[{index}]") for index, value in enumerate(values)]


def content(value: Any, where: str) -> list[Fields]:
    """A list of blocks, for which a string may stand."""
    return [{"type": "text", "text": value}] if isinstance(value, str) else objects(value, where)


def lookup(value: Any, dotted: str) -> Any:
    """A field such as `output_config.effort`, or None."""
    for name in dotted.split("."):
        fields = _dumped(value) if hasattr(value, "model_dump") else value
        value = fields.get(name) if isinstance(fields, dict | Mapping) else None
    return value


def as_json(value: Any, where: str, sort_keys: bool = False) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, sort_keys=sort_keys, default=_dumped)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{where} is not JSON: {error}.") from None


def _dumped(value: Any) -> Any:
    if isinstance(value, type) and hasattr(value, "model_json_schema"):  # a response format
        return value.model_json_schema()
    if not hasattr(value, "model_dump"):
        raise TypeError(f"it holds a {type(value).__name__}")
    return value.model_dump(exclude_none=True)
