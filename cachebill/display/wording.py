"""Amounts and price rules, as a chart or a panel words them."""

from collections.abc import Iterable
from math import floor, isinf, log10
from typing import Any

import pandas as pd

from cachebill.prices.price import Price


def money(dollars: Any, decimals: int | None = None) -> str:
    """$30.33, $0.0512, −$2.98 or "unknown": cents from a dollar up, and three figures below."""
    if pd.isna(dollars) or isinf(dollars):
        return "unknown"
    size = round(abs(float(dollars)), 10)  # anything smaller is left over from float arithmetic
    if decimals is None:
        figures = 2 - floor(log10(size)) if 0 < size < 1 else 2
        decimals = max(2, len(f"{size:.{figures}f}".rstrip("0").partition(".")[2]))
    sign = "−" if dollars < 0 and round(size, decimals) else ""
    return f"{sign}${size:,.{decimals}f}"


def amount(value: float, unit: str) -> str:
    if unit.startswith("dollars") or pd.isna(value):
        return money(value)
    if "rate" in unit.split():
        return f"{value:.0%}"
    text = f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 10) + 0:.3g}"
    return text.replace("-", "−", int(value < 0))


def rules_applied(prompt_tokens: Iterable[float], price: Price) -> list[str]:
    """A sentence for each rule of `price` that prompts of these sizes meet: a tier, the minimum."""
    sizes = list(prompt_tokens)
    rules = [
        f"Long-context tier of {price.model}: above {tier.above:,} tokens, input costs "
        f"{tier.input:g}× and output {tier.output:g}× ({over:,} of {len(sizes):,} requests)."
        for tier in price.tiers
        if (over := sum(size > tier.above for size in sizes))
    ]
    if under := sum(size < (price.minimum or 0) for size in sizes):
        rules.append(
            f"Minimum length of {price.model}: under {price.minimum:,} tokens, nothing is cached "
            f"({under:,} of {len(sizes):,} requests)."
        )
    return rules
