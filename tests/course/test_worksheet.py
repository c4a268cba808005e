"""The worksheet "My bill" on logs of every shape, in Jupyter and as a page."""

import json
import re
import shutil
from html import unescape

import pytest

import cachebill as cb
from builders.lessons import cells_of, run_cell
from builders.logs import K, cached, claude, save
from cachebill.commands.cli import main
from cachebill.display import worksheet
from cachebill.files.bundled import NOTEBOOKS

DAY = 86_400
ACME = claude("x", message={"model": "acme-5"})
ACME_PRICES = "model,input,read,write,output\nacme-5,7,1,7,9\n"


@pytest.fixture
def sheet(tmp_path, monkeypatch):
    """Run the notebook with its two settings changed. Gives its text, and its charts."""

    def run(lines, prices=None):
        if lines:
            save(tmp_path / "log.jsonl", lines)
        shown, names = [], {}
        monkeypatch.setattr(worksheet, "display", shown.append)
        for cell in cells_of(NOTEBOOKS / "my-bill.ipynb"):
            if cell.cell_type == "code":
                shown.append(run_cell(cell.source, names))
            if cell.id == "settings":
                names |= {"PATH": tmp_path, "PRICES": prices}
        charts = [part for part in shown if hasattr(part, "datasets")]
        words = [repr(part) for part in shown if part is not None and part not in charts]
        text = " ".join(" ".join(words).split())
        assert not re.search(r"\b(nan|NaN|NaT|inf|None|sample)\b", text.replace(str(tmp_path), ""))
        return text, charts

    return run


def every_day(days):
    """One conversation of one 30-cent request a day, up to 2026-12-02 at 03:00 UTC."""
    return [claude(str(n), -n * DAY, str(n)) for n in range(days)]


def test_one_session(sheet):
    lines = [claude(name, n, usage=cached(100 * K, 0)) for n, name in enumerate("ab")]
    text, _ = sheet(lines)
    assert text.startswith("$0.75 for 2 requests on 2026-12-02.")
    assert re.search(r"1\. Save \$0\.3[45]\. Update the agent", text)  # 100k × (3.75 − 0.30)
    assert "1 break read nothing." in text
    assert "It takes two whole days" in text
    assert "caching added $0.15" in text


def test_no_breaks(sheet):
    text, _ = sheet([claude("a", usage=cached(9 * K, 0)), claude("b", 9, usage=cached(9, 9 * K))])
    assert "No request is known to have lost its cache." in text
    assert "No fix was found" in text
    assert "Every logged request is billed." in text


def test_nine_days_compare_two_days_with_the_same_two_a_week_before(sheet):
    text, _ = sheet(every_day(9))
    assert "Tue 2026-11-24 to Wed 2026-11-25: $0.60 for 2 requests." in text
    assert "Tue 2026-12-01 to Wed 2026-12-02: $0.60 for 2 requests." in text
    assert "Nothing changed" in text


def test_a_year_is_drawn_by_week_and_compared_by_four_weeks(sheet):
    text, charts = sheet(every_day(365))
    assert text.startswith("$109.50 for 365 requests from 2025-12-03 to 2026-12-02.")
    assert text.count("$8.40 for 28 requests") == 2
    rows = charts[1].datasets["rows"]
    assert len({row["x"] for row in rows}) == 53
    assert sum(row["value"] for row in rows) == pytest.approx(109.5)


def test_idle_days_stay_in_the_chart(sheet):
    text, charts = sheet(every_day(5)[::4])
    assert "requests on 2 of 5 days" in text
    assert len({row["x"] for row in charts[1].datasets["rows"]}) == 5


def test_short_periods_carry_a_warning_and_growth_is_by_project(sheet):
    lines = [*every_day(2), claude("extra", 60, "extra")]
    text, _ = sheet([line | {"cwd": "/code/shop"} for line in lines])
    assert "under three days of work" in text
    assert "What grew most project before after growth shop $0.30 $0.60 $0.30" in text


def test_a_period_with_no_requests_is_not_compared(sheet):
    text, _ = sheet(every_day(30)[::29])
    assert "for 0 requests" not in text
    assert "nothing to compare" in text


def test_an_unpriced_model_makes_the_headline_partial_and_is_stated_in_its_period(sheet):
    text, _ = sheet([*every_day(2), ACME])
    assert text.startswith("$0.60 for 3 requests (partial")
    assert "$0.30 for 2 requests, leaving out 1 with no price." in text
    assert "add its rates to a price table" in text


