"""`cachebill lab`: the copies, the editions and a learner's changes."""

import errno
import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from builders.lessons import EVERY_NOTEBOOK, cells_of, lesson, save_in_an_editor, tags
from cachebill.commands import copies, lab
from cachebill.commands.cli import main
from cachebill.commands.editions import NO_SOLUTIONS

FIRST, SECOND = (path.name for path in EVERY_NOTEBOOK[:2])


def copy(folder, *options):
    return main(["lab", str(folder), "--no-open", *options])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.ipynb")}


def listed(output, heading):
    """The names under a heading of the command's report."""
    lines = output.partition(heading)[2].splitlines()[1:]
    return [line.strip() for line in takewhile(lambda line: line.startswith("  "), lines)]


def publish(path, text):
    """A new version of an original."""
    notebook = nbformat.read(lesson("00"), as_version=4)
    notebook.cells[0].source = text
    nbformat.write(notebook, path)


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


@pytest.fixture
def fresh(tmp_path):
    """What a new folder of an edition holds."""

    def made(*options):
        folder = tmp_path / f"fresh {len(list(tmp_path.iterdir()))}"
        copy(folder, *options)
        return contents(folder)

    return made


def test_a_second_copy_keeps_changes_and_says_so(course, capsys):
    assert copy(course) == 0
    first = contents(course)
    assert first.keys() == contents(lab.NOTEBOOKS).keys()
    mine = save_in_an_editor(course / FIRST, "mine")
    (course / SECOND).unlink()
    assert copy(course) == 0
    assert contents(course) == first | {FIRST: mine}
    assert listed(capsys.readouterr().out, "your changes") == [FIRST]


def test_an_upgrade_replaces_only_untouched_lessons(course, originals):
    copy(course)
    publish(course / FIRST, "changed in a text editor")
    mine = (course / FIRST).read_bytes()
    for version in ("second version", "third version"):
        for name in (FIRST, SECOND, "my-sheet.ipynb"):
            publish(originals / name, version)
        copy(course)
        assert (course / FIRST).read_bytes() == mine
        assert {cells_of(course / n)[0].source for n in (SECOND, "my-sheet.ipynb")} == {version}


@pytest.mark.parametrize("manifest", [b"", b"[1]", b"null", b"\xff"])
def test_with_a_damaged_manifest_whatever_differs_is_kept(course, manifest):
    copy(course)
    (course / FIRST).write_bytes(b"mine")
    (course / copies.MANIFEST).write_bytes(manifest)
    assert copy(course) == 0
    assert (course / FIRST).read_bytes() == b"mine"


def test_a_folder_remembers_its_edition(course, fresh):
    copy(course, "--student")
    copy(course)
    assert contents(course) == fresh("--student") != fresh()
    copy(course, "--full")
    assert contents(course) == fresh()


@pytest.mark.parametrize("edition", ["--student", "--live", "--full"])
def test_with_a_lost_manifest_the_edition_and_the_untouched_lessons_are_known(
    course, capsys, edition
):
    copy(course, edition)
    before = contents(course)
    (course / copies.MANIFEST).unlink()
    (course / SECOND).unlink()
    copy(course)
    assert contents(course) == before and "Kept" not in capsys.readouterr().out


@pytest.mark.parametrize("used", [False, True], ids=["new folder", "full folder"])
@pytest.mark.parametrize("files", [1, 2, 7])
def test_an_interrupted_handout_is_finished_as_a_handout(course, fresh, monkeypatch, files, used):
    if used:
        copy(course)
    replace, allowed = Path.replace, iter(range(files))

    def interrupted(path, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", interrupted)
        assert copy(course, "--student") == 130
    assert not list(course.glob(".*.partial"))
    copy(course)
    assert contents(course) == fresh("--student")


def test_a_handout_names_every_file_that_still_holds_solutions(course, capsys):
    copy(course)
    mine = save_in_an_editor(course / FIRST, "mine")
    checkpoint = Path(".ipynb_checkpoints", "01-checkpoint.ipynb")
    (course / checkpoint).parent.mkdir()
    for name in (checkpoint, "renamed.ipynb"):
        shutil.copy(course / SECOND, course / name)
    for options in (["--student"], []):
        copy(course, *options)
        warned = listed(capsys.readouterr().out, "still hold solutions")
        assert warned == [str(checkpoint), FIRST, "renamed.ipynb"]
    assert (course / FIRST).read_bytes() == mine


def test_a_new_handout_has_no_warning(course, capsys):
    copy(course, "--student")
    assert "Warning" not in capsys.readouterr().out


def test_a_read_only_folder_opens_unless_it_needs_a_change(course, monkeypatch, capsys):
    copy(course, "--student")

    def refuse(path, _):  # a mode would not stop root, as whom a container runs
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    assert copy(course) == 0
    (course / copies.MANIFEST).unlink()
    assert copy(course) == 0
    (course / FIRST).unlink()
    assert copy(course) == 1
    assert f"Cannot write in {course}: Read-only" in capsys.readouterr().err


def test_several_runs_at_once_give_one_whole_copy(course, fresh):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: copies.copy_course(EVERY_NOTEBOOK, course, "student"), range(6)))
    assert contents(course) == fresh("--student")
    assert [path.name for path in course.glob(".*")] == [copies.MANIFEST]


