"""Pictures of one request: its parts, its keys, its buckets, and what each API calls them."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import pandas as pd

from cachebill.display.charts import COLOURS, figure
from cachebill.display.figure import Figure

_BUCKET_COLOURS = alt.Color("part:N", title=None).scale(
    domain=list(COLOURS), range=list(COLOURS.values())
)


def _laid_end_to_end(sizes: "pd.Series[Any]") -> pd.DataFrame:
    table = sizes[sizes > 0].rename_axis("part").reset_index(name="size")
    table["end"] = table["size"].cumsum()
    table["start"] = table["end"] - table["size"]
    return table.assign(middle=table["end"] - table["size"] / 2, share=table["size"] / sizes.sum())


def parts_strip(sizes: "pd.Series[int]", title: str) -> Figure:
    """A prompt from its first token to its last, with the last part pointed out."""
    table = _laid_end_to_end(sizes)
    scale = alt.Scale(nice=False, domain=[0, int(sizes.sum())])
    x = alt.X("start:Q", title="tokens from the start of the prompt", scale=scale).axis(grid=False)
    kinds = list(dict.fromkeys(table["part"]))[:-1]
    colours = alt.Scale(domain=kinds, scheme="tableau10")
    tips = ["part:N", alt.Tooltip("size:Q", title="tokens")]
    strip = alt.Chart(table[:-1]).mark_rect(stroke="white")
    strip = strip.encode(
        x,
        alt.Color("part:N", scale=colours).legend(columns=3, title=None, orient="bottom"),
        x2="end:Q",
    )
    last = alt.Chart(table[-1:])
    sliver = last.mark_rect(color="black").encode(x, x2="end:Q")
    label = last.mark_text(align="right", dx=5, y=-9, fontWeight="bold")
    label = label.encode(x="end:Q", text=alt.value(f"{sizes.index[-1]} ▼"))
    chart = strip.encode(tooltip=tips) + sliver.encode(tooltip=tips) + label
    return figure(chart.properties(title=title, height=60))


def changed_keys(change: Any, words: Sequence[str]) -> Figure:
    """A heat map of how far each layer's key for each word moved."""
    labels = [f"{place} {word}" for place, word in enumerate(words, 1)]
    table = pd.DataFrame(change, [f"layer {n + 1}" for n in range(len(change))], labels)
    cells = table.rename_axis("layer").reset_index().melt("layer", var_name="word")
    cells["key"] = cells["value"].map(lambda moved: "changed" if moved > 1e-9 else "same")
    base = alt.Chart(cells.round(2)).encode(
        alt.X("word:N", sort=labels, title=None).axis(labelAngle=-90, labelOverlap=False),
        alt.Y("layer:N", title=None),
    )
    colours = alt.Scale(domain=["same", "changed"], range=["#E3E3E3", "#F2A680"])
    heat = base.mark_rect(stroke="white").encode(alt.Color("key:N", scale=colours, title=None))
    moved = base.mark_text(fontSize=11).encode(text=alt.Text("value:Q", format=".2~f"))
    title = "How far each key moves when one word changes (simulated)"
    return figure((heat + moved).properties(title=title, height=110))


def shares(strips: Mapping[str, "pd.Series[Any]"], title: str) -> Figure:
    """Strips of equal length, each cut into the buckets' shares."""
    parts = {of: sizes[list(COLOURS)] / sizes.sum() for of, sizes in strips.items()}
    table = pd.concat(_laid_end_to_end(part).assign(of=of) for of, part in parts.items()).round(4)
    table["label"] = table["share"].map(lambda share: f"{share:.0%}" if share > 0.06 else "")
    x = alt.X("start:Q", title=None, scale=alt.Scale(domain=[0, 1])).axis(format="%", tickCount=5)
    y = alt.Y("of:N", title=None, sort=list(strips), scale=alt.Scale(paddingInner=0.25))
    tips = ["part:N", alt.Tooltip("share:Q", format=".1%")]
    bars = alt.Chart(table).mark_bar(stroke="white")
    bars = bars.encode(x, y, _BUCKET_COLOURS, x2="end:Q", tooltip=tips)
    ink = alt.when(alt.datum.part == "read").then(alt.value("white")).otherwise(alt.value("black"))
    text = alt.Chart(table).mark_text(fontWeight="bold")
    text = text.encode(y, x="middle:Q", text="label:N", color=ink, tooltip=tips)
    return figure((bars + text).properties(title=title, height=38 * len(strips)))
