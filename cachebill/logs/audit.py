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
_NAMED_IN_TEXT = re.compile(
    rf"""(?ix)
    (?<![a-z_])(?!max)[a-z_]*({_BILLED})[a-z_]*tokens?(_?count)? [\\"']*\s*[:=]\s*[\\"']*[1-9]
    | (usage|"tokens) [\\"']*:\s*\{{\s*[\\"']*({_BILLED})
    | gen_ai\.usage\. | llm\.token_count\.
    """.encode()
)


def may_hold_counts(data: bytes) -> bool:
    """A quick look that spares most lines the walk through their fields."""
    return b"oken" in data or b"usage" in data or b"Usage" in data


def names_counts(data: bytes) -> bool:
    """For bytes that are not known to be JSON."""
    words = re.finditer(rb"oken|[uU]sage", data) if may_hold_counts(data) else ()
    near = (data[max(word.start() - 40, 0) : word.end() + 60] for word in words)
    return any(map(_NAMED_IN_TEXT.search, near))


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
