"""The tokens that a request stored or could have read, and the price of those that it did not."""

from itertools import accumulate

import numpy as np

from cachebill.billing import bill
from cachebill.breaks import as_hits
from cachebill.display.wording import money
from cachebill.prompts.bodies import lay_out
from cachebill.prompts.difference import first_difference
from cachebill.runs import make_run
from cachebill.testing.conversations import Exchange

Lost = dict[Exchange, int]  # the tokens that each request could have read, and did not


def readable(one: Exchange, tokens: int) -> int:
    tokens -= tokens % one.rules.block
    return tokens if tokens >= (one.rules.minimum or 0) else 0


def stored(one: Exchange) -> int:
    """The tokens that it left in the cache."""
    if one.rules.style != "prefix":
        return int(one.row["read"] + one.row["write"])
    return readable(one, one.size)


def head(one: Exchange) -> int:
    """The tokens that every task could share: to the system prompt's last breakpoint, or end."""
    parts = one.head
    marked = [n for n, part in enumerate(parts, 1) if part.markers and part.level == "system"]
    return readable(one, sum(part.tokens for part in parts[: max(marked, default=len(parts))]))


def entry_within(one: Exchange, tokens: int) -> int:
    """What it lets another request read, if that one repeats only its first `tokens`."""
    if one.rules.style == "prefix":
        return readable(one, tokens)
    prompt = lay_out(one.body, one.rules).prompt
    ends = list(accumulate(block.tokens for block in prompt.blocks))
    marks = [ends[index] for index in prompt.breakpoints()]
    return readable(one, max((end for end in marks if end <= tokens), default=0))


def resent(one: Exchange) -> int:
    """The tokens that it repeats from the request before it. After a break, none are counted."""
    if not one.before or first_difference(one.before.body, one.body):
        return 0
    same = [a.text == b.text for a, b in zip(one.before.parts, one.parts, strict=False)]
    return readable(one, sum(part.tokens for part in one.parts[: [*same, False].index(False)]))


def resent_uncached(run: list[Exchange]) -> Lost:
    """What was sent again unchanged, and paid in full because no breakpoint followed it."""
    unread = {one: resent(one) - stored(one) for one in run if one.rules.style != "prefix"}
    return {one: tokens for one, tokens in unread.items() if tokens > 0}


def before_last_reply(one: Exchange) -> int:
    """The most that it could read: the model's last reply and what follows it are new."""
    replies = [part.message for part in one.parts if part.role == "assistant"]
    start = [part.message for part in one.parts].index(replies[-1]) if replies else None
    return sum(part.tokens for part in one.parts[:start])


def price(lost: Lost, each: str = "each run", *, mark_ends: bool = False) -> str:
    """The dollars paid beyond reading the lost tokens, less the writes of any new breakpoints."""
    paid = bill(make_run([one.row | {"thread": one.number} for one in lost]))
    hits = as_hits(paid, np.array(list(lost.values()), dtype=float))
    if mark_ends:
        marked = hits["uncached"] * [one.rules.style == "breakpoints" for one in lost]
        hits = hits.assign(write=hits["write"] + marked, uncached=hits["uncached"] - marked)
    extra = (paid["cost"] - bill(hits, minimum=False)["cost"]).sum(skipna=False)
    if np.isnan(extra):
        return "The model has no known price."
    if extra <= 0:
        return "It costs nothing extra in this run."
    return f"It costs about {money(extra, 4)} in {each}, or {money(1000 * extra, 2)} in a thousand."
