"""Count each request once, however many lines and files repeat it, and check the logs' totals."""

from collections import Counter, defaultdict
from math import inf

from cachebill.logs.log_file import LogFile
from cachebill.logs.omissions import Omission
from cachebill.logs.request import Request, Total, add_doubt, inputs

Key = tuple[str | None, str | None] | str | None
_ELSEWHERE = (
    "its own total has {:,} more input tokens, from calls that are not logged "
    "(such as for titles and suggestions) or are in files that were not read"
)
_CUT_SHORT = "its own total has {:,} more output tokens, as replies were logged before they ended"
_NO_SUMMARY_CALL = "The call that wrote a compaction's summary is not logged, and so not billed."


class Ledger:
    def __init__(self) -> None:
        self.requests: dict[Key, Request] = {}
        self.echoes: dict[tuple[int, int, int], tuple[str, Request]] = {}
        self.totals: dict[str, Total] = {}  # each session's largest
        self.forks: dict[str, str] = {}
        self.omissions: list[Omission] = []

    def add(self, log: LogFile) -> None:
        self.forks |= log.forks
        self.omissions += log.omissions
        for total in log.totals:
            if total.prompt >= self.totals.get(total.session, total).prompt:
                self.totals[total.session] = total
        for request in log.requests:
            key = (request.thread, request.key) if request.local_key else request.key
            if request.echo:
                if request.model or inputs(request) not in self.echoes:
                    self.echoes[inputs(request)] = str(log.path), request
            elif self.requests.setdefault(key, request) is not request:
                self._keep(key, request)

    def finish(self) -> list[Request]:
        """Every request, with `follows` left only where a fork goes on from another thread."""
        for local in [key for key in self.requests if isinstance(key, tuple)]:
            if elders := ancestors(local[0], self.forks):
                self._keep((elders[-1], local[1]), self.requests.pop(local))
        for key, request in self.requests.items():
            after, request.follows = request.follows, None
            before = after and self.requests.get((key[0], after) if type(key) is tuple else after)
            if not before or before.thread == request.thread or before.thread is None:
                continue
            if request.thread and (before.time or 0) <= (request.time or inf):  # else out of turn
                request.follows, request.resumed = before.request, True
                self.forks.setdefault(request.thread, before.thread)
        requests = [*self.requests.values(), *self._unmatched_echoes()]
        self._check_totals(requests)
        _note_unlogged_summaries(requests)
        return requests

    def _keep(self, key: Key, new: Request) -> None:
        old = self.requests.setdefault(key, new)
        if old is new:
            return
        # Counts grow while a reply streams, but the first sighting says when and where it was.
        fuller = max(new, old, key=lambda one: (not one.rough, one.output or 0))
        first = new if new.time is not None and (old.time is None or new.time < old.time) else old
        first = first if old.rough == new.rough else fuller
        fuller.time, fuller.request = first.time, first.request
        fuller.thread = first.thread or old.thread or new.thread
        fuller.blocks, fuller.arrived, fuller.resumed = first.blocks, first.arrived, first.resumed
        for name in ("follows", "event", "miss_reason", "project", "user", "extra"):
            setattr(fuller, name, getattr(old, name) or getattr(new, name))
        self.requests[key] = fuller

    def _unmatched_echoes(self) -> list[Request]:
        """Sub-agents' requests that only a parent mentions. Without a model, they are listed."""
        for request in self.requests.values() if self.echoes else ():
            self.echoes.pop(inputs(request), None)
        files = Counter(file for file, echo in self.echoes.values() if not echo.model)
        for file, number in files.items():
            reason = f"it mentions {number:,} requests of sub-agents whose own logs were not read"
            self.omissions.append(Omission(file, None, reason))
        return [echo for _, echo in self.echoes.values() if echo.model]

    def _check_totals(self, requests: list[Request]) -> None:
        sessions: dict[str, list[Request]] = defaultdict(list)
        for request in requests if self.totals else ():
            sessions[_session(request)].append(request)
        for name, total in self.totals.items():
            # A resumed session's total can go on from that of the one it replays.
            lineage = [name, *ancestors(name, self.forks)]
            covered = [request for session in lineage for request in sessions[session]]
            prompt = total.prompt - sum(sum(inputs(request)) for request in covered)
            output = total.output - sum(request.output or 0 for request in covered)
            if prompt > 0 or (prompt == 0 and output > 0):
                gap = _ELSEWHERE.format(prompt) if prompt else _CUT_SHORT.format(output)
                self.omissions.append(Omission(total.file, total.line, gap))
            elif prompt == output == 0 and total.cost:
                rows = sum(len(request.passes) or 1 for request in covered)
                columns = {"reported_total": total.cost, "reported_rows": rows}
                for request in covered:
                    request.extra = request.extra | columns if request.extra else columns


def ancestors(thread: str | None, forks: dict[str, str]) -> list[str]:
    """The threads that this one was forked from, nearest first."""
    found: list[str] = []
    while (thread := forks.get(thread or "")) and thread not in found:
        found.append(thread)
    return found


def _note_unlogged_summaries(requests: list[Request]) -> None:
    logged = {_session(request) for request in requests if request.purpose == "compaction"}
    for request in requests:
        if request.event == "compaction" and request.arrived and _session(request) not in logged:
            add_doubt(request, _NO_SUMMARY_CALL)


def _session(request: Request) -> str:
    return (request.thread or "").partition("/")[0]
