"""Each notebook in real JupyterLab: `pytest -m browser tests/browser`."""

import re
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from jupyterlab_driver import PROJECTOR, SCREEN, SCREENSHOTS, Lesson, charts_in, eventually

from builders.lessons import EVERY_NOTEBOOK, cells_of, tags

pytestmark = pytest.mark.browser
LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text("utf-8")
# What the kernel holds of a panel, in the form that `Lesson.read` gives for the screen.
HELD = """[{{
    "controls": {{
        control.description: round(value, 8) if isinstance(value, float) else value
        for control in panel.controls.values()
        for value in [getattr(control, "label", control.value)]
    }},
    "totals": panel.totals,
    "rules": panel.rules,
}} for panel in Out.values() if isinstance(panel, cb.Panel)][{number}]"""
# From the top of a panel to the foot of its chart, and the height that the notebook has.
HEIGHTS = """panel => [
  panel.querySelector("svg.marks").getBoundingClientRect().bottom
    - panel.querySelector(".cachebill-knobs").getBoundingClientRect().top,
  panel.closest(".jp-WindowedPanel-outer").clientHeight,
]"""


@pytest.fixture(scope="module", params=EVERY_NOTEBOOK, ids=lambda path: path.name[:2])
def path(request):
    return request.param


@pytest.fixture(scope="module")
def tab(lab, path):
    """The lesson, after Run All."""
    tab = Lesson(*lab, path.name)
    try:
        tab.run_all(charts_in(path))
        yield tab
    finally:
        tab.close()


def test_the_server_wants_its_token_and_opens_on_the_first_lesson_with_nothing_over_it(lab):
    browser, address, token = lab
    with pytest.raises(HTTPError, match="403"):
        build_opener(ProxyHandler({})).open(f"{address}/api/contents")
    with browser.new_page() as page:
        page.goto(f"{address}/?token={token}")
        page.locator("svg.marks, .jp-RenderedImage img").first.wait_for(timeout=60_000)
        page.wait_for_function("jupyterapp.shell.currentWidget.sessionContext.session?.kernel")
        assert page.locator(".jp-Notebook h1").first.text_content().startswith("00 ·")
        assert not page.locator(".Toastify__toast, .jp-Dialog").all_text_contents()


def test_every_cell_runs_and_every_chart_has_marks(tab, path):
    prompts = tab.page.locator(".jp-CodeCell .jp-InputPrompt").all_text_contents()
    cells = sum(cell.cell_type == "code" for cell in cells_of(path))
    assert prompts == [f"[{number + 1}]:" for number in range(cells)]
    charts = tab.page.locator("svg.marks").all()
    marks = [chart.locator(".role-mark > *").count() for chart in charts]
    assert len(marks) == charts_in(path) and all(marks), marks
    assert not tab.page.locator(".vega-actions").count()


def test_no_amount_turns_into_mathematics(tab, path):
    """The only formulas are those between double dollar signs in the text."""
    prose = "\n".join(cell.source for cell in cells_of(path) if cell.cell_type == "markdown")
    formulas = re.sub(r"```.*?```|`.*?`", "", prose, flags=re.S).count("$$") // 2
    drawn = tab.page.locator(".jp-Notebook mjx-container").count
    assert eventually(drawn, lambda count: count == formulas, 5) == formulas


@pytest.mark.parametrize("size", [PROJECTOR, SCREEN], ids=["projector", "screen"])
def test_nothing_is_clipped_or_overlaps(tab, path, size):
    tab.resize(size)
    faults = []
    for number, cell in enumerate(tab.page.locator(".jp-Notebook .jp-Cell").all()):
        charts = cell.locator(".jp-OutputArea-output:has(svg.marks)")
        if drawn := charts.count():
            tab.show(charts.first)
        look = lambda cell=cell: cell.evaluate(LAYOUT_FAULTS)  # noqa: E731
        found = eventually(look, lambda found: not found, 2 if drawn else 0)
        faults += [f"cell {number}: {fault}" for fault in found]
        if drawn:
            tab.page.screenshot(path=SCREENSHOTS / f"{path.name[:2]}-{size[0]}-{number:02}.png")
    assert not faults, "\n".join(faults)


def test_a_projector_shows_a_class_panels_controls_totals_and_chart_together(tab, path):
    tab.resize(PROJECTOR)
    for cell, shown in zip(cells_of(path), tab.page.locator(".jp-Cell").all(), strict=True):
        if "core" in tags(cell) and shown.locator(".cachebill-totals").count():
            tab.show(shown.locator(".cachebill-totals"))
            look = lambda shown=shown: shown.evaluate(HEIGHTS)  # noqa: E731
            needs, has = eventually(look, lambda heights: heights[0] <= heights[1], 3)
            assert needs <= has
    tab.resize(SCREEN)


def test_the_screen_shows_what_is_billed_after_every_pick_key_number_and_reset(tab):
    for number, panel in enumerate(tab.panels()):
        tab.show(panel)
        start = agreed(tab, panel, number, {})
        for label in start["controls"]:
            handle = panel.get_by_label(label, exact=True)
            if not handle.is_visible() or handle.is_disabled():
                continue
            for setting in settings(tab, panel, handle, label):
                shown = agreed(tab, panel, number, {label: setting})
                assert "Error" not in shown["totals"], shown
            tab.reset(panel)
            assert agreed(tab, panel, number, start["controls"]) == start


def settings(tab, panel, handle, label):
    """Work a control as a person would, and give each setting that it should then have."""
    kind = handle.get_attribute("type")
    if kind == "checkbox":
        was = handle.is_checked()
        handle.press("Space")
        yield not was
    elif kind == "range":
        low, high = (float(handle.get_attribute(end)) for end in ("min", "max"))
        handle.press("Home")
        yield low
        tab.type(panel, label, f"{high:,}")
        yield high
    else:
        for option in handle.locator("option:enabled").all_text_contents():
            handle.select_option(label=option)
            yield option


def agreed(tab, panel, number, settings):
    """The panel on screen, once it has these settings and the kernel holds the same."""

    def look():
        return tab.ask(HELD.format(number=number)), tab.read(panel)

    def settled(both):
        return both[0] == both[1] and settings.items() <= both[1]["controls"].items()

    held, shown = eventually(look, settled)
    assert shown == held and settings.items() <= shown["controls"].items()
    return shown


def test_a_saved_lesson_holds_a_picture_of_each_chart_and_no_live_widget(tab, path, course):
    tab.command("docmanager:save")
    saved = course / path.name
    assert saved.read_bytes() != path.read_bytes()
    assert charts_in(saved) == charts_in(path) and b"widget-view" not in saved.read_bytes()


def test_no_console_error_and_no_outside_request(tab):
    assert (tab.errors, tab.outside) == ([], [])
