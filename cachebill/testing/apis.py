"""The three APIs on the wire: what each refuses, and its response, whole or as events."""

import json
from collections.abc import Callable, Iterator
from itertools import groupby, takewhile
from typing import Any, NamedTuple

from cachebill.prompts.fields import content, lookup
from cachebill.testing.conversations import Exchange
from cachebill.testing.replies import Body


class Api(NamedTuple):
    required: tuple[str, ...]
    response: Callable[[Exchange], Body]
    events: Callable[[Body, Body], Iterator[Body]]  # from the request and the whole response
    check: Callable[[Body], None]  # raises ValueError
    error: Callable[[int, str], Body]


def stream(api: Api, body: Body, response: Body) -> str:
    """Server-sent events. Chat's have no names, and end with a word."""
    lines = [
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in api.events(body, response)
    ]
    return "".join(lines) + ("data: [DONE]\n\n" if api is CHAT else "")


def _same_ids(calls: list[Any], results: list[Any], where: str) -> None:
    if unanswered := [name for name in calls if name not in results]:
        raise ValueError(f"{where}: the result of {unanswered[0]} must come right after the call.")
    if unasked := [name for name in results if name not in calls]:
        raise ValueError(f"{where}: no tool call comes before the result for {unasked[0]}.")


# Anthropic Messages


def _message(one: Exchange) -> Body:
    text, calls = one.reply
    row = one.row
    blocks: list[Body] = [{"type": "text", "text": text}] if text else []
    for name, tool, arguments in calls:
        blocks.append(
            {"type": "tool_use", "id": name, "name": tool, "input": json.loads(arguments)}
        )
    write, finished = row["write"] or 0, "tool_use" if calls else "end_turn"
    return {
        "id": f"msg_{one.number:04}",
        "type": "message",
        "role": "assistant",
        "model": one.body["model"],
        "content": blocks,
        "stop_reason": "max_tokens" if one.body["max_tokens"] == 0 else finished,
        "stop_sequence": None,
        "usage": {
            "input_tokens": row["uncached"],
            "cache_creation_input_tokens": write,
            "cache_read_input_tokens": row["read"],
            "cache_creation": {
                "ephemeral_5m_input_tokens": write - row["write_long"],
                "ephemeral_1h_input_tokens": row["write_long"],
            },
            "output_tokens": row["output"],
        },
    }


def _message_events(body: Body, message: Body) -> Iterator[Body]:
    usage = message["usage"]
    opening = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": message | opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {name: usage[name] for name in usage if name != "cache_creation"},
    }
    yield {"type": "message_stop"}


def _check_message(body: Body) -> None:
    wants_output = {
        "stream": body.get("stream"),
        "thinking": lookup(body, "thinking.type") == "enabled",
        "structured outputs": lookup(body, "output_config.format") or body.get("output_format"),
        "a forced tool_choice": lookup(body, "tool_choice.type") in ("tool", "any"),
    }
    for name, wanted in wants_output.items():
        if wanted and body["max_tokens"] == 0:
            raise ValueError(f"max_tokens: 0 asks for no reply, so it cannot go with {name}.")
    _message_calls(body)


def _message_calls(body: Body) -> None:
    """Results open the turn after their calls. Messages of one role in a row are one turn."""
    calls: list[Any] = []
    for _, turn in groupby(enumerate(body["messages"]), lambda pair: pair[1]["role"]):
        places, messages = zip(*turn, strict=True)
        blocks = [block for message in messages for block in content(message["content"], "content")]
        opening = takewhile(lambda block: block["type"] == "tool_result", blocks)
        _same_ids(calls, [block.get("tool_use_id") for block in opening], f"messages[{places[0]}]")
        calls = [block.get("id") for block in blocks if block["type"] == "tool_use"]


def _anthropic_error(status: int, message: str) -> Body:
    kind = "not_found_error" if status == 404 else "invalid_request_error"
    return {"type": "error", "error": {"type": kind, "message": message}}


# OpenAI Chat


def _openai_usage(one: Exchange, sent: str, received: str) -> Body:
    """Unlike Anthropic's, the input count holds the cached tokens."""
    row = one.row
    details = {"cached_tokens": row["read"]}
    if row["write"] is not None:
        details["cache_write_tokens"] = row["write"]
    if row["write_long"]:
        split = {"ttl_12h_tokens": row["write_long"]}
        split["ttl_30m_tokens"] = row["write"] - row["write_long"]
        details["cache_write_tokens_details"] = split
    return {
        f"{sent}_tokens": one.size,
        f"{sent}_tokens_details": details,
        f"{received}_tokens": row["output"],
        f"{received}_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": one.size + row["output"],
    }


