"""A verdict at the Python prompt and in a notebook, and as a CI job's exit status."""

import small_study

from ledger import Ledger
from ledger.store.writer import Writer

HOSTILE = "<b>x</b>\nsmall: admitted"


def test_a_verdict_shows_as_a_short_table_with_its_context(finished):
    verdict = Ledger(finished.path).status("small")
    lines = repr(verdict).splitlines()
    assert lines[0].startswith("small: admitted, confirmed.")
    assert lines[2].split()[:2] == ["better", "3"] and lines[2].endswith("passed")
    assert all(f"  - {said}" in lines for said in verdict.context)
    assert verdict._repr_html_().count("<tr>") == 3


def test_a_name_stays_text(path):
    small_study.register(Writer.create_if_missing(path), HOSTILE.replace("\n", "\\n"))
    verdict = Ledger(path).status(HOSTILE)
    assert "<b>" not in verdict._repr_html_()
    assert not any(line.startswith("small") for line in repr(verdict).splitlines())


def test_require_fails_until_the_outcome_is_reached(registered, relic):
    relic("status", "--require", "admitted", status=2)
    assert "pending" in relic("status", "small", "--require", "admitted", status=1).err
    small_study.freeze(registered)
    small_study.decide(registered, "admission", new=4, old=1)
    relic("status", "small", "--require", "admitted")
    relic("status", "small", "--require", "confirmed", status=1)
    small_study.decide(registered, "confirmation", new=1)
    failed = relic("status", "small", "--require", "confirmed", "--json", status=1)
    assert failed.json["studies"][0]["confirmation"] == "not confirmed"
