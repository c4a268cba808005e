"""Lesson 08's pictures of how a stored prefix is found: the lookback, and the lifetime."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from cachebill.display.channels import colour
from cachebill.display.figure import INK, Figure, figure

_BUCKETS = ("read", "write")


def lookback(stored: int, requests: Mapping[str, Sequence[int]], reach: int = 20) -> Figure:
    """Requests, given by their breakpoints, that search for a prefix ending at block `stored`."""
    blocks, searches = [], []
    for name, marks in requests.items():
        spans = [(name, mark, max(mark - reach + 1, 0)) for mark in marks]
        found = any(last <= stored <= mark for _, mark, last in spans)
        searches += spans
        for block in range(max(marks) + 1):
            bucket = "read" if found and block <= stored else "write"
            blocks.append((name, block - 0.45, block + 0.45, bucket))
    row = alt.Y("request:N", title=None, sort=list(requests)).axis(labelLimit=220, ticks=False)
    scale = alt.Scale(domain=[-0.5, max(end for _, _, end, _ in blocks)], nice=False)

    def x(field: str) -> alt.X:
        return alt.X(f"{field}:Q", title="block", scale=scale).axis(grid=False, format="d")

    search = alt.Chart(alt.NamedData("searches")).encode(y=row)
    above: dict[str, Any] = {"yOffset": -17, "color": INK, "opacity": 1, "tooltip": None}
    chart = alt.layer(
        alt.Chart(alt.NamedData("blocks"))
        .mark_bar(size=18, tooltip=None)
        .encode(x("start"), row, colour(_BUCKETS), x2="end:Q"),
        alt.Chart().mark_rule(color=INK, strokeDash=[4, 3]).encode(x=alt.datum(stored)),
        search.mark_rule(strokeWidth=2, **above).encode(x("mark"), x2="last:Q"),
        search.mark_point(shape="diamond", size=150, filled=True, **above).encode(x("mark")),
        search.mark_point(shape="triangle-left", size=130, filled=True, **above).encode(x("last")),
    )
    title = alt.Title(
        "Searching back from a breakpoint (simulated)",
        subtitle="The stored prefix ends with the block on the dashed line.",
    )
    return figure(
        chart.properties(title=title, height=alt.Step(52)),
        blocks=pd.DataFrame(blocks, columns=["request", "start", "end", "series"]),
        searches=pd.DataFrame(searches, columns=["request", "mark", "last"]),
    )


def time_line(minutes: Sequence[float], run: pd.DataFrame, lifetime: float = 5) -> Figure:
    """Each request of `run` at its minute, with the time for which it keeps the prefix alive."""
    rows = pd.DataFrame({"request": range(1, len(run) + 1), "start": minutes})
    rows["end"] = rows["start"] + lifetime
    rows["series"] = ["read" if tokens else "write" for tokens in run["read"]]
    across = alt.X("start:Q", title="minute").scale(domainMin=-1, nice=False)
    base = alt.Chart(alt.NamedData("rows")).encode(across, y="request:O")
    alive = base.mark_bar(size=14, tooltip=None).encode(colour(_BUCKETS), x2="end:Q")
    chart = alive + base.mark_circle(size=220, color=INK, opacity=1, tooltip=None)
    title = alt.Title(
        "Each use starts the lifetime again (simulated)",
        subtitle="Dot: a request. Bar: how long the prefix stays alive after it.",
    )
    return figure(chart.properties(title=title, height=alt.Step(26)), rows=rows)
