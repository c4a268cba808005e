"""Turn any provider's `usage` into four counts that do not overlap."""

import re
from dataclasses import replace
from typing import Any

from cachebill.providers.dialects import BY_PROVIDER, DIALECTS, HOME_MADE, MARKS, Dialect
from cachebill.providers.model_names import family, provider_id
from cachebill.providers.responses import Fields, fallback_categories, fields_of, flatten
from cachebill.usage import Usage, UsageError, count

_COUNTS = ("uncached", "write", "read", "output", "write_long", "reasoning")
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")
_BY_HAND = "Find the right counts, and pass them as Usage(uncached, write, read, output)."


def read_usage(response: Any, dialect: str | None = None, provider: str | None = None) -> Usage:
    """Read a response, its usage alone, or the list of a stream's events; dicts or SDK objects.

    `dialect` overrides detection. `provider` settles the shapes that two providers share.
    """
    fields = fields_of(response)
    if dialect is not None and dialect not in DIALECTS:
        raise UsageError(f"Unknown dialect {dialect!r}. Choose from: {', '.join(DIALECTS)}.")
    name = dialect or _detect(fields, provider)
    usage = _read(fields, name, trusted=dialect is not None)
    iterations = fields.get("iterations")
    if name == "anthropic" and isinstance(iterations, list) and iterations:
        return _sum_passes(usage, list(map(flatten, iterations)), fallback_categories(response))
    return usage


def _detect(fields: Fields, provider: str | None) -> str:
    for name, marks in MARKS.items():
        if _present(fields, DIALECTS[name].input) and any(key.startswith(marks) for key in fields):
            break
    else:
        found = ", ".join(list(fields)[:12]) or "none"
        raise UsageError(
            f"No input token count found (fields: {found}). Pass the parsed response or its "
            "usage; for a stream, the list of all its events."
        )
    if name in ("anthropic", "openai-responses", "langchain"):
        known = f"{DIALECTS[name].read} {DIALECTS[name].write}".split()
        cache_names = _present(fields, f"{HOME_MADE.read} {HOME_MADE.write}")
        if strays := [key for key in cache_names if key not in known and fields[key]]:
            raise UsageError(
                f"Cannot tell whether input_tokens includes {' and '.join(strays)} among "
                f"{', '.join(fields)}. Pass dialect='inclusive' if it does, or 'exclusive' if not."
            )
    if name == "ai-sdk-5" and not provider:
        sources = (key.split(".")[1] for key in fields if key.startswith("providerMetadata."))
        provider = next(sources, None)
    if name == "chat" and not provider and re.match(r"gpt-\d|o\d", str(fields.get("model"))):
        provider = "openai"
    name = BY_PROVIDER.get((name, provider_id(str(provider))), name)
    if name == "ai-sdk-5" and fields.get("cachedInputTokens"):
        raise UsageError(
            "In AI SDK v5, inputTokens includes cachedInputTokens for OpenAI and Google, but not "
            "for Anthropic and Bedrock. Pass provider='anthropic', 'bedrock', 'openai' or 'google'."
        )
    return name


def _read(fields: Fields, name: str, trusted: bool) -> Usage:
    dialect = DIALECTS[name]
    if fields.get(dialect.placeholder) == 0:
        del fields[dialect.placeholder]
    notes: list[str] = []
    uncached, write, read, write_long = _input_side(fields, dialect)
    cached = (write or 0) + (read or 0)
    prompt = uncached + cached if dialect.total_includes_cache else uncached
    output, reasoning = _output_side(fields, dialect, prompt, notes)

    total = _count(fields, dialect.total)
    if total is not None and output is not None and total != prompt + output:
        parts = _quote(fields, " ".join(v for v in vars(dialect).values() if isinstance(v, str)))
        problem = f"Read as {name}, the parts add up to {prompt + output}, not the total: {parts}."
        if not trusted:
            raise UsageError(
                f"{problem} If you know the convention, name it with dialect= "
                f"(such as '{name}' or 'inclusive'), and the total is ignored."
            )
        notes.append(f"Read as {name}, the counts do not add up to the response's own total.")

    models = "model modelVersion model_version response_metadata.model_name gen_ai.response.model"
    model = _text(fields, f"{models} gen_ai.request.model")
    stated = write_long + (_count(fields, dialect.write_short) or 0)
    if (write or 0) > stated and _may_be_long(name, model):
        notes.append("Writes with no stated lifetime are billed at the short one: a lower bound.")
    media: dict[str, Any] = _media(fields, dialect, uncached, read or 0, output or 0, notes)
    return Usage(
        uncached,
        write,
        read,
        output,
        write_long,
        reasoning,
        **media,
        model=model,
        service_tier=_service_tier(fields, output),
        speed=_text(fields, "speed"),
        geo=_text(fields, "inference_geo"),
        searches=_count(fields, "server_tool_use.web_search_requests") or 0,
        reported_cost=_reported_cost(fields),
        notes=tuple(notes),
        dialect=name,
    )


