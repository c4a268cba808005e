"""`cachebill lab`: copy the course without touching a learner's work, and open it."""

import argparse
import json
import os
import sysconfig
from hashlib import sha256
from pathlib import Path
from typing import Any

from cachebill.files.bundled import NOTEBOOKS

MANIFEST = ".cachebill.json"  # the folder's edition, and what each file held when it was copied
FOLDED = "<details><summary>Make your prediction, then open this</summary>\n\n{}\n\n</details>"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        default="cachebill-course",
        type=Path,
        metavar="DIR",
        help="default: %(default)s",
    )
    edition = parser.add_mutually_exclusive_group()
    for name, purpose in (
        ("live", "empty the cells that a teacher types; remove solutions and outputs"),
        ("student", "remove the solutions"),
        ("full", "the whole course: the default for a new folder"),
    ):
        edition.add_argument(
            f"--{name}", dest="edition", action="store_const", const=name, help=purpose
        )
    parser.add_argument("--no-open", action="store_true", help="only copy")
    parser.epilog = "A folder remembers its edition. Options after -- go to JupyterLab."


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.expanduser().resolve()
    if folder != NOTEBOOKS:
        for outcome, names in copy_course(folder, arguments.edition).items():
            print(f"{outcome}:", *names, sep="\n  ")
        print(f"The course is in {folder}", flush=True)
    elif arguments.edition in ("live", "student"):
        raise ValueError(f"{folder} holds the course's originals; choose another folder.")
    if not arguments.no_open:
        open_lab(folder, arguments.jupyter_options)
    return 0


def copy_course(folder: Path, edition: str | None = None) -> dict[str, list[str]]:
    """Write the lessons into `folder`, and say what became of each."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        copied = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        copied = {}  # then whatever differs is the learner's
    # Reopening a class's folder must not bring the solutions back.
    copied["edition"] = edition = edition or str(copied.get("edition", "full"))
    outcomes: dict[str, list[str]] = {}
    for lesson in sorted(NOTEBOOKS.glob("*.ipynb")):
        target, content = folder / lesson.name, edition_of(lesson, edition)
        present = _digest(target.read_bytes()) if target.exists() else None
        if present == _digest(content):
            outcome, copied[lesson.name] = "Up to date", present
        elif present is None or present == copied.get(lesson.name):
            _write(target, content)
            outcome, copied[lesson.name] = "Updated" if present else "Copied", _digest(content)
        else:
            outcome = "Kept with your changes (rename one to get a fresh copy)"
        outcomes.setdefault(outcome, []).append(lesson.name)
    _write(folder / MANIFEST, json.dumps(copied, indent=1).encode())
    return outcomes


def edition_of(lesson: Path, edition: str) -> bytes:
    notebook = json.loads(lesson.read_bytes())
    if edition != "full":
        notebook["cells"] = [cell for cell in notebook["cells"] if "solution" not in _tags(cell)]
    for cell in notebook["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] != "code":
            if "reveal" in _tags(cell):
                cell["source"] = FOLDED.format(source).splitlines(keepends=True)
        elif edition == "live" or "reveal" in _tags(cell):
            cell.update(outputs=[], execution_count=None)
        if edition == "live" and "live" in _tags(cell):
            # The first line is a comment that says what to type.
            cell["source"] = source.splitlines(keepends=True)[:1]
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode()


def open_lab(folder: Path, options: list[str]) -> None:
    from jupyterlab.labapp import LabApp

    # So that `cachebill` works in JupyterLab's terminal, though no environment was activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    first = min(NOTEBOOKS.glob("*.ipynb")).name
    defaults = {
        "ServerApp.root_dir": folder,
        "LabApp.default_url": f"/lab/tree/{first}",
        "ServerApp.allow_root": hasattr(os, "geteuid") and os.geteuid() == 0,  # as in a container
        # JupyterLab would otherwise ask the internet for news, updates and extensions.
        "LabApp.news_url": None,
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    given = {option.lstrip("-").partition("=")[0] for option in options}
    settings = [f"--{name}={value}" for name, value in defaults.items() if name not in given]
    LabApp.launch_instance([*settings, *options])  # type: ignore[no-untyped-call]


def _tags(cell: dict[str, Any]) -> list[str]:
    return list(cell["metadata"].get("tags", []))


def _digest(content: bytes) -> str:
    return sha256(content).hexdigest()


def _write(path: Path, content: bytes) -> None:
    """Whole or not at all: half a file would look like a learner's change."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)
