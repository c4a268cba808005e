import json

import altair as alt
import pandas as pd
import pytest

import cachebill as cb
from cachebill.checks import Verdict, exercises


def colours(figure):
    scale = figure.layout["layer"][1]["encoding"]["color"]["scale"]
    return dict(zip(scale["domain"], scale["range"], strict=True))


def test_a_bucket_keeps_its_colour_and_nothing_else_takes_it():
    table = pd.DataFrame({"output": [1], "mine": [2], "read": [3]})
    used = colours(cb.charts.bars(table, "dollars"))
    assert used.pop("mine") not in cb.charts.COLOURS.values()
    assert used.items() <= cb.charts.COLOURS.items()


def test_an_unknown_total_is_not_drawn_as_zero():
    figure = cb.charts.bars(pd.Series({"a": None, "b": -0.0123, "c": 1234.5}), "dollars")
    labels = [row["label"] for row in figure.datasets["totals"]]
    assert labels == ["unknown", "−$0.0123", "$1,234.50"]


def test_a_strip_covers_each_prompt_and_marks_the_break():
    first = cb.Prompt([cb.Block("a", 2000), cb.Block("b", 500)], marks=(0, -1))
    second = cb.Prompt([cb.Block("a", 2000), cb.Block("c", 700), cb.Block("d", 9)], marks=(0, 1))
    data = cb.charts.strip([first, second], cb.simulate([first, second])).datasets
    assert [tuple(row.values())[1:] for row in data["rows"] if row["turn"] == 2] == [
        ("a", "read", 0, 2000),
        ("c", "write", 2000, 2700),
        ("d", "uncached", 2700, 2709),
    ]
    assert {"turn": 2, "start": 2000, "mark": "first changed block"} in data["marks"]


def test_a_long_strip_shows_only_the_buckets():
    task = cb.conversation(100)
    rows = cb.charts.strip(task, cb.simulate(task)).datasets["rows"]
    assert len(rows) == 2 * 100 - 1 and rows[-1]["end"] == task[-1].tokens


def test_a_learners_own_altair_chart_draws_offline():
    assert cb.charts.COLOURS
    data, _ = alt.Chart(pd.DataFrame({"x": [1]})).mark_bar().encode(x="x")._repr_mimebundle_()
    assert {"application/vnd.vegalite.v5+json", "image/png"} <= data.keys()


def test_a_failing_panel_says_so_in_place_of_its_totals():
    def view(n):
        return cb.charts.bars(pd.Series({"a": 1 / n}), "tokens"), {"n": str(n)}

    panel = cb.Panel(view, n=cb.slider("n", 1, 0, 2))
    with pytest.raises(ZeroDivisionError):
        panel.controls["n"].value = 0
    assert panel.children[1].state["totals"][0][0] == "Error"


@pytest.mark.parametrize("answer", ["<b>x</b>", [7, 9], {"a": 1}, pd.Series([7, 9]), len, 1e400])
def test_any_wrong_answer_gets_a_verdict_and_stays_text(answer):
    for name in [*exercises("02"), *exercises("08"), *exercises("13")]:
        verdict = cb.check(name, answer)
        assert verdict.state == "wrong" and "<b>x" not in verdict._repr_html_()
    assert "&lt;script&gt;" in Verdict("wrong", "<script>")._repr_html_()


def test_a_rounded_answer_is_not_blamed_on_the_method():
    assert "more digits" in cb.check("02-cold", 0.0046).message
    assert "return None" in cb.check("02-prefix", lambda size, requests, card: None).message


def test_each_claim_hints_at_its_own_mistakes():
    for name, claim in exercises("13").items():
        for hint, step in claim.step.slips.items():
            assert cb.check(name, {"slip": step, "figure": claim.figure.right}).message == hint
        for hint, figure in claim.figure.slips.items():
            verdict = cb.check(name, {"slip": claim.step.right, "figure": figure})
            assert not verdict and verdict.message.endswith(hint)


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("07-todo", lambda messages, todo: messages, "never sees"),
        (
            "07-todo",
            lambda m, todo: [m[0], {"role": "user", "content": todo}, *m[1:]],
            "Only append",
        ),
        ("08-place", [1, 4], "never read"),
        ("08-place", [0, 1], "one user's questions"),
        (
            "11-adapter",
            lambda p: [m["extra"] for m in json.loads(p.read_bytes())["messages"]],
            ".get",
        ),
        ("11-adapter", lambda p: json.loads(p.read_bytes())["messages"], "three responses"),
    ],
)
def test_open_exercises_name_the_mistake(name, answer, hint):
    verdict = cb.check(name, answer)
    assert not verdict and hint in verdict.message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not JSON"),
        ("[]", "not a recording"),
        ('{"format": "cachebill-recording", "version": 2}', "version 2"),
        ('{"format": "cachebill-recording", "version": 1}', "lacks the field 'steps'"),
    ],
)
def test_a_bad_recording_is_explained(tmp_path, text, message):
    (tmp_path / "run.json").write_text(text, "utf-8")
    with pytest.raises(ValueError, match=message):
        cb.recorded_run(tmp_path / "run.json")
