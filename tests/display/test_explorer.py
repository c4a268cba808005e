"""The explorer's sums, and what lesson 04 says that one will find in it."""

import random

import pandas as pd
import pytest
from pytest import approx

import cachebill as cb
from builders.panels import number
from builders.price_sheet import evening_at, rates_of
from cachebill.display.events import EVENTS
from cachebill.display.scenarios import RECORDED

DATES = cb.snapshots()["date"]


@pytest.fixture(scope="module")
def explorer():
    return cb.explorer()


def drawn(panel):
    """The dollars in the bars, which must be the bill above them."""
    bars = panel.figure.datasets["turns"]
    total = sum(bar[bucket] * 2 * bar["half"] for bar in bars for bucket in cb.BUCKETS)
    assert number(next(iter(panel.totals.values()))) == approx(total, rel=0.005)
    return total


@pytest.fixture
def dollars(explorer):
    def total(**settings):
        explorer.reset_button.click()
        explorer.set(**settings)
        return drawn(explorer)

    return total


def notes(panel):
    return [(note["x"], note["note"]) for note in panel.figure.datasets["notes"]]


def test_it_opens_on_the_evening_with_its_breaks_marked(dollars, explorer):
    assert dollars() == approx(evening_at(rates_of("claude-sonnet-4-5", "2025-11-20")))
    assert explorer.totals["Bill"] == "$30.33" and len(notes(explorer)) == 37


@pytest.mark.parametrize("name", cb.sessions().index)
def test_a_real_session_opens_at_its_own_models_and_dates(dollars, name):
    assert dollars(run=name) == approx(cb.sessions()["cost"][name], abs=0.005)


@pytest.mark.parametrize("model", DATES.index)
def test_a_model_bills_the_tokens_at_its_row_of_the_price_table(dollars, model):
    assert dollars(model=model, minimum=False) == approx(evening_at(rates_of(model, DATES[model])))


@pytest.mark.parametrize("name", RECORDED)
@pytest.mark.parametrize("model", ["claude-sonnet-5", "claude-haiku-4-5", "gpt-5.2"])
def test_a_recording_shows_its_bill(dollars, name, model):
    billed = cb.bill(cb.recorded_run(name), model=model, on="2026-09-26")
    assert dollars(run=name, model=model) == approx(billed["cost"].sum())


