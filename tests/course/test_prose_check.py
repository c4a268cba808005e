"""Plant wrong figures in prose, and see that the check of the lessons' figures finds them."""

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from builders.lessons import LESSONS, cells_of
from builders.prose import unsupported_figures


def showing(text):
    return new_code_cell("show()", outputs=[new_output("stream", text=text)])


def unsupported(prose, **metadata):
    cells = [
        showing("far away: $9.99 and 64%"),
        showing("$30.3312 for 439 requests, 37 of them breaks at $0.38 each"),
        showing("177,604 tokens, 91.2% read; output 0.041"),
        new_markdown_cell(prose, metadata=metadata),
    ]
    return [figure for _, figure in unsupported_figures(cells, {})]


@pytest.mark.parametrize("figure", ["`$30.33`", "`$30`", "177,604", "91%", "4%", "Sonnet 4.5"])
def test_a_figure_that_rounds_from_a_cell_nearby_passes(figure):
    assert unsupported(f"It was {figure}.") == []


@pytest.mark.parametrize(
    "figure",
    ["30.34", "177,640", "92%", "9.99", "64%", "37%", "38%", "91.2"],
    ids=["cent", "digits", "point", "far", "far share", "count", "price", "share as a number"],
)
def test_a_planted_figure_is_found(figure):
    assert unsupported(f"It was {figure}.") == [figure]


def test_whole_dollars_are_checked():
    assert unsupported("It cost `$31`.") == ["31"]


def test_a_predictions_choices_are_not_claims_but_its_question_is():
    assert unsupported("**Predict.** Of 12.5?\n\n- **A.** 10%\n- **B.** 50%") == ["12.5"]


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.name[:2])
def test_most_percentages_planted_in_a_lesson_are_found(path):
    cells = cells_of(path)
    prose = [cell for cell in cells if cell.cell_type == "markdown"]
    for cell in prose:
        cell.source, cell.metadata = " ".join(f"{n}%" for n in range(1, 101)), {}
    assert len(unsupported_figures(cells, {})) >= 0.9 * 100 * len(prose)
