"""Keeps API keys and tokens out of whatever is recorded or shown of an agent."""

import os
import re
from collections.abc import Mapping
from itertools import filterfalse

REDACTED = "[redacted]"

_SECRET_NAME = re.compile(
    r"(?i)(?:(?:^|[_-])(?:(?:api[_-]?|(?:access|secret|private|subscription)[_-])keys?|token|secret"
    r"|password|auth|authorization|cookie|credentials?)|_keys?|_pass)(?:_?\d+|_id)?$"
)
_ASSIGNED = r"\\?['\"]? ?[:=] ?\\?['\"]?"
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,200}:([^\s/@]{1,200})@")
_SECRET_TEXT = re.compile(
    r"\b(?:sk-|hf_|gsk_|xai-|AIza|gh[opsu]_|github_pat_|AKIA)[\w*-]{16,}"
    r"|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+"
    rf"|(?P<label>Bearer |(?i:(?:api[_-]?key|authorization){_ASSIGNED}(?:(?:basic|bearer|token) )?)"
    # These words are common in prose, so what follows them must look like a key.
    rf"|(?i:[?&]key|token|secret|password){_ASSIGNED}(?=[\w-]{{16}})(?=[\w-]{{0,64}}\d))"
    r"[\w.~+/=-]{8,}"
)
_CLUES = (
    "sk-", "xai-", "_", "aiza", "akia", "eyj", "bearer ", "key", "authorization", "token", "secret",
    "password", "://",
)  # fmt: skip
_MIN_SECRET_CHARACTERS = 8


def is_secret_name(name: str) -> bool:
    """Whether a variable, header or setting of this name usually holds a credential."""
    return bool(_SECRET_NAME.search(name))


class Redactor:
    """Replaces the values of credential variables in the environment, and the usual key formats."""

    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self._secrets: list[str] = []
        for name, value in dict(environment).items():
            if is_secret_name(name):
                self.learn(value)
            elif "@" in value and (found := _URL_PASSWORD.search(value)):
                self.learn(found[1])

    def learn(self, secret: str) -> None:
        """Also its parts, since it may be a list of keys, or start with a scheme like Token."""
        words = re.findall(r"[^\s,;'\"]+", secret)
        parts = {secret.removeprefix("Bearer ").strip(), *filterfalse(str.isalpha, words)}
        found = {part for part in parts if len(part) >= _MIN_SECRET_CHARACTERS}
        self._secrets = sorted({*self._secrets, *found}, key=lambda each: (-len(each), each))

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        # A search for plain words is much faster than the pattern, and seldom finds any.
        if not any(map(text.lower().__contains__, _CLUES)):
            return text
        text = _URL_PASSWORD.sub(f"://{REDACTED}@", text)
        return _SECRET_TEXT.sub(lambda found: (found["label"] or "") + REDACTED, text)
