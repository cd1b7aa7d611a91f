"""Text from users and from strangers' ledgers stays text."""

import re

# Control characters, line separators, direction overrides and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_TONES = {
    **dict.fromkeys(("yes", "passed", "admitted", "confirmed", "admitted, confirmed"), "good"),
    **dict.fromkeys(("no", "failed", "not confirmed", "admitted, not confirmed"), "bad"),
    **dict.fromkeys(("abstained", "abandoned", "abandoned in a gap", "withdrawn unseen"), "wary"),
}


def plain(text: object) -> str:
    """Returns the text as one line, with control characters written as escapes."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


def prose(text: object) -> str:
    """Returns `plain` text with single spaces, so that padding cannot imitate a table's columns."""
    return " ".join(plain(text).split())


def plain_lines(text: str) -> str:
    return "\n".join(map(plain, text.split("\n")))


def tone(word: object) -> str:
    """Whether a status word is good, bad or wary news; for other text, nothing."""
    return "bad" if str(word).startswith("retracted (was ") else _TONES.get(str(word), "")
