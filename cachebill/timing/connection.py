"""Talk to an OpenAI-compatible server, and say in plain words why that failed."""

import os
from collections.abc import Iterator
from json import JSONDecodeError
from textwrap import shorten
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

if TYPE_CHECKING:
    from openai import OpenAI

KEY = "CACHEBILL_API_KEY"  # not OPENAI_API_KEY, which would go to whatever server is named
HEADERS = {"host", "accept", "authorization", "content-length", "content-type", "user-agent"}
HEADERS |= {"x-stainless-raw-response"}  # the client reads this one back
CHECK_ADDRESS = "Check the address: it usually ends in /v1, and redirects are not followed."


def connect(address: str, timeout: float = 600) -> "OpenAI":
    """A client that talks to `address` alone: no redirects and no proxies."""
    import openai

    parts = urlsplit(address or "")
    if parts.username is not None:
        raise ValueError(f"Leave the name and password out of the address; put a key in {KEY}.")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("The address must begin with http:// or https:// and name a host.")
    key = os.environ.get(KEY, "").strip() or "none"

    def own_headers_only(request: Any) -> None:  # the client adds others from OPENAI_* variables
        for name in set(request.headers) - HEADERS:
            del request.headers[name]
        request.headers["authorization"] = f"Bearer {key}"

    http = openai.DefaultHttpxClient(
        follow_redirects=False, trust_env=False, event_hooks={"request": [own_headers_only]}
    )
    # A retry would read what the failed attempt had cached.
    return openai.OpenAI(
        base_url=address, api_key=key, max_retries=0, timeout=timeout, http_client=http
    )


def _is_page(response: Any) -> bool:
    return "html" in response.headers.get("content-type", "")


def _refuse_page(response: Any) -> None:
    if _is_page(response):
        raise ConnectionError(f"The server answered with a web page, not a reply. {CHECK_ADDRESS}")


def chunks_of(stream: Any) -> Iterator[Any]:
    with stream:
        _refuse_page(stream.response)
        try:
            yield from stream
        except JSONDecodeError:
            raise ConnectionError("The server streamed something that is not JSON.") from None


def only_model(client: "OpenAI") -> str:
    response = client.models.with_raw_response.list().http_response
    _refuse_page(response)
    try:
        names = [str(model["id"]) for model in response.json()["data"]]
    except (ValueError, LookupError, TypeError):
        raise ConnectionError(f"The server gave no list of models. {CHECK_ADDRESS}") from None
    if len(names) != 1:
        raise ValueError(f"Choose a model: the server lists {names}.")
    return names[0]


def explain(error: BaseException, address: str, timeout: float) -> str:
    import openai

    if isinstance(error, openai.APITimeoutError):
        return (
            f"{address} sent nothing for {timeout:g} seconds. For a slow server, raise `timeout`."
        )
    if isinstance(error, openai.APIConnectionError):
        if type(error.__cause__).__name__ == "ConnectError":
            return f"No answer from {address} ({error.__cause__}). Is the server running?"
        return f"{address} closed the connection before its reply was complete."
    said = str(getattr(error, "body", None) or error)  # the client's own message may omit it
    said = said.replace(os.environ.get(KEY, "").strip() or KEY, KEY)  # some echo it
    if not isinstance(error, openai.APIError):
        return said or "It was interrupted."
    if not isinstance(error, openai.APIStatusError):
        return f"{address} failed during its reply: {said}"
    status = error.status_code
    said = "a web page" if _is_page(error.response) else shorten(said, 300)
    if status == 429:
        advice = "That is a rate limit or a quota. Wait, or ask for fewer `repeats`."
    elif status >= 500:
        advice = "The fault is the server's: see its log."
    elif status in (401, 403):
        advice = f"Check the key in {KEY}."
    else:
        advice = f"{CHECK_ADDRESS} Check the model too."
    return f"{address} refused the request with status {status}: {said}\n{advice}"
