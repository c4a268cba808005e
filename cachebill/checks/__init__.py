"""Exercises that check themselves. Each lesson's are in a module of this package."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from importlib import import_module
from math import isclose
from numbers import Real
from reprlib import Repr
from typing import Any, Literal

from cachebill.display.escaping import as_html

_short = Repr()
_short.maxlevel, _short.maxother, _short.maxdict = 2, 110, 5
State = Literal["right", "wrong", "blank"]
_LOOKS = {
    "right": ("✓ Right.", "#009E73"),
    "wrong": ("✗ Not yet.", "#D55E00"),
    "blank": ("Not answered yet.", "#8C8C8C"),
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
    nudge: str  # for a wrong answer that is none of the slips
    slips: Mapping[str, Any] = field(default_factory=dict)  # a hint, and the answer that earns it
    cases: Sequence[tuple[Any, ...]] = ()
    tolerance: float = 0.005

    def __call__(self, answer: Any) -> Verdict:
        if self.cases and not callable(answer):
            return Verdict("wrong", "Pass the function itself, without calling it.")
        got, expected = self._results(answer), self._results(self.right)
        if is_blank(got):
            return BLANK
        if self._same(got, expected):
            return Verdict("right", self.why)
        for hint, slip in self.slips.items():
            if self._same(got, self._results(slip)):
                return Verdict("wrong", hint)
        if isinstance(expected, float) and isinstance(got, Real) and _rounds_to(expected, got):
            return Verdict("wrong", "That is right as far as it goes. Give more digits.")
        for case, yours, ours in zip(self.cases, got, expected, strict=True) if self.cases else ():
            if not self._same(yours, ours):
                given = ", ".join(_short.repr(argument) for argument in case)
                mismatch = f"For ({given}) you return {yours!r:.200}, not {ours!r:.200}."
                return Verdict("wrong", f"{mismatch} {self.nudge}")
        return Verdict("wrong", f"You gave {answer!r:.80}. {self.nudge}")

    def _results(self, answer: Any) -> Any:
        if self.cases:
            return [_plain(answer(*deepcopy(case))) for case in self.cases]
        return _plain(answer)

    def _same(self, got: Any, expected: Any) -> bool:
        if isinstance(expected, dict):
            keys = isinstance(got, dict) and got.keys() == expected.keys()
            return keys and all(self._same(got[key], value) for key, value in expected.items())
        if isinstance(expected, list):
            sized = isinstance(got, list) and len(got) == len(expected)
            return sized and all(map(self._same, got, expected))
        if isinstance(expected, str):
            return isinstance(got, str) and got.strip().casefold() == expected.casefold()
        if isinstance(expected, float):
            return isinstance(got, Real) and isclose(got, expected, rel_tol=self.tolerance)
        return isinstance(got, Real | type(None)) and bool(got == expected)


def cheapest(costs: Mapping[str, float], why: str, hints: Mapping[str, str]) -> Exercise:
    """A choice between options, with a hint for each one that is not the cheapest."""
    nudge = f"Answer with one of: {', '.join(map(repr, costs))}."
    slips = {hint: option for option, hint in hints.items()}
    return Exercise(min(costs, key=costs.__getitem__), why, nudge, slips)


BLANK = Verdict("blank", "Replace the ... with your answer and run the cell again.")


def check(name: str, answer: Any) -> Verdict:
    """Judge an answer to an exercise, such as "02-cold". It never raises on a wrong one."""
    judge = exercises(name.partition("-")[0])[name]
    try:
        return BLANK if is_blank(answer) else judge(answer)
    except Exception as error:
        return Verdict("wrong", f"Your code raised {type(error).__name__}: {error}")


def exercises(lesson: str) -> dict[str, Callable[[Any], Verdict]]:
    found = import_module(f"{__name__}.lesson{lesson}").EXERCISES
    return {f"{lesson}-{name}": judge for name, judge in found.items()}


def is_blank(answer: Any) -> bool:
    if isinstance(answer, dict):
        answer = list(answer.values())
    return any(map(is_blank, answer)) if isinstance(answer, list | tuple) else answer is ...


def _rounds_to(exact: float, rough: Any) -> bool:
    return rough != 0 and any(round(exact, digits) == rough for digits in range(9))


def _plain(value: Any) -> Any:
    """Series, arrays and tuples as lists, and NumPy numbers as Python's."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return list(map(_plain, value)) if isinstance(value, list | tuple) else value
