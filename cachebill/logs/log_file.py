"""One file, read as JSON records: a line each, or indented."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Raw

from cachebill.logs.audit import may_hold_counts, names_counts, unaccounted
from cachebill.logs.omissions import Omission
from cachebill.logs.request import Request, Total

T = TypeVar("T")
Record = dict[str, Any]
LARGEST_RECORD = 250_000_000  # bytes; also of a file that does not have a record a line
NOTHING = re.compile("(?!)")
_BATCH = 1 << 18  # bytes
_INDENTED_OR_LINE = re.compile(rb"^\{\r?\n(?:[ \t].*\n)*+\}.*\n?|.+\n?", re.MULTILINE)
_HALF_AN_EMOJI = re.compile(rb"\\u[dD][89a-fA-F]\w\w")


@dataclass
class LogFile:
    """A file, and what has been found in it."""

    path: Path
    zone: tzinfo | None = None  # for times that name none
    line: int | None = None
    source: str | None = None  # its format
    requests: list[Request] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)
    forks: dict[str, str] = field(default_factory=dict)  # each forked thread's parent
    omissions: list[Omission] = field(default_factory=list)
    strays: set[str] = field(default_factory=set)

    def refuse(self, reason: object) -> None:
        self.omissions.append(Omission(str(self.path), self.line, str(reason)))

    def records(self, shape: type[T], accounted: re.Pattern[str]) -> Iterator[T]:
        """Every record as `shape`. Counts outside the `accounted` paths are listed."""
        for data in self.lines():
            if (record := self.parse(data, shape, lenient=True)) is not None:
                if may_hold_counts(data):
                    self.audit(self.parse(data, object), accounted)
                yield record

    def audit(self, record: Any, accounted: re.Pattern[str]) -> None:
        """List the counts that the reader does not know, each where it first appears."""
        if new := [path for path in unaccounted(record, accounted) if path not in self.strays]:
            self.strays.update(new)
            names = dict.fromkeys(".".join(re.split("[.:]", path)[-2:]).strip(".") for path in new)
            self.refuse(f"counts that are not billed, here or further on: {', '.join(names):.200}")

    def parse(self, data: bytes | Raw, shape: type[T], lenient: bool = False) -> T | None:
        """One record as `shape`, whose unnamed fields, such as all text, are never built.

        If `lenient`, a record of another shape is listed only if it holds counts.
        """
        try:
            return decoder(shape).decode(data)  # type: ignore[no-any-return]
        except (ValueError, RecursionError):
            data = bytes(data)
        try:
            # Agents also write what msgspec rejects: NaN, or half an emoji where text was cut.
            record = json.loads(_HALF_AN_EMOJI.sub(rb"\\ufffd", data).decode(errors="replace"))
            return decoder(shape).decode(msgspec.json.encode(record))  # type: ignore[no-any-return]
        except msgspec.ValidationError as error:
            if not lenient or not isinstance(record, dict) or _has_usage(record, data):
                self.refuse(error)
        except (ValueError, RecursionError):
            # Any other line is blank, or a program's own output.
            if data.lstrip(b" \0").startswith(b"{") or names_counts(data):
                ended = data.endswith(b"\n")
                self.refuse("not valid JSON" if ended else "a half-written last line")
        return None

    def lines(self) -> Iterator[bytes]:
        """Each record's bytes, in UTF-8, with `line` kept up to date. An array gives its items."""
        for self.line, data in self._pieces():
            if data[0] != 91:  # "["
                yield data
                continue
            try:
                items = decoder(list[Raw]).decode(data)
            except (ValueError, RecursionError):
                items = []
            yield from map(bytes, items) if items and bytes(items[0])[:1] == b"{" else [data]

    def _pieces(self) -> Iterator[tuple[int, bytes]]:
        size = self.path.stat().st_size
        with self.path.open("rb", buffering=_BATCH) as file:
            encoding = json.detect_encoding(file.peek(4)[:4])
            if encoding == "utf-8":
                lines: Iterator[bytes] = file
                first = file.readline(LARGEST_RECORD)
            else:
                lines = self._recoded(encoding)
                first = next(lines, b"")
            if len(first) >= LARGEST_RECORD:
                raise ValueError(f"a line of over {LARGEST_RECORD // 10**6} MB")
            if _is_json(first) or size > LARGEST_RECORD:
                yield 1, first
                yield from enumerate(lines, 2)
                return
            data = bytearray(first)
            for line in lines:
                data += line
        if _is_json(data):
            yield 1, bytes(data.strip())
            return
        number, counted = 1, 0
        for piece in _INDENTED_OR_LINE.finditer(data):
            number, counted = number + data.count(b"\n", counted, piece.start()), piece.start()
            yield number, bytes(piece[0])

    def _recoded(self, encoding: str) -> Iterator[bytes]:
        with self.path.open(encoding=encoding, errors="replace", newline="\n") as file:
            yield from map(str.encode, file)

    def names_counts(self) -> bool:
        """Whether the file mentions a token count anywhere. It is read a block at a time."""
        with self.path.open("rb") as file:
            before = b""
            while block := file.read(_BATCH).replace(b"\0", b""):  # the zeros of UTF-16
                if names_counts(before[-100:] + block):
                    return True
                before = block
        return False


@cache
def decoder(shape: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(Any if shape is object else shape, strict=False)


def _is_json(data: bytes | bytearray) -> bool:
    try:
        decoder(Raw).decode(data)
    except (ValueError, RecursionError):
        return False
    return True


def _has_usage(record: Record, data: bytes) -> bool:
    return bool(unaccounted(record, NOTHING)) or names_counts(data)
