"""What a cache holds: a tree of prefixes, some of them stored for a while."""

from bisect import bisect_left
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from math import inf

from cachebill.prompts.workload import Block, Prompt, checked_sizes, fitted

EMPTY = 0  # the prefix of no blocks


class Cache:
    """Each prefix seen has a number, which indexes the lists below.

    An object for each prefix would be too slow for a panel: a run whose system prompt changes
    makes every block of every request a new prefix.
    """

    def __init__(self, capacity: float | None) -> None:
        self.numbers: dict[tuple[int, Block], int] = {}  # a prefix and a block make a longer one
        self.parent = [EMPTY]
        self.block = [Block("", 0)]  # its last
        self.tokens = [0]
        self.position = [0]  # as a lookback counts
        self.guesses = [0]  # how many of its blocks' sizes are estimates
        self.expires = [-inf]  # it can be read before this time
        self.lifetime = [0.0]
        self.turn = [0]  # the request that stored it
        # The texts that were stored after each prefix, sorted, with their prefixes.
        self.texts: defaultdict[int, list[tuple[str, str, str, int]]] = defaultdict(list)
        self.capacity, self.used = capacity, 0
        self.held: OrderedDict[int, int] = OrderedDict()  # tokens, least recently used first

    def path(self, prompt: Prompt, model: str, size: int | None) -> list[int]:
        """The prompt's prefixes, one a block. New blocks are fitted to its true `size`."""
        # Prefixes of different models or keys part at a first block of no size.
        root = Block(repr((model, prompt.key)), 0, joined=True)
        last = self.numbers.get((EMPTY, root)) or self._add(EMPTY, [root], [0])[0]
        path = []
        for block in prompt.blocks:
            if not isinstance(block, Block) or not (known := self.numbers.get((last, block))):
                break
            path.append(last := known)
        new = prompt.blocks[len(path) :]
        sizes = checked_sizes(new, len(path))
        if size is not None:
            # Blocks seen before keep their size, so a read equals the write that it comes from.
            sizes = fitted(new, max(size - self.tokens[last], 0))
        return [*path, *self._add(last, new, sizes)]

    def store(self, entries: Sequence[tuple[int, float]], now: float, turn: int) -> None:
        """Store or renew prefixes, given shortest first, each with its lifetime."""
        expires = self.expires
        for prefix, lifetime in entries:
            if expires[prefix] <= now:
                self.turn[prefix], self.lifetime[prefix] = turn, lifetime
                if self.block[prefix].text:
                    self._list_text(prefix)
            elif lifetime > self.lifetime[prefix]:
                self.lifetime[prefix] = lifetime
            if now + lifetime > expires[prefix]:
                expires[prefix] = now + lifetime
        if entries and self.capacity is not None:
            self._make_room(entries[-1][0], self.capacity)

    def closest(self, prefix: int, block: Block, now: float) -> tuple[int, int]:
        """How far a live text after `prefix` reaches into `block`: the tokens, and the entry."""
        best = (self.tokens[prefix], prefix)
        # A request that misses by chance comes with an infinite `now`, and must clear nothing out.
        texts = self.texts.get(prefix, []) if now < inf else []
        # In sorted order, the longest shared start is with one of the two neighbours.
        for side in (0, -1):
            at = bisect_left(texts, (block.name, block.settings, block.text)) + side
            while 0 <= at < len(texts) and self.expires[texts[at][3]] <= now:
                del texts[at]
                at += side
            if 0 <= at < len(texts) and texts[at][:2] == (block.name, block.settings):
                text, entry = texts[at][2:]
                size = self.tokens[entry] - self.tokens[prefix]
                tokens = self.tokens[prefix] + size * shared_length(text, block.text) // len(text)
                if tokens > best[0]:
                    best = (tokens, entry)
        return best

    def _add(self, last: int, blocks: Sequence[Block], sizes: list[int]) -> range:
        numbers = range(len(self.tokens), len(self.tokens) + len(blocks))
        parents = [last, *numbers][:-1]
        self.numbers.update(zip(zip(parents, blocks, strict=True), numbers, strict=True))
        self.parent += parents
        self.block += blocks
        for column, steps in (
            (self.tokens, sizes),
            (self.position, [not block.joined for block in blocks]),
            (
                self.guesses,
                [b.estimated or b.tokens != n for b, n in zip(blocks, sizes, strict=True)],
            ),
        ):
            column += list(accumulate(steps, initial=column[last]))[1:]
        self.expires += [-inf] * len(blocks)
        self.lifetime += [0.0] * len(blocks)
        self.turn += [0] * len(blocks)
        return numbers

    def _list_text(self, prefix: int) -> None:
        block, texts = self.block[prefix], self.texts[self.parent[prefix]]
        entry = (block.name, block.settings, block.text, prefix)
        at = bisect_left(texts, entry)
        if texts[at : at + 1] != [entry]:
            texts.insert(at, entry)

    def _make_room(self, prefix: int, capacity: float) -> None:
        """Count a prefix as just used, then evict the least recently used blocks."""
        # From the end back, so that a block never outlasts the blocks it follows.
        while prefix != EMPTY:
            size = self.tokens[prefix] - self.tokens[self.parent[prefix]]
            self.used += size - self.held.pop(prefix, 0)
            self.held[prefix] = size
            prefix = self.parent[prefix]
        while self.used > capacity:
            evicted, size = self.held.popitem(last=False)
            self.expires[evicted] = -inf
            self.used -= size


def shared_length(a: str, b: str) -> int:
    """How many characters two texts share at their start."""
    low, high = 0, min(len(a), len(b))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if a[low:middle] == b[low:middle] else (low, middle - 1)
    return low
