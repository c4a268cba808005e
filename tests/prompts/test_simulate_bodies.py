"""The simulator on real request bodies."""

import base64
import io
from copy import deepcopy
from os.path import commonprefix

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cachebill as cb
from cachebill.cache import simulate
from cachebill.prompts.bodies import prompt_of
from cachebill.prompts.images import image_tokens

MODEL = "claude-sonnet-4-6"
MARK = {"cache_control": {"type": "ephemeral"}}
HOUR = {"cache_control": {"type": "ephemeral", "ttl": "1h"}}


def text(word, tokens, **extra):
    return {"type": "text", "text": word.ljust(4 * tokens, "."), **extra}


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


def assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def call(name, **arguments):
    return {"type": "tool_use", "id": name, "name": "a", "input": arguments}


def result(name, content="ok"):
    return {"type": "tool_result", "tool_use_id": name, "content": content}


def picture(width, height):
    file = io.BytesIO()
    Image.new("1", (width, height)).save(file, "PNG")
    data = base64.b64encode(file.getvalue()).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def pair(mark=MARK):
    """2k of tools, 3k of system and 20k of history, each marked; then the same with 1k more."""
    tools = [{"name": name, "description": "." * 3968} for name in "ab"]
    thinking = {"type": "thinking", "thinking": "." * 3967, "signature": "sign"}
    first = {
        "model": MODEL,
        "tools": [tools[0], tools[1] | mark],
        "system": [text("It is 10:15.", 3000, **mark)],
        "messages": [
            user(text("task", 6000)),
            assistant(thinking, call("t1", x=1, y=2)),
            user(result("t1", "." * 15_975)),
            assistant(text("answer", 7987)),
            user(text("go on", 1000, **mark)),
        ],
    }
    second = deepcopy(first)
    del second["messages"][-1]["content"][0]["cache_control"]
    second["messages"] += [assistant(text("more", 500)), user(text("next", 500, **mark))]
    return first, second


def last(bodies, model=MODEL, **options):
    """The last request's read, write and uncached."""
    run = simulate(bodies, model, **options)
    return tuple(run[["read", "write", "uncached"]].fillna(0).iloc[-1])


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


def test_the_model_argument_serves_bodies_that_all_name_another():
    assert simulate(pair(), "gpt-5.2")["model"].tolist() == ["gpt-5.2"] * 2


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


@pytest.mark.parametrize(
    ("size", "model", "tokens"),
    [
        ((1000, 1000), MODEL, 1296),
        ((1920, 1080), MODEL, 1560),
        ((1080, 1920), MODEL, 1560),
        ((1920, 1080), "claude-sonnet-5", 2691),
        ((5000, 10), MODEL, 56),
    ],
)
def test_images_follow_the_formula_and_are_not_fitted(size, model, tokens):
    assert image_tokens(*size, model) == tokens
    body = {"messages": [user(picture(*size), text("look", 10))]}
    assert [b.tokens for b in prompt_of(body, model, 5000).blocks] == [tokens, 5000 - tokens]
    nested = {"messages": [user(result("t", [picture(*size)]))]}
    assert 0 < prompt_of(nested, model).tokens - tokens < 10


def test_an_image_at_an_address_is_estimated_as_the_largest():
    image = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    (block,) = prompt_of({"messages": [user(image)]}, MODEL).blocks
    assert block.estimated and 1500 < block.tokens <= 1568


def test_sdk_objects_are_read_as_their_dicts():
    class TextBlock:
        def model_dump(self, exclude_none):
            return text("hi", 5)

    assert prompt_of({"messages": [user(TextBlock())]}).tokens == 5


def chat(system, *turns, **settings):
    roles = ["user", "assistant"] * len(turns)
    messages = [{"role": r, "content": t} for r, t in zip(roles, turns, strict=False)]
    return {"messages": [{"role": "system", "content": system}, *messages], **settings}


