"""A chart that draws offline, shows on GitHub, and can be compared by nbval."""

import base64
import io
import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import altair as alt
import pandas as pd
import vl_convert
from PIL import Image

Spec = dict[str, Any]
Bundle = tuple[dict[str, Any], dict[str, Any]]
VEGA_LITE = "5.21"  # the major version that JupyterLab carries
INK = "#222222"
_TEXT = {"labelFontSize": 13, "titleFontSize": 13, "labelColor": INK, "titleColor": INK}
# Every colour is stated, on white, so that the dark theme and a projector change nothing.
_LOOK = {
    "background": "white",
    "padding": 10,
    "view": {"stroke": None},
    "axis": _TEXT | {"gridColor": "#e6e6e6", "domainColor": "#888888", "tickColor": "#888888"},
    "legend": _TEXT | {"orient": "top", "title": None, "labelLimit": 320, "symbolStrokeWidth": 3},
    "title": {
        **{"anchor": "start", "fontSize": 15, "color": INK},
        **{"subtitleFontSize": 13, "subtitleColor": "#555555"},
    },
    "text": {"fontSize": 13, "color": INK},
}


class Figure:
    """A layout and the tables that fill it, kept apart so that a slider only sends new rows."""

    def __init__(self, layout: Spec, **tables: pd.DataFrame) -> None:
        self.layout = layout
        self.datasets = {
            name: json.loads(table.to_json(orient="records", date_format="iso"))
            for name, table in tables.items()
        }

    @property
    def spec(self) -> Spec:
        """The whole chart as Vega-Lite; `alt.Chart.from_dict` takes it from here."""
        return self.layout | {"datasets": self.datasets}

    def _repr_mimebundle_(self, **_: Any) -> Bundle:
        return render(self.spec)


def layout(build: Callable[..., Any]) -> Callable[..., Spec]:
    """Build an Altair chart once for each set of arguments: it takes too long for a slider."""

    @lru_cache(maxsize=256)
    def cached(*arguments: Any) -> Spec:
        schema = "https://vega.github.io/schema/vega-lite/v5.json"
        spec: Spec = build(*arguments).to_dict(validate=False)
        # Vega's menu would offer to send the chart, with a learner's figures, to an online editor.
        no_menu = {"embedOptions": {"actions": False}}
        return spec | {"$schema": schema, "config": _LOOK, "usermeta": no_menu}

    return cached


def render(spec: Spec) -> Bundle:
    """The spec for JupyterLab and nbval, and a picture for viewers that run no scripts."""
    image = Image.open(io.BytesIO(vl_convert.vegalite_to_png(spec, VEGA_LITE, scale=1.5)))
    picture = io.BytesIO()
    image.convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(picture, "PNG")
    data = {
        "application/vnd.vegalite.v5+json": spec,
        "image/png": base64.b64encode(picture.getvalue()).decode(),
        "text/plain": "<chart>",
    }
    return data, {"image/png": {"width": round(image.width / 1.5)}}


# A learner's own Altair charts then work offline too.
alt.renderers.register("cachebill", render)
alt.renderers.enable("cachebill")
