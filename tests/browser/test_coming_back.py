"""A learner's own notebook under plain `jupyter lab`: run, saved, and reopened on a new server."""

import nbformat
import pytest
from jupyterlab_driver import PROJECTOR, Lesson, eventually, server

pytestmark = pytest.mark.browser
CELLS = [
    "import altair as alt\nimport ipywidgets\nimport pandas as pd\nimport cachebill as cb",
    "alt.Chart(pd.DataFrame({'turn': range(300)})).mark_bar().encode(x='turn:O', y='turn:Q')",
    "cb.Panel(lambda n: (cb.charts.bars(pd.Series({'a': n}), 'tokens'), {}), n=cb.slider('n', 1234, 0, 9999))",  # noqa: E501
    "ipywidgets.IntSlider()",
    "ipywidgets.interact(lambda n: n, n=5);",
]
OWN_HOOK = """
def stamp(model, **_):
    model["content"]["metadata"]["stamped"] = True
c.ContentsManager.pre_save_hook = stamp
"""


def test_a_saved_notebook_reopens_with_pictures_and_advice(browser, tmp_path):
    for folder in ("course", "config"):
        (tmp_path / folder).mkdir()
    (tmp_path / "config/jupyter_server_config.py").write_text(OWN_HOOK, "utf-8")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, saved := tmp_path / "course/mine.ipynb")

    with server(tmp_path, plain=True) as address:
        tab = Lesson(browser, *address, saved.name)
        tab.run_all(2)
        assert not tab.page.locator(".Toastify__toast, .vega-actions").count()
        tab.show(panel := tab.panels()[0])
        assert "1,234" in tab.tooltip(panel.locator(".mark-rect > path").first)
        tab.command("docmanager:save")
        tab.close()
    assert nbformat.read(saved, 4).metadata.stamped

    with server(tmp_path, plain=True) as address:
        tab = Lesson(browser, *address, saved.name)
        tab.resize(PROJECTOR)
        outputs = tab.page.locator(".jp-OutputArea-output")
        charts = outputs.locator("svg.marks")
        assert eventually(charts.count, lambda count: count == 2) == 2
        _, picture, *plain = outputs.all_text_contents()
        assert "Run the cell to get its controls." in picture
        assert plain == ["Run this cell to get its controls."] * 2
        for output in outputs.all():
            tab.show(output)
            assert eventually(lambda o=output: o.evaluate("o => o.scrollWidth <= o.clientWidth"))
        assert (tab.errors, tab.outside) == ([], [])
        tab.close()
