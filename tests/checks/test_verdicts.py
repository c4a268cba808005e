import json

import pandas as pd
import pytest

import cachebill as cb
from cachebill.checks import Verdict, exercises


@pytest.mark.parametrize("answer", ["<b>x</b>", [7, 9], {"a": 1}, pd.Series([7, 9]), len, 1e400])
def test_any_wrong_answer_gets_a_verdict_and_stays_text(answer):
    for name in [*exercises("02"), *exercises("08"), *exercises("13")]:
        verdict = cb.check(name, answer)
        assert verdict.state == "wrong" and "<b>x" not in verdict._repr_html_()
    assert "&lt;script&gt;" in Verdict("wrong", "<script>")._repr_html_()


def test_a_rounded_answer_is_not_blamed_on_the_method():
    assert "more digits" in cb.check("02-cold", 0.0046).message
    assert "`return` missing" in cb.check("02-prefix", lambda size, requests, card: None).message


def test_each_claim_hints_at_its_own_mistakes():
    for name, claim in exercises("13").items():
        for hint, step in claim.step.slips.items():
            assert cb.check(name, {"slip": step, "figure": claim.figure.right}).message == hint
        for hint, figure in claim.figure.slips.items():
            verdict = cb.check(name, {"slip": claim.step.right, "figure": figure})
            assert not verdict and verdict.message.endswith(hint)


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("07-todo", lambda messages, todo: messages, "no new message has the to-do"),
        (
            "07-todo",
            lambda m, todo: [m[0], {"role": "user", "content": todo}, *m[1:]],
            "Only append",
        ),
        ("08-place", [1, 4], "never read"),
        ("08-place", [0, 1], "one user's questions"),
        (
            "11-adapter",
            lambda p: [m["extra"] for m in json.loads(p.read_bytes())["messages"]],
            ".get",
        ),
        ("11-adapter", lambda p: json.loads(p.read_bytes())["messages"], "3 responses"),
    ],
)
def test_open_exercises_name_the_mistake(name, answer, hint):
    verdict = cb.check(name, answer)
    assert not verdict and hint in verdict.message
