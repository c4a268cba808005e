"""Talks to an OpenAI-compatible server, and to llama-server's extra endpoints where they exist."""

import time
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

import openai

from cachebill.timing.connection import connect, only_model

Json = dict[str, Any]


class RecorderError(Exception):
    """A problem that the person recording can put right."""


class Server:
    def __init__(self, address: str, model: str | None = None) -> None:
        try:
            self.client = connect(address)
        except ValueError as error:
            raise RecorderError(error) from None
        self.root = address.rstrip("/").removesuffix("/v1")
        self.llama_build = self._llama_build()
        self.model = model or self._only_model()

    def _llama_build(self) -> str | None:
        try:
            properties = self.client.get(f"{self.root}/props", cast_to=object)
        except openai.APIStatusError:
            return None
        return properties.get("build_info") if isinstance(properties, dict) else None

    def _only_model(self) -> str:
        try:
            return only_model(self.client)
        except ValueError as error:
            raise RecorderError(f"{error} Name one with --model.") from None

    def _post(self, path: str, body: Json) -> Any:
        return self.client.post(self.root + path, body=body, cast_to=object)

    def forget(self) -> bool:
        """Push the last prompt out of llama-server's slot. False on any other server."""
        if self.llama_build:
            self._post("/completion", {"prompt": ".", "n_predict": 1})
        return bool(self.llama_build)

    def complete(self, request: Json) -> Json:
        """Send one request, and return what a recording keeps of the exchange."""
        started, clock = datetime.now(UTC), time.perf_counter()
        raw = self.client.chat.completions.with_raw_response.create(**request)
        seconds = time.perf_counter() - clock
        response = raw.http_response.json()
        if not response.get("usage"):
            raise RecorderError("the server's response has no usage, so there is nothing to bill")
        kept = ("id", "model", "usage", "timings")
        return {
            "time": started.isoformat(timespec="milliseconds"),
            "request": request,
            "response": {key: response[key] for key in kept if key in response},
            "reply": response["choices"][0]["message"].get("content") or "",
            "seconds": round(seconds, 3),
        }

    def count_parts(self, request: Json, prompt_tokens: int) -> list[int] | None:
        """The tokens of the tools and of each message, or None if the server cannot say."""
        if not self.llama_build:
            return None
        prompt = self._post("/apply-template", request)["prompt"]
        tokens = self._post("/tokenize", {"content": prompt, "with_pieces": True})["tokens"]
        starts = [i for i, token in enumerate(tokens) if token["piece"] == "<|im_start|>"]
        # The last start opens the reply; those few tokens count with the last message.
        counts = [end - start for start, end in pairwise([*starts[:-1], len(tokens)])]
        fits = len(counts) == 1 + len(request["messages"]) and sum(counts) == prompt_tokens
        return counts if fits else None  # another chat template frames messages differently
