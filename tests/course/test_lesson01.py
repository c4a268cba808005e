"""What lesson 01 says that one will find."""

from builders.lessons import lesson, work_through
from builders.panels import number, panel_of


def test_the_panel_shows_what_its_answers_say():
    share = [number(panel_of("01")(turns=n)["Share sent before"]) for n in (2, 3)]
    assert share[0] < 50 < share[1]


def test_one_word_changes_its_own_key_and_from_the_second_layer_every_later_one():
    changed = work_through(lesson("01")).names["change"] > 1e-9
    own, later = [False] * 6 + [True] + [False] * 5, [False] * 6 + [True] * 6
    assert changed.tolist() == [own, later, later]
