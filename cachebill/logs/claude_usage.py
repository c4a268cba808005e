"""The counts in Claude Code's logs: a reply's own, and those in its other records."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from cachebill.logs.claude_lines import Message
from cachebill.logs.log_file import LogFile, Record, decoder
from cachebill.logs.request import Count, Request, Total, from_usage, inputs
from cachebill.providers.model_names import family
from cachebill.providers.reading import read_usage
from cachebill.usage import UsageError

_USAGE = r"""usage\.(iterations\.)?(
    (input|output|cache_read_input|cache_creation_input)_tokens
    | cache_creation\.ephemeral_(5m|1h)_input_tokens | output_tokens_details\.thinking_tokens
    | server_tool_use\.web_(search|fetch)_requests )$"""
_ACCOUNTED = re.compile(
    rf"""(?x)
    ( assistant:message | attachment:attachment\.came | progress:data\.message\.message
    | user:(toolUseResult|tool_use_result) | result: | stream_event:event(\.message)? )\.?{_USAGE}
    | (cost-state|result):(modelUsage|model_usage_since_last_result)\..+\.(
        (input|output|thinking|cacheReadInput|cacheCreation(Ephemeral(5m|1h))?Input)Tokens
        | webSearchRequests )$
    | user:(toolUseResult|tool_use_result)\.(?!usage\.)  # what a tool returned
    | (system|attachment):(attachment\.)?usage\.(total_?[tT]okens|tool_?[uU]ses)$  # a sub-agent's
    | progress:data\.normalizedMessages\. | assistant:message\.diagnostics\.
    """
)
_UNFINISHED = "Claude Code logged some replies before they ended, so their output counts are low."
_FROM_TOTAL = "A stream gives output only in total, so a model's last request holds all of it."


class Details(Struct, gc=False, forbid_unknown_fields=True):
    ephemeral_5m_input_tokens: Count = None
    ephemeral_1h_input_tokens: Count = None
    web_search_requests: Count = None
    web_fetch_requests: Count = None
    thinking_tokens: Count = None


class Tokens(Struct, gc=False, forbid_unknown_fields=True):
    """The everyday usage. Any other goes to `read_usage`, which takes far longer."""

    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    output_tokens: Count = None
    cache_creation: Details | None = None
    server_tool_use: Details | None = None
    output_tokens_details: Details | None = None
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: "Annotated[list[Tokens], Meta(max_length=1)] | None" = None
    type: str | None = None  # of an iteration
    fallback_credit: None = None


class Used(Struct, rename="camel"):
    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    output_tokens: Count = None
    cost: float | None = msgspec.field(default=None, name="costUSD")


_NONE = Details()
_decode_tokens = decoder(Tokens).decode


def audited(log: LogFile, data: bytes) -> Any:
    """A line, parsed whole. Its unknown counts are listed."""
    record = log.parse(data, object) or {}
    log.audit(record, _ACCOUNTED)
    return record


def request_of(log: LogFile, data: bytes, message: Message) -> Request | None:
    """The counts of a reply's line."""
    request = _everyday(message) or _general(log, audited(log, data).get("message", {}))
    if request is not None and message.stop_reason is None:
        request.doubt = _UNFINISHED
    return request


def update(request: Request, later: Request) -> None:
    """Take the counts of a later line of the same reply."""
    request.uncached, request.write, request.read = later.uncached, later.write, later.read
    request.output, request.reasoning = later.output, later.reasoning
    request.write_long, request.searches = later.write_long, later.searches
    request.service_tier, request.speed, request.geo = later.service_tier, later.speed, later.geo
    request.model, request.passes, request.doubt = later.model, later.passes, later.doubt


def _everyday(message: Message) -> Request | None:
    try:
        usage: Tokens = _decode_tokens(message.usage)
    except ValueError:
        return None
    write, split = usage.cache_creation_input_tokens or 0, usage.cache_creation or _NONE
    long, only = split.ephemeral_1h_input_tokens or 0, (usage.iterations or (usage,))[0]
    if (
        usage.input_tokens is None
        or long + (split.ephemeral_5m_input_tokens or 0) > write
        or message.stop_reason == "refusal"
        or only.input_tokens != usage.input_tokens
        or only.output_tokens != usage.output_tokens
    ):
        return None
    return Request(
        usage.input_tokens,
        write,
        usage.cache_read_input_tokens or 0,
        usage.output_tokens,
        long,
        (usage.output_tokens_details or _NONE).thinking_tokens,
        (usage.server_tool_use or _NONE).web_search_requests or 0,
        message.model,
        usage.service_tier or None,
        usage.speed or None,
        usage.inference_geo or None,
    )


