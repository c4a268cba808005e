"""A provider's cache: lesson 08's `send`, with tokens and time added.

Read `Cache.send` first, and then `Cache._breakpoints`, which is the lesson's loop.
"""

from bisect import bisect, insort
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf
from random import Random
from typing import Any

import pandas as pd

from cachebill.prompts import arguments
from cachebill.prompts.arguments import Request
from cachebill.prompts.texts import shared_length
from cachebill.prompts.workload import Block, Prompt, named_errors, sizes_of
from cachebill.providers.cache_rules import CacheRules
from cachebill.providers.model_names import family
from cachebill.usage import count

HOUR = 3600


def simulate(
    requests: Iterable[Request],
    model: str | None = None,
    times: Iterable[Any] | None = None,
    prompt_tokens: Iterable[int | None] | None = None,
    *,
    output: int | Iterable[int] | None = None,
    miss_rate: float = 0.0,
    seed: int = 0,
    capacity: float | None = None,
    **rule_overrides: Any,
) -> pd.DataFrame:
    """The run that `model`'s cache would make of these Prompts or request bodies.

    Each request looks back from its marks for a stored prefix, reads that far, and writes the
    rest up to its last mark. A read renews the prefix. `Cache.send`, in this file, does that.

    `times` are seconds or datetimes, and equal times are parallel; without them nothing expires.
    A body's tokens are estimated from its text, unless `prompt_tokens` gives each true total.
    `miss_rate` is the chance that a request finds nothing. `capacity` is in tokens. Any other
    keyword replaces one of the model's CacheRules, such as `lifetime=60` or `style="prefix"`.
    """
    model, turns = arguments.turns_of(requests, model, times, prompt_tokens, output, rule_overrides)
    cache = Cache(capacity, miss_rate, seed, like=model, **rule_overrides)
    rows = []
    for number, turn in enumerate(turns, 1):
        with named_errors(f"Request {number}"):
            rows.append(cache.send(turn.request, turn.seconds, turn.model, turn.tokens))
    return arguments.simulated_run(rows, turns)


@dataclass(eq=False, slots=True)
class Prefix:
    """The start of a prompt, up to the end of one block."""

    before: "Prefix | None" = field(repr=False)  # the prefix that is one block shorter
    block: Block  # its last block
    size: int = 0  # the tokens of that block
    tokens: int = 0  # the tokens of all its blocks
    length: int = 0  # how many blocks it has
    position: int = 0  # the same, as a lookback counts: parallel tool calls are one
    estimated: bool = False
    expires: float = -inf  # it is in the cache until this time
    lifetime: float = 0  # the seconds that were paid for
    turn: int | None = None  # the request that stored it


@dataclass
class Outcome:
    """What one request does. Its prompt is read up to one point, and cached up to another."""

    store: dict[Prefix, float]  # the prefixes to store or renew, each with its lifetime
    read: int = 0
    read_from: int | None = None
    cached: int = 0
    cached_long: int = 0  # how far it is cached for the long lifetime
    token_hours: float = 0  # storage that is rented


