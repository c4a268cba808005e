from functools import partial

from cachebill.checks import Exercise, cheapest
from cachebill.checks.cards import ON, SONNET
from cachebill.prices.lookup import price_of
from cachebill.prices.price import Price

_GLM = price_of("glm-4.7", on="2025-12-28")
_HAIKU = price_of("claude-haiku-4-5", on=ON)


def _cached(size: int, requests: int, card: Price) -> float:
    return size * (card.write + (requests - 1) * (card.read or 0)) / 1e6


def _repeated(
    size: int, requests: int, card: Price, shortfall: int = 0, rate: str = "input"
) -> float:
    if size - shortfall < (card.minimum or 0):
        return size * requests * float(getattr(card, rate)) / 1e6
    return _cached(size, requests, card)


EXERCISES = {
    "glm": Exercise(
        _cached(50_000, 20, _GLM),
        why="With no premium, the first request pays the plain input price.",
        nudge="One request pays the input price, and 19 pay the read price.",
        slips={
            "That is the cost with no cache.": 50_000 * 20 * _GLM.input / 1e6,
            "GLM's reads are not a tenth of its input price.": 50_000 * 2.9 * _GLM.input / 1e6,
            "There are 19 reads, not 20.": _cached(50_000, 21, _GLM),
            "The first request has nothing to read: it pays the input price.": (
                50_000 * 20 * (_GLM.read or 0) / 1e6
            ),
            "GLM charges no premium for a write.": (
                _cached(50_000, 20, _GLM) + 50_000 * 0.25 * _GLM.input / 1e6
            ),
        },
    ),
    "minimum": Exercise(
        _repeated,
        cases=[(3_000, 10, _HAIKU), (3_000, 10, SONNET), (4_096, 10, _HAIKU)],
        why="The same prompt is cached on one model and not on the other.",
        nudge="Under card.minimum, all pay card.input. Otherwise one writes and the rest read.",
        slips={
            "A prompt under card.minimum is never cached.": _cached,
            "A prompt of exactly the minimum is cached.": partial(_repeated, shortfall=1),
            "Under the minimum nothing is written, so there is no premium.": (
                partial(_repeated, rate="write")
            ),
        },
    ),
    "pad": cheapest(
        {
            "haiku": _repeated(3_000, 1_000, _HAIKU),
            "sonnet": _repeated(3_000, 1_000, SONNET),
            "padded": _repeated(4_200, 1_000, _HAIKU),
        },
        why="More tokens and a smaller bill, because they cross the minimum.",
        hints={
            "haiku": "3,000 tokens are under Haiku's minimum, so none of them is ever read.",
            "sonnet": "That beats plain Haiku. Now compare its reads with 4,200 of Haiku's.",
        },
    ),
}
