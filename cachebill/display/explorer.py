"""The bill explorer: a run's bill, turn by turn, at any prices."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd

from cachebill.billing import bill, totals
from cachebill.datasets.recordings import recording
from cachebill.display import charts
from cachebill.display.controls import choice, slider, switch
from cachebill.display.figure import Figure
from cachebill.display.panel import Panel
from cachebill.display.scenarios import EVENTS, RECORDED, SIMULATED, scenario, with_event
from cachebill.formula import charges_for_writes
from cachebill.prices.lookup import price_of, snapshots
from cachebill.prices.price import RATES, Price

_LABELS = {"input": "uncached input", "write_long": "long write"}


def explorer(run: str = "long", model: str = "claude-sonnet-5") -> Panel:
    """Open the explorer on one of the course's runs."""
    dates = snapshots()["date"]
    cards = {name: price_of(name, on=dates[name]) for name in dates.index}
    titles = {name: f"{recording(name)['title']} (recorded)" for name in RECORDED}
    titles[SIMULATED] = "The 50-turn task (simulated)"
    for value, known in ((run, titles), (model, cards)):
        if value not in known:
            raise ValueError(f"The explorer has no {value!r}. Choose from: {', '.join(known)}.")
    controls = {
        "run": choice("run", titles.keys(), run),
        "model": choice("priced as", cards.keys(), model),
        "event": choice("insert an event", EVENTS),
        "turn": slider("from turn", 5, 2, 50),
        **{rate: slider(f"{_LABELS.get(rate, rate)} $/M", 0, 0, 1, 0.001) for rate in RATES},
        "minimum": switch("minimum length", True),
        "long": switch("long lifetime"),
    }

    def load_turns() -> None:
        controls["turn"].max = len(scenario(controls["run"].value, model).run)

    def load_prices() -> None:
        card = cards[controls["model"].value]
        for rate in RATES:
            listed = getattr(card, rate) or 0
            controls[rate].max = card.input if rate == "read" else 3 * (listed or card.input)
            controls[rate].value = listed

    def view(
        run: str, model: str, event: str, turn: int, minimum: bool, long: bool, **rates: Any
    ) -> tuple[Figure, dict[str, str]]:
        card = cards[model]
        charges_writes = charges_for_writes(card)
        long = long and card.write_long is not None
        controls["write"].disabled = long or not charges_writes
        controls["write_long"].disabled = not long
        controls["long"].disabled = card.write_long is None
        controls["turn"].disabled = not event
        if not charges_writes:
            rates["write"] = rates["input"]
        tokens, notes = _tokens(run, card, event, turn, minimum, long)
        billed = bill(tokens, price=replace(card, **rates), minimum=False)
        return charts.turns(billed, f"{titles[run]}, as {model}", notes), readout(billed)

    return Panel(view, {"run": load_turns, "model": load_prices}, **controls)


@lru_cache(maxsize=64)
def _tokens(
    run: str, card: Price, event: str, turn: int, minimum: bool, long: bool
) -> tuple[pd.DataFrame, dict[int, str]]:
    """The buckets, settled at list prices so that a price slider moves no tokens."""
    changed = with_event(scenario(run, card.model), event, turn, card.model, long)
    tokens = bill(changed.run, price=card, minimum=minimum)[list(changed.run)]
    return tokens.assign(write_long=tokens["write"]) if long else tokens, changed.notes


def readout(billed: pd.DataFrame) -> dict[str, str]:
    figures = totals(billed)
    free = figures["cost"] == 0
    return {
        "Bill": f"${figures['cost']:.4f}",
        "Flat estimate": f"${figures['no_cache_cost']:.4f}",
        "Flat ÷ bill": "no bill" if free else f"{figures['ratio']:.2f}×",
        "Hit rate": f"{figures['hit_rate']:.0%}",
        "Output's share": "no bill" if free else f"{figures['output_share']:.0%}",
        "Net saving": f"{'−' * int(figures['saving'] < -1e-12)}${abs(figures['saving']):.4f}",
    }
