"""A lesson's panel, moved and read as a learner would."""

from builders.lessons import lesson, work_through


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
