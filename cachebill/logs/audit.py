"""Find the token counts in a record, whatever they are called and wherever they sit."""

import re
from collections.abc import Iterator
from functools import lru_cache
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
    """A quick look that spares most lines the walk through their fields."""
    return b"oken" in data or b"usage" in data or b"Usage" in data


def names_counts(data: bytes) -> bool:
    """For bytes that are not known to be JSON."""
    if not may_hold_counts(data):
        return False
    starts = (found.start() for found in _TOKENS_ARE.finditer(data))
    names = (data[max(start - 40, 0) : start].rpartition(b'"')[2] for start in starts)
    return any(map(_BILLED_NAME.search, names)) or any(one.search(data) for one in _HOLDERS)


def unaccounted(record: Any, accounted: re.Pattern[str]) -> list[str]:
    """The paths of the non-zero counts that `accounted` does not match from their start.

    A path is the record's `type`, a colon, and the keys joined by dots. Lists add nothing to it.
    """
    kind = record.get("type") if isinstance(record, dict) else None
    paths = _numbers(record, f"{kind if isinstance(kind, str) else ''}:")
    return [path for path in paths if _is_stray(path, accounted)]


@lru_cache(maxsize=10_000)
def _is_stray(path: str, accounted: re.Pattern[str]) -> bool:
    keys = path[path.index(":") :]
    if not (found := _COUNT.search(keys)) or accounted.match(path):
        return False
    # Only the count's own name and its holder's say what it is: `cost.input`, `limits.tokens`.
    start = keys.rfind(".", 0, max(keys.rfind(".", 0, found.start() + 1), 0))
    return not _OTHER_NUMBER.search(keys[start + 1 :])


def _numbers(value: Any, prefix: str) -> Iterator[str]:
    if type(value) is list:
        for item in value:
            yield from _numbers(item, prefix)
    elif type(value) is dict:
        match value:
            case {"key": str(name), "value": {"intValue": number}}:  # as OTLP writes a field
                value = {name: int(str(number) != "0")}
        for key, item in value.items():
            kind = type(item)
            if kind is dict or kind is list:
                if key not in _TEXT or _COUNT.search(prefix):
                    yield from _numbers(item, f"{prefix}{key}.")
            elif (
                kind is int
                and item
                or kind is float
                and item >= 1
                and item.is_integer()
                or kind is str
                and "oken" in str(key)
                and item.isdigit()
                and item.strip("0")
            ):
                yield f"{prefix}{key}"
