"""The files that lm-evaluation-harness writes with --log_samples."""

import glob
import hashlib
import json
import re
import time
from pathlib import Path
from typing import Any

import msgspec

from ledger.errors import BadInput
from ledger.outside.formats import MAX_ROW_BYTES
from ledger.outside.logs.log import Log, Sample, differing, unambiguous

_SAMPLES = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.jsonl")
_NOT_SCORES = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter"}
_NOT_CONTENT = {"id", "split"}


def is_log(path: Path, start: bytes) -> bool:
    if not start.lstrip().startswith(b"{"):
        return False
    with path.open("rb") as file:
        first = file.readline(MAX_ROW_BYTES)
    return all(re.search(rb'"%s"\s*:' % key, first) for key in (b"doc_id", b"doc", b"resps"))


def sample_files(path: Path, start: bytes) -> list[Path]:
    """The samples of each task, if this is the results file of a run."""
    if not (path.name.startswith("results") and re.match(rb'\s*{\s*"results":\s*{', start)):
        return []
    date = glob.escape(path.stem.removeprefix("results_"))
    if found := sorted(path.parent.glob(f"samples_*_{date}.jsonl")):
        return found
    raise BadInput(
        f"{path} holds only the totals of a run, and no samples lie beside it. Run"
        " lm-evaluation-harness with --log_samples."
    )


def read(path: Path, start: bytes) -> Log:
    samples: dict[str, Sample] = {}
    metrics: dict[str, str] = {}
    digest = hashlib.sha256()
    with path.open("rb", buffering=1 << 20) as file:
        for number, line in enumerate(file, 1):
            digest.update(line)
            try:
                if not line.isspace():
                    _add(samples, metrics, _decode(line))
            except (ValueError, LookupError, TypeError, RecursionError) as error:
                cause = f"it has no field {error}" if isinstance(error, KeyError) else error
                raise BadInput(
                    f"{path}, line {number} is not a sample of lm-evaluation-harness: {cause}"
                ) from None
    named = _SAMPLES.fullmatch(path.name)
    model, started = _run(path.with_name(f"results_{named[2]}.json")) if named else ("", "")
    fields = {name for sample in samples.values() for name in sample.fields}
    return Log(
        path,
        "lm-evaluation-harness",
        named[1] if named else path.stem,
        model,
        started,
        list(samples.values()),
        sorted(fields - _NOT_CONTENT),
        unambiguous(metrics),
        sha256=digest.hexdigest(),
    )


def _add(samples: dict[str, Sample], metrics: dict[str, str], row: Any) -> None:
    """Adds one filter's scores to their sample, and the metric of each by its full name."""
    if not isinstance(row, dict) or not isinstance(doc := row["doc"], dict):
        raise ValueError("it has no object under 'doc'")
    name = str(row["doc_id"])
    sample = samples.setdefault(name, Sample(name, 0, doc, {}))
    scores, first = sample.scores, sample.fields
    if first is not doc and (changed := differing(first, doc, first | doc)):
        raise ValueError(f"document {name} has another {changed[0]!r} in an earlier line")
    named = row.get("metrics") or [
        key for key in row if key not in _NOT_SCORES and not key.endswith("_hash")
    ]
    if not named:
        raise ValueError("it has no score")
    # Older releases name no filter, and write the rows of each in turn.
    which = row.get("filter") or f"filter{len(scores) // len(named) + 1}"
    for metric in dict.fromkeys(named):
        if (full := f"{metric},{which}") in scores:
            raise ValueError(f"it repeats document {name} under the filter {which!r}")
        scores[full] = int(score) if isinstance(score := row[metric], bool) else score
        metrics[full] = metric


def _decode(line: bytes) -> Any:
    try:
        return msgspec.json.decode(line)  # orjson would round integers beyond 64 bits.
    except msgspec.DecodeError:
        return json.loads(line)  # msgspec refuses a BOM, and the harness's NaN and Infinity.


def _run(results: Path) -> tuple[str, str]:
    """The model and the start of a run, which only its results file gives."""
    if not results.is_file():
        return "", ""
    try:
        run = json.loads(results.read_bytes())
        model = run.get("model_name") or run["config"]["model"]
        return str(model), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(float(run["date"])))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError) as error:
        raise BadInput(f"{results} is not a results file of the harness: {error!r}") from None
