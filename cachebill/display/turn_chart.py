"""A billed run turn by turn, legible from five turns to many thousands."""

from collections.abc import Mapping
from functools import lru_cache
from math import ceil, isnan
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from cachebill.display.channels import colour, measure, tip
from cachebill.display.figure import INK, Figure, layout
from cachebill.display.wording import money
from cachebill.usage import BUCKETS

_MOST_BARS = 500  # beyond this, a bar is the mean of several turns
_MOST_APART = 80  # beyond this, bars touch
_MOST_LABELS = 3  # beyond this, notes are markers with a legend


def turn_chart(billed: pd.DataFrame, title: str, notes: Mapping[Any, str]) -> Figure:
    size = ceil(len(billed) / _MOST_BARS)
    starts = np.arange(0, len(billed), size)
    lengths = np.diff(starts, append=len(billed))

    def summed(column: str) -> Any:
        return np.add.reduceat(billed[column].to_numpy(float, na_value=0), starts)

    def known(column: str) -> Any:
        return np.where(np.add.reduceat(billed[column].notna().to_numpy(), starts), 1, np.nan)

    counted = isinstance(billed.index, pd.RangeIndex) and billed.index.step == 1
    first = starts + (billed.index[0] if counted and billed.index.name == "turn" else 1)
    last = first + lengths - 1
    bars = {"x": (first + last) / 2, "half": lengths / 2, "inferred": summed("inferred") > 0}
    bars["turn"] = [f"{a}" if a == b else f"{a} to {b}" for a, b in zip(first, last, strict=True)]
    for bucket in BUCKETS:
        tokens, dollars = summed(bucket) * known(bucket), summed(f"{bucket}_cost")
        bars[bucket] = dollars / lengths
        priced = dollars * known(f"{bucket}_cost")
        bars[f"{bucket}_tip"] = list(map(_words, tokens.tolist(), priced.tolist()))
    bars["so_far"] = summed("cost").cumsum()
    bars["so_far_tip"] = list(map(money, bars["so_far"].tolist()))
    noted = [
        (bars["x"][row // size], line)
        for row in np.flatnonzero(billed.index.isin(list(notes)))
        for line in notes[billed.index[int(row)]].splitlines()
    ]
    marks = pd.DataFrame(noted, columns=["x", "note"]).drop_duplicates()
    subtitle = ["Dashed: a rule, not a server, split this turn's input."] * any(bars["inferred"])
    subtitle += [f"Each bar is the mean of {size} turns."] * (size > 1)
    kinds = tuple(sorted(set(marks["note"]))) if len(marks) > _MOST_LABELS else ()
    shape = _layout(title, " ".join(subtitle), len(starts) > _MOST_APART, kinds)
    return Figure(shape, turns=pd.DataFrame(bars), notes=marks)


@lru_cache(maxsize=8 * _MOST_BARS)  # a price slider changes one bucket of the four
def _words(tokens: float, dollars: float) -> str:
    return "unreported" if isnan(tokens) else f"{tokens:,.0f} tokens, {money(dollars)}"


@layout
def _layout(title: str, subtitle: str, dense: bool, kinds: tuple[str, ...]) -> Any:
    turns = alt.Chart(alt.NamedData("turns")).transform_calculate(
        left=f"datum.x - datum.half * {1 if dense else 0.9}",
        right=f"datum.x + datum.half * {1 if dense else 0.9}",
        value=" + ".join(f"datum.{bucket}" for bucket in BUCKETS),
    )
    span = alt.Scale(nice=False, zero=False)
    middle, left = (alt.X(f"{edge}:Q", scale=span, axis=None) for edge in ("x", "left"))
    y = measure(alt.Y, "dollars a turn").title("a turn")
    stack = turns.transform_fold([*BUCKETS], ["series", "value"])
    stack = stack.transform_calculate(order=f"indexof({BUCKETS}, datum.series)")
    stack = stack.transform_stack(["low", "value"], "value", ["x"], sort=[alt.SortField("order")])
    stack = stack.encode(y, colour(tuple(BUCKETS)), y2="low:Q")
    inferred = turns.transform_filter("datum.inferred")
    if dense:  # four shapes redraw faster than two thousand
        top = stack.mark_area(interpolate="step").encode(middle)
        dashes = turns.transform_calculate(value="datum.inferred ? datum.value : null")
        top += dashes.mark_line(
            interpolate="step", color=INK, strokeWidth=1, strokeDash=[3, 3]
        ).encode(middle, y)
        top += inferred.mark_tick(color=INK, orient="horizontal", size=3).encode(middle, y)
    else:
        top = stack.mark_rect().encode(left, x2="right:Q")
        outline = inferred.mark_rect(filled=False, stroke=INK, strokeWidth=1, strokeDash=[3, 3])
        top += outline.encode(left, y, x2="right:Q", y2=alt.datum(0))
    # One target a turn, as tall as the plot: a thin or outlined bar is hard to point at.
    tips = [tip("turn", "turn"), *(tip(f"{bucket}_tip", bucket) for bucket in BUCKETS)]
    targets = turns.mark_rect(opacity=0).encode(
        left, x2="right:Q", tooltip=[*tips, tip("so_far_tip", "so far")]
    )
    top = alt.layer(top, targets, _notes(middle, kinds))
    # Vega puts ticks between the turns of a short run, whatever tickMinStep says.
    whole = "datum.value % 1 ? '' : format(datum.value, ',d')"
    ticks = alt.Axis(
        title="turn", labelExpr=whole, ticks=False, labelPadding=5, grid=False, titlePadding=0
    )
    total = turns.mark_line(color=INK, point=not dense and alt.OverlayMarkDef(color=INK)).encode(
        middle.axis(ticks),
        measure(alt.Y, "dollars so far", "so_far").title("so far"),
        tooltip=[tips[0], tip("so_far_tip", "so far")],
    )
    chart = alt.vconcat(top.properties(height=160), total.properties(height=70), spacing=12)
    heading = alt.Title(title, subtitle=subtitle or alt.Undefined)
    return chart.resolve_scale(x="shared").properties(title=heading)


def _notes(x: alt.X, kinds: tuple[str, ...]) -> Any:
    """Above the plot, where no bar can cover them."""
    notes = alt.Chart(alt.NamedData("notes")).encode(x, tooltip="note:N")
    marker: dict[str, Any] = {"fill": INK, "stroke": None, "opacity": 1, "size": 45, "y": -6}
    if kinds:
        shapes = ["triangle-down", "circle", "square", "cross", "diamond", "triangle-up"]
        key = alt.Legend(title=None, orient="bottom", columns=2, symbolSize=90)
        scale = alt.Scale(domain=kinds, range=shapes)
        # An inserted event may fall on the turn of a real break.
        lift = alt.ExprRef("indexof(datum.note, 'inserted') == 0 ? -9 : 0")
        shape = alt.Shape("note:N", scale=scale, legend=key)
        return notes.mark_point(yOffset=lift, **marker).encode(shape)
    lined = notes.transform_window(line="row_number()")
    lift = alt.ExprRef("-14 * datum.line")
    side = alt.ExprRef("scale('x', datum.x) < width / 2 ? 'left' : 'right'")
    labels = lined.mark_text(y=-4, dy=lift, align=side, fontWeight="bold").encode(text="note:N")
    return labels + notes.mark_point(shape="triangle-down", **marker)
