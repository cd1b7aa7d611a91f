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
    for partition in HELD_OUT:
        for arm, sheet in study.sheets.get(partition, {}).items():
            if origins := study.origins.get((partition, arm)):
                yield from _sources(study, f"{arm} on {partition}", origins)
            if study.declaration.crashed and (count := sheet.columns.get(CRASHED, []).count(True)):
                yield f"Results of {arm} on {partition} that crashed, scored as declared: {count}."
    if study.seen:
        yield (
            f"Its results also scored {counted(len(study.seen_items()), 'item')} that had not been"
            " drawn. Those were seen, and are exposed."
        )


def _sources(study: Study, whose: str, origins: list[Origin]) -> Iterator[str]:
    logs = [origin for origin in origins if origin.harness]
    if logs:
        models = ", ".join(dict.fromkeys(repr(log.model) for log in logs if log.model))
        digests = ", ".join((log.sha256 or "")[:12] for log in logs[:_SHOWN])
        digests += ", ..." if logs[_SHOWN:] else ""
        yield (
            f"Results of {whose}: {counted(len(logs), f'{logs[0].harness} log')} ({digests}) of"
            f" {f'the model {models}' if models else 'an unnamed model'}, whose items were"
            f" {'' if all(log.compared for log in logs) else 'not '}compared with the registration"
            " by content."
        )
    if earlier := _before(study, logs):
        yield f"The run of {whose} began before {earlier}, so its results may have been known."
    if chosen := {(m, origin.columns.get(m)): None for origin in origins for m in origin.chosen}:
        pairs = ", ".join(f"{metric} from {column!r}" for metric, column in chosen)
        yield f"Chosen for {whose} when recording, not in the declaration: {pairs}."
    if unscored := sum(log.unscored for log in logs):
        yield f"Samples of {whose} that a log left without a score, as after an error: {unscored}."
    if reducers := ", ".join(dict.fromkeys(log.reducer for log in logs if log.reducer)):
        yield f"The harness combined the repeats of {whose} by {reducers!r}. Gates use their mean."


def _before(study: Study, logs: list[Origin]) -> str:
    """The first step of the study that one of these runs began before."""
    started = min((log.started for log in logs if log.started), default="")
    for step, entry in (("the registration", study.registered), ("the freeze", study.freeze)):
        if started and entry and entry.envelope and started < entry.envelope.time:
            return step
    return ""
