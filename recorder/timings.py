"""Record lesson 06's timings: `.ci/live-server python -m recorder.timings --overwrite`."""

import argparse
import json
import math
import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import openai

from cachebill.files.bundled import DATA
from cachebill.timing import experiment as timing

from .machine import VALUE_BYTES, allocation, kv_cache, others_cpu_seconds
from .server import Json, RecorderError, Server

IDLE = 0.1  # of one core: the most that other processes may use during a trial
ATTEMPTS = 10


def set_up(server: Server) -> Json:
    about = json.loads(os.environ["CACHEBILL_ABOUT"])
    log = Path(os.environ["CACHEBILL_SERVER_LOG"]).read_text(encoding="utf-8", errors="replace")
    about["server"] = {"name": "llama-server", "version": server.llama_build, **about["server"]}
    return {"format": timing.FORMAT, "version": timing.VERSION, **about, "kv": kv_cache(log)}


def measure(server: Server, document: Json, progress: Path, deadline: float) -> bool:
    """Add the missing trials to `document`, saving it after each. False if time ran out."""
    process = int(os.environ["CACHEBILL_SERVER_PID"])
    timing.time_request(server.client, server.model, "Hello.")  # as time_server warms up
    trials = timing.plan(timing.LENGTHS, timing.REPEATS, seed=0)
    for length, repeat, depth in trials[sum(trial["kept"] for trial in document["trials"]) :]:
        for _ in range(ATTEMPTS):
            if (start := time.monotonic()) > deadline:
                return False
            before = others_cpu_seconds(process)
            rows = list(timing.trial(server.client, server.model, length, repeat, depth))
            others = round((others_cpu_seconds(process) - before) / (time.monotonic() - start), 3)
            kept = others <= IDLE  # the times themselves never decide
            outcome = {"length": length, "repeat": repeat, "other_cpu": others, "kept": kept}
            document["trials"].append(outcome)
            document["requests"] += rows if kept else []
            text = json.dumps(document, indent=1, ensure_ascii=False) + "\n"
            progress.write_text(text, encoding="utf-8", newline="\n")
            print(outcome, flush=True)
            if kept:
                break
        else:
            raise RecorderError("the machine stays busy; run this again when it is idle")
    return True


def record(out: Path, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    server = Server(os.environ["CACHEBILL_SERVER"])
    about, progress = set_up(server), out.with_suffix(".partial")
    if progress.exists():
        document = json.loads(progress.read_bytes())
        if any(document.get(key) != value for key, value in about.items()):
            raise RecorderError(f"{progress} is from another set-up; delete it to start afresh")
    else:
        out.parent.mkdir(parents=True, exist_ok=True)
        document = about | {
            "recorded": datetime.now(UTC).date().isoformat(),
            "allocations": [allocation(s, kind) for s in ("135M", "360M") for kind in VALUE_BYTES],
            "trials": [],
            "requests": [],
        }
    if measure(server, document, progress, deadline):
        progress.replace(out)
        print(f"{out}: {len(document['requests'])} requests")
    else:
        print(f"Paused in {progress}; run the same command to go on.")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m recorder.timings", description=__doc__)
    parser.add_argument("--out", type=Path, default=DATA / "timings.json")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")
    parser.add_argument("--seconds", type=float, default=math.inf, help="pause after this long")
    options = parser.parse_args(argv)
    if "CACHEBILL_SERVER_LOG" not in os.environ:
        parser.error("run this under .ci/live-server; for another server, use time_server")
    if options.out.exists() and not options.overwrite:
        parser.error(f"{options.out} exists; use --overwrite or another --out")
    try:
        record(options.out, options.seconds)
    except (RecorderError, OSError, ValueError, openai.APIError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
