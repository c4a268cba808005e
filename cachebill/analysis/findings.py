"""Group a run's breaks into findings, each with its evidence and its likely cause."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cachebill.analysis.plans import Plan
from cachebill.analysis.study import Study
from cachebill.billing import bill
from cachebill.display.page import several
from cachebill.evidence.patterns import HEAD, NO_PROMISE, NOTHING, RESUME, USER, came_with
from cachebill.runs import group_numbers, seconds_of


class Advice(NamedTuple):
    lesson: int
    builder: str  # for whoever writes the requests
    user: str  # for whoever only runs a coding agent
    mends: bool = True  # whether following it turns the break into a hit, at no other cost


START, RESUMED = "changed prefix, at the start", "changed prefix, on a resume"
EDITED, CUT = "changed prefix, in the history", "history dropped"
MISSED, UNSHARED = "provider miss", "unshared head"
IDLE, OFF = "idle past the lifetime", "caching never on"
_PAUSE = "Finish or compact the work before a long pause."
_SWITCH = "Switch models between conversations, not in the middle of one."
_SHORTER = "Nothing, if enough turns follow to repay the shorter context."
_MINIMUM = "Use a model with a lower minimum length."
_UPDATE = "Update the agent, and turn off any plug-in or hook that"
ADVICE = {
    START: Advice(
        7,
        "Freeze the tools and the system prompt, and append whatever changes.",
        f"{_UPDATE} changes its prompt. Keep its tools and settings fixed during a conversation.",
    ),
    RESUMED: Advice(
        7,
        "Save the tools and the system prompt with a conversation, and reuse them on a resume.",
        "Keep the agent running between messages, or update it to one that resumes unchanged.",
    ),
    EDITED: Advice(
        7, "Append to the history, and never edit it.", f"{_UPDATE} rewrites earlier messages."
    ),
    UNSHARED: Advice(
        15,
        "Move whatever differs between conversations behind the tools and the system prompt.",
        f"{_UPDATE} puts the time or an id into its prompt.",
    ),
    "model switch": Advice(8, _SWITCH, _SWITCH),
    OFF: Advice(
        8,
        "Set breakpoints, and see that no proxy strips them.",
        "Turn on the agent's prompt caching, and see that no proxy or gateway strips it.",
    ),
    "lookback overflow": Advice(
        8,
        "Add a breakpoint where the previous request ended.",
        "Attach fewer files or pictures to one message.",
    ),
    IDLE: Advice(8, _PAUSE, _PAUSE, False),
    "compaction": Advice(9, _SHORTER, _SHORTER, False),
    CUT: Advice(
        9,
        "Drop history rarely and in large steps, not on every turn.",
        "Little: the agent or the model does this, as after a rewind or to drop old thinking.",
        False,
    ),
    "below the minimum": Advice(5, _MINIMUM, _MINIMUM, False),
    MISSED: Advice(
        8,
        "Send one cache key for each conversation, and compare the requests to rule out a change.",
        "Probably nothing: this cache promises no hit, though a rare change would look the same.",
        False,
    ),
    "unknown": Advice(
        7,
        "Save the requests, and compare them with first_difference.",
        "Nothing yet: the log holds no sign of the cause.",
        False,
    ),
}
_FELL = "read part of the history"


def findings(run: pd.DataFrame, **pricing: Any) -> pd.DataFrame:
    """What the breaks show, costliest first: a likely cause, its evidence, and its lesson.

    `extra_cost` is what those requests paid beyond a hit. `pricing` takes the options of `bill`.
    """
    plan = Plan.of(Study(bill(run, **pricing)))
    return grouped(plan.study, leaks(plan))


def leaks(plan: Plan) -> pd.DataFrame:
    """Every break and every unshared head, with `lost`, `extra_cost`, `fall` and `likely`."""
    study = plan.study
    breaks = study.breaks[["lost", "extra_cost", "cause", "pattern"]].astype({"lost": float})
    fall = breaks["pattern"].map(
        {p: p.partition(",")[0] for p in breaks["pattern"].dropna().unique()}
    )
    breaks = breaks.assign(fall=fall.astype("str").fillna(_FELL))
    likely = _likely(study, breaks)
    # A pause proves little in a conversation that mostly breaks in the same way without one.
    alike = [study.past["first"][breaks.index], breaks["fall"]]
    changed, idle = ((likely == name).groupby(alike).transform("sum") for name in (START, IDLE))
    breaks["likely"] = likely.mask((likely == IDLE) & (changed > 3 * idle), START)
    return pd.concat([breaks, _unshared_heads(plan)])


def grouped(study: Study, found: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for cause, group in found.groupby("likely"):
        text = evidence(study, group)
        dollars = group["extra_cost"].sum(min_count=1)
        rows.append((cause, len(group), dollars, text, ADVICE[str(cause)].lesson))
    table = pd.DataFrame(
        rows, columns=["likely cause", "requests", "extra_cost", "evidence", "lesson"]
    )
    return largest_first(table.astype({"extra_cost": float}), "extra_cost").set_index(
        "likely cause"
    )


def evidence(study: Study, group: pd.DataFrame) -> str:
    """Such as "37 breaks read nothing, 36 of them on a new user message."."""
    if (group["likely"] == UNSHARED).any():
        return f"{len(group):,} conversations began soon after a like one, and none read anything."
    past = study.past.loc[group.index]
    came = pd.DataFrame(came_with(past)).drop(columns=NO_PROMISE).sum()
    events = study.whole.reindex(index=group.index, columns=["event"])["event"]
    logged = events[past["event"] == "changed prefix"].value_counts().sort_index()
    came = pd.concat([came, logged.rename('after the log recorded "{}"'.format)])
    signs = came[came > 0].sort_values(ascending=False, kind="stable")
    fell = group["fall"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    listed = ", ".join(f"{number:,} {fall}" for fall, number in fell.items())
    words = f"{several(len(group), 'break')} {fell.index[0] if len(fell) == 1 else f'({listed})'}"
    if len(group) == 1 or signs.empty:
        return ", ".join([words, *signs.index]) + "."
    some = "all" if signs.iloc[0] == len(group) else f"{signs.iloc[0]:,} of them"
    more = ", and ".join(f"{number:,} came {sign}" for sign, number in signs.iloc[1:].items())
    return f"{words}, {some} {signs.index[0]}." + f" Of the same breaks, {more}." * bool(more)


def largest_first(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Equal amounts keep their order, whatever the last digits of their sums."""
    return table.sort_values(column, ascending=False, kind="stable", key=lambda c: c.round(9))


