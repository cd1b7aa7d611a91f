"""The front ends reach the lower packages through a few public modules, and hold no protocol."""

import re
from pathlib import Path

import grimp

import tui

MOST_LOWER_MODULES = 25


def test_the_front_ends_import_few_lower_modules():
    graph = grimp.build_graph("tui", "ledger", "relic_engine", cache_dir=None)
    ours = {"tui", *graph.find_descendants("tui")}
    lower = set().union(*map(graph.find_modules_directly_imported_by, ours)) - ours
    assert 0 < len(lower) <= MOST_LOWER_MODULES, sorted(lower)


def test_no_front_end_drafts_an_event_or_asks_for_the_kind_of_a_study_or_gate():
    forbidden = re.compile(r"\.runner\b|\bDraft\(|\bcheck_body\b|\b[A-Z]\w+(Gate|Kind)\b")
    files = list(Path(tui.__file__).parent.rglob("*.py"))
    assert files and not [file for file in files if forbidden.search(file.read_text())]
