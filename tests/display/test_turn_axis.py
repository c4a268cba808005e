"""A run drawn turn by turn."""

import re

import pytest
import vl_convert

import cachebill as cb


@pytest.mark.parametrize("turns", [1, 2, 4, 9])
def test_a_short_runs_axis_names_each_turn_once(turns):
    chart = cb.charts.turns(cb.bill(cb.simulate(cb.conversation(turns))))
    drawing = vl_convert.vegalite_to_svg(chart.spec, "5.21")
    assert re.findall(r">(\d+)</text>", drawing) == [str(n + 1) for n in range(turns)]
