from math import ceil, floor

from cachebill.checks import Exercise, cheapest
from cachebill.checks.cards import READ, SONNET


def _compaction(context: int, summary: int) -> float:
    return context * READ + summary * (SONNET.output + SONNET.write - READ)


def _four_turns(start: int) -> float:
    return sum((start + n * 3_500) * READ + 3_500 * SONNET.write for n in range(4))


_SAVED = (100_000 - 8_000 - 5_000) * READ
_REPAY = _compaction(100_000, 5_000) / _SAVED

EXERCISES = {
    "repay": Exercise(
        ceil(_REPAY),
        why="A shorter summary repays sooner, even from a smaller context.",
        nudge="Divide the one-off cost by the saving a turn, and round up to a whole turn.",
        slips={
            # Several mistakes lead to each small whole number, so these say only what is sure.
            "That is the exact figure. Round it up to whole turns.": _REPAY,
            "By then it has not quite paid. Count the call's read, its output and the rewrite, "
            "and round up.": floor(_REPAY),
            "That is too soon. The call reads the whole context, and its summary costs the "
            "output price.": ceil((100_000 * READ + 5_000 * (SONNET.write - READ)) / _SAVED),
            "One turn's saving repays the rewrite, but not the summarising call.": 1,
        },
    ),
    "rate": Exercise(
        lambda full_cost, full_rate, trimmed_cost: full_rate * trimmed_cost / full_cost,
        cases=[(3.0, 0.9, 2.4), (1.0, 0.5, 0.9)],
        why="Below that rate, the cheaper run is the costlier way to finish a task.",
        nudge="A completed task costs the run's cost divided by its success rate.",
        slips={
            "The full run does not always succeed either.": (
                lambda full_cost, full_rate, trimmed_cost: trimmed_cost / full_cost
            ),
            "Upside down: a cheaper run needs a lower rate.": (
                lambda full_cost, full_rate, trimmed_cost: full_rate * full_cost / trimmed_cost
            ),
        },
    ),
    "finish": cheapest(
        {
            "append": _four_turns(150_000),
            "compact": _compaction(150_000, 12_000) + _four_turns(20_000),
            "window": 4 * (8_000 * READ + 35_000 * SONNET.input),
        },
        why="Near the end of a task, leave the history alone.",
        hints={
            "compact": "How many turns did that compaction need to pay for itself?",
            "window": "A sliding window pays the input price for its history on every turn.",
        },
    ),
}
