from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import cachebill as cb

OPUS = ("claude-opus-5-5", 10000, 50000, 40000)
WORKED = [  # model, uncached, read, write, the long part of it, output, extras, dollars
    (*OPUS, 0, 1000, {}, 0.27),
    (*OPUS, 0, 1000, {"speed": "fast"}, 0.54),
    (*OPUS, 0, 1000, {"service_tier": "batch"}, 0.135),
    (*OPUS, 0, 1000, {"geo": "us"}, 0.297),
    (*OPUS, 0, 1000, {"speed": "fast", "geo": "us"}, 0.594),
    (*OPUS, 40000, 1000, {}, 0.39),
    (*OPUS, 0, 1000, {"searches": 3}, 0.30),
    (*OPUS, 0, 1000, {"searches": 3, "service_tier": "batch"}, 0.165),
    (*OPUS, 0, 1000, {"service_tier": "priority"}, 0.27),
    ("claude-haiku-5-5", 1000, 99000, 0, 0, 1000, {}, 0.00159),
    ("claude-haiku-5-5", 1001, 99000, 0, 0, 1000, {}, 0.0079505),
    ("claude-sonnet-5", 0, 1296, 447, 0, 28, {}, 0.0016567),
    ("claude-sonnet-4-5", 50001, 150000, 0, 0, 1000, {}, 0.412506),
    ("gpt-6-sol", 1000, 4000, 7000, 4000, 500, {}, 0.0353),
    ("gpt-6-sol", 72000, 200000, 0, 0, 1000, {}, 0.194),
    ("gpt-6-sol", 72000, 200000, 0, 0, 1000, {"service_tier": "priority"}, 0.388),
    ("gpt-6-sol", 72000, 200000, 0, 0, 1000, {"service_tier": "flex"}, 0.097),
    ("gpt-6-sol", 72001, 200000, 0, 0, 1000, {}, 0.383004),
    ("gemini-3-pro-preview", 50000, 150000, 0, 0, 1000, {}, 0.142),
    ("gemini-3-pro-preview", 50001, 150000, 0, 0, 1000, {}, 0.278004),
    ("gemini-3-flash-preview", 2500, 8000, 0, 0, 1000, {}, 0.00465),
    ("gemini-3-flash-preview", 2500, 8000, 0, 0, 1000, {"service_tier": "batch"}, 0.002525),
    ("gemini-3-flash-preview", 2500, 8000, 0, 0, 1000, {"service_tier": "priority"}, 0.00837),
]


@pytest.mark.parametrize("case", WORKED)
def test_worked_cases(case):
    model, uncached, read, write, write_long, output, extras, expected = case
    usage = cb.Usage(uncached, write, read, output, write_long, model=model, **extras)
    # In March the library supplies most of these models; later, the course's table does.
    for on in ["2026-03-01"] + ["2027-01-04"] * (model != "claude-sonnet-4-5"):
        assert cb.cost(usage, cb.price_of(model, on=on)).total == approx(expected, rel=1e-12)
        assert cb.bill(cb.run_of([usage]), on=on)["cost"].item() == approx(expected, rel=1e-12)


def test_the_published_nine_turn_run():
    run = cb.make_run(uncached=[15921 - 13497], read=13497, output=528)
    totals = cb.totals(cb.bill(run, model="claude-sonnet-5", on="2026-09-26"))
    assert totals[["cost", "no_cache_cost"]].round(4).tolist() == [0.0140, 0.0371]
    assert totals[["ratio", "output_share"]].round(2).tolist() == [2.64, 0.38]


count = st.integers(0, 400_000)
usages = st.builds(
    lambda u, short, long, r, o: cb.Usage(u, short + long, r, o, long, model="gpt-6-sol"),
    *[count] * 5,
)


@given(st.lists(usages, min_size=1, max_size=8))
def test_a_bill_is_the_cost_of_each_request(requests):
    price = cb.price_of("gpt-6-sol", on="2026-09-26")
    billed = cb.bill(cb.run_of(requests), on="2026-09-26")
    assert billed["cost"].tolist() == approx([cb.cost(one, price).total for one in requests])
    parts = billed[[f"{bucket}_cost" for bucket in cb.BUCKETS]]
    assert (parts >= 0).all().all()
    assert parts.sum(axis=1).tolist() == approx(billed["cost"].tolist())


@given(st.lists(usages, min_size=1, max_size=8), st.sampled_from(list(cb.snapshots().index)))
def test_another_model_keeps_each_prompt_whole_and_the_run_untouched(requests, model):
    run = cb.run_of(requests)
    before = run.copy()
    billed = cb.bill(run, model=model, on="2027-01-04")
    assert billed[["uncached", "write", "read"]].sum(axis=1).tolist() == [
        u.prompt for u in requests
    ]
    assert billed["cost"].notna().all()
    pd.testing.assert_frame_equal(run, before)


