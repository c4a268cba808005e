"""The one way to spell a model and a provider, and what else a model's name says."""

import re
from functools import lru_cache

from cachebill.files.bundled import table

_BEDROCK = re.compile(
    r"^(?:(us-gov|us|eu|au|ca|jp|apac|global|regional)\.)?(?:anthropic|openai|xai|amazon|meta)\."
)
_SAME_MODEL = re.compile(r"(\[1m\]|@default|-customtools|-v\d:\d+)$")
_CLAUDE_REVISION = re.compile(r"^(claude-.*)-v\d\b")
_VERSION_FIRST = re.compile(r"^claude-(\d(?:-\d)?)-([a-z]+)")
_RELEASE = re.compile(r"-(20\d{6}|20\d\d-\d\d-\d\d|latest)$")


def plain(name: str) -> str:
    """A name without its letter case and its choice of punctuation."""
    return re.sub(r"[\s._@]+", "-", name.strip().lower())


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """`azure/Claude 4.5 Sonnet` becomes `claude-sonnet-4-5`. A release date is kept."""
    bare = plain(_SAME_MODEL.sub("", _BEDROCK.sub("", _last_part(name))))
    return _VERSION_FIRST.sub(r"claude-\2-\1", _CLAUDE_REVISION.sub(r"\1", bare))


@lru_cache(maxsize=4096)
def family(name: str) -> str:
    """The spelling without its release date."""
    return _RELEASE.sub("", spelling(name))


def region_of(name: str) -> str | None:
    """Where a Bedrock id is served: `us`, `global` and so on. Other names do not say."""
    found = _BEDROCK.match(_last_part(name))
    return (found[1] or "regional") if found else None


def premium_region_of(name: str) -> str | None:
    """The region, unless it is `global`, which costs no more than the maker's own API."""
    region = region_of(name)
    return None if region == "global" else region


def _last_part(name: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"Pass the model's name, such as 'claude-sonnet-5', not {name!r:.40}.")
    return name.rpartition("/")[2].strip().lower()


@lru_cache(maxsize=1024)
def provider_id(name: str) -> str:
    """One id for all that agents and gateways call a provider: the rows of data/providers.csv."""
    for row in table("providers.csv"):
        if re.fullmatch(row["names"], plain(name)):
            return row["provider"]
    return plain(name)


def seller_of(model: str, provider: str | None) -> str | None:
    """Who served a request: Bedrock for its ids, or the provider, or the name's first prefix."""
    if region_of(model):
        return "aws"
    names = [provider or "", *model.split("/")[:-1]]
    return next(filter(None, map(provider_id, names)), None)
