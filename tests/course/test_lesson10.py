"""What lesson 10 says that one will find."""

from collections import Counter

import pytest

import cachebill as cb
from builders.panels import SONNET, names_of, number, panel_of, whole_range
from cachebill.display.pictures.teams import team_graphs


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("10")
    assert 1.8 < number(at(head=50_000)["A year"]) / number(at()["A year"]) < 2.2
    four, eight = at(team="mesh"), at(team="mesh", agents=8)
    assert max(cb.BUCKETS, key=lambda bucket: eight[bucket] - four[bucket]) == "write"
    for steps, dearer in ((1, True), (8, False)):
        loop = at(team="one loop", steps=steps)
        assert (number(at(steps=steps)["A year"]) > number(loop["A year"])) == dearer


def by_hand(schedule, head):
    """A task's dollars and its longest prompt, from each agent's own running count of tokens."""
    waiting, sent, total, longest = Counter(), {}, head * (SONNET["write"] - SONNET["read"]), 0
    for agent, listeners in schedule:
        note = 500 if listeners else 0
        read = sent.get(agent, head)
        written = waiting.pop(agent, 0) + (0 if agent in sent else 200)
        total += read * SONNET["read"] + written * SONNET["write"] + (500 + note) * SONNET["output"]
        sent[agent], longest = read + written, max(longest, read + written)
        waiting.update({agent: 2_500 + note} | dict.fromkeys(listeners, note))
    return total / 1e6, longest


def test_the_totals_agree_with_a_count_by_hand_or_say_that_the_task_does_not_fit():
    too_long = set()
    for settings, panel in whole_range("10", between=15):
        team, agents, steps, head, tasks = settings.values()
        task, longest = by_hand(names_of("10")["schedules"](agents, steps)[team], head)
        if longest > 200_000:
            too_long.add((team, longest))
            assert set(panel.totals.values()) == {"does not fit"}
        else:
            right = [task, task * tasks, task * tasks * 20, task * tasks * 240]
            assert list(map(number, panel.totals.values())) == pytest.approx(right, rel=0.005)
    assert too_long == {("one loop", 207_700)}


def test_the_graphs_have_an_arrow_for_each_way_that_notes_travel():
    arrows = {
        name: len(team_graphs({name: schedule}).datasets["arrows"])
        for name, schedule in names_of("10")["schedules"](4, 5).items()
    }
    assert arrows == {"one loop": 0, "sequence": 3, "ring": 4, "mesh": 12, "hierarchy": 4}


def test_four_real_sub_agents_read_a_shared_head_at_once():
    first_reads = cb.session("subagents").groupby("thread")["read"].first().iloc[1:]
    assert (len(first_reads), (first_reads > 10_000).sum()) == (6, 4)


def test_a_deferred_tool_is_paid_for_once_it_is_found_and_breaks_nothing():
    first = names_of("10")["api"].requests[-1]
    call = {"type": "tool_use", "id": "a", "name": "tool_0", "input": {}}
    found = {"type": "tool_reference", "tool_name": "tool_99"}
    result = {"type": "tool_result", "tool_use_id": "a", "content": [found]}
    more = [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    run = cb.simulate([first, first | {"messages": first["messages"] + more}], "claude-sonnet-5")
    (before, after), one_tool = run.to_dict("records"), 280
    assert after["read"] == before["write"] < 11 * one_tool
    assert one_tool < after["write"] < 2 * one_tool


def test_a_turn_to_brief_each_sub_agent_uses_up_nearly_all_of_the_hierarchys_gain():
    teams = names_of("10")["schedules"](8, 5)
    briefed = [("lead", [agent]) for agent in range(8)] + teams["hierarchy"]
    loop, plain, with_briefs = (
        names_of("10")["team_bill"](schedule)["cost"].sum()
        for schedule in (teams["one loop"], teams["hierarchy"], briefed)
    )
    assert 0 < loop - with_briefs < 0.1 * (loop - plain)
    assert set(names_of("10")["table"].idxmin(axis=1)) == {"sequence"}
