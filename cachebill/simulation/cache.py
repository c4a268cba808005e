"""What a cache holds: a tree of prefixes, some of them stored for a while."""

from bisect import bisect_left
from collections import OrderedDict
from dataclasses import dataclass, field
from math import inf

from cachebill.simulation.workload import Block, Prompt, count, fitted


@dataclass(slots=True, eq=False)
class Prefix:
    """The start of a prompt, up to the end of `block`."""

    block: Block
    parent: "Prefix | None" = None
    tokens: int = 0
    position: int = 0  # as a lookback counts
    estimated: bool = False
    expires: float = -inf  # it can be read before this time
    lifetime: float = 0
    turn: int | None = None  # the request that stored it
    children: dict[Block, "Prefix"] = field(default_factory=dict)
    texts: list["Prefix"] = field(default_factory=list)  # the stored children with text, sorted

    def store(self, now: float, lifetime: float, turn: int) -> None:
        if self.expires <= now:
            self.turn, self.lifetime = turn, lifetime
            if self.block.text and self.parent:
                texts = self.parent.texts
                at = bisect_left(texts, _order(self.block), key=lambda p: _order(p.block))
                if self not in texts[at : at + 1]:
                    texts.insert(at, self)
        elif lifetime > self.lifetime:
            self.lifetime = lifetime
        if now + lifetime > self.expires:
            self.expires = now + lifetime

    def closest(self, block: Block, now: float) -> tuple[int, "Prefix"]:
        """The most tokens that a live child shares with the start of `block`, and that child."""
        best = (0, self)
        if now == inf:  # a request that misses by chance: nothing has really expired
            return best
        # In sorted order, the longest shared start is with one of the two neighbours.
        for side in (0, -1):
            at = bisect_left(self.texts, _order(block), key=lambda p: _order(p.block)) + side
            while 0 <= at < len(self.texts) and self.texts[at].expires <= now:
                del self.texts[at]
                at += side
            if 0 <= at < len(self.texts):
                child = self.texts[at]
                if _order(child.block)[:2] == _order(block)[:2]:
                    shared = shared_length(child.block.text, block.text)
                    tokens = (child.tokens - self.tokens) * shared // len(child.block.text)
                    best = max(best, (tokens, child), key=lambda pair: pair[0])
        return best


class Cache:
    """A tree for each model and cache key, in a memory of `capacity` tokens that all share."""

    def __init__(self, capacity: float | None) -> None:
        self.capacity = capacity
        self.roots: dict[tuple[str, str | None], Prefix] = {}
        self.held: OrderedDict[Prefix, int] = OrderedDict()  # least recently used first
        self.used = 0

    def path(self, prompt: Prompt, model: str, size: int | None) -> list[Prefix]:
        """The prompt's prefixes, one a block. New blocks are fitted to its true `size`."""
        prefix = self.roots.setdefault((model, prompt.key), Prefix(Block("", 0)))
        path = []
        for block in prompt.blocks:
            if not isinstance(block, Block) or (known := prefix.children.get(block)) is None:
                break
            path.append(prefix := known)

        new, sizes = prompt.blocks[len(path) :], []
        for index, block in enumerate(new, len(path)):
            if not isinstance(block, Block):
                raise ValueError(f"blocks[{index}] is {block!r}; it must be a Block.")
            sizes.append(count(block.tokens, f"blocks[{index}].tokens"))
        if size is not None:
            # Blocks seen before keep their size, so a read equals the write that it comes from.
            sizes = fitted(new, max(size - prefix.tokens, 0))
        for block, tokens in zip(new, sizes, strict=True):
            child = Prefix(block, prefix, prefix.tokens + int(tokens))
            child.position = prefix.position + (not block.joined)
            child.estimated = prefix.estimated or block.estimated or tokens != block.tokens
            prefix.children[block] = child
            path.append(prefix := child)
        return path

    def hold(self, prefix: Prefix) -> None:
        """Count a prefix as just used, and evict the least recently used blocks to make room."""
        if self.capacity is None:
            return
        # From the end back, so that a block never outlasts the blocks it follows.
        while prefix.parent:
            size = prefix.tokens - prefix.parent.tokens
            self.used += size - self.held.pop(prefix, 0)
            self.held[prefix] = size
            prefix = prefix.parent
        while self.used > self.capacity:
            evicted, size = self.held.popitem(last=False)
            evicted.expires = -inf
            self.used -= size


def shared_length(a: str, b: str) -> int:
    """How many characters two texts share at their start."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low


def _order(block: Block) -> tuple[str, str, str]:
    return block.name, block.settings, block.text
