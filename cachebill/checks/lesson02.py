from cachebill.checks import Exercise, cheapest
from cachebill.checks.cards import ON, SONNET
from cachebill.prices.lookup import price_of

_FABLE = price_of("claude-fable-5-1", on=ON)
_REPLY = 28 * SONNET.output

EXERCISES = {
    "cold": Exercise(
        (1743 * SONNET.write + _REPLY) / 1e6,
        why="The same request costs nearly three times as much when the cache is cold.",
        nudge="Two buckets are in use: 1,743 written and 28 output. Prices are per million.",
        slips={
            "That is the input price. Written tokens cost more.": (
                (1743 * SONNET.input + _REPLY) / 1e6
            ),
            "The 28 output tokens are missing.": 1743 * SONNET.write / 1e6,
            "Prices are per million tokens: divide by 1_000_000.": 1743 * SONNET.write + _REPLY,
            "A written token pays the write price alone, not the input price as well.": (
                (1743 * (SONNET.write + SONNET.input) + _REPLY) / 1e6
            ),
        },
    ),
    "prefix": Exercise(
        lambda size, requests, card: size * (card.write + (requests - 1) * card.read) / 1e6,
        cases=[(50_000, 20, SONNET), (100_000, 1, SONNET), (8_000, 5, _FABLE)],
        why="One write, then a read for each later request.",
        nudge="The prefix is written once and read requests - 1 times, at prices per million.",
        slips={
            "The first request writes and does not read, so there is one read fewer.": (
                lambda size, requests, card: size * (card.write + requests * card.read) / 1e6
            ),
            "Prices are per million tokens: divide by 1_000_000.": (
                lambda size, requests, card: size * (card.write + (requests - 1) * card.read)
            ),
            "A written token pays the write price alone, not the input price as well.": (
                lambda size, requests, card: (
                    size * (card.input + card.write + (requests - 1) * card.read) / 1e6
                )
            ),
            "A read is not a tenth of the input price on every model. Use card.read.": (
                lambda size, requests, card: (
                    size * (card.write + (requests - 1) * card.input / 10) / 1e6
                )
            ),
            "The first request pays card.write, not card.input.": (
                lambda size, requests, card: size * (card.input + (requests - 1) * card.read) / 1e6
            ),
        },
    ),
    "desk": cheapest(
        {"no cache": 1 + 1 / 5, "five minutes": 1.25 + 0.1 / 5, "one hour": 2 + 0.1 / 5},
        why="A write earns 0.2 hits on average, and needs 0.28.",
        hints={
            "five minutes": "One hit repays a write, but four writes in five get no hit at all.",
            "one hour": "The follow-ups come within five minutes, so the hour buys no more hits.",
        },
    ),
}
