"""The runs that the bill explorer offers."""

from dataclasses import dataclass
from functools import cache, cached_property

import pandas as pd

from cachebill.billing import bill
from cachebill.breaks import find_breaks
from cachebill.cache import simulate
from cachebill.datasets.recordings import recorded_run, recording
from cachebill.datasets.sessions import session, sessions
from cachebill.prices.matching import matches_of
from cachebill.prices.price import Price
from cachebill.prompts.workload import conversation
from cachebill.runs import time_order

RECORDED = ("short", "long", "output-heavy", "memory-frozen", "memory-rebuilt", "compaction")
SIMULATED = "50-turn task"
USUAL_MODEL = "claude-sonnet-5"  # for a run whose own model has no price


@dataclass(frozen=True, eq=False)
class Scenario:
    title: str
    run: pd.DataFrame  # in time order, indexed by turn from 1
    head: tuple[int, int] | None = None  # the tokens of the tools and of the system prompt
    billable: bool = True  # False where the run's own model is only a stand-in

    @cached_property
    def cards(self) -> list[Price | None]:
        """The distinct prices that the run pays as it is. None stands for having no price."""
        if not self.billable:
            return [None]
        paid = (match.price for match in matches_of(bill(self.run))[1])
        return list({repr(card): card for card in paid}.values())

    @cached_property
    def breaks(self) -> dict[int, str]:
        """A label for each turn that lost cached tokens."""
        # Any priced model will do: looking a local one up would only load the price library.
        found = find_breaks(self.run, model=None if self.billable else USUAL_MODEL, minimum=False)
        labels = "break: " + found["cause"].replace("unknown", "cause unknown")
        return dict(found["event"].fillna(labels) if self.head and "event" in found else labels)


def offered() -> dict[str, str]:
    """Each run's label in the picker, and its name."""
    kinds = {
        "recorded session": list(sessions().index),
        "recorded experiment": list(RECORDED),
        "simulated": [SIMULATED],
    }
    return {f"{name} ({kind})": name for kind, names in kinds.items() for name in names}


@cache
def named(name: str, model: str) -> Scenario:
    """`model` matters only to the simulated task, which goes through that model's cache."""
    if name != SIMULATED:
        return _stored(name)
    task = conversation()
    tools, system = (block.tokens for block in task[0].blocks)
    return Scenario("The 50-turn task (simulated)", simulate(task, model), (tools, system), False)


@cache
def _stored(name: str) -> Scenario:
    if name in (real := sessions()).index:
        return Scenario(f"{real['shows'][name]} (recorded session)", session(name))
    whole = recording(name)
    tools, system = (part["tokens"] for part in whole["steps"][0]["parts"][:2])
    return Scenario(
        f"{whole['title']} (recorded experiment)", recorded_run(name), (tools, system), False
    )


def given(run: pd.DataFrame) -> Scenario:
    billed = bill(run)
    if billed.empty:
        raise ValueError("The run has no requests, so there is nothing to explore.")
    turns = pd.RangeIndex(1, len(billed) + 1, name="turn")
    return Scenario("Your run", billed.iloc[time_order(billed)].set_axis(turns))
