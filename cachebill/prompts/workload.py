"""Requests as token counts: what the simulator works on."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import NamedTuple

from cachebill.usage import count

MOST_MARKS = 4


class RefusedError(ValueError):
    """The provider would answer this request with an error."""


@contextmanager
def named_errors(request: str) -> Iterator[None]:
    """Say in an error which request it is about."""
    try:
        yield
    except ValueError as error:
        kind = RefusedError if isinstance(error, RefusedError) else ValueError
        raise kind(f"{request}: {error}") from None


class Block(NamedTuple):
    """A stretch of a prompt. Equal blocks are the same text, so rename a block that changes."""

    name: str
    tokens: int
    # The rest is filled in for the blocks of a real request.
    text: str = ""
    settings: str = ""  # those of the request that this block's cache entry depends on
    joined: bool = False  # shares a lookback position with the block before it
    estimated: bool = False
    private: bool = False  # stands for a different text in each thread

    def __repr__(self) -> str:
        return f"Block({self.name!r}, {self.tokens})"


@dataclass(frozen=True)
class Prompt:
    """One request.

    `marks` index the blocks that end in a breakpoint. `long` is True to buy the long lifetime at
    every mark, or lists the marks that have it. Each `key` and each `model` has its own cache.
    """

    blocks: Sequence[Block]
    marks: Sequence[int] = (-1,)
    output: int = 0
    thread: str = "main"
    key: str | None = None
    model: str | None = None
    long: bool | Sequence[int] = False
    doubts: Sequence[str] = field(default=(), repr=False)  # about the body that it was made from

    def __post_init__(self) -> None:
        # A copy: the caller's loop usually goes on appending to the same list.
        for name in ("blocks", "marks", "long"):
            value = getattr(self, name)
            if name == "long" and str(value) in ("True", "False"):  # NumPy's as well
                continue
            if isinstance(value, str | Block) or not hasattr(value, "__iter__"):
                raise ValueError(f"{name} is {value!r}; it must be a list.")
            object.__setattr__(self, name, tuple(value))

    @property
    def tokens(self) -> int:
        return sum(block.tokens for block in self.blocks)

    def breakpoints(self) -> dict[int, bool]:
        """Each marked block's index from 0, in order, and whether it has the long lifetime."""
        size = len(self.blocks)
        long = self.long if isinstance(self.long, Sequence) else self.marks if self.long else ()
        for name, marks in (("marks", self.marks), ("long", long)):
            for mark in marks:
                if not hasattr(mark, "__index__") or not -size <= mark < size:
                    raise ValueError(f"{name} has {mark!r}, but there are {size} blocks.")
        marked, lasting = ({mark % size for mark in marks} for marks in (self.marks, long))
        if not lasting <= marked:
            raise ValueError(f"long is {long}; it must be among the marks, {self.marks}.")
        return {index: index in lasting for index in sorted(marked)}


def conversation(
    turns: int = 50,
    tools: int = 3000,
    system: int = 5000,
    step: int = 3500,
    output: int = 1300,
    thread: str = "main",
) -> list[Prompt]:
    """An append-only task: tools and a system prompt, then `step` more tokens each turn.

    Conversations in different threads share the tools and the system prompt, and nothing else.
    """
    turns, step = count(turns, "turns"), count(step, "step")
    blocks = [Block("tools", count(tools, "tools")), Block("system", count(system, "system"))]
    blocks += [Block(f"turn {n}", step, private=True) for n in range(1, turns)]
    return [Prompt(blocks[: n + 2], output=output, thread=thread) for n in range(turns)]


def sizes_of(prompt: Prompt, start: int, total: int | None) -> list[int]:
    """The sizes of the blocks from `start` on. Estimates are scaled to make up a given `total`."""
    blocks = prompt.blocks[start:]
    sizes = [count(block.tokens, f"blocks[{n}].tokens") for n, block in enumerate(blocks, start)]
    if total is None:
        return sizes
    total = max(total, 0)
    exact = [0 if block.estimated else size for block, size in zip(blocks, sizes, strict=True)]
    weights = [size - known for size, known in zip(sizes, exact, strict=True)]
    if not any(weights) or sum(exact) > total:
        exact, weights = [0] * len(sizes), [size or 1 for size in sizes]
    spare, whole = total - sum(exact), sum(weights)
    # Rounding the running sum, not each size, keeps the total exact.
    ends = [0, *(spare * end // whole for end in accumulate(weights))]
    return [size + high - low for size, (low, high) in zip(exact, pairwise(ends), strict=True)]
