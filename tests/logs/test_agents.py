"""What today's agents log beside their replies: side calls, tiers, totals and what arrived."""

import json
import sqlite3
from contextlib import closing

import pytest

import cachebill as cb
from builders.logs import (
    MODEL,
    START,
    K,
    at,
    cached,
    claude,
    codex,
    codex_line,
    counts,
    dollars,
    gemini,
    opencode,
    opencode2,
    pi,
    save,
    tool_result,
)
from cachebill.logs.own_totals import compared


def arrived(run):
    return [json.loads(cell) for cell in run["arrived"].dropna()]


def kinds(run):
    return [[kind for kind, _ in things] for things in arrived(run)]


def reasons(run):
    return " ".join(cb.left_out(run)["reason"])


# Claude Code


def cost_state(prompt, output=0, cost=1.0, session="s"):
    used = {MODEL: {"inputTokens": prompt, "outputTokens": output, "costUSD": cost}}
    return {"type": "cost-state", "sessionId": session, "modelUsage": used}


def test_claude_codes_compaction_is_billed_from_its_own_file(home):
    def call(**fields):
        attachment = {"type": "model_call", "source": "compact", **fields}
        head = {"parentUuid": None, "type": "attachment", "sessionId": "s", "timestamp": at(1)}
        return head | {"isSidechain": True, "agentId": "model-calls", "attachment": attachment}

    boundary = {"type": "system", "subtype": "compact_boundary", "sessionId": "s"}
    lines = [claude(), boundary, claude("b", 2), cost_state(250 * K, K, 0.765)]
    save(home / ".claude/projects/p/s.jsonl", lines)
    run = cb.read_logs()
    assert "50,000 more input tokens" in reasons(run)
    assert "summary is not logged" in run["doubt"][1]

    came = {"requestId": "r", "usage": {"input_tokens": 50 * K, "output_tokens": K}}
    calls = [call(sent={"model": MODEL, "max_tokens": 9}), call(came=came)]
    save(home / ".claude/projects/p/s/subagents/model-calls/calls.jsonl.record", calls)
    run = cb.read_logs()
    assert (dollars(run), reasons(run), run["doubt"].count()) == (0.765, "", 0)
    assert run["purpose"].dropna().to_dict() == {1: "compaction"}
    assert compared(cb.bill(run)) == [
        "The agents' own totals put 3 requests at $0.7650, and so does this bill."
    ]
    assert compared(cb.bill(run[:2])) == []


def test_a_total_with_more_output_blames_unfinished_replies(read):
    run = read([claude(message={"stop_reason": None}), cost_state(100 * K, 700)])
    assert "700 more output tokens" in reasons(run)
    assert "output counts are low" in run["doubt"][0]


def test_a_resumed_sessions_total_covers_what_it_replays(tmp_path):
    save(tmp_path / "s.jsonl", [claude()])
    again = [claude(session="t"), claude("b", 9, "t"), cost_state(200 * K, session="t")]
    save(tmp_path / "t.jsonl", again)
    run = cb.read_logs(tmp_path)
    assert (reasons(run), run["resumed"].tolist()) == ("", [False, True])


def streamed(name, seconds, usage, **fields):
    line = claude(name, seconds, usage=usage | {"output_tokens": 1}, session_id="s", **fields)
    del line["sessionId"]
    return line


def test_a_stream_takes_its_output_from_the_result(tmp_path):
    last = cached(K, 2 * K) | {"output_tokens": 40}
    report = {"agentId": "x", "resolvedModel": MODEL, "usage": last}
    used = {"inputTokens": 4, "cacheCreationInputTokens": 24 * K, "cacheReadInputTokens": 22 * K}
    lines = [
        streamed("a", 0, cached(20 * K, 0)),
        streamed("b", 1, cached(2 * K, 0), parent_tool_use_id="t", agent_id="x"),
        {"type": "user", "session_id": "s", "timestamp": at(2), "tool_use_result": report},
        streamed("d", 3, cached(K, 20 * K)),
        {"type": "result", "session_id": "s", "modelUsage": {MODEL: used | {"outputTokens": 900}}},
    ]
    run = cb.read_logs(save(tmp_path / "stream.jsonl", lines))
    assert (run["thread"].tolist(), run["output"].sum()) == (["s", "s/x", "s/x", "s"], 900)
    assert (reasons(run), len(cb.find_breaks(run))) == ("", 0)

    own = [("a", cached(20 * K, 0), 800), ("b", cached(2 * K, 0), 50), ("c", last, 40)]
    own.append(("d", cached(K, 20 * K), 10))
    lines = [claude(i, n, usage=u | {"output_tokens": o}) for n, (i, u, o) in enumerate(own)]
    save(tmp_path / "s.jsonl", lines)
    assert cb.read_logs(tmp_path)["output"].tolist() == [800, 50, 40, 10]


