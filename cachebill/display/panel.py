"""Controls over a chart: move one, and a function of their values is drawn again."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets
import vl_convert

from cachebill.display.charts import sentence
from cachebill.display.figure import (
    VEGA_LITE,
    WIDTH,
    Bundle,
    Figure,
    bundle,
    drawable,
    figure,
    following_the_window,
    wrapped,
)

View = Callable[..., tuple[Any, ...]]
Presets = Mapping[str, Callable[[], None]]


class _Screen(anywidget.AnyWidget):
    state: Any = traitlets.Dict().tag(sync=True)
    _css = Path(__file__).with_name("panel.css").read_text(encoding="utf-8")
    _esm = vl_convert.javascript_bundle(
        Path(__file__).with_name("live.js").read_text(encoding="utf-8"), VEGA_LITE
    )


class Panel(widgets.VBox):  # type: ignore[misc]
    """`view` takes each control's value by name, and returns a chart and a dict of totals.

    The chart is one of `charts`, any Altair chart, or a sentence to stand in its place. A third
    item may list the rules that apply, as sentences.
    `presets` name the controls that set other controls, each with the function that does it.
    """

    def __init__(self, view: View, presets: Presets | None = None, /, **controls: Any) -> None:
        self.view, self.controls, self._presets = view, controls, presets or {}
        for preset in self._presets.values():
            preset()
        self._start, self._paused = self.values, False
        self._screen = _Screen()
        self.reset_button = widgets.Button(
            description="Reset", tooltip="Back to the first settings", layout={"width": "80px"}
        )
        self.reset_button.on_click(lambda _: self.set(**self._start))
        super().__init__([_knobs(*controls.values(), self.reset_button), self._screen])
        for name, control in controls.items():
            control.observe(partial(self._moved, name), "value")
        self.redraw()

    @property
    def values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def put_below(self, *names: str) -> None:
        """Move these controls under the chart, so that on a small screen it stays in view."""
        above = [control for name, control in self.controls.items() if name not in names]
        below = [self.controls[name] for name in names]
        self.children = [_knobs(*above), self._screen, _knobs(*below, self.reset_button)]

    def set(self, **values: Any) -> None:
        """Move several controls, and draw once."""
        if unknown := values.keys() - self.controls.keys():
            raise TypeError(f"There is no control {min(unknown)!r}: {', '.join(self.controls)}.")
        with self._pause():
            for name, control in self.controls.items():  # in order, as a preset sets later ones
                control.value = values.get(name, control.value)
        self.redraw()

    def _moved(self, name: str, _: Any) -> None:
        if name in self._presets:
            with self._pause():
                self._presets[name]()
        self.redraw()

    @contextmanager
    def _pause(self) -> Iterator[None]:
        was, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = was

    def redraw(self) -> None:
        if self._paused:
            return
        try:
            self._show(*self.view(**self.values))
        except Exception as error:
            # Jupyter hides a callback's error, and the old figures would pass for new ones.
            self._show("These settings cannot be drawn.", {"Error": repr(error)})
            raise

    def _show(self, chart: Any, totals: Mapping[str, str], rules: Any = ()) -> None:
        chart = sentence(chart) if isinstance(chart, str) else chart
        self.figure = chart if isinstance(chart, Figure) else figure(chart)
        self.totals = totals
        self.rules = [rule for rule in ([rules] if isinstance(rules, str) else rules) if rule]
        self._screen.state = {
            "layout": following_the_window(self.figure.layout),
            "datasets": json.dumps(self.figure.datasets),  # ipywidgets would walk every row
            "totals": [(name, str(value)) for name, value in totals.items()],
            "rules": self.rules,
        }

    def _repr_mimebundle_(self, **options: Any) -> Bundle:
        """The live panel, and a picture with its totals for a notebook that is only read."""
        spec = self.figure.spec
        title = spec.get("title", {"text": ""})
        totals = [f"{name}: {value}" for name, value in self.totals.items()]
        notes = [" · ".join(totals[first : first + 3]) for first in range(0, len(totals), 3)]
        notes += [*self.rules, *title.get("subtitle", [])]
        notes.append("This is a picture of the panel. Run the cell to get its controls.")
        title = wrapped(title | {"subtitle": drawable(json.dumps(notes))}, WIDTH)
        data, metadata = bundle(spec | {"title": title})
        return super()._repr_mimebundle_(**options) | data, metadata


def _knobs(*controls: Any) -> Any:
    return widgets.Box(controls).add_class("cachebill-knobs")
