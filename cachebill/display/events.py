"""What the explorer can insert into a run. The simulator says what the cache makes of it."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cachebill.cache import simulate
from cachebill.display.scenarios import Scenario
from cachebill.prompts.workload import Block, Prompt
from cachebill.runs import prompts

EVENTS = {
    "none": "",
    "timestamp in the system prompt": "timestamp",
    "system rebuild": "rebuild",
    "idle gap of 45 minutes": "idle gap",
    "compaction to a tenth": "compaction",
}
NEED_THE_HEAD = ["timestamp", "rebuild", "compaction"]
IDLE_SECONDS = 45 * 60
SUMMARY_SHARE = 0.1
_INPUT = ["uncached", "write", "write_long", "read"]


class Resend(NamedTuple):
    """A request that the event touches."""

    turn: int
    prompt: int  # its tokens
    cached: int  # how many of them it would have found in the cache


def with_event(
    base: Scenario, run: pd.DataFrame, event: str, turn: int, model: str | None, **rules: Any
) -> tuple[pd.DataFrame, dict[int, str]]:
    """`run`, which is `base` as `model` bills it, with the event; and a label for each break."""
    notes, size = dict(base.breaks), pd.Series(prompts(run), run.index).fillna(0).astype(int)
    if not event:
        return run, notes
    if event == "compaction":
        run, resent = _compacted(base, run, size, turn)
        notes = {old + (old >= turn): note for old, note in notes.items()}
    else:
        later = run.loc[turn:]
        # Every conversation that had begun sits out the pause.
        waiting = ~later["thread"].duplicated() & later["thread"].isin(run["thread"].loc[:turn])
        touched = {"timestamp": later, "rebuild": later[:1], "idle gap": later[waiting]}[event]
        reads = touched["read"].fillna(0)
        resent = [Resend(n, size[n], read) for n, read in reads[reads > 0].items()]  # type: ignore[arg-type, call-overload]
    notes[turn] = f"inserted {event}\n{notes.get(turn, '')}".strip()
    if not resent:
        return run, notes

    after = _resend(resent, run, base.head or (0, 0), event, model, rules)
    if event != "compaction":  # a request that reads as much as before keeps its own counts
        after = after[after["read"] < run["read"][after.index]]
    run = run.copy()
    run.loc[after.index, _INPUT] = after[_INPUT]
    run.loc[after.index, run.columns.intersection(["audio_input", "audio_read"])] = 0
    run.loc[after.index, "inferred"] = True
    return run, notes


def _compacted(
    base: Scenario, run: pd.DataFrame, size: "pd.Series[int]", turn: int
) -> tuple[pd.DataFrame, list[Resend]]:
    """The call that writes the summary becomes turn `turn`, and the prompts after it shrink."""
    head, whole = sum(base.head or ()), min(size[turn - 1], size[turn])
    summary = round((whole - head) * SUMMARY_SHARE)
    dropped = whole - head - summary
    resent = [Resend(turn, whole, whole), Resend(turn + 1, size[turn] - dropped, head)]
    for old in range(turn + 1, len(run) + 1):
        if size[old] < size[old - 1]:  # the run compacts by itself here
            break
        cached = min(run["read"][old], head) if old in base.breaks else resent[-1].prompt
        resent.append(Resend(old + 1, size[old] - dropped, cached))
    run = run.loc[np.insert(run.index, turn - 1, turn)]
    run = run.set_axis(pd.RangeIndex(1, len(run) + 1, name="turn"))
    run.loc[turn, "output"] = summary
    return run, resent


def _resend(
    resent: list[Resend],
    run: pd.DataFrame,
    head: tuple[int, int],
    event: str,
    model: str | None,
    rules: dict[str, Any],
) -> pd.DataFrame:
    """Fill a cache with what each request would have read, and then send it as the event has it."""
    # The cache lasts as long as the thread's latest write asked for.
    asked = (run["write_long"] > 0).astype(float).where((run["write"] > 0).fillna(False))
    long = asked.groupby(run["thread"], dropna=False).ffill() == 1
    system = "another system" if event in ("timestamp", "rebuild") else "system"
    fills, requests = [], []
    for turn, prompt, cached in resent:
        sizes = np.diff(np.minimum([0, head[0], sum(head), cached], cached)).tolist()
        options = {"key": str(turn), "model": model or run["model"][turn], "long": bool(long[turn])}
        fills.append(_marked(["tools", "system", "history"], sizes, options))
        names = ["tools", system, "history", "new"]
        requests.append(_marked(names, [*sizes, prompt - cached], options))
    wait = IDLE_SECONDS if event == "idle gap" else 1
    times = [0] * len(fills) + [wait] * len(requests)
    sent = simulate(fills + requests, fills[0].model, times, **rules)
    return sent[len(fills) :].set_axis([one.turn for one in resent])


def _marked(names: list[str], sizes: list[int], options: dict[str, Any]) -> Prompt:
    blocks = [Block(name, size) for name, size in zip(names, sizes, strict=True)]
    return Prompt(blocks, marks=range(len(blocks)), **options)
