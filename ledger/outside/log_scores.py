"""A log as a table of results: the item of each sample, and the score for each metric."""

import json
import shlex
from collections.abc import Mapping
from pathlib import PurePath

from ledger.errors import BadInput, Violation
from ledger.format.bodies import Origin
from ledger.outside.cells import cell_text, content_text
from ledger.outside.items import content_ids, own_ids
from ledger.outside.logs import COPY, column_name, field_cells
from ledger.outside.logs.log import Log, Sample
from ledger.outside.tables import InputTable, fold
from ledger.rules.declarations import hint
from ledger.rules.state import Study
from ledger.wording import counted


class OpenScore(BadInput):
    """A log has several scores that could stand for a metric, and the user must choose."""

    def __init__(self, problem: str, metric: str, scores: list[str]) -> None:
        super().__init__(problem, metric, scores)
        self.problem, self.metric, self.scores = problem, metric, scores

    def __str__(self) -> str:
        choices = (shlex.quote(f"{self.metric}={score}") for score in self.scores[:50])
        return f"{self.problem} Choose one: --column {' or --column '.join(choices)}"


def scores_table(
    study: Study, arm: str, log: Log, renamed: Mapping[str, str]
) -> tuple[InputTable, Origin]:
    """`renamed` gives the log's name for a metric, or for a column of the registered items."""
    metrics, columns = study.declaration.metrics, _registered_columns(study)
    for ours in renamed:
        if ours not in metrics and fold(ours) not in columns:
            advice = hint(ours, [*metrics, *columns])
            raise BadInput(f"{ours!r} is no metric of {study.name!r}. {advice}")
    names, compared = _item_names(study, log, renamed)
    if log.repeats != (declared := study.declaration.arms[arm].repeats):
        raise BadInput(
            f"{log.path} was run with epochs = {log.repeats}, but {arm!r} is declared with"
            f" repeats = {declared}. Each epoch is one repeat."
        )
    scores = log.score_names
    known = {fold(name): full for name, full in log.aliases.items()} | {fold(s): s for s in scores}
    named = {metric for metric in metrics if fold(metric) in known}
    chosen = {metric: _score(study, log, known, metric, renamed.get(metric)) for metric in metrics}
    table = {
        "item": [names[sample.id] for sample in log.samples],
        "repeat": [str(sample.repeat) for sample in log.samples],
    }
    for metric, score in chosen.items():
        table[fold(metric)] = [cell_text(sample.scores.get(score)) for sample in log.samples]
    origin = Origin(
        harness=log.harness,
        task=log.task[:200],
        # A local model is named by its folder, and paths never go in the ledger.
        model=(PurePath(log.model).name if PurePath(log.model).is_absolute() else log.model)[:200],
        started=log.started,
        columns={metric: score for metric, score in chosen.items() if metric != score},
        chosen=tuple(sorted(m for m in metrics if len(scores) > 1 and m not in named)),
        reducer=log.reducer[:200],
        compared=compared,
        sha256=log.sha256,
    )
    places = [sample.id for sample in log.samples]
    return InputTable(str(log.path), table, "item", places, unit="sample"), origin


def refuse_swapped(study: Study, arm: str, origin: Origin, label: str) -> None:
    """Refuses a log that the freeze shows to be another arm's, by its model or its digest."""
    assert study.freeze is not None
    bound = {name: part or {} for name, part in study.freeze.body.arms.items()}
    models = {name: part.get("asserted", {}).get("model") for name, part in bound.items()}
    files = {name: part.get("sha256") for name, part in bound.items()}
    for frozen, found, what in (
        (models, origin.model, f"a log of the model {origin.model!r}"),
        (files, origin.sha256, "a file"),
    ):
        owners = [name for name in frozen if found and frozen[name] == found]
        if owners and frozen[arm] and arm not in owners:
            reason = f"{label} is {what}, which was frozen as {owners[0]!r} and not as {arm!r}"
            raise Violation(4, reason, study.freeze.seq, "Give each arm its own log.")