def responses(system, *turns, **settings):
    return {"instructions": system, "input": chat("", *turns)["messages"][1:], **settings}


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


@given(
    st.lists(
        st.tuples(st.text("ab", min_size=1, max_size=5), st.sampled_from([0, 1, 6])), max_size=12
    )
)
def test_a_prefix_cache_reads_the_longest_start_shared_with_a_live_prompt(steps):
    times = [sum(gap for _, gap in steps[: n + 1]) for n in range(len(steps))]
    words = [word for word, _ in steps]
    bodies = [{"input": "".join(4 * letter for letter in word)} for word in words]
    sent = list(zip(words, times, strict=True))
    expected = [
        max((len(commonprefix([word, old])) for old, then in sent if 0 < now - then < 7), default=0)
        for word, now in sent
    ]
    assert simulate(bodies, "glm-4.7", times, lifetime=7)["read"].tolist() == expected


def test_a_chance_miss_forgets_nothing():
    bodies = [{"input": start * 400 + str(n)} for n in range(20) for start in "ab"]
    run = simulate(bodies, "glm-4.7", miss_rate=0.5)
    lucky = simulate([{"input": "a" * 400}] * 40, "glm-4.7", miss_rate=0.5)["read"] > 0
    assert ((run["read"] >= 99) == lucky).iloc[2:].all()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"contents": []}, "messages is missing"),
        ({"messages": "hi"}, "messages must be a list"),
        ({"messages": ["hi"]}, r"messages\[0\] must be a dict"),
        ({"messages": [{"content": "hi"}]}, r"messages\[0\].role"),
        ({"messages": [{"role": "user"}]}, r"messages\[0\].content is missing"),
        ({"messages": [{"role": "user", "content": 5}]}, r"messages\[0\].content must be a list"),
        ({"messages": [user({"text": "hi"})]}, r"messages\[0\].content\[0\].type"),
        ({"messages": [user({"type": "text"})]}, r"messages\[0\].content\[0\].text"),
        ({"messages": [user(call("t", x={1}))]}, r"messages\[0\].content\[0\] is not JSON"),
        ({"messages": [user()]}, "messages has no content"),
        ({"input": "hi", "tools": {"a": 1}}, "tools must be a list"),
        ({"input": "hi", "previous_response_id": "r"}, "previous_response_id"),
        ({"input": "hi", "prompt_cache_key": 3}, "prompt_cache_key is 3"),
        ({"input": "hi", "cache_control": True}, "cache_control .* 'ephemeral'"),
        ({"input": "hi", "cache_control": {"type": "ephemeral", "ttl": "2h"}}, ".* ttl '2h'"),
        ({"messages": [user(*[text("a", 1, **MARK)] * 5)]}, "5 breakpoints"),
        ({"messages": [user(*[text("a", 1, **MARK)] * 4, text("b", 1))], **MARK}, "5 breakpoints"),
        ({"messages": [user(text("a", 1, **MARK), text("b", 1, **HOUR))]}, ".* before short"),
    ],
)
def test_a_malformed_body_names_the_request_and_the_field(body, message):
    with pytest.raises(ValueError, match=f"Request 2: {message}"):
        simulate([{"input": "hi"}, body])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "text", "image", "tool"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["type", "role", "content", "source", "text"]), inner)
    ),
    max_leaves=6,
)


@given(JSON, st.sampled_from([MODEL, "gpt-6-sol", "gpt-5.2"]))
def test_any_value_in_any_field_gives_a_run_or_a_named_error(value, model):
    body = {"messages": [user(text("hi", 1))]}
    fields = ("messages", "tools", "system", "thinking", "cache_control", "prompt_cache_options")
    bodies = [body | {field: value} for field in fields]
    bodies += [
        {"input": [value]},
        {"messages": [user(value)]},
        {"input": [user(result("t", value))]},
    ]
    for each in bodies:
        try:
            assert len(simulate([each], model)) == 1
        except ValueError as error:
            assert str(error).startswith("Request 1: ")
