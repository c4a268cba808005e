"""The explorer's figures on screen, against tokens times data/prices.csv."""

import nbformat
import pytest
from jupyterlab_driver import PROJECTOR, SCREEN, SCREENSHOTS, Lesson, eventually

import cachebill as cb
from builders.panels import number
from builders.price_sheet import evening_at, rates_of

pytestmark = pytest.mark.browser
SLIDERS = {"uncached input $/M": "input", "read $/M": "read", "output $/M": "output"}
SONNET = rates_of("claude-sonnet-4-5", "2025-11-20")
TYPING = """def view(tokens, price):
    return "Nothing to draw.", {"Tokens": repr(tokens), "Price": repr(price)}
cb.Panel(view, tokens=cb.slider("tokens", 8000, 500, 20000, 500), price=cb.slider("price", 1, 0, 3, 0.05))"""  # noqa: E501


@pytest.fixture(scope="module")
def tab(lab, course):
    cells = ["import cachebill as cb\ncb.explorer()", TYPING]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, course / "explorer.ipynb")
    tab = Lesson(*lab, "explorer.ipynb")
    tab.run_all(2)
    yield tab
    tab.close()
    assert (tab.errors, tab.outside) == ([], [])


@pytest.fixture
def panel(tab):
    panel = tab.panels()[0]
    tab.show(panel)
    yield panel
    tab.reset(panel)
    assert shows(tab, panel, SONNET)["totals"]["Bill"] == "$30.33"


def shows(tab, panel, rates, rule=""):
    """Wait until the sliders show these rates, and the bill is the evening's tokens times them."""
    bill = pytest.approx(evening_at(rates), abs=0.005001)

    def figures(shown):
        sliders = {rate: shown["controls"][label] for label, rate in SLIDERS.items()}
        return sliders, number(shown["totals"]["Bill"]), rule in " ".join(shown["rules"])

    wanted = ({rate: rates[rate] for rate in SLIDERS.values()}, bill, True)
    shown = eventually(lambda: tab.read(panel), lambda shown: figures(shown) == wanted)
    assert figures(shown) == wanted
    return shown


def test_it_opens_on_the_evening(tab, panel):
    assert shows(tab, panel, SONNET)["controls"]["run"] == "evening (recorded session)"
    tab.resize((SCREEN[0], 1000))
    tab.show(panel)
    panel.screenshot(path=SCREENSHOTS / "explorer.png")  # for docs/explorer.png
    tab.resize(SCREEN)


def test_every_model_loads_its_own_prices(tab, panel):
    models = panel.get_by_label("priced as")
    models.select_option(index=1)
    panel.get_by_label("minimum length").uncheck()
    for model, day in cb.snapshots()["date"].items():
        models.select_option(label=model)
        rates = rates_of(model, day)
        tiered = rates.get("tier_above", 1e9) < 177_604  # the evening's longest prompt
        shows(tab, panel, rates, "Long-context tier" if tiered else "")


def test_picks_faster_than_the_kernel_end_on_the_last_ones_prices(tab, panel):
    for model in ["claude-opus-5-5", "glm-4.7", "claude-fable-5-1", "kimi-k2-0905-preview"] * 2:
        panel.get_by_label("priced as").select_option(label=model)
    shows(tab, panel, rates_of("kimi-k2-0905-preview", "2025-12-28"))


def test_a_dragged_price_and_a_typed_one_are_billed(tab, panel):
    slider = panel.get_by_label("read $/M", exact=True)
    slider.hover()
    box = slider.bounding_box()
    tab.page.mouse.down()
    tab.page.mouse.move(box["x"] - 20, box["y"], steps=15)
    tab.page.mouse.up()
    shows(tab, panel, SONNET | {"read": 0})
    tab.type(panel, "output $/M", "12.3456")
    shows(tab, panel, SONNET | {"read": 0, "output": 12.3456})


def test_a_real_session_offers_only_the_event_that_needs_no_sizes(panel):
    offered = panel.get_by_label("insert an event").locator("option:enabled")
    assert offered.all_text_contents() == ["none", "idle gap of 45 minutes"]


def test_a_dashed_bar_shows_its_tokens(tab, panel):
    panel.get_by_label("run", exact=True).select_option(label="long (recorded experiment)")
    eventually(lambda: tab.read(panel)["totals"]["Bill"] == "$0.0512")
    tab.show(panel)
    last = cb.recorded_run("long").iloc[-1]
    tip = tab.tooltip(panel.locator(".mark-rect > [stroke-dasharray]").last)
    assert f"read {last['read']:,} tokens" in tip and f"output {last['output']:,} tokens" in tip


def test_the_chart_follows_the_window_and_the_sidebar(tab, panel):
    def width():
        return panel.locator("svg.marks").bounding_box()["width"]

    tab.resize(PROJECTOR)
    assert eventually(width, lambda width: width < 520) < 520
    tab.command("application:toggle-left-area")
    assert 700 < eventually(width, lambda width: width > 700) < PROJECTOR[0]
    tab.command("application:toggle-left-area")
    tab.resize(SCREEN)


@pytest.mark.parametrize(
    ("label", "text", "value"),
    [
        ("tokens", "2,000", "2000"),
        ("tokens", "4096", "4096"),
        ("tokens", "3.000", "3000"),
        ("tokens", " 12k", "12000"),
        ("tokens", "1,000,000", "20000"),
        ("tokens", "many", "20000"),
        ("price", "0,125", "0.125"),
        ("price", "1,250", "1.25"),
        ("price", "$.5", "0.5"),
    ],
)
def test_a_typed_number_is_taken_as_it_was_meant(tab, label, text, value):
    panel = tab.panels()[1]
    tab.type(panel, label, text)
    shown = eventually(lambda: tab.read(panel), lambda s: s["totals"][label.title()] == value)
    assert (shown["totals"][label.title()], shown["controls"][label]) == (value, float(value))


def test_the_keyboard_moves_a_picker_in_the_dark_theme(tab, panel):
    tab.theme("Dark")
    panel.get_by_label("run", exact=True).press("ArrowDown")
    second = f"${cb.sessions()['cost'].iloc[1]:.2f}"
    assert eventually(lambda: tab.read(panel)["totals"]["Bill"] == second)
    ink, paper = panel.get_by_label("run", exact=True).evaluate(
        "one => ['color', 'backgroundColor'].map(name => getComputedStyle(one)[name])"
    )
    tab.theme("Light")
    assert (ink, paper) == ("rgb(255, 255, 255)", "rgb(33, 33, 33)")  # the theme's own
