import pytest
import small_study

from ledger.store.writer import Writer
from ledger.studies import operations


@pytest.fixture
def path(tmp_path):
    return tmp_path / "relic.duckdb"


@pytest.fixture
def registered(path):
    writer = Writer.create_if_missing(path)
    with writer.burst():
        small_study.register(writer)
    return writer


@pytest.fixture
def finished(registered):
    """A study that was admitted and confirmed, with a note."""
    with registered.burst():
        small_study.freeze(registered)
        small_study.decide(registered, "admission", new=4, old=1)
        small_study.decide(registered, "confirmation", new=2)
        operations.note(registered, "small", "Ça tient 🙂")
    return registered


@pytest.fixture
def lines(finished):
    return list(finished.lines())
