import os
import time

import pandas as pd
import pytest
import time_machine
from hypothesis import given
from hypothesis import strategies as st

import cachebill as cb
from cachebill.analysis.periods import FACTORS, days_of, grew_most


def period(requests=10, **changes):
    row = {"model": "claude-sonnet-4-5", "uncached": 0, "write": 2000, "read": 8000, "output": 100}
    return cb.bill(cb.make_run(pd.DataFrame([row | changes] * 30)[:requests]))


@pytest.mark.parametrize(
    ("factor", "after"),
    [
        ("request count", period(30)),
        ("request count", period(0)),
        ("context size", period(write=4000, read=16_000)),
        ("model and price", period(model="claude-opus-4-5")),
        ("model and price", period(write_long=2000)),
        ("model and price", period(searches=2)),
        ("hit rate", period(write=10_000, read=0)),
        ("output", period(output=900)),
    ],
)
def test_one_change_gets_all_of_the_difference(factor, after):
    expected = dict.fromkeys(FACTORS, 0) | {factor: after["cost"].sum() - period()["cost"].sum()}
    assert cb.compare_periods(period(), after).to_dict() == pytest.approx(expected)


def test_two_doublings_share_the_difference_equally():
    change = cb.compare_periods(period(output=0), period(20, write=4000, read=16_000, output=0))
    assert change["request count"] == pytest.approx(change["context size"])


count = st.integers(0, 300_000)
models = st.sampled_from(["claude-sonnet-4-5", "gpt-6-sol", "gpt-5.2"])
rows = st.lists(st.tuples(count, st.none() | count, count, st.none() | count, models), max_size=5)


@given(rows, rows)
def test_the_parts_sum_to_the_difference_and_reverse_with_it(first, second):
    columns = ["uncached", "write", "read", "output", "model"]
    a, b = (cb.bill(cb.make_run(pd.DataFrame(one, columns=columns))) for one in (first, second))
    change = cb.compare_periods(a, b)
    assert change.sum() == pytest.approx(b["cost"].sum() - a["cost"].sum(), abs=1e-12)
    assert change.tolist() == pytest.approx((-cb.compare_periods(b, a)).tolist(), abs=1e-12)


def test_a_period_without_prices_is_not_taken_as_free():
    with pytest.raises(ValueError, match="has a price"):
        cb.compare_periods(period(), period(model="home-made"))


def test_the_conversations_that_grew_most():
    before = pd.concat([period(5, thread="grows"), period(9, thread="shrinks")])
    after = pd.concat([period(n, thread=t) for n, t in [(7, "grows"), (1, "shrinks"), (4, "new")]])
    each = period(1)["cost"].item()
    growth = grew_most(before, after)["growth"]
    assert growth.index.tolist() == ["new", "grows"]
    assert growth.tolist() == pytest.approx([4 * each, 2 * each])
    assert len(grew_most(before, after, top=1)) == 1


def days(times, zone=None):
    return days_of(cb.make_run(uncached=[1] * len(times), time=times), zone).dt.day.tolist()


def test_days_follow_summer_time_and_odd_offsets():
    assert days(["2026-07-01T22:30Z", "2026-12-01T22:30Z"], "Europe/Berlin") == [2, 1]
    assert days(["2026-07-01T18:14Z", "2026-07-01T18:15Z"], "Asia/Kathmandu") == [1, 2]
    with pytest.raises(ValueError, match="Unknown time zone"):
        days([], "Mars/Olympus")


@pytest.mark.skipif(os.name == "nt", reason="needs tzset")
def test_days_are_local_by_default(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "PST8PDT")
        time.tzset()
        found = days(["2026-12-02T03:00Z"])
    time.tzset()
    assert found == [1]


def test_unpriced_requests_are_named_and_not_blamed_on_the_request_count():
    after = pd.concat([period(4), period(6, model="home-made")])
    change = cb.compare_periods(period(), after)
    gap = "left out for want of a price: 0 requests, then 6"
    expected = dict.fromkeys(FACTORS, 0) | {gap: -period(6)["cost"].sum()}
    assert change.to_dict() == pytest.approx(expected)
    assert change.name == "dollars (partial)"


def daily(days, last="2026-12-18"):
    return period(1).loc[[0] * days].assign(time=pd.date_range(end=f"{last}T12:00Z", periods=days))


@pytest.mark.parametrize(
    ("days", "dates"),
    [
        (1, []),
        (2, ["Thu 2026-12-17", "Fri 2026-12-18"]),
        (5, ["Tue 2026-12-15 to Wed 2026-12-16", "Thu 2026-12-17 to Fri 2026-12-18"]),
        (9, ["Thu 2026-12-10 to Fri 2026-12-11", "Thu 2026-12-17 to Fri 2026-12-18"]),
        (20, ["Sat 2026-12-05 to Fri 2026-12-11", "Sat 2026-12-12 to Fri 2026-12-18"]),
        (365, ["Sat 2026-10-24 to Fri 2026-11-20", "Sat 2026-11-21 to Fri 2026-12-18"]),
    ],
)
def test_periods_are_alike_and_named_by_their_dates(days, dates):
    periods = cb.last_periods(daily(days), "UTC")
    assert list(periods) == dates
    assert len({len(run) for run in periods.values()}) <= 1


def test_a_day_that_is_not_over_is_not_compared():
    with time_machine.travel("2026-12-18T15:00Z"):
        assert list(cb.last_periods(daily(3), "UTC")) == ["Wed 2026-12-16", "Thu 2026-12-17"]
