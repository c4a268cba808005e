"""What every lesson must do. A new notebook is picked up by itself."""

import re

import pytest

from builders.lessons import LESSONS, cells_of, settings_of, solution_code, tags, work_through
from cachebill.checks import Exercise, exercises

pytestmark = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.name[:2])
NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"


def test_each_solution_passes_and_each_blank_does_not(path):
    worked = work_through(path)
    assert worked.blanks.keys() == worked.solutions.keys() == exercises(path.name[:2]).keys()
    assert not any(worked.blanks.values()), worked.blanks
    assert all(worked.solutions.values()), worked.solutions


def test_each_typical_mistake_gets_its_own_hint(path):
    for judge in exercises(path.name[:2]).values():
        if isinstance(judge, Exercise):
            assert judge.slips
            for hint, answer in judge.slips.items():
                assert (judge(answer).state, judge(answer).message) == ("wrong", hint)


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


def test_each_figure_in_the_prose_is_computed_in_the_notebook(path):
    """A decimal, a percentage or a large count must round from a number in its code or output."""
    cells = cells_of(path)
    sources = [work_through(path).printed]
    for cell in cells:
        sources += [cell.source] if cell.cell_type == "code" else solution_code(cell)
        for output in cell.get("outputs", []):
            sources += [output.get("text", ""), output.get("data", {}).get("text/plain", "")]
    text = re.sub(r"(?<=\d)_(?=\d)", "", " ".join(sources))
    known = {float(number.replace(",", "")) for number in re.findall(NUMBER, text)}
    missing = []
    for cell in cells:
        if cell.cell_type == "markdown" and "given" not in tags(cell):
            prose = re.sub(
                r"```.*?```|\b(Sonnet|Haiku|Opus|Fable|CoreCoder) [\d.]+",
                "",
                cell.source,
                flags=re.S,
            )
            for number, percent in re.findall(rf"(?<![\w.,-])({NUMBER})(%?)", prose):
                value, places = float(number.replace(",", "")), len(number.partition(".")[2])
                scales = (1, 100) if percent else (1,)
                near = any(abs(k * s - value) <= 0.501 * 10**-places for k in known for s in scales)
                if (percent or not number.isdigit()) and not near:
                    missing.append(number + percent)
    assert not missing


def test_it_is_saved_ready_to_read(path):
    for cell in cells_of(path):
        assert set(tags(cell)) <= {"setup", "core", "live", "exercise", "solution", "given"}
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


def test_it_has_every_part(path):
    text, worked = "\n".join(cell.source for cell in cells_of(path)), work_through(path)
    parts = ["**Predict.**", "## Misconception", "## Try it", "## Exercises", "**Remember:**"]
    assert re.match(rf"# {path.name[:2]} · .+\n\n\*\*.+\?\*\*", text)
    if path.name[:2] not in ("00", "13"):  # the introduction and the problem set
        assert [part for part in parts if part not in text] == []
        assert worked.panels and len(worked.blanks) >= 3
