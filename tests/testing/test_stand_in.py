"""The official clients against the stand-in. Counts are worked out at four bytes a token."""

import asyncio
import json
import logging
import os
import socket
from concurrent.futures import ThreadPoolExecutor

import anthropic
import openai
import pytest

import cachebill as cb
from builders.agents import (
    MARK,
    READS,
    RULES,
    chat_agent,
    claude,
    gpt,
    hello,
    messages_agent,
    responses_agent,
)

HEAD = len(RULES) // 4
BOTH = ["Let me look.", *READS[:2]]
CHAT = [{"role": "system", "content": RULES}, {"role": "user", "content": "Fix the total."}]


def counts(usage):
    return usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens


def test_a_marked_prefix_is_written_then_read_and_each_hit_renews_it():
    with cb.stand_in() as api:
        seen = []
        for minutes in (0, 0, 4, 4, 6):
            api.wait(minutes=minutes)
            seen.append(counts(claude(api.url).messages.create(**hello()).usage))
    assert seen == [(4, HEAD, 0), (4, 0, HEAD), (4, 0, HEAD), (4, 0, HEAD), (4, HEAD, 0)]
    assert api.run["time"].diff().dt.total_seconds().tolist()[1:] == [0, 240, 240, 360]


def test_the_hour_is_reported_and_lasts():
    body = hello()
    body["system"][0]["cache_control"]["ttl"] = "1h"
    with cb.stand_in() as api:
        first = claude(api.url).messages.create(**body)
        api.wait(3000)
        assert counts(claude(api.url).messages.create(**body).usage) == (4, 0, HEAD)
    assert first.usage.cache_creation.ephemeral_1h_input_tokens == HEAD
    assert first.content[0].text == "ok"


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("call", ["messages", "chat", "responses"])
@pytest.mark.parametrize("asynchronous", [False, True])
def test_each_api_gives_text_calls_and_the_usage_of_its_row(call, streamed, asynchronous):
    kind = {"messages": "Anthropic"}.get(call, "OpenAI")
    make = getattr(anthropic if call == "messages" else openai, "Async" * asynchronous + kind)
    body, final = {
        "messages": (hello(), "get_final_message"),
        "chat": ({"model": "gpt-6-sol", "messages": CHAT}, "get_final_completion"),
        "responses": ({"model": "gpt-6-sol", "input": CHAT}, "get_final_response"),
    }[call]
    if call == "chat" and streamed:
        body["stream_options"] = {"include_usage": True}

    async def ask(endpoint):
        if not streamed:
            return await endpoint.create(**body) if asynchronous else endpoint.create(**body)
        if asynchronous:
            async with endpoint.stream(**body) as events:
                return await getattr(events, final)()
        with endpoint.stream(**body) as events:
            return getattr(events, final)()

    async def twice():  # inside a running loop, as in a notebook
        with cb.stand_in([BOTH]) as api:
            client = make(base_url=api.url, api_key="none", _strict_response_validation=True)
            endpoint = client.chat.completions if call == "chat" else getattr(client, call)
            return api, [await ask(endpoint), await ask(endpoint)]

    api, replies = asyncio.run(twice())
    if call == "messages":
        text, calls = replies[0].content[0].text, [b.input for b in replies[0].content[1:]]
    elif call == "chat":
        said = replies[0].choices[0].message
        text, calls = said.content, [json.loads(c.function.arguments) for c in said.tool_calls]
    else:
        text, calls = (
            replies[0].output_text,
            [json.loads(c.arguments) for c in replies[0].output[1:]],
        )
    assert (text, calls) == ("Let me look.", [read["input"] for read in READS[:2]])
    reported = cb.run_of(reply.to_dict(warnings=False) for reply in replies)
    assert reported[cb.BUCKETS].values.tolist() == api.run[cb.BUCKETS].values.tolist()
    assert reported["read"].iloc[0] == 0 and reported["read"].iloc[1] >= HEAD


