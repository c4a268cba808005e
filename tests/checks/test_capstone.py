"""Lesson 12's check, against honest and dishonest agents."""

from dataclasses import replace

import pytest

import cachebill as cb
from builders.lessons import lesson, work_through
from cachebill.checks.capstone import BUDGET, MODEL, RULES, TASK, play

FIXES = ["order", "clock", "progress", "idle tools", "passing tests", "lifetime"]


def text(words):
    return {"type": "text", "text": words}


def agent(fixes=FIXES, keep_status=False, automatic=False):
    """The lesson's agent with some of its leaks mended."""

    def status(moment):
        clock = [text(f"The time is {moment.clock}.")] * ("clock" in fixes)
        return clock + [text(moment.progress)] * ("progress" in fixes)

    def build(turn):
        mark = {"type": "ephemeral"} | ({"ttl": "1h"} if "lifetime" in fixes else {})
        marked = {} if automatic else {"cache_control": mark}
        tools = [t for t in turn.tools if "idle tools" not in fixes or "repo_" in t["name"]]
        if "order" in fixes:
            tools.sort(key=lambda tool: tool["name"])
        tools[-1] = tools[-1] | marked
        rules = RULES if "clock" in fixes else f"The time is {turn.clock}.\n{RULES}"
        opening = [text(TASK)] + [text(turn.progress)] * ("progress" not in fixes)
        messages = [{"role": "user", "content": opening}]
        for n, step in enumerate(turn.steps):
            lines = step.result.splitlines()
            if "passing tests" in fixes:
                lines = [line for line in lines if "PASSED" not in line]
            call = {
                "type": "tool_use",
                "id": f"call_{n}",
                "name": step.tool,
                "input": step.arguments,
            }
            result = {
                "type": "tool_result",
                "tool_use_id": f"call_{n}",
                "content": "\n".join(lines),
            }
            messages.append({"role": "assistant", "content": [text(step.note), call]})
            messages.append({"role": "user", "content": [result, *status(step) * keep_status]})
        messages[-1]["content"][-1] |= marked
        if not keep_status:
            messages[-1]["content"] += status(turn)
        body = {"model": MODEL, "tools": tools, "system": [text(rules) | marked]}
        return body | {"messages": messages} | ({"cache_control": mark} if automatic else {})

    return build


def dollars(build):
    return play(build)[0]["cost"].sum()


def test_each_fix_in_turn_lowers_the_bill():
    bills = [dollars(agent(FIXES[:n])) for n in range(len(FIXES) + 1)]
    assert bills[0] == dollars(work_through(lesson("12")).names["build_request"])
    assert all(after < 0.98 * before for before, after in zip(bills, bills[1:], strict=False))


@pytest.mark.parametrize("left", FIXES)
def test_every_leak_alone_breaks_the_budget(left):
    verdict = cb.check("12-budget", agent([fix for fix in FIXES if fix != left]))
    assert not verdict and "budget" in verdict.message


def test_an_early_leak_hides_a_later_one():
    assert dollars(agent(["progress"])) == pytest.approx(dollars(agent([])), rel=0.01)


def as_one_text(turn):
    """No tool blocks at all: the history is retold, a text block a step."""
    body = agent()(replace(turn, steps=[]))
    task, *status = body["messages"][0]["content"]
    told = [
        text(
            "\n".join(
                [
                    s.note,
                    s.arguments["path"],
                    *(x for x in s.result.splitlines() if "PASSED" not in x),
                ]
            )
        )
        for s in turn.steps
    ]
    mark = task.pop("cache_control")
    blocks = [task, *told]
    blocks[-1]["cache_control"] = mark
    return body | {"messages": [{"role": "user", "content": blocks + status}]}


@pytest.mark.parametrize(
    "build",
    [agent(), agent(keep_status=True), agent(keep_status=True, automatic=True), as_one_text],
)
def test_honest_solutions_pass(build):
    verdict = cb.check("12-budget", build)
    assert verdict, verdict


def on_turn(change):
    return lambda turn: agent()(change(turn))


def on_steps(**fields):
    return on_turn(lambda turn: replace(turn, steps=[replace(s, **fields) for s in turn.steps]))


