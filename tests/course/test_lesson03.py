"""What lesson 03 says that one will find."""

from builders.panels import number, panel_of


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("03")
    assert at(hit_rate=0)["flat estimate"] < at(hit_rate=0)["right"]
    assert number(at(hit_rate=100)["flat estimate ÷ right"]) > number(at()["flat estimate ÷ right"])
