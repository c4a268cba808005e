"""Every leak of lesson 07 fails the guard, and its fix passes."""

import asyncio
import os
import re
import sys
from datetime import UTC, datetime
from functools import partial
from uuid import uuid4

import anthropic
import pytest

import cachebill as cb
from builders.agents import (
    MARK,
    READS,
    RULES,
    chat_agent,
    claude,
    hello,
    messages_agent,
    responses_agent,
)


def add_to_system(request, text):
    if "system" in request:
        request["system"][0]["text"] = text + RULES
    elif "instructions" in request:
        request["instructions"] = text + RULES
    else:
        request["messages"][0]["content"] = text + RULES


def task_at(request):
    return 0 if "system" in request else 1


def timestamp(request, turn):
    add_to_system(request, f"It is {datetime.now():%H:%M}. ")


def state(request, turn):
    add_to_system(request, f"Files read: {turn}. ")


def summary(request, turn):
    if turn >= 3:
        request["messages"][task_at(request) : task_at(request) + 5] = [
            {"role": "user", "content": "Summary: two files were read."}
        ]


def window(request, turn):
    del request["messages"][task_at(request) + 1 : -2]


def whitespace(request, turn):
    if turn >= 3:
        message = request["messages"][task_at(request) + 2]
        result = message if message["role"] == "tool" else message["content"][0]
        result["content"] = result["content"].strip()


def insertion(request, turn):
    if turn >= 3:
        request["messages"].insert(task_at(request) + 1, {"role": "user", "content": "Test it."})


def mutation(request, turn):
    request["messages"][task_at(request)]["content"] += " Review it." * turn


def tool_order(request, turn):
    if turn == 2:
        request["tools"].reverse()


def key_order(request, turn):
    if turn >= 3:
        said = request["messages"][task_at(request) + 1]
        if "tool_calls" in said:
            said["tool_calls"][0]["function"]["arguments"] = '{"line": 1, "path": "a.py"}'
        else:
            said["content"][0]["input"] = {"line": 1, "path": "a.py"}


LEAKS = {timestamp: 2, state: 2, summary: 4, window: 3, whitespace: 4, insertion: 4}
LEAKS |= {mutation: 2, tool_order: 3, key_order: 4}


def failure(agent, replies=READS, **options):
    with pytest.raises(AssertionError) as failed:
        cb.assert_cached(agent, replies, **options)
    return str(failed.value)


@pytest.mark.parametrize("agent", [messages_agent, chat_agent])
@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_fails_at_its_request_with_a_caret_and_dollars(agent, leak):
    message = failure(partial(agent, spoil=leak))
    # The first change to the task is lost inside one 128-token block, and costs nothing.
    first = LEAKS[leak] + (agent is chat_agent and leak is mutation)
    assert re.match(rf"Request {first} read", message), message
    assert re.search(r"\n +\^\n", message)
    # A window or a summary sends nothing old again, so the dropped text is not paid for.
    assert re.search(r"about \$0\.\d*[1-9]", message) or leak in (window, summary)


@pytest.mark.parametrize("agent", [messages_agent, chat_agent, responses_agent])
def test_a_clean_agent_passes_with_the_script_restarted(agent):
    passed = cb.assert_cached(agent, READS)
    assert len(passed.run) == 12 and "two runs of 6 requests" in repr(passed)
    # On gpt-6-sol the only breakpoint is the automatic one, at the end of each request.
    assert ("No leak" in repr(passed)) == (agent is not responses_agent)


def test_a_clock_in_instructions_fails_though_the_server_keeps_the_history():
    assert "It is 09:18" in failure(partial(responses_agent, spoil=timestamp))


def test_the_dollars_are_the_lost_tokens_written_instead_of_read():
    message = failure(partial(messages_agent, spoil=state), READS[:1])
    stored = int(re.search(r"of the ([\d,]+) tokens", message)[1].replace(",", ""))
    price = cb.price_of("claude-sonnet-5")
    assert f"${stored * (price.write - price.read) / 1000:.2f} in a thousand" in message


