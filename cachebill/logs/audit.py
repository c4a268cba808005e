"""Find the token counts in a record, whatever they are called and wherever they sit."""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

# What a person, a model or a tool wrote. It may quote a usage, and is never one.
_TEXT = frozenset(("content", "input", "arguments", "args", "tools", "toolsAdded", "toolCalls"))
_BILLED = r"input|output|prompt|completion|cache|reasoning|thinking|thought|candidates|total"
_COUNT = re.compile(
    rf"(?i)(?:{_BILLED})[a-z_]*tokens?(?:_?count)?$"  # by its own name
    r"|(?:usage|usage_?metadata|usage_object|[.:]tokens|token_count)\."  # by what holds it
)
_OTHER_NUMBER = re.compile(
    r"(?i)(?:^|[^a-z]|(?-i:(?=[A-Z])))(?:max|maximum|limits?|budget|window|remaining|threshold"
    r"|estimated?|costs?|prices?|usd|credits?|percent|ratio|rate|time|duration|latency|ms|seconds?"
    r"|memory|cpu|disk|bytes|index|version)(?-i:(?![a-z]))"
)
# For text. Each pattern starts with fixed letters, which makes a search many times faster.
_TOKEN_NAME = re.compile(rb'ken(?<=oken)[^"\\]{0,200}+"')
_USAGE_NAME = re.compile(rb'ge(?<=[uU]sage)[^"\\]{0,200}+"')
_QUOTE = r"""[\\"']*"""
_TOKENS_ARE = re.compile(rf"okens?(?:_?[cC]ount)?{_QUOTE}\s*[:=]\s*{_QUOTE}[1-9]".encode())
_BILLED_NAME = re.compile(rf"(?i)\b(?!max)\w*(?:{_BILLED})\w*$".encode())
_HOLDERS = [
    re.compile(pattern.encode())
    for pattern in (
        rf"usage(?:{_QUOTE}:\s*\{{\s*{_QUOTE}|\.)(?:{_BILLED})",
        rf'"tokens":\s*\{{\s*"(?:{_BILLED})',
        r"llm\.token_count\.",
    )
]


def may_hold_counts(data: bytes) -> bool:
    """A quick look at some JSON, which spares most lines the walk through their fields."""
    return bool(_TOKEN_NAME.search(data) or _USAGE_NAME.search(data))


def names_counts(data: bytes) -> bool:
    """For bytes that are not known to be JSON."""
    starts = (found.start() for found in _TOKENS_ARE.finditer(data))
    names = (data[max(start - 40, 0) : start].rpartition(b'"')[2] for start in starts)
    return any(map(_BILLED_NAME.search, names)) or any(one.search(data) for one in _HOLDERS)


def unaccounted(record: Any, accounted: re.Pattern[str]) -> list[str]:
    """The paths of the non-zero counts that `accounted` does not match from their start.

    A path is the record's `type`, a colon, and the keys joined by dots. Lists add nothing to it.
    """
    kind = record.get("type") if isinstance(record, dict) else None
    paths: list[str] = []
    _find_numbers(record, f"{kind if isinstance(kind, str) else ''}:", paths)
    return list(filter(_judge(accounted), paths))


@cache
def _judge(accounted: re.Pattern[str]) -> Callable[[str], bool]:
    """Paths repeat, so each verdict is kept. A pattern is too slow to hash for each of them."""
    return lru_cache(maxsize=10_000)(partial(_is_stray, accounted=accounted))


def _is_stray(path: str, accounted: re.Pattern[str]) -> bool:
    keys = path[path.index(":") :]
    if not (found := _COUNT.search(keys)) or accounted.match(path):
        return False
    # Only the count's own name and its holder's say what it is: `cost.input`, `limits.tokens`.
    start = keys.rfind(".", 0, max(keys.rfind(".", 0, found.start() + 1), 0))
    return not _OTHER_NUMBER.search(keys[start + 1 :])


def _find_numbers(value: Any, prefix: str, paths: list[str]) -> None:
    if type(value) is list:
        for item in value:
            _find_numbers(item, prefix, paths)
    elif type(value) is dict:
        if "key" in value:
            match value:
                case {"key": str(name), "value": {"intValue": number}}:  # as OTLP writes a field
                    value = {name: int(str(number) != "0")}
        for key, item in value.items():
            kind = type(item)
            if kind is str:
                if item.isdigit() and "oken" in key and item.strip("0"):
                    paths.append(prefix + key)
            elif kind is int and item or kind is float and item >= 1 and item.is_integer():
                paths.append(prefix + key)
            elif (kind is dict or kind is list) and (key not in _TEXT or _COUNT.search(prefix)):
                _find_numbers(item, f"{prefix}{key}.", paths)
