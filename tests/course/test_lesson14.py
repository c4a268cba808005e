"""What lesson 14 says that one will find."""

from pytest import approx

import cachebill as cb
from builders.lessons import lesson, work_through
from builders.panels import number, panel_of


def test_the_sums_by_hand_come_close_to_the_modules():
    names = work_through(lesson("14")).names
    by_hand, spent = names["by_hand"], names["spent"]
    assert list(by_hand.nlargest(2).index) == ["earlier replies", "tool: read"]
    assert by_hand.sum() == approx(spent.drop(["breaks", "output"]).sum(), rel=0.02)
    assert by_hand["earlier replies"] == approx(spent["earlier replies"], rel=0.02)


def test_the_files_are_the_thinner_layer_and_came_early():
    names = work_through(lesson("14")).names
    files, replies = (names["entered"][name] for name in ("tool: read", "earlier replies"))
    assert files.sum() < replies.sum()
    assert files.loc[:10].sum() > files.sum() / 2
    ten = names["ten"]
    assert ten["dollars"].sum() > names["results"]["dollars"].sum() / 2
    assert ((ten.index < 10) & (ten["origin"] == "tool: read")).sum() > 5


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("14")

    def saving(**settings):
        return number(at(**settings)["Net saving"].replace("−$", "-"))

    assert saving(cap=100) > saving(cap=1000) > saving() == 2.23
    assert saving(cap=100, again=75) < 0 < saving(cap=1000, again=75)
    assert at()["Bill without breaks"] == "$16.12"
    assert saving(name="pauses") < 0.03 * cb.sessions().loc["pauses", "cost"]
    for name, largest in {"big-head": "start of the prompt", "pauses": "earlier replies"}.items():
        assert next(iter(at(name=name))) == largest


def test_the_breaks_nearly_double_what_the_cap_would_save():
    rewritten = work_through(lesson("14")).names["rewritten"]
    assert rewritten * (3.75 - 0.30) / 1e6 == approx(2.07, abs=0.005)


def test_the_largest_cut_of_the_last_exercise_saves_the_least():
    life_cost = work_through(lesson("14")).names["life_cost"]
    assert life_cost(18_000, 90, 100) < life_cost(4_000, 1, 100)
