"""The simulator and first_difference against what real servers did."""

from itertools import pairwise

import pytest

import cachebill as cb
from cachebill.files.bundled import DATA
from cachebill.prompts.difference import first_difference
from tools.agreement import compare_recording, compare_sequences

RUNS = sorted(path.stem for path in DATA.glob("runs/*.json"))
CAUSES = {
    "intact": set(),
    "fixed": set(),
    "timestamp": {("system", "date")},
    "state": {("system", "edit")},
    "summary": {("messages", "replaced history")},
    "window": {("messages", "dropped message")},
    "edit": {("messages", "edit")},
    "insertion": {("messages", "insertion")},
    "mutation": {("messages", "edit")},
    "tool-order": {("tools", "reordered tools")},
    "key-order": {("messages", "reordered keys")},
}


@pytest.mark.parametrize("name", RUNS)
def test_every_real_break_is_predicted_and_no_other(name):
    row = compare_recording(name)
    assert row["Predicted breaks"] == row["Real breaks"]


@pytest.mark.parametrize("name", CAUSES)
def test_each_recorded_way_of_breaking_a_prefix_gets_its_cause(name):
    bodies = [step["request"] for step in cb.recording(f"prefix-{name}")["steps"]]
    found = [first_difference(before, after) for before, after in pairwise(bodies)]
    assert {(each.level, each.cause) for each in found if each} == CAUSES[name]


def test_anthropic_sequences(shared):
    steps = compare_sequences(shared / "responses" / "sequences")
    steps = steps[steps["source"].isin(["anthropic, messages", "bedrock, messages"])]
    assert len(steps) == 38 and steps["same_hit"].all()
    wrong = steps[steps["same_entry"].eq(False)]
    # Two began with a warm cache; four ran server-side tools, whose usage sums several passes.
    assert [(row.file[-2:], row.step) for row in wrong.itertuples()] == [
        ("02", 2),
        ("03", 2),
        ("24", 1),
        ("25", 1),
        ("26", 1),
        ("27", 1),
    ]