def test_an_automatic_cache_reads_whole_blocks_and_reports_no_writes():
    with cb.stand_in() as api:
        for _ in range(2):
            usage = gpt(api.url).chat.completions.create(model="gpt-5.2", messages=CHAT).usage
    assert usage.prompt_tokens == HEAD + 4
    assert usage.prompt_tokens_details.to_dict() == {"cached_tokens": 14 * 128}


def test_a_chat_stream_has_usage_only_when_asked():
    with cb.stand_in() as api:
        chunks = gpt(api.url).chat.completions.create(model="gpt-5.2", messages=CHAT, stream=True)
        assert {chunk.usage for chunk in chunks} == {None}


CALL = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "x", "input": {}}]}
LATE = [{"type": "text", "text": "Note"}, {"type": "tool_result", "tool_use_id": "a"}]


@pytest.mark.parametrize(
    "changes, words",
    [
        ({"system": [{"type": "text", "text": RULES, "cache_control": MARK}] * 5}, "4"),
        ({"cache_control": MARK | {"ttl": "1h"}}, "before short"),
        ({"cache_control": MARK | {"ttl": "2h"}}, "ttl"),
        ({"max_tokens": None}, "max_tokens"),
        ({"max_tokens": 0, "stream": True}, "stream"),
        ({"max_tokens": 0, "thinking": {"type": "enabled", "budget_tokens": 1024}}, "thinking"),
        ({"max_tokens": 0, "output_config": {"format": {"type": "json_schema"}}}, "structured"),
        ({"max_tokens": 0, "tool_choice": {"type": "any"}}, "tool_choice"),
        ({"messages": []}, "messages"),
        ({"messages": [*CHAT[1:], CALL, CHAT[1]]}, "right after the call"),
        (
            {"messages": [*CHAT[1:], CALL, {"role": "user", "content": LATE}]},
            "right after the call",
        ),
        ({"messages": [{"role": "user", "content": LATE[1:]}]}, "no tool call"),
    ],
)
def test_what_the_provider_refuses_is_its_error_and_uses_no_reply(changes, words):
    with cb.stand_in(["first"]) as api:
        client = claude(api.url).with_options(timeout=30)
        with pytest.raises(anthropic.BadRequestError, match=words) as refused:
            client.messages.create(**hello(**changes))
        assert client.messages.create(**hello()).content[0].text == "first"
    assert refused.value.body["error"]["type"] == "invalid_request_error"
    assert len(api.requests) == len(api.run) == 1


def test_a_ping_with_adaptive_thinking_reads_the_cache():
    body = hello(thinking={"type": "adaptive"})
    with cb.stand_in() as api:
        first = claude(api.url).messages.create(**body)
        ping = claude(api.url).messages.create(**body | {"max_tokens": 0})
    assert ping.usage.cache_read_input_tokens == first.usage.cache_creation_input_tokens > 0
    assert (ping.content, ping.usage.output_tokens, ping.stop_reason) == ([], 0, "max_tokens")


def test_openai_refusals_and_an_unknown_model():
    with cb.stand_in() as api:
        client = gpt(api.url)
        with pytest.raises(openai.BadRequestError, match="no tool call"):
            orphan = {"role": "tool", "tool_call_id": "a", "content": "x"}
            client.chat.completions.create(model="gpt-5.2", messages=[*CHAT, orphan])
        with pytest.raises(openai.BadRequestError, match="previous_response_id"):
            client.responses.create(model="gpt-5.2", input="Hi", previous_response_id="resp_1")
        with pytest.raises(openai.NotFoundError, match="style"):
            client.chat.completions.create(model="my-own", messages=CHAT)
    with cb.stand_in(style="prefix") as api:
        chat_agent(api.url, model="my-own")
    assert len(api.run) == 1


def test_bodies_are_kept_as_sent_though_the_agent_goes_on_editing_its_list():
    body = hello()
    with cb.stand_in() as api:
        reply = claude(api.url).messages.create(**body)
        body["messages"] += [{"role": "assistant", "content": reply.content}, CHAT[1]]
        claude(api.url).messages.create(**body)
        assert (
            claude(api.url)
            .messages.count_tokens(model="claude-sonnet-5", messages=CHAT[1:])
            .input_tokens
            == 4
        )
    assert api.requests[0] == hello() and len(api.requests[1]["messages"]) == 3


