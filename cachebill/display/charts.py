"""The course's charts. Most take a table as `DataFrame.plot` does: one series a column."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from textwrap import wrap
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from cachebill.display.channels import COLOURS as COLOURS
from cachebill.display.channels import Names, colour, measure, tip
from cachebill.display.figure import INK, Figure, layout
from cachebill.display.figure import figure as figure
from cachebill.display.turn_chart import turn_chart
from cachebill.display.wording import amount
from cachebill.usage import BUCKETS

Table = Any  # a Series or a DataFrame
Notes = Mapping[Any, str] | None
_DASHES = ([1, 0], [8, 4], [2, 3], [12, 3, 2, 3], [4, 4])
_MOST_BLOCKS = 2_000  # in a strip; with more, it shows only the buckets
_ROWS = alt.NamedData("rows")
_NOTHING = "There is nothing to draw."


def bars(table: Table, unit: str, title: str = "", notes: Notes = None) -> Figure:
    """One horizontal bar a row, stacked by column, with its total at the end.

    `notes` follow their rows' totals. A row with no value shows its note in place of "unknown".
    """
    rows, series = _long(table, unit)
    if rows.empty:
        return sentence(_NOTHING, title)
    if isinstance(table, pd.Series) and set(table.index) <= set(BUCKETS):
        rows["series"], series = rows["x"], tuple(table.index)
    rows["x"] = rows["x"].map(str)
    total = rows.groupby("x", sort=False)["value"].sum(min_count=1)
    labels = {name: amount(value, unit) for name, value in total.items()}
    for name, note in (notes or {}).items():
        if (row := str(name)) in labels:
            labels[row] = note if pd.isna(total[row]) else f"{labels[row]} ({note})"
    ends = rows["value"].clip(lower=0).groupby(rows["x"], sort=False).sum()
    totals = ends.reset_index().assign(label=list(labels.values()))
    legend = isinstance(table, pd.DataFrame) and len(series) > 1
    return Figure(_bars(series, unit, title, legend), rows=rows, totals=totals)


def columns(table: Table, unit: str, title: str = "") -> Figure:
    """One upright bar a row, stacked by column."""
    rows, series = _long(table, unit)
    if rows["value"].isna().all():
        return sentence(_NOTHING, title)
    return Figure(_columns(series, str(table.index.name or ""), unit, title), rows=rows)


def lines(table: Table, unit: str, title: str = "") -> Figure:
    """One line a column, over a numeric index."""
    rows, series = _long(table, unit)
    if rows["value"].isna().all():
        return sentence(_NOTHING, title)
    return Figure(_lines(series, str(table.index.name or ""), unit, title), rows=rows)


def points(table: pd.DataFrame, x: str, y: str, by: str, title: str = "") -> Figure:
    """One point a row. The column names label the axes."""
    rows = table[[x, y, by]].set_axis(["x", "value", "series"], axis=1)
    if rows["value"].isna().all():
        return sentence(_NOTHING, title)
    rows["series"] = rows["series"].map(str)
    rows["shown"] = [amount(value, y) for value in rows["value"]]
    return Figure(_points(tuple(rows["series"].unique()), x, y, title), rows=rows)


def turns(billed: pd.DataFrame, title: str = "", notes: Notes = None) -> Figure:
    """A billed run: each turn's cost by bucket, and the running total. `notes` label turns."""
    if billed["cost"].isna().all():
        return sentence("No request has a price." if len(billed) else _NOTHING, title)
    return turn_chart(billed, title, notes or {})


def strip(prompts: Sequence[Any], run: pd.DataFrame, title: str = "") -> Figure:
    """Each request as a row of blocks, coloured by what the cache did with them."""
    if not len(prompts):
        return sentence(_NOTHING, title)
    pieces, marks = [], []
    sizes = run[BUCKETS[:3]].to_numpy(float, na_value=0)
    before: Sequence[Any] = ()
    detailed = sum(len(prompt.blocks) for prompt in prompts) <= _MOST_BLOCKS
    for turn, prompt, buckets in zip(run.index, prompts, sizes, strict=True):
        edges = np.cumsum([0, *(block.tokens for block in prompt.blocks)])
        limits = np.cumsum([0, *buckets])
        spans = zip((block.name for block in prompt.blocks), edges, edges[1:], strict=False)
        for name, start, end in spans if detailed else [("several", 0, edges[-1])]:
            for bucket, low, high in zip(BUCKETS, limits, limits[1:], strict=False):
                if max(start, low) < min(end, high):
                    pieces.append((turn, name, bucket, max(start, low), min(end, high)))
        marks += [(turn, edges[1:][mark], "breakpoint") for mark in prompt.marks]
        pairs = enumerate(zip(before, prompt.blocks, strict=False))
        if (changed := next((i for i, (old, new) in pairs if old != new), None)) is not None:
            marks.append((turn, edges[changed], "first changed block"))
        before = prompt.blocks
    return Figure(
        _strip(title),
        rows=pd.DataFrame(pieces, columns=["turn", "block", "series", "start", "end"]),
        marks=pd.DataFrame(marks, columns=["turn", "start", "mark"]),
    )


