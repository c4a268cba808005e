"""Tokens times data/prices.csv, worked out with none of the module's code."""

import csv
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "data"


def rows_of(name):
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def rates_of(model, day):
    """A model's row on that day, or its first. A blank write rate is the input's."""
    rows = [row for row in rows_of("prices.csv") if row["model"] == model]
    row = max(rows, key=lambda row: row["from"] if row["from"] <= str(day) else "")
    names = ("input", "read", "write", "output", "tier_above", "tier_input", "tier_output")
    rates = {name: float(row[name]) for name in names if row[name]}
    return {"write": rates["input"]} | rates


def evening_at(rates):
    """The evening's bill at these rates, with no minimum length."""
    total = 0
    for row in rows_of("sessions/evening.csv"):
        uncached, write, read, output = (
            int(row[n]) for n in ("uncached", "write", "read", "output")
        )
        tiered = uncached + write + read > rates.get("tier_above", float("inf"))
        sent = uncached * rates["input"] + write * rates["write"] + read * rates["read"]
        total += sent * (rates["tier_input"] if tiered else 1)
        total += output * rates["output"] * (rates["tier_output"] if tiered else 1)
    return total / 1e6


def rates(price):
    return price.input, price.read, price.write, price.write_long, price.output
