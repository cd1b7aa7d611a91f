"""The author's side: sends a study's request to its evaluator, and records the answer."""

from ledger.errors import Waiting
from ledger.evaluator.answers import EvaluatorKeys, Kept, embedding
from ledger.format.events import Draft, Statement
from ledger.rules.state import State
from ledger.store.home import Home
from ledger.writer import Writer


def evaluator_key(home: Home, evaluator: str | None = None) -> str:
    """The key that a new registration names."""
    return EvaluatorKeys(home, {}).signer.key


def settle(writer: Writer, name: str, kept: Kept) -> None:
    """Has the study's open request answered, if it has one. Raises `Waiting` if it cannot be."""
    with writer.lock:
        study = writer.state.study(name)
        if study.waiting is None:
            return
        local = EvaluatorKeys(writer.home, kept) if EvaluatorKeys.exist_in(writer.home) else None
        if local is None or local.signer.key != study.evaluator:
            raise Waiting(f"The evaluator of {name!r} is not in {writer.home.folder}.")
        sealed = sum(other.evaluator == study.evaluator for other in writer.state.studies.values())
        statement = local.answer(study, writer.chain.head, sealed)
    embed(writer, name, statement)


def embed(writer: Writer, name: str, statement: Statement) -> None:
    def drafts(state: State) -> list[Draft]:
        study, answer = state.study(name), statement.answer
        if study.waiting is None or study.waiting.entry.hash != answer.request:
            return []  # Another process was quicker.
        due = embedding(study, answer.values, answer.kept)
        return [draft.carrying(statement=statement) for draft in due]

    writer.append(drafts)


def witness(writer: Writer, name: str, kept: Kept) -> None:
    """Has outside parties sign the study as it stands, where that is due. Safe to repeat."""
