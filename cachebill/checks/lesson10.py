from cachebill.checks import Exercise
from cachebill.prompts.images import image_tokens

EXERCISES = {
    "picture": Exercise(
        image_tokens(1280, 720),
        why="One screenshot is about two pages of text.",
        nudge="Count the 28-pixel squares along each side, rounding up, and multiply.",
        tolerance=0.001,
        slips={
            "That is the older rule of thumb.": 1280 * 720 / 750,
            "Round each side up before you multiply.": 1280 * 720 / 28**2,
            "A partly filled square counts too: round up.": (1280 // 28) * (720 // 28),
        },
    ),
    "mesh": Exercise(
        lambda agents, note: agents * (agents - 1) * note,
        cases=[(2, 1_000), (4, 500), (8, 1_000)],
        why="Twice the agents, about four times the traffic.",
        nudge="Count the pairs of a sender and a listener. Each pair carries one note.",
        slips={
            "An agent does not send a note to itself.": lambda agents, note: agents**2 * note,
            "Notes go both ways.": lambda agents, note: agents * (agents - 1) // 2 * note,
            "That is one agent's note. Each of them sends one.": (
                lambda agents, note: (agents - 1) * note
            ),
        },
    ),
    "team": Exercise(
        "notes",
        why="A note is paid for as output, and then in every context that it enters.",
        nudge='Answer "share", "notes" or "ring".',
        slips={
            "That saves five first writes, but every note still goes to five listeners.": "share",
            "Close. Fewer agents hear each note, but generating it costs the same.": "ring",
        },
    ),
}
