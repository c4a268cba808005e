"""Prompts drawn one under another, block by block, for lessons 07, 12 and 15."""

from collections.abc import Mapping

import altair as alt
import pandas as pd

from cachebill.display.channels import colour
from cachebill.display.figure import INK, Figure, figure

# A request's blocks, how many of them it reads, and a remark on it.
Row = tuple[list[str], int, str]


def two_prompts() -> Figure:
    """A request and the next, when the agent appends and when a clock changes."""
    earlier = ["tools", "system\n10:15", "task", "file 1", "file 2"]
    changed = ["tools", "system\n10:16", *earlier[2:], "new"]
    rows = {
        "earlier": (earlier, 0, ""),
        "appended": ([*earlier, "new"], 5, "first differs from the earlier one here"),
        "changed": (changed, 1, "differs here, so the rest is written again"),
    }
    return _aligned(rows, "Two ways to go on (a sketch)")


def hidden_breaks() -> Figure:
    """Three changes in one request, mended from the front."""
    names = [*(f"block {letter}" for letter in "ABCDE"), "new"]
    rows = {}
    for mended, label in enumerate(["no fix", "one fix", "two fixes", "three fixes"]):
        blocks = [name + "\nchanged" * (mended <= n < 3) for n, name in enumerate(names)]
        rows[label] = (blocks, mended, "the first difference") if mended < 3 else (blocks, 5, "")
    return _aligned(rows, "One break hides the next (a sketch)")


def two_runs() -> Figure:
    """What a healthy agent reads, within a run and between two."""
    first = ["tools", "system", "task 1", "file 1", "file 2"]
    rows = {
        "run 1, first": (first[:3], 0, ""),
        "run 1, second": (first[:4], 3, "check 1: none lost"),
        "run 1, third": (first, 4, "check 1 again"),
        "run 2, first": ([*first[:2], "task 2"], 2, "check 2: reads run 1's head"),
    }
    return _aligned(rows, "The requests of a healthy agent (a sketch)")


def _aligned(rows: Mapping[str, Row], title: str) -> Figure:
    blocks = [
        (row, n, n + 0.5, n + 1, name, "read" if n < read else "write")
        for row, (names, read, _) in rows.items()
        for n, name in enumerate(names)
    ]
    remarks = [(row, read, remark) for row, (_, read, remark) in rows.items() if remark]
    y = alt.Y("row:N", title=None, sort=list(rows)).axis(ticks=False, domain=False, labelPadding=8)

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", axis=None, scale=alt.Scale(domain=[0, 6]))

    boxes, notes = (alt.Chart(alt.NamedData(name)).encode(y=y) for name in ("blocks", "remarks"))
    ink = alt.ExprRef(f"datum.series == 'read' ? 'white' : '{INK}'")
    lift = alt.ExprRef("indexof(datum.name, '\\n') < 0 ? 0 : -7")
    # A remark stands on whichever side of its mark has more room.
    side = alt.ExprRef("datum.start > 3 ? 'right' : 'left'")
    aside = alt.ExprRef("datum.start > 3 ? -10 : 10")
    chart = alt.layer(
        boxes.mark_bar(size=36, stroke="white", strokeWidth=2, tooltip=None).encode(
            x("start"), colour(("read", "write")), x2="end:Q"
        ),
        boxes.mark_text(color=ink, dy=lift, lineBreak="\n").encode(x("middle"), text="name:N"),
        notes.mark_point(
            shape="triangle-down", filled=True, size=130, color=INK, opacity=1, yOffset=-26
        ).encode(x("start")),
        notes.mark_text(align=side, dx=aside, dy=-28).encode(x("start"), text="remark:N"),
    )
    return figure(
        chart.properties(title=title, height=alt.Step(62)),
        blocks=pd.DataFrame(blocks, columns=["row", "start", "middle", "end", "name", "series"]),
        remarks=pd.DataFrame(remarks, columns=["row", "start", "remark"]),
    )
