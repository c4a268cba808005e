import pandas as pd
import pytest

import cachebill as cb
from builders.runs import SONNET, K, pair

OUTPUT = 20 * 15 / K  # like the other figures here, in thousandths of a dollar


def test_a_pause_that_the_long_lifetime_would_bridge():
    dollars = cb.what_if(pair(minutes=10), model="claude-opus-4-5") * K
    assert dollars.to_dict() == pytest.approx(
        {
            "as billed": 51 * 3.75 + OUTPUT,
            "no cache": 51 * 3 + OUTPUT,
            "no breaks": 26 * 3.75 + 25 * 0.3 + OUTPUT,
            "short lifetime": 51 * 3.75 + OUTPUT,
            "long lifetime": 26 * 6 + 25 * 0.3 + OUTPUT,
            "as claude-opus-4-5": 51 * 6.25 + 20 * 25 / K,
        }
    )


@pytest.mark.parametrize(
    "run", [pair(minutes=61), pair(minutes=1), pair(minutes=10, event="compaction")]
)
def test_the_long_lifetime_mends_only_what_expired_within_it(run):
    assert cb.what_if(run)["long lifetime"] * K == pytest.approx(51 * 6 + OUTPUT)


@pytest.mark.parametrize(("minutes", "short"), [(10, 51 * 3.75), (1, 26 * 3.75 + 25 * 0.3)])
def test_the_short_lifetime_loses_what_was_read_after_a_pause(minutes, short):
    run = pair({"write_long": 25 * K}, minutes, read=25 * K, write=K, write_long=K)
    dollars = cb.what_if(run)
    assert dollars["short lifetime"] * K == pytest.approx(short + OUTPUT)
    assert dollars["long lifetime"] == pytest.approx(dollars["as billed"])


@pytest.mark.parametrize("run", [pair({"model": "gpt-5.2"}), pair().drop(columns="time")])
def test_lifetimes_are_missing_with_no_choice_or_no_times(run):
    dollars = cb.what_if(run)
    assert dollars.index[dollars.isna()].tolist() == ["short lifetime", "long lifetime"]


def test_every_figure_covers_the_same_requests():
    unpriced = pair({"model": "home-made"}).assign(thread="other")
    both = cb.what_if(pd.concat([pair(), unpriced]), model="claude-opus-4-5")
    whole = cb.what_if(pair(), model="claude-opus-4-5")
    pd.testing.assert_series_equal(both, whole.rename("dollars (partial)"))
    assert cb.what_if(unpriced, model=SONNET).dropna().index.tolist() == [f"as {SONNET}"]


def test_a_price_of_ones_own_applies_to_all_but_the_other_model():
    price = cb.Price(input=1, read=0, write=1, write_long=1, output=0)
    dollars = cb.what_if(cb.bill(pair(), price=price), model=SONNET, price=price) * K
    assert dollars[["as billed", "no breaks"]].tolist() == pytest.approx([51, 26])
    assert dollars[f"as {SONNET}"] == pytest.approx(51 * 3.75 + OUTPUT)
