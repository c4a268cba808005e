"""One file, read as JSON records: a line at a time, or as one document."""

import json
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from cachebill.logs.omissions import Omission

T = TypeVar("T")
Record = dict[str, Any]
_BATCH = 1 << 18  # bytes
_LONG = 2000  # bytes; a shorter line is parsed as quickly as it is judged
_HEAD = 1000  # lines in which a format has to show itself
_LARGEST_DOCUMENT = 250_000_000  # bytes


@dataclass
class LogFile:
    path: Path
    omissions: list[Omission] = field(default_factory=list)
    forks: dict[str, str] = field(default_factory=dict)  # each forked thread's parent
    zone: tzinfo | None = None  # for times that name none
    advance: Callable[[int], Any] | None = None  # told how many bytes were read
    line: int | None = None
    document: Any = None
    damaged: bool = False  # it does not start as JSON

    def refuse(self, reason: object) -> None:
        self.omissions.append(Omission(str(self.path), self.line, str(reason)))

    def head(self) -> Iterator[Any]:
        """The first records, to tell the format by."""
        with self.path.open("rb") as file:
            for number, line in enumerate(islice(filter(bytes.strip, file), _HEAD)):
                try:
                    record = json.loads(line)
                except (ValueError, RecursionError):
                    if number == 0 and self._load_document():
                        yield self.document
                        return
                    self.damaged = self.damaged or number == 0
                else:
                    yield record

    def _load_document(self) -> bool:
        if self.path.stat().st_size <= _LARGEST_DOCUMENT:
            with suppress(ValueError, RecursionError):
                self.document = json.loads(self.path.read_bytes())
        return self.document is not None

    def records(
        self,
        shape: type[T],
        billable: Container[str] | None = None,
        skip: Callable[[bytes], bool] | None = None,
    ) -> Iterator[T]:
        """Every record as `shape`. A misfit is reported if its `type` is `billable`.

        `skip` may spare the parsing of a long line.
        """
        if self.document is not None:
            yield from self.fit(self.document, shape, billable)
            return
        # Fields that the shape does not name, such as all text, are passed over and never built.
        decode = msgspec.json.Decoder(shape).decode
        number = 0
        with self.path.open("rb", buffering=_BATCH) as file:
            while lines := file.readlines(_BATCH):
                for number, line in enumerate(lines, number + 1):  # noqa: B020
                    if len(line) > _LONG and skip and skip(line):
                        continue
                    self.line = number
                    try:
                        record = decode(line)
                    except (ValueError, RecursionError):
                        yield from self._carefully(line, shape, billable)
                    else:
                        yield record
                if self.advance:
                    self.advance(sum(map(len, lines)))

    def fit(self, value: Any, shape: type[T], billable: Container[str] | None = None) -> list[T]:
        """`value` as `shape`, or nothing. An array of records gives each of them."""
        try:
            return [msgspec.convert(value, shape, strict=False)]
        except ValueError as error:
            if isinstance(value, list) and all(isinstance(item, dict) for item in value):
                return [one for item in value for one in self.fit(item, shape, billable)]
            if (
                billable is None
                or not isinstance(value, dict)
                or f"{value.get('type')}" in billable
            ):
                self.refuse(error)
            return []

    def _carefully(self, line: bytes, shape: type[T], billable: Container[str] | None) -> list[T]:
        """Agents also write what msgspec rejects, such as half an emoji where text was cut."""
        try:
            return self.fit(json.loads(line), shape, billable) if line.strip() else []
        except (ValueError, RecursionError):
            self.refuse("not valid JSON" if line.endswith(b"\n") else "a half-written last line")
            return []
