"""What lesson 09 says that one will find."""

from builders.panels import panel_of


def test_the_panel_shows_what_its_answers_say():
    at, compact = panel_of("09"), "compact at 90,000"
    assert at(compacted=85)[compact] < at()["append only"] < at(compacted=84)[compact]
    assert at(extra=20)["sub-agents"] < at()["append only"] < at(extra=20)[compact]
    long_reports = at(report=12_000)
    assert long_reports["sub-agents"] > max(long_reports["append only"], long_reports[compact])
    assert "append only" in at(turns=55) and "append only" not in at(turns=56)
