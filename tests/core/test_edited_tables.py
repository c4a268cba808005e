"""Known figures for runs that were sorted, billed twice, edited or joined."""

import pandas as pd
import pytest
from pytest import approx

import cachebill as cb
from builders.runs import START, K, pair, uncached


@pytest.fixture(scope="module")
def sample():
    return cb.read_logs(cb.sample_logs())


def test_the_sample_has_the_same_breaks_newest_first(sample):
    breaks = cb.find_breaks(sample.sort_values("time", ascending=False))
    assert (len(breaks), round(breaks["extra_cost"].sum(), 2)) == (122, 25.97)


def test_a_tier_added_after_billing_halves_the_summary(sample):
    summary = cb.summary(cb.bill(sample).assign(service_tier="batch"))
    assert summary.total["cost"] == approx(27.02, abs=0.005)


def test_the_minimum_of_a_first_model_does_not_stick():
    as_haiku = cb.bill(cb.recorded_run("short"), "claude-haiku-4-5", "2026-09-26")
    assert cb.bill(as_haiku, "claude-sonnet-5")["cost"].sum() == approx(0.0134, abs=5e-5)


def test_another_models_read_does_not_turn_claudes_cache_on():
    models = ["claude-opus-4-6", "claude-opus-4-6", "gpt-5.2"]
    run = cb.make_run(model=models, uncached=100 * K, read=[0, 0, 5 * K], output=0)
    assert cb.bill(run)["cost"][:2].tolist() == approx([0.5, 0.5])


def test_equal_times_go_by_the_sequence_and_then_by_the_prompt():
    run = uncached([0, 0], write=[25 * K, K], read=[0, 25 * K], time=START, request=["b", "a"])
    assert cb.find_breaks(run[::-1]).empty
    assert cb.find_breaks(run.assign(sequence=[2, 1]))["lost"].tolist() == [26 * K]


def test_a_row_without_a_time_stays_behind_the_row_above_it():
    times = [START, None, START + pd.Timedelta(minutes=1)]
    run = uncached([0] * 3, write=[25 * K, K, K], read=[0, 25 * K, 26 * K], time=times)
    assert cb.find_breaks(run).empty


def test_rows_of_no_known_conversation_are_not_judged():
    assert cb.find_breaks(pair().assign(thread=None)).empty


def test_a_remembered_price_table_is_read_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = tmp_path / "mine.csv"
    table.write_bytes(b"model,input,read,write,output\nacme,1,0.1,2,0\n")
    billed = cb.bill(pair({"model": "acme"}), prices="mine.csv")
    monkeypatch.chdir(tmp_path.parent)
    assert cb.find_breaks(billed)["extra_cost"].item() == approx(25 * 1.9 / K)
    table.write_bytes(b"model,input,read,write,output\nacme,1,0.1,4,0\n")
    assert cb.totals(billed)["cost"] == approx(51 * 4 / K)


def test_columns_of_ones_own_pass_through():
    run = pair().assign(team=pd.Categorical(["a", "b"]))
    pd.testing.assert_series_equal(cb.bill(run)["team"], run["team"])
    assert cb.find_breaks(run)["team"].tolist() == ["b"]


def test_a_sorted_run_without_times_goes_by_its_numbered_requests():
    billed = cb.bill(cb.simulate(cb.conversation(10), "claude-sonnet-5"))
    assert cb.find_breaks(billed.sort_values("cost", ascending=False)).empty


def test_untimed_runs_that_are_joined_in_one_thread_keep_their_order():
    first, second = uncached([9 * K] * 2, read=[0, 9 * K]), uncached([K, K], read=[18 * K, 19 * K])
    assert cb.find_breaks(pd.concat([first, second])).empty


def test_an_untimed_break_is_priced_as_another_model():
    run = cb.make_run(uncached=[5 * K, 6 * K], read=0, output=10)
    breaks = cb.find_breaks(run, model="claude-sonnet-5", on="2026-09-26")
    assert breaks["extra_cost"].item() == approx(5 * (2.5 - 0.2) / K)
