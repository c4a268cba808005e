"""Time `cachebill bill` beside ccusage, and each format's reader. Linux only.

python tests/benchmarks/logs.py ccusage CCUSAGE [--keep FOLDER] [--sizes MB...]
python tests/benchmarks/logs.py formats
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
from history import History

THEIR_NAMES = {
    "uncached": "inputTokens",
    "write": "cacheCreationTokens",
    "read": "cacheReadTokens",
    "output": "outputTokens",
}


def measure(command, **variables):
    """The JSON that a command prints, and its CPU seconds, wall seconds and peak megabytes.

    CPU time includes its workers'. Memory is the largest sum over them all, sampled 20 times a
    second, or the peak of the largest one if that is more.
    """
    start, peak, ended = time.perf_counter(), 0, threading.Event()

    def watch(parent):
        nonlocal peak
        while not ended.wait(0.05):
            with suppress(psutil.Error):
                family = [parent, *parent.children()]
                peak = max(peak, sum(one.memory_info().rss for one in family))

    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as process:
        threading.Thread(target=watch, args=[psutil.Process(process.pid)]).start()
        output = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    ended.set()
    assert status == 0, command
    memory = max(peak, used.ru_maxrss * 1024) / 1e6
    return json.loads(output), (used.ru_utime + used.ru_stime, wall, memory)


def histories(sizes, folder):
    """Each history's folder and true totals. What is already there is used again."""
    for megabytes in sizes:
        root, truth = folder / f"{megabytes}MB", folder / f"{megabytes}MB.json"
        if not truth.exists():
            truth.write_text(json.dumps(History(root).write(megabytes)), "utf-8")
        yield root, json.loads(truth.read_bytes())
    joined = folder / f"{root.name}-one-file/projects/all/all.jsonl"
    if not joined.exists():
        joined.parent.mkdir(parents=True)
        with joined.open("wb") as target:
            for file in sorted(root.rglob("*.jsonl")):
                with file.open("rb") as source:
                    shutil.copyfileobj(source, target)
    yield joined.parents[2], json.loads(truth.read_bytes())


def beside_ccusage(arguments, scratch):
    for root, truth in list(histories(arguments.sizes, arguments.keep or scratch)):
        figures = {"cachebill": [], "ccusage": []}
        for _ in range(arguments.repeats + 1):
            ours, used = measure([sys.executable, "-m", "cachebill", "bill", root, "--json"])
            figures["cachebill"].append(used)
            command = [arguments.ccusage, "claude", "daily", "--offline", "--json"]
            theirs, used = measure(command, HOME=str(scratch), CLAUDE_CONFIG_DIR=str(root))
            figures["ccusage"].append(used)
            assert (ours["requests"], ours["partial"]) == (truth["requests"], False)
            for name, their_name in THEIR_NAMES.items():
                assert ours[name] == theirs["totals"][their_name] == truth[name], name
        for tool, (_warm_up, *runs) in figures.items():
            cpu, wall, memory = map(statistics.median, zip(*runs, strict=True))
            print(f"{root.name:16}{tool:10} CPU {cpu:.2f} s, wall {wall:.2f} s, {memory:.0f} MB")


def formats(_, scratch):
    sys.path.insert(0, str(Path(__file__).parents[1]))
    import cachebill as cb
    from builders.logs import MODEL, at, cached, chat, claude, codex, gemini, opencode, pi, save

    header = "time,model,uncached,write,read,output\n"
    makers = {
        "claude-code.jsonl": lambda ns: [claude(f"m{n}", n, usage=cached(n, n)) for n in ns],
        "codex.jsonl": lambda ns: codex("c", [100 * n for n in ns]),
        "pi.jsonl": lambda ns: [pi(n) for n in ns],
        "gemini-cli.jsonl": lambda ns: [gemini(f"m{n}", n) for n in ns],
        "opencode.json": lambda ns: opencode(*({"input": n, "output": 5} for n in ns)),
        "responses.jsonl": lambda ns: [chat(f"m{n}", time=at(n)) for n in ns],
        "table.csv": lambda ns: header + "".join(f"{at(n)},{MODEL},{n},0,9,5\n" for n in ns),
    }

    def best(function, argument):
        times = []
        for _ in range(3):
            start = time.process_time()
            result = function(argument)
            times.append(time.process_time() - start)
        return result, min(times)

    for name, make in makers.items():
        for size in (10_000, 100_000):
            run, seconds = best(cb.read_logs, save(scratch / name, make(range(1, size + 1))))
            assert len(run) == size
            print(f"{name:18}{size:8,} requests, {seconds / size * 1e6:.1f} microseconds each")
    sample = cb.read_logs(cb.sample_logs())
    rows = [n % len(sample) for n in range(1_000_000)]
    million = sample.iloc[rows].reset_index(drop=True)
    million["thread"] += (million.index // len(sample)).astype(str)
    breaks, seconds = best(cb.find_breaks, million)
    print(f"find_breaks: {len(breaks):,} breaks in a million rows, {seconds:.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    parts.add_parser("formats").set_defaults(run=formats)
    part = parts.add_parser("ccusage")
    part.add_argument("ccusage", help="its native executable, without the Node launcher")
    part.add_argument("--sizes", type=int, nargs="+", default=[500, 2000], metavar="MB")
    part.add_argument("--keep", type=Path, help="a folder in which the 4.5 GB of histories stay")
    part.add_argument("--repeats", type=int, default=5)
    part.set_defaults(run=beside_ccusage)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        chosen.run(chosen, Path(temporary))