class Cache:
    """A cache that takes requests one at a time. The options are those of `simulate`.

    A model with no known rules gets those of the model `like`.
    """

    def __init__(
        self,
        capacity: float | None = None,
        miss_rate: float = 0.0,
        seed: int = 0,
        like: str | None = None,
        **rule_overrides: Any,
    ) -> None:
        arguments.check_options(capacity, miss_rate)
        self.capacity, self.miss_rate, self.luck = capacity, miss_rate, Random(seed)
        self.rules_of = arguments.rule_book(like, rule_overrides)
        # Every prefix seen, by the prefix before it and its last block: a chain, as in vLLM.
        self.seen: dict[tuple[Any, ...], Prefix] = {}
        self.latest: dict[tuple[Prefix, str], tuple[Sequence[Block], list[Prefix]]] = {}
        self.texts: defaultdict[Prefix | None, list[Prefix]] = defaultdict(list)  # see _into_text
        self.waiting: list[tuple[int, dict[Prefix, float]]] = []  # to store when the clock moves
        self.held: OrderedDict[Prefix, int] = OrderedDict()  # least recently used first
        self.used = self.turn = 0
        self.now, self.forced_miss = 0.0, False

    def send(
        self,
        request: Request,
        now: float | None = None,
        model: str | None = None,
        tokens: int | None = None,
    ) -> dict[str, Any]:
        """One request's row of a run. `now` is in seconds, and `tokens` is its true size.

        Requests with the same `now` are parallel. With no `now`, the clock stands still and the
        request comes after all the others. One that a provider would refuse is a RefusedError.
        """
        model = model or arguments.model_of(request) or arguments.DEFAULT_MODEL
        rules = self.rules_of(model)
        prompt = arguments.checked_prompt(request, rules)
        if now is not None and self.turn and now < self.now:
            raise ValueError("times goes backwards. Sort the requests by time.")
        tokens = None if tokens is None else count(tokens, "prompt_tokens")
        prefixes = self._prefixes(prompt, model, tokens)

        # Writes can be read once the clock has moved, so parallel requests miss one another's.
        if now != self.now:
            self._store_waiting()
        self.now = self.now if now is None else now
        self.turn += 1
        self.forced_miss = self.luck.random() < self.miss_rate
        if rules.style == "breakpoints":
            outcome = self._breakpoints(prompt, prefixes, rules)
        elif rules.style == "prefix":
            outcome = self._longest_prefix(prefixes, rules)
        else:
            outcome = self._explicit(prompt, prefixes, rules)
        self.waiting.append((self.turn, outcome.store))

        size = prefixes[-1].tokens if tokens is None else tokens
        read = min(outcome.read, size)
        write = max(min(outcome.cached, size) - read, 0)
        return {
            "thread": prompt.thread,
            "model": model,
            "uncached": size - read - write,
            "write": None if rules.style == "prefix" and not rules.free_writes else write,
            "read": read,
            "output": prompt.output,
            "write_long": max(min(outcome.cached_long, size) - read, 0),
            "read_from": outcome.read_from,
            "estimated": prefixes[-1].estimated,
            "best_case": rules.style == "prefix" and not self.miss_rate,
            "token_hours": outcome.token_hours if rules.style == "explicit" else None,
            "doubt": "\n".join(prompt.doubts) or None,
        }

    def _breakpoints(self, prompt: Prompt, prefixes: list[Prefix], rules: CacheRules) -> Outcome:
        """Claude, and GPT from 5.6: look back from each mark, and store only at the marks."""
        short = inf if rules.lifetime is None else rules.lifetime
        outcome, found = Outcome(store={}), None
        for index, long in prompt.breakpoints().items():
            mark = prefixes[index]
            if mark.tokens < (rules.minimum or 1):
                continue  # too short to be cached, and no error says so
            found = self._look_back(mark, rules.lookback or inf) or found
            outcome.store[mark] = (rules.long_lifetime or 0) if long else short
            outcome.cached = mark.tokens
            if long:
                outcome.cached_long = mark.tokens
        if found:
            outcome.read, outcome.read_from = found.tokens, found.turn
            self._renew(found, outcome.store, short, rules)
        return outcome

    def _renew(
        self, found: Prefix, store: dict[Prefix, float], short: float, rules: CacheRules
    ) -> None:
        """A read restarts the lifetime that its write paid for.

        Asking for an hour on a prefix that was written for five minutes gives five more minutes.
        At OpenAI, asking for less than was paid for also gives less.
        """
        for prefix in {found, *store}:
            if prefix.length <= found.length:
                paid = prefix.lifetime if self._has(prefix) else found.lifetime
                asked = store.get(prefix, short)
                store[prefix] = min(paid, asked) if rules.api == "openai" else paid

    def _longest_prefix(self, prefixes: list[Prefix], rules: CacheRules) -> Outcome:
        """Most other servers: store every prefix, and read the longest one that is there."""
        lifetime = inf if rules.lifetime is None else rules.lifetime
        outcome = Outcome(store=dict.fromkeys(prefixes, lifetime))
        found = self._look_back(prefixes[-1], inf)
        read, turn = (found.tokens, found.turn) if found else (0, None)
        if found is not prefixes[-1]:
            more, source = self._into_text(prefixes[found.length if found else 0])
            read, turn = read + more, source or turn
        read -= read % rules.block
        if read >= (rules.minimum or 1):
            outcome.read, outcome.read_from = read, turn
        return outcome

    def _explicit(self, prompt: Prompt, prefixes: list[Prefix], rules: CacheRules) -> Outcome:
        """Gemini's cache objects: one prefix, up to the last mark, is rented for a fixed time."""
        marks = [prefixes[index] for index in prompt.breakpoints()]
        if not marks or marks[-1].tokens < (rules.minimum or 1):
            return Outcome(store={})
        mark = marks[-1]
        if self._has(mark):  # a read adds no time to it
            return Outcome({mark: 0}, read=mark.tokens, read_from=mark.turn)
        seconds = HOUR if rules.lifetime is None else rules.lifetime
        rent = mark.tokens * seconds / HOUR
        return Outcome({mark: seconds}, cached=mark.tokens, token_hours=rent)

    def _has(self, prefix: Prefix) -> bool:
        return not self.forced_miss and prefix.expires > self.now

    def _look_back(self, mark: Prefix, lookback: float) -> Prefix | None:
        """The longest prefix in the cache, stepping back from a mark."""
        prefix: Prefix | None = mark
        while prefix and mark.position - prefix.position < lookback:
            if self._has(prefix):
                return prefix
            prefix = prefix.before
        return None

    def _into_text(self, changed: Prefix) -> tuple[int, int | None]:
        """A changed text is read up to its first changed character: the tokens, and from whom."""
        block, others = changed.block, self.texts.get(changed.before, [])
        best: tuple[int, int | None] = (0, None)
        # The texts seen at this place are sorted, so the most alike is next above or next below.
        at = bisect(others, _text_order(changed), key=_text_order)
        for side in (others[at:], reversed(others[:at])):
            other = next(filter(self._has, side), None)
            if other and (other.block.name, other.block.settings) == (block.name, block.settings):
                text = other.block.text
                tokens = other.size * shared_length(text, block.text) // len(text)
                if tokens > best[0]:
                    best = (tokens, other.turn)
        return best

    def _prefixes(self, prompt: Prompt, model: str, tokens: int | None) -> list[Prefix]:
        """The prompt's prefixes, shortest first: those seen before, and then the new ones."""
        empty = Prefix(None, Block("", 0))  # each model and each key starts a chain of its own
        last = self.seen.setdefault((family(model), prompt.key), empty)
        # A shortcut: most prompts start with the whole of their conversation's previous prompt.
        chain = (last, prompt.thread)
        blocks, prefixes = self.latest.get(chain, ((), []))
        prefixes = list(prefixes) if prompt.blocks[: len(blocks)] == blocks else []
        last = prefixes[-1] if prefixes else last
        for block in prompt.blocks[len(prefixes) :]:
            seen = self.seen.get(_key(last, block, prompt))
            if seen is None:
                break
            prefixes.append(seen)
            last = seen
        # Given the true total, only the new blocks are scaled to it, so a read equals its write.
        sizes = sizes_of(prompt, len(prefixes), None if tokens is None else tokens - last.tokens)
        for block, size in zip(prompt.blocks[len(prefixes) :], sizes, strict=True):
            new = Prefix(last, block, size, last.tokens + size, last.length + 1)
            new.position = last.position if block.joined else last.position + 1
            new.estimated = last.estimated or block.estimated or size != block.tokens
            self.seen[_key(last, block, prompt)] = new
            if block.text:
                insort(self.texts[last], new, key=_text_order)
            prefixes.append(new)
            last = new
        self.latest[chain] = (prompt.blocks, prefixes)
        return prefixes

    def _store_waiting(self) -> None:
        for turn, store in self.waiting:
            for prefix, lifetime in store.items():
                if prefix.expires <= self.now:  # written, not renewed
                    prefix.turn, prefix.lifetime = turn, lifetime
                elif lifetime > prefix.lifetime:
                    prefix.lifetime = lifetime
                if self.now + lifetime > prefix.expires:
                    prefix.expires = self.now + lifetime
            if store and self.capacity is not None:
                self._make_room(max(store, key=lambda prefix: prefix.length), self.capacity)
        self.waiting.clear()

    def _make_room(self, prefix: Prefix, capacity: float) -> None:
        """Count a prefix's blocks as just used, then evict the least recently used."""
        while prefix.before:  # from the end back, so that no block outlasts those that it follows
            self.used += prefix.size - self.held.pop(prefix, 0)
            self.held[prefix] = prefix.size
            prefix = prefix.before
        while self.used > capacity:
            evicted, size = self.held.popitem(last=False)
            evicted.expires = -inf
            self.used -= size


def _key(before: Prefix, block: Block, prompt: Prompt) -> tuple[Prefix, Block, str | None]:
    """What makes two prefixes the same. A private block is other text in each conversation."""
    owner = prompt.thread if block.private else None
    return before, block, owner


def _text_order(prefix: Prefix) -> tuple[str, str, str]:
    return prefix.block.name, prefix.block.settings, prefix.block.text
