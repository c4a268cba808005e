"""`cachebill lab`: the copies, the editions and a learner's changes."""

import shutil

import nbformat
import pytest
from nbclient import NotebookClient

from builders.lessons import LESSONS, cells_of, lesson, tags
from cachebill.commands import lab
from cachebill.commands.cli import main

FIRST, SECOND = (path.name for path in LESSONS[:2])


def copy(folder, *options):
    return main(["lab", str(folder), "--no-open", *options])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.ipynb")}


def execute(cells, folder):
    """Run cells in a fresh kernel, which raises at the first error."""
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, kernel_name="python3", store_widget_state=False).execute(cwd=folder)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.fixture
def originals(tmp_path, monkeypatch):
    """The installed lessons, in a place where a test may upgrade them."""
    folder = shutil.copytree(lab.NOTEBOOKS, tmp_path / "installed")
    monkeypatch.setattr(lab, "NOTEBOOKS", folder.resolve())
    return folder


@pytest.fixture
def course(tmp_path):
    return tmp_path / "мой курс" / "課程"


def test_a_second_copy_keeps_changes_and_says_so(course, capsys):
    assert copy(course) == 0
    assert contents(course) == contents(lab.NOTEBOOKS)
    (course / FIRST).write_bytes(b"mine")
    (course / SECOND).unlink()
    assert copy(course) == 0
    assert contents(course) == contents(lab.NOTEBOOKS) | {FIRST: b"mine"}
    assert f"your changes (rename one to get a fresh copy):\n  {FIRST}\n" in capsys.readouterr().out


def test_an_upgrade_replaces_only_untouched_lessons(course, originals):
    copy(course)
    (course / FIRST).write_bytes(b"mine")
    for version in (b"second", b"third"):
        for name in (FIRST, SECOND, "99-new.ipynb"):
            (originals / name).write_bytes(version)
        assert SECOND in lab.copy_course(course)["Updated"]
        assert contents(course) == contents(originals) | {FIRST: b"mine"}


@pytest.mark.parametrize("manifest", [b"", b"[1]", b"null", b"\xff"])
def test_with_a_damaged_manifest_whatever_differs_is_kept(course, manifest):
    copy(course)
    (course / FIRST).write_bytes(b"mine")
    (course / lab.MANIFEST).write_bytes(manifest)
    assert copy(course) == 0
    assert (course / FIRST).read_bytes() == b"mine"


def test_a_folder_remembers_its_edition(course):
    copy(course, "--student")
    student = contents(course)
    copy(course)
    assert contents(course) == student != contents(lab.NOTEBOOKS)
    copy(course, "--full")
    assert contents(course) == contents(lab.NOTEBOOKS)


def test_the_originals_are_never_made_into_an_edition(originals, capsys):
    before = contents(originals)
    assert copy(originals, "--live") == 1
    assert contents(originals) == before and "originals" in capsys.readouterr().err


def test_a_file_in_the_folders_place_is_an_error_that_names_it(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert copy(tmp_path / "taken") == 1
    assert "taken" in capsys.readouterr().err


@pytest.mark.parametrize("edition", ["student", "live"])
def test_an_edition_is_the_lesson_less_its_solutions(course, edition):
    copy(course, f"--{edition}")
    for path in LESSONS:
        nbformat.validate(nbformat.read(course / path.name, as_version=4))
        kept = [cell for cell in cells_of(path) if "solution" not in tags(cell)]
        for cell, original in zip(cells_of(course / path.name), kept, strict=True):
            assert "<details>" not in cell.source
            if edition == "live" and cell.cell_type == "code":
                assert (cell.outputs, cell.execution_count) == ([], None)
                prompt = original.source.partition("\n")[0] + "\n"
                assert cell.source == (prompt if "live" in tags(cell) else original.source)
            else:
                assert cell == original


def test_a_live_copy_runs_once_its_cells_are_typed_back(course):
    copy(course, "--live")
    path = lesson("02")
    cells = cells_of(course / path.name)
    typed = {cell.id: cell.source for cell in cells_of(path) if "live" in tags(cell)}
    for cell in cells:
        if cell.id in typed:
            cell.source += typed[cell.id].partition("\n")[2]
    saved = [output for cell in cells_of(path) for output in cell.get("outputs", [])]
    assert typed and printed(execute(cells, course)) == printed(saved)


@pytest.mark.parametrize("number", ["02", "04", "07"])
def test_the_core_cells_run_alone(number, tmp_path):
    core = [cell for cell in cells_of(lesson(number)) if "core" in tags(cell)]
    saved = printed(output for cell in core for output in cell.get("outputs", []))
    assert saved and printed(execute(core, tmp_path)) == saved


def printed(outputs):
    return "".join(output.get("text", "") for output in outputs)
