import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cachebill as cb


def buckets(usage):
    return usage.uncached, usage.write, usage.read, usage.output


def spoken(u, w, r, o, think):
    """One request in each dialect, with whether the dialect can report writes."""
    prompt, total = u + w + r, u + w + r + o
    details = {"cached_tokens": r, "cache_write_tokens": w}
    chat = {"prompt_tokens": prompt, "completion_tokens": o, "total_tokens": total}
    snake = {"input_tokens": prompt, "output_tokens": o, "total_tokens": total}
    camel = {"inputTokens": prompt, "outputTokens": o, "totalTokens": total}
    anthropic = {"cache_read_input_tokens": r, "cache_creation_input_tokens": w}
    thoughts = {"completion_tokens_details": {"reasoning_tokens": think}}
    reads = {"prompt_tokens_details": {"cached_tokens": r}}
    with_writes = [
        {"input_tokens": u, "output_tokens": o, **anthropic},
        {**chat, "prompt_tokens_details": details, **thoughts},
        {**chat, "prompt_tokens_details": details, **anthropic},
        {**snake, "input_tokens_details": details},
        {**camel, "inputTokens": u, "cacheReadInputTokens": r, "cacheWriteInputTokens": w},
        {
            **camel,
            "cachedInputTokens": r,
            "inputTokenDetails": {"noCacheTokens": u, "cacheReadTokens": r, "cacheWriteTokens": w},
        },
        {
            "usage": {**camel, "inputTokens": u, "totalTokens": u + o, "cachedInputTokens": r},
            "providerMetadata": {"anthropic": {"cacheCreationInputTokens": w}},
        },
        {
            "usage_metadata": {
                **snake,
                "input_token_details": {"cache_read": r, "cache_creation": w},
            }
        },
        {
            "gen_ai.usage.input_tokens": prompt,
            "gen_ai.usage.output_tokens": o,
            "gen_ai.usage.cache_read.input_tokens": r,
            "gen_ai.usage.cache_creation.input_tokens": w,
        },
    ]
    without = [
        {**chat, "prompt_cache_hit_tokens": r, "prompt_cache_miss_tokens": u + w, **reads},
        {**chat, "cached_tokens": r},
        {**chat, "completion_tokens": o - think, **reads, **thoughts},
        {"x_groq": {"usage": {**chat, **reads}}},
        {"timings": {"prompt_n": u + w, "cache_n": r, "predicted_n": o}},
        {
            "usageMetadata": {
                "promptTokenCount": prompt,
                "cachedContentTokenCount": r,
                "candidatesTokenCount": o - think,
                "thoughtsTokenCount": think,
                "totalTokenCount": total,
            }
        },
        {
            "total_input_tokens": w + r,
            "total_tool_use_tokens": u,
            "total_cached_tokens": r,
            "total_output_tokens": o - think,
            "total_thought_tokens": think,
        },
        {
            "usage": {
                **camel,
                "cachedInputTokens": r,
                "outputTokens": o - think,
                "reasoningTokens": think,
            },
            "providerMetadata": {"google": {"safetyRatings": []}},
        },
    ]
    return with_writes, without


count = st.integers(0, 10**7)


@given(count, count, count, count, count)
def test_every_dialect_gives_the_same_buckets(u, w, r, visible, think):
    o = visible + think
    with_writes, without = spoken(u, w, r, o, think)
    for body in with_writes:
        assert buckets(cb.read_usage(body)) == (u, w, r, o), body
    for body in without:
        assert buckets(cb.read_usage(body)) == (u + w, None, r, o), body


junk = st.none() | st.booleans() | st.integers(-5, 50) | st.floats() | st.text(max_size=3)
names = """input_tokens output_tokens prompt_tokens completion_tokens total_tokens cached_tokens
cache_read_input_tokens inputTokens usage iterations cache_creation prompt_tokens_details
model cost content"""


@given(
    st.recursive(
        junk, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(names.split()), inner)
    )
)
def test_junk_is_refused_or_read_without_negative_counts(body):
    try:
        usage = cb.read_usage(body)
    except cb.UsageError as error:
        assert len(str(error)) > 20
    else:
        assert all(value is None or value >= 0 for value in buckets(usage))


def test_real_responses(shared):
    lines = (shared / "responses/usage.jsonl").read_text("utf-8").splitlines()
    assert len(lines) > 300
    for row in map(json.loads, lines):
        usage = cb.read_usage(row["body"])
        for name, expected in row["expected"].items():
            allowed = (0, None) if expected == 0 else (expected,)
            assert getattr(usage, name) in allowed, (row["id"], name)


def test_real_contradictions_are_refused_or_flagged(shared):
    lines = (shared / "responses/inconsistent.jsonl").read_text("utf-8").splitlines()
    for row in map(json.loads, lines):
        if "reasoning_tokens (" in row["note"] or "split" in row["note"]:
            assert cb.read_usage(row["body"]).notes
        else:
            with pytest.raises(cb.UsageError, match="prompt_tokens"):
                cb.read_usage(row["body"])


