"""Each format's reader, on small logs written here."""

import gzip
import json
import os
import pickle

import pandas as pd
import pytest

import cachebill as cb
from builders.logs import (
    MODEL,
    K,
    at,
    cached,
    chat,
    claude,
    codex,
    counts,
    dollars,
    gemini,
    lines_of,
    mini_swe_agent,
    opencode,
    pi,
    save,
    tool_result,
)
from cachebill.logs.omissions import left_out
from cachebill.logs.reading import NoLogsError

# Faults that other tools have shipped.


@pytest.mark.parametrize("outputs", [(3, 6, 400), (400, 3, 6)])
def test_streamed_lines_are_one_request_with_the_largest_output(read, outputs):
    run = read([claude(seconds=n, usage={"output_tokens": o}) for n, o in enumerate(outputs)])
    assert counts(run) == [[100 * K, 0, 0, 400]]
    assert run["time"][0] == pd.Timestamp(at(0))


def test_lines_merge_without_a_request_id(read):
    assert dollars(read([claude(), claude(seconds=2)])) == 0.30


def test_a_message_under_two_request_ids_is_one_request(read):
    assert len(read([claude(requestId="1"), claude("b", 1), claude(requestId="2")])) == 2


@pytest.mark.parametrize("names", [("1", "2"), ("2", "1")])
def test_a_resumed_file_counts_only_what_is_new(tmp_path, names):
    for name, session, ids in zip(names, ("old", "new"), ("ab", "abc"), strict=True):
        save(tmp_path / f"{name}.jsonl", [claude(i, n, session) for n, i in enumerate(ids)])
    run = cb.read_logs(tmp_path)
    assert dollars(run) == 0.90
    assert run["thread"].tolist() == ["old", "old", "new"]
    assert run["follows"].dropna().to_dict() == {2: "b"}


def test_sub_agents_are_billed_as_threads_of_their_own(tmp_path):
    save(tmp_path / "s.jsonl", [claude()])
    child = claude("b", 1, usage={"input_tokens": 50 * K}, isSidechain=True)
    save(tmp_path / "s/subagents/agent-1.jsonl", [child])
    run = cb.read_logs(tmp_path)
    assert dollars(run) == 0.45
    assert run["thread"].tolist() == ["s", "s/1"]


def test_quoted_and_echoed_usage_is_not_billed(tmp_path):
    quote = json.dumps(claude("quoted"))
    echo = tool_result("done", toolUseResult={"usage": {"input_tokens": 100 * K}})
    progress = {"type": "progress", "data": {"message": claude("echoed")}}
    save(tmp_path / "s.jsonl", [tool_result(quote), tool_result(quote * 20), echo, progress])
    save(tmp_path / "s/tool-results/output.json", quote)
    with pytest.raises(NoLogsError, match="sub-agents whose own logs were not read"):
        cb.read_logs(tmp_path)
    save(tmp_path / "s/subagents/agent-1.jsonl", [claude("echoed", isSidechain=True)])
    run = cb.read_logs(tmp_path)
    assert (run["request"].tolist(), len(left_out(run))) == (["echoed"], 0)


def test_spaces_after_colons(read):
    assert dollars(read(json.dumps(claude()) + "\n")) == 0.30


@pytest.mark.parametrize("indent", [None, 2])
def test_lines_gathered_into_an_array(read, indent):
    assert dollars(read(json.dumps([claude(), claude("b")], indent=indent))) == 0.60


def test_a_byte_order_mark(read):
    run = read(b"\xef\xbb\xbf" + lines_of([claude()]))
    assert dollars(run) == 0.30
    assert left_out(run).empty


def test_a_null_count(read):
    run = read([claude(usage={"cache_read_input_tokens": None})])
    assert (run["read"][0], dollars(run)) == (0, 0.30)


def test_half_a_line_is_reported_and_loses_nothing_else(read, tmp_path):
    run = read(lines_of([claude(), claude("b")])[:-40])
    assert dollars(run) == 0.30
    assert left_out(run).to_numpy().tolist() == [
        [str(tmp_path / "log.jsonl"), 2, "a half-written last line"]
    ]


