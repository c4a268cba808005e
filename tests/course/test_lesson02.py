"""What lesson 02 says that one will find."""

from builders.lessons import lesson, work_through
from builders.panels import number, panel_of


def test_the_learners_own_sliders_move_the_cost():
    names = work_through(lesson("02")).names
    sliders, label = {slider.description: slider for slider in names["sliders"]}, names["label"]
    sliders["uncached"].value = 9
    assert label.value == "$0.0016567"
    sliders["read"].value = 2
    assert label.value == "$0.0039895"  # 447 × 2.5 + 1,296 × 2 + 28 × 10


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("02")
    assert 1 < number(at(write=2)["Hits to repay"]) < 2
    assert number(at(write=1)["Hits to repay"]) == 0
    assert at(read=1)["Hits to repay"] == "never"
