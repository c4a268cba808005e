"""Tell a file's format from its content, and read it."""

from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec import Raw

from cachebill.files import spreadsheet
from cachebill.logs import (
    api_responses,
    claude_code,
    codex,
    gemini_cli,
    litellm,
    opencode,
    opencode_database,
    pi,
    plain_csv,
    spans,
)
from cachebill.logs.audit import unaccounted
from cachebill.logs.folders import could_be_a_log
from cachebill.logs.log_file import NOTHING, LogFile
from cachebill.logs.sightings import collect

Reader = Callable[[Path], Iterable[Any]]
FORMATS = {
    "claude-code": claude_code,
    "codex": codex,
    "pi": pi,
    "gemini-cli": gemini_cli,
    "opencode": opencode,
    "opentelemetry": spans,
    "litellm": litellm,
    "responses": api_responses,  # last, since the others' records hold responses too
}
_TABLES = (".csv", ".tsv", *spreadsheet.WORKBOOKS)
_DATABASES = (".db", ".sqlite", ".sqlite3")
_PACKED = (".gz", ".tgz", ".zip", ".zst", ".xz", ".bz2")
_BEFORE_JSON = b"\xef\xbb\xbf\xff\xfe\0 \r\n"  # byte order marks and spaces
_HEAD = 1000  # records in which a format has to show itself
_LARGE = 2_000_000  # bytes; a larger record is not built just to tell its format


def read_file(log: LogFile, named: bool, reader: Reader | None = None) -> LogFile:
    """Fill in what a file holds, or why it could not be read. `named`: the user gave its path."""
    try:
        failure = _own_format(log, reader) if reader else None
        if log.source is None:
            _known_format(log, named, failure)
    except Exception as error:  # whatever one file does, the rest of the bill stands
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        log.refuse(reason.removeprefix(str(log.path))[:300].lstrip(":, "))
    return log


def _own_format(log: LogFile, reader: Reader) -> str | None:
    try:
        own = [one for row in reader(log.path) for one in api_responses.from_reader(log, row)]
    except Exception as error:  # it meets every file, also those in other formats
        return f"your reader raised {type(error).__name__}: {error}"[:200]
    if own:
        collect(log, "own", own)
    return None


def _known_format(log: LogFile, named: bool, failure: str | None) -> None:
    suffix = log.path.suffix.lower()
    if suffix in _PACKED:
        log.refuse("compressed: unpack it first")
    elif suffix in _DATABASES:
        if named or "opencode" in log.path.name:
            collect(log, "opencode", opencode_database.read(log))
    elif suffix in _TABLES:
        _table(log, named)
    elif named or could_be_a_log(log.path):
        _json(log, named, failure)


def _json(log: LogFile, named: bool, failure: str | None) -> None:
    with log.path.open("rb") as file:
        first = file.readline(_LARGE)
    name = _first_known([first]) if first.endswith(b"\n") else None
    # Only a file that names counts is searched further, so an unrelated one is never parsed.
    counts = name is None and log.names_counts()
    if counts or (name is None and log.path.stat().st_size <= _LARGE):
        name = _first_known(islice(LogFile(log.path).lines(), _HEAD))
    if name:
        collect(log, name, FORMATS[name].read(log))
    elif named or (counts and _holds_counts(log)):
        log.refuse(failure or "not in a known format")
    elif log.path.suffix == ".jsonl" and first.lstrip(_BEFORE_JSON)[:1] not in b"{[":
        log.refuse("not valid JSON")


def _table(log: LogFile, named: bool) -> None:
    try:
        collect(log, "csv", plain_csv.read(log))
    except spreadsheet.NoTableError:
        log.source = None
        with log.path.open("rb") as file:
            start = file.read(2000).replace(b"\0", b"").lower()
        if named or b"tokens" in start or b"cache" in start:  # another tool's export, perhaps
            raise


def _first_known(lines: Iterable[bytes]) -> str | None:
    for record in map(_outline, lines):
        for name, adapter in FORMATS.items() if isinstance(record, dict) else ():
            if adapter.recognises(record):
                return name
    return None


def _outline(data: bytes) -> Any:
    """A record, with each large field as an empty list."""
    parse = LogFile(Path()).parse  # its complaints are not kept
    if len(data) <= _LARGE:
        return parse(data, object)
    fields = parse(data, dict[str, Raw]) or {}
    return {key: parse(raw, object) if len(raw) <= _LARGE else [] for key, raw in fields.items()}


def _holds_counts(log: LogFile) -> bool:
    """A small file that names counts is given a closer look: they may be quotations or limits."""
    if log.path.stat().st_size > _LARGE:
        return True
    trial = LogFile(log.path)
    records = (trial.parse(data, object) for data in trial.lines())
    return any(unaccounted(record, NOTHING) for record in records) or bool(trial.omissions)
