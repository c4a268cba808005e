"""Worker processes change nothing but the wait."""

import concurrent.futures
import subprocess
import sys

import pytest

import cachebill as cb
from cachebill.logs import pool, reading


@pytest.fixture
def two_workers(monkeypatch):
    monkeypatch.setattr(reading, "workers_for", lambda sizes: 2)
    monkeypatch.setattr(pool, "_way_to_start", lambda: "spawn")  # as on macOS and Windows
    monkeypatch.setattr(pool, "_BATCH", 500_000)


def test_workers_give_the_same_run(two_workers, monkeypatch):
    alone = cb.read_logs(cb.sample_logs())
    monkeypatch.setattr(pool, "read_file", None)  # so this process cannot have read them
    spread = cb.read_logs(cb.sample_logs(), parallel=True)
    assert spread.equals(alone)
    assert cb.left_out(spread).equals(cb.left_out(alone))


def test_a_system_that_cannot_start_workers_reads_alone(two_workers, monkeypatch):
    def refuse(*_):
        raise OSError("no semaphores")

    monkeypatch.setattr(concurrent.futures, "ProcessPoolExecutor", refuse)
    assert len(cb.read_logs(cb.sample_logs(), parallel=True)) == 1055


@pytest.mark.parametrize("way", ["pool._way_to_start()", "'spawn'"])
def test_a_script_without_a_main_guard_runs_once(tmp_path, way):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys\n"
        "from cachebill.logs import pool, reading\n"
        f"way = {way}\n"
        "pool._way_to_start = lambda: way\n"
        "print('pandas' in sys.modules)\n"
        "reading.workers_for = lambda sizes: 2\n"
        "print(len(reading.read_logs(reading.sample_logs(), parallel=True)))\n",
        "utf-8",
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (result.stdout.split(), result.stderr) == (["False", "1055"], "")


def test_a_small_input_starts_no_workers():
    assert pool.workers_for([10**6] * 50) == pool.workers_for([10**10]) == 0
