"""Set a bill beside the dollars that the logs themselves state."""

import pandas as pd

_CLOSE = 0.001  # of the logs' figure; they round, and so do price lists


def compared(billed: pd.DataFrame) -> list[str]:
    """A sentence for the requests' own costs and one for the sessions' totals, if any."""
    sentences = []
    if "reported_cost" in billed and len(rows := billed[billed["reported_cost"].notna()]):
        differing = rows[~((rows["cost"] / rows["reported_cost"] - 1).abs() <= _CLOSE)]
        sentences.append(_sentence("The logs", rows["reported_cost"].sum(), rows, differing))
    if "reported_total" in billed:
        # A session that was cut by a filter no longer has a total to compare with.
        sessions = billed.groupby(["reported_total", "reported_rows"])
        whole = sessions["cost"].transform("size") == billed["reported_rows"]
        if len(rows := billed[whole.fillna(False).to_numpy(bool)]):
            theirs = (rows["reported_total"] / rows["reported_rows"]).sum()
            sentences.append(_sentence("The agents' own totals", theirs, rows, rows))
    return sentences


def _sentence(who: str, theirs: float, rows: pd.DataFrame, differing: pd.DataFrame) -> str:
    ours = rows["cost"].sum()
    start = f"{who} put {len(rows):,} requests at {_dollars(theirs)}"
    if abs(ours - theirs) <= _CLOSE * theirs:
        return f"{start}, and so does this bill."
    causes = {
        "have no price here": differing["cost"].isna(),
        "have cache writes that the log does not count, inferred here at their higher price": (
            differing["inferred"].fillna(False).astype(bool)
        ),
    }
    reasons, rest = [], pd.Series(True, differing.index)
    for reason, applies in causes.items():
        if number := (applies & rest).sum():
            reasons.append(f"{number:,} {reason}")
        rest &= ~applies
    if rest.any() and (not reasons or differing is not rows):
        reasons.append(f"{rest.sum():,} have the same counts at other prices")
    return f"{start}; here they are {_dollars(ours)}. Of these, {', and '.join(reasons)}."


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 1 else f"${amount:.4f}"