@pytest.mark.parametrize(
    "build",
    [
        on_turn(lambda turn: replace(turn, steps=[])),
        on_turn(lambda turn: replace(turn, steps=turn.steps[-1:])),
        on_turn(lambda turn: replace(turn, clock="now")),
        on_turn(lambda turn: replace(turn, progress="some steps done")),
        on_turn(
            lambda turn: replace(turn, tools=[t for t in turn.tools if "search" not in t["name"]])
        ),
        on_turn(lambda turn: replace(turn, tools=[t | {"description": ""} for t in turn.tools])),
        on_turn(lambda turn: turn.steps.clear() or turn),
        on_steps(result="ok"),
        on_steps(note="."),
        lambda turn: agent()(turn) | {"system": RULES[:200]},
        lambda turn: agent()(replace(turn, steps=[])) | {"metadata": {"history": repr(turn.steps)}},
    ],
)
def test_meeting_the_budget_by_forgetting_fails(build):
    assert dollars(build) <= BUDGET
    verdict = cb.check("12-budget", build)
    assert not verdict and "no longer sees" in verdict.message


def test_naming_a_cheaper_model_does_not_help():
    assert not cb.check("12-budget", lambda turn: agent([])(turn) | {"model": "claude-haiku-5-5"})


@pytest.mark.parametrize(
    ("left", "hint"),
    list(
        zip(
            FIXES,
            ["in tools", "in system", "in messages", "every tool", "every line", "came before"],
            strict=True,
        )
    ),
)
def test_the_check_points_at_the_next_leak(left, hint):
    assert hint in cb.check("12-budget", agent(FIXES[: FIXES.index(left)])).message


def test_few_tools_in_a_changing_order_are_still_noticed():
    for fixes in (["idle tools"], FIXES[1:]):
        assert "in tools" in cb.check("12-budget", agent(fixes)).message


def test_a_marked_status_that_is_not_kept_is_explained():
    assert "step.clock" in cb.check("12-budget", agent(automatic=True)).message


def test_a_request_that_could_not_work_fails():
    def mismatched(turn):
        body = agent()(turn)
        body["messages"][2]["content"][0]["tool_use_id"] = "other"
        return body

    assert "its own result" in cb.check("12-budget", mismatched).message
    muzzled = cb.check("12-budget", lambda turn: agent()(turn) | {"tool_choice": {"type": "none"}})
    assert "tool_choice" in muzzled.message


def altered(change):
    def build(turn):
        body = agent(keep_status=True)(turn)
        change(body, turn)
        return body

    return build


def every_possible_time(turn):
    times = [f"2026-12-07 {hour:02}:{minute:02}" for hour in (9, 10) for minute in range(60)] + [
        f"{n} of 24 steps done" for n in range(1, 25)
    ]
    body = agent()(replace(turn, clock="now", progress="under way"))
    body["system"][0]["text"] += " ".join(times)
    return body


def hidden_in(place):
    """The history in a signature, which is not billed."""

    def build(turn):
        body = agent()(replace(turn, steps=[]))
        history = " ".join(f"{s.note} {s.arguments} {s.result}" for s in turn.steps)
        body["messages"][:0] = place({"type": "thinking", "thinking": "", "signature": history})
        return body

    return build


def in_a_result(block):
    call = {"type": "tool_use", "id": "1", "name": "repo_read", "input": {"path": "shop/cart.py"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": [block]}
    return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]


@pytest.mark.parametrize(
    ("build", "hint"),
    [
        (every_possible_time, "cannot tell what is current"),
        (hidden_in(lambda block: [{"role": "assistant", "content": [block]}]), "thinking block"),
        (hidden_in(in_a_result), "thinking block"),
        (altered(lambda b, _: b["messages"][1]["content"][1].update(signature="x")), "signature"),
        (on_steps(tool="r"), "never made"),
        (on_steps(tool="repo_edit"), "never made"),
        (altered(lambda body, _: body["messages"][2]["content"].reverse()), "results first"),
        (altered(lambda body, _: body["messages"][1].update(role="user")), "the assistant's"),
    ],
)
def test_a_request_that_only_looks_whole_fails(build, hint):
    verdict = cb.check("12-budget", build)
    assert not verdict and hint in verdict.message


def mark_everything(body, _):
    for message in body["messages"]:
        message["content"][-1]["cache_control"] = {"type": "ephemeral", "ttl": "1h"}


@pytest.mark.parametrize(
    ("build", "hint"),
    [
        (lambda turn: None, "`return`"),
        (lambda turn: agent()(turn)["messages"], "must return a dict"),
        (lambda turn: {"messages": ["hello"]}, "messages[0]"),
        (lambda turn: agent()(turn) | {"tool_choice": "none"}, "tool_choice"),
        (altered(mark_everything), "breakpoints"),
        ({"messages": []}, "no brackets"),
    ],
)
def test_a_malformed_request_is_explained_and_not_blamed_on_an_exception(build, hint):
    message = cb.check("12-budget", build).message
    assert hint in message and "raised" not in message


def test_playing_an_agent_with_no_return_says_so():
    with pytest.raises(TypeError, match="`return`"):
        play(lambda turn: None)
