"""Charts as they are drawn: odd labels, empty tables, and a learner's own Altair."""

import subprocess
import sys
from xml.etree import ElementTree

import altair as alt
import pandas as pd
import pytest
import vl_convert

import cachebill as cb


def texts(chart):
    svg = vl_convert.vegalite_to_svg(chart.spec, "5.21")
    lines = ElementTree.fromstring(svg).findall(".//{*}text")
    return [" ".join(line.itertext()).strip() for line in lines if line.get("opacity") != "0"]


@pytest.mark.parametrize(
    "label", ["a\x1b\0\f", "constructor", "toString", "x\\", "C:\\users", "\"'<b>", "a\u2028b"]
)
def test_any_label_is_drawn_as_text(label):
    table = pd.DataFrame({label: [1, 2], "b": [3, 4]}, pd.Index([label, "z"], name=label))
    shown = label.translate({0x1B: "␛", 0: "␀", 12: "␌", 0x2028: "\ufffd"})
    assert texts(cb.charts.bars(table, label, label)).count(shown) == 4
    assert texts(cb.charts.columns(table, label, label)).count(shown) == 5
    numbered = table.set_axis(pd.RangeIndex(2, name=label))
    assert texts(cb.charts.lines(numbered, label, label)).count(shown) == 4
    assert texts(cb.charts.points(table.assign(by=label), label, "b", "by")).count(shown) == 2


def test_a_chart_of_nothing_is_a_sentence():
    nothing = pd.DataFrame({"x": [], "y": [], "by": []})
    charts = [
        draw(nothing, "dollars") for draw in (cb.charts.bars, cb.charts.columns, cb.charts.lines)
    ]
    charts += [cb.charts.points(nothing, "x", "y", "by"), cb.charts.strip([], nothing)]
    charts.append(cb.charts.turns(cb.bill(cb.session("kimi"))[:0]))
    assert [texts(chart) for chart in charts] == [["There is nothing to draw."]] * 6


def test_a_bar_that_does_not_fit_says_so_and_keeps_its_place():
    costs = pd.Series({"first": None, "second": 0.33, "third": 2e-16})
    shown = texts(
        cb.charts.bars(costs, "dollars", notes={"first": "does not fit", "second": "tier"})
    )
    assert shown[-6:] == ["first", "second", "third", "does not fit", "$0.33 (tier)", "$0.00"]


def test_a_view_may_give_plain_altair_a_sentence_and_rules():
    def view(n):
        if n > 1:
            return "Does not fit.", {}
        return alt.Chart(pd.DataFrame({"x": ["mine"]})).mark_text().encode(text="x"), {}, "A rule."

    panel = cb.Panel(view, n=cb.slider("n", 1, 0, 2))
    assert (texts(panel.figure), panel.rules) == (["mine"], ["A rule."])
    panel.set(n=2)
    assert (texts(panel.figure), panel.rules) == (["Does not fit."], [])


def test_plain_altair_keeps_its_own_settings_and_gets_no_menu():
    chart = alt.Chart(pd.DataFrame({"x": [1]}), width=200).mark_bar().encode(x="x")
    spec = cb.charts.figure(chart.configure_axis(labelFontSize=20)).spec
    assert (spec["width"], spec["config"]["axis"]["labelFontSize"]) == (200, 20)
    assert spec["usermeta"]["embedOptions"]["actions"] is False


def test_outside_a_notebook_importing_the_module_loads_no_chart_library():
    script = "import sys, cachebill; sys.exit('altair' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
