"""Claude Code: a response is logged once for each of its blocks, each time with its usage."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cachebill.logs import claude_usage
from cachebill.logs.audit import may_hold_counts
from cachebill.logs.claude_lines import Block, Familiar, Line, Message
from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Request, Since, inputs, project_of, unless_redacted

_BOOKKEEPING = ("file-history-snapshot", "queue-operation", "permission-mode", "ai-title")
_TAIL = 1000  # bytes at a line's end, in which a sub-agent's usage would be
# With no brace before it, this "type" is the line's own. Any other spelling is simply parsed.
_TOOL_RESULT = re.compile(
    rb'\{[^{]*+(?<="type":"user","message":)\{"role":"user","content":\[\{'
    rb'"tool_use_id":"([\w-]*)","type":"tool_result","content":()".*+(?:(?<=\}\n)|(?<=\}\r\n))',
    re.DOTALL,
)
_COPY = b',"toolUseResult":'  # the tool's own form of its result, which the model never sees
_QUOTE = ord('"')


@dataclass(slots=True)
class Thread(Since):
    blocks: int = 0  # lookback positions since the last request
    calling: bool = False  # the last block was a tool call
    latest: Request | None = None  # its further lines can still raise its counts
    message: Message = field(default_factory=Message)  # the last of those lines


Callers = dict[str | None, Thread]  # the thread of each open tool call
_familiar = Familiar()


def recognises(record: Record) -> bool:
    kind = record.get("type")
    spoken = kind in ("user", "assistant") and isinstance(record.get("message"), dict)
    return spoken or kind in _BOOKKEEPING or "parentUuid" in record or "leafUuid" in record


def read(log: LogFile) -> Iterator[Request]:
    threads: dict[str, Thread] = defaultdict(Thread)
    callers: Callers = {}
    roots: dict[str | None, str] = {}
    others = claude_usage.OtherRecords(log)
    name, project, version = log.path.stem, None, None
    line: Line | None
    for data in log.lines():
        if (start := _TOOL_RESULT.match(data)) and _takes_tool_result(data, start, callers):
            continue
        try:
            line, familiar = _familiar.decode(data), True
        except (ValueError, RecursionError):
            line, familiar = log.parse(data, Line, lenient=True), False
        if line is None:
            continue
        thread = line.session_id or line.stream or name
        if line.is_sidechain or line.stream_parent:
            agent = line.agent_id or line.stream_agent or line.stream_parent
            thread = f"{thread}/{agent or _sub_agent(line, name, roots)}"
        since, message, project = threads[thread], line.message, project or project_of(line.cwd)
        if line.version != version and line.version:
            since.resumed, version = since.resumed or version is not None, line.version

        if line.type == "assistant" and message and len(message.usage) > len("null"):
            if not familiar:
                _familiar.learn(claude_usage.audited(log, data))
            if request := _new_request(log, data, line, message, since):
                request.thread, request.project = thread, project
                if line.stream and not line.session_id:
                    others.streamed(request)
                yield request
        elif may_hold_counts(data):
            yield from others.read(data, thread, project)

        if message and line.type in ("assistant", "user") and message.model != "<synthetic>":
            _note_blocks(line, message, since, callers)
        elif line.subtype == "compact_boundary":
            since.event = "compaction"
        elif line.type == "cost-state" or b'"SessionStart:resume"' in data:
            since.resumed = since.latest is not None  # the totals are saved as the program exits


def _new_request(
    log: LogFile, data: bytes, line: Line, message: Message, since: Thread
) -> Request | None:
    """The request that a reply's line begins. A further line updates the latest one."""
    before, since.message, new = since.message, message, None
    same = message.id == before.id and message.usage == before.usage
    if same and message.stop_reason == before.stop_reason and not message.diagnostics:
        return None  # as most further lines are
    request = claude_usage.request_of(log, data, message)
    if request is None or message.model == "<synthetic>":
        return None
    request.key = unless_redacted(message.id) or unless_redacted(line.request_id)
    if request.key is None:  # the lines of one reply still share their counts
        request.key = f"{line.session_id or log.path.name} {inputs(request)}"
    if since.latest is None or since.latest.key != request.key:
        request.time, request.reported_cost = line.timestamp, line.cost
        request.blocks, since.blocks, since.calling = since.blocks, 0, False
        since.latest = new = since.hand_to(request)
    elif (request.output or 0) >= (since.latest.output or 0):
        claude_usage.update(since.latest, request)
    if message.diagnostics:
        _note_miss(since.latest, message.diagnostics)
    return new


def _takes_tool_result(data: bytes, start: re.Match[bytes], callers: Callers) -> bool:
    """Most of a log's bytes need only be measured. A line that is at all unusual is parsed."""
    call, begin = start[1].decode(), start.end(2)
    copy = data.find(_COPY, begin)  # where there is none, -1 is the end of the line
    close = end = data.rfind(b'}]},"', begin, copy + 2 if copy > 0 else copy)
    if data[close - 1] != _QUOTE:
        end = data.rfind(b',"is_error":', begin, close)
    elif data.find(b'},{"', max(begin, close - _TAIL), close) > 0:
        return False  # a short text follows the result
    if close < 0 or end < 0 or call not in callers or data.find(b"{", end, copy) > 0:
        return False
    since = callers[call]
    several = len(since.tools) > 1 and data.find(b'"tool_use_id"', begin, end) > 0
    around = data[:begin] + data[end:copy] + data[max(copy, len(data) - _TAIL) :]
    if several or may_hold_counts(around):
        return False
    del callers[call]
    since.result(since.tools.pop(call, None), end - begin)
    return True


def _note_blocks(line: Line, message: Message, since: Thread, callers: Callers) -> None:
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
