from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cachebill.files import cells

NOON = datetime(2026, 10, 3, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2026-10-03",
        "2026/10/03",
        "20261003",
        "26-10-03",
        "3.10.26",
        "3 Oct 2026",
        "03-Oct-26",
        "October 3, 2026 12:00 PM",
        "2026-10-03 12:00 UTC",
        "2026-10-03 07:00 EST",
        "Sat Oct 03 2026 14:00:00 GMT+0200",
        "1791028800",
        "1791028800000",
        "46298",
        "46298,5",
    ],
)
def test_a_time_however_it_is_written(text):
    assert cells.time_in(text, day_first=None) == NOON


@pytest.mark.parametrize(
    "text",
    [
        "3/10/2026",
        "25-09-26",
        "26/10/03",
        "Oct 2026",
        "Oct 3",
        "Mon Oct 2026",
        "14:30",
        "7",
        "2026-10-03 12:00 XYZ",
    ],
)
def test_a_time_that_could_be_another_is_refused(text):
    with pytest.raises(ValueError, match="write it as 2026-09-26"):
        cells.time_in(text, day_first=None)


def test_one_date_shows_how_to_read_the_others():
    order = cells.day_comes_first(["3/10/2026", "13/10/2026 09:00"])
    assert cells.time_in("3/10/2026", order) == NOON
    assert cells.time_in("10/3/2026", day_first=False) == NOON


def test_a_dotted_date_is_not_read_against_the_order_of_its_table():
    order = cells.day_comes_first(["10.13.2026", "10.03.2026"])
    with pytest.raises(ValueError, match="day/month or month/day"):
        cells.time_in("10.03.2026", order)


@given(st.decimals(0, 10**6, places=3), st.sampled_from([",.", ".,", "\u202f,", "'."]))
def test_numbers_in_any_locale(value, marks):
    text = f"{value:,}".translate({ord(","): marks[0], ord("."): marks[1]})
    assert cells.number(text, marks[1]) == float(value)
