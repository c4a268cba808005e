"""The fixes for a run, applied one after another, each with what it takes off the bill."""

from collections.abc import Iterator
from math import nan
from typing import NamedTuple

import numpy as np
import pandas as pd

from cachebill.analysis.attribution import TOOL
from cachebill.analysis.findings import ADVICE, IDLE, OFF, evidence
from cachebill.analysis.plans import LONG, READ, UNCACHED, WRITE, Plan
from cachebill.display.page import cents
from cachebill.runs import Floats

AGENTS = ("claude-code", "codex", "gemini-cli", "opencode", "pi")
CAP = 2_000  # tokens of one tool result
LONG_CONTEXT, SUMMARY = 100_000, 12_000  # tokens; about where compaction is cheapest in lesson 09
_CACHING = {  # what a builder would do, and what the user of an agent would
    "long lifetime": (
        "Buy the long lifetime at each breakpoint.",
        "Turn on the agent's long cache lifetime, if it has such a setting.",
    ),
    "short lifetime": (
        "Buy the short lifetime at each breakpoint.",
        "Turn off the agent's long cache lifetime, if it has such a setting.",
    ),
    "no cache": (
        "Set no breakpoint on text that will not be sent again in time.",
        "Ask related questions in one sitting, or turn off the agent's prompt caching.",
    ),
}


class Finding(NamedTuple):
    item: str
    finding: str
    action: str | None = None
    lesson: int | None = None
    dollars: float = nan  # the net saving, after the fixes that are applied before it
    status: str | None = None  # by default, the dollars decide
    at_stake: float = nan  # decides the status where no saving can be promised


