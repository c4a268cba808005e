from cachebill.checks import Exercise, cheapest

_WRITE, _READ, _OUTPUT = 3.75e-6, 0.3e-6, 15e-6  # Sonnet 4.5, a token
_TURNS = 100


def _life(tokens: int, turn: int) -> float:
    return tokens * (_WRITE + (_TURNS - turn) * _READ)


def _shorten(lines: list[str], keep: int) -> list[str]:
    return lines if len(lines) <= 2 * keep else _always_cut(lines, keep)


def _always_cut(lines: list[str], keep: int) -> list[str]:
    return [*lines[:keep], f"[{len(lines) - 2 * keep} lines cut]", *lines[-keep:]]


EXERCISES = {
    "life": Exercise(
        _life(5000, 20),
        why="The write is under two cents of it. The rest is 80 reads.",
        nudge="Price one write, and one read for each turn after the 20th.",
        slips={
            "That is the write alone. Every later turn reads the result again.": 5000 * _WRITE,
            "Those are the reads alone. The result is written once, too.": 5000 * 80 * _READ,
            "Turn 20 writes the result, so only the 80 turns after it read it.": _life(5000, 19),
            "The turns before the result arrived do not pay for it.": _life(5000, 0),
        },
    ),
    "shorten": Exercise(
        _shorten,
        why="The model sees both ends, and knows that something is missing.",
        nudge="Slice both ends off the list, and put one line between them.",
        cases=[(list("abcdefg"), 2), (list("abcd"), 2), (list("abc"), 5), (list("abcde"), 1)],
        slips={
            "A result with nothing to cut must come back unchanged.": _always_cut,
            "Keep the end as well: that is where a test run gives its verdict.": (
                lambda lines, keep: lines[:keep]
            ),
            "Say how many lines were cut, or the model will take the result for whole.": (
                lambda lines, keep: (
                    lines if len(lines) <= 2 * keep else lines[:keep] + lines[-keep:]
                )
            ),
        },
    ),
    "cut": cheapest(
        {
            "log": -_life(18_000, 90),
            "tools": -_life(4000, 1),
            "replies": -50 * _TURNS * _OUTPUT - sum(_life(50, n) for n in range(2, _TURNS + 1)),
        },
        why="A reply is paid for as output, and then again as input on every later turn.",
        hints={
            "log": "It is the most tokens, but only ten turns are left to read them.",
            "tools": "They are read most often. But price the replies as output and as input.",
        },
    ),
}
