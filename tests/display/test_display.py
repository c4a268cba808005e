import altair as alt
import pandas as pd
import pytest

import cachebill as cb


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
