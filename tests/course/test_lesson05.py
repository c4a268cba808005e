"""What lesson 05 says that one will find."""

from builders.panels import number, panel_of


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("05")
    assert number(at(output=0)["Opus ÷ Sonnet"]) < 1.5
    small = at(output=0, first=2000, step=0)
    assert small["claude-haiku-4-5"] > max(3 * small["claude-sonnet-5"], small["claude-opus-5-5"])
    under, over = (at(output=0, first=size, step=0)["claude-haiku-4-5"] for size in (4000, 4500))
    assert over < under / 5
