"""What the counts show about a break: how far its read fell, and what came with it."""

from typing import Any

import numpy as np
import pandas as pd

from cachebill.runs import Rows

NOTHING, HEAD, EARLIER = "read nothing", "read only the head", "read up to an earlier request"
RESUME, PAUSE, USER = "after a resume", "after a pause", "on a new user message"
NO_PROMISE = "on a cache that promises no hit"
_PAUSE = 300  # seconds, where no lifetime is published
_BLOCK = 64  # tokens, where the model's cache rules are unknown


def signs(run: pd.DataFrame, previous: Rows, order: Rows) -> dict[str, Any]:
    """The columns that patterns need in a history, beside those that causes need."""
    first = np.where(previous >= 0, previous, np.arange(len(run)))
    while (first != first[first]).any():  # each pass looks twice as far back
        first = first[first]
    told = run.reindex(columns=["arrived", "resumed"])
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return {
        "first": first,  # the row that opened its conversation, through any forks
        "place": place,  # in time
        "arrived": told["arrived"].astype("str").array,
        "resumed": told["resumed"].isin([True]).to_numpy(),
    }


def patterns(past: pd.DataFrame, breaks: pd.DataFrame) -> Any:
    """Each break's fall, then the first thing that came with it; missing if the fall is no sign.

    `past` is the whole run's history, and `breaks` are some of its rows.
    """
    came = came_with(breaks)
    suffix = _first({f", {words}": applies for words, applies in came.items()}).fillna("")
    return (_falls(past, breaks) + suffix).array


def _falls(past: pd.DataFrame, breaks: pd.DataFrame) -> "pd.Series[str]":
    """Where each read stopped. The head is the conversation's first prompt, or a part of it."""
    head = past["prompt"].to_numpy()[breaks["first"]]
    stops = {
        NOTHING: breaks["read"] == 0,
        EARLIER: _at_an_entry(past, breaks),
        HEAD: breaks["read"] <= head,
    }
    return _first(stops)


def came_with(past: pd.DataFrame) -> dict[str, "pd.Series[bool]"]:
    """What else is known of each request, the most telling first."""
    return {
        RESUME: past["resumed"],
        PAUSE: past["idle"] >= past["lasts"].fillna(_PAUSE),
        USER: pd.Series(
            ['"user"' in str(text) for text in past["arrived"].tolist()], past.index, bool
        ),
        NO_PROMISE: past["automatic"],
    }


def _first(signs: dict[str, Any]) -> "pd.Series[str]":
    """For each row, the name of the first sign that it has."""
    found = np.select(list(signs.values()), list(range(len(signs))), default=-1)
    return pd.Series(pd.array([*signs, None], dtype="str").take(found))


def _at_an_entry(past: pd.DataFrame, breaks: pd.DataFrame) -> Any:
    """Whether each read ends where an earlier request of its conversation left the cache."""
    past = past[["first", "place", "left", "block"]]
    past = past[past["first"].isin(breaks["first"][breaks["read"] > 0])]
    stored = past["left"] // past["block"].fillna(_BLOCK)
    since = past["place"].groupby([past["first"], stored], sort=False).min()
    block = breaks["block"].fillna(_BLOCK)
    found = np.zeros(len(breaks), dtype=bool)
    # A cache that works in blocks may also leave the last whole one unread.
    for ends in (breaks["read"] // block, breaks["read"] // block + (block > 1)):
        wanted = pd.MultiIndex.from_arrays([breaks["first"], ends])
        found |= since.reindex(wanted).to_numpy() <= breaks["place"].to_numpy()
    return found
