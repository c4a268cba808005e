"""Controls over a chart: move one, and a function of their values is drawn again."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets
import vl_convert

from cachebill.display.figure import VEGA_LITE, Bundle, Figure, render

View = Callable[..., tuple[Figure, Mapping[str, str]]]
Presets = Mapping[str, Callable[[], None]]
_CSS = """
.cachebill-totals { display: flex; flex-wrap: wrap; gap: 2px 26px; margin: 4px 2px; }
.cachebill-totals span { font-size: 13px; color: var(--jp-content-font-color1); }
.cachebill-totals b { display: block; font-size: 18px; color: var(--jp-content-font-color0); }
"""


def _look(label: str) -> dict[str, Any]:
    width = {"style": {"description_width": "150px"}, "layout": {"width": "375px"}}
    return {"description": label, "tooltip": label, **width}


def slider(label: str, value: float, low: float, high: float, step: float = 1) -> Any:
    whole = all(isinstance(number, int) for number in (value, low, high, step))
    decimals = len(f"{step:f}".rstrip("0").partition(".")[2])
    kind = widgets.IntSlider if whole else widgets.FloatSlider
    shown = ",d" if whole else f".{decimals}f"
    return kind(value, min=low, max=high, step=step, readout_format=shown, **_look(label))


def choice(label: str, options: Iterable[Any], value: Any = None) -> Any:
    """A picker. A dict maps each label to its value."""
    chosen = {} if value is None else {"value": value}
    listed = list(options.items() if isinstance(options, Mapping) else options)
    return widgets.Dropdown(options=listed, **chosen, **_look(label))


def switch(label: str, value: bool = False) -> Any:
    return widgets.Checkbox(value, description=label, indent=False, layout={"width": "auto"})


def _script() -> str:
    source = Path(__file__).with_name("live.js").read_text(encoding="utf-8")
    return vl_convert.javascript_bundle(source, VEGA_LITE)


class _Screen(anywidget.AnyWidget):
    state: Any = traitlets.Dict().tag(sync=True)
    _css = _CSS
    _esm = _script()


class Panel(widgets.VBox):  # type: ignore[misc]
    """`view` takes each control's value by name, and returns a chart and a dict of totals.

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
        knobs = [*controls.values(), self.reset_button]
        super().__init__(
            [
                widgets.Box(knobs, layout={"flex_flow": "row wrap", "grid_gap": "0 6px"}),
                self._screen,
            ]
        )
        for name, control in controls.items():
            control.observe(partial(self._moved, name), "value")
        self.redraw()

    @property
    def values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}

    def set(self, **values: Any) -> None:
        """Move several controls, and draw once."""
        with self._pause():
            for name, value in values.items():
                self.controls[name].value = value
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
            self.figure, self.totals = self.view(**self.values)
        except Exception as error:
            # Jupyter hides a callback's error, and the old totals would pass for new ones.
            if self._screen.state:
                self._screen.state = self._screen.state | {"totals": [("Error", repr(error))]}
            raise
        drawing = {"layout": self.figure.layout, "datasets": self.figure.datasets}
        self._screen.state = drawing | {"totals": list(self.totals.items())}

    def _repr_mimebundle_(self, **options: Any) -> Bundle:
        """The live panel, and a picture with its totals for a notebook that is only read."""
        spec = self.figure.spec
        title = spec["title"] if isinstance(spec["title"], dict) else {"text": spec["title"]}
        totals = [f"{name}: {value}" for name, value in self.totals.items()]
        notes = [" · ".join(totals[first : first + 3]) for first in range(0, len(totals), 3)]
        notes += [title["subtitle"]] if "subtitle" in title else []
        notes.append("This is a picture of the panel. Run the cell to get its controls.")
        data, metadata = render(spec | {"title": title | {"subtitle": notes}})
        return super()._repr_mimebundle_(**options) | data, metadata
