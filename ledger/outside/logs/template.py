"""A declaration for comparing two models on the task of a log."""

import re

from ledger.errors import BadInput
from ledger.outside.cells import cell_text, decimal_text
from ledger.outside.logs import read_logs
from ledger.outside.logs.log import Log
from ledger.toml import toml_key, toml_value

_RIGHT_OR_WRONG = re.compile(r"(match|includes|choice|exact|answer|acc|acc_norm|exact_match)(,.*)?")
_TEXT = """\
# Check it with `relic-ledger register FILE --items LOG --check`. Once registered, it never changes.
name = {name}
question = {question}

# The log's scores, by the names that it gives them.
[metrics]
{metrics}

# What a sample scores after an error. Without this table, the study waits for a real score.
# [crashed]
{crashed}

[arms]
candidate = {arm}
baseline = {arm}

[partitions.admission]
size = "all"{splits}
arms = ["candidate", "baseline"]
# exposed = "allowed"   # to use items that an earlier study has drawn; the verdict will say so

[[gates]]
name = "beats the baseline"
kind = "margin"
arm = "candidate"
over = "baseline"
metric = {metric}
of = "mean"
at_least = 0   # 0.02 would mean better by two points, and -0.02 no worse than that
{confidence}
"""


def declaration_text(name: str, path: object) -> str:
    if not (logs := read_logs(path)):
        raise BadInput(f"{path} is not a log of Inspect or lm-evaluation-harness.")
    kinds = _metrics(logs)
    if not kinds:
        raise BadInput(f"{path} holds no scores that are numbers, or none that all its tasks have.")
    zeros = {"truth": "false", "decimal": "0"}
    tasks = logs[0].task if len(logs) == 1 else f"{len(logs)} tasks"
    return _TEXT.format(
        name=toml_value(name),
        question=toml_value(f"Does the candidate score higher than the baseline on {tasks}?"),
        metrics="\n".join(f'{toml_key(metric)} = "{kind}"' for metric, kind in kinds.items()),
        crashed="\n".join(f"# {toml_key(metric)} = {zeros[k]}" for metric, k in kinds.items()),
        arm=f"{{ repeats = {logs[0].repeats} }}" if logs[0].repeats > 1 else "{}",
        splits=f"\nsplits = {toml_value([log.task for log in logs])}" * (len(logs) > 1),
        metric=toml_value(next(iter(kinds))),
        confidence=_confidence(logs, *next(iter(kinds.items()))),
    )


def _confidence(logs: list[Log], metric: str, kind: str) -> str:
    items = sum(len(log.samples) // log.repeats for log in logs)
    if items < 5:
        return "# confidence = 0.95   # needs more items than the log has"
    line = "confidence = 0.95   # the one-sided bound on the paired difference must pass"
    if kind == "truth":
        return line
    if all(0 <= float(value) <= 1 for value in _values(logs, metric)):
        return f"{line}\nrange = [0, 1]   # the least and most that an item can score"
    return f"{line}\n# range = [0, 100]   # needed: the least and most that an item can score"


def _values(logs: list[Log], name: str) -> set[str]:
    own = [(log, log.aliases.get(name, name)) for log in logs]
    cells = {cell_text(s.scores.get(full)) for log, full in own for s in log.samples}
    return {decimal_text(cell) or cell for cell in cells} - {"", "nan"}


def _metrics(logs: list[Log]) -> dict[str, str]:
    """The type of each score that all of the logs have."""
    shorts = {full: short for short, full in logs[0].aliases.items() if "," in full}
    kinds = {}
    for score in logs[0].score_names:
        name = shorts.get(score, score)
        if any(log.aliases.get(name, name) not in log.score_names for log in logs):
            continue
        values = _values(logs, name)
        # Any other scorer might give partial credit in a later run.
        if values <= {"0", "1"} and _RIGHT_OR_WRONG.fullmatch(name):
            kinds[name] = "truth"
        elif values and all(map(decimal_text, values)):
            kinds[name] = "decimal"
    return dict(list(kinds.items())[:50])
