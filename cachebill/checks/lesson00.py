from cachebill.checks import Exercise

EXERCISES = {
    "first": Exercise(
        50_000 * 2 / 1e6,
        why="Ten cents. That is how every exercise works.",
        nudge="Multiply the tokens by the price, and divide by a million.",
        slips={
            "The price is for a million tokens, so divide by 1_000_000.": 50_000 * 2.0,
            "That takes the price as per thousand tokens. It is per million.": 50_000 * 2 / 1e3,
            "That is the cost in cents. Give it in dollars.": 50_000 * 2 / 1e4,
        },
    ),
}