def test_a_price_table_prices_it(sheet, tmp_path_factory):
    table = save(tmp_path_factory.mktemp("prices") / "mine.csv", ACME_PRICES)
    text, _ = sheet([*every_day(2), ACME], table)
    assert text.startswith("$1.30 for 3 requests from")
    assert "rose by $0.70" in text
    assert "partial" not in text


def test_nothing_priced(sheet):
    text, charts = sheet([ACME])
    assert text.startswith("No cost is known for 1 request")
    assert ("$" not in text, charts) == (True, [])


def test_requests_with_no_times(sheet):
    text, _ = sheet([{"model": "gpt-5.2", "usage": {"prompt_tokens": 900, "completion_tokens": 9}}])
    assert "The requests have no times." in text


@pytest.mark.parametrize(("lines", "prices"), [(None, None), (every_day(1), "none.csv")])
def test_an_empty_folder_or_a_missing_table_gets_a_message(sheet, lines, prices):
    text, charts = sheet(lines, prices)
    assert ("none.csv" if prices else "No logs found") in text
    assert ("Change the settings" in text, charts) == (True, [])


@pytest.mark.parametrize(
    "folder", ["logs", "logs/codex/compaction.jsonl", "current-logs", "traces"]
)
def test_real_logs(sheet, shared, tmp_path, folder):
    copy = shutil.copytree if (shared / folder).is_dir() else shutil.copy
    copy(shared / folder, tmp_path / "copy.jsonl")
    text, _ = sheet(None)
    cost = cb.bill(cb.read_logs(tmp_path))["cost"]
    assert text.startswith(f"${cost.sum():.2f} for" if cost.count() else "No cost is known")


def test_each_finding_links_to_its_lesson():
    page = worksheet.Worksheet(cb.sample_logs())._repr_html_()
    assert '<a href="07-ways-to-break-a-prefix.ipynb">lesson 07</a>' in page
    assert "simulated sample, not your bill" in page


def test_the_page_has_the_commands_total_and_nothing_of_this_machine(tmp_path, capsys):
    logs, page = tmp_path / "private-folder", tmp_path / "bill.html"
    shutil.copytree(cb.sample_logs(), logs)
    name = "<img src=//example.com/x>"
    save(
        logs / "acme.jsonl",
        [claude("x", 16 * DAY, cwd=f"/home/ada/{name[:4]}", message={"model": "acme-5"})],
    )
    save(logs / "odd.jsonl", [claude("y", 16 * DAY, "odd", message={"model": name})])
    # Without a session's id, a conversation is named after its file.
    when = {"created": 1_797_500_000, "model": "gpt-5.2"}
    calls = [when | {"id": str(n), "usage": {"prompt_tokens": 9000 * K + n}} for n in (1, 2)]
    calls[1]["usage"]["prompt_tokens_details"] = {"cached_tokens": 9000 * K}
    local = {"id": "3", "model": "/home/ada/q.gguf", "usage": {"prompt_tokens": 9}}
    save(logs / "calls.jsonl", calls)
    save(logs / "local.jsonl", [when | local])
    table = save(tmp_path / "mine.csv", ACME_PRICES)
    options = ["--since", "2026-12-10", "--by", "project", "--timezone", "Asia/Tokyo", "--json"]
    assert main(["bill", str(logs), "--prices", str(table), "--html", str(page), *options]) == 0
    found, html = json.loads(capsys.readouterr().out), page.read_text("utf-8")
    text = unescape(re.sub(r"<[^>]*>", "", html))
    assert f"${found['cost']:.2f} for {found['requests']} requests (partial" in text
    assert all(
        words in text
        for words in ("from 2026-12-10", "By project", "mine.csv", "calls.jsonl", "q.gguf", name)
    )
    for private in (str(tmp_path), "private-folder", "/home/ada", "import ", "PATH", "sheet."):
        assert private not in text
    assert "<script" not in html
    targets = re.findall(r'<[^>]*\b(?:src|href)="?([^ ">]{1,5})', html)
    assert targets.count("data:") == 4
    assert all(target.startswith(("data:", "#")) for target in targets)


@pytest.mark.parametrize("page", ["log.jsonl", "no-folder/bill.html"])
def test_a_page_that_cannot_be_written_is_refused_and_nothing_is_lost(tmp_path, capsys, page):
    log = save(tmp_path / "log.jsonl", [claude()])
    before = log.read_bytes()
    assert main(["bill", str(log), "--html", str(tmp_path / page)]) == 1
    assert "bill.html" in capsys.readouterr().err
    assert log.read_bytes() == before
