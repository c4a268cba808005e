"""The summary of a bill, and the `cachebill bill` command that prints it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cachebill.display.escaping import as_html, printable
from cachebill.logs.omissions import NOT_A_LOG, left_out

# pandas is imported where it is used, so that `cachebill --help` starts at once.
if TYPE_CHECKING:
    import pandas as pd

    from cachebill.analysis.periods import Zone

_TOKENS = ["uncached", "write", "read", "output"]
_MOST_ROWS = {"By day": 31, "By model": 30}  # shown; other tables show ten
_LIST_PRICES = "These are API prices. Under a subscription they are an equivalent, not a charge."


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """A count or a cost that nothing reports is missing, never 0."""

    total: dict[str, Any]  # requests, the four counts, cost, unpriced_requests, partial
    buckets: "pd.DataFrame"
    by_day: "pd.DataFrame"
    by_model: "pd.DataFrame"
    by_conversation: "pd.DataFrame"
    breaks: "pd.DataFrame"
    unpriced: "pd.DataFrame"
    left_out: "pd.DataFrame"
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as values that JSON can hold."""
        import pandas as pd

        def records(table: pd.DataFrame) -> list[Any]:
            table = table.reset_index(drop=table.index.name is None)
            if "day" in table:
                table["day"] = table["day"].dt.strftime("%Y-%m-%d")
            return table.astype(object).where(table.notna(), None).to_dict("records")

        tables = {k: records(v) for k, v in vars(self).items() if isinstance(v, pd.DataFrame)}
        return self.total | tables | {"notes": self.notes}

    def __repr__(self) -> str:
        tables = (f"{title}\n{_aligned(rows)}" for title, rows in self._sections())
        return "\n\n".join([self._headline(), *tables, "\n".join(self.notes)])

    def _repr_html_(self) -> str:
        def tag(name: str, text: str) -> str:
            return f"<{name}>{as_html(text)}</{name}>"

        parts = [f"<p>{tag('strong', self._headline())}</p>"]
        for title, (header, *rows) in self._sections():
            lines = ["".join(tag("th", cell) for cell in header)]
            lines += ["".join(tag("td", cell) for cell in row) for row in rows]
            body = "".join(f"<tr>{line}</tr>" for line in lines)
            parts.append(f"<p>{tag('strong', title)}</p><table>{body}</table>")
        parts += [tag("p", note) for note in self.notes]
        return f'<div class="mathjax_ignore tex2jax_ignore">{"".join(parts)}</div>'

    def _headline(self) -> str:
        total = self.total
        cost = "No cost is known" if total["cost"] is None else _cell("cost", total["cost"])
        partial = " (partial: see what is left out)" if total["partial"] else ""
        return f"{cost} for {total['requests']:,} request{'s' * (total['requests'] != 1)}{partial}"

    def _sections(self) -> list[tuple[str, list[list[str]]]]:
        """Each table that has rows: its title, and its cells as text."""
        serious_first = self.left_out.sort_values(
            "reason", key=lambda reasons: reasons == NOT_A_LOG, kind="stable"
        )
        tables = {
            "The four buckets": self.buckets,
            "By day": self.by_day,
            "By model": self.by_model.drop(columns=_TOKENS),
            "By conversation": self.by_conversation.drop(columns=_TOKENS),
            "Cache breaks": self.breaks,
            "Left out: no price": self.unpriced,
            "Left out: not read": serious_first.set_index("file"),
        }
        sections = []
        for title, table in tables.items():
            most = _MOST_ROWS.get(title, 10)
            shown = (table.tail(most) if table is self.by_day else table.head(most)).reset_index()
            if len(table) > most:
                title += f" ({most} of {len(table):,})"
            if "unpriced" in shown and not table["unpriced"].any():
                shown = shown.drop(columns="unpriced")
            rows = [[_cell(*item) for item in row.items()] for row in shown.to_dict("records")]
            if rows:
                sections.append(
                    (title, [[name.replace("_", " ") for name in shown.columns], *rows])
                )
        return sections


