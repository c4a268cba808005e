"""Whatever a learner does to the table, every function that takes a run gives one answer."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from pytest import approx

import cachebill as cb
from builders.runs import ACME_TABLE, START, K, pair, random_runs

few = settings(max_examples=5, phases=[Phase.generate])
one = settings(few, max_examples=1)
CARD = cb.Price(input=1, read=0.5, write=2, write_long=3, output=7, minimum=2000)
OPTIONS = [
    {"model": "claude-haiku-4-5"},
    {"model": "claude-haiku-4-5", "minimum": False},
    {"on": "2026-03-01"},
    {"price": CARD},
    {"prices": ACME_TABLE},
]


def by_request(table, *columns):
    return table.set_index("request")[list(columns)].sort_index()


def as_table(summary):
    return pd.json_normalize(summary.to_dict()).T[0].map(rounded)


def rounded(value):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: rounded(item) for key, item in items}
    return float(f"{value:.9g}") if isinstance(value, float) else value


# Each public function that takes a run, with its answer in a form that can be compared.
FUNCTIONS = {
    "bill": lambda run, **o: by_request(cb.bill(run, **o), *cb.BUCKETS, "inferred", "cost"),
    "totals": cb.totals,
    "find_breaks": lambda run, **o: by_request(
        cb.find_breaks(run, **o), "lost", "cause", "pattern", "extra_cost"
    ),
    "what_if": lambda run, model=None, **o: cb.what_if(
        cb.bill(run, model) if model else run, "gpt-5.2", **o
    ),
    "summary": lambda run, **o: as_table(cb.summary(run, "UTC", **o)),
    "checklist": cb.checklist,
    "spent_on": cb.spent_on,
    "arrivals": lambda run, **o: cb.arrivals(run, **o).reset_index(drop=True),
    "findings": cb.findings,
    "last_periods": lambda run, **o: pd.Series(
        {dates: cb.totals(rows, **o)["cost"] for dates, rows in cb.last_periods(run, "UTC").items()}
    ),
    "compare_periods": lambda run, **o: cb.compare_periods(
        cb.bill(pair()), cb.bill(run, **o) if o else run
    ),
    "grew_most": lambda run, **o: cb.grew_most(cb.bill(pair()), cb.bill(run, **o) if o else run),
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def assert_same(got, expected):
    same = pd.testing.assert_frame_equal if got.ndim == 2 else pd.testing.assert_series_equal
    same(got, expected, check_dtype=False, check_index_type=False, rtol=1e-9, atol=1e-12)


@every_function
@few
@given(random_runs(), st.integers(0, 99), st.sampled_from([{}, OPTIONS[0]]))
def test_the_order_of_the_rows_and_their_index_change_nothing(function, run, seed, options):
    shuffled = run.sample(frac=1, random_state=seed).set_axis(["x"] * len(run))
    assert_same(function(shuffled, **options), function(run, **options))


@every_function
@pytest.mark.parametrize("options", OPTIONS)
@one
@given(run=random_runs())
def test_a_billed_run_remembers_its_options(function, run, options):
    assert_same(function(cb.bill(run, **options)), function(run, **options))


@every_function
@few
@given(random_runs())
def test_billing_again_starts_from_the_counts_as_reported(function, run):
    twice = cb.bill(cb.bill(run, "claude-haiku-4-5"), "claude-sonnet-5")
    assert_same(function(twice), function(run, model="claude-sonnet-5"))


@pytest.mark.parametrize("options", [{}, *OPTIONS])
@settings(few, max_examples=2)
@given(run=random_runs())
def test_a_bill_saved_as_csv_is_the_same_bill(run, options):
    billed = cb.bill(run, **options)
    opened = pd.read_csv(io.StringIO(billed.to_csv(index=False)))
    for name in ("bill", "find_breaks"):
        assert_same(FUNCTIONS[name](opened), FUNCTIONS[name](billed))
    assert_same(
        FUNCTIONS["bill"](opened, model="gpt-5.2"), FUNCTIONS["bill"](billed, model="gpt-5.2")
    )


@settings(few, max_examples=10)
@given(random_runs(), st.sampled_from([{}, OPTIONS[0]]))
def test_a_threads_bill_does_not_depend_on_other_threads_or_models(run, options):
    bill, breaks = FUNCTIONS["bill"], FUNCTIONS["find_breaks"]
    alone = pd.concat(bill(rows, **options) for _, rows in run.groupby(["thread", "model"]))
    assert_same(alone.sort_index(), bill(run, **options))
    alone = pd.concat(breaks(rows, **options) for _, rows in run.groupby("thread"))
    assert_same(alone.sort_index(), breaks(run, **options))


EDITS = [
    {"service_tier": "batch"},
    {"model": "claude-opus-4-5"},
    {"output": 5000},
    {"thread": "one"},
    {"time": START - pd.Timedelta(days=300)},
]


@every_function
@pytest.mark.parametrize("edit", EDITS)
@one
@given(run=random_runs())
def test_an_edited_column_is_followed(function, run, edit):
    assert_same(function(cb.bill(run).assign(**edit)), function(run.assign(**edit)))


def test_an_edited_count_becomes_the_reported_one():
    run = cb.make_run(model="claude-sonnet-5", uncached=[10 * K, K], read=[0, 10 * K], output=0)
    billed = cb.bill(run, on="2026-09-26")
    billed.loc[0, "write"] = 4 * K
    assert cb.bill(billed)["cost"].tolist() == approx([4 * 2.5 / K, (2.5 + 10 * 0.2) / K])
    as_gpt = cb.bill(billed, "gpt-5.2")
    assert as_gpt["write"].tolist() == [4 * K, pd.NA]


@every_function
def test_an_edited_cost_is_refused(function):
    billed = cb.bill(pair())
    with pytest.raises(ValueError, match="cost was edited.*price="):
        function(billed.assign(cost=billed["cost"] * 0.9))
    function(billed.round({"cost": 2, "billed_cost": 2}))


@pytest.mark.parametrize(
    ("flaw", "partial", "doubted"),
    [
        ({"model": "home-made"}, 1, 0),
        ({"output": np.nan}, 1, 2),
        ({"left_out": "1 line was not read."}, 1, 0),
        ({"doubt": "The output count is from before the reply ended."}, 0, 2),
    ],
)
@pytest.mark.parametrize("prepare", [cb.make_run, cb.bill])
def test_what_is_partial_or_in_doubt_survives_concat(flaw, partial, doubted, prepare):
    flawed = pair().assign(thread="other", **flaw)
    for parts in ([pair(), prepare(flawed)], [flawed, prepare(pair())]):
        joined = pd.concat(parts)
        assert cb.totals(joined)[["partial", "doubted_requests"]].tolist() == [partial, doubted]
        summary = cb.summary(joined)
        assert summary.total["partial"] == partial
        assert flaw.get("doubt", "") in repr(summary)


def test_runs_billed_in_different_ways_keep_their_own_options_when_joined():
    parts = [cb.bill(pair(), "claude-opus-4-5"), cb.bill(pair(), price=CARD), pair()]
    joined = pd.concat(part.assign(thread=n) for n, part in enumerate(parts))
    extra = cb.find_breaks(joined)["extra_cost"] * K
    assert extra.tolist() == approx([25 * (6.25 - 0.5), 25 * (2 - 0.5), 25 * (3.75 - 0.3)])
