"""What lesson 01 says that one will find."""

from builders.panels import number, panel_of


def test_the_panel_shows_what_its_answers_say():
    share = [number(panel_of("01")(turns=n)["Share sent before"]) for n in (2, 3)]
    assert share[0] < 50 < share[1]
