"""The axes, colours and tooltips that the course's charts share."""

from itertools import cycle
from typing import Any

import altair as alt

from cachebill.display.figure import OTHERS

Names = tuple[str, ...]
# From the colour-blind-safe scheme of Okabe and Ito.
COLOURS = {"read": "#0072B2", "write": "#E69F00", "uncached": "#8C8C8C", "output": "#CC79A7"}


def measure(channel: Any, unit: str, field: str = "value", **options: Any) -> Any:
    axis = alt.Axis(format=",.6~r", tickCount=5, labelOverlap=True, labelSeparation=8)
    if unit.startswith("dollars"):
        axis.format = "$,f"  # Vega adds the decimals that the ticks need
        axis.labelExpr = r"replace(datum.label, /(\.\d)$/, '$10')"  # $0.5 becomes $0.50
    elif "rate" in unit.split():
        axis.format = ".0%"
    return channel(f"{field}:Q", title=unit, axis=axis, **options)


def colour(series: Names, legend: bool = True, symbol: str = "square") -> alt.Color:
    others = cycle(OTHERS)
    scale = alt.Scale(domain=series, range=[COLOURS.get(name) or next(others) for name in series])
    widest = max(map(len, series)) + 7  # in letters; about 60 fit the narrowest chart
    wrap = 0 if len("".join(series)) + 7 * len(series) < 60 else max(60 // widest, 1)
    size = 500 if symbol == "stroke" else 150
    key = alt.Legend(title=None, columns=wrap, symbolType=symbol, symbolSize=size)
    return alt.Color("series:N", scale=scale, legend=key if legend else None)


def tip(field: str, title: str) -> alt.Tooltip:
    # The title becomes a key in a Vega expression, where a backslash is an escape, and where
    # "constructor" or "image" would mean something without the space.
    return alt.Tooltip(f"{field}:N", title=title.replace("\\", "\\\\") + " ")
