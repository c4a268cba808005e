"""OpenTelemetry spans, LiteLLM's rows, and a program's own log of responses."""

import json
import random

import pandas as pd
import pytest

import cachebill as cb
from builders.logs import K, at, chat, claude, counts, dollars, gen_ai, litellm, otlp, span

FORMS = {
    "a span a line": lambda spans: spans,
    "printed": lambda spans: "starting\n" + "".join(json.dumps(s, indent=4) + "\n" for s in spans),
    "otlp": lambda spans: [otlp(*spans[:1]), otlp(*spans[1:])],
    "otlp, indented": lambda spans: otlp(*spans),
}
AGENT = {"gen_ai.conversation.id": "c", "user.id": "ann", "gen_ai.operation.name": "invoke_agent"}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_spans_have_their_times_conversations_and_users(read, form):
    spans = [
        span("a", "agent", 1, **gen_ai(100, 5)),
        span("b", "agent", 3, **gen_ai(200, 7, read=60)),
        span("agent", end=9, **gen_ai(300, 12, read=60) | AGENT),
    ]
    run = read(form(spans), "trace.txt")
    assert counts(run) == [[100, None, 0, 5], [140, None, 60, 7]]
    assert run["time"].tolist() == [pd.Timestamp(at(1)), pd.Timestamp(at(3))]
    assert (set(run["thread"]), set(run["user"]), len(cb.left_out(run))) == ({"c"}, {"ann"}, 0)


@pytest.mark.parametrize("parent", ["library", "agent"])
@pytest.mark.parametrize("has_id", [True, False])
def test_a_request_that_two_libraries_trace_counts_once(read, parent, has_id):
    name = {"gen_ai.response.id": "r"}
    write = {"gen_ai.usage.cache_write.input_tokens": 100 * K}
    hour = {"anthropic.usage.cache_creation.ephemeral_1h_input_tokens": 100 * K}
    library = span("library", "agent", **gen_ai(100 * K, 0) | write | (name if has_id else {}))
    sdk = span("sdk", parent, **gen_ai(100 * K, 0) | write | hour | name)
    run = read([sdk, library, span("agent", **AGENT)])
    assert (len(run), dollars(run), run["thread"][0]) == (1, 0.60, "c")


def test_equal_requests_side_by_side_all_count(read):
    assert len(read([span(name, "p", **gen_ai()) | {"name": "chat"} for name in "abc"])) == 3


def test_openinference_names(read):
    counted = {"prompt": 100, "completion": 5, "total": 105, "prompt_details.cache_read": 60}
    attributes = {f"llm.token_count.{name}": count for name, count in counted.items()}
    call = span("llm", "chain", llm__model_name="gpt-5.2", **attributes)
    run = read([otlp(call, span("chain", session__id="c", openinference__span__kind="CHAIN"))])
    assert counts(run) == [[40, None, 60, 5]]
    assert (run["model"][0], run["thread"][0], len(cb.left_out(run))) == ("gpt-5.2", "c", 0)


def test_a_total_without_its_spans_is_listed(read):
    run = read([span("a", "agent", **gen_ai(100)), span("agent", **gen_ai(300) | AGENT)])
    assert (len(run), cb.left_out(run)["line"].tolist()) == (1, [2])


def test_a_second_agent_in_a_conversation_is_no_break(read):
    named = [("lead", 50 * K), ("helper", 2 * K)]
    spans = [
        span(name, start=2 * n, gen_ai__agent__name=name, session__id="c", **gen_ai(prompt))
        for n, (name, prompt) in enumerate(named)
    ]
    assert read(spans)["thread"].tolist() == ["c", "c/helper"]


@pytest.mark.parametrize("as_text", [False, True])
def test_litellms_spend_rows(read, as_text):
    row = litellm("a", prompt=100 * K, read=90 * K, spend=0.057, session_id="c", user="ann")
    row["metadata"]["usage_object"]["cache_creation_input_tokens"] = 0
    row["metadata"] = json.dumps(row["metadata"]) if as_text else row["metadata"]
    run = read([row, litellm("b", 1, cache_hit="True")])
    assert dollars(run) == 10 * K * 3e-6 + 90 * K * 0.3e-6 + 5 * 15e-6
    assert run[["thread", "user", "reported_cost"]].to_numpy().tolist() == [["c", "ann", 0.057]]


def test_litellms_conversations_are_told_apart(read):
    other = litellm("b", 1, 2 * K, 0, trace_id="2", model="gpt-5.2")
    assert cb.find_breaks(read([litellm("a", 0, 9 * K, 0, trace_id="1"), other])).empty


def response(n, prompt, read):
    usage = {"prompt_tokens": prompt, "completion_tokens": 200, "cached_tokens": read}
    return chat(f"r{n}", created=1_796_180_400 + n, usage=usage)


@pytest.mark.parametrize("head", [0, 2 * K, 40 * K])
def test_independent_responses_claim_no_breaks(read, head):
    draw = random.Random(head)
    run = read([response(n, head + draw.randint(2 * K, 4 * K), head * (n > 0)) for n in range(100)])
    assert run["thread"].isna().all() and cb.find_breaks(run).empty


@pytest.mark.parametrize(("reads", "breaks"), [([0, 10, 0], [2]), ([0] * 5, [1, 2, 3, 4])])
def test_a_conversation_in_one_file_shows_its_breaks(read, reads, breaks):
    run = read([response(n, (10 + n) * K, cached * K) for n, cached in enumerate(reads)])
    assert cb.find_breaks(run).index.tolist() == breaks


@pytest.mark.parametrize("name", ["REDACTED", "3cd9a311-abc5-4f0e-b14c-3fe07d3a4b89"])
def test_one_id_at_three_times_is_three_requests(read, name):
    assert len(read([{"time": at(n), "response": claude(name)["message"]} for n in range(3)])) == 3
    assert len(read([chat(name, created=1_796_180_400 + n) for n in range(3)])) == 3


def test_wrapped_stream_events(read):
    start = {"type": "message_start", "message": claude(usage={"output_tokens": 1})["message"]}
    end = {"type": "message_delta", "usage": {"output_tokens": 700}}
    events = [start, {"type": "ping"}, end] * 2
    run = read([{"time": at(n), "response": event} for n, event in enumerate(events)])
    assert (run["output"].tolist(), len(cb.left_out(run))) == ([700, 700], 0)


@pytest.mark.parametrize("latency", [1.8, 1800, "1.8s"])
def test_a_latency_named_time_is_no_date(read, latency):
    run = read([{"time": latency, "response": chat("a", created=1_796_180_400)}])
    assert run["time"][0] == pd.Timestamp(at(0))


def test_a_users_own_columns_are_kept_but_no_prompt(read):
    own = {"team": "search", "attempt": 2, "user": "ann", "project": "shop"}
    private = {"prompt": "SECRET", "api_key": "SECRET", "note": "SECRET" * 50}
    run = read([{"response": chat("a"), "output": 9} | own | private])
    assert run.loc[0, list(own)].to_dict() == own
    assert "SECRET" not in run.to_csv() and run["output"][0] == 5
    run = read("x", reader=lambda _: [{"response": cb.Usage(1, 2, 3, 4), "task": "fix"}])
    assert run["task"].tolist() == ["fix"]


def test_audio_and_doubts_reach_the_run(read):
    spoken = chat("a")
    spoken["usage"]["prompt_tokens_details"]["audio_tokens"] = 30
    unstated = claude("b", usage={"cache_creation_input_tokens": 9})["message"]
    run = read([spoken, unstated])
    assert run["audio_input"].tolist() == [30, 0]
    assert "no stated lifetime" in run["doubt"][1]
