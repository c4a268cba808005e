"""What reading some logs left out. It travels with the run, in the column `left_out`."""

from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pandas as pd


class Omission(NamedTuple):
    file: str | None
    line: int | None  # None for a whole file
    reason: str


class LeftOut(str):
    """A short sentence, which is all that a saved table keeps, with the details attached."""

    omissions: tuple[Omission, ...] = ()


def sentence_for(omissions: list[Omission]) -> LeftOut:
    file, line, _ = omissions[0]
    place = PurePath(file or "").name + (f" line {line}" if line else "")
    more = f" and {len(omissions) - 1:,} more" if len(omissions) > 1 else ""
    sentence = LeftOut(f"Left out: {place}{more}.")
    sentence.omissions = tuple(omissions)
    return sentence


def left_out(run: "pd.DataFrame") -> "pd.DataFrame":
    """The files and lines that make a run's bill partial, and why."""
    import pandas as pd

    if not isinstance(run, pd.DataFrame):
        raise TypeError(f"Pass a run, as read_logs gives, not a {type(run).__name__}.")
    cells = run["left_out"].dropna().tolist() if "left_out" in run else []
    # Two readings can give one sentence, so the cells are told apart by identity.
    found = dict.fromkeys(
        omission
        for cell in dict(zip(map(id, cells), cells, strict=True)).values()
        for omission in getattr(cell, "omissions", [Omission(None, None, cell)])
    )
    table = pd.DataFrame(list(found), columns=list(Omission._fields))
    return table.astype({"file": "str", "line": "Int64", "reason": "str"})
