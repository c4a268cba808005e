"""What a bill was spent on."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from pytest import approx

import cachebill as cb
from builders.runs import SONNET, K, pair, random_runs
from tools.analysis_errors import attribution_errors

WRITE, READ, OUTPUT = 3.75 / 1e6, 0.3 / 1e6, 15 / 1e6


def thread(prompts, arrived, **columns):
    """Requests that read all they can, each with 100 tokens of output."""
    read = [0, *map(min, prompts, prompts[1:])]
    write = [prompt - tokens for prompt, tokens in zip(prompts, read, strict=True)]
    arrived = arrived and [json.dumps(things) for things in [[], *arrived]]
    columns = {"read": read, "write": write, "output": 100, "arrived": arrived} | columns
    return cb.make_run(model=SONNET, uncached=0, **columns)


def test_a_token_is_written_once_and_read_on_every_later_turn():
    run = thread(
        [5000, 9100, 9400], [[["tool:read", 11_999], ["tool:bash", 3_999]], [["user", 800]]]
    )
    assert cb.spent_on(run).to_dict() == approx(
        {
            "start of the prompt": 5000 * (WRITE + 2 * READ),
            "tool: read": 3000 * (WRITE + READ),
            "tool: bash": 1000 * (WRITE + READ),
            "earlier replies": 100 * (WRITE + READ) + 100 * WRITE,
            "user messages": 200 * WRITE,
            "output": 300 * OUTPUT,
        }
    )
    assert cb.arrivals(run)["tokens"].to_dict() == approx({0: 5000, 1: 1000, 2: 200})


def test_where_the_source_does_not_say_the_growth_is_one_row():
    spent = cb.spent_on(thread([5000, 9100], None))
    assert set(spent.index) == {"start of the prompt", "growth of unlogged origin", "output"}
    assert spent["growth of unlogged origin"] == approx(4100 * WRITE)


def test_a_short_message_does_not_take_the_blame_for_a_large_growth():
    tokens = cb.arrivals(thread([5000, 25_000], [[["user", 40]]])).set_index("origin")["tokens"]
    assert tokens["user messages"] < 200
    assert tokens["growth of unlogged origin"] > 19_000


def test_a_compaction_ends_what_earlier_results_cost_and_keeps_the_head():
    arrived = [[["tool:read", 80_000]], [["summary", 4000]], [["user", 400]]]
    run = thread([5000, 25_100, 6000, 6200], arrived, event=[None, None, "compaction", None])
    spent = cb.spent_on(run.assign(read=[0, 5000, 5000, 6000], write=[5000, 20_100, 1000, 200]))
    assert spent["tool: read"] == approx(20_000 * WRITE)
    assert spent["start of the prompt"] == approx(5000 * (WRITE + 3 * READ))
    assert spent["summaries"] + spent["breaks"] == approx(1000 * (WRITE + READ))


def test_a_fork_goes_on_paying_for_what_its_parent_took_in():
    arrived = [[["tool:read", 16_000]], [], []]
    forks = {"thread": list("aabc"), "follows": [None, None, 2, 2]}
    spent = cb.spent_on(thread([5000, 9100, 9100, 9100], arrived, **forks))
    assert spent["tool: read"] == approx(4000 * (WRITE + 2 * READ))


def test_a_request_that_claims_to_follow_a_later_one_starts_afresh():
    run = thread([5000, 6000], None, thread=list("ab"), follows=[2, 1])
    assert cb.spent_on(run).sum() == approx(cb.bill(run)["cost"].sum())


def test_an_agents_side_calls_are_not_counted_as_its_head():
    run = pair().assign(thread=list("ab"), purpose=["compaction", "cache warming"])
    assert set(cb.spent_on(run).index) == {"summaries", "side call: cache warming", "output"}


@settings(max_examples=30)
@given(random_runs())
def test_the_parts_sum_to_the_bill(run):
    run = run.assign(
        arrived='[["tool:read", 9000], ["user", 50]]', searches=[1, *[0] * (len(run) - 1)]
    )
    spent = cb.spent_on(run)
    assert spent.sum() == approx(cb.bill(run)["cost"].sum(), rel=1e-12)
    assert (spent > -1e-12).all()


@pytest.mark.parametrize("name", cb.sessions().index)
def test_the_parts_of_a_real_session_sum_to_its_bill(name):
    run = cb.session(name)
    assert cb.spent_on(run).sum() == approx(cb.bill(run)["cost"].sum(), rel=1e-12)


def test_an_unpriced_run_has_no_figures_and_a_half_priced_one_says_so():
    unpriced = pair({"model": "home-made"}).assign(thread="other")
    assert cb.spent_on(unpriced).isna().all()
    spent = cb.spent_on(pd.concat([pair(), unpriced]))
    assert (spent.name, spent.sum()) == ("dollars (partial)", approx(51 * K * WRITE + 20 * OUTPUT))


def test_a_damaged_cell_is_named():
    with pytest.raises(ValueError, match="Row 1: arrived must look like"):
        cb.spent_on(pair().assign(arrived="read"))


def test_the_estimate_stays_within_its_published_error_of_the_recordings_own_counts():
    misplaced = attribution_errors()["misplaced"]
    assert len(misplaced) == 17
    assert (misplaced.median(), misplaced.max()) == approx((0.024, 0.081), abs=0.0005)
