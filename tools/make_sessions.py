"""Write data/sessions: the figures of published agent logs, with no text, paths or ids.

Usage: python -m tools.make_sessions FOLDER, where FOLDER holds the logs under the names below.
"""

import sys
from pathlib import Path

import pandas as pd

from cachebill.billing import bill
from cachebill.datasets.sessions import FOLDER
from cachebill.logs.omissions import left_out
from cachebill.logs.reading import read_logs
from tools.public_logs import AGENTS, SOURCES

SESSIONS = {
    "evening": ("pi/large-session.jsonl", "An evening's work that often reads nothing"),
    "long-context": ("pi/before-compaction.jsonl", "Long prompts and two compactions"),
    "automatic-cache": ("pi/v3-openai-compaction.jsonl", "A cache with no write premium"),
    "big-head": ("claude-code/compaction.jsonl", "A large start of the prompt, and a compaction"),
    "pauses": ("claude-code/idle-gaps.jsonl", "Pauses that outlast a one-hour cache"),
    "subagents": ("claude-code/subagents", "A main thread and six sub-agents"),
    "resumed": ("claude-code/resumed", "A session that is continued later"),
    "model-switch": ("claude-code/v1-model-switch.jsonl", "Switches between two models"),
    "fork": ("codex/fork", "A thread and its fork, with writes unreported"),
    "copilot": ("opencode/v1.14-reasoning-apart.json", "A short task through GitHub Copilot"),
    "kimi": ("opencode/v1.3-logged-cost.json", "Four requests to Moonshot"),
    "gemini": ("gemini-cli/single-document.json", "One minute on Gemini's implicit cache"),
}
# Each repository's copyright line, and the commit that its log was taken from.
CREDITS = {
    "badlogic/pi-mono": ("2025 Mario Zechner", "83378aad7e74"),
    "ingo-eichhorst/Irrlicht": ("2025 Ingo Eichhorst", "344d00e3a841"),
    "entireio/cli": ("2026 Entire Inc.", "394f81fab87f"),
    "entireio/git-sync": ("2026 Entire Inc.", "8e24a4e9214e"),
    "entireio/skills": ("2026 Entire", "8470f7e25c1c"),
    "handgemacht-ai/claude-code-log": ("2025 Daniel Demmel", "13161950a8af"),
    "eitatech/gatomia-vscode": ("2025 atman-33", "9ed6cc87c8b5"),
    "nivalis-studio/biome-config": ("2025 Nivalis", "7b30e92b624e"),
}
# Named one by one, so that a column which a reader gains later is never published unseen.
ALWAYS = ["request", "time", "thread", "model", "uncached", "write", "read", "output"]
WHERE_USED = [
    *("provider", "source", "write_long", "reasoning", "searches", "blocks", "service_tier"),
    *("speed", "geo", "reported_cost", "follows", "event", "miss_reason", "resumed", "arrived"),
    *("sequence", "doubt", "left_out"),
]


def figures_of(name: str, run: pd.DataFrame) -> pd.DataFrame:
    """The run with numbers for its request ids, and the session's name for its thread ids."""
    numbers = {old: n for n, old in enumerate(run["request"].unique(), 1)}
    threads = {old: f"{name}-{n}" for n, old in enumerate(run["thread"].unique(), 1)}
    reasons = "; ".join(left_out(run)["reason"].unique())
    run = run.assign(
        left_out=f"Left out: {reasons}." if reasons else None,  # its own text names a file
        request=run["request"].map(lambda old: f"{name}:{numbers[old]}"),
        follows=run["follows"].map(lambda old: f"{name}:{numbers[old]}", na_action="ignore"),
        thread=run["thread"].map(threads) if len(threads) > 1 else name,
    )
    used = [column for column in WHERE_USED if column in run and run[column].dropna().any()]
    return run[ALWAYS + used]


def tables(folder: Path) -> dict[str, str]:
    """The text of each file of data/sessions, by its name."""
    files, index = {}, []
    for name, (log, shows) in SESSIONS.items():
        run = figures_of(name, read_logs(folder / log))
        files[f"{name}.csv"] = run
        holder, commit = CREDITS[SOURCES[log]]
        index.append(
            {
                "name": name,
                "shows": shows,
                "agent": AGENTS[log.split("/")[0]],
                "model": run["model"].mode()[0],
                "date": run["time"].min().date(),
                "requests": len(run),
                "cost": round(bill(run)["cost"].sum(skipna=False), 2),
                "source": f"https://github.com/{SOURCES[log]}",
                "commit": commit,
                "licence": f"MIT, copyright {holder}",
            }
        )
    files["index.csv"] = pd.DataFrame(index)
    return {name: table.to_csv(index=False, lineterminator="\n") for name, table in files.items()}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for file, text in tables(Path(sys.argv[1])).items():
        (FOLDER / file).write_bytes(text.encode())
