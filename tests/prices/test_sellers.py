"""Whose price applies: spellings, providers, regions, tiers and dates."""

import msgspec
import pytest
from pytest import approx

import cachebill as cb
from cachebill.prices.lookup import course_table
from cachebill.prices.modifiers import modifier
from cachebill.prices.price import PriceRow
from cachebill.providers.cache_rules import rules_of
from cachebill.providers.model_names import family

ON = "2026-10-01"


def dollars(model, provider=None, on=ON, **columns):
    counts = {"uncached": 100_000, "write": 0, "read": 0, "output": 0} | columns
    run = cb.make_run(model=[model], provider=provider, **counts)
    return cb.bill(run, on=on)["cost"].item()


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("azure/gpt-6-sol", "gpt-6-sol"),
        ("litellm_proxy/azure/gpt-6-sol", "gpt-6-sol"),
        ("bedrock/global.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
        ("vertex_ai/claude-sonnet-5@default", "claude-sonnet-5"),
        ("openrouter/anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"),
        ("gemini-3.1-pro-preview-customtools", "gemini-3.1-pro-preview"),
        ("projects/p/locations/global/publishers/google/models/gemini-2.5-pro", "gemini-2.5-pro"),
    ],
)
def test_one_spelling_finds_the_price_and_the_rules(name, model):
    assert cb.price_of(name, on=ON) == cb.price_of(model, on=ON)
    assert rules_of(name) == rules_of(model)


def test_a_version_is_not_taken_for_a_bedrock_suffix():
    assert family("deepseek-v3") != family("deepseek-v4")
    assert family("anthropic.claude-opus-4-6-v1") == "claude-opus-4-6"


@pytest.mark.parametrize(
    ("provider", "model"),
    [
        ("openai-codex", "gpt-5.2"),
        ("azure-openai-responses", "gpt-5.2"),
        ("azure.ai.openai", "gpt-5.2"),
        ("firstParty", "claude-sonnet-5"),
        ("google-vertex-anthropic", "claude-sonnet-5"),
        ("gcp.gemini", "gemini-2.5-pro"),
        ("vertex_ai_beta", "gemini-2.5-pro"),
        ("moonshot", "kimi-k2"),
        ("x_ai", "grok-4.3"),
    ],
)
def test_the_names_that_agents_log_are_known_providers(provider, model):
    assert cb.price_of(model, ON, provider) == cb.price_of(model, ON)


@pytest.mark.parametrize("provider", ["fireworks-ai", "fireworks_ai", None])
def test_a_reseller_has_its_own_price(provider):
    model = "accounts/fireworks/models/deepseek-v4-pro"
    assert dollars(model, provider, "2026-06-10", output=10_000) == approx(0.2088)


@pytest.mark.parametrize(
    ("model", "provider"),
    [
        ("gpt-5.2", "my-openai-proxy"),
        ("my-gateway/openai/gpt-5.2", None),
        ("deepseek-v4-pro", "openai"),
        ("deepseek-v4-pro", "azure"),
        ("claude-sonnet-5", "groq"),
    ],
)
def test_the_makers_price_stands_in_only_with_a_doubt(model, provider):
    price = cb.price_of(model, ON, provider)
    assert price.input == cb.price_of(model.rpartition("/")[2], ON).input
    assert "is not known" in price.doubt


def test_a_local_server_charges_nothing_by_the_token():
    assert dollars("deepseek-r1", "ollama") == dollars("lm_studio/qwen3-8b") == 0
    assert "hardware" in cb.price_of("deepseek-r1", provider="ollama").doubt
    with pytest.raises(cb.UnpricedError):
        cb.price_of("gpt-oss:120b-cloud", provider="ollama")


@pytest.mark.parametrize(
    ("model", "columns", "expected"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", {"geo": "regional"}, 0.33),
        ("claude-sonnet-4-5", {"geo": "regional"}, 0.33),
        ("us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0", {"geo": "us"}, 0.36),
        ("us-gov.anthropic.claude-sonnet-5", {}, 0.24),
        ("gpt-6-astra", {"geo": "eu"}, 1.10),
        ("gpt-6.1-sol", {"service_tier": "ultrafast"}, 1.20),
        ("gpt-6.2-sol", {"service_tier": "ultrafast"}, 0.60),
        ("gemini-2.5-pro", {"service_tier": "TRAFFIC_TYPE_UNSPECIFIED"}, 0.125),
        ("gemini-2.5-pro", {"service_tier": "ON_DEMAND_PRIORITY"}, 0.225),
        ("gemini-2.5-pro", {"service_tier": "batch", "read": 100_000}, 0.0625 + 0.0125),
    ],
)
def test_a_region_or_a_tier_is_paid_once(model, columns, expected):
    assert dollars(model, **columns) == approx(expected)


def test_a_tier_with_no_rate_names_the_way_out():
    with pytest.raises(cb.UnpricedError, match=r"assign\(service_tier="):
        modifier(cb.price_of("gemini-2.5-pro"), "service_tier", "provisioned_throughput")


@pytest.mark.parametrize(
    ("model", "on", "rate"),
    [
        ("deepseek-v4-pro", "2026-06-10T02:00Z", 0.435),  # before peak hours began
        ("deepseek-v4-pro", "2026-09-25T02:00Z", 1.32),  # a Friday
        ("deepseek-v4-pro", "2026-09-25T05:00Z", 0.66),
        ("deepseek-v4-pro", "2026-09-26T02:00Z", 0.66),  # a Saturday
        ("deepseek-v4-flash", "2026-08-25T02:00Z", 0.44),
    ],
)
def test_deepseek_has_peak_hours_on_weekdays(model, on, rate):
    assert cb.price_of(model, on).input == rate


@pytest.mark.parametrize("provider", [None, "vertex", "openrouter"])
def test_sonnet_5_5_reads_were_halved_on_7_october(provider):
    days = ("2026-10-06", "2026-10-07")
    assert [cb.price_of("claude-sonnet-5-5", day, provider).read for day in days] == [0.2, 0.1]


def test_published_cache_rules():
    models = ("gemini-2.5-flash", "gemini-2.5-pro", "MiniMax-M3", "grok-4.3")
    assert [rules_of(model).minimum for model in models] == [2048, 2048, 512, None]


def test_a_new_model_is_told_how_to_get_a_price():
    with pytest.raises(cb.UnpricedError, match="pip install --upgrade genai-prices"):
        cb.price_of("claude-sonnet-99")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": None}, "Pass the model's name"),
        ({"model": "gpt-5.2", "provider": 3}, "Pass a name"),
        ({"model": "gpt-5.2", "prices": {"gpt-5.2": 3}}, "Pass the path of a price table"),
    ],
)
def test_a_wrong_kind_of_argument_is_told_what_to_pass(arguments, message):
    with pytest.raises(TypeError, match=message):
        cb.price_of(**arguments)


def test_cards_and_rows_can_be_hashed_and_saved():
    for value in (cb.price_of("gpt-6-sol", provider="acme"), *course_table()):
        kind = PriceRow if isinstance(value, tuple) else cb.Price
        assert {msgspec.json.decode(msgspec.json.encode(value), type=kind)} == {value}