@pytest.mark.parametrize("copied_before", [False, True])
def test_work_saved_in_an_original_comes_along_and_outlives_it(
    course, originals, capsys, copied_before
):
    if copied_before:
        copy(course)
    published = (originals / FIRST).read_bytes()
    work = save_in_an_editor(originals / FIRST, "my answer")
    copy(course)
    report = capsys.readouterr().out
    assert listed(report, "Brought along") == [FIRST] and "git stash push notebooks" in report
    assert (originals / FIRST).read_bytes() == (course / FIRST).read_bytes() == work
    (originals / FIRST).write_bytes(published)
    for options in ([], ["--student"]):
        copy(course, *options)
        assert (course / FIRST).read_bytes() == work


def test_work_that_came_along_is_not_brought_twice(course, originals):
    save_in_an_editor(originals / FIRST, "my answer")
    copy(course)
    save_in_an_editor(course / FIRST, "my next answer")
    before = contents(course)
    copy(course)
    assert contents(course) == before


def test_work_in_both_places_is_kept_side_by_side(course, originals):
    copy(course)
    here = save_in_an_editor(course / FIRST, "in the copy")
    there = save_in_an_editor(originals / FIRST, "in the original")
    for _ in range(2):
        copy(course)
        saved = [path.read_bytes() for path in course.glob("00-*-saved-*.ipynb")]
        assert ((course / FIRST).read_bytes(), saved) == (here, [there])


def test_an_original_left_in_a_merge_conflict_comes_along(course, originals, capsys):
    (originals / FIRST).write_bytes(b"<<<<<<< my answer")
    assert copy(course) == 0 and (course / FIRST).read_bytes() == b"<<<<<<< my answer"
    assert copy(course, "--student") == 1 and FIRST in capsys.readouterr().err


def test_a_handout_from_a_worked_original_says_so_until_that_is_restored(course, originals, capsys):
    published = (originals / FIRST).read_bytes()
    save_in_an_editor(originals / FIRST, "my answer")
    copy(course, "--student")
    assert listed(capsys.readouterr().out, "may hold answers") == [FIRST]
    (originals / FIRST).write_bytes(published)
    copy(course)
    assert b"my answer" not in (course / FIRST).read_bytes()


def test_the_first_lesson_opens_whatever_else_is_there(course, originals, monkeypatch):
    from jupyterlab.labapp import LabApp

    publish(originals / "00-a-copy.ipynb", "sorts first")
    monkeypatch.setenv("PATH", os.environ["PATH"])
    monkeypatch.setattr(LabApp, "launch_instance", (launches := []).append)
    main(["lab", str(course)])
    assert f"--LabApp.default_url=/lab/tree/{FIRST}" in launches[0] and (course / FIRST).exists()


def test_the_originals_are_never_made_into_an_edition(originals, capsys):
    before = contents(originals)
    assert copy(originals, "--live") == 1
    assert contents(originals) == before and "originals" in capsys.readouterr().err


def test_a_file_in_the_folders_place_is_an_error_that_names_it(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert copy(tmp_path / "taken") == 1
    assert "taken" in capsys.readouterr().err


@pytest.mark.parametrize("edition", ["full", "student", "live"])
def test_an_edition_is_the_lesson_less_what_it_hides(course, edition):
    copy(course, f"--{edition}")
    for path in EVERY_NOTEBOOK:
        nbformat.validate(json.loads((course / path.name).read_bytes()))
        originals, cells = cells_of(path), cells_of(course / path.name)
        kept = [cell for cell in originals if edition == "full" or "solution" not in tags(cell)]
        assert [cell.source for cell in cells].count(NO_SOLUTIONS) == (kept != originals)
        cells = [cell for cell in cells if cell.source != NO_SOLUTIONS]
        for cell, original in zip(cells, kept, strict=True):
            if cell.cell_type == "code" and (edition == "live" or "reveal" in tags(cell)):
                assert (cell.outputs, cell.execution_count) == ([], None)
                typed = edition == "live" and "live" in tags(cell)
                prompt = original.source.partition("\n")[0] + "\n"
                assert cell.source == (prompt if typed else original.source)
            elif "reveal" in tags(cell):
                assert cell.source.startswith("<details><summary>")
                assert cell.source.endswith(f"</summary>\n\n{original.source}\n\n</details>")
            else:
                assert cell == original


def test_a_handout_promises_no_solutions(course):
    copy(course, "--student")
    for path in course.glob("*.ipynb"):
        for cell in cells_of(path):
            assert not re.search(r"(?i)solutions? (is |are )?folded|folded solution", cell.source)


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
