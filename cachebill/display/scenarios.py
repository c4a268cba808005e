"""The runs that the bill explorer offers, and the events that it can insert into them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from cachebill.breaks import find_breaks
from cachebill.cache import simulate
from cachebill.datasets.recordings import recorded_run, recording
from cachebill.prompts.workload import conversation
from cachebill.providers.cache_rules import rules_of
from cachebill.runs import counts, make_run, prompts

RECORDED = ("short", "long", "output-heavy", "memory-frozen", "memory-rebuilt", "compaction")
SIMULATED = "50-turn task"
EVENTS = {
    "none": "",
    "timestamp in the system prompt": "timestamp",
    "system rebuild": "rebuild",
    "idle gap of 45 minutes": "idle gap",
    "compaction to a tenth": "compaction",
}
IDLE_SECONDS = 45 * 60
SUMMARY_SHARE = 0.1


class Scenario(NamedTuple):
    run: pd.DataFrame
    notes: dict[int, str]  # by turn
    tools: int  # tokens
    system: int


@cache
def scenario(name: str, model: str) -> Scenario:
    if name == SIMULATED:
        task = conversation()
        tools, system = task[0].blocks
        return Scenario(simulate(task, model, minimum=0), {}, tools.tokens, system.tokens)
    return _recorded(name)


@cache
def _recorded(name: str) -> Scenario:
    run, parts = recorded_run(name), recording(name)["steps"][0]["parts"]
    # Any priced model will do: looking the local one up would only load the price library.
    notes = {turn: run["event"][turn] for turn in find_breaks(run, model="claude-sonnet-5").index}
    return Scenario(run, notes, parts[0]["tokens"], parts[1]["tokens"])


def with_event(base: Scenario, event: str, turn: int, model: str, long: bool) -> Scenario:
    """An event caps what a request can read at the part of the prefix that survives it."""
    prompt, read, output = prompts(base.run), *(counts(base.run, n) for n in ("read", "output"))
    rules, at, notes = rules_of(model), turn - 1, dict(base.notes)
    survives, changed = np.full(len(prompt), np.inf), base.run["inferred"].to_numpy(copy=True)
    if event == "timestamp":
        survives[at:] = base.tools
    elif event == "rebuild":
        survives[at] = base.tools
    elif event == "idle gap":
        lifetime = rules.long_lifetime if long else rules.lifetime
        survives[at] = np.inf if (lifetime or 0) > IDLE_SECONDS else 0
    elif event == "compaction":
        head = base.tools + base.system
        history = min(prompt[at - 1 : at + 1]) - head
        summary = round(history * SUMMARY_SHARE)
        # The history stays shorter until the run compacts by itself.
        shrinks = np.flatnonzero(np.diff(prompt[at:]) < 0)
        shorter = slice(at, at + 1 + shrinks[0] if len(shrinks) else None)
        prompt, read = prompt.copy(), read.copy()
        prompt[shorter] -= history - summary
        read[shorter] = np.maximum(
            read[shorter] - (history - summary), np.fmin(read[shorter], head)
        )
        survives[at], changed[shorter] = head, True
        # The call that writes the summary is a request of its own.
        prompt, read = (np.insert(column, at, head + history) for column in (prompt, read))
        output, changed = np.insert(output, at, summary), np.insert(changed, at, True)
        survives = np.insert(survives, at, np.inf)
        notes = {old + (old >= turn): note for old, note in notes.items()}
    if event:
        notes[turn] = f"inserted {event}"
    lost = survives < read
    read = np.where(lost, np.fmin(survives, read) // rules.block * rules.block, read)
    run = make_run(uncached=prompt - read, read=read, output=output, inferred=changed | lost)
    return base._replace(run=run.set_axis(pd.RangeIndex(1, len(run) + 1, name="turn")), notes=notes)
