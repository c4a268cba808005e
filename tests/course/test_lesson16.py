"""What lesson 16 says that one will find."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import cachebill as cb
from builders.panels import bars_of, names_of, panel_of, whole_range

ON = "2026-09-26"
SONNET, GPT, GEMINI = "claude-sonnet-5", "gpt-6-sol", "gemini-3-flash-preview"


@pytest.fixture(scope="module")
def names():
    return names_of("16")


def requests_of(turns, head, result, changing=False):
    """An append-only run, or one whose head changes on every turn so that nothing is read."""
    history = [cb.Block(f"turn {n}", result + 400) for n in range(turns)]
    heads = [cb.Block(f"head {n * changing}", head) for n in range(turns)]
    return [cb.Prompt([heads[n], *history[:n]], output=400) for n in range(turns)]


def test_the_two_first_estimates(names):
    assert names["tidy_run"](30) * 150_000 == pytest.approx(88_272)
    assert names["month"](0, lengths=[30]) == pytest.approx(88_272)
    assert names["month"](0) == pytest.approx(102_672)


@pytest.mark.parametrize("model", [SONNET, GPT, GEMINI])
@pytest.mark.parametrize(("head", "result"), [(12_000, 2_000), (500, 0), (50_000, 10_000)])
def test_a_run_agrees_with_the_simulator_under_a_minimum_and_over_a_tier(
    names, model, head, result
):
    kept, lost = (
        cb.totals(cb.simulate(requests_of(40, head, result, changing), model), on=ON)["cost"]
        for changing in (False, True)
    )
    for share in (0, 0.25, 1):
        ours = names["run_cost"](40, share, names["cards"][model], head, result)
        assert ours == pytest.approx((1 - share) * kept + share * lost)


def test_the_lifetimes_are_the_published_ones_and_gemini_has_none(names):
    assert [cb.rules_of(model).lifetime for model in names["lifetimes"]] == [300, 1800, None]
    assert list(names["lifetimes"].values()) == [5, 30, 5]


def test_the_evening_loses_a_prefix_at_each_of_its_37_breaks(names):
    evening = names["gaps"].query("session == 'evening'")
    assert (len(evening), (evening["minutes"] > 5).sum()) == (438, 4)
    assert names["lost_at"](evening, 5).sum() == pytest.approx(37, abs=0.01)


def test_the_sample_is_as_described(names):
    gaps = names["gaps"]
    sessions = cb.sessions().loc[gaps["session"].unique()]
    assert (len(sessions), sessions["agent"].nunique()) == (9, 3)
    assert gaps["session"].isin(["evening", "long-context"]).mean() == pytest.approx(0.5, abs=0.02)
    assert gaps["missed"].between(0, 1).all() and (gaps["minutes"] >= 0).all()


def test_what_to_ask_for(names):
    sonnet = names["ranges"][SONNET]
    assert [round(sonnet[case] / 1000) for case in ("middle", "worst")] == [138, 171]
    assert round(names["changed"]["turns in a run"] / 1000) == 184
    assert max(names["shares"], key=names["shares"].get) == "pauses"


def test_the_rows_shown_hold_a_long_pause_and_a_whole_miss(names):
    evening = names["gaps"].query("session == 'evening'")
    assert 9 < evening.loc[5, "minutes"] < 10
    assert evening.loc[8, "minutes"] < 5 and evening.loc[8, "missed"] > 0.999


@pytest.mark.parametrize("lost", [0, 0.25, 1])
def test_a_shared_head_is_read_on_the_first_turn_and_after_each_loss(names, lost):
    saved = names["run_cost"](30, lost) - names["run_cost"](30, lost, shared=12_000)
    assert saved == pytest.approx((1 + 29 * lost) * 12_000 * (2.5 - 0.2) / 1e6)


def test_one_run_that_reads_nothing_sets_off_only_the_alert_for_a_run(names):
    day = cb.make_run(thread="one run", model=SONNET, **names["counts"])
    assert names["alerts"](day, on=ON) == ["A run cost $3.63, over $1.01."]


def test_drawn_days_lie_within_two_per_cent_of_the_forecast(names):
    ratios = np.array(names["days"]) * 30 / names["middle"]
    assert 0.98 < ratios.min() < 1 < ratios.max() < 1.02


def test_the_panel_shows_what_its_answers_say(names):
    at = panel_of("16")
    start = at()
    assert start[SONNET] == pytest.approx(names["middle"])
    assert 1.5 < at(turns=60, runs=2_500)[SONNET] / start[SONNET] < 2
    large = at(result=10_000)
    assert start[GPT] < start[SONNET] and large[GPT] > large[SONNET]
    assert SONNET in at(result=10_000, turns=57)
    assert SONNET not in at(result=10_000, turns=58)
    assert start[GPT] > at(gemini=1)[GEMINI] > start[GEMINI] > at(gemini=60)[GEMINI]


def test_the_panel_names_each_rule_and_prices_nothing_that_does_not_fit():
    for settings, panel in whole_range("16"):
        turns = settings["turns"] + settings["turns"] * settings["spread"] // 100
        last = settings["head"] + (turns - 1) * (settings["result"] + 400)
        if last + 400 > 1_000_000:
            assert "does not fit" in str(panel.figure.spec)
            assert "$" not in str(panel.totals)
        else:
            rules = " ".join(panel.rules)
            assert list(bars_of(panel)) == [SONNET, GPT, GEMINI]
            assert ("Long-context tier" in rules) == (last > 272_000)
            assert ("Minimum length" in rules) == (settings["head"] < 1_024)


def test_the_alert_tells_more_runs_from_dearer_runs(names):
    found = {name: " ".join(names["alerts"](day, on=ON)) for name, day in names["trials"].items()}
    assert {name: ("The day" in text, "A run" in text) for name, text in found.items()} == {
        "as planned": (False, False),
        "more users": (True, False),
        "longer runs": (True, True),
        "quiet day, broken cache": (False, True),
    }


@pytest.fixture
def logged(tmp_path):
    """A day's log of two runs, each of 100,000 output tokens: a dollar each on Sonnet 5."""

    def read(**columns):
        day = {
            "time": "2026-10-03 09:15",
            "thread": ["a", "b"],
            "model": SONNET,
            "request": ["x", "y"],
        }
        day |= {"uncached": 0, "write": 0, "read": 0, "output": 100_000}
        pd.DataFrame(day | columns).to_csv(tmp_path / "day.csv", index=False)
        return cb.read_logs(tmp_path / "day.csv")

    return read


