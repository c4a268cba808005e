"""What lesson 12 says that one will find, before the audit and after it."""

import pytest

import cachebill as cb
from builders.lessons import cells_of, lesson, run_cell, solution_code, work_through
from builders.panels import panel_of


def source_with(word):
    (source,) = [cell.source for cell in cells_of(lesson("12")) if word in cell.source]
    return source


def audited():
    """The notebook's names and panel, after the solution is pasted in and played."""
    names = dict(work_through(lesson("12")).names)
    panel = run_cell(source_with("def inspect"), names)
    run_cell(source_with("def agent"), names)
    cells = cells_of(lesson("12"))
    (solution,) = [code for cell in cells for code in solution_code(cell) if "12-budget" in code]
    run_cell(solution, names)
    return names, panel


def test_the_panel_answers_its_questions():
    at = panel_of("12")
    count, share = at(turn=2)["Tools"].removesuffix("% of the tokens").split(", or ")
    assert count == "28" and int(share) > 50
    assert at(turn=7)["Minutes since the last"] == "12"
    (panel,) = work_through(lesson("12")).panels
    logs = []
    for turn in range(3, 7):
        panel.set(turn=turn)
        logs.append("150. It begins: PASSED" in panel.rules[0])
    panel.reset_button.click()
    assert logs == [True, False, False, True]


def test_the_audit_starts_from_the_inherited_code():
    names = work_through(lesson("12")).names
    assert names["play"](names["build_request"])[1] == names["play"](names["inherited"])[1]


def test_one_needed_tool_is_never_called():
    last = work_through(lesson("12")).names["turns"]()[0][-1]
    needed = {tool["name"] for tool in last.tools if tool["name"].startswith("repo_")}
    assert len(needed) == 4 and len(needed - {step.tool for step in last.steps}) == 1


def test_an_open_panel_draws_the_latest_run_only():
    names, panel = audited()
    panel.set(turn=5)
    drawn = [row for row in panel.figure.datasets["rows"] if row["turn"] == 5]
    assert panel.totals["Tools"].startswith("4,") and panel.totals["First difference"] == "none"
    assert sum(row["block"].startswith("tools") for row in drawn) == 4
    assert max(row["end"] for row in drawn) == names["run"].loc[5, cb.BUCKETS[:3]].sum()


def test_the_test_fails_the_inherited_agent_and_passes_the_audited_one():
    with pytest.raises(AssertionError, match="reordered tools"):
        cb.assert_cached(work_through(lesson("12")).names["agent"])
    assert "No leak in two runs of 6 requests" in repr(cb.assert_cached(audited()[0]["agent"]))
