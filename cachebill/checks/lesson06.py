from cachebill.checks import Exercise

EXERCISES = {
    "wait": Exercise(
        (60_000 - 54_000) / 4_000 + 400 / 50,
        why="Most of the wait is decode, which no cache shortens.",
        nudge="Add the prefill of the uncached tokens to the decode of the reply.",
        slips={
            "The cached tokens need no prefill.": 60_000 / 4_000 + 400 / 50,
            "That is the first token. The rest of the reply takes time too.": 6_000 / 4_000,
            "That is the reply alone. The uncached tokens are prefilled first.": 400 / 50,
            "It is the 6,000 uncached tokens that need prefill, not the cached ones.": (
                54_000 / 4_000 + 400 / 50
            ),
            "Output is generated at the decode speed.": (6_000 + 400) / 4_000,
        },
    ),
    "fit": Exercise(
        lambda memory, context, layers, heads, size: (
            memory // (context * 2 * layers * heads * size * 2)
        ),
        cases=[(40 * 10**9, 32_000, 32, 8, 128), (10**9, 8_000, 30, 3, 64)],
        why="That is how many users can pause without losing their cache.",
        nudge="A token takes 2 × layers × KV heads × head size × 2 bytes. Round down.",
        slips={
            "There are two 2s: a key and a value, and two bytes for each number.": (
                lambda memory, context, layers, heads, size: (
                    memory // (context * layers * heads * size * 2)
                )
            ),
            "Part of a context is not a context: round down.": (
                lambda memory, context, layers, heads, size: (
                    memory / (context * layers * heads * size * 4)
                )
            ),
        },
    ),
    "slow": Exercise(
        "queue",
        why="The cache worked, and the server's own prefill was quick. The wait came before it.",
        nudge='Answer "prefix", "memory" or "queue".',
        slips={
            "A changed prefix would show as few cached tokens.": "prefix",
            "An evicted prefix would show as few cached tokens, and a long prefill.": "memory",
        },
    ),
}