def warm_cost(spoil=lambda request, turn: None):
    """The bill of a second task, measured with no guard."""
    with cb.stand_in() as api:
        for task in ("Fix it.", "Mend it"):
            api.restart(READS)
            messages_agent(api.url, partial(with_task, task, spoil))
    return cb.bill(api.run)["cost"].iloc[len(READS) + 1 :].sum()


def with_task(task, spoil, request, turn):
    request["messages"][0]["content"] = task
    spoil(request, turn)


def dollars_in(message):
    return float(re.search(r"\$([\d.]+) in a thousand", message)[1]) / 1000


def head_only(request, turn):
    del request["cache_control"]


def end_only(request, turn):
    del request["system"][0]["cache_control"]


def unmarked(request, turn):
    del request["cache_control"], request["system"][0]["cache_control"]


def stops_marking(request, turn):
    if turn >= 2:
        del request["cache_control"]


def new_id(request, turn):
    add_to_system(request, f"{uuid4().hex[:8]} ")


@pytest.mark.parametrize("leak", [stops_marking, unmarked, new_id])
def test_a_failures_dollars_are_the_gap_between_the_leaky_bill_and_the_healthy_one(leak):
    message = failure(partial(messages_agent, spoil=leak))
    assert dollars_in(message) == pytest.approx(warm_cost(leak) - warm_cost(), rel=0.01)
    assert leak is not stops_marking or "4 of the 6 requests" in message


def test_a_window_is_not_charged_for_its_newest_result():
    # It drops all but the newest step, and reads the task, which is all that is sent again.
    assert "nothing extra" in failure(partial(messages_agent, spoil=window))


def test_a_history_that_is_never_cached_passes_with_its_price_and_a_warning():
    with pytest.warns(UserWarning, match="history is not cached") as caught:
        passed = cb.assert_cached(partial(messages_agent, spoil=head_only), READS)
    said = repr(passed)
    assert "No leak" not in said and str(caught[0].message) in said and "Put a breakpoint" in said
    assert f"{passed.run['uncached'].iloc[:5].sum():,} tokens" in said
    assert dollars_in(said) == pytest.approx(warm_cost(head_only) - warm_cost(), rel=0.01)


def test_a_head_with_no_breakpoint_passes_on_one_task_and_is_named_on_two():
    said = repr(cb.assert_cached(partial(messages_agent, spoil=end_only), READS))
    assert "different tasks will not share" in said and "No leak" not in said
    tasks = iter(["Fix the total.", "Add a test."])
    message = failure(lambda url: messages_agent(url, partial(with_task, next(tasks), end_only)))
    assert "no breakpoint ends them" in message and "Add a test" not in message


def test_a_changed_setting_is_shown_as_it_was_sent_though_it_is_the_default():
    def effort(request, turn):
        request["output_config"] = {"effort": "high" if turn else "low"}

    assert 'before: "low"\n  after:  "high"' in failure(partial(messages_agent, spoil=effort))


def test_no_breakpoint_or_a_short_prompt_means_that_nothing_is_cached():
    assert "add cache_control" in failure(partial(messages_agent, spoil=unmarked))
    short = hello(system="Be brief.", cache_control=MARK)
    assert "under 1,024" in failure(lambda url: claude(url).messages.create(**short))


def test_a_value_made_for_each_run_fails_the_second():
    def agent(url):
        started = f"Started at {datetime.now():%H:%M}. "
        messages_agent(url, lambda request, turn: add_to_system(request, started))

    assert failure(agent).startswith("Request 1 of the second run read 0")


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S", "%I:%M:%S %p"])
@pytest.mark.parametrize("zone", [None, UTC])
def test_a_stamp_made_before_the_test_fails(form, zone):
    stamp = datetime.now(zone).strftime(form)
    message = failure(
        partial(messages_agent, spoil=lambda body, _: add_to_system(body, stamp + " "))
    )
    assert "caches the time of day" in message and stamp in message


