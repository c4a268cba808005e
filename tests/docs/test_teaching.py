"""The teaching plans and the README agree with the lessons."""

import re
from pathlib import Path

import cachebill as cb
from builders.lessons import LESSONS, cells_of, tags

ROOT = Path(__file__).resolve().parents[2]
PLANS = (ROOT / "docs" / "teaching.md").read_text("utf-8")


def test_the_polls_answers_are_the_lessons_own():
    for path in LESSONS:
        readings = [cell.source for cell in cells_of(path) if "reveal" in tags(cell)]
        answers = [text[2] for text in readings if re.match(r"\*\*[A-D]\.\*\*", text)]
        (row,) = re.findall(rf"(?m)^\| {path.name[:2]} \w.*", PLANS)
        assert row.split("|")[4].strip() == ", ".join(answers), path.name


def test_the_class_path_has_as_many_lines_to_type_as_it_says():
    cells = [cell for path in LESSONS for cell in cells_of(path)]
    typed = [cell.source for cell in cells if {"core", "live"} <= set(tags(cell))]
    lines = [line for source in typed for line in source.splitlines()[1:] if line.strip()]
    assert f"has {len(lines)} lines to type" in PLANS


def test_the_readmes_evening_is_the_sessions():
    evening, readme = cb.session("evening"), (ROOT / "README.md").read_text("utf-8")
    totals, breaks = cb.totals(evening), cb.find_breaks(evening)
    assert f"cost ${totals['cost']:.2f}." in readme and f"{totals['hit_rate']:.0%}" in readme
    assert f"${breaks['extra_cost'].sum():.2f} went on {len(breaks)}" in readme