@pytest.mark.parametrize("size", [10, 9000])
def test_claude_code_sizes_a_result_without_its_second_copy(read, size):
    call = {"content": [{"type": "tool_use", "id": "t", "name": "Read"}]}
    ask = {
        "type": "user",
        "sessionId": "s",
        "message": {"content": "é" * 20},
        "cwd": "C:\\src\\shop",
    }
    result = tool_result("x" * size, toolUseResult={"file": "x" * 5 * size})
    missed = {"diagnostics": {"cache_miss_reason": {"type": "unavailable"}}}
    lines = [ask, claude(message=call), result, claude("b", 1, message=missed), cost_state(200 * K)]
    run = read([*lines, ask | {"isCompactSummary": True}, claude("c", 2)])
    assert arrived(run) == [[["user", 40]], [["tool:Read", size + 2]], [["summary", 40]]]
    assert run["resumed"].tolist() == [False, False, True]
    assert run["miss_reason"].dropna().to_dict() == {1: "unavailable"}
    assert set(run["project"]) == {"shop"}


@pytest.mark.parametrize("size", [10, 9000])
def test_a_tool_results_size_is_its_content_alone(read, size):
    call = {"content": [{"type": "tool_use", "id": "t", "name": "Read"}]}
    result = tool_result("x" * size, toolUseResult={})
    result["message"]["content"][0]["is_error"] = False
    run = read([claude(message=call), result, claude("b", 1)])
    assert arrived(run)[1] == [["tool:Read", size + 2]]

    result["message"]["content"].append({"type": "text", "text": "go on"})
    run = read([claude(message=call), result, claude("b", 1)])
    assert arrived(run)[1] == [["tool:Read", size + 2], ["user", 7]]


def test_replies_whose_ids_were_blanked_out_all_count(read):
    lines = [claude("REDACTED", n, usage=cached(K, n * K)) for n in range(3) for _ in range(2)]
    assert len(read(lines)) == 3


# Codex


def codex_call(seconds, prompt, output, total=None):
    usage = {"input_tokens": prompt, "output_tokens": output}
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": usage}
    record = codex_line("token_usage_record", seconds, response_id=f"r{seconds}", usage=usage)
    return [record, codex_line("event_msg", seconds, type="token_count", info=info)][
        : 2 if total else 1
    ]


def test_codexs_tier_holds_from_when_it_is_set(read):
    fast = codex_line("event_msg", thread_settings={"service_tier": "priority"})
    first, second = codex_call(0, 100 * K, K, 100 * K), codex_call(1, 100 * K, K, 200 * K)
    assert dollars(read([*codex("c", []), *first, fast, *second])) == 0.567


def test_codexs_compaction_is_only_a_record(read):
    lines = [*codex_call(0, 100 * K, K, 100 * K), *codex_call(1, 200 * K, 2 * K)]
    lines += [codex_line("compacted", message=""), *codex_call(2, 20 * K, K, 120 * K)]
    run = read([*codex("c", []), *lines])
    assert (dollars(run), reasons(run)) == (0.616, "")
    assert run["purpose"].dropna().to_dict() == {1: "compaction"}


def test_a_codex_fork_that_replays_only_the_counters(tmp_path):
    first = codex_call(0, K, 1, K)
    save(tmp_path / "a.jsonl", [*codex("a", []), *first])
    save(tmp_path / "b.jsonl", [*codex("b", [], ["a"]), first[1], *codex_call(5, 2 * K, 1, 3 * K)])
    assert cb.read_logs(tmp_path)["uncached"].tolist() == [K, 2 * K]


