"""The six main runs."""

from . import task
from .agent import HEAD, Agent, Run, user
from .workspace import ALL_TOOLS

COMPACT_AT = 2800  # prompt tokens
SUMMARY_TOKENS = 120


def compact(agent: Agent) -> str:
    """Ask the model for a summary, and put it in the history's place."""
    agent.messages.append(user(task.SUMMARISE))
    summary = agent.ask("summary call", SUMMARY_TOKENS)
    # The newest exchange stays, because the next reply has to answer it.
    agent.messages[HEAD:] = [
        user(f"Summary of the work so far:\n{summary}"),
        *agent.messages[-3:-1],
    ]
    return "compaction"


def compact_when_full(agent: Agent) -> str | None:
    full = agent.steps and agent.steps[-1]["response"]["usage"]["prompt_tokens"] > COMPACT_AT
    return compact(agent) if full else None


def keep_system(agent: Agent) -> str | None:
    calls = agent.messages[-2].get("tool_calls", [])
    return "memory write" if any(c["function"]["name"] == "remember" for c in calls) else None


def rebuild_system(agent: Agent) -> str | None:
    if not keep_system(agent):
        return None
    agent.messages[0]["content"] = f"{task.SYSTEM}\n\nMemory:\n{agent.workspace.recall()}"
    return "system rebuild"


MAIN_RUNS = {
    "short": Run(
        "Short, append-only",
        "One bug is found and fixed. The prompts start under 1,024 tokens and stay under 4,096.",
        task.SHORT,
    ),
    "long": Run(
        "Long, append-only",
        "Four bugs are fixed in one conversation, which nearly fills an 8,192-token context.",
        task.LONG,
    ),
    "output-heavy": Run(
        "Output-heavy",
        "The model reads one file and writes four long test modules for it.",
        task.WRITING,
        tools=("read_file",),
        task=task.WRITING_TASK,
        reply_tokens=1200,
    ),
    "memory-frozen": Run(
        "Memory write, system prompt frozen",
        "The agent saves a note mid-run. The system prompt stays as it was.",
        task.MEMORY,
        keep_system,
        ALL_TOOLS,
    ),
    "memory-rebuilt": Run(
        "Memory write, system prompt rebuilt",
        "The agent saves a note mid-run, and the system prompt is rebuilt to include it.",
        task.MEMORY,
        rebuild_system,
        ALL_TOOLS,
    ),
    "compaction": Run(
        "Repeated compaction",
        f"The long run's script. After a prompt of over {COMPACT_AT:,} tokens, the model "
        "summarises the history and the summary replaces it.",
        task.LONG,
        compact_when_full,
    ),
}
