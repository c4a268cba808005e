"""`assert_cached`: run an agent twice against the stand-in, and fail if it wastes the cache."""

import asyncio
import os
import shlex
import subprocess
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from inspect import iscoroutine
from itertools import count
from typing import Any
from unittest.mock import patch

import pandas as pd
import time_machine

from cachebill.testing.clock import START, STEP
from cachebill.testing.leaks import Allow, Run, find_leak, uncached_history, unmarked_head
from cachebill.testing.replies import Body, Line, Replies, script_of
from cachebill.testing.server import stand_in

Command = str | Sequence[str | os.PathLike[str]]
MOST_REQUESTS = 500  # in one run: an agent that waits for more than "ok" may never stop
_URLS = ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "OPENAI_BASE_URL", "OPENAI_API_BASE")
_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")


@dataclass(frozen=True, repr=False)
class Passed:
    """What a test that passed has shown."""

    run: pd.DataFrame
    summary: str

    def __repr__(self) -> str:
        return self.summary


def assert_cached(
    agent: Callable[[str], Any] | Command,
    replies: Replies = None,
    *,
    allow: Allow = (),
    timeout: float = 300,
    **rules: Any,
) -> Passed:
    """Have `agent` do one task twice, and raise AssertionError if it wastes the cache.

    `agent` is a function of the base URL, or a command, which finds the URL in the SDKs' own
    variables and has `timeout` seconds. `allow` names the breaks that are meant: the numbers of
    requests in a run, or a function of the bodies before and after. The rest is as in `stand_in`.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if not callable(agent) and not (agent and isinstance(agent, str | list | tuple)):
        raise TypeError("agent must be a function of the base URL, or a command to run.")
    if not callable(allow) and not isinstance(allow, list | tuple | set | range):
        raise TypeError("allow must be a list of request numbers, or a function of two bodies.")
    began, ends, ticks = datetime.now(UTC), [], count(1)
    # An agent that ignores the URL must not reach a real provider with a real key.
    with stand_in(**rules) as api, patch.dict(os.environ, dict.fromkeys(_KEYS, "none")):
        os.environ.update(dict.fromkeys(_URLS, api.url))
        os.environ.pop("ANTHROPIC_AUTH_TOKEN", None)
        with time_machine.travel(START) as clock:
            for seed in (1, 2):
                api.restart(_ticking(replies, lambda: clock.move_to(START + next(ticks) * STEP)))
                if callable(agent):
                    _call(agent, api.url)
                else:
                    _spawn(agent, api.url, seed, timeout)
                ends.append(len(api.exchanges))
    runs = api.exchanges[: ends[0]], api.exchanges[ends[0] :]
    if not all(runs):
        raise AssertionError(
            "A run sent no request to the stand-in. Make the client inside the agent, with the URL."
        )
    if leak := find_leak(*runs, allow, began, callable(agent)):
        raise AssertionError(leak)
    return Passed(api.run, _summary(runs[0]))


def _ticking(replies: Replies, tick: Callable[[], None]) -> Callable[[Body], Line]:
    """The script from its start, moving the agent's clock on at each request."""
    script, numbers = script_of(replies), count(1)

    def reply(body: Body) -> Line:
        if next(numbers) > MOST_REQUESTS:
            raise ValueError(f"Over {MOST_REQUESTS} requests. Give replies that end the task.")
        tick()
        return script(body)

    return reply


def _call(agent: Callable[[str], Any], url: str) -> None:
    if iscoroutine(result := agent(url)):
        with ThreadPoolExecutor(1) as pool:  # a notebook's own loop is already running
            pool.submit(asyncio.run, result).result()


def _spawn(command: Command, url: str, seed: int, timeout: float) -> None:
    words = shlex.split(command, posix=os.name != "nt") if isinstance(command, str) else command
    done = subprocess.run(
        [os.fspath(word).replace("{url}", url) for word in words],
        env=os.environ | {"PYTHONHASHSEED": str(seed)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
    )
    if done.returncode:
        said = (done.stderr or done.stdout)[-2000:]
        raise AssertionError(f"The agent's command exited with {done.returncode}:\n{said}")


def _summary(run: Run) -> str:
    """What was shown, with any waste that is no failure. The worst of it is also a warning."""
    if any(one.before for one in run):
        warning, head = uncached_history(run), unmarked_head(run)
        share = sum(one.row["read"] for one in run) / sum(one.size for one in run)
        shown = f"No {'break' if warning or head else 'leak'} in two runs of {len(run)} requests. "
        shown += f"The first read {share:.0%} of its input."
    else:
        warning = "No conversation went past one request, so only the head was tested. "
        warning += "Give replies with tool calls to test the history."
        shown, head = "", unmarked_head(run)
    if warning:
        warnings.warn(warning, stacklevel=3)
    return "\n".join(filter(None, [shown, warning, head]))
