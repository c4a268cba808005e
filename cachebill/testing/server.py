"""`stand_in`: a provider on loopback, for the official SDKs and whatever is built on them."""

import asyncio
import json
import os
import secrets
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from threading import Thread
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, RequestHandler

from cachebill.prompts.bodies import prompt_of
from cachebill.testing.apis import CHAT, MESSAGES, RESPONSES, stream
from cachebill.testing.provider import StandIn
from cachebill.testing.replies import Replies

HOST = "127.0.0.1"
_COUNT = "messages/count_tokens"
_APIS = {"messages": MESSAGES, _COUNT: MESSAGES, "chat/completions": CHAT, "responses": RESPONSES}


@contextmanager
def stand_in(replies: Replies = None, **rules: Any) -> Iterator[StandIn]:
    """A provider at `api.url` for as long as the block. Its `usage` comes from the simulator.

    `replies` are given in order, and then "ok". Each is a text, a tool call such as
    `{"tool": "read", "input": {"path": "a.py"}}`, or a list of them. It may also be a function from
    the request to its reply. Other keywords replace cache rules, as in `simulate`.
    """
    api = StandIn(replies, **rules)
    secret, sockets = secrets.token_urlsafe(16), bind_sockets(0, HOST)
    api.url = f"http://{HOST}:{sockets[0].getsockname()[1]}/{secret}"
    # Anthropic's SDK adds /v1 to the base URL, and OpenAI's does not.
    route = (rf"/{secret}(?:/v1)*/(.*)", _Handler, {"api": api})
    stop: Future[None] = Future()

    async def serve() -> None:
        server = HTTPServer(Application([route], log_function=lambda handler: None))
        server.add_sockets(sockets)
        await asyncio.wrap_future(stop)
        server.stop()
        await server.close_all_connections()

    # It needs an event loop of its own, since a notebook's is busy with the cell.
    thread = Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    try:
        with _no_proxy():
            yield api
    finally:
        stop.set_result(None)
        thread.join()


@contextmanager
def _no_proxy() -> Iterator[None]:
    """The SDKs would send even a loopback request, with its prompt, to the user's proxy."""
    before = {name: os.environ.get(name) for name in ("no_proxy", "NO_PROXY")}
    hosts = before["no_proxy"] or before["NO_PROXY"]
    os.environ.update(dict.fromkeys(before, hosts if hosts == "*" else f"{HOST},{hosts or ''}"))
    try:
        yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value


class _Handler(RequestHandler):
    """It never looks at a request's headers, so no key is stored or printed."""

    def initialize(self, api: StandIn) -> None:
        self.provider = api

    def post(self, path: str) -> None:
        api = _APIS.get(path, MESSAGES)
        try:
            if path not in _APIS:
                raise LookupError(f"The stand-in serves only {', '.join(_APIS)}.")
            if not isinstance(body := json.loads(self.request.body), dict):
                raise ValueError("The request body must be a JSON object.")
            if path == _COUNT:
                self.write({"input_tokens": prompt_of(body).tokens})
            elif body.get("stream"):
                events = stream(api, body, self.provider.answer(api, body))
                self.set_header("Content-Type", "text/event-stream")
                self.write(events)
            else:
                self.write(self.provider.answer(api, body))
        except Exception as error:  # as a 400, which no client retries and every client shows
            status = 404 if type(error) is LookupError else 400
            self.set_status(status)
            plain = status == 404 or isinstance(error, ValueError)
            self.write(api.error(status, str(error) if plain else repr(error)))
