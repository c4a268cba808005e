"""Exercises that check themselves. Each lesson's are in a module of this package."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, Literal

import pandas as pd

from cachebill.checks.answers import is_blank, is_number, plain, raised, same, shown, wrong_form
from cachebill.files.escaping import as_html

State = Literal["right", "wrong", "blank", "unknown"]
_LOOKS = {
    "right": ("✓ Right.", "#009E73"),
    "wrong": ("✗ Not yet.", "#D55E00"),
    "blank": ("Not answered yet.", "#8C8C8C"),
    "unknown": ("Not checked.", "#8C8C8C"),
}
# What is true of any answer that is the right one times a factor.
_FACTORS = {
    1e6: "That is a million times too large. Prices are per million tokens.",
    1e3: "That is a thousand times too large. Check the units.",
    100: "That is a hundred times too large, as cents or a percentage would be.",
    0.01: "That is a hundred times too small. Check the units.",
    1e-3: "That is a thousand times too small. Check the units.",
    1e-6: "That is a million times too small: it was divided by a million once too often.",
    -1: "That is the right size with the wrong sign.",
}


@dataclass(frozen=True)
class Verdict:
    state: State
    message: str

    def __bool__(self) -> bool:
        return self.state == "right"

    def __repr__(self) -> str:
        return f"{_LOOKS[self.state][0]} {self.message}"

    def _repr_html_(self) -> str:
        label, colour = _LOOKS[self.state]
        style = f"border-left: 5px solid {colour}; padding: 4px 10px"
        return f'<div style="{style}"><b>{label}</b> {as_html(self.message)}</div>'


@dataclass(frozen=True)
class Exercise:
    """With `cases`, the answers are functions, and are compared by what they return for each."""

    right: Any
    why: str
    nudge: str  # the method, or the choices: it must be true of any wrong answer
    slips: Mapping[str, Any] = field(default_factory=dict)  # a hint, and the answer that earns it
    cases: Sequence[tuple[Any, ...]] = ()
    tolerance: float = 0.005

    def __call__(self, answer: Any) -> Verdict:
        if self.cases and not callable(answer):
            return NOT_A_FUNCTION
        got = []
        for case in self.cases or [()]:
            try:
                got.append(self._result(answer, case))
            except Exception as error:
                return Verdict("wrong", f"{_call(case)} {raised(error)}")
        if is_blank(got):
            return BLANK
        if same(got, self._results(self.right), self.tolerance):
            return Verdict("right", self.why)
        return Verdict("wrong", self._known_slip(got) or self._mismatch(got))

    def _result(self, answer: Any, case: tuple[Any, ...]) -> Any:
        if isinstance(answer, pd.Series) and isinstance(self.right, dict):
            answer = answer.to_dict()
        return plain(answer(*deepcopy(case)) if self.cases else answer)

    def _results(self, answer: Any) -> list[Any]:
        return [self._result(answer, case) for case in self.cases or [()]]

    def _known_slip(self, got: list[Any]) -> str | None:
        """A mistake is named only if making it gives every one of the learner's results."""
        slips = {hint: self._results(slip) for hint, slip in self.slips.items()}
        expected = self._results(self.right)
        if all(map(is_number, expected)):
            for factor, hint in _FACTORS.items():
                slips.setdefault(hint, [float(value * factor) for value in expected])
        return next((hint for hint, slip in slips.items() if same(got, slip, self.tolerance)), None)

    def _mismatch(self, got: list[Any]) -> str:
        """The first result that is wrong, and what can be said of it without guessing."""
        results = zip(self.cases or [()], got, self._results(self.right), strict=True)
        case, yours, ours = next(
            (case, yours, ours)
            for case, yours, ours in results
            if not same(yours, ours, self.tolerance)
        )
        form = wrong_form(yours, ours)
        if self.cases and all(result is None for result in got):
            return (
                f"Your function gives back nothing. Is its `return` missing? {form or ''}".strip()
            )
        gave = f"{_call(case)} returns" if self.cases else "You gave"
        if form and is_number(ours) and _adds_up_to(yours, ours, self.tolerance):
            return f"{gave} {shown(yours)}. {form} Add them up, with sum(...) or .sum()."
        if form:
            return f"{gave} {shown(yours)}. {form} {self.nudge}"
        if isinstance(ours, float) and _rounds_to(ours, yours):
            return f"{gave} {shown(yours)}, which is right only when rounded. Give more digits."
        instead = f", not {shown(ours)}" if self.cases else ""
        return f"{gave} {shown(yours)}{instead}. {self.nudge}"


def cheapest(costs: Mapping[str, float], why: str, hints: Mapping[str, str]) -> Exercise:
    """A choice between options, with a hint for each one that is not the cheapest."""
    nudge = f"Answer with one of: {', '.join(map(shown, costs))}."
    slips = {hint: option for option, hint in hints.items()}
    return Exercise(min(costs, key=costs.__getitem__), why, nudge, slips)


BLANK = Verdict("blank", "Replace the ... with your answer and run the cell again.")
NOT_A_FUNCTION = Verdict("wrong", "The answer is a function: pass its name, with no brackets.")


def check(name: str, answer: Any) -> Verdict:
    """Judge an answer to an exercise, such as "02-cold". It never raises on a wrong one."""
    known = exercises(name[:2]) if isinstance(name, str) else {}
    if not known:
        return Verdict("unknown", 'Give the exercise\'s name first: cb.check("02-cold", answer).')
    if name not in known:
        names = ", ".join(map(shown, known))
        return Verdict("unknown", f"There is no exercise {shown(name)}. This lesson has {names}.")
    try:
        return BLANK if is_blank(answer) else known[name](answer)
    except Exception as error:
        return Verdict("wrong", f"Your code {raised(error)}")


def exercises(lesson: str) -> dict[str, Callable[[Any], Verdict]]:
    if f"lesson{lesson}" not in (module.name for module in iter_modules(__path__)):
        return {}
    found = import_module(f"{__name__}.lesson{lesson}").EXERCISES
    return {f"{lesson}-{name}": judge for name, judge in found.items()}


def _call(case: tuple[Any, ...]) -> str:
    return f"Given {', '.join(map(shown, case))}, your function" if case else "Your code"


def _adds_up_to(values: Any, total: Any, tolerance: float) -> bool:
    several = isinstance(values, list) and len(values) > 1 and all(map(is_number, values))
    return several and same(sum(values), total, tolerance)


def _rounds_to(exact: float, rough: Any) -> bool:
    return same(rough, exact, 0.1) and any(round(exact, digits) == rough for digits in range(9))
