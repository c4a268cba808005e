"""Each lesson in real JupyterLab: `pytest -m browser tests/browser`."""

import re
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from jupyterlab_driver import Lesson, charts_in, chromium, server

from builders.lessons import LESSONS, cells_of, work_through

pytestmark = pytest.mark.browser
SCREENSHOTS = Path(__file__).resolve().parents[2] / "screenshots"
LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text("utf-8")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with server(tmp_path_factory.mktemp("lab")) as (address, token), chromium() as browser:
        yield browser, address, token


@pytest.fixture(scope="module", params=LESSONS, ids=lambda path: path.name[:2])
def path(request):
    return request.param


@pytest.fixture(scope="module")
def tab(lab, path):
    """The lesson, after Run All."""
    tab = Lesson(*lab, path.name)
    tab.run_all(charts_in(path))
    tab.redraw_as_svg()
    yield tab
    tab.close()


def test_the_server_wants_its_token_and_opens_on_the_first_lesson(lab):
    browser, address, token = lab
    with pytest.raises(HTTPError, match="403"):
        build_opener(ProxyHandler({})).open(f"{address}/api/contents")
    with browser.new_page() as page:
        page.goto(f"{address}/?token={token}")
        heading = page.locator(".jp-Notebook h1").first.text_content(timeout=60_000)
    assert heading.startswith("00 ·")


def test_every_cell_runs_and_every_chart_has_marks(tab, path):
    prompts = tab.page.locator(".jp-CodeCell .jp-InputPrompt").all_text_contents()
    cells = sum(cell.cell_type == "code" for cell in cells_of(path))
    assert prompts == [f"[{number + 1}]:" for number in range(cells)]
    charts = tab.page.locator("svg.marks").all()
    marks = [chart.locator(".role-mark > :is(path, line)").count() for chart in charts]
    assert len(marks) == charts_in(path) and all(marks), marks


def test_no_amount_turns_into_mathematics(tab, path):
    """The only formulas are those between double dollar signs in the text."""
    prose = "\n".join(cell.source for cell in cells_of(path) if cell.cell_type == "markdown")
    formulas = re.sub(r"```.*?```|`.*?`", "", prose, flags=re.S).count("$$") // 2
    assert tab.page.locator(".jp-Notebook mjx-container").count() == formulas


@pytest.mark.parametrize("theme", ["Dark", "Light"])
def test_nothing_is_clipped_or_overlaps(tab, path, theme):
    tab.theme(theme)
    for old in SCREENSHOTS.glob(f"{path.name[:2]}-{theme.lower()}-*.png"):
        old.unlink()
    for number, _ in enumerate(tab.screens()):
        tab.page.screenshot(path=SCREENSHOTS / f"{path.name[:2]}-{theme.lower()}-{number:02}.png")
    faults = tab.page.evaluate(LAYOUT_FAULTS)
    assert not faults, "\n".join(faults)


def test_each_control_has_a_label_and_a_tab_stop(tab, path):
    from playwright.sync_api import expect

    for panel, twin in zip(tab.panels(), work_through(path).panels, strict=True):
        for control, double in zip(tab.controls(panel), twin.controls.values(), strict=True):
            handle = control.locator(tab.HANDLE)
            assert tab.label(control) == double.description
            expect(handle).to_have_accessible_name(double.description, timeout=1000)
            assert double.disabled or handle.evaluate("handle => handle.tabIndex") >= 0


def test_each_control_answers_a_key_with_the_right_totals(tab, path):
    """A twin of each panel, in this process, follows every move."""
    for panel, twin in zip(tab.panels(), work_through(path).panels, strict=True):
        pairs = list(zip(tab.controls(panel), twin.controls.values(), strict=True))
        start = dict(twin.totals)
        assert tab.totals(panel) == start
        locked = [pair for pair in pairs if pair[1].disabled]
        for first in [pair for pair in pairs if pair not in locked]:
            for control, double in [first, *locked]:  # one move may unlock other controls
                if not double.disabled:
                    before = double.value
                    tab.press(panel, control, tab.key_for(control))
                    follow(control, double)
                    assert double.value != before, f"{double.description} ignores the keyboard"
                    assert tab.totals(panel, awaited=twin.totals) == twin.totals, twin.values
            tab.reset(panel)
            twin.reset_button.click()
            assert tab.totals(panel, awaited=start) == start


def follow(control, double):
    """Give a widget in this process the setting that its control shows in the browser."""
    if control.locator("select").count():
        double.index = control.locator("select").evaluate("select => select.selectedIndex")
    elif control.locator("input").count():
        double.value = control.locator("input").is_checked()
    else:
        shown = control.locator(".widget-readout").inner_text().replace(",", "").replace("−", "-")
        double.value = type(double.value)(shown)


def test_no_console_error_and_no_outside_request(tab):
    assert (tab.errors, tab.outside) == ([], [])
