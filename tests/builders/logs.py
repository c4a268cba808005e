"""Small logs in each format."""

import json
from datetime import UTC, datetime, timedelta

import pytest

import cachebill as cb

K = 1000
MODEL = "claude-sonnet-4-5"  # $3, $3.75 or $6, $0.30 and $15
START = 1_796_180_400_000  # at(0), in milliseconds
COUNTS = ["uncached", "write", "read", "output"]


def at(seconds=0):
    return (datetime(2026, 12, 2, 3, tzinfo=UTC) + timedelta(seconds=seconds)).isoformat()


def claude(name="a", seconds=0, session="s", usage=(), message=(), **fields):
    usage = {"input_tokens": 100 * K, "output_tokens": 0} | dict(usage)
    message = {"id": name, "model": MODEL, "usage": usage} | dict(message)
    head = {"type": "assistant", "sessionId": session, "timestamp": at(seconds)}
    return head | {"message": message} | fields


def cached(write, read):
    return {
        "input_tokens": 1,
        "cache_creation_input_tokens": write,
        "cache_read_input_tokens": read,
    }


def tool_result(text, **fields):
    block = {"tool_use_id": "t", "type": "tool_result", "content": text}
    return {
        "sessionId": "s",
        "type": "user",
        "message": {"role": "user", "content": [block]},
    } | fields


def codex(name, totals, parents=(), start=0, reads=None):
    """A rollout whose running input total takes these values."""
    names = [name, *parents, None]
    lines = [
        {"type": "session_meta", "payload": {"id": own, "forked_from_id": parent}}
        for own, parent in zip(names, names[1:], strict=False)
    ]
    lines.append({"type": "turn_context", "payload": {"model": "gpt-5.2"}})
    before = last = 0
    for n, total in enumerate(totals):
        last, before = total - before or last, total
        usage = {"input_tokens": last, "cached_input_tokens": reads[n] if reads else 0}
        info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": usage}
        payload = {"type": "token_count", "info": info}
        lines.append({"timestamp": at(start + n), "type": "event_msg", "payload": payload})
    return lines


def pi(seconds, model=MODEL, provider="anthropic", **usage):
    usage = {"input": 10, "output": 5, "cacheRead": 0, "cacheWrite": 0} | usage
    message = {"role": "assistant", "provider": provider, "model": model, "usage": usage}
    return {"type": "message", "timestamp": at(seconds), "message": message}


def gemini(name, seconds=0, **tokens):
    head = {"id": name, "timestamp": at(seconds), "type": "gemini", "model": "gemini-3-flash"}
    return head | {"tokens": {"input": 100, "output": 5, "cached": 60} | tokens}


def opencode(*tokens, **fields):
    infos = (
        {"id": "REDACTED", "role": "assistant", "modelID": "gpt-5.2", "providerID": "openai"}
        | {"time": {"created": START + n}, "cost": 0, "tokens": one, **fields}
        for n, one in enumerate(tokens)
    )
    messages = [{"info": info, "parts": [{"tokens": info["tokens"]}]} for info in infos]
    return {"info": {"id": "ses_1"}, "messages": [{"info": {"role": "user"}}, *messages]}


def chat(name, prompt=100, **fields):
    usage = {"prompt_tokens": prompt, "completion_tokens": 5}
    usage["prompt_tokens_details"] = {"cached_tokens": 60}
    return {"id": name, "model": "gpt-5.2", "usage": usage} | fields


def codex_line(kind, seconds=0, **payload):
    return {"timestamp": at(seconds), "type": kind, "payload": payload}


def opencode2(*messages, **info):
    """An export of version 2. A message is given as its own fields."""
    model = {"id": MODEL, "providerID": "anthropic"}
    whole = [
        {"id": f"msg_{n}", "type": "assistant", "time": {"created": START + n}, "model": model}
        | one
        for n, one in enumerate(messages)
    ]
    place = {"time": {"created": START}, "location": {"directory": "/src/shop"}}
    return {"info": {"id": "ses_2"} | place | info, "messages": whole}


def span(name, parent=None, start=0, end=None, trace="t", **attributes):
    """As the SDK prints it. In an attribute's name, two underscores stand for a dot."""
    return {
        "name": name,
        "context": {"trace_id": f"0x{trace}", "span_id": f"0x{name}"},
        "parent_id": parent and f"0x{parent}",
        "start_time": at(start),
        "end_time": at(start + 1 if end is None else end),
        "attributes": {key.replace("__", "."): value for key, value in attributes.items()},
    }


def gen_ai(prompt=100, output=5, read=0, **attributes):
    usage = {"input_tokens": prompt, "output_tokens": output, "cache_read.input_tokens": read}
    named = {f"gen_ai.usage.{name}": count for name, count in usage.items()}
    return named | {"gen_ai.request.model": MODEL} | attributes


def otlp(*spans):
    """The same spans as one line of OTLP JSON."""

    def typed(value):
        return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}

    def nanoseconds(time):
        return str(int(datetime.fromisoformat(time).timestamp()) * 10**9)

    converted = [
        {
            "name": one["name"],
            "traceId": one["context"]["trace_id"][2:],
            "spanId": one["context"]["span_id"][2:],
            "parentSpanId": (one["parent_id"] or "")[2:],
            "startTimeUnixNano": nanoseconds(one["start_time"]),
            "endTimeUnixNano": nanoseconds(one["end_time"]),
            "attributes": [{"key": k, "value": typed(v)} for k, v in one["attributes"].items()],
        }
        for one in spans
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": converted}]}]}


def litellm(name, seconds=0, prompt=100, read=60, **fields):
    counts = {"prompt_tokens": prompt, "completion_tokens": 5}
    usage = counts | {"prompt_tokens_details": {"cached_tokens": read}}
    head = {"request_id": name, "startTime": at(seconds), "model": MODEL}
    return head | counts | {"metadata": {"usage_object": usage}} | fields


def lines_of(records):
    return "".join(json.dumps(one, separators=(",", ":")) + "\n" for one in records).encode()


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content, indent=2)
    if isinstance(content, list):
        content = lines_of(content)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def counts(run):
    return run[COUNTS].astype(object).where(run[COUNTS].notna(), None).to_numpy().tolist()


def dollars(run):
    return pytest.approx(cb.bill(run)["cost"].sum(skipna=False))


def mini_swe_agent(path):
    if path.name.endswith(".traj.json"):
        for message in json.loads(path.read_bytes())["messages"]:
            if response := message.get("extra", {}).get("response"):
                yield {"response": response, "thread": path.name}
