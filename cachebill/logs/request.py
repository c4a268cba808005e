"""What an adapter yields: one sighting of one request."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import PureWindowsPath
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from cachebill.usage import MOST_TOKENS, PARTS, Usage

Count = Annotated[int, Meta(ge=0, le=MOST_TOKENS)] | None
USAGE_FIELDS = (
    *("uncached", "write", "read", "output", "write_long", "reasoning", "searches"),
    *("model", "service_tier", "speed", "geo", "reported_cost"),
)
RARE_PARTS = [name for name in PARTS if name not in USAGE_FIELDS]


class Request(Struct, gc=False):
    """Unless a comment says otherwise, a field becomes the run's column of that name."""

    uncached: int
    write: int | None
    read: int | None
    output: int | None
    write_long: int = 0
    reasoning: int | None = None
    searches: int = 0
    model: str | None = None
    service_tier: str | None = None
    speed: str | None = None
    geo: str | None = None
    reported_cost: float | None = None
    provider: str | None = None
    thread: str | None = None  # by default the file, if its counts show a conversation
    time: Any = None  # anything that `moment` reads
    request: str | None = None  # the id to show; by default, the key
    project: str | None = None
    user: str | None = None
    purpose: str | None = None
    doubt: str | None = None
    event: str | None = None
    arrived: str | None = None
    resumed: bool = False
    miss_reason: str | None = None
    blocks: int | None = None
    summed: bool = False
    source: str | None = None
    follows: str | None = None  # until the ledger is finished, the key of the request before

    passes: tuple[Usage, ...] = ()  # each becomes a row
    extra: dict[str, Any] | None = None  # further columns
    key: str | None = None  # equal in every copy of the request; by default, its time and counts
    local_key: bool = False  # the key holds only within a thread and its forks
    rough: bool = False  # any other sighting has better counts
    echo: bool = False  # a parent's mention of a sub-agent's request, known only by its counts
    line: int | None = None


class Total(Struct, gc=False):
    """What an agent says that a session, sub-agents included, has used."""

    session: str
    file: str
    line: int | None
    prompt: int = 0
    output: int = 0
    cost: float = 0.0


@dataclass(slots=True)
class Since:
    """What a thread has logged since its last request."""

    event: str | None = None
    resumed: bool = False
    arrived: list[tuple[str, int]] = field(default_factory=list)
    tools: dict[str | None, str | None] = field(default_factory=dict)  # each open call's name

    def result(self, name: str | None, size: int) -> None:
        self.arrived.append((f"tool:{name or 'unknown'}", size))

    def hand_to(self, request: Request) -> Request:
        """Move it all to the thread's next request. A failed call takes nothing."""
        if request.uncached or request.write or request.read:
            request.event, request.resumed = self.event, self.resumed
            request.arrived = msgspec.json.encode(self.arrived).decode()
            self.event, self.resumed, self.arrived = None, False, []
        return request


def fields_from(usage: Usage) -> dict[str, Any]:
    parts = {name: getattr(usage, name) for name in RARE_PARTS if getattr(usage, name)}
    fields = {name: getattr(usage, name) for name in USAGE_FIELDS}
    return fields | {"doubt": "\n".join(usage.notes) or None, "extra": parts or None}


def from_usage(
    usage: Usage, doubt: str | None = None, extra: dict[str, Any] | None = None, **details: Any
) -> Request:
    given = {name: value for name, value in details.items() if value is not None}
    request = Request(**fields_from(usage) | given, passes=usage.passes)
    request.extra = (extra or {}) | (request.extra or {}) or None
    if doubt:
        add_doubt(request, doubt)
    return request


def add_doubt(request: Request, sentence: str) -> None:
    request.doubt = f"{request.doubt}\n{sentence}" if request.doubt else sentence


def unless_redacted(name: str | None) -> str | None:
    """Secret scanners replace ids with one word, which then identifies nothing."""
    return None if name and "REDACTED" in name else name


@lru_cache(maxsize=1000)
def project_of(folder: str | None) -> str | None:
    """A working folder's name, on whichever system the log was written."""
    return PureWindowsPath(folder or "").name or None


def inputs(request: Request) -> tuple[int, int, int]:
    return request.uncached, request.write or 0, request.read or 0
