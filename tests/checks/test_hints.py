"""A hint names the mistake that was made, or the answer's form, in plain words."""

import json
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import cachebill as cb
from cachebill.checks import Exercise, exercises

EVERY = {name: judge for n in range(100) for name, judge in exercises(f"{n:02}").items()}
ODD_VALUES = [
    *(None, True, 0, -7, 0.1 + 0.2 + 123, np.float64(123.456), float("nan"), 1e300, pd.NA),
    *("", "2.03", "$5", "x" * 9000, [], [None], (480, 0), {7}, {}, {"figure": "x"}),
    *(pd.Series(np.arange(90) / 7), pd.DataFrame({"a": [1.5]}), np.ones((3, 3)), object()),
    cb.price_of("claude-sonnet-5", on="2026-09-26"),
]
INTERNALS = r"np\.|Price\(|dtype|0x[0-9a-f]|\.\d{12}|Error"


@pytest.mark.parametrize("name", EVERY)
def test_any_odd_answer_gets_a_short_plain_hint_with_no_error_of_the_checks_own(name):
    for value in ODD_VALUES:
        for answer in (value, lambda *_, value=value, **__: value):
            verdict = cb.check(name, answer)
            assert verdict.state == "wrong", (value, verdict)
            assert not re.search(INTERNALS, verdict.message), (value, verdict)
            assert len(verdict.message) < 750, (value, verdict)


@pytest.mark.parametrize("name", EVERY)
def test_an_answer_that_is_no_choice_is_told_the_choices(name):
    judge = EVERY[name]
    if isinstance(judge, Exercise) and isinstance(judge.right, str):
        message = cb.check(name, "something else").message
        assert all(f'"{choice}"' in message for choice in [judge.right, *judge.slips.values()])


def chat(write=lambda u: u["prompt_tokens_details"].get("cache_write_tokens"), **fields):
    def read_chat(usage):
        read, written = usage["prompt_tokens_details"]["cached_tokens"], write(usage)
        uncached = usage[fields.get("input", "prompt_tokens")] - read - (written or 0)
        output = usage[fields.get("output", "completion_tokens")] - fields.get("less", 0)
        return uncached, written, read, output

    return read_chat


def appending(message):
    return lambda messages, todo: [*messages, message(todo)]


def messages_of(path):
    return json.loads(path.read_bytes())["messages"]


def extras_of(path):
    return [m["extra"] for m in messages_of(path) if m["role"] == "assistant"]


@pytest.mark.parametrize(
    ("name", "answer", "hint"),
    [
        ("00-first", "0.10", "one number, with no quotes"),
        ("01-total", (480, 0), "write 50_000"),
        (
            "01-total",
            pd.Series(range(5000, 45000, 2000)),
            "20 values. The answer is one number. Add",
        ),
        ("01-total", 123, "You gave 123. List the size"),
        ("01-window", lambda window, first: 1, "TypeError"),
        ("01-window", lambda window, first, step: print(1), "`return` missing"),
        ("01-window", 55, "no brackets"),
        ("02-cold", 0.005, "Give more digits"),
        ("02-cold", np.float64(0.415) + 4e-17, "You gave 0.415. "),
        ("02-cold", pd.Series([0.1]).sum, "You gave a function"),
        ("02-prefix", lambda s, n, c: s * (c.input + c.write + (n - 1) * c.read) / 1e6, "as well"),
        ("02-prefix", lambda s, n, c: 0.415, "the price card of claude-sonnet-5, your function"),
        ("03-gemini", {"uncached": 3000, "read": 9000}, 'keys "uncached", "read", "output"'),
        ("03-gemini", {"uncached": "3000", "read": 9000, "output": 1000}, 'Under "uncached"'),
        ("03-gemini", {"uncached": 3000, "write": 0, "read": 9000, "output": 1000}, "None, not 0"),
        ("03-chat", chat(lambda u: u.get("cache_write_tokens")), "inside prompt_tokens_details"),
        ("03-chat", chat(lambda u: u["prompt_tokens_details"]["cache_write_tokens"]), "use .get"),
        ("03-chat", chat(less=30), "Reasoning is billed as output"),
        ("03-chat", chat(input="total_tokens"), "total_tokens includes the output"),
        ("03-chat", chat(output="total_tokens"), "total_tokens includes the input"),
        ("03-chat", chat(less=1), "returns (100, 200, 600, 49), not (100, 200, 600, 50)"),
        ("03-chat", lambda usage: (1, 2, 3), "a tuple of 4 values"),
        ("04-hit-rate", pd.Series([0.5] * 20), "20 values. The answer is one number. Divide"),
        ("04-break", lambda lost, card: lost * (card.read - card.write) / 1e6, "wrong sign"),
        ("05-glm", 50_000 * (0.6 + 19 * 0.11), "per million tokens"),
        ("07-todo", appending(lambda t: {"role": "user", "content": "", "todo": t}), "no new"),
        ("07-todo", appending(lambda t: {"role": "user", "content": [{"todo": t}]}), "no new"),
        ("07-todo", appending(lambda t: {"role": "todo", "content": t}), '"role"'),
        ("07-todo", lambda messages, todo: [{"role": "user", "content": todo}], "dropped"),
        ("07-todo", lambda messages, todo: messages.append(todo), "returns None"),
        ("08-place", [1, 9], "from 0 to 4"),
        ("08-place", ["tools"], "from 0 to 4"),
        ("09-repay", 4.68, "Round it up"),
        ("11-adapter", lambda path: [m["extra"] for m in messages_of(path)], "Not every message"),
        ("11-adapter", lambda path: json.loads(path.read_bytes())["mesages"], "spelling"),
        ("11-adapter", lambda path: [{"a": 1}] * 3, '["extra"]["response"]'),
        ("11-adapter", lambda path: extras_of(path)[0]["response"], "one dict"),
        ("12-pauses", pd.Series([True, False] * 12), "a list of numbers"),
        ("13-append", 2.03, '{"slip": "a", "figure": 1.5}'),
        ("13-append", {"slip": 2, "figure": 2.03}, '"a", "b", "c"'),
        ("13-append", {"slip": "b", "figure": "2.03"}, "one number, with no quotes"),
    ],
)
def test_a_wrong_answer_gets_the_hint_that_fits(name, answer, hint):
    verdict = cb.check(name, answer)
    assert verdict.state == "wrong" and hint in verdict.message


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("00-first", Decimal("0.10")),
        ("03-gemini", {"uncached": 3000, "write": None, "read": 9000, "output": 1000}),
        ("03-gemini", pd.Series({"read": 9000, "uncached": 3000, "output": 1000})),
        ("03-chat", chat()),
        (
            "07-todo",
            appending(lambda t: {"role": "user", "content": [{"type": "text", "text": t}]}),
        ),
        ("08-place", np.array([2, 1])),
        ("11-adapter", lambda path: (extra["response"] for extra in extras_of(path))),
    ],
)
def test_a_right_answer_in_another_form_passes(name, answer):
    assert cb.check(name, answer)


@pytest.mark.parametrize(
    ("name", "hint"),
    [("02-cld", '"02-cold"'), ("cold", "name first"), ("", "name first"), (0.5, "name first")],
)
def test_an_unknown_exercise_is_not_checked(name, hint):
    verdict = cb.check(name, 1)
    assert verdict.state == "unknown" and hint in verdict.message
