"""The parts of the notebook "My bill". Every sentence in it is computed from the logs."""

import re
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import pandas as pd
from IPython.display import display

from cachebill.analysis.findings import ADVICE
from cachebill.analysis.periods import compare_periods, days_of, grew_most, last_periods, within
from cachebill.analysis.savings import AGENTS
from cachebill.analysis.summary import summary
from cachebill.analysis.what_ifs import what_if
from cachebill.billing import COSTS, bill
from cachebill.display import charts
from cachebill.display.page import Page, Strong, Table, cents, several
from cachebill.files.bundled import NOTEBOOKS
from cachebill.logs.reading import read_logs, sample_logs
from cachebill.usage import BUCKETS

Parts = Iterator[Any]
_LESSONS = {path.name[:2]: path.name for path in NOTEBOOKS.glob("[0-9][0-9]-*.ipynb")}


class Linked(Page):
    """A page on which "lesson 07" opens that lesson."""

    def _repr_html_(self) -> str:
        def link(match: re.Match[str]) -> str:
            name = _LESSONS.get(match[1])
            return f'<a href="{name}">{match[0]}</a>' if name else match[0]

        return re.sub(r"(?<=See )lesson (\d\d)", link, super()._repr_html_())


def _section(needs_price: bool = True) -> Callable[[Callable[[Any], Parts]], Callable[[Any], None]]:
    """Show what a method yields, or say why there is nothing to show."""

    def shown(parts: Callable[[Any], Parts]) -> Callable[[Any], None]:
        @wraps(parts)
        def show(sheet: "Worksheet") -> None:
            if sheet.problem:
                found: Any = ["There is no bill to show: see the top of the page."]
            elif needs_price and sheet.report.total["cost"] is None:
                found = ["This needs a price, and no request has one."]
            else:
                found = parts(sheet)
            for part in found:
                display(Linked(part) if isinstance(part, str | Page) else part)  # type: ignore[no-untyped-call]

        return show

    return shown


