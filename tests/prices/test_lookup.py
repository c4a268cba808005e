"""The price that a name and a date find."""

from dataclasses import replace

import pytest

import cachebill as cb
from builders.price_sheet import rates
from cachebill.files.times import moment
from cachebill.prices import library as catalogue
from cachebill.prices import lookup as prices
from cachebill.prices.price import MEDIA_RATES

SNAPSHOTS = {
    "2026-09-26": {
        "Claude Fable 5.1": (10, 0.25, 12.5, 20, 50, 512),
        "Claude Opus 5.5": (4, 0.2, 5, 8, 20, 512),
        "Claude Sonnet 5": (2, 0.2, 2.5, 4, 10, 1024),
        "Claude Haiku 4.5": (1, 0.1, 1.25, 2, 5, 4096),
        "gpt-6-sol": (2, 0.2, 2.5, 5, 10, 1024),
        "gpt-5.6-terra": (2, 0.2, 2.5, 5, 12, 1024),
    },
    "2025-12-28": {
        "Claude Sonnet 4.5": (3, 0.3, 3.75, 6, 15, 1024),
        "Claude Opus 4.5": (5, 0.5, 6.25, 10, 25, 4096),
        "GPT-5.2": (1.75, 0.175, 1.75, None, 14, 1024),
        "Gemini 3 Flash": (0.5, 0.05, 0.5, None, 3, 1024),
        "Gemini 3 Pro": (2, 0.2, 2, None, 12, 4096),
        "Kimi K2": (0.6, 0.15, 0.6, None, 2.5, None),
        "GLM-4.7": (0.6, 0.11, 0.6, None, 2.2, None),
        "MiniMax M2.1": (0.3, 0.03, 0.375, None, 1.2, 512),
    },
}


def test_snapshots():
    for on, models in SNAPSHOTS.items():
        for model, expected in models.items():
            price = cb.price_of(model, on=on)
            assert (*rates(price), price.minimum) == expected
            assert price.row.startswith("prices.csv") and price.source
    assert 100_000 / 1e6 * 2 * cb.price_of("gemini-3-pro").storage == pytest.approx(0.90)


def test_the_snapshots_differ_from_the_library_only_where_known():
    differences = set()
    for row in prices.course_table():
        ours = row.price
        theirs = catalogue.look_up(ours.model, ours.provider, moment(row.start))
        for name in (
            "input",
            "read",
            "write",
            "write_long",
            "output",
            "tiers",
            "search",
            *MEDIA_RATES,
        ):
            if getattr(ours, name) != getattr(theirs, name):
                differences.add((ours.model, str(row.start), name))
    assert differences == {
        ("claude-sonnet-5-5", "2026-09-28", "read"),  # the library has only the later rate
        ("claude-sonnet-4-5", "2026-05-01", "tiers"),  # the library keeps a tier that ended
        ("gemini-3-flash-preview", "2025-12-28", "search"),  # it starts this fee on 2026-01-05
        ("gemini-3-pro-preview", "2025-12-28", "search"),
    }


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("claude-opus-5-5[1m]", "claude-opus-5-5"),
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
        ("claude-haiku-4-5@20251001", "claude-haiku-4-5"),
        ("anthropic/claude-4.5-sonnet-20250929", "claude-sonnet-4-5"),
        ("models/gemini-3-flash-preview", "gemini-3-flash-preview"),
        ("claude-sonnet-4-20250514", "claude-sonnet-4-0"),
        ("claude-3-5-haiku-20241022", "claude-3-5-haiku-latest"),
        ("claude-sonnet-4-6[1m]", "claude-sonnet-4-6"),
        ("gpt-5-2025-08-07", "gpt-5"),
        ("gpt-5.3-codex", "gpt-5.3-codex"),
        ("kimi-k2", "kimi-k2-0905-preview"),
    ],
)
def test_spellings(name, model):
    assert cb.price_of(name).model == model
    assert cb.price_of(name, on="2025-06-01").model == model


@pytest.mark.parametrize(
    "name", ["claude-haiku-4-5-typo", "claude-sonnet-4-6-mini", "qwen3-8b", ""]
)
def test_look_alikes_are_unpriced(name):
    with pytest.raises(cb.UnpricedError, match="No price"):
        cb.price_of(name)


def test_providers():
    assert cb.price_of("glm-4.7", on="2025-12-01").input == 0.6  # not the price in yuan
    assert cb.price_of("us.anthropic.claude-sonnet-4-5-20250929-v1:0").input == 3.3
    assert cb.price_of("global.anthropic.claude-sonnet-4-5-20250929-v1:0").input == 3
    assert cb.price_of("claude-sonnet-5", provider="some-gateway").input == 2
    assert not cb.price_of("claude-sonnet-4-5", on="2026-05-01", provider="anthropic").tiers


def test_bad_arguments():
    with pytest.raises(ValueError, match="not a date"):
        cb.price_of("gpt-5.2", on="soon")
    with pytest.raises(ValueError, match="read price"):
        replace(cb.price_of("gpt-5.2"), read=-1)


@pytest.mark.parametrize(
    "name",
    [
        "zai/glm-4.7",
        "z-ai/glm-4.7",
        "moonshot/kimi-k2",
        "vertex_ai/claude-sonnet-4-5",
        "openrouter/anthropic/claude-sonnet-4.5",
        "my-gateway/openai/gpt-5.2",
    ],
)
def test_a_gateways_prefix_does_not_lead_to_a_wrong_card(name):
    makers = cb.price_of(name.rpartition("/")[2], on="2026-10-01")
    assert replace(cb.price_of(name, on="2026-10-01"), doubt="") == makers


def test_a_prefix_can_name_a_reseller():
    assert cb.price_of("bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0").input == 3.3
    assert cb.price_of("groq/openai/gpt-oss-120b").provider == "groq"
    assert cb.price_of("openrouter/z-ai/glm-4.7").provider != "zhipuai"
