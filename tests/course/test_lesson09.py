"""What lesson 09 says that one will find."""

from dataclasses import replace
from math import ceil

import pytest

import cachebill as cb
from builders.panels import SONNET, bars_of, names_of, panel_of, whole_range


def test_the_panel_shows_what_its_answers_say():
    at, compact = panel_of("09"), "compact at 90,000"
    assert at(compacted=85)[compact] < at()["append only"] < at(compacted=84)[compact]
    assert at(extra=20)["sub-agents"] < at()["append only"] < at(extra=20)[compact]
    long_reports = at(report=12_000)
    assert long_reports["sub-agents"] > max(long_reports["append only"], long_reports[compact])
    assert at(turns=55)["append only"] > 0 == at(turns=56)["append only"]


def dollars(requests):
    """None if a prompt passes the limit. Each request is (read, written, output)."""
    if max(read + written for read, written, _ in requests) > 200_000:
        return None
    prices = [SONNET[bucket] for bucket in ("read", "write", "output")]
    return (
        sum(n * price for request in requests for n, price in zip(request, prices, strict=True))
        / 1e6
    )


def one_context(turns, threshold=10**9, summary=0):
    requests, size = [(0, 8_000, 1_300)], 8_000
    for _ in range(turns - 1):
        if size + 3_500 > threshold:
            requests += [(size, 3_500, summary), (8_000, summary, 1_300)]
            size = 8_000 + summary
        else:
            requests.append((size, 3_500, 1_300))
            size += 3_500
    return requests


def with_sub_agents(turns, report):
    requests = []
    for n in range(ceil(turns / 10)):
        passed = 500 + report
        requests.append((8_000 + n * passed, passed, passed) if n else (0, 8_000 + passed, passed))
        requests.append((8_000, 500, 1_300))
        requests += [(8_500 + 3_500 * k, 3_500, 1_300) for k in range(min(10, turns - 10 * n) - 1)]
    return requests


def test_each_bar_agrees_with_a_list_of_its_requests_and_what_does_not_fit_never_wins():
    for settings, panel in whole_range("09"):
        turns, extra, summary, report, compacted, delegated = settings.values()
        compacting, delegating = (turns + round(max(turns - n, 0) * extra / 100) for n in (24, 10))
        runs = {
            "append only": (one_context(turns), 90),
            "compact at 90,000": (
                one_context(compacting, 90_000, summary),
                compacted if turns > 24 else 90,
            ),
            "sub-agents": (with_sub_agents(delegating, report), delegated),
        }
        right = {
            name: dollars(run) * 100 / rate for name, (run, rate) in runs.items() if dollars(run)
        }
        for name, (length, label) in bars_of(panel).items():
            assert length == pytest.approx(right.get(name, 0))
            assert label.startswith("does not fit") == (name not in right)
        assert panel.totals["Cheapest"] == min(right, key=right.get)


def test_a_run_that_forgot_nothing_takes_no_extra_turns():
    at = panel_of("09")
    assert at(turns=5, extra=100) == at(turns=5)
    whole = at(turns=24, extra=100, compacted=10)
    assert whole["compact at 90,000"] == whole["append only"]


@pytest.mark.parametrize(
    ("model", "turns"),
    [("claude-sonnet-4-5", 7), ("claude-opus-5-5", 13), ("claude-sonnet-5-5", 13)],
)
def test_the_turns_that_repay_a_compaction(model, turns):
    card = cb.price_of(model, on="2027-01-04")
    once = 150_000 * card.read + 12_000 * (card.output + card.write - card.read)
    assert ceil(once / (130_000 * card.read)) == turns


@pytest.mark.parametrize(("marks", "right"), [((), 5.8725), ((1,), 4.8201), ((1, -1), 5.44485)])
def test_a_window_on_sonnet_4_5(marks, right):
    prompts = [replace(prompt, marks=marks) for prompt in names_of("09")["windowed"]]
    billed = cb.bill(cb.simulate(prompts, "claude-sonnet-4-5"), on="2025-12-28")
    assert (billed["cost"] - billed["output_cost"]).sum() == pytest.approx(right)


def test_only_the_summariser_with_the_same_system_prompt_reads_the_history():
    first, same, own = names_of("09")["api"].run.to_dict("records")
    assert (same["read"], own["read"]) == (first["write"], 0)


def test_compacting_late_costs_far_more_with_the_real_sessions_small_turns():
    names = names_of("09")
    assert names["late"] / names["early"] == pytest.approx(30.57 / 21.29, abs=0.001)
    assert names["step"] < 3_500 / 2 and names["output"] < 1_300 / 2
    turns, opus = len(names["size"]), names["opus"]
    late, early = (names["compacting"](turns, t, card=opus) for t in (180_000, 70_000))
    assert 1 < late / early < 1.15


def test_compaction_is_cheapest_in_no_row_of_the_rule_of_thumb():
    cheapest = names_of("09")["table"].idxmin(axis=1)
    assert set(cheapest.loc[:15]) == {"append only"}
    assert set(cheapest.loc[20:]) == {"sub-agents"}