def _may_be_long(dialect: str, model: str | None) -> bool:
    """Whether a write that states no lifetime may have been bought at a longer, dearer one."""
    if dialect.startswith("openai-") and not model:
        return False
    if model and family(model).startswith("gpt-"):  # OpenAI's own APIs state a long lifetime
        return not dialect.endswith(("chat", "responses"))
    return not model or family(model).startswith(("claude-", "kimi-"))


def _media(
    fields: Fields, dialect: Dialect, uncached: int, read: int, output: int, notes: list[str]
) -> dict[str, int]:
    """The audio and the generated pictures within the buckets."""
    audio = _count(fields, dialect.audio) or 0
    spoken = _count(fields, dialect.audio_output) or 0
    drawn = _count(fields, dialect.image_output) or 0
    cached = _count(fields, dialect.audio_read)
    if cached is None:
        cached = max(audio - uncached, 0)
        lists = {path.rsplit(".", 2)[0] for path in dialect.audio_read.split()}
        if audio and read and uncached and not lists & fields.keys():
            notes.append("The cached share of the audio is not stated, and is taken at its least.")
    if not 0 <= audio - cached <= uncached or cached > read or spoken + drawn > output:
        notes.append("The audio or image counts do not fit the totals, so all is billed as text.")
        return {}
    return {
        "audio_input": audio - cached,
        "audio_read": cached,
        "audio_output": spoken,
        "image_output": drawn,
    }


def _input_side(fields: Fields, dialect: Dialect) -> tuple[int, int | None, int | None, int]:
    stated = _count(fields, dialect.input)
    if stated is None:
        raise UsageError(
            f"No {dialect.input.split()[0]} among {', '.join(fields)}; check dialect=."
        )
    read = _count(fields, dialect.read)
    if read is None and dialect.omits_zeros:
        read = 0
    write = _count(fields, dialect.write)
    write_long = _count(fields, dialect.write_long) or 0
    split = write_long + (_count(fields, dialect.write_short) or 0)
    if split and (write is None or (write == 0 and dialect.split_replaces_write)):
        write = split
    if split > (write or 0):
        counts = _quote(fields, f"{dialect.write} {dialect.write_short} {dialect.write_long}")
        raise UsageError(f"The lifetimes add up to more than the write: {counts}. {_BY_HAND}")

    uncached = stated + (_count(fields, dialect.extra_input) or 0)
    if dialect.input_includes_cache:
        uncached -= (read or 0) + (write or 0)
    if uncached < 0 or _count(fields, dialect.uncached) not in (None, uncached):
        counts = _quote(
            fields, f"{dialect.input} {dialect.read} {dialect.write} {dialect.uncached}"
        )
        way_out = "Use the response's own cost." if "cost" in fields else _BY_HAND
        raise UsageError(f"The input count cannot hold the cached counts: {counts}. {way_out}")
    return uncached, write, read, write_long


