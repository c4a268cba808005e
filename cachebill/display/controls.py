"""Sliders, pickers and switches.

They are ipywidgets in Python, drawn by controls.js. The stock slider misreads "2,000", rounds a
typed number to its step, and sends a stale value back when its range changes.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets as widgets
import traitlets


class _Drawn(anywidget.AnyWidget):
    _esm = Path(__file__).with_name("controls.js").read_text(encoding="utf-8")
    _css = Path(__file__).with_name("panel.css").read_text(encoding="utf-8")


class _WholeSlider(_Drawn, widgets.IntSlider):  # type: ignore[misc]
    whole = traitlets.Bool(True).tag(sync=True)


class _Slider(_Drawn, widgets.FloatSlider):  # type: ignore[misc]
    pass


class _Picker(_Drawn, widgets.Dropdown):  # type: ignore[misc]
    unavailable: Any = traitlets.List().tag(sync=True)  # labels that cannot be picked


def slider(label: str, value: float, low: float, high: float, step: float = 1) -> Any:
    """A slider with a number that can be typed. Given only whole numbers, it gives those."""
    whole = all(isinstance(number, int) for number in (value, low, high, step))
    kind = _WholeSlider if whole else _Slider
    return kind(value=value, min=low, max=high, step=step, description=label)


def choice(label: str, options: Iterable[Any], value: Any = None) -> Any:
    """A picker. A dict maps each label to its value."""
    chosen = {} if value is None else {"value": value}
    listed = list(options.items() if isinstance(options, Mapping) else options)
    return _Picker(options=listed, description=label, **chosen)


def switch(label: str, value: bool = False) -> Any:
    return widgets.Checkbox(value, description=label, indent=False, layout={"width": "auto"})
