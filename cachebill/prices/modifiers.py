"""What a service tier, a speed or a region does to the rates: the rows of data/modifiers.csv."""

import re

from cachebill.files.bundled import table
from cachebill.prices.price import Price, UnpricedError
from cachebill.providers.model_names import family

MODIFIERS = ("service_tier", "speed", "geo")
_STANDARD = re.compile(r"|standard|default|auto|on_demand|global|not_available|.*unspecified")


def modifier(price: Price, kind: str, value: str | None) -> tuple[float, float]:
    """What a service tier, speed or region multiplies the rates by: all but reads, and reads."""
    name = str(value or "").strip().lower().removeprefix("on_demand_")
    already_paid = kind == "geo" and price.region
    if _STANDARD.fullmatch(name) or already_paid or price.provider == "local":
        return 1.0, 1.0
    for row in table("modifiers.csv"):
        named = row["kind"] == kind and name in row["values"].split()
        if named and re.fullmatch(row["models"], family(price.model)):
            return float(row["factor"]), float(row["read_factor"])
    raise UnpricedError(
        f"No price is known for {price.model} with {kind} {value!r}. "
        f"For the standard rates, bill run.assign({kind}=None)."
    )