def test_a_codex_record_and_its_counter_are_one_request_in_either_order(read):
    record, counter = codex_call(0, K, 1, K)
    for pair in ([record, counter], [counter, record]):
        assert read([*codex("c", []), *pair])["uncached"].tolist() == [K]


def test_a_stale_running_total_leaves_nothing_out(read):
    lines = codex("c", [10 * K, 30 * K, 60 * K])
    run = read([*lines[:4], lines[2], lines[4]])
    assert (run["uncached"].tolist(), reasons(run)) == ([10 * K, 20 * K, 30 * K], "")


def test_what_arrives_in_codex(read):
    ask = codex_line("response_item", type="message", role="user", content=[{"text": "hi"}])
    call = codex_line("response_item", type="function_call", name="shell", call_id="1")
    output = codex_line("response_item", type="function_call_output", call_id="1", output="x" * 50)
    (record, counter), second = codex_call(0, K, 1, K), codex_call(1, 2 * K, 1, 3 * K)
    run = read([*codex("c", []), ask, call, record, output, counter, *second])
    assert arrived(run) == [[["user", 15]], [["tool:shell", 52]]]


# Pi


def test_pis_side_calls_are_billed(read):
    usage = {"input": 100 * K, "output": 0, "cacheRead": 0}
    warm = {"type": "usage", "kind": "cache_warm", "model": MODEL, "usage": usage}
    summary = {"type": "compaction", "summary": "x" * 8, "usage": usage, "timestamp": at(2)}
    helper = pi(3, input=100 * K, output=0)["message"] | {"timestamp": at(3)}
    details = {"results": [{"messages": [helper], "usage": usage}]}
    result = {"role": "toolResult", "toolName": "subagent", "content": [], "details": details}
    lines = [pi(0, **usage), warm | {"timestamp": at(1)}, summary]
    run = read([*lines, {"type": "message", "message": result}, pi(4, **usage)])
    assert (dollars(run), reasons(run), run["thread"].nunique()) == (1.50, "", 3)
    assert run["purpose"].dropna().tolist() == ["cache warming", "compaction"]
    assert arrived(run)[-1] == [["summary", 10], ["tool:subagent", 2]]


def test_pis_one_hour_writes(read):
    line = pi(0, input=0, cacheWrite=100 * K, cacheWrite1h=100 * K, output=K)
    assert dollars(read([line])) == 0.615


def test_a_gap_to_the_logged_cost_gets_its_true_reason(read):
    usage = {"input": 100 * K, "output": 0, "cost": {"total": 0.01}}
    for model, provider, reason in (
        ("gpt-5.6-terra", "openai", "1 have cache writes that the log does not count"),
        (MODEL, "anthropic", "1 have the same counts at other prices"),
        ("unheard-of", "openai", "1 have no price here"),
    ):
        (sentence,) = compared(cb.bill(read([pi(0, model, provider, **usage)])))
        assert sentence.partition("Of these, ")[2].startswith(reason)


# Gemini CLI


def test_gemini_compaction_project_and_untraced_calls(home):
    def user(name, text):
        return {"id": name, "type": "user", "content": text}

    first = gemini("1", input=30 * K, cached=0)
    called = first | {"toolCalls": [{"id": "c", "name": "read_file", "result": [{"a": 1}]}]}
    lines = [{"sessionId": "g", "projectHash": "h"}, user("u", "hi"), first, called, called]
    lines += [gemini("2", 1, input=31 * K, cached=30 * K), user("s", "summary"), user("k", "hi")]
    lines += [{"$patch": {"removeIds": ["u", "1", "2"]}}, {"$set": {"sessionId": "g"}}]
    folder = home / ".cache/.gemini/tmp/x"
    save(folder / "chats/session.jsonl", [*lines, gemini("3", 2, input=9 * K, cached=0)])
    save(folder / ".project_root", "/src/shop\n")
    save(home / ".cache/.gemini/projects.json", {"projects": {"/src/shop": "x"}})
    for run in (cb.read_logs(), cb.read_logs(home)):
        assert cb.find_breaks(run)["cause"].tolist() == ["compaction"]
        assert kinds(run) == [["user"], ["tool:read_file"], ["summary"]]
        assert (set(run["project"]), reasons(run), run["resumed"].sum()) == ({"shop"}, "", 1)
        assert "routing" in run["doubt"][2] and "summary is not logged" in run["doubt"][2]


