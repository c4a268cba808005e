"""The course's charts. Most take a table as `DataFrame.plot` does: one series a column."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from cachebill.billing import COSTS
from cachebill.display.figure import INK, Figure, layout
from cachebill.runs import BUCKETS

Table = Any  # a Series or a DataFrame
Names = tuple[str, ...]
WIDTH = 640
# From the colour-blind-safe schemes of Okabe and Ito (buckets) and Paul Tol (all else).
COLOURS = {"read": "#0072B2", "write": "#E69F00", "uncached": "#8C8C8C", "output": "#CC79A7"}
_OTHERS = ("#332288", "#44AA99", "#882255", "#999933", "#000000", "#88CCEE", "#117733", "#DDCC77")
_DASHES = ([1, 0], [8, 4], [2, 3], [12, 3, 2, 3], [4, 4])
_MOST_BLOCKS = 2_000  # in a strip; with more, it shows only the buckets
_ROWS = alt.NamedData("rows")


def bars(table: Table, unit: str, title: str = "") -> Figure:
    """One horizontal bar a row, stacked by column, with its total at the end."""
    rows, series = _long(table, unit)
    if isinstance(table, pd.Series) and set(table.index) <= set(BUCKETS):
        rows["series"], series = rows["x"], tuple(table.index)
    totals = rows.groupby("x", sort=False)["value"].sum(min_count=1).reset_index()
    totals["label"] = [_label(value, unit) for value in totals["value"]]
    totals["value"] = totals["value"].fillna(0).clip(lower=0)
    legend = isinstance(table, pd.DataFrame) and len(series) > 1
    return Figure(_bars(series, unit, title, legend), rows=rows, totals=totals)


def columns(table: Table, unit: str, title: str = "") -> Figure:
    """One upright bar a row, stacked by column."""
    rows, series = _long(table, unit)
    return Figure(_columns(series, table.index.name or "", unit, title), rows=rows)


def lines(table: Table, unit: str, title: str = "") -> Figure:
    """One line a column, over a numeric index."""
    rows, series = _long(table, unit)
    return Figure(_lines(series, table.index.name or "", unit, title), rows=rows)


def points(table: pd.DataFrame, x: str, y: str, by: str, title: str = "") -> Figure:
    """One point a row. The column names label the axes."""
    rows = table[[x, y, by]].set_axis(["x", "value", "series"], axis=1)
    return Figure(_points(tuple(rows["series"].unique()), x, y, title), rows=rows)


def turns(billed: pd.DataFrame, title: str = "", notes: Mapping[Any, str] | None = None) -> Figure:
    """A billed run: each turn's cost by bucket, and the running total. `notes` label turns."""
    costs = billed[COSTS].set_axis(BUCKETS, axis=1)
    rows, _ = _long(costs, "dollars")
    rows["tokens"] = billed[BUCKETS].to_numpy(float, na_value=np.nan).ravel("F")
    cost = billed["cost"].to_numpy()
    each = {"x": billed.index, "value": cost, "so_far": np.nancumsum(cost)}
    each["inferred"] = billed["inferred"].to_numpy()
    each["note"] = [(notes or {}).get(turn) for turn in billed.index]
    return Figure(_turns(title), rows=rows, turns=pd.DataFrame(each))


def strip(prompts: Sequence[Any], run: pd.DataFrame, title: str = "") -> Figure:
    """Each request as a row of blocks, coloured by what the cache did with them."""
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


def _long(table: Table, unit: str) -> tuple[pd.DataFrame, Names]:
    frame = table.to_frame(unit) if isinstance(table, pd.Series) else table
    series, size = tuple(map(str, frame.columns)), len(frame)
    rows = {
        "x": np.tile(frame.index, len(series)),
        "series": np.repeat(series, size),
        "order": np.repeat(range(len(series)), size),
        "value": frame.to_numpy(float, na_value=np.nan).ravel("F"),
    }
    return pd.DataFrame(rows), series


def _label(value: float, unit: str) -> str:
    if np.isnan(value):
        return "unknown"
    if unit.startswith("dollars"):
        digits = 2 if abs(value) >= 1 or value == 0 else 2 - int(np.floor(np.log10(abs(value))))
        return f"{'−' * (value < 0)}${abs(value):,.{digits}f}"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _number(unit: str) -> str:
    return "$,.4~r" if unit.startswith("dollars") else ".0%" if "rate" in unit else ",.6~r"


def _value(channel: Any, unit: str, field: str = "value", **options: Any) -> Any:
    axis = alt.Axis(format=_number(unit), tickCount=5, labelOverlap=True, labelSeparation=8)
    return channel(f"{field}:Q", title=unit, axis=axis, **options)


def _colour(series: Names, legend: bool = True, symbol: str = "square") -> alt.Color:
    others = cycle(_OTHERS)
    scale = alt.Scale(domain=series, range=[COLOURS.get(name) or next(others) for name in series])
    wrap = 0 if len("".join(series)) + 5 * len(series) < 85 else 3
    key = alt.Legend(columns=wrap, symbolType=symbol, symbolSize=500 if symbol == "stroke" else 150)
    return alt.Color("series:N", scale=scale, legend=key if legend else None)


def _tips(x: str, unit: str) -> list[alt.Tooltip]:
    value = alt.Tooltip("value:Q", title=unit, format=_number(unit))
    return [alt.Tooltip("x:N", title=x or "row"), alt.Tooltip("series:N", title="series"), value]


