"""Time `cachebill bill` beside ccusage, and each format's reader. Linux only.

python tests/benchmarks/logs.py ccusage GENERATOR CCUSAGE [--keep FOLDER]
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
import time
from pathlib import Path

THEIR_NAMES = {
    "uncached": "inputTokens",
    "write": "cacheCreationTokens",
    "read": "cacheReadTokens",
    "output": "outputTokens",
}


def measure(command, **variables):
    """The JSON that a process prints, and its CPU seconds, wall seconds and peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables) as process:
        output = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    assert status == 0, command
    return json.loads(output), (used.ru_utime + used.ru_stime, wall, used.ru_maxrss * 1024 / 1e6)


def histories(generator, folder):
    """Each history's folder and true totals. What is already there is used again."""
    for megabytes in (500, 2000):
        root, truth = folder / f"{megabytes}MB", folder / f"{megabytes}MB.json"
        if not truth.exists():
            command = [sys.executable, generator, root, str(megabytes), "1"]
            truth.write_bytes(subprocess.check_output(command))
        yield root, json.loads(truth.read_bytes())
    joined = folder / "2000MB-one-file/projects/all/all.jsonl"
    if not joined.exists():
        joined.parent.mkdir(parents=True)
        with joined.open("wb") as target:
            for file in sorted(root.rglob("*.jsonl")):
                with file.open("rb") as source:
                    shutil.copyfileobj(source, target)
    yield joined.parents[2], json.loads(truth.read_bytes())


def beside_ccusage(arguments, scratch):
    for root, truth in list(histories(arguments.generator, arguments.keep or scratch)):
        figures = {"cachebill": [], "ccusage": []}
        for _ in range(arguments.repeats + 1):
            ours, used = measure([sys.executable, "-m", "cachebill", "bill", root, "--json"])
            figures["cachebill"].append(used)
            command = [arguments.ccusage, "claude", "daily", "--offline", "--json"]
            theirs, used = measure(command, HOME=str(scratch), CLAUDE_CONFIG_DIR=str(root))
            figures["ccusage"].append(used)
            assert ours["requests"] == truth["requests"]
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
    part.add_argument("generator", help="make_claude_logs.py")
    part.add_argument("ccusage", help="its executable")
    part.add_argument("--keep", type=Path, help="a folder in which the 4.5 GB of histories stay")
    part.add_argument("--repeats", type=int, default=5)
    part.set_defaults(run=beside_ccusage)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        chosen.run(chosen, Path(temporary))
