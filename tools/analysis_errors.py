"""Hold `spent_on` and the likely causes of breaks to cases where the truth is known.

Usage: python -m tools.analysis_errors [FOLDER], where FOLDER holds the public logs.
"""

import sys
from collections import defaultdict
from pathlib import Path
from random import Random
from typing import Any

import pandas as pd

import cachebill as cb
from cachebill.analysis.findings import CUT, EDITED, IDLE, MISSED, RESUMED, START, leaks
from cachebill.analysis.plans import Plan
from cachebill.analysis.study import Study
from cachebill.files.bundled import DATA
from tools.public_logs import SOURCES

# No minimum, so that every count is the server's; unread input is written.
PRICE = cb.Price(input=2, read=0.2, write=2.5, output=10)
RECORDED = {
    START: ["memory-rebuilt", "prefix-timestamp", "prefix-state", "prefix-tool-order"],
    EDITED: ["prefix-edit", "prefix-insertion", "prefix-mutation", "prefix-key-order"],
    CUT: ["prefix-window", "prefix-summary", "compaction"],
}
PLANTED = {
    "clock": START,
    "system rebuilt once": START,
    "tools changed once": START,
    "message edited": EDITED,
    "window": CUT,
    "summary": CUT,
    "pause": IDLE,
    "random misses": MISSED,
}


def true_spending(name: str) -> "pd.Series[float]":
    """A recording's input dollars, breaks apart, from the server's count of each message."""
    lost = cb.find_breaks(cb.recorded_run(name), price=PRICE)["lost"]
    dollars: dict[str, float] = defaultdict(float)
    steps = cb.recording(name)["steps"]
    for turn, step in enumerate(steps, 1):
        read = step["response"]["usage"]["prompt_tokens_details"]["cached_tokens"]
        read += lost.get(turn, 0)
        messages: list[Any] = [{}, *step["request"]["messages"]]  # the first part is the tools
        for place, (part, message) in enumerate(zip(step["parts"], messages, strict=True)):
            origin = {"assistant": "earlier replies", "tool result": "tools"}.get(part["kind"])
            if place < len(steps[0]["parts"]):
                origin = "start of the prompt"
            elif origin is None:
                origin = (
                    "summaries" if message["content"].startswith("Summary") else "user messages"
                )
            cached = min(read, part["tokens"])
            read -= cached
            dollars[origin] += (cached * PRICE.read + (part["tokens"] - cached) * PRICE.write) / 1e6
    return pd.Series(dollars)


def attribution_errors() -> pd.DataFrame:
    """For each recording, the error of each part, and of all, as a share of the bill."""
    errors = {}
    for path in sorted((DATA / "runs").glob("*.json")):
        if "tools" in cb.recording(path.stem)["steps"][0]["request"]:
            spent = cb.spent_on(cb.recorded_run(path.stem), price=PRICE)
            parts = spent.drop(["breaks", "output"], errors="ignore")
            parts = parts.groupby(parts.index.str.replace("tool: .*", "tools", regex=True)).sum()
            errors[path.stem] = parts.sub(true_spending(path.stem), fill_value=0) / spent.sum()
    table = pd.DataFrame(errors).T.fillna(0)
    return table.assign(misplaced=table.abs().sum(axis="columns") / 2)


def likely_causes(run: pd.DataFrame) -> "pd.Series[str]":
    """The likely cause of each break, by position, with all that the log says of causes hidden."""
    hidden = run.drop(columns=["event", "miss_reason"], errors="ignore")
    return leaks(Plan.of(Study(cb.bill(hidden))))["likely"]


def planted(fault: str, model: str, seed: int) -> pd.DataFrame:
    """Twenty turns of random sizes, with one kind of fault."""
    luck = Random(seed)
    tools, system = (cb.Block(name, luck.randint(1500, 9000)) for name in ("tools", "system"))
    when, history, prompts, times = luck.randint(8, 18), [cb.Block("task", 200)], [], [0]
    for turn in range(20):
        if fault == "clock" or (fault, turn) == ("system rebuilt once", when):
            system = cb.Block(f"system {turn}", system.tokens)
        elif (fault, turn) == ("tools changed once", when):
            tools = cb.Block("other tools", tools.tokens + 300)
        elif (fault, turn) == ("message edited", when):
            place = luck.randrange(when - 2)
            history[place] = cb.Block("edited", history[place].tokens)
        elif (fault, turn) == ("summary", when):
            history = [history[0], cb.Block("summary", 1500)]
        elif fault == "window" and turn >= when:
            del history[1]
        marks = [0, 1, -1]
        prompts.append(cb.Prompt([tools, system, *history], marks, output=200))
        history.append(cb.Block(f"turn {turn}", luck.randint(300, 4000)))
        times.append(times[-1] + (4000 if (fault, turn + 1) == ("pause", when) else 20))
    misses = 0.15 * (fault == "random misses")
    return cb.simulate(prompts, model, times[:-1], miss_rate=misses, seed=seed)


def cause_agreement(seeds: int = 20) -> pd.DataFrame:
    """How many breaks get the true cause, no cause, and a wrong one."""
    cases: list[tuple[str, str, str, str | None]] = []
    for truth, names in RECORDED.items():
        for name in names:
            found = likely_causes(cb.bill(cb.recorded_run(name), price=PRICE))
            cases += [("recordings", truth, truth, likely) for likely in found]
    for model in ("claude-sonnet-5", "gpt-5.2"):
        for fault, truth in PLANTED.items():
            if fault == "random misses" and model.startswith("claude"):
                continue  # its cache promises a hit
            runs = pd.concat(planted(fault, model, n).assign(thread=n) for n in range(seeds))
            cases += [(model, fault, truth, likely) for likely in likely_causes(runs)]
    for name in cb.sessions().index:
        run = cb.session(name).reset_index(drop=True)
        told = run.get("miss_reason", pd.Series()).isin(["system_changed", "tools_changed"])
        found = likely_causes(run).replace(RESUMED, START)
        cases += [
            ("Claude Code's reasons", "all", START, found.get(row)) for row in told.index[told]
        ]
    table = pd.DataFrame(cases, columns=["source", "fault", "truth", "likely"])
    right, silent = table["truth"] == table["likely"], table["likely"] == "unknown"
    verdicts = pd.DataFrame({"right": right, "unknown": silent, "wrong": ~right & ~silent})
    return verdicts.groupby([table["source"], table["fault"]], sort=False).sum()


def unexplained(runs: list[pd.DataFrame]) -> "pd.Series[float]":
    """Shares of the breaks' dollars."""
    breaks = pd.concat(cb.find_breaks(run) for run in runs)
    no_cause, pattern = breaks["cause"] == "unknown", breaks["pattern"]
    kinds = {
        "no cause": no_cause,
        "no cause, and a pattern of only the fall": no_cause & ~pattern.str.contains(", "),
        "no cause and no pattern": no_cause & pattern.isna(),
    }
    dollars = breaks["extra_cost"]
    return pd.Series({kind: dollars[rows].sum() / dollars.sum() for kind, rows in kinds.items()})


if __name__ == "__main__":
    print(attribution_errors().round(3).to_string(), cause_agreement().to_string(), sep="\n\n")
    for folder in sys.argv[1:]:
        print(unexplained([cb.read_logs(Path(folder, name)) for name in SOURCES]).round(4))
