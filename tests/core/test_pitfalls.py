"""Faults that other billing tools have shipped, each through both `cost` and `bill`."""

import pytest
from pytest import approx

import cachebill as cb

K = 1000
MODEL, ON = "claude-sonnet-4-5", "2026-03-01"


def dollars(body, **options):
    usage = cb.read_usage(body, **options)
    one = cb.cost(usage, cb.price_of(MODEL, on=ON))
    run = cb.run_of([usage])
    billed = cb.bill(run.assign(model=run["model"].fillna(MODEL)), on=ON)
    if usage.write is None and billed["write"].sum():  # only a run infers writes, and both say so
        assert billed["inferred"].any() and "lower bound" in " ".join(one.notes)
        assert billed["cost"].sum() > one.total
    else:
        assert billed["cost"].sum() == approx(one.total)
    return one.total


def split(short, long):
    return {"ephemeral_5m_input_tokens": short, "ephemeral_1h_input_tokens": long}


def passes(*entries):
    return {"input_tokens": entries[-1]["input_tokens"], "iterations": list(entries)}


PROMPT = {"prompt_tokens": 100 * K}
INPUT = {"input_tokens": 100 * K}
WRITE = {"input_tokens": 0, "cache_creation_input_tokens": 100 * K}
CASES = {
    "cached inside the total": (
        PROMPT | {"prompt_tokens_details": {"cached_tokens": 80 * K}},
        0.084,
    ),
    "cached outside the count": ({"inputTokens": 20 * K, "cacheReadInputTokens": 80 * K}, 0.084),
    "mixed conventions": (PROMPT | {"cache_creation_input_tokens": 80 * K}, 0.36),
    "nested write": (PROMPT | {"prompt_tokens_details": {"cache_write_tokens": 80 * K}}, 0.36),
    "own field name": (PROMPT | {"prompt_cache_hit_tokens": 80 * K}, 0.084),
    "empty split": (WRITE | {"cache_creation": split(0, 0)}, 0.375),
    "compaction pass": (
        passes({"type": "compaction", **INPUT}, {"type": "message", "input_tokens": 50 * K}),
        0.45,
    ),
    "second model": (
        passes(
            {"type": "message", **INPUT},
            {"type": "advisor_message", "model": "claude-opus-4-5", **INPUT},
        ),
        0.80,
    ),
    "long writes": (WRITE | {"cache_creation": split(40 * K, 60 * K)}, 0.51),
    "whole request repriced": ({"input_tokens": 300 * K}, 1.80),
    "threshold on the prompt": (
        {"input_tokens": 10 * K, "cache_read_input_tokens": 200 * K},
        0.18,
    ),
    "not above it": ({"input_tokens": 10 * K, "cache_read_input_tokens": 190 * K}, 0.087),
    "batch": (INPUT | {"service_tier": "batch"}, 0.15),
    "batch and cache": (
        {"input_tokens": 0, "cache_read_input_tokens": 100 * K, "service_tier": "batch"},
        0.015,
    ),
    "residency": (INPUT | {"inference_geo": "us"}, 0.33),
    "searches": (INPUT | {"server_tool_use": {"web_search_requests": 3}}, 0.33),
}


@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_dollars(body, expected):
    assert dollars(body) == approx(expected)


def test_stream_counts_are_running_totals():
    start = {
        "input_tokens": 5,
        "cache_read_input_tokens": 80 * K,
        "output_tokens": 1,
        "speed": "fast",
    }
    end = {"input_tokens": None, "cache_read_input_tokens": 80 * K, "output_tokens": 200}
    usage = cb.read_usage(
        [
            {"type": "message_start", "message": {"usage": start}},
            {"type": "content_block_delta", "delta": {"text": "hi"}},
            {"type": "message_delta", "usage": end},
        ]
    )
    assert (usage.uncached, usage.read, usage.output, usage.speed) == (5, 80 * K, 200, "fast")


def test_reasoning_inside_output():
    usage = PROMPT | {
        "completion_tokens": 1000,
        "completion_tokens_details": {"reasoning_tokens": 600},
    }
    assert cb.read_usage({"model": "gpt-5.2", "usage": usage}).output == 1000
    assert cb.read_usage(usage | {"total_tokens": 101 * K}).output == 1000


def test_thinking_outside_output():
    usage = {"promptTokenCount": K, "candidatesTokenCount": 400, "thoughtsTokenCount": 600}
    assert cb.read_usage(usage | {"totalTokenCount": 2 * K}).output == 1000


def test_a_near_name_is_unpriced(tmp_path):
    table = tmp_path / "mine.csv"
    table.write_text("model,input,read,write,output\nacme-5,3,0.3,3.75,15\n", encoding="utf-8")
    billed = cb.bill(cb.make_run(model=["acme-5", "acme-5-mini"], uncached=100 * K), prices=table)
    assert billed["uncached"].sum() == 200 * K
    assert billed["cost"].isna().tolist() == [False, True]
    assert "Close names: acme-5" in billed["unpriced"][1]
    assert cb.totals(billed)[["cost", "unpriced_requests"]].tolist() == approx([0.30, 1])


@pytest.mark.parametrize(("own_key", "expected"), [(False, 0.30), (True, 0.60)])
def test_reported_costs_add_only_with_an_own_key(own_key, expected):
    costs = {"cost": 0.30, "cost_details": {"upstream_inference_cost": 0.30}, "is_byok": own_key}
    assert cb.read_usage(PROMPT | costs).reported_cost == approx(expected)


@pytest.mark.parametrize(("category", "expected"), [("cyber", 0), (None, 0), ("bio", 0.30)])
def test_most_refusals_before_output_are_free(category, expected):
    refusal = {"stop_reason": "refusal", "stop_details": {"category": category}}
    assert dollars(refusal | {"usage": INPUT | {"output_tokens": 0}}) == approx(expected)
    attempts = passes(
        {"type": "message", "model": MODEL, **INPUT, "output_tokens": 0},
        {"type": "fallback_message", "model": "claude-opus-4-5", **INPUT},
    )
    content = [{"type": "fallback", "trigger": {"category": category}}]
    assert dollars({"content": content, "usage": attempts}) == approx(0.50 + expected)
