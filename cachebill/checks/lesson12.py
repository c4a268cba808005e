from itertools import pairwise
from typing import Any

from cachebill.checks import Exercise, audit, capstone
from cachebill.prompts.difference import first_difference

_GAPS = [(b - a).total_seconds() for a, b in pairwise(capstone.turns()[1])]
_AFTER_PAUSE = [turn for turn, gap in enumerate(_GAPS, 2) if gap >= 300]


def _chat(system: str, *texts: str) -> dict[str, Any]:
    return {"system": system, "messages": [{"role": "user", "content": text} for text in texts]}


def _broken(requests: list[Any], start: int = 1) -> list[int]:
    return [n for n, pair in enumerate(pairwise(requests), start) if first_difference(*pair)]


EXERCISES = {
    "pauses": Exercise(
        _AFTER_PAUSE,
        why="Each of those turns finds an empty cache, however tidy its prefix.",
        nudge='run["seconds"].diff() >= 300 marks them, and run.index[...] picks their numbers.',
        slips={
            "Those are one too low. Give the turn after each pause, from the run's index.": [
                turn - 1 for turn in _AFTER_PAUSE
            ],
            "The first turn is cold too, but it follows no pause.": [1, *_AFTER_PAUSE],
        },
    ),
    "compare": Exercise(
        _broken,
        cases=[
            ([_chat("s", "a"), _chat("s", "a", "b"), _chat("t", "a", "b"), _chat("t", "a", "b")],),
            ([_chat("s", "a"), _chat("s", "a", "b")],),
        ],
        why="That finds the breaks in saved requests. Lesson 15 builds a test on it.",
        nudge="A request breaks the prefix when first_difference(the one before, it) finds one.",
        slips={
            "Give the position of the later request of each pair.": lambda all_: _broken(all_, 0),
            "Request 0 has none before it; position -1 is the last one.": lambda all_: [
                n for n, request in enumerate(all_) if first_difference(all_[n - 1], request)
            ],
            "Compare each request with the one before it, and not with the first.": lambda all_: [
                n for n, request in enumerate(all_) if first_difference(all_[0], request)
            ],
        },
    ),
    "budget": audit.judge,
}