def test_codex_repeats_a_snapshot(read):
    assert read(codex("p", [K, K, 3 * K]))["uncached"].tolist() == [K, 2 * K]


def test_a_codex_fork_replays_its_parent(tmp_path):
    save(tmp_path / "z.jsonl", codex("parent", [K, 3 * K]))
    save(tmp_path / "a.jsonl", codex("fork", [K, 3 * K, 7 * K], ["parent"], start=500))
    run = cb.read_logs(tmp_path)
    assert run["uncached"].tolist() == [K, 2 * K, 4 * K]
    assert run["thread"].tolist() == ["parent", "parent", "fork"]


def test_days_are_cut_in_the_zone_asked_for(read):
    by_day = cb.summary(read([claude()]), "America/Los_Angeles").by_day
    assert by_day.index.tolist() == [pd.Timestamp("2026-12-01")]


# Claude Code


def test_lifetimes_tiers_regions_and_searches_reach_the_bill(read):
    split = {"ephemeral_5m_input_tokens": 40 * K, "ephemeral_1h_input_tokens": 60 * K}
    usages = [
        {"input_tokens": 0, "cache_creation_input_tokens": 100 * K, "cache_creation": split},
        {"input_tokens": 0, "cache_creation": split},
        {"service_tier": "batch"},
        {"inference_geo": "us"},
        {"server_tool_use": {"web_search_requests": 3}},
    ]
    run = read([claude(str(n), n, usage=usage) for n, usage in enumerate(usages)])
    assert cb.bill(run)["cost"].tolist() == pytest.approx([0.51, 0.51, 0.15, 0.33, 0.33])


def test_each_pass_of_a_response_is_a_row(read):
    passes = [
        {"type": "message", "input_tokens": 100 * K, "output_tokens": 0},
        {"type": "advisor_message", "model": "claude-opus-4-5", "input_tokens": 100 * K},
    ]
    run = read([claude(usage={"iterations": passes})] * 2)
    assert (run["request"].tolist(), dollars(run)) == (["a", "a"], 0.80)
    assert cb.summary(run).total["requests"] == 1
    assert cb.find_breaks(run).empty
    assert dollars(read([claude(usage={"iterations": passes[:1]})])) == 0.30


def test_a_refusal_before_any_output_is_free(read):
    assert dollars(read([claude(message={"stop_reason": "refusal"})])) == 0


def test_notices_and_unknown_records_are_passed_over(read):
    notice = claude("n", message={"model": "<synthetic>"}, usage={"input_tokens": 0})
    run = read(
        [{"type": "new-kind", "message": "text"}, claude(), notice, {"type": "x", "uuid": 3}]
    )
    assert (len(run), len(left_out(run))) == (1, 0)


def test_version_1_sub_agents_are_told_apart_by_their_chains(read):
    chain = [("a", None), ("b", None), ("c", "a"), ("d", "b")]
    run = read([claude(i, uuid=i, parentUuid=parent, isSidechain=True) for i, parent in chain])
    assert run["thread"].tolist() == ["s/a", "s/b", "s/a", "s/b"]


def test_half_an_emoji_does_not_lose_the_line(read):
    assert len(read([claude(message={"content": [{"type": "text", "text": "\ud83d"}]})])) == 1


@pytest.mark.parametrize(
    "bad",
    [
        claude("b", usage={"input_tokens": -1}),
        claude("b", usage={"input_tokens": "many"}),
        claude("b", usage={"input_tokens": 10**30}),
        claude("b", usage={"input_tokens": None}),
        claude("b", usage=cached(1, 0) | {"cache_creation": {"ephemeral_1h_input_tokens": 2}}),
        claude("b", timestamp="yesterday"),
        [1, 2],
    ],
)
def test_a_refused_line_is_named(read, bad):
    run = read([claude(), bad, claude("c")])
    assert run["request"].tolist() == ["a", "c"]
    assert left_out(run)["line"].tolist() == [2]


