from copy import deepcopy

from cachebill.display.jupyter import put_widgets_to_rest

WIDGET = {"application/vnd.jupyter.widget-view+json": {"model_id": "a"}, "text/plain": "VBox()"}


def notebook_of(*outputs):
    return {"cells": [{"source": "# A title"}, {"outputs": deepcopy(list(outputs))}]}


def test_a_panel_keeps_its_picture_and_a_plain_widget_gets_advice():
    notebook = notebook_of({"data": WIDGET | {"image/png": "x"}}, {"data": WIDGET}, {"text": "hi"})
    put_widgets_to_rest(notebook)
    assert notebook == notebook_of(
        {"data": {"image/png": "x", "text/plain": "VBox()"}},
        {"data": {"text/plain": "Run this cell to get its controls."}},
        {"text": "hi"},
    )


def test_a_widget_that_is_saved_with_its_state_stays():
    state = {"application/vnd.jupyter.widget-state+json": {"state": {"a": {}}}}
    notebook = notebook_of({"data": WIDGET}) | {"metadata": {"widgets": state}}
    put_widgets_to_rest(notebook)
    assert notebook["cells"][1]["outputs"] == [{"data": WIDGET}]
