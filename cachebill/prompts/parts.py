"""Take a request body apart, in the order that the model reads it: tools, system, messages."""

from dataclasses import dataclass
from typing import Any

from cachebill.prompts.contents import (
    TEXTS,
    UNREAD,
    Content,
    block_content,
    markers_of,
    tool_content,
)
from cachebill.prompts.fields import Fields, content, fields_of, lookup, objects
from cachebill.providers.cache_rules import CacheRules

LEVELS = ("tools", "system", "messages")
_ON_THE_SERVER = ("previous_response_id", "conversation", "thread.previous_message_id", "prompt.id")
_BILLING_HEADER = "x-anthropic-billing-header"  # Claude Code's first block, which Anthropic strips
_MESSAGE_FIELDS = {"role", "content", "tool_calls", "tool_call_id", *UNREAD}
_MESSAGE_FIELDS |= {"id", "status", "phase", "annotations", "parsed"}  # labels, and not text


@dataclass
class Part(Content):
    """A tool definition, or one block of the system prompt or of a message."""

    level: str
    message: int | None  # its index in the body's messages or input
    block: int
    role: str  # empty for a tool
    kind: str  # a block's type, or a tool's name
    source: Fields


def parts_of(body: Any, rules: CacheRules) -> list[Part]:
    """The parts of an Anthropic Messages, OpenAI Chat or OpenAI Responses request."""
    body = fields_of(body, "A request body")
    field, messages = _messages(body)
    tools = objects(body.get("tools") or [], "tools")
    by_name = {_tool_name(tool): tool for tool in tools}
    parts = _tools(tools, "tools", None, "tools", rules)

    def add(level: str, number: int | None, role: str, blocks: list[Fields], where: str) -> None:
        for index, block in enumerate(blocks):
            read = block_content(block, f"{where}[{index}]", rules, by_name)
            kind = "text" if block["type"] in TEXTS else block["type"]
            stripped = where == "system" and index == 0 and read.text.startswith(_BILLING_HEADER)
            if not (stripped and rules.api == "anthropic"):
                parts.append(Part(level, number, index, role, kind, block, **vars(read)))

    for name in ("system", "instructions"):
        add("system", None, "system", content(body.get(name) or [], name), name)
    level = "system" if body.get("instructions") else "tools"
    for number, message in enumerate(messages):
        where, role, kind = f"{field}[{number}]", message.get("role"), message.get("type")
        if kind == "additional_tools":  # the model reads them at this place
            added = objects(message.get("tools"), f"{where}.tools")
            parts += _tools(added, level, None if level == "tools" else number, where, rules)
            continue
        if field == "input" and kind not in (None, "message"):  # a call, a result or reasoning
            role = str(role or ("tool" if str(kind).endswith("_output") else "assistant"))
            blocks = [message]
        elif isinstance(role, str):
            blocks = _blocks(message, where)
        else:
            raise ValueError(f"{where}.role is {role!r}; it must be a string such as 'user'.")
        level = "system" if role in ("system", "developer") and level != "messages" else "messages"
        add(level, number, role, blocks, f"{where}.content")
    return sorted(parts, key=lambda part: LEVELS.index(part.level))


def _messages(body: Fields) -> tuple[str, list[Fields]]:
    """The name of the field that holds the history, and the history."""
    kept = [name for name in _ON_THE_SERVER if lookup(body, name)]
    if kept or lookup(body, "thread.type") == "continue":
        name = kept[0] if kept else "thread"
        raise ValueError(f"{name} keeps part of the prompt on the server, where it cannot be seen.")
    field = "input" if "input" in body and "messages" not in body else "messages"
    messages = body.get(field)
    if field == "input" and isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    if not messages:
        raise ValueError(f"{field} is missing or empty; the body has {list(body)}.")
    return field, objects(messages, field)


def _tools(
    tools: list[Fields], level: str, message: int | None, where: str, rules: CacheRules
) -> list[Part]:
    parts = []
    for index, tool in enumerate(tools):
        if not tool.get("defer_loading"):
            # Anthropic switches web search on in the system prompt, so the other tools stay cached.
            search = rules.api == "anthropic" and str(tool.get("type")).startswith("web_search")
            read, place = tool_content(tool, f"{where}[{index}]"), "system" if search else level
            parts.append(Part(place, message, index, "", _tool_name(tool), tool, **vars(read)))
    return parts


def _tool_name(tool: Fields) -> str:
    return str(lookup(tool, "function.name") or tool.get("name") or tool.get("type"))


def _blocks(message: Fields, where: str) -> list[Fields]:
    """A message's blocks. Any other field that holds something, such as `refusal`, becomes one."""
    others = [name for name in sorted(message.keys() - _MESSAGE_FIELDS) if message[name]]
    if not message.keys() & {"content", "tool_calls", "function_call", "refusal", "output_config"}:
        raise ValueError(f"{where}.content is missing.")
    blocks = content(message.get("content", []), f"{where}.content")
    if message["role"] == "tool":
        blocks = [{"type": "tool_result", "id": message.get("tool_call_id"), "content": blocks}]
    blocks += objects(message.get("tool_calls", []), f"{where}.tool_calls")
    blocks = [{"type": name, name: message[name]} for name in others] + blocks
    if blocks:  # a marker on the message stands at its end
        blocks[-1] |= markers_of(message)
    return blocks
