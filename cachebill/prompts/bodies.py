"""Turn a real request body into a Prompt: its blocks, its settings and its breakpoints."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from cachebill.prompts.fields import Fields, fields_of, lookup, objects
from cachebill.prompts.parts import LEVELS, Part, parts_of
from cachebill.prompts.settings import LOST_FROM, Setting, settings_of
from cachebill.prompts.workload import MOST_MARKS, Block, Prompt, RefusedError, sizes_of
from cachebill.providers.cache_rules import CacheRules, rules_of
from cachebill.usage import count

_IS_LONG = {"anthropic": {"5m": False, "1h": True}, "openai": {"30m": False, "12h": True}}
_THINKING = ("thinking", "redacted_thinking")
Marks = list[tuple[int, bool]]  # a block's index, and whether it has the long lifetime


class Layout(NamedTuple):
    """A body as the cache sees it, and where in the body that came from."""

    prompt: Prompt
    parts: list[Part]  # one for each block
    settings: dict[str, Setting]


def prompt_of(
    body: Mapping[str, Any], model: str | None = None, tokens: int | None = None
) -> Prompt:
    """A request body as `model` (default: its own) lays it out, fitted to `tokens` if given."""
    prompt = lay_out(body, rules_for(body, model)).prompt
    if tokens is None:
        return prompt
    sizes = zip(prompt.blocks, sizes_of(prompt, 0, count(tokens, "tokens")), strict=True)
    return replace(prompt, blocks=[block._replace(tokens=size) for block, size in sizes])


def rules_for(body: Any, model: str | None = None) -> CacheRules:
    """The model's rules. For an unknown model, the body's shape tells whose API it uses."""
    if rules := rules_of(str(model or lookup(body, "model")), missing_ok=True):
        return rules
    tools = lookup(body, "tools")
    kinds = [lookup(tool, "type") for tool in tools] if isinstance(tools, list) else []
    stated = [name for name in ("input", *LOST_FROM["openai"]) if lookup(body, name) is not None]
    if "function" in kinds or stated:
        return CacheRules("prefix", api="openai")
    return CacheRules("breakpoints", api="anthropic")


def lay_out(body: Mapping[str, Any], rules: CacheRules) -> Layout:
    body = fields_of(body, "A request body")
    parts, first = _shown(parts_of(body, rules), rules)
    if not parts:
        raise ValueError("messages has no content.")
    if not isinstance(key := body.get("prompt_cache_key"), str | None):
        raise ValueError(f"prompt_cache_key is {key!r}; it must be a string.")

    settings = settings_of(body, parts, rules)
    in_force = {
        level: " ".join(name + s.value for name, s in settings.items() if s.level in LEVELS[:end])
        for end, level in enumerate(LEVELS, 1)
    }
    blocks = []
    for before, part in zip([None, *parts], parts, strict=False):
        name, joined = _name(part, first), _joined(before, part, rules)
        block = Block(name, part.tokens, part.text, in_force[part.level], joined, not part.exact)
        blocks.append(block)

    if rules.api != "openai":
        marks = _anthropic_marks(body, parts)
    else:
        marks = [] if rules.style == "prefix" else _openai_marks(body, parts)
    long = [index for index, is_long in marks if is_long] or False
    doubts = _doubts(body, parts)
    prompt = Prompt(blocks, [index for index, _ in marks], key=key, long=long, doubts=doubts)
    return Layout(prompt, parts, settings)


def _shown(parts: list[Part], rules: CacheRules) -> tuple[list[Part], int]:
    """The parts that the provider shows to the model, and the message at which they start."""
    first = 0
    # A compaction replaces the history before it. One that failed has no content.
    summaries = [n for n, p in enumerate(parts) if p.kind == "compaction" and "content" in p.source]
    if summaries:
        first = parts[summaries[-1]].message or 0
        parts = [p for n, p in enumerate(parts) if p.level != "messages" or n >= summaries[-1]]
    if rules.drops_thinking:
        results = {part.message for part in parts if part.kind == "tool_result"}
        asked = [p.message or 0 for p in parts if p.role == "user" and p.message not in results]
        last = max(asked, default=0)
        parts = [p for p in parts if p.kind not in _THINKING or (p.message or 0) > last]
    return parts, first


def _doubts(body: Fields, parts: list[Part]) -> tuple[str, ...]:
    doubts = [doubt for part in parts for doubt in part.doubts]
    if body.get("mcp_servers") or any(lookup(part.source, "type") == "mcp" for part in parts):
        doubts.append("The tools of an MCP server are not in the body, and are not counted.")
    edits = lookup(body, "context_management.edits") or body.get("context_management")
    if isinstance(edits, list) and any(
        edit.get("keep") != "all" for edit in objects(edits, "context_management")
    ):
        doubts.append("context_management lets the server cut the history; none is cut here.")
    return tuple(dict.fromkeys(doubts))


def _name(part: Part, first: int = 0) -> str:
    if part.level == "messages":
        return f"message {(part.message or 0) - first} {part.role or 'tools'} {part.kind}"
    return part.level if part.kind == "text" and part.role else f"{part.level} {part.kind}"


def _joined(before: Part | None, part: Part, rules: CacheRules) -> bool:
    if before is None:
        return False
    if rules.api == "openai":  # it looks back over the ends of user messages and groups of results
        same = before.message == part.message or before.role == part.role == "tool"
        return same or before.role == "assistant"
    return before.kind == part.kind and part.kind in ("tool_use", "function", "tool_result")


def _anthropic_marks(body: Fields, parts: list[Part]) -> Marks:
    markers = [(index, part.markers.get("cache_control")) for index, part in enumerate(parts)]
    cacheable = [i for i, part in enumerate(parts) if part.text and part.kind not in _THINKING]
    if cacheable:  # the body's own marker goes on the last block that can take one
        markers.append((cacheable[-1], body.get("cache_control")))
    marks = []
    for index, marker in markers:
        if marker is not None:
            where = f"cache_control on {_name(parts[index])}"
            if lookup(marker, "type") != "ephemeral":
                raise RefusedError(f"{where} is {marker!r}; it must have the type 'ephemeral'.")
            marks.append((index, _is_long(lookup(marker, "ttl") or "5m", "anthropic", where)))
    return marks


def _openai_marks(body: Fields, parts: list[Part]) -> Marks:
    markers = {i: part.markers.get("prompt_cache_breakpoint") for i, part in enumerate(parts)}
    markers = {index: marker for index, marker in markers.items() if marker is not None}
    if lookup(body, "prompt_cache_options.mode") != "explicit":
        ends = [i for i, p in enumerate(parts) if p.role in ("user", "tool") or p.level == "system"]
        if ends:
            markers.setdefault(ends[-1], {})
    ttl = lookup(body, "prompt_cache_options.ttl") or "30m"
    return [
        (index, _is_long(lookup(markers[index], "ttl") or ttl, "openai", "prompt_cache_options"))
        for index in sorted(markers)[-MOST_MARKS:]  # more are allowed, but not written
    ]


def _is_long(ttl: Any, api: str, where: str) -> bool:
    if not isinstance(ttl, str) or ttl not in _IS_LONG[api]:
        raise RefusedError(f"{where} has the ttl {ttl!r}; it must be {' or '.join(_IS_LONG[api])}.")
    return _IS_LONG[api][ttl]