def test_a_request_glued_to_half_a_tool_result_is_reported(read):
    run = read(lines_of([claude(), tool_result("x" * 5000)])[:-900] + lines_of([claude("b")]))
    assert left_out(run)["line"].tolist() == [2]


@pytest.mark.parametrize("end", [b"\n", b"\r\n"])
def test_a_long_tool_result_is_reported_only_when_cut(read, end):
    whole = lines_of([claude(), tool_result("x" * 5000)]).replace(b"\n", end)
    assert left_out(read(whole)).empty
    assert left_out(read(whole[:-900] + end))["line"].tolist() == [2]


def test_a_damaged_first_line_does_not_hide_the_format(read):
    run = read(b"{\n" + lines_of([claude()]))
    assert (len(run), left_out(run)["line"].tolist()) == (1, [1])


def test_a_request_without_a_time_keeps_its_place(read):
    run = read([claude("a"), claude("b", timestamp=None), claude("c", 9)])
    assert run["request"].tolist() == ["a", "b", "c"]


def test_the_log_gives_the_evidence_for_a_cause(read):
    paste = {"type": "user", "sessionId": "s", "message": {"content": [{"type": "text"}] * 25}}
    call = {"content": [{"type": "tool_use"}]}
    changed = {"diagnostics": {"cache_miss_reason": {"type": "tools_changed"}}}
    lines = [
        claude("a", 0, usage=cached(25 * K, 0)),
        paste,
        *[claude("b", 1, usage=cached(21 * K, 5 * K), message=call), tool_result("ok")] * 12,
        claude("c", 2, usage=cached(22 * K, 5 * K)),
        claude("d", 3, usage=cached(28 * K, 0), message=changed),
        {"type": "system", "subtype": "compact_boundary", "sessionId": "s"},
        claude("e", 4, usage=cached(3 * K, 5 * K)),
    ]
    causes = ["lookback overflow", "unknown", "changed prefix", "compaction"]
    assert cb.find_breaks(read(lines))["cause"].tolist() == causes


# Codex


def test_unrelated_codex_sessions_with_equal_counters_both_count(tmp_path):
    for name in "ab":
        save(tmp_path / f"{name}.jsonl", codex(name, [K]))
    assert len(cb.read_logs(tmp_path)) == 2


def test_a_fork_of_a_fork(tmp_path):
    save(tmp_path / "a.jsonl", codex("a", [K]))
    save(tmp_path / "b.jsonl", codex("b", [K, 3 * K], ["a"], start=10))
    save(tmp_path / "c.jsonl", codex("c", [K, 3 * K, 7 * K], ["b"], start=20))
    assert cb.read_logs(tmp_path)["thread"].tolist() == ["a", "b", "c"]


def test_a_fork_is_judged_against_the_last_request_that_it_replays(tmp_path):
    save(tmp_path / "a.jsonl", codex("a", [10 * K, 60 * K], reads=[0, 10 * K]))
    save(tmp_path / "b.jsonl", codex("b", [10 * K, 21 * K], ["a"], 10, reads=[0, 2 * K]))
    breaks = cb.find_breaks(cb.read_logs(tmp_path))
    assert breaks[["thread", "lost"]].to_numpy().tolist() == [["b", 8 * K]]


def test_codex_with_running_totals_only(read):
    lines = codex("p", [K, K, 3 * K])
    for line in lines[2:]:
        del line["payload"]["info"]["last_token_usage"]
    assert counts(read(lines)) == [[K, None, 0, None], [2 * K, None, 0, None]]


def test_codex_tokens_with_no_event_are_reported(read):
    lines = codex("p", [K, 3 * K, 7 * K])
    del lines[3]
    run = read(lines)
    assert run["uncached"].tolist() == [K, 4 * K]
    assert left_out(run)["reason"][0].startswith("2,000 input tokens")