def _steps(name: str) -> alt.X:
    return alt.X("x:O", title=name, sort=None).axis(
        labelAngle=0, labelOverlap=True, labelSeparation=6
    )


@layout
def _bars(series: Names, unit: str, title: str, legend: bool) -> Any:
    y = alt.Y("x:N", title=None, sort=None).axis(labelLimit=300)
    x = _value(alt.X, unit)
    stack = alt.Chart(_ROWS).mark_bar()
    stack = stack.encode(x, y, _colour(series, legend), order="order:Q", tooltip=_tips("", unit))
    totals = alt.Chart(alt.NamedData("totals")).mark_text(align="left", dx=5)
    chart = stack + totals.encode(x, y, text="label:N")
    return chart.properties(title=title, width=WIDTH - 180, height=alt.Step(25))


@layout
def _columns(series: Names, x: str, unit: str, title: str) -> Any:
    chart = alt.Chart(_ROWS, title=title, width=WIDTH, height=230).mark_bar()
    colour = _colour(series, len(series) > 1)
    return chart.encode(
        _steps(x), _value(alt.Y, unit), colour, order="order:Q", tooltip=_tips(x, unit)
    )


@layout
def _lines(series: Names, x: str, unit: str, title: str) -> Any:
    across = _value(alt.X, x, "x", scale=alt.Scale(nice=False))
    base = alt.Chart(_ROWS).encode(across, _value(alt.Y, unit))
    dashes = alt.Scale(domain=series, range=[d for _, d in zip(series, cycle(_DASHES))])
    line = base.mark_line(strokeWidth=3).encode(
        _colour(series, len(series) > 1, "stroke"),
        alt.StrokeDash("series:N", scale=dashes, legend=alt.Legend() if len(series) > 1 else None),
    )
    targets = base.mark_circle(size=150, opacity=0).encode(tooltip=_tips(x, unit))
    return (line + targets).properties(title=title, width=WIDTH, height=230)


@layout
def _points(series: Names, x: str, y: str, title: str) -> Any:
    chart = alt.Chart(_ROWS, title=title, width=WIDTH, height=230).mark_point(size=80)
    shape = alt.Shape("series:N", scale=alt.Scale(domain=series))
    colour = _colour(series).legend()
    return chart.encode(_value(alt.X, x, "x"), _value(alt.Y, y), colour, shape, tooltip=_tips(x, y))


@layout
def _turns(title: str) -> Any:
    each = alt.Chart(alt.NamedData("turns"))
    x, y = _steps("turn").axis(None), _value(alt.Y, "dollars a turn")
    tips = [*_tips("turn", "dollars"), alt.Tooltip("tokens:Q", format=",")]
    stack = alt.Chart(_ROWS).mark_bar()
    stack = stack.encode(x, y, _colour(tuple(BUCKETS)), order="order:Q", tooltip=tips)
    outline = each.mark_bar(filled=False, stroke=INK, strokeWidth=1, strokeDash=[3, 3])
    # Labels stand above the plot, where no bar can cover them; an inserted one a line higher.
    noted = each.transform_filter("datum.note")
    lift = alt.ExprRef("indexof(datum.note, 'inserted') == 0 ? -22 : -7")
    top = stack + outline.transform_filter("datum.inferred").encode(x, y)
    top += noted.mark_rule(color=INK).encode(x, y, y2=alt.value(0))
    top += noted.mark_text(dy=lift, fontWeight="bold").encode(x, y=alt.value(0), text="note:N")
    so_far = alt.Tooltip("so_far:Q", title="dollars so far", format=_number("dollars"))
    total = each.mark_line(color=INK, point=alt.OverlayMarkDef(color=INK)).encode(
        _steps("turn"), _value(alt.Y, "dollars so far", "so_far"), tooltip=[tips[0], so_far]
    )
    heading = alt.Title(title, subtitle="Dashed: a rule, not a server, split this turn's input.")
    return alt.vconcat(
        top.properties(width=WIDTH, height=150),
        total.properties(width=WIDTH, height=80),
        title=heading,
        spacing=14,
    )


@layout
def _strip(title: str) -> Any:
    x, y = _value(alt.X, "tokens from the start of the prompt", "start"), alt.Y("turn:O")
    tips = ["turn:O", "block:N", alt.Tooltip("series:N", title="bucket"), "start:Q", "end:Q"]
    blocks = alt.Chart(_ROWS).mark_bar(stroke="white", strokeWidth=1)
    blocks = blocks.encode(x, y, _colour(tuple(BUCKETS[:3])), x2="end:Q", tooltip=tips)
    shapes = alt.Scale(
        domain=["breakpoint", "first changed block"], range=["diamond", "triangle-right"]
    )
    aside = alt.ExprRef("datum.mark == 'breakpoint' ? 0 : 14")  # both can fall on one edge
    marks = alt.Chart(alt.NamedData("marks")).mark_point(
        size=130, fill=INK, stroke="white", opacity=1, xOffset=aside
    )
    key = alt.Legend(symbolStrokeWidth=0, symbolSize=150)
    marks = marks.encode(x, y, alt.Shape("mark:N", scale=shapes, legend=key), tooltip="mark:N")
    return (blocks + marks).properties(title=title, width=WIDTH, height=alt.Step(22))
