"""`cachebill lab`: copy the course without touching a learner's work, and open it."""

import argparse
import os
import sysconfig
from pathlib import Path

from cachebill.commands.copies import copy_course
from cachebill.commands.editions import EDITIONS, holds_solutions, holds_work
from cachebill.files.bundled import NOTEBOOKS

FIRST_LESSON = "00-start-here.ipynb"
_SOLUTIONS_LEFT = "Warning: these still hold solutions; remove them before you hand the folder out"
_FROM_WORK = "Warning: these were made from originals with saved work, and may hold answers"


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
    for name, purpose in EDITIONS.items():
        edition.add_argument(
            f"--{name}", dest="edition", action="store_const", const=name, help=purpose
        )
    parser.add_argument("--no-open", action="store_true", help="only copy")
    parser.epilog = "A folder remembers its edition. Options after -- go to JupyterLab."


def main(arguments: argparse.Namespace) -> int:
    folder = arguments.folder.expanduser().resolve()
    if folder != NOTEBOOKS:
        copy_and_report(folder, arguments.edition)
    elif arguments.edition in ("live", "student"):
        raise ValueError(f"{folder} holds the course's originals; choose another folder.")
    if not arguments.no_open:
        open_lab(folder, arguments.jupyter_options)
    return 0


def copy_and_report(folder: Path, edition: str | None) -> None:
    lessons = sorted(NOTEBOOKS.glob("*.ipynb"))
    copy = copy_course(lessons, folder, edition)
    report = dict(copy.outcomes)
    worked = [lesson.name for lesson in lessons if holds_work(lesson.read_bytes())]
    if copy.edition != "full":
        report[_SOLUTIONS_LEFT] = [
            str(path.relative_to(folder))
            for path in sorted(folder.rglob("*.ipynb"))  # renamed lessons and checkpoints too
            if path.is_file() and holds_solutions(path.read_bytes())
        ]
        report[_FROM_WORK] = worked
    for heading, names in report.items():
        if names:
            print(f"{heading}:", *names, sep="\n  ")
    if worked and copy.edition == "full":
        print(
            f"The work saved in {NOTEBOOKS} is now in your copy as well. To put the originals "
            "back, as the tests and `git pull` need, run `git stash push notebooks` in the clone."
        )
    print(f"The course ({copy.edition} edition) is in {folder}", flush=True)


def open_lab(folder: Path, options: list[str]) -> None:
    from jupyterlab.labapp import LabApp

    # So that `cachebill` works in JupyterLab's terminal, though no environment was activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    defaults = {
        "ServerApp.root_dir": folder,
        "LabApp.default_url": f"/lab/tree/{FIRST_LESSON}",
        "ServerApp.allow_root": hasattr(os, "geteuid") and os.geteuid() == 0,  # as in a container
        # JupyterLab would otherwise ask the internet for news, updates and extensions.
        "LabApp.news_url": None,
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    given = {option.lstrip("-").partition("=")[0] for option in options}
    settings = [f"--{name}={value}" for name, value in defaults.items() if name not in given]
    LabApp.launch_instance([*settings, *options])  # type: ignore[no-untyped-call]
