"""Write the two simulated weeks of data/sample-logs, in Claude Code's format."""

import json
import random
import sys
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parents[1] / "data" / "sample-logs" / "projects"
MONDAYS = (datetime(2026, 12, 7), datetime(2026, 12, 14))
SONNET, OPUS, HAIKU = "claude-sonnet-5", "claude-opus-5-5", "claude-haiku-4-5"
PROXIED = "claude-sonnet-4-5"  # behind a proxy that strips the cache markers
TOOLS, SYSTEM, SUMMARY, COMPACT_AT = 9_000, 7_000, 5_000, 150_000  # tokens
LIFETIME, HAIKU_MINIMUM = timedelta(minutes=5), 4_096

# Each week does the same kinds of work: (name, day, hour, user turns, what happens half-way).
WEEK = (
    ("login-bug", 0, 9, 10, None),
    ("code-review", 0, 14, 7, "paste"),
    ("migration", 1, 9, 18, None),
    ("release-notes", 1, 15, 1, "proxy"),
    ("flaky-tests", 2, 9, 10, "tools"),
    ("api-docs", 2, 14, 8, None),
    ("search-feature", 3, 9, 13, "miss"),
    ("slow-query", 3, 14, 7, "switch"),
    ("refactor", 4, 9, 12, None),
    ("upgrade", 4, 14, 10, None),
)
# Week two differs twice over: Opus is the default, and a plug-in puts the time of each user turn
# into the system prompt.
PROJECTS = {"shop": (0, 3), "billing": (1, 4), "docs-site": (2,)}  # by the day of the week
# The larger a result is within its range, the later its tool in this list.
TOOL_NAMES = ("Edit", "Grep", "Grep", "Bash", "Bash", "Read", "Read", "Read")


def filler(tokens: int) -> str:
    """One byte a token, a quarter of what real text takes, keeps the files small."""
    return "." * tokens


