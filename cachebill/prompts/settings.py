"""The settings of a request that its cache entries depend on."""

import re
from typing import Any, NamedTuple

from cachebill.prompts.fields import Fields, as_json, lookup
from cachebill.prompts.parts import Part
from cachebill.providers.cache_rules import CacheRules
from cachebill.providers.model_names import family

# For each API, the first level that a change loses.
LOST_FROM = {
    "anthropic": {
        "speed": "system",
        "output_config.format": "system",  # it is explained to the model in the system prompt
        "output_format": "system",
        "tool_choice": "messages",
        "thinking": "messages",
        "output_config.effort": "messages",
    },
    "openai": {
        "parallel_tool_calls": "tools",
        "text.format": "tools",
        "response_format": "tools",
        "text.verbosity": "tools",
        "verbosity": "tools",
        "reasoning.effort": "tools",
        "reasoning_effort": "tools",
    },
    "": {},
}
# Stating a default is the same as leaving it out.
_DEFAULTS: dict[str, list[Any]] = {
    "speed": ["standard"],
    "tool_choice": ["auto", {"type": "auto"}],
    "parallel_tool_calls": [True],
    "text.format": [{"type": "text"}],
    "response_format": [{"type": "text"}],
    "text.verbosity": ["medium"],
    "verbosity": ["medium"],
}
# Two defaults depend on the model: https://platform.claude.com/docs/en/build-with-claude/effort
_MEDIUM_EFFORT = ("claude-opus-5-5", "claude-opus-5-6", "claude-sonnet-5-6", "claude-haiku-5-5")
_THINKS_UNASKED = re.compile(r"claude-[a-z]+-5")


class Setting(NamedTuple):
    level: str  # the first that a change loses
    value: str


def settings_of(body: Fields, parts: list[Part], rules: CacheRules) -> dict[str, Setting]:
    """The settings that are not at their default, by name."""
    model = family(str(body.get("model")))
    defaults: dict[str, list[Any]] = _DEFAULTS | {
        "output_config.effort": ["medium" if model in _MEDIUM_EFFORT else "high"],
        "thinking": [{"type": "adaptive" if _THINKS_UNASKED.match(model) else "disabled"}],
    }
    settings = {}
    for name, level in LOST_FROM[rules.api].items():
        value = lookup(body, name)
        if value is not None and value not in defaults.get(name, []):
            # The order of a schema's keys reaches the model. That of an option's does not.
            settings[name] = Setting(level, as_json(value, name, sort_keys="format" not in name))
    if rules.api == "anthropic":
        if any(lookup(part.source, "citations.enabled") for part in parts):
            settings["citations"] = Setting("system", "on")
        if any(part.pictures for part in parts):
            settings["images"] = Setting("messages", "present")
    return settings
