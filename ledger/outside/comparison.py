"""The declaration of the commonest outside study, from a few answers: is A better than B?"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import tomlkit

from ledger.errors import BadInput


class Question(NamedTuple):
    key: str
    section: str
    default: str
    about: str


QUESTIONS = (
    Question("name", "Study", "my-study", "A short name, which no other study here has."),
    Question("question", "Study", "", "What you want to find out. It heads the report."),
    Question("candidate", "Arms", "candidate", "Your name for what you hope is better."),
    Question("baseline", "Arms", "baseline", "Your name for what it has to beat."),
    Question("repeats", "Arms", "1", "Results per arm and item; in an Inspect log, the epochs."),
    Question(
        "also freeze",
        "Arms",
        "",
        "Names for whatever else decides a result, such as: scorer, prompt. Each gets a file.",
    ),
    Question("metric", "Claim", "correct", "The column of your results, or the scorer's name."),
    Question("type", "Claim", "truth", "truth (right or wrong), whole or decimal."),
    Question(
        "range",
        "Claim",
        "",
        "The least and most that an item can score, such as: 0 100. Numbers need it.",
    ),
    Question("better is", "Claim", "higher", "higher, or lower as for latency."),
    Question(
        "margin",
        "Claim",
        "0",
        "How much better its mean must be. 0.02 claims two points more, and -0.02 claims no more"
        " than two points less.",
    ),
    Question("confidence", "Claim", "0.95", "The one-sided paired bound must clear the margin."),
    Question(
        "admission",
        "Sizes",
        "all",
        "How many items test the claim: a number, or all. They are drawn after the freeze, and"
        " can never be held out again.",
    ),
    Question(
        "confirmation",
        "Sizes",
        "",
        "How many further items test it a second time, if it passes. Empty for no second test.",
    ),
)


def comparison_text(given: Mapping[str, str]) -> str:
    """Returns TOML for these answers to `QUESTIONS`. Reading it checks their values."""
    answers = {each.key: given.get(each.key, each.default).strip() for each in QUESTIONS}
    arms = [answers["candidate"], answers["baseline"]]
    if arms[0] == arms[1]:
        raise BadInput("The candidate and the baseline need different names.")
    if answers["better is"] not in ("higher", "lower"):
        raise BadInput("Better is either higher or lower.")
    margin = _value(answers["margin"])
    if answers["better is"] == "lower":
        margin = answers["margin"]
        margin = _value(margin[1:] if margin.startswith("-") else f"-{margin}")
    gate = {
        "kind": "margin",
        "arm": arms[0],
        "over": arms[1],
        "metric": answers["metric"],
        "of": "mean",
        "at_least" if answers["better is"] == "higher" else "at_most": margin,
        "confidence": _value(answers["confidence"]),
    }
    if ends := answers["range"].strip("[]").replace(",", " ").split():
        gate["range"] = list(map(_value, ends))
    gates = {"admission": "beats the baseline"}
    if answers["confirmation"]:
        gates["confirmation"] = "beats it again"
    return tomlkit.dumps(
        {
            "name": answers["name"],
            "question": answers["question"],
            "instruments": answers["also freeze"].replace(",", " ").split(),
            "metrics": {answers["metric"]: answers["type"]},
            "arms": {arm: {"repeats": _value(answers["repeats"])} for arm in arms},
            "partitions": {name: {"size": _value(answers[name]), "arms": arms} for name in gates},
            "gates": [{"name": name, "partition": part, **gate} for part, name in gates.items()],
        }
    )


def _value(text: str) -> Any:
    """A number if TOML reads it as one, with all its digits, and otherwise the text."""
    try:
        value = tomlkit.value(text)
    except ValueError:
        return text
    return value if isinstance(value, int | float) else text
