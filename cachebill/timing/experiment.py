"""Time cold, warm and changed prefixes on an OpenAI-compatible server."""

import json
import random
import secrets
import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from time import perf_counter
from typing import TYPE_CHECKING, Any

import pandas as pd
from tqdm.auto import tqdm

from cachebill.files.bundled import DATA
from cachebill.providers.reading import read_usage
from cachebill.timing.connection import chunks_of, connect, explain, only_model

if TYPE_CHECKING:
    from openai import OpenAI

Row = dict[str, Any]

FORMAT, VERSION = "cachebill-timings", 1
LENGTHS, REPEATS, REPLY_TOKENS = (200, 400, 800, 1400), 5, 32
COLUMNS = {
    "condition": "str",
    "length": "int64",
    "repeat": "int64",
    "changed_at": "float64",
    "input": "int64",
    "cached": "Int64",
    "uncached": "Int64",
    "first_token": "float64",
    "prefill": "float64",
    "output": "Int64",
    "tokens_a_second": "float64",
    "answer": "str",
}
PEOPLE = ("farmer", "doctor", "teacher", "pilot", "judge", "nurse", "poet", "soldier")
TOPICS = ("rivers", "music", "horses", "bread", "stars", "ships", "gardens", "money")
REQUESTS_A_TRIAL = 4
LINE_TOKENS = 10  # eight common words, a full stop and a line break
QUESTION, NEW_QUESTION = "Tell a story about one of these readers.", "Describe this library."


def time_request(client: "OpenAI", model: str, prompt: str) -> Row:
    """Stream one reply. `first_token` and `tokens_a_second` are by the client's clock."""
    timings: Row = {}
    answer, arrivals, usage, start = "", [], None, perf_counter()
    stream = client.chat.completions.create(
        model=model,
        messages=[{"role": "user", "content": prompt}],
        temperature=0,
        max_tokens=REPLY_TOKENS,
        stream=True,
        stream_options={"include_usage": True},
    )
    ended = False
    for chunk in chunks_of(stream):
        ended |= any(choice.finish_reason for choice in chunk.choices or [])
        delta = chunk.choices[0].delta if chunk.choices else None
        # An opening chunk may carry only the role. Thinking is output, under either name.
        texts = (getattr(delta, key, "") for key in ("content", "reasoning_content", "reasoning"))
        if text := next(filter(None, texts), ""):
            arrivals.append(perf_counter() - start)
            answer += text
        usage = read_usage(chunk) if chunk.usage else usage
        timings = getattr(chunk, "timings", None) or timings
    if usage is None and not ended:
        raise ConnectionError("The server's stream ended before its reply was complete.")
    if usage is None:
        raise ValueError("The server streamed no usage; it must support stream_options.")
    writing = arrivals[-1] - arrivals[0] if arrivals else 0
    return {
        "input": usage.prompt,
        "cached": usage.read,
        "uncached": None if usage.read is None else usage.prompt - usage.read,
        "first_token": arrivals[0] if arrivals else None,
        "prefill": timings["prompt_ms"] / 1000 if "prompt_ms" in timings else None,
        "output": usage.output,
        "tokens_a_second": (usage.output - 1) / writing if writing and usage.output else None,
        "answer": answer,
    }


def plan(lengths: Sequence[int], repeats: int, seed: int) -> list[tuple[int, int, float]]:
    """Each trial's length, repeat and depth of change, shuffled so that drift favours none."""
    if repeats < 1 or min(lengths, default=0) < 50 or len(set(lengths)) < len(lengths):
        raise ValueError("Give at least one repeat, and distinct lengths of 50 tokens or more.")
    trials = [(length, n + 1, n / repeats) for length, n in product(lengths, range(repeats))]
    random.Random(seed).shuffle(trials)
    return trials


def trial(client: "OpenAI", model: str, length: int, repeat: int, depth: float) -> Iterator[Row]:
    """Four requests on one text, in the only order that suits a server that keeps one prompt."""
    pick = random.Random(f"{length} {repeat}").choice
    lines = [
        f"The {pick(PEOPLE)} borrowed a book about old {pick(TOPICS)}."
        for _ in range(length // LINE_TOKENS - 3)  # the rest: tag, question and chat template
    ]
    edited = lines.copy()
    edited[int(depth * len(lines))] = "One reader brought a book back too late."
    tag = secrets.token_hex(4)  # unseeded, so that a second experiment starts cold too
    for condition, text, question in [
        ("cold", lines, QUESTION),
        ("identical", lines, QUESTION),
        ("warm", lines, NEW_QUESTION),
        ("changed", edited, NEW_QUESTION),
    ]:
        row = time_request(client, model, "\n".join([tag, *text, question]))
        at = depth if condition == "changed" else None
        yield {"condition": condition, "length": length, "repeat": repeat, "changed_at": at, **row}


def _table(rows: list[Row]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def time_server(
    address: str,
    model: str | None = None,
    lengths: Sequence[int] = LENGTHS,
    repeats: int = REPEATS,
    seed: int = 0,
    timeout: float = 120,
) -> pd.DataFrame:
    """Run the experiment at an address such as http://127.0.0.1:8080/v1: one row a request.

    Each length (in tokens, roughly) and repeat sends a `cold` prompt, the `identical` prompt,
    a `warm` one with a new ending, and one with a line `changed`. `seed` sets the trials' order.
    A key, if the server needs one, is read from the environment variable CACHEBILL_API_KEY.

    If the server fails or is silent for `timeout` seconds, or you interrupt, the rows measured
    so far are returned with a warning.
    """
    import openai

    trials = plan(lengths, repeats, seed)
    rows: list[Row] = []
    planned = REQUESTS_A_TRIAL * len(trials)
    with connect(address, timeout) as client, tqdm(total=planned, unit="request") as progress:
        try:
            model = model or only_model(client)
            time_request(client, model, "Hello.")  # loading the model is not part of a cold prompt
            for settings in trials:
                for row in trial(client, model, *settings):
                    rows.append(row)
                    progress.update()
        except (openai.APIError, ConnectionError, ValueError, KeyboardInterrupt) as error:
            cause = explain(error, address, timeout)
            if rows:  # they may have been paid for
                warnings.warn(
                    f"Only {len(rows)} of {planned} requests were measured. {cause}", stacklevel=2
                )
            elif isinstance(error, openai.APIError):
                raise ConnectionError(cause) from None
            else:
                raise
    table = _table(rows)
    if table["cached"].isna().any():
        warnings.warn(
            "The server did not always report cached tokens; there `cached` and `uncached` are "
            "missing. It may still cache: compare the cold and warm times to the first token.",
            stacklevel=2,
        )
    return table


def recorded_timings() -> pd.DataFrame:
    """The course's own run of `time_server`, with the set-up in `.attrs`."""
    document = json.loads((DATA / "timings.json").read_bytes())
    if (document.pop("format", None), document.pop("version", None)) != (FORMAT, VERSION):
        raise ValueError(f"timings.json is not version {VERSION} of the format {FORMAT!r}.")
    table = _table(document.pop("requests"))
    table.attrs = document
    return table
