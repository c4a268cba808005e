"""The bill of a run."""

from typing import Any

import numpy as np
import pandas as pd

from cachebill.formula import RATE_NAMES, UNKNOWN_RATE, charge, charges_for_writes
from cachebill.prices.lookup import TableSource, When, as_table
from cachebill.prices.matching import Rows, match_prices
from cachebill.prices.price import Price
from cachebill.prices.rates import rates_for
from cachebill.providers.cache_rules import rules_of
from cachebill.runs import BUCKETS, Floats, anywhere, counts, integers, labels, prompts

COSTS = [f"{bucket}_cost" for bucket in BUCKETS]


def bill(
    run: pd.DataFrame,
    model: str | None = None,
    on: When = None,
    price: Price | None = None,
    prices: TableSource = None,
    minimum: bool = True,
) -> pd.DataFrame:
    """The run with a cost for each bucket, and `cost`: missing where there is no price.

    Each request is billed as its own model on its own date, unless `model`, `on` or `price` says
    otherwise. `prices` is your own price table, or its path.

    Two rules can change the token counts, and both mark the row as `inferred`:
    - Where writes are unreported and cost extra, all input that was not read was written;
      but a Claude thread of several requests that never reads is taken to have caching off.
    - As another model, a prefix under that model's minimum is not cached (unless minimum=False).
    """
    tokens = {name: counts(run, name).copy() for name in (*BUCKETS, "write_long", "searches")}
    if (excess := tokens["write_long"] > np.nan_to_num(tokens["write"])).any():
        raise ValueError(f"Row {run.index[excess][0]}: write_long exceeds write.")
    prompt = prompts(run)
    longest_before = _longest_before(run, prompt) if model or price else prompt
    unreported = np.isnan(tokens["write"])
    never_reads = _never_reads(run, tokens["read"]) if unreported.any() else unreported
    inferred = _optional(run, "inferred") > 0
    token_hours = _optional(run, "token_hours")
    costs = {name: np.full(len(run), np.nan) for name in (*COSTS, "fees", "cost", "no_cache_cost")}
    price_row, unpriced = np.full((2, len(run)), None, dtype=object)

    for match, rows in match_prices(run, model, price, on, as_table(prices)).items():
        card = match.price
        if isinstance(card, str):
            unpriced[rows] = card
            continue
        shortest = (card.minimum or 0) if minimum else 0
        if match.moved:
            too_short = _apply_minimum(tokens, rows, prompt[rows], longest_before[rows], shortest)
            inferred[too_short] = True
        if not match.keeps_long_writes:
            tokens["write_long"][rows] = 0
        if charges_for_writes(card):
            rules = rules_of(card.model, missing_ok=True)
            can_be_off = not match.moved and rules is not None and rules.api == "anthropic"
            cacheable = (prompt[rows] >= shortest) & ~(can_be_off & never_reads[rows])
            inferred[_infer_writes(tokens, rows, cacheable)] = True

        rates = rates_for(card, prompt[rows], **dict(match.modifiers))
        known = {name: np.nan_to_num(values[rows]) for name, values in tokens.items()}
        known["uncached"] = tokens["uncached"][rows]
        dollars = charge(**known, rates=rates, token_hours=token_hours[rows])
        plain = charge(prompt[rows], 0, 0, 0, known["output"], known["searches"], rates)
        for bucket in BUCKETS:
            unknown = np.isnan(tokens[bucket][rows])
            costs[f"{bucket}_cost"][rows] = np.where(unknown, np.nan, getattr(dollars, bucket))
        costs["fees"][rows], costs["cost"][rows] = dollars.fees, dollars.total
        costs["no_cache_cost"][rows] = plain.total
        price_row[rows] = f"{card.model} ({card.row})"
        for bucket, name in RATE_NAMES.items():
            unpriced[rows[np.isnan(getattr(dollars, bucket))]] = UNKNOWN_RATE.format(
                card.model, name
            )

    unpriced[np.isnan(prompt)] = "The input count is unreported."
    for values in costs.values():
        values[np.isnan(costs["cost"])] = np.nan
    added: dict[str, Any] = {name: integers(tokens[name]) for name in (*BUCKETS, "write_long")}
    added |= {"inferred": inferred, **costs, "price_row": price_row, "unpriced": unpriced}
    billed = pd.DataFrame({name: run[name].array for name in run} | added, index=run.index)
    billed.attrs = run.attrs
    return billed


def totals(billed: pd.DataFrame) -> "pd.Series[float]":
    """The headline figures of a billed run. Dollars cover its priced requests only."""
    cost, no_cache, output = (
        np.nansum(column) if not np.isnan(column).all() else np.nan
        for column in billed[["cost", "no_cache_cost", "output_cost"]].to_numpy(float).T
    )
    read = counts(billed, "read")
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = {
            "cost": cost,
            "no_cache_cost": no_cache,
            "ratio": no_cache / cost,
            "saving": no_cache - cost,
            "hit_rate": np.nansum(read) / np.nansum(prompts(billed)[~np.isnan(read)]),
            "output_share": output / cost,
            "unpriced_requests": billed["cost"].isna().sum(),
        }
    return pd.Series(figures, dtype=float)


def _apply_minimum(
    tokens: dict[str, Floats], rows: Rows, prompt: Floats, longest_before: Floats, minimum: int
) -> Rows:
    """Undo the caching that a model with this minimum would not have done."""
    uncached, write, read = tokens["uncached"], tokens["write"], tokens["read"]
    never_stored = rows[(read[rows] > 0) & (np.fmin(read[rows], longest_before) < minimum)]
    writes_known = ~np.isnan(write[never_stored])
    write[never_stored] += read[never_stored]
    uncached[never_stored] += np.where(writes_known, 0, read[never_stored])
    read[never_stored] = 0
    too_short = rows[(prompt < minimum) & (write[rows] > 0)]
    uncached[too_short] += write[too_short]
    write[too_short] = tokens["write_long"][too_short] = 0
    return np.concatenate([never_stored, too_short])


def _infer_writes(tokens: dict[str, Floats], rows: Rows, cacheable: Any) -> Rows:
    # With reads unreported too, nothing shows that a cache was in use.
    unknown = np.isnan(tokens["write"][rows]) & ~np.isnan(tokens["read"][rows])
    rows, cacheable = rows[unknown], cacheable[unknown]
    tokens["write"][rows] = tokens["uncached"][rows] * cacheable
    tokens["uncached"][rows] -= tokens["write"][rows]
    return rows


def _never_reads(run: pd.DataFrame, read: Floats) -> Any:
    threads = labels(run, "thread")[0]
    return (np.bincount(threads)[threads] > 1) & ~anywhere(read > 0, threads)


def _optional(run: pd.DataFrame, name: str) -> Floats:
    return run[name].to_numpy(dtype=float, na_value=0) if name in run else np.zeros(len(run))


def _longest_before(run: pd.DataFrame, prompt: Floats) -> Floats:
    """The longest earlier prompt of each row's thread; NaN for the thread's first row."""
    threads = labels(run, "thread")[0]
    so_far = pd.Series(prompt).groupby(threads).cummax()
    return np.asarray(so_far.groupby(threads).shift(), dtype=np.float64)
