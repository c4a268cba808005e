"""A Jupyter server extension: a saved widget reopens as its picture, or as a line of advice.

A widget lives in its kernel, so on another day it would reopen as "model not found". Installing
cachebill puts server.json, which enables this, and lab.json where Jupyter looks for settings.
"""

from typing import Any

_WIDGET = "application/vnd.jupyter.widget-view+json"
_STATE = "application/vnd.jupyter.widget-state+json"
ADVICE = "Run this cell to get its controls."


def put_widgets_to_rest(notebook: dict[str, Any]) -> None:
    """Leave what can be shown with no kernel. A widget saved with its state can, so it stays."""
    saved = notebook.get("metadata", {}).get("widgets", {}).get(_STATE, {}).get("state", {})
    for cell in notebook.get("cells", []):
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if _WIDGET in data and data[_WIDGET].get("model_id") not in saved:
                del data[_WIDGET]
                if data.keys() <= {"text/plain"}:
                    data["text/plain"] = ADVICE


def _before_saving(model: dict[str, Any], **_: Any) -> None:
    if model.get("type") == "notebook" and model.get("content"):
        put_widgets_to_rest(model["content"])


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    # A registered hook runs after the user's own, and if it fails the server still saves.
    server.contents_manager.register_pre_save_hook(_before_saving)
