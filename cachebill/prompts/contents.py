"""What the model reads in one block of a body, and about how many tokens that is."""

import re
from dataclasses import dataclass, field
from math import ceil

from cachebill.prompts.fields import Fields, as_json, content, fields_of, lookup
from cachebill.prompts.images import image_tokens, measure
from cachebill.prompts.workload import RefusedError
from cachebill.providers.cache_rules import CacheRules

BYTES_PER_TOKEN = 4
MARKERS = ("cache_control", "prompt_cache_breakpoint")
UNREAD = ("type", "internal_chat_message_metadata_passthrough", *MARKERS)  # no model sees these
TEXTS = ("text", "input_text", "output_text")
_IMAGES = ("image", "image_url", "input_image", "computer_screenshot")
_FILES = ("document", "file", "input_file", "input_audio")
_UNSEEN = (10**5, 10**5)  # a picture or file of unknown size counts as the largest picture
# The blocks that hold other blocks, and the field that they are in.
_INNER = {
    "tool_result": "content",
    "function_call_output": "output",
    "custom_tool_call_output": "output",
    "computer_call_output": "output",
    "tool_search_tool_result": "content",
    "tool_search_tool_search_result": "tool_references",
    "tool_addition": "tool",
}
# The other known blocks, whose JSON is a fair measure of what the model reads.
_PLAIN = re.compile(
    r"(\w+_)?tool_(use|result)|\w+_call(_output)?|(redacted_)?thinking|reasoning(_content)?"
    r"|function|custom|name|refusal|document|search_result|compaction|tool_(definition|removal)"
    r"|output_config|configuration_update|tool_search_output"
)


@dataclass(kw_only=True)
class Content:
    text: str
    tokens: int
    pictures: int = 0  # how many of the tokens are pictures'
    exact: bool = False
    markers: Fields = field(default_factory=dict)
    doubts: tuple[str, ...] = ()


def tool_content(tool: Fields, where: str) -> Content:
    """A tool's definition. The order of its keys counts."""
    text = as_json({key: tool[key] for key in tool if key not in MARKERS}, where)
    return _text(text, markers_of(tool))


def block_content(
    block: Fields, where: str, rules: CacheRules, tools: dict[str, Fields]
) -> Content:
    """A block of a message, or an item of a Responses input. `tools` are the body's, by name."""
    kind, markers = block.get("type"), markers_of(block)
    if not isinstance(kind, str):
        raise ValueError(f"{where}.type is {kind!r}; it must be a string such as 'text'.")
    if kind in TEXTS:
        if not isinstance(text := block.get("text"), str):
            raise ValueError(f"{where}.text is {text!r}; it must be a string.")
        return _text(text, markers)
    if kind == "item_reference":
        raise ValueError(f"{where} is an item_reference, whose text is on the server.")

    # The provider parses a block's own fields, so their order is free. Inside them it counts.
    own = {key: block[key] for key in sorted(block) if key not in UNREAD}
    if isinstance(call := own.get("function"), dict):  # Chat keeps a call's own fields in here
        own["function"] = {"name": call.get("name")} | call
    written_out = lookup(own, "source.type") in ("text", "content")
    if kind in _IMAGES or (kind in _FILES and not written_out):
        return _media(kind, own, where, rules, markers)
    if kind == "tool_reference":  # the provider puts a deferred tool's definition here
        name = str(own.get("tool_name") or own.get("name"))
        if "tool_name" in own and name not in tools:
            raise RefusedError(f"{where} refers to the tool {name!r}, which is not in tools.")
        loads = name in tools and tools[name].get("defer_loading")
        text = tool_content(tools[name] if loads else own, where).text
        return _text(text, markers)

    holder = _INNER.get(kind, "")
    held, inside = own.pop(holder, []), f"{where}.{holder}"
    if kind != "tool_result" and lookup(held, "type"):  # one block, not a list of them
        held = [fields_of(held, inside)]
    whole = _text(as_json(own, where), markers)
    whole.tokens -= len(str(own.get("signature", ""))) // BYTES_PER_TOKEN
    if not holder and not _PLAIN.fullmatch(kind):
        whole.doubts = (f"The simulator does not know {kind!r:.60}, and counts it as text.",)
    for index, each in enumerate(content(held, inside)):
        inner = block_content(each, f"{inside}[{index}]", rules, tools)
        whole.text += "\n" + inner.text
        whole.tokens += inner.tokens
        whole.pictures += inner.pictures
        whole.markers |= inner.markers
        whole.doubts += inner.doubts
    return whole


def markers_of(fields: Fields) -> Fields:
    return {key: fields[key] for key in MARKERS if key in fields}


def _media(kind: str, own: Fields, where: str, rules: CacheRules, markers: Fields) -> Content:
    source = own.get("source") or own.get("image_url") or own
    data = lookup(source, "data") or lookup(source, "url") or source
    digest, size = measure(data if isinstance(data, str) else as_json(source, where))
    tokens = image_tokens(*(size or _UNSEEN), rules)
    media = Content(text=f"[{kind} {digest}]", tokens=tokens, markers=markers)
    media.pictures = tokens if kind in _IMAGES else 0
    media.exact = size is not None and rules.image_limit is not None
    if size is None:
        media.doubts = (f"The size of one {kind} is unknown; it counts as the largest picture.",)
    return media


def _text(text: str, markers: Fields) -> Content:
    size = len(text) if text.isascii() else len(text.encode(errors="replace"))
    return Content(text=text, tokens=ceil(size / BYTES_PER_TOKEN), markers=markers)