def test_the_alert_reads_a_log_and_goes_off_just_over_each_limit(names, logged):
    for a_day, a_run in product([1.99, 2.01], [0.99, 1.01]):
        assert len(names["alerts"](logged(), a_day, a_run)) == (a_day < 2) + (a_run < 1)


@pytest.mark.parametrize(
    "columns",
    [
        {"model": "unheard-of"},
        {"model": [SONNET, "unheard-of"]},
        {"thread": None},
        {"output": None, "uncached": 10},
    ],
)
def test_the_alert_is_not_quiet_about_a_bill_that_it_cannot_see(names, logged, columns):
    assert names["alerts"](logged(**columns)) == [
        "Some requests lack a price, a count or a thread."
    ]


def test_the_alert_is_not_quiet_about_an_empty_day(names, logged):
    assert names["alerts"](logged().iloc[:0]) == ["No requests were logged."]


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("16-tail", 120_672 * 1.5),  # Sonnet 4.5
        ("16-tail", 120_672 - 18_000),  # no output
        ("16-lost", lambda minutes, lifetime, miss_rate: miss_rate),
        (
            "16-lost",
            lambda minutes, lifetime, miss_rate: np.mean(np.array(minutes) > 60 * lifetime),
        ),
        ("16-lost", lambda minutes, lifetime, miss_rate: np.mean(np.array(minutes) < lifetime)),
    ],
)
def test_a_mistake_that_has_no_hint_is_not_given_that_of_another(name, answer):
    verdict = cb.check(name, answer)
    assert verdict.state == "wrong" and verdict.message.startswith(("You gave", "Given"))
