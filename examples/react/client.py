"""A client for any OpenAI-compatible chat API, with retries."""

import json
import os
import random
import ssl
import time
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

TRIES = 5
FIRST_WAIT_SECONDS = 1
LONGEST_WAIT_SECONDS = 60
TIMEOUT_SECONDS = 120


class Client:
    """The address and the key come from the environment, so neither reaches the ledger."""

    def __init__(self, model: str) -> None:
        if not (base := os.environ.get("OPENAI_BASE_URL")):
            raise ValueError("set OPENAI_BASE_URL to the model's address, which ends in /v1")
        self.model, self.url = model, f"{base.rstrip('/')}/chat/completions"
        self.tls = ssl.create_default_context()

    def complete(self, messages: list[dict[str, str]], **sampling: Any) -> tuple[str, int]:
        """The model's reply, and the tokens that it cost."""
        body = json.dumps({"model": self.model, "messages": messages, **sampling}).encode()
        request = Request(self.url, body, {"Content-Type": "application/json"})
        if key := os.environ.get("OPENAI_API_KEY"):
            request.add_unredirected_header("Authorization", f"Bearer {key}")
        answer = self._send(request)
        tokens = (answer.get("usage") or {}).get("total_tokens", 0)
        return answer["choices"][0]["message"]["content"] or "", tokens

    def _send(self, request: Request, failures: int = 0) -> Any:
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS, context=self.tls) as response:
                return json.load(response)
        except (OSError, HTTPException) as error:
            wait = FIRST_WAIT_SECONDS * 2**failures * random.uniform(0.5, 1.5)
            if isinstance(error, HTTPError):
                if error.code < 500 and error.code != HTTPStatus.TOO_MANY_REQUESTS:
                    raise
                if (asked := error.headers.get("Retry-After", "")).isdigit():
                    wait = int(asked)
            if failures + 1 == TRIES:
                raise
        time.sleep(min(wait, LONGEST_WAIT_SECONDS))
        return self._send(request, failures + 1)
