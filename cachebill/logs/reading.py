"""Read files and folders of logs, in any mix of formats, into one run."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from cachebill.analysis.periods import Zone, zone_of
from cachebill.files.bundled import DATA
from cachebill.logs import api_responses, claude_code, codex, gemini_cli, opencode, pi, plain_csv
from cachebill.logs.folders import TABLES, files_under, usual_places, why_not
from cachebill.logs.ledger import Ledger
from cachebill.logs.log_file import LogFile
from cachebill.logs.omissions import Omission, Omissions
from cachebill.logs.request import Request
from cachebill.logs.table import as_run

Place = str | PathLike[str]
Reader = Callable[[Path], Iterable[Any]]
FORMATS = {
    "claude-code": claude_code,
    "codex": codex,
    "pi": pi,
    "gemini-cli": gemini_cli,
    "opencode": opencode,
    "responses": api_responses,  # last, since the agents' records hold responses too
}


class NoLogsError(FileNotFoundError):
    """Nothing where we looked is a log."""


def sample_logs() -> Path:
    """The folder of two simulated weeks in Claude Code's format."""
    return DATA / "sample-logs" / "projects"


@contextmanager
def _no_collection() -> Iterator[None]:
    """Parsed JSON has no cycles, and looking for them makes a large document superlinear."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@_no_collection()
def read_logs(
    path: Place | Iterable[Place] | None = None,
    reader: Reader | None = None,
    timezone: Zone = None,
    progress: bool = False,
) -> pd.DataFrame:
    """The requests in files or folders (default: the agents' own), each once, in time order.

    `reader` adds a format. It gets each file's path first, and yields nothing, or for each request
    a response, a Usage, or a dict of `response` and any of request, time, thread, provider, model.
    `timezone` is for times that name none (default: local). See `left_out(run)` for the rest.
    """
    places, paths = _places(path)
    ledger, zone, omissions = Ledger(), zone_of(timezone), list[Omission]()
    files = files_under(paths, omissions)
    bar = _bar(sum(size for size, _ in files)) if progress else None
    named, done, logs = set(map(str, paths)), 0, 0
    # Small files first: a request that a resumed session replays then stays with the original.
    for size, file in sorted(files):
        log = LogFile(
            Path(file), omissions, ledger.forks, zone, None if bar is None else bar.update
        )
        try:
            if size and (found := _open(log, file in named, reader)):
                ledger.add(log, *found)
                logs += 1
        except (OSError, ValueError, RecursionError) as error:
            log.refuse(
                getattr(error, "strerror", None)
                or str(error).removeprefix(file)[:300].lstrip(":, ")
            )
        done += size
        if bar is not None:
            bar.update(done - bar.n)
    if bar is not None:
        bar.close()
    omissions.sort(key=lambda omission: (omission.file, omission.line or 0))
    if not logs and not ledger.requests:
        reasons = "".join(f"\n  {file}: {reason}" for file, _, reason in omissions[:10])
        raise NoLogsError(f"No logs found. Looked in: {', '.join(map(str, places))}{reasons}")
    run = as_run(ledger.finish())
    run.attrs["left_out"] = Omissions(omissions)
    return run


def _places(path: Place | Iterable[Place] | None) -> tuple[list[Path], list[Path]]:
    """Where to say that we looked, and what to read there."""
    if path is None:
        usual = usual_places()
        found = [match for folder, pattern in usual for match in folder.glob(pattern)]
        return [folder for folder, _ in usual], found
    given = [path] if isinstance(path, str | PathLike) else path
    paths = [Path(one).expanduser() for one in given]
    if missing := [str(one) for one in paths if not one.exists()]:
        raise NoLogsError(f"No such file or folder: {', '.join(missing)}")
    return paths, paths


def _open(log: LogFile, named: bool, reader: Reader | None) -> tuple[str, Iterable[Request]] | None:
    """The file's format and its requests, or None with the reason noted."""
    reason, failure = why_not(log.path, named), None
    if reader:
        try:
            own = [one for row in reader(log.path) for one in api_responses.from_reader(log, row)]
        except Exception as error:  # it meets every file, also those in other formats
            failure = f"your reader raised {type(error).__name__}: {error}"[:200]
        else:
            if own:
                return "own", own
    if not reason:
        if log.path.suffix.lower() in TABLES:
            return "csv", plain_csv.read(log)
        for found in log.head():
            records = found if isinstance(found, list) else [found]
            for record in (record for record in records if isinstance(record, dict)):
                for name, adapter in FORMATS.items():
                    if adapter.recognises(record):
                        return name, adapter.read(log)
        reason = failure or ("not valid JSON" if log.damaged else "not in a known format")
    log.refuse(reason)
    return None


def _bar(total: int) -> Any:
    from tqdm import tqdm

    return tqdm(desc="Reading", total=total, unit="B", unit_scale=True, delay=1, leave=False)
