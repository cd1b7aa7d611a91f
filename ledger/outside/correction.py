"""A correction: a successor with the gates, freeze and draw of a study whose results were wrong."""

import msgspec

from ledger.errors import BadInput
from ledger.format import bodies
from ledger.format.events import Draft, Entry
from ledger.rules import amendments, steps
from ledger.rules.state import State, Study
from ledger.store.writer import Writer
from ledger.studies import operations
from ledger.studies.freezing import FrozenFiles, setting_name
from ledger.studies.service import Service
from ledger.trust import owed
from ledger.trust.evaluator import remotes


def correct(service: Service, name: str, why: str, successor: str) -> None:
    """Each step is skipped if it is on record, so that the call can be repeated after a wait."""
    service.judge_if_due(name)
    writer = service.writer()
    study = writer.state.study(name)
    if study.corrected_by != successor:
        amendments.check_correctable(study)
        ending = bodies.Retracted if study.decisions else bodies.Abandoned
        if successor in writer.state.studies:
            raise BadInput(f"There is a study called {successor!r}. Give the correction a --name.")
        if not study.retracted and study.decision != "abandoned":
            writer.append([Draft(ending(why, study=name))])
        service.catch_up(name)
        remote = remotes.with_key(writer.home, study.evaluator)
        operations.register(
            writer,
            lambda state: _correction(state, name, successor),
            service.sequestered,
            evaluator=remote.name if remote else None,
        )
    if service.study(successor).freeze is None:
        owed.settle(writer, successor, service.sequestered)
        _freeze_as(writer, service.study(successor), service.study(name))
    service.open(successor)


def _correction(state: State, parent: str, name: str) -> Draft:
    """The registration of a successor on the parent's draws."""
    study = state.study(parent)
    body = study.registered.body
    draft = steps.registration(
        state,
        *amendments.correction_of(study, name),
        source=body.source,
        parts=body.parts,
        parent=parent,
        seed=body.seed,
    )
    corrects = msgspec.structs.replace(draft.body, corrects=True)
    assert study.registered.envelope is not None
    signed = study.registered.envelope
    envelope = {
        "compared": signed.compared,
        "warnings": signed.warnings,
        "seen": study.seen_elsewhere,
    }
    return Draft(corrects, draft.tables, draft.batches, envelope)


def _freeze_as(writer: Writer, study: Study, parent: Study) -> None:
    """Signs the parent's facts, freeze and deviations again for its correction."""
    assert parent.freeze is not None and parent.freeze.envelope is not None
    if kept := writer.home.setting(setting_name(parent, "items")):
        writer.home.save_setting(setting_name(study, "items"), kept)
    on_disk = FrozenFiles(writer.path, writer.home, parent).hand_on(study)

    def again(entry: Entry[bodies.Body]) -> Draft:
        return Draft(msgspec.structs.replace(entry.body, study=study.name))

    frozen = again(parent.freeze).carrying(compared=parent.freeze.envelope.compared or on_disk)
    writer.append([*map(again, parent.facts.values()), frozen, *map(again, parent.deviations)])
