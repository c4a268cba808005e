"""Every count in a log is billed, recognised as a copy or a total, or listed."""

import json
import tracemalloc

import pytest

import cachebill as cb
from builders.logs import (
    K,
    chat,
    claude,
    codex,
    counts,
    gemini,
    gen_ai,
    lines_of,
    litellm,
    opencode,
    opencode2,
    otlp,
    pi,
    save,
    span,
    tool_result,
)

CALL = {"content": [{"type": "tool_use", "id": "t", "name": "Read"}]}
# Each format's records, and the way from the last of them to its usage.
LOGS = {
    "claude-code": (
        [claude(message=CALL), tool_result("x" * 9000, toolUseResult={}), *[claude("b", 1)] * 2],
        ["message", "usage"],
    ),
    "codex": (codex("c", [K]), ["payload", "info", "last_token_usage"]),
    "pi": ([{"type": "session", "id": "a", "cwd": "/"}, pi(0)], ["message", "usage"]),
    "gemini-cli": ([{"sessionId": "g", "projectHash": "h"}, gemini("1")], ["tokens"]),
    "opencode 1": ([opencode({"input": 9})], ["messages", 1, "info", "tokens"]),
    "opencode 2": ([opencode2({"tokens": {"input": 9}})], ["messages", 0, "tokens"]),
    "printed spans": ([span("a", **gen_ai())], None),
    "otlp": ([otlp(span("b", trace="u", **gen_ai()))], None),
    "litellm": ([litellm("a")], ["metadata", "usage_object"]),
    "responses": ([{"response": chat("a")}], ["response", "usage"]),
}
PLANTED = [
    {"usage": {"input_tokens": 700, "output_tokens": 7}},
    {"usage": {"input": 700, "output": 7}},
    {"calls": [{"usageMetadata": {"promptTokenCount": 700}}]},
    {"tokens": {"input": 700}},
    {"routerInputTokens": 700},
]
HARMLESS = [
    {"text": json.dumps(claude("quoted")), "content": [{"usage": {"input_tokens": 5}}]},
    {"max_tokens": 9, "maxOutputTokens": 9, "thinking": {"budget_tokens": 9}, "preTokens": 9},
    {"limits": {"input_tokens": 9}, "max_completion_tokens": 9, "memory_usage": {"heap": 9}},
    {"usage": {"input_tokens": 0, "duration_ms": 9, "cost": {"total": 2}}},
]
formats = pytest.mark.parametrize("name", LOGS)


def changed(name, position, fields):
    records = json.loads(json.dumps(LOGS[name][0]))
    records[position] |= fields
    return records


@formats
def test_usage_in_an_unknown_record_is_billed_or_listed(read, name):
    records = LOGS[name][0]
    clean = read(records)
    assert cb.left_out(clean).empty
    for planted in PLANTED:
        run = read([*records, {"type": "brand-new", "payload": planted}])
        assert counts(run) == counts(clean), planted
        assert cb.left_out(run)["line"].tolist() == [len(records) + 1], planted


@formats
def test_usage_in_an_unknown_field_of_any_record_is_listed(read, name):
    records = LOGS[name][0]
    for position in range(len(records)):
        for planted in PLANTED:
            run = read(changed(name, position, {"brandNew": planted}))
            assert cb.left_out(run)["line"].tolist() == [position + 1], (position, planted)


@pytest.mark.parametrize("planted", [*PLANTED, [{"input_tokens": 7}], {"input_tokens": "7"}])
def test_a_field_that_was_harmless_in_earlier_replies_is_still_searched(read, planted):
    for place in (lambda value: {"novel": value}, lambda value: {"message": {"novel": value}}):
        values = ["text", 5, {"steps": 5}, planted]
        run = read([claude(f"m{n}", n, **place(value)) for n, value in enumerate(values)])
        assert (len(run), cb.left_out(run)["line"].tolist()) == (4, [4])


@pytest.mark.parametrize("size", [10, 9000])
def test_a_count_beside_a_tool_result_is_listed(read, size):
    count, copy = {"routerInputTokens": 7}, {"toolUseResult": {"stdout": "x" * size}}
    result = tool_result("x" * size)
    for line in (count | result | copy, result | count | copy, result | copy | count):
        assert cb.left_out(read([claude(message=CALL), line]))["line"].tolist() == [2]


def test_a_count_that_was_zero_in_earlier_replies_is_listed(read):
    run = read([claude(f"m{n}", n, routerInputTokens=n) for n in range(2)])
    assert cb.left_out(run)["line"].tolist() == [2]