def sentence(text: str, title: str = "") -> Figure:
    """Words where a chart would stand."""
    return Figure(_sentence(title), rows=pd.DataFrame({"lines": [wrap(text, 52)]}))


def _long(table: Table, unit: str) -> tuple[pd.DataFrame, Names]:
    if not isinstance(table, pd.Series | pd.DataFrame):
        raise TypeError(f"Pass a pandas Series or DataFrame, not a {type(table).__name__}.")
    frame = table.to_frame(unit) if isinstance(table, pd.Series) else table
    series, size = tuple(map(str, frame.columns)), len(frame)
    values = frame.to_numpy(float, na_value=np.nan).ravel("F").round(10)
    rows = {
        "x": np.tile(frame.index, len(series)),
        "series": np.repeat(series, size),
        "order": np.repeat(range(len(series)), size),
        "value": values,
        "shown": [amount(value, unit) for value in values],
    }
    return pd.DataFrame(rows), series


def _tips(x: str, unit: str) -> list[alt.Tooltip]:
    return [tip("x", x or "row"), tip("series", "series"), tip("shown", unit)]


@layout
def _sentence(title: str) -> Any:
    text = alt.Chart(_ROWS, title=title, height=60).mark_text(align="left", x=0, y=16, size=15)
    return text.encode(text="lines:N")


@layout
def _bars(series: Names, unit: str, title: str, legend: bool) -> Any:
    x, y = measure(alt.X, unit), alt.Y("x:N", title=None, sort=None).axis(labelLimit=240)
    y = y.scale(type="band", paddingInner=0.15)
    stack = alt.Chart(_ROWS).mark_bar()
    stack = stack.encode(x, y, colour(series, legend), order="order:Q", tooltip=_tips("", unit))
    totals = alt.Chart(alt.NamedData("totals")).mark_text(align="left", dx=5)
    chart = totals.encode(x, y, text="label:N") + stack  # first, so an empty row keeps its place
    # Vega fits the plot in one pass, and would cut off a total that then moves past its edge.
    margin = totals.mark_text(align="left", x="width", dx=5, limit=150, opacity=0)
    chart += margin.transform_filter("datum.value > 0").encode(y, text="label:N")
    return chart.properties(title=title, height=alt.Step(25))


@layout
def _columns(series: Names, x: str, unit: str, title: str) -> Any:
    across = alt.X("x:O", title=x, sort=None).axis(labelAngle=0, labelSeparation=6)
    chart = alt.Chart(_ROWS, title=title, height=230).mark_bar()
    key = colour(series, len(series) > 1)
    return chart.encode(across, measure(alt.Y, unit), key, order="order:Q", tooltip=_tips(x, unit))


@layout
def _lines(series: Names, x: str, unit: str, title: str) -> Any:
    across = measure(alt.X, x, "x", scale=alt.Scale(nice=False))
    base = alt.Chart(_ROWS).encode(across, measure(alt.Y, unit))
    dashes = alt.Scale(domain=series, range=[d for _, d in zip(series, cycle(_DASHES))])
    key = alt.Legend(title=None) if len(series) > 1 else None
    line = base.mark_line(strokeWidth=3).encode(
        colour(series, len(series) > 1, "stroke"),
        alt.StrokeDash("series:N", scale=dashes, legend=key),
    )
    targets = base.mark_circle(size=150, opacity=0).encode(tooltip=_tips(x, unit))
    return (line + targets).properties(title=title, height=230)


@layout
def _points(series: Names, x: str, y: str, title: str) -> Any:
    chart = alt.Chart(_ROWS, title=title, height=230).mark_point(size=80)
    shape = alt.Shape("series:N", scale=alt.Scale(domain=series)).legend(title=None)
    key = colour(series).legend(title=None)
    return chart.encode(measure(alt.X, x, "x"), measure(alt.Y, y), key, shape, tooltip=_tips(x, y))


@layout
def _strip(title: str) -> Any:
    x, y = measure(alt.X, "tokens from the start of the prompt", "start"), alt.Y("turn:O")
    tips = ["turn:O", "block:N", tip("series", "bucket"), alt.Tooltip("tokens:Q", format=",")]
    blocks = alt.Chart(_ROWS).transform_calculate(tokens="datum.end - datum.start")
    blocks = blocks.mark_bar(stroke="white", strokeWidth=1)
    blocks = blocks.encode(x, y, colour(tuple(BUCKETS[:3])), x2="end:Q", tooltip=tips)
    shapes = alt.Scale(
        domain=["breakpoint", "first changed block"], range=["diamond", "triangle-right"]
    )
    aside = alt.ExprRef("datum.mark == 'breakpoint' ? 0 : 14")  # both can fall on one edge
    marks = alt.Chart(alt.NamedData("marks")).mark_point(
        size=130, fill=INK, stroke="white", opacity=1, xOffset=aside
    )
    key = alt.Legend(title=None, orient="bottom", symbolStrokeWidth=0, symbolSize=150)
    marks = marks.encode(x, y, alt.Shape("mark:N", scale=shapes, legend=key), tooltip="mark:N")
    return (blocks + marks).properties(title=title, height=alt.Step(22))
