from dataclasses import replace

import pandas as pd
import pytest

import cachebill as cb

MODEL = "claude-sonnet-5"
HEALTHY = cb.simulate(cb.conversation(10, output=100), MODEL)
ITEMS = {
    *("request anatomy", "usage mapping", "prefix stability", "time to first token"),
    *("hits to repay", "cost per completed task", "cold, warm and broken", "self-hosted capacity"),
}


def test_a_healthy_run_has_nothing_to_act_on_and_silence_is_unknown():
    table = cb.checklist(HEALTHY)
    assert set(table.index) == ITEMS
    assert table["dollars"].isna().all()
    assert set(table.index[table["status"] == "ok"]) == {"prefix stability", "hits to repay"}
    assert set(table["status"]) == {"ok", "unknown"}


def test_findings_are_ranked_by_dollars():
    table = cb.checklist(cb.read_logs(cb.sample_logs()))
    assert table["dollars"].dropna().is_monotonic_decreasing
    assert "changed prefix" in table["finding"].iloc[0]


def test_requests_say_what_changed_and_which_tools_are_idle():
    requests = [step["request"] for step in cb.recording("prefix-tool-order")["steps"]]
    table = cb.checklist(cb.recorded_run("prefix-tool-order"), requests, model=MODEL)
    assert "tools: reordered tools" in table.loc["prefix stability", "finding"]
    called = {
        c["function"]["name"] for m in requests[-1]["messages"] for c in m.get("tool_calls", [])
    }
    offered = len(requests[-1]["tools"])
    assert f"{offered - len(called)} of {offered} tools" in " ".join(table["finding"])


def test_the_lifetime_is_advised_only_where_it_pays():
    task = cb.conversation(10)
    paused = cb.simulate(task, MODEL, times=range(0, 60_000, 6000))
    assert "not read enough" in cb.checklist(paused).loc["hits to repay", "finding"]
    some = cb.simulate(task, MODEL, times=[0, 1, 2, 3, 600, 601, 1200, 1201, 1800, 1801])
    assert "long lifetime" in cb.checklist(some).loc["hits to repay", "finding"]
    needless = cb.simulate([replace(p, long=True) for p in task], MODEL, times=range(10))
    assert "short lifetime" in cb.checklist(needless).loc["hits to repay", "finding"]


def test_heavy_output_is_flagged_with_no_promise_of_a_saving():
    run = cb.make_run(model=MODEL, uncached=[0], write=0, read=150_000, output=10_000)
    table = cb.checklist(run)
    assert table.loc["output", "status"] == "act"
    assert "77% of the bill" in table.loc["output", "finding"]  # $0.10 of $0.13
    assert table["dollars"].isna().all()


def test_a_partial_bill_is_called_partial():
    table = cb.checklist(HEALTHY.assign(left_out="1 line was not read."))
    assert "partial" in table.loc["usage mapping", "finding"]


def test_mapping_faults():
    unpriced = cb.checklist(cb.recorded_run("short"))
    assert unpriced.loc["usage mapping", "status"] == "act"
    assert unpriced["dollars"].isna().all()
    assert (
        "log says"
        in cb.checklist(HEALTHY.assign(reported_cost=1.0)).loc["usage mapping", "finding"]
    )
    silent = cb.checklist(cb.make_run(model=MODEL, uncached=[9_000, 9_000], output=1))
    assert set(silent["status"]) == {"unknown"}


@pytest.mark.parametrize(("warm", "status"), [(900, "ok"), (0, "act"), (None, "unknown")])
def test_what_the_caller_knows_fills_the_rest(warm, status):
    timings = pd.DataFrame(
        {"condition": ["cold", "warm"], "length": 1000, "first_token": [4, 0.25]}
    ).assign(cached=pd.array([0, warm], dtype="Int64"))
    table = cb.checklist(HEALTHY, completed=2, timings=timings, kv_bytes=100_000)
    assert table.loc["cold, warm and broken", "status"] == status
    assert "cold 4.00 s, warm 0.25 s" in table.loc["time to first token", "finding"]
    assert "39,500 tokens, needs 3.95 GB" in table.loc["self-hosted capacity", "finding"]
    half = cb.bill(HEALTHY)["cost"].sum() / 2
    assert f"{half:.2f} dollars" in table.loc["cost per completed task", "finding"]


def test_bad_arguments():
    with pytest.raises(ValueError, match="1 requests for the run's 10 rows"):
        cb.checklist(HEALTHY, [{}])
    with pytest.raises(ValueError, match="no requests"):
        cb.checklist(HEALTHY.iloc[:0])


def test_all_savings_on_a_real_log_stay_within_the_cost_of_its_input(shared):
    for agent in ("claude-code", "codex", "pi", "gemini-cli", "opencode"):
        for path in (shared / "logs" / agent).iterdir():
            run = cb.read_logs(path)
            table = cb.checklist(run)
            assert set(table.index) >= ITEMS
            assert (table["dollars"].dropna() > 0).all()
            billed = cb.bill(run)
            assert table["dollars"].sum() <= (billed["cost"] - billed["output_cost"]).sum(), path


def test_a_fork_is_compared_with_the_request_that_it_follows():
    first, other = ({"system": s, "messages": [{"role": "user", "content": "go"}]} for s in "ab")
    run = cb.make_run(
        request=["one", "two"],
        thread=["main", "fork"],
        follows=[None, "one"],
        model=MODEL,
        uncached=0,
        write=9_000,
        read=0,
        output=1,
    )
    assert "system: edit" in cb.checklist(run, [first, other]).loc["prefix stability", "finding"]