def _general(log: LogFile, response: Record, **details: Any) -> Request | None:
    try:
        request = from_usage(read_usage(response, "anthropic"), **details)
    except UsageError as error:
        log.refuse(error)
        return None
    request.write, request.read = request.write or 0, request.read or 0
    return request


class OtherRecords:
    """Side calls, echoes of sub-agents, and totals."""

    def __init__(self, log: LogFile) -> None:
        self.log = log
        self.sent: dict[str, str] = {}  # the model of the latest side call of each kind
        self.unsettled: list[Request] = []  # a stream's requests since its last `result`

    def streamed(self, request: Request) -> None:
        request.rough = True
        self.unsettled.append(request)

    def read(self, data: bytes, thread: str, project: str | None) -> Iterator[Request]:
        record = audited(self.log, data)
        session = thread.partition("/")[0]
        known = {"time": record.get("timestamp"), "project": project}
        request = None
        match record:
            case {"attachment": {"source": str(kind), "sent": {"model": str(model)}}}:
                self.sent[kind] = model
            case {"attachment": {"came": {"usage": dict()} as came} as call}:
                kind = str(call.get("source", "side call"))
                purpose = "compaction" if kind == "compact" else kind
                key = str(came.get("requestId") or record.get("uuid") or known["time"])
                known |= {"thread": f"{session}/{purpose} {key[-8:]}", "purpose": purpose}
                request = _general(self.log, came, model=self.sent.get(kind), key=key, **known)
            case {"tool_use_result": {"usage": dict()} as result}:
                known["thread"] = f"{session}/{result.get('agentId')}"
                known["model"] = str(result.get("resolvedModel") or "") or None
                request = _general(self.log, result, echo=True, **known)
                if request and inputs(request) not in map(inputs, self.unsettled):
                    self.unsettled.append(request)
            case {"toolUseResult": {"usage": {"input_tokens": _}} as echo} | {
                "data": {"message": {"message": {"usage": dict()} as echo}}
            }:
                quick = _everyday(Message(usage=Raw(msgspec.json.encode(echo["usage"]))))
                if request := quick or _general(self.log, {"usage": echo["usage"]}):
                    request.echo = True
            case {"type": "result" | "cost-state", "modelUsage": dict(models)}:
                self._totals(session, record.get("model_usage_since_last_result", models))
            case {"type": "result", "usage": dict()} if self.unsettled:
                used = {"outputTokens": record["usage"].get("output_tokens")}
                self._totals(session, {str(self.unsettled[-1].model): used})
        if request is not None:
            yield request

    def _totals(self, session: str, models: Any) -> None:
        total = Total(session, str(self.log.path), self.log.line)
        by_model = self.log.parse(msgspec.json.encode(models), dict[str, Used]) or {}
        for model, used in by_model.items():
            *prompt, output, cost = (value or 0 for value in msgspec.structs.astuple(used))
            total.prompt += sum(prompt)
            total.output += output
            total.cost += cost
            requests = [one for one in self.unsettled if family(one.model or "") == family(model)]
            # A total that also covers other calls is not shared out. The ledger lists its gap.
            if sum(sum(inputs(request)) for request in requests) >= sum(prompt):
                _settle(requests, output)
        self.log.totals.append(total)
        self.unsettled = []


def _settle(requests: list[Request], output: int) -> None:
    """A stream's replies are printed before they end. Its `result` has their true output."""
    rough = [request for request in requests if request.rough]
    if rough and (missing := output - sum(request.output or 0 for request in requests)) >= 0:
        rough[-1].output = (rough[-1].output or 0) + missing
        for request in rough:
            request.doubt = _FROM_TOTAL if missing and len(rough) > 1 else None