def test_pis_session_folder_can_be_moved(home, monkeypatch):
    monkeypatch.setenv("PI_CODING_AGENT_SESSION_DIR", str(home / "mine"))
    save(home / "mine/s.jsonl", [pi(0)])
    assert len(cb.read_logs()) == 1


# OpenCode

TOOL = {"type": "tool", "name": "read", "state": {"content": [{"text": "x"}]}}
SESSION = opencode2(
    {"type": "user", "text": "hi"},
    {"tokens": {"input": 100 * K, "output": 0}, "cost": 0.3, "content": [TOOL]},
    {"type": "compaction", "summary": "short", "tokens": {"input": 100 * K}, "cost": 0.3},
    {"tokens": {"input": 100 * K, "output": 0}, "cost": 0.3},
    tokens={"input": 300 * K + 500, "output": 20},
    cost=0.901,
)


def test_opencode_2_with_its_title_call(read):
    run = read(SESSION, "export.json")
    assert (len(run), dollars(run), reasons(run)) == (4, 0.901, "")
    assert counts(run[run["model"].isna()]) == [[500, None, 0, 20]]
    assert kinds(run) == [["user"], ["tool:read"], ["summary"]]


def test_a_forked_opencode_sessions_title_call_is_billed_once(tmp_path):
    reply = {"time": {"created": START + 60}, "tokens": {"input": 100 * K}, "cost": 0.3}
    save(tmp_path / "export.json", SESSION)
    for copied in (0, 3):  # whether or not the fork's total holds the copies
        total = {"tokens": {"input": (1 + copied) * 100 * K + 700}, "cost": 0.302 + 0.3 * copied}
        fork = opencode2(*SESSION["messages"], reply, id="f", time={"created": START + 50}, **total)
        run = cb.read_logs(save(tmp_path / "fork.json", fork).parent)
        assert run.loc[run["model"].isna(), "uncached"].tolist() == [500, 700]
        assert (len(run), dollars(run), reasons(run)) == (6, 1.203, "")


def test_each_step_of_an_opencode_message_is_a_request(read):
    export = opencode({"input": 20, "output": 2})
    export["messages"][1]["parts"].insert(0, {"tokens": {"input": 10, "output": 1}})
    assert read(export)["uncached"].tolist() == [10, 20]


def write_database(path):
    path.parent.mkdir(parents=True)
    database = sqlite3.connect(path)
    database.executescript(f"""
        PRAGMA journal_mode = WAL;
        CREATE TABLE session_v2 (id, directory, cost, tokens_input, tokens_output, time_created);
        CREATE TABLE session_message (id, session_id, type, seq, data);
        INSERT INTO session_v2 VALUES ('ses_2', '/src/shop', 0.901, 300500, 20, {START});
    """)
    rows = [(m["id"], m["type"], n, json.dumps(m)) for n, m in enumerate(SESSION["messages"])]
    database.executemany("INSERT INTO session_message VALUES (?, 'ses_2', ?, ?, ?)", rows)
    database.commit()
    return database


def test_opencodes_database_is_read_while_it_writes_and_is_never_changed(home):
    path = home / ".local/share/opencode/opencode.db"
    with closing(write_database(path)) as agent:
        agent.execute("DELETE FROM session_message")  # under way, and never committed
        running = cb.read_logs()
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    closed = cb.read_logs()
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before
    with_export = cb.read_logs([path, save(home / "export.json", SESSION)])
    for run in (running, closed, with_export):
        assert (len(run), dollars(run), set(run["project"])) == (4, 0.901, {"shop"})


def test_a_new_count_in_opencodes_database_is_listed(tmp_path):
    with closing(write_database(tmp_path / "odd #name/opencode.db")) as database:
        database.execute("ALTER TABLE session_v2 ADD tokens_audio DEFAULT 7")
    assert "tokens.audio" in reasons(cb.read_logs(tmp_path))
