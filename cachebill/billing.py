"""The bill of a run."""

from typing import Any

import numpy as np
import pandas as pd

from cachebill.files.times import When
from cachebill.formula import NO_OUTPUT, Columns, cost
from cachebill.prices.lookup import TableSource
from cachebill.prices.matching import NO_MODEL, price_cards
from cachebill.prices.options import options_column
from cachebill.prices.price import Price
from cachebill.prices.rates import NO_RATE, unknown_rates
from cachebill.reported import as_reported, with_counts
from cachebill.runs import Floats, counts, group_numbers, or_zero, prompts, time_order
from cachebill.usage import BUCKETS, PARTS

COSTS = [f"{bucket}_cost" for bucket in BUCKETS]


def bill(
    run: pd.DataFrame,
    model: str | None = None,
    on: When = None,
    price: Price | None = None,
    prices: TableSource = None,
    minimum: bool | None = None,
) -> pd.DataFrame:
    """The run with a cost for each bucket, and `cost`: missing where there is no price.

    Each request is billed as its own model on its own date, unless `model`, `on` or `price` says
    otherwise. `prices` is your own price table, or its path. `minimum=False` ignores the minimum
    length. The result remembers these options, so billing it again gives the same bill.
    """
    run = as_reported(run)
    run["billed_with"] = options_column(
        run, model=model, on=on, price=price, prices=prices, minimum=minimum
    )
    tokens = tokens_of(run)
    card = price_cards(run, tokens.prompt)  # for each request, the prices that it pays

    # `write_long` is the part of `write` at the long lifetime, which another model may not sell.
    tokens.write_long[~card.keeps_long_writes] = 0
    # Two rules can move input from one bucket to another. They mark the row as `inferred`.
    apply_minimum(run, tokens, card)
    infer_writes(run, tokens, card)

    dollars = cost(tokens, card)  # each bucket's tokens times its rate
    flat = cost(without_cache(tokens), card)
    costs = {f"{bucket}_cost": getattr(dollars, bucket) for bucket in BUCKETS}
    costs |= {"fees": dollars.fees, "cost": dollars.total, "no_cache_cost": flat.total}

    # What is unknown is missing, never zero.
    unpriced = why_unpriced(tokens, card)
    priced = pd.isna(unpriced)
    costs = {name: np.where(priced, column, np.nan) for name, column in costs.items()}
    for bucket in BUCKETS:
        costs[f"{bucket}_cost"][np.isnan(getattr(tokens, bucket))] = np.nan
    added = costs | {"price_row": card.row, "unpriced": unpriced, "price_doubt": card.doubt}
    take_logged_cost(run, added)
    return with_counts(run, tokens, added)


def tokens_of(run: pd.DataFrame) -> Columns:
    """The run's counts as arrays that the rules may change. NaN is unreported."""
    tokens = Columns()
    for name in BUCKETS:
        setattr(tokens, name, counts(run, name).copy())
    tokens.prompt = tokens.uncached + or_zero(tokens.write) + or_zero(tokens.read)
    for name in (*PARTS, "searches"):
        setattr(tokens, name, or_zero(counts(run, name)))
    for part, bucket in PARTS.items():
        if (excess := getattr(tokens, part) > or_zero(getattr(tokens, bucket))).any():
            raise ValueError(f"Row {run.index[excess][0]}: {part} exceeds {bucket}.")
    tokens.token_hours = np.zeros(len(run))
    if "token_hours" in run:
        tokens.token_hours = run["token_hours"].to_numpy(float, na_value=0)
    tokens.inferred = run["inferred"].to_numpy(bool, na_value=False).copy()
    return tokens


def apply_minimum(run: pd.DataFrame, tokens: Columns, card: Columns) -> None:
    """Billed as another model, undo the caching that this model would not have done."""
    minimum = np.where(card.other_model, card.minimum, 0)  # a model's own counts are facts
    if not minimum.any():
        return
    # A read needs a stored prefix that reaches the minimum. Without one, the input is new.
    stored = np.fmin(tokens.read, longest_earlier_prompt(run, tokens.prompt))
    missed = (tokens.read > 0) & (stored < minimum) & (tokens.audio_read == 0)
    writes_known = ~np.isnan(tokens.write)
    tokens.write[missed & writes_known] += tokens.read[missed & writes_known]
    tokens.uncached[missed & ~writes_known] += tokens.read[missed & ~writes_known]
    tokens.read[missed] = 0
    # A prompt under the minimum is not written either.
    too_short = (tokens.prompt < minimum) & (tokens.write > 0)
    tokens.uncached[too_short] += tokens.write[too_short]
    tokens.write[too_short] = tokens.write_long[too_short] = 0
    tokens.inferred |= missed | too_short


