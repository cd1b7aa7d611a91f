"""Logs of Inspect, read by Inspect itself, since their format changes between its releases."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from ledger.errors import BadInput
from ledger.format import canonical
from ledger.outside.formats import optional_module
from ledger.outside.logs.log import Log, Sample, unambiguous

_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_WORDS = {"yes": 1, "true": 1, "no": 0, "false": 0}
_UNFINISHED = {
    "cancelled": "a cancelled run",
    "started": "a run that is still going, or was killed",
    "error": "a run that an error stopped",
}
_ABRIDGED = re.compile(r"\(content truncated\)\Z|\A\([A-Z][a-z_]+\)\Z")
_BULK = {"messages", "events", "store"}


def is_log(path: Path, start: bytes) -> bool:
    if start and (path.suffix == ".eval" or start.startswith(b"_journal/", 30)):
        return True
    spec = re.search(rb'"eval":\s*{.*"(run_id|created)":', start, re.DOTALL)
    return start.lstrip().startswith(b"{") and spec is not None


def read(path: Path, start: bytes) -> Log:
    reader = optional_module("inspect_ai.log", "inspect", f"the Inspect log {path}")
    file, form = str(path.absolute()), "json" if start.lstrip().startswith(b"{") else "eval"
    try:
        log = reader.read_eval_log(file, form == "eval", "core", form)
        if log.status != "success":
            raise BadInput(
                f"{path} is the log of {_UNFINISHED.get(log.status, 'an unfinished run')}. Finish"
                " it with `inspect eval-retry`, and give the log that this writes."
            )
        if getattr(log, "invalidated", False):
            raise BadInput(f"{path} holds samples that were marked as invalid. Run them again.")
        samples = log.samples if form == "json" else _samples(reader, file)
    except BadInput, MemoryError:
        raise
    except Exception as error:  # Inspect lets the errors of several libraries through.
        raise BadInput(f"{path} is a damaged Inspect log: {_cause(error)[:200]}") from None
    if not samples:
        raise BadInput(f"{path} holds no samples. Run Inspect without --no-log-samples.")
    found = [Sample(str(s.id), s.epoch - 1, _fields(s), dict(_scores(s))) for s in samples]
    multiple_choice = any(sample.choices for sample in samples)
    names = {name for sample in found for name in sample.scores}
    reducers = log.eval.config.epochs_reducer or ["mean"]
    whole = Log(
        path,
        "Inspect",
        log.eval.task,
        log.eval.model,
        f"{datetime.fromisoformat(log.eval.created).astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        found,
        ["input", "choice_set", "correct_answer"] if multiple_choice else ["input", "target"],
        unambiguous({name: name.partition(".")[2] for name in names if "." in name}),
        "" if "mean" in reducers else ", ".join(reducers),
    )
    whole.require_same_items(whole.content)
    return whole


def _cause(error: Exception) -> str:
    """Of a failed validation, the first bad value, which pydantic lists for each type it tried."""
    if not hasattr(error, "errors"):
        return str(error)
    first, *others = error.errors()
    place = first["loc"]
    if others and others[0]["input"] is first["input"] and first["type"] != "missing":
        place = place[:-1]
    value = "null" if first["input"] is None else repr(first["input"])
    problem = "is missing" if first["type"] == "missing" else f"cannot be {value}"
    return f"{'.'.join(map(str, place))} {problem}." if place else str(first["msg"])


def _samples(reader: Any, file: str) -> list[Any]:
    """The summaries, which load far faster, or whole samples where those leave things out."""

    def whole(some: list[Any]) -> list[Any]:
        keys = [(sample.id, sample.epoch) for sample in some]
        options = {"resolve_attachments": "core", "format": "eval", "exclude_fields": _BULK}
        return list(reader.read_eval_log_samples_by_id(file, keys, **options))

    summaries = reader.read_eval_log_sample_summaries(file, format="eval")
    if not summaries:
        return []
    # The summaries of older logs have no choices or metadata.
    [first], summary = whole(summaries[:1]), summaries[0]
    if first.choices != summary.choices or (first.metadata and not summary.metadata):
        return whole(summaries)
    abridged = [sample for sample in summaries if any(map(_ABRIDGED.search, _texts(sample)))]
    restored = {(sample.id, sample.epoch): sample for sample in abridged and whole(abridged)}
    return [restored.get((sample.id, sample.epoch), sample) for sample in summaries]


def _texts(sample: Any) -> list[str]:
    texts = [sample.target] if isinstance(sample.target, str) else list(sample.target)
    if isinstance(sample.input, str):
        return [*texts, sample.input]
    return texts + [part for message in sample.input for part in _parts(message)]


def _parts(message: Any) -> list[str]:
    """A message's texts, and the digest of each image, sound or document."""
    if isinstance(message.content, str):
        return [message.content]
    return [
        part.text
        if part.type == "text"
        else f"sha256:{canonical.digest(str(getattr(part, part.type, '')).encode())}"
        for part in message.content
    ]


def _fields(sample: Any) -> dict[str, Any]:
    given, target, choices = sample.input, sample.target, sample.choices
    if not isinstance(given, str):
        # Without the ids of the messages, which differ in every run.
        given = [{"role": m.role, "content": "\n".join(_parts(m))} for m in given]
        if [message["role"] for message in given] == ["user"]:
            given = given[0]["content"]
    answer = target
    if choices:
        # Many tasks shuffle the choices in each run, and the target's letter with them.
        lettered = dict(zip(ascii_uppercase, choices, strict=False))
        answers = sorted(lettered.get(t, t) for t in ([target] if type(target) is str else target))
        answer = answers[0] if len(answers) == 1 else answers
    return {
        **(sample.metadata or {}),
        "input": given,
        "target": target,
        "choices": choices,
        "choice_set": sorted(choices) if choices else None,
        "correct_answer": answer,
    }


def _scores(sample: Any) -> Iterator[tuple[str, Any]]:
    for scorer, score in (sample.scores or {}).items():
        if isinstance(score.value, dict):
            yield from ((f"{scorer}.{key}", _number(value)) for key, value in score.value.items())
        else:
            yield scorer, _number(score.value)


def _number(value: Any) -> Any:
    """As Inspect's metrics convert it, except that other text is kept, where they count it as 0."""
    if isinstance(value, str):
        return _GRADES.get(value, _WORDS.get(value.lower(), value))
    return int(value) if isinstance(value, bool) else value
