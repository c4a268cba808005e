from cachebill.checks import Exercise, cheapest


def _sent(turns: int, first: int, step: int) -> int:
    return turns * first + step * turns * (turns - 1) // 2


EXERCISES = {
    "total": Exercise(
        _sent(20, 5_000, 2_000),
        why="That is over eleven times the last prompt.",
        nudge="List the size of each of the 20 prompts, and add them up.",
        slips={
            "That is the last prompt alone. Every earlier one was sent too.": 5_000 + 19 * 2_000,
            "The first turn has no step yet: it is 5,000 tokens.": _sent(20, 7_000, 2_000),
            "Each turn also resends all the earlier steps.": 20 * (5_000 + 2_000),
            "That is 19 turns. The run has 20.": _sent(19, 5_000, 2_000),
            "That is 21 turns. The run has 20.": _sent(21, 5_000, 2_000),
            "Only the last prompt is that large. The earlier ones are smaller.": 20 * 43_000,
        },
    ),
    "window": Exercise(
        lambda window, first, step: (window - first) // step + 1,
        cases=[(200_000, 8_000, 3_500), (8_192, 600, 200), (10_000, 4_000, 2_000)],
        why="The window caps the height of the staircase, cached or not.",
        nudge="Turn 1 has `first` tokens, and turn n has first + (n - 1) * step.",
        slips={
            "That is one too few: turn 1 fits too, before any step.": (
                lambda window, first, step: (window - first) // step
            ),
            "Turns are whole: round down, with //.": (
                lambda window, first, step: (window - first) / step + 1
            ),
            "The first prompt takes up room too.": lambda window, first, step: window // step,
        },
    ),
    "cut": cheapest(
        {
            "system": _sent(40, 5_000, 3_000),
            "results": _sent(40, 10_000, 2_000),
            "turns": _sent(35, 10_000, 3_000),
        },
        why="What a turn adds is resent on every later turn.",
        hints={
            "system": "That saves 5,000 tokens once a turn, but leaves the square alone.",
            "turns": "It is a close second. Put all three through total_input.",
        },
    ),
}