def test_codex_compaction_is_an_event_and_no_request(read):
    lines = codex("p", [9 * K, 9 * K, 12 * K])
    lines[3]["payload"]["info"]["last_token_usage"] = {"total_tokens": 2 * K}
    lines.insert(3, {"type": "compacted", "payload": {}})
    assert cb.find_breaks(read(lines))["cause"].tolist() == ["compaction"]


# Pi, Gemini CLI and OpenCode


def test_a_pi_branch_copies_its_source(tmp_path):
    first = pi(0, cacheWrite=9 * K, cost={"total": 0.5})
    save(tmp_path / "a.jsonl", [{"type": "session", "id": "a", "cwd": "/"}, first])
    rest = [pi(1, input=0, output=0), {"type": "compaction"}, pi(2, cacheWrite=K)]
    save(tmp_path / "b.jsonl", [{"type": "session", "id": "b", "cwd": "/"}, first, *rest])
    run = cb.read_logs(tmp_path)
    assert counts(run) == [[10, 9 * K, 0, 5], [10, K, 0, 5]]
    assert run["reported_cost"].dropna().tolist() == [0.5]
    assert cb.find_breaks(run)[["thread", "cause"]].to_numpy().tolist() == [["b", "compaction"]]


@pytest.mark.parametrize(
    ("model", "provider", "reads", "write"),
    [
        ("gpt-5.2", "openai", 9, None),
        (MODEL, "anthropic", 9, 0),
        (MODEL, "github-copilot", 9, None),
        (MODEL, "github-copilot", 0, 0),
    ],
)
def test_zero_writes_are_missing_where_they_cannot_be_reported(read, model, provider, reads, write):
    assert counts(read([pi(0, model, provider, cacheRead=reads)])) == [[10, write, reads, 5]]


def test_gemini_repeats_rewinds_and_copies(tmp_path):
    head = {"sessionId": "g", "projectHash": "h"}
    first, second = gemini("1", thoughts=7, tool=3), gemini("2", 5, input=3000, cached=0)
    save(tmp_path / "session.json", head | {"messages": [first, {"id": "u", "type": "user"}]})
    updates = [{"$set": {"messages": [first]}}, second | {"tokens": None}, second, second]
    save(tmp_path / "session.jsonl", [head, *updates, {"$rewindTo": "2"}, gemini("3", 9)])
    run = cb.read_logs(tmp_path)
    assert counts(run) == [[43, None, 60, 12], [3000, None, 0, 5], [40, None, 60, 5]]
    assert run["event"].dropna().to_dict() == {2: "rewind"}


def test_opencode_reasoning_inside_and_outside_the_output(read):
    tokens = {"input": 10, "output": 7, "reasoning": 4, "cache": {"read": 20, "write": 0}}
    run = read(opencode(tokens | {"total": 37}, tokens | {"total": 41}, tokens | {"input": -1}))
    assert counts(run) == [[10, None, 20, 7], [10, None, 20, 11]]
    assert run["reported_cost"].isna().all()
    assert len(left_out(run)) == 1


def test_an_export_redirected_by_powershell(read):
    text = json.dumps(opencode({"input": 10, "output": 7}), indent=2)
    assert counts(read(text.encode("utf-16"), "export.json")) == [[10, None, 0, 7]]


# Raw responses


def test_responses_in_several_dialects_and_wrappers(read):
    google = {"usageMetadata": {"promptTokenCount": 9}, "modelVersion": "gemini-3-flash"}
    wrapped = {"time": at(5), "thread": "t", "response": claude()["message"]}
    run = read([chat("1", created=1_796_180_400), google, wrapped, chat("2", usage=None)])
    assert counts(run) == [[40, None, 60, 5], [9, None, 0, 0], [100 * K, None, None, 0]]
    assert run["time"].dropna().tolist() == [pd.Timestamp(at(0)), pd.Timestamp(at(5))]
    assert run["thread"][2] == "t"
    assert left_out(run)["line"].tolist() == [4]


