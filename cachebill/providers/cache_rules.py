"""How each model's cache behaves: the rows of data/cache_rules.csv."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, overload

from cachebill.files.bundled import table
from cachebill.providers.model_names import family

# breakpoints: entries are stored where a request marks. prefix: the longest shared start is read.
# explicit: a stored object, rented by the hour.
STYLES = ("breakpoints", "prefix", "explicit")
# The least that each figure may be.
_FIGURES = dict.fromkeys(("minimum", "lifetime", "long_lifetime"), 0)
_FIGURES |= dict.fromkeys(("block", "lookback", "image_edge", "image_limit"), 1)


@dataclass(frozen=True)
class CacheRules:
    """None stands for a figure that the provider does not publish."""

    style: str
    minimum: int | None = None  # tokens
    lifetime: int | None = None  # idle seconds
    long_lifetime: int | None = None
    block: int = 1  # a prefix cache reads whole blocks of this many tokens
    lookback: int | None = None  # positions searched from each breakpoint
    api: str = ""  # whose markers and settings apply: "anthropic", "openai" or nobody's
    drops_thinking: bool = False  # a plain user turn removes earlier thinking from the prompt
    free_writes: bool = False  # the price's write premium does not apply to the prefix cache
    image_edge: int | None = None  # pixels: a longer image is shrunk
    image_limit: int | None = None  # tokens: a dearer image is shrunk
    source: str = ""

    def __post_init__(self) -> None:
        for name, allowed in (("style", STYLES), ("api", ("anthropic", "openai", ""))):
            if getattr(self, name) not in allowed:
                raise ValueError(f"{name} is {getattr(self, name)!r}; it must be one of {allowed}.")
        for name, least in _FIGURES.items():
            value = getattr(self, name)
            unpublished = value is None and name != "block"
            if not unpublished and (not hasattr(value, "__int__") or not value >= least):
                raise ValueError(f"{name} is {value!r}; it must be a number, {least} or more.")


@overload
def rules_of(model: str) -> CacheRules: ...
@overload
def rules_of(model: str, missing_ok: Literal[True]) -> CacheRules | None: ...
@lru_cache(maxsize=1024)
def rules_of(model: str, missing_ok: bool = False) -> CacheRules | None:
    """The rules of the first row whose pattern matches the model's name."""
    for row in table("cache_rules.csv"):
        if re.fullmatch(row["models"], family(model)):
            values: dict[str, Any] = {name: int(row[name]) for name in _FIGURES if row[name]}
            values |= {name: row[name] == "yes" for name in ("drops_thinking", "free_writes")}
            return CacheRules(row["style"], api=row["api"], source=row["source"], **values)
    if missing_ok:
        return None
    raise LookupError(f"No cache rules are known for {model!r}.")
