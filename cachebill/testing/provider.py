"""The stand-in's side of a request: the simulated cache, the script, the clock and the record."""

from datetime import UTC, datetime, timedelta
from math import ceil, inf
from numbers import Real
from threading import RLock
from typing import Any

import pandas as pd

from cachebill.cache import Cache
from cachebill.prompts.contents import BYTES_PER_TOKEN
from cachebill.prompts.difference import first_difference
from cachebill.prompts.parts import parts_of
from cachebill.runs import make_run
from cachebill.testing.apis import RESPONSES, Api, items_of
from cachebill.testing.conversations import Exchange, request_before
from cachebill.testing.replies import Body, Replies, reply_of, script_of


class StandIn:
    """`requests` are the bodies that it accepted, as they were sent. `run` has a row for each."""

    url: str  # the base URL, for either SDK

    def __init__(self, replies: Replies = None, **rules: Any) -> None:
        self.requests: list[Body] = []
        self.exchanges: list[Exchange] = []
        self._cache, self._lock = Cache(**rules), RLock()
        self._start = datetime.now(UTC).replace(microsecond=0)
        self._seconds = self._cache_seconds = 0.0
        self._stored: dict[str, list[Body]] = {}  # what a previous_response_id stands for
        self.restart(replies)

    def __repr__(self) -> str:
        return f"<stand-in provider: {len(self.requests)} requests>"

    def restart(self, replies: Replies = None) -> None:
        """Begin another task, with a fresh script and new conversations. The cache stays."""
        with self._lock:
            self._script, self._task_start = script_of(replies), len(self.exchanges)

    def wait(self, seconds: float = 0, *, minutes: float = 0) -> None:
        """Move the cache's clock on, at once. It stands still otherwise."""
        for value in (seconds, minutes):
            if not isinstance(value, Real) or not 0 <= float(value) < inf:
                raise ValueError(f"wait takes a number, 0 or more, not {value!r}.")
        with self._lock:
            self._seconds += seconds + 60 * minutes

    @property
    def run(self) -> pd.DataFrame:
        """A row a request. Where one parts from the request before it, `change` has the text."""
        with self._lock:
            rows = [one.row | _change(one) for one in self.exchanges]
        table = pd.DataFrame(rows, columns=None if rows else ["uncached", "event", "change"])
        table.index = pd.RangeIndex(1, len(rows) + 1, name="turn")
        return make_run(table, inferred=True, sequence=table.index)

    def answer(self, api: Api, sent: Body) -> Body:
        """The response. A ValueError or a LookupError refuses the request."""
        for name in api.required:
            if sent.get(name) is None:
                raise ValueError(f"{name}: this field is required.")
        with self._lock:
            body, number = self._with_history(sent), len(self.exchanges) + 1
            rules = self._cache.rules_of(body["model"])
            parts = parts_of(body, rules)
            api.check(body)
            # The cache takes requests with equal times to be parallel, and these come in turn.
            moved = self._seconds if self._seconds > self._cache_seconds else None
            row = self._cache.send(body, moved, body["model"])
            self._cache_seconds = self._seconds
            is_ping = sent.get("max_tokens") == 0  # it asks for no reply, and uses up none
            reply = reply_of([] if is_ping else self._script(sent), number)
            row["time"] = self._start + timedelta(seconds=self._seconds)
            row["seconds"] = self._seconds
            row["output"] = ceil(reply.size / BYTES_PER_TOKEN)
            exchange = Exchange(number, body, rules, parts, reply, row)
            self._record(sent, exchange)
            response = api.response(exchange)
            if api is RESPONSES and body.get("store") is not False:
                self._stored[response["id"]] = [*items_of(body), *response["output"]]
            return response

    def _with_history(self, body: Body) -> Body:
        if not (name := body.get("previous_response_id")):
            return body
        if name not in self._stored:
            raise ValueError(f"previous_response_id: no response {name!r} is stored.")
        return body | {"previous_response_id": None, "input": self._stored[name] + items_of(body)}

    def _record(self, sent: Body, new: Exchange) -> None:
        new.before = request_before(new, self.exchanges[self._task_start :])
        opened = sum(old.before is None for old in self.exchanges)
        new.row["thread"] = new.before.row["thread"] if new.before else f"conversation {opened + 1}"
        self.requests.append(sent)
        self.exchanges.append(new)


def _change(one: Exchange) -> dict[str, str | None]:
    if not (one.before and (found := first_difference(one.before.body, one.body))):
        return {"event": None, "change": None}
    near = slice(max(found.shared - 24, 0), found.shared + 16)
    change = f"{found.level}: {found.before[near]!r} became {found.after[near]!r}"
    return {"event": "prefix changed", "change": change}