def test_official_sdk_objects():
    anthropic = pytest.importorskip("anthropic.types")
    chat = pytest.importorskip("openai.types.chat")
    responses = pytest.importorskip("openai.types.responses")
    gemini = pytest.importorskip("google.genai.types")
    with_writes, without = spoken(5, 20, 100, 30, 10)
    message = anthropic.Message.construct(model="claude-sonnet-5", usage=with_writes[0], content=[])
    for response in (
        message,
        message.usage,
        chat.ChatCompletion.construct(usage=with_writes[1]),
        responses.Response.construct(usage=with_writes[3]),
    ):
        assert buckets(cb.read_usage(response)) == (5, 20, 100, 30)
    assert cb.read_usage(message).model == "claude-sonnet-5"
    metadata = without[5]["usageMetadata"] | {"trafficType": "ON_DEMAND_FLEX"}
    generated = gemini.GenerateContentResponse(usageMetadata=metadata)
    for response in (generated, generated.usage_metadata):
        assert buckets(cb.read_usage(response)) == (25, None, 100, 30)
        assert cb.read_usage(response).service_tier == "flex"


ANTHROPIC = {"input_tokens": 50, "output_tokens": 5, "cache_read_input_tokens": 40}
CHAT = {"prompt_tokens": 50, "completion_tokens": 5}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"inputTokens": 5000, "cachedInputTokens": 4000}, "cachedInputTokens.*provider="),
        ({"input_tokens": 50, "cached_input_tokens": 40}, "cached_input_tokens.*dialect="),
        (ANTHROPIC | {"input_tokens_details": {"cached_tokens": 40}}, "cache_read_input_tokens"),
        (ANTHROPIC | {"total_tokens": 55}, "total_tokens 55.*dialect="),
        (
            {"inputTokens": 50, "outputTokens": 5, "cacheReadInputTokens": 9, "totalTokens": 55},
            "totalTokens",
        ),
        (CHAT | {"cached_tokens": 60}, "prompt_tokens 50, cached_tokens 60"),
        (CHAT | {"cached_tokens": 6, "num_cached_tokens": 7}, "disagree"),
        (CHAT | {"cached_tokens": 6, "prompt_cache_miss_tokens": 7}, "prompt_cache_miss_tokens"),
        (
            CHAT | {"completion_tokens_details": {"reasoning_tokens": 3}},
            "reasoning_tokens.*provider=",
        ),
        (
            ANTHROPIC
            | {
                "cache_creation_input_tokens": 1,
                "cache_creation": {"ephemeral_1h_input_tokens": 2},
            },
            "lifetimes",
        ),
        ([{"id": name, "usage": CHAT} for name in "ab"], "several responses.*run_of"),
        *[({"prompt_tokens": bad}, "prompt_tokens is") for bad in (-1, True, 1.5, "7", [1])],
        ({"choices": []}, "No input token count.*choices"),
        (None, "No input token count"),
    ],
)
def test_refusals_name_the_fields(body, message):
    with pytest.raises(cb.UsageError, match=message):
        cb.read_usage(body)


def test_the_ways_out_work():
    v5 = {"inputTokens": 5000, "cachedInputTokens": 4000}
    assert cb.read_usage(v5, provider="anthropic").uncached == 5000
    assert cb.read_usage(v5, provider="openai").uncached == 1000
    own = {"input_tokens": 50, "cache_read_tokens": 40}
    assert cb.read_usage(own, dialect="inclusive").uncached == 10
    assert cb.read_usage(own, dialect="exclusive").uncached == 50
    assert cb.read_usage(ANTHROPIC | {"total_tokens": 55}, dialect="inclusive").uncached == 10
    assert cb.read_usage(ANTHROPIC | {"total_tokens": 55}, dialect="anthropic").notes
    thinking = CHAT | {"completion_tokens_details": {"reasoning_tokens": 3}}
    assert cb.read_usage(thinking, provider="xai").output == 8
    with pytest.raises(cb.UsageError, match="Choose from: anthropic"):
        cb.read_usage(CHAT, dialect="klingon")


def test_unreported_counts_are_none():
    assert buckets(cb.read_usage({"input_tokens": 9, "output_tokens": 1})) == (9, None, None, 1)


def test_lifetime_splits():
    details = {"cache_creation": 0, "ephemeral_5m_input_tokens": 3, "ephemeral_1h_input_tokens": 4}
    langchain = cb.read_usage({"input_tokens": 10, "input_token_details": details})
    assert (langchain.uncached, langchain.write, langchain.write_long) == (3, 7, 4)
    split = [{"ttl": "5m", "inputTokens": 3}, {"ttl": "1h", "inputTokens": 4}]
    bedrock = cb.read_usage({"inputTokens": 3, "cacheWriteInputTokens": 7, "cacheDetails": split})
    assert (bedrock.write, bedrock.write_long, bedrock.notes) == (7, 4, ())


def test_langchain_names_the_tier_in_its_keys():
    usage = cb.read_usage({"input_tokens": 10, "input_token_details": {"flex_cache_read": 4}})
    assert (usage.read, usage.service_tier) == (4, "flex")


def test_a_gemini_total_settles_whether_the_candidates_hold_the_thinking():
    counts = {"promptTokenCount": 100, "candidatesTokenCount": 50, "thoughtsTokenCount": 30}
    assert cb.read_usage(counts | {"totalTokenCount": 150}).output == 50
    assert cb.read_usage(counts | {"totalTokenCount": 180}).output == 80
    assert cb.read_usage(counts).output == 80


@pytest.mark.parametrize(
    ("model", "doubted"),
    [("anthropic/claude-sonnet-5", True), ("gpt-6-sol", False), ("us.amazon.nova-pro-v1:0", False)],
)
def test_a_write_without_a_lifetime_is_doubted_only_where_it_could_be_long(model, doubted):
    usage = CHAT | {"prompt_tokens_details": {"cache_write_tokens": 40}}
    assert bool(cb.read_usage({"model": model, "usage": usage}).notes) == doubted
