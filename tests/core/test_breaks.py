import pandas as pd
import pytest

import cachebill as cb
from builders.runs import SONNET, START, K, pair, uncached


@pytest.mark.parametrize(
    ("left", "read", "is_break"),
    [
        (10 * K, 8976, False),
        (10 * K, 8975, True),
        (100 * K, 95 * K, False),
        (100 * K, 94_999, True),
    ],
)
def test_a_break_passes_both_thresholds(left, read, is_break):
    run = pair({"write": left}, read=read, write=left)
    assert len(cb.find_breaks(run)) == is_break
    assert cb.find_breaks(run, tokens=0, share=0)["lost"].tolist() == [left - read]


@pytest.mark.parametrize(
    ("run", "cause"),
    [
        (pair(minutes=6), "idle past the lifetime"),
        (pair({"write_long": 25 * K}, minutes=6), "unknown"),
        (pair({"write_long": 25 * K}, minutes=61), "idle past the lifetime"),
        (pair({"model": "gemini-3-flash"}, minutes=600), "unknown"),
        (pair(model="claude-opus-4-5", minutes=6), "model switch"),
        (pair(model=f"{SONNET}-20250929"), "unknown"),
        (pair(event="compaction", read=5 * K, write=3 * K), "compaction"),
        (pair(event="system rebuild"), "changed prefix"),
        (pair(event="memory write"), "unknown"),
        (pair(read=5 * K, write=17 * K), "changed prefix"),
        (pair(read=5 * K, write=21 * K), "unknown"),
        (pair(read=5 * K, write=21 * K, blocks=19), "unknown"),
        (pair(read=5 * K, write=21 * K, blocks=20), "lookback overflow"),
        (uncached([3 * K, 3100], model="claude-haiku-4-5"), "below the minimum"),
        (uncached([25 * K, 26 * K], model=SONNET), "caching never on"),
        (uncached([25 * K, 26 * K], model="gpt-5.2"), "unknown"),
        (pair().assign(time=pd.NaT, seconds=[0, 301]), "idle past the lifetime"),
        (pair().drop(columns="time"), "unknown"),
    ],
)
def test_the_cause_follows_the_evidence(run, cause):
    assert cb.find_breaks(run)["cause"].tolist() == [cause]


def test_reads_keep_the_lifetime_of_the_last_write():
    times = START + pd.to_timedelta([0, 30, 60], unit="min")
    columns = {"write": [25 * K, 0, 25 * K], "write_long": [25 * K, 0, 0], "read": [0, 25 * K, 0]}
    run = uncached([0, 0, 0], model=SONNET, time=times, **columns)
    assert cb.find_breaks(run)["cause"].tolist() == ["unknown"]


@pytest.mark.parametrize(
    ("run", "options", "dollars"),
    [
        (pair(), {}, 25 * (3.75 - 0.3)),
        (pair(write_long=26 * K), {}, 25 * (6 - 0.3)),
        (pair(write=0, uncached=26 * K), {}, 25 * (3 - 0.3)),
        (pair(read=5 * K, write=3 * K), {}, 3 * (3.75 - 0.3)),
        (pair(service_tier="batch"), {}, 25 * (3.75 - 0.3) / 2),
        (pair(), {"model": "claude-opus-4-5"}, 25 * (6.25 - 0.5)),
        (pair(), {"price": cb.Price(input=1, read=0, write=2, output=1)}, 25 * 2),
        (uncached([25 * K, 26 * K], model="gpt-6-sol", write=None), {}, 25 * (2.5 - 0.2)),
        (uncached([25 * K, 26 * K], model=SONNET, write=None), {}, 25 * (3 - 0.3)),
    ],
)
def test_extra_cost_is_what_was_paid_beyond_a_hit(run, options, dollars):
    for form in (run, cb.bill(run, **options)):
        assert cb.find_breaks(form, **options)["extra_cost"].item() == pytest.approx(dollars / K)


def test_extra_cost_is_missing_without_a_price():
    assert cb.find_breaks(pair({"model": "home-made"}))["extra_cost"].isna().tolist() == [True]


def test_extra_cost_is_at_the_prices_of_the_bill():
    billed = cb.bill(pair(), model="claude-opus-4-5")
    assert cb.find_breaks(billed)["extra_cost"].item() == pytest.approx(25 * (6.25 - 0.5) / K)


def test_a_break_costs_nothing_as_a_model_that_would_not_have_cached():
    run = pair({"write": 3 * K}, write=3100)
    assert cb.find_breaks(run, model="claude-haiku-4-5")["extra_cost"].item() == 0


def test_an_event_is_evidence_by_its_name_and_not_by_a_word_in_it():
    assert cb.find_breaks(pair(event="edited main.py"))["cause"].tolist() == ["unknown"]


def test_threads_are_judged_apart_and_the_index_is_kept():
    run = uncached([9 * K] * 3, thread=["a", "b", "a"]).set_axis(["x", "x", "y"])
    assert cb.find_breaks(run).index.tolist() == ["y"]


def test_unreported_reads_and_empty_runs_have_no_breaks():
    for run in (uncached([9 * K] * 2, read=None), pair().iloc[:0]):
        breaks = cb.find_breaks(run)
        assert breaks.empty
        assert list(breaks.columns[-4:]) == ["lost", "cause", "pattern", "extra_cost"]


def test_a_recorded_run_names_its_event():
    run = cb.recorded_run("memory-rebuilt")
    breaks = cb.find_breaks(run, tokens=100, model="claude-sonnet-5")
    rebuilt = breaks[breaks["event"] == "system rebuild"]
    assert rebuilt["cause"].tolist() == ["changed prefix"]
    assert rebuilt["extra_cost"].item() > 0


def test_a_simulated_run_that_idles():
    text = {"type": "text", "text": "word " * 5000, "cache_control": {"type": "ephemeral"}}
    body = {"messages": [{"role": "user", "content": [text]}]}
    run = cb.simulate([body] * 3, model="claude-sonnet-5", times=[0, 60, 600])
    assert cb.find_breaks(run)["cause"].to_dict() == {run.index[2]: "idle past the lifetime"}
