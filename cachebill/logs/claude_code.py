"""Claude Code: a response is logged once for each of its blocks, each time with its usage."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, field

from cachebill.logs import claude_usage
from cachebill.logs.audit import may_hold_counts
from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Request, Since, project_of, unless_redacted

_BOOKKEEPING = ("file-history-snapshot", "queue-operation", "permission-mode", "ai-title")
_LONG = 2000  # bytes; a shorter line is parsed as quickly as it is judged
# With no brace before it, this "type" is the line's own. Any other spelling is simply parsed.
_TOOL_RESULT = re.compile(
    rb'\{[^{]*+(?<="type":"user","message":)\{"role":"user","content":\[\{'
    rb'"tool_use_id":"([\w-]*)","type":"tool_result","content":()".*+(?:(?<=\}\n)|(?<=\}\r\n))',
    re.DOTALL,
)
_RESULT_END = re.compile(rb'\}\]\},[^{]*+(?:(?<="toolUseResult":)|$)')


class Block(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    name: str | None = None
    tool_use_id: str | None = None
    content: Raw = Raw()
    text: Raw = Raw()


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    usage: Raw = Raw()
    content: list[Block] | str | None = None
    stop_reason: str | None = ""
    diagnostics: Any = None


class Line(Struct, gc=False, rename="camel"):
    type: str | None = None
    subtype: str | None = None
    message: Message | None = None
    timestamp: Any = None
    session_id: str | None = None
    request_id: str | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    agent_id: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    cwd: str | None = None
    version: str | None = None
    cost: float | None = field(default=None, name="costUSD")
    # As `--output-format stream-json` prints them.
    stream: str | None = field(default=None, name="session_id")
    stream_agent: str | None = field(default=None, name="agent_id")
    stream_parent: str | None = field(default=None, name="parent_tool_use_id")


def recognises(record: Record) -> bool:
    kind = record.get("type")
    spoken = kind in ("user", "assistant") and isinstance(record.get("message"), dict)
    return spoken or kind in _BOOKKEEPING or "parentUuid" in record or "leafUuid" in record


def read(log: LogFile) -> Iterator[Request]:
    threads: dict[str, Since] = defaultdict(Since)
    latest: dict[str, Request] = {}  # each thread's, which its further lines can still raise
    callers: dict[str | None, Since] = {}  # the thread of each open tool call
    roots: dict[str | None, str] = {}
    others = claude_usage.OtherRecords(log)
    name, project, version = log.path.stem, None, None
    for data in log.lines():
        if len(data) > _LONG and _takes_tool_result(data, callers):
            continue
        if (line := log.parse(data, Line, lenient=True)) is None:
            continue
        thread = line.session_id or line.stream or name
        if line.is_sidechain or line.stream_parent:
            agent = line.agent_id or line.stream_agent or line.stream_parent
            thread = f"{thread}/{agent or _sub_agent(line, name, roots)}"
        since, message, project = threads[thread], line.message, project or project_of(line.cwd)
        if line.version != version and line.version:
            since.resumed, version = since.resumed or version is not None, line.version

        if line.type == "assistant" and message and len(message.usage) > len("null"):
            if message.model == "<synthetic>":
                continue
            key = unless_redacted(message.id) or unless_redacted(line.request_id)
            if (request := claude_usage.request_of(log, data, message)) is None:
                continue
            request.key = key or f"{thread} {request.uncached} {request.write} {request.read}"
            if (first := latest.get(thread)) is None or first.key != request.key:
                request.thread, request.project, request.time = thread, project, line.timestamp
                request.reported_cost, request.blocks = line.cost, since.blocks
                since.blocks, since.calling = 0, False
                first = latest[thread] = since.hand_to(request)
                if line.stream and not line.session_id:
                    others.streamed(request)
                yield request
            elif (request.output or 0) >= (first.output or 0):
                claude_usage.update(first, request)
            if message.diagnostics:
                _note_miss(first, message.diagnostics)
        elif may_hold_counts(data):
            yield from others.read(data, thread, project)

        if message and line.type in ("user", "assistant"):
            _note_blocks(line, message, since, callers)
        elif line.subtype == "compact_boundary":
            since.event = "compaction"
        elif line.type == "cost-state" or b'"SessionStart:resume"' in data:
            since.resumed = thread in latest  # the totals are saved as the program exits


def _takes_tool_result(data: bytes, callers: dict[str | None, Since]) -> bool:
    """Most of a log's bytes need only be measured. A line that is at all unusual is parsed."""
    if not (start := _TOOL_RESULT.match(data)) or b'okens"' in data[-1000:]:
        return False
    call, end = start[1].decode(), data.find(b'}]},"', begin := start.end(2))
    if call not in callers or end < 0 or not _RESULT_END.match(data, end):
        return False
    if len(callers[call].tools) > 1 and data.find(b'"tool_use_id"', begin, end) >= 0:
        return False  # several results in one message
    since = callers.pop(call)
    since.result(since.tools.pop(call, None), end - begin)
    return True


def _note_blocks(
    line: Line, message: Message, since: Since, callers: dict[str | None, Since]
) -> None:
    """For the lookback, a run of tool calls is one position, and their results are another."""
    blocks = message.content if type(message.content) is list else [Block()]
    said = len(message.content.encode()) if type(message.content) is str else 0
    for block in blocks:
        if block.type == "tool_use":
            since.blocks += 0 if since.calling else 2
            since.calling, since.tools[block.id], callers[block.id] = True, block.name, since
        elif block.type == "tool_result":
            callers.pop(block.tool_use_id, None)
            since.result(since.tools.pop(block.tool_use_id, None), len(block.content))
        else:
            since.blocks += 1
            since.calling, said = False, said + len(block.text)
    if said and line.type == "user":
        since.arrived.append(("summary" if line.is_compact_summary else "user", said))


def _sub_agent(line: Line, file_name: str, roots: dict[str | None, str]) -> str:
    """Version 1 gave sub-agents no id, so each is known by the line that its chain starts from."""
    if file_name.startswith("agent-") or not line.uuid:
        return file_name.removeprefix("agent-")
    return roots.setdefault(line.uuid, roots.get(line.parent_uuid, line.uuid))


def _note_miss(request: Request, diagnostics: Any) -> None:
    match diagnostics:
        case {"cache_miss_reason": {"type": str(reason)}}:
            request.miss_reason = reason
            if reason in ("system_changed", "tools_changed"):  # the others also appear on hits
                request.event = request.event or reason.replace("_", " ")
