"""What agents and the official SDKs send, beyond plain messages."""

import json

import pytest

import cachebill as cb
from builders.bodies import (
    last,
    pair,
    result,
    text,
    user,
)
from cachebill.cache import simulate
from cachebill.prompts.bodies import prompt_of
from cachebill.prompts.workload import RefusedError


def intact(before, after):
    """Whether the cache reads all that `before` stored. first_difference must say the same."""
    run = simulate([before, after], minimum=0)
    kept = run["read"][2] == run["write"][1] > 0
    assert (cb.first_difference(before, after) is None) == kept
    return kept


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_an_agents_real_requests_each_read_the_one_before(shared, agent):
    files = sorted((shared / "current-logs" / "bodies").glob(f"{agent}-*.json"))
    bodies = [json.loads(file.read_bytes()) for file in files]
    assert len(bodies) == 3 and intact(*bodies[:2]) and intact(*bodies[1:])
    run = simulate(bodies)
    assert run["doubt"].isna().all() and run["model"][1] == bodies[0]["model"]
    assert 0.8 < run["write"][1] / (files[0].stat().st_size / 4) < 1


def test_additional_tools_are_read_where_they_stand():
    def tools(name):
        tool = {"type": "function", "name": name, "description": "." * 8000}
        return {"type": "additional_tools", "role": "developer", "tools": [tool]}

    def body(*items):
        return {"model": "gpt-6-sol", "input": list(items)}

    task = user(text("task", 100))
    first = body(tools("a"), task)
    assert 2100 < prompt_of(first).tokens < 2120
    assert intact(first, body(tools("a") | {"id": "new"}, task, tools("b"), task))
    found = cb.first_difference(first, body(tools("b"), task))
    assert (found.level, found.cause) == ("tools", "changed tools")


def test_the_billing_header_is_stripped_only_as_the_first_block():
    def body(stamp, place):
        first, _ = pair()
        first["system"].insert(place, text(f"x-anthropic-billing-header: {stamp}", 20))
        return first

    assert intact(body("a", 0), body("b", 0)) and prompt_of(body("a", 0)).tokens == 25_000
    assert not intact(body("a", 1), body("b", 1))


REFERENCE = {"type": "tool_reference", "tool_name": "big"}
FOUND = {"type": "tool_search_tool_search_result", "tool_references": [REFERENCE]}


@pytest.mark.parametrize(
    "block",
    [
        result("t", [REFERENCE]),
        {"type": "tool_search_tool_result", "tool_use_id": "t", "content": FOUND},
        {"type": "tool_addition", "tool": {"type": "tool_reference", "name": "big"}},
    ],
)
def test_a_deferred_tool_is_counted_where_it_is_referred_to(block):
    first, second = pair()
    for body in (first, second):
        body["tools"].append({"name": "big", "description": "." * 40_000, "defer_loading": True})
    second["messages"][-1]["content"].insert(0, block)
    read, write, _ = last([first, second])
    assert read == 25_000 and 11_000 < write < 11_050


def test_a_reference_to_a_tool_that_is_not_there_is_refused():
    with pytest.raises(RefusedError, match="'big'"):
        prompt_of({"messages": [user(result("t", [REFERENCE]))]})


def test_a_changed_output_format_loses_the_system_prompt_and_the_messages():
    first, second = pair()
    second["output_config"] = {"format": {"type": "json_schema", "schema": {"type": "object"}}}
    assert last([first, second]) == (2000, 24_000, 0)
    assert cb.first_difference(first, second).setting == "output_config.format"


@pytest.mark.parametrize(
    ("model", "default", "other"),
    [("claude-sonnet-5", "high", "medium"), ("claude-opus-5-5", "medium", "high")],
)
def test_stating_the_default_effort_is_no_break(model, default, other):
    first, second = (body | {"model": model} for body in pair())
    assert intact(first, second | {"output_config": {"effort": default}})
    assert not intact(first, second | {"output_config": {"effort": other}})