@pytest.mark.parametrize("one_line", [False, True])
def test_a_stream_is_one_request(read, one_line):
    events = [
        {"type": "message_start", "message": claude(usage={"output_tokens": 1})["message"]},
        {"type": "content_block_delta"},
        {"type": "message_delta", "usage": {"output_tokens": 200}},
        {"type": "message_stop"},
        chat("c", usage=None),
        chat("c"),
    ]
    run = read([events] if one_line else events)
    assert (run["output"].tolist(), len(left_out(run))) == ([200, 5], 0)


def test_a_stream_that_never_gave_its_usage_is_reported(read):
    run = read([chat("a"), chat("b", usage=None), chat("b", usage=None)])
    assert left_out(run)["line"].tolist() == [2]


def test_short_ids_that_collide_are_different_requests(read):
    assert len(read([chat("chatcmpl-7", 100), chat("chatcmpl-7", 200)])) == 2


def test_equal_responses_without_ids_all_count(read):
    assert len(read([chat(None)] * 3)) == 3


def test_batch_results_cost_half(read):
    result = {"custom_id": "1", "result": {"type": "succeeded", "message": claude()["message"]}}
    assert dollars(read([result])) == 0.15


def test_contradictory_counts_are_refused(read):
    run = read([chat("a"), chat("b", prompt=10)])
    assert "cannot hold the cached counts" in left_out(run)["reason"][0]


# Folders

TABLE = f"time,model,uncached,write,read,output\n{at()},{MODEL},1200,,30000,40\n"


@pytest.fixture
def mixed(tmp_path):
    secret = {"content": [{"type": "text", "text": "SECRET"}]}
    files = {
        "claude.jsonl": lines_of([claude(seconds=9, message=secret), tool_result("SECRET")]),
        "codex.jsonl": codex("c", [K], start=7),
        "pi.jsonl": [pi(5)],
        "gemini.jsonl": [gemini("g", 3) | {"content": "SECRET"}],
        "opencode.jsonl": opencode({"input": 1, "output": 1}, title="SECRET"),
        "raw.jsonl": [chat(None), chat(None), {"prompt": "SECRET"}],
        "table.csv": TABLE,
    }
    for name, content in files.items():
        save(tmp_path / "logs" / name, content)
    return tmp_path / "logs"


def test_a_folder_of_mixed_formats_comes_in_time_order(mixed):
    run = cb.read_logs(mixed)
    assert (len(run), run["source"].nunique()) == (8, 7)
    assert run["time"].dropna().is_monotonic_increasing


def test_copies_of_files_count_once(mixed):
    before = cb.read_logs(mixed)
    for file in list(mixed.iterdir()):
        save(mixed / "backup" / file.name, file.read_bytes())
    after = cb.read_logs([mixed, str(mixed / "pi.jsonl")])
    assert sorted(map(str, counts(after))) == sorted(map(str, counts(before)))


def test_no_text_reaches_the_run_and_no_file_changes(mixed):
    files = {file: file.read_bytes() for file in mixed.iterdir()}
    run = cb.read_logs(mixed)
    assert "SECRET" not in run.to_csv() + repr(run.attrs)
    assert {file: file.read_bytes() for file in mixed.iterdir()} == files


def test_bad_files_are_named_and_lose_nothing_else(tmp_path):
    files = {
        "cut.json": (json.dumps(opencode({"input": 1}), indent=2)[:-9], "not in a known format"),
        "deep.json": ('{"input_tokens":1,"x":' + "[" * 100_000, "not in a known format"),
        "noise.jsonl": (bytes(range(256)), "not valid JSON"),
        "old.jsonl.gz": (gzip.compress(b"{}"), "compressed: unpack it first"),
        "other.json": ({"calls": [{"prompt_tokens": 5}]}, "not in a known format"),
    }
    for name, (content, _) in files.items():
        save(tmp_path / name, content)
    save(tmp_path / "empty.jsonl", "")
    save(tmp_path / "good.jsonl", [claude()])
    run = cb.read_logs(tmp_path)
    assert len(run) == 1
    assert left_out(run)["reason"].tolist() == [reason for _, reason in files.values()]


