"""The timing experiment on a real llama-server: `.ci/live-server python -m pytest -m live`."""

import os
from pathlib import Path

import pytest

from cachebill.timing.experiment import recorded_timings, time_server, trial
from recorder.machine import kv_cache
from recorder.server import Server

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(
        not os.environ.get("CACHEBILL_SERVER_LOG"), reason="not run under .ci/live-server"
    ),
]


def test_the_server_reads_what_each_condition_leaves_intact():
    table = time_server(os.environ["CACHEBILL_SERVER"], lengths=[200], repeats=2)
    assert table.drop(columns="changed_at").notna().all(axis=None)
    assert table.input.between(180, 220).all()
    cold, identical, warm, changed = table[table.repeat == 2].itertuples()
    assert cold.cached < 10 < changed.cached < warm.cached < identical.cached
    assert identical.input == cold.input


def test_the_server_allocates_what_was_recorded():
    log = Path(os.environ["CACHEBILL_SERVER_LOG"]).read_text(encoding="utf-8", errors="replace")
    assert kv_cache(log) in recorded_timings().attrs["allocations"]


def test_a_prompt_sent_cold_twice_gets_the_same_answer(monkeypatch):
    """The control for comparing cold and cached answers: the server itself is repeatable."""
    monkeypatch.setattr("secrets.token_hex", lambda size: "same")
    server = Server(os.environ["CACHEBILL_SERVER"])
    for repeat in range(1, 6):
        rows = []
        for _ in range(2):
            server.forget()
            rows.append(next(trial(server.client, server.model, 200, repeat, 0)))
        assert [row["cached"] for row in rows] == [0, 0]
        assert rows[0]["answer"] == rows[1]["answer"] != ""
