"""The bundled real sessions."""

import pytest

import cachebill as cb
from cachebill.datasets.sessions import FOLDER
from tools import make_sessions

NAMES = list(make_sessions.SESSIONS)


def test_the_sessions_span_the_agents_and_are_credited():
    index = cb.sessions()
    assert list(index.index) == NAMES
    assert index["agent"].nunique() == 5
    assert index["source"].str.startswith("https://github.com/").all()
    assert index["licence"].str.match(r"MIT, copyright \d{4}").all()


def test_the_evening_costs_what_its_own_log_says():
    run = cb.session("evening")
    assert list(run.index[[0, -1]]) == [1, 439]
    assert cb.bill(run)["cost"].sum() == pytest.approx(30.330198)


@pytest.mark.parametrize("name", NAMES)
def test_the_index_gives_each_sessions_bill(name):
    cost = cb.bill(cb.session(name))["cost"].sum(skipna=False)
    assert cost == pytest.approx(cb.sessions().loc[name, "cost"], abs=0.005)


@pytest.mark.parametrize("name", ["Evening", "../prices", "index", None, ["evening"]])
def test_a_wrong_name_lists_the_right_ones(name):
    with pytest.raises(ValueError, match="The course has: evening, "):
        cb.session(name)


def test_the_files_are_what_the_tool_makes(shared):
    made = make_sessions.tables(shared / "logs")
    assert made == {path.name: path.read_text("utf-8") for path in FOLDER.glob("*.csv")}


@pytest.mark.parametrize("name", NAMES)
def test_a_session_has_the_bill_and_the_breaks_of_its_log(shared, name):
    log = cb.read_logs(shared / "logs" / make_sessions.SESSIONS[name][0])
    run = cb.session(name)
    assert list(cb.bill(run)["cost"]) == pytest.approx(list(cb.bill(log)["cost"]))
    assert list(cb.find_breaks(run)["cause"]) == list(cb.find_breaks(log)["cause"])
