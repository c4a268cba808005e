"""Claude Code: a response is logged once for each of its blocks, each time with its usage."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Struct

from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Count, Request, from_usage
from cachebill.providers.reading import read_usage
from cachebill.usage import UsageError

_BOOKKEEPING = ("file-history-snapshot", "queue-operation", "permission-mode", "ai-title")
_TEXT = ("text",)
# With no brace before it, this "type" is the line's own. Any other spelling is simply parsed.
_TOOL_RESULT = re.compile(
    rb'\{[^{]*+(?<="type":"user","message":)\{"role":"user","content":\[\{'
    rb'(?:"tool_use_id"|"type":"tool_result").*+(?:(?<=\}\n)|(?<=\}\r\n))',
    re.DOTALL,
)


class Lifetimes(Struct, gc=False):
    ephemeral_5m_input_tokens: Count = None
    ephemeral_1h_input_tokens: Count = None


class Details(Struct, gc=False):
    web_search_requests: Count = None
    thinking_tokens: Count = None


class Tokens(Struct, gc=False):
    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    output_tokens: Count = None
    cache_creation: Lifetimes | None = None
    server_tool_use: Details | None = None
    output_tokens_details: Details | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: list[Record] | None = None


class Block(Struct, gc=False, omit_defaults=True):
    type: str | None = None
    trigger: Any = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: Tokens | None = None
    content: list[Block | str] | str | None = None
    stop_reason: str | None = None
    stop_details: Any = None
    diagnostics: Any = None


class Line(Struct, gc=False, rename="camel"):
    type: str | None = None
    subtype: str | None = None
    message: Message | None = None
    timestamp: Any = None
    session_id: str | None = None
    request_id: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    cost: float | None = msgspec.field(default=None, name="costUSD")


@dataclass(slots=True)
class Since:
    """What a thread has logged since its last request."""

    key: str | None = None
    event: str | None = None
    blocks: int = 0
    calling: bool = False  # the last block was a tool call


class Response(Struct, gc=False):
    """The lines of one response: the first, and the message with the fullest usage."""

    key: str | None
    thread: str
    first: Line
    message: Message
    usage: Tokens
    line: int | None
    event: str | None
    blocks: int


_NO_SPLIT = Lifetimes()


def recognises(record: Record) -> bool:
    kind = record.get("type")
    spoken = kind in ("user", "assistant") and isinstance(record.get("message"), dict)
    return spoken or kind in _BOOKKEEPING or "parentUuid" in record or "leafUuid" in record


def read(log: LogFile) -> Iterator[Request]:
    threads: dict[str, Since] = defaultdict(Since)
    roots: dict[str | None, str] = {}
    name = log.path.stem
    held: Response | None = None  # waits for its further lines
    for line in log.records(Line, billable=["assistant"], skip=_is_tool_result):
        thread = line.session_id or name
        if line.is_sidechain:
            thread = f"{thread}/{line.agent_id or _sub_agent(line, name, roots)}"
        since, message = threads[thread], line.message
        if message is None or message.model == "<synthetic>":
            if line.subtype == "compact_boundary":
                since.event = "compaction"
            continue
        if (usage := message.usage) is not None and line.type == "assistant":
            key = message.id or line.request_id or line.uuid
            if held is not None and key and key == held.key:
                if (usage.output_tokens or 0) >= (held.usage.output_tokens or 0):
                    held.message, held.usage = message, usage
            else:
                number = log.line
                if held is not None and (request := _request(held, log)) is not None:
                    yield request
                held = Response(
                    key, thread, line, message, usage, number, since.event, since.blocks
                )
                if key is None or key != since.key:
                    since.key, since.event, since.blocks, since.calling = key, None, 0, False
            if message.diagnostics:
                held.event = held.event or _miss_reason(message.diagnostics)
        # For the lookback, a run of tool calls is one position, and their results are another.
        for block in message.content if type(message.content) is list else _TEXT:
            kind = block.type if type(block) is Block else "text"
            if kind == "tool_use":
                since.blocks += 0 if since.calling else 2
                since.calling = True
            elif kind != "tool_result":
                since.blocks += 1
                since.calling = False
    if held is not None and (request := _request(held, log)) is not None:
        yield request


def _is_tool_result(line: bytes) -> bool:
    """Most of a log's bytes. A line that is cut short, or ends in some usage, is still parsed."""
    return _TOOL_RESULT.match(line) is not None and line.rfind(b'output_tokens"', -1000) < 0


def _request(response: Response, log: LogFile) -> Request | None:
    """Read the everyday shape directly, since `read_usage` takes far longer than the parsing."""
    message, usage, log.line = response.message, response.usage, response.line
    write, split = usage.cache_creation_input_tokens or 0, usage.cache_creation or _NO_SPLIT
    long, passes = split.ephemeral_1h_input_tokens or 0, usage.iterations
    if (
        usage.input_tokens is None
        or long + (split.ephemeral_5m_input_tokens or 0) > write
        or message.stop_reason == "refusal"
        or (passes and (len(passes) > 1 or not _repeats(passes[0], message, usage)))
    ):
        try:
            request = from_usage(read_usage(msgspec.to_builtins(message), "anthropic"))
        except UsageError as error:
            log.refuse(error)
            return None
        request.write, request.read = request.write or 0, request.read or 0
    else:
        request = Request(
            usage.input_tokens,
            write,
            usage.cache_read_input_tokens or 0,
            usage.output_tokens,
            long,
            usage.output_tokens_details.thinking_tokens if usage.output_tokens_details else None,
            usage.server_tool_use and usage.server_tool_use.web_search_requests or 0,
            message.model,
            usage.service_tier or None,
            usage.speed or None,
            usage.inference_geo or None,
        )
    request.key, request.thread = response.key, response.thread
    request.time, request.reported_cost = response.first.timestamp, response.first.cost
    request.event, request.blocks = response.event, response.blocks
    return request


def _repeats(entry: Record, message: Message, usage: Tokens) -> bool:
    """Whether the only entry of `iterations` says no more than the top level."""
    return (
        entry.get("model") in (None, message.model)
        and entry.get("input_tokens") == usage.input_tokens
        and entry.get("output_tokens") == usage.output_tokens
    )


def _sub_agent(line: Line, file_name: str, roots: dict[str | None, str]) -> str:
    """Version 1 gave sub-agents no id, so each is known by the line that its chain starts from."""
    if file_name.startswith("agent-") or not line.uuid:
        return file_name.removeprefix("agent-")
    return roots.setdefault(line.uuid, roots.get(line.parent_uuid, line.uuid))


def _miss_reason(diagnostics: Any) -> str | None:
    match diagnostics:
        case {"cache_miss_reason": {"type": "system_changed" | "tools_changed" as reason}}:
            return str(reason).replace("_", " ")
    return None  # the other reasons also appear on hits
