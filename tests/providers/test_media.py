"""Audio and generated pictures: their counts, and their rates."""

import json

import pytest

import cachebill as cb


def media(usage):
    return usage.audio_input, usage.audio_read, usage.audio_output, usage.image_output


def shares(key="tokenCount", **counts):
    return [{"modality": modality, key: count} for modality, count in counts.items()]


SNAKE = {"input_tokens": 100, "output_tokens": 50}
CHAT = {"prompt_tokens": 100, "completion_tokens": 50}
GEMINI = {
    "promptTokenCount": 100,
    "cachedContentTokenCount": 40,
    "candidatesTokenCount": 50,
    "promptTokensDetails": shares(TEXT=70, AUDIO=30),
    "cacheTokensDetails": shares(TEXT=30, AUDIO=10),
    "candidatesTokensDetails": shares(AUDIO=5, IMAGE=7),
}
CASES = {
    "gemini": (GEMINI, (20, 10, 5, 7)),
    "gemini, no audio cached": (GEMINI | {"cacheTokensDetails": shares(TEXT=40)}, (30, 0, 5, 7)),
    "gemini's SDK, live": (
        {
            "prompt_token_count": 100,
            "response_token_count": 50,
            "prompt_tokens_details": shares("token_count", AUDIO=30),
            "response_tokens_details": shares("token_count", AUDIO=5),
        },
        (30, 0, 5, 0),
    ),
    "interactions": (
        {
            "total_input_tokens": 100,
            "total_cached_tokens": 40,
            "total_output_tokens": 50,
            "input_tokens_by_modality": shares("tokens", audio=30),
            "cached_tokens_by_modality": shares("tokens", audio=10),
            "output_tokens_by_modality": shares("tokens", audio=5, image=7),
        },
        (20, 10, 5, 7),
    ),
    "chat": (
        CHAT
        | {
            "prompt_tokens_details": {"audio_tokens": 30},
            "completion_tokens_details": {"audio_tokens": 5, "image_tokens": 7},
        },
        (30, 0, 5, 7),
    ),
    "realtime": (
        SNAKE
        | {
            "input_token_details": {
                "cached_tokens": 40,
                "audio_tokens": 30,
                "cached_tokens_details": {"audio_tokens": 10},
            },
            "output_token_details": {"audio_tokens": 5},
        },
        (20, 10, 5, 0),
    ),
    "langchain": (
        SNAKE | {"input_token_details": {"audio": 30}, "output_token_details": {"audio": 5}},
        (30, 0, 5, 0),
    ),
    "ai-sdk-6": (
        {
            "inputTokens": 100,
            "outputTokens": 50,
            "inputTokenDetails": {"cacheReadTokens": 40},
            "raw": GEMINI,
        },
        (20, 10, 5, 7),
    ),
    "opentelemetry": (
        {
            "gen_ai.usage.input_tokens": 100,
            "gen_ai.usage.output_tokens": 50,
            "gen_ai.usage.cache_read.input_tokens": 40,
            "gen_ai.usage.audio.input_tokens": 30,
            "gen_ai.usage.audio.cache_read.input_tokens": 10,
            "gen_ai.usage.audio.output_tokens": 5,
            "gen_ai.usage.image.output_tokens": 7,
        },
        (20, 10, 5, 7),
    ),
}


@pytest.mark.parametrize(("body", "expected"), CASES.values(), ids=CASES)
def test_each_dialect_gives_its_audio_and_pictures(body, expected):
    usage = cb.read_usage(body)
    assert (media(usage), usage.prompt, usage.output, usage.notes) == (expected, 100, 50, ())


def test_audio_whose_cached_share_is_not_stated_is_doubted():
    usage = cb.read_usage(
        CHAT | {"prompt_tokens_details": {"audio_tokens": 70, "cached_tokens": 40}}
    )
    assert media(usage) == (60, 10, 0, 0)
    assert "cached share" in usage.notes[0]


def test_more_audio_than_prompt_is_doubted():
    usage = cb.read_usage(CHAT | {"prompt_tokens_details": {"audio_tokens": 375}})
    assert (media(usage), len(usage.notes)) == ((0, 0, 0, 0), 1)


def test_real_responses_with_audio_or_pictures(shared):
    lines = (shared / "responses/usage.jsonl").read_text("utf-8").splitlines()
    usages = [cb.read_usage(row["body"]) for row in map(json.loads, lines)]
    assert sorted(media(usage) for usage in usages if any(media(usage))) == [
        (0, 0, 0, 1120),
        (0, 0, 0, 1120),
        (321 - 285, 285, 0, 0),
        (1917 - 1881, 1881, 0, 0),
        (321 - 284, 284, 0, 0),
        (44, 0, 0, 0),
        (150, 0, 0, 0),
    ]
    assert not any(usage.notes for usage in usages if any(media(usage)))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("gpt-audio", (32, None, 64, None)),
        ("gemini-3-flash-preview", (1, 0.1, None, None)),
        ("gemini-2.5-pro", (1.25, 0.125, None, None)),  # audio at the rate of text
        ("gemini-2.5-flash-image", (0.3, None, None, 30)),
        ("openrouter/google/gemini-2.5-flash", (1, 0.1, None, None)),
        ("claude-sonnet-5", (None, None, None, None)),
    ],
)
def test_a_card_has_the_rates_that_its_provider_lists(model, expected):
    assert media(cb.price_of(model, on="2026-09-26")) == expected


def test_a_card_names_the_rates_that_a_bill_cannot_apply():
    assert "requests_kcount" in cb.price_of("sonar", provider="perplexity").doubt
    assert not cb.price_of("gpt-5.1").doubt


def test_audio_and_pictures_are_billed_at_their_own_rates():
    speech = {
        "prompt_tokens": 10_000,
        "completion_tokens": 10_000,
        "prompt_tokens_details": {"audio_tokens": 10_000},
        "completion_tokens_details": {"audio_tokens": 10_000},
    }
    picture = {
        "promptTokenCount": 0,
        "candidatesTokenCount": 1290,
        "candidatesTokensDetails": shares(IMAGE=1290),
    }
    run = cb.run_of([speech, picture, speech])
    billed = cb.bill(run.assign(model=["gpt-audio", "gemini-2.5-flash-image", "gpt-5.2"]))
    assert billed["cost"][:2].tolist() == pytest.approx([0.96, 0.0387])
    assert "no rate for audio" in billed["unpriced"][2]
