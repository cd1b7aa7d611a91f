"""Forbidden actions are refused by the ledger's own check, and the lawful way is offered."""

from pathlib import Path

import pytest

from ledger.store.reader import Reader
from ledger.toml import read_declaration
from ledger.views.verdict import verdict

pytestmark = pytest.mark.slow


def state():
    return Reader("relic.duckdb").state


async def test_each_forbidden_action_names_its_rule_and_signs_nothing(terminal, demo_ledger):
    before = state().size
    async with terminal(demo_ledger) as ui:
        for key, rule, reason in (
            ("c", 2, "'b5' abstained, so its confirmation stays sealed"),
            ("e", 1, "A declaration never changes"),
            ("w", 3, "have been opened"),
            ("x", 8, "'b5' has already ended"),
        ):
            await ui.press(key)
            assert f"Refused by rule {rule}" in ui.words and reason in ui.words
            assert "Draft the successor" in ui.words
            await ui.press("escape")
    assert state().size == before


async def test_a_lowered_margin_becomes_a_successor_with_its_parent(terminal, demo_ledger):
    async with terminal(demo_ledger, size=(120, 40)) as ui:
        await ui.press("e", "s")
        assert "beats reversed, at least: 2 → 0" in ui.words
        await ui.press("ctrl+s", "enter", "enter", "enter")
        assert "b5-next: prove the obstruction" in ui.words
    parent, successor = state().study("b5"), state().study("b5-next")
    assert successor.registered.body.parent == parent.as_parent() and successor.seed == 0
    pairs = zip(parent.declaration.gates, successor.declaration.gates, strict=True)
    assert [(new.name, new.at_least) for old, new in pairs if old != new] == [("beats reversed", 0)]
    assert read_declaration(Path("study.toml")) == successor.declaration


async def test_what_if_is_recorded_as_exploratory_and_leaves_the_verdict(terminal, demo_ledger):
    before = verdict(state().study("b5"))
    async with terminal(demo_ledger) as ui:
        await ui.press("i")
        await ui.type("lower")
        await ui.press("enter")
        assert "Expected a whole number" in ui.words and not state().study("b5").notes
        await ui.type("0")
        await ui.press("enter")
        assert "EXPLORATORY, not a result" in ui.words and "would have" in ui.words
        await ui.press("up", "up")
        assert "ABSTAINED" in ui.words and "would have" not in ui.words
    record = Reader("relic.duckdb")
    [note] = record.events(record.state.size, record.state.size)
    assert note.body.exploratory and "would have passed" in note.body.text
    after = verdict(record.state.study("b5"))
    assert (after.result_digest, after.gates) == (before.result_digest, before.gates)


async def test_giving_up_needs_a_reason_and_stays_on_record(terminal, b5_after):
    async with terminal(b5_after(0)) as ui:
        await ui.press("x", "enter")
        assert "Say why" in ui.words
        await ui.type("Wrong games.")
        await ui.press("enter")
        assert "WITHDRAWN UNSEEN" in ui.words and "Wrong games." in ui.text_of("#above")
