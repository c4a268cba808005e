from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cachebill.checks import Exercise, Verdict
from cachebill.checks.answers import plain, shown
from cachebill.prices.lookup import price_of

CARD = price_of("claude-sonnet-4-5", on="2025-12-28")
READ = CARD.read or 0

_TASK, _THIRTY = 8_000 + 3_500 * np.arange(50), 8_000 + 3_000 * np.arange(30)
_FORM = (
    'The answer is a dict such as {"slip": "a", "figure": 1.5}: the letter of the first wrong '
    "step, in quotes, and the right figure, as a number."
)


@dataclass(frozen=True)
class Claim:
    """The learner names the first wrong step, and then gives the right figure."""

    step: Exercise
    figure: Exercise

    def __call__(self, answer: Any) -> Verdict:
        if not isinstance(answer, Mapping) or answer.keys() != {"slip", "figure"}:
            return Verdict("wrong", f"You gave {shown(plain(answer))}. {_FORM}")
        if not (verdict := self.step(answer["slip"])):
            return verdict
        verdict = self.figure(answer["figure"])
        return verdict or Verdict(verdict.state, f"You found the slip. {verdict.message}")


def _claim(
    slip: str, sound: Mapping[str, str], right: float, why: str, slips: Mapping[str, float]
) -> Claim:
    hints = {hint: letter for letter, hint in sound.items()}
    letters = ", ".join(map(shown, sorted([slip, *sound])))
    step = Exercise(slip, "", f'"slip" is the letter of the first wrong step: {letters}.', hints)
    return Claim(step, Exercise(float(right), why, 'Work "figure" out afresh.', slips))


def _appending(prompts: Any, new_rate: float = CARD.write) -> float:
    return float(prompts[-1] * new_rate + (prompts.sum() - prompts[-1]) * READ) / 1e6


_WINDOW = np.minimum(_THIRTY, 30_000).sum() * CARD.input / 1e6

EXERCISES = {
    "append": _claim(
        "b",
        {
            "a": "That is how the task is defined.",
            "c": "That step is wrong too, but an earlier one is wrong first.",
        },
        _appending(_TASK),
        "The reads left out the first 8k, and the new tokens were not priced as writes.",
        {
            "Step c is wrong too: new tokens are written.": _appending(_TASK, CARD.input),
            "Nearly. Turn 1 is only 8k written, so work it out too.": (
                _appending(_TASK) + 3_500 * CARD.input / 1e6
            ),
        },
    ),
    "window": _claim(
        "b",
        {"a": "Add up the first ten prompts: it holds.", "c": "That follows from the step above."},
        np.minimum(_TASK, 43_000).sum() * CARD.input / 1e6,
        "With no cache, a window cannot cost more than sending everything.",
        {"The first ten turns are missing.": 40 * 43_000 * CARD.input / 1e6},
    ),
    "ratio": _claim(
        "a",
        {
            "b": "That is the larger slip, but not the first. How long is the first prompt?",
            "c": "The division is right; its inputs are not.",
        },
        _WINDOW / _appending(_THIRTY),
        "The window does cost more, but nowhere near 48 times.",
        {
            "The early prompts are under 30,000 tokens.": (
                30 * 30_000 * CARD.input / 1e6 / _appending(_THIRTY)
            )
        },
    ),
    "limit": _claim(
        "c",
        {"a": "That is what lesson 07 showed.", "b": "That holds, when the whole prompt is lost."},
        CARD.write / READ,
        "A break multiplies a token's cost by at most the write price over the read price.",
        {"The lost tokens are written, at a premium.": CARD.input / READ},
    ),
    "hit-rate": _claim(
        "c",
        {"a": "A read does cost a tenth on this model.", "b": "That is the claim's premise."},
        150 * (0.4 + 0.6 * READ / CARD.input),
        "The misses alone cost 60 dollars.",
        {
            "That is the figure if misses are written. Here they pay the input price.": (
                150 * (0.4 * CARD.write + 0.6 * READ) / CARD.input
            ),
            "Reads are cheap, but not free.": 150 * 0.4,
        },
    ),
    "rebuilds": _claim(
        "c",
        {
            "a": "50,000 tokens at the write price: it holds.",
            "b": "One write and 49 reads: it holds.",
        },
        50_000 * (3 * CARD.write + 47 * READ) / 1e6,
        "More rebuilds cannot cost less.",
        {
            "A turn that writes does not also read.": 50_000 * (3 * CARD.write + 50 * READ) / 1e6,
            "That still has 49 reads, but a turn that rebuilds does not also read.": (
                50_000 * (3 * CARD.write + 49 * READ) / 1e6
            ),
        },
    ),
    "agents": _claim(
        "b",
        {"a": "One team may well have done so. Does it follow for all?"},
        15 / 4,
        "And even that is one system on one kind of task.",
        {"That is against a chat. One agent already uses 4 times a chat's tokens.": 15.0},
    ),
}
