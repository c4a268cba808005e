"""What a copy of a lesson holds: in full, for a student, or for typing live."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

EDITIONS = {
    "live": "empty the cells that a teacher types; remove solutions and outputs",
    "student": "remove the solutions",
    "full": "the whole course: the default for a new folder",
}
FOLDED = "<details><summary>Make your prediction, then open this</summary>\n\n{}\n\n</details>"
NO_SOLUTIONS = "*This copy leaves out the solutions. The exercises still check themselves.*"
AS_PUBLISHED = {"name": "python"}  # an editor adds its kernel's version and more when it saves

Cell = dict[str, Any]


def edition_of(lesson: Path, edition: str) -> bytes:
    """Every edition keeps a prediction's answer off the screen."""
    notebook = _notebook(lesson.read_bytes())
    if notebook is None:
        raise ValueError(f"{lesson} is not a notebook. Restore it, or move it away.")
    notebook["metadata"]["language_info"] = AS_PUBLISHED
    solutions = [cell for cell in notebook["cells"] if "solution" in _tags(cell)]
    if solutions and edition != "full":  # the first becomes a notice, and the others go
        solutions[0].update(metadata={}, source=[NO_SOLUTIONS])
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


def edition_in(copies: Iterable[Path]) -> str:
    """The edition that these files show. One without its solutions makes them a handout."""
    found = "full"
    for path in copies:
        cells = (_notebook(path.read_bytes()) or {}).get("cells", [])
        tags = {tag for cell in cells for tag in _tags(cell)}
        if "exercise" in tags and "solution" not in tags:
            typed = ["".join(cell["source"]).strip() for cell in cells if "live" in _tags(cell)]
            # A live copy has no outputs, and its typed cells are down to their prompts.
            if not any(cell.get("outputs") for cell in cells) and "\n" not in "".join(typed):
                return "live"
            found = "student"
    return found


def holds_solutions(content: bytes) -> bool:
    return b'"solution"' in content  # only the tag: inside a cell's text, quotes are escaped


def holds_work(content: bytes) -> bool:
    """Whether someone has saved it since it was published."""
    notebook = _notebook(content)
    return notebook is None or notebook["metadata"].get("language_info") != AS_PUBLISHED


def _notebook(content: bytes) -> dict[str, Any] | None:
    try:
        notebook = json.loads(content)
    except ValueError:
        return None
    whole = isinstance(notebook, dict) and notebook.keys() >= {"cells", "metadata"}
    return notebook if whole else None


def _tags(cell: Cell) -> list[str]:
    return list(cell.get("metadata", {}).get("tags", []))