@pytest.mark.parametrize(
    ("model", "default", "other"),
    [("claude-opus-5", "adaptive", "disabled"), ("claude-opus-4-8", "disabled", "adaptive")],
)
def test_stating_the_default_thinking_is_no_break(model, default, other):
    first, second = (body | {"model": model} for body in pair())
    assert intact(first, second | {"thinking": {"type": default}})
    assert not intact(first, second | {"thinking": {"type": other}})


def test_an_effort_set_in_a_message_is_no_break():
    first, second = pair()
    second["messages"].insert(-1, {"role": "system", "output_config": {"effort": "low"}})
    assert intact(first, second)


@pytest.mark.parametrize(
    ("fields", "name"),
    [
        ({"thread": {"type": "continue"}}, "thread"),
        ({"prompt": {"id": "p"}}, "prompt"),
        ({"conversation": "c"}, "conversation"),
        ({"input": [{"type": "item_reference", "id": "m"}]}, "item_reference"),
    ],
)
def test_text_that_is_kept_on_the_server_is_refused_by_name(fields, name):
    with pytest.raises(ValueError, match=f"{name}.* server") as error:
        simulate([{"input": "hi"} | fields])
    assert not isinstance(error.value, RefusedError)


def test_a_compaction_hides_the_history_before_it_unless_it_failed():
    def compacted(summary):
        body = pair()[1]
        body["messages"][5]["content"].insert(0, {"type": "compaction", "content": summary})
        return body

    whole = compacted("." * 3985)
    assert last([pair()[0], whole]) == (5000, 2000, 0)
    assert intact(whole, whole | {"messages": whole["messages"][5:]})
    assert last([pair()[0], compacted(None)])[0] == 25_000


@pytest.mark.parametrize(
    "body",
    [
        {"input": [{"type": "hologram", "data": "." * 4000}]},
        {"input": [{"type": "hologram", "role": "user", "data": "." * 4000}]},
        {"messages": [user({"type": "hologram", "data": "." * 4000})]},
        {"messages": [user(result("t", [{"type": "hologram", "data": "." * 4000}]))]},
        {"messages": [user() | {"hologram": "." * 4000}]},
    ],
)
def test_what_is_not_known_is_counted_as_text_and_noted(body):
    for request in (body, prompt_of(body)):
        run = simulate([request])
        assert 1000 < run["uncached"][1] < 1020 and "'hologram'" in run["doubt"][1]


@pytest.mark.parametrize(
    ("fields", "word"),
    [
        ({"mcp_servers": [{"name": "m"}]}, "MCP"),
        ({"context_management": {"edits": [{"type": "compact_20260112"}]}}, "context_management"),
        ({"input": [user({"type": "input_file", "file_id": "f"})]}, "input_file"),
    ],
)
def test_what_only_the_server_can_count_is_noted(fields, word):
    assert word in simulate([{"input": "hi"} | fields])["doubt"][1]


def test_anthropics_objects_are_read_as_the_dicts_that_they_stand_for():
    anthropic = pytest.importorskip("anthropic")
    first, second = pair()
    thinking, used = second["messages"][1]["content"]
    blocks = [anthropic.types.ThinkingBlock(**thinking), anthropic.types.ToolUseBlock(**used)]
    second["messages"][1]["content"] = blocks
    unsent = {"thinking": anthropic.omit, "tool_choice": anthropic.NOT_GIVEN}
    assert intact(first, second | unsent | {"cache_control": anthropic.omit})


def test_openais_objects_are_read_as_the_dicts_that_they_stand_for():
    openai = pytest.importorskip("openai")
    used = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    said = {"role": "assistant", "tool_calls": [used]}
    plain, held = (
        {"model": "gpt-6-sol", "messages": [user(text("a", 9)), message, user(text("b", 9))]}
        for message in (said, openai.types.chat.ChatCompletionMessage(**said, annotations=[]))
    )
    assert intact(plain, held | {"prompt_cache_key": openai.omit})
