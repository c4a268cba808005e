"""What lesson 11 says that one will find."""

import json

import pytest

import cachebill as cb
from builders.lessons import cells_of, lesson, run_cell
from builders.panels import number, panel_of


def test_the_panel_shows_what_its_answers_say():
    at = panel_of("11")
    saved = {
        name: number(at(**{"mended": 0, name: 50})["Saved"])
        for name in ("mended", "context", "output")
    }
    assert min(saved, key=saved.get) == "output"
    assert at(mended=100)["planned"] > at()["now"] / 3 > at(mended=0, context=90)["planned"]


@pytest.mark.parametrize("model", ["gpt-5.2", "a model of my own"])
@pytest.mark.parametrize("created", [1790000000, None])
def test_it_runs_on_one_request(tmp_path, model, created):
    usage = {"prompt_tokens": 900, "completion_tokens": 9}
    line = json.dumps({"model": model, "created": created, "usage": usage})
    (tmp_path / "log.jsonl").write_text(line, "utf-8")
    assert len(run_11(tmp_path)["billed"]) == 1


@pytest.mark.parametrize("folder", ["", "codex/compaction.jsonl", "opencode/v1.3-logged-cost.json"])
def test_it_runs_on_real_logs(shared, folder):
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