def infer_writes(run: pd.DataFrame, tokens: Columns, card: Columns) -> None:
    """Where writes are unreported and cost extra, the text that was not read was written."""
    # With reads unreported too, nothing shows that a cache was in use.
    unknown = np.isnan(tokens.write) & ~np.isnan(tokens.read) & card.write_premium
    would_cache = tokens.prompt >= card.minimum
    if (unknown & card.can_be_off).any():
        # Claude caches only when asked, so a conversation that never reads has not asked.
        reads = pd.Series(tokens.read).groupby(group_numbers(run, ["thread", "model"]))
        never_reads = (reads.transform("size") > 1) & (reads.transform("sum") == 0)
        would_cache &= ~(card.can_be_off & never_reads.to_numpy())
    written = np.where(would_cache, tokens.uncached - tokens.audio_input, 0)
    tokens.write[unknown] = written[unknown]
    tokens.uncached[unknown] -= written[unknown]
    tokens.inferred |= unknown


def longest_earlier_prompt(run: pd.DataFrame, prompt: Floats) -> Floats:
    """Among the earlier requests of each row's conversation and model; NaN for the first."""
    order = time_order(run)
    threads = group_numbers(run, ["thread", "model"])[order]
    longest = pd.Series(prompt[order], index=order).groupby(threads).cummax()
    return np.asarray(longest.groupby(threads).shift().sort_index(), dtype=np.float64)


def without_cache(tokens: Columns) -> Columns:
    """The same requests with all their input uncached."""
    plain = Columns(**vars(tokens))
    plain.uncached, plain.audio_input = tokens.prompt, tokens.audio_input + tokens.audio_read
    plain.read = plain.audio_read = plain.write = plain.write_long = plain.token_hours = 0
    return plain


def why_unpriced(tokens: Columns, card: Columns) -> Any:
    """For each request, why it has no cost, or None."""
    reasons = card.unpriced.copy()
    for lacking, words in unknown_rates(vars(tokens), card):
        lacking &= pd.isna(reasons)
        reasons[lacking] = [NO_RATE.format(model, words) for model in card.model[lacking]]
    reasons[np.isnan(tokens.prompt)] = "The input count is unreported."
    return reasons


def take_logged_cost(run: pd.DataFrame, added: dict[str, Any]) -> None:
    """A call that is logged with its cost but with no model counts as a fee of that amount."""
    if "reported_cost" in run:
        logged = run["reported_cost"].to_numpy(float, na_value=np.nan)
        rows = np.flatnonzero(logged > 0)
        rows = rows[added["unpriced"][rows] == NO_MODEL]
        for name in ("fees", "cost", "no_cache_cost"):
            added[name][rows] = logged[rows]
        added["unpriced"][rows] = None
        added["price_doubt"][rows] = "No model is named, so the log's own cost is taken."


def totals(run: pd.DataFrame, **pricing: Any) -> "pd.Series[float]":
    """The headline figures of a run. Dollars cover its priced requests only.

    `partial` is 1 where something is left out of the cost. `pricing` takes the options of `bill`.
    """
    return totals_of(bill(run, **pricing))


def totals_of(billed: pd.DataFrame) -> "pd.Series[float]":
    """`totals` for a run that has just been billed."""
    paid, flat, output = (
        billed[["cost", "no_cache_cost", "output_cost"]].sum(min_count=1).to_numpy()
    )
    read = counts(billed, "read")
    with np.errstate(invalid="ignore", divide="ignore"):
        figures = {
            "cost": paid,
            "no_cache_cost": flat,
            "ratio": flat / paid,
            "saving": flat - paid,
            "hit_rate": np.nansum(read) / np.nansum(prompts(billed)[~np.isnan(read)]),
            "output_share": output / paid,
            "unpriced_requests": billed["cost"].isna().sum(),
            "doubted_requests": doubts(billed).notna().sum(),
            "partial": is_partial(billed),
        }
    return pd.Series(figures, dtype=float)


def is_partial(billed: pd.DataFrame) -> bool:
    """Whether the cost leaves something out: a price, an output count or a part of the logs."""
    unread = "left_out" in billed and billed["left_out"].notna().any()
    return bool(unread or billed["cost"].isna().any() or billed["output"].isna().any())


def doubts(billed: pd.DataFrame) -> "pd.Series[Any]":
    """All that is in doubt about each request's cost, a sentence a line; missing if nothing is."""
    text = np.where(billed["output"].isna(), NO_OUTPUT, "").astype(object)
    for name in ("doubt", "price_doubt"):
        if name in billed and (known := billed[name].notna().to_numpy()).any():
            between = np.where(text[known] == "", "", "\n")
            text[known] += between + billed[name].to_numpy(object)[known]
    text[text == ""] = None
    return pd.Series(text, billed.index, dtype="str", name="doubt")
