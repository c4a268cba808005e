"""The lessons that learners saved at 976d434 run on this module, and keep their answers.

976d434/lessons.json holds that commit's code cells and solutions, in order. Never edit it.
"""

import io
import json
from contextlib import redirect_stdout
from functools import reduce
from inspect import Parameter, signature
from pathlib import Path

import pytest

import cachebill as cb
from builders.lessons import run_cell

RELEASE = Path(__file__).parent / "976d434"
LESSONS, NAMES = (json.loads((RELEASE / f"{n}.json").read_bytes()) for n in ("lessons", "names"))
ANSWERS = {
    "00-first": 0.1,
    "01-total": 480_000,
    "01-cut": "results",
    "02-cold": 0.0046375,
    "02-desk": "no cache",
    "03-gemini": {"uncached": 3000, "read": 9000, "output": 1000},
    "03-gateway": "c",
    "04-hit-rate": 0.8354444,
    "04-offer": "output",
    "05-glm": 0.1345,
    "05-pad": "padded",
    "06-wait": 9.5,
    "06-slow": "queue",
    "07-damage": {"read": 3000, "write": 46_000},
    "07-review": "message",
    "08-pings": 24,
    "08-place": [1, 2],
    "09-repay": 5,
    "09-finish": "append",
    "10-picture": 1196,
    "10-team": "notes",
    "11-share": 0.48054205,
    "11-first-fix": "prefix",
    "12-pauses": [7, 13, 18, 22],
    "13-append": {"slip": "b", "figure": 2.025525},
    "13-window": {"slip": "b", "figure": 5.8725},
    "13-ratio": {"slip": "a", "figure": 3.0635071},
    "13-limit": {"slip": "c", "figure": 12.5},
    "13-hit-rate": {"slip": "c", "figure": 69},
    "13-rebuilds": {"slip": "c", "figure": 1.2675},
    "13-agents": {"slip": "b", "figure": 3.75},
}
# These answers are functions, so the solutions' own code is what is pinned.
FUNCTIONS = {
    *("01-window", "02-prefix", "03-chat", "04-break", "05-minimum", "06-fit", "07-todo"),
    *("08-writes", "09-rate", "10-mesh", "11-adapter", "12-compare", "12-budget"),
}


@pytest.mark.parametrize("number", LESSONS)
def test_a_saved_lesson_runs_and_its_solutions_give_the_same_answers(number, monkeypatch):
    check, checked, names = cb.check, {"code": {}, "solution": {}}, {}
    for cell in LESSONS[number]:
        ((kind, source),) = cell.items()
        monkeypatch.setattr(cb, "check", checked[kind].__setitem__)
        with redirect_stdout(io.StringIO()):
            run_cell(source, names if kind == "code" else dict(names))
    expected = {name for name in [*ANSWERS, *FUNCTIONS] if name.startswith(number)}
    assert checked["code"].keys() == checked["solution"].keys() == expected
    for name, answer in checked["solution"].items():
        assert check(name, checked["code"][name]).state in ("blank", "wrong"), name
        assert (verdict := check(name, answer)), (name, verdict)
        assert name in FUNCTIONS or answer == pytest.approx(ANSWERS[name]), name


@pytest.mark.parametrize("name", ANSWERS)
def test_a_right_answer_is_still_right(name):
    assert (verdict := cb.check(name, ANSWERS[name])), verdict


@pytest.mark.parametrize("name", NAMES)
def test_a_name_that_was_shown_exists_and_takes_the_keywords_that_were_shown(name):
    found = reduce(getattr, name.split("."), cb)
    if NAMES[name]:
        parameters = signature(found).parameters
        takes_any = any(each.kind is Parameter.VAR_KEYWORD for each in parameters.values())
        assert takes_any or set(NAMES[name]) <= parameters.keys()
