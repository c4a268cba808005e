"""Lesson 14's pictures: one file's life in the context, and the context by origin."""

import altair as alt
import pandas as pd

from cachebill.display.channels import COLOURS, colour, measure
from cachebill.display.figure import INK, Figure, figure


def life_of_a_file() -> Figure:
    """Six requests as columns of blocks, with the file's block coloured by what it pays."""
    sizes = {"head": 3, "file": 4} | {f"step {n}": 1 for n in range(3, 7)}
    kinds = {"file written": COLOURS["write"], "file read again": COLOURS["read"]}
    kinds["the rest"] = "#dddddd"
    written, read, rest = kinds
    blocks = []
    for turn in range(1, 7):
        start = 0
        for name, size in list(sizes.items())[:turn]:
            kind = rest if name != "file" else written if turn == 2 else read
            blocks.append((turn, name, kind, start, start + size / 2, start + size))
            start += size
    base = alt.Chart(alt.NamedData("blocks")).encode(alt.X("turn:O").axis(labelAngle=0))
    scale = alt.Scale(domain=list(kinds), range=list(kinds.values()))
    boxes = base.mark_bar(stroke="white", strokeWidth=2, tooltip=None).encode(
        alt.Y("start:Q", title="tokens in the prompt").axis(labels=False, ticks=False, grid=False),
        alt.Color("kind:N", scale=scale, title=None),
        y2="end:Q",
    )
    ink = alt.ExprRef(f"datum.kind == '{read}' ? 'white' : '{INK}'")
    chart = boxes + base.mark_text(color=ink).encode(y="middle:Q", text="name:N")
    return figure(
        chart.properties(title="A file that enters on turn 2 (a sketch)", height=240),
        blocks=pd.DataFrame(blocks, columns=["turn", "name", "kind", "start", "middle", "end"]),
    )


def layers(tokens: pd.DataFrame, title: str) -> Figure:
    """Stacked areas over the turns, one for each column."""
    rows = tokens.round().rename_axis(index="turn", columns="series").stack().reset_index()
    rows = rows.set_axis(["turn", "series", "value"], axis="columns")
    rows["order"] = rows["series"].map(list(tokens.columns).index)
    chart = alt.Chart(alt.NamedData("rows"), title=title, height=260).mark_area(tooltip=True)
    x = alt.X("turn:Q").scale(nice=False)
    y = measure(alt.Y, "tokens", stack="zero")  # JupyterLab's Vega-Lite does not stack unasked
    return figure(chart.encode(x, y, colour(tuple(tokens.columns)), order="order:Q"), rows=rows)
