"""Print how well the simulator agrees with real servers, as the tables of docs/simulator.md.

python -m tools.agreement [FOLDER]   # FOLDER holds request sequences recorded from providers
"""

import argparse
import json
from pathlib import Path
from typing import Any

import pandas as pd

from cachebill.breaks import find_breaks
from cachebill.cache import simulate
from cachebill.datasets.recordings import recorded_run, recording
from cachebill.files.bundled import DATA
from cachebill.providers.cache_rules import rules_of
from cachebill.runs import prompts

APIS = ("messages", "chat", "responses")


def compare_sequence(path: Path) -> list[dict[str, Any]]:
    """A row for each request after the first: what the server read, and what was predicted."""
    sequence = json.loads(path.read_bytes())
    if sequence["api"] not in APIS:
        return []
    real = pd.DataFrame([step["expected"] for step in sequence["steps"]]).astype(float).fillna(0)
    sizes = real[["uncached", "write", "read"]].sum(axis=1)
    rules = rules_of(sequence["model"], missing_ok=True)
    bodies = [step["request"] for step in sequence["steps"]]
    style: dict[str, Any] = {} if rules else {"style": "prefix"}
    run = simulate(bodies, sequence["model"], prompt_tokens=sizes, **style)
    left = (real["read"] + real["write"]).tolist()
    rows = []
    for step in range(1, len(run)):
        read, predicted = int(real["read"].iloc[step]), int(run["read"].iloc[step])
        same_hit = (read > 0) == (predicted > 0)
        same_entry = None
        if rules and rules.api == "anthropic":
            # The entry a request leaves at its last breakpoint holds all that it read and wrote.
            same_entry = read == (left[run["read_from"].iloc[step] - 1] if predicted else 0)
        source = f"{sequence['provider']}, {sequence['api']}"
        row = {"source": source, "file": path.stem, "step": step, "read": read}
        rows.append(row | {"predicted": predicted, "same_hit": same_hit, "same_entry": same_entry})
    return rows


def compare_sequences(folder: Path) -> pd.DataFrame:
    return pd.DataFrame(
        [row for path in sorted(folder.glob("*-*.json")) for row in compare_sequence(path)]
    )


def compare_recording(name: str) -> dict[str, Any]:
    """One of the course's llama.cpp runs against a plain prefix cache."""
    real = recorded_run(name)
    bodies = [step["request"] for step in recording(name)["steps"]]
    run = simulate(bodies, "llama.cpp", prompt_tokens=prompts(real), style="prefix")
    return {
        "Run": name,
        "Real breaks": find_breaks(real).index.tolist(),
        "Predicted breaks": find_breaks(run).index.tolist(),
        "Tokens read": int(real["read"].sum()),
        "Predicted": int(run["read"].sum()),
        "Worst turn, tokens off": int((run["read"] - real["read"]).abs().max()),
    }


def summary(steps: pd.DataFrame) -> list[dict[str, Any]]:
    rows = []
    for source, group in steps.groupby("source"):
        hits = group[(group["read"] > 0) & (group["predicted"] > 0)]
        error = (hits["predicted"] / hits["read"] - 1).abs().median()
        entries = group["same_entry"].dropna()
        rows.append(
            {
                "Provider, API": source,
                "Hit or miss right": f"{group['same_hit'].sum()} of {len(group)}",
                "Entry right": f"{entries.sum()} of {len(entries)}" if len(entries) else "",
                "Median error of a hit's size": f"{error:.1%}" if len(hits) else "",
            }
        )
    return rows


def print_table(rows: list[dict[Any, Any]]) -> None:
    def cell(value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(map(str, value)) or "none"
        return f"{value:,}" if isinstance(value, int) else str(value)

    if rows:
        for line in (list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)):
            print(f"| {' | '.join(map(cell, line))} |")
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the simulator with real servers.")
    parser.add_argument("folder", nargs="?", type=Path, help="recorded request sequences")
    folder = parser.parse_args().folder
    if folder and (steps := compare_sequences(folder)).empty:
        parser.error(f"{folder} holds no request sequences.")
    print_table([compare_recording(path.stem) for path in sorted(DATA.glob("runs/*.json"))])
    if folder:
        print_table(summary(steps))
        wrong = steps[~steps["same_hit"] | steps["same_entry"].eq(False)]
        print_table(wrong[["file", "step", "read", "predicted"]].to_dict("records"))


if __name__ == "__main__":
    main()
