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
_NARROWEST, _WIDEST = 400, 860  # in a browser, a chart follows the window between these
# Paul Tol's colour-blind-safe scheme, for all that is not a bucket.
OTHERS = ("#332288", "#44AA99", "#882255", "#999933", "#000000", "#88CCEE", "#117733", "#DDCC77")
_TEXT = {"labelFontSize": 13, "titleFontSize": 13, "labelColor": INK, "titleColor": INK}
# Every colour is stated, on white, so that the dark theme and a projector change nothing.
_LOOK: Spec = {
    "view": {"stroke": None, "continuousHeight": 230},
    "axis": _TEXT | {"gridColor": "#e6e6e6", "domainColor": "#888888", "tickColor": "#888888"},
    "axisX": {"labelOverlap": True, "labelSeparation": 4},
    "legend": {
        **_TEXT,
        **{"orient": "top", "offset": 8, "labelLimit": 320, "symbolStrokeWidth": 3},
        "layout": {"top": {"anchor": "end"}},  # a wide one then runs over the axis, not the edge
    },
    "title": {
        **{"anchor": "start", "fontSize": 15, "color": INK},
        **{"subtitleFontSize": 13, "subtitleColor": "#555555"},
    },
    "text": {"fontSize": 13, "color": INK},
    "mark": {"aria": False},  # a description for each of a thousand marks helps no listener
    "range": {"category": OTHERS},
    **{mark: {"tooltip": True, "color": OTHERS[0]} for mark in ("bar", "point", "circle")},
    "line": {"color": OTHERS[0]},
    "rect": {"tooltip": True},
}
# Vega's menu would offer to send the chart, with a learner's figures, to an online editor.
_EMBEDDING = {"actions": False, "renderer": "svg", "defaultStyle": False}
_FITTED = {"type": "fit-x", "contains": "padding"}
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
        spec["title"] = wrapped(title, WIDTH) | {"frame": "bounds"}
    views = spec.get("vconcat", [spec])
    if all(map(_can_stretch, views)):
        spec["autosize"] = _FITTED
        for view in views:
            view["width"] = min(_width_of(view), WIDTH)
    return spec


def _width_of(view: Spec) -> Any:
    widths = (plot.get("width", "container") for plot in [view, *view.get("layer", [])])
    return next((width for width in widths if width != "container"), WIDTH)


def _can_stretch(view: Spec) -> bool:
    """Whether this is one plot, with no width of its own or one that a window may not have."""
    width = _width_of(view)
    return (
        ("mark" in view or "layer" in view)
        and not {"row", "column", "facet"} & set(view.get("encoding", {}))
        and isinstance(width, int | float)
        and width >= _NARROWEST
    )


def wrapped(title: Spec, width: int) -> Spec:
    """The title with its text in lines that fit so many pixels."""
    for part, letter in (("text", 8), ("subtitle", 6.1)):
        text = title.get(part)
        if isinstance(text, str | list):
            lines = [text] if isinstance(text, str) else text
            title = title | {part: [x for line in lines for x in wrap(line, int(width / letter))]}
    return title


def following_the_window(spec: Spec) -> Spec:
    """The spec for a browser, where it is as wide as the room that it has."""
    if spec.get("autosize") != _FITTED:
        return spec
    own = spec.get("vconcat", [spec])[0]["width"]
    room = f"clamp(containerSize()[0] || {own}, {_NARROWEST}, {own if own < WIDTH else _WIDEST})"
    # Opening a sidebar resizes no window, so the room is also measured twice a second.
    measured = {"init": room, "on": [{"events": "window:resize, timer{500}", "update": room}]}
    signals = [{"name": "room", **measured}, {"name": "width", "expr": "room"}]
    spec = spec | {"params": [*spec.get("params", []), *signals]}
    if title := spec.get("title"):
        for part, narrow in wrapped(title, _NARROWEST).items():
            if narrow != title[part]:
                lines = f"room < {WIDTH} ? {json.dumps(narrow)} : {json.dumps(title[part])}"
                spec["title"] = spec["title"] | {part: {"expr": lines}}
    return spec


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
