"""Open the data that comes from real model servers."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from cachebill.files.bundled import DATA
from cachebill.runs import run_of

FORMAT, VERSION = "cachebill-recording", 1


def recording(name: str | PathLike[str]) -> dict[str, Any]:
    """Everything kept of a recorded run: one of the course's by name, or a file of your own."""
    bundled = {path.stem: path for path in sorted((DATA / "runs").glob("*.json"))}
    path = bundled.get(str(name), Path(name))
    if not path.is_file():
        raise FileNotFoundError(f"No recording {name!r}. The course has: {', '.join(bundled)}.")
    try:
        document = json.loads(path.read_bytes())
    except ValueError as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a recording: its format field is not {FORMAT!r}.")
    if document.get("version") != VERSION:
        raise ValueError(
            f"{path} has version {document.get('version')!r}; this cachebill reads {VERSION}."
        )
    return document


def recorded_run(name: str | PathLike[str]) -> pd.DataFrame:
    """A recording as a run, indexed by turn from 1."""
    try:
        steps = recording(name)["steps"]
        responses, times, events = (
            [s[key] for s in steps] for key in ("response", "time", "event")
        )
        arrived = [_arrived(step) for step in steps]
    except KeyError as error:
        raise ValueError(f"The recording {name} lacks the field {error}.") from None
    run = run_of(responses, time=times, event=events, arrived=arrived)
    return run.set_axis(pd.RangeIndex(1, len(run) + 1, name="turn"))


def _arrived(step: dict[str, Any]) -> str | None:
    """The kind and size of each message after the last reply, as an agent's log gives them."""
    if "request" not in step:
        return None
    names: dict[str, str] = {}
    arrived: list[tuple[str, int]] = []
    for message in step["request"]["messages"]:
        if message["role"] == "assistant":
            names = {call["id"]: call["function"]["name"] for call in message.get("tool_calls", [])}
            arrived = []
        elif message["role"] != "system":
            tool = names.get(message.get("tool_call_id"))
            arrived.append((f"tool:{tool}" if tool else "user", len(json.dumps(message))))
    return json.dumps(arrived)


def public_logs() -> pd.DataFrame:
    """The totals of other people's published agent logs, one row a run, with their credit."""
    return pd.read_csv(DATA / "public_logs.csv")
