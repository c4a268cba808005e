"""A small tool-using agent on each of the three APIs, with a hook that can spoil its requests."""

import json
from copy import deepcopy

import anthropic
import openai

RULES = "Keep amounts in cents, and run the tests after every change. " * 120
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "line": {"type": "integer"}}}
NAMES = ["search", "read", "edit", "test"]
READS = [{"tool": "read", "input": {"path": f"{name}.py", "line": 1}} for name in "abcde"]
MARK = {"type": "ephemeral"}


def contents(path):
    return f"# {path}\n" + "total += price\n" * 300


def claude(url):
    return anthropic.Anthropic(base_url=url, api_key="none")


def gpt(url):
    return openai.OpenAI(base_url=url, api_key="none")


def hello(**changes):
    """A first request to Claude, with one breakpoint after its system prompt."""
    system = [{"type": "text", "text": RULES, "cache_control": MARK}]
    messages = [{"role": "user", "content": "Fix the total."}]
    body = {"model": "claude-sonnet-5", "max_tokens": 99, "system": system, "messages": messages}
    return deepcopy(body | changes)


def messages_agent(url, spoil=lambda request, turn: None):
    tools = [{"name": name, "input_schema": SCHEMA} for name in NAMES]
    request, client = hello(tools=tools, cache_control=MARK), claude(url)
    for turn in range(99):
        spoil(sent := deepcopy(request), turn)
        reply = client.messages.create(**sent)
        if reply.stop_reason != "tool_use":
            return
        results = [
            {"type": "tool_result", "tool_use_id": b.id, "content": contents(b.input["path"])}
            for b in reply.content
            if b.type == "tool_use"
        ]
        said = [block.to_dict() for block in reply.content]
        request["messages"] += [
            {"role": "assistant", "content": said},
            {"role": "user", "content": results},
        ]


def chat_agent(url, spoil=lambda request, turn: None, model="gpt-5.2"):
    tools = [{"type": "function", "function": {"name": n, "parameters": SCHEMA}} for n in NAMES]
    messages = [{"role": "system", "content": RULES}, {"role": "user", "content": "Fix the total."}]
    client = gpt(url)
    for turn in range(99):
        spoil(sent := deepcopy({"model": model, "tools": tools, "messages": messages}), turn)
        said = client.chat.completions.create(**sent).choices[0].message
        if not said.tool_calls:
            return
        messages.append(said.to_dict())
        for call in said.tool_calls:
            result = contents(json.loads(call.function.arguments)["path"])
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def responses_agent(url, spoil=lambda request, turn: None):
    """It leaves the history on the server."""
    tools = [{"type": "function", "name": name, "parameters": SCHEMA} for name in NAMES]
    request = {"model": "gpt-6-sol", "instructions": RULES, "tools": tools, "input": "Fix it."}
    client = gpt(url)
    for turn in range(99):
        spoil(sent := deepcopy(request), turn)
        reply = client.responses.create(**sent)
        request["previous_response_id"] = reply.id
        request["input"] = [
            {"type": "function_call_output", "call_id": item.call_id, "output": contents("a")}
            for item in reply.output
            if item.type == "function_call"
        ]
        if not request["input"]:
            return
