from cachebill.billing import bill
from cachebill.checks import Exercise, cheapest
from cachebill.checks.cards import SONNET
from cachebill.datasets.recordings import recorded_run
from cachebill.prices.lookup import price_of

_RUN = recorded_run("memory-rebuilt")
_READ, _PROMPT = _RUN["read"], _RUN["read"] + _RUN["uncached"]
_HEAVY = bill(recorded_run("output-heavy"), price=SONNET).sum(numeric_only=True)

EXERCISES = {
    "hit-rate": Exercise(
        float(_READ.sum() / _PROMPT.sum()),
        why="One break hardly shows in a run's hit rate, so look at the turns as well.",
        nudge="Divide all the tokens read by all the input tokens.",
        tolerance=0.007,
        slips={
            "That averages each turn's rate. Sum the tokens first.": float(
                (_READ / _PROMPT).mean()
            ),
            "The whole input is read plus uncached.": float(_READ.sum() / _RUN["uncached"].sum()),
            "That is the share that missed. The hit rate is the share that was read.": float(
                1 - _READ.sum() / _PROMPT.sum()
            ),
            "That is a percentage. Give a fraction.": float(100 * _READ.sum() / _PROMPT.sum()),
        },
    ),
    "break": Exercise(
        lambda lost, card: lost * (card.write - card.read) / 1e6,
        cases=[(100_000, SONNET), (1_500, price_of("gpt-5.2", on="2025-12-28"))],
        why="On Sonnet 5, one break at 100,000 tokens costs 23 cents.",
        nudge="What did the lost tokens cost, and what would they have cost as reads?",
        slips={
            "A hit is not free: subtract what the reads would have cost.": (
                lambda lost, card: lost * card.write / 1e6
            ),
            "The lost tokens are written again, so they pay card.write.": (
                lambda lost, card: lost * (card.input - card.read) / 1e6
            ),
            "Prices are per million tokens.": lambda lost, card: lost * (card.write - card.read),
        },
    ),
    "offer": cheapest(
        {
            "reads": -_HEAVY["read_cost"],
            "input": -(_HEAVY["cost"] - _HEAVY["output_cost"]) / 2,
            "output": -_HEAVY["output_cost"] / 5,
        },
        why="A small cut in the largest bucket beats a large cut in a small one.",
        hints={
            "reads": "Reads are most of the tokens, but how much of the bill are they?",
            "input": "Half sounds like more than a fifth, but half of how much?",
        },
    ),
}
