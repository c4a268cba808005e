from cachebill.checks import Exercise
from cachebill.checks.cards import READ, SONNET

_RUNS = 5_000 * 30


def _run(turns: int) -> float:
    prompts = [12_000 + 2_400 * turn for turn in range(turns)]
    inputs = prompts[-1] * SONNET.write + sum(prompts[:-1]) * READ
    return (inputs + turns * 400 * SONNET.output) / 1e6


def _late(minutes: list[float], lifetime: float) -> float:
    return sum(pause >= lifetime for pause in minutes) / len(minutes)


def _lost(minutes: list[float], lifetime: float, miss_rate: float) -> float:
    return 1 - (1 - _late(minutes, lifetime)) * (1 - miss_rate)


_SHORT, _LONG = _run(20), _run(120)
_MEAN = 0.9 * _SHORT + 0.1 * _LONG

EXERCISES = {
    "tail": Exercise(
        _MEAN * _RUNS,
        why="A few long runs can cost more than all the others together.",
        nudge="Price a run of each length, weight each by its share of the runs, and multiply by "
        "the runs in a month.",
        slips={
            "That is a month of runs of average length. Price each length first.": _run(30) * _RUNS,
            "That counts the two lengths equally, but only one run in ten is long.": (
                (_SHORT + _LONG) / 2 * _RUNS
            ),
            "The shares are swapped: nine runs in ten are short.": (
                (0.1 * _SHORT + 0.9 * _LONG) * _RUNS
            ),
            "That is the mean cost of one run. A month has 30 days of 5,000 runs.": _MEAN,
            "That is the cost of one day. The month has 30.": _MEAN * 5_000,
            "That is the cost of 20 days. This agent runs on all 30.": _MEAN * 5_000 * 20,
        },
    ),
    "lost": Exercise(
        _lost,
        cases=[([0.1, 2, 4, 12, 45], 5, 0.25), ([0.5, 8, 20, 90], 30, 0.1), ([1, 3], 5, 0.04)],
        why="With your own pauses and miss rate, you no longer need to borrow ours.",
        nudge="Find the share of requests that come too late, and add the share that come in "
        "time and miss.",
        slips={
            "That applies the miss rate to the late requests too, which have already lost their "
            "prefix.": lambda minutes, lifetime, rate: _late(minutes, lifetime) + rate,
            "That counts only the late requests. Some of the others miss.": (
                lambda minutes, lifetime, rate: _late(minutes, lifetime)
            ),
            "That counts only the misses. The late requests lose their prefix too.": (
                lambda minutes, lifetime, rate: (1 - _late(minutes, lifetime)) * rate
            ),
            "That is the share that is kept. Take it from 1.": (
                lambda minutes, lifetime, rate: 1 - _lost(minutes, lifetime, rate)
            ),
            "That is a number of requests. Divide it by how many there are.": (
                lambda minutes, lifetime, rate: _lost(minutes, lifetime, rate) * len(minutes)
            ),
        },
    ),
    "change": Exercise(
        "trim",
        why="A token that never enters the context is saved on every later turn too.",
        nudge='Answer with one of: "hour", "share", "trim".',
        slips={
            "The hour prevents some losses, but raises the price of every write. Price it with "
            "month(), using the card and the lost share in the question.": "hour",
            "Sharing the head does save money, but the head is still read on every turn. Another "
            "change saves more.": "share",
        },
    ),
}
