"""Real sessions of coding agents, kept as tables of figures."""

import pandas as pd

from cachebill.files.bundled import DATA
from cachebill.runs import make_run

FOLDER = DATA / "sessions"


def sessions() -> pd.DataFrame:
    """The course's real sessions, one row each, with what they show and whom to credit."""
    return pd.read_csv(FOLDER / "index.csv", index_col="name")


def session(name: str) -> pd.DataFrame:
    """One real session as a run, indexed by turn from 1. The counts are the provider's own."""
    names = list(sessions().index)
    if not isinstance(name, str) or name not in names:
        raise ValueError(f"No session {name!r}. The course has: {', '.join(names)}.")
    run = make_run(pd.read_csv(FOLDER / f"{name}.csv", dtype={"blocks": "Int64"}))
    return run.set_axis(pd.RangeIndex(1, len(run) + 1, name="turn"))
