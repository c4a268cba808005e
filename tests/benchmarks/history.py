"""Write an invented Claude Code history of any size, and know its true totals.

As in real logs, most bytes are tool results, each saved twice; a reply has a line for each block;
some results quote a log; some calls start a sub-agent; and some sessions replay an earlier one.
"""

import json
import random
import uuid
from collections import Counter
from datetime import UTC, datetime, timedelta

CODE = 'def return self if for in None row total = + ( ): { } "name" path\\to items[0] # é'
MODELS = ("claude-opus-4-5", "claude-sonnet-4-5")
USAGE_NAMES = {
    "uncached": "input_tokens",
    "write": "cache_creation_input_tokens",
    "read": "cache_read_input_tokens",
    "output": "output_tokens",
}
encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode


class History:
    def __init__(self, folder, seed=1):
        self.folder, self.random, self.size, self.truth = folder, random.Random(seed), 0, Counter()
        self.now = datetime(2026, 12, 1, tzinfo=UTC)
        words = CODE.split()
        self.code = "\n".join(" ".join(self.random.choices(words, k=10)) for _ in range(5000))

    def name(self):
        return str(uuid.UUID(int=self.random.getrandbits(128)))

    def text(self, median):
        length = min(int(self.random.lognormvariate(0, 1) * median) + 1, 30_000)
        start = self.random.randrange(len(self.code) - length)
        return self.code[start : start + length]

    def line(self, head, kind, message, **rest):
        self.now += timedelta(seconds=self.random.uniform(0.5, 8))
        stamp = self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        start = {"parentUuid": self.name(), "isSidechain": "agentId" in head, "type": kind}
        end = {"cwd": "/src/shop", **head, "version": "2.1.358", "gitBranch": "main"}
        middle = {"message": message, "uuid": self.name(), "timestamp": stamp, **rest}
        return encode(start | middle | end) + "\n"

    def thread(self, head, requests):
        """A conversation's lines, and the usage of its last request."""
        lines, model, cached, prompt = [], self.random.choice(MODELS), 0, 16_000
        for turn in range(requests):
            if turn % 9 == 0:
                lines.append(self.line(head, "user", {"role": "user", "content": self.text(150)}))
            read = cached if self.random.random() > 0.03 else 0
            counts = {"uncached": 3, "write": prompt - read, "read": read}
            counts["output"] = self.random.randint(40, 900)
            self.truth.update(counts, requests=1)
            usage = {USAGE_NAMES[name]: count for name, count in counts.items()}
            usage["cache_creation"] = {"ephemeral_1h_input_tokens": counts["write"]}
            call = {"type": "tool_use", "id": f"toolu_{self.name()}", "name": "Bash"}
            blocks = [
                {"type": "thinking", "thinking": self.text(250), "signature": self.name() * 6},
                {"type": "text", "text": self.text(100)},
                call | {"input": {"command": self.text(80)}},
            ]
            reply = {"model": model, "id": f"msg_{self.name()}", "role": "assistant"}
            request = f"req_{self.name()}"
            for block in blocks[self.random.randrange(3) :]:
                message = reply | {"content": [block], "stop_reason": "tool_use", "usage": usage}
                lines.append(self.line(head, "assistant", message, requestId=request))
            result = self.text(4200) + (lines[-1] if self.random.random() < 0.05 else "")
            lines.append(self.tool_result(head, call["id"], result))
            cached, prompt = prompt, min(prompt + counts["output"] + len(result) // 4, 190_000)
        return lines, usage

    def tool_result(self, head, call, text):
        copy = {"stdout": text, "stderr": ""}
        if "agentId" not in head and self.random.random() < 0.025:
            agent = self.name()[:8]
            lines, usage = self.thread(head | {"agentId": agent}, self.random.randint(2, 16))
            self.save(f"{head['sessionId']}/subagents/agent-{agent}", lines)
            copy = {"agentId": agent, "usage": usage}
        block = {"tool_use_id": call, "type": "tool_result", "content": text}
        return self.line(head, "user", {"role": "user", "content": [block]}, toolUseResult=copy)

    def save(self, name, lines):
        path = self.folder / "projects" / "-src-shop" / f"{name}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        self.size += path.write_bytes("".join(lines).encode())

    def write(self, megabytes):
        lines, before = [], ""
        while self.size < megabytes * 1e6:
            session = self.name()
            resumed = self.random.random() < 0.1
            lines = [line.replace(before, session) for line in lines] if resumed else []
            lines += self.thread({"sessionId": session}, self.random.randint(5, 170))[0]
            self.save(before := session, lines)
        return dict(self.truth)
