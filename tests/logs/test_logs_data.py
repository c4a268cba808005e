"""Real logs against their known totals, and the two data sets that the course ships."""

import json

import pandas as pd
import pytest

import cachebill as cb
from builders.logs import COUNTS, mini_swe_agent
from cachebill.breaks import CAUSES
from cachebill.logs.omissions import left_out
from cachebill.logs.own_totals import compared
from tools import make_sample_logs, public_logs

FORMATS = ["claude-code", "codex", "pi", "gemini-cli", "opencode", "mini-swe-agent"]


def entries(shared, log_format):
    expected = json.loads((shared / "logs/expected.json").read_bytes())
    found = [(name, entry) for name, entry in expected.items() if entry["format"] == log_format]
    assert found
    for name, entry in found:
        yield name, entry, cb.read_logs(shared / "logs" / name, reader=mini_swe_agent)


@pytest.mark.parametrize("log_format", FORMATS)
def test_real_logs_match_to_the_token(shared, log_format):
    for name, entry, run in entries(shared, log_format):
        found = {"requests": len(run), "write_1h": run["write_long"].sum(), **run[COUNTS].sum()}
        assert found == {key: entry[key] for key in found}, name
        for form in (run, cb.bill(run)):
            assert (cb.find_breaks(form).index + 1).tolist() == entry["breaks"], name


@pytest.mark.parametrize("log_format", ["pi", "opencode"])
def test_logged_costs_are_matched(shared, log_format):
    for name, entry, run in entries(shared, log_format):
        if entry["logged_cost"]:
            for column in ("cost", "reported_cost"):
                total = cb.bill(run)[column].sum()
                assert total == pytest.approx(entry["logged_cost"], abs=1e-6), name


def test_real_breaks_get_their_known_causes(shared):
    known = {
        "claude-code/compaction.jsonl": {159: "compaction", 77: "idle past the lifetime"},
        "claude-code/resumed": {11: "changed prefix", 109: "idle past the lifetime"},
        "claude-code/v1-model-switch.jsonl": dict.fromkeys([3, 31, 32], "model switch"),
        "codex/compaction.jsonl": dict.fromkeys([55, 116], "compaction"),
        "codex/model-switch.jsonl": {10: "model switch", 47: "idle past the lifetime"},
        "pi/before-compaction.jsonl": dict.fromkeys([172, 295], "compaction"),
    }
    for name, causes in known.items():
        found = cb.find_breaks(cb.read_logs(shared / "logs" / name))["cause"]
        assert {number: found[number - 1] for number in causes} == causes, name


def totals_of(run):
    sums = {name: run[name].sum() for name in (*COUNTS, "write_long")}
    return sums | {"requests": len(run), "dollars": cb.bill(run)["cost"].sum(skipna=False)}


def test_todays_agents_match_their_true_totals(shared):
    folder = shared / "current-logs"
    for name, entry in json.loads((folder / "expected.json").read_bytes())["files"].items():
        run = cb.read_logs(folder / name)
        assert totals_of(run) == pytest.approx(entry["recoverable"], abs=1e-8), name
        assert left_out(run).empty, name
        assert set(run["project"]) == {"project"}, name
        assert run["arrived"].str.contains(r'"tool:(?!unknown)').any(), name
        if entry["logged_cost"]:
            assert compared(cb.bill(run))[0].endswith("and so does this bill."), name


@pytest.mark.parametrize(
    ("folder", "requests"), [("claude-code-stream", 7), ("opencode", 13), ("opencode-v1", 12)]
)
def test_two_forms_of_one_session_count_once(shared, folder, requests):
    expected = json.loads((shared / "current-logs/expected.json").read_bytes())["files"]
    whole = next(entry["recoverable"] for name, entry in expected.items() if f"{folder}/." in name)
    assert whole["requests"] == requests
    assert totals_of(cb.read_logs(shared / "current-logs" / folder)) == pytest.approx(whole)


def test_traces_match_their_true_totals_by_conversation_and_user(shared):
    for name, entry in json.loads((shared / "traces/expected.json").read_bytes())["files"].items():
        run = cb.read_logs(shared / "traces" / name)
        assert left_out(run).empty and run["time"].notna().all(), name
        for column, key in (("thread", "by_conversation"), ("user", "by_user")):
            found = {value: totals_of(rows) for value, rows in run.groupby(column)}
            assert found.keys() == entry[key].keys(), name
            for value, true in entry[key].items():
                assert {key: found[value][key] for key in true} == pytest.approx(true), name


def test_only_real_logs_with_unfinished_replies_are_flagged_as_low(shared):
    for name, flagged in (("compaction", 184), ("idle-gaps", 0)):
        doubts = cb.read_logs(shared / f"logs/claude-code/{name}.jsonl")["doubt"]
        assert doubts.str.contains("output counts are low").sum() == flagged


def test_real_responses_in_every_dialect(shared, tmp_path):
    rows = list(map(json.loads, (shared / "responses/usage.jsonl").read_bytes().splitlines()))
    lines = (json.dumps({"provider": row["provider"], "body": row["body"]}) for row in rows)
    (tmp_path / "raw.jsonl").write_text("\n".join(lines), encoding="utf-8")
    run = cb.read_logs(tmp_path)
    # Two responses ran searches that carry a fee, under names that no dialect reads.
    reasons = left_out(run)["reason"]
    assert reasons.str.contains("grounding_tool_count|web_search_requests").tolist() == [True] * 2
    expected = pd.DataFrame(row["expected"] for row in rows)
    assert run[COUNTS].sum().to_dict() == expected[COUNTS].sum().to_dict()


def test_the_public_table_is_what_its_script_gives(shared):
    assert public_logs.TABLE.read_text("utf-8") == public_logs.table_text(shared / "logs")
    credits = (shared / "logs/README.md").read_text("utf-8").splitlines()
    for name, source in public_logs.SOURCES.items():
        assert any(
            f"`{name}" in row and f"| {source} |" in row and "| MIT |" in row for row in credits
        )


def test_the_public_table_is_credited_and_adds_up():
    table = pd.read_csv(public_logs.TABLE)
    assert table["source"].str.startswith("https://github.com/").all()
    assert (table["licence"] == "MIT").all()
    assert not {"time", "request", "thread"} & set(table)
    hit_rate = table["read"] / table[["uncached", "write", "read"]].sum(axis="columns")
    assert table["hit_rate"].tolist() == pytest.approx(hit_rate.tolist(), abs=1e-4)


def test_the_sample_is_what_its_script_gives():
    folder = cb.sample_logs()
    files = {
        f.relative_to(folder).as_posix(): f.read_text("utf-8") for f in folder.rglob("*.jsonl")
    }
    assert files == make_sample_logs.sample()


def test_the_sample_triples_for_two_reasons_and_has_every_cause():
    billed = cb.bill(cb.read_logs(cb.sample_logs()))
    assert billed["price_row"].str.contains("prices.csv").all()
    first, second = (week for _, week in billed.groupby(billed["time"] > "2026-12-13"))
    assert second["cost"].sum() / first["cost"].sum() == pytest.approx(3, abs=0.05)
    change = cb.compare_periods(first, second)
    assert set(change.index[change.abs() > change.sum() / 20]) == {"model and price", "hit rate"}
    assert set(cb.find_breaks(first)["cause"]) == set(CAUSES)
