"""What lesson 11 says that one will find."""

import pytest

import cachebill as cb
from builders.lessons import lesson, work_through
from builders.panels import number, panel_of


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("11")
    saved = {
        name: number(at(**{"mended": 0, name: 50})["Saved"])
        for name in ("mended", "context", "output")
    }
    assert min(saved, key=saved.get) == "output"
    assert max(saved, key=saved.get) == "context"
    assert at(mended=100)["planned"] > at()["now"] / 3 > at(mended=0, context=90)["planned"]


def test_the_predictions_come_out_as_their_readings_say():
    names = work_through(lesson("11")).names
    assert names["dollars"].sum().idxmax() == "write"
    assert names["sample"][cb.BUCKETS].sum().idxmax() == "read"
    ratios = names["ratios"]
    assert ratios[["requests", "tokens a prompt", "output a request"]].between(0.9, 1.1).all()
    assert ratios[["bill", "input not read"]].round().tolist() == [3, 3]


def test_idle_days_stay_in_the_chart():
    by_day = work_through(lesson("11")).names["by_day"]
    assert (len(by_day), (by_day.sum(axis="columns") == 0).sum()) == (12, 2)


def test_both_suspects_are_guilty_and_one_finding_outweighs_the_rest():
    names = work_through(lesson("11")).names
    change, findings = names["change"], names["findings"]["extra_cost"]
    assert list(change.nlargest(2).index) == ["hit rate", "model and price"]
    assert change["model and price"] / change.sum() > 1 / 3
    assert findings.iloc[0] > findings.iloc[1:].sum()
    costs = cb.what_if(names["sample"])
    assert costs["no breaks"] / costs["as billed"] == pytest.approx(0.5, abs=0.05)
    assert costs["no cache"] / 2 > costs["long lifetime"] > costs["as billed"]
