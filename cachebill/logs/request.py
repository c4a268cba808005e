"""What an adapter yields: one sighting of one request."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from cachebill.usage import MOST_TOKENS, Usage

Count = Annotated[int, Meta(ge=0, le=MOST_TOKENS)] | None
USAGE_FIELDS = (
    *("uncached", "write", "read", "output", "write_long", "reasoning", "searches"),
    *("model", "service_tier", "speed", "geo", "reported_cost"),
)


class Request(Struct, gc=False):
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
    passes: tuple[Usage, ...] = ()
    provider: str | None = None
    thread: str | None = None  # by default, the file
    time: Any = None  # ISO 8601, a datetime, or seconds or milliseconds since 1970
    key: str | None = None  # equal in every copy of the request; by default, its time and counts
    local_key: bool = False  # the key holds only within a thread and its forks
    request: str | None = None  # the id to show; by default, the key
    event: str | None = None  # what the log says happened since the thread's last request
    blocks: int | None = None  # positions added to the prompt since then
    after: str | None = None  # the key of that last request; the core fills it in
    source: str | None = None  # the format; the core fills it in


def from_usage(usage: Usage, **details: Any) -> Request:
    fields = {name: getattr(usage, name) for name in (*USAGE_FIELDS, "passes")}
    return Request(**fields | {name: value for name, value in details.items() if value is not None})
