"""The explorer's sums, and what lesson 04 says that one will find in it."""

from dataclasses import replace

import pytest
from pytest import approx

import cachebill as cb
from cachebill.display.scenarios import EVENTS, RECORDED


@pytest.fixture(scope="module")
def explorer():
    return cb.explorer()


@pytest.fixture
def dollars(explorer):
    def total(**settings):
        explorer.reset_button.click()
        explorer.set(**settings)
        drawn = sum(row["value"] or 0 for row in explorer.figure.datasets["rows"])
        assert float(explorer.totals["Bill"][1:]) == approx(drawn, abs=0.00005001)
        return drawn

    return total


@pytest.mark.parametrize("name", RECORDED)
@pytest.mark.parametrize("model", ["claude-sonnet-5", "claude-haiku-4-5", "gpt-5.2"])
def test_it_shows_the_bill(dollars, name, model):
    billed = cb.bill(cb.recorded_run(name), model=model, on="2026-09-26")
    assert dollars(run=name, model=model) == approx(billed["cost"].sum())


def test_events_agree_with_the_simulator(dollars):
    task = {"run": "50-turn task", "model": "claude-sonnet-4-5", "output": 0}
    assert dollars(**task) == approx(2.025525)
    assert dollars(**task, event="timestamp", turn=2) == approx(17.070975)
    for long in (False, True):
        times = [60 * n + 45 * 60 * (n >= 24) for n in range(50)]
        prompts = [replace(prompt, long=long, output=0) for prompt in cb.conversation()]
        billed = cb.bill(cb.simulate(prompts, "claude-sonnet-4-5", times))
        assert dollars(**task, event="idle gap", turn=25, long=long) == approx(billed["cost"].sum())


def test_every_event_fits_every_turn_of_a_run_that_compacts_itself(dollars, explorer):
    for event in EVENTS.values():
        for turn in range(2, len(cb.recorded_run("compaction")) + 1):
            assert dollars(run="compaction", event=event, turn=turn) > 0


def test_a_cheap_write_is_still_a_write(dollars):
    written = cb.bill(cb.recorded_run("long"), model="claude-sonnet-5")["write_cost"].sum()
    assert dollars(write=0) == approx(dollars() - written)


def test_real_breaks_are_labelled_and_only_inferred_turns_are_dashed(dollars, explorer):
    dollars(run="memory-rebuilt", model="gpt-5.2", event="idle gap", turn=3)
    turns = explorer.figure.datasets["turns"]
    (broke,) = cb.find_breaks(cb.recorded_run("memory-rebuilt")).index
    notes = {turn["x"]: turn["note"] for turn in turns if turn["note"]}
    assert notes == {3: "inserted idle gap", broke: "system rebuild"}
    assert [turn["x"] for turn in turns if turn["inferred"]] == [3]


def test_the_things_to_try(dollars):
    assert dollars(read=0) < dollars(output=0)
    assert dollars(run="output-heavy", output=0) < dollars(run="output-heavy", read=0) / 5
    haiku = {"run": "short", "model": "claude-haiku-4-5"}
    assert dollars(**haiku, minimum=False) < dollars(run="short") < dollars(**haiku)
    events = ["compaction", "", "rebuild", "idle gap", "timestamp"]
    bills = [dollars(run="50-turn task", event=event, turn=25) for event in events]
    assert bills == sorted(bills) and bills[-1] > 4 * bills[-2]


def test_an_unknown_run_is_named():
    with pytest.raises(ValueError, match="no 'mine'. Choose from: short"):
        cb.explorer("mine")
