"""A chart that draws offline, fits the window, shows on GitHub, and can be compared by nbval."""

import base64
import io
import json
import re
from collections.abc import Callable
from functools import lru_cache
from textwrap import wrap
from typing import Any

import altair as alt
import pandas as pd
import vl_convert
from PIL import Image

Spec = dict[str, Any]
Bundle = tuple[dict[str, Any], dict[str, Any]]
VEGA_LITE = "5.21"  # the major version that JupyterLab carries
INK = "#222222"
WIDTH = 720  # of a saved picture, in pixels
_NARROWEST, _WIDEST = 520, 860  # a chart is laid out anew between these, and scaled down below
# Paul Tol's colour-blind-safe scheme, for all that is not a bucket.
OTHERS = ("#332288", "#44AA99", "#882255", "#999933", "#000000", "#88CCEE", "#117733", "#DDCC77")
_TEXT = {"labelFontSize": 13, "titleFontSize": 13, "labelColor": INK, "titleColor": INK}
# Every colour is stated, on white, so that the dark theme and a projector change nothing.
_LOOK: Spec = {
    "view": {"stroke": None, "continuousHeight": 230},
    "axis": _TEXT | {"gridColor": "#e6e6e6", "domainColor": "#888888", "tickColor": "#888888"},
    "axisX": {"labelOverlap": True, "labelSeparation": 4},
    "legend": _TEXT | {"orient": "top", "offset": 8, "labelLimit": 320, "symbolStrokeWidth": 3},
    "title": {
        **{"anchor": "start", "fontSize": 15, "color": INK},
        **{"subtitleFontSize": 13, "subtitleColor": "#555555"},
    },
    "text": {"fontSize": 13, "color": INK},
    "mark": {"aria": False},  # a description for each of a thousand marks helps no listener
    "range": {"category": OTHERS},
    **{mark: {"tooltip": True, "color": OTHERS[0]} for mark in ("bar", "line", "point", "circle")},
    "rect": {"tooltip": True},
}
_EMBEDDING = {
    # Vega's menu would offer to send the chart, with a learner's figures, to an online editor.
    "actions": False,
    "renderer": "svg",
    "defaultStyle": ".vega-embed { display: block } "
    ".vega-embed svg.marks { display: block; max-width: 100%; height: auto } "
    "@media (max-width: 1000px) { "
    ".jp-OutputArea-child:has(.vega-embed) > .jp-OutputPrompt { display: none } }",
}
# Opening a sidebar resizes no window, so the room is also measured twice a second.
_ROOM = f"clamp(containerSize()[0] || {WIDTH}, {_NARROWEST}, {_WIDEST})"
_FOLLOW_THE_WINDOW = [
    {
        "name": "room",
        "init": _ROOM,
        "on": [{"events": "window:resize, timer{500}", "update": _ROOM}],
    },
    {"name": "width", "expr": "room"},
]
_ESCAPES = re.compile(r"\\(?:\\|[bf]|u00[01][0-9a-f]|u202[89]|ufff[ef])")  # in JSON
# Vega looks labels up in JavaScript objects, which all have these names already.
_TAKEN = re.compile(
    r'(?<!\\)"(constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|__\w+__)"'
)


class Figure:
    """A layout and the tables that fill it, kept apart so that a slider only sends new rows."""

    def __init__(self, layout: Spec, **tables: pd.DataFrame) -> None:
        self.layout = layout
        self.datasets = {
            name: drawable(table.to_json(orient="records", date_format="iso"))
            for name, table in tables.items()
        }

    @property
    def spec(self) -> Spec:
        """The whole chart as Vega-Lite; `alt.Chart.from_dict` takes it from here."""
        return self.layout | {"datasets": self.layout.get("datasets", {}) | self.datasets}

    def _repr_mimebundle_(self, **_: Any) -> Bundle:
        return bundle(self.spec)


def figure(chart: Any, **tables: pd.DataFrame) -> Figure:
    """Any Altair chart in the course's look. `tables` fill its `alt.NamedData`, if it has any."""
    if not isinstance(chart, alt.TopLevelMixin):
        raise TypeError(f"Pass an Altair chart, such as alt.Chart(table).mark_bar(): {chart!r:.60}")
    return Figure(styled(chart.to_dict(validate=False)), **tables)


def layout(build: Callable[..., Any]) -> Callable[..., Spec]:
    """Build an Altair chart once for each set of arguments: it takes too long for a slider."""

    @lru_cache(maxsize=256)
    def cached(*arguments: Any) -> Spec:
        return figure(build(*arguments)).layout

    return cached


def styled(chart: Spec) -> Spec:
    """The course's look, under whatever the chart itself sets."""
    spec: Spec = {"background": "white", "padding": 8} | drawable(json.dumps(chart))
    config = spec.get("config", {})
    if config.get("view") == {"continuousWidth": 300, "continuousHeight": 300}:
        del config["view"]  # Altair's default, and not the author's choice
    spec["config"] = config | {name: look | config.get(name, {}) for name, look in _LOOK.items()}
    spec["$schema"] = "https://vega.github.io/schema/vega-lite/v5.json"
    spec["usermeta"] = {"embedOptions": _EMBEDDING}
    if title := spec.pop("title", None):
        title = title if isinstance(title, dict) else {"text": title}
        for part, letters in (("text", 60), ("subtitle", 78)):
            if isinstance(title.get(part), str):
                title[part] = wrap(title[part], letters) or [""]
        spec["title"] = title | {"frame": "bounds"}
    views = spec.get("vconcat", [spec])
    if all(map(_can_stretch, views)):
        spec["autosize"] = {"type": "fit-x", "contains": "padding"}
        for view in views:
            view["width"] = WIDTH
    return spec


def _can_stretch(view: Spec) -> bool:
    """Whether this is one plot, whose width its author left open."""
    plots = [view, *view.get("layer", [])]
    return (
        ("mark" in view or "layer" in view)
        and not {"row", "column", "facet"} & set(view.get("encoding", {}))
        and all(plot.get("width", "container") == "container" for plot in plots)
    )


def following_the_window(spec: Spec) -> Spec:
    if spec.get("autosize") != {"type": "fit-x", "contains": "padding"}:
        return spec
    return spec | {"params": [*spec.get("params", []), *_FOLLOW_THE_WINDOW]}


def drawable(text: str) -> Any:
    """Parse JSON, with a symbol for each control character: one would crash the picture's maker."""

    def symbol(escape: re.Match[str]) -> str:
        code = ord(json.loads(f'"{escape[0]}"'))
        return escape[0] if code == ord("\\") else chr(0x2400 + code) if code < 32 else "\ufffd"

    return json.loads(_TAKEN.sub('"\\1\u00a0"', _ESCAPES.sub(symbol, text)))


def bundle(spec: Spec) -> Bundle:
    """The spec for JupyterLab and nbval, and a picture for viewers that run no scripts."""
    image = Image.open(io.BytesIO(vl_convert.vegalite_to_png(spec, VEGA_LITE, scale=1.5)))
    picture = io.BytesIO()
    image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(picture, "PNG")
    data = {
        "application/vnd.vegalite.v5+json": following_the_window(spec),
        "image/png": base64.b64encode(picture.getvalue()).decode(),
        "text/plain": "<chart>",
    }
    return data, {"image/png": {"width": round(image.width / 1.5)}}


# Altair's own renderer loads its scripts from the internet.
alt.renderers.register("cachebill", lambda spec, **_: bundle(styled(spec)))
if alt.renderers.active == "default":
    alt.renderers.enable("cachebill")