def task_with(event, turn, long):
    """The 50-turn task with the event written into its prompts, and their times."""
    task, at = cb.conversation(), turn - 1
    blocks, outputs = [list(prompt.blocks) for prompt in task], [p.output for p in task]
    for n in {"timestamp": range(at, 50), "rebuild": range(at, 50)}.get(event, []):
        blocks[n][1] = cb.Block(f"system {n if event == 'timestamp' else at}", 5000)
    if event == "compaction":
        summary = cb.Block("summary", (task[at - 1].tokens - 8000) // 10)
        blocks[at:] = [blocks[at - 1], *([*b[:2], summary, *b[at + 1 :]] for b in blocks[at:])]
        outputs.insert(at, summary.tokens)
    prompts = [
        cb.Prompt(some, marks=(0, 1, -1), output=output, long=long)
        for some, output in zip(blocks, outputs, strict=True)
    ]
    return prompts, [n + 45 * 60 * (event == "idle gap" and n >= at) for n in range(len(prompts))]


@pytest.mark.parametrize("model", DATES.index)
def test_an_event_costs_what_the_simulator_makes_of_the_whole_run(explorer, model):
    card = cb.price_of(model, on=DATES[model])
    for event in EVENTS.values():
        for long in {False, bool(card.write_long)}:
            prompts, times = task_with(event, 25, long)
            whole = cb.bill(cb.simulate(prompts, model, times), price=card)["cost"].sum()
            explorer.set(run="50-turn task", model=model, event=event, turn=25, long=long)
            assert drawn(explorer) == approx(whole), (event, long)


def test_every_event_fits_the_ends_and_the_break_of_a_run_that_compacts_itself(explorer):
    run = cb.recorded_run("compaction")
    broke = cb.find_breaks(run).index[0]
    explorer.set(run="compaction", model="claude-sonnet-5", long=False)
    for event in list(EVENTS.values())[1:]:
        for turn in (2, 3, broke - 1, broke, broke + 1, len(run)):
            explorer.set(event=event, turn=turn)
            assert drawn(explorer) > 0


def test_a_gap_in_a_real_session_turns_one_read_into_a_write(dollars):
    read = cb.session("evening")["read"][400]
    assert read and dollars(event="idle gap", turn=400) - dollars() == approx(read * 3.45e-6)


def test_a_cheap_write_is_still_a_write(dollars):
    written = cb.bill(cb.recorded_run("long"), model="claude-sonnet-5")["write_cost"].sum()
    assert dollars(run="long", write=0) == approx(dollars(run="long") - written)


def test_an_event_on_the_turn_of_a_real_break_keeps_both_labels(dollars, explorer):
    (broke,) = cb.find_breaks(cb.recorded_run("memory-rebuilt")).index
    dollars(run="memory-rebuilt", event="idle gap", turn=broke)
    assert notes(explorer) == [(broke, "inserted idle gap"), (broke, "system rebuild")]


def test_only_inferred_turns_are_dashed(dollars, explorer):
    dollars(run="memory-rebuilt", model="gpt-5.2", event="idle gap", turn=8, minimum=False)
    assert [turn["x"] for turn in explorer.figure.datasets["turns"] if turn["inferred"]] == [8]


def test_a_tier_and_a_minimum_are_named_only_where_they_apply(dollars, explorer):
    dollars(run="50-turn task", model="claude-haiku-5-5")
    assert "above 100,000 tokens" in explorer.rules[0] and "23 of 50" in explorer.rules[0]
    dollars(run="short", model="claude-haiku-4-5")
    assert "under 4,096 tokens" in explorer.rules[0]
    dollars(run="short", model="claude-haiku-4-5", minimum=False)
    assert not explorer.rules


def test_reset_returns_to_the_start_after_any_moves(explorer):
    luck = random.Random(0)
    explorer.reset_button.click()
    start = explorer.values, dict(explorer.totals)
    for _ in range(5):
        for name in luck.choices(["run", "model", "event", "read", "output", "long"], k=4):
            control = explorer.controls[name]
            if hasattr(control, "options"):
                control.index = luck.randrange(len(control.options))
            else:
                control.value = luck.uniform(0, control.max) if hasattr(control, "max") else True
        explorer.reset_button.click()
        assert (explorer.values, explorer.totals) == start


def test_it_takes_any_run_in_any_order_with_the_options_it_was_billed_with():
    evening = cb.session("evening")
    shuffled = cb.explorer(evening.sample(frac=1, random_state=0))
    assert shuffled.figure.datasets == cb.explorer().figure.datasets
    mine = cb.explorer(cb.bill(evening, price=cb.Price(input=1, read=1, write=1, output=0)))
    assert drawn(mine) == approx(evening[["uncached", "write", "read"]].to_numpy().sum() / 1e6)
    assert mine.values["input"] == 1 and len(mine.controls["event"].unavailable) == 4


def test_a_run_with_no_model_opens_as_sonnet_and_one_in_part_unpriced_says_so():
    assert drawn(cb.explorer(cb.make_run(uncached=[10**6], output=[0]))) == approx(2)
    mixed = cb.make_run(uncached=[10**5] * 2, output=0, model=["claude-sonnet-5", "mine"])
    assert cb.explorer(mixed).totals["Bill, in part"] == "$0.20"


def test_a_very_long_run_is_drawn_in_few_bars_that_add_up():
    run = cb.make_run(uncached=[1000] * 10_001, output=0, model="claude-sonnet-5")
    panel = cb.explorer(run)
    assert len(panel.figure.datasets["turns"]) <= 500 and drawn(panel) == approx(20.002)


def test_the_things_to_try(dollars):
    assert dollars(run="long", read=0) < dollars(run="long", output=0)
    assert dollars(run="output-heavy", output=0) < dollars(run="output-heavy", read=0) / 5
    haiku = {"run": "short", "model": "claude-haiku-4-5"}
    assert dollars(**haiku, minimum=False) < dollars(run="short") < dollars(**haiku)
    events = ["compaction", "", "rebuild", "idle gap", "timestamp"]
    bills = [dollars(run="50-turn task", event=event, turn=25) for event in events]
    assert bills == sorted(bills) and bills[-1] > 4 * bills[-2]


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("mine", "no 'mine'. Choose from: evening"),
        (pd.DataFrame({"uncached": []}), "no requests"),
        ([1, 2], "DataFrame"),
    ],
)
def test_what_is_no_run_is_explained(run, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cb.explorer(run)


def test_a_gap_that_loses_nothing_gives_the_true_reason():
    panel = cb.explorer("50-turn task")
    panel.set(event="idle gap", long=True)
    assert "The gap loses nothing: the long lifetime outlasts it." in panel.rules
    panel.set(model="gemini-3-flash-preview")
    assert any("no lifetime is published" in rule for rule in panel.rules)


def test_hits_that_a_long_lifetime_bought_elsewhere_are_named():
    assert any("keeps hits" in rule for rule in cb.explorer("pauses", "gpt-6-sol").rules)
