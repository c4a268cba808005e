"""What lesson 08 says that one will find."""

from builders.panels import panel_of


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("08")
    hour = [at(count=count) for count in range(5)]
    assert [bars["one hour"] < bars["five minutes"] for bars in hour].index(True) == 2
    assert [bars["one hour"] < bars["pings"] for bars in hour].index(True) == 4
    assert at(minutes=90)["Cheapest"] == "five minutes"
