"""OpenCode's SQLite database, read a session at a time while the agent may be writing to it."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec

from cachebill.logs import opencode
from cachebill.logs.log_file import LogFile, Record
from cachebill.logs.request import Request

# For each version's table of sessions: the queries for a session's messages and for their parts.
_QUERIES = {
    "session_v2": (
        "SELECT id, type, data FROM session_message WHERE session_id = ? ORDER BY seq",
        "SELECT message_id, data FROM session_part WHERE session_id = ? ORDER BY ordinal",
    ),
    "session": (
        "SELECT id, NULL, data FROM message WHERE session_id = ? ORDER BY time_created, id",
        "SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id",
    ),
}


def read(log: LogFile) -> Iterator[Request]:
    try:
        with closing(_connect(log.path)) as database:
            database.execute("BEGIN")  # one state throughout, so that totals match messages
            tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
            if "opencode" in log.path.name and tables.isdisjoint(_QUERIES):
                log.refuse("a database with no table of sessions that is known")
            for table in (table for table in _QUERIES if table in tables):
                for session in database.execute(f"SELECT * FROM {table}").fetchall():
                    messages = list(_messages(log, database, table, session["id"], tables))
                    record = {"info": _info(dict(session)), "messages": messages}
                    log.audit(record, opencode.ACCOUNTED)
                    if export := log.parse(msgspec.json.encode(record), opencode.Export):
                        yield from opencode.requests_of(log, export)
    except (sqlite3.Error, IndexError) as error:
        log.refuse(f"a database that could not be read: {error}")


def _connect(path: Path) -> sqlite3.Connection:
    with path.open("rb") as file:
        has_log = file.read(19)[18:] == b"\2"
    # With no write-ahead log beside it, nothing has it open, and even a reader would make one.
    closed = has_log and not Path(f"{path.resolve()}-wal").exists()
    address = f"{path.resolve().as_uri()}?mode=ro&immutable={closed:d}"
    database = sqlite3.connect(address, uri=True)
    database.row_factory = sqlite3.Row
    return database


def _info(row: Record) -> Record:
    tokens = {name.removeprefix("tokens_"): row[name] for name in row if name.startswith("tokens_")}
    cache = {name: tokens.pop(f"cache_{name}", None) for name in ("read", "write")}
    return {name: row.get(name) for name in ("id", "directory", "cost")} | {
        "parentID": row.get("parent_id"),
        "time": {"created": row.get("time_created")},
        "tokens": tokens | {"cache": cache} if tokens else None,
    }


def _messages(
    log: LogFile, database: sqlite3.Connection, table: str, session: str, tables: set[str]
) -> Iterator[Record]:
    for_messages, for_parts = _QUERIES[table]
    parts: dict[str, list[Any]] = defaultdict(list)
    if table == "session" or "session_part" in tables:
        for message, data in database.execute(for_parts, [session]):
            parts[message].append(log.parse(data.encode(), Record) or {})
    for name, kind, data in database.execute(for_messages, [session]):
        fields = (log.parse(data.encode(), Record) or {}) | {"id": name}
        yield (fields | {"type": kind} if kind else {"info": fields}) | {"parts": parts[name]}