LOCAL = cb.make_run(model="local", uncached=[1000, 200, 300], read=[0, 1030, 1230], output=30)


def test_unreported_writes_are_inferred_only_where_they_cost_extra():
    claude = cb.bill(LOCAL, model="claude-sonnet-5", minimum=False)
    assert claude["write"].tolist() == [1000, 200, 300]
    assert claude["inferred"].all()
    gpt = cb.bill(LOCAL, model="gpt-5.2", minimum=False)
    assert gpt[["write", "write_cost"]].isna().all().all()
    assert not gpt["inferred"].any()


def test_nothing_is_inferred_when_reads_are_unreported_too():
    billed = cb.bill(cb.make_run(uncached=[10_000], output=0), model="claude-sonnet-5")
    assert billed["cost"].item() == approx(0.02)
    assert pd.isna(cb.totals(billed)["hit_rate"])


def test_the_minimum_applies_to_another_model():
    sonnet = cb.bill(LOCAL, model="claude-sonnet-5")
    # Turn 1 stored nothing, so turn 2 cannot read although it would read over 1,024 tokens.
    assert sonnet[["uncached", "write", "read"]].values.tolist() == [
        [1000, 0, 0],
        [0, 1230, 0],
        [0, 300, 1230],
    ]
    assert cb.bill(LOCAL, model="claude-haiku-4-5")["uncached"].tolist() == [1000, 1230, 1530]


def test_reported_counts_are_facts_on_their_own_model():
    run = cb.make_run(model=["claude-haiku-4-5-20251001"], uncached=1, write=20, read=300, output=0)
    for billed in (cb.bill(run), cb.bill(run, model="claude-haiku-4-5")):
        assert billed[["write", "read", "inferred"]].values.tolist() == [[20, 300, False]]


def test_each_request_is_billed_on_its_own_date_and_hour():
    days = cb.make_run(model="gpt-5.6-terra", uncached=100_000, time=["2026-07-29", "2026-10-01"])
    assert cb.bill(days)["cost"].tolist() == approx([0.25, 0.20])
    assert cb.bill(days)["price_row"].str.contains("prices.csv").tolist() == [False, True]
    times = ["2026-12-01T02:00Z", "2026-12-01T20:00Z"]
    peak, calm = cb.bill(cb.make_run(model="deepseek-v4-flash", uncached=1000, time=times))["cost"]
    assert peak == approx(2 * calm)


@pytest.mark.parametrize(
    ("columns", "reason"),
    [
        ({"model": None}, "names no model"),
        ({"model": "claude-haiku-4-5", "speed": "fast"}, "speed 'fast'"),
        ({"model": "minimax-m2.1", "write": 5, "write_long": 5}, "long-lifetime"),
        ({"model": "claude-2", "read": 5}, "cache reads"),
        ({"model": "glm-4.7", "searches": 1}, "searches"),
    ],
)
def test_an_unknown_rate_is_never_a_guess(columns, reason):
    billed = cb.bill(cb.make_run(uncached=[100], **columns))
    assert billed[["cost", "uncached_cost"]].isna().all().all()
    assert reason in billed["unpriced"].item()
    assert pd.isna(cb.totals(billed)["cost"])


def test_cost_refuses_an_unknown_rate_and_notes_a_lower_bound():
    with pytest.raises(cb.UnpricedError, match="searches"):
        cb.cost(cb.Usage(1, searches=1), cb.price_of("glm-4.7"))
    assert (
        "lower bound" in cb.cost(cb.Usage(5, None, 0, 1), cb.price_of("claude-sonnet-5")).notes[0]
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"uncached": [1, -2]}, "Row 1: uncached is -2"),
        ({"uncached": [1.5]}, "whole number"),
        ({"uncached": ["many"]}, "column uncached"),
        ({"input": [1]}, "needs the column uncached"),
        ({"uncached": [1], "write": 1, "write_long": 2}, "write_long exceeds"),
    ],
)
def test_bad_runs_are_named(columns, message):
    with pytest.raises(ValueError, match=message):
        cb.bill(pd.DataFrame(columns), model="gpt-5.2")


def test_an_empty_run_has_an_empty_bill():
    assert cb.bill(cb.run_of([]), model="claude-sonnet-5").empty
    assert cb.find_breaks(cb.run_of([])).empty


def test_no_writes_are_invented():
    automatic = cb.Usage(50_000, None, 50_000, 1_000, model="MiniMax-M2.1")
    assert cb.bill(cb.run_of([automatic]))["cost"].item() == approx(0.0177)
    never_reads = cb.make_run(model="claude-sonnet-5", uncached=[50_000] * 2, read=0, output=0)
    assert cb.bill(never_reads)["cost"].sum() == approx(0.20)
    assert cb.bill(never_reads)["inferred"].all()


