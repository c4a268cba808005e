"""Run a lesson's cells in this process, to get at its panels, verdicts and solutions."""

import ast
import io
import re
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import cache

import nbformat

import cachebill as cb
from cachebill.files.bundled import NOTEBOOKS

EVERY_NOTEBOOK = sorted(NOTEBOOKS.glob("*.ipynb"))
LESSONS = [path for path in EVERY_NOTEBOOK if path.name[:2].isdigit()]  # the rest are worksheets


def cells_of(path):
    return nbformat.read(path, as_version=4).cells


def tags(cell):
    return cell.metadata.get("tags", [])


def lesson(number):
    return next(path for path in LESSONS if path.name.startswith(number))


def solution_code(cell):
    return re.findall(r"```python\n(.*?)```", cell.source, re.S) if "solution" in tags(cell) else []


def save_in_an_editor(path, answer):
    """Add a cell, and the kernel's details as JupyterLab does. Returns what was saved."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(f"# {answer}"))
    notebook.metadata.language_info.version = "3.11.2"
    nbformat.write(notebook, path)
    return path.read_bytes()


def run_cell(source, names):
    """The value of the cell's last expression, as a notebook would show it."""
    tree = ast.parse(source)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    exec(compile(tree, "<cell>", "exec"), names)
    return eval(compile(ast.Expression(last.value), "<cell>", "eval"), names) if last else None


@dataclass
class Worked:
    names: dict = field(default_factory=dict)
    panels: list = field(default_factory=list)
    blanks: dict = field(default_factory=dict)
    solutions: dict = field(default_factory=dict)
    printed: dict = field(default_factory=dict)  # by the cell's id


@cache
def work_through(path, only=None):
    worked = Worked()
    for cell in cells_of(path):
        if only and only not in tags(cell):
            continue
        exercise = re.search(r'cb\.check\("(.+?)"', cell.source)
        with redirect_stdout(io.StringIO()) as printed:
            if cell.cell_type == "code":
                value = run_cell(cell.source, worked.names)
                if isinstance(value, cb.Panel):
                    worked.panels.append(value)
                if "exercise" in tags(cell):
                    worked.blanks[exercise[1]] = value
            for code in solution_code(cell):
                # In a copy of the names: no later cell may lean on a solution.
                verdict = run_cell(code, dict(worked.names))
                if exercise:
                    worked.solutions[exercise[1]] = verdict
        worked.printed[cell.id] = printed.getvalue()
    return worked


def settings_of(control):
    if hasattr(control, "options"):
        return [option[1] if isinstance(option, tuple) else option for option in control.options]
    return [control.min, control.max] if hasattr(control, "max") else [True, False]
