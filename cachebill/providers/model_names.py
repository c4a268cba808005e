"""Spellings of a model's name that mean the same model."""

import re
from functools import lru_cache

_DECORATION = re.compile(
    r"^(models|anthropic|openai|google|moonshotai|z-ai|minimax|deepseek|x-ai)/"  # a gateway's
    r"|^((us|eu|au|jp|apac|global|regional)\.)?(anthropic|openai)\.|-v\d(:\d+)?$"  # Bedrock's
    r"|\[1m\]$"  # Claude Code's
)
_RELEASE = re.compile(r"(-(20\d{6}|20\d\d-\d\d-\d\d|latest))$")
_VERSION_FIRST = re.compile(r"^claude-(\d(?:-\d)?)-([a-z]+)")


@lru_cache(maxsize=4096)
def spelling(name: str) -> str:
    """`anthropic/Claude 4.5 Sonnet` becomes `claude-sonnet-4-5`. A release date is kept."""
    bare = _DECORATION.sub("", name.strip().lower())
    return _VERSION_FIRST.sub(r"claude-\2-\1", re.sub(r"[\s._@]+", "-", bare))


@lru_cache(maxsize=4096)
def family(name: str) -> str:
    """The spelling without its release date."""
    return _RELEASE.sub("", spelling(name))