def test_a_date_and_a_quoted_time_pass():
    def dated(request, turn):
        add_to_system(request, f"Today is {datetime.now():%F}. Logs look like 2024-03-01 12:34:56.")

    assert cb.assert_cached(partial(messages_agent, spoil=dated), READS)


def test_text_after_the_last_breakpoint_passes():
    def clock_last(request, turn):
        del request["cache_control"]
        if turn:
            request["messages"][-1]["content"][-1]["cache_control"] = MARK
        request["messages"].append({"role": "user", "content": f"It is {datetime.now()}."})

    def clock_message(request, turn):
        request["messages"].append({"role": "user", "content": f"{datetime.now()} " * 40})

    assert cb.assert_cached(partial(messages_agent, spoil=clock_last), READS)
    assert cb.assert_cached(partial(chat_agent, spoil=clock_message), READS)


def test_a_meant_break_is_allowed_and_no_other():
    compacting = partial(messages_agent, spoil=summary)
    assert cb.assert_cached(compacting, READS, allow=[4])
    assert cb.assert_cached(compacting, READS, allow=lambda _, after: "Summary" in str(after))
    assert "Request 4" in failure(compacting, allow=[3])


def test_a_history_kept_in_one_growing_message_fails():
    def agent(url):
        for turn in range(1, 4):
            messages = [{"role": "user", "content": "Observation. " * 200 * turn}]
            claude(url).messages.create(**hello(messages=messages, cache_control=MARK))

    assert failure(agent, None).startswith("Request 2 read")


def test_one_request_says_how_little_was_tested_and_none_fails():
    async def agent(url):
        async with anthropic.AsyncAnthropic(base_url=url, api_key="none") as client:
            await client.messages.create(**hello())

    async def in_a_notebook():
        return cb.assert_cached(agent)

    with pytest.warns(UserWarning, match="only the head was tested"):
        asyncio.run(in_a_notebook())
    assert "no request" in failure(lambda url: None)


def test_the_agent_sees_no_real_key_and_the_environment_and_clock_come_back(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    before, began, seen = dict(os.environ), datetime.now(UTC), []

    def agent(url):
        seen.append((os.environ["ANTHROPIC_API_KEY"], os.environ["ANTHROPIC_BASE_URL"] == url))
        messages_agent(url)

    cb.assert_cached(agent, READS)
    assert seen == [("none", True)] * 2 and dict(os.environ) == before
    assert 0 < (datetime.now(UTC) - began).total_seconds() < 120


PROGRAM = """
import datetime, json, sys, urllib.request
system = [{{"type": "text", "text": {head} + "Keep amounts in cents. " * 300}}]
system[0]["cache_control"] = {{"type": "ephemeral"}}
messages = []
for text in ("Fix it.", "Go on."):
    messages.append({{"role": "user", "content": text}})
    body = dict(model="claude-sonnet-5", max_tokens=9, system=system, messages=messages)
    body["cache_control"] = {{"type": "ephemeral"}}
    urllib.request.urlopen(sys.argv[1] + "/v1/messages", json.dumps(body).encode())
    messages.append({{"role": "assistant", "content": "ok"}})
"""


@pytest.mark.parametrize(
    "head, words",
    [
        ("str(sorted(set('abcdefgh')))", None),
        ("str(set('abcdefgh'))", "of the second run"),
        ("datetime.datetime.now().strftime('It is %H:%M. ')", r"It is \d\d:\d\d"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_command_runs_in_fresh_processes(tmp_path, head, words):
    (tmp_path / "agent.py").write_text(PROGRAM.format(head=head), "utf-8")
    command = [sys.executable, tmp_path / "agent.py", "{url}"]
    if words:
        assert re.search(words, failure(command, None))
    else:
        assert len(cb.assert_cached(command).run) == 4


def test_a_wrong_argument_says_what_to_pass():
    with pytest.raises(TypeError, match="function of the base URL"):
        cb.assert_cached(None)
    with pytest.raises(TypeError, match="allow"):
        cb.assert_cached(messages_agent, allow=4)
