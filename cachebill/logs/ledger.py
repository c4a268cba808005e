"""Count each request once, however many lines and files repeat it."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, tzinfo
from sys import intern
from typing import Any

from cachebill.logs.log_file import LogFile
from cachebill.logs.request import Request

_LATEST = 7_258_118_400.0  # the year 2200; a larger number is in milliseconds


class Ledger:
    def __init__(self) -> None:
        self.requests: dict[tuple[str, str] | str, Request] = {}
        self.forks: dict[str, str] = {}

    def add(self, log: LogFile, source: str, sightings: Iterable[Request]) -> None:
        last: dict[str, str | None] = {}  # each thread's latest key in this file
        repeats: Counter[str] = Counter()
        digest = ""
        for request in sightings:
            if not (request.uncached or request.write or request.read or request.output):
                continue  # a failed call, or a notice
            try:
                request.time = _seconds(request.time, log.zone)
                if request.uncached < 0 or (request.read or 0) < 0 or (request.output or 0) < 0:
                    raise ValueError("the counts contradict each other")
            except ValueError as error:
                log.refuse(error)
                continue
            if request.key is None:
                # With neither an id nor a time, only an exact copy of the file is a duplicate.
                if request.time is None and not digest:
                    with log.path.open("rb") as file:
                        digest = hashlib.file_digest(file, "sha256").hexdigest()
                counts = request.uncached, request.write, request.read, request.output
                content = f"{request.time or digest} {request.model} {counts}"
                repeats[content] += 1
                request.key = _short_hash(f"{content} {repeats[content]}")
            thread = request.thread = intern(request.thread or str(log.path))
            if (latest := last.get(thread)) != request.key:
                request.after, last[thread] = latest, request.key
            request.source = source
            if request.local_key:
                request.request = f"{thread}:{request.key}"
            elif request.request is None:
                request.request = request.key
            # Shared strings keep the memory to a few hundred bytes a request.
            request.model = request.model and intern(request.model)
            request.service_tier = request.service_tier and intern(request.service_tier)
            key = (thread, request.key) if request.local_key else request.key
            if self.requests.setdefault(key, request) is not request:
                self._keep(key, request)

    def finish(self) -> list[Request]:
        """Every request, with `after` left only where a fork goes on from another thread."""
        for local in [key for key in self.requests if isinstance(key, tuple)]:
            if elders := ancestors(local[0], self.forks):
                self._keep((elders[-1], local[1]), self.requests.pop(local))
        for key, request in self.requests.items():
            after = request.after or ""
            before = self.requests.get(after if isinstance(key, str) else (key[0], after))
            request.after = None
            if before is not None and before.thread != request.thread:
                is_later = (before.time or 0) > (request.time or _LATEST)  # repeated out of turn
                request.after = None if is_later else before.request
        return list(self.requests.values())

    def _keep(self, key: tuple[str, str] | str, new: Request) -> None:
        old = self.requests.setdefault(key, new)
        if old is new:
            return
        # Counts grow while a reply streams, but the first sighting says when and where it was.
        fuller = new if (new.output or 0) >= (old.output or 0) else old
        first = new if new.time is not None and (old.time is None or new.time < old.time) else old
        fuller.time, fuller.thread, fuller.blocks = first.time, first.thread, first.blocks
        fuller.request = first.request
        fuller.after, fuller.event = old.after or new.after, old.event or new.event
        self.requests[key] = fuller


def ancestors(thread: str | None, forks: dict[str, str]) -> list[str]:
    """The threads that this one was forked from, nearest first."""
    found: list[str] = []
    while (thread := forks.get(thread or "")) and thread not in found:
        found.append(thread)
    return found


def _seconds(time: Any, zone: tzinfo | None) -> float | None:
    try:
        if type(time) is str:
            time = datetime.fromisoformat(time)
        if isinstance(time, datetime):
            seconds = (time if time.tzinfo else time.replace(tzinfo=zone)).timestamp()
        elif time is None:
            return None
        else:
            seconds = time / (1000 if time > _LATEST else 1)
        if 0.0 <= seconds <= _LATEST:
            return seconds or None  # gateways send 0 for an unknown time
    except (ValueError, TypeError, OverflowError, OSError):
        pass
    raise ValueError("the time is not a date: write it as 2026-09-26T14:30:00Z")


def _short_hash(text: str) -> str:
    return hashlib.blake2b(ascii(text).encode(), digest_size=10).hexdigest()
