"""Read files in worker processes, and import pandas while they do."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from cachebill.logs.formats import Reader, read_file
from cachebill.logs.log_file import LogFile

Job = tuple[LogFile, bool, Reader | None]
_WORTH_A_WORKER = 100_000_000  # bytes; starting one takes about as long as reading these
_MOST_WORKERS = 4  # one process merges what they send, and each adds to the memory
_BATCH = 20_000_000  # bytes of files in one task


def workers_for(sizes: list[int]) -> int:
    """How many workers repay their start. With 0, this process reads."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    workers = min(cores, _MOST_WORKERS, len(sizes), sum(sizes) // _WORTH_A_WORKER)
    return workers if workers > 1 else 0


def read_all(jobs: list[Job], sizes: list[int], workers: int) -> Iterator[LogFile]:
    """Each job's result, in order. Whatever the pool fails to read is read here."""
    done = 0
    if workers:
        from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
        from multiprocessing import get_context

        pool = None
        try:
            pool = ProcessPoolExecutor(workers, get_context(_way_to_start()), _prepare)
            with _main_hidden():
                results = pool.map(_read_batch, _batches(jobs, sizes))
            import_module("cachebill.logs.table")
            for logs in results:
                done += len(logs)
                yield from logs
        except (OSError, NotImplementedError, BrokenExecutor):
            pass
        finally:
            if pool:
                pool.shutdown(cancel_futures=True)
    for job in jobs[done:]:
        yield read_file(*job)


def _way_to_start() -> str:
    """Forking spares the workers their imports, but is safe only on Linux, with no other thread."""
    alone = sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    return "fork" if alone else "spawn"


@contextmanager
def _main_hidden() -> Iterator[None]:
    """A spawned worker would run the user's script again, and needs nothing from it."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _prepare() -> None:
    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C for all


def _batches(jobs: list[Job], sizes: list[int]) -> Iterator[list[Job]]:
    start = filled = 0
    for end, size in enumerate(sizes, 1):
        filled += size
        if filled >= _BATCH or end == len(jobs):
            yield jobs[start:end]
            start, filled = end, 0


def _read_batch(jobs: list[Job]) -> list[LogFile]:
    return [read_file(*job) for job in jobs]
