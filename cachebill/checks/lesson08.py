from collections.abc import Sequence
from itertools import combinations, pairwise, product
from typing import Any

from cachebill.billing import bill
from cachebill.cache import simulate
from cachebill.checks import Exercise, Verdict
from cachebill.checks.answers import plain, shown
from cachebill.checks.cards import ON, READ, SONNET
from cachebill.display.wording import money
from cachebill.prices.lookup import price_of
from cachebill.prompts.workload import Block, Prompt

_OPUS = price_of("claude-opus-5-5", on=ON)
_OPUS_READ = _OPUS.read or 0


def _service_bill(marks: Sequence[int]) -> float:
    prompts = []
    for user, question in product("abc", "xyz"):
        names = ["tools", "handbook", user, f"results {user}{question}", user + question]
        blocks = list(map(Block, names, [2_000, 20_000, 10_000, 4_000, 100]))
        prompts.append(Prompt(blocks, marks))
    return float(bill(simulate(prompts, SONNET.model), price=SONNET)["cost"].sum())


def _place(answer: Any) -> Verdict:
    marks = plain(answer)
    positions = isinstance(marks, list | tuple) and all(
        type(m) is int and -5 <= m < 5 for m in marks
    )
    if not positions or len(marks) > 2:
        form = "The answer is a list of at most two positions from 0 to 4, such as [0, 4]."
        return Verdict("wrong", f"You gave {shown(marks)}. {form}")
    marks = sorted({mark % 5 for mark in marks})
    yours, best = _service_bill(marks), min(map(_service_bill, combinations(range(5), 2)))
    if yours <= best:
        uncached = money(_service_bill([]), 3)
        return Verdict("right", f"{money(yours, 3)}, against {uncached} with no cache.")
    if any(mark > 2 for mark in marks):
        hint = "Whatever changes with each question is written and never read."
    else:
        hint = "What do all users share, and what do one user's questions share?"
    gap = f"That costs {money(yours, 3)}, and {money(best, 3)} is possible."
    return Verdict("wrong", f"{gap} {hint}")


EXERCISES = {
    "pings": Exercise(
        (_OPUS.write - _OPUS_READ) / _OPUS_READ,
        why="Cheaper reads make pings worth keeping up for longer.",
        nudge="Divide what an expiry costs beyond a hit by what one ping costs.",
        slips={
            "The user's own request would have paid one read anyway.": _OPUS.write / _OPUS_READ,
            "Those are Sonnet's prices.": (SONNET.write - READ) / READ,
            "An expired prefix is written again, so it pays the write price.": (
                (_OPUS.input - _OPUS_READ) / _OPUS_READ
            ),
        },
    ),
    "writes": Exercise(
        lambda times, lifetime: 1 + sum(b - a >= lifetime for a, b in pairwise(times)),
        cases=[([0, 4, 8, 12, 16], 5), ([0, 3, 20, 22, 90], 5), ([0, 3, 20, 80], 60)],
        why="Every use renews the prefix, so only the gaps matter.",
        nudge="The first request writes. Each later one depends on the gap just before it.",
        slips={
            "That counts the hits. Count the requests that write.": (
                lambda times, lifetime: sum(b - a < lifetime for a, b in pairwise(times))
            ),
            "The very first request has to write too.": (
                lambda times, lifetime: sum(b - a >= lifetime for a, b in pairwise(times))
            ),
            "After exactly `lifetime` minutes it has expired.": (
                lambda times, lifetime: 1 + sum(b - a > lifetime for a, b in pairwise(times))
            ),
            "A hit starts the clock again: measure from the previous request, not the first.": (
                lambda times, lifetime: 1 + sum(time - times[0] >= lifetime for time in times)
            ),
        },
    ),
    "place": _place,
}
