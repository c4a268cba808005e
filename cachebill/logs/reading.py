"""Read files and folders of logs, in any mix of formats, into one run."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from cachebill.files.bundled import DATA
from cachebill.files.times import Zone, zone_of
from cachebill.logs.folders import files_under, usual_places
from cachebill.logs.formats import Reader
from cachebill.logs.ledger import Ledger
from cachebill.logs.log_file import LogFile
from cachebill.logs.omissions import Omission
from cachebill.logs.pool import read_all, workers_for

if TYPE_CHECKING:
    import pandas as pd

Place = str | PathLike[str]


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
    parallel: bool = False,
) -> "pd.DataFrame":
    """The requests in files or folders (default: the agents' own), each once, in time order.

    `reader` adds a format. It gets each file's path first, and yields nothing, or for each request
    a response, a Usage, or a dict of `response` and any columns, such as time, thread and model.
    `timezone` is for times that name none (default: local). `parallel` spreads a large input over
    the cores. See `left_out(run)` for what could not be billed.
    """
    places, paths = _places(path)
    ledger, zone, named = Ledger(), zone_of(timezone), set(map(str, paths))
    # Small files first: a request that a resumed session replays then stays with the original.
    found = sorted(files_under(paths, ledger.omissions))
    files = [(size, file) for size, file in found if size]
    sizes = [size for size, _ in files]
    jobs = [(LogFile(Path(file), zone), file in named, reader) for _, file in files]
    spread = parallel and reader is None  # a user's function may not pickle
    logs = read_all(jobs, sizes, workers_for(sizes) if spread else 0)
    recognised = False
    for log in _with_bar(logs, sizes) if progress else logs:
        ledger.add(log)
        recognised = recognised or log.source is not None
    requests = ledger.finish()
    omissions = sorted(ledger.omissions, key=lambda one: (one.file, one.line or 0))
    if not requests and (omissions or not recognised):
        omissions += [Omission(file, None, "the file is empty") for size, file in found if not size]
        reasons = "".join(
            f"\n  {file}{f', line {line}' if line else ''}: {reason}"
            for file, line, reason in omissions[:10]
        )
        raise NoLogsError(f"No logs found. Looked in: {', '.join(map(str, places))}{reasons}")
    from cachebill.logs.table import as_run  # it needs pandas, which the workers do not

    return as_run(requests, omissions)


def _places(path: Place | Iterable[Place] | None) -> tuple[list[Path], list[Path]]:
    """Where to say that we looked, and what to read there."""
    if path is None:
        usual = usual_places()
        found = [match for folder, pattern in usual for match in folder.glob(pattern)]
        return list(dict.fromkeys(folder for folder, _ in usual)), found
    given = (
        [path] if isinstance(path, str | PathLike) or not isinstance(path, Iterable) else [*path]
    )
    if hasattr(path, "columns") or not all(isinstance(one, str | PathLike) for one in given):
        raise TypeError(
            "Pass the path of a file or a folder, or a list of paths. "
            "For responses that are already in memory, use run_of(responses)."
        )
    paths = [Path(one).expanduser() for one in given]
    if missing := [str(one) for one in paths if not one.exists()]:
        raise NoLogsError(f"No such file or folder: {', '.join(missing)}")
    return paths, paths


def _with_bar(logs: Iterable[LogFile], sizes: list[int]) -> Iterator[LogFile]:
    from tqdm import tqdm

    with tqdm(
        desc="Reading", total=sum(sizes), unit="B", unit_scale=True, delay=1, leave=False
    ) as bar:
        for log, size in zip(logs, sizes, strict=True):
            bar.update(size)
            yield log
