"""`cachebill bill --html`: run the worksheet, and keep what it shows as one page."""

import pickle
import re
from html import escape
from pathlib import Path
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import pandas as pd
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from cachebill.files.bundled import NOTEBOOKS

_FOLDER = re.compile(r"(?:[A-Za-z]:|~|\.+)?[/\\].+[/\\]")
_SETTINGS = """import pathlib, pickle
PATH, OPTIONS = pickle.loads(pathlib.Path("settings.pickle").read_bytes())
PRICES = OPTIONS.pop("prices")
"""
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>My bill</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; max-width: 52em; margin: 2em auto; padding: 0 1em }
img { max-width: 100% } .anchor-link { display: none } .cachebill-page { overflow-x: auto }
table { border-collapse: collapse; font-size: 14px }
th, td { padding: 3px 10px; border-bottom: 1px solid #ddd }
</style></head><body>BODY</body></html>
"""


def page_of(run: pd.DataFrame, options: dict[str, Any]) -> str:
    """The worksheet on this very run: logs that were read twice might have grown in between."""
    notebook = nbformat.read(NOTEBOOKS / "my-bill.ipynb", 4)  # type: ignore[no-untyped-call]
    notebook.cells = [cell for cell in notebook.cells if not cell.id.startswith("only-in-jupyter")]
    next(cell for cell in notebook.cells if cell.id == "settings").source = _SETTINGS
    # With no folders to search, the kernel is this Python, and not one that the user installed.
    kernel = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with TemporaryDirectory() as folder:
        Path(folder, "settings.pickle").write_bytes(pickle.dumps((run, options)))
        # A cell's error is raised here; the kernel's own chatter is of no use to anyone.
        NotebookClient(notebook, kernel).execute(cwd=folder, cleanup_kc=True, stderr=DEVNULL)
    for cell in notebook.cells:
        if cell.cell_type == "code":  # a printed warning would name a file of this machine
            cell.outputs = [output for output in cell.outputs if output.output_type != "stream"]
    exporter = HTMLExporter(  # type: ignore[no-untyped-call]
        template_name="basic", exclude_input=True, exclude_output_prompt=True
    )
    body, _ = exporter.from_notebook_node(notebook)
    for folder in _folders(run, ["thread", "model", *options["by"]]):
        body = body.replace(escape(folder, quote=False), "")
    # The page travels without the lessons.
    return _PAGE.replace("BODY", re.sub(r'<a href="[^"]*\.ipynb">(.*?)</a>', r"\1", body))


def _folders(run: pd.DataFrame, columns: list[str]) -> list[str]:
    """Longest first. A conversation can be named after its file, and a local model too."""
    names = {str(name) for column in columns if column in run for name in run[column].unique()}
    found = {match[0] for name in names if (match := _FOLDER.match(name))}
    quoted = {folder.replace("\\", "\\\\") for folder in found}  # as a message quotes it
    return sorted(found | quoted, key=len, reverse=True)
