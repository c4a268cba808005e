"""What lessons 00 and 04 say that one will find."""

import json

import pytest
from pytest import approx

import cachebill as cb
from builders.lessons import lesson, work_through
from builders.panels import number, panel_of


@pytest.fixture(scope="module")
def bill_at():
    at = panel_of("04")
    return lambda **settings: number(at(**settings)["Bill"])


def test_the_bill_by_hand_is_the_logs_own_and_the_explorers(bill_at):
    names = work_through(lesson("04")).names
    logged = names["run"]["reported_cost"].sum()
    assert names["dollars"].sum().sum() == approx(logged) == approx(30.33, abs=0.005)
    assert bill_at() == round(logged, 2)
    assert names["lost"].index.tolist() == names["breaks"].index.tolist()


def test_free_writes_save_over_half_and_free_output_about_a_dollar(bill_at):
    assert bill_at(write=0) < bill_at() / 2
    assert bill_at() - bill_at(output=0) == approx(1, abs=0.3)


def test_the_largest_bucket_of_each_bill():
    spent = work_through(lesson("04")).names["spent"]
    assert [one.idxmax() for one in spent.values()] == ["write", "read", "write", "output"]
    assert spent["long replies"]["output"] / spent["long replies"].sum() == approx(0.88, abs=0.02)


def test_which_events_cost_once_go_on_costing_or_save(bill_at):
    task = {"run": "50-turn task", "turn": 25}
    events = ("rebuild", "idle gap", "timestamp", "compaction")
    more = {event: bill_at(**task, event=event) - bill_at(**task) for event in events}
    one_break = (8_000 + 23 * 3_500) * (2.5 - 0.2) / 1e6
    assert more["idle gap"] == approx(one_break, abs=0.01) == approx(more["rebuild"], abs=0.02)
    assert more["timestamp"] > 25 * one_break and more["compaction"] < 0


def test_haiku_costs_more_on_the_short_task_only_for_its_minimum(bill_at):
    haiku = {"run": "short", "model": "claude-haiku-4-5"}
    assert bill_at(**haiku, minimum=False) < bill_at(run="short") < bill_at(**haiku)


def test_the_evenings_most_expensive_turn_follows_a_short_message():
    top = cb.bill(cb.session("evening")).nlargest(1, "cost").iloc[0]
    ((kind, size),) = json.loads(top["arrived"])
    assert kind == "user" and size < 400


def test_the_long_replies_are_a_third_of_what_is_sent():
    tokens = cb.recorded_run("output-heavy")[["uncached", "read", "output"]].sum()
    assert tokens["output"] / (tokens["uncached"] + tokens["read"]) == approx(1 / 3, abs=0.03)
