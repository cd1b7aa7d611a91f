"""Logs of evaluation harnesses: finding them, and reading their samples as items."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from ledger.errors import BadInput
from ledger.outside.cells import cell_text, content_text
from ledger.outside.logs import inspect_logs, lm_eval_logs
from ledger.outside.logs.log import Log, Sample
from ledger.outside.tables import InputTable, fold, no_column, reading

COPY = "copy"
"""A column that tells apart samples with equal content, by the id of all but the first."""
_SPECIAL = ("id", "item", "split", "group", "file", COPY)


def read_logs(source: object) -> list[Log]:
    """The logs at a path, one for each task; none if it is an ordinary table."""
    if not isinstance(source, str | os.PathLike):
        return []
    path = Path(source)
    with reading(str(path)):
        if not path.is_dir():
            totals_of = lm_eval_logs.sample_files(path, _start(path))
            return [log for file in totals_of or [path] for log in _read(file)]
        files = sorted(f for f in path.rglob("*") if f.suffix in (".eval", ".json", ".jsonl"))
        logs: dict[str, Log] = {}
        for log in (log for file in files for log in _read(file)):
            if (first := logs.setdefault(log.task, log)) is not log:
                raise BadInput(
                    f"{path} holds more than one run of {log.task!r}, such as {first.path.name} and"
                    f" {log.path.name}. Name the file that you mean."
                )
    if not logs:
        raise BadInput(f"{path} is a folder with no log of Inspect or lm-evaluation-harness.")
    return list(logs.values())


def _start(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(4096).removeprefix(b"\xef\xbb\xbf")


def _read(path: Path) -> list[Log]:
    start = _start(path)
    return [h.read(path, start) for h in (inspect_logs, lm_eval_logs) if h.is_log(path, start)]


def column_name(field: str) -> str:
    """A field's name in a table of items, where some names have a meaning of their own."""
    name = fold(field)
    return f"{name} (field)" if name in _SPECIAL or name.endswith("_file") else name


def field_cells(samples: Iterable[Sample], field: str) -> list[str]:
    return [cell_text(sample.fields.get(field)).strip() for sample in samples]


def content_columns(logs: list[Log]) -> list[str]:
    return sorted({column_name(field) for log in logs for field in log.content})


def items_table(
    label: str, logs: list[Log], renamed: Mapping[str, str], keep: Collection[str]
) -> InputTable:
    """One row for each sample. With several tasks, an id is TASK/ID and the split is the task.

    Other fields, such as metadata, become columns if they are `renamed` or named in `keep`.
    """
    if taken := {"id", "item", COPY, *content_columns(logs)}.intersection(map(fold, renamed)):
        raise BadInput(f"{label} is a log, which says itself what an item's {min(taken)!r} is.")
    parts = []
    for log in logs:
        samples = log.items
        fields = {field for sample in samples for field in sample.fields}
        if absent := [theirs for theirs in renamed.values() if theirs not in fields]:
            raise BadInput(no_column(str(log.path), absent[0], sorted(fields)))
        wanted = {fold(field): field for field in fields if fold(field) in keep}
        wanted |= {column_name(field): field for field in log.content}
        wanted |= {fold(ours): theirs for ours, theirs in renamed.items()}
        part = {name: field_cells(samples, field) for name, field in wanted.items()}
        part["id"] = [sample.id for sample in samples]
        if len(logs) > 1:
            part["id"] = [f"{log.task}/{name}" for name in part["id"]]
            part.setdefault("split", [log.task] * len(samples))
        parts.append(part)
    columns = {
        name: [cell for part in parts for cell in part.get(name) or [""] * len(part["id"])]
        for name in dict.fromkeys(name for part in parts for name in part)
    }
    first: dict[tuple[str, ...], str] = {}
    rows = zip(*(map(content_text, columns[name]) for name in content_columns(logs)), strict=True)
    named = zip(rows, columns["id"], strict=True)
    columns[COPY] = ["" if first.setdefault(row, name) == name else name for row, name in named]
    return InputTable(label, columns, "id", columns["id"], unit="sample")
