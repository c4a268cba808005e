"""Check the requests that an adapter found in one file, and give each its key and thread."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from sys import intern

from cachebill.files.times import moment
from cachebill.logs.log_file import LogFile
from cachebill.logs.request import Request, inputs
from cachebill.usage import MOST_TOKENS


def collect(log: LogFile, source: str, sightings: Iterable[Request]) -> None:
    """Fill `log.requests`. An adapter may still change a request after yielding it."""
    log.source, found = source, []
    try:
        for request in sightings:
            request.line = request.line or log.line
            found.append(request)
    finally:  # a file that fails halfway keeps what came before
        log.requests = [request for request in found if _checked(log, request)]
        log.line = None
        name_thread([one for one in log.requests if one.thread is None], str(log.path))
        _link(log)


def name_thread(requests: list[Request], name: str) -> None:
    """Take requests as one conversation only where their counts show that they are one.

    In a conversation most prompts hold the one before and its reply, and read it from the cache.
    Without such reads, it takes a longer and steadier growth to rule out chance.
    """
    turns = [request for request in requests if not (request.echo or request.summed)]
    grew = picked_up = 0
    for before, after in pairwise(turns):
        prompt, reply = sum(inputs(before)), (before.output or 0) - (before.reasoning or 0)
        grew += sum(inputs(after)) > prompt + reply / 2
        picked_up += (before.read or 0) < (after.read or 0) >= 0.9 * prompt
    pairs = len(turns) - 1
    if (picked_up and grew >= 2 / 3 * pairs) or (pairs >= 4 and grew >= 0.9 * pairs):
        for request in turns:
            request.thread = name


def _checked(log: LogFile, request: Request) -> bool:
    if not (request.uncached or request.write or request.read or request.output):
        return False  # a failed call, or a notice
    if request.reported_cost and not 0 < request.reported_cost < MOST_TOKENS:
        request.reported_cost = None  # such as 1e400
    try:
        # Gateways send 0 for an unknown time.
        request.time = moment(request.time, log.zone).timestamp() if request.time else None
        if request.uncached < 0 or request.write_long > (request.write or 0):
            raise ValueError("the counts contradict each other")
    except ValueError as error:
        log.line = request.line
        log.refuse(error)
        return False
    return True


def _link(log: LogFile) -> None:
    last: dict[str, str | None] = {}  # each thread's latest key
    repeats: Counter[str] = Counter()
    digest = ""
    for request in log.requests:
        if request.key is None:
            # With neither an id nor a time, only an exact copy of the file is a duplicate.
            if request.time is None and not digest and not request.echo:
                with log.path.open("rb") as file:
                    digest = hashlib.file_digest(file, "sha256").hexdigest()
            content = f"{request.time or digest} {request.model} {inputs(request)} {request.output}"
            repeats[content] += 1
            name = ascii(f"{content} {repeats[content]}").encode()
            request.key = hashlib.blake2b(name, digest_size=10).hexdigest()
        if request.thread is not None:
            # Shared strings keep the memory to a few hundred bytes a request.
            thread = request.thread = intern(request.thread)
            if (latest := last.get(thread)) != request.key:
                request.follows, last[thread] = latest, request.key
        if request.request is None:
            local = request.local_key
            request.request = f"{request.thread}:{request.key}" if local else request.key
        request.source = log.source
        request.model = request.model and intern(request.model)
        request.service_tier = request.service_tier and intern(request.service_tier)
