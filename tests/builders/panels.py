"""A lesson's panel, moved and read as a learner would."""

import random
from itertools import product

from builders.lessons import lesson, settings_of, work_through

SONNET = {"uncached": 2, "write": 2.5, "read": 0.2, "output": 10}  # from Anthropic's price page


def panel_of(number):
    """A function from settings to the panel's bars, added up by row, and its totals."""
    (panel,) = work_through(lesson(number)).panels

    def at(**settings):
        panel.set(**settings)
        bars = {row["x"]: row["value"] for row in panel.figure.datasets.get("totals", [])}
        totals = dict(panel.totals)
        panel.reset_button.click()
        return bars | totals

    return at


def number(text):
    return float(text.strip("$%×").replace(",", ""))


def names_of(number):
    return work_through(lesson(number)).names


def whole_range(number, between=40):
    """A lesson's panel at every corner of its controls, and at seeded settings between them."""
    (panel,) = work_through(lesson(number)).panels
    controls, chance = panel.controls, random.Random(0)

    def somewhere(control):
        if hasattr(control, "options"):
            return chance.choice(settings_of(control))
        return chance.randint(control.min, control.max)

    corners = list(product(*map(settings_of, controls.values())))
    inside = [tuple(map(somewhere, controls.values())) for _ in range(between)]
    try:
        for values in corners + inside:
            settings = dict(zip(controls, values, strict=True))
            panel.set(**settings)
            yield settings, panel
    finally:
        panel.reset_button.click()


def bars_of(panel):
    """Each bar's length and label."""
    return {row["x"]: (row["value"], row["label"]) for row in panel.figure.datasets["totals"]}
