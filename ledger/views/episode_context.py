"""The sentences beside a verdict about how its arms played: what they saw, kept and reported."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from ledger.rules.amendments import twin_arms
from ledger.rules.state import Study


def episode_context(study: Study) -> Iterator[str]:
    frozen = study.freeze.body.arms if study.freeze else {}
    arms = {name: bound for name, bound in frozen.items() if bound and "sees" in bound}
    alike = defaultdict[str, list[str]](list)
    for name, bound in arms.items():
        alike[f"{_listed(bound['sees'])}{_state(bound)}"].append(name)
    for conditions, names in alike.items():
        yield f"Shown to {', '.join(names)}: {conditions}."
    for names in twin_arms(arms):
        yield f"The arms {' and '.join(names)} were frozen as the same thing."
    for metric in study.declaration.metrics:
        if names := [
            name for name, bound in arms.items() if metric in _texts(bound.get("reports"))
        ]:
            silent = [name for name in names if _is_always_zero(study, name, metric)]
            never = f" Never reported, and so 0, for: {', '.join(silent)}." if silent else ""
            yield f"The metric {metric} is what the agents reported, and was not measured.{never}"
    for partition, sheets in study.sheets.items():
        for arm, sheet in sheets.items():
            if failures := sum(map(bool, sheet.columns.get("failure", ()))):
                yield (
                    f"Episodes of {arm} on {partition} that ended in an error or a timeout, and"
                    f" were scored as declared: {failures}."
                )
            if forced := sum(map(bool, sheet.columns.get("forced", ()))):
                yield (
                    f"The author had {forced} of those scored with no check for an outage, such as"
                    " a spent quota."
                )


def _state(bound: Mapping[str, Any]) -> str:
    if "keeps_state" not in bound:
        return ""
    if bound["keeps_state"]:
        return "; state could pass between an arm's episodes"
    shared = f", apart from what {bound['setup']} returned" if "setup" in bound else ""
    return f"; each episode started afresh{shared}"


def _is_always_zero(study: Study, arm: str, metric: str) -> bool:
    sheets = [each[arm] for each in study.sheets.values() if arm in each and not each[arm].missing]
    return bool(sheets) and not any(any(sheet.values(metric)) for sheet in sheets)


def _texts(value: object) -> list[str]:
    """Checks the type, since an untrusted freeze can hold any JSON."""
    return list(map(str, value)) if isinstance(value, list | tuple) else []


def _listed(value: object) -> str:
    *first, last = _texts(value) or ["nothing"]
    return f"{', '.join(first)} and {last}" if first else f"only {last}"
