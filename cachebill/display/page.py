"""Paragraphs and tables that read well both in a terminal and in a notebook."""

from dataclasses import dataclass
from textwrap import fill
from typing import Any

import pandas as pd

from cachebill.display.wording import money
from cachebill.files.escaping import as_html, printable

_DOLLARS = ("cost", "extra_cost", "dollars", "before", "after", "growth")
_STYLE = "<style>.cachebill-page .dataframe :is(th, td) { text-align: left }</style>"


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """The first `most` rows of a table, under a title. An empty one shows nothing."""

    title: str
    rows: pd.DataFrame
    most: int = 10

    def __repr__(self) -> str:
        title, cells, words = self._shown()
        # pandas sets every column to the right; padding brings the words back to the left.
        widths = {name: max(len(name), *cells[name].map(len)) for name in words}
        padded = cells.assign(**{name: cells[name].str.ljust(n) for name, n in widths.items()})
        text = padded.rename(columns=lambda name: name.ljust(widths.get(name, 0)))
        lines = text.to_string(index=False, col_space=1).splitlines()
        return "\n".join([title, *(f"  {line.rstrip()}" for line in lines)])

    def _repr_html_(self) -> str:
        title, cells, _ = self._shown()
        with pd.option_context("display.max_colwidth", None):
            table = cells.to_html(index=False, border=0).replace("$", "<span>$</span>")
        return Strong(title)._repr_html_() + table

    def _shown(self) -> tuple[str, pd.DataFrame, list[str]]:
        """The title, the cells as text, and the columns that hold words."""
        rows = self.rows.head(self.most)
        rows = rows.reset_index(drop=rows.index.names == [None])
        if "unpriced" in rows and not self.rows["unpriced"].any():
            rows = rows.drop(columns="unpriced")
        cut = f" ({self.most} of {len(self.rows):,})" * (len(self.rows) > self.most)
        names = {name: printable(str(name).replace("_", " ")) for name in rows}
        cells = {
            names[name]: [_cell(name, value) for value in rows[name].tolist()] for name in rows
        }
        words = [names[name] for name in rows.select_dtypes(exclude="number")]
        return printable(self.title) + cut, pd.DataFrame(cells), words


class Strong(str):
    """A sentence that stands out, where the medium allows."""

    def _repr_html_(self) -> str:
        return f"<p><strong>{as_html(printable(self))}</strong></p>"


class Page:
    """Sentences, tables and other pages, one under another. Text stays text."""

    def __init__(self, *parts: "str | Table | Page") -> None:
        self.parts = [part for part in parts if not isinstance(part, Table) or len(part.rows)]

    def __repr__(self) -> str:
        return "\n\n".join(
            fill(printable(part), 100, break_long_words=False, break_on_hyphens=False)
            if isinstance(part, str)
            else repr(part)
            for part in self.parts
        )

    def _repr_html_(self) -> str:
        parts = "".join(
            part._repr_html_()
            if isinstance(part, Strong | Table | Page)
            else f"<p>{as_html(printable(part))}</p>"
            for part in self.parts
        )
        return f'<div class="cachebill-page mathjax_ignore tex2jax_ignore">{_STYLE}{parts}</div>'


def _cell(column: Any, value: Any) -> str:
    if pd.isna(value):
        return "" if column in ("line", "action") else "unknown"
    if isinstance(value, str):
        return printable(value)
    if column in _DOLLARS:
        return cents(value)
    formats = {"share": ".0%", "lesson": "02", "line": "d", "day": "%Y-%m-%d"}
    return format(value, formats.get(column, ","))


def cents(dollars: float) -> str:
    """To the cent, unless that would say too little."""
    return money(dollars, 2 if abs(dollars) >= 0.1 else None)


def several(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
