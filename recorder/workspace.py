"""The agent's tools. They really run, on a copy of the sample repository."""

import ast
import difflib
import inspect
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

SAMPLE = Path(__file__).parent / "sample"

BASIC_TOOLS = ("list_files", "read_file", "search", "edit_file", "run_tests")
ALL_TOOLS = (
    *BASIC_TOOLS,
    *("show_diff", "outline", "write_file", "restore_file", "remember", "recall", "count_lines"),
)
PARAMETERS = {
    "path": "The file's path from the root of the repository, such as lending/loans.py.",
    "text": "The exact text, with its case and spaces.",
    "old": "The text to replace. It must occur exactly once.",
    "new": "The text to put in its place.",
    "group": "fines, loans, search or report; empty for all.",
    "note": "One fact, in a sentence that makes sense without this conversation.",
}


class Workspace:
    """Each public method is a tool, and its docstring is the description that the model reads."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.notes: list[str] = []
        shutil.copytree(SAMPLE, root, ignore=shutil.ignore_patterns("__pycache__", ".*"))

    def list_files(self) -> str:
        """List the files of the repository."""
        paths = (path for path in self.root.rglob("*") if path.is_file())
        return "".join(sorted(f"{path.relative_to(self.root).as_posix()}\n" for path in paths))

    def read_file(self, path: str) -> str:
        """Read a whole file."""
        return (self.root / path).read_text(encoding="utf-8")

    def search(self, text: str) -> str:
        """Find the lines that contain a text."""
        return "".join(
            f"{path}:{number}: {line.strip()}\n"
            for path in self.list_files().splitlines()
            for number, line in enumerate(self.read_file(path).splitlines(), 1)
            if text in line
        )

    def edit_file(self, path: str, old: str, new: str) -> str:
        """Replace one piece of a file."""
        before = self.read_file(path)
        if before.count(old) != 1:
            raise ValueError(f"{old!r} occurs {before.count(old)} times in {path}, not once")
        return self.write_file(path, before.replace(old, new))

    def run_tests(self, group: str) -> str:
        """Run the tests and report each one."""
        # -B: bytecode would show in listings, and could outlive an edit made in the same second.
        command = [sys.executable, "-B", "-m", "lending.checks", group]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        if done.stderr:
            raise RuntimeError(f"the sample's tests did not run:\n{done.stderr}")
        return done.stdout

    def show_diff(self) -> str:
        """Show every change made since the task began, as a unified diff. Use it to review your
        work before you tell the user that it is done. It is empty when nothing has changed."""
        lines: list[str] = []
        for path in self.list_files().splitlines():
            original = SAMPLE / path
            before = original.read_text(encoding="utf-8") if original.exists() else ""
            after = self.read_file(path)
            lines += difflib.unified_diff(
                before.splitlines(True), after.splitlines(True), path, path, n=2
            )
        return "".join(lines)

    def outline(self, path: str) -> str:
        """List the classes and functions of a Python file with their line numbers. It is much
        shorter than the file, so use it first when you only need to know where something is."""
        nodes = ast.walk(ast.parse(self.read_file(path)))
        named = [node for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)]
        named.sort(key=lambda node: node.lineno)
        return "".join(f"{node.lineno}: {node.name}\n" for node in named)

    def write_file(self, path: str, text: str) -> str:
        """Create a file, or replace all that it holds. Its folder must exist. To change part of
        a file, use edit_file, which cannot lose the lines that you did not mean to touch."""
        (self.root / path).write_text(text, encoding="utf-8")
        return f"Wrote {path}."

    def restore_file(self, path: str) -> str:
        """Put a file back as it was when the task began. Every edit to it is lost, so look at
        the diff first. Use it when an attempt has failed and you want a clean start."""
        return self.write_file(path, (SAMPLE / path).read_text(encoding="utf-8"))

    def remember(self, note: str) -> str:
        """Save a note to long-term memory, which outlasts this conversation. Save what the user
        prefers and what the project requires, but nothing that the files already say."""
        self.notes.append(note)
        return f"Saved: {note}"

    def recall(self) -> str:
        """Read every note in long-term memory, oldest first. The list includes the notes saved
        during this conversation, which the system prompt may not show yet."""
        return "".join(f"- {note}\n" for note in self.notes) or "No notes yet.\n"

    def count_lines(self, path: str) -> str:
        """Count the lines of a file without reading it into the conversation. Use it to decide
        between reading the whole file and searching it for the part that you need."""
        return f"{len(self.read_file(path).splitlines())} lines"


def definition(name: str) -> dict[str, Any]:
    """The tool as an OpenAI Chat request declares it."""
    method = getattr(Workspace, name)
    names = list(inspect.signature(method).parameters)[1:]
    properties = {key: {"type": "string", "description": PARAMETERS[key]} for key in names}
    return {
        "type": "function",
        "function": {
            "name": name,
            "description": " ".join(method.__doc__.split()),
            "parameters": {"type": "object", "properties": properties, "required": names},
        },
    }
