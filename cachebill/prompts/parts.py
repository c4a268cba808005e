"""Take a request body apart, in the order that the model reads it: tools, system, messages."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from cachebill.prompts.images import image_tokens, measure
from cachebill.providers.cache_rules import CacheRules

LEVELS = ("tools", "system", "messages")
BYTES_PER_TOKEN = 4
MARKERS = ("cache_control", "prompt_cache_breakpoint")
_TEXTS = ("text", "input_text", "output_text")
_IMAGES = ("image", "image_url", "input_image")
_FILES = ("document", "file", "input_file", "input_audio")
_UNSEEN = (10**5, 10**5)  # a picture or file of unknown size counts as the largest picture


class Part(NamedTuple):
    """A tool definition, or one block of the system prompt or of a message."""

    level: str
    message: int | None  # its index in the body's messages or input
    block: int
    role: str
    kind: str  # a block's type, or a tool's name
    text: str
    tokens: int
    pictures: int  # how many of the tokens are pictures'
    exact: bool
    markers: Mapping[str, Any]
    source: Mapping[str, Any]


def parts_of(body: Any, rules: CacheRules) -> list[Part]:
    """The parts of an Anthropic Messages, OpenAI Chat or OpenAI Responses request."""
    if not isinstance(body, Mapping):
        raise ValueError(f"expected a request body (a dict), not {type(body).__name__}.")
    for name in ("previous_response_id", "conversation"):
        if body.get(name):
            raise ValueError(f"{name} keeps the history on the server, where it cannot be seen.")
    field = "input" if "input" in body and "messages" not in body else "messages"
    messages = body.get(field)
    if field == "input" and isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    if not messages:
        raise ValueError(f"{field} is missing or empty; the body has {list(body)}.")

    parts = []
    for index, tool in enumerate(_objects(body.get("tools") or [], "tools")):
        if not tool.get("defer_loading"):
            parts.append(_tool(tool, index, rules))
    for name in ("system", "instructions"):
        for index, block in enumerate(_content(body.get(name) or [], name)):
            parts.append(_part("system", None, index, "system", block, name, rules))
    level = "system"
    for number, message in enumerate(_objects(messages, field)):
        where, role = f"{field}[{number}]", message.get("role")
        if role is None and field == "input" and "type" in message:  # a call, result or reasoning
            role = "tool" if str(message["type"]).endswith("_output") else "assistant"
            blocks = [message]
        elif isinstance(role, str):
            blocks = list(_blocks(message, where))
        else:
            raise ValueError(f"{where}.role is {role!r}; it must be a string such as 'user'.")
        if role not in ("system", "developer"):
            level = "messages"
        for index, block in enumerate(blocks):
            parts.append(_part(level, number, index, role, block, f"{where}.content", rules))
    return sorted(parts, key=lambda part: LEVELS.index(part.level))


def _tool(tool: dict[str, Any], index: int, rules: CacheRules) -> Part:
    inner = tool.get("function")
    name = (inner if isinstance(inner, Mapping) else tool).get("name") or tool.get("type")
    markers = {key: tool.pop(key) for key in MARKERS if key in tool}
    # Anthropic switches web search on in the system prompt, so the other tools stay cached.
    search = rules.api == "anthropic" and str(tool.get("type")).startswith("web_search")
    text = _json(tool, f"tools[{index}]")
    level = "system" if search else "tools"
    return Part(level, None, index, "", str(name), text, _estimate(text), 0, False, markers, tool)


def _blocks(message: dict[str, Any], where: str) -> Iterator[dict[str, Any]]:
    """A message's blocks, with Chat's extra fields turned into blocks as well."""
    markers = {key: message[key] for key in MARKERS if key in message}
    if "content" not in message and not message.keys() & {"tool_calls", "function_call", "refusal"}:
        raise ValueError(f"{where}.content is missing.")
    blocks = _content(message.get("content", []), f"{where}.content")
    if message["role"] == "tool":
        blocks = [{"type": "tool_result", "id": message.get("tool_call_id"), "content": blocks}]
    for name in ("name", "reasoning_content", "refusal", "function_call"):
        if message.get(name):
            yield {"type": name, name: message[name]}
    blocks += _objects(message.get("tool_calls", []), f"{where}.tool_calls")
    yield from blocks[:-1]
    yield from (block | markers for block in blocks[-1:])


def _part(
    level: str, message: int | None, index: int, role: str, block: Any, where: str, rules: Any
) -> Part:
    markers: dict[str, Any] = {}
    text, tokens, pictures, exact = _render(block, f"{where}[{index}]", rules, markers)
    kind = "text" if block["type"] in _TEXTS else block["type"]
    return Part(level, message, index, role, kind, text, tokens, pictures, exact, markers, block)


def _render(
    block: Mapping[str, Any], where: str, rules: CacheRules, markers: dict[str, Any]
) -> tuple[str, int, int, bool]:
    """A block's text, tokens, pictures' tokens and exactness. Its markers go into `markers`."""
    kind = block.get("type")
    if not isinstance(kind, str):
        raise ValueError(f"{where}.type is {kind!r}; it must be a string such as 'text'.")
    markers |= {key: block[key] for key in MARKERS if key in block}
    if kind in _TEXTS:
        if not isinstance(text := block.get("text"), str):
            raise ValueError(f"{where}.text is {text!r}; it must be a string.")
        return text, _estimate(text), 0, False

    # The provider parses a block's own fields, so their order is free. Inside them it counts.
    rest = {key: block[key] for key in sorted(block) if key not in ("type", *MARKERS)}
    source = rest.get("source") or rest.get("image_url") or rest
    written_out = isinstance(source, Mapping) and source.get("type") in ("text", "content")
    if kind in _IMAGES or (kind in _FILES and not written_out):
        data = source.get("data") or source.get("url") if isinstance(source, Mapping) else source
        digest, size = measure(data if isinstance(data, str) else _json(source, where))
        tokens = image_tokens(*(size or _UNSEEN), rules)
        exact = size is not None and rules.image_limit is not None
        return f"[{kind} {digest}]", tokens, tokens if kind in _IMAGES else 0, exact

    field = {"tool_result": "content", "function_call_output": "output"}.get(kind, "")
    inner = [
        _render(each, f"{where}.{field}[{index}]", rules, markers)
        for index, each in enumerate(_content(rest.pop(field, []), f"{where}.{field}"))
    ]
    head = _json(rest, where)
    tokens = _estimate(head) - len(str(rest.get("signature", ""))) // BYTES_PER_TOKEN
    text = "\n".join([head, *(each[0] for each in inner)])
    return text, tokens + sum(each[1] for each in inner), sum(each[2] for each in inner), False


def _content(value: Any, where: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": value}] if isinstance(value, str) else _objects(value, where)


def _objects(values: Any, where: str) -> list[dict[str, Any]]:
    """A list of dicts or SDK objects as new dicts, without their null fields."""
    if not isinstance(values, list | tuple):
        raise ValueError(f"{where} must be a list, not {type(values).__name__}.")
    objects = []
    for index, value in enumerate(values):
        if hasattr(value, "model_dump"):
            value = value.model_dump(exclude_none=True)
        if not isinstance(value, dict | Mapping):
            raise ValueError(f"{where}[{index}] must be a dict, not {type(value).__name__}.")
        objects.append({str(key): item for key, item in value.items() if item is not None})
    return objects


def _json(value: Any, where: str) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{where} is not JSON: {error}.") from None


def _estimate(text: str) -> int:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return -(-size // BYTES_PER_TOKEN)
