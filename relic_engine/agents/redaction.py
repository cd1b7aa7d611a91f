"""Keeps API keys and tokens out of whatever is recorded or shown of an agent."""

import os
import re
from collections.abc import Mapping

REDACTED = "[redacted]"

_SECRET_NAME = re.compile(
    r"(?i)(?:^|[_-])(?:api_?key|(?:api|access|secret|private|subscription)[_-]key|token|secret"
    r"|password|authorization|cookie|credentials?)$|_KEY$"
)
_SECRET_TEXT = re.compile(
    r"\b(?:sk-|hf_|gsk_|xai-|AIza|gh[opsu]_)[\w*-]{16,}"
    r"|(?P<label>Bearer |(?i:api[_-]?key|authorization)['\"]? ?[:=] ?['\"]?(?:Basic )?)"
    r"[\w.~+/=-]{8,}"
)
_CLUES = ("sk-", "xai-", "-key", "_", "aiza", "bearer ", "apikey", "authorization")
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

    def learn(self, secret: str) -> None:
        secret = secret.removeprefix("Bearer ").strip()
        if len(secret) >= _MIN_SECRET_CHARACTERS and secret not in self._secrets:
            self._secrets = sorted([*self._secrets, secret], key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, REDACTED)
        # A search for plain words is much faster than the pattern, and seldom finds any.
        if not any(map(text.lower().__contains__, _CLUES)):
            return text
        return _SECRET_TEXT.sub(lambda found: (found["label"] or "") + REDACTED, text)