def _likely(study: Study, breaks: pd.DataFrame) -> Any:
    """The cause where the log gives one, and otherwise what the counts point to."""
    past, cause = study.past.loc[breaks.index], breaks["cause"]
    came, at_start = came_with(past), breaks["fall"].isin([NOTHING, HEAD])
    growth = past["prompt"] / past["prompt_before"]
    # Where no hit is promised, only a break that keeps coming back is a sign of a change.
    threads = past["first"]
    everyone = study.past[study.past["first"].isin(threads[past["automatic"]])]
    often = threads.map(threads.value_counts() / everyone["first"].value_counts()) > 0.5
    asked = came_with(everyone)[USER].groupby(everyone["first"]).sum()
    answered = (came[USER] & at_start).groupby(threads).transform("sum")
    often |= came[USER] & at_start & (answered > np.maximum(threads.map(asked) / 2, 2))
    # Under a sliding window, some prompts shrink and the others happen to grow.
    cut = (growth < 0.9) | ((growth <= 1) & (breaks["fall"] != NOTHING))
    alike = cut.groupby([threads, breaks["fall"]])
    cut |= (alike.transform("sum") > 1) & (alike.transform("mean") >= 0.25)
    signs = {
        "logged": ~cause.isin(["changed prefix", "unknown"]),
        CUT: cut,
        RESUMED: came[RESUME] & at_start,
        MISSED: past["automatic"] & (cause == "unknown") & ~often,
        START: at_start,
        EDITED: (cause == "changed prefix") | breaks["pattern"].notna(),
    }
    likely = np.select(list(signs.values()), list(signs), default="unknown")
    return cause.where(signs["logged"], likely)


def _unshared_heads(plan: Plan) -> pd.DataFrame:
    """First requests that read nothing, of a kind that never does, while a like head was cached."""
    study = plan.study
    rows = study.whole[plan.first].dropna(subset="thread")
    rows = rows[rows["purpose"].isna()] if "purpose" in rows else rows
    starts = study.past.loc[rows.index].assign(seconds=seconds_of(rows))
    kinds = group_numbers(
        rows, [n for n in ("model", "provider", "source", "project") if n in rows]
    )
    before = starts[["seconds", "prompt"]].groupby(kinds).shift()
    head, gap = (
        starts["prompt"].clip(upper=before["prompt"]),
        starts["seconds"] - before["seconds"],
    )
    # Requests that leave together cannot read each other.
    could = (gap > 0) & (gap < starts["lifetime"].fillna(300)) & starts["cache_used"]
    could &= (head >= starts["minimum"].fillna(1024)) & (head > starts["prompt"] / 2)
    never = ~(starts["read"] != 0).groupby(kinds).transform("any")
    leaking = could & never & (could.groupby(kinds).transform("sum") >= 2)
    lost = head.where(leaking).groupby(kinds).transform("min")[leaking]  # no more can be shared
    lost = lost[study.counted[lost.index]]
    extra = (plan.dollars - plan.with_hits(study.on_breaks(lost)).dollars).sum(axis=0)
    extra = np.where(study.priced, extra, np.nan)[lost.index]
    return pd.DataFrame({"lost": lost, "extra_cost": extra, "fall": NOTHING, "likely": UNSHARED})