def _completion(one: Exchange) -> Body:
    text, calls = one.reply
    message: Body = {"role": "assistant", "content": text or None, "refusal": None}
    if calls:
        message["tool_calls"] = [
            {"id": name, "type": "function", "function": {"name": tool, "arguments": arguments}}
            for name, tool, arguments in calls
        ]
    reason = "tool_calls" if calls else "stop"
    return {
        "id": f"chatcmpl-{one.number:04}",
        "object": "chat.completion",
        "created": int(one.row["time"].timestamp()),
        "model": one.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": _openai_usage(one, "prompt", "completion"),
    }


def _completion_events(body: Body, completion: Body) -> Iterator[Body]:
    chunk = completion | {"object": "chat.completion.chunk", "usage": None}
    (choice,) = completion["choices"]
    delta = dict(choice["message"])
    if "tool_calls" in delta:
        delta["tool_calls"] = [call | {"index": n} for n, call in enumerate(delta["tool_calls"])]
    for each, reason in ((delta, None), ({}, choice["finish_reason"])):
        yield chunk | {"choices": [{"index": 0, "delta": each, "finish_reason": reason}]}
    if lookup(body, "stream_options.include_usage"):
        yield chunk | {"choices": [], "usage": completion["usage"]}


def _completion_calls(body: Body) -> None:
    calls, results = list[Any](), list[Any]()
    messages: list[Body] = [*body["messages"], {"role": "user"}]
    for index, message in enumerate(messages):
        if message["role"] == "tool":
            results.append(message.get("tool_call_id"))
        else:
            _same_ids(calls, results, f"messages[{index - 1}]")
            calls, results = [call.get("id") for call in message.get("tool_calls") or ()], []


def _openai_error(status: int, message: str) -> Body:
    return {
        "error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}
    }


# OpenAI Responses


def _response(one: Exchange) -> Body:
    text, calls = one.reply
    output: list[Body] = []
    if text:
        blocks = [{"type": "output_text", "text": text, "annotations": []}]
        said = {"id": f"msg_{one.number:04}", "role": "assistant", "content": blocks}
        output.append({"type": "message", **said})
    for name, tool, arguments in calls:
        call = {"id": f"fc_{name}", "call_id": name, "name": tool, "arguments": arguments}
        output.append({"type": "function_call", **call})
    usage = _openai_usage(one, "input", "output")
    usage["input_tokens_details"].setdefault("cache_write_tokens", 0)  # the SDK's type requires it
    return {
        "id": f"resp_{one.number:04}",
        "object": "response",
        "created_at": int(one.row["time"].timestamp()),
        "status": "completed",
        "model": one.body["model"],
        "output": [item | {"status": "completed"} for item in output],
        "parallel_tool_calls": one.body.get("parallel_tool_calls", True),
        "tool_choice": one.body.get("tool_choice", "auto"),
        "tools": one.body.get("tools") or [],
        "usage": usage,
    }


def _response_events(body: Body, response: Body) -> Iterator[Body]:
    opening: Body = response | {"status": "in_progress", "output": [], "usage": None}
    events: list[tuple[str, Body]] = [
        (name, {"response": opening}) for name in ("created", "in_progress")
    ]
    for index, item in enumerate(response["output"]):
        events += [(name, {"output_index": index} | rest) for name, rest in _item_events(item)]
    for number, (name, rest) in enumerate([*events, ("completed", {"response": response})]):
        yield {"type": f"response.{name}", "sequence_number": number, **rest}


def _item_events(item: Body) -> Iterator[tuple[str, Body]]:
    begun, at = item | {"status": "in_progress"}, {"item_id": item["id"]}
    if item["type"] == "message":
        (part,) = item["content"]
        at["content_index"] = 0
        yield "output_item.added", {"item": begun | {"content": []}}
        yield "content_part.added", at | {"part": part | {"text": ""}}
        yield "output_text.delta", at | {"delta": part["text"], "logprobs": []}
        yield "output_text.done", at | {"text": part["text"], "logprobs": []}
        yield "content_part.done", at | {"part": part}
    else:
        yield "output_item.added", {"item": begun | {"arguments": ""}}
        yield "function_call_arguments.delta", at | {"delta": item["arguments"]}
        yield "function_call_arguments.done", at | {"arguments": item["arguments"]}
    yield "output_item.done", {"item": item}


def _response_calls(body: Body) -> None:
    calls, results = (
        [item.get("call_id") for item in items_of(body) if item.get("type") == kind]
        for kind in ("function_call", "function_call_output")
    )
    _same_ids(calls, results, "input")


def items_of(body: Body) -> list[Body]:
    """A Responses request's input, which may be one plain text."""
    given = body["input"]
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


MESSAGES = Api(
    ("model", "messages", "max_tokens"), _message, _message_events, _check_message, _anthropic_error
)
CHAT = Api(("model", "messages"), _completion, _completion_events, _completion_calls, _openai_error)
RESPONSES = Api(("model", "input"), _response, _response_events, _response_calls, _openai_error)