class Worksheet:
    """`logs` is what `read_logs` takes, or a run. `options` are those of `summary`."""

    def __init__(self, logs: Any, prices: Any = None, **options: Any) -> None:
        self.zone, self.problem = options.get("timezone"), ""
        is_run = isinstance(logs, pd.DataFrame)
        self.simulated = not is_run and logs == sample_logs()
        try:
            run = bill(logs if is_run else read_logs(logs, timezone=self.zone), prices=prices)
            self.report = summary(run, **options)
            self.run = run[within(run, options.get("since"), options.get("until"), self.zone)]
        except (OSError, ValueError) as error:
            self.problem = str(error)

    def __repr__(self) -> str:
        return repr(self._opening())

    def _repr_html_(self) -> str:
        return self._opening()._repr_html_()

    def _opening(self) -> Linked:
        if self.problem:
            return Linked(*self.problem.splitlines(), "Change the settings above, and run again.")
        sample = ["This is the course's simulated sample, not your bill."] * self.simulated
        return Linked(*sample, self.report.opening())

    @_section()
    def spent_on(self) -> Parts:
        spent = self.report.spent_on
        if spent.empty:
            yield "Nothing was spent."
            return
        others = {"everything else": spent["cost"].iloc[10:].sum()} if len(spent) > 10 else {}
        yield charts.bars(pd.Series(spent["cost"].head(10).to_dict() | others), "dollars")
        cost, share = spent.iloc[0]
        yield (
            f'The largest part is "{spent.index[0]}": {cents(cost)}, or {share:.0%} of the bill. '
            "See lesson 14."
        )

    @_section(needs_price=False)
    def breaks(self) -> Parts:
        agent = self.run.reindex(columns=["source"])["source"].isin(AGENTS).mean() > 0.5
        for cause, row in self.report.findings.iterrows():
            advice = ADVICE[str(cause)]
            action = advice.user if agent else advice.builder
            yield Page(
                Strong(f"Likely cause: {cause}. Extra cost: {cents(row['extra_cost'])}."),
                f"{row['evidence']} What to do: {action} See lesson {advice.lesson:02}.",
            )
        if self.report.findings.empty:
            yield "No request is known to have lost its cache."

    @_section()
    def days(self) -> Parts:
        costs = self.run[COSTS].set_axis(BUCKETS, axis="columns")
        daily = costs.groupby(pd.DatetimeIndex(days_of(self.run, self.zone))).sum()
        if daily.empty:
            yield "The requests have no times."
            return
        span = (daily.index[-1] - daily.index[0]).days + 1
        unit, step = (
            ("day", "D") if span <= 62 else ("week", "W-MON") if span <= 430 else ("month", "MS")
        )
        table = daily.resample(step, label="left", closed="left").sum()  # idle days stay, as zeros
        table.index = (
            pd.DatetimeIndex(table.index)
            .strftime("%b %d" if span <= 300 else "%Y-%m-%d")
            .rename(unit)
        )
        if span > 1:
            yield charts.columns(table, "dollars", f"The bill by {unit}")
        cost = self.report.by_day["cost"]
        cost = cost[cost.index.notna()].fillna(0)
        yield (
            f"There were requests on {len(cost):,} of {several(span, 'day')}. "
            f"The costliest day was {cost.idxmax():%Y-%m-%d}, at {cents(cost.max())}."
        )

    @_section()
    def change(self) -> Parts:
        periods = last_periods(self.run, self.zone)
        if not periods:
            yield "It takes two whole days of logs to compare two periods."
            return
        before, after = periods.values()
        if not (before["cost"].count() and after["cost"].count()):
            yield "There is nothing to compare: one of the last two periods has no priced request."
            return
        yield Page(*(_period(dates, run) for dates, run in periods.items()))
        if min(days_of(run, self.zone).nunique() for run in (before, after)) < 3:
            yield "One period has under three days of work, so the change may be chance."
        change = compare_periods(before, after)
        if change.abs().max() < 0.005:
            yield "Nothing changed by as much as a cent."
            return
        yield charts.bars(change, "dollars", "What each factor added to the bill")
        factor, moved = str(change.abs().idxmax()), "rose" if change.sum() >= 0 else "fell"
        by = "project" if "project" in after and after["project"].count() else "thread"
        yield Page(
            f"The bill {moved} by {cents(abs(change.sum()))}. The largest factor is "
            f'"{factor}", at {cents(change[factor])}. See lesson 11.',
            Table("What grew most", grew_most(before, after, 3, by)),
        )

    @_section(needs_price=False)
    def where(self) -> Parts:
        yield Page(*self.report.tables("by", "by_model", "by_conversation"))

    @_section()
    def what_if(self) -> Parts:
        costs = what_if(self.run).dropna()
        yield charts.bars(costs, "dollars", "The same requests, billed otherwise")
        saved = costs["no cache"] - costs["as billed"]
        verdict = "saved" if saved >= 0 else "added"
        yield f"Against no cache at all, caching {verdict} {cents(abs(saved))}. See lesson 02."

    @_section(needs_price=False)
    def limits(self) -> Parts:
        report = self.report
        # A folder's name stays off a page that may be passed on.
        files = report.left_out["file"].astype("str").str.replace(r".*[/\\]", "", regex=True)
        advice = ["To price a model, add its rates to a price table of your own."]
        yield Page(
            "The total is partial."
            if report.total["partial"]
            else "Every logged request is billed.",
            *report.tables("unpriced"),
            *advice * bool(len(report.unpriced)),
            Table("Left out: not read", report.left_out.assign(file=files)),
            *report.tables("doubts"),
            *report.notes,
        )


def _period(dates: str, run: pd.DataFrame) -> str:
    unpriced = run["cost"].isna().sum()
    cost = cents(run["cost"].sum(min_count=int(len(run) > 0)))
    gap = f", leaving out {unpriced:,} with no price" * bool(unpriced)
    return f"{dates}: {cost} for {several(len(run), 'request')}{gap}."