@pytest.mark.skipif(os.name == "nt", reason="needs links and pipes")
def test_links_in_a_circle_and_pipes_do_not_hang(tmp_path):
    save(tmp_path / "good.jsonl", [claude()])
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "gone.jsonl").symlink_to(tmp_path / "nothing")
    os.mkfifo(tmp_path / "pipe.jsonl")
    run = cb.read_logs(tmp_path)
    assert (len(run), len(left_out(run))) == (1, 2)


def test_an_empty_or_missing_folder_says_where_it_looked(tmp_path):
    for path in (tmp_path, tmp_path / "missing"):
        with pytest.raises(NoLogsError) as error:
            cb.read_logs(path)
        assert str(path) in str(error.value)


def test_an_empty_file_is_named_as_empty_and_leaves_other_logs_whole(tmp_path):
    empty = save(tmp_path / "empty.jsonl", b"")
    with pytest.raises(NoLogsError, match="empty.jsonl: the file is empty"):
        cb.read_logs(empty)
    assert cb.left_out(cb.read_logs([empty, save(tmp_path / "s.jsonl", [claude()])])).empty


def test_lines_may_end_in_cr_alone(read):
    lines = lines_of([claude(), claude("b", 1)])
    assert read(lines.replace(b"\n", b"\r")).equals(read(lines))


def test_with_no_path_the_agents_folders_are_read(home, monkeypatch):
    with pytest.raises(NoLogsError, match=r"\.codex"):
        cb.read_logs()
    save(home / ".claude/projects/p/s.jsonl", [claude()])
    save(home / ".claude/history.jsonl", [claude("not a project")])
    save(home / "elsewhere/sessions/2026/12/02/rollout.jsonl", codex("c", [K]))
    save(home / ".pi/agent/sessions/p/s.jsonl", [pi(0)])
    save(home / ".gemini/tmp/p/chats/session-1.jsonl", [gemini("g")])
    save(home / ".local/share/opencode/opencode.db", "SQLite")
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    run = cb.read_logs()
    assert sorted(run["source"]) == ["claude-code", "codex", "gemini-cli", "pi"]
    assert "not a database" in left_out(run)["reason"].item()


def test_a_reader_of_ones_own(mixed):
    messages = [{"role": "user"}, {"extra": {"response": chat("r", created=1_796_180_400)}}]
    path = save(mixed / "task.traj.json", {"info": {}, "messages": messages})
    assert "not in a known format" in left_out(cb.read_logs(mixed))["reason"].tolist()
    run = cb.read_logs(mixed, reader=mini_swe_agent)
    assert len(run) == 9
    assert counts(run[run["thread"] == "task.traj.json"]) == [[40, None, 60, 5]]
    assert counts(cb.read_logs(path, lambda _: [cb.Usage(1, 2, 3, 4)])) == [[1, 2, 3, 4]]
    with pytest.raises(NoLogsError, match="your reader raised KeyError"):
        cb.read_logs(path, reader=lambda _: {}["messages"])


def test_what_is_left_out_survives_filters_joins_and_saving(read, tmp_path):
    run = read(lines_of([claude(), claude("b", 1)]) + b"{")
    whole = read([claude("c")], "whole.jsonl")
    assert whole["left_out"].isna().all()
    joined = cb.bill(pd.concat([whole, cb.bill(run).query("request == 'b'")], ignore_index=True))
    assert left_out(joined).equals(left_out(run))
    assert left_out(pickle.loads(pickle.dumps(joined)))["line"].tolist() == [3]
    assert cb.summary(joined).total["partial"]
    joined.to_csv(tmp_path / "run.csv")
    saved = left_out(pd.read_csv(tmp_path / "run.csv"))
    assert saved["reason"].tolist() == ["Left out: log.jsonl line 3."]


@pytest.mark.parametrize("wrong", [5, [chat("a")], pd.DataFrame({"uncached": [1]})])
def test_what_is_not_a_path_gets_advice(wrong):
    with pytest.raises(TypeError, match="Pass the path"):
        cb.read_logs(wrong)
