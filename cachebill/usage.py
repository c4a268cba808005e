"""One request's tokens, as four counts that do not overlap."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

BUCKETS = ["read", "write", "uncached", "output"]
# Tokens that have a rate of their own, each with the bucket that they are a part of.
PARTS = {
    "write_long": "write",
    "audio_input": "uncached",
    "audio_read": "read",
    "audio_output": "output",
    "image_output": "output",
}
COUNTS = ["uncached", "write", "read", "output", *PARTS, "reasoning", "searches"]
MOST_TOKENS = 10**15  # floats count exactly up to here


class UsageError(ValueError):
    """The counts are missing, ambiguous or contradictory."""


@dataclass(frozen=True)
class Usage:
    """One request's tokens. A count is None where the source does not report it."""

    uncached: int = 0
    write: int | None = None
    read: int | None = None
    output: int | None = None  # thinking included
    write_long: int = field(default=0, repr=False)  # the part of `write` at the longer lifetime
    reasoning: int | None = field(default=None, repr=False)  # the part of `output`
    model: str | None = field(default=None, repr=False)
    service_tier: str | None = field(default=None, repr=False)
    speed: str | None = field(default=None, repr=False)
    geo: str | None = field(default=None, repr=False)
    searches: int = field(default=0, repr=False)
    reported_cost: float | None = field(default=None, repr=False)
    passes: tuple["Usage", ...] = field(default=(), repr=False)  # several model calls in one
    notes: tuple[str, ...] = field(default=(), repr=False)  # doubts, a sentence each
    dialect: str | None = field(default=None, repr=False)
    audio_input: int = field(default=0, repr=False)
    audio_read: int = field(default=0, repr=False)
    audio_output: int = field(default=0, repr=False)
    image_output: int = field(default=0, repr=False)

    def __post_init__(self) -> None:
        for name in COUNTS:
            if (value := getattr(self, name)) is not None:
                count(value, name)
        for part, bucket in PARTS.items():
            some, whole = getattr(self, part), getattr(self, bucket)
            if some > (whole or 0):
                raise UsageError(f"{part} ({some}) exceeds {bucket} ({whole}).")

    @property
    def prompt(self) -> int:
        """All input, cached or not."""
        return self.uncached + (self.write or 0) + (self.read or 0)


def count(value: Any, name: str) -> int:
    """`value` as a count, or an error that names it."""
    number: Any = value if isinstance(value, int | Real) and not isinstance(value, bool) else -1
    if not 0 <= number <= MOST_TOKENS or number != int(number):
        raise UsageError(f"{name} is {value!r:.40}; a count is a whole number, 0 or more.")
    return int(number)
