"""Where the agents keep their logs, and which files lie under a path."""

import os
import re
import stat
from collections.abc import Iterable
from pathlib import Path

from cachebill.logs.omissions import Omission

# Names that a log can have, rotated ones included. What agents keep beside theirs is no log,
# though a saved tool result can quote one.
_LOG_NAME = re.compile(r"(?i)\.(jsonl?|ndjson|log|txt|out|otlp)\b|^[^.]*$")
_COMPANIONS = re.compile(
    r"\.meta\.json$|(^|/)(sessions-index\.json|stats-cache\.json|\.[^/]*)$"
    r"|/(tool-results|tool-outputs?|file-history)/"
)
_IN_A_PROJECT = (".git", ".venv", "node_modules", "__pycache__", ".ipynb_checkpoints")


def usual_places() -> list[tuple[Path, str]]:
    """Each agent's folder, and the pattern of its logs there."""

    def root(variable: str, default: str) -> Path:
        return Path(os.environ.get(variable) or Path.home() / default).expanduser()

    codex = root("CODEX_HOME", ".codex")
    claude = {root("CLAUDE_CONFIG_DIR", default) for default in (".claude", ".config/claude")}
    return [
        *((folder / "projects", "**/*.jsonl*") for folder in sorted(claude)),
        (codex / "sessions", "**/*.jsonl*"),
        (codex / "archived_sessions", "**/*.jsonl*"),
        (root("PI_CODING_AGENT_DIR", ".pi/agent") / "sessions", "**/*.jsonl"),
        (root("PI_CODING_AGENT_SESSION_DIR", ".pi/agent/sessions"), "**/*.jsonl"),
        (root("GEMINI_CLI_HOME", "") / ".gemini/tmp", "*/chats"),
        (root("GEMINI_CLI_HOME", "") / ".cache/.gemini/tmp", "*/chats"),  # from its sandbox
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
                names = sorted(os.listdir(path))
                waiting += [os.path.join(path, name) for name in names if name not in _IN_A_PROJECT]
        except OSError as error:
            omissions.append(Omission(path, None, error.strerror or "unreadable"))
    return files


def could_be_a_log(path: Path) -> bool:
    """Whether a file's name is reason enough to open it."""
    return bool(_LOG_NAME.search(path.name)) and not _COMPANIONS.search(path.as_posix())