def _score(study: Study, log: Log, known: dict[str, str], metric: str, given: str | None) -> str:
    """The log's score for a metric. A metric that names a score always gets that score."""
    scores = sorted(set(known.values()))
    named, chosen = known.get(fold(metric)), known.get(fold(given or metric))
    if named and chosen != named:
        raise BadInput(
            f"The declaration names the score {named!r}, which {log.path} has, so no other can"
            " stand for it."
        )
    if chosen:
        return chosen
    if not scores:
        raise BadInput(f"{log.path} holds no scores. Score it first, as with `inspect score`.")
    if given is None and len(scores) == len(study.declaration.metrics) == 1:
        return scores[0]
    filtered = [score for score in scores if fold(score).startswith(f"{fold(given or metric)},")]
    problem = "more than one filter for" if filtered else "no score called"
    raise OpenScore(f"{log.path} has {problem} {given or metric!r}.", metric, filtered or scores)


def _registered_columns(study: Study) -> list[str]:
    return list(json.loads(study.registered.body.parts.get("columns", "[]")))


def _item_names(study: Study, log: Log, renamed: Mapping[str, str]) -> tuple[dict[str, str], bool]:
    """The registered name of each sample, and whether its content could be compared."""
    samples = log.items
    fields = {column_name(name): name for name in set().union(*(s.fields for s in samples))}
    fields |= {fold(ours): theirs for ours, theirs in renamed.items() if theirs in fields.values()}
    columns = _registered_columns(study)
    parts = study.registered.body.parts
    comparable = bool(columns) and ("harness" in parts or fields.keys() >= set(columns))
    registered, own = set(columns), [column_name(field) for field in log.content]
    if not comparable or (parts.get("harness") == log.harness and "tasks" in parts):
        columns = own
    elif parts.get("harness") == log.harness:
        # A field that was added since is content too.
        used = {fields.get(name) for name in columns}
        columns += [name for name in own if name not in registered and fields[name] not in used]
    # Shuffled choices change a target's letter. The log's own content covers both.
    shuffled = {"choices", "target"} if "choice_set" in log.content else set()
    if log.repeats > 1:
        log.require_same_items({fields[name] for name in columns if name in fields} - shuffled)
    content = {name: field_cells(samples, fields[name]) for name in columns if name in fields}
    names = _by_content(study, log, samples, content)
    if len(names) == len(samples):
        return names, True
    if names or comparable:
        at, other = next((at, s.id) for at, s in enumerate(samples) if s.id not in names)
        if added := [name for name in content if name not in registered and content[name][at]]:
            cause = f"has the field {added[0]!r}, which no registered item has"
        elif other in study.item_names.values():
            cause = f"differs in {'at least one of: ' * (len(columns) > 1)}{', '.join(columns)}"
        else:
            cause = "is one"
        raise BadInput(
            f"{log.path} is a log of other items: {len(samples) - len(names):,} of its"
            f" {counted(len(samples), 'sample')} are not among those that {study.name!r}"
            f" registered. Sample {other} {cause}."
        )
    ids = set(study.item_names.values())
    for prefix in (f"{log.task}/", ""):
        if ids.issuperset(prefix + sample.id for sample in samples):
            return {sample.id: prefix + sample.id for sample in samples}, False
    other = next(sample.id for sample in samples if sample.id not in ids)
    raise BadInput(f"{log.path} is a log of other items: {study.name!r} has no item {other!r}.")


def _by_content(
    study: Study, log: Log, samples: list[Sample], content: dict[str, list[str]]
) -> dict[str, str]:
    """Matches by content, since a harness numbers samples afresh whenever it shuffles them."""
    if not content:
        return {}
    names = dict(zip(own_ids(study.catalogue), study.catalogue["name"], strict=True))
    found: dict[str, str] = {}
    has_copies, unclaimed = "copies" in study.registered.body.parts, names.copy()
    for index, (sample, item) in enumerate(zip(samples, _content_ids(content), strict=True)):
        if has_copies and item in names:
            own = [f"{log.task}/{sample.id}", sample.id]
            row = {name: [cells[index]] * 2 for name, cells in content.items()}
            copies = () if names[item] in own else _content_ids(row | {COPY: own})
            if copy := next(filter(None, map(names.get, copies)), None):
                found[sample.id] = copy
                continue
        if item in unclaimed:
            found[sample.id] = unclaimed.pop(item)
    return found


def _content_ids(columns: Mapping[str, list[str]]) -> list[str]:
    return content_ids({name: list(map(content_text, columns[name])) for name in sorted(columns)})
