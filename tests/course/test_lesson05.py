"""What lesson 05 says that one will find."""

import pytest

import cachebill as cb
from builders.panels import bars_of, names_of, number, panel_of, whole_range


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("05")
    assert number(at(output=0)["Opus ÷ Sonnet"]) < 1.5
    small = at(output=0, first=2000, step=0)
    assert small["claude-haiku-4-5"] > max(3 * small["claude-sonnet-5"], small["claude-opus-5-5"])
    under, over = (at(output=0, first=size, step=0)["claude-haiku-4-5"] for size in (4000, 4500))
    assert over < under / 5


# Input, write, read, output and the minimum, from the providers' price pages.
PRICES = {
    "claude-opus-5-5": (4, 5, 0.2, 20, 512),
    "claude-sonnet-5": (2, 2.5, 0.2, 10, 1024),
    "claude-haiku-4-5": (1, 1.25, 0.1, 5, 4096),
    "gpt-5.2": (1.75, 1.75, 0.175, 14, 1024),
    "kimi-k2": (0.6, 0.6, 0.15, 2.5, 0),
    "glm-4.7": (0.6, 0.6, 0.11, 2.2, 0),
}


def turn_by_turn(model, turns, first, step, output):
    plain, write, read, reply, minimum = PRICES[model]
    total = stored = 0
    for size in (first + step * n for n in range(turns)):
        total += output * reply
        if size < minimum:
            total += size * plain
        else:
            total += stored * read + (size - stored) * write
            stored = size
    return total / 1e6


def test_each_bar_is_tokens_times_prices_and_each_minimum_that_applies_is_named():
    for settings, panel in whole_range("05"):
        right = {model: turn_by_turn(model, **settings) for model in PRICES}
        assert {model: bar[0] for model, bar in bars_of(panel).items()} == pytest.approx(right)
        assert panel.totals["Cheapest"] == min(right, key=right.get)
        for model, (*_, minimum) in PRICES.items():
            named = any(f"Minimum length of {model}" in rule for rule in panel.rules)
            assert named == (settings["first"] < minimum)


def test_haiku_is_cached_from_exactly_its_minimum():
    under, at = (panel_of("05")(output=0, first=size, step=0) for size in (4095, 4096))
    assert at["claude-haiku-4-5"] < under["claude-haiku-4-5"] / 5


@pytest.mark.parametrize(
    ("model", "rules", "dollars"),
    [
        ("claude-sonnet-4-5", {}, 2.025525),
        ("gpt-5.2", {}, 1.1080146),
        ("kimi-k2", {}, 0.7839),
        ("glm-4.7", {}, 0.60358),
        ("minimax-m2.1", {"style": "breakpoints"}, 0.2025525),
        ("minimax-m2.1", {}, 0.18909),
    ],
)
def test_the_input_of_the_50_turn_task(model, rules, dollars):
    billed = cb.bill(cb.simulate(names_of("05")["task"], model, **rules), on="2025-12-28")
    assert (billed["cost"] - billed["output_cost"]).sum() == pytest.approx(dollars)


@pytest.mark.parametrize(
    ("model", "largest"),
    [
        ("claude-sonnet-5", "read"),
        ("claude-opus-4-5", "read"),
        ("claude-opus-5-5", "output"),
        ("claude-fable-5-1", "output"),
        ("claude-fable-5-2", "output"),
    ],
)
def test_the_largest_bucket(model, largest):
    billed = cb.bill(cb.simulate(names_of("05")["task"], model), on="2027-01-04")
    assert max(cb.BUCKETS, key=lambda bucket: billed[f"{bucket}_cost"].sum()) == largest


@pytest.mark.parametrize(
    ("model", "share"),
    [
        ("claude-sonnet-5", 0.5),
        ("gemini-3.1-flash-lite", 0.5),
        ("gemini-3.8-flash", 0.5),
        ("gemini-3-pro", 1),
    ],
)
def test_which_models_discount_a_read_in_a_batch(model, share):
    card = cb.price_of(model, on="2027-01-04")
    plain, batch = (
        cb.cost(cb.Usage(0, 0, 10_000, 0, service_tier=tier), card).total
        for tier in ("standard", "batch")
    )
    assert batch == pytest.approx(share * plain)