def test_one_vendors_options_are_not_bought_at_another():
    run = cb.make_run(
        model="claude-sonnet-5", uncached=[0], write=40_000, write_long=40_000, read=0
    )
    run["service_tier"] = "priority"
    assert cb.bill(run, model="gpt-6-sol")["cost"].item() == approx(0.10)
    assert cb.bill(run, model="claude-opus-5-5")["cost"].item() == approx(0.32)
    assert cb.bill(run.assign(service_tier="batch"), model="gpt-6-sol")["cost"].item() == approx(
        0.05
    )


def test_a_response_is_billed_on_the_day_it_was_made():
    response = {
        "model": "gpt-5.6-terra",
        "created": 1783500000,
        "usage": {"prompt_tokens": 100_000},
    }
    assert cb.bill(cb.run_of([response]))["cost"].item() == approx(0.25)


def test_openai_searches_are_counted_from_the_output():
    calls = [{"type": "web_search_call", "action": {"type": t}} for t in ("search", "open_page")]
    usage = cb.read_usage({"output": calls * 3, "usage": {"input_tokens": 0, "output_tokens": 0}})
    assert cb.cost(usage, cb.price_of("gpt-5.2")).total == approx(0.03)


def test_simulated_bodies_are_billed_as_the_model_they_name():
    body = {"model": "claude-opus-5-5", "messages": [{"role": "user", "content": "hello"}]}
    assert cb.bill(cb.simulate([body], prompt_tokens=[1_000]))["cost"].item() == approx(0.004)


def test_cost_and_bill_each_say_how_they_treat_unreported_writes():
    usage = cb.Usage(100_000, None, 0, 100, model="claude-sonnet-5")
    one, billed = cb.cost(usage, cb.price_of(usage.model)), cb.bill(cb.run_of([usage]))
    assert (one.total, billed["cost"].item()) == approx((0.201, 0.251))
    assert "`bill` infers the writes" in repr(one)
    assert billed[["write", "inferred"]].values.tolist() == [[100_000, True]]


VOICE = cb.Price(
    input=2,
    read=1,
    write=2,
    output=10,
    audio_input=30,
    audio_read=3,
    audio_output=60,
    image_output=40,
)


def test_audio_and_pictures_pay_their_own_rates():
    parts = {"audio_input": 400, "audio_read": 100, "audio_output": 200, "image_output": 300}
    usage = cb.Usage(1000, 0, 500, 600, **parts)
    output = 100 * 10 + 200 * 60 + 300 * 40
    expected = (600 * 2 + 400 * 30 + 400 * 1 + 100 * 3 + output) / 1e6
    billed = cb.bill(cb.run_of([usage]), price=VOICE)
    assert cb.cost(usage, VOICE).total == approx(expected) == billed["cost"].item()
    assert billed["no_cache_cost"].item() == approx((1000 * 2 + 500 * 30 + output) / 1e6)


def test_audio_without_a_rate_is_unpriced_and_not_billed_as_text():
    text_only = cb.Price(input=2, read=1, write=2, output=10)
    usage = cb.Usage(1000, 0, 0, 0, audio_input=400)
    with pytest.raises(cb.UnpricedError, match="audio input"):
        cb.cost(usage, text_only)
    billed = cb.bill(cb.run_of([usage, cb.Usage(1000, 0, 0, 0)]), price=text_only)
    assert billed["cost"].isna().tolist() == [True, False]
    assert "audio input" in billed["unpriced"][0]


def test_a_doubt_about_a_request_or_its_price_reaches_the_run_and_the_totals():
    run = cb.run_of([cb.Usage(5, 0, 0, 1, notes=("One.", "Two.")), cb.Usage(5, 0, 0, 1)])
    assert run["doubt"].dropna().tolist() == ["One.\nTwo."]
    assert cb.totals(run, price=VOICE)["doubted_requests"] == 1
    assert cb.totals(run, price=replace(VOICE, doubt="A guess."))["doubted_requests"] == 2


def test_a_call_with_no_model_is_billed_at_its_logged_cost_and_says_so():
    run = cb.make_run(uncached=[100, 100], output=5, reported_cost=[0.25, None])
    figures = cb.totals(run)[["cost", "unpriced_requests", "doubted_requests"]]
    assert figures.tolist() == [0.25, 1, 1]
    assert cb.totals(run, price=VOICE)["cost"] == approx(2 * (100 * 2 + 5 * 10) / 1e6)


def test_a_row_that_sums_many_requests_gets_no_long_context_tier():
    run = cb.make_run(model="gemini-3-pro", uncached=[1_000_000] * 2, summed=[True, False])
    assert cb.bill(run, on="2025-12-28")["cost"].tolist() == approx([2, 4])
