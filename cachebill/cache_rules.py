"""How each model's cache behaves: the rows of data/cache_rules.csv."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, overload

from cachebill.bundled import table
from cachebill.model_names import family


@dataclass(frozen=True)
class CacheRules:
    """None stands for a figure that the provider does not publish."""

    style: str  # "breakpoints": stored where a request marks; "prefix": the longest shared start
    minimum: int | None  # tokens
    lifetime: int | None  # idle seconds
    long_lifetime: int | None
    block: int  # a prefix cache reads whole blocks of this many tokens
    lookback: int | None  # positions searched from each breakpoint
    source: str


@overload
def rules_of(model: str) -> CacheRules: ...
@overload
def rules_of(model: str, missing_ok: Literal[True]) -> CacheRules | None: ...
@lru_cache(maxsize=1024)
def rules_of(model: str, missing_ok: bool = False) -> CacheRules | None:
    """The rules of the first row whose pattern matches the model's name."""
    for row in table("cache_rules.csv"):
        if re.fullmatch(row["models"], family(model)):
            minimum, lifetime, long_lifetime, lookback = (
                int(row[name]) if row[name] else None
                for name in ("minimum", "lifetime", "long_lifetime", "lookback")
            )
            block = int(row["block"])
            return CacheRules(
                row["style"], minimum, lifetime, long_lifetime, block, lookback, row["source"]
            )
    if missing_ok:
        return None
    raise LookupError(f"No cache rules are known for {model!r}.")
