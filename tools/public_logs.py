"""Write data/public_logs.csv: one row of totals for each public log, with no ids or times.

Usage: python -m tools.public_logs FOLDER, where FOLDER holds the logs under the names below.
"""

import sys
from pathlib import Path

import pandas as pd

from cachebill.billing import bill, totals
from cachebill.breaks import find_breaks
from cachebill.logs.reading import read_logs

TABLE = Path(__file__).resolve().parents[1] / "data" / "public_logs.csv"
AGENTS = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "pi": "Pi",
    "opencode": "OpenCode",
    "gemini-cli": "Gemini CLI",
}
# Each log's GitHub repository. All are under the MIT licence.
SOURCES = {
    "claude-code/v1-model-switch.jsonl": "handgemacht-ai/claude-code-log",
    "claude-code/subagents": "handgemacht-ai/claude-code-log",
    "claude-code/resumed": "entireio/skills",
    "claude-code/compaction.jsonl": "entireio/cli",
    "claude-code/idle-gaps.jsonl": "entireio/git-sync",
    "codex/fork": "entireio/git-sync",
    "codex/model-switch.jsonl": "EntityProcess/agentv",
    "codex/compaction.jsonl": "EntityProcess/agentv",
    "pi/large-session.jsonl": "badlogic/pi-mono",
    "pi/before-compaction.jsonl": "badlogic/pi-mono",
    "pi/v3-openai-compaction.jsonl": "ingo-eichhorst/Irrlicht",
    "opencode/v1.2-child-session.json": "desplega-ai/agent-swarm",
    "opencode/v1.3-logged-cost.json": "nivalis-studio/biome-config",
    "opencode/v1.14-reasoning-apart.json": "eitatech/gatomia-vscode",
    "gemini-cli/single-document.json": "entireio/cli",
    "gemini-cli/rewind.jsonl": "ingo-eichhorst/Irrlicht",
}


def row_of(folder: Path, name: str) -> dict[str, object]:
    billed = bill(read_logs(folder / name))
    breaks, priced = find_breaks(billed), billed["cost"].notna().all()
    dollars = {
        "cost": billed["cost"].sum(),
        "no_cache_cost": billed["no_cache_cost"].sum(),
        "break_cost": breaks["extra_cost"].sum(),
    }
    return {
        "agent": AGENTS[name.split("/")[0]],
        "run": Path(name).name.removesuffix(".jsonl").removesuffix(".json"),
        "model": billed["model"].mode()[0],  # the one that served most requests
        "requests": len(billed),
        **{n: billed[n].sum(min_count=1) for n in ("uncached", "write", "read", "output")},
        "hit_rate": round(totals(billed)["hit_rate"], 4),
        "breaks": len(breaks),
        # Beside whole token counts, a cost for only some of the requests would mislead.
        **{column: round(value, 4) if priced else None for column, value in dollars.items()},
        "source": f"https://github.com/{SOURCES[name]}",
        "licence": "MIT",
    }


def table_text(folder: Path) -> str:
    table = pd.DataFrame([row_of(folder, name) for name in SOURCES]).astype({"write": "Int64"})
    return table.to_csv(index=False, lineterminator="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    TABLE.write_bytes(table_text(Path(sys.argv[1])).encode())