@formats
@pytest.mark.parametrize("field", ["video_input_tokens", "mystery"])
def test_an_unknown_count_in_a_usage_is_listed_unless_it_is_zero(read, name, field):
    for count in (0, 700):
        records, way = changed(name, 0, {}), LOGS[name][1]
        if way is None:
            one = span("a", **gen_ai() | {f"gen_ai.usage.{field}": count})
            records = [otlp(one) if name == "otlp" else one]
        else:
            usage = records[-1]
            for step in way:
                usage = usage[step]
            usage[field] = count
        run = read(records)
        assert counts(run) == counts(read(LOGS[name][0]))
        assert [field in reason for reason in cb.left_out(run)["reason"]] == [True] * bool(count)


@formats
def test_text_limits_and_zeros_leave_the_bill_whole(read, name):
    for harmless in HARMLESS:
        records = changed(name, -1, {"brandNew": harmless})
        run = read([*records, {"type": "brand-new", "payload": harmless}])
        assert cb.left_out(run).empty, harmless


@formats
def test_another_format_in_the_same_file_is_billed_or_listed(read, name):
    for other in LOGS.keys() - {name}:
        run = read([*LOGS[name][0], *LOGS[other][0]])
        both = len(read(LOGS[name][0])) + len(read(LOGS[other][0]))
        assert len(run) == both or len(cb.left_out(run)), other


@pytest.mark.parametrize("name", ["api.log.1", "calls.txt", "logs.json", "calls", "a.JSONL"])
def test_a_log_under_any_likely_name_is_billed(tmp_path, name):
    save(tmp_path / name, b"INFO starting\n" + lines_of([chat("a")]))
    run = cb.read_logs(tmp_path)
    assert (len(run), len(cb.left_out(run))) == (1, 0)


def test_only_files_that_could_hold_a_request_are_listed(tmp_path):
    harmless = {
        "settings.json": {"model": "m", "max_tokens": 9, "env": {"MAX_THINKING_TOKENS": "9"}},
        "tsconfig.json": '{\n  // a comment\n  "strict": true\n}',
        "logs.json": [{"type": "user", "message": 'why is "input_tokens": 5?'}],
        "history.jsonl": [{"display": "count the tokens"}],
        "notes.md": "input_tokens: 5",
        "agent.py": "usage = {'input_tokens': 5}",
        "sales.csv": "day,units\n1,2\n",
        "app.db": "another program's",
    }
    listed = {
        "app.log": "12:00 INFO done input_tokens=1200 output_tokens=40\n",
        "export.csv": "day,tokens_prompt\n1,2\n",
        "printed.txt": "Usage(prompt_tokens=12, completion_tokens=3)",
    }
    for name, content in (harmless | listed | {"good.jsonl": [claude()]}).items():
        save(tmp_path / name, content)
    files = cb.left_out(cb.read_logs(tmp_path))["file"]
    assert files.tolist() == [str(tmp_path / name) for name in listed]


def test_large_unrelated_files_are_passed_over_in_little_memory(tmp_path):
    save(tmp_path / "good.jsonl", [claude()])
    cb.read_logs(tmp_path)  # for the imports
    save(tmp_path / "points.json", "[" + '{"x":1,"y":2},' * 2_000_000 + "{}]")
    save(tmp_path / "points.csv", "x,y\n" + "1,2\n" * 7_000_000)
    tracemalloc.start()
    run = cb.read_logs(tmp_path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(run), len(cb.left_out(run))) == (1, 0)
    assert peak < 10_000_000


@pytest.mark.parametrize("cost", ["1e400", "NaN", "1" + "0" * 400])
def test_an_impossible_cost_loses_no_other_request(read, cost):
    charged = chat("b", usage={"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.125})
    for records in ([pi(0), pi(1, cost={"total": 0.125})], [chat("a"), charged]):
        run = read(lines_of(records).replace(b"0.125", cost.encode()))
        assert len(run) + len(cb.left_out(run)) == 2
        assert run["reported_cost"].isna().all()


@formats
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-8-sig"])
def test_a_log_as_powershell_saves_it(read, name, encoding):
    text = lines_of(LOGS[name][0]).decode().replace("\n", "\r\n")
    run, clean = read(text.encode(encoding)), read(LOGS[name][0])
    assert run.drop(columns="request").equals(clean.drop(columns="request"))
