import json
import re
import subprocess
import sys

import pytest

import cachebill as cb
from builders.logs import MODEL, K, cached, claude, codex, lines_of, pi, save, tool_result
from builders.runs import pair
from cachebill.commands.cli import main


@pytest.fixture
def command(tmp_path, capsys):
    def run(content, *options):
        status = main(["bill", str(save(tmp_path / "log.jsonl", content)), *options])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in options else out, err

    return run


def test_every_table_adds_up_to_the_total():
    billed = cb.bill(cb.read_logs(cb.sample_logs()))
    report = cb.summary(billed, "UTC")
    assert report.total["cost"] == pytest.approx(billed["cost"].sum())
    assert report.buckets["cost"].sum() == pytest.approx(report.total["cost"])
    for table in (report.by_day, report.by_model, report.by_conversation):
        for column in ("requests", "uncached", "write", "read", "output", "cost"):
            assert table[column].sum() == pytest.approx(report.total[column])
    assert report.breaks["breaks"].sum() == len(cb.find_breaks(billed))
    assert report.by_model["price_row"].str.contains("prices.csv, row").all()


def test_json(command):
    status, found, _ = command([claude()], "--json", "--timezone", "America/Los_Angeles")
    expected = {"requests": 1, "uncached": 100 * K, "write": 0, "read": 0, "output": 0, "cost": 0.3}
    assert (status, found["partial"]) == (0, False)
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    assert found["by_day"][0]["day"] == "2026-12-01"


def test_an_unpriced_model_is_counted_listed_and_makes_the_total_partial(command):
    lines = [claude(), claude("b", 1, message={"model": "acme-5-mini"})]
    status, found, _ = command(lines, "--json")
    assert (status, found["uncached"], found["partial"]) == (0, 200 * K, True)
    assert [(row["model"], row["requests"]) for row in found["unpriced"]] == [("acme-5-mini", 1)]
    assert command(lines)[1].startswith("$0.30 for 2 requests (partial")


def test_a_damaged_line_is_named_and_makes_the_total_partial(command):
    text = command(lines_of([claude()]) + b'{"type":')[1]
    assert "(partial" in text
    assert text.split("log.jsonl")[-1].split()[:4] == ["2", "a", "half-written", "last"]


def test_a_file_that_is_no_log_leaves_the_total_whole(tmp_path):
    save(tmp_path / "s.jsonl", [claude()])
    save(tmp_path / "agent-1.meta.json", {"agentType": "search"})
    report = cb.summary(cb.read_logs(tmp_path))
    assert (len(report.left_out), report.total["partial"]) == (0, False)


def test_an_unknown_count_is_not_shown_as_zero(command):
    assert command(codex("c", [K]), "--json")[1]["write"] is None
    rows = [line.split() for line in command(codex("c", [K]))[1].splitlines()]
    assert ["write", "unknown", "unknown"] in rows


@pytest.mark.parametrize("lines", [[tool_result("hi")], [claude(message={"model": "acme-5"})]])
def test_billing_nothing_is_a_failure(command, lines):
    status, found, err = command(lines, "--json")
    assert (status, found["cost"]) == (1, None)
    assert "nothing could be billed" in err
    assert command(lines)[1].startswith("No cost is known")


def test_faults_get_a_message(command, tmp_path):
    for content, options, message in [
        ("", [], "Looked in"),
        ([claude()], ["--timezone", "Nowhere"], "Unknown time zone"),
        ([claude()], ["--prices", str(tmp_path / "none.csv")], "none.csv"),
    ]:
        status, out, err = command(content, *options)
        assert (status, out) == (1, "")
        assert message in err


def test_own_prices_reach_the_total_and_the_breaks(command, tmp_path):
    table = save(tmp_path / "mine.csv", f"model,input,read,write,output\n{MODEL},0,1,10,0\n")
    lines = [claude(name, usage=cached(100 * K, 0)) for name in "ab"]
    found = command(lines, "--json", "--prices", str(table))[1]
    assert (found["cost"], found["breaks"][0]["extra_cost"]) == pytest.approx((2, 0.9))
    assert "mine.csv, row 2" in found["by_model"][0]["price_row"]


def test_a_logged_cost_is_set_beside_the_bill(command):
    text = command([pi(0, input=100 * K, output=0, cost={"total": 0.5})])[1]
    assert re.search(r"at \$0\.50*; here they are \$0\.30", text)
    assert "other prices" in " ".join(text.split())


def test_names_from_a_log_cannot_control_the_terminal_or_the_page(command, tmp_path):
    name = "\x1b[2J\x07\x9b\u202e\ud83d\r<script>"
    lines = [claude(session=name), claude("b", message={"model": name})]
    assert command(lines)[1].replace("\n", "").isprintable()
    page = cb.summary(cb.read_logs(tmp_path))._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


def test_long_tables_are_cut_in_text_and_whole_in_json(command):
    lines = [claude(str(n), n, f"session-{n}") for n in range(25)]
    assert "By conversation (10 of 25)" in command(lines)[1]
    assert len(command(lines, "--json")[1]["by_conversation"]) == 25


