"""What each change to a real request body does to the cache."""

import pytest

import cachebill as cb
from builders.bodies import (
    HOUR,
    MARK,
    MODEL,
    assistant,
    call,
    chat,
    last,
    pair,
    picture,
    responses,
    result,
    text,
    user,
)
from cachebill.cache import simulate
from cachebill.prompts.bodies import prompt_of


def swap_tools(body):
    a, b = body["tools"]
    body["tools"] = [{"name": "b", "description": b["description"]}, a | MARK]


def add_results(body):
    names = [f"p{n}" for n in range(12)]
    body["messages"][5:] = [assistant(*map(call, names)), user(*map(result, names))]
    body["messages"][-1]["content"][-1] |= MARK


def add_texts(body):
    body["messages"][5:] = [user(*(text(str(n), 40) for n in range(24)), text("end", 40, **MARK))]


def add_texts_and_a_mark(body):
    add_texts(body)
    body["messages"][4]["content"][0] |= MARK


def summarise(body):
    body["messages"][:5] = [user(text("summary", 2000))]


CHANGES = {
    "nothing": (lambda b: None, 25_000, 1000),
    "tool order": (swap_tools, 0, 26_000),
    "key order": (
        lambda b: b["messages"][1]["content"][1].update(input={"y": 2, "x": 1}),
        5000,
        21_000,
    ),
    "clock": (lambda b: b.update(system=[text("It is 10:16.", 3000, **MARK)]), 2000, 24_000),
    "resumed": (lambda b: b.update(system=[text("It is 10:15. Hi.", 3000, **MARK)]), 2000, 24_000),
    "thinking dropped": (lambda b: b["messages"][1]["content"].pop(0), 5000, 20_000),
    "result pruned": (lambda b: b["messages"].pop(2), 5000, 17_000),
    "compaction": (summarise, 5000, 3000),
    "model": (lambda b: b.update(model="claude-sonnet-5"), 0, 26_000),
    "effort": (lambda b: b.update(output_config={"effort": "low"}), 5000, 21_000),
    "thinking": (lambda b: b.update(thinking={"type": "adaptive"}), 5000, 21_000),
    "tool choice": (lambda b: b.update(tool_choice={"type": "any"}), 5000, 21_000),
    "default tool choice": (lambda b: b.update(tool_choice={"type": "auto"}), 25_000, 1000),
    "temperature": (lambda b: b.update(temperature=0), 25_000, 1000),
    "speed": (lambda b: b.update(speed="fast"), 2000, 24_000),
    "deferred tool": (lambda b: b["tools"].append({"defer_loading": True}), 25_000, 1000),
    "lookback overflow": (add_texts, 5000, 21_000),
    "second breakpoint": (add_texts_and_a_mark, 25_000, 1000),
    "routing": (lambda b: b.update(prompt_cache_key="elsewhere"), 0, 26_000),
}


@pytest.mark.parametrize("name", CHANGES)
def test_what_each_change_loses(name):
    change, read, write = CHANGES[name]
    first, second = pair()
    change(second)
    assert last([first, second], times=[0, 60]) == (read, write, 0)


def test_parallel_calls_and_their_results_are_two_positions():
    first, second = pair()
    add_results(second)
    assert last([first, second], prompt_tokens=[25_000, 26_000]) == (25_000, 1000, 0)


def test_web_search_and_citations_lose_the_system_prompt_and_a_first_image_the_messages():
    search, cited, shown = (pair() for _ in range(3))
    search[1]["tools"].insert(0, {"type": "web_search_20250305", "name": "web_search"})
    source = {"type": "text", "data": "A page."}
    document = {"type": "document", "source": source, "citations": {"enabled": True}}
    cited[1]["messages"][-1]["content"].insert(0, document)
    shown[1]["messages"][-1]["content"].insert(0, picture(28, 28))
    assert [last(bodies)[0] for bodies in (search, cited, shown)] == [2000, 2000, 5000]


