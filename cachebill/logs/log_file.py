"""One file, read as JSON records: a line each, or indented."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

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
_DECODERS: dict[type, msgspec.json.Decoder[Any]] = {}
_BRACKET = ord("[")
_INDENTED_OR_LINE = re.compile(rb"^\{\r?\n(?:[ \t].*\n)*+\}.*\n?|.+\n?|\n", re.MULTILINE)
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
            return decoder(shape).decode(data)
        except (ValueError, RecursionError):
            data = bytes(data)
        try:
            # Agents also write what msgspec rejects: NaN, or half an emoji where text was cut.
            record = json.loads(_HALF_AN_EMOJI.sub(rb"\\ufffd", data).decode(errors="replace"))
            return decoder(shape).decode(msgspec.json.encode(record))
        except msgspec.ValidationError as error:
            if not lenient or not isinstance(record, dict) or unaccounted(record, NOTHING):
                self.refuse(error)
        except (ValueError, RecursionError):
            # Any other line is blank, or a program's own output.
            if data.lstrip(b" \0").startswith(b"{") or names_counts(data):
                ended = data.endswith(b"\n")
                self.refuse("not valid JSON" if ended else "a half-written last line")
        return None

    def lines(self) -> Iterator[bytes]:
        """Each record's bytes, in UTF-8, with `line` kept up to date. An array gives its items."""
        with self.path.open("rb", buffering=_BATCH) as file:
            for number, data in self._pieces(file):
                self.line = number
                if data[0] == _BRACKET:
                    yield from _items(data)
                else:
                    yield data

    def _pieces(self, file: BinaryIO) -> Iterable[tuple[int, bytes]]:
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        lines = file if encoding == "utf-8" else self._recoded(encoding)
        first = file.readline(LARGEST_RECORD) if lines is file else next(lines, b"\n")
        if len(first) >= LARGEST_RECORD:
            raise ValueError(f"a line of over {LARGEST_RECORD // 10**6} MB")
        if _is_json(first) or self.path.stat().st_size > LARGEST_RECORD:
            return enumerate(chain([first], lines), 1)
        return _indented(first + (file.read() if lines is file else b"".join(lines)))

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


def decoder(shape: type[T]) -> msgspec.json.Decoder[T]:
    if shape not in _DECODERS:
        _DECODERS[shape] = msgspec.json.Decoder(Any if shape is object else shape, strict=False)
    return _DECODERS[shape]


def _indented(data: bytes) -> Iterator[tuple[int, bytes]]:
    """One document, or several back to back, perhaps with other lines between them."""
    if _is_json(data):
        yield 1, data.lstrip()
        return
    if data.find(b"\n", 0, -1) < 0:
        data = data.replace(b"\r", b"\n")  # its lines may end in CR alone
    number = 1
    for piece in _INDENTED_OR_LINE.finditer(data):
        yield number, piece[0]
        number += piece[0].count(b"\n")


def _items(array: bytes) -> Iterable[bytes]:
    with suppress(ValueError, RecursionError):
        items = decoder(list[Raw]).decode(array)
        if not items or bytes(items[0]).startswith(b"{"):
            return map(bytes, items)
    return [array]


def _is_json(data: bytes) -> bool:
    try:
        decoder(Raw).decode(data)
    except (ValueError, RecursionError):
        return False
    return True
