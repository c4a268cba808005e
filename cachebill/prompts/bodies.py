"""Turn a real request body into a Prompt: its blocks, its settings and its breakpoints."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cachebill.prompts.parts import LEVELS, Part, parts_of
from cachebill.prompts.workload import MOST_MARKS, Block, Prompt, RefusedError, sizes_of
from cachebill.providers.cache_rules import CacheRules, rules_of
from cachebill.usage import count

# For each API, the settings that the cache depends on, and the first level that a change loses.
SETTINGS = {
    "anthropic": {"speed": "system"}
    | dict.fromkeys(("tool_choice", "thinking", "output_config.effort"), "messages"),
    "openai": dict.fromkeys(("parallel_tool_calls", "text.format", "response_format"), "tools")
    | dict.fromkeys(("text.verbosity", "verbosity"), "tools")
    | dict.fromkeys(("reasoning.effort", "reasoning_effort"), "tools"),
    "": {},
}
_DEFAULTS = {"tool_choice": ("auto", {"type": "auto"}), "speed": ("standard",)}
_DEFAULTS |= {"thinking": ({"type": "disabled"},)}
_IS_LONG = {"anthropic": {"5m": False, "1h": True}, "openai": {"30m": False, "12h": True}}
_THINKING = ("thinking", "redacted_thinking")


def prompt_of(
    body: Mapping[str, Any], model: str | None = None, tokens: int | None = None
) -> Prompt:
    """A request body as `model` (default: its own) lays it out, fitted to `tokens` if given."""
    prompt = lay_out(body, rules_for(body, model))
    if tokens is None:
        return prompt
    sizes = zip(prompt.blocks, sizes_of(prompt, 0, count(tokens, "tokens")), strict=True)
    return replace(prompt, blocks=[block._replace(tokens=size) for block, size in sizes])


def rules_for(body: Any, model: str | None = None) -> CacheRules:
    """The model's rules. For an unknown model, the body's shape tells whose API it uses."""
    body = body if isinstance(body, Mapping) else {}
    if rules := rules_of(str(model or body.get("model")), missing_ok=True):
        return rules
    tools = body.get("tools")
    functions = isinstance(tools, list) and any(_get(tool, "type") == "function" for tool in tools)
    openai = functions or "input" in body or settings_of(body, "openai")
    return CacheRules("prefix", api="openai" if openai else "anthropic")


def settings_of(body: Mapping[str, Any], api: str) -> dict[str, str]:
    """The settings that matter to the cache and are not at their default, as JSON."""
    values = {name: _get(body, name) for name in SETTINGS[api]}
    return {
        name: json.dumps(value, sort_keys=name in ("thinking", "tool_choice"), default=str)
        for name, value in values.items()
        if value is not None and value not in _DEFAULTS.get(name, ())
    }


def lay_out(body: Mapping[str, Any], rules: CacheRules) -> Prompt:
    parts = parts_of(body, rules)
    if rules.drops_thinking:
        results = {part.message for part in parts if part.kind == "tool_result"}
        asked = [p.message or 0 for p in parts if p.role == "user" and p.message not in results]
        last = max(asked, default=0)
        parts = [p for p in parts if p.kind not in _THINKING or (p.message or 0) > last]
    if not parts:
        raise ValueError("messages has no content.")

    changes = [(SETTINGS[rules.api][n], n + v) for n, v in settings_of(body, rules.api).items()]
    if rules.api == "anthropic":
        if any(_get(part.source, "citations.enabled") for part in parts):
            changes.append(("system", "citations"))
        if any(part.pictures for part in parts):
            changes.append(("messages", "images"))
    settings = {
        level: " ".join(text for start, text in changes if start in LEVELS[: index + 1])
        for index, level in enumerate(LEVELS)
    }
    blocks = [
        Block(_name(p), p.tokens, p.text, settings[p.level], _joined(before, p, rules), not p.exact)
        for before, p in zip([None, *parts], parts, strict=False)
    ]
    marks = _openai_marks(body, parts) if rules.api == "openai" else _anthropic_marks(body, parts)
    if not isinstance(key := body.get("prompt_cache_key"), str | None):
        raise ValueError(f"prompt_cache_key is {key!r}; it must be a string.")
    if rules.api == "openai" and rules.style == "prefix":
        marks = []
    long = [index for index, is_long in marks if is_long]
    return Prompt(blocks, [index for index, _ in marks], key=key, long=long or False)


def _name(part: Part) -> str:
    if part.level == "messages":
        return f"message {part.message} {part.role} {part.kind}"
    return part.level if part.kind == "text" and part.role else f"{part.level} {part.kind}"


def _joined(before: Part | None, part: Part, rules: CacheRules) -> bool:
    if before is None:
        return False
    if rules.api == "openai":  # it looks back over the ends of user messages and groups of results
        same = before.message == part.message or before.role == part.role == "tool"
        return same or before.role == "assistant"
    return before.kind == part.kind and part.kind in ("tool_use", "function", "tool_result")


def _anthropic_marks(body: Mapping[str, Any], parts: list[Part]) -> list[tuple[int, bool]]:
    markers = [(index, part.markers.get("cache_control")) for index, part in enumerate(parts)]
    cacheable = [i for i, part in enumerate(parts) if part.text and part.kind not in _THINKING]
    markers += [(index, body.get("cache_control")) for index in cacheable[-1:]]
    marks = []
    for index, marker in markers:
        if marker is not None:
            where = f"cache_control on {_name(parts[index])}"
            if _get(marker, "type") != "ephemeral":
                raise RefusedError(f"{where} is {marker!r}; it must have the type 'ephemeral'.")
            marks.append((index, _is_long(marker.get("ttl", "5m"), "anthropic", where)))
    return marks


def _openai_marks(body: Mapping[str, Any], parts: list[Part]) -> list[tuple[int, bool]]:
    markers = {i: part.markers.get("prompt_cache_breakpoint") for i, part in enumerate(parts)}
    markers = {index: marker for index, marker in markers.items() if marker is not None}
    if _get(body, "prompt_cache_options.mode") != "explicit":
        for index in [i for i, part in enumerate(parts) if part.role != "assistant"][-1:]:
            markers.setdefault(index, {})
    ttl = _get(body, "prompt_cache_options.ttl") or "30m"
    return [
        (index, _is_long(_get(markers[index], "ttl") or ttl, "openai", "prompt_cache_options"))
        for index in sorted(markers)[-MOST_MARKS:]  # more are allowed, but not written
    ]


def _is_long(ttl: Any, api: str, where: str) -> bool:
    if not isinstance(ttl, str) or ttl not in _IS_LONG[api]:
        raise RefusedError(f"{where} has the ttl {ttl!r}; it must be {' or '.join(_IS_LONG[api])}.")
    return _IS_LONG[api][ttl]


def _get(value: Any, dotted: str) -> Any:
    for name in dotted.split("."):
        value = value.get(name) if isinstance(value, dict | Mapping) else None
    return value
