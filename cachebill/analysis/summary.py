"""The summary of a bill, as `cachebill bill` prints it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from cachebill.analysis.attribution import costed, pieces_of, spending
from cachebill.analysis.checklist import fixes, ranked
from cachebill.analysis.findings import grouped, largest_first, leaks
from cachebill.analysis.periods import conversations, days_of, within
from cachebill.analysis.plans import Plan
from cachebill.analysis.study import Study
from cachebill.billing import bill, doubts, is_partial
from cachebill.display.page import Page, Strong, Table, cents, several
from cachebill.files.times import When, Zone
from cachebill.logs.omissions import left_out
from cachebill.logs.own_totals import compared

TOKENS = ["uncached", "write", "read", "output"]
_LIST_PRICES = "These are API prices. Under a subscription they are an equivalent, not a charge."


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """A count or a cost that nothing reports is missing, never 0."""

    total: dict[str, Any]  # requests, the four counts, cost, partial, and how many are in doubt
    fixes: pd.DataFrame  # the checklist's three largest savings
    other_fixes: pd.DataFrame  # its largest row to act on that promises no saving
    spent_on: pd.DataFrame
    findings: pd.DataFrame
    by: pd.DataFrame  # by the columns that were asked for
    buckets: pd.DataFrame
    by_day: pd.DataFrame
    by_model: pd.DataFrame
    by_conversation: pd.DataFrame
    breaks: pd.DataFrame
    unpriced: pd.DataFrame
    left_out: pd.DataFrame
    doubts: pd.DataFrame
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as values that JSON can hold."""
        tables = {k: _records(v) for k, v in vars(self).items() if isinstance(v, pd.DataFrame)}
        return self.total | tables | {"notes": self.notes}

    def __repr__(self) -> str:
        return repr(self._page())

    def _repr_html_(self) -> str:
        return self._page()._repr_html_()

    def opening(self) -> Page:
        """The total, any reason to doubt it, and the best fixes."""
        total, days = self.total, [f"{day:%Y-%m-%d}" for day in self.by_day.index.dropna()]
        cost = "No cost is known" if total["cost"] is None else cents(total["cost"])
        words = f"{cost} for {several(total['requests'], 'request')}"
        words += " (partial)" * total["partial"]
        if days:
            words += f" from {days[0]} to {days[-1]}" if len(days) > 1 else f" on {days[0]}"
        warnings = ["Something could not be read or priced."] * total["partial"]
        if doubted := total["doubted_requests"]:
            warnings.append(f"The cost of {several(doubted, 'request')} is in doubt.")
        why = [" ".join([*warnings, "See the last tables."])] * bool(warnings)
        return Page(Strong(f"{words}."), *why, self.best_fixes())

    def best_fixes(self) -> Page:
        if self.total["cost"] is None:
            return Page("No fix can be ranked without a price.")
        advice = "{action} {finding} See lesson {lesson:02}.".format_map
        other = "This has no sure saving: {finding} What to do: {action} See lesson {lesson:02}."
        others = list(map(other.format_map, _records(self.other_fixes)))
        if self.fixes.empty:
            return Page("No fix was found that would save a cent or more.", *others)
        saved, cost = self.fixes["dollars"].sum(), self.total["cost"]
        steps = [
            f"{place}. Save {cents(fix['dollars'])}. {advice(fix)}"
            for place, fix in enumerate(_records(self.fixes), 1)
        ]
        best = "The best fix" if len(steps) == 1 else f"The {len(steps)} best fixes together"
        lead = f"{best} would save about {cents(saved)}, {saved / cost:.0%} of the bill."
        return Page(lead, *steps, *others)

    def tables(self, *names: str) -> list[Table]:
        """The tables of these names as they are shown, or all of them."""
        found = self.findings.reset_index()[["likely cause", "extra_cost", "lesson", "evidence"]]
        talks = self.by_conversation
        unknown = [name for name in ("project", "agent", "start") if talks[name].isna().all()]
        named = bool(talks["project"].notna().all())  # an id is shown only where a name is missing
        talks = talks.drop(columns=[*TOKENS, *unknown]).reset_index(drop=named)
        tables = {
            "spent_on": Table("What it was spent on (estimated)", self.spent_on),
            "by": Table(f"By {' and '.join(map(str, self.by.index.names))}", self.by, 100),
            "findings": Table("Cache breaks", found, 20),
            "buckets": Table("The four buckets", self.buckets),
            "by_day": Table("By day, latest first", self.by_day[::-1], 31),
            "by_model": Table("By model", self.by_model.drop(columns=TOKENS), 30),
            "by_conversation": Table("By conversation", talks),
            "unpriced": Table("Left out: no price", self.unpriced),
            "left_out": Table("Left out: not read", self.left_out),
            "doubts": Table("In doubt", self.doubts),
        }
        return [tables[name] for name in names or tables]

    def _page(self) -> Page:
        return Page(self.opening(), *self.tables(), *self.notes)


