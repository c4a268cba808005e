from typing import Any

from cachebill.checks import Exercise
from cachebill.providers.reading import read_usage


def _chat(prompt: int, **details: int) -> tuple[dict[str, Any]]:
    thinking = {"completion_tokens": 50, "completion_tokens_details": {"reasoning_tokens": 30}}
    sizes = {"prompt_tokens": prompt, "prompt_tokens_details": details}
    return (sizes | thinking | {"total_tokens": prompt + 50},)


def _buckets(raw: dict[str, Any], **changed: Any) -> tuple[Any, ...]:
    counts = vars(read_usage(raw)) | changed
    return tuple(counts[name] for name in ("uncached", "write", "read", "output"))


EXERCISES = {
    "gemini": Exercise(
        {"uncached": 12000 - 9000, "read": 9000, "output": 300 + 700},
        why="You took the reads out of the input, and put the thinking into the output.",
        nudge="Ask of each count what it already includes.",
        slips={
            "promptTokenCount includes the cached tokens: subtract them.": (
                {"uncached": 12000, "read": 9000, "output": 1000}
            ),
            "Thinking is billed as output, and candidatesTokenCount leaves it out.": (
                {"uncached": 3000, "read": 9000, "output": 300}
            ),
            "Gemini's input includes the reads, and its output leaves out the thinking.": (
                {"uncached": 12000, "read": 9000, "output": 300}
            ),
            "Gemini reports no writes, so they are unknown: None, not 0.": (
                {"uncached": 3000, "write": 0, "read": 9000, "output": 1000}
            ),
            "Thinking is not the only output: add the reply, candidatesTokenCount.": (
                {"uncached": 3000, "read": 9000, "output": 700}
            ),
        },
    ),
    "chat": Exercise(
        _buckets,
        cases=[
            _chat(900, cached_tokens=600, cache_write_tokens=200),
            _chat(900, cached_tokens=600),
        ],
        why="The buckets do not overlap, and an unknown write stays unknown.",
        nudge="The four values are uncached, write, read and output, and they do not overlap.",
        slips={
            "An unreported write is None, not 0.": (
                lambda raw: _buckets(raw, write=read_usage(raw).write or 0)
            ),
            "prompt_tokens includes the reads and the writes: subtract both.": (
                lambda raw: _buckets(raw, uncached=raw["prompt_tokens"])
            ),
            "You took out the reads. prompt_tokens includes the writes too.": (
                lambda raw: _buckets(raw, uncached=900 - 600)
            ),
            "completion_tokens already includes the reasoning.": (
                lambda raw: _buckets(raw, output=50 + 30)
            ),
            "Reasoning is billed as output, so leave it in completion_tokens.": (
                lambda raw: _buckets(raw, output=50 - 30)
            ),
            "Your write is always None. cache_write_tokens is inside prompt_tokens_details.": (
                lambda raw: _buckets(raw, uncached=900 - 600, write=None)
            ),
            "Your write is always 0. cache_write_tokens is inside prompt_tokens_details.": (
                lambda raw: _buckets(raw, uncached=900 - 600, write=0)
            ),
            "total_tokens includes the output. The input is prompt_tokens.": (
                lambda raw: _buckets(raw, uncached=read_usage(raw).uncached + 50)
            ),
            "total_tokens includes the input. The output is completion_tokens.": (
                lambda raw: _buckets(raw, output=raw["total_tokens"])
            ),
            "The read and the write are swapped. The order is uncached, write, read, output.": (
                lambda raw: _buckets(raw, write=600, read=read_usage(raw).write)
            ),
        },
    ),
    "gateway": Exercise(
        "c",
        why="300 tokens cannot include 8,000, so the count is exclusive.",
        nudge='Answer "a", "b" or "c".',
        slips={
            "With nothing cached, both conventions give the same line.": "a",
            "That could be a prompt of 9,000 tokens or of 17,000.": "b",
        },
    ),
}
