"""What a reader must know about where a study's results came from."""

from collections.abc import Iterator

from ledger.format.bodies import Origin
from ledger.format.declaration import CRASHED, HELD_OUT
from ledger.rules.state import Study
from ledger.wording import counted

_SHOWN = 5


def origin_context(study: Study) -> Iterator[str]:
    """Sentences for a verdict."""
    if copies := study.registered.body.parts.get("copies"):
        yield f"Items with the same content as another, which count separately: {copies}."
    # What holds of several arms or partitions is said once.
    about: dict[tuple[str, str], dict[str, list[str]]] = {}
    for partition in HELD_OUT:
        for arm in study.sheets.get(partition, {}):
            for remark in _remarks(study, partition, arm):
                about.setdefault(remark, {}).setdefault(partition, []).append(arm)
    for (before, after), arms in about.items():
        whose = ", and ".join(f"{' and '.join(some)} on {name}" for name, some in arms.items())
        yield f"{before} {whose}{after}"
    yield from _crashes(study)
    if study.seen:
        yield (
            f"Its results also scored {counted(len(study.seen_items()), 'item')} that had not been"
            " drawn. Those were seen, and are exposed."
        )


def _remarks(study: Study, partition: str, arm: str) -> Iterator[tuple[str, str]]:
    """The words of each sentence before and after the arm's name."""
    origins = study.origins.get((partition, arm), [])
    logs = [origin for origin in origins if origin.harness]
    if logs:
        models = ", ".join(dict.fromkeys(repr(log.model) for log in logs if log.model))
        digests = ", ".join((log.sha256 or "")[:12] for log in logs[:_SHOWN])
        digests += ", ..." if logs[_SHOWN:] else ""
        found = f"{counted(len(logs), f'{logs[0].harness} log')} ({digests})"
        model = f"the model {models}" if models else "an unnamed model"
        compared = "compared" if all(log.compared for log in logs) else "not compared"
        items = f"whose items were {compared} with the registration by content"
        if compared == "compared" and study.registered.body.parts.get("harness") != logs[0].harness:
            items += ", in the registered columns only"
        yield "Results of", f": {found} of {model}, {items}."
    if earlier := _before(study, logs):
        yield "The run of", f" began before {earlier}, so its results may have been known."
    if chosen := {(m, origin.columns.get(m)): None for origin in origins for m in origin.chosen}:
        pairs = ", ".join(f"{metric} from {column!r}" for metric, column in chosen)
        yield "Chosen for", f" when recording, not in the declaration: {pairs}."
    if reducers := ", ".join(dict.fromkeys(log.reducer for log in logs if log.reducer)):
        yield "The harness combined the repeats of", f" by {reducers!r}. Gates use their mean."


def _crashes(study: Study) -> Iterator[str]:
    crashed, unscored = {}, {}
    for partition in HELD_OUT:
        for arm, sheet in study.sheets.get(partition, {}).items():
            whose, origins = f"{arm} on {partition}", study.origins.get((partition, arm), [])
            marks = sheet.columns.get(CRASHED, []) if study.declaration.crashed else []
            crashed[whose] = marks.count(True)
            unscored[whose] = sum(origin.unscored for origin in origins)
    for what, counts in (
        ("Results that crashed, scored as declared", crashed),
        ("Samples that a log left without a score, as after an error", unscored),
    ):
        if listed := ", ".join(f"{count} of {whose}" for whose, count in counts.items() if count):
            yield f"{what}: {listed}."


def _before(study: Study, logs: list[Origin]) -> str:
    """The first step of the study that one of these runs began before."""
    started = min((log.started for log in logs if log.started), default="")
    for step, entry in (("the registration", study.registered), ("the freeze", study.freeze)):
        if started and entry and entry.envelope and started < entry.envelope.time:
            return step
    return ""
