"""What lesson 07 says that one will find."""

from builders.panels import number, panel_of


def test_the_panel_shows_what_its_answers_say():
    runs = [panel_of("07")(position=position, turn=3, every_turn=True) for position in range(3)]
    tools, system, message = (number(run["Bill"]) for run in runs)
    assert tools > system > number(runs[0]["With no cache"]) > message
