"""What every lesson and worksheet must do. A new notebook is picked up by itself."""

import re

import pytest

from builders.lessons import EVERY_NOTEBOOK, LESSONS, cells_of, settings_of, tags, work_through
from builders.prose import CHOICE, unsupported_figures
from cachebill.checks import Exercise, exercises
from cachebill.commands.editions import holds_work

every_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.name[:2])
every_notebook = pytest.mark.parametrize("path", EVERY_NOTEBOOK, ids=lambda path: path.name[:2])
TAGS = {"setup", "core", "live", "exercise", "solution", "given", "predict", "reveal"}


@every_lesson
def test_each_solution_passes_and_each_blank_does_not(path):
    worked = work_through(path)
    assert worked.blanks.keys() == worked.solutions.keys() == exercises(path.name[:2]).keys()
    assert not any(worked.blanks.values()), worked.blanks
    assert all(worked.solutions.values()), worked.solutions


@every_lesson
def test_each_typical_mistake_gets_its_own_hint(path):
    for judge in exercises(path.name[:2]).values():
        if isinstance(judge, Exercise):
            assert judge.slips
            for hint, answer in judge.slips.items():
                assert (judge(answer).state, judge(answer).message) == ("wrong", hint)


@every_notebook
def test_every_control_works_at_its_ends_and_resets(path):
    for panel in work_through(path).panels:
        start, totals, spec = panel.values, panel.totals, panel.figure.spec
        for name, control in panel.controls.items():
            moved_something = control.disabled
            for value in settings_of(control):
                control.value = value
                moved_something |= (panel.totals, panel.figure.spec) != (totals, spec)
                assert not re.search(r"\b(nan|inf)\b", str(panel.totals)), (name, value)
            assert moved_something and control.description, name
            panel.reset_button.click()
            assert (panel.values, panel.totals) == (start, totals)
        for end in (0, -1):
            panel.set(**{name: settings_of(c)[end] for name, c in panel.controls.items()})
            assert not re.search(r"\b(nan|inf)\b", str(panel.totals)), panel.values
        panel.reset_button.click()


@every_notebook
def test_each_figure_in_the_prose_is_computed_near_it(path):
    assert unsupported_figures(cells_of(path), work_through(path).printed) == []


@every_notebook
def test_each_prediction_has_choices_and_then_its_answer(path):
    cells = cells_of(path)
    for before, cell, after in zip([None, *cells], cells, [*cells[1:], None], strict=False):
        asks = cell.cell_type == "markdown" and re.search(r"(?m)^\*\*Predict\.\*\*", cell.source)
        assert bool(asks) == ("predict" in tags(cell)), cell.source
        if asks:
            assert "".join(re.findall(CHOICE, cell.source)) in ("AB", "ABC", "ABCD"), cell.source
            assert "reveal" not in tags(cell), cell.source
            assert after and "reveal" in tags(after), cell.source
            assert ("core" in tags(cell)) == ("core" in tags(after)), cell.source
        if "reveal" in tags(cell):
            assert before and {"predict", "reveal"} & set(tags(before)), cell.source
            assert not {"exercise", "solution"} & set(tags(cell)), cell.source
            if cell.cell_type == "markdown":
                assert not re.search(r"(?m)^##+ ", cell.source), "a heading would be folded away"
            else:
                assert after and "reveal" in tags(after), f"no reading follows {cell.source}"


@every_notebook
def test_it_is_saved_ready_to_read(path):
    assert not holds_work(path.read_bytes()), (
        "It was saved in an editor. If it holds your answers, `python start.py` copies them to "
        "my-course; then `git stash push notebooks`. If you changed the lesson, `start.py refresh`."
    )
    for cell in cells_of(path):
        assert set(tags(cell)) <= TAGS
        if cell.cell_type == "code":
            assert cell.execution_count, "nbval skips the output of a cell that was never run"
            assert "live" not in tags(cell) or cell.source.startswith("# ")
            for output in cell.outputs:
                data = output.get("data", {})
                assert output.get("name") != "stderr" and output.output_type != "error"
                assert not any("widget" in kind for kind in data)
                assert ("image/png" in data) == any("vegalite" in kind for kind in data)
        else:
            assert ("solution" in tags(cell)) == cell.source.startswith("<details>")
            outside_code = re.sub(r"```.*?```|`.*?`|\$\$.*?\$\$", "", cell.source, flags=re.S)
            assert "$" not in outside_code, "a bare dollar sign starts mathematics"
            for link in re.findall(r"\]\((?!http)(.+?)\)", cell.source):
                assert (path.parent / link).exists(), link


@every_lesson
def test_it_has_every_part(path):
    text, worked = "\n".join(cell.source for cell in cells_of(path)), work_through(path)
    parts = ["**Predict.**", "## Misconception", "## Try it", "## Exercises", "**Remember:**"]
    assert re.match(rf"# {path.name[:2]} · .+\n\n\*\*.+\?\*\*", text)
    if path.name[:2] not in ("00", "13"):  # the introduction and the problem set
        assert [part for part in parts if part not in text] == []
        assert worked.panels and len(worked.blanks) >= 3
