"""One run for each way of breaking a prefix, all on the same script."""

import json
from collections.abc import Callable
from datetime import UTC, datetime

from .agent import HEAD, Agent, Run, user
from .runs import compact
from .task import PREFIX, SYSTEM
from .workspace import ALL_TOOLS

Change = Callable[[Agent], str | None]

BREAK_TURN = 6  # late enough to lose over 1,024 tokens, with one turn left to show the recovery
WINDOW = 3  # exchanges


def clock() -> str:
    return f"Current time: {datetime.now(UTC).isoformat(timespec='milliseconds')}"


def state(agent: Agent) -> str:
    calls = [c["function"] for message in agent.messages for c in message.get("tool_calls", [])]
    return f"Files read so far: {sum(call['name'] == 'read_file' for call in calls)}"


def timestamp(agent: Agent) -> str:
    agent.messages[0]["content"] = f"{clock()}\n{SYSTEM}"
    return "timestamp"


def state_in_system(agent: Agent) -> str | None:
    before = agent.messages[0]["content"]
    agent.messages[0]["content"] = f"{SYSTEM}\n{state(agent)}"
    return "state change" if agent.turn > 1 and agent.messages[0]["content"] != before else None


def window(agent: Agent) -> str | None:
    if len(agent.messages) <= HEAD + 2 * WINDOW:
        return None
    del agent.messages[HEAD : -2 * WINDOW]
    return "window slides"


def trim(agent: Agent) -> str:
    result = next(message for message in agent.messages if message["role"] == "tool")
    result["content"] = result["content"].strip()
    return "whitespace trimmed"


def insert(agent: Agent) -> str:
    agent.messages.insert(HEAD, user("Reminder: run the tests before you finish."))
    return "insertion"


def mutate(agent: Agent) -> str:
    def review_node(graph_state: dict[str, list[dict[str, str]]]) -> None:
        messages = list(graph_state["messages"])  # copies the list, but shares the messages
        messages[HEAD - 1]["content"] += " Review the change for style as well."

    review_node({"messages": agent.messages})
    return "shared message mutated"


def sort_tools(agent: Agent) -> str:
    agent.tools.sort(key=lambda tool: tool["function"]["name"])
    return "tools reordered"


def sort_keys(agent: Agent) -> str:
    for message in agent.messages:
        for call in message.get("tool_calls", []):
            arguments = json.loads(call["function"]["arguments"])
            call["function"]["arguments"] = json.dumps(arguments, sort_keys=True)
    return "keys reordered"


def append_state(agent: Agent) -> str:
    agent.messages.append(user(f"{clock()}\n{state(agent)}"))
    return "state appended"


def once(change: Change) -> Change:
    return lambda agent: change(agent) if agent.turn == BREAK_TURN else None


CHANGES: dict[str, tuple[str, str, Change]] = {
    "intact": ("Intact prefix", "The control: messages are only appended.", lambda agent: None),
    "timestamp": ("Timestamp", "The system prompt opens with the current time.", timestamp),
    "state": ("Changing state", "The system prompt counts the files read.", state_in_system),
    "summary": ("Summary", "The model's summary replaces the history.", once(compact)),
    "window": ("Sliding window", f"Only the last {WINDOW} exchanges are kept.", window),
    "edit": ("Trimmed whitespace", "The first tool result loses its last newline.", once(trim)),
    "insertion": ("Insertion", "A reminder is inserted after the task.", once(insert)),
    "mutation": ("Mutated message", "A graph node edits the shared task in place.", once(mutate)),
    "tool-order": ("Reordered tools", "The tools come back sorted by name.", once(sort_tools)),
    "key-order": ("Reordered keys", "An old call's arguments come back sorted.", once(sort_keys)),
    "fixed": ("State appended last", "The clock and state are appended and kept.", append_state),
}

PREFIX_RUNS = {
    f"prefix-{name}": Run(title, description, PREFIX, change, ALL_TOOLS, reply_tokens=16)
    for name, (title, description, change) in CHANGES.items()
}