def _output_side(
    fields: Fields, dialect: Dialect, prompt: int, notes: list[str]
) -> tuple[int | None, int | None]:
    output, reasoning = _count(fields, dialect.output), _count(fields, dialect.reasoning)
    if output is None and dialect.omits_zeros:
        output = 0
    if output is None or not reasoning:
        return output, reasoning
    included = dialect.output_includes_reasoning
    total = _count(fields, dialect.total)
    if total == prompt + output and reasoning <= output:  # whatever the dialect usually does
        included = True
    if included is None:
        if total is None and reasoning <= output:
            raise UsageError(
                "With no total, it is unknown whether the output count includes the reasoning: "
                f"{_quote(fields, f'{dialect.output} {dialect.reasoning}')}. "
                "Pass provider='openai' if it does, or 'xai' (AI SDK: 'google') if it does not."
            )
        included = total is not None and total != prompt + output + reasoning
    if included and reasoning > output:
        notes.append("Reasoning exceeds the output count that should hold it: output may be low.")
    return output if included else output + reasoning, reasoning


def _sum_passes(top: Usage, entries: list[Fields], declined_for: list[str | None]) -> Usage:
    """Anthropic's top level leaves out compaction and advisor passes, so the entries replace it."""
    tier = None if top.service_tier == "refused" else top.service_tier
    shared: dict[str, Any] = {"service_tier": tier, "speed": top.speed, "geo": top.geo}
    passes = [_read(entry, "anthropic", trusted=True) for entry in entries]
    passes = [replace(one, model=one.model or top.model, **shared) for one in passes]
    # An attempt that was declined before any output is free, like any such refusal.
    declined = [
        position
        for position, entry in enumerate(entries[:-1])
        if "model" in entry and entry.get("type") == "message"
    ]
    for position, category in zip(declined, declined_for, strict=False):
        free = not passes[position].output and category not in _BILLED_REFUSALS
        passes[position] = replace(passes[position], service_tier="refused" if free else tier)
    passes[-1] = replace(
        passes[-1],
        service_tier=top.service_tier,
        searches=top.searches,
        reasoning=top.reasoning,
        reported_cost=top.reported_cost,
    )
    sums: dict[str, Any] = {}
    for name in _COUNTS:
        known = [count for one in passes if (count := getattr(one, name)) is not None]
        sums[name] = sum(known) if known else None
    notes = dict.fromkeys(note for one in passes for note in one.notes)
    return replace(top, passes=tuple(passes), notes=tuple(notes), **sums)


def _service_tier(fields: Fields, output: int | None) -> str | None:
    refused = fields.get("stop_reason") == "refusal" and not output
    if refused and fields.get("stop_details.category") not in _BILLED_REFUSALS:
        return "refused"
    for tier in ("flex", "priority"):  # LangChain puts the tier in front of its keys
        if any(key.startswith(f"input_token_details.{tier}") for key in fields):
            return tier
    names = "service_tier serviceTier trafficType traffic_type response_metadata.service_tier"
    stated = _text(fields, names)
    return stated and stated.lower().removeprefix("on_demand_")


def _reported_cost(fields: Fields) -> float | None:
    charged = fields.get("cost", fields.get("cost.total_cost"))
    if not isinstance(charged, int | float):
        return None
    # With one's own key, OpenRouter's `cost` is only its fee, and the provider bills the rest.
    upstream = fields.get("cost_details.upstream_inference_cost") if fields.get("is_byok") else 0
    return charged + (upstream if isinstance(upstream, int | float) else 0)


def _count(fields: Fields, aliases: str) -> int | None:
    values = {count(fields[name], name) for name in _present(fields, aliases)}
    if len(values) > 1:
        raise UsageError(f"Names for one count disagree: {_quote(fields, aliases)}. {_BY_HAND}")
    return values.pop() if values else None


def _present(fields: Fields, aliases: str) -> list[str]:
    return [name for name in aliases.split() if name in fields]


def _text(fields: Fields, aliases: str) -> str | None:
    texts = (fields[name] for name in _present(fields, aliases))
    return next((text for text in texts if text and isinstance(text, str)), None)


def _quote(fields: Fields, aliases: str) -> str:
    return ", ".join(f"{name} {fields[name]}" for name in _present(fields, aliases))
