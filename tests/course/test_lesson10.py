"""What lesson 10 says that one will find."""

import cachebill as cb
from builders.panels import number, panel_of


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("10")
    assert 1.8 < number(at(head=50_000)["A year"]) / number(at()["A year"]) < 2.2
    four, eight = at(team="mesh"), at(team="mesh", agents=8)
    assert max(cb.BUCKETS, key=lambda bucket: eight[bucket] - four[bucket]) == "write"
    for steps, dearer in ((1, True), (8, False)):
        loop = at(team="one loop", steps=steps)
        assert (number(at(steps=steps)["A year"]) > number(loop["A year"])) == dearer