def test_a_run_that_came_from_no_log():
    report = cb.summary(cb.recorded_run("short"), model="claude-sonnet-5")
    assert report.total["cost"] > 0
    assert report.left_out.empty
    assert "A rule, not a server" in repr(report)


def test_the_progress_bar_counts_every_byte(tmp_path, monkeypatch):
    from tqdm import tqdm

    seen = []
    monkeypatch.setattr(tqdm, "close", lambda bar: seen.append((bar.n, bar.total)))
    size = sum(save(tmp_path / name, [claude()]).stat().st_size for name in ("a.jsonl", "b.md"))
    cb.read_logs(tmp_path, progress=True)
    assert (size, size) in seen


def test_help_does_not_wait_for_pandas():
    code = "import sys, cachebill.commands.cli; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_bill_opens_with_the_total_then_three_fixes_then_what_it_was_spent_on():
    parts = repr(cb.summary(cb.session("evening"), "UTC")).split("\n\n")
    assert parts[0] == "$30.33 for 439 requests from 2025-11-20 to 2025-11-21."
    assert [part[:9] for part in parts[2:5]] == ["1. Save $", "2. Save $", "3. Save $"]
    assert parts[5].startswith("What it was spent on")
    assert parts[5].splitlines()[2].split() == ["breaks", "$14.21", "47%"]


def test_the_three_fixes_are_the_checklists_first():
    run = cb.session("evening")
    assert list(cb.summary(run).fixes["dollars"]) == list(cb.checklist(run)["dollars"][:3])


def test_a_doubt_stands_beside_the_total_and_each_sentence_is_counted():
    run = pair().assign(doubt=["One.", "One.\nTwo."])
    report = cb.summary(run)
    assert "The cost of 2 requests is in doubt." in repr(report).splitlines()[2]
    assert report.doubts["requests"].to_dict() == {"One.": 2, "Two.": 1}


def test_a_gap_from_inferred_writes_is_not_blamed_on_prices(command):
    lines = [pi(0, "gpt-5.6-terra", "openai", input=100 * K, output=0, cost={"total": 0.2})]
    text = " ".join(command(lines)[1].split())
    assert "inferred here" in text
    assert "other prices" not in text


DAY = 86_400
THREE_DAYS = [
    claude(name, n * DAY, name, cwd=f"/home/ada/{project}")
    for n, (name, project) in enumerate([("a", "shop"), ("b", "shop"), ("c", "wiki")])
]


def test_by_adds_up_any_column(command, tmp_path, capsys):
    for line in THREE_DAYS:
        save(tmp_path / f"{line['sessionId']}.jsonl", [line])
    main(["bill", str(tmp_path), "--json", "--by", "project", "--by", "agent"])
    found = json.loads(capsys.readouterr().out)
    rows = [(row["project"], row["agent"], round(row["cost"], 6)) for row in found["by"]]
    assert rows == [("shop", "claude-code", 0.6), ("wiki", "claude-code", 0.3)]
    assert "By project\n" in command(THREE_DAYS, "--by", "project")[1]


@pytest.mark.parametrize("column", ["day", "conversation", "model", "time", "cost", "output"])
def test_by_takes_columns_of_every_kind(command, column):
    found = command(THREE_DAYS, "--json", "--by", column)[1]
    assert sum(row["cost"] for row in found["by"]) == pytest.approx(0.9)
    assert f"By {column}" in command(THREE_DAYS, "--by", column)[1]


@pytest.mark.parametrize(
    ("options", "requests"),
    [
        ("--since 2026-12-03", 2),
        ("--until 2026-12-03", 2),
        ("--since 2026-12-03 --until 2026-12-03", 1),
        ("--since 2026-12-03T23:00", 1),
        ("--until 2026-12-02 --timezone America/Los_Angeles", 2),
    ],
)
def test_since_and_until_include_their_own_days(command, options, requests):
    found = command(THREE_DAYS, "--json", "--timezone", "UTC", *options.split())[1]
    assert (found["requests"], found["cost"]) == pytest.approx((requests, 0.3 * requests))
    assert sum(row["cost"] for row in found["spent_on"]) == pytest.approx(found["cost"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--by projekt", "Try one of: .*project"),
        ("--since yesterday", "not a date"),
        ("--since 2030-01-01 --timezone UTC", "run from 2026-12-02 to 2026-12-04"),
    ],
)
def test_a_wrong_cut_says_what_would_work(command, options, message):
    status, out, err = command(THREE_DAYS, *options.split())
    assert (status, out) == (1, "")
    assert re.search(message, err)


def test_two_halves_of_a_conversation_add_up_to_the_whole():
    run = cb.session("evening")
    halves = [{"until": "2025-11-20"}, {"since": "2025-11-21"}]
    first, second = (cb.summary(run, "UTC", **half).spent_on["cost"] for half in halves)
    assert first.add(second, fill_value=0).to_dict() == pytest.approx(cb.spent_on(run).to_dict())


def test_a_conversation_is_shown_by_project_agent_and_start(command):
    text = command(THREE_DAYS[2:], "--timezone", "Asia/Tokyo")[1]
    row = text.partition("By conversation\n")[2].splitlines()[1]
    assert row.split()[:3] == ["wiki", "claude-code", "2026-12-04"]
