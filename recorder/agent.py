"""The agent loop: the model writes each reply, and a script picks what follows it."""

import json
import secrets
import tempfile
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

from .server import Json, Server
from .task import INSTRUCTIONS, SYSTEM, TASK, Move
from .workspace import BASIC_TOOLS, Workspace, definition

HEAD = 3  # the system prompt, the project instructions and the task open every conversation


@dataclass(frozen=True)
class Run:
    title: str
    description: str
    script: Sequence[Move]
    # Called before each turn's request. It may change the context, and returns a label if it did.
    before: Callable[["Agent"], str | None] = lambda agent: None
    tools: Sequence[str] = BASIC_TOOLS
    task: str = TASK
    reply_tokens: int = 32


def user(text: str) -> Json:
    return {"role": "user", "content": text}


def kind(message: Json) -> str:
    if message["content"].startswith(INSTRUCTIONS):
        return "instructions"
    return "tool result" if message["role"] == "tool" else str(message["role"])


class Agent:
    def __init__(self, run: Run, server: Server, workspace: Workspace) -> None:
        self.run, self.server, self.workspace = run, server, workspace
        self.tools = [definition(name) for name in run.tools]
        self.messages: list[Json] = [
            {"role": "system", "content": SYSTEM},
            user(INSTRUCTIONS),
            user(run.task),
        ]
        self.steps: list[Json] = []
        self.turn = 1

    def ask(self, event: str | None, reply_tokens: int) -> str:
        """Send the context as it stands, record the step and return the reply."""
        request: Json = {
            "model": self.server.model,
            "tools": deepcopy(self.tools),
            "messages": deepcopy(self.messages),
            "tool_choice": "none",  # the script picks the calls
            "max_completion_tokens": reply_tokens,
        }
        step = self.server.complete(request)
        counts = self.server.count_parts(request, step["response"]["usage"]["prompt_tokens"])
        parts = None
        if counts:
            kinds = ["tools", *map(kind, self.messages)]
            parts = [{"kind": k, "tokens": n} for k, n in zip(kinds, counts, strict=True)]
        self.steps.append({"event": event, **step, "parts": parts})
        return str(step["reply"])

    def follow(self, reply: str, move: Move) -> None:
        """Append the reply and the script's next move."""
        assistant: Json = {"role": "assistant", "content": reply}
        if isinstance(move, str):
            self.messages += [assistant, user(move)]
            return
        call_id = f"call{self.turn:05}"
        function = {"name": move.tool, "arguments": json.dumps(move.arguments)}
        assistant["tool_calls"] = [{"id": call_id, "type": "function", "function": function}]
        result = getattr(self.workspace, move.tool)(**move.arguments)
        self.messages += [assistant, {"role": "tool", "tool_call_id": call_id, "content": result}]


def play(run: Run, server: Server) -> list[Json]:
    """Play a run from a cold cache, and return its steps."""
    with tempfile.TemporaryDirectory() as folder:
        agent = Agent(run, server, Workspace(Path(folder) / "repository"))
        if not server.forget():
            # A cache that cannot be emptied is made cold by a prompt that it has never seen.
            first = agent.tools[0]["function"]
            first["description"] = f"[{secrets.token_hex(4)}] {first['description']}"
        for move in run.script:
            agent.follow(agent.ask(run.before(agent), run.reply_tokens), move)
            agent.turn += 1
        agent.ask(run.before(agent), run.reply_tokens)
        return agent.steps
