"""The checklist's savings are held to a simulation of the agent with those fixes made."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from pytest import approx

import cachebill as cb
from builders.runs import K, pair, random_runs

MODEL, REPLY = "claude-sonnet-5", 200


def agent(clock=False, result=6000, long=False, limit=None, pause=20, turns=30):
    """A run whose every turn adds a reply and one tool result. Every fifth turn follows `pause`."""
    prompts, history, times = [], [], [0]
    for turn in range(turns):
        head = [cb.Block("tools", 3000), cb.Block(f"system {turn * clock}", 5000)]
        if limit and 8000 + sum(block.tokens for block in history[:-1]) > limit:
            prompts.append(cb.Prompt([*head, *history[:-1]], [0, 1, -1], output=12_000))
            times.append(times[-1] + 1)
            history = [cb.Block(f"summary {turn}", 12_000), history[-1]]
        prompts.append(cb.Prompt([*head, *history], [0, 1, -1], output=REPLY, long=long))
        history.append(cb.Block(f"turn {turn}", REPLY + result))
        times.append(times[-1] + (pause if turn % 5 == 4 else 20))
    run = cb.simulate(prompts, MODEL, times[:-1])
    return cb.bill(run.assign(arrived=json.dumps([["tool:read", 4 * result]])), on="2026-09-26")


@pytest.mark.parametrize(
    ("before", "after", "fixes"),
    [
        ({"clock": True, "result": 1500}, {"result": 1500}, 1),
        ({"turns": 12}, {"turns": 12, "result": 2000}, 1),
        ({"pause": 900, "result": 1500}, {"pause": 900, "result": 1500, "long": True}, 1),
        ({"long": True, "result": 1500}, {"result": 1500}, 1),
        ({"result": 1800, "turns": 150}, {"result": 1800, "turns": 150, "limit": 100 * K}, 1),
        ({"clock": True, "pause": 900}, {"pause": 900, "long": True, "result": 2000}, 3),
        ({"clock": True, "turns": 120}, {"turns": 120, "result": 2000, "limit": 100 * K}, 3),
    ],
)
def test_the_savings_add_up_to_the_bill_of_the_mended_agent(before, after, fixes):
    run = agent(**before)
    dollars = cb.checklist(run)["dollars"].dropna()
    assert len(dollars) == fixes
    assert run["cost"].sum() - dollars.sum() == approx(agent(**after)["cost"].sum())


def test_turning_the_cache_on_is_net_of_the_write_premium():
    task = cb.conversation(10, output=100)
    off = cb.simulate([cb.Prompt(one.blocks, [], output=100) for one in task], MODEL)
    left = cb.bill(off)["cost"].sum() - cb.checklist(off)["dollars"].sum()
    assert left == approx(cb.bill(cb.simulate(task, MODEL))["cost"].sum())


@pytest.mark.parametrize(
    "run",
    [pair(write=12 * K), pair(minutes=120, model="claude-opus-4-5"), pair({"model": "gpt-5.2"})],
    ids=["history dropped", "a switch after the cache expired", "provider miss"],
)
def test_a_break_that_no_fix_would_turn_into_a_hit_promises_no_saving(run):
    assert cb.checklist(run)["dollars"].isna()["prefix stability"]


def test_the_user_of_an_agent_is_told_only_what_a_user_can_do():
    builder, user = (
        cb.checklist(run).loc["prefix stability", "action"]
        for run in (pair(), pair().assign(source="claude-code"))
    )
    assert "Freeze the tools" in builder
    assert "Update the agent" in user
    actions = " ".join(cb.checklist(cb.read_logs(cb.sample_logs()))["action"].dropna())
    assert "breakpoint" not in actions


@settings(max_examples=30)
@given(random_runs())
def test_savings_never_exceed_what_the_input_cost(run):
    billed = cb.bill(run.assign(arrived='[["tool:read", 90000]]'))
    dollars = cb.checklist(billed)["dollars"].dropna()
    assert (dollars > 0).all()
    assert dollars.sum() <= (billed["cost"] - billed["output_cost"]).sum()


def test_a_request_billed_at_its_logs_own_cost_hides_no_saving():
    title = cb.make_run(uncached=[500], output=9, thread="title", reported_cost=0.001)
    run = pd.concat([pair(), title])
    assert cb.checklist(run)["dollars"].sum() == approx(25 * (3.75 - 0.3) / K)
    assert cb.spent_on(run).sum() == approx(cb.bill(pair())["cost"].sum() + 0.001)


def test_the_checklist_groups_breaks_as_the_findings_do():
    run = cb.session("evening")
    (finding,) = cb.findings(run).itertuples()
    fix = cb.checklist(run).loc["prefix stability"]
    assert fix["finding"].startswith(finding.evidence)
    assert "leaves out those after a pause" in fix["finding"]
    assert fix["dollars"] == approx(13.25, abs=0.01)  # lesson 07's replay


@pytest.mark.parametrize(("pause", "advised"), [(900, "long lifetime"), (4000, "long pause")])
def test_a_pause_gets_one_piece_of_advice(pause, advised):
    actions = cb.checklist(agent(pause=pause, result=1500)).drop("usage mapping")["action"].dropna()
    assert [advised in action for action in actions] == [True]


def test_the_summary_names_a_large_break_that_promises_no_saving():
    last = cb.summary(agent(pause=4000)).best_fixes().parts[-1]
    assert last.startswith("This has no sure saving: 5 breaks read nothing, all after a pause.")
    assert "Finish or compact the work before a long pause." in last