def summary(billed: "pd.DataFrame", timezone: "Zone" = None, **pricing: Any) -> Summary:
    """A run's bill by bucket, day, model and conversation, its breaks, and what it leaves out.

    Days are local unless `timezone` is given. `pricing` takes the options of `bill`.
    """
    import pandas as pd

    from cachebill.analysis.periods import days_of
    from cachebill.billing import bill
    from cachebill.breaks import breaks_in, history

    billed = bill(billed, **pricing)
    breaks = breaks_in(billed, history(billed))
    # The passes of one response are rows with one id and one time.
    same = billed[["request", "time"]].fillna({"time": pd.Timestamp(0, tz="UTC")})
    again = (same == same.shift()).all(axis="columns")
    rows = billed[[*_TOKENS, "cost"]].assign(requests=~again, unpriced=billed["cost"].isna())

    def by(*keys: "pd.Series[Any]") -> pd.DataFrame:
        table = rows.groupby(list(keys), dropna=False).sum(min_count=1)
        return table[["requests", *_TOKENS, "cost", "unpriced"]]

    def largest_first(table: pd.DataFrame, column: str = "cost") -> pd.DataFrame:
        return table.sort_values(column, ascending=False, kind="stable")

    def total_of(name: str) -> Any:
        return billed[name].sum().item() if billed[name].notna().any() else None

    omitted, unpriced = left_out(billed), int(rows["unpriced"].sum())
    total = {"requests": int(rows["requests"].sum())} | {n: total_of(n) for n in (*_TOKENS, "cost")}
    total["unpriced_requests"] = unpriced
    no_output = billed["output"].isna().any()
    total["partial"] = bool(unpriced or no_output or (omitted["reason"] != NOT_A_LOG).any())
    buckets = pd.DataFrame(
        {
            "tokens": pd.array([total[name] for name in _TOKENS], dtype="Int64"),
            "cost": [total_of(f"{name}_cost") for name in _TOKENS],
        },
        index=pd.Index(_TOKENS, name="bucket"),
    ).astype({"cost": float})
    causes = (
        breaks[["lost", "extra_cost"]].assign(breaks=1).groupby(breaks["cause"]).sum(min_count=1)
    )
    reasons = billed[billed["unpriced"].notna()].groupby(["model", "unpriced"], dropna=False).size()
    return Summary(
        total=total,
        buckets=buckets,
        by_day=by(days_of(billed, timezone)),
        by_model=largest_first(by(billed["model"], billed["price_row"]).reset_index("price_row")),
        by_conversation=largest_first(by(billed["thread"].rename("conversation"))),
        breaks=largest_first(causes[["breaks", "lost", "extra_cost"]], "extra_cost"),
        unpriced=reasons.rename_axis(["model", "reason"]).reset_index("reason", name="requests"),
        left_out=omitted,
        notes=_notes(billed),
    )


def _notes(billed: "pd.DataFrame") -> list[str]:
    notes = []
    for name in _TOKENS:
        if missing := billed[name].isna().sum():
            effect = "its cost is left out" if name == "output" else "any are among the uncached"
            notes.append(f"No {name} count in {missing:,} of {len(billed):,} requests: {effect}.")
    if inferred := billed["inferred"].sum():
        notes.append(f"A rule, not a server, split the input of {inferred:,} requests.")
    if undated := billed["time"].isna().sum():
        notes.append(f"{undated:,} requests have no time, so their prices are not their own day's.")
    if fees := billed["fees"].sum():
        notes.append(f"The total holds {_cell('cost', fees)} of fees beside the four buckets.")
    if "reported_cost" in billed:
        logged = billed[["reported_cost", "cost"]].dropna(subset="reported_cost")
        if len(logged):
            theirs, ours = (_cell("cost", logged[name].sum(min_count=1)) for name in logged)
            notes.append(
                f"The logs put {len(logged):,} requests at {theirs}; here they are {ours}."
            )
            if abs(logged["reported_cost"].sum() - logged["cost"].sum()) >= 0.01:
                notes.append("They used other prices than the rows above. Give yours to match.")
    return [*notes, _LIST_PRICES]


def _cell(column: Any, value: Any) -> str:
    import pandas as pd

    if pd.isna(value):
        return "" if column == "line" else "unknown"
    if column in ("cost", "extra_cost"):
        return f"${value:,.4f}" if 0 < value < 0.1 else f"${value:,.2f}"
    if column == "day":
        return f"{value:%Y-%m-%d}"
    return f"{value:,}" if isinstance(value, int) else printable(str(value))


def _aligned(rows: list[list[str]]) -> str:
    words = ("price row", "reason")
    columns = [
        [
            (cell.ljust if not n or cells[0] in words else cell.rjust)(max(map(len, cells)))
            for cell in cells
        ]
        for n, cells in enumerate(zip(*rows, strict=True))
    ]
    return "\n".join(f"  {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True))
