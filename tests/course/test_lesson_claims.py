"""What the answers under each panel say that one will find, and lesson 11 on other logs."""

import json

import pytest

import cachebill as cb
from builders.lessons import cells_of, lesson, run_cell, work_through


def panel_of(number):
    """A function from settings to the panel's bars, added up by row, and its totals."""
    (panel,) = work_through(lesson(number)).panels

    def at(**settings):
        panel.set(**settings)
        bars = {row["x"]: row["value"] for row in panel.figure.datasets.get("totals", [])}
        totals = dict(panel.totals)
        panel.reset_button.click()
        return bars | totals

    return at


def number(text):
    return float(text.strip("$%×").replace(",", ""))


def test_01():
    share = [number(panel_of("01")(turns=n)["Share sent before"]) for n in (2, 3)]
    assert share[0] < 50 < share[1]


def test_03():
    at = panel_of("03")
    assert at(hit_rate=0)["flat estimate"] < at(hit_rate=0)["right"]
    assert number(at(hit_rate=100)["flat estimate ÷ right"]) > number(at()["flat estimate ÷ right"])


def test_05():
    at = panel_of("05")
    assert number(at(output=0)["Opus ÷ Sonnet"]) < 1.5
    small = at(output=0, first=2000, step=0)
    assert small["claude-haiku-4-5"] > max(3 * small["claude-sonnet-5"], small["claude-opus-5-5"])
    under, over = (at(output=0, first=size, step=0)["claude-haiku-4-5"] for size in (4000, 4500))
    assert over < under / 5


def test_06():
    def throughput(**settings):
        return number(panel_of("06")(**settings)["Requests a minute, at most"])

    assert throughput(users=20) < throughput() / 2
    assert throughput(users=20, gigabytes=80) > throughput(users=20, speed=10_000)
    assert throughput(users=4) == throughput(users=4, gigabytes=80)


def test_07():
    runs = [panel_of("07")(position=position, turn=3, every_turn=True) for position in range(3)]
    tools, system, message = (number(run["Bill"]) for run in runs)
    assert tools > system > number(runs[0]["With no cache"]) > message


def test_08():
    at = panel_of("08")
    hour = [at(count=count) for count in range(5)]
    assert [bars["one hour"] < bars["five minutes"] for bars in hour].index(True) == 2
    assert [bars["one hour"] < bars["pings"] for bars in hour].index(True) == 4
    assert at(minutes=90)["Cheapest"] == "five minutes"


def test_09():
    at, compact = panel_of("09"), "compact at 90,000"
    assert at(compacted=85)[compact] < at()["append only"] < at(compacted=84)[compact]
    assert at(extra=20)["sub-agents"] < at()["append only"] < at(extra=20)[compact]
    long_reports = at(report=12_000)
    assert long_reports["sub-agents"] > max(long_reports["append only"], long_reports[compact])
    assert "append only" in at(turns=55) and "append only" not in at(turns=56)


def test_10():
    at = panel_of("10")
    assert 1.8 < number(at(head=50_000)["A year"]) / number(at()["A year"]) < 2.2
    four, eight = at(team="mesh"), at(team="mesh", agents=8)
    assert max(cb.BUCKETS, key=lambda bucket: eight[bucket] - four[bucket]) == "write"
    for steps, dearer in ((1, True), (8, False)):
        loop = at(team="one loop", steps=steps)
        assert (number(at(steps=steps)["A year"]) > number(loop["A year"])) == dearer


def test_11():
    at = panel_of("11")
    saved = {
        name: number(at(**{"mended": 0, name: 50})["Saved"])
        for name in ("mended", "context", "output")
    }
    assert min(saved, key=saved.get) == "output"
    assert at(mended=100)["planned"] > at()["now"] / 3 > at(mended=0, context=90)["planned"]


@pytest.mark.parametrize("model", ["gpt-5.2", "a model of my own"])
@pytest.mark.parametrize("created", [1790000000, None])
def test_11_runs_on_one_request(tmp_path, model, created):
    usage = {"prompt_tokens": 900, "completion_tokens": 9}
    line = json.dumps({"model": model, "created": created, "usage": usage})
    (tmp_path / "log.jsonl").write_text(line, "utf-8")
    assert len(run_11(tmp_path)["billed"]) == 1


@pytest.mark.parametrize("folder", ["", "codex/compaction.jsonl", "opencode/v1.3-logged-cost.json"])
def test_11_runs_on_real_logs(shared, folder):
    assert len(run_11(shared / "logs" / folder)["billed"]) == len(
        cb.read_logs(shared / "logs" / folder)
    )


def run_11(path):
    names = {}
    for cell in cells_of(lesson("11")):
        if cell.cell_type == "code":
            source = cell.source.replace("PATH = cb.sample_logs()", f"PATH = {str(path)!r}")
            shown = run_cell(source, names)
            if isinstance(shown, cb.Panel):
                assert (
                    bool(shown.totals["Planned bill"] == "unknown")
                    == names["billed"]["cost"].isna().all()
                )
    return names
