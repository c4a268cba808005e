"""Compare a learner's answer with another, and put either into plain words."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from math import isclose
from numbers import Real
from typing import Any

import numpy as np

from cachebill.prices.price import Price

LONGEST_LIST, LONGEST_TEXT = 8, 60


def plain(value: Any) -> Any:
    """Series, arrays and generators as lists, and other libraries' numbers as Python's."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Iterator | range):
        value = list(value)
    elif hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    return list(map(plain, value)) if isinstance(value, list) else value


def is_blank(answer: Any) -> bool:
    if isinstance(answer, dict):
        answer = list(answer.values())
    return any(map(is_blank, answer)) if isinstance(answer, list | tuple) else answer is ...


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def same(got: Any, expected: Any, tolerance: float) -> bool:
    if isinstance(expected, dict):
        # A further key set to None claims nothing, as for a count that was not reported.
        return isinstance(got, dict) and all(
            same(got.get(key), expected.get(key), tolerance) for key in got | expected
        )
    if isinstance(expected, list | tuple):
        sized = isinstance(got, list | tuple) and len(got) == len(expected)
        return sized and all(same(a, b, tolerance) for a, b in zip(got, expected, strict=True))
    if isinstance(expected, str):
        return isinstance(got, str) and got.strip().casefold() == expected.casefold()
    if isinstance(expected, float):
        return is_number(got) and isclose(got, expected, rel_tol=tolerance)
    return isinstance(got, Real | None) and bool(got == expected)


def shown(value: Any) -> str:
    """As a learner would type it, or by its kind where that would be long."""
    if isinstance(value, float):
        if not 1e-12 < abs(value) < 1e15:
            return f"{value:g}"
        digits = max(6, len(f"{value:.0f}"))
        return np.format_float_positional(value, digits, fractional=False, trim="-")
    if isinstance(value, str):
        return f'"{value[:LONGEST_TEXT]}…"' if len(value) > LONGEST_TEXT else f'"{value}"'
    if isinstance(value, list | tuple | dict) and len(value) > LONGEST_LIST:
        return f"{len(value)} values"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{shown(k)}: {shown(item)}" for k, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(shown, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, Price):
        return f"the price card of {value.model}"
    if isinstance(value, int | None):
        return str(value)
    return "a function" if callable(value) else f"an object of type {type(value).__name__}"


def wrong_form(got: Any, expected: Any) -> str | None:
    """The form that the answer takes, if `got` has another."""
    if isinstance(expected, dict):
        return _wrong_dict(got, expected)
    if isinstance(expected, tuple):
        fits = isinstance(got, list | tuple) and len(got) == len(expected)
        return None if fits else f"The answer is a tuple of {len(expected)} values."
    if isinstance(expected, list):
        numbers = all(map(is_number, expected))
        fits = isinstance(got, list | tuple) and (not numbers or all(map(is_number, got)))
        return None if fits else f"The answer is a list{' of numbers' if numbers else ''}."
    if isinstance(expected, str) and not isinstance(got, str):
        return "The answer is text, in quotes."
    if is_number(expected) and not is_number(got):
        return f"The answer is one number{_number_advice(got)}."
    return None


def _wrong_dict(got: Any, expected: dict[Any, Any]) -> str | None:
    keys = ", ".join(map(shown, expected))
    if not isinstance(got, dict) or expected.keys() - got.keys():
        return f"The answer is a dict with the keys {keys}."
    if any(got[key] is not None for key in got.keys() - expected.keys()):
        return f"The answer has only the keys {keys}."
    for key, item in expected.items():
        if form := wrong_form(got[key], item):
            return f"Under {shown(key)}: {form}"
    return None


def _number_advice(got: Any) -> str:
    if isinstance(got, str):
        return ", with no quotes, dollar sign or percent sign"
    if isinstance(got, tuple) and all(map(is_number, got)):
        return " (Python reads 50,000 as two; write 50_000)"
    return ""


def raised(error: Exception) -> str:
    """What the learner's code did, as the end of a sentence."""
    if isinstance(error, KeyError) and error.args:
        return (
            f"looked up the key {shown(error.args[0])}, which is not there. Check its spelling, "
            "and which dict holds it. For a key that may be missing, use .get."
        )
    return f"raised {type(error).__name__}: {error}"
