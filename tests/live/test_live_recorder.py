"""The recorder on a real llama-server: `.ci/live-server python -m pytest -m live`."""

import json
import os
from itertools import pairwise

import pytest

pytestmark = [
    pytest.mark.live,
    pytest.mark.skipif(
        not os.environ.get("CACHEBILL_SERVER"), reason="CACHEBILL_SERVER is not set"
    ),
]


def test_a_run_starts_cold_then_reads_all_that_it_sent(tmp_path):
    from recorder.__main__ import main
    from recorder.agent import Run, play
    from recorder.server import Server

    # Leave the run's own first prompt in the cache, so that a cold start has to be earned.
    play(Run("", "", [], reply_tokens=1), Server(os.environ["CACHEBILL_SERVER"]))
    main(["short", "--out", str(tmp_path)])

    steps = json.loads((tmp_path / "short.json").read_text(encoding="utf-8"))["steps"]
    usages = [step["response"]["usage"] for step in steps]
    assert usages[0]["prompt_tokens_details"]["cached_tokens"] == 0
    for before, after in pairwise(usages):
        assert after["prompt_tokens_details"]["cached_tokens"] >= before["prompt_tokens"]
    for step, usage in zip(steps, usages, strict=True):
        assert sum(part["tokens"] for part in step["parts"]) == usage["prompt_tokens"]
        assert step["response"]["timings"]["prompt_ms"] > 0
    assert any(step["reply"] for step in steps)