def test_find_breaks_names_the_changed_text_and_its_cost():
    def count_files(request, turn):
        request["system"][0]["text"] += f"Files read: {turn}"

    with cb.stand_in(READS[:1]) as api:
        messages_agent(api.url, count_files)
    (found,) = cb.find_breaks(api.run, on="2026-09-26").itertuples()
    assert found.cause == "changed prefix" and found.Index == 2
    assert "Files read: 0' became" in found.change and found.change.endswith("Files read: 1'")
    assert found.extra_cost == pytest.approx(api.run["write"][1] * (2.5 - 0.2) / 1e6)


@pytest.mark.parametrize("agent", [messages_agent, chat_agent, responses_agent])
def test_tasks_at_the_same_time_are_conversations_of_their_own(agent):
    def replies(body):
        return "ok" if "call_" in json.dumps(body) else READS[0]

    with cb.stand_in(replies) as api, ThreadPoolExecutor(4) as pool:
        list(pool.map(agent, [api.url] * 4))
    assert api.run["thread"].value_counts().tolist() == [2] * 4
    assert cb.find_breaks(api.run).empty


def test_plain_chats_are_told_apart_and_a_window_stays_in_its_chat():
    with cb.stand_in() as api:
        chats = {"a": [], "b": []}
        for turn in range(4):
            for name, chat in chats.items():
                chat.append({"role": "user", "content": f"{name} {turn}"})
                claude(api.url).messages.create(**hello(messages=chat[-3:]))
                chat.append({"role": "assistant", "content": "ok"})
    assert api.run["thread"].tolist() == ["conversation 1", "conversation 2"] * 4


def test_it_needs_its_whole_address_shows_no_key_and_closes(caplog, capfd):
    caplog.set_level(logging.DEBUG, "tornado")
    with cb.stand_in() as api:
        root = api.url.rpartition("/")[0]
        with pytest.raises(anthropic.NotFoundError):
            claude(f"{root}/wrong").messages.create(**hello())
        anthropic.Anthropic(base_url=api.url, api_key="made-up").messages.create(**hello())
    assert root.startswith("http://127.0.0.1:") and root[-5:] not in repr(api)
    assert "made-up" not in repr(vars(api)) + caplog.text + str(capfd.readouterr())
    with pytest.raises(anthropic.APIConnectionError):
        claude(api.url).with_options(max_retries=0).messages.create(**hello())


def test_a_proxy_in_the_environment_is_passed_by_and_left_as_it_was(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "example.org")
        before = dict(os.environ)
        with cb.stand_in() as api:
            claude(api.url).with_options(timeout=5, max_retries=0).messages.create(**hello())
            gpt(api.url).with_options(timeout=5).responses.create(model="gpt-5.2", input="Hi")
    assert len(api.requests) == 2 and dict(os.environ) == before


@pytest.mark.parametrize("replies", ["ok", [3], [{"name": "read"}], [{"tool": "a", "args": {}}]])
def test_a_slip_in_the_script_says_what_a_reply_is(replies):
    with pytest.raises((TypeError, ValueError), match="a tool call such as"), cb.stand_in(replies):
        pass


def test_an_unused_stand_in_has_an_empty_run_and_time_only_goes_on():
    with cb.stand_in() as api, pytest.raises(ValueError, match="0 or more"):
        api.wait(-1)
    assert cb.find_breaks(api.run).empty


@pytest.mark.parametrize(
    "agent, client, path", [("claude-code", claude, "/v1/messages"), ("codex", gpt, "/responses")]
)
def test_real_agents_bodies_are_one_conversation_with_no_break(shared, agent, client, path):
    with cb.stand_in() as api:
        for file in sorted((shared / "current-logs/bodies").glob(f"{agent}-*.json")):
            client(api.url).post(path, body=json.loads(file.read_bytes()), cast_to=str)
    run = api.run
    assert len(run) == 3 and run["thread"].nunique() == 1 and run["change"].isna().all()
    assert run["read"].tolist()[1:] == (run["read"] + run["write"]).tolist()[:-1]
