"""Run notebooks again and save their outputs. What is typed in the cells is left alone."""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import nbformat
from nbclient import NotebookClient

from cachebill.commands.editions import AS_PUBLISHED
from cachebill.files.bundled import NOTEBOOKS


def refresh(path: Path) -> str:
    notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    NotebookClient(
        notebook,
        kernel_name="python3",
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
    ).execute(cwd=path.parent)
    notebook.metadata.language_info = AS_PUBLISHED  # no version, so any machine agrees
    for cell in notebook.cells:
        for output in cell.get("outputs", []):
            # A saved widget reopens as "model not found"; without it, the picture shows.
            output.get("data", {}).pop("application/vnd.jupyter.widget-view+json", None)
    partial = path.with_suffix(".partial")
    text = nbformat.writes(notebook)  # type: ignore[no-untyped-call]
    partial.write_bytes(f"{text}\n".encode())
    partial.replace(path)
    return path.name


if __name__ == "__main__":
    paths = [Path(name) for name in sys.argv[1:]] or sorted(NOTEBOOKS.glob("*.ipynb"))
    with ProcessPoolExecutor(2) as pool:
        for name in pool.map(refresh, paths):
            print("refreshed", name)
