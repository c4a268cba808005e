"""The bill explorer: a run's bill, turn by turn, at any prices."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import pandas as pd

from cachebill.billing import bill, doubts, totals_of
from cachebill.display import charts, scenarios
from cachebill.display.controls import choice, slider, switch
from cachebill.display.events import EVENTS, NEED_THE_HEAD, with_event
from cachebill.display.panel import Panel
from cachebill.display.scenarios import USUAL_MODEL, Scenario
from cachebill.display.wording import money, rules_applied
from cachebill.prices.lookup import price_of, snapshots
from cachebill.prices.price import RATES, Price
from cachebill.providers.cache_rules import rules_of
from cachebill.runs import prompts

OWN, YOURS = "its own models and dates", "your run"
_LABELS = {"input": "uncached input", "write_long": "long write"}


def explorer(run: str | pd.DataFrame = "evening", model: str | None = None) -> Panel:
    """Open the bill explorer on any run, or on one of the course's by its name.

    It opens at the run's own models and dates, or as Sonnet 5 if they have no price.
    """
    return Explorer(run, model).panel


class Explorer:
    def __init__(self, run: str | pd.DataFrame, model: str | None) -> None:
        dates = snapshots()["date"]
        self.listed = {name: price_of(name, on=dates[name]) for name in dates.index}
        if model and model not in self.listed:
            self.listed[model] = price_of(model)
        runs = scenarios.offered()
        if not isinstance(run, str):
            self.yours, run, runs = scenarios.given(run), YOURS, {YOURS: YOURS} | runs
        elif run not in runs.values():
            raise ValueError(
                f"The explorer has no {run!r}. Choose from: {', '.join(runs.values())}."
            )
        self.first_model: str | None = None  # what the run in the picker opens at
        self.controls = {
            "run": choice("run", runs, run),
            "model": choice("priced as", [OWN, *self.listed], model),
            "event": choice("insert an event", EVENTS),
            "turn": slider("from turn", 5, 2, 50),
            **{rate: slider(f"{_LABELS.get(rate, rate)} $/M", 0, 0, 1, 0.001) for rate in RATES},
            "minimum": switch("minimum length", True),
            "long": switch("long lifetime"),
        }
        presets = {"run": self.load_run, "model": self.load_prices}
        self.panel = Panel(self.view, presets, **self.controls)
        self.panel.put_below(*RATES, "minimum", "long")

    def scenario(self) -> Scenario:
        run, model = self.controls["run"].value, self.controls["model"].value
        if run == YOURS:
            return self.yours
        return scenarios.named(run, USUAL_MODEL if model == OWN else model)

    def cards(self) -> list[Price | None]:
        model = self.controls["model"].value
        return self.scenario().cards if model == OWN else [self.listed[model]]

    def load_run(self) -> None:
        scenario, picker = self.scenario(), self.controls["model"]
        self.controls["turn"].max = max(len(scenario.run), 2)
        priced = any(scenario.cards)
        picker.unavailable = [] if priced else [OWN]
        # A model that the learner picked stays, so that runs can be compared at one price.
        follows, self.first_model = picker.value == self.first_model, OWN if priced else USUAL_MODEL
        if picker.value == OWN or (follows and picker.value != self.first_model):
            picker.value = self.first_model
            self.load_prices()
        self.offer_events()

    def load_prices(self) -> None:
        card, *others = self.cards()
        for rate in RATES:
            control, listed = self.controls[rate], getattr(card, rate, None)
            # A slider shows only a rate that is paid, and no one set can show several models'.
            paid = card and listed is not None and (rate != "write" or listed != card.input)
            control.layout.display = None if paid and not others else "none"
            if card:
                listed = listed or 0
                top = max(card.input, listed) if rate == "read" else 3 * (listed or card.input)
                control.max = round(top, 6) or 1
                control.value = listed
        self.offer_events()

    def offer_events(self) -> None:
        scenario, picker = self.scenario(), self.controls["event"]
        ruled = all(card and rules_of(card.model, missing_ok=True) for card in self.cards())
        impossible = list(EVENTS.values())[1:]
        if ruled and len(scenario.run) > 1:
            impossible = [] if scenario.head else NEED_THE_HEAD
        picker.unavailable = [label for label, event in EVENTS.items() if event in impossible]
        if picker.value in impossible:
            picker.value = ""

    def view(
        self, run: str, model: str, event: str, turn: int, minimum: bool, long: bool, **rates: float
    ) -> tuple[Any, ...]:
        scenario, cards = self.scenario(), self.cards()
        if self.controls["event"].label in self.controls["event"].unavailable or not any(cards):
            return "This run does not record what these settings need.", {}
        card = cards[0] if len(cards) == 1 else None
        can_last = bool(card and card.write_long)
        as_model = None if model == OWN else card
        tokens, notes, rules = _tokens(scenario, as_model, event, turn, minimum, long and can_last)
        self.disable(
            turn=not event,
            minimum=model == OWN,  # a model's own counts are facts
            long=not can_last,
            write=long and can_last,
            write_long=not tokens["write_long"].any(),
        )
        if card and card.write == card.input:  # a write is plain input here
            rates["write"] = rates["input"]
        moved = {
            name: rate for name, rate in rates.items() if rate != (getattr(card, name, 0) or 0)
        }
        price = replace(card, **moved) if card and moved else None  # type: ignore[arg-type]
        billed = bill(tokens, price=price, minimum=False)
        if not card:
            rules = [*rules, "Each request pays its own model's prices. Pick one to move them."]
        title = scenario.title if model == OWN else f"{scenario.title}, as {model}"
        return charts.turns(billed, title, notes), readout(billed), rules

    def disable(self, **controls: bool) -> None:
        for name, disabled in controls.items():
            self.controls[name].disabled = bool(disabled)


@lru_cache(maxsize=8)
def _settled(scenario: Scenario, card: Price | None, minimum: bool, long: bool) -> pd.DataFrame:
    """The buckets, settled at list prices so that a price slider moves no tokens."""
    # Without its fingerprint, a billed run's counts stand as if they had been reported.
    billed = bill(scenario.run, price=card, minimum=minimum).drop(columns="fingerprint")
    return billed.assign(write_long=billed["write"].fillna(0)) if long else billed


@lru_cache(maxsize=8)
def _tokens(
    scenario: Scenario, card: Price | None, event: str, turn: int, minimum: bool, long: bool
) -> tuple[pd.DataFrame, dict[int, str], list[str]]:
    """The run with its event, the labels of its turns, and the rules that shaped it."""
    before = _settled(scenario, card, minimum, long)
    overrides = {} if minimum or not card else {"minimum": 0}
    model = card.model if card else None
    run, notes = with_event(scenario, before, event, turn, model, **overrides)

    rules = []
    for one in filter(None, [card] if card else scenario.cards):
        its = prompts(run)[run["price_row"].str.startswith(f"{one.model} (")].tolist()
        rules += rules_applied(its, one if card and minimum else replace(one, minimum=0))
    shortest = (card and minimum and card.minimum) or 0
    if event in ("timestamp", "rebuild") and scenario.head and scenario.head[0] < shortest:
        rules.append(f"The tools alone are under the minimum of {shortest:,} tokens.")
    if event == "idle gap" and run["read"].equals(before["read"]):
        rules.append(_why_nothing_expired(card or scenario.cards[0], run))
    if scenario.run["write_long"].any() and not run["write_long"].any():
        rules.append("The run keeps hits that its long lifetime gave it, at short writes' prices.")
    if long:
        rules.append("Every write buys the long lifetime. The run's own misses stay as they were.")
    rules += list(doubts(run).dropna().str.split("\n").explode().unique()[:2])
    if unpriced := run["cost"].isna().sum():
        rules.append(f"The bill leaves out requests that have no price: {unpriced:,}.")
    return run, notes, list(dict.fromkeys(rules))


def _why_nothing_expired(card: Price | None, run: pd.DataFrame) -> str:
    rules = card and rules_of(card.model, missing_ok=True)
    if rules and rules.lifetime is None:
        return "The gap loses nothing. Where no lifetime is published, nothing expires."
    if run["write_long"].any():
        return "The gap loses nothing: the long lifetime outlasts it."
    return "The gap loses nothing: that turn read nothing anyway."


def readout(billed: pd.DataFrame) -> dict[str, str]:
    figures = totals_of(billed)

    def shown(name: str, form: str) -> str:
        return form.format(figures[name]) if abs(figures[name]) < float("inf") else "unknown"

    return {
        "Bill, in part" if figures["partial"] else "Bill": money(figures["cost"]),
        "Flat estimate": money(figures["no_cache_cost"]),
        "Flat ÷ bill": shown("ratio", "{:.2f}×") if figures["cost"] else "no bill",
        "Hit rate": shown("hit_rate", "{:.0%}"),
        "Output's share": shown("output_share", "{:.0%}") if figures["cost"] else "no bill",
        "Net saving": money(figures["saving"]),
    }