def summary(
    billed: pd.DataFrame,
    timezone: Zone = None,
    *,
    by: str | Sequence[str] = (),
    since: When = None,
    until: When = None,
    **pricing: Any,
) -> Summary:
    """A run's total, its best fixes, what it was spent on, its breaks, and what it leaves out.

    `by` names columns to add it up by. `since` and `until` are its first and last day. Days are
    local unless `timezone` is given. `pricing` takes the options of `bill`.
    """
    whole = bill(billed, **pricing)
    study = Study(whole, within(whole, since, until, timezone))
    billed, plan = study.billed, Plan.of(study)
    pieces, found = pieces_of(plan), leaks(plan)
    best = ranked(study, fixes(plan, found, pieces))
    unsure = (best.pop("status") == "act") & best["dollars"].isna()
    spent = spending(study, costed(plan, pieces))

    # The passes of one response are rows with one id and one time.
    same = billed[["request", "time"]].fillna({"time": pd.Timestamp(0, tz="UTC")})
    again = (same == same.shift()).all(axis="columns")
    rows = billed[[*TOKENS, "cost"]].assign(requests=~again, unpriced=billed["cost"].isna())

    def added_up(*keys: "pd.Series[Any]") -> pd.DataFrame:
        table = rows.groupby(list(keys), dropna=False).sum(min_count=1)
        return table[["requests", *TOKENS, "cost", "unpriced"]]

    def total_of(name: str) -> Any:
        return billed[name].sum().item() if billed[name].notna().any() else None

    doubted, days = doubts(billed).dropna(), days_of(billed, timezone)
    total = {"requests": int(rows["requests"].sum())} | {n: total_of(n) for n in (*TOKENS, "cost")}
    total |= {"unpriced_requests": int(rows["unpriced"].sum()), "doubted_requests": len(doubted)}
    buckets: dict[str, Any] = {"tokens": pd.array([total[name] for name in TOKENS], dtype="Int64")}
    buckets["cost"] = pd.array([total_of(f"{name}_cost") for name in TOKENS], dtype=float)
    keys = [_key(billed, name, days) for name in ([by] if isinstance(by, str) else by)]
    talks = conversations(billed, timezone).join(added_up(billed["thread"]))
    causes = study.breaks[["lost", "extra_cost"]].assign(breaks=1).groupby(study.breaks["cause"])
    reasons = billed[billed["unpriced"].notna()].groupby(["model", "unpriced"], dropna=False).size()
    texts = doubted.value_counts().sort_index()
    sentences = texts.reset_index(name="requests").assign(doubt=texts.index.str.split("\n"))
    return Summary(
        total=total | {"partial": is_partial(billed)},
        fixes=best[best["dollars"] >= 0.01].head(3),
        other_fixes=best[unsure].head(1),
        spent_on=pd.DataFrame({"cost": spent, "share": spent / spent.sum()}).dropna(),
        findings=grouped(study, found),
        by=largest_first(added_up(*keys), "cost") if keys else pd.DataFrame(),
        buckets=pd.DataFrame(buckets, pd.Index(TOKENS, name="bucket")),
        by_day=added_up(days),
        by_model=largest_first(
            added_up(billed["model"], billed["price_row"]).reset_index("price_row"), "cost"
        ),
        by_conversation=largest_first(talks, "cost").rename_axis("conversation"),
        breaks=largest_first(
            causes.sum(min_count=1)[["breaks", "lost", "extra_cost"]], "extra_cost"
        ),
        unpriced=reasons.rename_axis(["model", "reason"]).reset_index("reason", name="requests"),
        left_out=left_out(billed),
        doubts=largest_first(sentences.explode("doubt").groupby("doubt").sum(), "requests"),
        notes=_notes(study),
    )


def _key(billed: pd.DataFrame, name: str, days: "pd.Series[Any]") -> "pd.Series[Any]":
    if name in billed:
        return (
            billed[name].astype("str").rename(name + "_" * (name in (*TOKENS, "cost", "unpriced")))
        )
    others = {"day": days, "agent": billed.get("source"), "conversation": billed["thread"]}
    if (key := others.get(name)) is None:
        texts: pd.DataFrame = billed.select_dtypes("str").dropna(axis="columns", how="all")
        names = [*others, *texts.columns.difference(["arrived", "billed_with", "follows"])]
        raise ValueError(f"There is no column {name!r}. Try one of: {', '.join(names)}.")
    return key.rename(name)


def _notes(study: Study) -> list[str]:
    billed, notes = study.billed, []
    for name, did in {"write": "wrote", "read": "read"}.items():
        if missing := billed[name].isna().sum():
            notes.append(
                f"No {name} count in {missing:,} of {len(billed):,} requests: "
                f"whatever they {did} is counted as uncached."
            )
    if inferred := billed["inferred"].sum():
        notes.append(f"A rule, not a server, split the input of {several(inferred, 'request')}.")
    if undated := study.whole["time"].isna().sum():
        cut = len(billed) < len(study.whole)
        effect = (
            "left out of these dates" if cut else "billed at prices that may not be their day's"
        )
        notes.append(f"Requests with no time, {effect}: {undated:,}.")
    if fees := billed["fees"].sum():
        notes.append(f"The total holds {cents(fees)} of fees beside the four buckets.")
    return [*notes, *compared(billed), _LIST_PRICES]


def _records(table: pd.DataFrame) -> list[Any]:
    table = table.reset_index(drop=table.index.names == [None])
    if "day" in table.select_dtypes("datetime"):
        table["day"] = table["day"].dt.strftime("%Y-%m-%d")
    return table.astype(object).where(table.notna(), None).to_dict("records")