@dataclass
class Thread:
    rng: random.Random
    head: dict[str, Any]
    model: str
    now: datetime
    prompt: int = TOOLS + SYSTEM
    cached: int = 0
    used: datetime = datetime.min
    lines: list[dict[str, Any]] = field(default_factory=list)

    def draw(self, low: int, high: int) -> int:
        # Only random() is promised to repeat in every version of Python.
        return low + int(self.rng.random() * (high - low + 1))

    def log(self, kind: str, **body: Any) -> None:
        self.now += timedelta(seconds=self.draw(2, 20))
        self.lines.append({"type": kind, **self.head, "timestamp": f"{self.now:%FT%T}Z", **body})

    def user(self, tokens: int, content: list[dict[str, Any]]) -> None:
        self.prompt += tokens
        self.log("user", message={"role": "user", "content": content})

    def say(self, tokens: int, blocks: int = 1) -> None:
        self.user(tokens, [{"type": "text", "text": filler(tokens // blocks)}] * blocks)

    def request(self, last: dict[str, str], miss_reason: str | None = None) -> None:
        read = self.cached if self.now - self.used < LIFETIME else 0
        off = self.model == PROXIED or (self.model == HAIKU and self.prompt < HAIKU_MINIMUM)
        write = 0 if off else self.prompt - read
        output = self.draw(80, 200 if self.model == HAIKU else 600)
        usage = {
            "input_tokens": self.prompt if off else self.draw(1, 9),
            "cache_creation_input_tokens": write,
            "cache_read_input_tokens": read,
        }
        name = f"msg_simulated_{self.draw(0, 2**40):011x}"
        message: dict[str, Any] = {"id": name, "model": self.model, "role": "assistant"}
        if miss_reason:
            message["diagnostics"] = {"cache_miss_reason": {"type": miss_reason}}
        # As in a real log, each block has a line, and only the last has the full output count.
        for block, so_far in [({"type": "thinking"}, 3), (last, output)][self.draw(0, 3) > 0 :]:
            body = {"content": [block], "usage": usage | {"output_tokens": so_far}}
            self.log("assistant", message=message | body)
        self.cached, self.used, self.prompt = read + write, self.now, self.prompt + output

    def turn(self, tool_calls: int, result: tuple[int, int], miss_reason: str | None) -> None:
        for _ in range(tool_calls):
            call = {"type": "tool_use", "id": f"toolu_{len(self.lines)}"}
            self.request(call, miss_reason)
            (low, high), tokens = result, self.draw(*result)
            call["name"] = TOOL_NAMES[(tokens - low) * len(TOOL_NAMES) // (high - low + 1)]
            block = {"tool_use_id": call["id"], "type": "tool_result", "content": filler(tokens)}
            self.user(tokens, [block])
            miss_reason = None
        self.request({"type": "text"})

    def text(self) -> str:
        return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in self.lines)


def session(name: str, start: datetime, turns: int, twist: str | None) -> dict[str, str]:
    """The files of one session: its own, and its sub-agents'."""
    default = SONNET if start < MONDAYS[1] else OPUS
    head = {"sessionId": name, "isSidechain": False, "version": "simulated"}
    head["cwd"] = next(f"/src/{one}" for one, days in PROJECTS.items() if start.weekday() in days)
    main = Thread(random.Random(name), head, PROXIED if twist == "proxy" else default, start)
    files = {}
    for turn in range(turns):
        event, reason = twist if turn == turns // 2 else None, None
        away = turn % 8 == 7 and turns > 10
        main.now += timedelta(seconds=main.draw(420, 2400) if away else main.draw(20, 150))
        if main.prompt > COMPACT_AT:
            main.log("system", subtype="compact_boundary")
            summary = {"role": "user", "content": filler(SUMMARY)}
            stamp = {"timestamp": main.lines[-1]["timestamp"], "isCompactSummary": True}
            main.lines.append({"type": "user", **head, **stamp, "message": summary})
            main.prompt, main.cached = TOOLS + SYSTEM + SUMMARY, TOOLS + SYSTEM
        elif event == "switch":
            main.model, main.cached = OPUS if default == SONNET else SONNET, 0
        elif event in ("miss", "tools"):
            main.cached, reason = 0, "tools_changed" if event == "tools" else None
        elif event == "paste":  # more blocks than the lookback reaches over
            main.say(6_000, blocks=25)
            main.cached = TOOLS + SYSTEM
        elif start >= MONDAYS[1] and turn and main.model != PROXIED:
            main.cached, reason = TOOLS, "system_changed"
        main.say(main.draw(40, 400))
        main.turn(main.draw(2, 6), (300, 4_200), reason)
        if turn == 3:
            # A short look-up on Haiku, too small to cache, or a longer search on Sonnet.
            small = start.hour > 12
            own = head | {"isSidechain": True, "agentId": "look-up" if small else "search"}
            model, prompt = (HAIKU, 1_500) if small else (SONNET, 6_000)
            child = Thread(main.rng, own, model, main.now, prompt)
            child.say(200)
            child.turn(2 if small else 6, (200, 600) if small else (1_000, 5_000), None)
            files[f"{name}/subagents/agent-{own['agentId']}.jsonl"] = child.text()
    return files | {f"{name}.jsonl": main.text()}


def sample() -> dict[str, str]:
    """Each file's text, by its path."""
    files: dict[str, str] = {}
    for monday in MONDAYS:
        for task, day, hour, turns, twist in WEEK:
            start = monday + timedelta(days=day, hours=hour)
            files |= session(f"dec{start:%d}-{task}", start, turns, twist)
    # The last session is still being written.
    files[list(files)[-1]] += '{"type":"assistant","sessionId":"dec18-upg'
    return {f"simulated/{name}": text for name, text in files.items()}


if __name__ == "__main__":
    for relative, content in sample().items():
        path = Path(sys.argv[1] if sys.argv[1:] else FOLDER) / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode())
