"""Find the figures in a notebook's prose that no cell near them computes."""

import re

from builders.lessons import solution_code, tags

NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
CHOICE = r"(?m)^- \*\*([A-Z])\.\*\* .+"
# Code, a link's address, a model's version, and a prediction's choices, most of which are wrong.
NOT_CLAIMS = (
    r"(?s:```.*?```)|\]\(.+?\)|\b(?:Sonnet|Haiku|Opus|Fable|CoreCoder|Gemini|Llama) [\d.]+"
    r"|^- \*\*[A-Z]\.\*\* .+"
)
ABOVE, BELOW = 2, 2  # how many cells of code count as near


def figures_in(prose):
    """Decimals, percentages, dollars and counts with a comma."""
    found = re.findall(
        rf"(?<![\w.,-])(\$?)({NUMBER})(%?)", re.sub(NOT_CLAIMS, "", prose, flags=re.M)
    )
    return [
        number + percent
        for dollar, number, percent in found
        if dollar or percent or not number.isdigit()
    ]


def code_of(cell):
    code = cell.source if cell.cell_type == "code" else "".join(solution_code(cell))
    return re.sub(r"(?<=\d)_(?=\d)", "", code)


def numbers_of(cell, printed):
    """A cell's plain numbers, and its percentages: those shown so, and shares up to 1."""
    texts = [code_of(cell), printed.get(cell.id, "")]
    for output in cell.get("outputs", []):
        texts += [output.get("text", ""), output.get("data", {}).get("text/plain", "")]
    plain, percentages = set(), set()
    for dollar, number, percent in re.findall(rf"(\$?)({NUMBER})(%?)", " ".join(texts)):
        value = float(number.replace(",", ""))
        (percentages if percent else plain).add(value)
        if value <= 1 and not (dollar or percent):
            percentages.add(100 * value)
    return plain, percentages


def rounds_from(figure, plain, percentages):
    number = figure.rstrip("%").replace(",", "")
    slack = 0.501 * 10 ** -len(number.partition(".")[2])
    known = percentages if figure.endswith("%") else plain
    return any(abs(value - float(number)) <= slack for value in known)


def unsupported_figures(cells, printed):
    """(The cell's position, the figure) for each that does not round from a number near it.

    An input, typed in the notebook's code, may be quoted exactly anywhere.
    The opening and the closing may also repeat a figure that is supported elsewhere.
    A cell tagged `given` quotes a source, and is not checked.
    """
    numbers = {
        position: numbers_of(cell, printed)
        for position, cell in enumerate(cells)
        if cell.cell_type == "code" or solution_code(cell)
    }
    typed = {
        float(number) for cell in cells for number in re.findall(r"\d+(?:\.\d+)?", code_of(cell))
    }
    supported, missing = set(), []
    for position, cell in enumerate(cells):
        if cell.cell_type == "markdown" and "given" not in tags(cell):
            near = [p for p in numbers if p <= position][-ABOVE:]
            near += [p for p in numbers if p > position][:BELOW]
            for figure in figures_in(cell.source):
                is_input = "%" not in figure and float(figure.replace(",", "")) in typed
                if is_input or any(rounds_from(figure, *numbers[p]) for p in near):
                    supported.add(figure)
                else:
                    missing.append((position, figure))
    return [
        (position, figure)
        for position, figure in missing
        if not (figure in supported and sums_up(position, cells[position]))
    ]


def sums_up(position, cell):
    return position == 0 or "**Remember:**" in cell.source