class Savings:
    """Each method applies one fix to `plan`, so no dollar is saved twice."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.study = plan, plan.study
        self.from_agent = self.study.billed.reindex(columns=["source"])["source"].isin(AGENTS)

    def apply(self, plan: Plan) -> float:
        """Keep the changed plan if it is cheaper, and say by how much."""
        if not (saving := self.plan.cost - plan.cost) > 1e-9:
            return nan
        self.plan = plan
        return saving

    def words(self, builder: str, user: str, rows: "pd.Index[int] | None" = None) -> str:
        """Someone whose requests come from a coding agent cannot edit them."""
        return (
            user if self.from_agent[slice(None) if rows is None else rows].mean() > 0.5 else builder
        )

    def cache(self, leaks: pd.DataFrame) -> Iterator[Finding]:
        """The breaks, the lifetime, and then the pauses that this lifetime does not bridge."""
        idle, past = leaks["likely"] == IDLE, self.study.past.loc[leaks.index]
        yield from self.breaks(leaks[~idle])
        yield (lifetime := self.caching())
        bought = lifetime.action in _CACHING["long lifetime"]
        yield from self.breaks(leaks[idle & ~(bought & (past["idle"] < past["long_lifetime"]))])

    def breaks(self, leaks: pd.DataFrame) -> Iterator[Finding]:
        past = self.study.past
        for likely, group in leaks.groupby("likely"):
            advice, saving = ADVICE[str(likely)], nan
            expired = (past["idle"] >= past["lasts"])[group.index] | (group["cause"] == IDLE)
            extra = group["extra_cost"].sum(min_count=1)
            if advice.mends:
                mended = self.plan.with_hits(self.study.on_breaks(group["lost"][~expired]))
                if likely == OFF:  # what is read must first be written
                    first = past["first"]
                    mended = mended.moved(
                        first.isin(first[group.index]).to_numpy(), UNCACHED, WRITE
                    )
                saving = self.apply(mended)
            seen = list(group["where"].value_counts().index[:3]) if "where" in group else []
            text = f"{evidence(self.study, group)} Likely cause: {likely}"
            text += f" ({', '.join(seen)})." if seen else "."
            if not advice.mends:
                text += f" Extra cost: {cents(extra)}."
            elif expired.any():
                text += " The saving leaves out those after a pause, which would miss anyway."
            status = "ok" if likely == "compaction" else "act" if pd.isna(extra) else None
            action = self.words(advice.builder, advice.user, group.index)
            yield Finding("prefix stability", text, action, advice.lesson, saving, status, extra)

    def caching(self) -> Finding:
        item, plan = "hits to repay", self.plan
        if not self.study.priced.any() or self.study.billed["read"].isna().all():
            return Finding(item, "Without prices and read counts, this cannot be judged.")
        uncached = plan
        for rate in (READ, WRITE, LONG):
            uncached = uncached.moved(np.ones_like(plan.first), rate, UNCACHED)
        others = {"no cache": uncached} | plan.lifetimes()
        best = min(others, key=lambda name: round(np.nan_to_num(others[name].cost, nan=np.inf), 9))
        if (saving := self.apply(others[best])) > 0:
            action = self.words(*_CACHING[best])
            if best == "no cache":
                return Finding(item, "Writes are not read enough to repay them.", action, 2, saving)
            text = f"Once the prefix is stable, the {best} is cheaper for these pauses."
            return Finding(item, text, action, 8, saving)
        if uncached.cost <= plan.cost:
            return Finding(item, "Nothing is read, and no write premium is paid.", status="ok")
        text = "The writes repay their premium, and no other lifetime would cost less."
        return Finding(item, text, status="ok")

    def idle_tools(self, unused: list[str], offered: int, tokens: Floats) -> Finding:
        head = np.maximum(self.plan.head - tokens, 0)
        saving = self.apply(self.plan.resized(head, self.plan.new))
        text = f"{len(unused)} of {offered} tools were never called, such as {unused[0]}."
        action = "Drop the tools that the task can never need, or defer their loading."
        return Finding("request anatomy", text, action, 10, saving)

    def results(self, pieces: pd.DataFrame, cap: float) -> Iterator[Finding]:
        large = pieces[pieces["tokens"] > cap]
        large = large[large["origin"].str.startswith(TOOL).astype(bool)]
        if large.empty:
            return
        plan, excess = self.plan, large["tokens"] - cap
        cut = np.bincount(large.index, excess, len(plan.new))
        if (saving := self.apply(plan.resized(plan.head, plan.new - cut))) > 0:
            tool = str(excess.groupby(large["origin"].array).sum().idxmax()).removeprefix(TOOL)
            text = f"Tool results over {cap:,} tokens: {self.study.counted[large.index].sum():,}"
            text += f', with the most to cut from the tool "{tool}".' if tool else "."
            text += " The saving assumes that what is cut is never needed."
            action = self.words(
                f"Shorten tool results towards {cap:,} tokens before they enter the history, "
                "but keep the lines that the task needs.",
                "Tell the agent to read parts of files and to keep command output short.",
            )
            yield Finding("request anatomy", text, action, 14, saving)

    def compaction(self) -> Iterator[Finding]:
        plan, billed = self.plan, self.study.billed
        if not (long := (self.study.past["prompt"][billed.index] > LONG_CONTEXT).sum()):
            return
        if (saving := self.apply(plan.resized(plan.head, plan.new, LONG_CONTEXT, SUMMARY))) > 0:
            text = (
                f"{long:,} of {len(billed):,} prompts are over {LONG_CONTEXT:,} tokens. The saving "
                f"is net of summaries of {SUMMARY:,} tokens, and assumes that no work is redone."
            )
            action = self.words(
                f"Compact the history when it passes {LONG_CONTEXT:,} tokens.",
                f"Compact, or start a new conversation, at about {LONG_CONTEXT:,} tokens.",
            )
            yield Finding("context length", text, action, 9, saving)

    def output(self) -> Iterator[Finding]:
        output, whole = self.study.billed[["output_cost", "cost"]].sum()
        if output > whole / 2:
            text = f"Output is {output / whole:.0%} of the bill, and no cache can make it cheaper."
            action = "Lower the thinking effort, or ask for shorter replies."
            yield Finding("output", text, action, 4, at_stake=output)