def test_an_idle_gap():
    first, second = pair()
    assert last([first, second], times=[0, 360]) == (0, 26_000, 0)
    assert last([first, first, second], times=[0, 240, 360]) == (25_000, 1000, 0)
    assert last(pair(HOUR), times=[0, 360]) == (25_000, 1000, 0)
    assert simulate(pair(HOUR), MODEL)["write_long"].tolist() == [25_000, 1000]


def test_no_marker_no_cache_and_no_error():
    first, second = pair()
    for block in (second["tools"][1], second["system"][0], second["messages"][-1]["content"][0]):
        del block["cache_control"]
    assert last([first, second]) == (0, 0, 26_000)
    assert last([first, second | MARK]) == (25_000, 1000, 0)
    short = {"messages": [user(text("hi", 3000, **MARK))]}
    assert last([short, short], "claude-haiku-4-5") == (0, 0, 3000)


@pytest.mark.parametrize(("times", "cost"), [([0, 0, 0, 0], 0.375), ([0, 9, 9, 9], 0.11625)])
def test_a_parallel_cold_start(times, cost):
    run = simulate([pair()[0]] * 4, MODEL, times)
    assert cb.bill(run, model="claude-sonnet-4-5", on="2025-12-28")["cost"].sum() == pytest.approx(
        cost
    )


def test_older_models_drop_thinking_after_a_plain_user_turn():
    _, second = pair()
    first = second | {
        "messages": [*second["messages"][:2], user(second["messages"][2]["content"][0] | MARK)]
    }
    assert last([first, second])[0] > 16_000
    assert last([first, second], "claude-sonnet-4-5") == (5000, 20_000, 0)


def test_estimates_are_labelled_and_fitted_so_that_a_read_equals_its_write():
    run = simulate(pair(), MODEL, prompt_tokens=[31_234, 33_001])
    assert run[["read", "write"]].to_numpy().tolist() == [[0, 31_234], [31_234, 1767]]
    assert run["estimated"].all()


def test_prompt_of_lays_a_body_out():
    prompt = prompt_of(pair()[0], tokens=50_000)
    assert [block.name for block in prompt.blocks][:5] == [
        "tools a",
        "tools b",
        "system",
        "message 0 user text",
        "message 1 assistant thinking",
    ]
    assert prompt.marks == (1, 2, 8) and prompt.tokens == 50_000
    assert last([prompt, prompt]) == (50_000, 0, 0)


@pytest.mark.parametrize("shape", [chat, responses])
def test_openai_prefix_caches_read_into_a_changed_block(shape):
    system = "s" * 8000
    first = shape(system + "10:15", "hi")
    assert last([first, shape(system + "10:16", "hi")], "gpt-5.2")[0] == 1920
    assert last([first, shape("10:16" + system, "hi")], "gpt-5.2")[0] == 0
    assert last([first, first | {"tool_choice": "none"}], "gpt-5.2")[0] == 1920
    for setting in ({"reasoning": {"effort": "low"}}, {"parallel_tool_calls": False}):
        assert last([first, first | setting], "gpt-5.2")[0] == 0


@pytest.mark.parametrize("shape", [chat, responses])
def test_newer_openai_models_mark_the_last_user_message_unless_told_otherwise(shape):
    system, explicit = "s" * 8000, {"prompt_cache_options": {"mode": "explicit", "ttl": "12h"}}
    first = shape(system, "four")
    assert last([first, shape(system, "four", "more", "next")], "gpt-6-sol") == (2001, 2, 0)
    assert last([first, shape(system, "else")], "gpt-6-sol") == (0, 2001, 0)
    assert last([first, shape(system, "four", *["more"] * 30)], "gpt-6-sol")[0] == 2001
    assert last([first | explicit] * 2, "gpt-6-sol") == (0, 0, 2001)
    marked = [text("doc", 2000, prompt_cache_breakpoint={"mode": "explicit"}), text("q", 1)]
    run = simulate([shape("", marked, **explicit)] * 2, "gpt-6-sol", [0, 40_000])
    assert run[["read", "write_long"]].to_numpy().tolist() == [[0, 2000], [2000, 0]]
