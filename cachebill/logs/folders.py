"""Where the agents keep their logs, and which files lie under a path."""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from cachebill.files.spreadsheet import WORKBOOKS
from cachebill.logs.omissions import NOT_A_LOG, Omission

TABLES = (".csv", ".tsv", *WORKBOOKS)
_SUFFIXES = (".jsonl", ".json", ".ndjson", ".log", "", *TABLES)
# What agents keep beside their logs. A saved tool result can itself quote a log.
_COMPANIONS = re.compile(
    r"(\.meta\.json|(^|/)(sessions-index\.json|logs\.json|(tool-results/|\.)[^/]*))$"
)
_ADVICE = {
    ".db": "a database: for OpenCode, save each session with `opencode export`",
    **dict.fromkeys((".gz", ".zip", ".zst", ".xz", ".bz2"), "compressed: unpack it first"),
}


def usual_places() -> list[tuple[Path, str]]:
    """Each agent's folder, and the pattern of its logs there."""

    def root(variable: str, default: str) -> Path:
        return Path(os.environ.get(variable) or Path.home() / default).expanduser()

    codex = root("CODEX_HOME", ".codex")
    claude = {root("CLAUDE_CONFIG_DIR", default) for default in (".claude", ".config/claude")}
    return [
        *((folder / "projects", "**/*.jsonl") for folder in sorted(claude)),
        (codex / "sessions", "**/*.jsonl*"),
        (codex / "archived_sessions", "**/*.jsonl*"),
        (root("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions", "**/*.jsonl"),
        (root("GEMINI_CLI_HOME", "") / ".gemini/tmp", "*/chats"),
        (root("XDG_DATA_HOME", ".local/share") / "opencode", "opencode*.db"),
    ]


def files_under(paths: Iterable[Path], omissions: list[Omission]) -> set[tuple[int, str]]:
    """The size and path of each file."""
    files: set[tuple[int, str]] = set()
    folders: set[tuple[int, int | str]] = set()
    waiting = sorted(map(str, paths), reverse=True)
    while waiting:
        path = waiting.pop()
        try:
            status = os.stat(path)
            if stat.S_ISREG(status.st_mode):
                files.add((status.st_size, path))
            elif not stat.S_ISDIR(status.st_mode):
                omissions.append(Omission(path, None, "not a regular file"))
            # Links can go in a circle. Some network drives number every folder 0.
            elif (real := (status.st_dev, status.st_ino or path)) not in folders:
                folders.add(real)
                waiting += [os.path.join(path, name) for name in sorted(os.listdir(path))]
        except OSError as error:
            omissions.append(Omission(path, None, error.strerror or "unreadable"))
    return files


def why_not(path: Path, named: bool) -> str | None:
    """The reason not to open a file, if its name gives one."""
    suffix = path.suffix.lower()
    if suffix in _ADVICE:
        return _ADVICE[suffix]
    looks_right = suffix in _SUFFIXES or ".jsonl" in path.suffixes
    return None if named or (looks_right and not _COMPANIONS.search(path.as_posix())) else NOT_A_LOG
